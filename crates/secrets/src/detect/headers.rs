//! The value of an `Authorization` header, as git's `http.extraHeader` and `curl -v` show it.

use super::{Span, prefix_length, span_of};

const NAMES: &[&str] = &["Authorization:", "authorization:", "AUTHORIZATION:"];
const SCHEMES: &[&str] = &["basic", "bearer", "token"];
const SHORTEST: usize = 16;

pub fn find(text: &str) -> Vec<Span> {
    let rests = NAMES.iter().flat_map(|name| text.match_indices(name).map(|(at, _)| &text[at + name.len()..]));
    rests.filter_map(value).map(|value| span_of(text, value)).collect()
}

/// A placeholder such as `YOUR_ACCESS_TOKEN` is none.
fn value(rest: &str) -> Option<&str> {
    let rest = rest.trim_start_matches(' ');
    let (scheme, rest) = rest.split_at(prefix_length(rest, |byte| byte.is_ascii_alphabetic()));
    let rest = rest.strip_prefix(' ').filter(|_| SCHEMES.iter().any(|known| scheme.eq_ignore_ascii_case(known)))?;
    let value = &rest[..prefix_length(rest, |byte| byte.is_ascii_alphanumeric() || b"+/=._-".contains(&byte))];
    let is_random =
        value.bytes().any(|byte| byte.is_ascii_digit()) && value.bytes().any(|byte| byte.is_ascii_lowercase());
    (value.len() >= SHORTEST && is_random).then_some(value)
}
