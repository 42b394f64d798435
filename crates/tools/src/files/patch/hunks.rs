//! Finds the place of each hunk in a file, and applies it as a single edit would.

use super::parse::Hunk;
use crate::{
    ToolError,
    files::{
        miss::{Extent, at_lines, explain_miss},
        replace::{splice, unix},
    },
};

/// Why a hunk has no place. The numbers are indexes of lines.
enum Unplaced {
    Missing,
    NoAnchor(String),
    BeforeAnchor(Vec<usize>),
    Ambiguous(Vec<usize>),
}

/// `mask` masks text as `original` has been masked.
pub fn apply(original: &str, hunks: &[Hunk], mask: &dyn Fn(&str) -> String) -> Result<String, ToolError> {
    let mut text = original.to_owned();
    // The line after the last hunk.
    let mut cursor = 0;
    // For each line, and for the end, its number in the file that the model has read.
    let mut numbers: Vec<_> = (1..=original.split_terminator('\n').count() + 1).collect();
    for (given, number) in hunks.iter().zip(1_usize..) {
        let plain = unix(&text);
        let lines = lines_of(&plain);
        let hunk = as_it_is_in(&lines, given, mask);
        let start = locate(&lines, &hunk, cursor).map_err(|unplaced| {
            format!("Hunk {number} of {} {}", hunks.len(), explain(unplaced, given, original, &numbers))
        })?;
        let (removed, added) = (lines_of(&hunk.old).len(), lines_of(&hunk.new).len());
        let offset = lines[..start].iter().map(|line| line.len() + 1).sum();
        text = replace_lines(&text, &plain, offset, &hunk);
        let first = numbers[start];
        numbers.splice(start..start + removed, (0..added).map(|line| first + line.min(removed.saturating_sub(1))));
        cursor = cursor.max(start + removed) + added - removed;
    }
    Ok(text)
}

fn lines_of(text: &str) -> Vec<&str> {
    text.split_terminator('\n').collect()
}

/// The hunk as it was given, unless only another way to write the same lines is in the file.
fn as_it_is_in(lines: &[&str], hunk: &Hunk, mask: &dyn Fn(&str) -> String) -> Hunk {
    if !occurrences(lines, &lines_of(&hunk.old)).is_empty() {
        return hunk.clone();
    }
    // The model knows a secret that it wrote itself, and may quote that and not its mask.
    let hunk = Hunk { old: mask(&hunk.old), ..hunk.clone() };
    // It may also take the end of the last line for the start of an empty one.
    let without_blank = |side: &str| side.strip_suffix("\n\n").map(|rest| format!("{rest}\n"));
    match without_blank(&hunk.old).zip(without_blank(&hunk.new)) {
        Some((old, new)) if lines.ends_with(&lines_of(&old)) => Hunk { old, new, is_at_end: true, ..hunk },
        _ => hunk,
    }
}

/// The line at which a hunk starts. Hunks come in order, so a place after `cursor` wins over those before it.
fn locate(lines: &[&str], hunk: &Hunk, cursor: usize) -> Result<usize, Unplaced> {
    let old = lines_of(&hunk.old);
    let starts = occurrences(lines, &old);
    let last = *starts.last().ok_or(Unplaced::Missing)?;
    let only_appends = old.is_empty() && hunk.anchors.is_empty();
    if (hunk.is_at_end || only_appends) && last + old.len() == lines.len() {
        return Ok(last);
    }
    // A hunk may show its anchor among its own lines.
    let reaching = |anchor: usize| &starts[starts.partition_point(|start| start + old.len() <= anchor)..];
    let ends_before_match = |anchor: usize| {
        let first = reaching(anchor).first();
        first.zip(end_of_block(lines, anchor)).is_some_and(|(first, end)| *first > end)
    };
    let anchors = anchor_lines(lines, &hunk.anchors)?;
    let mut places = match (anchors.first(), after_cursor(&anchors, cursor)) {
        (None, _) => after_cursor(&starts, cursor).unwrap_or(&starts).to_vec(),
        // An anchor that was passed, as when two hunks name one class, does not say that the first match is meant.
        (Some(first), None) if !old.is_empty() => reaching(*first).to_vec(),
        // Nor does one whose block ends before the first match.
        (_, Some(&[anchor])) if ends_before_match(anchor) => reaching(anchor).to_vec(),
        (_, ahead) => {
            ahead.unwrap_or(&anchors).iter().filter_map(|anchor| reaching(*anchor).first().copied()).collect()
        }
    };
    places.dedup();
    match places[..] {
        [] => Err(Unplaced::BeforeAnchor(starts)),
        [only] => Ok(only),
        // A hunk that changes nothing only leads to the next.
        [first, ..] if hunk.old == hunk.new => Ok(first),
        _ => Err(Unplaced::Ambiguous(places)),
    }
}

