//! Says why a text was not found in a file: which lines are nearest, and how they differ. Nothing here picks a place to
//! change. The time is linear in the sizes of the two.

use std::{cmp::Reverse, collections::HashMap};

use super::{BOM, replace::unix};
use crate::marks::cut_line;

const MAX_SHOWN_LINES: usize = 16;
const MAX_SHOWN_BYTES: usize = 500;
const MAX_DIFFERENCES: usize = 4;
const MAX_LISTED_LINES: usize = 10;
/// A line that the text has more often than this says nothing of its place.
const MAX_REPEATS: usize = 4;
/// A shorter replacement is too likely to be in the file by chance.
const MIN_TELLING_BYTES: usize = 8;

/// What the model's text stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// It may start and end within a line.
    Fragment,
    Lines,
}

/// "at line 3", or "at lines 3, 8, 9". The lines are in order, and may repeat.
pub fn at_lines(lines: &[usize]) -> String {
    let mut lines = lines.to_vec();
    lines.dedup();
    let listed: Vec<_> = lines.iter().take(MAX_LISTED_LINES).map(usize::to_string).collect();
    match lines.len() {
        1 => format!("at line {}", listed.concat()),
        ..=MAX_LISTED_LINES => format!("at lines {}", listed.join(", ")),
        all => format!("at lines {} and {} more", listed.join(", "), all - MAX_LISTED_LINES),
    }
}

/// What follows the news that `old`, which was to become `new`, is not in `text`.
pub fn explain_miss(text: &str, old: &str, new: &str, extent: Extent) -> String {
    let text = unix(text);
    let old = unix(old.trim_start_matches(BOM));
    let new = unix(new);
    let mut told = Vec::new();
    if new.trim().len() >= MIN_TELLING_BYTES
        && !old.contains(new.trim())
        && let Some(start) = text.find(new.trim_end_matches('\n'))
    {
        let line = text[..start].matches('\n').count() + 1;
        told.push(format!("The new text is at line {line}, so the change may be applied already."));
    }
    let unnumbered = without_line_numbers(&old);
    if unnumbered.is_some() {
        told.push("Your lines start with the numbers that `read` adds, which are not in the file.".into());
    }
    let wanted = Wanted::all(unnumbered.as_deref().unwrap_or(&old), extent);
    let lines: Vec<_> = text.split_terminator('\n').collect();
    match most_lines_alike(&wanted, &lines).or_else(|| most_alike_line(&wanted, &lines)) {
        Some(pivot) => told.push(compare(&wanted, &lines, pivot)),
        None if told.is_empty() => told.push("No line is like it. Check the path, and read the file again.".into()),
        None => {}
    }
    told.join(" ")
}

/// The text without the number and the tab before each line, if all lines have them. A copy may start after the first.
fn without_line_numbers(text: &str) -> Option<String> {
    fn rest(line: &str) -> Option<&str> {
        let line = line.trim_start_matches(' ');
        let rest = line.trim_start_matches(|letter: char| letter.is_ascii_digit());
        rest.strip_prefix('\t').filter(|_| rest.len() < line.len())
    }
    let lines = || text.split_inclusive('\n');
    let is_numbered = lines().any(|line| rest(line).is_some()) && lines().skip(1).all(|line| rest(line).is_some());
    is_numbered.then(|| lines().map(|line| rest(line).unwrap_or(line)).collect())
}

/// A line of the model's text.
struct Wanted<'a> {
    text: &'a str,
    folded: String,
    /// The file's line may have more before it, or after it.
    is_open_before: bool,
    is_open_after: bool,
}

impl<'a> Wanted<'a> {
    fn all(text: &'a str, extent: Extent) -> Vec<Self> {
        let is_fragment = extent == Extent::Fragment;
        let wanted = |(index, line): (usize, &'a str)| Self {
            text: line.trim_end_matches('\n'),
            folded: fold(line, None),
            is_open_before: is_fragment && index == 0,
            is_open_after: is_fragment && !line.ends_with('\n'),
        };
        text.split_inclusive('\n').enumerate().map(wanted).collect()
    }

    /// Whether `own`, which is this line in some form, stands for `line` in the same form.
    fn covers(&self, own: &str, line: &str) -> bool {
        match (self.is_open_before, self.is_open_after) {
            (true, true) => line.contains(own),
            (true, false) => line.ends_with(own),
            (false, true) => line.starts_with(own),
            (false, false) => line == own,
        }
    }

    fn is_like(&self, line: &str) -> bool {
        self.covers(&self.folded, &fold(line, None))
    }

