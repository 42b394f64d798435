//! What a turn is handed from outside the loop: more tools, more instructions, and hooks.

use std::{future::ready, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use serde_json::Value;
use tiller_protocol::{Agent, EventBody, Reply, Result, Session, Settings, ToolCall, ToolResult};
use tiller_tools::{Scope, Tool, Toolbox};

use crate::{Options, State};

/// Whoever runs turns also equips them.
pub trait ToolProvider: Send + Sync {
    fn kit<'a>(&'a self, turn_context: &'a TurnContext, state: &'a State) -> BoxFuture<'a, Result<Kit>>;
}

/// A turn as it begins.
#[derive(Clone)]
pub struct TurnContext {
    pub session: Session,
    pub agent: Option<Arc<Agent>>,
    pub settings: Arc<Settings>,
    pub scope: Scope,
    pub is_trusted: bool,
    /// What a child runs under, so that it shares this turn's budget and its record of files.
    pub child_options: Options,
}

#[derive(Default)]
pub struct Kit {
    /// The loop drops those that the session has no right to.
    pub tools: Toolbox,
    /// Those that only a script can call.
    pub script_tools: Toolbox,
    /// Part of every request's prefix, so it should be the same from turn to turn.
    pub instructions: String,
    /// Each is logged once a session.
    pub notices: Vec<EventBody>,
    pub hooks: Vec<Arc<dyn TurnHook>>,
}

/// Takes part in a turn's steps. Each hook runs at every step, so it returns at once when it has
/// nothing to do.
pub trait TurnHook: Send + Sync {
    /// A tool that is not offered in the prefix, but can be called by name.
    fn tool<'a>(&'a self, _name: &'a str, _state: &'a State) -> BoxFuture<'a, Option<Arc<dyn Tool>>> {
        ready(None).boxed()
    }

    /// Events to log before the model is asked.
    fn before_request<'a>(&'a self, _state: &'a State) -> BoxFuture<'a, Vec<EventBody>> {
        ready(Vec::new()).boxed()
    }

    /// The next reply, where something else works in the model's place.
    fn stand_in(&self, _state: &State) -> Option<Result<Reply>> {
        None
    }

    /// Why a call that the gate has allowed must not run after all.
    fn before_call<'a>(&'a self, _call: &'a ToolCall, _input: &'a Value) -> BoxFuture<'a, Option<String>> {
        ready(None).boxed()
    }

    /// May add to a result before it is logged.
    fn after_call<'a>(&'a self, _call: &'a ToolCall, _result: &'a mut ToolResult) -> BoxFuture<'a, ()> {
        ready(()).boxed()
    }

    /// Events to log when the model has stopped. With a `SentBack` among them, it goes on.
    fn at_stop<'a>(&'a self, _state: &'a State) -> BoxFuture<'a, Vec<EventBody>> {
        ready(Vec::new()).boxed()
    }
}
