use std::collections::HashSet;

use clap::Args;
use tiller_protocol::{
    Applied, ChangeKind, ConflictReason, Error, FileChange, Repair, RepairKind, Resolution, Result, RewindOperations,
    RewindPreview, RewindQuery, RewindTarget, SessionId, SessionRef, Skipped, UndoRewind,
};

use crate::{
    Exit,
    context::{Client, Flags, named},
    language::say,
    output,
};

/// How many paths one line names.
const MOST_NAMED: usize = 20;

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
    /// Also take back this file, which changed while only a background job ran
    #[arg(long, value_name = "PATH")]
    include: Vec<String>,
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
        let (session, resolution) = (self.session, Resolution { overwrite: self.include, ..self.conflicts.into() });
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
            return flags.show(preview, describe);
        }

        let kept = resolution.keep.clone();
        let rewind = tiller_protocol::Rewind { session: session.clone(), from, target, resolution };
        let rewound = service.rewind_apply(rewind).await?;
        if rewound.applied.conflicts.is_empty() {
            let guesses = preview.uncertain.iter().filter(|it| it.rewound && !kept.contains(&it.path));
            if let Some(names) = name_some(guesses.map(|it| it.path.clone()).collect()) {
                output::note(format_args!(
                    "Tiller could not tell whose these changes were. If one was yours, use --undo and then --keep PATH: {names}"
                ));
            }
            uncertain(&preview).chain(lasting(&preview)).for_each(output::note);
        }
        let done = match rewound.applied.lost[..] {
            [] => say(&format!("Rewound. To take that back: tiller rewind {session} --undo")),
            _ => say(&format!("Rewound in part. To take that back: tiller rewind {session} --undo")),
        };
        flags.show(&rewound, |it| outcome(&it.applied, &done))?;
        Ok(conclude(&rewound.applied))
    }
}

/// A preview. Files that may be someone else's stand apart, and what cannot come back is last.
fn describe(preview: &RewindPreview) -> String {
    let doubtful: HashSet<_> = preview.uncertain.iter().map(|it| &it.path).collect();
    let files = preview.files.iter().map(|file| (&file.path, file_line(file)));
    let repairs = preview.repairs.iter().map(|repair| (&repair.repository, repair_line(repair)));
    let (others, certain): (Vec<_>, Vec<_>) = files.chain(repairs).partition(|(path, _)| doubtful.contains(path));
    let mut lines: Vec<_> = certain.into_iter().map(|(_, line)| line).collect();
    if !others.is_empty() {
        lines.push(say("Tiller cannot tell whose these changes are. If one is yours, add --keep PATH:"));
        lines.extend(others.into_iter().map(|(_, line)| line));
    }
    lines.extend(preview.conflicts.iter().map(|it| format!("Conflict in {}: {}", it.path, reason(it.reason))));
    lines.extend(uncertain(preview).chain(lasting(preview)));
    let lost: Vec<_> = preview.skipped.iter().filter(|it| it.is_lost()).cloned().collect();
    lines.extend((!lost.is_empty()).then(|| say(&format!("Cannot be brought back: {}", name_lost(&lost)))));
    lines.join("\n")
}

/// The files that a rewind leaves alone, although a job of the turn's may have changed them.
fn uncertain(preview: &RewindPreview) -> impl Iterator<Item = String> {
    let left: Vec<_> = preview.uncertain.iter().filter(|it| !it.rewound).map(|it| it.path.clone()).collect();
    let line =
        |names| say(&format!("Changed while a background job ran, and left as it is without --include PATH: {names}"));
    name_some(left).map(line).into_iter()
}

/// What no rewind takes back, though nothing is known to be lost by it.
fn lasting(RewindPreview { skipped, commits, outside, .. }: &RewindPreview) -> impl Iterator<Item = String> {
    let paths = |changed| {
        name_some(
            skipped.iter().filter(|it| !it.is_lost() && it.changed == changed).map(|it| it.path.clone()).collect(),
        )
    };
    let rebuildable = paths(true).map(|names| say(&format!("Not rewound, since tools rebuild it: {names}")));
    let uncovered = paths(false).map(|names| say(&format!("Not in the checkpoint: {names}")));
    let commits = commits.iter().map(|it| format!("This commit stays: {:.8} {}", it.id, it.summary));
    let outside = outside.iter().map(|call| format!("What this did outside the workspace stays: {call}"));
    rebuildable.into_iter().chain(uncovered).chain(commits).chain(outside)
}

/// The files that changed, then `done`, and last what did not come back. Nothing after a conflict.
pub fn outcome(applied: &Applied, done: &str) -> String {
    let mut lines: Vec<_> = applied.files.iter().map(file_line).collect();
    lines.extend(applied.repairs.iter().map(repair_line));
    lines.extend(applied.conflicts.is_empty().then(|| done.to_owned()));
    lines.extend((!applied.lost.is_empty()).then(|| say(&format!("Not brought back: {}", name_lost(&applied.lost)))));
    lines.join("\n")
}

fn name_lost(lost: &[Skipped]) -> String {
    let name = |Skipped { path, reason, .. }: &Skipped| {
        let path = if path == Skipped::EVERYTHING { say("the changes of a whole turn") } else { path.clone() };
        format!("{path} ({})", say(reason.describe()))
    };
    name_some(lost.iter().map(name).collect()).unwrap_or_default()
}

fn name_some(mut names: Vec<String>) -> Option<String> {
    if names.len() > MOST_NAMED {
        let more = names.split_off(MOST_NAMED).len();
        names.push(say(&format!("and {more} more, which --json lists")));
    }
    (!names.is_empty()).then(|| names.join(", "))
}

fn repair_line(Repair { repository, kind, name }: &Repair) -> String {
    let name = name.as_deref().unwrap_or_default();
    let what = match kind {
        RepairKind::Objects => say("lost commits and contents come back"),
        RepairKind::Ref => say(&format!("`{name}` is back where it was")),
        RepairKind::SideBranch => say(&format!("the new branch `{name}` keeps commits that would have none")),
        RepairKind::Stash => say("the stashes are as they were"),
        RepairKind::Head => say("what was checked out is so again"),
        RepairKind::Index => say("what was staged is so again"),
        RepairKind::Abandoned => say("the unfinished merge or rebase is given up"),
        RepairKind::Files => say("its reflogs and settings come back"),
        RepairKind::Removed => say("removed with the files that it belongs to"),
    };
    format!("{repository}: {what}")
}

/// Names the conflicts, which need a person.
pub fn conclude(applied: &Applied) -> Exit {
    if applied.conflicts.is_empty() {
        return if applied.lost.is_empty() { Exit::Done } else { Exit::Failed };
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
        ConflictReason::InUse => "a program has this database open, and should be stopped first",
        ConflictReason::Blocked => "a folder, a link or a huge file is in the way, which even --force leaves alone",
    }
}
