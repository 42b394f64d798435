//! The sessions that have run in this process, with what each keeps between turns and no log holds.

use std::{
    cmp::Reverse,
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tiller_agent::{Engine, SessionRuntime};
use tiller_protocol::{Draft, SessionId};
use tiller_tools::Shell;
use tokio_util::sync::CancellationToken;

use crate::tasks::SHUTDOWN_LIMIT;

/// How many sandboxes stay up between turns. Each is four processes, so the number is small.
const IDLE_SANDBOXES: usize = 8;
/// How long a session with no sandbox stays open after a job has ended, so that its output can still be read.
const JOB_OUTPUT_KEPT: Duration = Duration::from_secs(60 * 60);

pub(crate) struct OpenSession {
    pub runtime: Arc<SessionRuntime>,
    /// Stops the turn, while there is one.
    pub stop: Mutex<Option<CancellationToken>>,
    /// The draft as clients last heard of it.
    pub sent_draft: Mutex<Option<Draft>>,
    last_turn_ended: Mutex<Instant>,
}

impl OpenSession {
    pub fn end_turn(&self) {
        *self.stop.lock() = None;
        *self.sent_draft.lock() = None;
        *self.last_turn_ended.lock() = Instant::now();
    }

    fn is_idle(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) == 1 && !self.runtime.shell.has_running_jobs()
    }
}

pub(crate) struct OpenSessions {
    engine: Arc<Engine>,
    by_id: Mutex<HashMap<SessionId, Arc<OpenSession>>>,
}

impl OpenSessions {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, by_id: Mutex::default() }
    }

    pub fn get(&self, session: &SessionId) -> Option<Arc<OpenSession>> {
        self.by_id.lock().get(session).cloned()
    }

    pub fn get_or_open(&self, session: &SessionId) -> Arc<OpenSession> {
        let open = || {
            Arc::new(OpenSession {
                runtime: Arc::new(SessionRuntime::new(&self.engine, session.clone())),
                stop: Mutex::default(),
                sent_draft: Mutex::default(),
                last_turn_ended: Mutex::new(Instant::now()),
            })
        };
        self.by_id.lock().entry(session.clone()).or_insert_with(open).clone()
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.lock().is_empty()
    }

    /// Forgets the sessions in which nothing runs, and so ends their sandboxes. A few sandboxes are kept: first those
    /// that ran a command, and of those the latest.
    pub async fn close_idle(&self) {
        let describe = |(id, open): (&SessionId, &Arc<OpenSession>)| {
            let shell = &open.runtime.shell;
            (id.clone(), *open.last_turn_ended.lock(), shell.sandbox(), shell.last_job_end())
        };
        let idle: Vec<_> = self.by_id.lock().iter().filter(|(_, open)| open.is_idle()).map(describe).collect();
        let mut with_sandbox = Vec::new();
        let mut closing = Vec::new();
        for (id, ended, sandbox, job_end) in idle {
            match sandbox {
                Some(sandbox) if sandbox.is_running().await => {
                    with_sandbox.push((Reverse((sandbox.was_used().await, ended)), id));
                }
                _ if job_end.is_some_and(|end| end.elapsed() < JOB_OUTPUT_KEPT) => {}
                _ => closing.push(id),
            }
        }
        with_sandbox.sort();
        closing.extend(with_sandbox.into_iter().skip(IDLE_SANDBOXES).map(|(_, id)| id));
        // A turn may have started meanwhile.
        self.by_id.lock().retain(|id, open| !(closing.contains(id) && open.is_idle()));
    }

    /// Ends every sandbox, and all that runs in them. Other jobs end too, unless they are to be kept.
    pub async fn close_all(&self) {
        let open: Vec<_> = self.by_id.lock().drain().map(|(_, open)| open).collect();
        let close = async |shell: &Shell| {
            if self.engine.launch.keep_jobs {
                shell.release_jobs().await;
            }
            shell.shut_down().await;
        };
        let ending = join_all(open.iter().map(|open| close(&open.runtime.shell)));
        tokio::time::timeout(SHUTDOWN_LIMIT, ending).await.ok();
    }
}
