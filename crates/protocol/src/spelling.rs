//! Names a key that is not known, together with the one that was likely meant.

use std::fmt::Display;

use crate::{Text, text};

/// The known name that `name` differs from only by a slip of the keyboard, letter case, `-` or `_`.
pub fn misspelt<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = letters(name);
    let tolerance = if name.len() < 8 { 1 } else { 2 };
    let distances = known.iter().map(|known| (strsim::osa_distance(&name, &letters(known)), *known));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= tolerance).then_some(nearest)
}

/// As [`misspelt`], or else a known name that extends `name` or is a part of it, as `path` is of `file_path`.
pub fn likely<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let is_part = |part: &str, whole: &str| part.len() >= 3 && (whole.starts_with(part) || whole.ends_with(part));
    let overlaps = |known: &&str| {
        let (name, known) = (letters(name), letters(known));
        is_part(&name, &known) || is_part(&known, &name)
    };
    misspelt(name, known).or_else(|| known.iter().copied().find(overlaps))
}

/// A phrase for an error: `name` with the likely one or, where none is near, with all that are known.
pub fn unknown(name: &str, known: &[&str]) -> Text {
    match likely(name, known) {
        Some(likely) => text!("unknown-name-likely", name, likely),
        None if known.is_empty() => text!("unknown-name", name),
        None => text!("unknown-name-choices", name, known),
    }
}

/// A parser's error, with Serde's list of expected fields or variants replaced as in [`unknown`].
pub fn explain(error: impl Display) -> Text {
    let message = error.to_string();
    let reworded = ["unknown field `", "unknown variant `"].iter().find_map(|opening| {
        let (before, rest) = message.split_once(opening)?;
        let (name, rest) = rest.split_once("`, expected ")?;
        let (expected, place) = rest.rsplit_once('`')?;
        let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
        let problem = Text::join(Text::default(), [Text::verbatim(before), unknown(name, &known)]);
        Some(match place.trim() {
            "" => problem,
            place => text!("problem-at-place", problem, place),
        })
    });
    reworded.unwrap_or(Text::verbatim(message))
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['-', '_', ' '], "")
}
