//! One turn, from a person's message until the model has nothing more to do.

mod authorize;
mod bearings;
mod calls;
mod config;
mod external;
mod missteps;
mod model;
mod nested;
mod output;
mod patches;
mod prepare;
mod proof;
mod recording;
mod repeats;
mod restate;
mod review;
mod summary;
mod toolset;
mod verify;
mod worktree;

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tiller_git::Recorder;
use tiller_io::blocking;
use tiller_protocol::{
    Answer, Delivery, Error, ErrorCode, EventBody, NoticeKind, Request, Result, Text, TurnStatus, text,
};
use tiller_store::{Follower, Ownership};
use tiller_tools::Toolbox;
use tokio::task::JoinHandle;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use self::{config::TurnConfig, nested::NestedCalls, repeats::Repeats};
use crate::{
    Engine, Limits, SessionRuntime, ToolProvider, TurnSetup, Used,
    budget::{Limit, Owner, TurnBudget},
    journal::Journal,
    masking::SecretSearch,
};

const FULL_DISK_RETRY: Duration = Duration::from_secs(1);

/// What to do when a person is needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum OnAsk {
    #[default]
    Wait,
    /// End the turn, and leave the request in the inbox.
    Stop,
    Deny,
}

#[derive(Clone, Default)]
pub struct TurnOptions {
    pub on_ask: OnAsk,
    pub limits: Limits,
    /// A parent's record of its files, for a child that works on the same ones.
    pub recorder: Option<Recorder>,
    /// Run the project's checks when a turn that changed files ends.
    pub runs_project_checks: bool,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Finished {
    pub status: TurnStatus,
    pub text: String,
    pub error: Option<Error>,
}

/// Why a turn ends before it is done.
enum Halt {
    Stopped,
    Waiting,
    Failed(Error),
}

type Flow<T = ()> = std::result::Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct Turn {
    engine: Arc<Engine>,
    runtime: Arc<SessionRuntime>,
    journal: Journal,
    config: TurnConfig,
    providers: Vec<Arc<dyn ToolProvider>>,
    setup: TurnSetup,
    /// The tools that no request offers, and that run when they are called.
    unoffered: Toolbox,
    nested: NestedCalls,
    /// Whether the workspace was trusted as the turn began.
    is_trusted: bool,
    on_ask: OnAsk,
    budget: TurnBudget,
    goal_limit: Arc<Limit>,
    repeats: Repeats,
    /// How many replies in a row were neither a call nor an answer.
    missteps: u32,
    secret_search: SecretSearch,
    /// Whether the rules, as last read, reveal any file's secrets.
    reveals_secrets: bool,
    recorder: Recorder,
    /// Whether its changes count as its parent's.
    records_for_parent: bool,
    runs_project_checks: bool,
    /// Notes the files that the turn found, while the model thinks.
    noting_start: Option<JoinHandle<()>>,
    /// The fingerprint of those files, where an earlier round of checks may have run on the same.
    start_fingerprint: Option<JoinHandle<String>>,
    stop: CancellationToken,
    /// Ends the running call: on a stop, or when its command needs a person who is not there.
    pause: CancellationToken,
    _listener: AbortOnDropHandle<()>,
}

impl Turn {
    pub async fn open(
        engine: Arc<Engine>,
        ownership: &Ownership,
        runtime: Arc<SessionRuntime>,
        providers: Vec<Arc<dyn ToolProvider>>,
        is_trusted: bool,
        TurnOptions { on_ask, limits, recorder, runs_project_checks }: TurnOptions,
        stop: CancellationToken,
    ) -> Result<Self> {
        let secret_search = SecretSearch::default();
        let journal = Journal::open_masked(engine.clone(), ownership, &secret_search).await?;
        let store = &engine.store;
        let session = &journal.session;
        let listener = tokio::spawn(stop_on_request(store.follow(&session.id, session.last_seq), stop.clone()));
        let mut budget = TurnBudget::new(store.clone(), session.id.clone(), limits);
        budget.root = session.root().clone();
        let agents_limits = journal.state.agent.as_ref().map(|agent| agent.limits).unwrap_or_default();
        budget.limits.add(Owner::Agent, agents_limits, Used::default());
        let goal_state = &journal.state.goal_state;
        let (allowance, used) = goal_state.open().map(|goal| (goal.budget, goal_state.used)).unwrap_or_default();
        let goal_limit = budget.limits.add(Owner::Goal, allowance, used);
        runtime.shell.number_jobs_after(journal.state.jobs.last_number());
        let records_for_parent = recorder.is_some();
        let recorder = recorder.unwrap_or_else(|| runtime.recorder.clone());
        runtime.gate.record_with(recorder.clone());
        Ok(Self {
            config: TurnConfig::new(&engine, &runtime, &journal, store.settings().get()?, None).await?,
            goal_limit,
            budget,
            providers,
            setup: TurnSetup::default(),
            unoffered: Toolbox::new(),
            nested: NestedCalls::new(stop.child_token()),
            repeats: Repeats::default(),
            missteps: 0,
            secret_search,
            reveals_secrets: false,
            records_for_parent,
            runs_project_checks,
            noting_start: None,
            start_fingerprint: None,
            recorder,
            pause: stop.child_token(),
            _listener: AbortOnDropHandle::new(listener),
            engine,
            runtime,
            journal,
            is_trusted,
            on_ask,
            stop,
        })
    }

