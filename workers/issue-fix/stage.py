"""Runs one agent on what the stages before it left in RELAY, and writes its verdict there.

Usage: stage.py context|fixer|reviewer RELAY
"""

import hashlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

from common import STAGES, git

stage, relay = sys.argv[1], Path(sys.argv[2]).resolve()
scratch = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]))
workspace, patch = scratch / "workspace", relay / "fixer/change.patch"
workspace.mkdir()
(relay / stage).mkdir()

task = {"issue": json.loads((relay / "input/issue.json").read_text())}
for earlier in STAGES[: STAGES.index(stage)]:
    task[earlier] = json.loads((relay / earlier / "verdict.json").read_text())["summary"]

arguments = ["--agent", Path(__file__).resolve().with_name(f"{stage}.md"), "--on-ask", "deny", "--stdin"]
arguments += ["--model", os.environ["MODEL"]]
if url := os.environ.get("MODEL_URL"):
    arguments += ["--base-url", url]
if key := os.environ.pop("MODEL_KEY", ""):
    (scratch / "key").write_text(key)
    arguments += ["--key-file", scratch / "key"]
if stage != "context":
    subprocess.run(["tar", "-xf", relay / "input/source.tar"], cwd=workspace, check=True)
    for command in (["init", "--quiet"], ["add", "--force", "."], ["commit", "--quiet", "--message", "Before the fix"]):
        git(*command, folder=workspace)
    base = git("rev-parse", "HEAD", folder=workspace).decode().strip()
    arguments += [f"--allow-host={host}" for host in os.environ.get("ALLOW_HOSTS", "").split()]
    if check := os.environ.get("CHECK"):
        arguments += [f"--check={check}"]
if stage == "reviewer":
    git("apply", "--index", patch, folder=workspace)

# What the agent prints must not pass for a command to the runner.
marker = secrets.token_hex()
print(f"::stop-commands::{marker}", flush=True)
environment = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "GH_", "ACTIONS_"))}
ran = subprocess.run(
    ["tiller", "run", *arguments],
    input=json.dumps(task, ensure_ascii=False, indent=2).encode(errors="replace"),
    cwd=workspace,
    env={**environment, "TILLER_HOME": str(scratch / "home")},
    stdout=subprocess.PIPE,
    stderr=sys.stdout,
)
print(f"\n::{marker}::")
unfinished = {"verdict": "FAIL", "summary": f"`tiller run` exited with status {ran.returncode}. See the job's log."}
verdict = json.loads(ran.stdout) if ran.returncode == 0 else unfinished

if stage == "fixer":
    git("add", "--all", folder=workspace)
    patch.write_bytes(git("diff", "--cached", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv", base, folder=workspace))
    if verdict["verdict"] == "PASS" and not patch.stat().st_size:
        verdict = {"verdict": "FAIL", "summary": "It changed nothing."}
if stage == "reviewer":
    verdict["patch"] = hashlib.sha256(patch.read_bytes()).hexdigest()
(relay / stage / "verdict.json").write_text(json.dumps(verdict))
sys.exit(verdict["verdict"] != "PASS")
