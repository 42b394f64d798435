//! Values that are secret because of the name that they are assigned to, or the file that they are in.

use super::{
    Span,
    names::{Meaning, meaning},
    prefix_length, runs, span_of,
    values::{is_distinctive, is_ordinary, is_placeholder, is_random, is_reference},
};

/// How much may stand before a name on its line, such as the path that `grep` prints.
const LONGEST_LEAD: usize = 300;
const KEYWORDS: &[&str] = &["export ", "declare -x ", "set "];

/// `NAME=value`, as `cat`, `grep`, `env` or a diff shows a line of a `.env` that Tiller has not seen.
/// Code seldom has that form; where it does, the value is mostly an expression or a placeholder.
pub fn in_text(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut done = 0;
    for (sign, _) in text.match_indices('=') {
        if sign < done {
            continue;
        }
        let before = text[..sign]
            .trim_end_matches(|letter: char| letter.is_ascii_uppercase() || letter.is_ascii_digit() || letter == '_');
        let name = &text[before.len()..sign];
        let meaning = if name.len() < 3 { Meaning::Unknown } else { meaning(name) };
        if !matches!(meaning, Meaning::Secret | Meaning::LikelySecret) {
            continue;
        }
        let rest = &text[sign + 1..];
        let is_own_line = starts_line(before);
        let value = if is_own_line {
            quoted(rest).filter(|value| !value.contains('\n')).unwrap_or_else(|| word(rest, b""))
        } else {
            word(rest.trim_start_matches(['"', '\'', '\\']), b"\"'`\\,;&)")
        };
        let span = span_of(text, value);
        done = span.end;
        let is_secret =
            is_random(value) || (is_own_line && meaning == Meaning::Secret && !is_code(value, &text[done..]));
        if is_secret && is_secret_value(meaning, value) && !is_placeholder(value) {
            spans.push(span);
        }
    }
    spans
}

/// The values of secret names, and whatever looks random, in a file of settings that is meant for secrets.
pub fn in_secret_file(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut public = Vec::new();
    let mut done = 0;
    for (sign, _) in text.match_indices(['=', ':']) {
        let Some((name, rest)) = (sign >= done).then(|| assignment(text, sign)).flatten() else { continue };
        match meaning(name) {
            Meaning::Unknown => {}
            Meaning::Public => {
                let value = span_of(text, word(rest.trim_start_matches(['"', '\'']), b"\"',;&"));
                done = value.end;
                public.push(value);
            }
            _ if opens_structure(rest) => {}
            meaning => {
                let value = quoted(rest).unwrap_or_else(|| unquoted(rest));
                done = span_of(text, value).end;
                if is_secret_value(meaning, value) {
                    let lines = value.lines().map(str::trim).filter(|line| !line.is_empty() && !is_marker(line));
                    spans.extend(lines.map(|line| span_of(text, line)));
                }
            }
        }
    }
    let is_public = |span: &Span| {
        let next = public.partition_point(|range| range.end <= span.start);
        public.get(next).is_some_and(|range| range.start <= span.start)
    };
    spans.extend(random_words(text).filter(|span| !is_public(span)));
    spans
}

/// The values that follow the word `password` in a `.netrc`.
pub fn in_netrc(text: &str) -> impl Iterator<Item = Span> {
    let pairs = text.split_whitespace().zip(text.split_whitespace().skip(1));
    pairs.filter(|(word, _)| *word == "password").map(|(_, password)| span_of(text, password))
}

/// The fifth field of each line.
pub fn in_pgpass(text: &str) -> impl Iterator<Item = Span> {
    let passwords = text.lines().filter_map(|line| line.splitn(5, ':').nth(4));
    passwords.filter(|password| !password.is_empty()).map(|password| span_of(text, password))
}

fn is_secret_value(meaning: Meaning, value: &str) -> bool {
    let is_enough = meaning == Meaning::Secret || (is_distinctive(value) && !value.contains("://"));
    is_enough && !is_ordinary(value) && !is_reference(value)
}