    /// Fails only when the log cannot be written.
    pub async fn run(mut self) -> Result<Finished> {
        let stop = self.stop.clone();
        let time = self.budget.limits.time_left();
        let timer = time.map(|time| tokio::spawn(tokio::time::sleep(time).map(move |()| stop.cancel())));
        let _timer = timer.map(AbortOnDropHandle::new);
        let ending = self.steps().await;
        self.nested.end().await;
        self.finish(ending).await
    }

    async fn steps(&mut self) -> Flow {
        let mut is_new = self.begin().await?;
        self.await_outcomes().await?;
        self.resume_background().await?;
        self.run_calls().await?;
        self.await_inbox().await?;
        loop {
            self.check_stop()?;
            self.reload_config().await?;
            self.collect_receipts().await?;
            self.take_messages(is_new).await?;
            is_new = false;
            if self.journal.state.needs_reply {
                self.report_jobs().await?;
                self.ask_model().await?;
                self.run_calls().await?;
                self.watch_for_a_loop().await?;
            } else if !self.await_background().await? {
                self.verify().await?;
                if !self.journal.state.needs_reply {
                    return Ok(());
                }
            }
        }
    }

    /// Says whether this is a new turn, rather than the rest of one.
    async fn begin(&mut self) -> Flow<bool> {
        let state = &self.journal.state;
        let was_cut = state.needs_reply && matches!(state.ended, None | Some(TurnStatus::Waiting));
        let is_steered = state.queue.iter().any(|queued| queued.delivery == Delivery::Steer);
        let resumed = state.queue.is_empty() || !state.waiting.is_empty() || (was_cut && !is_steered);
        let recovery = state.recovery();
        self.append(vec![EventBody::TurnStarted { resumed }]).await?;
        let session = &self.journal.session;
        if !session.folder().is_dir() {
            let folder = session.folder().display();
            let why = text!("session-folder-gone", folder);
            return Err(Error::not_found(why).into());
        }
        if !self.records_for_parent {
            let budget = u64::from(self.config.settings.checkpoints.max_megabytes) << 20;
            self.recorder.begin(session.folder(), &session.id, session.last_seq, budget);
        }
        let turn = tiller_git::turn_id(&session.id, session.last_seq);
        let tools = &self.config.tool_context;
        self.secret_search.at_top(tools.policy.clone(), tools.masker.clone()).await?;
        self.append(recovery).await?;
        self.set_context().await?;
        self.give_bearings(resumed).await?;
        self.prepare_checkpoint();
        if !resumed {
            self.note_starting_point(turn);
            self.take_start_fingerprint();
        }
        Ok(!resumed)
    }

    /// A new turn takes its own message. Any step takes those that steer.
    async fn take_messages(&mut self, is_new: bool) -> Flow {
        let queue = self.journal.state.queue.iter().enumerate();
        let due = queue.filter(|(place, queued)| queued.delivery == Delivery::Steer || (is_new && *place == 0));
        let taken = due
            .map(|(_, queued)| EventBody::UserMessage { message: queued.message.clone(), parts: queued.parts.clone() });
        Ok(self.append(taken.collect()).await?)
    }

    /// Tells the model of the jobs that have ended, or that are gone with an earlier run.
    async fn report_jobs(&mut self) -> Result<()> {
        let news = self.runtime.shell.take_job_news(self.journal.state.jobs.running());
        self.append(news).await
    }

