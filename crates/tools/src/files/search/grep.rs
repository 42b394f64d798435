//! `grep`: finds lines. It searches a file as the model may see it, so that a pattern tells nothing about a secret.

use std::{borrow::Cow, io, path::Path, sync::LazyLock};

use grep_matcher::Matcher as _;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch, sinks};
use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Effect, ToolKind};
use tiller_secrets::Masker;

use super::{
    Candidate, Finder, Found, Reason, Results, Scope, may_hold_text,
    results::{GAP, MAX_COUNTED},
    search,
};
use crate::{
    Prepared, Tool, ToolContext, ToolError, ToolInfo,
    files::{
        BOM,
        content::{Content, TextFile},
    },
    marks::cut_line_around,
};

const MAX_CONTEXT: usize = 100;
const MAX_MATCH_BYTES: usize = 300;
/// How much on each side of a match is masked before its line is cut, so that the cut splits no secret.
const MASKED_BYTES: usize = 4000;
/// More than the longest output that Tiller keeps in a file.
const MAX_SEARCHED_LINE_BYTES: usize = 80 << 20;

/// A picture in a notebook: its type, and its base64 as one string or as a list of them.
static NOTEBOOK_PICTURE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"("(?:image/(?:png|jpeg|gif|webp|bmp)|application/pdf)"\s*:\s*)("[^"]*"|\[[^\]]*\])"#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Grep;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    pattern: String,
    /// Where to look
    path: Option<String>,
    /// Only these files, such as `*.{ts,tsx}`
    glob: Option<String>,
    /// Lines to show around each match
    context: Option<usize>,
    /// List only the files that match
    files_only: Option<bool>,
}

impl Tool for Grep {
    const INFO: ToolInfo = ToolInfo::new("grep", Effect::None, ToolKind::Search).general();
    const DESCRIPTION: &str = "Find lines by regular expression, as `file:line:text`. Start with (?i) to ignore case.";
    type Input = Input;

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let scope = Scope::new(&context.policy, input.path.as_deref(), input.glob.as_deref())?;
        let mut matcher = RegexMatcherBuilder::new();
        let matcher = matcher.multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(&input.pattern);
        let matcher = matcher.map_err(|cause| format!("Bad regular expression: {cause}"))?;
        let files_only = input.files_only == Some(true);
        let around = input.context.filter(|_| !files_only).unwrap_or(0);
        if around > MAX_CONTEXT {
            return Err(format!("`context` is at most {MAX_CONTEXT}. To see more around a match, use `read`."));
        }
        let query = Query { matcher, masker: context.masker.clone(), around, files_only };
        search(context, scope, query, Results::new(around > 0)).await
    }
}

struct Query {
    matcher: RegexMatcher,
    masker: Masker,
    /// The lines of context on each side.
    around: usize,
    files_only: bool,
}

impl Finder for Query {
    fn find(&self, file: &Candidate) -> Found {
        let path = &file.entry.path;
        let scope = file.search.scope;
        if file.entry.kind.is_symlink() {
            if tiller_io::canonicalize(path).is_ok_and(|target| !scope.includes(&target)) && may_hold_text(path) {
                file.note(Reason::Link);
            }
            return Found::default();
        }
        let skipped = match file.folder.open_file(path.file_name().unwrap_or_default()).and_then(Content::of) {
            Ok(Content::Text(text)) => return self.find_in(file, &text),
            Ok(Content::Pdf(_)) => Reason::Pdf,
            Ok(Content::Binary) => Reason::Binary,
            Err(_) => Reason::Unreadable,
        };
        if may_hold_text(path) || *path == scope.root {
            file.note(skipped);
        }
        Found::default()
    }

    fn reads_files(&self) -> bool {
        true
    }
}

impl Query {
    fn find_in(&self, file: &Candidate, text: &TextFile) -> Found {
        let mut searcher = SearcherBuilder::new()
            .bom_sniffing(false)
            .before_context(self.around)
            .after_context(self.around)
            .heap_limit(Some(MAX_SEARCHED_LINE_BYTES))
            .build();
        let mut lines = Lines { query: self, name: file.name(), found: Found::default() };
        let searched = match text.whole().map(|whole| whole.trim_start_matches(BOM)) {
            Some(whole) if !self.has_match(&mut searcher, whole) => Ok(()),
            Some(whole) => {
                let path = &file.entry.path;
                let masked = self.masker.mask_file(path, &without_pictures(path, whole)).text;
                searcher.search_slice(&self.matcher, masked.as_bytes(), &mut lines)
            }
            None => searcher.search_reader(&self.matcher, text.reader(), &mut lines),
        };
        if searched.is_err() {
            file.note(Reason::Unfinished);
        }
        let has_match = lines.found.count > 0;
        if let Some(encoding) = text.encoding {
            file.note(Reason::Decoded { encoding, has_match });
        }
        if has_match && !self.files_only && is_notebook(&file.entry.path) {
            file.note(Reason::Notebook);
        }
        if self.files_only && has_match { Found::of_name(lines.name) } else { lines.found }
    }

    fn has_match(&self, searcher: &mut Searcher, text: &str) -> bool {
        let mut has_match = false;
        let stop_at_first = sinks::Bytes(|_, _: &[u8]| {
            has_match = true;
            Ok(false)
        });
        searcher.search_slice(&self.matcher, text.as_bytes(), stop_at_first).is_err() || has_match
    }

    fn match_in(&self, line: &[u8]) -> Option<usize> {
        self.matcher.find(line).ok().flatten().map(|found| found.start())
    }

    /// The masked line, or the part of a long one that matched. `None` if what matched is a secret.
    fn excerpt(&self, line: &[u8], is_match: bool) -> Option<String> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let at = if is_match { self.match_in(line).unwrap_or(0) } else { 0 };
        let (from, to) = (at.saturating_sub(MASKED_BYTES), line.len().min(at + MASKED_BYTES));
        let window = String::from_utf8_lossy(&line[from..to]);
        let masked = self.masker.mask(&window);
        let at = if is_match && masked != window { self.match_in(masked.as_bytes())? } else { at - from };
        Some(cut_line_around(masked.trim_end(), at, MAX_MATCH_BYTES, [from, line.len() - to]))
    }
}

/// Takes one file's lines from the searcher.
struct Lines<'a> {
    query: &'a Query,
    name: String,
    found: Found,
}

impl Lines<'_> {
    fn add(&mut self, number: Option<u64>, line: &[u8], is_match: bool) {
        if !self.found.has_room() {
            self.found.count += usize::from(is_match);
        } else if let Some(text) = self.query.excerpt(line, is_match) {
            let sign = if is_match { ':' } else { '-' };
            self.found.push(format!("{}{sign}{}{sign}{text}", self.name, number.unwrap_or_default()), is_match);
        }
    }
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        self.add(line.line_number(), line.bytes(), true);
        Ok(self.found.count < if self.query.files_only { 1 } else { MAX_COUNTED })
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        self.add(line.line_number(), line.bytes(), false);
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        if self.found.has_room() {
            self.found.push(GAP.into(), false);
        }
        Ok(true)
    }
}

fn is_notebook(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ipynb"))
}

/// Any short word turns up in a notebook's base64 by chance. Every line keeps its number.
fn without_pictures<'a>(path: &Path, text: &'a str) -> Cow<'a, str> {
    if !is_notebook(path) {
        return text.into();
    }
    NOTEBOOK_PICTURE.replace_all(text, |picture: &Captures| {
        format!("{}\"…\"{}", &picture[1], "\n".repeat(picture[2].matches('\n').count()))
    })
}
