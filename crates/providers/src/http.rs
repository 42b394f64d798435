//! HTTP clients, made when first needed: loading the system's certificates is slow.

use std::{sync::OnceLock, time::Duration};

use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::Value;
use tiller_http::{client_builder, is_local, read_body};
use tiller_protocol::{Text, text};
use url::Url;

use crate::failure::{Failure, FailureKind};

pub(crate) const JSON_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_ERROR: usize = 64 << 10;
const LARGEST_JSON: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Http {
    /// The clients, by whether the URL is secure and then by whether it is on this machine.
    clients: [[OnceLock<Result<Client, Text>>; 2]; 2],
}

impl Http {
    pub fn client(&self, url: &Url) -> Result<&Client, Failure> {
        let client = &self.clients[usize::from(url.scheme() == "https")][usize::from(is_local(url))];
        let client = client.get_or_init(|| client_builder(url).build().map_err(|error| Failure::from(error).detail));
        client.as_ref().map_err(|cause| Failure::new(FailureKind::Rejected, cause.clone()))
    }

    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
        Ok(self.client(&url)?.request(method, url))
    }
}

pub(crate) fn parse(url: &str) -> Result<Url, Failure> {
    Url::parse(url.trim()).map_err(|_| Failure::new(FailureKind::Rejected, text!("not-a-url", url)))
}

/// Sends a request, and turns any answer but a success into its failure.
pub(crate) async fn send(request: RequestBuilder) -> Result<Response, Failure> {
    let response = request.send().await?;
    if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
}

pub(crate) async fn refusal(mut response: Response) -> Failure {
    let body = read_body(&mut response, LARGEST_ERROR).await.unwrap_or_default().bytes;
    let body = String::from_utf8_lossy(&body);
    Failure::of_response(response.status().as_u16(), response.headers(), &body)
}

/// The whole body of an answer that does not stream.
pub(crate) async fn bytes(request: RequestBuilder) -> Result<Vec<u8>, Failure> {
    let (client, request) = request.build_split();
    let mut request = request?;
    request.timeout_mut().get_or_insert(JSON_TIMEOUT);
    let mut response = send(RequestBuilder::from_parts(client, request)).await?;
    let body = read_body(&mut response, LARGEST_JSON).await?;
    if body.is_cut {
        return Err(Failure::new(FailureKind::NotAnApi, text!("answer-too-large", megabytes = LARGEST_JSON >> 20)));
    }
    Ok(body.bytes)
}

pub(crate) async fn json(request: RequestBuilder) -> Result<Value, Failure> {
    serde_json::from_slice(&bytes(request).await?)
        .map_err(|_| Failure::new(FailureKind::NotAnApi, text!("provider-answer-not-json")))
}
