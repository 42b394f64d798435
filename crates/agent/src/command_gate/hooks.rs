//! Brings out of the sandbox what a command changed in a tracked hook folder: at once if that is a version of the
//! person's own, and otherwise as the gate decides.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use tiller_git::HookWatch;
use tiller_protocol::{Action, Decision, Error, HOOKS, Remote, RemoteKind, Result, Text, text};
use tiller_sandbox::git::{Direction, HookChange, HookCopies, HookFile, RemoteName, Remotes, advertised_commits};
use tiller_tools::ToolContext;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::{CallGate, CommandGate};
use crate::off_thread::DropOffThread;

const DIFF_CONTEXT: u32 = 3;
const DIFF_LINES: u32 = 2000;

/// The hooks of one confined command's repository.
pub(crate) struct WatchedHooks {
    tool_context: ToolContext,
    /// `None` where git's history cannot tell whose a version is. Each change then asks.
    watch: Option<DropOffThread<HookWatch>>,
}

impl WatchedHooks {
    /// Begins to read the repository at once, so that this can overlap other waits. The command must wait for it.
    pub fn start(tool_context: &ToolContext) -> BoxFuture<'static, Self> {
        let policy = tool_context.policy.clone();
        let tool_context = tool_context.clone();
        let read = move || HookWatch::start(policy.tiller_home(), policy.workspace()).map(DropOffThread::new);
        spawn_blocking(read).map(|watch| Self { tool_context, watch: watch.ok().flatten() }).boxed()
    }

    /// A job that the command has left may write the repository for as long as it runs.
    pub async fn end(self, job: Option<u32>) {
        let Some(watch) = self.watch else { return };
        match job {
            Some(job) => watch.end_after(self.tool_context.shell.job_end(job)),
            None => watch.end().await,
        }
    }

    async fn with_watch<T: Default + Send + 'static>(
        &mut self,
        work: impl FnOnce(&HookWatch) -> T + Send + 'static,
    ) -> T {
        let Some(watch) = self.watch.take() else { return T::default() };
        let Ok((outcome, watch)) = spawn_blocking(move || (work(&watch), watch)).await else { return T::default() };
        self.watch = Some(watch);
        outcome
    }

    /// What came from a remote of the person's own is theirs. After a push, it could be the command's own work.
    async fn trust_fetched(&mut self, reached: &[Remote]) {
        if reached.is_empty() || reached.iter().any(|remote| remote.kind != RemoteKind::Fetch) {
            return;
        }
        let urls = self.with_watch(HookWatch::remotes_to_ask).await;
        let ToolContext { environment, policy, .. } = self.tool_context.clone();
        for url in urls {
            let Ok(remotes) = Remotes::read(&environment, &policy, policy.workspace()).await else { return };
            for destination in remotes.destinations(Direction::Fetch, &RemoteName::Given(url)).await {
                if reached.iter().any(|remote| remote.target == destination.to_string())
                    && let Ok(commits) = advertised_commits(&environment, &policy, &destination).await
                {
                    self.with_watch(move |watch| watch.trust_commits(&commits)).await;
                }
            }
        }
    }

    /// The changes to hooks, each with whether it leads to a version of the person's.
    async fn changes(&mut self, copies: Option<Arc<HookCopies>>) -> Result<Vec<(HookChange, bool)>> {
        let mut changes = self.with_watch(HookWatch::left_behind).await;
        let policy = &self.tool_context.policy;
        changes.retain(|change| change.path.starts_with(policy.workspace()) && !policy.withholds(&change.path));
        if let Some(copies) = copies {
            changes.retain(|change| !copies.covers(&change.path));
            let copied = spawn_blocking(move || copies.changes()).await.map_err(Error::internal)?;
            changes.extend(copied.map_err(|cause| Error::conflict(Text::verbatim(cause.to_string())))?);
        }
        let judged = changes.clone();
        let verdicts: Vec<_> =
            self.with_watch(move |watch| judged.iter().map(|change| watch.is_persons(change)).collect()).await;
        Ok(changes.into_iter().zip(verdicts.into_iter().chain(std::iter::repeat(false))).collect())
    }
}

impl CommandGate {
    /// Gives a note for the model on each change that was not kept.
    pub async fn settle_hooks(
        &self,
        call: &CallGate,
        hooks: &mut WatchedHooks,
        reached: &[Remote],
        stop: &CancellationToken,
    ) -> Vec<String> {
        let copies = match hooks.tool_context.shell.sandbox() {
            Some(sandbox) => sandbox.hook_copies().await,
            None => None,
        };
        stop.run_until_cancelled(hooks.trust_fetched(reached)).await;
        let changes = match hooks.changes(copies.clone()).await {
            Ok(changes) => changes,
            Err(error) => return vec![format!("No change to git's hooks is kept until this is mended: {error}.")],
        };

        let mut notes = Vec::new();
        for (change, is_persons) in changes {
            let bring_out = async {
                if !is_persons {
                    let answered = stop.run_until_cancelled(self.allow_hook(call, &change)).await;
                    answered.ok_or_else(|| Error::conflict(text!("held-unanswered")))??;
                }
                self.apply_hook(&change).await
            };
            let Err(error) = bring_out.await else { continue };
            if let Some(copies) = copies.as_ref().filter(|copies| copies.covers(&change.path)) {
                // If it stays in the copy, it comes up again after the next command.
                _ = copies.discard(&change);
            }
            notes.push(format!(
                "{} is as it was before, since the person's git runs it outside the sandbox. {error} If it now differs \
                 from HEAD, do not commit that; `git checkout -- FILE` asks again.",
                change.path.display()
            ));
        }
        notes
    }

    async fn allow_hook(&self, call: &CallGate, change: &HookChange) -> Result<()> {
        let gatekeeper = self.gatekeeper().await?;
        let path = change.path.display().to_string();
        let action = match change.new {
            Some(_) => {
                let diff = tiller_git::diff_text(&shown(&change.old), &shown(&change.new), DIFF_CONTEXT, DIFF_LINES);
                Action::Write { path, diff }
            }
            None => Action::Delete { path },
        };
        let verdict = gatekeeper.judge_hook_change(&change.path);
        let verdict = self.settle(call, &gatekeeper, HOOKS, action, verdict).await?;
        if verdict.decision == Decision::Allow { Ok(()) } else { Err(Error::conflict(verdict.reason)) }
    }

    /// Has the file saved first, so that a rewind takes the change back.
    async fn apply_hook(&self, change: &HookChange) -> Result<()> {
        let recorder = self.recorder.lock().clone();
        let change = change.clone();
        let apply = move || {
            let _recorded = recorder
                .file_tool(&change.path, &|_| false)
                .map_err(|unsaved| text!("hook-not-changed", cause = unsaved.reason.describe()))?;
            change.apply().map_err(|cause| text!("hook-not-changed", cause))
        };
        let applied = spawn_blocking(apply).await.map_err(Error::internal)?;
        applied.map_err(Error::conflict)
    }
}

/// A file as its diff shows it, so that a new mode or a link is seen too.
fn shown(file: &Option<HookFile>) -> String {
    let Some(HookFile { mode, content }) = file else { return String::new() };
    let text = String::from_utf8_lossy(content);
    match *mode {
        HookFile::LINK => format!("(a link to {text})\n"),
        HookFile::EXECUTABLE => format!("(executable)\n{text}"),
        _ => text.into(),
    }
}
