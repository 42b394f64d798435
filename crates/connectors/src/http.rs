//! Requests and their failures in words, for all connectors.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response, header::CONTENT_TYPE, redirect::Policy};
use tiller_http::{BoundedBody, client_builder, read_body, root_cause};
use tiller_protocol::{Text, text};
use url::Url;

pub(crate) const MOST_REDIRECTS: usize = 10;

pub(crate) fn client(url: &Url) -> Result<Client, Text> {
    client_builder(url).build().map_err(explain)
}

pub(crate) fn builder_within_origin(url: &Url) -> ClientBuilder {
    let origin = url.origin();
    client_builder(url).redirect(Policy::custom(move |attempt| {
        let goes_on = attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS;
        if goes_on { attempt.follow() } else { attempt.stop() }
    }))
}

pub fn parse_url(text: &str) -> Result<Url, Text> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| text!("not-an-http-url", text))
}

/// The host and port as host rules see them.
pub fn address(url: &Url) -> (String, u16) {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.');
    (host.into(), url.port_or_known_default().unwrap_or_default())
}

/// The cause of a failed request. It leaves out the URL, whose query may hold a key.
pub(crate) fn explain(error: reqwest::Error) -> Text {
    if error.is_timeout() { text!("answer-timed-out") } else { Text::verbatim(root_cause(&error.without_url())) }
}

/// The start of a response's body.
pub(crate) struct Body {
    pub bytes: Vec<u8>,
    pub is_cut: bool,
    pub media_type: Option<mime::Mime>,
}

impl Body {
    pub async fn read(mut response: Response, limit: usize) -> Result<Self, Text> {
        let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse().ok());
        let BoundedBody { bytes, is_cut } = read_body(&mut response, limit).await.map_err(explain)?;
        Ok(Self { bytes, is_cut, media_type })
    }

    pub fn essence(&self) -> &str {
        self.media_type.as_ref().map_or("", mime::Mime::essence_str)
    }

    pub fn is_text(&self) -> bool {
        let kind = self.essence();
        kind.is_empty()
            || kind.starts_with("text/")
            || ["json", "jsonl", "xml", "yaml", "javascript", "urlencoded"].iter().any(|end| kind.ends_with(end))
    }

    pub fn text(&self) -> String {
        let charset = self.media_type.as_ref().and_then(|media_type| media_type.get_param(mime::CHARSET));
        let encoding = charset.and_then(|name| encoding_rs::Encoding::for_label(name.as_str().as_bytes()));
        let text = encoding.unwrap_or(encoding_rs::UTF_8).decode(&self.bytes).0;
        // The last word of a body that was cut may be part of a secret.
        tiller_secrets::cut::head(&text, text.len().saturating_sub(self.is_cut.into())).into()
    }
}

/// Sends a request to a service that answers in JSON. A refusal names its status and what it said.
pub(crate) async fn json(request: reqwest::RequestBuilder) -> Result<serde_json::Value, Text> {
    let body = succeed(request).await?;
    serde_json::from_slice(&body.bytes).map_err(|_| text!("response-not-json"))
}

pub(crate) async fn succeed(request: reqwest::RequestBuilder) -> Result<Body, Text> {
    let response = request.send().await.map_err(explain)?;
    let status = response.status();
    let body = Body::read(response, 4 << 20).await?;
    if status.is_success() {
        return Ok(body);
    }
    Err(text!("http-status", status, text = crate::shorten(body.text().trim(), 300)))
}

/// Posts JSON to a webhook. Any status but a success is a failure.
pub async fn post(url: &str, payload: &serde_json::Value, patience: Duration) -> Result<(), Text> {
    let url = parse_url(url)?;
    succeed(client(&url)?.post(url).json(payload).timeout(patience)).await.map(drop)
}
