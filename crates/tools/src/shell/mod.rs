//! A session's commands: its sandbox, and what goes on in the background.

mod job;
mod run;

use std::sync::Arc;

use futures_util::future::BoxFuture;
pub use job::Jobs;
use parking_lot::Mutex;
pub use run::Run;
use tiller_sandbox::{Confinement, Environment, FileObserver, HostVerdict, Policy, Runner};

use self::job::Background;

type Hosts = Arc<dyn Fn(String, u16) -> BoxFuture<'static, HostVerdict> + Send + Sync>;

/// Lives as long as the session is open, across turns.
pub struct Shell {
    hosts: Hosts,
    observer: FileObserver,
    /// The unconfined runner, then the confined one.
    runners: Mutex<[Option<(Environment, Runner)>; 2]>,
    jobs: Mutex<Vec<Arc<Background>>>,
    job_changed: Arc<dyn Fn() + Send + Sync>,
}

impl Shell {
    /// `hosts` decides each connection that a confined command makes, and `observer` sees each change to a file.
    pub fn new(
        hosts: impl Fn(String, u16) -> BoxFuture<'static, HostVerdict> + Send + Sync + 'static,
        observer: FileObserver,
        job_changed: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        Self {
            hosts: Arc::new(hosts),
            observer,
            runners: Mutex::default(),
            jobs: Mutex::default(),
            job_changed: Arc::new(job_changed),
        }
    }

    /// The same sandbox for as long as the rights stay the same. When they change, the old one ends
    /// with all that runs in it. Without a policy, commands are not confined.
    pub async fn runner(&self, environment: &Environment, policy: Option<&Policy>) -> Runner {
        let (runner, outdated) = {
            let slot = &mut self.runners.lock()[usize::from(policy.is_some())];
            if let Some((known, runner)) = slot
                && runner.policy() == policy
                && known.iter().eq(environment.iter())
            {
                return runner.clone();
            }
            let hosts = self.hosts.clone();
            let confinement = policy.map(|policy| {
                Confinement::new(policy.clone(), move |host, port| hosts(host, port)).observed_by(self.observer.clone())
            });
            let runner = Runner::new(environment.clone(), confinement);
            (runner.clone(), slot.replace((environment.clone(), runner)))
        };
        if let Some((_, outdated)) = outdated {
            outdated.shut_down().await;
        }
        runner
    }

    /// For a tool that reaches hosts as a command would.
    pub fn hosts(&self) -> Hosts {
        self.hosts.clone()
    }

    /// The sandbox, if a command or a turn has asked for one.
    pub fn sandbox(&self) -> Option<Runner> {
        self.runners.lock()[1].as_ref().map(|(_, runner)| runner.clone())
    }

    /// Ends every command, and waits until they are gone.
    pub async fn shut_down(&self) {
        let runners = std::mem::take(&mut *self.runners.lock());
        for (_, runner) in runners.into_iter().flatten() {
            runner.shut_down().await;
        }
    }
}
