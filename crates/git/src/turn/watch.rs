//! Which paths changed, from inotify. The kernel queues an event before the write returns, so
//! draining the queue as a call starts and ends sorts every change exactly.

use std::collections::HashMap;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use crate::file::{join, relative};

/// Past this many, new folders are an install or a build, and file times will do for them.
const MOST_NEW_FOLDERS: usize = 200;

pub(super) struct Watcher {
    queue: OwnedFd,
    root: PathBuf,
    most: usize,
    watched: Mutex<Watched>,
    missed: AtomicBool,
}

#[derive(Default)]
struct Watched {
    folders: HashMap<i32, String>,
    new: usize,
}

impl Watcher {
    pub fn new(root: &Path, most: usize) -> Option<Self> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { queue, root: root.into(), most, watched: Mutex::default(), missed: false.into() })
    }

    pub fn add(&self, folder: &Path) {
        let changes = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MODIFY;
        let flags = changes | WatchFlags::ATTRIB | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
        let room = self.watched.lock().folders.len() < self.most;
        let watch = room.then(|| inotify::add_watch(&self.queue, folder, flags));
        match (watch, relative(&self.root, folder)) {
            (Some(Ok(watch)), Some(path)) => drop(self.watched.lock().folders.insert(watch, path)),
            (Some(Err(rustix::io::Errno::NOSPC)) | None, _) => self.missed.store(true, Relaxed),
            _ => {}
        }
    }

    /// Names what changed since the last time. False once anything has been missed.
    pub fn drain(&self, mut changed: impl FnMut(String)) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut events = inotify::Reader::new(&self.queue, &mut buffer);
        while let Ok(event) = events.next() {
            let kind = event.events();
            if kind.contains(ReadFlags::QUEUE_OVERFLOW) {
                self.missed.store(true, Relaxed);
            }
            let Some(name) = event.file_name().and_then(|name| name.to_str().ok()) else {
                continue;
            };
            let folder = self.watched.lock().folders.get(&event.wd()).map(|folder| join(folder, name));
            let Some(path) = folder else { continue };
            if kind.contains(ReadFlags::ISDIR) && kind.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO) {
                self.adopt(path, &mut changed);
            } else {
                changed(path);
            }
        }
        !self.missed.load(Relaxed)
    }

    /// Watches a new folder, and names what it came with.
    fn adopt(&self, path: String, changed: &mut impl FnMut(String)) {
        let folder = self.root.join(&path);
        let count = {
            let mut watched = self.watched.lock();
            watched.new += 1;
            watched.new
        };
        if count <= MOST_NEW_FOLDERS {
            self.add(&folder);
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                let inner = join(&path, &entry.file_name().to_string_lossy());
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => self.adopt(inner, changed),
                    _ => changed(inner),
                }
            }
        }
        changed(path);
    }
}
