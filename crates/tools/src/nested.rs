//! Calls that act only through other calls: a subagent's, or a script's.

use std::{collections::HashMap, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::Value;
use tiller_protocol::{CallId, Outcome, Seq, Time, ToolCall, ToolResult};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::Output;

/// The work gives `None` if it cannot go on without a person. It is started again when the turn resumes, and after a
/// crash, so it must pick up where it was.
pub type NestedWork = Box<dyn FnOnce(NestedCall) -> BoxFuture<'static, Option<Output>> + Send>;

/// What a nested call is given as it starts.
#[derive(Clone)]
pub struct NestedCall {
    pub call: CallId,
    /// The event that holds the person's task.
    pub task: Seq,
    /// When the model made the call.
    pub since: Time,
    pub stop: CancellationToken,
    /// Shows the call's progress while it runs.
    pub show: Arc<dyn Fn(&str) + Send + Sync>,
    pub calls: mpsc::UnboundedSender<NestedRequest>,
    /// How often each inner call has been made, by the hash of its tool and input.
    pub made: Arc<Mutex<HashMap<blake3::Hash, u32>>>,
}

/// What a nested call asks of the loop.
pub enum NestedRequest {
    Call(InnerCall),
    /// The lines are numbered, so that a script which runs again logs none twice.
    Progress {
        within: CallId,
        number: u32,
        text: String,
    },
}

pub struct InnerCall {
    pub within: CallId,
    pub call: ToolCall,
    pub reply: oneshot::Sender<ToolResult>,
}

impl NestedCall {
    /// Has the loop make a call. The call's id comes from its tool and input, so a script that is run again is given
    /// the results that the log already has.
    pub fn call(&self, tool: &str, input: &Value) -> impl Future<Output = ToolResult> + use<> {
        let arguments = input.to_string();
        let hash = blake3::hash(format!("{tool}\n{arguments}").as_bytes());
        let id = CallId::from(format!("{}.{}.{}", self.call, &hash.to_hex()[..12], self.count(hash)));
        let call = ToolCall { id: id.clone(), wire_id: String::new(), tool: tool.into(), arguments, opaque: None };
        let (reply, result) = oneshot::channel();
        self.calls.send(NestedRequest::Call(InnerCall { within: self.call.clone(), call, reply })).ok();
        result.map(|result| result.unwrap_or_else(|_| ToolResult::plain(id, Outcome::Cancelled, "The turn ended.")))
    }

    /// Counts one more such call, and gives the count.
    fn count(&self, hash: blake3::Hash) -> u32 {
        let mut made = self.made.lock();
        let times = made.entry(hash).or_default();
        *times += 1;
        *times
    }
}
