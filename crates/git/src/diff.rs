//! Line diffs, with the changed words marked.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};
use tiller_protocol::{Diff, DiffLine, Hunk, LineKind};

/// Past this the diff gets coarser, and stays correct.
const LINE_BUDGET: Duration = Duration::from_secs(1);
/// Past this, words are no longer marked.
const WORD_BUDGET: Duration = Duration::from_millis(250);
/// A longer line is shown cut, in bytes.
const LONGEST_LINE: usize = 4000;
/// The longest run of changed lines in which words are marked. In a longer one, marks would be noise.
const LONGEST_MARKED_RUN: usize = 200;
/// In a run of changed lines with more pairs than this, no old line is matched with a new one by likeness.
const MOST_PAIRS: usize = 2500;

/// The diff of two texts, with `context` lines around each change and at most `max_lines` lines.
pub fn diff_text(old: &str, new: &str, context: u32, max_lines: u32) -> Diff {
    LineDiff::new(old.as_bytes(), new.as_bytes()).render(context, max_lines)
}

pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    bytes.contains(&0)
}

/// The lines `old` of the old version become `new`.
#[derive(Clone, PartialEq)]
pub(crate) struct Edit<'a> {
    pub old: Range<usize>,
    pub new: &'a [&'a [u8]],
}

/// Two versions of a file, line by line. Lines keep their endings and their encoding.
pub(crate) struct LineDiff<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    ops: Vec<DiffOp>,
}

impl<'a> LineDiff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let lines = |text: &'a [u8]| text.split_inclusive(|&b| b == b'\n').collect::<Vec<_>>();
        let old = lines(old);
        let new = lines(new);
        let deadline = Some(Instant::now() + LINE_BUDGET);
        let ops = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        Self { old, new, ops }
    }

    /// How many lines were added, and how many removed.
    pub fn counts(&self) -> (u32, u32) {
        self.ops
            .iter()
            .filter(|op| op.tag() != DiffTag::Equal)
            .fold((0, 0), |(a, r), op| (a + op.new_range().len() as u32, r + op.old_range().len() as u32))
    }

    pub fn render(&self, context: u32, max_lines: u32) -> Diff {
        let (added, removed) = self.counts();
        let mut diff = Diff { added, removed, ..Diff::default() };
        let deadline = Instant::now() + WORD_BUDGET;
        let mut room = max_lines as usize;
        for group in self.groups(context) {
            let shown = room.min(self.lines(&group).count());
            diff.omitted += self.lines(&group).skip(shown).count() as u32;
            room -= shown;
            if shown > 0 {
                let mut hunk = self.hunk(&group, shown);
                mark_words(&mut hunk.lines, deadline);
                diff.hunks.push(hunk);
            }
        }
        diff
    }

    pub fn edits(&self) -> Vec<Edit<'_>> {
        let mut edits = Vec::new();
        let mut line = 0;
        for op in &self.ops {
            let old = line..line + op.old_range().len();
            line = old.end;
            if op.tag() != DiffTag::Equal {
                edits.push(Edit { old, new: &self.new[op.new_range()] });
            }
        }
        edits
    }

    /// The edits, with each line that was rewritten as an edit of its own.
    pub fn line_edits(&self) -> Vec<Edit<'_>> {
        let mut parts = Vec::new();
        for edit in self.edits() {
            self.split(edit, &mut parts);
        }
        parts
    }

    /// Splits around the two lines that are most alike or, if none are, line by line where the counts agree.
    fn split<'e>(&self, Edit { old, new }: Edit<'e>, parts: &mut Vec<Edit<'e>>) {
        let rewritten = |from: usize, to: usize| Edit { old: from..from + 1, new: &new[to..=to] };
        let compared = if old.len() * new.len() <= MOST_PAIRS { old.clone() } else { 0..0 };
        let pairs = compared.flat_map(|from| (0..new.len()).map(move |to| (from, to)));
        let best = pairs.map(|(from, to)| (likeness(self.old[from], new[to]), from, to)).max();
        match best {
            Some((50.., from, to)) => {
                self.split(Edit { old: old.start..from, new: &new[..to] }, parts);
                parts.push(rewritten(from, to));
                self.split(Edit { old: from + 1..old.end, new: &new[to + 1..] }, parts);
            }
            _ if old.len() == new.len() => parts.extend(old.zip(0..).map(|(from, to)| rewritten(from, to))),
            _ => parts.push(Edit { old, new }),
        }
    }

    /// The old version after `edits`, which are in order and do not overlap.
    pub fn old_with<'b>(&'b self, edits: &[Edit<'b>]) -> Vec<&'b [u8]> {
        let mut lines = Vec::new();
        let mut next = 0;
        for edit in edits {
            lines.extend(self.old[next..edit.old.start].iter().chain(edit.new));
            next = edit.old.end;
        }
        lines.extend(&self.old[next..]);
        lines
    }

    /// The new version without one hunk. `None` if no hunk reads like it any more.
    pub fn without(&self, hunk: &Hunk, context: u32) -> Option<Vec<u8>> {
        let groups = self.groups(context);
        let place = groups.iter().position(|group| {
            let lines = self.lines(group).map(|(kind, line)| (kind, shown(line)));
            group[0].old_range().start as u32 + 1 == hunk.old_start
                && lines.eq(hunk.lines.iter().map(|line| (line.kind, line.text.clone())))
        })?;
        let count = |group: &Vec<DiffOp>| group.iter().filter(|op| op.tag() != DiffTag::Equal).count();
        let first: usize = groups[..place].iter().map(count).sum();
        let mut edits = self.edits();
        edits.drain(first..first + count(&groups[place]));
        Some(self.old_with(&edits).concat())
    }

    fn groups(&self, context: u32) -> Vec<Vec<DiffOp>> {
        group_diff_ops(self.ops.clone(), (context as usize).min(self.old.len()))
    }

    fn lines(&self, group: &[DiffOp]) -> impl Iterator<Item = (LineKind, &'a [u8])> {
        group.iter().flat_map(|op| {
            let (kind, added) = match op.tag() {
                DiffTag::Equal => (LineKind::Context, 0..0),
                _ => (LineKind::Removed, op.new_range()),
            };
            let old = self.old[op.old_range()].iter().map(move |line| (kind, *line));
            old.chain(self.new[added].iter().map(|line| (LineKind::Added, *line)))
        })
    }

    fn hunk(&self, group: &[DiffOp], max_lines: usize) -> Hunk {
        let line = |(kind, bytes)| DiffLine { kind, text: shown(bytes), marks: Vec::new() };
        Hunk {
            old_start: group[0].old_range().start as u32 + 1,
            new_start: group[0].new_range().start as u32 + 1,
            lines: self.lines(group).take(max_lines).map(line).collect(),
        }
    }
}

