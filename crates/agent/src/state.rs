//! A session as the loop sees it: a pure fold over the events of its current line.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use tiller_protocol::{
    ALL_REGISTRIES, Action, Agent, Answer, CallId, Detail, Effect, Event, EventBody, ItemId, NETWORK, Part,
    QueuedMessage, ReminderKind, Reply, Request, ScriptTool, Seq, StopReason, ToolCall, ToolKind, ToolResult,
    TurnStatus, UNSAVED,
};
use tiller_providers::{Conversation, Message};
use tiller_tools::Versions;

use crate::{GoalState, compact, turn::UNATTENDED};

#[derive(Default)]
pub struct State {
    pub conversation: Conversation,
    /// Unless it is the default coder.
    pub agent: Option<Arc<Agent>>,
    pub goal_state: GoalState,
    pub knowledge: crate::KnowledgeState,
    /// The scripts that the session keeps as tools, by name.
    pub defined: BTreeMap<String, ScriptTool>,
    /// The event that holds the person's latest message.
    pub task: Seq,
    pub(crate) replied: Option<tiller_protocol::Time>,
    /// What its file tools have written or deleted.
    pub written: BTreeSet<String>,
    /// The results of the calls that open scripts have made.
    pub(crate) replay: HashMap<CallId, ToolResult>,
    /// The checks that have run since the model last replied.
    pub(crate) checks: Vec<(ToolCall, ToolResult)>,
    /// Things to tell the model. They can be logged while a request is under way, so they join the
    /// conversation only as the next one is made.
    asides: Vec<(Seq, String)>,
    /// Where the person's own messages are in the conversation.
    requests: Vec<usize>,
    pub(crate) queue: Vec<QueuedMessage>,
    /// Those that have no result yet, in order.
    pub(crate) calls: Vec<OpenCall>,
    /// What waits for a person.
    pub(crate) waiting: Vec<Request>,
    /// What was allowed after the command that wanted it had ended.
    pub(crate) late_grants: Vec<Action>,
    /// The person has let a command run although its checkpoint was incomplete.
    pub(crate) accepts_uncovered: bool,
    pub(crate) versions: Versions,
    pub(crate) needs_reply: bool,
    pub(crate) stop_requested: bool,
    /// `None` during a turn, or after one was cut off.
    pub(crate) ended: Option<TurnStatus>,
    pub last_text: String,
    /// What the model was last told of the date and the mode.
    pub(crate) situation: String,
    pub notices: HashSet<String>,
}

#[derive(Clone)]
pub(crate) struct OpenCall {
    pub call: ToolCall,
    pub role: Role,
    /// The output limit ended the reply that holds it.
    pub maybe_cut: bool,
    pub asked: Option<Request>,
    pub answer: Option<Answer>,
    pub started: Option<Effect>,
    pub subject: String,
    /// How many lines of progress it has logged.
    pub progress: u32,
}

/// Who gets a call's result.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Role {
    /// The model, which waits for it.
    Own,
    /// The model, as a receipt.
    Background,
    /// The script that this other call runs.
    Within(CallId),
    /// Tiller itself: it is a check, or the script of a board's column.
    Tiller,
}

impl OpenCall {
    fn new(call: ToolCall, role: Role, maybe_cut: bool) -> Self {
        Self { call, role, maybe_cut, asked: None, answer: None, started: None, subject: String::new(), progress: 0 }
    }
}

impl State {
    pub fn of(line: impl IntoIterator<Item = Event>) -> Self {
        let mut state = Self::default();
        line.into_iter().for_each(|event| state.apply(event));
        state
    }

