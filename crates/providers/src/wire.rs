//! The wire protocols: each turns exchanges into a request, and a stream's events into a reply.

mod anthropic;
mod chat;

use serde_json::Value;
use tiller_protocol::{Protocol, ToolSpec};

use crate::{draft::Draft, exchange::Exchange, failure::Failure, shape::Shape};

/// All of a request that comes before its messages.
pub(crate) struct Head<'a> {
    pub model: &'a str,
    pub instructions: Option<&'a str>,
    pub tools: &'a [ToolSpec],
    pub shape: &'a Shape,
}

pub(crate) trait Wire: Sync {
    /// What follows the base URL.
    fn path(&self, model: &str) -> String;

    /// The body up to its first exchange. The list of messages comes last, and is left open.
    fn open(&self, head: &Head) -> String;

    fn messages(&self, exchange: &Exchange, shape: &Shape) -> Vec<Value>;

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Failure>;

    /// Whether past calls are refused in a request that offers no tools.
    fn needs_tools_for_calls(&self) -> bool {
        false
    }
}

pub(crate) fn of(protocol: Protocol) -> &'static dyn Wire {
    match protocol {
        Protocol::Chat => &chat::Chat,
        Protocol::Anthropic => &anthropic::Anthropic,
    }
}

/// Writes an object that has at least one field, and opens one more: a list.
fn open_list(fields: &Value, list: &str) -> String {
    let mut text = fields.to_string();
    text.pop();
    format!("{text},\"{list}\":[")
}

/// Lenient reading: servers leave fields out, or send `null`, as they please.
pub(crate) trait Fields {
    fn text(&self) -> &str;
    fn count(&self) -> u64;
    fn items(&self) -> &[Value];
}

impl Fields for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}
