//! The hooks that a step waits for.

use std::{
    collections::HashMap,
    future::ready,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tiller_agent::{PendingCall, State, TurnHook};
use tiller_protocol::{Action, CallId, EventBody, NoticeKind, Text, ToolCall, ToolResult};
use tiller_tools::{PlainCall, plain_calls};
use tokio_util::sync::DropGuard;

use super::runner::HookRunner;
use crate::definitions::{Matcher, Moment};

/// Stands in for the guards that cannot run, and refuses each call that they would have seen, with the reason.
pub struct BlockedCalls(pub Vec<(Matcher, Text)>);

impl TurnHook for BlockedCalls {
    fn before_call<'a>(&'a self, pending: PendingCall<'a>) -> BoxFuture<'a, Option<Text>> {
        let tool = &pending.call.tool;
        let parts = parts_of(pending);
        let sees = |matcher: &Matcher| matcher.matches(tool) || parts.iter().any(|part| matcher.matches(part.tool));
        let block = self.0.iter().find(|(matcher, _)| sees(matcher));
        ready(block.map(|(_, why)| why.clone())).boxed()
    }
}

/// The calls of `edit`, `write` and `delete` that a patch stands for.
fn parts_of(pending: PendingCall) -> Vec<PlainCall> {
    if matches!(pending.action, Some(Action::Patch { .. })) { plain_calls(pending.input) } else { Vec::new() }
}

pub struct InlineHooks {
    runner: Arc<HookRunner>,
    is_session_start: AtomicBool,
    /// What the guards were told of each call that they let through. The hooks after it are told the same.
    running_calls: Mutex<HashMap<CallId, (Value, Vec<PlainCall>)>>,
    /// Tells the trailing hooks that the turn has ended.
    _turn_guard: DropGuard,
}

impl InlineHooks {
    pub fn new(runner: Arc<HookRunner>, is_session_start: bool, turn_guard: DropGuard) -> Self {
        Self {
            runner,
            is_session_start: is_session_start.into(),
            running_calls: Mutex::default(),
            _turn_guard: turn_guard,
        }
    }
}

impl TurnHook for InlineHooks {
    fn before_request<'a>(&'a self, _: &'a State) -> BoxFuture<'a, Vec<EventBody>> {
        async {
            if !self.is_session_start.swap(false, Ordering::Relaxed) {
                return Vec::new();
            }
            let event = |outcome: Result<String, Text>| match outcome {
                Ok(printed) if printed.is_empty() => None,
                Ok(printed) => Some(EventBody::reminder(printed)),
                Err(why) => Some(EventBody::notice(NoticeKind::Connector, why)),
            };
            self.runner.run(Moment::SessionStart, json!({}), &[]).await.into_iter().filter_map(event).collect()
        }
        .boxed()
    }

    fn before_call<'a>(&'a self, pending: PendingCall<'a>) -> BoxFuture<'a, Option<Text>> {
        async move {
            let PendingCall { call, input, effect, .. } = pending;
            let event = json!({"call": call.id, "tool": call.tool, "effect": effect, "input": input});
            let parts = parts_of(pending);
            let objection =
                self.runner.run(Moment::PreToolUse, event.clone(), &parts).await.into_iter().find_map(Result::err);
            if objection.is_none() {
                self.running_calls.lock().insert(call.id.clone(), (event, parts));
            }
            objection
        }
        .boxed()
    }

    fn after_call<'a>(&'a self, call: &'a ToolCall, result: &'a mut ToolResult) -> BoxFuture<'a, ()> {
        async {
            let known = self.running_calls.lock().remove(&call.id);
            let (mut event, parts) = known.unwrap_or_else(|| (json!({"call": call.id, "tool": call.tool}), Vec::new()));
            event["outcome"] = json!(result.outcome);
            event["output"] = json!(result.output);
            for outcome in self.runner.run(Moment::PostToolUse, event, &parts).await {
                let addition = outcome.unwrap_or_else(String::from);
                if !addition.is_empty() {
                    result.output += &format!("\n\n{addition}");
                }
            }
        }
        .boxed()
    }
}
