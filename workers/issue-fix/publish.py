"""Opens a draft pull request if every stage and the diff gate pass, and tells the issue either way.

It runs in a fresh checkout, and takes from RELAY only the verdicts and the patch. The patch goes into the
index alone, so none of it is ever a file here.
"""

import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

from common import STAGES, event, git, github
from gate import objection

LONGEST_SUMMARY = 6000

relay, number = Path(sys.argv[1]), int(event()["issue"]["number"])
patch, branch = relay / "fixer/change.patch", f"tiller/issue-{number}"


def quoted(text):
    """A model's words mention nobody, close no issue and load no picture."""
    text = str(text)[:LONGEST_SUMMARY]
    fence = "`" * (max(map(len, re.findall("`+", text) + ["``"])) + 1)
    return f"{fence}text\n{text}\n{fence}"


def give_up(who, why):
    github(f"issues/{number}/comments", {"body": f"Tiller opened no pull request. The {who} says:\n\n{quoted(why)}"})
    sys.exit(f"The {who} refused. The issue has its reason.")


verdicts = {}
for stage in STAGES:
    file = relay / stage / "verdict.json"
    verdict = verdicts[stage] = json.loads(file.read_text()) if file.exists() else {"summary": "It did not finish."}
    if verdict.get("verdict") != "PASS":
        give_up(f"{stage} stage", verdict["summary"])
if verdicts["reviewer"].get("patch") != hashlib.sha256(patch.read_bytes()).hexdigest():
    give_up("diff gate", "This is not the patch that was reviewed.")
try:
    git("apply", "--cached", patch)
except subprocess.CalledProcessError:
    give_up("diff gate", "The patch does not apply.")
if why := objection():
    give_up("diff gate", why)
if git("ls-remote", "origin", f"refs/heads/{branch}"):
    give_up("publisher", f"The branch {branch} exists. Delete it, and add the label again.")

git("commit", "--quiet", "--no-verify", "--message", f"Fix #{number}")
git("push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")
notes = "".join(f"\n\n**The {stage}**\n\n{quoted(verdicts[stage]['summary'])}" for stage in STAGES[1:])
request = {
    "title": f"Fix #{number}: {event()['issue']['title']}"[:200],
    "body": f"Fixes #{number}. Models wrote and reviewed this; no person has read it yet.{notes}",
    "head": branch,
    "base": event()["repository"]["default_branch"],
    "draft": True,
}
github(f"issues/{number}/comments", {"body": f"Tiller has drafted a fix: {github('pulls', request)['html_url']}"})
