//! Swagger 2.0 and OpenAPI 3.0 and 3.1 as tools: one for each path and method.

mod document;
mod grant;
mod operation;
mod request;
mod schema;
mod security;
mod style;
mod syntax;

use std::{collections::HashMap, path::Path, time::Duration};

use parking_lot::Mutex;
use reqwest::{Client, ClientBuilder, Identity, Method, StatusCode};
use serde_json::{Map, Value, json};
use tiller_http::oauth::Transport;
use tiller_protocol::{Text, text};
use url::{Origin, Url};

use self::{
    document::Document,
    operation::{BYTES, Declared, Payload},
    schema::Definitions,
};
pub use self::{operation::Operation, request::Request, security::Credentials};
use crate::{
    LONGEST_NAME, Reply, ToolInfo, http,
    json::{items, word},
    shorten, unique_names,
};

const METHODS: &[&str] = &["get", "put", "post", "delete", "options", "head", "patch", "trace"];

/// An operation is kept if it matches one entry of each list that is not empty.
#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub tags: Vec<String>,
    pub methods: Vec<String>,
    /// Each path stands for itself and all below it.
    pub paths: Vec<String>,
}

pub struct Api {
    pub operations: Vec<Operation>,
    /// The operations that could not be converted, each with the cause.
    pub skipped: Vec<Text>,
    definitions: Definitions,
    location: Url,
    base_url: Option<Url>,
    /// The client's certificate, for mutual TLS.
    identity: Option<Identity>,
    /// The clients, by origin and by whether they follow redirects, which only reads do.
    clients: Mutex<HashMap<(Origin, bool), Client>>,
}

impl Api {
    /// `spec` is a file or a URL. `base_url` replaces the spec's servers and base path.
    pub async fn load(spec: &str, base_url: Option<&str>, filter: &Filter) -> Result<Self, Text> {
        let base_url = base_url.map(http::parse_url).transpose()?;
        let refuse = |why: Text| text!("spec-unusable", spec, why);
        let document = Document::load(spec).await.map_err(refuse)?;
        let version = style::text(document.root.get("openapi").unwrap_or(&document.root["swagger"]));
        if !version.starts_with(['2', '3']) {
            return Err(refuse(text!("spec-version-unknown")));
        }

        let mut skipped = Vec::new();
        let declared = declared(&document, &mut skipped);
        filter.check(&declared)?;
        // Named before they are filtered, so that a filter renames nothing.
        let names = unique_names(&declared.iter().map(wish).collect::<Vec<_>>(), LONGEST_NAME);
        let mut definitions = Definitions::default();
        let mut operations = Vec::new();
        for (declared, name) in declared.iter().zip(names).filter(|(declared, _)| filter.keeps(declared)) {
            match declared.convert(name.clone(), &mut definitions) {
                Ok(operation) => operations.push(operation),
                Err(why) => {
                    skipped.push(text!("operation-left-out", name, method = declared.method, path = declared.path, why))
                }
            }
        }
        let location = document.location;
        Ok(Self { operations, skipped, definitions, location, base_url, identity: None, clients: Mutex::default() })
    }

    /// Shows the service this certificate. The file holds it and its private key, as PEM.
    pub fn identify_with(&mut self, file: &Path) -> Result<(), Text> {
        let pem = std::fs::read(file).map_err(|cause| Text::verbatim(cause.to_string()));
        let identity = pem
            .and_then(|pem| Identity::from_pem(&pem).map_err(http::explain))
            .map_err(|why| text!("certificate-unusable", file = file.display(), why))?;
        self.identity = Some(identity);
        Ok(())
    }

    pub fn tools(&self) -> Vec<ToolInfo> {
        self.operations.iter().map(|operation| self.tool(operation)).collect()
    }

    /// An operation as a tool, whose schema holds only the definitions that it reaches.
    fn tool(&self, operation: &Operation) -> ToolInfo {
        let mut schema = Map::from_iter([
            ("type".into(), json!("object")),
            ("properties".into(), operation.properties.clone().into()),
            ("required".into(), json!(operation.required)),
        ]);
        if !operation.definitions.is_empty() {
            schema.insert("$defs".into(), self.definitions.table(&operation.definitions).into());
        }
        let description = match &operation.payload {
            Some(Payload::Multipart(files)) if !files.is_empty() => format!("{}\n{BYTES}", operation.description),
            _ => operation.description.clone(),
        };
        ToolInfo { name: operation.name.clone(), description, schema, only_reads: operation.only_reads() }
    }

    /// Fails if no request could be sent, for want of a server.
    pub fn check_servers(&self) -> Result<(), Text> {
        self.operations.iter().map(|operation| self.base(operation)).min_by_key(Result::is_err).transpose().map(drop)
    }

