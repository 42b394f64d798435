//! A reply that makes no call would end the turn. One that is no answer either sends the model back instead.

use serde_json::Value;
use tiller_protocol::{Error, ErrorCode, EventBody, Reply, ReplyPart, Shortfall, StopReason, ToolSpec, text};
use tiller_providers::holds_written_call;

use super::{Flow, Turn};
use crate::{state::Recipient, unfenced};

/// How many times in a row the model gets another try.
const MAX_RETRIES: u32 = 3;

#[derive(Clone, Copy)]
pub(super) enum Misstep {
    /// It is never run: it may be a quotation, and its format is one model's.
    WrittenCall,
    /// It has no text, or only reasoning.
    Empty,
}

impl Misstep {
    pub fn event(self) -> EventBody {
        let (shortfall, text) = match self {
            Self::WrittenCall => (
                Shortfall::WrittenCall,
                "Your last reply held a tool call written as text. It was not run, and nothing has changed. Make it \
                 again as a real tool call, outside your reasoning. If you only meant to quote it, put it in a code \
                 block.",
            ),
            Self::Empty => (
                Shortfall::Empty,
                "Your last reply had no answer and no tool call. Go on with the task or, if there is nothing more to \
                 do, say so. Keep your reasoning short.",
            ),
        };
        EventBody::SentBack { shortfall, text: text.into() }
    }
}

impl Turn {
    pub(super) fn misstep_in(&self, reply: &Reply) -> Option<Misstep> {
        if reply.calls().next().is_some() || reply.stop == StopReason::Refused {
            return None;
        }
        let state = &self.journal.state;
        let tools = state.conversation.tools();
        let is_call = |text: &str| !tools.is_empty() && holds_written_call(text);
        let answer = reply.text();
        if answer.trim().is_empty() {
            let hides_call = |part: &ReplyPart| matches!(part, ReplyPart::Reasoning { text, .. } if is_call(text));
            if reply.parts.iter().any(hides_call) {
                return Some(Misstep::WrittenCall);
            }
            // The model has been told that it may stop and wait for such work.
            let waits = state.calls.iter().any(|open| open.recipient == Recipient::ModelLater);
            return (!waits).then_some(Misstep::Empty);
        }
        let wants_json = state.agent.as_ref().is_some_and(|agent| agent.output.is_some());
        let holds_call = match serde_json::from_str(unfenced(&answer)) {
            Ok(json) => !wants_json && is_bare_call(&json, tools),
            Err(_) => is_call(&answer),
        };
        holds_call.then_some(Misstep::WrittenCall)
    }

    /// Counts the missteps in a row. The model has been sent back after each, so a turn that fails here can be resumed.
    pub(super) fn count_misstep(&mut self, misstep: Option<Misstep>) -> Flow {
        self.missteps = misstep.map_or(0, |_| self.missteps + 1);
        let count = self.missteps;
        let why = match misstep.filter(|_| count > MAX_RETRIES) {
            None => return Ok(()),
            Some(Misstep::WrittenCall) => text!("calls-written-as-text", count),
            Some(Misstep::Empty) => text!("replies-empty", count),
        };
        Err(Error::new(ErrorCode::FellShort, why).into())
    }
}

/// Some models write a call as plain JSON, with no marker around it.
fn is_bare_call(json: &Value, tools: &[ToolSpec]) -> bool {
    let call = json.get(0).unwrap_or(json);
    let call = call.get("function").unwrap_or(call);
    let has_arguments = ["arguments", "parameters"].iter().any(|key| call.get(key).is_some());
    // A tool's definition has a name and parameters too.
    has_arguments && call.get("description").is_none() && tools.iter().any(|tool| call["name"] == tool.name)
}
