//! `AGENTS.md` and its like: the files that speak for their folder.

use std::path::Path;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use rustc_hash::FxHashSet;
use tiller_git::WalkEntry;
use tiller_protocol::{Text, text};

use crate::{entry::parent, links, location::Location, setup};

const OVERRIDE: &str = "AGENTS.override.md";
const NAMES: &[&str] = &[OVERRIDE, "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".cursorrules"];
/// Each file has its own limit, so a long one never crowds out a nearer one.
const LONGEST: usize = 128 << 10;
const DEEPEST_IMPORT: usize = 5;
const MOST_FOLDERS: usize = 5_000;

#[derive(Default)]
pub struct Instructions {
    /// Each path with its text.
    pub files: Vec<(String, String)>,
    /// Notices for the person, of what was cut or left out.
    pub notices: Vec<Text>,
    seen: FxHashSet<String>,
}

impl Instructions {
    /// Reads these files and what they import. The same text is kept once.
    pub fn read(location: &Location, paths: Vec<String>) -> Self {
        let mut all = Self::default();
        for path in paths {
            all.add(location, path, 0);
        }
        all
    }

    fn add(&mut self, location: &Location, path: String, depth: usize) {
        let mut text = match location.read(&path) {
            Ok(text) => setup::without_anchor(&text).trim().to_owned(),
            Err(why) => {
                return self.notices.push(text!("instructions-left-out", path, why));
            }
        };
        if text.is_empty() || !self.seen.insert(crate::location::version(&text)) {
            return;
        }
        if text.len() > LONGEST {
            text.truncate(tiller_secrets::cut::head(&text, LONGEST).len());
            self.notices.push(text!("instructions-cut", path, kilobytes = LONGEST >> 10));
        }
        let imports: Vec<_> = imports(&text).iter().map(|import| links::join(parent(&path), import)).collect();
        self.files.push((path, text));
        let is_followed =
            |import: &String| depth < DEEPEST_IMPORT && location.reaches(import) && location.locate(import).is_file();
        for import in imports.into_iter().filter(is_followed) {
            self.add(location, import, depth + 1);
        }
    }
}

/// The instruction files that hold for the whole workspace: from the repository's root down, the nearest last.
pub fn at_root(location: &Location) -> Vec<String> {
    let folders =
        location.levels().rev().flat_map(|level| [level.trim_end_matches('/').into(), format!("{level}.claude")]);
    folders.flat_map(|folder: String| in_folder(location, &folder)).collect()
}

pub fn in_folder(location: &Location, folder: &str) -> Vec<String> {
    let entries = location.locate(folder).read_dir().into_iter().flatten().flatten();
    let rank = |name: &str| NAMES.iter().position(|known| known.eq_ignore_ascii_case(name));
    let mut names: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter_map(|name| Some((rank(&name)?, name)))
        .collect();
    names.sort();
    if names.first().is_some_and(|(rank, _)| NAMES[*rank] == OVERRIDE) {
        names.retain(|(rank, _)| NAMES[*rank] != "AGENTS.md");
    }
    names.into_iter().map(|(_, name)| if folder.is_empty() { name } else { format!("{folder}/{name}") }).collect()
}

/// The instruction files in subfolders that git does not ignore. A turn does not need this: it looks above what it
/// touches.
pub fn nested(location: &Location) -> Vec<String> {
    let is_own_folder =
        |entry: &WalkEntry| entry.kind.is_dir() && !entry.is_hidden() && !entry.path.ends_with("node_modules");
    let folders = tiller_git::list_files(&location.workspace, &location.workspace, MOST_FOLDERS, is_own_folder);
    let folders = folders.iter().filter_map(|entry| location.name(&entry.path));
    folders.flat_map(|folder| in_folder(location, &folder)).collect()
}

pub(crate) fn is_named_so(path: &str) -> bool {
    Path::new(path).file_name().is_some_and(|name| NAMES.iter().any(|known| name.eq_ignore_ascii_case(known)))
}

/// Each `@path` outside code.
fn imports(text: &str) -> Vec<String> {
    if !text.contains('@') {
        return Vec::new();
    }
    let mut prose = String::new();
    let mut in_code = false;
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(part) if !in_code => prose += &part,
            _ => prose.push(' '),
        }
    }
    let named = prose.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    named
        .filter(|word| !word.starts_with(['~', '/']))
        .map(|word| word.trim_end_matches(['.', ',', ';', ')']).into())
        .collect()
}
