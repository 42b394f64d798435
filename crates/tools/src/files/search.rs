//! `glob` and `grep`. Both skip what git ignores, and what is secret.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::{FutureExt, future::BoxFuture};
use globset::GlobBuilder;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks::Lossy};
use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_protocol::{Action, Detail, ToolSpec};
use tiller_sandbox::Policy;

use super::{failed, shown, still_resolves, text};
use crate::{Attempt, Leave, Output, Prepared, Scope, Tool, arguments, spec};

const MOST_SHOWN: usize = 300;
/// The search ends here: a pattern that finds more needs narrowing anyway.
const MOST_COUNTED: usize = 10_000;
const LONGEST_MATCH: usize = 300;
const LONGEST_SEARCHED_LINE: usize = 64 << 20;

#[derive(Deserialize)]
struct Input {
    pattern: String,
    path: Option<String>,
}

impl Input {
    /// The pattern, and the resolved path to look in.
    fn read(input: Value, scope: &Scope) -> Attempt<(String, PathBuf)> {
        let Self { pattern, path } = arguments(input)?;
        Ok((pattern, scope.policy.access(path.unwrap_or_default()).path))
    }
}

pub struct Glob;

impl Tool for Glob {
    fn name(&self) -> &str {
        "glob"
    }

    fn spec(&self) -> ToolSpec {
        let about = "Find files by name, such as `src/**/*.rs`. A pattern with no slash matches at any depth.";
        spec(self.name(), about, properties(), &["pattern"])
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn prepare(&self, input: Value, scope: Scope) -> BoxFuture<'_, Attempt<Prepared>> {
        async move {
            let (pattern, root) = Input::read(input, &scope)?;
            let inside = Path::new(&pattern).strip_prefix(&root).map_or(pattern.clone(), text);
            let glob =
                if inside.contains('/') { inside.trim_start_matches("./").into() } else { format!("**/{inside}") };
            let glob = GlobBuilder::new(&glob).literal_separator(true).build();
            let glob = glob.map_err(|cause| format!("Bad pattern: {cause}"))?.compile_matcher();
            Ok(search(scope, root.clone(), move |file, name| {
                let matches = glob.is_match(file.strip_prefix(&root).unwrap_or(file));
                Vec::from_iter(matches.then(|| name.to_owned()))
            }))
        }
        .boxed()
    }
}

pub struct Grep;

impl Tool for Grep {
    fn name(&self) -> &str {
        "grep"
    }

    fn spec(&self) -> ToolSpec {
        let about = "Find lines by regular expression, as `file:line:text`. Start with (?i) to ignore case.";
        spec(self.name(), about, properties(), &["pattern"])
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn prepare(&self, input: Value, scope: Scope) -> BoxFuture<'_, Attempt<Prepared>> {
        async move {
            let (pattern, root) = Input::read(input, &scope)?;
            let matcher = grep_regex::RegexMatcherBuilder::new()
                .multi_line(true)
                .crlf(true)
                .line_terminator(Some(b'\n'))
                .build(&pattern);
            let matcher = matcher.map_err(|cause| format!("Bad regular expression: {cause}"))?;
            Ok(search(scope, root, move |file, name| grep(&matcher, file, name)))
        }
        .boxed()
    }
}

fn properties() -> Value {
    json!({"pattern": {"type": "string"}, "path": {"type": "string", "description": "Where to look"}})
}

fn grep(matcher: &RegexMatcher, file: &Path, name: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let keep = Lossy(|number, line: &str| {
        let line = line.trim_end();
        let kept = &line[..line.floor_char_boundary(LONGEST_MATCH)];
        lines.push(format!("{name}:{number}:{kept}{}", if kept.len() < line.len() { "…" } else { "" }));
        Ok(lines.len() < MOST_COUNTED)
    });
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(LONGEST_SEARCHED_LINE))
        .build();
    if !file.is_symlink() {
        searcher.search_path(matcher, file, keep).ok();
    }
    lines
}

/// The files under `root` that git does not ignore and `policy` does not hide. Follows no link.
pub fn walk(root: &Path, policy: Arc<Policy>) -> WalkBuilder {
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).require_git(false);
    walk.filter_entry(move |entry| entry.file_name() != ".git" && !policy.is_secret(entry.path()));
    walk
}

/// `find` gives a file's lines of the result.
fn search(scope: Scope, root: PathBuf, find: impl Fn(&Path, &str) -> Vec<String> + Send + Sync + 'static) -> Prepared {
    Prepared::blocking(Action::Read { path: text(&root) }, move |Leave { stop, .. }| {
        still_resolves(&scope.policy, &root)?;
        root.metadata().map_err(|cause| failed(&shown(&scope.policy, &root), &cause))?;
        let found = Mutex::new((0, Vec::new()));
        walk(&root, scope.policy.clone()).build_parallel().run(|| {
            Box::new(|entry| {
                let is_file = |it: &ignore::DirEntry| it.file_type().is_some_and(|it| it.is_file() || it.is_symlink());
                let Some(file) = entry.ok().filter(is_file) else { return WalkState::Continue };
                let lines = find(file.path(), &shown(&scope.policy, file.path()));
                let (count, files) = &mut *found.lock();
                *count += lines.len();
                files.extend((!lines.is_empty()).then(|| (file.into_path(), lines)));
                if *count >= MOST_COUNTED || stop.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
            })
        });
        let (count, mut files) = found.into_inner();
        files.sort();
        let mut lines: Vec<_> = files.into_iter().flat_map(|(_, lines)| lines).take(MOST_SHOWN).collect();
        match count {
            0 => lines.push("No matches.".into()),
            1..=MOST_SHOWN => {}
            _ => lines.push(format!("[At least {} more. Narrow the pattern or the path.]", count - MOST_SHOWN)),
        }
        Ok(Output::new(lines.join("\n"), Detail::Found { count: count as u32 }))
    })
}
