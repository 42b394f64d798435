//! The one walk over a project's files. It ignores what git would, and follows no link.
//!
//! It enters submodules and nested repositories, each under its own rules. A start that is itself ignored is walked
//! whole. All paths here are absolute and free of links.

use std::fs::{self, DirEntry, FileType};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rayon::{ScopeFifo, ThreadPoolBuilder};

use crate::ignored::Rules;

const MAX_THREADS: usize = 12;

#[derive(Clone)]
pub struct WalkEntry {
    pub path: PathBuf,
    pub kind: FileType,
    pub is_ignored: bool,
}

impl WalkEntry {
    pub fn is_hidden(&self) -> bool {
        self.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    }
}

/// What a folder holds, or why it cannot be listed. The walk enters the folders that a visitor leaves in the list,
/// unless they are ignored.
pub type Listing<'a> = io::Result<&'a mut Vec<WalkEntry>>;

/// Hands `visit` each folder from `start` down, on several threads, and roughly the nearest first. A `start` that is
/// a file comes as the only entry of its folder.
pub fn walk(project: &Path, start: &Path, visit: impl Fn(&Path, Listing) -> ControlFlow<()> + Sync) {
    if let Some((file, folder)) = start.symlink_metadata().ok().filter(|found| !found.is_dir()).zip(start.parent()) {
        _ = visit(folder, Ok(&mut vec![WalkEntry { path: start.into(), kind: file.file_type(), is_ignored: false }]));
        return;
    }
    let walker = Walker { visit: &visit, has_ended: AtomicBool::new(false) };
    let run = || rayon::scope_fifo(|scope| walker.visit_folder(scope, start, &|_| Rules::within(project, start)));
    // With threads of its own, a long search holds up no checkpoint.
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    match ThreadPoolBuilder::new().num_threads(threads).build() {
        Ok(pool) => pool.install(run),
        Err(_) => run(),
    }
}

/// Up to `most` of the files and folders under `start` that are not ignored, in order. A folder that `keep` turns down
/// is not entered.
pub fn list_files(
    project: &Path,
    start: &Path,
    most: usize,
    keep: impl Fn(&WalkEntry) -> bool + Sync,
) -> Vec<WalkEntry> {
    let all = Mutex::new(Vec::new());
    walk(project, start, |_, listing| {
        let Ok(entries) = listing else { return ControlFlow::Continue(()) };
        entries.retain(|entry| !entry.is_ignored && keep(entry));
        let mut all = all.lock();
        all.extend_from_slice(entries);
        if all.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let mut all = all.into_inner();
    all.truncate(most);
    all.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    all
}

struct Walker<'a> {
    visit: &'a (dyn Fn(&Path, Listing) -> ControlFlow<()> + Sync),
    has_ended: AtomicBool,
}

impl Walker<'_> {
    /// `rules` is told whether the folder has a `.git`, and gives the rules within it.
    fn visit_folder<'scope>(&'scope self, scope: &ScopeFifo<'scope>, folder: &Path, rules: &dyn Fn(bool) -> Rules) {
        if self.has_ended.load(Ordering::Relaxed) {
            return;
        }
        let listed = fs::read_dir(folder).and_then(|entries| entries.collect::<io::Result<Vec<DirEntry>>>());
        let (git, others): (Vec<_>, Vec<_>) = match listed {
            Ok(listed) => listed.into_iter().partition(|entry| entry.file_name() == ".git"),
            Err(cause) => return self.show(folder, Err(cause)),
        };
        let rules = rules(!git.is_empty());
        let judge = |entry: DirEntry| {
            let (path, kind) = (entry.path(), entry.file_type().ok()?);
            Some(WalkEntry { is_ignored: rules.ignore(&path, kind.is_dir()), path, kind })
        };
        let mut entries: Vec<_> = others.into_iter().filter_map(judge).collect();
        self.show(folder, Ok(&mut entries));
        for WalkEntry { path, .. } in entries.into_iter().filter(|entry| entry.kind.is_dir() && !entry.is_ignored) {
            let outer = rules.clone();
            scope.spawn_fifo(move |scope| self.visit_folder(scope, &path, &|is_top| outer.enter(&path, is_top)));
        }
    }

    fn show(&self, folder: &Path, listing: Listing) {
        if (self.visit)(folder, listing).is_break() {
            self.has_ended.store(true, Ordering::Relaxed);
        }
    }
}
