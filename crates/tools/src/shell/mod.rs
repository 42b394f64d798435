//! A session's commands: its sandbox, and what goes on in the background.

mod capture;
mod check;
mod job;
mod job_list;
mod job_tool;
mod refusals;
mod run;

use std::{collections::BTreeSet, io, net::SocketAddr, sync::Arc};

pub use check::{Check, ScratchCheck};
pub use job_tool::Jobs;
use parking_lot::Mutex;
pub use run::Run;
use tiller_protocol::text;
use tiller_sandbox::{Environment, Monitor, Policy, Runner};

use self::job_list::JobList;

/// How much of a job's command names it.
const MAX_NAME_BYTES: usize = 120;

/// A session's runners and jobs. It lives as long as the session is open, across turns.
pub struct Shell {
    runners: Mutex<Runners>,
    jobs: Mutex<JobList>,
    /// The monitor of the last command in the foreground. macOS may log a denial only after its result.
    previous: Mutex<Option<Arc<Monitor>>>,
    job_changed: Arc<dyn Fn() + Send + Sync>,
}

/// Each runner with the environment that it was made for.
#[derive(Default)]
struct Runners {
    confined: Option<(Environment, Runner)>,
    unconfined: Option<(Environment, Runner)>,
}

impl Shell {
    pub fn new(job_changed: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            runners: Mutex::default(),
            jobs: Mutex::default(),
            previous: Mutex::default(),
            job_changed: Arc::new(job_changed),
        }
    }

    /// The same sandbox for as long as the rights stay the same. When they change, the old one ends
    /// with all that runs in it. Without a policy, commands are not confined.
    pub async fn runner(&self, environment: &Environment, policy: Option<&Policy>) -> Runner {
        let (runner, outdated) = {
            let runners = &mut *self.runners.lock();
            let slot = if policy.is_some() { &mut runners.confined } else { &mut runners.unconfined };
            if let Some((known, runner)) = slot
                && runner.policy() == policy
                && known.iter().eq(environment.iter())
            {
                return runner.clone();
            }
            let runner = Runner::new(environment.clone(), policy.cloned());
            let outdated = slot.replace((environment.clone(), runner.clone()));
            (runner, outdated)
        };
        if let Some((_, outdated)) = outdated {
            outdated.shut_down().await;
        }
        runner
    }

    /// The ports on which the session's commands listen, confined or not, in rising order.
    pub async fn ports(&self) -> Vec<u16> {
        let mut ports = BTreeSet::new();
        for runner in self.current_runners() {
            ports.extend(runner.ports().await);
        }
        ports.into_iter().collect()
    }

    /// Where a program on this machine can reach one of those ports.
    pub async fn open_port(&self, port: u16) -> io::Result<SocketAddr> {
        self.runner_serving(port).await?.forward(port).await
    }

    /// Connects to one of those ports.
    pub async fn dial(&self, port: u16) -> io::Result<tokio::net::TcpStream> {
        self.runner_serving(port).await?.dial(port).await
    }

    async fn runner_serving(&self, port: u16) -> io::Result<Runner> {
        for runner in self.current_runners() {
            if runner.ports().await.contains(&port) {
                return Ok(runner);
            }
        }
        Err(io::Error::other(text!("port-has-no-server", port)))
    }

    /// The confined one comes first.
    fn current_runners(&self) -> Vec<Runner> {
        let runners = self.runners.lock();
        runners.confined.iter().chain(&runners.unconfined).map(|(_, runner)| runner.clone()).collect()
    }

    /// The sandbox, if a command or a turn has asked for one.
    pub fn sandbox(&self) -> Option<Runner> {
        self.runners.lock().confined.as_ref().map(|(_, runner)| runner.clone())
    }

    /// Ends every command, and waits until they are gone.
    pub async fn shut_down(&self) {
        let runners = std::mem::take(&mut *self.runners.lock());
        for (_, runner) in runners.unconfined.into_iter().chain(runners.confined) {
            runner.shut_down().await;
        }
    }

    /// Lets the jobs that are not confined outlive this process.
    pub async fn release_jobs(&self) {
        let unconfined = self.runners.lock().unconfined.take();
        if let Some((_, runner)) = unconfined {
            runner.release().await;
        }
    }
}

/// A job as a sentence for the model begins with it.
fn name_job(number: u32, command: &str) -> String {
    let start = tiller_secrets::cut::head(command.trim().lines().next().unwrap_or_default(), MAX_NAME_BYTES);
    let more = if start.len() < command.trim().len() { " …" } else { "" };
    format!("Job {number} (`{start}{more}`)")
}
