//! Runs a reply's calls: reads side by side, all else in order, and each only once it is in the log.

use std::{sync::Arc, time::Instant};

use futures_util::future::join_all;
use serde_json::Value;
use tiller_protocol::{Action, Decider, Detail, Effect, Error, EventBody, Outcome, Remote, ToolCall, ToolResult};
use tiller_secrets::Masker;
use tiller_store::fault_point;
use tiller_tools::{Output, Permit, bound};

use super::{
    Flow, Turn,
    clearance::{Clearance, Cleared, Next},
};

use crate::{
    command_gate::{CallGate, WatchedHooks},
    state::Role,
};

const MOST_AT_ONCE: usize = 16;

impl Turn {
    pub(super) async fn run_calls(&mut self) -> Flow {
        while let Some(batch) = self.next_batch() {
            let is_models = self.journal.state.call(&batch[0].id).is_some_and(|open| open.role == Role::Own);
            for result in self.run_batch(&batch).await?.iter().filter(|_| is_models) {
                batch.iter().filter(|it| it.id == result.call).for_each(|call| self.repeats.see(call, &result.output));
            }
            self.await_nests().await?;
        }
        Ok(())
    }

    /// Gives the results of those that have ended. The nested ones have only started.
    pub(super) async fn run_batch(&mut self, batch: &[ToolCall]) -> Flow<Vec<ToolResult>> {
        let (mut before, mut steps, mut nested) = (Vec::new(), Vec::new(), Vec::new());
        let mut granted = Vec::new();
        for call in batch {
            let Clearance { ruling, next } = self.clear(call).await?;
            if let (Next::Run(cleared), Some(Decider::Person)) = (&next, ruling.as_ref().map(|it| it.by))
                && let Some(connection @ Action::Connect { .. }) = &cleared.action
            {
                granted.push(connection.clone());
            }
            let is_new = self.journal.state.call(&call.id).is_some_and(|open| open.started.is_none());
            before.extend(self.journal.state.expiry(&call.id));
            before.extend(ruling.map(EventBody::GateDecided));
            let kind = Some(self.engine.tools.kind(&call.tool));
            let started = |input, effect| EventBody::ToolStarted {
                call: call.id.clone(),
                tool: call.tool.clone(),
                input,
                effect,
                kind,
            };
            match next {
                Next::Run(cleared) => {
                    before.push(started(cleared.input.clone(), cleared.effect));
                    steps.push((call, Ok(cleared)));
                }
                Next::Nested { input, background, work } => {
                    if is_new {
                        before.push(started(input, Effect::Nested));
                        before.extend(background.map(|text| EventBody::Backgrounded { call: call.id.clone(), text }));
                    }
                    nested.push((call, work));
                }
                Next::End(outcome, text) => steps.push((call, Err(Output { outcome, ..Output::new(text, None) }))),
            }
        }
        self.check_stop()?;
        granted.extend(self.journal.state.late_grants.iter().cloned());
        self.append(before).await?;

        nested.into_iter().for_each(|(call, work)| self.start_nest(call, work));
        let results = join_all(steps.into_iter().map(|(call, step)| self.perform(call, step, &granted))).await;
        fault_point();
        self.append(results.iter().cloned().map(EventBody::ToolFinished).collect()).await?;
        self.check_stop()?;
        self.expire_questions(batch).await?;
        Ok(results)
    }

    fn next_batch(&self) -> Option<Vec<ToolCall>> {
        let tool = |call: &ToolCall| self.setup.tools.iter().find(|it| it.name() == call.tool);
        let due = self.journal.state.calls.iter().filter(|open| matches!(open.role, Role::Own | Role::Tiller));
        let mut calls = due.map(|open| &open.call);
        let first = calls.next()?;
        let runs_beside = |call: &&ToolCall| {
            tool(first).zip(tool(call)).is_some_and(|(one, other)| one.info().runs_beside(&other.info()))
        };
        Some(std::iter::once(first).chain(calls.take_while(runs_beside)).take(MOST_AT_ONCE).cloned().collect())
    }

