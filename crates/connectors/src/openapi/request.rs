//! From a tool's arguments to the request, which is shown exactly as it is then sent.

use std::{fmt, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{
    Client, Method, RequestBuilder, StatusCode,
    header::{CONTENT_TYPE, HeaderName, HeaderValue, LOCATION},
    multipart,
};
use serde_json::{Map, Value};
use url::Url;

use super::{
    Credentials,
    grant::Grant,
    operation::{BODY, FORM, Location, Operation, Payload},
    security::Scheme,
    style::{Style, encode, text},
};
use crate::{Reply, http};

const LONGEST_REPLY: usize = 256 << 10;

#[derive(Clone)]
pub struct Request {
    method: Method,
    pub(super) url: Url,
    headers: Vec<(String, String)>,
    cookies: Vec<String>,
    body: Option<Body>,
    security: Vec<Vec<Scheme>>,
    /// Added as it is sent, and never shown.
    pub(super) credentials: Credentials,
}

#[derive(Clone)]
enum Body {
    Whole(String),
    /// Text, or a `data:` URL.
    Raw(String),
    /// Each field's name and value, and whether it is a file.
    Parts(Vec<(String, String, bool)>),
}

impl Request {
    pub(super) fn new(
        operation: &Operation,
        base: &Url,
        arguments: &Map<String, Value>,
        credentials: Credentials,
    ) -> Result<Self, String> {
        check(operation, arguments)?;
        let template = operation.path.split('#').next().unwrap_or_default();
        let (path, fixed_query) = template.split_once('?').unwrap_or((template, ""));
        let mut path = path.to_owned();
        let mut headers = Vec::new();
        let mut cookies = Vec::new();
        let mut query = vec![base.query().unwrap_or_default().to_owned(), fixed_query.to_owned()];
        for parameter in &operation.parameters {
            let Some(value) = arguments.get(&parameter.argument).filter(|value| !value.is_null()) else { continue };
            let name = &parameter.name;
            let style = parameter.style;
            match parameter.place {
                Location::Path => match style.in_path(name, value) {
                    text if text.is_empty() => return Err(format!("`{name}` is empty, and the path needs it.")),
                    text => path = path.replace(&format!("{{{name}}}"), &text),
                },
                Location::Query => query.extend(style.pairs(name, value)),
                Location::Header => headers.push((name.clone(), style.in_header(value))),
                Location::Cookie => cookies.extend(style.pairs(name, value)),
            }
        }
        if path.split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err("A value in the path cannot be `.` or `..`, which would name another operation.".into());
        }
        query.retain(|pair| !pair.is_empty());
        let mut url = base.clone();
        url.set_path(&format!("{}/{}", base.path().trim_end_matches('/'), path.trim_start_matches('/')));
        url.set_query(Some(query.join("&").as_str()).filter(|query| !query.is_empty()));

        let given = arguments.get(BODY).filter(|body| !body.is_null());
        let body =
            operation.payload.as_ref().zip(given).map(|(payload, given)| Body::new(payload, given, &mut headers));
        let body = body.transpose()?;
        headers.iter().try_for_each(|(name, value)| header(name, value).map(drop))?;
        let method = operation.method.clone();
        let security = operation.security.clone();
        Ok(Self { method, url, headers, cookies, body, security, credentials })
    }

    pub fn only_reads(&self) -> bool {
        self.method.is_safe()
    }

    /// Where its token is to come from, if it needs one that Tiller obtains.
    pub(super) fn grant(&self) -> Option<Arc<Grant>> {
        let is_awaited = self.credentials.apply(&self.security).iter().any(|(_, value)| value.is_none());
        self.credentials.grant.clone().filter(|_| is_awaited)
    }

    pub(super) fn bearing(&self, token: &str) -> Self {
        let mut request = self.clone();
        request.credentials.token = Some(token.into());
        request
    }

    pub(super) async fn send(self, client: &Client, patience: Duration) -> Result<(StatusCode, Reply), String> {
        let credentials = self.credentials.clone();
        let origin = self.url.origin().ascii_serialization();
        let exchange = async {
            let response = self.build(client)?.timeout(patience).send().await.map_err(http::explain)?;
            let status = response.status();
            let location = response.headers().get(LOCATION).cloned();
            Ok::<_, String>((status, location, http::Body::read(response, LONGEST_REPLY).await?))
        };
        let (status, location, body) =
            exchange.await.map_err(|why| credentials.redact(format!("The request to {origin} failed: {why}.")))?;
        let mut lines = Vec::new();
        let mut images = Vec::new();
        if !status.is_success() || body.bytes.is_empty() {
            lines.push(format!("HTTP {status}"));
            lines.extend(location.and_then(|to| Some(format!("Location: {}", to.to_str().ok()?))));
        }
        if body.is_text() || !status.is_success() {
            lines.push(body.text());
        } else {
            lines.push(format!("[{} bytes of {}]", body.bytes.len(), body.essence()));
            if body.essence().starts_with("image/") && !body.is_cut {
                images.push((body.essence().to_owned(), body.bytes));
            }
        }
        lines.extend(
            body.is_cut.then(|| format!("[The reply is cut off at {} KB. Ask for less.]", LONGEST_REPLY >> 10)),
        );
        let text = credentials.redact(lines.join("\n").trim_end().into());
        Ok((status, Reply { text, images, is_error: !status.is_success() }))
    }

    fn build(self, client: &Client) -> Result<RequestBuilder, String> {
        let Self { method, mut url, mut headers, mut cookies, body, security, credentials } = self;
        for (Scheme { place, field, .. }, value) in credentials.apply(&security) {
            let Some(value) = value else { continue };
            match place {
                Location::Query => _ = url.query_pairs_mut().append_pair(field, &value),
                Location::Cookie => cookies.push(format!("{field}={value}")),
                _ => headers.push((field.clone(), value)),
            }
        }
        headers.extend((!cookies.is_empty()).then(|| ("Cookie".into(), cookies.join("; "))));
        let needs_length = matches!(method, Method::POST | Method::PUT | Method::PATCH);
        let headers = headers.iter().map(|(name, value)| header(name, value)).collect::<Result<_, String>>()?;
        let request = client.request(method, url).header("Accept", "application/json, */*;q=0.8").headers(headers);
        Ok(match body {
            None if needs_length => request.header("Content-Length", 0),
            None => request,
            Some(Body::Whole(text)) => request.body(text),
            Some(Body::Raw(text)) => request.body(File::of(&text).bytes),
            Some(Body::Parts(parts)) => {
                let mut form = multipart::Form::new();
                for (field, value, is_file) in parts {
                    let part = if is_file { File::of(&value).part(&field)? } else { multipart::Part::text(value) };
                    form = form.part(field, part);
                }
                request.multipart(form)
            }
        })
    }
}

