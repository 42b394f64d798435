//! Rewinding a session's files, its conversation or both, and undoing that.

mod timeline;

use std::path::Path;

use serde::{Deserialize, Serialize};
use tiller_git::{Checkpoints, Label};
use tiller_protocol::{
    Applied, Error, EventBody, FileDiff, Resolution, Result, Rewind, RewindDiffQuery, RewindOperations, RewindOutcome,
    RewindPreview, RewindQuery, RewindTarget, Rewound, Seq, SessionId, SessionRef, TurnList, TurnRecord, TurnSummary,
    UndoRewind,
};
use tiller_store::{Ownership, fault_point};

pub(crate) use self::timeline::Timeline;
use crate::{Service, blocking, messages::typed};

pub(crate) const DEFAULT_CONTEXT: u32 = 3;
const MOST_NAMED_FILES: usize = 30;
const MOST_LOGGED_LOSSES: usize = 1000;

/// A rewind or an undo. It is stored with its change to the files, so that one which a kill kept
/// out of the log gets there later.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Rewind { from: Seq, turns: Vec<Seq> },
    Undo { rewind: Seq },
}

impl Step {
    fn event(self, target: RewindTarget, applied: &Applied) -> EventBody {
        let (record, lost) = (applied.record.clone(), applied.lost.iter().take(MOST_LOGGED_LOSSES).cloned().collect());
        match self {
            Self::Rewind { from, turns } => EventBody::Rewound(Rewound { from, target, turns, record, lost }),
            Self::Undo { rewind } => EventBody::RewindUndone { rewind, record },
        }
    }
}

impl RewindOperations for Service {
    async fn turn_list(&self, SessionRef { session }: SessionRef) -> Result<TurnList> {
        let timeline = self.timeline(&session).await?;
        self.with_checkpoints(move |checkpoints| {
            let mut turns = Vec::new();
            for turn in &timeline.turns {
                let runs = || timeline.runs.iter().filter(|run| run.turn == turn.seq);
                let files = runs().filter(|run| timeline.ran_here(run)).map(|run| {
                    let rebuilt = || Some(checkpoints.find(run.record_id.as_ref()?).ok()??.0);
                    match run.record.clone().or_else(rebuilt) {
                        Some(TurnRecord::Kept { files, .. }) => files,
                        _ => 0,
                    }
                });
                let (files, rewound) = (files.sum(), runs().all(|run| run.rewound));
                if turn.on_line || (files > 0 && !rewound) {
                    turns.push(TurnSummary {
                        seq: turn.seq,
                        prompt: tiller_store::title(&turn.message),
                        files,
                        rewound,
                        current: turn.on_line,
                    });
                }
            }
            Ok(TurnList { turns, can_undo: !timeline.rewinds.is_empty() })
        })
        .await
    }

    async fn rewind_preview(&self, RewindQuery { session, from }: RewindQuery) -> Result<RewindPreview> {
        let timeline = self.timeline(&session).await?;
        let runs = timeline.runs_from(timeline.turn_holding(from)?);
        let records = timeline.records(&runs)?;
        let preview = self.with_checkpoints(move |checkpoints| checkpoints.preview(&records)).await?;
        // What a file tool changed outside the workspace comes back too.
        let is_rewound = |call: &String| {
            let subject = call.split_once(' ').map_or("", |(_, subject)| subject);
            preview
                .files
                .iter()
                .any(|file| Path::new(&file.path).is_absolute() && Path::new(&file.path).starts_with(subject))
        };
        let outside = runs.iter().flat_map(|run| run.outside.clone()).filter(|call| !is_rewound(call)).collect();
        Ok(RewindPreview { outside, ..preview })
    }

    async fn rewind_diff(&self, RewindDiffQuery { session, from, path, context }: RewindDiffQuery) -> Result<FileDiff> {
        let timeline = self.timeline(&session).await?;
        let records = timeline.records(&timeline.runs_from(timeline.turn_holding(from)?))?;
        self.with_checkpoints(move |it| it.preview_diff(&records, &path, context.unwrap_or(DEFAULT_CONTEXT))).await
    }

    async fn rewind_apply(&self, rewind: Rewind) -> Result<RewindOutcome> {
        let ownership = self.own_idle(&rewind.session).await?;
        let outcome = self.rewind(&ownership, rewind).await;
        self.release(ownership).await.and(outcome)
    }

    async fn rewind_undo(&self, UndoRewind { session, resolution }: UndoRewind) -> Result<Applied> {
        let ownership = self.own_idle(&session).await?;
        let applied = self.undo_rewind(&ownership, resolution).await;
        self.release(ownership).await.and(applied)
    }
}

impl Service {
    pub(crate) async fn timeline(&self, session: &SessionId) -> Result<Timeline> {
        Ok(Timeline::of(&self.store().session(session).await?, self.store().events_after(session, 0).await?))
    }

