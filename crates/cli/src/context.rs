//! The flags that every command takes, and the service that they describe.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use clap::Args;
use serde::{Serialize, de::DeserializeOwned};
use tiller_protocol::{Effort, Error, ErrorCode, LinkState, ModelChoice, Protocol, Result, Text, spelling, text};
use tiller_remote::Link;
use tiller_service::{Host, LaunchOptions, Service, default_home, expand_home, parse_choice, workspace_path};
use tokio_util::sync::CancellationToken;

pub use crate::client::Client;
use crate::{Exit, output};

const LONGEST_INPUT: u64 = 96 << 20;

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Flags {
    /// The project's folder [default: the current one]
    #[arg(long, global = true, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Work on this machine of `tiller remote list`. --workspace is then a folder over there
    #[arg(long, global = true, value_name = "NAME")]
    pub remote: Option<String>,
    /// Print one JSON value, and nothing else, on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// Load the workspace's own instructions, for this session or command
    #[arg(long, global = true)]
    pub trust: bool,
    /// PROVIDER/MODEL, or with --base-url the model's name [default: the `default` role]
    #[arg(long, global = true)]
    pub model: Option<String>,
    /// A model server with no set-up, such as http://127.0.0.1:8080/v1. Its key is TILLER_API_KEY
    #[arg(long, global = true, value_name = "URL")]
    pub base_url: Option<String>,
    /// What the server at --base-url speaks: chat (the default), responses, anthropic or gemini
    #[arg(long, global = true, value_parser = named::<Protocol>)]
    protocol: Option<Protocol>,
    #[arg(skip)]
    connected: Option<Connected>,
}

/// The remote that the flags name.
struct Connected {
    link: Link,
    workspace: Result<String>,
}

impl Flags {
    /// Connects to a remote, whose engine the command works with from now on.
    pub async fn connect(&mut self, remote: &str, launch: LaunchOptions) -> Result<Link> {
        let typed = self.workspace.as_deref().unwrap_or(".".as_ref()).display().to_string();
        let model = self.model().unwrap_or_default();
        let host = Host { launch, workspace: Some(typed.clone()), model, trust: self.trust, ..Host::default() };
        let link = open_local(Host::default())?.open_link(remote, host)?;
        tokio::spawn(tell_of_outages(&link));
        let workspace = match link.resolve_workspace(typed).await {
            Err(error) if error.code == ErrorCode::Unreachable => return Err(error),
            Err(cause) => Err(Error::new(cause.code, text!("remote-workspace-failed", name = remote, cause))),
            resolved => resolved,
        };
        self.connected = Some(Connected { link: link.clone(), workspace });
        Ok(link)
    }

    pub fn workspace(&self) -> Result<String> {
        match &self.connected {
            Some(connected) => connected.workspace.clone(),
            None => workspace_path(self.workspace.as_deref().unwrap_or(".".as_ref())),
        }
    }

    /// With no `--workspace`, a remote works where its login starts. That will not do if it is the home folder.
    pub async fn require_workspace(&self) -> Result<()> {
        let Some(Connected { link, workspace }) = &self.connected else { return Ok(()) };
        let workspace = workspace.clone()?;
        if self.workspace.is_none() && link.resolve_workspace("~".into()).await.is_ok_and(|home| home == workspace) {
            return Err(Error::bad_input(text!("remote-needs-workspace", name = link.name())));
        }
        Ok(())
    }

    /// For commands that cover all workspaces unless one is named.
    pub fn named_workspace(&self) -> Result<Option<String>> {
        self.workspace.as_ref().map(|_| self.workspace()).transpose()
    }

    pub fn model(&self) -> Result<Option<ModelChoice>> {
        parse_choice(self.model.as_deref(), self.base_url.as_deref(), self.protocol)
    }

    pub fn host(&self) -> Result<Host> {
        Ok(Host { workspace: self.workspace().ok(), model: self.model()?, trust: self.trust, ..Host::default() })
    }

    pub fn service(&self) -> Result<Client> {
        self.service_for(self.host()?)
    }

    /// `host` is for an engine in this process. A remote's is open already.
    pub fn service_for(&self, host: Host) -> Result<Client> {
        self.remote_client().map_or_else(|| open_local(host).map(Client::Local), Ok)
    }

