//! The web: pages, searches and a browser. All of it goes through the sandbox's own proxy, so the
//! host rules hold for every redirect and for all that a page loads.

mod browser;
mod devtools;
mod fetch;
mod search;

use std::net::{Ipv4Addr, SocketAddr};

use tiller_sandbox::{Decide, Environment, HostVerdict};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

pub use self::{
    browser::{BROWSERS, Browser},
    fetch::fetch,
    search::Search,
};
use crate::http;

/// The proxy, on loopback until this is dropped.
pub struct Gateway {
    address: SocketAddr,
    decide: Decide,
    _server: AbortOnDropHandle<()>,
}

impl Gateway {
    pub async fn open(environment: &Environment, decide: Decide) -> Result<Self, String> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(|cause| cause.to_string())?;
        let address = listener.local_addr().map_err(|cause| cause.to_string())?;
        let server = tokio::spawn(tiller_sandbox::serve_proxy(listener, environment, decide.clone()));
        Ok(Self { address, decide, _server: AbortOnDropHandle::new(server) })
    }

    /// Asked ahead of the proxy, so that a refusal keeps its reason and a person's thinking times nothing out.
    async fn admit(&self, url: &Url) -> Result<(), String> {
        let (host, port) = http::address(url);
        match (self.decide)(host, port).await {
            HostVerdict::Refuse(why) => Err(format!("{} is not allowed. {why}", url.authority())),
            HostVerdict::Allow | HostVerdict::AllowNamed | HostVerdict::Redirect(_) => Ok(()),
        }
    }

    async fn client(&self, url: &Url) -> Result<reqwest::Client, String> {
        self.admit(url).await?;
        let proxy = reqwest::Proxy::all(format!("http://{}", self.address)).map_err(http::explain)?;
        Ok(tiller_http::client_builder(url).proxy(proxy).build().map_err(http::explain)?)
    }
}
