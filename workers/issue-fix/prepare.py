"""Checks who asked, and writes the issue, the source and these scripts into RELAY/input."""

import json
import shutil
import sys
from pathlib import Path
from urllib.parse import quote

from common import event, git, github

LONGEST_BODY = 30_000

issue, sender = event()["issue"], event()["sender"]["login"]
if github(f"collaborators/{quote(sender)}/permission")["permission"] not in ("admin", "write"):
    sys.exit("Only someone with write access can ask for a fix.")

folder = Path(sys.argv[1]).resolve() / "input"
shutil.copytree(Path(__file__).parent, folder / "kit")
# As it was when it was labelled. Later edits and comments have been read by nobody.
(folder / "issue.json").write_text(json.dumps({"title": issue["title"], "body": (issue["body"] or "")[:LONGEST_BODY]}))
(folder / "source.tar").write_bytes(git("-c", "core.autocrlf=false", "archive", "HEAD"))
