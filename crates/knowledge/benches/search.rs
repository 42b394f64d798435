//! How well and how fast the library is searched, beside the bm25s library where that is installed.
//!
//! `TILLER_RETRIEVAL_DATA`, or the first argument, is a folder of collections: each has `docs.jsonl`,
//! `queries.jsonl` and `qrels.tsv`. `TILLER_BENCH_PYTHON` is a Python with bm25s and PyStemmer, and
//! `TILLER_BENCH_NOTES` the sizes to time (default `10000,100000`).

use std::{
    collections::HashMap,
    error::Error,
    path::Path,
    process::{Command, ExitCode},
    time::{Duration, Instant},
};

use serde_json::Value;
use tiller_knowledge::{Library, Location, Memories, Search};
use tiller_protocol::KnowledgeHit;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGETS: &[(&str, f64)] = &[("cranfield", 0.39), ("capretrieval", 0.78)];
const VOCABULARY: f64 = 40_000.0;
const QUERIES: usize = 300;
/// Enough that the changes are written to disk a few times.
const CHANGES: usize = 100;

fn main() -> Result<ExitCode> {
    let data = std::env::args().skip(1).find(|it| !it.starts_with('-')).or(std::env::var("TILLER_RETRIEVAL_DATA").ok());
    let mut is_met = true;
    match data {
        None => println!("nDCG@10: skipped. Set TILLER_RETRIEVAL_DATA to a folder of collections."),
        Some(data) => {
            for folder in Path::new(&data).read_dir()?.flatten().filter(|it| it.path().join("qrels.tsv").exists()) {
                let (name, score) = (folder.file_name().to_string_lossy().to_lowercase(), quality(&folder.path())?);
                let target = TARGETS.iter().find(|(known, _)| name.starts_with(known)).map_or(0.0, |it| it.1);
                is_met &= verdict(format!("{name}: nDCG@10 {score:.4}, at least {target}"), score >= target);
            }
        }
    }
    let mut changes = Vec::new();
    for size in std::env::var("TILLER_BENCH_NOTES").unwrap_or("10000,100000".into()).split_terminator(',') {
        let (change, is_fast) = speed(size.parse()?)?;
        changes.push(change);
        is_met &= is_fast;
    }
    if let [small, .., large] = changes[..] {
        is_met &= verdict(
            format!("one changed file: {:.2} times as slow at the larger size, at most 2", large / small),
            large <= 2.0 * small,
        );
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn verdict(line: String, is_met: bool) -> bool {
    println!("{line}{}", if is_met { "" } else { "  MISSED" });
    is_met
}

/// What `tiller knowledge search` does for each query.
fn search(library: &mut Library, query: &str) -> Vec<KnowledgeHit> {
    library.refresh_all();
    Search { library, memories: &Memories::default(), similar: &[] }.hits(query, 10, false)
}

fn open(root: &Path) -> Library {
    Library::open(Location::of(root), &root.join(".cache"), true)
}

fn write_note(root: &Path, name: &str, title: &str, text: &str) -> Result<()> {
    let file = root.join(format!(".agents/{name}.md"));
    std::fs::create_dir_all(file.parent().unwrap_or(root))?;
    Ok(std::fs::write(file, format!("---\ntype: note\ntitle: {}\n---\n{text}\n", Value::from(title)))?)
}

fn quality(collection: &Path) -> Result<f64> {
    let lines = |name| -> Result<Vec<HashMap<String, String>>> {
        std::fs::read_to_string(collection.join(name))?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
    };
    let root = tempfile::tempdir()?;
    for doc in lines("docs.jsonl")? {
        write_note(root.path(), &doc["id"], &doc["title"], &doc["text"])?;
    }
    let qrels = std::fs::read_to_string(collection.join("qrels.tsv"))?;
    let mut gains: HashMap<&str, HashMap<String, f64>> = HashMap::new();
    for row in qrels.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
        gains.entry(row[0]).or_default().insert(format!(".agents/{}.md", row[1]), row[2].parse()?);
    }
    let discounted = |gains: &[f64]| (2..12).zip(gains).map(|(rank, gain)| gain / f64::from(rank).log2()).sum::<f64>();
    let (mut library, mut sum) = (open(root.path()), 0.0);
    for query in lines("queries.jsonl")? {
        let Some(gains) = gains.get(query["id"].as_str()) else { continue };
        let found: Vec<_> = search(&mut library, &query["text"])
            .iter()
            .map(|hit| gains.get(&hit.path).copied().unwrap_or(0.0))
            .collect();
        let mut ideal: Vec<_> = gains.values().copied().collect();
        ideal.sort_by(|a, b| b.total_cmp(a));
        sum += discounted(&found) / discounted(&ideal);
    }
    Ok(sum / gains.len() as f64)
}

/// Made-up words, as unevenly frequent as real ones.
fn words(random: &mut fastrand::Rng, count: usize) -> String {
    let word = |_| {
        let ranks = std::iter::successors(Some(VOCABULARY.powf(random.f64()) as usize + 75), |rank| {
            Some(rank / 75).filter(|it| *it > 0)
        });
        ranks
            .flat_map(|rank| [b"bdfghklmnprstvz"[rank % 15], b"aeiou"[rank / 15 % 5]])
            .map(char::from)
            .collect::<String>()
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

/// The mean time that one changed file takes, and whether bm25s was no faster.
fn speed(size: usize) -> Result<(f64, bool)> {
    let (folder, random) = (tempfile::tempdir()?, &mut fastrand::Rng::with_seed(7));
    let (root, name) = (folder.path(), |note: usize| format!("notes/{}/{note}", note / 500));
    for note in 0..size {
        write_note(root, &name(note), &words(random, 5), &words(random, 80 + note % 120))?;
    }
    let queries: Vec<_> = (0..QUERIES).map(|query| words(random, 3 + query % 6)).collect();
    std::fs::write(root.join("queries.txt"), queries.join("\n"))?;
    let python = std::env::var("TILLER_BENCH_PYTHON").unwrap_or("python3".into());
    let theirs = Command::new(python).args(["-c", include_str!("peer.py")]).current_dir(root).output();
    let theirs: Option<[f64; 2]> = theirs.ok().and_then(|output| serde_json::from_slice(&output.stdout).ok());

    let (start, mut library) = (Instant::now(), open(root));
    library.refresh_all();
    let indexing = start.elapsed().as_secs_f64();
    let mut round = || {
        let start = Instant::now();
        let found = queries.iter().map(|query| search(&mut library, query).len()).sum::<usize>();
        std::hint::black_box(found);
        start.elapsed().as_secs_f64() / QUERIES as f64
    };
    round();
    let searching = round();

    let start = Instant::now();
    for change in 0..CHANGES {
        let (word, begun) = (format!("changed{change}"), Instant::now());
        write_note(root, &name(change * size / CHANGES), &word, &words(random, 140))?;
        while search(&mut library, &word).is_empty() {
            if begun.elapsed() > Duration::from_secs(30) {
                return Err("a changed file was not taken in".into());
            }
            std::thread::yield_now();
        }
    }
    let change = start.elapsed().as_secs_f64() / CHANGES as f64;
    let line =
        |[indexing, searching]: [f64; 2]| format!("indexing {indexing:.2} s, a warm search {:.3} ms", searching * 1e3);
    let peer = theirs.map_or("not installed".into(), line);
    let report = format!(
        "{size} notes: {}, one changed file {:.2} ms; bm25s: {peer}",
        line([indexing, searching]),
        change * 1e3
    );
    Ok((change, verdict(report, theirs.is_none_or(|theirs| indexing <= theirs[0] && searching <= theirs[1]))))
}
