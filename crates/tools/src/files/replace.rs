//! Replaces text in a file whose line endings the model cannot see.

use schemars::JsonSchema;
use serde::Deserialize;
use similar::{DiffTag, TextDiff};
use tiller_secrets::masks;

use super::{
    BOM,
    miss::{Extent, at_lines, explain_miss},
};
use crate::ToolError;

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub all: Option<bool>,
}

#[derive(Debug, PartialEq)]
pub enum Mismatch {
    Empty,
    Same,
    Missing,
    /// With the line of each match, from 1.
    Ambiguous(Vec<usize>),
}

impl Replacement {
    /// Gives the new text, and in how many places it has changed. `mask` masks text as `text` has been masked.
    pub fn apply(&self, text: &str, mask: &dyn Fn(&str) -> String) -> Result<(String, usize), Mismatch> {
        let old = self.old.trim_start_matches(BOM);
        let replace = |old: &str| replace(text, old, self.new.trim_start_matches(BOM), self.all.unwrap_or(false));
        match replace(old) {
            // The model knows a secret that it wrote itself, and may quote that and not its mask.
            Err(Mismatch::Missing) => replace(&mask(old)),
            other => other,
        }
    }

    /// Why this does not apply to `text`, for the model.
    pub fn explain(&self, mismatch: Mismatch, text: &str) -> ToolError {
        match mismatch {
            Mismatch::Empty => "`old` is empty. Use `write` to make a file.".into(),
            Mismatch::Same => "`old` and `new` are the same, so there is nothing to change.".into(),
            Mismatch::Missing => {
                format!("`old` was not found. {}", explain_miss(text, &self.old, &self.new, Extent::Fragment))
            }
            Mismatch::Ambiguous(lines) => format!(
                "`old` matches {} times, {}. Add some of the lines around it, or set `all`.",
                lines.len(),
                at_lines(&lines)
            ),
        }
    }
}

/// `\n` in `old` matches either ending. A mask is matched whole or not at all, so that no edit damages one.
fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<(String, usize), Mismatch> {
    let plain = unix(text);
    let old = unix(old);
    let new = unix(new);
    let first = old.chars().next().ok_or(Mismatch::Empty)?;
    if old == new {
        return Err(Mismatch::Same);
    }
    let masks: Vec<_> = masks(&plain).collect();
    let splits_mask =
        |at: usize| masks.get(masks.partition_point(|mask| mask.end <= at)).is_some_and(|mask| mask.start < at);
    let matches_from = |from: usize| {
        let starts = plain[from..].match_indices(&old).map(move |(start, _)| from + start);
        starts.filter(|start| !splits_mask(*start) && !splits_mask(start + old.len()))
    };
    let mut starts: Vec<_> = matches_from(0).collect();
    let start = *starts.first().ok_or(Mismatch::Missing)?;
    if !all && starts.len() == 1 {
        // A second match may overlap the first.
        starts.extend(matches_from(start + first.len_utf8()).next());
    }
    if !all && starts.len() > 1 {
        let breaks: Vec<_> = plain.match_indices('\n').map(|(at, _)| at).collect();
        let line_of = |start: &usize| breaks.partition_point(|at| at < start) + 1;
        return Err(Mismatch::Ambiguous(starts.iter().map(line_of).collect()));
    }
    Ok((splice(text, &starts, &old, &new), starts.len()))
}

/// Puts `new` in the place of `old` at each of `starts`. All three are as they would be if every line ended in `\n`.
/// Lines that stay keep their endings; new ones take their neighbour's.
pub fn splice(text: &str, starts: &[usize], old: &str, new: &str) -> String {
    // Where each dropped `\r` would be in the text without them.
    let dropped: Vec<_> = text.match_indices("\r\n").enumerate().map(|(count, (at, _))| at - count).collect();
    let real = |offset: usize| offset + dropped.partition_point(|at| *at < offset);
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let ending_near = |offset: usize| {
        let nearest = breaks.get(breaks.partition_point(|at| *at < offset)).or(breaks.last());
        if nearest.is_some_and(|at| text[..*at].ends_with('\r')) { "\r\n" } else { "\n" }
    };

    let (old_lines, new_lines): (Vec<_>, Vec<_>) =
        (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let diff = TextDiff::from_slices(&old_lines, &new_lines);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for start in starts {
        let mut at = *start;
        for (tag, olds, news) in diff.ops().iter().map(|op| op.as_tag_tuple()) {
            let end = at + old_lines[olds].iter().map(|line| line.len()).sum::<usize>();
            if tag != DiffTag::Equal {
                result += &text[copied..real(at)];
                result += &new_lines[news].concat().replace('\n', ending_near(real(at)));
                copied = real(end);
            }
            at = end;
        }
    }
    result + &text[copied..]
}

pub fn unix(text: &str) -> String {
    text.replace("\r\n", "\n")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn once(text: &str, old: &str, new: &str) -> String {
        replace(text, old, new, false).unwrap().0
    }

    #[test]
    fn line_endings_stay_as_they_are() {
        assert_eq!(once("a\r\nb\r\nc", "a\nb", "a\nx\nb"), "a\r\nx\r\nb\r\nc");
        assert_eq!(once("a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "A\nb\nc\nD"), "A\nb\r\nc\nD\r\n");
        assert_eq!(once("a\r\nb", "b", "b\nc"), "a\r\nb\r\nc");
    }

    #[test]
    fn overlapping_matches_are_ambiguous() {
        assert_eq!(replace("aaa", "aa", "b", false), Err(Mismatch::Ambiguous(vec![1, 1])));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_equals_a_plain_replacement_whatever_the_endings(
            text in "[aé\n]{0,24}", old in "[aé\n]{1,3}", new in "[ab\n]{0,5}", crlf: bool,
        ) {
            let saved = |text: &str| if crlf { text.replace('\n', "\r\n") } else { text.into() };
            let text = text + "\n";
            match replace(&saved(&text), &old, &new, true) {
                Ok((result, _)) => prop_assert_eq!(result, saved(&text.replace(&old, &new))),
                Err(_) => prop_assert!(old == new || !text.contains(&old)),
            }
        }
    }
}
