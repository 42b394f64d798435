//! All the knowledge of one workspace and its person, read where it lies.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use rustc_hash::{FxHashMap, FxHashSet};
use tiller_protocol::{Handling, KnowledgeList, Standing, Text};

use crate::{
    entry::{Entry, file_name, parent, stem},
    frontmatter::Document,
    index::{ANY, Class, Doc, Index, Key, Stored, key},
    instructions, links,
    location::{self, Layout, Location, is_markdown, root_of},
    scan::{Scan, stamp},
    watch::Watch,
};

pub(crate) const NOTE: Class = 1;
pub(crate) const RULE: Class = 2;
pub(crate) const CALLABLE: Class = 4;
const OTHER: Class = 8;
pub(crate) const DEPRECATED: Class = 16;
/// Set in addition to one of the other classes.
const FAULTY: Class = 32;

/// Below this, looking at every file is quick and cannot lag.
const FEWEST_WATCHED: usize = 500;
/// How soon a watched library notices a new folder of knowledge.
const ROOTS_PAUSE: Duration = Duration::from_secs(1);
/// A watcher does not hear of everything, such as an edit behind a link or on another machine.
const SCAN_PAUSE: Duration = Duration::from_secs(60);
const NESTED_PAUSE: Duration = Duration::from_secs(10);
const MOST_LISTED: usize = 2_000;

pub struct Library {
    pub location: Location,
    pub(crate) index: Index,
    /// Each file's path and stamp.
    pub(crate) files: FxHashMap<Key, (String, u64)>,
    /// What was not followed or read, and why.
    pub(crate) skipped: Vec<(String, Text)>,
    roots: Vec<(String, Layout)>,
    folders: FxHashSet<String>,
    skill_folders: FxHashSet<String>,
    nested: Vec<String>,
    follows: bool,
    watch: Option<Watch>,
    scanned: Option<Instant>,
    roots_seen: Option<Instant>,
    nested_seen: Option<Instant>,
}

/// An entry with its body.
#[derive(Clone)]
pub struct Page {
    pub entry: Entry,
    pub body: String,
}

impl Page {
    pub(crate) fn of(Stored { record, body }: Stored) -> Option<Self> {
        Some(Self { entry: serde_json::from_str(&record).ok()?, body })
    }

    pub(crate) fn into_doc(self, stamp: u64) -> Doc {
        let Self { entry, body } = self;
        let class = match entry.handling {
            _ if entry.standing() == Standing::Deprecated => DEPRECATED,
            Handling::Note => NOTE,
            Handling::Rule => RULE,
            Handling::Skill | Handling::Command => CALLABLE,
            Handling::Instructions | Handling::Resource => OTHER,
        };
        let folders = parent(root_of(&entry.path).2);
        let name = stem(&entry.path);
        Doc {
            stamp,
            class: class | if entry.is_faulty { FAULTY } else { 0 },
            title: entry.title.clone(),
            summary: entry.description.clone(),
            tags: format!("{} {} {folders} {name}", entry.tags.join(" "), entry.globs.join(" ")),
            stored: Stored { record: serde_json::to_string(&entry).unwrap_or_default(), body },
        }
    }
}

impl Library {
    /// The name of the index of a trusted workspace's library.
    pub fn index_name(workspace: &Path) -> String {
        location::version(workspace.as_os_str().as_encoded_bytes())
    }

    /// Reads nothing until it is refreshed. One that `follows` watches its files once they are many.
    pub fn open(location: Location, cache: &Path, follows: bool) -> Self {
        let owner = if location.is_trusted { &location.workspace } else { Path::new("") };
        Self {
            index: Index::open(cache, &Self::index_name(owner)),
            files: FxHashMap::default(),
            skipped: Vec::new(),
            roots: Vec::new(),
            folders: FxHashSet::default(),
            skill_folders: FxHashSet::default(),
            nested: Vec::new(),
            watch: None,
            scanned: None,
            roots_seen: None,
            nested_seen: None,
            location,
            follows,
        }
    }

