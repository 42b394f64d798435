//! Keeps the tables that are derived from the log in step with it.

use rusqlite::Connection;
use tiller_protocol::{
    Event, EventBody, ForkPoint, NoticeKind, Part, Purpose, Session, SessionChanges, SessionStatus, Time, TurnStatus,
};

use crate::{audit, failure::Attempt, inbox, sessions, usage};

const LONGEST_TITLE: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Live,
    /// These events happened in another session, or on another machine.
    Copied,
}

/// The events are all of one session.
pub fn apply(db: &Connection, events: &[Event], source: Source) -> Attempt<()> {
    let Some(first) = events.first() else { return Ok(()) };
    let mut session = match created(first) {
        Some(session) => sessions::insert(db, session)?,
        None => sessions::get(db, &first.session)?,
    };
    let before = session.clone();
    for event in events {
        advance(&mut session, event);
        if source == Source::Copied {
            continue;
        }
        inbox::project(db, &mut session, event)?;
        match &event.body {
            EventBody::GateDecided(ruling) => audit::record(db, event, ruling)?,
            EventBody::ModelReplied { reply, .. }
            | EventBody::ModelConsulted { reply, .. }
            | EventBody::ModelAbandoned { reply } => {
                usage::record(db, &session, event.time, reply)?;
            }
            _ => {}
        }
    }
    sessions::update(db, &before, &session)
}

fn created(event: &Event) -> Option<Session> {
    let EventBody::SessionCreated { workspace, mode, model, trusted } = &event.body else {
        return None;
    };
    Some(Session {
        id: event.session.clone(),
        title: String::new(),
        workspace: workspace.clone(),
        status: SessionStatus::New,
        mode: *mode,
        model: model.clone(),
        trusted: *trusted,
        pinned: false,
        archived: false,
        deleted: None,
        forked_from: None,
        checkout: None,
        position: 0,
        last_seq: event.seq,
        waiting: 0,
        cut_off: false,
        agent: None,
        goal: None,
        rights: Default::default(),
        purpose: Purpose::Person,
        created: event.time,
        updated: event.time,
    })
}

/// A session as it is after one more event.
pub fn advance(session: &mut Session, event: &Event) {
    (session.last_seq, session.updated) = (event.seq, event.time);
    match &event.body {
        EventBody::SessionUpdated(changes) => change(session, changes.clone(), event.time),
        EventBody::Assigned { agent, purpose, .. } => {
            session.agent = Some(agent.name.clone()).filter(|name| !name.is_empty());
            (session.rights, session.purpose) = (agent.rights.clone(), purpose.clone());
        }
        EventBody::GoalSet { goal } => session.goal = goal.as_ref().map(|_| false),
        EventBody::Checked { evidence } => session.goal = session.goal.map(|met| met || evidence.passed()),
        EventBody::CheckedOut { checkout } => session.checkout.clone_from(checkout),
        EventBody::MessageQueued { parts, .. } | EventBody::UserMessage { parts, .. } if session.title.is_empty() => {
            session.title = title(parts);
        }
        EventBody::TurnStarted { .. } => {
            (session.status, session.cut_off) = (SessionStatus::Running, false);
        }
        EventBody::Notice { kind: NoticeKind::CutOff, .. } => session.cut_off = true,
        EventBody::TurnFinished { status, .. } => {
            session.status = match status {
                TurnStatus::Done => SessionStatus::Done,
                TurnStatus::Failed => SessionStatus::Failed,
                TurnStatus::Waiting => SessionStatus::Waiting,
                TurnStatus::Budget => SessionStatus::Budget,
                TurnStatus::Interrupted => SessionStatus::Interrupted,
            };
        }
        EventBody::Branched { .. } => session.status = SessionStatus::Done,
        EventBody::Forked { from, at } => {
            begin_as_copy(session, event.time);
            session.forked_from = Some(ForkPoint { session: from.clone(), seq: *at });
        }
        EventBody::Imported => {
            begin_as_copy(session, event.time);
            (session.trusted, session.checkout, session.forked_from) = (false, None, None);
        }
        _ => {}
    }
    session.mode = session.mode.min(session.rights.highest_mode());
}

fn begin_as_copy(session: &mut Session, time: Time) {
    session.purpose = Purpose::Person;
    (session.pinned, session.archived, session.deleted) = (false, false, None);
    (session.created, session.cut_off) = (time, false);
    if matches!(session.status, SessionStatus::Running | SessionStatus::Waiting) {
        session.status = SessionStatus::Interrupted;
    }
}

fn change(session: &mut Session, changes: SessionChanges, time: Time) {
    fn set<T>(field: &mut T, value: Option<T>) {
        if let Some(value) = value {
            *field = value;
        }
    }
    set(&mut session.title, changes.title);
    set(&mut session.workspace, changes.workspace);
    set(&mut session.mode, changes.mode);
    set(&mut session.model, changes.model);
    set(&mut session.trusted, changes.trusted);
    set(&mut session.pinned, changes.pinned);
    set(&mut session.archived, changes.archived);
    set(&mut session.deleted, changes.deleted.map(|deleted| deleted.then_some(time)));
}

/// The first line of a message, shortened.
pub fn title(parts: &[Part]) -> String {
    let mut texts = parts.iter().filter_map(|part| match part {
        Part::Text { text } | Part::Paste { text } => Some(text),
        Part::File { path, .. } => Some(path),
        Part::Image { .. } => None,
    });
    let line = texts.find_map(|text| text.trim().lines().next()).unwrap_or_default().trim();
    match line.char_indices().nth(LONGEST_TITLE) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.into(),
    }
}
