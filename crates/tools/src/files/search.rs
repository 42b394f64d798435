//! `glob` and `grep`. Both skip what git ignores, and what is secret.

use std::{
    fs::File,
    io::{Read, Seek},
    path::{Path, PathBuf},
    sync::Arc,
};

use globset::GlobBuilder;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks::Lossy};
use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Action, Detail, Effect, ToolKind};
use tiller_sandbox::{
    Policy,
    folder::{Folder, kind_of, split},
};
use tiller_secrets::Masker;

use super::{MAX_TEXT_BYTES, decode, describe_failure, path_text, shown};
use crate::{Output, Permit, Prepared, Tool, ToolContext, ToolError, ToolInfo, marks::cut_line};

const MAX_SHOWN: usize = 300;
/// The search ends here: a pattern that finds more needs narrowing anyway.
const MAX_COUNTED: usize = 10_000;
const MAX_MATCH_BYTES: usize = 300;
/// How much of a line is masked before it is cut, so that the cut splits no secret.
const MAX_MASKED_BYTES: usize = 4000;
const MAX_SEARCHED_LINE_BYTES: usize = 64 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    pattern: String,
    /// Where to look
    path: Option<String>,
}

pub struct Glob;

impl Tool for Glob {
    const INFO: ToolInfo = ToolInfo::new("glob", Effect::None, ToolKind::Search).aliases(&["ls"]).general();
    const DESCRIPTION: &str =
        "Find files by name, such as `src/**/*.rs`. A pattern with no slash matches at any depth.";
    type Input = Input;

    async fn prepare(&self, Input { pattern, path }: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let root = context.policy.access(path.unwrap_or_default()).path;
        let inside = Path::new(&pattern).strip_prefix(&root).map_or(pattern.clone(), path_text);
        let glob = if inside.contains('/') { inside.trim_start_matches("./").into() } else { format!("**/{inside}") };
        let glob = GlobBuilder::new(&glob).literal_separator(true).build();
        let glob = glob.map_err(|cause| format!("Bad pattern: {cause}"))?.compile_matcher();
        Ok(search(context, root.clone(), move |entry| {
            let matches = glob.is_match(entry.path.strip_prefix(&root).unwrap_or(entry.path));
            if matches && entry.exists() { vec![entry.name.to_owned()] } else { Vec::new() }
        }))
    }
}

pub struct Grep;

impl Tool for Grep {
    const INFO: ToolInfo = ToolInfo::new("grep", Effect::None, ToolKind::Search).general();
    const DESCRIPTION: &str = "Find lines by regular expression, as `file:line:text`. Start with (?i) to ignore case.";
    type Input = Input;

    async fn prepare(&self, Input { pattern, path }: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let root = context.policy.access(path.unwrap_or_default()).path;
        let matcher = grep_regex::RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&pattern);
        let matcher = matcher.map_err(|cause| format!("Bad regular expression: {cause}"))?;
        let masker = context.masker.clone();
        Ok(search(context, root, move |entry| grep(&matcher, &masker, &entry).unwrap_or_default()))
    }
}

/// Searches a file as the model may see it, so that a pattern tells nothing about a secret.
fn grep(matcher: &RegexMatcher, masker: &Masker, entry: &Entry) -> Option<Vec<String>> {
    let mut file = entry.open()?;
    let lines = matching_lines(matcher, masker, &file, entry.name);
    if lines.is_empty() || file.metadata().ok()?.len() > MAX_TEXT_BYTES {
        return Some(lines);
    }
    let mut bytes = Vec::new();
    file.rewind().ok()?;
    file.take(MAX_TEXT_BYTES).read_to_end(&mut bytes).ok()?;
    let text = decode(&bytes);
    let masked = masker.mask_file(entry.path, &text).text;
    Some(if masked == text { lines } else { matching_lines(matcher, masker, masked.as_bytes(), entry.name) })
}

fn matching_lines(matcher: &RegexMatcher, masker: &Masker, text: impl Read, name: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let keep = Lossy(|number, line: &str| {
        let line = line.trim_end();
        let (start, rest) = line.split_at(line.floor_char_boundary(MAX_MASKED_BYTES));
        lines.push(format!("{name}:{number}:{}", cut_line(&masker.mask(start), MAX_MATCH_BYTES, rest.len())));
        Ok(lines.len() < MAX_COUNTED)
    });
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MAX_SEARCHED_LINE_BYTES))
        .build();
    searcher.search_reader(matcher, text, keep).ok();
    lines
}

/// A file that the walk came upon. The walk goes by paths, so it may have been led astray by a folder that
/// was swapped for a link. What it found counts only if it is really in `folder`.
struct Entry<'a> {
    folder: &'a Folder,
    path: &'a Path,
    /// The file's name as the model is shown it.
    name: &'a str,
}

impl Entry<'_> {
    fn exists(&self) -> bool {
        self.path.file_name().is_some_and(|name| self.folder.kind_of(name).is_ok())
    }

    fn open(&self) -> Option<File> {
        self.folder.open_file(self.path.file_name()?).ok()
    }
}

/// The handle of a file's folder. Files come folder by folder, so the `last` one is kept.
fn folder_of<'a>(file: &Path, last: &'a mut Option<(PathBuf, Folder)>) -> Option<&'a Folder> {
    let (path, _) = split(file).ok()?;
    if last.as_ref().is_none_or(|(known, _)| known != path) {
        *last = Some((path.into(), Folder::open(path).ok()?));
    }
    last.as_ref().map(|(_, folder)| folder)
}

/// The files under `root` that git does not ignore and `policy` does not hide. Follows no link.
pub fn walk(root: &Path, policy: Arc<Policy>) -> WalkBuilder {
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).require_git(false);
    walk.filter_entry(move |entry| entry.file_name() != ".git" && !policy.is_secret(entry.path()));
    walk
}

/// `find` gives a file's lines of the result.
fn search(
    context: ToolContext,
    root: PathBuf,
    find: impl Fn(Entry) -> Vec<String> + Send + Sync + 'static,
) -> Prepared {
    Prepared::blocking(Action::Read { path: path_text(&root) }, move |Permit { stop, .. }| {
        kind_of(&root).map_err(|cause| describe_failure(&shown(&context.policy, &root), &cause))?;
        let found = Mutex::new((0, Vec::new()));
        walk(&root, context.policy.clone()).build_parallel().run(|| {
            let find = &find;
            let found = &found;
            let context = &context;
            let stop = &stop;
            let mut last_folder = None;
            Box::new(move |entry| {
                let is_file = |entry: &ignore::DirEntry| {
                    entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink())
                };
                let Some(file) = entry.ok().filter(is_file) else { return WalkState::Continue };
                let Some(folder) = folder_of(file.path(), &mut last_folder) else { return WalkState::Continue };
                let lines = find(Entry { folder, path: file.path(), name: &shown(&context.policy, file.path()) });
                let (count, files) = &mut *found.lock();
                *count += lines.len();
                if !lines.is_empty() {
                    files.push((file.into_path(), lines));
                }
                if *count >= MAX_COUNTED || stop.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
            })
        });
        let (count, mut files) = found.into_inner();
        files.sort();
        let mut lines: Vec<_> = files.into_iter().flat_map(|(_, lines)| lines).take(MAX_SHOWN).collect();
        match count {
            0 => lines.push("No matches.".into()),
            1..=MAX_SHOWN => {}
            _ => lines.push(format!("[At least {} more. Narrow the pattern or the path.]", count - MAX_SHOWN)),
        }
        Ok(Output::new(lines.join("\n"), Detail::Found { count: count as u32 }))
    })
}
