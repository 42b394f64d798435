//! Notices a model that makes the same calls and gets the same results, step after step or in a short cycle.

use std::{
    collections::{HashSet, VecDeque},
    hash::{DefaultHasher, Hash, Hasher},
};

use tiller_protocol::{CallId, Error, ErrorCode, EventBody, ToolCall, text};

use super::{Flow, Turn};

const WARN_AT: usize = 3;
const STOP_AT: usize = 5;
const MAX_CYCLE: usize = 4;

#[derive(Default)]
pub(super) struct Repeats {
    /// The calls and results of the present step.
    step: Option<DefaultHasher>,
    /// The hash of each recent step, the latest first.
    steps: VecDeque<Option<u64>>,
    is_warned: bool,
    waits: HashSet<CallId>,
}

impl Repeats {
    /// To wait on a quiet job again and again is no loop.
    pub fn exempt(&mut self, call: &CallId) {
        self.waits.insert(call.clone());
    }

    pub fn see(&mut self, call: &ToolCall, output: &str) {
        if !self.waits.remove(&call.id) {
            (&call.tool, &call.arguments, output).hash(self.step.get_or_insert_default());
        }
    }

    /// How many times in a row the latest step, or the latest cycle of steps, has now been made.
    fn end_step(&mut self) -> usize {
        self.steps.push_front(self.step.take().map(|hasher| hasher.finish()));
        self.steps.truncate(STOP_AT * MAX_CYCLE);
        let rounds = |length: usize| {
            let pairs = self.steps.iter().zip(self.steps.iter().skip(length));
            1 + pairs.take_while(|(step, before)| step.is_some() && step == before).count() / length
        };
        (1..=MAX_CYCLE).map(rounds).max().unwrap_or(1)
    }
}

impl Turn {
    pub(super) async fn watch_for_a_loop(&mut self) -> Flow {
        let rounds = self.repeats.end_step();
        let was_warned = self.repeats.is_warned;
        self.repeats.is_warned = rounds >= WARN_AT;
        match rounds {
            WARN_AT if !was_warned => {
                let text = "You have repeated the same calls three times with the same results. That is a loop: try \
                            something else, or say what blocks you. At the fifth the turn is stopped.";
                Ok(self.append(vec![EventBody::reminder(text)]).await?)
            }
            STOP_AT => Err(Error::new(ErrorCode::FellShort, text!("loop-stopped")).into()),
            _ => Ok(()),
        }
    }
}
