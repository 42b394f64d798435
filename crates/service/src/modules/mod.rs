//! Runs Cognitive Modules. Each is a session with the module's agent: a person's own, or a child.

mod tool;

use serde_json::Value;
use tiller_agent::{Finished, OnAsk, TurnContext, TurnOptions};
use tiller_knowledge::module::{
    self, Call, Module, Modules, check_calls,
    envelope::{Code, Fault},
};
use tiller_protocol::{
    CallId, ErrorCode, ModuleList, ModuleOperations, ModuleQuery, ModuleRun, Purpose, Result, RunModule,
    SessionChanges, SessionId, TurnStatus,
};
use tiller_tools::NestedCall;
use tokio_util::sync::CancellationToken;

pub(crate) use self::tool::{MODULE, ModuleTool};
use crate::{Assignment, Run, Service, blocking, children::Errand, workspace_path};

/// One run makes no more sessions than this, however its modules call each other.
const MOST_SESSIONS: usize = 32;

enum Caller<'a> {
    Person { asked: &'a RunModule, quit: CancellationToken },
    Agent { turn_context: &'a TurnContext, nest: &'a NestedCall },
}

/// One run of a module, with those that it calls.
struct Runner<'a> {
    service: &'a Service,
    modules: &'a Modules,
    caller: Caller<'a>,
    sessions: Vec<SessionId>,
    /// A child needs a person, so the run is to be taken up again.
    is_waiting: bool,
}

impl ModuleOperations for Service {
    async fn module_list(&self, ModuleQuery { workspace, trust }: ModuleQuery) -> Result<ModuleList> {
        let workspace = workspace_path(workspace)?;
        let (Modules { found, broken }, withheld) = self.modules(&workspace, trust).await?;
        let problems = withheld.into_iter().map(Into::into).chain(broken.into_iter().map(|(_, why)| why)).collect();
        Ok(ModuleList { modules: found.iter().map(|module| module.describe(workspace.as_ref())).collect(), problems })
    }

    async fn module_run(&self, asked: RunModule) -> Result<ModuleRun> {
        self.run_module(asked, CancellationToken::new()).await
    }
}

impl Service {
    pub async fn run_module(&self, asked: RunModule, quit: CancellationToken) -> Result<ModuleRun> {
        let asked = RunModule { workspace: workspace_path(&asked.workspace)?, ..asked };
        let (modules, _) = self.modules(&asked.workspace, asked.trust).await?;
        let mut runner = Runner::new(self, &modules, Caller::Person { asked: &asked, quit });
        let envelope = runner.start(&asked.name, asked.input.clone()).await?;
        Ok(ModuleRun { envelope, session: runner.sessions.pop() })
    }

    /// With a notice, if the workspace's own are left out.
    async fn modules(&self, workspace: &str, trust: bool) -> Result<(Modules, Option<String>)> {
        let place = self.library_place(workspace, trust || self.trusts(workspace).await?).await?;
        blocking(move || {
            let own = place.find(&module::PROJECT_FOLDERS).next();
            let notice = |folder| {
                format!("This workspace is not trusted, so its {folder} was left out. Trust it, or pass --trust.")
            };
            Ok((Modules::find(&place), own.filter(|_| !place.is_trusted).map(notice)))
        })
        .await
    }
}

impl<'a> Runner<'a> {
    fn new(service: &'a Service, modules: &'a Modules, caller: Caller<'a>) -> Self {
        Self { service, modules, caller, sessions: Vec::new(), is_waiting: false }
    }

