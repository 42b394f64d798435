amount-ambiguous = a comma in an amount is ambiguous. Write it as 0.50 or as 1500
and-more = and { $more } more, which --json lists
answer-then-resume = It needs a person: `tiller inbox` shows what for. Once that is answered, go on with: tiller run --resume { $session }
ask-call =
    Call { $subject }
    { $request }
ask-connect = Connect to { $subject }
ask-define =
    Keep this script as { $subject }:
    { $source }
ask-gate =
    The task waits for your approval ({ $action }):
    { $text }
ask-outcome = Tiller ended while this ran, and it may have had effects: { $subject }
ask-remote = With your credentials: { $subject }
ask-run-confined = Run in the sandbox: { $subject }
ask-run-unconfined = Run outside the sandbox: { $subject }
ask-type = Type into job { $job } (`{ $command }`): { $line }
ask-unsaved = Change or delete for good: { $subject }
ask-write =
    Write { $subject }
    { $diff }
attempts-next-step = Read one with `tiller worktree diff NAME`, and take it with `tiller worktree merge NAME`.
cannot-be-brought-back = Cannot be brought back: { $lost }
cannot-listen = Tiller cannot listen on { $host }:{ $port }: { $cause }. Choose another --host or --port.
chat-greeting = A message a line; Ctrl-D ends. Come back with: tiller chat --session { $name }
command-failed = tiller: { $error }
commit-stays = This commit stays: { $id } { $summary }
conflict = { $path }: { $reason }
conflict-blocked = a folder, a link or a huge file is in the way, which even --force leaves alone
conflict-database-open = a program has this database open, and should be stopped first
conflict-in = Conflict in { $path }: { $reason }
conflict-markers = it still has conflict markers in the worktree
conflict-overlap = both sides changed the same part
conflict-shared = someone else may have saved it too while the turn ran
conflicts-heading = tiller: no file was changed, because these conflict:
conflicts-next-step = --keep PATH leaves a file as it is; --force overwrites the rest, after a checkpoint.
credential-variable-unset = The variable { $variable } is not set. Put the API's credential in it.
finding-failed = Failed: { $subject }
finding-passed = Passed: { $subject }
folder-unwritable = { $folder } cannot be written: { $cause }. Choose another folder.
from-env-unset = The variable that --from-env names is not set. Give its name, not its value.
give-amount = give an amount such as 2.50
give-effort = give low, medium, high or max
give-hostname = give a name such as tiller.example.com, with no scheme and no port
give-member = write it as NAME=ROLE
give-time = give a time with its offset, such as 2027-03-28T00:00:00Z
give-variable = give the name of a variable that is set where Tiller starts
give-whole-number = give a whole number, in digits
group-runs-elsewhere = It goes on in another Tiller. `tiller group show { $group }` prints it.
help-agents = Agents and bots
help-arguments = Arguments
help-choice = { $name } ({ $meaning })
help-choices = [possible values: { $choices }]
help-commands = Commands
help-common-options = Common options
help-connections = Connections
help-default = [default: { $value }]
help-goals = Goals and tasks
help-help-flag = Print help
help-knowledge = Knowledge
help-models = Models
help-options = Options
help-safety = Safety
help-tiller = Tiller itself
help-usage = Usage: { $usage }
help-version-flag = Print version
help-work = Work
input-not-json = The input is not JSON: { $cause }.
invalid-board-file = { $name } is no board: { $cause }. `tiller board list --json` has examples.
judged-by-model = { $finding } (a model's judgement)
keep-jobs-needs-no-sandbox = Tiller's sandbox ends with Tiller, and its jobs with it. Use `--keep-jobs` with `--sandbox external` in a container, or with `--mode full`.
left-as-rebuildable = Not rewound, since tools rebuild it: { $names }
left-for-background-job = Changed while a background job ran, and left as it is without --include PATH: { $names }
lost-because = { $path } ({ $reason })
member-needs-person = { $bot } needs a person: `tiller inbox` shows what for.
merge-left-out = Left out, as a repository or a huge file: { $path }
merge-or-force = Merge it first, or pass --force to save the work on its branch and move the rest to the trash.
merge-replaced-lines = It replaced some of your lines. To bring them back: tiller changes undo { $record }
module-failed = tiller: { $code }: { $message }
module-file-invalid = E1000: { $name } is not JSON: { $cause }.
module-input-not-object = E1000: --input is no JSON object: { $cause }. For free text, use --args.
module-not-listed = There is no module `{ $name }`. `tiller module list` shows them.
no-longer-waits = It no longer waits.
no-such-command = There is no command `{ $name }`. `tiller help` lists them.
no-such-connector = There is no connector `{ $name }`. `tiller connector list` shows them.
not-brought-back = Not brought back: { $lost }
not-in-checkpoint = Not in the checkpoint: { $names }
note = Note: { $text }
note-branched = Note: the conversation went back to event { $to }.
note-checkpoint-failed = Note: this turn cannot be rewound, because a checkpoint failed. { $reason }
note-compacted = Note: the conversation was compacted.
note-job-ended = Note: job { $job } has ended: { $command }
note-job-exited = Note: job { $job } ended with status { $code }: { $command }
note-reply-empty = Note: the model's reply was empty.
note-tests-changed = Note: test files were changed: { $tests }
note-worktree = Note: it works in the worktree `{ $worktree }`, at { $folder }.
note-written-call = Note: the model wrote a tool call as text. It was not run.
open-sign-in-page =
    Open this page in a browser:
    { $url }
open-sign-in-page-with-code =
    Open this page in a browser, and enter { $code }:
    { $url }
open-this-page =
    Open this page:
    { $url }
option = { $number }. { $option }
or-between-commands = or
outside-effect-stays = What this did outside the workspace stays: { $call }
patch-left-out = The patch leaves out { $path }, which is a repository of its own.
patch-not-written = The patch was not written whole: { $cause }
prompt-allow = Allow? [y]es, or [n]o and a reason:
prompt-allow-always = Allow? [y]es, [n]o and a reason, or allow { $rules } for this [s]ession or [a]lways here:
prompt-answer = Your answer:
prompt-approve = Approve? [y]es, or [n]o and a reason:
prompt-outcome = Did it take effect? [y]es or [n]o:
rebuild-differs = tiller: this rebuild cannot be matched to the hash of what was sent, so it may differ from it.
repair-head = what was checked out is so again
repair-index = what was staged is so again
repair-metadata = its reflogs and settings come back
repair-objects = lost commits and contents come back
repair-operation = the unfinished merge or rebase is given up
repair-ref = `{ $name }` is back where it was
repair-removed = removed with the files that it belongs to
repair-rescue-branch = the new branch `{ $name }` keeps commits that would have none
repair-stashes = the stashes are as they were
resume-with = Go on with: tiller run --resume { $session }
rewind-undone = The rewind is undone.
rewound = Rewound. To take that back: tiller rewind { $session } --undo
rewound-in-part = Rewound in part. To take that back: tiller rewind { $session } --undo
run-session = Session: { $session }
server-exposed = Other machines can reach this server, and nothing is encrypted. Put it behind TLS or an SSH tunnel.
standard-input = Standard input
stdin-unreadable = Standard input cannot be read: { $cause }.
too-few-turns = Turns left to rewind in this session: { $count }. It cannot go back { $turns }.
trigger-removed = The trigger was removed meanwhile.
uncertain-changes = Tiller cannot tell whose these changes are. If one is yours, add --keep PATH:
uncertain-changes-rewound = Tiller could not tell whose these changes were. If one was yours, use --undo and then --keep PATH: { $names }
unmerged-path = unmerged: { $path }
unsaved-path = not in git: { $path }
usage-choices = the choices are { $choices }
usage-conflicting-arguments = the argument '{ $argument }' cannot be used with '{ $other }'
usage-error = error: { $problem }
usage-extra-value = unexpected value '{ $value }' for '{ $argument }'
usage-invalid-value = invalid value '{ $value }' for '{ $argument }': { $cause }
usage-missing-arguments = the following required arguments were not provided: { $argument }
usage-missing-command = a subcommand is required: { $choices }
usage-missing-value = a value is required for '{ $argument }'
usage-repeated-argument = the argument '{ $argument }' cannot be used multiple times
usage-similar = tip: something similar exists: { $names }
usage-try-help = For more information, try '--help'.
usage-unknown-argument = unexpected argument '{ $argument }' found
usage-unknown-command = unrecognized subcommand '{ $name }'
whole-turn = the changes of a whole turn
worktree-holds-work = tiller: `{ $name }` stays, because it holds work that the workspace lacks:
wrote-file = Wrote { $path }
