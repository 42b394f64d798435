//! Passwords inside URLs: `scheme://user:password@host`, and `?password=…`.

use super::{
    Span,
    names::{Meaning, meaning},
    prefix_length, span_of,
    values::{is_distinctive, is_placeholder, is_random, is_reference},
};

const LONGEST_URL: usize = 2048;
const SHORTEST_PASSWORD: usize = 6;
const EXAMPLE_DOMAINS: &[&str] = &["example", "invalid", "localhost", "test"];

pub struct Password<'a> {
    pub span: Span,
    value: &'a str,
    host: &'a str,
}

impl Password<'_> {
    /// Whether it is the kind that documentation and tests hold: a filler, or a mere word for no real host.
    pub fn is_example(&self) -> bool {
        let is_made_up = !self.host.contains('.')
            || self.host.starts_with("127.")
            || self.host.split('.').any(|label| EXAMPLE_DOMAINS.contains(&label));
        let is_word = self.value.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'-' | b'_'));
        self.value.len() < SHORTEST_PASSWORD
            || self.value.contains(['/', '{', '[', '('])
            || is_placeholder(&without_escapes(self.value))
            || (is_made_up && is_word && self.value.len() < 16)
    }
}

pub fn passwords(text: &str) -> impl Iterator<Item = Password<'_>> {
    let urls = text.split("://").skip(1).map(|rest| {
        let rest = &rest[..rest.floor_char_boundary(LONGEST_URL)];
        &rest[..prefix_length(rest, |byte| byte > b' ' && !b"\"'`<>\\".contains(&byte))]
    });
    urls.flat_map(move |url| {
        let (password, rest) = split_user(url).unzip();
        let rest = rest.unwrap_or(url);
        let host = rest.split([':', '/', '?', ';']).next().unwrap_or_default();
        let values = password.into_iter().chain(parameters(rest));
        let literal = values.filter(|value| !value.is_empty() && !is_reference(value));
        literal.map(move |value| Password { span: span_of(text, value), value, host })
    })
}

/// The password, and what follows it. People often leave a `/` or an `@` in a password unescaped.
fn split_user(url: &str) -> Option<(&str, &str)> {
    let (_, rest) = url.split_once(':').filter(|(user, _)| !user.contains(['/', '?', '[']))?;
    let first = rest.find('@')?;
    let is_port = rest[..first].split_once(['/', '?', ',', ';']).is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let end = rest[first..].find(['/', '?']).map_or(rest.len(), |slash| first + slash);
    let last = rest[..end].rfind('@').filter(|_| !is_port)?;
    Some((&rest[..last], &rest[last + 1..]))
}

/// The values of the parameters whose names say that they are secret.
fn parameters(url: &str) -> impl Iterator<Item = &str> {
    let pairs = url.split(['?', '&', ';']).skip(1).filter_map(|pair| pair.split_once('='));
    pairs.filter_map(|(name, value)| {
        let value = value.trim_end_matches([')', ',', '.']);
        let is_secret = match meaning(name) {
            Meaning::Secret if name.to_ascii_lowercase().ends_with("password") => true,
            Meaning::Secret => is_distinctive(value) && is_random(value),
            _ => false,
        };
        is_secret.then_some(value)
    })
}

/// `p%40ss` and `pass%20word` are tests of escaping.
fn without_escapes(value: &str) -> String {
    let mut parts = value.split('%');
    let first = parts.next().unwrap_or_default();
    let spelled =
        parts.map(|part| if part.starts_with("40") { "a" } else { "" }.to_owned() + part.get(2..).unwrap_or(part));
    std::iter::once(first.to_owned()).chain(spelled).collect::<String>().replace('@', "a").replace(':', "")
}
