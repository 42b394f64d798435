use clap::Args;
use tiller_protocol::{
    Applied, ChangeKind, ConflictReason, Error, FileChange, Resolution, Result, RewindOperations, RewindPreview,
    RewindQuery, RewindTarget, SessionId, SessionRef, UndoRewind,
};

use crate::{
    Exit,
    context::{Client, Flags, named},
    output,
};

#[derive(Args)]
pub struct Rewind {
    session: SessionId,
    /// How many of the last turns to take back
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    turns: u32,
    /// files (the default), conversation or both
    #[arg(long, value_parser = named::<RewindTarget>)]
    what: Option<RewindTarget>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take back the last rewind
    #[arg(long, conflicts_with_all = ["turns", "what", "dry_run"])]
    undo: bool,
    #[command(flatten)]
    conflicts: Conflicts,
}

/// What to do with files that conflict.
#[derive(Args)]
pub struct Conflicts {
    /// Overwrite the files that conflict. That can be undone too
    #[arg(long)]
    force: bool,
    /// Leave this file as it is
    #[arg(long, value_name = "PATH")]
    keep: Vec<String>,
}

impl From<Conflicts> for Resolution {
    fn from(Conflicts { force, keep }: Conflicts) -> Self {
        Self { keep, overwrite: Vec::new(), force }
    }
}

impl Rewind {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let exit = self.rewind(&service, flags).await;
        // A message that came meanwhile was left to this process.
        service.finish().await;
        exit
    }

    async fn rewind(self, service: &Client, flags: Flags) -> Result<Exit> {
        let (session, resolution) = (self.session, self.conflicts.into());
        if self.undo {
            let applied = service.rewind_undo(UndoRewind { session, resolution }).await?;
            flags.show(&applied, |it| outcome(it, "The rewind is undone."))?;
            return Ok(conclude(&applied));
        }

        let target = self.what.unwrap_or_default();
        let mut turns = service.turn_list(SessionRef { session: session.clone() }).await?.turns;
        turns.retain(|turn| if target == RewindTarget::Files { !turn.rewound } else { turn.current });
        let too_many = || {
            Error::bad_input(format!(
                "Turns left to rewind in this session: {}. It cannot go back {}.",
                turns.len(),
                self.turns
            ))
        };
        let from = turns.iter().nth_back(self.turns as usize - 1).ok_or_else(too_many)?.seq;
        let preview = match target {
            RewindTarget::Conversation => RewindPreview::default(),
            _ => service.rewind_preview(RewindQuery { session: session.clone(), from }).await?,
        };
        if self.dry_run {
            return flags.show(preview, |preview| {
                let conflicts =
                    preview.conflicts.iter().map(|it| format!("Conflict in {}: {}", it.path, reason(it.reason)));
                preview
                    .files
                    .iter()
                    .map(file_line)
                    .chain(conflicts)
                    .chain(lasting(preview))
                    .collect::<Vec<_>>()
                    .join("\n")
            });
        }

        let done = format!("Rewound. To take that back: tiller rewind {session} --undo");
        let rewound = service.rewind_apply(tiller_protocol::Rewind { session, from, target, resolution }).await?;
        flags.show(&rewound, |it| outcome(&it.applied, &done))?;
        if rewound.applied.conflicts.is_empty() {
            lasting(&preview).for_each(output::note);
        }
        Ok(conclude(&rewound.applied))
    }
}

/// What no rewind takes back.
fn lasting(RewindPreview { skipped, commits, outside, .. }: &RewindPreview) -> impl Iterator<Item = String> {
    let skipped = skipped.iter().map(|it| {
        let why = output::name(&it.reason).replace('_', " ");
        format!(
            "{}: {} ({why})",
            if it.changed { "Changed, and not in the checkpoint" } else { "Not in the checkpoint" },
            it.path
        )
    });
    let commits = commits.iter().map(|it| format!("This commit stays: {:.8} {}", it.id, it.summary));
    skipped
        .chain(commits)
        .chain(outside.iter().map(|call| format!("What this did outside the workspace stays: {call}")))
}

/// The files that changed, then `done`. Nothing after a conflict.
pub fn outcome(applied: &Applied, done: &str) -> String {
    let done = applied.conflicts.is_empty().then(|| done.to_owned());
    applied.files.iter().map(file_line).chain(done).collect::<Vec<_>>().join("\n")
}

/// Names the conflicts, which need a person.
pub fn conclude(applied: &Applied) -> Exit {
    if applied.conflicts.is_empty() {
        return Exit::Done;
    }
    output::note("tiller: no file was changed, because these conflict:");
    applied.conflicts.iter().for_each(|it| output::note(format_args!("  {}: {}", it.path, reason(it.reason))));
    output::note("--keep PATH leaves a file as it is; --force overwrites the rest, after a checkpoint.");
    Exit::NeedsPerson
}

fn file_line(FileChange { path, old_path, kind, .. }: &FileChange) -> String {
    match kind {
        ChangeKind::Added => format!("A {path}"),
        ChangeKind::Modified => format!("M {path}"),
        ChangeKind::Deleted => format!("D {path}"),
        ChangeKind::Renamed => format!("R {} -> {path}", old_path.as_deref().unwrap_or_default()),
    }
}

fn reason(reason: ConflictReason) -> &'static str {
    match reason {
        ConflictReason::Overlap => "both sides changed the same part",
        ConflictReason::Shared => "someone else may have saved it too while the turn ran",
        ConflictReason::Markers => "it still has conflict markers in the worktree",
        ConflictReason::Blocked => "a folder, a link or a huge file is in the way, which even --force leaves alone",
    }
}
