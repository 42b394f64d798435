//! Makes sure that a call can be rewound before it runs, or else has the gate ask.

use std::{path::PathBuf, sync::Arc};

use tiller_git::{Call, Recorder, Unsaved};
use tiller_protocol::{Action, Decider, Decision, Detail, Effect, Error, Mode, NoticeKind, RuleKind, Skipped};
use tiller_tools::{Sandbox, Verdict};

use super::{Flow, Halt, Turn};

/// A call that is being recorded.
pub(super) struct Recorded {
    call: Call,
    /// Nobody sees what it changes, nor what a job does that it leaves.
    is_unobserved: bool,
}

/// The call is not to run as it is. This verdict takes the place of the one that allowed it.
type Objection = Verdict;

impl Turn {
    /// Starts to record an action that `verdict` allows. What the person has just approved is not asked about again.
    pub(super) async fn start_recording(
        &mut self,
        action: &Action,
        verdict: &Verdict,
    ) -> Flow<Result<Option<Recorded>, Objection>> {
        if matches!(verdict.effect, Effect::None | Effect::Records) {
            return Ok(Ok(None));
        }
        let is_approved = verdict.by == Decider::Person;
        let is_unobserved = match action {
            Action::Write { path, .. } | Action::Delete { path } => {
                return self.record_file_tool(path.into(), is_approved).await;
            }
            Action::Command { .. } => !verdict.confined || !self.around.is_observed().await,
            // A connector's program may write anywhere.
            Action::Call { .. } => true,
            _ => false,
        };
        if !is_unobserved {
            let call = self.with_recorder(|recorder| recorder.observed_call()).await?;
            return Ok(Ok(Some(Recorded { call, is_unobserved })));
        }

        let uncovered = self.with_recorder(|recorder| recorder.checkpoint()).await?;
        if let Some(all) = uncovered.iter().find(|skipped| skipped.path == Skipped::EVERYTHING) {
            let text =
                format!("There is no checkpoint ({}), so what commands do cannot be rewound.", all.reason.describe());
            self.mention(NoticeKind::Sandbox, text).await?;
        }
        if matches!(action, Action::Command { .. }) && !is_approved && !uncovered.is_empty() {
            let rules = self.engine.store.rules_for(&self.journal.session).await?;
            let verdict = self.gate(self.journal.session.mode, &rules, Sandbox::Missing).uncovered(&uncovered);
            let is_settled = verdict.decision == Decision::Ask && self.journal.state.accepts_uncovered;
            if verdict.decision != Decision::Allow && !is_settled {
                return Ok(Err(verdict));
            }
        }
        let call = self.with_recorder(|recorder| recorder.unobserved_call()).await?;
        Ok(Ok(Some(Recorded { call, is_unobserved })))
    }

    async fn record_file_tool(
        &mut self,
        path: PathBuf,
        is_approved: bool,
    ) -> Flow<Result<Option<Recorded>, Objection>> {
        let rules = self.engine.store.rules_for(&self.journal.session).await?;
        let gate = self.gate(self.journal.session.mode, &rules, Sandbox::Missing);
        let losses = gate.path_rules(RuleKind::Unsaved);
        let may_lose = move |file: &std::path::Path| {
            losses
                .iter()
                .find(|(covered, _)| file.starts_with(covered))
                .map_or(is_approved, |(_, is_allowed)| *is_allowed)
        };
        Ok(match self.with_recorder(move |recorder| recorder.file_tool(&path, &may_lose)).await? {
            Ok(call) => Ok(Some(Recorded { call, is_unobserved: false })),
            Err(Unsaved { path, reason }) => {
                Err(gate.judge(&Action::Unsaved { path: path.to_string_lossy().into(), why: reason }))
            }
        })
    }

    /// Ends the recording of a call. A job that it leaves is recorded until that ends too.
    pub(super) async fn stop_recording(&self, Recorded { call, is_unobserved }: Recorded, detail: Option<&Detail>) {
        let job = match detail {
            Some(Detail::Ran { job: Some(job), .. }) if is_unobserved => Some(*job),
            _ => None,
        };
        let (recorder, shell) = (self.recorder.clone(), Arc::clone(&self.runtime.shell));
        let ended = tokio::task::spawn_blocking(move || {
            let job = job.map(|number| (number, recorder.unobserved_job()));
            drop(call);
            job
        });
        if let Ok(Some((number, recording))) = ended.await {
            let end = shell.job_end(number);
            tokio::spawn(async move {
                end.await;
                tokio::task::spawn_blocking(move || drop(recording));
            });
        }
    }

    /// Where commands will not be observed, takes their checkpoint while the model thinks.
    pub(super) fn prepare_checkpoint(&self) {
        let (recorder, is_observed) = (self.recorder.clone(), self.around.is_observed());
        if !self.uses_sandbox() {
            recorder.prepare_checkpoint();
        } else if self.journal.session.mode != Mode::Plan {
            tokio::spawn(async move {
                tokio::time::sleep(super::surroundings::HEAD_START).await;
                if !is_observed.await {
                    recorder.prepare_checkpoint();
                }
            });
        }
    }

    async fn with_recorder<T: Send + 'static>(&self, work: impl FnOnce(&Recorder) -> T + Send + 'static) -> Flow<T> {
        let recorder = self.recorder.clone();
        let done = tokio::task::spawn_blocking(move || work(&recorder));
        Ok(self.stop.run_until_cancelled(done).await.ok_or(Halt::Stopped)?.map_err(Error::internal)?)
    }
}
