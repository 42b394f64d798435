//! What waits: requests for a person, and messages for an agent.

use rusqlite::{Connection, params};
use tiller_protocol::{
    Answer, CallId, Error, Event, EventBody, InboxItem, ItemId, MessageId, QueuedMessage, Remember, Request, Result,
    RuleEffect, RuleScope, SaveRule, Session, SessionId,
};

use crate::{
    Change, Durability, Store,
    database::{execute, json, micros, rows, time},
    failure::Attempt,
    log, rules,
};

impl Store {
    /// Oldest first.
    pub async fn inbox(&self) -> Result<Vec<InboxItem>> {
        self.read(|db| items(db, None)).await
    }

    /// Records the one answer that an item gets, and the rules that it asks for, together.
    pub async fn answer(&self, item: ItemId, answer: Answer) -> Result<SessionId> {
        let saves_rules = matches!(answer, Answer::Allow { always: Some(_) });
        let events = self.log(Durability::PowerLoss, move |db| {
            let waiting = items(db, Some(&item))?.pop().ok_or_else(|| not_waiting(&item))?;
            if !waiting.request.accepts(&answer) {
                return Err(wrong_answer(&waiting.request).into());
            }
            if let Answer::Allow { always: Some(remember) } = answer {
                save_rules(db, &waiting, remember)?;
            }
            log::append(db, &waiting.session, vec![EventBody::Answered { item, answer }])
        });
        let session = events.await?.remove(0).session;
        if saves_rules {
            self.announce(Change::Other);
        }
        Ok(session)
    }

    /// The open question about this call's outcome.
    pub async fn doubt_about(&self, call: &CallId) -> Result<Option<ItemId>> {
        let is_it = |item: &InboxItem| matches!(&item.request, Request::Outcome(it) if it.call == *call);
        Ok(self.inbox().await?.into_iter().find(is_it).map(|item| item.id))
    }

    /// Oldest first.
    pub async fn queue(&self, session: &SessionId) -> Result<Vec<QueuedMessage>> {
        let session = session.clone();
        self.read(move |db| queue(db, &session)).await
    }

    /// Takes back one queued message or all of them, unless the loop was faster.
    pub async fn withdraw(&self, session: &SessionId, only: Option<MessageId>) -> Result<Vec<QueuedMessage>> {
        let session = session.clone();
        self.blocking(move |store| {
            let (taken, events) = store.write(Durability::Crash, |db| {
                let mut taken = queue(db, &session)?;
                taken.retain(|queued| only.as_ref().is_none_or(|only| *only == queued.message));
                let ids = taken.iter().map(|queued| queued.message.clone());
                let bodies = ids.map(|message| EventBody::MessageWithdrawn { message }).collect();
                Ok((taken, log::append(db, &session, bodies)?))
            })?;
            store.publish(&events);
            Ok(taken)
        })
        .await
    }
}

pub(crate) fn project(db: &Connection, session: &mut Session, event: &Event) -> Attempt<()> {
    let id = event.session.as_str();
    if let Some(request) = event.body.request() {
        execute(
            db,
            "INSERT OR IGNORE INTO inbox (id, session, time, request) VALUES (?, ?, ?, ?)",
            params![request.id().as_str(), id, micros(event.time), serde_json::to_string(&request)?],
        )?;
        session.waiting = count_waiting(db, id)?;
    }
    match &event.body {
        EventBody::Answered { item, .. } => {
            execute(db, "DELETE FROM inbox WHERE id = ? AND session = ?", [item.as_str(), id])?;
            session.waiting = count_waiting(db, id)?;
        }
        EventBody::MessageQueued { message, .. } => {
            execute(db, "INSERT INTO queue VALUES (?, ?, ?)", params![id, message.as_str(), event.seq])?;
        }
        EventBody::UserMessage { message, .. } | EventBody::MessageWithdrawn { message } => {
            execute(db, "DELETE FROM queue WHERE session = ? AND message = ?", [id, message.as_str()])?;
        }
        EventBody::Branched { .. } => {
            execute(db, "DELETE FROM queue WHERE session = ?", [id])?;
            execute(db, "DELETE FROM inbox WHERE session = ?", [id])?;
            session.waiting = 0;
        }
        _ => {}
    }
    Ok(())
}