    pub fn apply(&mut self, event: Event) {
        self.goal_state.apply(&event);
        self.knowledge.apply(&event.body);
        let Event { body, seq, time, .. } = event;
        if let Some(request) = body.request() {
            return self.ask(request);
        }
        match body {
            EventBody::MessageQueued { message, parts, delivery } => {
                self.queue.push(QueuedMessage { message, parts, delivery });
            }
            EventBody::MessageWithdrawn { message } => self.queue.retain(|it| it.message != message),
            EventBody::UserMessage { message, parts } => {
                self.queue.retain(|it| it.message != message);
                self.take_asides(seq);
                self.requests.push(self.conversation.messages().len());
                self.conversation.push(Message::User(parts));
                self.last_text.clear();
                (self.needs_reply, self.task) = (true, seq);
            }
            EventBody::Assigned { agent, .. } => self.agent = Some(agent.into()),
            EventBody::CallMade { call, within } => {
                self.calls.push(OpenCall::new(call, within.map_or(Role::Tiller, Role::Within), false));
            }
            EventBody::Progressed { call, .. } => self.call_mut(&call).into_iter().for_each(|open| open.progress += 1),
            EventBody::Backgrounded { call, text } => {
                if let Some(open) = self.call_mut(&call) {
                    open.role = Role::Background;
                }
                self.conversation.push(Message::Result(ToolResult::plain(call, tiller_protocol::Outcome::Ok, text)));
            }
            EventBody::Checked { .. } | EventBody::GoalSet { .. } => self.checks.clear(),
            EventBody::SentBack { text, .. } => self.send_back(seq, text),
            EventBody::StopRequested => self.stop_requested = true,
            EventBody::TurnStarted { .. } => (self.stop_requested, self.ended) = (false, None),
            EventBody::TurnFinished { status, .. } => self.ended = Some(status),
            EventBody::ContextSet { instructions, tools } => {
                self.conversation.set_context(instructions, tools);
                self.recall_situation();
            }
            EventBody::Reminder { text, kind } => {
                match kind {
                    Some(ReminderKind::Situation) => self.situation.clone_from(&text),
                    Some(ReminderKind::Other) => {}
                    // It may have been either, so the model is told its situation again.
                    None => self.situation.clear(),
                }
                self.asides.push((seq, text));
            }
            EventBody::KnowledgeGiven { text, .. } if !text.is_empty() => self.asides.push((seq, text)),
            EventBody::Notice { text, .. } => drop(self.notices.insert(text.into())),
            EventBody::ModelReplied { reply, seen } => {
                self.replied = Some(time);
                self.reply(reply, seen);
            }
            EventBody::Compacted { summary, replaced } => {
                self.take_asides(seq);
                let messages = self.conversation.messages();
                let (messages, requests) = compact::apply(messages, &self.requests, &summary, replaced as usize);
                self.asides.extend(self.knowledge.lost(&messages).into_iter().map(|text| (seq, text)));
                self.conversation.replace(messages);
                self.requests = requests;
                self.recall_situation();
            }
            EventBody::GateDecided(ruling) => match self.call_mut(&ruling.call) {
                _ if [UNSAVED, tiller_protocol::HOOKS, crate::command_gate::CHECKOUT].contains(&&*ruling.tool) => {}
                Some(open) if ruling.tool != NETWORK => open.subject = ruling.subject,
                Some(open) if ruling.decision == tiller_protocol::Decision::Allow => {
                    open.started = open.started.and(Some(Effect::Outside));
                }
                _ => {}
            },
            EventBody::Answered { item, answer } => self.answer(&item, answer, seq),
            EventBody::ToolStarted { call, effect, kind, .. } => {
                if let Some(open) = self.call_mut(&call) {
                    open.started = Some(effect);
                }
                if kind.is_none_or(|kind| kind == ToolKind::Execute) {
                    self.late_grants.clear();
                }
            }
            EventBody::ToolFinished(result) => self.finish(result, seq),
            // The calls before a branch or fork belong to the line that it left, and never run here.
            EventBody::Branched { .. } | EventBody::Forked { .. } => {
                self.calls.clear();
                self.forget_what_waits();
            }
            EventBody::Imported => {
                self.calls.iter_mut().for_each(|open| (open.asked, open.answer) = (None, None));
                self.versions.lock().clear();
                self.defined.clear();
                self.forget_what_waits();
            }
            _ => {}
        }
    }

    /// Makes the conversation what it is, or was, for a request made after event `seen`.
    pub fn take_asides(&mut self, seen: Seq) {
        for (_, text) in self.asides.extract_if(.., |(seq, _)| *seq <= seen) {
            let text = format!("<tiller>\n{text}\n</tiller>");
            self.conversation.push(Message::User(vec![Part::Text { text }]));
        }
    }

    /// The share of the messages that a compaction would free, if it kept `share` of them.
    pub(crate) fn compactable(&self, share: f64) -> f64 {
        compact::gain(self.conversation.messages(), &self.requests, share)
    }

    pub(crate) fn call(&self, id: &CallId) -> Option<&OpenCall> {
        self.calls.iter().find(|open| open.call.id == *id)
    }

    fn call_mut(&mut self, id: &CallId) -> Option<&mut OpenCall> {
        self.calls.iter_mut().find(|open| open.call.id == *id)
    }

