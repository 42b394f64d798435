"""What the scripts share. None of them starts a shell, so an issue's text is never part of a command."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

STAGES = ["context", "fixer", "reviewer"]


def git(*arguments, folder="."):
    identity = ["-c", "user.name=Tiller", "-c", "user.email=tiller@users.noreply.github.com"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE).stdout


def event():
    return json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())


def github(path, body=None):
    """A GET below this repository or, with a body, a POST."""
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
    headers = {"Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}", "Content-Type": "application/json"}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        sys.exit(f"GitHub answered {refusal.code} for {path}: {refusal.read(500)!r}. Check the job's permissions.")