/// A report holds nothing up.
fn count_waiting(db: &Connection, session: &str) -> Attempt<u32> {
    let sql = "SELECT count(*) FROM inbox WHERE session = ? AND request ->> 'kind' != 'report'";
    Ok(db.prepare_cached(sql)?.query_row([session], |row| row.get(0))?)
}

/// Another client has already withdrawn this message, or answered this item.
pub(crate) fn is_overtaken(db: &Connection, session: &SessionId, body: &EventBody) -> Attempt<bool> {
    let (sql, id) = match body {
        EventBody::UserMessage { message, .. } => {
            ("SELECT 1 FROM queue WHERE session = ? AND message = ?", message.as_str())
        }
        EventBody::Answered { item, .. } => ("SELECT 1 FROM inbox WHERE session = ? AND id = ?", item.as_str()),
        _ => return Ok(false),
    };
    Ok(!db.prepare_cached(sql)?.exists([session.as_str(), id])?)
}

fn items(db: &Connection, only: Option<&ItemId>) -> Attempt<Vec<InboxItem>> {
    rows(
        db,
        "SELECT request, time, data
         FROM inbox CROSS JOIN sessions ON sessions.id = session
         WHERE inbox.id = coalesce(?, inbox.id) AND NOT deleted ORDER BY time",
        [only.map(ItemId::as_str)],
        |row| {
            let (request, session): (Request, Session) = (json(row, 0)?, json(row, 2)?);
            Ok(InboxItem {
                id: request.id().clone(),
                request,
                time: time(row, 1)?,
                root: session.root().clone(),
                session: session.id,
                session_title: session.title,
                agent: session.agent,
                workspace: session.workspace,
            })
        },
    )
}

fn queue(db: &Connection, session: &SessionId) -> Attempt<Vec<QueuedMessage>> {
    let sql = "SELECT data FROM queue CROSS JOIN events USING (session, seq) WHERE session = ? ORDER BY seq";
    rows(db, sql, [session.as_str()], |row| json(row, 0))
}

fn save_rules(db: &Connection, item: &InboxItem, remember: Remember) -> Attempt<()> {
    let Request::Approval(approval) = &item.request else { return Ok(()) };
    if approval.always.is_empty() {
        return Err(Error::bad_input("No rule can cover this request. Allow it once instead.").into());
    }
    let scope = match remember {
        Remember::Session => RuleScope::Session { session: item.root.clone() },
        Remember::Workspace => RuleScope::Workspace { workspace: item.workspace.clone() },
    };
    for pattern in approval.always.iter().cloned() {
        rules::save(db, SaveRule { id: None, effect: RuleEffect::Allow, pattern, scope: scope.clone() })?;
    }
    db.execute("UPDATE revision SET number = number + 1", [])?;
    Ok(())
}

fn not_waiting(item: &ItemId) -> Error {
    Error::not_found(format!(
        "`{item}` is not waiting: it was answered, has expired, or never existed. `tiller inbox` \
         lists what waits."
    ))
}

fn wrong_answer(request: &Request) -> Error {
    let id = request.id();
    Error::bad_input(match request {
        Request::Report(_) => format!("That is a report, and approves nothing. Use `tiller dismiss {id}`."),
        Request::Approval(_) | Request::Gate(_) => {
            format!("That is an approval. Use `tiller approve {id}` or `deny`.")
        }
        Request::Question(_) => format!("That is a question. Use `tiller answer {id} TEXT`."),
        Request::Outcome(doubt) => {
            format!("That asks what happened. Use `tiller resolve {} --as done|not-done`.", doubt.call)
        }
    })
}
