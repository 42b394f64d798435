//! What a search has found: all of it is counted, and as much is kept as will be shown.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::bounded::MAX_OUTPUT_BYTES;

pub const MAX_SHOWN: usize = 300;
/// Leaves room for the notes.
pub const MAX_SHOWN_BYTES: usize = MAX_OUTPUT_BYTES - 4000;
/// The search ends here: a pattern that finds more needs narrowing anyway.
pub const MAX_COUNTED: usize = 10_000;
/// Stands between lines that are not next to each other, where matches come with their context.
pub const GAP: &str = "--";

/// One file's part of the result.
#[derive(Default)]
pub struct Found {
    /// Its matches, also those that have no line here.
    pub count: usize,
    lines: Vec<Line>,
    bytes: usize,
}

struct Line {
    text: String,
    is_match: bool,
}

impl Found {
    pub fn of_name(name: String) -> Self {
        let mut found = Self::default();
        found.push(name, true);
        found
    }

    pub fn push(&mut self, text: String, is_match: bool) {
        self.count += usize::from(is_match);
        self.bytes += text.len() + 1;
        self.lines.push(Line { text, is_match });
    }

    /// Whether a further line could be shown.
    pub fn has_room(&self) -> bool {
        self.count <= MAX_SHOWN && self.bytes <= MAX_SHOWN_BYTES
    }
}

#[derive(Default)]
pub struct Results {
    /// The files that come first by name.
    files: BTreeMap<PathBuf, Found>,
    bytes: usize,
    count: usize,
    tried: usize,
    has_context: bool,
}

impl Results {
    pub fn new(has_context: bool) -> Self {
        Self { has_context, ..Self::default() }
    }

    pub fn add(&mut self, path: &Path, found: Found) {
        self.tried += 1;
        if found.count == 0 {
            return;
        }
        self.count += found.count;
        self.bytes += found.bytes;
        self.files.insert(path.into(), found);
        while let Some(last) = self.files.last_entry().filter(|last| self.bytes - last.get().bytes > MAX_SHOWN_BYTES) {
            self.bytes -= last.remove().bytes;
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn is_full(&self) -> bool {
        self.count >= MAX_COUNTED
    }

    /// Whether the search came upon no file at all.
    pub fn is_untried(&self) -> bool {
        self.tried == 0
    }

    pub fn into_lines(self) -> Vec<String> {
        let gap = || self.has_context.then(|| Line { text: GAP.into(), is_match: false });
        let all = self.files.into_values().flat_map(|found| gap().into_iter().chain(found.lines));
        let mut lines = Vec::new();
        let (mut shown, mut bytes) = (0, 0);
        for Line { text, is_match } in all.skip(usize::from(self.has_context)) {
            bytes += text.len() + 1;
            if bytes > MAX_SHOWN_BYTES || (is_match && shown == MAX_SHOWN) {
                let more = self.count - shown;
                lines.extend((more == 0).then(|| "[The rest of the context is left out. Use `read` for it.]".into()));
                break;
            }
            shown += usize::from(is_match);
            lines.push(text);
        }
        if self.count == 0 {
            lines.push("No matches.".into());
        } else if shown < self.count {
            lines.push(format!("[At least {} more. Narrow the pattern or the path.]", self.count - shown));
        }
        lines
    }
}
