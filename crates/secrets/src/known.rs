//! The secrets that were found in files and messages, so that they are masked in any other text too.

use std::{collections::HashMap, sync::OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::detect::{Span, is_distinctive};

/// How much of the text before a weak password is searched for with it.
const LONGEST_CONTEXT: usize = 48;

#[derive(Default)]
pub struct KnownValues {
    /// Each text to search for, and where in it the secret starts.
    needles: HashMap<String, usize>,
    /// Built on first use after a change. Without it, there are more needles than it can hold.
    searcher: OnceLock<Option<AhoCorasick>>,
}

impl KnownValues {
    /// A value such as `postgres` stands in code too, so it is only known together with what precedes it.
    pub fn add(&mut self, text: &str, secret: Span) {
        if is_distinctive(&text[secret.clone()]) {
            let value = &text[secret];
            self.insert(value.into(), 0);
            // How a file in UTF-16 reads when a command prints it.
            let letters: Vec<_> = value.chars().map(String::from).collect();
            self.insert(letters.join("\0"), 0);
        } else {
            let before = &text[text.ceil_char_boundary(secret.start.saturating_sub(LONGEST_CONTEXT))..secret.start];
            let context = before.rsplit(['\n', '\r', '\t', '\u{feff}']).next().unwrap_or_default().trim_start();
            if context.contains(char::is_alphabetic) {
                self.insert(format!("{context}{}", &text[secret]), context.len());
            }
        }
    }

    fn insert(&mut self, needle: String, start: usize) {
        if self.needles.insert(needle, start).is_none() {
            self.searcher.take();
        }
    }

    pub fn contains(&self, value: &str) -> bool {
        self.needles.contains_key(value)
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.needles.iter().map(|(needle, start)| &needle[*start..])
    }

    pub fn find(&self, text: &str) -> Vec<Span> {
        if self.needles.is_empty() {
            return Vec::new();
        }
        let build = || {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
            builder.build(self.needles.keys()).ok()
        };
        let found = self.searcher.get_or_init(build).iter().flat_map(|searcher| searcher.find_iter(text));
        let secret = |found: aho_corasick::Match| {
            let start = self.needles[&text[found.range()]];
            let goes_on = start > 0 && text[found.end()..].starts_with(char::is_alphanumeric);
            (!goes_on).then(|| found.start() + start..found.end())
        };
        found.filter_map(secret).collect()
    }
}