    /// Everything that can be checked without a model is checked first.
    async fn start(&mut self, name: &str, input: Value) -> Result<Value> {
        let admitted = self.modules.get(name).and_then(|module| {
            let key = match self.caller {
                Caller::Person { .. } => module::BY_PERSON,
                Caller::Agent { .. } => module::BY_AGENT,
            };
            if !module.is_invocable(key) {
                return Err(Fault::new(
                    Code::PermissionDenied,
                    format!("`{name}` cannot be run this way: its `{key}` is false.").into(),
                ));
            }
            check_calls(self.modules, module, &mut Vec::new())?;
            Ok((module, module.accept(input)?))
        });
        match admitted {
            Ok((module, input)) => self.run(module, &input, &mut Vec::new(), true).await,
            Err(fault) => Ok(fault.envelope()),
        }
    }

    /// `shared` holds the results of the calls that were made already.
    async fn run(
        &mut self,
        module: &Module,
        input: &Value,
        shared: &mut Vec<(Call, Value)>,
        is_top: bool,
    ) -> Result<Value> {
        let (mut own, mut results) = (Vec::new(), Vec::new());
        let known = if module.forks() { &mut own } else { shared };
        for call in module.calls(input) {
            if let Some((_, result)) = known.iter().find(|(made, _)| *made == call) {
                results.push(result.clone());
                continue;
            }
            let mut apart = Vec::new();
            let mut envelope = match self.modules.get(&call.module) {
                Ok(child) => {
                    Box::pin(self.run(child, &call.input, if module.forks() { &mut apart } else { known }, false))
                        .await?
                }
                Err(fault) => fault.envelope(),
            };
            if envelope["ok"] != true {
                let why = envelope["error"]["message"].as_str().unwrap_or_default();
                envelope["error"]["message"] =
                    format!("`{}` called `{}`, which failed: {why}", module.name, call.module).into();
                return Ok(envelope);
            }
            results.push(envelope["data"].clone());
            known.push((call, envelope["data"].take()));
        }
        if self.sessions.len() >= MOST_SESSIONS {
            return Ok(Fault::new(
                Code::TooDeep,
                format!("One run makes at most {MOST_SESSIONS} calls. Make fewer.").into(),
            )
            .envelope());
        }
        let finished = self.session(module, module.task(input, &results), is_top).await?;
        self.is_waiting = finished.status == TurnStatus::Waiting;
        Ok(envelope_of(module, finished))
    }

    async fn session(&mut self, module: &Module, task: String, is_top: bool) -> Result<Finished> {
        let (service, agent) = (self.service, module.agent());
        let (session, finished) = match &self.caller {
            Caller::Agent { turn_context, nest } => {
                // Each child is known by a call of its own, so that a resumed run finds the ones that are done.
                let call = if is_top {
                    nest.call.clone()
                } else {
                    CallId::from(format!("{}.{}", nest.call, self.sessions.len()))
                };
                let errand =
                    Errand { agent, task, model: turn_context.session.model.clone(), worktree: false, charge: None };
                let (child, finished) =
                    service.run_child(turn_context, &NestedCall { call, ..(*nest).clone() }, errand).await?;
                (Some(child.id), finished)
            }
            Caller::Person { asked, quit } => {
                let run = Run {
                    task: Some(task),
                    workspace: Some(asked.workspace.clone()),
                    model: asked.model.clone().or_else(|| service.0.host.model.clone()),
                    trust: asked.trust,
                    assignment: Some(Assignment { agent, purpose: Purpose::Person }),
                    options: TurnOptions {
                        on_ask: if service.0.host.attended { OnAsk::Wait } else { OnAsk::Deny },
                        ..TurnOptions::default()
                    },
                    ..Run::default()
                };
                let mut session = None;
                let finished = service.run(run, quit.clone(), |event| session = Some(event.session.clone())).await?;
                if let Some(session) = &session {
                    let named = SessionChanges {
                        title: Some(module.name.clone()),
                        archived: Some(!is_top),
                        ..SessionChanges::default()
                    };
                    service.amend(session, named).await?;
                }
                (session, finished)
            }
        };
        self.sessions.extend(session);
        Ok(finished)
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
    Fault::new(code, error.map_or("It was stopped before it had an answer.".into(), |error| error.message)).envelope()
}
