//! Where a credential goes: where the operation's security scheme says, and nowhere else.

use std::{collections::BTreeMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use tiller_protocol::{Text, text};

use super::{document::Document, grant::Grant, operation::Location, style::encode};
use crate::json::{items, word};

#[derive(Clone, Default)]
pub struct Credentials {
    /// The token for any scheme that has none of its own.
    pub token: Option<String>,
    pub by_scheme: BTreeMap<String, String>,
    /// An OAuth client. With one, `token` is the token that it obtained, and suits only a bearer scheme.
    pub(super) grant: Option<Arc<Grant>>,
}

#[derive(Clone)]
pub(super) struct Scheme {
    name: String,
    pub place: Location,
    /// The header, query parameter or cookie.
    pub field: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Bearer,
    Basic,
    Key,
}

impl Scheme {
    /// The ways in which an operation may be authorised. All schemes of one way apply together.
    pub fn ways(document: &Document, operation: &Value) -> Vec<Vec<Self>> {
        let listed = operation.get("security").unwrap_or(&document.root["security"]);
        let declared = |name: &String| {
            let old = &document.root["securityDefinitions"];
            let new = &document.root["components"]["securitySchemes"];
            document.resolve(old.get(name).unwrap_or(&new[name])).unwrap_or(&Value::Null)
        };
        // A certificate belongs to the connection, and not to a request.
        let is_sent = |name: &&String| !word(&declared(name)["type"]).eq_ignore_ascii_case("mutualTLS");
        let way = |entry: &Value| {
            entry.as_object()?.keys().filter(is_sent).map(|name| Self::new(name, declared(name))).collect()
        };
        items(listed).iter().filter_map(way).filter(|way: &Vec<_>| !way.is_empty()).collect()
    }

    fn new(name: &str, declared: &Value) -> Option<Self> {
        let word = |key: &str| word(&declared[key]).to_lowercase();
        let (place, field, kind) = match (word("type").as_str(), word("scheme").as_str()) {
            ("apikey", _) => (Location::named(&word("in"))?, declared["name"].as_str()?, Kind::Key),
            ("basic", _) | ("http", "basic") => (Location::Header, "Authorization", Kind::Basic),
            ("oauth2" | "openidconnect", _) | ("http", "bearer") => (Location::Header, "Authorization", Kind::Bearer),
            _ => return None,
        };
        Some(Self { name: name.into(), place, field: field.into(), kind })
    }

    /// A token may come as a whole `Authorization` value.
    fn value(&self, token: &str) -> String {
        match (self.kind, split(token)) {
            (Kind::Bearer, (_, bare)) => format!("Bearer {bare}"),
            (Kind::Basic, (None, pair)) => format!("Basic {}", BASE64_STANDARD.encode(pair)),
            (Kind::Key, (Some(_), bare)) if !self.field.eq_ignore_ascii_case("authorization") => bare.into(),
            _ => token.into(),
        }
    }

    /// Lower suits the token better. A query comes late, since servers log it.
    fn rank(&self, token: &str) -> u8 {
        let is_pair = split(token).0.map_or(token.contains(':'), |kind| kind == Kind::Basic);
        match (self.kind, self.place) {
            (Kind::Basic, _) if is_pair => 1,
            (Kind::Basic, _) => 5,
            (Kind::Bearer, _) => 2,
            (Kind::Key, Location::Query) => 4,
            (Kind::Key, _) => 3,
        }
    }
}

fn split(token: &str) -> (Option<Kind>, &str) {
    match token.split_once(' ') {
        Some((word, rest)) if word.eq_ignore_ascii_case("bearer") => (Some(Kind::Bearer), rest.trim()),
        Some((word, rest)) if word.eq_ignore_ascii_case("basic") => (Some(Kind::Basic), rest.trim()),
        _ => (None, token),
    }
}

impl Credentials {
    pub fn new(token: Option<String>) -> Self {
        Self { token, ..Self::default() }
    }

    /// Given any part of an OAuth client, takes the token for its secret, which then goes to `url` alone.
    pub fn trade_at(
        &mut self,
        url: Option<String>,
        client_id: Option<String>,
        scope: Option<String>,
    ) -> Result<(), Text> {
        if url.is_none() && client_id.is_none() && scope.is_none() {
            return Ok(());
        }
        let (Some(url), Some(id), Some(secret)) = (url, client_id, self.token.take()) else {
            return Err(text!("oauth-client-incomplete"));
        };
        self.grant = Some(Arc::new(Grant::new(&url, id, secret, scope)?));
        Ok(())
    }

    /// The schemes of the way that these credentials suit best, each with its value, unless the grant has yet to give it.
    pub(super) fn apply<'a>(&self, ways: &'a [Vec<Scheme>]) -> Vec<(&'a Scheme, Option<String>)> {
        let fill = |scheme: &'a Scheme| match self.by_scheme.get(&scheme.name) {
            Some(token) => Some((0, scheme, Some(scheme.value(token)))),
            None if self.grant.is_some() => {
                (scheme.kind == Kind::Bearer).then(|| (1, scheme, self.token.as_ref().map(|token| scheme.value(token))))
            }
            None => self.token.as_ref().map(|token| (scheme.rank(token), scheme, Some(scheme.value(token)))),
        };
        let filled = ways.iter().filter_map(|way| way.iter().map(fill).collect::<Option<Vec<_>>>());
        let best = filled.min_by_key(|way| {
            (way.iter().filter(|filled| filled.0 > 0).count(), way.iter().map(|filled| filled.0).max())
        });
        best.into_iter().flatten().map(|(_, scheme, value)| (scheme, value)).collect()
    }

    /// An API may echo its credential, in any form in which it was sent.
    pub(super) fn redact(&self, mut text: String) -> String {
        let traded = Vec::from_iter(self.grant.iter().flat_map(|grant| grant.secrets()));
        let sent = self
            .token
            .iter()
            .chain(self.by_scheme.values())
            .map(|token| (token, token.rsplit(' ').next().unwrap_or(token)));
        for (token, bare) in sent.chain(traded.iter().map(|secret| (secret, secret.as_str()))) {
            if bare.len() >= 4 {
                for form in [BASE64_STANDARD.encode(token), encode(bare), bare.into()] {
                    text = text.replace(&form, "[redacted]");
                }
            }
        }
        text
    }
}
