//! Ranks entries by a query, and lists the best with the lines that match.

use std::cmp::Reverse;

use super::entries::Entry;
use crate::marks::cut_line_around;

const MOST_HITS: usize = 15;
const MOST_LINES: usize = 3;
const MOST_WORDS: usize = 16;
const LONGEST_LINE: usize = 400;

/// The exact text, and then its words. ASCII's letter case is ignored, which keeps every byte in its place.
struct Query(Vec<String>);

impl Query {
    fn new(query: &str) -> Self {
        let exact = query.to_ascii_lowercase();
        let words = exact.split_whitespace().filter(|word| *word != exact).take(MOST_WORDS);
        Self([exact.as_str()].into_iter().chain(words).map(String::from).collect())
    }

    /// How many of its parts the text holds, and where the best of them starts.
    fn find(&self, text: &str) -> Option<(usize, usize)> {
        let text = text.to_ascii_lowercase();
        let mut places = self.0.iter().filter_map(|part| text.find(part));
        let best = places.next()?;
        Some((1 + places.count(), best))
    }
}

/// The list, and how many entries match. Among equals the newest come first.
pub(super) fn list(entries: &[Entry], query: &str) -> (String, usize) {
    let query = Query::new(query);
    let numbered = entries.iter().enumerate().rev().map(|(index, entry)| (index + 1, entry));
    let mut hits: Vec<_> =
        numbered.filter_map(|(number, entry)| Some((query.find(&entry.text)?.0, number, entry))).collect();
    if hits.is_empty() {
        return (format!("None of the {} entries matches. Try other words.", entries.len()), 0);
    }
    hits.sort_by_key(|(score, ..)| Reverse(*score));
    let mut list = String::new();
    for (_, number, Entry { label, text }) in hits.iter().take(MOST_HITS) {
        list += &format!("Entry {number}, {label}, {} bytes:\n{}", text.len(), best_lines(text, &query));
    }
    if hits.len() > MOST_HITS {
        list += &format!("{} more entries match. Use more exact words.\n", hits.len() - MOST_HITS);
    }
    (list + "Give `entry` to read one in full, or from an `offset`. A call's result comes after it.", hits.len())
}

fn best_lines(text: &str, query: &Query) -> String {
    let mut start = 0;
    let mut matches = Vec::new();
    for line in text.split_inclusive('\n') {
        matches.extend(query.find(line).map(|(score, place)| (score, start, line, place)));
        start += line.len();
    }
    matches.sort_by_key(|(score, ..)| Reverse(*score));
    let shown = matches.iter().take(MOST_LINES).map(|(_, start, line, place)| {
        format!(
            "  offset {}: {}\n",
            start + place.saturating_sub(LONGEST_LINE),
            cut_line_around(line.trim_end(), *place, LONGEST_LINE, [0, 0])
        )
    });
    let more = (matches.len() > MOST_LINES).then(|| format!("  and {} more lines\n", matches.len() - MOST_LINES));
    shown.chain(more).collect()
}
