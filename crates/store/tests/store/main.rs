//! The store on real SQLite. Two stores on one home stand for two processes.

#![allow(clippy::unwrap_used)]

mod changes;
mod garbage;
mod inbox;
mod locks;
mod records;
mod spending;
mod unknown;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;
use tiller_protocol::{EventBody, Mode, ModelChoice, SessionId, Time, Topic};
use tiller_store::{Change, Record, Store};
use tokio::sync::broadcast::Receiver;

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn open(&self) -> Store {
        Store::open(self.0.path()).unwrap()
    }

    /// Goes past the store, as another version of Tiller would.
    fn sql(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.0.path().join("tiller.db")).unwrap()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Note {
    name: String,
    due: Option<Time>,
}

impl Record for Note {
    const KIND: &str = "note";
    const TOPIC: Option<Topic> = Some(Topic::Bots);

    fn id(&self) -> String {
        self.name.clone()
    }

    fn due(&self) -> Option<Time> {
        self.due
    }
}

fn note(name: &str) -> Note {
    Note { name: name.into(), due: None }
}

async fn put(store: &Store, record: impl Record) {
    store.transact(move |records| records.put(&record)).await.unwrap();
}

fn body(json: Value) -> EventBody {
    serde_json::from_value(json).unwrap()
}

fn report(item: &str) -> EventBody {
    body(json!({"type": "reported", "item": item, "title": "", "text": "", "status": "done"}))
}

async fn new_session(store: &Store) -> SessionId {
    let model = ModelChoice::default();
    let created = EventBody::SessionCreated { workspace: "/project".into(), mode: Mode::Auto, model, trusted: false };
    store.create_session(vec![created]).await.unwrap().id
}

async fn new_child(store: &Store, root: &SessionId) -> SessionId {
    let purpose = json!({"kind": "child", "parent": root, "root": root, "call": "call", "task": 1});
    new_session_for(store, purpose).await
}

async fn new_session_for(store: &Store, purpose: Value) -> SessionId {
    let session = new_session(store).await;
    let purpose = serde_json::from_value(purpose).unwrap();
    let assigned = EventBody::Assigned { agent: Box::default(), revision: String::new(), purpose };
    store.append(&session, vec![assigned]).await.unwrap();
    session
}

/// All that `changes` has heard up to now. `from` announces a last change, which shows that the rest has arrived.
async fn heard(changes: &mut Receiver<Change>, from: &Store) -> Vec<Change> {
    let last = Change::Session(SessionId::random());
    from.announce(last.clone());
    let mut heard = Vec::new();
    loop {
        match changes.recv().await.unwrap() {
            change if change == last => return heard,
            change => heard.push(change),
        }
    }
}
