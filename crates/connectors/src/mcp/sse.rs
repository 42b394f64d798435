//! MCP's older HTTP+SSE transport, as the pipes of a program: a line written is posted, and an event is a line to read.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::BoxStream};
use reqwest::{
    Client, RequestBuilder, StatusCode,
    header::{ACCEPT, AUTHORIZATION, HeaderMap},
};
use rmcp::transport::auth::AuthClient;
use serde_json::{Value, json};
use tiller_http::sse;
use tiller_protocol::text;
use tiller_sandbox::Pipes;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream},
    task::JoinSet,
};
use url::Url;

use super::Failure;
use crate::{Log, http};

/// How long to wait for the first event, which names the address to post to.
const FIRST_EVENT_TIMEOUT: Duration = Duration::from_secs(10);
const BUFFER: usize = 64 << 10;

pub(super) struct SseClient {
    pub client: Client,
    pub headers: HeaderMap,
    pub signed_in: Option<AuthClient<Client>>,
    pub log: Log,
}

impl SseClient {
    /// The connection lasts until the pipes are dropped, or the server ends its stream.
    pub async fn open(self, url: &Url) -> Result<Pipes, Failure> {
        let request = self.signed(self.client.get(url.clone()).header(ACCEPT, "text/event-stream")).await;
        let response = request.send().await.map_err(http::explain)?;
        match response.status() {
            StatusCode::UNAUTHORIZED => return Err(Failure::unauthorised(self.headers.contains_key(AUTHORIZATION))),
            status if !status.is_success() => return Err(text!("spec-server-status", status).into()),
            _ => {}
        }
        let mut events = sse::events(response.bytes_stream()).boxed();
        let greeting =
            tokio::time::timeout(FIRST_EVENT_TIMEOUT, events.next()).await.ok().flatten().and_then(Result::ok);
        let named =
            greeting.filter(|event| event.name == "endpoint").and_then(|event| url.join(event.data.trim()).ok());
        // The credential would go along to any other origin.
        let endpoint = named.filter(|endpoint| endpoint.origin() == url.origin());
        let endpoint = endpoint.ok_or_else(|| text!("stream-without-endpoint"))?;

        let (near, far) = tokio::io::duplex(BUFFER);
        tokio::spawn(Arc::new(self).relay(endpoint, events, far));
        let (output, input) = tokio::io::split(near);
        Ok(Pipes { input: Box::new(input), output: Box::new(output) })
    }

    async fn relay(
        self: Arc<Self>,
        endpoint: Url,
        mut events: BoxStream<'static, Result<sse::Event, sse::Error<reqwest::Error>>>,
        far: DuplexStream,
    ) {
        let (from_tiller, mut to_tiller) = tokio::io::split(far);
        let mut lines = BufReader::new(from_tiller).lines();
        let mut posts = JoinSet::new();
        loop {
            let message = tokio::select! {
                line = lines.next_line() => {
                    let Ok(Some(line)) = line else { return };
                    let message: Value = serde_json::from_str(&line).unwrap_or_default();
                    let is_request = message.get("id").and(message.get("method")).is_some();
                    let post = self.clone().post(endpoint.clone(), message);
                    // A server may hold a request until it has the answer, and a notification must keep its place.
                    if is_request {
                        posts.spawn(post);
                    } else {
                        tokio::time::timeout(FIRST_EVENT_TIMEOUT, post).await.ok();
                    }
                    None
                }
                event = events.next() => match event {
                    Some(Ok(event)) => (event.name == "message").then(|| event.data.replace('\n', " ")),
                    Some(Err(error @ sse::Error::TooLarge)) => {
                        return self.log.line(&format!("[Tiller] The connection was closed: {error}."));
                    }
                    Some(Err(sse::Error::Transport(_))) | None => return,
                },
                Some(refusal) = posts.join_next() => refusal.ok().flatten(),
            };
            if let Some(message) = message
                && to_tiller.write_all((message + "\n").as_bytes()).await.is_err()
            {
                return;
            }
        }
    }

    /// The answer comes on the stream. If the message did not arrive, this gives an error in its place.
    async fn post(self: Arc<Self>, endpoint: Url, message: Value) -> Option<String> {
        let why = http::succeed(self.signed(self.client.post(endpoint).json(&message)).await).await.err()?;
        Some(
            json!({"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32603, "message": why.english()}})
                .to_string(),
        )
    }

    async fn signed(&self, request: RequestBuilder) -> RequestBuilder {
        let request = request.headers(self.headers.clone());
        match &self.signed_in {
            Some(signed_in) if let Ok(token) = signed_in.get_access_token().await => request.bearer_auth(token),
            _ => request,
        }
    }
}
