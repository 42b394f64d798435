//! Private keys in PEM form, also with line numbers, a diff's signs or JSON's escapes between their lines.

use super::{Span, runs};

/// More than any key takes. It bounds the search where output was cut, and only one end of a key is there.
const LONGEST_KEY: usize = 16 << 10;
const SHORTEST_LINE: usize = 40;
/// Between two lines of a key there is at most a line break and a file's name.
const LONGEST_GAP: usize = 300;

pub fn find(text: &str) -> Vec<Span> {
    let markers: Vec<_> = text.match_indices("PRIVATE KEY").filter_map(|(at, _)| Marker::around(text, at)).collect();
    let mut spans = Vec::new();
    for (index, marker) in markers.iter().enumerate() {
        let previous = index.checked_sub(1).map(|index| &markers[index]);
        let next = markers.get(index + 1);
        if marker.begins {
            let limit = text.floor_char_boundary(marker.span.end + LONGEST_KEY);
            let end = next.map_or(limit, |next| next.span.start.clamp(marker.span.end, limit));
            spans.extend(adjoining(marker.span.end, lines(text, marker.span.end..end).into_iter()));
        } else if previous.is_none_or(|previous| !previous.begins) {
            let limit = text.ceil_char_boundary(marker.span.start.saturating_sub(LONGEST_KEY));
            let start = previous.map_or(limit, |previous| previous.span.end.clamp(limit, marker.span.start));
            spans.extend(adjoining(marker.span.start, lines(text, start..marker.span.start).into_iter().rev()));
        }
    }
    spans
}

/// The first or the last line of a key, without its closing dashes.
struct Marker {
    span: Span,
    begins: bool,
}

impl Marker {
    fn around(text: &str, at: usize) -> Option<Self> {
        let window = text.ceil_char_boundary(at.saturating_sub("-----BEGIN ENCRYPTED ".len()));
        let start = window + text[window..at].rfind("-----")?;
        let begins = text[start..].starts_with("-----BEGIN ");
        (begins || text[start..].starts_with("-----END "))
            .then_some(Self { span: start..at + "PRIVATE KEY".len(), begins })
    }
}

/// The lines of base 64 in a part of a text: the full ones, and a short one that ends the key.
fn lines(text: &str, part: Span) -> Vec<Span> {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=');
    let mut all: Vec<_> = runs(&text[part.clone()], is_base64)
        .map(|run| part.start + run.start..part.start + run.end)
        // The `n` of `\n` is no part of a line.
        .map(|run| run.start + usize::from(text[..run.start].ends_with('\\'))..run.end)
        .filter(|run| run.len() >= 4 && text[run.clone()].bytes().any(|byte| !byte.is_ascii_digit()))
        .collect();
    let last = all
        .pop_if(|last| last.len() < SHORTEST_LINE && last.len() % 4 == 0 && text[part.end..].starts_with("-----END "));
    all.retain(|run| run.len() >= SHORTEST_LINE);
    if !all.is_empty() {
        all.extend(last);
    }
    all
}

/// The lines up to the first that is far from the one before, or from the marker at `from`.
fn adjoining(from: usize, lines: impl Iterator<Item = Span>) -> impl Iterator<Item = Span> {
    let mut last = from..from;
    lines.take_while(move |line| {
        let gap = line.start.abs_diff(last.end).min(line.end.abs_diff(last.start));
        last = line.clone();
        gap <= LONGEST_GAP
    })
}
