//! The calls that wait for an answer. Each connection sends them all, and the engine runs only those that are new to it.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tiller_protocol::{Error, Result};
use tokio::sync::{Notify, oneshot};

use crate::wire::{self, CallNumber, Line, Request, ToEngine};

type Outcome = Result<Box<RawValue>>;

#[derive(Default)]
pub(crate) struct Calls {
    state: Mutex<State>,
    /// There is a new call to send.
    pub added: Notify,
}

#[derive(Default)]
struct State {
    last: CallNumber,
    waiting: BTreeMap<CallNumber, Waiting>,
    /// The answers that the engine still keeps.
    received: Vec<CallNumber>,
}

struct Waiting {
    line: Line,
    answer: oneshot::Sender<Outcome>,
    was_sent: bool,
}

/// Once it is dropped, the call is not sent any more.
pub(crate) struct Call<'a> {
    calls: &'a Calls,
    number: CallNumber,
    pub answer: oneshot::Receiver<Outcome>,
}

impl Calls {
    pub fn add(&self, request: Request) -> Result<Call<'_>> {
        let mut state = self.state.lock();
        state.last += 1;
        let number = state.last;
        let line = wire::encode(&ToEngine::Call { number, request: request.into() })?;
        let (sender, answer) = oneshot::channel();
        state.waiting.insert(number, Waiting { line, answer: sender, was_sent: false });
        self.added.notify_one();
        Ok(Call { calls: self, number, answer })
    }

    pub fn waiting(&self) -> Vec<CallNumber> {
        self.state.lock().waiting.keys().copied().collect()
    }

    /// The first call past `sent`, which counts as sent from now on.
    pub fn next_after(&self, sent: CallNumber) -> Option<(CallNumber, Line)> {
        let mut state = self.state.lock();
        let (number, call) = state.waiting.range_mut(sent + 1..).next()?;
        call.was_sent = true;
        Some((*number, call.line.clone()))
    }

    pub fn answer(&self, number: CallNumber, outcome: Outcome) {
        let mut state = self.state.lock();
        state.received.push(number);
        if let Some(call) = state.waiting.remove(&number) {
            call.answer.send(outcome).ok();
        }
    }

    pub fn take_received(&self) -> Vec<CallNumber> {
        std::mem::take(&mut self.state.lock().received)
    }

    /// Fails the calls that may have run, since to send them to a new engine could run them twice.
    pub fn fail_sent(&self, error: &Error) {
        for (_, call) in self.state.lock().waiting.extract_if(.., |_, call| call.was_sent) {
            call.answer.send(Err(error.clone())).ok();
        }
    }
}

impl Call<'_> {
    /// Stops waiting, and tells whether the engine may have got it.
    pub fn withdraw(&self) -> bool {
        self.calls.state.lock().waiting.remove(&self.number).is_none_or(|call| call.was_sent)
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.withdraw();
    }
}