    pub fn request(
        &self,
        name: &str,
        arguments: &Map<String, Value>,
        credentials: Credentials,
    ) -> Result<Request, String> {
        let operation = self.operations.iter().find(|operation| operation.name == name);
        let operation = operation.ok_or_else(|| text!("no-such-api-operation", name))?;
        Request::new(operation, &self.base(operation)?, arguments, credentials)
    }

    pub async fn send(&self, request: Request, patience: Duration) -> Reply {
        self.exchange(request, patience).await.unwrap_or_else(Reply::error)
    }

    async fn exchange(&self, request: Request, patience: Duration) -> Result<Reply, String> {
        let client = self.client(&request.url, request.only_reads())?;
        let Some(grant) = request.grant() else { return Ok(request.send(&client, patience).await?.1) };
        let issuer = Transport { client: self.client(&grant.url, false)?, timeout: patience };
        let token = async |refused| {
            grant.token(&issuer, refused).await.map_err(|cause| {
                let origin = grant.url.origin().ascii_serialization();
                let cause = request.credentials.redact(cause.to_string());
                text!("no-token-granted", origin, cause = shorten(&cause, 300))
            })
        };
        let first = token(None).await?;
        match request.bearing(&first).send(&client, patience).await? {
            // A token can be revoked early. What was refused for that has had no effect.
            (StatusCode::UNAUTHORIZED, _) => {
                Ok(request.bearing(&token(Some(&first)).await?).send(&client, patience).await?.1)
            }
            (_, reply) => Ok(reply),
        }
    }

    fn client(&self, url: &Url, follows: bool) -> Result<Client, Text> {
        let mut clients = self.clients.lock();
        let key = (url.origin(), follows);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let builder = if follows { http::builder_within_origin(url) } else { tiller_http::client_builder(url) };
        let client =
            self.identity.iter().cloned().fold(builder, ClientBuilder::identity).build().map_err(http::explain)?;
        Ok(clients.entry(key).or_insert(client).clone())
    }

    fn base(&self, operation: &Operation) -> Result<Url, Text> {
        let own = || self.location.join(operation.server.as_deref().unwrap_or("/")).ok();
        let base = self.base_url.clone().or_else(own).filter(|url| matches!(url.scheme(), "http" | "https"));
        base.ok_or_else(|| text!("spec-names-no-server"))
    }
}

fn declared<'a>(document: &'a Document, skipped: &mut Vec<Text>) -> Vec<Declared<'a>> {
    let mut all = Vec::new();
    let paths = document.root["paths"].as_object().into_iter().flatten();
    for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
        let item = match document.resolve(item) {
            Ok(item) => item,
            Err(why) => {
                skipped.push(text!("api-path-left-out", path, why));
                continue;
            }
        };
        for (key, own) in item.as_object().into_iter().flatten() {
            if METHODS.contains(&key.to_lowercase().as_str())
                && let Ok(method) = key.to_uppercase().parse::<Method>()
            {
                all.push(Declared { document, method, path, item, own });
            }
        }
    }
    all
}

/// The name that an operation would like, and what tells it from all others.
fn wish(declared: &Declared) -> (String, String) {
    let identity = format!("{} {}", declared.method.as_str().to_lowercase(), declared.path);
    let id =
        declared.own["operationId"].as_str().filter(|id| id.contains(|letter: char| letter.is_ascii_alphanumeric()));
    (id.unwrap_or(&identity).into(), identity)
}

impl Filter {
    fn keeps(&self, declared: &Declared) -> bool {
        let any = |wanted: &[String], test: &dyn Fn(&str) -> bool| {
            wanted.is_empty() || wanted.iter().any(|entry| test(entry))
        };
        let is_below = |path: &str| {
            let rest = declared.path.strip_prefix(path.trim_end_matches(['*', '/']));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?', '#']))
        };
        any(&self.tags, &|tag| tags(declared).any(|own| own.eq_ignore_ascii_case(tag)))
            && any(&self.methods, &|method| declared.method.as_str().eq_ignore_ascii_case(method))
            && any(&self.paths, &is_below)
    }

    /// A filter that keeps nothing is a slip of the hand.
    fn check(&self, declared: &[Declared]) -> Result<(), Text> {
        if declared.is_empty() || declared.iter().any(|operation| self.keeps(operation)) {
            return Ok(());
        }
        let known: std::collections::BTreeSet<_> = declared.iter().flat_map(tags).collect();
        Err(text!("no-operation-matches", known = Vec::from_iter(known)))
    }
}

fn tags<'a>(declared: &Declared<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    items(&declared.own["tags"]).iter().map(word)
}
