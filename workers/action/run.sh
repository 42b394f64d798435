#!/usr/bin/env bash
# The action's inputs arrive as variables, and become arguments or files: none is ever read as shell.
set -eo pipefail

out=$(mktemp -d "$RUNNER_TEMP/tiller-run.XXXXXX")
export TILLER_HOME=$out/home
arguments=(--on-ask deny)

option() { if [ -n "$2" ]; then arguments+=("$1=$2"); fi; }
each_line() { while IFS=$' \t\r' read -r line; do option "$1" "$line"; done <<<"$2"; }
as_file() { if [ -n "$2" ]; then printf %s "$2" >"$out/$3" && option "$1" "$out/$3"; fi; }

option --model "$INPUT_MODEL"
option --base-url "$INPUT_BASE_URL"
option --agent "$INPUT_AGENT"
option --max-steps "$INPUT_MAX_STEPS"
option --max-usd "$INPUT_MAX_USD"
each_line --check "$INPUT_CHECKS"
each_line --allow-host "$INPUT_ALLOW_HOSTS"
as_file --task-file "$INPUT_TASK" task
as_file --key-file "$INPUT_API_KEY" key
unset INPUT_API_KEY
if [ "$INPUT_TRUST" = true ]; then arguments+=(--trust); fi
# The checkout is a copy, so a file that no rewind could bring back is no reason to ask.
tiller rule allow unsaved . >/dev/null
if [ -n "$INPUT_RESUME" ]; then
  resumed=$(tiller session import "$INPUT_RESUME")
  option --resume "$resumed"
fi

# What the agent prints must not pass for a command to the runner.
marker=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$marker"
status=0
{ tiller run "${arguments[@]}" >"$out/answer"; } 2>&1 || status=$?
cat "$out/answer"
printf '\n::%s::\n' "$marker"

printf 'status=%s\nanswer=%s\n' "$status" "$out/answer" >>"$GITHUB_OUTPUT"
session=$(tiller session list --json | sed -n 's/^\[{"id":"\([^"]*\)".*/\1/p')
if [ -n "$session" ]; then
  tiller session export "$session" --out "$out/session.tiller"
  echo "bundle=$out/session.tiller" >>"$GITHUB_OUTPUT"
fi
exit "$status"
