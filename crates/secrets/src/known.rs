//! The secrets that were found in files and messages, so that they are masked in any other text too.

use std::{collections::HashMap, sync::OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::detect::{Span, is_distinctive};

/// How much of the text before a weak password is searched for with it.
const LONGEST_CONTEXT: usize = 48;

/// The two kinds are searched for apart, since a match of one would hide a match of the other that overlaps it.
#[derive(Default)]
pub struct KnownValues {
    distinctive: Needles,
    /// A value such as `postgres` stands in code too, so it is known only together with what precedes it.
    weak: Needles,
}

impl KnownValues {
    pub fn add(&mut self, text: &str, mut secrets: Vec<Span>) {
        secrets.sort_by_key(|secret| secret.start);
        let mut previous_end = 0;
        for secret in secrets {
            let value = &text[secret.clone()];
            if is_distinctive(value) {
                self.distinctive.insert("", value);
            } else {
                let start = previous_end.clamp(secret.start.saturating_sub(LONGEST_CONTEXT), secret.start);
                let before = &text[text.ceil_char_boundary(start)..secret.start];
                let context = before.rsplit(['\n', '\r', '\t', '\u{feff}']).next().unwrap_or_default().trim_start();
                if context.contains(char::is_alphabetic) {
                    self.weak.insert(context, value);
                }
            }
            previous_end = secret.end;
        }
    }

    pub fn contains(&self, value: &str) -> bool {
        self.distinctive.starts.contains_key(value)
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        let needles = self.distinctive.starts.iter().chain(&self.weak.starts);
        needles.map(|(needle, start)| &needle[*start..]).filter(|value| !value.contains('\0'))
    }

    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Span> + 'a {
        let is_whole = |span: &Span| !text[span.end..].starts_with(char::is_alphanumeric);
        self.distinctive.find(text).chain(self.weak.find(text).filter(is_whole))
    }
}

#[derive(Default)]
struct Needles {
    /// Each text to search for, and where in it the secret starts.
    starts: HashMap<String, usize>,
    /// Built on first use after a change.
    searcher: OnceLock<AhoCorasick>,
}

impl Needles {
    fn insert(&mut self, context: &str, value: &str) {
        let printed = [(context.into(), value.into()), (as_printed_utf16(context), as_printed_utf16(value))];
        for (context, value) in printed {
            let value = value.trim_end_matches('\0');
            if !value.is_empty() && self.starts.insert(format!("{context}{value}"), context.len()).is_none() {
                self.searcher.take();
            }
        }
    }

    fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Span> + 'a {
        let build = || {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
            builder.build(self.starts.keys()).expect("the secrets take less than 2 GiB")
        };
        let searcher = (!self.starts.is_empty()).then(|| self.searcher.get_or_init(build));
        let matches = searcher.into_iter().flat_map(move |searcher| searcher.find_iter(text));
        matches.map(move |found| found.start() + self.starts[&text[found.range()]]..found.end())
    }
}

/// How a text reads when a command prints it from a file in UTF-16, as PowerShell writes them.
fn as_printed_utf16(text: &str) -> String {
    let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
