"""The diff gate: what may be published with no person having read it."""

from pathlib import PurePosixPath

from common import git

MOST_FILES = 20
MOST_LINES = 1200
PLAIN_MODES = {"000000", "100644", "100755"}
# Whatever steers CI, agents, git or who must review, at any depth.
PROTECTED = {
    *(".github", ".ci", "action.yml", "action.yaml", "codeowners", ".gitattributes", ".gitmodules"),
    *(".agents", ".agent", ".claude", ".mcp.json", "agents.md", "claude.md", "policy.json"),
}


def objection():
    """Why the staged change may not be published, or None. It asks git, and never parses the patch."""
    fields = git("diff", "--cached", "--raw", "--no-abbrev", "--no-renames", "-z").decode(errors="replace").split("\0")
    changes = list(zip(fields[0::2], fields[1::2]))
    if not 1 <= len(changes) <= MOST_FILES:
        return f"It changes {len(changes)} files, and must change 1 to {MOST_FILES}."
    for facts, path in changes:
        old_mode, new_mode, _, blob, _ = facts.lstrip(":").split()
        if PROTECTED & set(PurePosixPath(path.lower()).parts):
            return f"{path} is protected."
        if not {old_mode, new_mode} <= PLAIN_MODES:
            return f"{path} is a link or a submodule."
        if new_mode != "000000" and b"\0" in git("cat-file", "blob", blob):
            return f"{path} is not text."
    counts = [count for line in git("diff", "--cached", "--numstat", "--no-renames").splitlines() for count in line.split()[:2]]
    if b"-" in counts:
        return "It changes a file that is not text."
    lines = sum(map(int, counts))
    return f"It changes {lines} lines, and may change {MOST_LINES}." if lines > MOST_LINES else None