    /// How a line differs that is like this one, as the ends of sentences about it.
    fn differences(&self, line: &str) -> Vec<String> {
        let is_whole = self.folded == fold(line, None);
        let differs_in = |aspect| !self.covers(&fold(self.text, Some(aspect)), &fold(line, Some(aspect)));
        let mut found = Vec::new();
        let (its, yours) = (indentation(line), indentation(self.text));
        if its != yours && (!self.is_open_before || (is_whole && !its.ends_with(yours))) {
            found.push(format!("is indented with {}, and yours with {}", spacing(its), spacing(yours)));
        }
        let (its, yours) = (trailing_space(line), trailing_space(self.text));
        if its != yours && (!self.is_open_after || (is_whole && !its.starts_with(yours))) {
            found.push(format!("has trailing space: {}, where yours has {}", spacing(its), spacing(yours)));
        }
        if differs_in(Aspect::Case) {
            found.push("differs in letter case".into());
        }
        if differs_in(Aspect::Typography) {
            let only_in = |one: &str, other: &str| {
                let mut special = TYPOGRAPHY.iter().flat_map(|(special, _)| special.chars());
                special.find(|letter| one.contains(*letter) && !other.contains(*letter))
            };
            let named = |letter: char| format!("the typographic `{letter}` (U+{:04X})", u32::from(letter));
            found.push(match (only_in(line, self.text), only_in(self.text, line)) {
                (Some(its), _) => format!("has {}, and yours does not", named(its)),
                (None, Some(yours)) => format!("has a plain character where yours has {}", named(yours)),
                (None, None) => "differs in typographic quotes or dashes".into(),
            });
        }
        if differs_in(Aspect::InnerSpace) || found.is_empty() {
            found.push("differs in the tabs, spaces or invisible characters within it".into());
        }
        found
    }
}

/// A way in which two lines can differ and still look the same to a model.
#[derive(Clone, Copy, PartialEq)]
enum Aspect {
    InnerSpace,
    Case,
    Typography,
}

/// Characters that models write as the plain one beside them, or the other way round.
const TYPOGRAPHY: &[(&str, char)] = &[("‘’‚‛′", '\''), ("“”„‟″", '"'), ("‐‑‒–—―−", '-')];

/// A line without the space around it, and without any aspect but the `kept` one.
fn fold(line: &str, kept: Option<Aspect>) -> String {
    let is_space =
        |letter: char| letter.is_whitespace() || matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}');
    let mut folded = String::with_capacity(line.len());
    for letter in line.trim().chars().filter(|letter| kept == Some(Aspect::InnerSpace) || !is_space(*letter)) {
        let is_folded = !letter.is_ascii() && kept != Some(Aspect::Typography);
        match TYPOGRAPHY.iter().find(|(special, _)| is_folded && special.contains(letter)) {
            Some((_, plain)) => folded.push(*plain),
            None if kept == Some(Aspect::Case) => folded.push(letter),
            None => folded.extend(letter.to_lowercase()),
        }
    }
    folded
}

fn indentation(line: &str) -> &str {
    &line[..line.trim_end().len() - line.trim().len()]
}

fn trailing_space(line: &str) -> &str {
    &line[line.trim_end().len()..]
}

/// "1 tab and 2 spaces".
fn spacing(space: &str) -> String {
    let (tabs, spaces) = (space.matches('\t').count(), space.matches(' ').count());
    let counts = [(tabs, "tab"), (spaces, "space"), (space.chars().count() - tabs - spaces, "special space")];
    let named = |(count, noun): (usize, &str)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let parts: Vec<_> = counts.into_iter().filter(|(count, _)| *count > 0).map(named).collect();
    if parts.is_empty() { "none".into() } else { parts.join(" and ") }
}

/// A wanted line and the file's line that answers to it, by their indexes.
#[derive(Clone, Copy)]
struct Pivot {
    wanted: usize,
    line: usize,
}

/// Each line that both have votes, by its length, for the place where the text would then start.
fn most_lines_alike(wanted: &[Wanted], lines: &[&str]) -> Option<Pivot> {
    let mut indexes: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, line) in wanted.iter().enumerate().filter(|(_, line)| !line.folded.is_empty()) {
        indexes.entry(&line.folded).or_default().push(index);
    }
    indexes.retain(|_, at| at.len() <= MAX_REPEATS);
    // By the line after the text's end, which is never negative: the votes, and the longest line that gave one.
    let mut votes = vec![(0, 0); lines.len() + wanted.len()];
    for (line, text) in lines.iter().enumerate() {
        for &index in indexes.get(&*fold(text, None)).into_iter().flatten() {
            let (sum, longest) = &mut votes[line + wanted.len() - index];
            if *sum == 0 || wanted[index].folded.len() > wanted[*longest].folded.len() {
                *longest = index;
            }
            *sum += wanted[index].folded.len();
        }
    }
    let (end, &(sum, index)) = votes.iter().enumerate().min_by_key(|(_, (sum, _))| Reverse(*sum))?;
    let whole: usize = indexes.iter().map(|(line, at)| line.len() * at.len()).sum();
    (sum > 0 && sum * 4 >= whole).then(|| Pivot { wanted: index, line: end + index - wanted.len() })
}

