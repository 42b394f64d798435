use std::collections::HashSet;

use clap::Args;
use tiller_protocol::{
    Applied, ChangeKind, ConflictReason, Error, FileChange, Repair, RepairKind, Resolution, Result, RewindOperations,
    RewindPreview, RewindQuery, RewindTarget, SessionId, SessionRef, Skipped, Text, UndoRewind, text,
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
    /// Leave this file or folder as it is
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
        service.finish().await?;
        exit
    }

    async fn rewind(self, service: &Client, flags: Flags) -> Result<Exit> {
        let session = self.session;
        let resolution = Resolution { overwrite: self.include, ..self.conflicts.into() };
        if self.undo {
            let applied = service.rewind_undo(UndoRewind { session, resolution }).await?;
            flags.show(&applied, |applied| outcome(applied, &say(text!("rewind-undone"))))?;
            return Ok(conclude(&applied));
        }

        let target = self.what.unwrap_or_default();
        let mut turns = service.turn_list(SessionRef { session: session.clone() }).await?.turns;
        turns.retain(|turn| if target == RewindTarget::Files { !turn.rewound } else { turn.current });
        let too_many = || Error::bad_input(text!("too-few-turns", count = turns.len(), turns = self.turns));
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
            let guesses = preview.uncertain.iter().filter(|file| file.rewound && !kept.contains(&file.path));
            if let Some(names) = name_some(guesses.map(|file| Text::verbatim(&file.path)).collect()) {
                output::note(text!("uncertain-changes-rewound", names));
            }
            uncertain(&preview).chain(lasting(&preview)).for_each(output::note);
        }
        let done = match rewound.applied.lost[..] {
            [] => say(text!("rewound", session)),
            _ => say(text!("rewound-in-part", session)),
        };
        flags.show(&rewound, |rewound| outcome(&rewound.applied, &done))?;
        Ok(conclude(&rewound.applied))
    }
}

/// A preview. Files that may be someone else's stand apart, and what cannot come back is last.
fn describe(preview: &RewindPreview) -> String {
    let doubtful: HashSet<_> = preview.uncertain.iter().map(|file| &file.path).collect();
    let files = preview.files.iter().map(|file| (&file.path, file_line(file)));
    let repairs = preview.repairs.iter().map(|repair| (&repair.repository, repair_line(repair)));
    let (others, certain): (Vec<_>, Vec<_>) = files.chain(repairs).partition(|(path, _)| doubtful.contains(path));
    let mut lines: Vec<_> = certain.into_iter().map(|(_, line)| line).collect();
    if !others.is_empty() {
        lines.push(say(text!("uncertain-changes")));
        lines.extend(others.into_iter().map(|(_, line)| line));
    }
    lines.extend(
        preview
            .conflicts
            .iter()
            .map(|conflict| say(text!("conflict-in", path = conflict.path, reason = reason(conflict.reason)))),
    );
    lines.extend(uncertain(preview).chain(lasting(preview)).map(say));
    let lost: Vec<_> = preview.skipped.iter().filter(|file| file.is_lost()).cloned().collect();
    lines.extend((!lost.is_empty()).then(|| say(text!("cannot-be-brought-back", lost = name_lost(&lost)))));
    lines.join("\n")
}

/// The files that a rewind leaves alone, although a job of the turn's may have changed them.
fn uncertain(preview: &RewindPreview) -> impl Iterator<Item = Text> {
    let left: Vec<_> =
        preview.uncertain.iter().filter(|file| !file.rewound).map(|file| Text::verbatim(&file.path)).collect();
    name_some(left).map(|names| text!("left-for-background-job", names)).into_iter()
}

/// What no rewind takes back, though nothing is known to be lost by it.
fn lasting(RewindPreview { skipped, commits, outside, .. }: &RewindPreview) -> impl Iterator<Item = Text> {
    let paths = |changed| {
        name_some(
            skipped
                .iter()
                .filter(|file| !file.is_lost() && file.changed == changed)
                .map(|file| Text::verbatim(&file.path))
                .collect(),
        )
    };
    let rebuildable = paths(true).map(|names| text!("left-as-rebuildable", names));
    let uncovered = paths(false).map(|names| text!("not-in-checkpoint", names));
    let commits =
        commits.iter().map(|commit| text!("commit-stays", id = format!("{:.8}", commit.id), summary = commit.summary));
    let outside = outside.iter().map(|call| text!("outside-effect-stays", call));
    rebuildable.into_iter().chain(uncovered).chain(commits).chain(outside)
}

/// The files that changed, then `done`, and last what did not come back. Nothing after a conflict.
pub fn outcome(applied: &Applied, done: &str) -> String {
    let mut lines: Vec<_> = applied.files.iter().map(file_line).collect();
    lines.extend(applied.repairs.iter().map(repair_line));
    lines.extend(applied.conflicts.is_empty().then(|| done.to_owned()));
    lines.extend((!applied.lost.is_empty()).then(|| say(text!("not-brought-back", lost = name_lost(&applied.lost)))));
    lines.join("\n")
}

fn name_lost(lost: &[Skipped]) -> Text {
    let name = |Skipped { path, reason, .. }: &Skipped| {
        let path = if path == Skipped::EVERYTHING { text!("whole-turn") } else { Text::verbatim(path) };
        text!("lost-because", path, reason = reason.describe())
    };
    name_some(lost.iter().map(name).collect()).unwrap_or_default()
}

fn name_some(mut names: Vec<Text>) -> Option<Text> {
    if names.len() > MOST_NAMED {
        let more = names.split_off(MOST_NAMED).len();
        names.push(text!("and-more", more));
    }
    (!names.is_empty()).then(|| Text::list(names))
}

fn repair_line(Repair { repository, kind, name }: &Repair) -> String {
    let name = name.as_deref().unwrap_or_default();
    let what = match kind {
        RepairKind::Objects => text!("repair-objects"),
        RepairKind::Ref => text!("repair-ref", name),
        RepairKind::SideBranch => text!("repair-rescue-branch", name),
        RepairKind::Stash => text!("repair-stashes"),
        RepairKind::Head => text!("repair-head"),
        RepairKind::Index => text!("repair-index"),
        RepairKind::Abandoned => text!("repair-operation"),
        RepairKind::Files => text!("repair-metadata"),
        RepairKind::Removed => text!("repair-removed"),
    };
    format!("{repository}: {}", say(what))
}

/// Names the conflicts, which need a person.
pub fn conclude(applied: &Applied) -> Exit {
    if applied.conflicts.is_empty() {
        return if applied.lost.is_empty() { Exit::Done } else { Exit::Failed };
    }
    output::note(text!("conflicts-heading"));
    applied
        .conflicts
        .iter()
        .for_each(|conflict| output::item(text!("conflict", path = conflict.path, reason = reason(conflict.reason))));
    output::note(text!("conflicts-next-step"));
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

fn reason(reason: ConflictReason) -> Text {
    match reason {
        ConflictReason::Overlap => text!("conflict-overlap"),
        ConflictReason::Shared => text!("conflict-shared"),
        ConflictReason::Markers => text!("conflict-markers"),
        ConflictReason::InUse => text!("conflict-database-open"),
        ConflictReason::Blocked => text!("conflict-blocked"),
    }
}
