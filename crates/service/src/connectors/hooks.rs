//! The person's commands, run at set moments of a session. Each is given the event as JSON on its input.

use std::{
    collections::HashMap,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_agent::{PendingCall, State, TurnContext, TurnHook, TurnSetup};
use tiller_connectors::{ScriptDigest, shorten};
use tiller_protocol::{CallId, Event, EventBody, NoticeKind, Purpose, Session, ToolCall, ToolResult, spelling};
use tiller_sandbox::{Command, Runner};
use tiller_secrets::{Masker, cut};
use tiller_tools::Registry;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    definitions::{Definitions, Level},
    remote,
};
use crate::Service;

const USUAL_SECONDS: f64 = 10.0;
const LONGEST_SAYING: usize = 8000;
/// How much of a hook's output is read and masked.
const LONGEST_READ: usize = 2 * LONGEST_SAYING;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Moment(&'static str);

const SESSION_START: Moment = Moment("session_start");
const BEFORE_TOOL: Moment = Moment("pre_tool_use");
const AFTER_TOOL: Moment = Moment("post_tool_use");
const APPROVAL: Moment = Moment("approval");
const STOP: Moment = Moment("stop");
const TASK_COMPLETED: Moment = Moment("task_completed");
const MOMENTS: [Moment; 6] = [SESSION_START, BEFORE_TOOL, AFTER_TOOL, APPROVAL, STOP, TASK_COMPLETED];

impl Moment {
    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn parse(name: &str) -> Result<Self, String> {
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        let moment = MOMENTS.into_iter().find(|known| plain(known.0) == plain(name));
        moment.ok_or_else(|| spelling::unknown(name, &MOMENTS.map(Self::name)).into())
    }

    /// Whether its hooks can refuse a call.
    pub fn is_guard(self) -> bool {
        self == BEFORE_TOOL
    }
}

/// Tools' names, each of which may end in `*`. With none, it matches every tool.
#[derive(Default)]
pub(super) struct Matcher(Vec<String>);

impl Matcher {
    fn parse(text: &str) -> Self {
        Self(text.split('|').map(str::trim).filter(|name| !name.is_empty()).map(str::to_lowercase).collect())
    }

    /// Fails on a name that no call will ever have.
    pub fn check(&self, tools: &Registry) -> Result<(), String> {
        match self.0.iter().find(|name| !tools.is_tool(name)).map(|name| (name, tools.likely_tool(name))) {
            None => Ok(()),
            Some((name, Some(likely))) => {
                Err(format!("its matcher `{name}` is no tool, and `{likely}` is likely meant"))
            }
            Some((name, None)) => Err(format!("its matcher `{name}` is no tool; write names as in `shell|mcp__*`")),
        }
    }

    fn matches(&self, tool: &str) -> bool {
        let tool = tool.to_lowercase();
        let covers =
            |name: &String| *name == tool || name.strip_suffix('*').is_some_and(|start| tool.starts_with(start));
        self.0.is_empty() || self.0.iter().any(covers)
    }
}

pub(super) struct Hook {
    pub moment: Moment,
    pub command: String,
    /// Only a workspace's has one.
    pub fingerprint: Option<String>,
    pub scripts: ScriptDigest,
    pub level: Level,
    pub matcher: Matcher,
    patience: Duration,
}

impl Hook {
    pub fn parse(moment: Moment, value: &Value) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a command, or an object with a `command`")]
        struct Written {
            command: String,
            matcher: Option<String>,
            timeout: Option<f64>,
        }
        let value = if value.is_string() { &json!({"command": value}) } else { value };
        let Written { command, matcher, timeout } = Written::deserialize(value).map_err(spelling::explain)?;
        if command.trim().is_empty() {
            return Err("`command` is empty".into());
        }
        let seconds = Some(timeout.unwrap_or(USUAL_SECONDS)).filter(|seconds| (0.1..=600.0).contains(seconds));
        let patience = Duration::from_secs_f64(seconds.ok_or("`timeout` must be between 0.1 and 600 seconds")?);
        let matcher = Matcher::parse(&matcher.unwrap_or_default());
        Ok(Self {
            moment,
            command,
            fingerprint: None,
            scripts: ScriptDigest::default(),
            level: Level::default(),
            matcher,
            patience,
        })
    }
}

