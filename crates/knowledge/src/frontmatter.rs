//! YAML, alone or at the top of a Markdown file, within limits that stop an alias bomb.

use std::borrow::Cow;

use serde_json::{Map, Value};
use tiller_protocol::{Text, text};

const LONGEST_YAML: usize = 256 << 10;

/// A Markdown file, taken apart.
#[derive(Debug, Default)]
pub struct Document {
    /// Empty if there is no frontmatter, or if it cannot be read.
    pub fields: Map<String, Value>,
    pub has_frontmatter: bool,
    /// What follows the frontmatter, with `\n` line ends.
    pub body: String,
    /// Why the frontmatter cannot be read.
    pub error: Option<Text>,
}

/// Takes a Markdown file apart. This never fails: a file whose frontmatter is broken still has its body.
pub fn parse(text: &str) -> Document {
    let text = normalize(text);
    let Some((source, body)) = split(&text) else {
        let is_unclosed = opening(&text).is_some_and(|rest| key(rest.trim_start()).is_some());
        let error = is_unclosed.then(|| text!("frontmatter-unclosed"));
        return Document { has_frontmatter: is_unclosed, error, body: text.into(), ..Document::default() };
    };
    // Text that was copied from a web page has no-break spaces, which YAML takes for letters.
    let source = &source.replace('\u{a0}', " ");
    // People leave out the quotes around a sentence with a colon in it, and other tools let them.
    let value = yaml(source).or_else(|error| yaml(&quote_sentences(source)).map_err(|_| error));
    let (fields, error) = match value {
        Ok(Value::Object(fields)) => (fields, None),
        Ok(Value::Null) => (Map::new(), None),
        Ok(_) => (Map::new(), Some(text!("frontmatter-not-a-map"))),
        Err(error) => (Map::new(), Some(error)),
    };
    Document { fields, has_frontmatter: true, body: body.trim_start_matches('\n').into(), error }
}

/// Parses one YAML document. The error is one line, with the place of the fault.
pub fn yaml(text: &str) -> Result<Value, Text> {
    if text.len() > LONGEST_YAML {
        return Err(text!("over-kilobytes", kilobytes = LONGEST_YAML >> 10));
    }
    let mut options = serde_saphyr::Options::default();
    options.budget = serde_saphyr::budget! {
        max_depth: 32,
        max_aliases: 1_000,
        max_nodes: 50_000,
        max_total_scalar_bytes: 4 * LONGEST_YAML,
    };
    options.alias_limits.max_total_replayed_events = 20_000;
    options.strict_booleans = true;
    options.with_snippet = false;
    serde_saphyr::from_str_with_options(&normalize(text), options)
        .map_err(|error| Text::verbatim(error.to_string().lines().next().unwrap_or_default()))
}

/// The text without a byte order mark, and with `\n` line ends. It may come from a client, and not from `tiller_io`.
pub fn normalize(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    match text.contains('\r') {
        true => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        false => text.into(),
    }
}

/// The YAML and the body of a normalized text. The YAML starts with the opening line's break, so
/// that its line numbers are the file's.
pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let rest = opening(text)?;
    let mut end = 0;
    for line in rest.split_inclusive('\n') {
        if matches!(line.trim_end(), "---" | "...") {
            return Some((&rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

fn opening(text: &str) -> Option<&str> {
    let rest = text.trim_start().strip_prefix("---")?.trim_start_matches([' ', '\t']);
    rest.starts_with('\n').then_some(rest)
}

/// The key and the rest of a line such as `title: Notes`.
fn key(line: &str) -> Option<(&str, &str)> {
    let is_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '-');
    line.split_once(':').filter(|(key, _)| !key.is_empty() && key.chars().all(is_name))
}

/// Quotes the top-level values that hold a colon, or that are globs and so look like an alias.
fn quote_sentences(source: &str) -> String {
    let quote = |line: &str| {
        let (key, value) = key(line)?;
        let value = value.trim();
        let is_plain = !value.starts_with(['"', '\'', '[', '{', '|', '>', '&']);
        let is_glob = value.starts_with('*') && value.contains(['.', '/']) || matches!(value, "*" | "**");
        let is_hint = key == "argument-hint" && value.starts_with('[');
        let is_sentence = is_plain && (value.contains(": ") || value.starts_with(['`', '@']));
        (is_sentence || is_glob || is_hint).then(|| format!("{key}: {}", Value::from(value)))
    };
    source.split('\n').map(|line| quote(line).unwrap_or_else(|| line.into())).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_a_mark_and_blank_lines_change_nothing() {
        let plain = parse("---\ntitle: A\n---\nBody\n");
        let typed = parse("\u{feff}\r\n--- \r\ntitle: A\r\n---\r\n\r\nBody\r\n");
        assert_eq!((plain.fields, plain.body), (typed.fields, typed.body));
    }

    #[test]
    fn unquoted_sentences_and_globs_are_read() {
        let document = parse("---\ndescription: Use when: it rains\nglobs: *.ts,*.tsx\n---\n");
        assert_eq!(document.fields["description"], "Use when: it rains");
        assert_eq!(document.fields["globs"], "*.ts,*.tsx");
    }

    #[test]
    fn an_alias_bomb_is_an_error() {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
        let bomb: String = (1..12).map(level).collect();
        let document = parse(&format!("---\na0: &a0 [x]\n{bomb}---\nBody"));
        assert!(document.error.is_some() && document.body == "Body");
    }
}
