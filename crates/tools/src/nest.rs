//! Calls that act only through other calls: a subagent's, or a script's.

use std::{collections::HashMap, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::Value;
use tiller_protocol::{CallId, Outcome, Seq, Time, ToolCall, ToolResult};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::{Output, Prepared};

/// It gives `None` if it cannot go on without a person. It is started again when the turn resumes, and
/// after a crash, so it must pick up where it was.
pub type NestedWork = Box<dyn FnOnce(Nest) -> BoxFuture<'static, Option<Output>> + Send>;

/// What such a call is given.
#[derive(Clone)]
pub struct Nest {
    pub call: CallId,
    /// The event that holds the person's task.
    pub task: Seq,
    /// When the model made the call.
    pub since: Time,
    pub stop: CancellationToken,
    /// Shows its progress while it runs.
    pub show: Arc<dyn Fn(&str) + Send + Sync>,
    pub calls: mpsc::UnboundedSender<Inner>,
    /// How often it has made each call.
    pub made: Arc<Mutex<HashMap<blake3::Hash, u32>>>,
}

/// What such a call asks of the loop.
pub enum Inner {
    Call(InnerCall),
    /// Its `number`th line, so that a script which runs again logs none twice.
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

impl Nest {
    /// Has the loop make a call. Its id comes from what it asks for, so a script that is run again is
    /// given the results that the log already has.
    pub fn call(&self, tool: &str, input: &Value) -> impl Future<Output = ToolResult> + use<> {
        let arguments = input.to_string();
        let asked = blake3::hash(format!("{tool}\n{arguments}").as_bytes());
        let time = *self.made.lock().entry(asked).and_modify(|times| *times += 1).or_insert(1);
        let id = CallId::from(format!("{}.{}.{time}", self.call, &asked.to_hex()[..12]));
        let call = ToolCall { id: id.clone(), wire_id: String::new(), tool: tool.into(), arguments, opaque: None };
        let (reply, result) = oneshot::channel();
        self.calls.send(Inner::Call(InnerCall { within: self.call.clone(), call, reply })).ok();
        result.map(|result| result.unwrap_or_else(|_| ToolResult::plain(id, Outcome::Cancelled, "The turn ended.")))
    }
}

impl Prepared {
    pub fn nested<F>(background: Option<String>, work: impl FnOnce(Nest) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Option<Output>> + Send + 'static,
    {
        Self::Nest { background, work: Box::new(move |nest| work(nest).boxed()) }
    }
}
