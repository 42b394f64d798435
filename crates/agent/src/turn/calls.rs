//! Runs a reply's calls: reads side by side, all else in order, and each only once it is in the log.

use std::{path::Path, sync::Arc, time::Instant};

use futures_util::future::join_all;
use tiller_protocol::{Action, Error, EventBody, Outcome, Reach, ToolCall, ToolResult};
use tiller_store::fault_point;
use tiller_tools::{Leave, Output, bound};

use super::{
    Flow, Halt, Turn,
    clearance::{Clearance, Cleared, Next},
};

const MOST_AT_ONCE: usize = 16;

impl Turn {
    pub(super) async fn run_calls(&mut self) -> Flow {
        while !self.journal.state.calls.is_empty() {
            let batch = self.next_batch();
            let (mut before, mut steps) = (Vec::new(), Vec::new());
            for call in &batch {
                let Clearance { ruling, next } = self.clear(call).await?;
                before.extend(self.journal.state.expiry(&call.id));
                before.extend(ruling.map(EventBody::GateDecided));
                if let Next::Run(cleared) = &next {
                    let (tool, input, reach) = (call.tool.clone(), cleared.input.clone(), cleared.reach);
                    before.push(EventBody::ToolStarted { call: call.id.clone(), tool, input, reach });
                    self.await_checkpoint(reach).await?;
                }
                steps.push(next);
            }
            self.check_stop()?;
            let granted = self.journal.state.late_grants.clone();
            self.append(before).await?;

            let results =
                join_all(batch.iter().zip(steps).map(|(call, next)| self.perform(call, next, &granted))).await;
            fault_point();
            batch.iter().zip(&results).for_each(|(call, result)| self.repeats.see(call, &result.output));
            self.append(results.into_iter().map(EventBody::ToolFinished).collect()).await?;
            self.check_stop()?;
            self.expire_connections(&batch).await?;
        }
        Ok(())
    }

    fn next_batch(&self) -> Vec<ToolCall> {
        let only_reads = |call: &ToolCall| self.engine.tools.iter().any(|it| it.name() == call.tool && it.only_reads());
        let calls = self.journal.state.calls.iter().map(|open| &open.call);
        let reads = calls.clone().take_while(|call| only_reads(call)).count();
        calls.take(reads.clamp(1, MOST_AT_ONCE)).cloned().collect()
    }

    /// The first write waits until the files are recorded as they were.
    async fn await_checkpoint(&self, reach: Reach) -> Flow {
        if let Some(recorder) = self.recorder.clone().filter(|it| reach != Reach::None && !it.is_ready()) {
            let ready = tokio::task::spawn_blocking(move || recorder.wait());
            self.stop.run_until_cancelled(ready).await.ok_or(Halt::Stopped)?.map_err(Error::internal)?;
        }
        Ok(())
    }

    async fn perform(&self, call: &ToolCall, next: Next, granted: &[(String, u16)]) -> ToolResult {
        let Cleared { action, work, confined, reach, .. } = match next {
            Next::Run(cleared) => *cleared,
            Next::End(outcome, text) => {
                return ToolResult::plain(call.id.clone(), outcome, self.with_worktree_hint(call, bound(text)));
            }
        };
        let file = match &action {
            Some(Action::Write { path, .. } | Action::Delete { path }) => Some(Path::new(path)),
            _ => None,
        };
        if matches!(action, Some(Action::Command { .. })) {
            self.seat.hosts.begin(call.id.clone(), self.on_ask, self.pause.clone(), granted.to_vec());
            self.seat.restart_draft(self.journal.session.last_seq, None);
        }
        let seat = self.seat.clone();
        let leave = Leave { confined, stop: self.pause.clone(), show: Arc::new(move |text| seat.show_output(text)) };
        let _recording = self.recorder.as_ref().filter(|_| reach != Reach::None).map(|recorder| recorder.call(file));

        let start = Instant::now();
        let Output { outcome, mut text, images, detail } =
            work(leave).await.unwrap_or_else(|why| Output { outcome: Outcome::Error, ..Output::new(why, None) });
        if outcome == Outcome::Cancelled && !self.stop.is_cancelled() {
            text += "\n[It needed a host that the person must allow first. Run it again once they have.]";
        }
        let duration_ms = start.elapsed().as_millis() as u32;
        ToolResult {
            call: call.id.clone(),
            outcome,
            output: self.with_worktree_hint(call, bound(text)),
            images,
            detail,
            duration_ms,
        }
    }

    /// A command that gave up on a connection no longer needs its answer.
    async fn expire_connections(&mut self, batch: &[ToolCall]) -> Flow {
        let state = &self.journal.state;
        if state.waiting.is_empty() || self.seat.shell.jobs().iter().any(|job| job.running) {
            return Ok(());
        }
        Ok(self.append(batch.iter().flat_map(|call| state.expiry(&call.id)).collect()).await?)
    }
}
