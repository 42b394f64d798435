//! The one way out of a sandbox: it asks, and then connects. Clients come by HTTP's proxy protocol, or are intercepted.

mod address;
mod connection;
mod hop;
mod route;
mod target;
mod upstream;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

pub use self::address::{is_loopback, may_connect, may_resolve_to};
pub(crate) use self::{target::Target, upstream::Upstream};
use crate::Monitor;

/// The hosts that the public package registries serve from.
pub const REGISTRIES: &[&str] = &[
    "crates.io",
    "index.crates.io",
    "static.crates.io",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "jsr.io",
    "npm.jsr.io",
    "pypi.org",
    "files.pythonhosted.org",
    "conda.anaconda.org",
    "proxy.golang.org",
    "sum.golang.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "rubygems.org",
    "index.rubygems.org",
    "api.nuget.org",
    "repo.packagist.org",
    "repo.hex.pm",
    "pub.dev",
];

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Makes the connections of one sandbox, or of one browser.
pub(crate) struct Proxy {
    pub upstream: Upstream,
    /// The registries in the person's own settings, which count as named.
    pub mirrors: Vec<Target>,
    /// Where the sandbox has a loopback of its own: connects to a port of that.
    pub dial_inside: Option<Dial>,
    #[cfg(unix)]
    pub broker: Option<crate::git::broker::Broker>,
}

type Dial = Box<dyn Fn(u16) -> BoxFuture<'static, io::Result<TcpStream>> + Send + Sync>;

/// The answer to a command that wants to reach a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostVerdict {
    /// Connect, if the host has a public address.
    Allow,
    /// The person named this very host, so a private or loopback address will do too.
    AllowNamed,
    /// The server is a sandbox's own, and has been opened at this address.
    Redirect(SocketAddr),
    /// The connection fails, and the command's monitor notes this reason.
    Refuse(String),
}

/// A program outside every sandbox that listens on a loopback port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalServer {
    /// The program's name. `None` where the system does not tell, as for another user's.
    pub program: Option<String>,
}

/// Judges the host (lower case; an IPv6 address without brackets) and port of a connection, which waits for the answer.
/// Several calls may be open at once, for one host too, and a call is dropped when its client hangs up.
pub type Decide = Arc<dyn Fn(String, u16) -> BoxFuture<'static, HostVerdict> + Send + Sync>;

/// Refuses every connection.
pub(crate) fn offline() -> Decide {
    Arc::new(|_, _| Box::pin(async { HostVerdict::Refuse("This command has no network.".into()) }))
}

/// Serves the same proxy to a client outside any sandbox, such as a browser, until it is dropped.
pub fn serve_proxy(
    listener: TcpListener,
    environment: &crate::Environment,
    decide: Decide,
) -> impl Future<Output = ()> + use<> {
    let proxy = Arc::new(Proxy {
        upstream: Upstream::new(environment, None),
        mirrors: Vec::new(),
        dial_inside: None,
        #[cfg(unix)]
        broker: None,
    });
    let monitor = Arc::new(Monitor::unwatched(decide));
    accept_each(listener, move |client| proxy.clone().serve(client, monitor.clone()))
}

/// More wait their turn, so that a command cannot use up Tiller's descriptors.
const MOST_CONNECTIONS: usize = 256;

/// Serves each connection in a task of its own. Dropping the future ends them all.
pub(crate) async fn accept_each<F>(listener: TcpListener, serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    _ = stream.set_nodelay(true);
                    connections.spawn(serve(stream));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            },
            Some(served) = connections.join_next() => {
                if let Ok(Err(error)) = served {
                    tracing::debug!(%error, "a connection broke");
                }
            }
        }
    }
}
