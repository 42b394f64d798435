//! Notices a model that makes the same calls and gets the same results, step after step.

use std::hash::{DefaultHasher, Hash, Hasher};

use tiller_protocol::{Error, ErrorCode, EventBody, ToolCall};

use super::{Flow, Turn};

const WARN_AT: u32 = 3;
const STOP_AT: u32 = 5;

#[derive(Default)]
pub(super) struct Repeats {
    step: Option<DefaultHasher>,
    last: Option<u64>,
    count: u32,
}

impl Repeats {
    pub fn see(&mut self, call: &ToolCall, output: &str) {
        // Waiting on a quiet job again and again is patience.
        if call.tool != "job" || !call.arguments.contains("wait") {
            (&call.tool, &call.arguments, output).hash(self.step.get_or_insert_default());
        }
    }
}

impl Turn {
    pub(super) async fn watch_for_a_loop(&mut self) -> Flow {
        let repeats = &mut self.repeats;
        let step = repeats.step.take().map(|hasher| hasher.finish());
        repeats.count = if step.is_some() && step == repeats.last { repeats.count + 1 } else { 1 };
        repeats.last = step;
        match repeats.count {
            WARN_AT => {
                let text = "You have repeated the same call three times with the same result. That is a loop: try \
                            something else, or say what blocks you. At the fifth the turn is stopped.";
                Ok(self.append(vec![EventBody::Reminder { text: text.into() }]).await?)
            }
            STOP_AT => {
                let why = "Stopped a loop: the model repeated the same call five times with the same result. Tell it \
                           what to try instead, or choose another model.";
                Err(Error::new(ErrorCode::FellShort, why).into())
            }
            _ => Ok(()),
        }
    }
}
