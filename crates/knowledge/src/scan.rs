//! Lists the Markdown under the folders of knowledge, without reading it.

use std::{
    fs::Metadata,
    hash::BuildHasher,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use rustc_hash::{FxBuildHasher, FxHashSet};
use tiller_protocol::{Text, text};

use crate::location::{Location, is_markdown};

const DEEPEST: usize = 12;
const MOST_FOLDERS: usize = 20_000;
/// File times tick about this slowly, so a file this young may change again unnoticed.
const TICK: Duration = Duration::from_millis(15);

#[derive(Default)]
pub struct Scan {
    /// The files that were found, each with its stamp.
    pub files: Vec<(String, u64)>,
    /// The paths that were skipped, each with the reason.
    pub skipped: Vec<(String, Text)>,
    pub folders: FxHashSet<String>,
    visited: FxHashSet<PathBuf>,
    /// Followed last, so that a file is known by its own name rather than a link's.
    links: Vec<String>,
}

impl Scan {
    pub fn of<'a>(location: &Location, roots: impl Iterator<Item = &'a str>) -> Self {
        let mut scan = Self::default();
        for root in roots {
            scan.follow(location, root.into());
        }
        let mut links = std::mem::take(&mut scan.links);
        while !links.is_empty() {
            links.sort();
            for link in links.drain(..) {
                scan.follow(location, link);
            }
            links.append(&mut scan.links);
        }
        scan
    }

    fn follow(&mut self, location: &Location, path: String) {
        let named = location.locate(&path);
        let target = tiller_io::canonicalize(&named).and_then(|real| Ok((real.metadata()?, real)));
        let holds_itself = |real| {
            named
                .parent()
                .and_then(|folder| tiller_io::canonicalize(folder).ok())
                .is_some_and(|parent| parent.starts_with(real))
        };
        match target {
            Err(cause) => self.skipped.push((path, text!("dangling-link", cause))),
            Ok((_, real)) if (location.is_secret)(&real) => self.skipped.push((path, text!("leads-to-secret-path"))),
            Ok((_, real)) if holds_itself(real.clone()) => self.skipped.push((path, text!("link-loop"))),
            Ok((facts, real)) if facts.is_dir() => self.folder(path, real),
            Ok((facts, real)) => {
                let is_known = real.parent().is_some_and(|folder| self.visited.contains(folder));
                if is_markdown(&path) && !is_known {
                    self.files.push((path, stamp(&facts)));
                }
            }
        }
    }

    fn folder(&mut self, path: String, real: PathBuf) {
        if path.trim_start_matches("../").matches('/').count() > DEEPEST || self.visited.len() >= MOST_FOLDERS {
            let why = text!("folder-too-deep", deepest = DEEPEST, most_folders = MOST_FOLDERS);
            return self.skipped.push((path, why));
        } else if !self.visited.insert(real.clone()) {
            return;
        }
        self.folders.insert(path.clone());
        let entries = match real.read_dir() {
            Ok(entries) => entries,
            Err(cause) => return self.skipped.push((path, Text::verbatim(cause.to_string()))),
        };
        for entry in entries.flatten() {
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
            if is_hidden(&name) {
                continue;
            }
            let path = format!("{path}/{name}");
            if kind.is_symlink() {
                self.links.push(path);
            } else if kind.is_dir() {
                self.folder(path, entry.path());
            } else if is_markdown(&name)
                && let Ok(facts) = entry.metadata()
            {
                self.files.push((path, stamp(&facts)));
            }
        }
    }
}

pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules"
}

/// Changes whenever the file does.
pub fn stamp(facts: &Metadata) -> u64 {
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (facts.ctime(), facts.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = facts.created().ok();
    let modified = facts.modified().ok();
    let is_young = modified.and_then(|time| time.elapsed().ok()).is_some_and(|age| age < TICK);
    FxBuildHasher.hash_one((modified, changed, facts.len(), is_young.then(SystemTime::now)))
}
