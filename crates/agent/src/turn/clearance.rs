//! From a model's call to leave to run it: its arguments, the gate, and a person if need be.

use std::sync::Arc;

use serde_json::Value;
use tiller_protocol::{
    Action, Answer, Approval, Decider, Decision, Diff, Effect, EventBody, ItemId, LineKind, Mode, Outcome, Question,
    Request, Rule, Ruling, ToolCall,
};
use tiller_sandbox::is_loopback;
use tiller_tools::{
    Check, DynTool, Gate, Intent, NestedWork, Prepared, Sandbox, ToolContext, ToolError, Verdict, Work,
    check_arguments, check_no_mark, gate::Endpoint,
};

use super::{Flow, Halt, Turn, recording::Recorded};
use crate::{
    PendingCall,
    recover::NOT_RUN,
    state::{OpenCall, Role},
};

const CUT: &str =
    "The output limit cut this call off, so it was not run and nothing changed. Write it in smaller parts.";
const CHANGED: &str =
    "Not run: what it works on has changed since read and approved. Look again, then repeat the call.";

pub(super) struct Clearance {
    pub ruling: Option<Ruling>,
    pub next: Next,
}

pub(super) enum Next {
    Run(Box<Cleared>),
    Nested {
        input: Value,
        background: Option<String>,
        work: NestedWork,
    },
    /// The call ends here, with this result.
    End(Outcome, String),
}

pub(super) struct Cleared {
    pub input: Value,
    pub action: Option<Action>,
    pub work: Work,
    pub confined: bool,
    /// The person was shown the action, and allowed it.
    pub is_approved: bool,
    pub effect: Effect,
    pub recorded: Option<Recorded>,
}

impl Clearance {
    fn end(ruling: Option<Ruling>, outcome: Outcome, text: impl Into<String>) -> Self {
        Self { ruling, next: Next::End(outcome, text.into()) }
    }
}

impl Turn {
    pub(super) async fn clear(&mut self, call: &ToolCall) -> Flow<Clearance> {
        let clearance = self.pass_gate(call).await?;
        let (input, effect, action) = match &clearance.next {
            Next::Run(cleared) => (&cleared.input, cleared.effect, cleared.action.as_ref()),
            Next::Nested { input, .. } if !self.has_started(call) => (input, Effect::Nested, None),
            Next::Nested { .. } | Next::End(..) => return Ok(clearance),
        };
        for hook in &self.setup.hooks {
            if let Some(why) = self
                .stop
                .run_until_cancelled(hook.before_call(PendingCall { call, input, effect, action }))
                .await
                .ok_or(Halt::Stopped)?
            {
                let ruling = action.map(|it| ruling(call, it, Decision::Deny, Decider::Rule, &why));
                return Ok(Clearance::end(ruling, Outcome::Denied, format!("Denied. {why}")));
            }
        }
        Ok(clearance)
    }

    /// A nested call is cleared again whenever its turn resumes.
    fn has_started(&self, call: &ToolCall) -> bool {
        self.journal.state.call(&call.id).is_some_and(|open| open.started.is_some())
    }

