//! What an engine keeps of each client between its connections, so that no call runs twice and no answer is lost.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tiller_remote::wire::{CallNumber, Line};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// How long a window that went without a goodbye is waited for. It may be on a laptop that sleeps over a weekend.
const WINDOW_ABSENCE: Duration = Duration::from_secs(72 * 3600);
/// A command's outcome is in its session too, so little is lost once it is forgotten.
const COMMAND_ABSENCE: Duration = Duration::from_secs(12 * 3600);

#[derive(Default)]
pub(super) struct Clients(Mutex<HashMap<String, Client>>);

struct Client {
    /// Calls arrive in order, so all up to this one have been started.
    last_started: CallNumber,
    running: usize,
    /// Until the client says that it has them.
    answers: BTreeMap<CallNumber, Line>,
    /// To its newest connection. Replacing it ends the one before, which may not know that it is dead.
    outbox: Option<UnboundedSender<Line>>,
    last_seen: Instant,
}

/// A client's place for one connection.
pub(super) struct Attached {
    pub was_known: bool,
    /// The answers that the client has missed.
    pub missed: Vec<Line>,
    pub outbox: UnboundedReceiver<Line>,
}

impl Clients {
    /// `waiting` are the calls that it still wants an answer to.
    pub fn attach(&self, id: &str, waiting: &[CallNumber]) -> Attached {
        let mut clients = self.0.lock();
        let was_known = clients.contains_key(id);
        let client = clients.entry(id.into()).or_insert_with(Client::new);
        client.answers.retain(|number, _| waiting.contains(number));
        let (sender, outbox) = unbounded_channel();
        client.outbox = Some(sender);
        Attached { was_known, missed: client.answers.values().cloned().collect(), outbox }
    }

    /// Whether the call is new, and so must be run.
    pub fn start(&self, id: &str, number: CallNumber) -> bool {
        let mut clients = self.0.lock();
        let Some(client) = clients.get_mut(id).filter(|client| number > client.last_started) else { return false };
        client.last_started = number;
        client.running += 1;
        true
    }

    pub fn finish(&self, id: &str, number: CallNumber, answer: Line) {
        let mut clients = self.0.lock();
        let Some(client) = clients.get_mut(id) else { return };
        client.running -= 1;
        client.answers.insert(number, answer.clone());
        if let Some(outbox) = &client.outbox {
            outbox.send(answer).ok();
        }
    }

    pub fn forget_answers(&self, id: &str, numbers: &[CallNumber]) {
        if let Some(client) = self.0.lock().get_mut(id) {
            client.answers.retain(|number, _| !numbers.contains(number));
        }
    }

    pub fn remove(&self, id: &str) {
        self.0.lock().remove(id);
    }

    /// Whether any client is connected, or is worth waiting for. One with a window always is, since its terminals and
    /// servers end with the engine. It forgets those that have stayed away too long.
    pub fn has_any(&self, is_attended: bool) -> bool {
        let mut clients = self.0.lock();
        for client in clients.values_mut().filter(|client| client.is_connected()) {
            client.last_seen = Instant::now();
        }
        let longest_absence = if is_attended { WINDOW_ABSENCE } else { COMMAND_ABSENCE };
        clients.retain(|_, client| client.last_seen.elapsed() < longest_absence);
        let is_owed = |client: &Client| client.running > 0 || !client.answers.is_empty();
        clients.values().any(|client| is_attended || client.is_connected() || is_owed(client))
    }
}

impl Client {
    fn new() -> Self {
        Self { last_started: 0, running: 0, answers: BTreeMap::new(), outbox: None, last_seen: Instant::now() }
    }

    fn is_connected(&self) -> bool {
        self.outbox.as_ref().is_some_and(|outbox| !outbox.is_closed())
    }
}
