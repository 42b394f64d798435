//! What every HTTP client in Tiller shares: safe defaults, bounded bodies, server-sent events and OAuth's transport.
//!
//! It serves nothing, decides nothing about which hosts may be reached, and words no errors for a person.

pub mod oauth;
pub mod sse;

use std::{error::Error, time::Duration};

use reqwest::{Client, ClientBuilder, Response, redirect};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Starts a client for `url` and others of its scheme. It follows no redirect, since a credential would go along.
pub fn client_builder(url: &Url) -> ClientBuilder {
    // This fails only when the provider is installed already.
    #[expect(deprecated, reason = "the other provider is a large C library")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("tiller/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none());
    if url.scheme() != "https" {
        // Loading the system's certificates is slow.
        builder = builder.tls_certs_only([]);
    }
    if is_local(url) { builder.no_proxy() } else { builder }
}

/// Whether the URL names this machine's loopback.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The start of a response's body.
#[derive(Default)]
pub struct BoundedBody {
    pub bytes: Vec<u8>,
    /// The body went on past the limit.
    pub is_cut: bool,
}

/// Reads at most `limit` bytes of a body.
pub async fn read_body(response: &mut Response, limit: usize) -> reqwest::Result<BoundedBody> {
    let mut bytes = Vec::new();
    while bytes.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    let is_cut = bytes.len() > limit;
    bytes.truncate(limit);
    Ok(BoundedBody { bytes, is_cut })
}

/// The innermost cause of an error, which is the telling one for a failed request.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
