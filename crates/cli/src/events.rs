//! Reads a session's log through operations, a page at a time.

use tiller_protocol::{Event, EventQuery, Result, Seq, SessionId, SessionOperations, Signal};
use tiller_service::Signals;

use crate::context::Client;

const PAGE: u32 = 1000;

/// The events past `after`, on whatever branch.
pub async fn read(service: &Client, session: &SessionId, mut after: Seq) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    loop {
        let query = EventQuery { session: session.clone(), after: Some(after), before: None, limit: Some(PAGE) };
        let page = service.session_events(query).await?;
        after = page.events.last().map_or(after, |event| event.seq);
        events.extend(page.events);
        if !page.more {
            return Ok(events);
        }
    }
}

/// Returns once the session's log may have grown.
pub async fn wait_for_more(signals: &mut Signals, id: &SessionId) {
    let concerns_session = |signal: &Signal| match signal {
        Signal::Session { session } => session.id == *id,
        Signal::Changed { .. } => true,
        Signal::Draft { .. } | Signal::Remote { .. } => false,
    };
    while signals.next().await.is_some_and(|batch| !batch.iter().any(concerns_session)) {}
}