    /// Takes in what changed.
    pub fn refresh(&mut self) {
        let mut changed = self.watch.as_ref().and_then(Watch::take).filter(|_| !is_due(self.scanned, SCAN_PAUSE));
        let mut candidates = Vec::new();
        if changed.is_none() || is_due(self.roots_seen, ROOTS_PAUSE) {
            self.roots_seen = Some(Instant::now());
            let roots = self.location.roots();
            if roots != self.roots {
                self.roots = roots;
                self.watch = None;
                changed = None;
            }
            candidates = self.instruction_files();
        }
        let Some(changed) =
            changed.filter(|paths| !paths.iter().any(|path| is_skill(path) || self.folders.contains(path)))
        else {
            return self.scan(candidates);
        };
        candidates.extend(changed.into_iter().filter(|path| is_markdown(path)));
        let keys = candidates.into_iter().map(|path| self.restat(path)).collect();
        self.sync(Some(keys));
    }

    /// Like [`Self::refresh`], with the instruction files of subfolders too.
    pub fn refresh_all(&mut self) {
        if self.location.is_trusted
            && is_due(self.nested_seen, self.watch.as_ref().map_or(NESTED_PAUSE, |_| SCAN_PAUSE))
        {
            self.nested = instructions::nested(&self.location);
            self.nested_seen = Some(Instant::now());
            self.roots_seen = None;
        }
        self.refresh();
    }

    /// Takes in a file that this process has just written, of which the watcher may not have heard yet.
    pub(crate) fn take_in(&mut self, path: &str) {
        if is_skill(path) || instructions::is_named_so(path) {
            self.scanned = None;
            self.nested_seen = None;
        } else if self.watch.is_some() {
            let key = self.restat(path.into());
            self.sync(Some(vec![key]));
        }
    }

    fn instruction_files(&self) -> Vec<String> {
        let mut paths = if self.location.is_trusted { instructions::at_root(&self.location) } else { Vec::new() };
        paths.extend(self.nested.iter().cloned());
        paths.retain(|path| !(self.location.is_secret)(&self.location.locate(path)));
        paths
    }

    fn scan(&mut self, instruction_files: Vec<String>) {
        let roots = || self.roots.iter().map(|(root, _)| root.as_str());
        let mut scan = Scan::of(&self.location, roots());
        if self.follows && self.watch.is_none() && scan.files.len() >= FEWEST_WATCHED {
            self.watch =
                Watch::start(&self.location, roots()).inspect_err(|cause| tracing::warn!("watching: {cause}")).ok();
            // What changed before the watcher started would be missed.
            scan = Scan::of(&self.location, roots());
        }
        self.skill_folders =
            scan.files.iter().filter(|(path, _)| is_skill(path)).map(|(path, _)| parent(path).into()).collect();
        self.files = scan.files.into_iter().map(|(path, stamp)| self.stamped(path, stamp)).collect();
        let is_in_project = |same: &str| self.location.levels().any(|level| self.has(&format!("{level}{same}")));
        let is_shadowed = |path: &str| path.strip_prefix("~/").is_some_and(is_in_project);
        let shadowed: Vec<_> =
            self.files.iter().filter(|(_, (path, _))| is_shadowed(path)).map(|file| *file.0).collect();
        for key in shadowed {
            self.files.remove(&key);
        }
        for path in instruction_files {
            self.restat(path);
        }
        self.skipped = scan.skipped;
        self.folders = scan.folders;
        self.scanned = Some(Instant::now());
        self.sync(None);
    }

    fn restat(&mut self, path: String) -> Key {
        let key = key(&path);
        match self.location.locate(&path).metadata() {
            Ok(facts) => self.files.extend([self.stamped(path, stamp(&facts))]),
            Err(_) => drop(self.files.remove(&key)),
        }
        key
    }

    /// A file is read differently once a skill appears around it.
    fn stamped(&self, path: String, stamp: u64) -> (Key, (String, u64)) {
        let stamp = stamp ^ u64::from(self.is_in_skill(&path));
        (key(&path), (path, stamp))
    }