fn check(operation: &Operation, arguments: &Map<String, Value>) -> Result<(), String> {
    if let Some(unknown) = arguments.keys().find(|name| !operation.properties.contains_key(*name)) {
        let known: Vec<_> = operation.properties.keys().map(String::as_str).collect();
        return Err(format!("There is no argument `{unknown}`. The arguments are: {}.", known.join(", ")));
    }
    match operation.required.iter().find(|name| arguments.get(*name).is_none_or(Value::is_null)) {
        Some(missing) => Err(format!("The argument `{missing}` is required. Nothing was sent.")),
        None => Ok(()),
    }
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let parsed = name.parse().ok().zip(value.parse().ok());
    parsed.ok_or_else(|| format!("The header `{name}` cannot hold a line break or another control character."))
}

impl Body {
    fn new(payload: &Payload, given: &Value, headers: &mut Vec<(String, String)>) -> Result<Self, String> {
        let fields = || {
            let fields = given.as_object().ok_or("`body` must be an object of the form's fields.")?;
            Ok::<_, String>(fields.iter().filter(|(_, value)| !value.is_null()))
        };
        let (media_type, body) = match payload {
            Payload::Json(media_type) => (media_type.as_str(), Self::Whole(given.to_string())),
            Payload::Raw(media_type) => (media_type.as_str(), Self::Raw(text(given))),
            Payload::Form(styles) => {
                let style = |name| styles.get(name).copied().unwrap_or_else(|| Style::of(&Value::Null, true, false));
                let pairs: Vec<_> = fields()?.flat_map(|(name, value)| style(name).pairs(name, value)).collect();
                (FORM, Self::Whole(pairs.join("&")))
            }
            Payload::Multipart(files) => {
                let parts = fields()?.flat_map(|(name, value)| {
                    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                    values.iter().map(|value| (name.clone(), text(value), files.contains(name)))
                });
                return Ok(Self::Parts(parts.collect()));
            }
        };
        headers.push((CONTENT_TYPE.to_string(), media_type.into()));
        Ok(body)
    }
}

struct File<'a> {
    bytes: Vec<u8>,
    media_type: &'a str,
    name: Option<&'a str>,
}

impl<'a> File<'a> {
    fn of(value: &'a str) -> Self {
        let inline = || {
            let (head, data) = value.strip_prefix("data:")?.split_once(";base64,")?;
            let (media_type, name) = head.split_once(";name=").map_or((head, None), |(kind, name)| (kind, Some(name)));
            Some(Self { bytes: BASE64_STANDARD.decode(data.trim()).ok()?, media_type, name })
        };
        inline().unwrap_or_else(|| Self { bytes: value.into(), media_type: "application/octet-stream", name: None })
    }

    fn part(self, field: &str) -> Result<multipart::Part, String> {
        let part = multipart::Part::bytes(self.bytes).file_name(self.name.unwrap_or(field).to_owned());
        part.mime_str(self.media_type).map_err(|_| format!("`{}` is not a media type", self.media_type))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.method, self.url)?;
        self.headers.iter().try_for_each(|(name, value)| write!(out, "\n{name}: {value}"))?;
        self.cookies.iter().try_for_each(|cookie| write!(out, "\ncookie: {cookie}"))?;
        let secrets = self.credentials.apply(&self.security);
        secrets.iter().try_for_each(|(scheme, _)| write!(out, "\n{}: [the credential]", scheme.field))?;
        match &self.body {
            None => Ok(()),
            Some(Body::Whole(text) | Body::Raw(text)) => write!(out, "\n\n{text}"),
            Some(Body::Parts(parts)) => {
                writeln!(out, "\ncontent-type: multipart/form-data")?;
                parts.iter().try_for_each(|(field, value, _)| write!(out, "\n{}={value}", encode(field)))
            }
        }
    }
}
