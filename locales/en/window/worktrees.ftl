worktrees-title = Worktrees
worktrees-hint = Each is a checkout of its own, outside the project’s folder.
worktrees-none = { $name } has no worktrees. In one, an agent works beside you without touching your files.
worktrees-new = New session in a worktree
worktrees-all = All worktrees
worktrees-option = Worktree
worktrees-option-hint = Work in a checkout and a branch of its own
worktrees-option-preparing = Setting up the worktree…
worktrees-name = Worktree name
worktrees-name-optional = Name (optional)
worktrees-chip = Worktree { $name }
worktrees-entered = Works in the worktree { $name }
worktrees-left = Works in the project’s own folder from here on
worktrees-gone = The worktree { $name } no longer exists.
worktrees-menu = More for { $name }
worktrees-open = Open its session
worktrees-copy-path = Copy its path
worktrees-missing = Folder is gone
worktrees-in-use = In use
worktrees-dirty = Uncommitted changes
worktrees-ahead = { NUMBER($count) } ahead
worktrees-behind = { NUMBER($count) } behind
worktrees-detached = On no branch
worktrees-merge = Merge
worktrees-merge-open = Merge…
worktrees-merge-action = Merge the worktree into the project
worktrees-merge-title = Merge { $name } into { $project }
worktrees-merge-title-branch = Merge { $name } into { $project }, on { $branch }
worktrees-merge-hint = Brings its work, committed or not, into your files. Your own edits stay.
worktrees-merge-none = This worktree has no work that the project lacks.
worktrees-merge-way = How to merge
worktrees-merge-apply = Apply to the files
worktrees-merge-commit = Commit
worktrees-merge-message = Commit message
worktrees-merge-conflicts = Nothing was changed. Let the agent resolve the conflicts in its worktree, or choose here.
worktrees-merge-hand-over = Hand to the agent
worktrees-merged = { $count ->
    [one] Merged { $name }: { $count } file changed.
   *[other] Merged { $name }: { NUMBER($count) } files changed.
}
worktrees-merged-commit = Merged { $name } as { $id }.
worktrees-merged-overwrite = Merged { $name } as { $id }. It replaced some of your lines.
worktrees-remove = Remove the worktree
worktrees-remove-title = Remove { $name }?
worktrees-remove-hint = It holds work that the project does not have.
worktrees-remove-commits = { $count ->
    [one] { $count } commit stays on its branch.
   *[other] { NUMBER($count) } commits stay on its branch.
}
worktrees-remove-unmerged = These changes are saved on its branch:
worktrees-remove-unsaved = Git cannot save these, so they go to the trash:
worktrees-remove-force = Save and remove
worktrees-removed = Removed { $name }.
worktrees-removed-branch = Removed { $name }. Its work is on the branch { $branch }.
worktrees-merged-left-out = Submodules and nested repositories are not merged, and stay in the worktree: { $paths }
worktrees-setup = A new one gets the ignored files that .worktreeinclude lists, and runs .agents/worktree-setup.sh.
worktrees-nav = Copies of a project for work side by side
