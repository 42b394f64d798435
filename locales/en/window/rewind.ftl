rewind-title = Rewind
rewind-hint = Takes back what the agent did. Your own edits stay, and a rewind can be undone.
rewind-open = Rewind…
rewind-action = Rewind files or the conversation
rewind-here = Rewind to before this turn
rewind-undo = Undo the rewind
rewind-was-undone = Undid the rewind
rewind-no-turns = There is no turn to take back.
rewind-turn = Rewind to
rewind-before = Before turn { $number }: { $prompt }
rewind-target = What to rewind
rewind-target-files = Files
rewind-target-conversation = Conversation
rewind-target-both = Both
rewind-effect-files = { $count ->
    [one] Reverses this turn’s changes to files. The conversation stays.
   *[other] Reverses the changes of { $count } turns to files. The conversation stays.
}
rewind-effect-conversation = { $count ->
    [one] The agent forgets this turn, and your message returns to the composer. Files stay as they are.
   *[other] The agent forgets { $count } turns, and your message returns to the composer. Files stay as they are.
}
rewind-effect-both = { $count ->
    [one] Reverses this turn’s changes to files. The agent forgets it, and your message returns to the composer.
   *[other] Reverses the changes of { $count } turns to files. The agent forgets them, and your message returns to the composer.
}
rewind-preview = What will change
rewind-no-files = No file would change.
rewind-lasting = What stays
rewind-commit = A commit, which stays
rewind-outside = Could reach outside the workspace
rewind-unwatched = { $count ->
    [one] Checkpoints leave out { $count } path, which stays as it is
   *[other] Checkpoints leave out { NUMBER($count) } paths, which stay as they are
}
rewind-skipped-ignored = Ignored by git
rewind-skipped-too_large = Too large to keep
rewind-skipped-over_limit = Past the checkpoint’s limit
rewind-skipped-repository = A git repository
rewind-skipped-unreadable = Cannot be read
rewind-skipped-rebuildable = Tools rebuild it
rewind-skipped-disk_full = The disk was too full to keep it
rewind-skipped-hard_linked = Hard-linked from outside the workspace
rewind-skipped-store_failed = The checkpoints could not be written
rewind-skipped-missing = Its copy was pruned or damaged
rewind-everything = The changes of a whole turn
rewind-lost = What cannot be brought back
rewind-lost-line = Not brought back: { $names }
rewind-lost-more = { $count ->
    [one] { $names } and { $count } more
   *[other] { $names } and { NUMBER($count) } more
}
rewind-uncertain = These may be your own changes
rewind-uncertain-hint = Tiller cannot tell whether you or a command changed them. Only those that are ticked are rewound.
rewind-repairs = What is mended in git
rewind-repair-objects = Lost commits and contents come back
rewind-repair-ref = “{ $name }” is back where it was
rewind-repair-side_branch = The new branch “{ $name }” keeps commits that would have none
rewind-repair-stash = The stashes are as they were
rewind-repair-head = What was checked out is so again
rewind-repair-index = What was staged is so again
rewind-repair-abandoned = The unfinished merge or rebase is given up
rewind-repair-files = Its reflogs and settings come back
rewind-repair-removed = Removed with the files that it belongs to
rewind-rewound-files = { $count ->
    [one] Rewound { $count } file
   *[other] Rewound { NUMBER($count) } files
}
rewind-rewound-conversation = Rewound the conversation to here
rewind-rewound-both = { $count ->
    [one] Rewound the conversation to here, and { $count } file
   *[other] Rewound the conversation to here, and { NUMBER($count) } files
}
rewind-settings = Files
rewind-size = Room for checkpoints
rewind-size-hint = Past it the oldest are pruned, and their turns can no longer be rewound. A turn that would destroy more than this asks first.
rewind-size-unit = MB
rewind-editor = Editor
rewind-editor-hint = The command that opens a file. {"{"}file{"}"} and {"{"}line{"}"} are filled in.
