use clap::Subcommand;
use tiller_protocol::{
    CreateWorktree, MergeWorktree, Removal, RemoveWorktree, Result, UndoMerge, WorkspaceRef, Worktree,
    WorktreeDiffQuery, WorktreeOperations, WorktreeRef, WorktreeRemovalOperations, text,
};

use super::rewind::{Conflicts, conclude, outcome};
use crate::{
    Exit,
    context::Flags,
    output::{self, table},
    patch,
};

#[derive(Subcommand)]
pub enum Command {
    /// List the workspace's worktrees
    List,
    /// Make a worktree, and print its folder
    Create {
        name: Option<String>,
        /// A branch or commit to start from [default: HEAD]
        #[arg(long, value_name = "REVISION")]
        from: Option<String>,
    },
    /// Print a worktree's work, committed or not, as a patch for `git apply`
    Diff {
        name: String,
        #[arg(long, hide = true)]
        force: bool,
    },
    /// Bring a worktree's work into the workspace's files
    Merge {
        name: String,
        /// Commit it too, without your own uncommitted changes
        #[arg(long, value_name = "MESSAGE")]
        commit: Option<String>,
        /// Take the last merge out of the files again
        #[arg(long, conflicts_with = "commit")]
        undo: bool,
        #[command(flatten)]
        conflicts: Conflicts,
    },
    /// Put a merge's conflicts into the worktree, and print a task that resolves them
    Handover { name: String },
    /// Remove a worktree, unless work would be lost
    Remove {
        name: String,
        /// Save unmerged work on its branch, and move ignored files to the trash
        #[arg(long)]
        force: bool,
    },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let workspace = flags.workspace()?;
        match self {
            Self::List => flags.show(service.worktree_list(WorkspaceRef { workspace }).await?, |all| list(all)),
            Self::Create { name, from } => {
                let new = service.worktree_create(CreateWorktree { workspace, name, from, trust: flags.trust }).await?;
                new.notes.iter().for_each(output::note);
                flags.show(new, |new| new.folder.clone())
            }
            Self::Diff { name, .. } if !flags.json => {
                patch::print(service.worktree_patch(WorktreeRef { workspace, name }).await?)
            }
            Self::Diff { name, .. } => {
                let mut diffs = Vec::new();
                for file in service
                    .worktree_changes(WorktreeRef { workspace: workspace.clone(), name: name.clone() })
                    .await?
                    .files
                {
                    let query = WorktreeDiffQuery {
                        workspace: workspace.clone(),
                        name: name.clone(),
                        path: file.path,
                        context: None,
                    };
                    diffs.push(service.worktree_diff(query).await?);
                }
                flags.show(diffs, |_| String::new())
            }
            Self::Merge { name, undo: true, conflicts, .. } => {
                let applied =
                    service.worktree_unmerge(UndoMerge { workspace, name, resolution: conflicts.into() }).await?;
                flags.show(&applied, |applied| outcome(applied, "The merge is undone."))?;
                Ok(conclude(&applied))
            }
            Self::Merge { name, commit, conflicts, .. } => {
                let merge = MergeWorktree {
                    workspace,
                    name: name.clone(),
                    resolution: conflicts.into(),
                    message: commit,
                    branch: None,
                };
                let merged = service.worktree_merge(merge).await?;
                let done = match &merged.commit {
                    Some(commit) => format!("Merged, and committed as {:.8}.", commit.id),
                    None if merged.applied.files.is_empty() => "The workspace has all of its work already.".into(),
                    None => format!("Merged. To take that back: tiller worktree merge {name} --undo"),
                };
                flags.show(&merged, |merged| outcome(&merged.applied, &done))?;
                if let Some(record) = &merged.overwrite {
                    output::note(text!("merge-replaced-lines", record));
                }
                merged.left_out.iter().for_each(|path| output::note(text!("merge-left-out", path)));
                Ok(conclude(&merged.applied))
            }
            Self::Handover { name } => flags
                .show(service.worktree_handover(WorktreeRef { workspace, name }).await?, |handover| {
                    handover.message.clone()
                }),
            Self::Remove { name, force } => {
                let removal = service.worktree_remove(RemoveWorktree { workspace, name: name.clone(), force }).await?;
                flags.show(&removal, |removal| removed(removal))?;
                if removal.removed {
                    return Ok(Exit::Done);
                }
                output::note(text!("worktree-holds-work", name));
                removal.unmerged.iter().for_each(|path| output::item(text!("unmerged-path", path)));
                removal.unsaved.iter().for_each(|path| output::item(text!("unsaved-path", path)));
                output::note(text!("merge-or-force"));
                Ok(Exit::NeedsPerson)
            }
        }
    }
}

fn list(worktrees: &[Worktree]) -> String {
    let row = |worktree: &Worktree| {
        let states = [
            (worktree.missing, "missing".into()),
            (worktree.in_use, "in use".into()),
            (worktree.dirty, "dirty".into()),
            (worktree.ahead > 0, format!("{} ahead", worktree.ahead)),
            (worktree.behind > 0, format!("{} behind", worktree.behind)),
        ];
        let states: Vec<String> = states.into_iter().filter(|(holds, _)| *holds).map(|(_, state)| state).collect();
        [
            worktree.name.clone(),
            worktree.branch.clone(),
            if states.is_empty() { "clean".into() } else { states.join(", ") },
            worktree.path.clone(),
        ]
    };
    table(
        ["name", "branch", "state", "path"],
        worktrees.iter().map(row),
        "No worktrees. Start in one: tiller run --worktree NAME --task TEXT",
    )
}

fn removed(Removal { removed, unsaved, branch, .. }: &Removal) -> String {
    let trashed = unsaved.iter().map(|path| format!("Moved to the trash: {path}"));
    let kept = branch.iter().map(|branch| format!("Its work stays on the branch {branch}."));
    if *removed { trashed.chain(kept).chain(["Removed.".into()]).collect::<Vec<_>>().join("\n") } else { String::new() }
}
