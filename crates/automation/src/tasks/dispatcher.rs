//! The job that keeps the boards moving: it resolves gates, takes back leases, and begins each visit that may start.

use futures_util::{FutureExt, future::BoxFuture};
use tiller_protocol::{Board, Result, Task, Time, Topic};
use tiller_sessions::{NextRun, ScheduledJob, Sessions, now};
use tiller_store::{Change, RecordView};

use super::{
    Visits,
    rules::{moves::VisitOutcome, schedule},
};
use crate::supervisor::{Busy, Pass, Supervisor};

#[derive(Clone)]
pub(crate) struct Dispatcher {
    sessions: Sessions,
    visits: Visits,
    supervisor: Supervisor,
}

/// What there is to do on all boards.
struct OpenWork {
    /// A task may start, or a lease has run out.
    may_claim: bool,
    /// The tasks that Tiller has claimed, and that have no session under way.
    claimed: Vec<Task>,
}

impl Dispatcher {
    pub fn new(sessions: Sessions, visits: Visits, supervisor: Supervisor) -> Self {
        Self { sessions, visits, supervisor }
    }

    /// Starts all that may start, in the background.
    pub async fn dispatch(&self, pass: &mut Pass) -> Result<()> {
        let store = self.sessions.store();
        let now = now()?;
        self.visits.resolve_waitpoints(now, pass).await?;
        let OpenWork { may_claim, mut claimed } = store.view(move |records| open_work(records, now)).await?;
        if may_claim {
            // Broken settings hold every task back until they are mended, and block none.
            self.sessions.settings()?;
            claimed.extend(store.transact(move |records| schedule::claim_all(records, now)).await?);
        }
        for task in claimed {
            pass.note_start(self.try_begin(task)?);
        }
        pass.note_deadline(store.view(|records| records.next_due::<Task>()).await?);
        Ok(())
    }

    /// Whether any task could start or go on without a person.
    pub async fn has_open_work(&self) -> Result<bool> {
        let now = now()?;
        let open = self.sessions.store().view(move |records| open_work(records, now)).await?;
        Ok(open.may_claim || !open.claimed.is_empty())
    }

    fn try_begin(&self, task: Task) -> Result<Result<(), Busy>> {
        let lane = match self.supervisor.lanes().try_take(task.id.as_str())? {
            Ok(lane) => lane,
            Err(busy) => return Ok(Err(busy)),
        };
        let Self { visits, supervisor, .. } = self.clone();
        self.sessions.tasks().spawn(async move {
            let outcome = match visits.begin(&task).await {
                Ok(()) => Ok(()),
                Err(error) => visits.end(&task, VisitOutcome::Blocked(error.message)).await,
            };
            let outcome = match outcome {
                Ok(()) => {
                    drop(lane);
                    supervisor.start_lane(task.id.to_string()).await
                }
                Err(error) => {
                    lane.release_after_failure();
                    Err(error)
                }
            };
            outcome.unwrap_or_else(|error| tracing::warn!(task = %task.id, "{}", error.with_causes()));
        });
        Ok(Ok(()))
    }
}

fn open_work(records: &RecordView<'_>, now: Time) -> Result<OpenWork> {
    let mut open = OpenWork { may_claim: !records.due::<Task>(now)?.is_empty(), claimed: Vec::new() };
    for board in records.all::<Board>()? {
        let busy = schedule::busy(records, &board)?;
        open.claimed.extend(busy.iter().filter(|task| task.session().is_none()).cloned());
        open.may_claim |= !schedule::startable(records, &board, busy)?.is_empty();
    }
    Ok(open)
}

impl ScheduledJob for Dispatcher {
    fn name(&self) -> &'static str {
        "boards"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            let mut pass = Pass::default();
            self.dispatch(&mut pass).await?;
            Ok(pass.next_run())
        }
        .boxed()
    }

    /// A gate is answered in the inbox, and a lane that is released announces `Watches`.
    fn is_woken_by(&self, change: &Change) -> bool {
        matches!(change, Change::Topic(Topic::Tasks | Topic::Inbox | Topic::Watches | Topic::Settings))
    }
}
