use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use serde_json::json;
use tiller_protocol::{
    Error, InstallRemote, Nothing, RemoteHost, RemoteOperations, RemoteRef, RemoteSettings, Result, SaveRemote, text,
};

use crate::{
    Exit,
    context::{Client, Flags, whole_path},
    output::{self, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// Add a machine. Other commands then take `--remote NAME`
    Add(Add),
    /// List them
    List,
    /// Forget one. Its sessions stay on that machine
    Remove { name: String },
    /// Install this version of Tiller there, or update it
    Install {
        name: String,
        /// The address or the folder of a release's files [default: this release, or this very program]
        #[arg(long, value_name = "URL|DIR")]
        release: Option<String>,
    },
    /// Choose whose model keys it uses
    Keys {
        name: String,
        #[arg(value_enum)]
        source: KeySource,
    },
    /// What a client starts on this machine: it joins standard I/O to an engine
    #[command(hide = true)]
    Serve { engine: String },
    /// What `serve` starts in the background
    #[command(hide = true)]
    Engine { engine: String },
}

#[derive(Args)]
#[command(group = ArgGroup::new("route").args(["ssh", "wsl", "command"]).required(true))]
pub struct Add {
    name: String,
    /// A host of your ssh config, USER@HOST or ssh://USER@HOST:PORT
    #[arg(long, value_name = "DESTINATION", allow_hyphen_values = true)]
    ssh: Option<String>,
    /// A distribution of WSL 2
    #[arg(long, value_name = "DISTRIBUTION")]
    wsl: Option<String>,
    /// Whatever starts `tiller` there, such as `docker exec -i box tiller`
    #[arg(long, value_name = "LINE")]
    command: Option<String>,
    /// Lend it this machine's model keys, into memory alone
    #[arg(long)]
    lend_keys: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum KeySource {
    /// That machine's own
    Own,
    /// This machine's, lent into memory alone
    Lent,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let said = match self {
            Self::Serve { engine } => return served::relay(&engine).await,
            Self::Engine { engine } => return served::run_engine(&engine).await,
            Self::List => return list(&flags).await,
            Self::Add(Add { name, ssh, wsl, command, lend_keys }) => {
                let settings = RemoteSettings { ssh, wsl, command, lend_keys };
                flags.service()?.remote_save(SaveRemote { remote: name.clone(), settings, replace: false }).await?;
                text!("remote-added", name)
            }
            Self::Remove { name } => {
                flags.service()?.remote_remove(RemoteRef { remote: name.clone() }).await?;
                text!("remote-removed", name)
            }
            Self::Install { name, release } => {
                let locate =
                    |release: String| if release.contains("://") { Ok(release) } else { whole_path(release.as_ref()) };
                let install = InstallRemote { remote: name.clone(), release: release.map(locate).transpose()? };
                flags.service()?.remote_install(install).await?;
                text!("remote-installed", name, version = tiller_remote::VERSION)
            }
            Self::Keys { name, source } => {
                set_lending(&flags.service()?, &name, source == KeySource::Lent).await?;
                if source == KeySource::Lent { text!("remote-keys-lent", name) } else { text!("remote-keys-own", name) }
            }
        };
        output::note(said);
        flags.show((), |()| String::new())
    }
}

async fn list(flags: &Flags) -> Result<Exit> {
    let remotes = flags.service()?.remote_list(Nothing {}).await?;
    let entry = |RemoteHost { name, settings: RemoteSettings { ssh, wsl, command, lend_keys }, .. }: &RemoteHost| json!({"name": name, "ssh": ssh, "wsl": wsl, "command": command, "lend_keys": lend_keys});
    let row = |RemoteHost { name, settings, .. }: &RemoteHost| {
        let routes = [("ssh ", &settings.ssh), ("wsl ", &settings.wsl), ("", &settings.command)];
        let route = routes.iter().find_map(|(kind, target)| Some(format!("{kind}{}", target.as_ref()?)));
        [name.clone(), if settings.lend_keys { "lent" } else { "own" }.into(), route.unwrap_or_default()]
    };
    flags.show(remotes.iter().map(entry).collect::<Vec<_>>(), |_| {
        table(
            ["remote", "keys", "reached by"],
            remotes.iter().map(row),
            "No remotes. Add one: tiller remote add NAME --ssh HOST",
        )
    })
}

async fn set_lending(service: &Client, name: &str, lend_keys: bool) -> Result<()> {
    let found = service.remote_list(Nothing {}).await?.into_iter().find(|remote| remote.name == name);
    let settings = found.ok_or_else(|| Error::not_found(text!("no-such-remote", name)))?.settings;
    let settings = RemoteSettings { lend_keys, ..settings };
    service.remote_save(SaveRemote { remote: name.into(), settings, replace: true }).await
}

/// This machine as another's remote.
#[cfg(unix)]
mod served {
    use tiller_protocol::Result;
    use tiller_servers::remote;
    use tiller_service::default_home;

    use crate::{Exit, context::until_interrupted};

    pub async fn relay(engine: &str) -> Result<Exit> {
        remote::relay(&default_home()?, engine).await.and(Ok(Exit::Done))
    }

    pub async fn run_engine(engine: &str) -> Result<Exit> {
        remote::run_engine(&default_home()?, engine, until_interrupted()?).await.and(Ok(Exit::Done))
    }
}

#[cfg(not(unix))]
mod served {
    use tiller_protocol::{Error, Result, text};

    pub use self::relay as run_engine;
    use crate::Exit;

    pub async fn relay(_engine: &str) -> Result<Exit> {
        Err(Error::bad_input(text!("windows-is-no-remote")))
    }
}