    pub fn remote_client(&self) -> Option<Client> {
        self.connected.as_ref().map(|connected| Client::Remote(connected.link.clone()))
    }

    /// Prints `value` under `--json`, and otherwise the text made from it.
    pub fn show<T: Serialize>(&self, value: T, text: impl FnOnce(&T) -> String) -> Result<Exit> {
        if self.json {
            output::json(&value);
        } else if let text = text(&value)
            && !text.is_empty()
        {
            output::line(text);
        }
        Ok(Exit::Done)
    }
}

/// Fails on broken settings.
pub fn open_local(host: Host) -> Result<Service> {
    let service = Service::open(&default_home()?, host)?;
    if let Some(repaired) = service.repair_notice() {
        output::note(repaired);
    }
    service.settings()?;
    Ok(service)
}

/// Says when a link that has worked drops, and when it is back. One that never worked fails the command.
fn tell_of_outages(link: &Link) -> impl Future<Output = ()> + use<> {
    let name = link.name().to_owned();
    let mut was_up = None;
    link.watch(move |state| match (state, was_up) {
        (LinkState::Connected, Some(false)) => {
            was_up = Some(true);
            output::note(text!("link-is-back", name));
        }
        (LinkState::Connected, _) => was_up = Some(true),
        (LinkState::Lost { why } | LinkState::Failed { why, .. }, Some(true)) => {
            was_up = Some(false);
            output::note(why);
        }
        _ => {}
    })
}

/// Parses a flag's value by the name that it has in JSON.
pub fn named<T: DeserializeOwned>(name: &str) -> Result<T, Text> {
    serde_json::from_value(name.to_lowercase().into()).map_err(spelling::explain)
}

pub fn effort(level: &str) -> Result<Effort, Text> {
    named(level).map_err(|_| text!("give-effort"))
}

/// Parses an amount of US dollars.
pub fn dollars(text: &str) -> Result<f64, Text> {
    if text.contains(',') {
        return Err(text!("amount-ambiguous"));
    }
    let amount = text.trim().trim_start_matches('$').parse().ok();
    amount.filter(|amount: &f64| amount.is_finite() && *amount >= 0.0).ok_or_else(|| text!("give-amount"))
}

/// A file that is named on the command line, as the service needs it.
pub fn whole_path(file: &Path) -> Result<String> {
    let path = std::path::absolute(expand_home(file)).map_err(|cause| Error::bad_input(Text::of_error(&cause)))?;
    Ok(path.display().to_string())
}

fn read_text(name: Text, source: std::io::Result<impl Read>) -> Result<String> {
    let text = source.and_then(|source| tiller_io::read_text_limited(source, LONGEST_INPUT));
    let text = text.map_err(|cause| Error::bad_input(text!("text-unreadable", name, cause)))?;
    Ok(text.replace("\r\n", "\n"))
}

pub fn read_file(file: &Path) -> Result<String> {
    read_text(Text::verbatim(file.display().to_string()), File::open(file))
}

pub fn read_stdin() -> Result<String> {
    read_text(text!("standard-input"), Ok(std::io::stdin()))
}

/// Lets the turns that this process has started end, unless it is interrupted first, and then shuts down.
pub async fn finish_unless(service: &Client, interruption: impl Future<Output = ()>) -> Result<Exit> {
    let exit = tokio::select! {
        waited = service.wait_until_idle() => waited.map(|()| Exit::Done)?,
        () = interruption => Exit::Interrupted,
    };
    service.shut_down().await;
    Ok(exit)
}

/// A token that Ctrl-C cancels.
pub fn until_interrupted() -> Result<CancellationToken> {
    let quit = CancellationToken::new();
    let interruption = interruption()?;
    let quitter = quit.clone();
    tokio::spawn(async move {
        interruption.await;
        quitter.cancel();
    });
    Ok(quit)
}

/// Ctrl-C, or the system asking Tiller to end. It listens from the call on, not from the first poll.
pub fn interruption() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::interrupt()).map_err(Error::internal)?,
            signal(SignalKind::terminate()).map_err(Error::internal)?,
        )
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::windows::{ctrl_c, ctrl_close};
        (ctrl_c().map_err(Error::internal)?, ctrl_close().map_err(Error::internal)?)
    };
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
