//! The lasting way to one remote engine.

mod keeper;

use std::{sync::Arc, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tiller_agent::Engine;
use tiller_protocol::{Error, ErrorCode, LinkState, Result, Signal, Text, Transport, text};
use tiller_sandbox::git::TOKEN_VARIABLES;
use tiller_sessions::{Host, Signals};
use tokio::{
    sync::{Notify, broadcast, watch},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    calls::Calls,
    failure::{Failure, Remedy, Target},
    files,
    ports::Forwards,
    route::Route,
    wire::{Keys, Request},
};

const SIGNAL_BACKLOG: usize = 1024;
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(2);
const STOP_PATIENCE: Duration = Duration::from_secs(5);
/// Their answers are a page to open, a port to wait on or a command to run, which would all be on the wrong machine.
const SIGN_INS: &[&str] = &["account/sign_in", "connector/sign_in", "external/sign_in"];

/// Clones share it, and it ends with the last.
#[derive(Clone)]
pub struct Link {
    pub(crate) shared: Arc<Shared>,
    _closing: Arc<DropGuard>,
}

pub(crate) struct Shared {
    pub target: Target,
    pub forwards: Forwards,
    pub closed: CancellationToken,
    /// This machine's engine, for its environment, settings and keys.
    local: Arc<Engine>,
    host: Host,
    calls: Calls,
    status: watch::Sender<Status>,
    signals: broadcast::Sender<Signal>,
    retry: Notify,
}

#[derive(Clone)]
enum Status {
    Connecting,
    Connected,
    /// Until `deadline`, calls wait for the link to come back.
    Down {
        failure: Failure,
        deadline: Instant,
    },
    Closed,
}

impl Link {
    /// Connects in the background. `host` says how the engine there is opened.
    pub(crate) fn open(local: Arc<Engine>, target: Target, host: Host) -> Self {
        let closed = CancellationToken::new();
        let shared = Arc::new(Shared {
            target,
            forwards: Forwards::default(),
            closed: closed.clone(),
            local,
            host,
            calls: Calls::default(),
            status: watch::Sender::new(Status::Connecting),
            signals: broadcast::Sender::new(SIGNAL_BACKLOG),
            retry: Notify::new(),
        });
        tokio::spawn(keeper::keep_connected(shared.clone()));
        Self { shared, _closing: Arc::new(closed.drop_guard()) }
    }

    pub fn name(&self) -> &str {
        &self.shared.target.name
    }

    /// The engine's signals. After each reconnection, one says that everything has changed.
    pub fn signals(&self) -> Signals {
        self.shared.signals.subscribe().into()
    }

    pub fn state(&self) -> LinkState {
        self.shared.status.borrow().state()
    }

    /// Gives `show` the state now and at each change, until the link is closed.
    pub fn watch<F: FnMut(LinkState)>(&self, mut show: F) -> impl Future<Output = ()> + use<F> {
        let mut status = self.shared.status.subscribe();
        async move {
            while !matches!(*status.borrow_and_update(), Status::Closed) {
                show(status.borrow().state());
                if status.changed().await.is_err() {
                    return;
                }
            }
        }
    }

    /// Tries to connect now, if it is not connected, and tells how that went.
    pub(crate) async fn connect(&self) -> LinkState {
        let mut status = self.shared.status.subscribe();
        if matches!(*status.borrow_and_update(), Status::Down { .. }) {
            self.shared.retry.notify_one();
            status.changed().await.ok();
        }
        status.wait_for(|status| !matches!(status, Status::Connecting)).await.ok();
        self.state()
    }

    /// Tells the engine that this client will not come back. What runs there for a window goes on.
    pub async fn close(&self) {
        self.shared.closed.cancel();
        let mut status = self.shared.status.subscribe();
        timeout(GOODBYE_TIMEOUT, status.wait_for(|status| matches!(status, Status::Closed))).await.ok();
    }

    /// The canonical path of a folder over there.
    pub async fn resolve_workspace(&self, folder: String) -> Result<String> {
        self.shared.request(Request::ResolveWorkspace(folder)).await
    }

    /// Has the engine hold the keys that the settings now lend it, and no others.
    pub(crate) async fn renew_keys(&self) -> Result<()> {
        self.shared.request(Request::Lend(self.shared.lent_keys().await?)).await
    }
}

impl Transport for Link {
    async fn call(&self, operation: String, input: Value) -> Result<Value> {
        let shared = &self.shared;
        let refuse = |why: Text| Err(Error::bad_input(why));
        match operation.as_str() {
            // A relative path starts at the workspace, which is over there.
            "plan/share" | "plan/import" if files::named_file(&input).is_err() => {
                shared.operation(operation, input).await
            }
            "session/export" | "plan/share" => files::download(shared, operation, input).await,
            "session/import" | "plan/import" => files::upload(shared, operation, input).await,
            "port/open" => self.open_port(input).await,
            // Under WSL, an editor that is started there shows on this screen.
            "file/open" if !matches!(shared.target.route, Route::Wsl(_)) => {
                refuse(text!("no-editor-for-remote", name = self.name()))
            }
            sign_in if SIGN_INS.contains(&sign_in) => refuse(text!("sign-in-over-there", name = self.name())),
            _ => shared.operation(operation, input).await,
        }
    }
}

impl Shared {
    pub async fn operation<T: DeserializeOwned>(&self, name: String, input: Value) -> Result<T> {
        self.request(Request::Operation { name, input }).await
    }

    pub async fn request<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        let name = &self.target.name;
        if let Some(error) = self.status.borrow().reason_to_give_up(name) {
            return Err(error);
        }
        let mut call = self.calls.add(request)?;
        let error = tokio::select! {
            biased;
            Ok(outcome) = &mut call.answer => {
                let unreadable = |cause: serde_json::Error| Error::internal(text!("remote-answer-unreadable", name, cause = cause.to_string()));
                return serde_json::from_str(outcome?.get()).map_err(unreadable);
            }
            error = self.give_up() => error,
        };
        if !call.withdraw() {
            return Err(error);
        }
        Err(Error::new(ErrorCode::Unreachable, Text::sentences([error.message, text!("outcome-unknown-there", name)])))
    }

    /// For a request that stops work. The person who waits for that is told soon if the link is down.
    pub async fn request_stop(&self, request: Request) -> Result<()> {
        let mut status = self.status.subscribe();
        let is_down = async {
            sleep(STOP_PATIENCE).await;
            status.wait_for(|status| matches!(status, Status::Down { .. })).await.ok();
        };
        let not_stopped = || Error::new(ErrorCode::Unreachable, text!("remote-not-stopped", name = self.target.name));
        tokio::select! {
            stopped = self.request(request) => stopped.map_err(|_| not_stopped()),
            () = is_down => Err(not_stopped()),
        }
    }

    /// Returns once waiting for the link is no use.
    async fn give_up(&self) -> Error {
        let mut status = self.status.subscribe();
        loop {
            let now = status.borrow_and_update().clone();
            if let Some(error) = now.reason_to_give_up(&self.target.name) {
                return error;
            }
            let deadline = if let Status::Down { deadline, .. } = now { Some(deadline) } else { None };
            tokio::select! {
                _ = status.changed() => {}
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {}
            }
        }
    }

    async fn lent_keys(&self) -> Result<Keys> {
        let settings = self.local.store.settings().get()?;
        if !settings.remotes.get(&self.target.name).is_some_and(|remote| remote.lend_keys) {
            return Ok(Keys::new());
        }
        let mut keys = self.local.providers.api_keys(&settings).await?;
        // A forge's token passes for a provider's key, but opens the person's repositories.
        let variables = self.local.variables().await;
        let is_forge_token =
            |key: &str| TOKEN_VARIABLES.iter().any(|name| variables.get(name).map(str::trim) == Some(key));
        keys.retain(|_, key| !is_forge_token(key));
        Ok(keys)
    }
}

impl Status {
    fn state(&self) -> LinkState {
        match self {
            Self::Connecting => LinkState::Connecting,
            Self::Connected => LinkState::Connected,
            Self::Closed => LinkState::Unused,
            Self::Down { failure: Failure { why, remedy }, .. } => match remedy {
                Remedy::Retry => LinkState::Lost { why: why.clone() },
                _ => LinkState::Failed { why: why.clone(), needs_install: *remedy == Remedy::Install },
            },
        }
    }

    fn reason_to_give_up(&self, name: &str) -> Option<Error> {
        match self {
            Self::Down { failure, deadline } if *deadline <= Instant::now() => Some(failure.clone().into()),
            Self::Closed => Some(Error::new(ErrorCode::Unreachable, text!("link-closed", name))),
            _ => None,
        }
    }
}
