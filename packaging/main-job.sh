#!/usr/bin/env bash
# Has an installed `tiller` do the main job against the scripted model: an edit, a command, and a rewind of both.
# On Linux and macOS the command must be confined, and ask nothing. Usage: main-job.sh TILLER SCRIPTED_MODEL
set -euo pipefail

tiller=$1
work=$(mktemp -d "$HOME/tiller-job.XXXXXX")
export TILLER_HOME=$work/home
mkdir "$work/project"
cd "$work/project"
git init --quiet
echo Helo > greeting.txt

"$2" > "$work/address" <<'SCRIPT' &
[
  {"calls": [{"id": "a", "tool": "read", "arguments": {"path": "greeting.txt"}}]},
  {"calls": [{"id": "b", "tool": "edit", "arguments": {"path": "greeting.txt", "old": "Helo", "new": "Hello"}}]},
  {"calls": [{"id": "c", "tool": "shell", "arguments": {"command": "cp greeting.txt copy.txt; touch ../escaped; true"}}]},
  {"text": "Done."}
]
SCRIPT
model=$!
trap 'kill $model; cd; rm -rf "$work"' EXIT
until [ -s "$work/address" ]; do kill -0 $model && sleep 0.1; done

case $(uname -s) in
  Linux | Darwin) mode=auto ;;
  *) mode=full ;;
esac
"$tiller" doctor || true
"$tiller" run --task "Mend the greeting" --mode $mode --base-url "$(tr -d '\r' < "$work/address")" --model scripted \
  --format jsonl > "$work/events"
[ "$(cat copy.txt)" = Hello ]
[ $mode = full ] || [ ! -e ../escaped ]

"$tiller" rewind "$(grep -o 'ses_[0-9a-z]*' "$work/events" | sed -n 1p)"
[ "$(cat greeting.txt)" = Helo ]
[ ! -e copy.txt ]
echo "The main job works."
