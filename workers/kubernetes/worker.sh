#!/bin/sh
# One task of an indexed Job. Its session is kept as a bundle, from which the next pod goes on.
#   REPOSITORY  what to clone          TASKS    a folder with 0.md, 1.md and so on
#   RESULTS     a folder that lasts    the arguments are for `tiller run`
set -eu

result=$RESULTS/$JOB_COMPLETION_INDEX
[ ! -e "$result.patch" ] || exit 0
git clone --quiet "$REPOSITORY" checkout
cd checkout
# Every pod of a task starts from the same commit, wherever the branch has gone meanwhile.
[ -s "$result.base" ] || git rev-parse HEAD >"$result.base"
base=$(cat "$result.base")
git checkout --quiet --detach "$base"
# The checkout is a copy, so a file that no rewind could bring back is no reason to ask.
tiller rule allow unsaved . >/dev/null

if [ -e "$result.tiller" ]; then
  session=$(tiller session import "$result.tiller")
  set -- --resume "$session" "$@"
else
  set -- --task-file "$TASKS/$JOB_COMPLETION_INDEX.md" "$@"
fi
tiller run --sandbox external --on-ask deny "$@" >"$result.answer" &
run=$!
# An eviction ends the turn, and leaves time to save it.
trap 'kill "$run"; wait "$run" || true' TERM
status=0
wait "$run" || status=$?

session=$(tiller session list --json | sed -n 's/^\[{"id":"\([^"]*\)".*/\1/p')
if [ -n "$session" ]; then
  # Files that the agent committed travel as changes too.
  git reset --quiet "$base"
  tiller session export "$session" --format bundle --force --out "$result.new"
  mv "$result.new" "$result.tiller"
fi
if [ "$status" = 0 ]; then
  git add --all
  git diff --cached --binary "$base" >"$result.new"
  mv "$result.new" "$result.patch"
fi
exit "$status"