pub(super) fn equip(
    service: &Service,
    kit: &mut TurnSetup,
    turn_context: &TurnContext,
    state: &State,
    defined: Definitions,
) {
    let mut blocks: Vec<_> = defined.blocks(turn_context.is_trusted).map(|why| (Matcher::default(), why)).collect();
    for Hook { command, matcher, .. } in defined.unapproved_guards.into_iter().filter(|_| turn_context.is_trusted) {
        let why = format!(
            "The hook `{}` guards this call, and is new or has changed. Approve it under Connectors, or with \
             `tiller connector approve`.",
            shorten(&command, 80)
        );
        blocks.push((matcher, why));
    }
    if !blocks.is_empty() {
        kit.hooks.push(Arc::new(Blocks(blocks)));
    }
    let all = defined.hooks;
    if all.is_empty() {
        return;
    }
    let runner = Runner::new(turn_context.tool_context.environment.clone(), None);
    let hooks = Arc::new(Hooks { service: service.clone(), session: turn_context.session.clone(), runner, all });
    let over = CancellationToken::new();
    service.0.hub.trailing.spawn(hooks.clone().follow(over.clone()));
    let is_new = AtomicBool::new(state.task == 0 && turn_context.session.root() == &turn_context.session.id);
    kit.hooks.push(Arc::new(Inline { hooks, is_new, inputs: Mutex::default(), _over: over.drop_guard() }));
}

/// Stands in for the guards that cannot run, and refuses each call that they would have seen.
struct Blocks(Vec<(Matcher, String)>);

impl TurnHook for Blocks {
    fn before_call<'a>(
        &'a self,
        PendingCall { call, input, .. }: PendingCall<'a>,
    ) -> BoxFuture<'a, Option<tiller_protocol::Text>> {
        let (tool, _) = called(call, input);
        let block = self.0.iter().find(|(matcher, _)| matcher.matches(tool));
        std::future::ready(block.map(|(_, why)| why.into())).boxed()
    }
}

/// The tool that a call is for and its arguments, also where `tool_call` carries them.
fn called<'a>(call: &'a ToolCall, input: &'a Value) -> (&'a str, &'a Value) {
    match call.tool.as_str() {
        remote::CALL => (input["name"].as_str().unwrap_or(remote::CALL), &input["arguments"]),
        tool => (tool, input),
    }
}

struct Hooks {
    service: Service,
    session: Session,
    runner: Runner,
    all: Vec<Hook>,
}

impl Hooks {
    /// What each printed, or why it failed. Before a tool, the first failure ends it.
    async fn run(&self, moment: Moment, mut event: Value) -> Vec<Result<String, String>> {
        (event["event"], event["session"]) = (moment.0.into(), self.session.id.as_str().into());
        event["workspace"] = self.session.workspace.as_str().into();
        if let Purpose::Task { task } = &self.session.purpose {
            event["task"] = json!(task);
        }
        let mut outcomes = Vec::new();
        let is_for = |hook: &Hook| event["tool"].as_str().is_none_or(|tool| hook.matcher.matches(tool));
        for hook in self.all.iter().filter(|hook| hook.moment == moment && is_for(hook)) {
            let input = self.service.engine().secrets().await.redact(&event.to_string()).into_owned();
            let engine = self.service.engine();
            let masker = engine.masker_for(&self.session.id).await.unwrap_or(engine.masker().await);
            let folder = hook.level.folder(self.session.folder());
            let ran = match hook.scripts.are_the_same_in(folder) {
                true => feed(&self.runner, &hook.command, folder, &input, hook.patience, &masker).await,
                false => Err("did not run, because its script differs from the one that was approved.".into()),
            };
            outcomes.push(ran.map_err(|why| format!("The `{}` hook `{}` {why}", moment.0, shorten(&hook.command, 80))));
            if moment == BEFORE_TOOL && outcomes.iter().any(Result::is_err) {
                break;
            }
        }
        outcomes
    }

    /// Runs the hooks that hold nothing up, until the turn is over.
    async fn follow(self: Arc<Self>, over: CancellationToken) -> Option<()> {
        let mut follower = self.service.store().follow(&self.session.id, self.session.last_seq);
        loop {
            let next = over.run_until_cancelled(follower.next()).await;
            let is_last = next.is_none();
            let events = if let Some(events) = next { events } else { follower.catch_up().await };
            for event in events.ok()? {
                self.react(&event).await;
                if matches!(event.body, EventBody::TurnFinished { .. }) {
                    return None;
                }
            }
            (!is_last).then_some(())?;
        }
    }

