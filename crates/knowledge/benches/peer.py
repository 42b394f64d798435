"""Times bm25s on the benchmark's notes: reading and indexing them, and one warm search."""

import json
import time
from pathlib import Path

import bm25s
import Stemmer

stemmer = Stemmer.Stemmer("english")


def tokens(texts):
    return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, show_progress=False)


start = time.perf_counter()
index = bm25s.BM25()
index.index(tokens([file.read_text() for file in Path(".agents").rglob("*.md")]), show_progress=False)
indexing = time.perf_counter() - start

queries = Path("queries.txt").read_text().splitlines()
for _ in range(2):
    start = time.perf_counter()
    for query in queries:
        index.retrieve(tokens([query]), k=10, show_progress=False)
    searching = (time.perf_counter() - start) / len(queries)

print(json.dumps([indexing, searching]))