    /// Nothing runs, not even the rest of a script, while it is unknown what a call did.
    async fn await_outcomes(&mut self) -> Flow {
        let is_unknown = |request: &&Request| matches!(request, Request::Outcome(_));
        while let Some(request) = self.journal.state.waiting.iter().find(is_unknown).cloned() {
            self.await_person(&request).await?;
        }
        Ok(())
    }

    /// Whatever else is left open holds up the next request.
    async fn await_inbox(&mut self) -> Flow {
        while let Some(request) = self.journal.state.waiting.first().cloned() {
            self.await_person(&request).await?;
        }
        if self.journal.state.goal_state.is_given_up {
            let why = text!("checks-given-up");
            return Err(Error::new(ErrorCode::FellShort, why).into());
        }
        Ok(())
    }

    /// Returns when anything has been logged: the answer, or a change that may make it needless.
    async fn await_person(&mut self, request: &Request) -> Flow {
        self.check_stop()?;
        let refusal = Answer::Unattended;
        match self.on_ask {
            OnAsk::Wait => self.stop.run_until_cancelled(self.journal.changed()).await.ok_or(Halt::Stopped)??,
            OnAsk::Deny if request.accepts(&refusal) => {
                self.append(vec![EventBody::Answered { item: request.id().clone(), answer: refusal }]).await?;
            }
            OnAsk::Deny | OnAsk::Stop => return Err(Halt::Waiting),
        }
        Ok(())
    }

    fn check_stop(&self) -> Flow {
        if self.stop.is_cancelled() || self.journal.state.stop_requested {
            Err(Halt::Stopped)
        } else if self.pause.is_cancelled() {
            Err(Halt::Waiting)
        } else {
            Ok(())
        }
    }

    async fn finish(mut self, ending: Flow) -> Result<Finished> {
        let was_stopped = matches!(ending, Err(Halt::Stopped));
        let (status, error) = match ending {
            Err(Halt::Stopped) if self.budget.limits.time_left() == Some(Duration::ZERO) => {
                (TurnStatus::Budget, self.budget.limits.check().err())
            }
            Ok(()) => (TurnStatus::Done, None),
            Err(Halt::Stopped) => (TurnStatus::Interrupted, None),
            Err(Halt::Waiting) => (TurnStatus::Waiting, None),
            Err(Halt::Failed(error)) if error.code == ErrorCode::OverBudget => (TurnStatus::Budget, Some(error)),
            Err(Halt::Failed(error)) => (TurnStatus::Failed, Some(error)),
        };
        if let Some(noting) = self.noting_start.take() {
            self.stop.run_until_cancelled(noting).await;
        }
        let state = &self.journal.state;
        let text = state.last_text.clone();
        let mut bodies = if was_stopped { state.cancellation() } else { Vec::new() };
        if !self.records_for_parent {
            let recorder = self.recorder.clone();
            let record = blocking(move || Ok(recorder.finish())).await?;
            bodies.extend(record.map(|record| EventBody::FilesChanged { record }));
        }
        bodies.push(EventBody::TurnFinished {
            status,
            text: text.clone(),
            usage: self.budget.usage(),
            error: error.clone(),
        });
        self.append(bodies).await?;
        Ok(Finished { status, text, error })
    }

    /// With a person there to free some space, a full disk only pauses the turn.
    async fn append(&mut self, bodies: Vec<EventBody>) -> Result<()> {
        if self.on_ask != OnAsk::Wait {
            return self.journal.append(bodies).await;
        }
        loop {
            match self.journal.append(bodies.clone()).await {
                Err(error) if error.code == ErrorCode::DiskFull && !self.stop.is_cancelled() => {
                    self.runtime.restart_draft(self.journal.session.last_seq, Some(error.message));
                    self.stop.run_until_cancelled(tokio::time::sleep(FULL_DISK_RETRY)).await;
                }
                other => {
                    if self.runtime.draft.borrow().paused.is_some() {
                        self.runtime.restart_draft(self.journal.session.last_seq, None);
                    }
                    return other;
                }
            }
        }
    }

    /// Tells the person something, unless this session has said the same before.
    async fn notify_once(&mut self, kind: NoticeKind, text: Text) -> Result<()> {
        if self.journal.state.notices.contains(text.english()) {
            return Ok(());
        }
        self.append(vec![EventBody::notice(kind, text)]).await
    }
}

/// Any client may ask for a stop, also from another process.
async fn stop_on_request(mut follower: Follower, stop: CancellationToken) {
    while let Ok(events) = follower.next().await {
        if events.iter().any(|event| event.body == EventBody::StopRequested) {
            return stop.cancel();
        }
    }
}
