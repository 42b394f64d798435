//! The secrets that were found in files and messages, so that they are masked in any other text too.

use std::{
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::detect::{Span, is_distinctive};

/// How much of the text before a weak password is searched for with it.
const LONGEST_CONTEXT: usize = 48;

/// The characters that can stand between a name and its value.
const SEPARATORS: &[u8] = b" \t\"'`\\:=>,|]";
const LONGEST_GAP: usize = 64;

/// A secret as it was found in a text.
pub struct Sighting<'a> {
    /// What precedes a weak value on its line. It is empty for a distinctive one.
    pub context: &'a str,
    pub value: &'a str,
}

impl<'a> Sighting<'a> {
    pub fn all_in(text: &'a str, mut secrets: Vec<Span>) -> impl Iterator<Item = Self> {
        secrets.sort_by_key(|secret| secret.start);
        let mut previous_end = 0;
        secrets.into_iter().map(move |secret| {
            let start = previous_end.clamp(secret.start.saturating_sub(LONGEST_CONTEXT), secret.start);
            previous_end = secret.end;
            let before = &text[text.ceil_char_boundary(start)..secret.start];
            let context = before.rsplit(['\n', '\r', '\t', '\u{feff}']).next().unwrap_or_default().trim_start();
            let value = &text[secret];
            Self { context: if is_distinctive(value) { "" } else { context }, value }
        })
    }

    /// Whether it can be told from ordinary text.
    pub fn is_recognisable(&self) -> bool {
        is_distinctive(self.value) || self.context.contains(char::is_alphabetic)
    }
}

/// The two kinds are searched for apart, since a match of one would hide a match of the other that overlaps it.
#[derive(Default)]
pub struct KnownValues {
    distinctive: Needles,
    /// A value such as `postgres` stands in code too, so it is known only together with what precedes it.
    weak: Needles,
    /// The names of such values, which a program may print in a syntax of its own, and the values of each.
    names: Needles,
    named: HashMap<String, HashSet<String>>,
}

impl KnownValues {
    pub fn add(&mut self, secret: &Sighting) {
        let Sighting { context, value } = *secret;
        if is_distinctive(value) {
            self.distinctive.insert("", value);
        } else if secret.is_recognisable() {
            self.weak.insert(context, value);
        }
        if let Some(name) = assigned_name(context) {
            self.names.insert("", name);
            self.named.entry(name.into()).or_default().insert(value.into());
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
        let is_whole = |span: &Span| ends_word(text, span);
        let after_names = self.names.find(text).flat_map(|name| self.values_after(text, name));
        self.distinctive.find(text).chain(self.weak.find(text).chain(after_names).filter(is_whole))
    }

    /// Finds `"NAME": "value"`, `('NAME', 'value')`, `NAME => value` and their like.
    fn values_after<'a>(&'a self, text: &'a str, name: Span) -> impl Iterator<Item = Span> + 'a {
        let gap = text[name.end..].bytes().take(LONGEST_GAP).take_while(|byte| SEPARATORS.contains(byte)).count();
        let values = self.named.get(&text[name.clone()]).into_iter().flatten();
        // A value may itself begin with such a character.
        values.filter_map(move |value| {
            let start = (name.end + 1..=name.end + gap).find(|start| text[*start..].starts_with(value))?;
            Some(start..start + value.len())
        })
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

/// A weak value that is only the start of a longer word is not the secret.
pub fn ends_word(text: &str, span: &Span) -> bool {
    !text[span.end..].starts_with(char::is_alphanumeric)
}

/// The name that `context` assigns to, unless it is the start of a URL or of a sentence.
fn assigned_name(context: &str) -> Option<&str> {
    let assignment =
        context.trim_end_matches([' ', '"', '\'']).strip_suffix(['=', ':']).filter(|_| !context.contains("://"))?;
    let mut words =
        assignment.trim_end_matches([' ', '"', '\'']).rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.next().filter(|name| !name.is_empty())
}

/// How a text reads when a command prints it from a file in UTF-16, as PowerShell writes them.
fn as_printed_utf16(text: &str) -> String {
    let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
