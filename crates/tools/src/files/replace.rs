//! Replaces text in a file whose line endings the model cannot see.

use similar::{DiffTag, TextDiff};
use tiller_secrets::masks;

use crate::ToolError;

/// `\n` in `old` matches either ending. Lines that stay keep theirs; new ones take their neighbour's.
/// A mask is matched whole or not at all, so that no edit damages one.
pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<(String, usize), ToolError> {
    let plain = unix(text);
    let old = unix(old);
    let new = unix(new);
    let Some(first) = old.chars().next() else {
        return Err("`old` is empty. Use `write` to make a file.".into());
    };
    if old == new {
        return Err("`old` and `new` are the same, so there is nothing to change.".into());
    }
    let masks: Vec<_> = masks(&plain).collect();
    let splits_mask =
        |at: usize| masks.get(masks.partition_point(|mask| mask.end <= at)).is_some_and(|mask| mask.start < at);
    let matches_from = |from: usize| {
        let starts = plain[from..].match_indices(&old).map(move |(start, _)| from + start);
        starts.filter(|start| !splits_mask(*start) && !splits_mask(start + old.len()))
    };
    let starts: Vec<_> = matches_from(0).collect();
    let Some(start) = starts.first() else {
        return Err("`old` was not found. Read the file again and copy the text exactly, with its \
                    indentation and without the line numbers."
            .into());
    };
    if !all && matches_from(start + first.len_utf8()).next().is_some() {
        return Err(format!(
            "`old` matches {} times. Add some of the lines around it, or set `all`.",
            starts.len().max(2)
        ));
    }

    // Where each dropped `\r` would be in `plain`.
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
    for start in &starts {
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
    Ok((result + &text[copied..], starts.len()))
}

fn unix(text: &str) -> String {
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
        assert!(replace("aaa", "aa", "b", false).unwrap_err().contains("matches 2 times"));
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