/// The name before the `=` or `:` at `sign`, and the text from its value on.
fn assignment(text: &str, sign: usize) -> Option<(&str, &str)> {
    let before = text[..sign].trim_end_matches([' ', '\t']);
    let after = &text[sign + 1..];
    let is_separator = text[sign..].starts_with('=') || after.starts_with([' ', '\t']) || before.ends_with(['"', '\'']);
    let before = before.strip_suffix(['"', '\'']).unwrap_or(before);
    let start = before
        .trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '-'))
        .len();
    is_separator.then(|| (&before[start..], after.trim_start_matches([' ', '\t'])))
}

/// Whether a value is an object or a list, whose own settings are then judged one by one.
fn opens_structure(rest: &str) -> bool {
    rest.strip_prefix(['{', '[']).is_some_and(|inner| inner.starts_with(['"', '\r', '\n', ' ', '}', ']']))
}

/// What is between the quotes that a text starts with. It may have several lines.
fn quoted(text: &str) -> Option<&str> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    let inner = &text[quote.len()..];
    let is_escaped = |at: usize| (at - inner[..at].trim_end_matches('\\').len()) % 2 == 1;
    let (end, _) = inner.match_indices(quote).find(|(at, _)| !is_escaped(*at))?;
    // Otherwise the quote was left open, and this one opens the next value.
    let is_closed = inner[end + quote.len()..].bytes().next().is_none_or(|next| b" \t\r\n,;#})".contains(&next));
    is_closed.then(|| &inner[..end])
}

/// The rest of the line, without a comment.
fn unquoted(text: &str) -> &str {
    let line = &text[..text.find(['\r', '\n']).unwrap_or(text.len())];
    let comment =
        line.match_indices('#').find(|(at, _)| line[..*at].ends_with([' ', '\t']) || line[*at..].starts_with("# "));
    line[..comment.map_or(line.len(), |(at, _)| at)].trim_end()
}

/// The text up to white space, or to one of `stops`.
fn word<'a>(text: &'a str, stops: &[u8]) -> &'a str {
    &text[..prefix_length(text, |byte| byte > b' ' && !stops.contains(&byte))]
}

/// Whether a name that follows `before` is the first thing on its line in the file.
fn starts_line(before: &str) -> bool {
    let window = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_LEAD))..];
    let lead = window.rsplit('\n').next().unwrap_or_default();
    let lead = KEYWORDS.iter().find_map(|keyword| lead.strip_suffix(keyword)).unwrap_or(lead);
    let lead = lead.trim_end_matches('\u{feff}');
    let is_diff = matches!(lead, "" | " " | "+" | "-" | "< " | "> ");
    let is_numbered = lead.strip_suffix('\t').is_some_and(|number| number.trim_start().parse::<u64>().is_ok());
    let is_found = lead.ends_with([':', '-']) && !lead.contains([' ', '"', '\'']);
    is_diff || is_numbered || is_found
}

/// Whether a value, with the text after it, reads as a number, an argument, a call or a constant.
fn is_code(value: &str, after: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|letter| letter.is_ascii_alphabetic() || matches!(letter, b'_' | b'.'));
    let is_call = value.split_once(['(', '[']).is_some_and(|(name, _)| is_name(name) && name.contains('.'));
    let is_constant = value.contains('_') && value.bytes().all(|letter| letter.is_ascii_uppercase() || letter == b'_');
    let is_argument = value.ends_with([',', ';']) || after.trim_start_matches(['"', '\'']).starts_with([',', ';', ')']);
    let is_count = value.parse::<u16>().is_ok();
    let is_expression = value.starts_with(['$', '"', '\'', '`', '=', '(', '{']) || value.contains("${");
    is_call || is_constant || is_argument || is_count || is_expression
}

/// The first or last line of a PEM block.
fn is_marker(line: &str) -> bool {
    line.starts_with("-----") && line.matches("-----").count() == 2
}

/// The words that look random. In a path or a URL, each segment counts by itself. Elsewhere a slash may be part of base
/// 64.
fn random_words(text: &str) -> impl Iterator<Item = Span> {
    let words = runs(text, |byte| byte.is_ascii_alphanumeric() || b"+/_-".contains(&byte)).flat_map(move |run| {
        let is_path = text[run.clone()].starts_with('/') || text[..run.start].ends_with(['.', ':']);
        text[run].split(move |letter| is_path && letter == '/')
    });
    words.filter(|word| is_random(word)).map(|word| span_of(text, word))
}