    /// A call that was not cleared comes with its output.
    async fn perform(&self, call: &ToolCall, step: Result<Box<Cleared>, Output>, granted: &[Action]) -> ToolResult {
        let Cleared { action, work, confined, is_approved, recorded, .. } = match step {
            Ok(cleared) => *cleared,
            Err(Output { outcome, text, .. }) => {
                return ToolResult::plain(call.id.clone(), outcome, self.with_worktree_hint(call, bound(text)));
            }
        };
        let call_gate = Arc::new(match &action {
            Some(command @ Action::Command { line, .. }) => {
                CallGate::new(call.id.clone(), Some(line.clone()), granted).allowing(command, is_approved)
            }
            _ => CallGate::new(call.id.clone(), None, granted),
        });
        let leave = self.leave_for(call_gate.clone(), action.as_ref(), confined);

        let start = Instant::now();
        let running = async { work(leave).await.unwrap_or_else(Output::error) };
        let mut output = match &action {
            Some(Action::Command { remotes, .. }) if confined => {
                self.watching_hooks(&call_gate, remotes, running).await
            }
            _ => running.await,
        };
        if output.outcome == Outcome::Cancelled && !self.stop.is_cancelled() {
            output.text += "\n[It needed something that the person must allow first. Run it again once they have.]";
        }
        // What a hook then does to the same files, such as formatting them, belongs to the call.
        let result = self.conclude(call, output, start).await;
        if let Some(recorded) = recorded {
            self.stop_recording(recorded, result.detail.as_ref()).await;
        }
        result
    }

    /// Runs a confined command, and then settles what it did to the repository's hooks.
    async fn watching_hooks(&self, call: &CallGate, remotes: &[Remote], run: impl Future<Output = Output>) -> Output {
        let mut hooks = WatchedHooks::start(&self.around.tool_context).await;
        let mut output = run.await;
        for note in self.runtime.gate.settle_hooks(call, &mut hooks, remotes, &self.pause).await {
            output.text += &format!("\n[{note}]");
            output.outcome = if self.pause.is_cancelled() { Outcome::Cancelled } else { Outcome::Error };
        }
        let job = if let Some(Detail::Ran { job, .. }) = output.detail { job } else { None };
        hooks.end(job).await;
        output
    }

    fn leave_for(&self, call: Arc<CallGate>, action: Option<&Action>, confined: bool) -> Permit {
        let (gate, is_command) = (&self.runtime.gate, matches!(action, Some(Action::Command { .. })));
        if is_command || matches!(action, Some(Action::Connect { .. })) {
            gate.begin(call.clone(), self.on_ask, self.pause.clone());
            self.runtime.restart_draft(self.journal.session.last_seq, None);
        }
        let runtime = self.runtime.clone();
        Permit {
            confined,
            stop: self.pause.clone(),
            show: Arc::new(move |text| runtime.show_output(text)),
            decide: if is_command { gate.decide_for_command(call.clone()) } else { gate.decide_for_web() },
            authority: gate.authority_for(call.clone()),
            observer: gate.observer_for(call),
        }
    }

    pub(super) async fn conclude(&self, call: &ToolCall, output: Output, start: Instant) -> ToolResult {
        let Output { outcome, mut text, images, detail } = output;
        // The log masks too, but scripts and hooks get the result before it, and a cut may split a secret.
        let masker = self.masker_near(serde_json::from_str(&call.arguments).unwrap_or_default()).await;
        masker.unwrap_or(self.engine.masker().await).mask_in_place(&mut text);
        let (output, duration_ms) = (self.with_worktree_hint(call, bound(text)), start.elapsed().as_millis() as u32);
        let mut result = ToolResult { call: call.id.clone(), outcome, output, images, detail, duration_ms };
        for hook in &self.setup.hooks {
            self.stop.run_until_cancelled(hook.after_call(call, &mut result)).await;
        }
        result
    }

    /// The session's masker, once it knows the secrets that a call with this input may come upon. It is asked
    /// before a call, which may delete their file, and after it, since it may have made one.
    pub(super) async fn masker_near(&self, input: Value) -> Result<Masker, Error> {
        self.secret_search
            .near_calls(self.around.tool_context.policy.clone(), self.engine.masker().await, vec![input])
            .await?;
        self.engine.masker_for(&self.journal.session.id).await
    }

    /// A command that gave up on a connection or a change no longer needs its answer.
    async fn expire_questions(&mut self, batch: &[ToolCall]) -> Flow {
        let state = &self.journal.state;
        if state.waiting.is_empty() || self.runtime.shell.jobs().iter().any(|job| job.running) {
            return Ok(());
        }
        Ok(self.append(batch.iter().flat_map(|call| state.expiry(&call.id)).collect()).await?)
    }
}
