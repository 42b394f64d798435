//! The tools that a model calls, and the gate that they pass.
//!
//! A tool never acts when it is called. It *prepares*: it checks its arguments and says what it
//! would do. The loop takes that to the [`Gate`], logs the verdict, and only then runs it.

mod bounded;
mod files;
pub mod gate;
mod marks;
mod nest;
mod schema;
mod shell;
mod talk;

use std::{collections::HashMap, sync::Arc};

pub use bounded::{MOST_OUTPUT, bound};
pub use files::{SecretFiles, attach, read_secret_file, read_text, walk};
use futures_util::{FutureExt, future::BoxFuture};
pub use gate::{Gate, Sandbox, Verdict};
pub use marks::check_no_mark;
pub use nest::{Inner, InnerCall, Nest, NestedWork};
use parking_lot::Mutex;
pub use schema::check_arguments;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use shell::Shell;
use tiller_protocol::{Action, Detail, Image, Outcome, ToolSpec};
use tiller_sandbox::{Decide, Environment, FileObserver, Policy, git::Authority};
use tiller_secrets::Masker;
use tiller_store::Blobs;
use tokio_util::sync::CancellationToken;

/// The error is for the model, which can correct its call.
pub type Attempt<T> = Result<T, String>;

pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    fn spec(&self) -> ToolSpec;

    /// Such calls run side by side.
    fn only_reads(&self) -> bool {
        false
    }

    /// Its calls in one reply run side by side, though they may write.
    fn runs_with_its_kind(&self) -> bool {
        false
    }

    /// It only leads to other tools, and holds those to the session's rights itself.
    fn keeps_to_rights(&self) -> bool {
        false
    }

    /// It passes all of its arguments on. Any other tool is called only with those that its `spec` lists.
    fn takes_any_argument(&self) -> bool {
        false
    }

    /// Changes nothing.
    fn prepare(&self, input: Value, scope: Scope) -> BoxFuture<'_, Attempt<Prepared>>;
}

pub type Toolbox = Vec<Arc<dyn Tool>>;

pub fn built_in() -> Toolbox {
    vec![
        Arc::new(files::Read),
        Arc::new(files::Write),
        Arc::new(files::Edit),
        Arc::new(files::Delete),
        Arc::new(files::Glob),
        Arc::new(files::Grep),
        Arc::new(shell::Run),
        Arc::new(shell::Jobs),
        Arc::new(talk::Checklist),
        Arc::new(talk::Ask),
    ]
}

/// The hash of each file as the model last saw it, by absolute path.
pub type Versions = Arc<Mutex<HashMap<String, String>>>;

/// Where a session's tools work.
#[derive(Clone)]
pub struct Scope {
    pub policy: Arc<Policy>,
    /// What commands inherit. It holds no key.
    pub environment: Environment,
    pub shell: Arc<Shell>,
    pub blobs: Blobs,
    pub versions: Versions,
    pub masker: Masker,
}

pub enum Prepared {
    /// `action` goes to the gate. A call without one touches nothing that the gate guards.
    Run { action: Option<Action>, work: Work },
    /// It never asks by itself. With `background`, the model is told that and goes on meanwhile.
    Nest { background: Option<String>, work: NestedWork },
    /// The person's answer is the result.
    Ask { text: String, options: Vec<String> },
}

pub type Work = Box<dyn FnOnce(Permit) -> BoxFuture<'static, Attempt<Output>> + Send>;

/// What a call is given once it may run.
pub struct Permit {
    pub confined: bool,
    pub stop: CancellationToken,
    /// Shows a command's output while it runs.
    pub show: Arc<dyn Fn(&str) + Send + Sync>,
    /// Takes each connection that the call makes as it runs to the gate.
    pub decide: Decide,
    /// The same for each change that a confined command makes to a file.
    pub observer: FileObserver,
    /// The same for each use of the person's git credentials.
    pub authority: Arc<dyn Authority>,
}

pub struct Output {
    pub outcome: Outcome,
    pub text: String,
    pub images: Vec<Image>,
    pub detail: Option<Detail>,
}

impl Output {
    pub fn new(text: impl Into<String>, detail: impl Into<Option<Detail>>) -> Self {
        Self { outcome: Outcome::Ok, text: text.into(), images: Vec::new(), detail: detail.into() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { outcome: Outcome::Error, ..Self::new(text, None) }
    }
}

impl Prepared {
    pub fn new<F>(action: Option<Action>, work: impl FnOnce(Permit) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Attempt<Output>> + Send + 'static,
    {
        Self::Run { action, work: Box::new(move |leave| work(leave).boxed()) }
    }

    /// For work that blocks its thread.
    pub fn blocking(action: Action, work: impl FnOnce(Permit) -> Attempt<Output> + Send + 'static) -> Self {
        Self::new(Some(action), |leave| blocking(|| work(leave)))
    }
}

pub fn arguments<T: DeserializeOwned>(input: Value) -> Attempt<T> {
    serde_json::from_value(input).map_err(|cause| format!("Bad arguments: {cause}. Nothing was run. Call it again."))
}

/// A tool whose input is one object with these properties.
pub fn spec(name: &str, description: &str, properties: Value, required: &[&str]) -> ToolSpec {
    let parameters = serde_json::json!({"type": "object", "properties": properties, "required": required});
    ToolSpec { name: name.into(), description: description.into(), parameters }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Attempt<T> + Send + 'static) -> Attempt<T> {
    tokio::task::spawn_blocking(work).await.map_err(|panic| format!("The tool failed: {panic}"))?
}