    /// Starts over after each wait, since files, rules and the mode may all have changed.
    async fn pass_gate(&mut self, call: &ToolCall) -> Flow<Clearance> {
        loop {
            self.check_stop()?;
            self.look_around().await?;
            let Some(open) = self.journal.state.call(&call.id).cloned() else {
                return Ok(Clearance::end(None, Outcome::Cancelled, NOT_RUN));
            };
            if let Some(ended) = self.ended_by_answer(&open) {
                return Ok(ended);
            }
            // The settings hold guards, and what a person is adding to them is not known while they are broken.
            if let (Err(error), None) = (self.engine.store.settings().get(), &open.started) {
                return Ok(Clearance::end(None, Outcome::Denied, format!("Denied. {error}")));
            }
            let (ruling, request) = match self
                .stop
                .run_until_cancelled(self.prepare(&open))
                .await
                .ok_or(Halt::Stopped)?
            {
                Err(why) => return Ok(Clearance::end(None, Outcome::Error, why)),
                Ok((_, Prepared::Ask { text, options })) => (
                    None,
                    Request::Question(Question {
                        question: ItemId::random(),
                        call: Some(call.id.clone()),
                        text: text.into(),
                        options: options.into_iter().map(Into::into).collect(),
                    }),
                ),
                Ok((input, Prepared::Nested { background, work })) => {
                    let background = background.filter(|_| open.role == Role::Own);
                    return Ok(Clearance { ruling: None, next: Next::Nested { input, background, work } });
                }
                Ok((
                    input,
                    Prepared::Run { intent: intent @ (Intent::Declared | Intent::Look | Intent::Wait), work },
                )) => {
                    if matches!(intent, Intent::Wait) {
                        self.repeats.exempt(&call.id);
                    }
                    let cleared = Cleared {
                        input,
                        action: None,
                        work,
                        confined: true,
                        is_approved: false,
                        effect: Effect::None,
                        recorded: None,
                    };
                    return Ok(Clearance { ruling: None, next: Next::Run(Box::new(cleared)) });
                }
                Ok((input, Prepared::Run { intent: Intent::Action(action), work })) => {
                    let mut verdict = self.judge(&action, &open.role).await?;
                    if let (Some(Request::Approval(approved)), Some(Answer::Allow { .. })) = (&open.asked, &open.answer)
                        && verdict.decision != Decision::Deny
                    {
                        if !is_same(&approved.action, &action) || (approved.confined && !verdict.confined) {
                            return Ok(Clearance::end(None, Outcome::Error, CHANGED));
                        }
                        verdict = verdict.allowed_by_person();
                    }
                    let mut recorded = None;
                    if verdict.decision == Decision::Allow {
                        match self.start_recording(&action, &verdict).await? {
                            Ok(started) => recorded = started,
                            Err(objection) => verdict = Verdict { confined: verdict.confined, ..objection },
                        }
                    }
                    let Verdict { decision, by, reason, confined, effect, always, once_per_session } = verdict;
                    let ruling = Some(ruling(call, &action, decision, by, &reason));
                    match decision {
                        Decision::Deny => {
                            return Ok(Clearance::end(ruling, Outcome::Denied, format!("Denied. {reason}")));
                        }
                        Decision::Allow => {
                            let is_approved = by == Decider::Person;
                            let cleared =
                                Cleared { input, action: Some(action), work, confined, is_approved, effect, recorded };
                            return Ok(Clearance { ruling, next: Next::Run(Box::new(cleared)) });
                        }
                        Decision::Ask => {
                            let reason = self.with_worktree_hint(call, reason);
                            let (approval, call, tool) = (ItemId::random(), call.id.clone(), call.tool.clone());
                            (
                                ruling,
                                Request::Approval(Approval {
                                    approval,
                                    call,
                                    tool,
                                    action,
                                    reason: reason.into(),
                                    confined,
                                    always,
                                    once_per_session,
                                }),
                            )
                        }
                    }
                }
            };
            match open.asked {
                Some(asked) => self.await_person(&asked).await?,
                None => {
                    self.append(ruling.map(EventBody::GateDecided).into_iter().chain([request.into()]).collect())
                        .await?
                }
            }
        }
    }

    fn ended_by_answer(&self, open: &OpenCall) -> Option<Clearance> {
        Some(match (open.asked.as_ref()?, open.answer.as_ref()?) {
            (_, Answer::Expired) => {
                Clearance::end(None, Outcome::Cancelled, "Not run: the request expired unanswered.")
            }
            (_, Answer::Reply { text }) => Clearance::end(None, Outcome::Ok, text),
            (asked, denial @ (Answer::Deny { .. } | Answer::Unattended)) => {
                let (by, why) = match denial {
                    Answer::Deny { reason: None } => (Decider::Person, "The person denied this.".to_owned()),
                    Answer::Deny { reason: Some(reason) } => {
                        (Decider::Person, format!("The person denied this. {reason}"))
                    }
                    _ => (Decider::Unattended, format!("Denied. {}", super::UNATTENDED)),
                };
                let ruling = match asked {
                    Request::Approval(approval) => Some(ruling(&open.call, &approval.action, Decision::Deny, by, &why)),
                    _ => None,
                };
                Clearance::end(ruling, Outcome::Denied, why)
            }
            _ => return None,
        })
    }

