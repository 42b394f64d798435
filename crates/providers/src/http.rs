//! HTTP clients, made when first needed: loading the system's certificates is slow.

use std::{sync::OnceLock, time::Duration};

use reqwest::{Client, Method, RequestBuilder, Response, redirect};
use serde_json::Value;
use url::{Host, Url};

use crate::failure::{Failure, Fault};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const JSON_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_ERROR: usize = 64 << 10;
const LARGEST_JSON: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Http {
    /// By whether the URL is secure, then by whether it is on this machine.
    clients: [[OnceLock<Result<Client, String>>; 2]; 2],
}

impl Http {
    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
        let (secure, local) = (url.scheme() == "https", is_local(&url));
        let client = self.clients[usize::from(secure)][usize::from(local)]
            .get_or_init(|| client(secure, local).map_err(|error| Failure::from(error).detail));
        match client {
            Ok(client) => Ok(client.request(method, url)),
            Err(cause) => Err(Failure::new(Fault::Rejected, cause)),
        }
    }
}

fn client(secure: bool, local: bool) -> reqwest::Result<Client> {
    // It fails only when another part of Tiller has already done this.
    #[expect(deprecated, reason = "the other provider is a large C library")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("tiller/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_nodelay(true)
        // A key must not follow a redirect to another host.
        .redirect(redirect::Policy::none());
    if !secure {
        builder = builder.tls_certs_only([]);
    }
    if local {
        builder = builder.no_proxy();
    }
    builder.build()
}

pub(crate) fn parse(url: &str) -> Result<Url, Failure> {
    Url::parse(url.trim()).map_err(|_| Failure::new(Fault::Rejected, format!("`{url}` is not a URL")))
}

pub(crate) fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Sends a request, and turns any answer but a success into its failure.
pub(crate) async fn send(request: RequestBuilder) -> Result<Response, Failure> {
    let response = request.send().await?;
    if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
}

pub(crate) async fn refusal(mut response: Response) -> Failure {
    let body = read(&mut response, LARGEST_ERROR).await.unwrap_or_default();
    let body = String::from_utf8_lossy(&body);
    Failure::of_response(response.status().as_u16(), response.headers(), &body)
}

/// The whole body of an answer that does not stream.
pub(crate) async fn bytes(request: RequestBuilder) -> Result<Vec<u8>, Failure> {
    let (client, request) = request.build_split();
    let mut request = request?;
    request.timeout_mut().get_or_insert(JSON_TIMEOUT);
    read(&mut send(RequestBuilder::from_parts(client, request)).await?, LARGEST_JSON).await
}

pub(crate) async fn json(request: RequestBuilder) -> Result<Value, Failure> {
    serde_json::from_slice(&bytes(request).await?).map_err(|_| Failure::new(Fault::NotAnApi, "the answer is not JSON"))
}

/// Reads a body, or a little more than `limit` bytes of it.
async fn read(response: &mut Response, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    Ok(body)
}