    pub(crate) async fn with_checkpoints<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Checkpoints) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let checkpoints = self.checkpoints(None);
        blocking(move || work(&checkpoints)).await
    }

    /// Keeps the checkpoints within their size. While they fit, it only looks at that.
    pub(crate) async fn prune_checkpoints(&self) -> Result<()> {
        let most = u64::from(self.settings()?.checkpoints.max_megabytes) << 20;
        self.with_checkpoints(move |checkpoints| checkpoints.prune(most)).await
    }

    async fn rewind(
        &self,
        ownership: &Ownership,
        Rewind { session, from, target, resolution }: Rewind,
    ) -> Result<RewindOutcome> {
        let timeline = self.caught_up(&session).await?;
        let turn = timeline.turn_holding(from)?;
        let runs = if target == RewindTarget::Conversation { Vec::new() } else { timeline.runs_from(turn) };
        if runs.is_empty() && target == RewindTarget::Files {
            return Ok(RewindOutcome::default());
        }
        let step = Step::Rewind { from: turn.seq, turns: runs.iter().map(|run| run.seq).collect() };
        let applied = self.change_files(&session, &timeline, &step, timeline.records(&runs)?, resolution).await?;
        if !applied.conflicts.is_empty() {
            return Ok(RewindOutcome { applied, prompt: None });
        }

        // What the turn still waited to do was meant for the files as they were.
        self.engine().abandon(ownership).await?;
        let leaves = target != RewindTarget::Files;
        let mut bodies = Vec::from_iter(leaves.then_some(EventBody::Branched { to: turn.parent }));
        bodies.push(step.event(target, &applied));
        bodies.extend(match target {
            RewindTarget::Files => reminder("The person rewound your recent changes to", &applied),
            RewindTarget::Conversation => Some(EventBody::reminder(
                "The person took back a later part of this conversation. The files keep what was done in it.",
            )),
            RewindTarget::Both => None,
        });
        if leaves {
            bodies.extend(self.checkout_after_branching(&session, turn.parent).await?);
        }
        self.engine().log(&session, bodies).await?;
        Ok(RewindOutcome { applied, prompt: leaves.then(|| typed(&turn.message)) })
    }

    async fn undo_rewind(&self, ownership: &Ownership, resolution: Resolution) -> Result<Applied> {
        let session = ownership.session();
        let timeline = self.caught_up(session).await?;
        let (rewind, rewound) =
            timeline.rewinds.last().ok_or_else(|| Error::not_found("This session has no rewind to undo."))?;
        let records = match &rewound.record {
            Some(TurnRecord::Kept { id, .. }) => vec![id.clone()],
            _ => Vec::new(),
        };
        let step = Step::Undo { rewind: *rewind };
        let applied = self.change_files(session, &timeline, &step, records, resolution).await?;
        if applied.conflicts.is_empty() {
            self.engine().abandon(ownership).await?;
            // The rewind's own `branched` lies between it and the end of the line that it left.
            let back = (rewound.target != RewindTarget::Files).then(|| EventBody::Branched { to: rewind - 2 });
            let told = reminder("The person undid the rewind, so your changes are back in", &applied)
                .filter(|_| back.is_none());
            let checkout = match back {
                Some(EventBody::Branched { to }) => self.checkout_after_branching(session, to).await?,
                _ => Vec::new(),
            };
            let bodies = back.into_iter().chain([step.event(rewound.target, &applied)]).chain(told);
            self.engine().log(session, bodies.chain(checkout).collect()).await?;
        }
        Ok(applied)
    }

    async fn change_files(
        &self,
        session: &SessionId,
        timeline: &Timeline,
        step: &Step,
        records: Vec<String>,
        resolution: Resolution,
    ) -> Result<Applied> {
        if records.is_empty() {
            return Ok(Applied::default());
        }
        let label =
            Label { id: next_step_id(session, timeline), note: serde_json::to_string(step).map_err(Error::internal)? };
        let applied = self.with_checkpoints(move |it| it.rewind(&records, &resolution, Some(label))).await;
        fault_point();
        applied
    }

    /// The timeline, once a step that changed the files and missed the log is in it.
    async fn caught_up(&self, session: &SessionId) -> Result<Timeline> {
        let timeline = self.timeline(session).await?;
        let id = next_step_id(session, &timeline);
        let Ok(Some((record, note))) = self.with_checkpoints(move |it| it.find(&id)).await else { return Ok(timeline) };
        let step: Step = serde_json::from_str(&note).map_err(Error::internal)?;
        let applied = Applied { record: Some(record), ..Applied::default() };
        self.engine().log(session, vec![step.event(RewindTarget::Files, &applied)]).await?;
        self.timeline(session).await
    }
}

fn next_step_id(session: &SessionId, timeline: &Timeline) -> String {
    format!("{session}-rewind-{}", timeline.steps + 1)
}

/// Tells the model which files were changed behind its back.
pub(crate) fn reminder(what: &str, applied: &Applied) -> Option<EventBody> {
    let named: Vec<_> = applied.files.iter().take(MOST_NAMED_FILES).map(|file| &*file.path).collect();
    let more = if applied.files.len() > named.len() { " and more" } else { "" };
    let text = format!("{what} {}{more}. Read a file again before you rely on it.", named.join(", "));
    (!named.is_empty()).then_some(EventBody::reminder(text))
}