/// How much of two lines their common start and end make up, in percent.
fn likeness(a: &[u8], b: &[u8]) -> usize {
    let a = a.trim_ascii();
    let b = b.trim_ascii();
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    200 * (start + end) / (a.len() + b.len()).max(1)
}

fn shown(line: &[u8]) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let text = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
    if text.len() <= LONGEST_LINE {
        return text.into_owned();
    }
    format!("{}…", tiller_secrets::cut::head(&text, LONGEST_LINE))
}

fn mark_words(lines: &mut [DiffLine], deadline: Instant) {
    let changed = |line: &DiffLine| line.kind != LineKind::Context;
    for run in lines.chunk_by_mut(|a, b| changed(a) && changed(b)) {
        let removed = run.iter().take_while(|line| line.kind == LineKind::Removed).count();
        if (1..run.len()).contains(&removed) && run.len() <= LONGEST_MARKED_RUN && Instant::now() < deadline {
            for word in changed_words(run, removed, deadline) {
                let marks = &mut run[word.line].marks;
                match marks.last_mut() {
                    Some(last) if last.1 == word.start => last.1 = word.end,
                    _ => marks.push((word.start, word.end)),
                }
            }
        }
    }
}

/// A word's line within its run, and its place there in UTF-16 units.
#[derive(Clone, Copy)]
struct WordSpan {
    line: usize,
    start: u32,
    end: u32,
}

/// The words that differ between the first `removed` lines and the rest. None, if most do.
fn changed_words(run: &[DiffLine], removed: usize, deadline: Instant) -> Vec<WordSpan> {
    let side = |lines: Range<usize>| -> (Vec<&str>, Vec<WordSpan>) {
        lines.flat_map(|line| words(&run[line].text, line)).unzip()
    };
    let (old, old_places) = side(0..removed);
    let (new, new_places) = side(removed..run.len());
    let ops = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let (same, changed): (Vec<_>, Vec<_>) = ops.iter().partition(|op| op.tag() == DiffTag::Equal);

    let weight = |words: &[&str]| words.iter().map(|word| word.trim().len()).sum::<usize>();
    let shared: usize = same.iter().map(|op: &&DiffOp| weight(&old[op.old_range()])).sum();
    if shared * 3 < weight(&old).min(weight(&new)) {
        return Vec::new();
    }
    let places = |op: &&DiffOp| old_places[op.old_range()].iter().chain(&new_places[op.new_range()]);
    changed.iter().flat_map(places).copied().collect()
}

/// Runs of letters and digits, runs of spaces, and single signs.
fn words(mut text: &str, line: usize) -> impl Iterator<Item = (&str, WordSpan)> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut end = 0;
    std::iter::from_fn(move || {
        let length = match text.chars().next()? {
            c if in_word(c) => text.find(|c| !in_word(c)),
            c if c.is_whitespace() => text.find(|c: char| !c.is_whitespace()),
            c => Some(c.len_utf8()),
        };
        let word;
        (word, text) = text.split_at(length.unwrap_or(text.len()));
        let start = end;
        end += word.encode_utf16().count() as u32;
        Some((word, WordSpan { line, start, end }))
    })
}
