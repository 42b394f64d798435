//! The broker: does outside the sandbox what a shim asks for, as far as the command's authority agrees.
//!
//! Any process of the command can pose as a shim, so nothing that one sends is passed on as it came.

mod credentials;
mod forge;
mod http;
mod link;
mod sign;
mod transport;

use std::{io, path::Path};

use hyper::body::Incoming;
use tokio::net::TcpStream;

use self::link::Link;
pub(crate) use super::wire::HOST;
use super::{
    Need, config,
    outside::Outside,
    wire::{Reply, Request, Service},
};
use crate::{
    Environment, Monitor, Policy, Refusal,
    policy::{Layout, resolve},
};

const NO_AUTHORITY: &str = "This command may not use the person's credentials.";

/// Serves one sandbox.
pub(crate) struct Broker {
    /// The person's, with their credentials.
    environment: Environment,
    policy: Policy,
    served: http::Served,
}

/// One shim's request, while it is served.
struct Call<'a> {
    link: &'a mut Link,
    outside: Outside,
    monitor: &'a Monitor,
    folder: &'a Path,
    protocol: Option<&'a str>,
}

impl Broker {
    pub fn new(environment: &Environment, policy: &Policy) -> Self {
        Self { environment: environment.clone(), policy: policy.clone(), served: http::Served::default() }
    }

    pub async fn serve_shim(&self, stream: TcpStream, monitor: &Monitor) -> io::Result<()> {
        let mut link = Link::new(stream);
        let request = link.receive().await?.parse()?;
        let reply = match self.answer(&mut link, request, monitor).await {
            Ok(reply) => reply,
            Err(error) if link.is_closed() => return Err(error),
            Err(error) => {
                monitor.note(Refusal::Git(error.to_string()));
                Reply::Refused(error.to_string())
            }
        };
        link.finish(reply).await
    }

    /// Serves git's own HTTP helper, which a shim has sent to a repository that is being served.
    pub async fn serve_http(&self, request: hyper::Request<Incoming>) -> hyper::Response<reqwest::Body> {
        self.served.answer(request).await
    }

    async fn answer(&self, link: &mut Link, request: Request, monitor: &Monitor) -> io::Result<Reply> {
        let Request { folder, protocol, service } = request;
        let protocol = protocol.filter(|protocol| matches!(protocol.as_str(), "version=1" | "version=2"));
        let outside = Outside::new(&self.environment, &self.policy)?;
        let call = Call { link, outside, monitor, folder: &folder, protocol: protocol.as_deref() };
        match service {
            Service::Ssh { login, port, command } => call.ssh(&login, port, &command).await,
            Service::Local { direction, path } => call.local(direction, &path).await,
            Service::Http { direction, url, may_ask } => call.http(&self.served, direction, &url, may_ask).await,
            Service::Sign { format, key } => call.sign(format, &key).await,
            Service::Forge { program, arguments, files } => call.forge(program, arguments, &files).await,
            Service::Config { path } => call.store_config(&path).await,
        }
    }
}

impl Call<'_> {
    async fn authorize(&mut self, need: &Need) -> io::Result<()> {
        let authority = self.monitor.authority.as_ref().ok_or_else(|| io::Error::other(NO_AUTHORITY))?;
        let _stopped = self.monitor.clock.stop();
        self.link.while_open(authority.authorize(need)).await?.map_err(io::Error::other)
    }

    /// Stores a config that a shim sends, on a system where git's own rename cannot be intercepted.
    async fn store_config(self, path: &Path) -> io::Result<Reply> {
        let new = self.link.receive_all(config::LARGEST as usize).await?;
        let policy = self.outside.policy.clone();
        let path = path.to_owned();
        let store = move || {
            let layout = Layout::of(&policy);
            let path = resolve(&path).filter(|path| config::is_protected(&layout, path));
            let path = path.ok_or_else(|| io::Error::other("Git's config cannot be changed here."))?;
            config::store(&policy, &path, new).map_err(|failure| io::Error::other(failure.describe(&path)))
        };
        tokio::task::spawn_blocking(store).await??;
        Ok(Reply::Exited(0))
    }
}
