//! Where no watcher reports in step with the changes, file times alone tell whose they are.

use std::path::Path;

pub(super) enum Watcher {}

impl Watcher {
    pub fn new(_root: &Path, _most: usize) -> Option<Self> {
        None
    }

    pub fn add(&self, _folder: &Path) {
        match *self {}
    }

    pub fn drain(&self, _changed: impl FnMut(String)) -> bool {
        match *self {}
    }
}