    fn sync(&mut self, candidates: Option<Vec<Key>>) {
        let mut index = std::mem::take(&mut self.index);
        index.sync(&self.files, candidates, |path, stamp| {
            let read = self.location.read(path);
            let (mut entry, document) = self.parse(path, read.as_deref().unwrap_or_default());
            entry.is_faulty |= read.is_err();
            let text = read.unwrap_or_default();
            if text.is_empty() {
                entry.handling = Handling::Resource;
            }
            let mut body = if document.error.is_some() { text } else { document.body };
            self.location.masker.mask_in_place(&mut body);
            Some(Page { entry, body }.into_doc(stamp))
        });
        self.index = index;
    }

    pub(crate) fn parse(&self, path: &str, text: &str) -> (Entry, Document) {
        Entry::parse(path, text, self.is_in_skill(path))
    }

    fn is_in_skill(&self, path: &str) -> bool {
        !self.skill_folders.is_empty()
            && path.match_indices('/').any(|(end, _)| self.skill_folders.contains(&path[..end]))
    }

    /// Whether a path is inside a folder of knowledge.
    pub fn holds(path: &str) -> bool {
        !root_of(path.trim_start_matches("./")).0.is_empty()
    }

    /// The paths that were skipped, or whose frontmatter is broken.
    pub fn faulty(&self) -> Vec<String> {
        let broken = self.index.all(FAULTY).filter_map(|stored| Some(Page::of(stored)?.entry.path));
        self.skipped.iter().map(|(path, _)| path.clone()).chain(broken).collect()
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(&key(path))
    }

    pub fn paths(&self) -> Vec<&str> {
        let mut paths: Vec<_> = self.files.values().map(|(path, _)| path.as_str()).collect();
        paths.sort_unstable();
        paths
    }

    /// A file that a model may be given.
    pub fn page(&self, path: &str) -> Option<Page> {
        self.index.get(key(path), !DEPRECATED).and_then(Page::of).filter(|page| self.may_give(page))
    }

    pub(crate) fn may_give(&self, page: &Page) -> bool {
        !(self.location.is_secret)(&self.location.locate(&page.entry.path))
    }

    pub fn rules(&self) -> Vec<Page> {
        self.pages(RULE)
    }

    /// Skills and commands. Of two with one name, the nearest wins.
    pub fn callables(&self) -> Vec<Page> {
        let mut pages = self.pages(CALLABLE);
        let mut names = FxHashSet::default();
        pages.retain(|page| {
            page.entry.invocation.as_ref().is_some_and(|invocation| names.insert(invocation.name.clone()))
        });
        pages
    }

    fn pages(&self, class: Class) -> Vec<Page> {
        let mut pages: Vec<_> = self.index.all(class).filter_map(Page::of).filter(|page| self.may_give(page)).collect();
        let rank = |path: &str| self.roots.iter().position(|(root, _)| *root == root_of(path).0);
        pages.sort_by_cached_key(|page| (rank(&page.entry.path), page.entry.path.clone()));
        pages
    }

    /// The files of the library that this one links to.
    pub(crate) fn linked(&self, entry: &Entry) -> impl Iterator<Item = String> {
        entry
            .links
            .iter()
            .filter_map(|link| links::targets(&self.location, &entry.path, link).find(|target| self.has(target)))
    }

    pub fn list(&self) -> KnowledgeList {
        let pages = self.paths().into_iter().take(MOST_LISTED).filter_map(|path| self.index.get(key(path), ANY));
        let entries: Vec<_> = pages.filter_map(|stored| Some(Page::of(stored)?.entry)).collect();
        let position =
            |path: String| entries.binary_search_by(|entry| entry.path.cmp(&path)).ok().map(|index| index as u32);
        let edges = (0..)
            .zip(&entries)
            .flat_map(|(from, entry)| self.linked(entry).filter_map(position).map(move |to| (from, to)));
        let mut links: Vec<_> = edges.filter(|(from, to)| from != to).collect();
        links.sort_unstable();
        links.dedup();
        KnowledgeList {
            entries: entries.into_iter().map(Entry::describe).collect(),
            total: self.files.len() as u32,
            links,
        }
    }
}

fn is_due(last: Option<Instant>, pause: Duration) -> bool {
    last.is_none_or(|last| last.elapsed() >= pause)
}

pub(crate) fn is_skill(path: &str) -> bool {
    file_name(path).eq_ignore_ascii_case("skill.md")
}
