//! Hosts the calls that act through other calls. They run as tasks beside the loop, and none outlives
//! its turn.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Instant,
};

use tiller_protocol::{CallId, Delivery, Effect, Error, EventBody, ToolCall, ToolResult};
use tiller_tools::{InnerCall, NestedCall, NestedRequest, NestedWork, Output};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use super::{Flow, Halt, Turn};
use crate::state::{OpenCall, Role};

pub(super) struct Nests {
    running: JoinSet<Ended>,
    started: HashSet<CallId>,
    /// Those that cannot go on without a person.
    suspended: HashSet<CallId>,
    /// The scripts that wait for a nested call of their own.
    callers: HashMap<CallId, oneshot::Sender<ToolResult>>,
    calls: (mpsc::UnboundedSender<NestedRequest>, mpsc::UnboundedReceiver<NestedRequest>),
    stop: CancellationToken,
}

struct Ended {
    call: ToolCall,
    output: Option<Output>,
    start: Instant,
}

impl Nests {
    pub fn new(stop: CancellationToken) -> Self {
        let (started, suspended, callers) = Default::default();
        Self { running: JoinSet::new(), started, suspended, callers, calls: mpsc::unbounded_channel(), stop }
    }

    /// What they leave unfinished stays open in the log.
    pub async fn end(&mut self) {
        self.stop.cancel();
        self.callers.clear();
        self.calls.1.close();
        while self.calls.1.try_recv().is_ok() {}
        while self.running.join_next().await.is_some() {}
    }
}

impl Turn {
    pub(super) fn start_nest(&mut self, call: &ToolCall, work: NestedWork) {
        let runtime = self.runtime.clone();
        runtime.restart_draft(self.journal.session.last_seq, None);
        let running = work(NestedCall {
            call: call.id.clone(),
            task: self.journal.state.task,
            since: self.journal.state.replied.unwrap_or(self.journal.session.updated),
            stop: self.nests.stop.clone(),
            show: Arc::new(move |text| runtime.show_output(text)),
            calls: self.nests.calls.0.clone(),
            made: Arc::default(),
        });
        let (call, start) = (call.clone(), Instant::now());
        self.nests.started.insert(call.id.clone());
        self.nests.running.spawn(async move { Ended { output: running.await, call, start } });
    }

    /// Starts again what an earlier run left in the background.
    pub(super) async fn resume_background(&mut self) -> Flow {
        let open = self.journal.state.calls.iter().filter(|open| open.role == Role::Background);
        let calls: Vec<_> = open.map(|open| open.call.clone()).collect();
        self.run_batch(&calls).await.map(drop)
    }

    /// Serves the nested calls that the model waits for, until they have all ended.
    pub(super) async fn await_nests(&mut self) -> Flow {
        loop {
            self.check_stop()?;
            let is_awaited =
                |open: &&OpenCall| open.role != Role::Background && self.nests.started.contains(&open.call.id);
            if !self.any_runs(self.journal.state.calls.iter().filter(is_awaited))? {
                return Ok(());
            }
            tokio::select! {
                biased;
                Some(inner) = self.nests.calls.1.recv() => match inner {
                    NestedRequest::Call(call) => self.serve(call).await?,
                    NestedRequest::Progress { within, number, text } => self.log_progress(within, number, text).await?,
                },
                Some(ended) = self.nests.running.join_next() => self.settle(ended.map_err(Error::internal)?).await?,
                () = self.stop.cancelled() => {}
            }
        }
    }

    /// Logs the receipts that have come.
    pub(super) async fn collect_receipts(&mut self) -> Flow {
        while let Some(ended) = self.nests.running.try_join_next() {
            self.settle(ended.map_err(Error::internal)?).await?;
        }
        Ok(())
    }

    /// A turn is not done while work goes on in its background. Says whether there was any to wait for.
    pub(super) async fn await_background(&mut self) -> Flow<bool> {
        let state = &self.journal.state;
        if !self.any_runs(state.calls.iter().filter(|open| open.role == Role::Background))? {
            return Ok(false);
        }
        if state.queue.iter().all(|queued| queued.delivery != Delivery::Steer) {
            tokio::select! {
                Some(ended) = self.nests.running.join_next() => self.settle(ended.map_err(Error::internal)?).await?,
                changed = self.journal.changed() => changed?,
                () = self.stop.cancelled() => {}
            }
        }
        Ok(true)
    }

    /// Halts if all that are left wait for a person.
    fn any_runs<'a>(&self, calls: impl Iterator<Item = &'a OpenCall>) -> Flow<bool> {
        let (waiting, running): (Vec<_>, Vec<_>) = calls.partition(|open| self.nests.suspended.contains(&open.call.id));
        if running.is_empty() && !waiting.is_empty() { Err(Halt::Waiting) } else { Ok(!running.is_empty()) }
    }

    async fn log_progress(&mut self, call: CallId, number: u32, text: String) -> Flow {
        let is_new = self.journal.state.call(&call).is_some_and(|open| number > open.progress);
        Ok(self.append(Vec::from_iter(is_new.then_some(EventBody::Progressed { call, text }))).await?)
    }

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
        match self.run_batch(std::slice::from_ref(&call)).await?.pop() {
            Some(result) => drop(reply.send(result)),
            None => drop(self.nests.callers.insert(call.id, reply)),
        }
        Ok(())
    }

    async fn settle(&mut self, Ended { call, output, start }: Ended) -> Flow {
        self.check_stop()?;
        let Some(output) = output else {
            let script = |call: &CallId| match &self.journal.state.call(call)?.role {
                Role::Within(script) => Some(script.clone()),
                _ => None,
            };
            self.nests.suspended.extend(std::iter::successors(Some(call.id), script));
            return Ok(());
        };
        let result = self.conclude(&call, output, start).await;
        if self.journal.state.call(&call.id).is_some_and(|open| open.role == Role::Own) {
            self.repeats.see(&call, &result.output);
        }
        // What a script asked for in an earlier run, and not in this one, will never run.
        let state = &self.journal.state;
        let is_left = |open: &&OpenCall| {
            open.role == Role::Within(call.id.clone())
                && !(open.started == Some(Effect::Nested) && self.nests.started.contains(&open.call.id))
        };
        let mut bodies: Vec<_> = state.calls.iter().filter(is_left).flat_map(|open| state.close(open)).collect();
        bodies.push(EventBody::ToolFinished(result.clone()));
        self.append(bodies).await?;
        if let Some(caller) = self.nests.callers.remove(&call.id) {
            caller.send(result).ok();
        }
        Ok(())
    }
}