    async fn tool(&self, name: &str, role: &Role) -> Result<Arc<dyn DynTool>, ToolError> {
        let among = |tools: &[Arc<dyn DynTool>], name: &str| tools.iter().find(|tool| tool.name() == name).cloned();
        let mut found = match role {
            Role::Tiller => among(&self.setup.tools, name).or_else(|| among(&[Arc::new(Check)], name)),
            Role::Within(_) => among(&self.setup.script_tools, name).or_else(|| among(&self.setup.tools, name)),
            Role::Own | Role::Background => among(&self.setup.tools, name),
        };
        for hook in self.setup.hooks.iter().filter(|_| self.journal.session.rights.allows_tool(name)) {
            if found.is_none() {
                found = hook.find_tool(name, &self.journal.state).await;
            }
        }
        found.ok_or_else(|| {
            let names: Vec<_> = self.setup.tools.iter().map(|tool| tool.name()).collect();
            format!("Unknown tool `{name}`. The tools are: {}.", names.join(", "))
        })
    }

    async fn prepare(&self, OpenCall { call, maybe_cut, role, .. }: &OpenCall) -> Result<(Value, Prepared), ToolError> {
        let tool = self.tool(&call.tool, role).await?;
        let arguments = if call.arguments.trim().is_empty() && !maybe_cut { "{}" } else { &call.arguments };
        let input: Value = serde_json::from_str(arguments).map_err(|cause| match cause.is_eof() {
            true => format!("{CUT} (Its JSON is incomplete.)"),
            false => format!("The arguments are not valid JSON: {cause}. Nothing was run. Call it again."),
        })?;
        let given =
            input.as_object().ok_or("The arguments must be one JSON object. Nothing was run. Call it again.")?;
        if let (Value::Object(schema), false) = (tool.spec().parameters, tool.takes_any_argument()) {
            check_arguments(&schema, given)?;
        }
        let masker = self.masker_near(input.clone()).await.map_err(|error| error.message)?;
        let mut prepared =
            tool.prepare(input.clone(), ToolContext { masker, ..self.around.tool_context.clone() }).await?;
        if let Prepared::Run { intent: intent @ Intent::Declared, .. } = &mut prepared {
            *intent = tool.info().intent(&input);
        }
        if let Prepared::Run {
            intent: Intent::Action(Action::Command { line: text, .. } | Action::Call { request: text, .. }),
            ..
        } = &prepared
        {
            check_no_mark(text)?;
        }
        Ok((input, prepared))
    }

    async fn judge(&mut self, action: &Action, role: &Role) -> Flow<Verdict> {
        let sandbox = if matches!(action, Action::Command { .. }) { self.sandbox().await? } else { Sandbox::Missing };
        let session = &self.journal.session;
        // The person set a goal's checks, so `ask` need not ask for each one again. A task's may be a model's.
        let is_persons = *role == Role::Tiller && !matches!(session.purpose, tiller_protocol::Purpose::Task { .. });
        let mode = if is_persons && session.mode == Mode::Ask { Mode::Auto } else { session.mode };
        let rules = self.engine.store.rules_for(session).await?;
        let gate = self.gate(mode, &rules, sandbox);
        if let Some(refusal) = gate.beyond(&session.rights, action) {
            return Ok(refusal);
        }
        Ok(match action {
            Action::Connect { host, port } if is_loopback(host) && self.runtime.shell.ports().await.contains(port) => {
                gate.connect(host, *port, &Endpoint::Own)
            }
            _ => gate.judge(action),
        })
    }

    pub(super) fn gate<'a>(&'a self, mode: Mode, rules: &'a [Rule], sandbox: Sandbox) -> Gate<'a> {
        let allow_registries = self.around.settings.sandbox.allow_registries;
        Gate { mode, rules, policy: &self.around.tool_context.policy, sandbox, allow_registries }
    }
}

fn ruling(call: &ToolCall, action: &Action, decision: Decision, by: Decider, reason: &str) -> Ruling {
    Ruling {
        call: call.id.clone(),
        tool: call.tool.clone(),
        subject: action.subject(),
        decision,
        by,
        reason: reason.into(),
    }
}

/// An edit is still the one that was approved if only the lines around it have changed.
fn is_same(approved: &Action, now: &Action) -> bool {
    fn changes(diff: &Diff) -> (u32, u32, Vec<(LineKind, &str)>) {
        let lines = diff.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind != LineKind::Context);
        (diff.added, diff.removed, lines.map(|line| (line.kind, line.text.as_str())).collect())
    }
    match (approved, now) {
        (Action::Write { path, diff }, Action::Write { path: new_path, diff: new_diff }) => {
            path == new_path && changes(diff) == changes(new_diff)
        }
        _ => approved == now,
    }
}
