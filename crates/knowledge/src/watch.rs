//! Hears of changes to a large library, so that a search need not look at every file.

use std::sync::Arc;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::{location::Location, scan::is_hidden};

const MOST_REMEMBERED: usize = 10_000;

pub struct Watch {
    /// The paths that have changed. `None` once anything may have.
    changed: Arc<Mutex<Option<FxHashSet<String>>>>,
    _watcher: RecommendedWatcher,
}

impl Watch {
    pub fn start<'a>(location: &Location, roots: impl Iterator<Item = &'a str>) -> notify::Result<Self> {
        let roots: Vec<_> = roots.map(|root| (root.to_owned(), location.locate(root))).collect();
        let changed = Arc::new(Mutex::new(Some(FxHashSet::default())));
        let shared = changed.clone();
        let named = roots.clone();
        // Adds the files that an event names. `None` if anything may have changed.
        let record = move |event: notify::Result<Event>, files: &mut FxHashSet<String>| {
            let event = event.ok().filter(|event| !event.need_rescan())?;
            for path in event.paths.iter().filter(|_| !event.kind.is_access()) {
                let (root, rest) =
                    named.iter().find_map(|(root, folder)| Some((root, path.strip_prefix(folder).ok()?)))?;
                let name = rest.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
                if name.split('/').any(is_hidden) {
                    continue;
                } else if path.is_dir() || path.is_symlink() || name.is_empty() {
                    return None;
                }
                files.insert(format!("{root}/{name}"));
            }
            (files.len() < MOST_REMEMBERED).then_some(())
        };
        // The library's own reads would flood it.
        let config = notify::Config::default().with_event_kinds(notify::EventKindMask::CORE);
        let listener = move |event| {
            let mut changed = shared.lock();
            let Some(files) = changed.as_mut() else { return };
            if record(event, files).is_none() {
                *changed = None;
            }
        };
        let mut watcher = RecommendedWatcher::new(listener, config)?;
        roots.iter().try_for_each(|(_, folder)| watcher.watch(folder, RecursiveMode::Recursive))?;
        Ok(Self { changed, _watcher: watcher })
    }

    /// The files that changed since the last call, or `None` if all must be looked at.
    pub fn take(&self) -> Option<FxHashSet<String>> {
        self.changed.lock().replace(FxHashSet::default())
    }
}