/// The shortest line that has the most runs of three bytes of the longest wanted line, and at least half of them.
fn most_alike_line(wanted: &[Wanted], lines: &[&str]) -> Option<Pivot> {
    let (index, longest) = wanted.iter().enumerate().min_by_key(|(_, line)| Reverse(line.folded.len()))?;
    let size = longest.folded.len().clamp(1, 3);
    let mut last_seen: HashMap<_, _> =
        longest.folded.as_bytes().windows(size).map(|run| (run.to_vec(), None)).collect();
    let runs = last_seen.len();
    let scores = lines.iter().enumerate().map(|(line, text)| {
        let mut shared = 0;
        for run in fold(text, None).as_bytes().windows(size) {
            shared += usize::from(last_seen.get_mut(run).is_some_and(|seen| seen.replace(line) != Some(line)));
        }
        (Reverse(shared), text.len(), line)
    });
    let (Reverse(shared), _, line) = scores.min()?;
    (shared > 0 && shared * 2 >= runs).then_some(Pivot { wanted: index, line })
}

/// Shows the lines around the pivot, and how they differ from the wanted ones.
fn compare(wanted: &[Wanted], lines: &[&str], pivot: Pivot) -> String {
    let mut differences = Vec::new();
    let numbered = || lines.iter().copied().zip(1..lines.len() + 1);
    let before = numbered().take(pivot.line).rev();
    let first = walk(wanted[..pivot.wanted].iter().rev(), before, pivot.line + 1, &mut differences);
    let last = walk(wanted[pivot.wanted..].iter(), numbered().skip(pivot.line), pivot.line + 1, &mut differences);
    differences.sort_by_key(|(number, _)| *number);

    // Of many lines, those at the first difference are shown.
    let from = differences.first().map_or(first, |(number, _)| number.saturating_sub(2));
    let from = from.min((last + 1).saturating_sub(MAX_SHOWN_LINES)).max(first);
    let shown = numbered().take(last).skip(from - 1).take(MAX_SHOWN_LINES);
    let mut told = vec!["The nearest lines are:".to_owned()];
    told.extend(shown.map(|(line, number)| format!("{number}\t{}", cut_line(line, MAX_SHOWN_BYTES, 0))));
    let more = differences.len().saturating_sub(MAX_DIFFERENCES);
    told.extend(differences.into_iter().take(MAX_DIFFERENCES).map(|(_, sentence)| sentence));
    told.extend((more > 0).then(|| format!("Lines that differ too: {more}.")));
    told.push("Copy the file's text exactly, without the numbers.".into());
    told.join("\n")
}

/// Pairs lines in one direction from the pivot, whose number is `reached`. Gives the number of the last line paired.
fn walk<'a>(
    wanted: impl Iterator<Item = &'a Wanted<'a>>,
    lines: impl Iterator<Item = (&'a str, usize)> + Clone,
    mut reached: usize,
    differences: &mut Vec<(usize, String)>,
) -> usize {
    let mut wanted = wanted.peekable();
    let mut lines = lines.peekable();
    while let Some(own) = wanted.next() {
        let quoted = || match own.text.trim() {
            "" => "a blank line".into(),
            _ => format!("`{}`", cut_line(own.text, MAX_SHOWN_BYTES, 0)),
        };
        let following = wanted.peek().copied();
        let fits_following = |line: &str| following.is_some_and(|next| next.is_like(line));
        let is_next = lines.clone().nth(1).is_some_and(|(next, _)| own.is_like(next));
        if let Some((_, number)) = lines.next_if(|(line, _)| is_next && !own.is_like(line) && !fits_following(line)) {
            differences.push((number, format!("Line {number} is missing from yours.")));
        }
        let is_paired =
            |(line, _): &(&str, usize)| own.is_like(line) || !(own.folded.is_empty() || fits_following(line));
        let Some((line, number)) = lines.next_if(is_paired) else {
            differences
                .push((reached, format!("Next to line {reached}, yours has {}, and the file does not.", quoted())));
            continue;
        };
        reached = number;
        if !own.is_like(line) {
            differences.push((number, format!("Line {number} differs: yours is {}.", quoted())));
        } else if !own.covers(own.text, line) {
            differences.push((number, format!("Line {number} {}.", own.differences(line).join("; it "))));
        }
    }
    reached
}
