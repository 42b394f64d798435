//! A session's turns and rewinds, folded from its whole log. Files know no branches: what a turn
//! did to them stays until it is rewound, whichever line the conversation has taken since.

use std::collections::HashMap;

use tiller_git::{failed_checkpoint, turn_id};
use tiller_protocol::{
    CallId, Decision, Effect, Error, Event, EventBody, HOOKS, NETWORK, Part, Result, Rewound, Seq, Session, SessionId,
    TurnRecord, UNSAVED,
};

use crate::history::current_line;

/// A person's message and all that the agent did about it.
pub struct Turn {
    pub seq: Seq,
    /// The event that it follows.
    pub parent: Seq,
    pub message: Vec<Part>,
    pub on_line: bool,
}

/// From one `turn_started` to the next. A turn that was resumed has several.
pub struct Run {
    pub seq: Seq,
    /// Its turn's `seq`.
    pub turn: Seq,
    pub rewound: bool,
    /// Its calls that could effect outside the workspace.
    pub outside: Vec<String>,
    /// Absent if it never wrote, or was cut off.
    pub record: Option<TurnRecord>,
    /// The id that its record has, logged or not, once a call could write.
    pub record_id: Option<String>,
    /// The folder that it ran in, unless that was on another machine.
    folder: Option<String>,
    /// For a run that a fork took along, the session that made it.
    origin: Option<SessionId>,
}

#[derive(Default)]
pub struct Timeline {
    pub turns: Vec<Turn>,
    pub runs: Vec<Run>,
    /// Those that can still be undone, oldest first.
    pub rewinds: Vec<(Seq, Rewound)>,
    /// How many rewinds and undos there have been.
    pub steps: u32,
    folder: String,
    turn_of: HashMap<Seq, Seq>,
}

impl Timeline {
    pub fn of(session: &Session, events: Vec<Event>) -> Self {
        let line = current_line(&events);

        let mut timeline = Self { folder: session.folder().display().to_string(), ..Self::default() };
        let (mut workspace, mut checkout) = (String::new(), None);
        let mut subjects = HashMap::new();
        for Event { body, seq, parent, .. } in events {
            let mut turn = timeline.turn_of.get(&parent).copied();
            match body {
                EventBody::SessionCreated { workspace: first, .. } => workspace = first,
                EventBody::SessionUpdated(changes) => workspace = changes.workspace.unwrap_or(workspace),
                EventBody::CheckedOut { checkout: next } => checkout = next.map(|it| it.folder),
                EventBody::TurnStarted { resumed } => {
                    let continued = turn.filter(|_| resumed);
                    if continued.is_none() {
                        timeline.turns.push(Turn { seq, parent, message: Vec::new(), on_line: line.contains(&seq) });
                    }
                    let turn = *turn.insert(continued.unwrap_or(seq));
                    let folder = Some(checkout.clone().unwrap_or_else(|| workspace.clone()));
                    let (outside, record, record_id, origin) = Default::default();
                    timeline.runs.push(Run { seq, turn, rewound: false, outside, record, record_id, folder, origin });
                }
                EventBody::UserMessage { parts, .. } => {
                    if let Some(turn) = timeline.turns.last_mut().filter(|turn| turn.message.is_empty()) {
                        turn.message = parts;
                    }
                }
                EventBody::Forked { from, .. } => {
                    for run in timeline.runs.iter_mut().filter(|run| run.origin.is_none()) {
                        run.record_id = run.record_id.take().map(|_| turn_id(&from, run.seq));
                        run.origin = Some(from.clone());
                    }
                    timeline.rewinds.clear();
                }
                EventBody::Imported => {
                    timeline.runs.iter_mut().for_each(|run| run.folder = None);
                    timeline.rewinds.clear();
                    checkout = None;
                }
                EventBody::Rewound(rewound) => {
                    timeline.mark(&rewound.turns, true);
                    timeline.rewinds.push((seq, rewound));
                }
                EventBody::RewindUndone { rewind, .. } => {
                    let undone = timeline.rewinds.extract_if(.., |(seq, _)| *seq == rewind).next();
                    timeline.mark(&undone.map(|(_, it)| it.turns).unwrap_or_default(), false);
                }
                body => timeline.runs.last_mut().into_iter().for_each(|run| run.see(&session.id, &body, &mut subjects)),
            }
            timeline.turn_of.extend(turn.map(|turn| (seq, turn)));
        }
        timeline
    }

    pub fn turn_holding(&self, event: Seq) -> Result<&Turn> {
        let turn = self.turn_of.get(&event).and_then(|seq| self.turns.iter().find(|turn| turn.seq == *seq));
        turn.ok_or_else(|| Error::not_found(format!("Event {event} is in no turn of this session.")))
    }

    /// The runs of `turn` and of all later ones whose changes are still in the files.
    pub fn runs_from(&self, turn: &Turn) -> Vec<&Run> {
        self.runs.iter().filter(|run| run.turn >= turn.seq && !run.rewound).collect()
    }

    /// The ids of their records. It fails if any ran elsewhere, or none could be recorded.
    pub fn records(&self, runs: &[&Run]) -> Result<Vec<String>> {
        let writers: Vec<_> = runs.iter().filter(|run| run.record_id.is_some()).collect();
        if !writers.iter().all(|run| self.ran_here(run)) {
            return Err(Error::conflict(
                "That turn ran in another folder or on another machine, so its files cannot be rewound here. The conversation can.",
            ));
        }
        let has_failed = |run: &&&Run| matches!(run.record, Some(TurnRecord::Failed { .. }));
        match writers.first().and_then(|run| run.record.as_ref()) {
            Some(TurnRecord::Failed { reason }) if writers.iter().all(has_failed) => Err(failed_checkpoint(reason)),
            _ => Ok(writers.iter().filter_map(|run| run.record_id.clone()).collect()),
        }
    }

    pub fn ran_here(&self, run: &Run) -> bool {
        run.folder.as_ref() == Some(&self.folder)
    }

    fn mark(&mut self, runs: &[Seq], rewound: bool) {
        self.steps += 1;
        self.runs.iter_mut().filter(|run| runs.contains(&run.seq)).for_each(|run| run.rewound = rewound);
    }
}

impl Run {
    /// `subjects` holds what the gate made of each call, until the call starts.
    fn see(&mut self, session: &SessionId, body: &EventBody, subjects: &mut HashMap<CallId, String>) {
        match body {
            EventBody::GateDecided(ruling) if ruling.tool == NETWORK => {
                let said = format!("A connection to {}", ruling.subject);
                if ruling.decision == Decision::Allow && !self.outside.contains(&said) {
                    self.outside.push(said);
                }
            }
            EventBody::GateDecided(ruling) if ruling.tool == UNSAVED || ruling.tool == HOOKS => {}
            EventBody::GateDecided(ruling) => drop(subjects.insert(ruling.call.clone(), ruling.subject.clone())),
            EventBody::ToolStarted { call, tool, effect, .. } => {
                let subject = subjects.remove(call).unwrap_or_default();
                if !matches!(effect, Effect::None | Effect::Records) {
                    self.record_id.get_or_insert_with(|| turn_id(session, self.seq));
                }
                self.outside.extend((*effect == Effect::Outside).then(|| format!("{tool} {subject}")));
            }
            EventBody::FilesChanged { record } => {
                self.record_id.get_or_insert_with(|| turn_id(session, self.seq));
                self.record = Some(record.clone());
            }
            _ => {}
        }
    }
}