    fn reply(&mut self, reply: Reply, seen: Seq) {
        self.take_asides(seen);
        let maybe_cut = reply.stop == StopReason::Length;
        self.calls.retain(|open| open.role == Role::Background);
        self.calls.extend(reply.calls().map(|call| OpenCall::new(call.clone(), Role::Own, maybe_cut)));
        self.needs_reply = reply.calls().next().is_some() || reply.stop == StopReason::Interrupted;
        self.replay.clear();
        self.checks.clear();
        self.last_text = reply.text();
        self.conversation.push(Message::Assistant(reply));
    }

    fn ask(&mut self, request: Request) {
        // A report or a task's gate is no business of the loop's.
        if matches!(request, Request::Gate(_) | Request::Report(_)) {
            return;
        }
        if let Some(open) = request.call().and_then(|call| self.call_mut(call)).filter(|open| open.started.is_none()) {
            (open.asked, open.answer) = (Some(request.clone()), None);
        }
        self.waiting.push(request);
    }

    fn answer(&mut self, item: &ItemId, answer: Answer, seq: Seq) {
        let Some(request) = self.waiting.extract_if(.., |it| it.id() == item).next() else {
            return;
        };
        if let (Request::Approval(approval), Answer::Allow { .. }) = (&request, &answer) {
            self.accepts_uncovered |= approval.once_per_session;
        }
        if let Some(open) = request.call().and_then(|call| self.call_mut(call)) {
            if open.asked.as_ref() == Some(&request) {
                open.answer = Some(answer);
            }
            return;
        }
        let aside = match (request, answer) {
            (Request::Outcome(doubt), Answer::Resolved { done }) => {
                let verdict =
                    if done { "is done: it took effect. Do not repeat it" } else { "is not done: it had no effect" };
                format!("The person checked. The interrupted call `{}` {verdict}.", doubt.subject)
            }
            (Request::Question(_), Answer::Reply { text }) => format!("The person says: {text}"),
            (Request::Approval(approval), Answer::Allow { .. }) => {
                let aside = match &approval.action {
                    Action::Connect { .. } if approval.always.iter().any(|rule| rule.text == ALL_REGISTRIES) => {
                        "The person allowed commands to reach the package registries.".into()
                    }
                    Action::Connect { host, port } => format!("The person allowed commands to reach {host}:{port}."),
                    Action::Unsaved { path, .. } | Action::Write { path, .. } | Action::Delete { path } => {
                        format!("The person allowed the next command to change {path}.")
                    }
                    Action::Remote { remote } => format!("The person allowed the next command this: `{remote}`."),
                    _ => return,
                };
                self.late_grants.push(approval.action);
                aside
            }
            (Request::Approval(approval), Answer::Deny { reason }) => {
                format!("The person denied access to {}. {}", approval.action.subject(), reason.unwrap_or_default())
            }
            (Request::Approval(approval), Answer::Unattended) => {
                format!("Access to {} was denied. {UNATTENDED}", approval.action.subject())
            }
            _ => return,
        };
        self.asides.push((seq, aside));
    }

    fn send_back(&mut self, seq: Seq, text: String) {
        self.asides.push((seq, text));
        self.needs_reply = true;
    }

    fn finish(&mut self, mut result: ToolResult, seq: Seq) {
        let open = self.calls.extract_if(.., |open| open.call.id == result.call).next();
        match result.detail.take() {
            Some(Detail::Read { path, version }) => drop(self.versions.lock().insert(path, version)),
            Some(Detail::Wrote { path, version, .. }) => {
                self.versions.lock().insert(path.clone(), version);
                self.written.insert(path);
            }
            Some(Detail::Deleted { path }) => {
                self.versions.lock().remove(&path);
                self.written.insert(path);
            }
            Some(Detail::Defined { name, tool: Some(tool) }) => drop(self.defined.insert(name, tool)),
            Some(Detail::Defined { name, tool: None }) => drop(self.defined.remove(&name)),
            _ => {}
        }
        match open.map(|open| (open.role, open.call)) {
            Some((Role::Own, _)) | None => self.conversation.push(Message::Result(result)),
            Some((Role::Background, call)) => {
                self.send_back(seq, format!("Receipt for the background call {}:\n{}", call.wire_id, result.output));
            }
            Some((Role::Within(_), call)) => drop(self.replay.insert(call.id, result)),
            Some((Role::Tiller, call)) => self.checks.push((call, result)),
        }
    }

    fn forget_what_waits(&mut self) {
        self.queue.clear();
        self.waiting.clear();
        self.late_grants.clear();
    }

    fn recall_situation(&mut self) {
        self.situation = self.conversation.instructions().lines().last().unwrap_or_default().into();
    }
}