    async fn react(&self, event: &Event) {
        let moments: &[Moment] = match (&event.body, &self.session.purpose) {
            (EventBody::ApprovalRequested(_), _) => &[APPROVAL],
            (EventBody::TurnFinished { .. }, Purpose::Child(_)) => &[],
            (EventBody::Checked { evidence }, Purpose::Task { .. }) if evidence.findings.iter().all(|it| it.passed) => {
                &[TASK_COMPLETED]
            }
            (EventBody::TurnFinished { .. }, _) => &[STOP],
            _ => &[],
        };
        for moment in moments {
            for why in
                self.run(*moment, tiller_protocol::english_json(&event.body)).await.into_iter().filter_map(Result::err)
            {
                self.service
                    .engine()
                    .log(&self.session.id, vec![EventBody::notice(NoticeKind::Connector, why)])
                    .await
                    .ok();
            }
        }
    }
}

/// The hooks that a step waits for.
struct Inline {
    hooks: Arc<Hooks>,
    is_new: AtomicBool,
    /// The calls that were let through.
    inputs: Mutex<HashMap<CallId, Value>>,
    _over: DropGuard,
}

impl TurnHook for Inline {
    fn before_request<'a>(&'a self, _: &'a State) -> BoxFuture<'a, Vec<EventBody>> {
        async {
            if !self.is_new.swap(false, Ordering::Relaxed) {
                return Vec::new();
            }
            let tell = |outcome: Result<String, String>| match outcome {
                Ok(text) => (!text.is_empty()).then_some(EventBody::reminder(text)),
                Err(why) => Some(EventBody::notice(NoticeKind::Connector, why)),
            };
            self.hooks.run(SESSION_START, json!({})).await.into_iter().filter_map(tell).collect()
        }
        .boxed()
    }

    fn before_call<'a>(
        &'a self,
        PendingCall { call, input, effect, .. }: PendingCall<'a>,
    ) -> BoxFuture<'a, Option<tiller_protocol::Text>> {
        async move {
            let (tool, input) = called(call, input);
            let event = json!({"call": call.id, "tool": tool, "effect": effect, "input": input});
            let objection = self.hooks.run(BEFORE_TOOL, event.clone()).await.into_iter().find_map(Result::err);
            self.inputs.lock().extend(objection.is_none().then(|| (call.id.clone(), event)));
            objection.map(Into::into)
        }
        .boxed()
    }

    fn after_call<'a>(&'a self, call: &'a ToolCall, result: &'a mut ToolResult) -> BoxFuture<'a, ()> {
        async {
            let known = self.inputs.lock().remove(&call.id);
            let mut event = known.unwrap_or_else(|| json!({"call": call.id, "tool": call.tool}));
            (event["outcome"], event["output"]) = (json!(result.outcome), json!(result.output));
            let said =
                self.hooks.run(AFTER_TOOL, event).await.into_iter().map(|outcome| outcome.unwrap_or_else(|why| why));
            result.output.extend(said.filter(|text| !text.is_empty()).map(|text| format!("\n\n{text}")));
        }
        .boxed()
    }
}

/// Runs a line with this input, and gives its output, masked. A failure is the end of a sentence about it.
pub(super) async fn feed(
    runner: &Runner,
    line: &str,
    folder: &Path,
    input: &str,
    patience: Duration,
    masker: &Masker,
) -> Result<String, String> {
    let (process, pipes) =
        runner.attach(Command::new(line, folder)).await.map_err(|it| format!("did not start: {it}"))?;
    let (mut sink, mut source, mut printed) = (pipes.input, pipes.output, Vec::new());
    // It need not read its input.
    let write = async move { sink.write_all(format!("{input}\n").as_bytes()).await.ok() };
    let read = async {
        (&mut source).take(LONGEST_READ as u64 + 1).read_to_end(&mut printed).await.ok();
        tokio::io::copy(&mut source, &mut tokio::io::sink()).await.ok();
    };
    let (ran, ..) = tokio::join!(process.collect(patience), write, read);
    let printed = String::from_utf8_lossy(&printed);
    let printed = masker.mask(cut::head(&printed, LONGEST_READ));
    let said = shorten(format!("{}\n{}", masker.mask(ran.output.trim()), printed.trim()).trim(), LONGEST_SAYING);
    match ran.exit.code {
        _ if ran.timed_out => Err(format!("did not end within {patience:?}.")),
        Some(0) => Ok(shorten(printed.trim(), LONGEST_SAYING)),
        code => Err(format!("exited with status {}. {said}", code.unwrap_or(-1)).trim_end().into()),
    }
}
