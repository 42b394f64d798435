bad-operation-input = Bad input for `{ $name }`: { $cause }. `tiller help --json` has its type.
check-failed =
    The check `{ $subject }` failed:
    { $output }
criterion-not-met = A reviewer finds that "{ $subject }" is not met: { $output }
invalid-day = `{ $text }` is not a day like 2026-03-31
no-such-operation = There is no operation `{ $name }`. `tiller help --json` lists them.
problem-at-place = { $problem } ({ $place })
separator-list = {", "}
separator-sentences = {" "}
skipped-disk-full = the disk is too full
skipped-hard-linked = hard-linked from outside the workspace
skipped-ignored = ignored
skipped-missing = its copy was pruned or damaged
skipped-over-limit = past the checkpoint's limits
skipped-rebuildable = tools rebuild it
skipped-repository = a git folder
skipped-store-failed = the checkpoints cannot be written
skipped-too-large = too large to keep
skipped-unreadable = unreadable
unknown-name = `{ $name }` is unknown
unknown-name-choices = `{ $name }` is unknown; the choices are { $known }
unknown-name-likely = `{ $name }` is unknown, and `{ $likely }` is likely meant
