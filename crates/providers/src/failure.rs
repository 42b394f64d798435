//! Why a request failed, told apart as far as the next move depends on it.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;
use tiller_protocol::{ErrorCode, Text, text};

use crate::wire::LenientJson;

const LONGEST_DETAIL: usize = 600;

const TOO_LONG: &[&str] = &[
    "prompt is too long",
    "input is too long",
    "exceeds the context window",
    "input token count",
    "maximum prompt length",
    "reduce the length of the messages",
    "maximum context length",
    "context window exceeds limit",
    "exceeded model token limit",
    "exceeds the available context size",
    "greater than the context length",
    "context_length_exceeded",
    "exceed context limit",
    "range of input length",
    "too many tokens",
    "token limit exceeded",
];
const NO_QUOTA: &[&str] = &[
    "insufficient_quota",
    "exceeded_current_quota",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
    "billing_hard_limit",
    "billing_error",
    "arrearage",
    "usage limits",
    "perday",
];
const BAD_KEY: &[&str] = &["api key not valid", "api_key_invalid", "incorrect api key"];
const NO_MODEL: &[&str] = &[
    "not found",
    "not_found",
    "not exist",
    "not a valid",
    "invalid model",
    "unknown model",
    "identifier is invalid",
    "decommissioned",
];
const BAD_EFFORT: &[&str] =
    &["effort", "budget_tokens", "adaptive", "thinking level", "thinking budget", "thinking_config", "enable_thinking"];
const BAD_REASONING: &[&str] = &["signature", "thinking", "reasoning", "encrypted"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum FailureKind {
    Unreachable,
    /// A server error, a timeout or a cut stream.
    Outage,
    RateLimit,
    Key,
    NoKey,
    Keychain,
    Quota,
    UnknownModel,
    /// What answered is not this wire's API.
    NotAnApi,
    /// The request has too many tokens.
    TooLong,
    /// The request has too many bytes.
    TooLarge,
    Image,
    /// Reasoning that was sent back.
    Reasoning,
    Effort,
    Rejected,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub kind: FailureKind,
    pub detail: Text,
    /// The server answered 400, and said nothing.
    pub is_wordless: bool,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn new(kind: FailureKind, detail: Text) -> Self {
        Self { kind, detail, is_wordless: false, retry_after: None }
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.kind, FailureKind::Unreachable | FailureKind::Outage | FailureKind::RateLimit)
    }

    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini wraps its errors in a list.
        let json = json.get(0).unwrap_or(&json);
        let mut failure = if body.trim_start().starts_with('<') {
            let kind = match classify(status, "") {
                kind @ (FailureKind::Outage | FailureKind::RateLimit | FailureKind::TooLarge) => kind,
                _ => FailureKind::NotAnApi,
            };
            Self::new(kind, text!("web-page-as-answer", status))
        } else {
            let said = message(json).unwrap_or(body);
            let failure = Self::new(classify(status, &body.to_lowercase()), shorten(&format!("HTTP {status}: {said}")));
            Self { is_wordless: status == 400 && said.trim().is_empty(), ..failure }
        };
        failure.retry_after = retry_after(headers, json);
        failure
    }

    /// The error that a stream's event carries, if it is one.
    pub fn of_event(event: &Value) -> Option<Self> {
        let event = if event["type"] == "response.failed" { &event["response"] } else { event };
        let error = match &event["error"] {
            Value::Null if event["status"] == "failed" => &event["status"],
            Value::Null if event["type"] == "error" || event["object"] == "error" => event,
            Value::Null => return None,
            error => error,
        };
        let whole = error.to_string();
        let words = whole.to_lowercase();
        let given = error["code"].as_u64().filter(|code| (400..600).contains(code));
        let status = given.map_or_else(|| status_by_name(&words), |code| code as u16);
        let detail = shorten(message(event).unwrap_or(&whole));
        Some(Self::new(classify(status, &words), detail))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let kind = match () {
            () if error.is_builder() => FailureKind::Rejected,
            () if error.is_connect() => FailureKind::Unreachable,
            () => FailureKind::Outage,
        };
        // The URL's query may hold a key.
        Self::new(kind, Text::verbatim(tiller_http::root_cause(&error.without_url())))
    }
}

impl From<tiller_protocol::Error> for Failure {
    fn from(error: tiller_protocol::Error) -> Self {
        match error.code {
            ErrorCode::NoKeychain => Self::new(FailureKind::Keychain, error.message),
            _ => Self::new(FailureKind::Rejected, error.message),
        }
    }
}

fn status_by_name(words: &str) -> u16 {
    let names =
        [("rate_limit", 429), ("throttling", 429), ("authentication", 401), ("invalid_", 400), ("validation", 400)];
    names.iter().find(|(name, _)| words.contains(name)).map_or(500, |(_, status)| *status)
}

fn classify(status: u16, words: &str) -> FailureKind {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match status {
        402 => FailureKind::Quota,
        _ if says(NO_QUOTA) => FailureKind::Quota,
        429 => FailureKind::RateLimit,
        401 | 403 => FailureKind::Key,
        _ if says(TOO_LONG) => FailureKind::TooLong,
        // llama.cpp answers 500 to an image that its model cannot read.
        _ if says(&["image input is not supported"]) => FailureKind::Image,
        408 | 409 | 425 | 500.. => FailureKind::Outage,
        _ if says(BAD_KEY) => FailureKind::Key,
        // Before the rest, since a model's name may hold any word.
        _ if says(&["model", "deployment"]) && says(NO_MODEL) => FailureKind::UnknownModel,
        _ if says(&["image", "vision", "multimodal"]) => FailureKind::Image,
        413 => FailureKind::TooLarge,
        _ if says(BAD_EFFORT) => FailureKind::Effort,
        _ if says(BAD_REASONING) => FailureKind::Reasoning,
        200..=399 | 404 | 405 => FailureKind::NotAnApi,
        _ => FailureKind::Rejected,
    }
}

fn message(json: &Value) -> Option<&str> {
    let error = &json["error"];
    let places = [
        // What OpenRouter was told by the provider behind it.
        &error["metadata"]["raw"],
        &error["message"],
        &json["error_description"],
        &json["message"],
        &json["Message"],
        &json["detail"],
        error,
    ];
    places.into_iter().find_map(Value::as_str)
}

/// A server's or a program's own words, as one short line.
pub(crate) fn shorten(text: &str) -> Text {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    Text::verbatim(tiller_secrets::cut::head(&line, LONGEST_DETAIL).trim_end_matches(['.', ':', ' ']))
}

fn retry_after(headers: &HeaderMap, json: &Value) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until = |date: &str| {
        let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(time.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    };
    let googles = || {
        let mut details = json["error"]["details"].items().iter();
        details.find_map(|detail| seconds(detail["retryDelay"].text().strip_suffix('s')?))
    };
    (header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000))
        .or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
        .or_else(|| header("x-ratelimit-reset-after").and_then(seconds))
        .or_else(googles)
}