/// The first line after the block that `opening` starts, if it starts one. Only the indentation of lines that begin
/// with a letter counts, so that brackets and comments end no block.
fn end_of_block(lines: &[&str], opening: usize) -> Option<usize> {
    let indent = |line: usize| lines[line].len() - lines[line].trim_start().len();
    let is_inside = |line: &usize| indent(*line) > indent(opening);
    let mut counted =
        (opening + 1..lines.len()).filter(|line| lines[*line].trim_start().starts_with(char::is_alphabetic));
    counted.next().filter(is_inside)?;
    counted.find(|line| !is_inside(line))
}

fn after_cursor(lines: &[usize], cursor: usize) -> Option<&[usize]> {
    Some(&lines[lines.partition_point(|line| *line < cursor)..]).filter(|rest| !rest.is_empty())
}

/// The lines that the last anchor may stand for. An anchor only narrows the search, so part of a line will do, as in
/// `@@ class Base`.
fn anchor_lines(lines: &[&str], anchors: &[String]) -> Result<Vec<usize>, Unplaced> {
    let mut found: Vec<usize> = Vec::new();
    for anchor in anchors {
        let from = found.first().map_or(0, |outer| outer + 1);
        let having: Vec<_> = (from..lines.len()).filter(|line| lines[*line].contains(anchor)).collect();
        let whole: Vec<_> = having.iter().copied().filter(|line| lines[*line].trim() == anchor).collect();
        let own = if whole.is_empty() { having } else { whole };
        let next_after = |outer: &usize| after_cursor(&own, outer + 1).map(|rest| rest[0]);
        found = if found.is_empty() { own } else { found.iter().filter_map(next_after).collect() };
        if found.is_empty() {
            return Err(Unplaced::NoAnchor(anchor.clone()));
        }
    }
    Ok(found)
}

/// Where `wanted` starts in `lines`, also where two matches overlap. Knuth, Morris and Pratt's search, in linear time.
fn occurrences(lines: &[&str], wanted: &[&str]) -> Vec<usize> {
    if wanted.is_empty() {
        return (0..=lines.len()).collect();
    }
    // For each length of a match so far, that of the longest shorter one which ends in the same place.
    let mut fallback = vec![0; wanted.len() + 1];
    let extend = |fallback: &[usize], mut matched: usize, line: &str| {
        while matched > 0 && wanted.get(matched) != Some(&line) {
            matched = fallback[matched];
        }
        matched + usize::from(wanted[matched] == line)
    };
    for (length, line) in wanted.iter().enumerate().skip(1) {
        fallback[length + 1] = extend(&fallback, fallback[length], line);
    }
    let mut matched = 0;
    let start_of_match = |(index, line): (usize, &&str)| {
        matched = extend(&fallback, matched, line);
        (matched == wanted.len()).then(|| index + 1 - matched)
    };
    lines.iter().enumerate().filter_map(start_of_match).collect()
}

/// `offset` is where the hunk starts in `plain`, which is `text` with `\n` for each ending. A last line that has no
/// ending gets none.
fn replace_lines(text: &str, plain: &str, offset: usize, Hunk { old, new, .. }: &Hunk) -> String {
    if offset + old.len() <= plain.len() {
        return splice(text, &[offset], old, new);
    }
    if offset > 0 && (old.is_empty() || new.is_empty()) {
        // The ending before these lines comes or goes with them.
        let shifted = |lines: &str| lines.strip_suffix('\n').map(|lines| format!("\n{lines}")).unwrap_or_default();
        return splice(text, &[offset - 1], &shifted(old), &shifted(new));
    }
    let unended = |lines: &str| lines.strip_suffix('\n').unwrap_or(lines).to_owned();
    splice(text, &[offset], &unended(old), &unended(new))
}

/// The end of a sentence about the hunk, and what to do.
fn explain(unplaced: Unplaced, hunk: &Hunk, original: &str, numbers: &[usize]) -> String {
    let at = |places: &[usize]| at_lines(&places.iter().map(|line| numbers[*line]).collect::<Vec<_>>());
    match unplaced {
        Unplaced::Missing if occurrences(&lines_of(&unix(original)), &lines_of(&hunk.old)).is_empty() => {
            format!("was not found. {}", explain_miss(original, &hunk.old, &hunk.new, Extent::Lines))
        }
        Unplaced::Missing => "has lines that a hunk before it changes. Make one hunk of the two.".into(),
        Unplaced::NoAnchor(anchor) => {
            let nearest = explain_miss(original, &anchor, "", Extent::Fragment);
            format!("follows `@@ {anchor}`, but no such line leads to it. {nearest}")
        }
        Unplaced::BeforeAnchor(places) => {
            format!("matches {}, but not after its `@@` line. Name a line that is above it.", at(&places))
        }
        Unplaced::Ambiguous(places) => format!(
            "matches {} times, {}. Add lines of context, or `@@` with the line of its class or function.",
            places.len(),
            at(&places)
        ),
    }
}
