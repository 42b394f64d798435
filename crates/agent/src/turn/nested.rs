//! Hosts the calls that act through other calls. They run as tasks beside the loop, and none outlives
//! its turn.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Instant,
};

use tiller_protocol::{CallId, Delivery, Effect, Error, EventBody, ToolCall, ToolResult};
use tiller_tools::{InnerCall, NestedCall, NestedRequest, NestedWork, Output, on_demand::unwrapped};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use super::{Flow, Halt, Turn};
use crate::state::{OpenCall, Recipient};

pub(super) struct NestedCalls {
    running: JoinSet<Ended>,
    started: HashSet<CallId>,
    /// The calls that cannot go on without a person.
    suspended: HashSet<CallId>,
    /// The scripts that wait for a nested call of their own.
    callers: HashMap<CallId, oneshot::Sender<ToolResult>>,
    sender: mpsc::UnboundedSender<NestedRequest>,
    requests: mpsc::UnboundedReceiver<NestedRequest>,
    stop: CancellationToken,
}

struct Ended {
    call: ToolCall,
    output: Option<Output>,
    start: Instant,
}

impl NestedCalls {
    pub fn new(stop: CancellationToken) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        Self {
            running: JoinSet::new(),
            started: HashSet::new(),
            suspended: HashSet::new(),
            callers: HashMap::new(),
            sender,
            requests,
            stop,
        }
    }

    /// Stops them all. What they leave unfinished stays open in the log.
    pub async fn end(&mut self) {
        self.stop.cancel();
        self.callers.clear();
        self.requests.close();
        while self.requests.try_recv().is_ok() {}
        while self.running.join_next().await.is_some() {}
    }
}

impl Turn {
    pub(super) fn start_nested(&mut self, call: &ToolCall, work: NestedWork) {
        let runtime = self.runtime.clone();
        runtime.restart_draft(self.journal.session.last_seq, None);
        let running = work(NestedCall {
            call: call.id.clone(),
            task: self.journal.state.task,
            since: self.journal.state.replied.unwrap_or(self.journal.session.updated),
            stop: self.nested.stop.clone(),
            show: Arc::new(move |text| runtime.show_output(text)),
            calls: self.nested.sender.clone(),
            made: Arc::default(),
        });
        let call = call.clone();
        let start = Instant::now();
        self.nested.started.insert(call.id.clone());
        self.nested.running.spawn(async move { Ended { output: running.await, call, start } });
    }

    /// Starts again what an earlier run left in the background.
    pub(super) async fn resume_background(&mut self) -> Flow {
        let open = self.journal.state.calls.iter().filter(|open| open.recipient == Recipient::ModelLater);
        let calls: Vec<_> = open.map(|open| open.call.clone()).collect();
        self.run_batch(&calls).await.map(drop)
    }

    /// Serves the nested calls that the model waits for, until they have all ended.
    pub(super) async fn await_nested(&mut self) -> Flow {
        loop {
            self.check_stop()?;
            let is_awaited = |open: &&OpenCall| {
                open.recipient != Recipient::ModelLater && self.nested.started.contains(&open.call.id)
            };
            if !self.any_runs(self.journal.state.calls.iter().filter(is_awaited))? {
                return Ok(());
            }
            tokio::select! {
                biased;
                Some(inner) = self.nested.requests.recv() => match inner {
                    NestedRequest::Call(call) => self.serve(call).await?,
                    NestedRequest::Progress { within, number, text } => self.log_progress(within, number, text).await?,
                },
                Some(ended) = self.nested.running.join_next() => self.settle(ended.map_err(Error::internal)?).await?,
                () = self.stop.cancelled() => {}
            }
        }
    }

    /// Logs the receipts that have come.
    pub(super) async fn collect_receipts(&mut self) -> Flow {
        while let Some(ended) = self.nested.running.try_join_next() {
            self.settle(ended.map_err(Error::internal)?).await?;
        }
        Ok(())
    }

    /// A turn is not done while work goes on in its background. Says whether there was any to wait for.
    pub(super) async fn await_background(&mut self) -> Flow<bool> {
        let state = &self.journal.state;
        if !self.any_runs(state.calls.iter().filter(|open| open.recipient == Recipient::ModelLater))? {
            return Ok(false);
        }
        if state.queue.iter().all(|queued| queued.delivery != Delivery::Steer) {
            tokio::select! {
                Some(ended) = self.nested.running.join_next() => self.settle(ended.map_err(Error::internal)?).await?,
                changed = self.journal.changed() => changed?,
                () = self.stop.cancelled() => {}
            }
        }
        Ok(true)
    }

    /// Halts if all that are left wait for a person.
    fn any_runs<'a>(&self, calls: impl Iterator<Item = &'a OpenCall>) -> Flow<bool> {
        let (waiting, running): (Vec<_>, Vec<_>) =
            calls.partition(|open| self.nested.suspended.contains(&open.call.id));
        if running.is_empty() && !waiting.is_empty() { Err(Halt::Waiting) } else { Ok(!running.is_empty()) }
    }

    async fn log_progress(&mut self, call: CallId, number: u32, text: String) -> Flow {
        let is_new = self.journal.state.call(&call).is_some_and(|open| number > open.progress);
        if is_new {
            self.append(vec![EventBody::Progressed { call, text }]).await?;
        }
        Ok(())
    }

    /// Makes a call for a script, unless the log has its result.
    async fn serve(&mut self, InnerCall { within, call, reply }: InnerCall) -> Flow {
        let state = &self.journal.state;
        if let Some(result) = state.replay.get(&call.id) {
            reply.send(result.clone()).ok();
            return Ok(());
        }
        // A script may end without waiting for all that it asked for.
        if state.call(&within).is_none() {
            return Ok(());
        }
        if state.call(&call.id).is_none() {
            self.append(vec![EventBody::CallMade { call: call.clone(), within: Some(within) }]).await?;
        }
        let call = unwrapped(call);
        match self.run_batch(std::slice::from_ref(&call)).await?.pop() {
            Some(result) => {
                reply.send(result).ok();
            }
            None => {
                self.nested.callers.insert(call.id, reply);
            }
        }
        Ok(())
    }

    /// Logs the result of a nested call that has ended, or notes that it waits for a person.
    async fn settle(&mut self, Ended { call, output, start }: Ended) -> Flow {
        self.check_stop()?;
        let Some(output) = output else {
            let script = |call: &CallId| match &self.journal.state.call(call)?.recipient {
                Recipient::Script(script) => Some(script.clone()),
                _ => None,
            };
            self.nested.suspended.extend(std::iter::successors(Some(call.id), script));
            return Ok(());
        };
        let input = serde_json::from_str(&call.arguments).unwrap_or_default();
        let result = self.conclude(&call, &input, output, start).await;
        if self.journal.state.call(&call.id).is_some_and(|open| open.recipient == Recipient::Model) {
            self.repeats.see(&call, &result.output);
        }
        // What a script asked for in an earlier run, and not in this one, will never run.
        let state = &self.journal.state;
        let is_left = |open: &&OpenCall| {
            open.recipient == Recipient::Script(call.id.clone())
                && !(open.started == Some(Effect::Nested) && self.nested.started.contains(&open.call.id))
        };
        let mut bodies: Vec<_> = state.calls.iter().filter(is_left).flat_map(|open| state.close(open)).collect();
        bodies.push(EventBody::ToolFinished(result.clone()));
        self.append(bodies).await?;
        if let Some(caller) = self.nested.callers.remove(&call.id) {
            caller.send(result).ok();
        }
        Ok(())
    }
}
