//! One run of a module, with the modules that it calls.

use serde_json::Value;
use tiller_agent::{Finished, OnAsk, TurnContext, TurnOptions};
use tiller_knowledge::module::{
    self, Call, Module, Modules, check_calls,
    envelope::{Code, Fault},
};
use tiller_protocol::{CallId, ErrorCode, Purpose, Result, RunModule, SessionChanges, SessionId, TurnStatus, text};
use tiller_sessions::{Assignment, ChildTask, HeadlessRun, Sessions};
use tiller_tools::NestedCall;
use tokio_util::sync::CancellationToken;

use super::permissions::tool_groups;
use crate::subagents::run_child;

/// One run makes no more sessions than this, however its modules call each other.
const MOST_SESSIONS: usize = 32;

pub enum Caller<'a> {
    Person { request: &'a RunModule, quit: CancellationToken },
    Agent { turn: &'a TurnContext, nested: &'a NestedCall },
}

pub struct ModuleRunner<'a> {
    sessions: &'a Sessions,
    modules: &'a Modules,
    caller: Caller<'a>,
    /// One for each module that has run, in the order of their ends.
    made_sessions: Vec<SessionId>,
    /// A child needs a person, so the run must be started again later.
    pub is_waiting: bool,
}

/// The calls that were made already, each with its result.
type CallResults = Vec<(Call, Value)>;

impl<'a> ModuleRunner<'a> {
    pub fn new(sessions: &'a Sessions, modules: &'a Modules, caller: Caller<'a>) -> Self {
        Self { sessions, modules, caller, made_sessions: Vec::new(), is_waiting: false }
    }

    /// Gives the module's envelope, which also tells of a failure.
    pub async fn run(&mut self, name: &str, input: Value) -> Result<Value> {
        match self.check(name, input) {
            Ok((module, input)) => self.run_with_calls(module, &input, &mut Vec::new(), true).await,
            Err(fault) => Ok(fault.envelope()),
        }
    }

    /// The session of the module that was asked for, or of the called one that failed.
    pub fn last_session(&self) -> Option<SessionId> {
        self.made_sessions.last().cloned()
    }

    /// Checks all that needs no model, and gives the module with its input.
    fn check(&self, name: &str, input: Value) -> Result<(&'a Module, Value), Fault> {
        let module = self.modules.get(name)?;
        let key = match self.caller {
            Caller::Person { .. } => module::BY_PERSON,
            Caller::Agent { .. } => module::BY_AGENT,
        };
        if !module.is_invocable(key) {
            return Err(Fault::new(Code::PermissionDenied, text!("module-not-invocable", name, key)));
        }
        check_calls(self.modules, module, &mut Vec::new())?;
        Ok((module, module.accept(input)?))
    }

    /// A module that forks shares no results with its caller, nor with the modules that it calls.
    async fn run_with_calls(
        &mut self,
        module: &Module,
        input: &Value,
        shared: &mut CallResults,
        is_top: bool,
    ) -> Result<Value> {
        let mut own = CallResults::new();
        let known = if module.forks() { &mut own } else { shared };
        let mut results = Vec::new();
        for call in module.calls(input) {
            if let Some((_, result)) = known.iter().find(|(made, _)| *made == call) {
                results.push(result.clone());
                continue;
            }
            let mut separate = CallResults::new();
            let handed_on = if module.forks() { &mut separate } else { &mut *known };
            let mut envelope = match self.modules.get(&call.module) {
                Ok(called) => Box::pin(self.run_with_calls(called, &call.input, handed_on, false)).await?,
                Err(fault) => fault.envelope(),
            };
            if envelope["ok"] != true {
                let why = envelope["error"]["message"].as_str().unwrap_or_default();
                let message = format!("`{}` called `{}`, which failed: {why}", module.name, call.module);
                envelope["error"]["message"] = message.into();
                return Ok(envelope);
            }
            results.push(envelope["data"].clone());
            known.push((call, envelope["data"].take()));
        }
        if self.made_sessions.len() >= MOST_SESSIONS {
            return Ok(
                Fault::new(Code::TooDeep, text!("module-too-many-calls", most_sessions = MOST_SESSIONS)).envelope()
            );
        }
        let task = module.task(input, &results);
        let (session, finished) = match &self.caller {
            Caller::Agent { turn, nested } => self.run_as_child(turn, nested, module, task, is_top).await?,
            Caller::Person { request, quit } => {
                self.run_for_person(request, quit.clone(), module, task, is_top).await?
            }
        };
        self.made_sessions.extend(session);
        self.is_waiting = finished.status == TurnStatus::Waiting;
        Ok(envelope_of(module, finished))
    }

    async fn run_as_child(
        &self,
        turn: &TurnContext,
        nested: &NestedCall,
        module: &Module,
        task: String,
        is_top: bool,
    ) -> Result<(Option<SessionId>, Finished)> {
        // Each child is known by a call of its own, so that a resumed run finds the ones that are done.
        let mut nested = nested.clone();
        if !is_top {
            nested.call = CallId::from(format!("{}.{}", nested.call, self.made_sessions.len()));
        }
        let agent = module.agent(&tool_groups(&self.sessions.engine().tools));
        let task = ChildTask { agent, task, model: turn.session.model.clone(), worktree: false, charge: None };
        let (child, finished) = run_child(self.sessions, turn, &nested, task).await?;
        Ok((Some(child.id), finished))
    }

    async fn run_for_person(
        &self,
        request: &RunModule,
        quit: CancellationToken,
        module: &Module,
        task: String,
        is_top: bool,
    ) -> Result<(Option<SessionId>, Finished)> {
        let host = self.sessions.host();
        let on_ask = if host.attended { OnAsk::Wait } else { OnAsk::Deny };
        let agent = module.agent(&tool_groups(&self.sessions.engine().tools));
        let run = HeadlessRun {
            task: Some(task),
            workspace: Some(request.workspace.clone()),
            model: request.model.clone().or_else(|| host.model.clone()),
            trust: request.trust,
            assignment: Some(Assignment { agent, purpose: Purpose::Person }),
            options: TurnOptions { on_ask, ..TurnOptions::default() },
            ..HeadlessRun::default()
        };
        let mut session = None;
        let finished =
            Box::pin(run.execute(self.sessions, quit, |event| session = Some(event.session.clone()))).await?;
        if let Some(session) = &session {
            let changes = SessionChanges {
                title: Some(module.name.clone()),
                archived: Some(!is_top),
                ..SessionChanges::default()
            };
            self.sessions.amend(session, changes).await?;
        }
        Ok((session, finished))
    }
}

fn envelope_of(module: &Module, Finished { status, text, error }: Finished) -> Value {
    let code = match (status, error.as_ref().map(|error| error.code)) {
        (TurnStatus::Done, _) | (_, Some(ErrorCode::FellShort)) => return module.judge(&text),
        // The model was asked to mend an answer, and did not get to it.
        (TurnStatus::Failed, _) if !text.is_empty() => return module.judge(&text),
        (TurnStatus::Waiting, _) => Code::PermissionDenied,
        (TurnStatus::Budget, _) => Code::TokenLimit,
        (_, Some(ErrorCode::ContextFull)) => Code::ContextOverflow,
        (_, Some(ErrorCode::Provider | ErrorCode::BadKey)) => Code::ProviderDown,
        _ => Code::InternalError,
    };
    Fault::new(code, error.map_or_else(|| text!("module-stopped"), |error| error.message)).envelope()
}
