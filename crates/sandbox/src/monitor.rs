//! Tiller's view of one running command: who decides for it, what it was refused, and its clock.

use std::{
    fmt,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    Command, Decide, Environment, FileObserver, HostVerdict, Policy, Refusal,
    git::Authority,
    proxy::{Target, offline},
    refusal,
};

/// A command that is refused ever new paths has made its point by then.
const MOST_REFUSALS: usize = 12;
/// No rule takes this long to decide, so a person is being asked.
const LONGEST_RULING: Duration = Duration::from_secs(1);

pub struct Monitor {
    decide: Decide,
    pub(crate) observer: Option<FileObserver>,
    pub(crate) authority: Option<Arc<dyn Authority>>,
    pub(crate) clock: Clock,
    /// Whether its agent could be allowed to run it outside the sandbox.
    pub may_leave: bool,
    /// The paths that the command's line spells out. Whoever wrote it means these very files, and not a tool's cache.
    pub(crate) named_paths: Vec<PathBuf>,
    seen: Mutex<Observed>,
    polled: Mutex<Option<Poll>>,
}

/// Gives the refusals since its last call, of a kind that Tiller has to ask the system for.
type Poll = Box<dyn FnMut() -> Vec<Refusal> + Send>;

#[derive(Default)]
struct Observed {
    refusals: Vec<Refusal>,
    left_out: usize,
    /// The connections that have no verdict yet, and since when.
    undecided: Vec<(Target, Instant)>,
}

impl Monitor {
    pub(crate) fn new(command: &Command, environment: &Environment, policy: Option<&Policy>, clock: Clock) -> Self {
        let named_paths = policy.map(|policy| refusal::paths_in(command, policy)).unwrap_or_default();
        let observer = command.observer.clone();
        let authority = command.authority.clone();
        let may_leave = policy.is_some_and(Policy::may_be_left);
        let monitor =
            Self { may_leave, observer, authority, clock, named_paths, ..Self::unwatched(command.decide.clone()) };
        for refusal in refusal::named_by(command, environment, policy) {
            monitor.note(refusal);
        }
        monitor
    }

    /// A monitor for clients that belong to no command.
    pub(crate) fn unwatched(decide: Decide) -> Self {
        Self {
            decide,
            observer: None,
            authority: None,
            clock: Clock::default(),
            may_leave: false,
            named_paths: Vec::new(),
            seen: Mutex::default(),
            polled: Mutex::default(),
        }
    }

    /// What was refused since the last call, each once, and how many more refusals found no room.
    pub fn take_refusals(&self) -> (Vec<Refusal>, usize) {
        let seen = &mut *self.seen.lock();
        seen.refusals.extend(self.polled.lock().iter_mut().flat_map(|poll| poll()));
        let asked = seen.undecided.extract_if(.., |(_, since)| since.elapsed() > LONGEST_RULING);
        seen.refusals.extend(asked.map(|(target, _)| Refusal::Unanswered(target.to_string())));
        (std::mem::take(&mut seen.refusals), std::mem::take(&mut seen.left_out))
    }

    /// Ends when `limit` has passed, not counting the time in which the sandbox waited for a decision.
    pub fn timeout(&self, limit: Duration) -> impl Future<Output = ()> + use<> {
        self.clock.clone().sleep(limit)
    }

    pub(crate) fn poll(&self, poll: impl FnMut() -> Vec<Refusal> + Send + 'static) {
        *self.polled.lock() = Some(Box::new(poll));
    }

    pub(crate) fn note(&self, refusal: Refusal) {
        let mut seen = self.seen.lock();
        if seen.refusals.contains(&refusal) {
            return;
        }
        // Many paths must not crowd out the one host that the person denied.
        let is_of_its_kind = |other: &&Refusal| std::mem::discriminant(*other) == std::mem::discriminant(&refusal);
        if seen.refusals.iter().filter(is_of_its_kind).count() < MOST_REFUSALS {
            seen.refusals.push(refusal);
        } else {
            seen.left_out += 1;
        }
    }

    pub(crate) async fn decide(&self, target: &Target) -> HostVerdict {
        let _stopped = self.clock.stop();
        self.note_undecided(target);
        let verdict = (self.decide)(target.host.clone(), target.port).await;
        self.seen.lock().undecided.retain(|(other, _)| other != target);
        verdict
    }

    fn note_undecided(&self, target: &Target) {
        let undecided = &mut self.seen.lock().undecided;
        if undecided.len() < MOST_REFUSALS && undecided.iter().all(|(other, _)| other != target) {
            undecided.push((target.clone(), Instant::now()));
        }
    }
}

/// The monitor for what no command has started: it may reach nothing, and nobody hears of it.
impl Default for Monitor {
    fn default() -> Self {
        Self::unwatched(offline())
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Monitor").finish_non_exhaustive()
    }
}

/// Stands still while anything in a sandbox waits for a decision. Its commands share it, since one may be waiting for
/// a daemon that another left behind.
#[derive(Clone, Default)]
pub(crate) struct Clock {
    stops: watch::Sender<usize>,
}

/// The clock runs again when the last of these is dropped.
pub(crate) struct Stopped(Clock);

impl Clock {
    pub fn stop(&self) -> Stopped {
        self.stops.send_modify(|count| *count += 1);
        Stopped(self.clone())
    }

    async fn sleep(self, mut left: Duration) {
        let mut stops = self.stops.subscribe();
        loop {
            _ = stops.wait_for(|count| *count == 0).await;
            let start = Instant::now();
            if tokio::time::timeout(left, stops.wait_for(|count| *count > 0)).await.is_err() {
                return;
            }
            left = left.saturating_sub(start.elapsed());
        }
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        self.0.stops.send_modify(|count| *count -= 1);
    }
}
