//! The thread that sleeps until the file system reports mail from another process, or an edit of the settings.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        mpsc::{self, Receiver, Sender},
    },
    time::Duration,
};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tiller_protocol::Topic;

use crate::{
    Change, Shared, Store,
    mailbox::{self, Mail, Mailbox},
};

/// Linux takes about 10 ms to end a process that watches files, so a short command never starts to.
const DELAY_BEFORE_WATCHING: Duration = Duration::from_millis(100);
/// Used only where files cannot be watched, such as when the system has no watches left.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Its thread ends when it is dropped.
pub(crate) struct Listener {
    mailbox_name: String,
    wake: Sender<()>,
}

impl Listener {
    /// Hears of every change that is committed after this returns.
    pub fn start(store: &Store) -> Self {
        let mailbox_name = mailbox::random_name();
        let mailbox = Mailbox::create(store.home(), &mailbox_name);
        let mailbox = mailbox.inspect_err(|cause| tracing::warn!("no mailbox can be made: {cause}")).ok();
        store.settings().was_edited();
        let (wake, woken) = mpsc::channel();
        let thread = ListenerThread { store: Arc::downgrade(&store.0), mailbox, wake: wake.clone() };
        let settings = store.settings().path().to_owned();
        std::thread::spawn(move || thread.run(&settings, &woken));
        Self { mailbox_name, wake }
    }

    pub fn mailbox_name(&self) -> &str {
        &self.mailbox_name
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.wake.send(()).ok();
    }
}

struct ListenerThread {
    store: Weak<Shared>,
    mailbox: Option<Mailbox>,
    wake: Sender<()>,
}

impl ListenerThread {
    fn run(self, settings: &Path, woken: &Receiver<()>) {
        woken.recv_timeout(DELAY_BEFORE_WATCHING).ok();
        let mut watched = Vec::new();
        let mut watcher = None;
        while let Some(store) = self.store.upgrade().map(Store) {
            // The settings may be a link into a person's dotfiles, and may become one at any time.
            let files =
                vec![settings.to_owned(), tiller_io::canonicalize(settings).unwrap_or_else(|_| settings.into())];
            if files != watched {
                watcher = self.watch(&files).inspect_err(|cause| tracing::warn!("polling for changes: {cause}")).ok();
                watched = files;
            }
            self.look(&store);
            drop(store);
            if watcher.is_some() {
                woken.recv().ok();
            } else {
                woken.recv_timeout(POLL_INTERVAL).ok();
            }
            while woken.try_recv().is_ok() {}
        }
    }

    fn look(&self, store: &Store) {
        match self.mailbox.as_ref().map(Mailbox::take) {
            Some(Ok(Mail::Changes(changes))) => changes.into_iter().for_each(|change| store.receive(change)),
            Some(Ok(Mail::Overflowed) | Err(_)) | None => store.assume_everything_changed(),
        }
        if store.settings().was_edited() {
            store.receive(Change::Topic(Topic::Settings));
        }
    }

    fn watch(&self, settings: &[PathBuf]) -> notify::Result<RecommendedWatcher> {
        let mailbox = self.mailbox.as_ref().ok_or_else(notify::Error::path_not_found)?.path();
        let files: Vec<_> = settings.iter().cloned().chain([mailbox.to_owned()]).collect();
        let wake = self.wake.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            let is_unrelated =
                event.is_ok_and(|event| !event.need_rescan() && !event.paths.iter().any(|path| files.contains(path)));
            if !is_unrelated {
                wake.send(()).ok();
            }
        };
        // The database lies beside the settings. It is never closed, so on Linux its writes report nothing.
        let written = if cfg!(target_os = "linux") { EventKindMask::ACCESS_CLOSE } else { EventKindMask::MODIFY_DATA };
        let kinds = written | EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
        let mut watcher = RecommendedWatcher::new(on_event, Config::default().with_event_kinds(kinds))?;
        watcher.watch(mailbox, RecursiveMode::NonRecursive)?;
        // An editor replaces a file, so only its folder can be watched.
        let mut folders: Vec<_> = settings.iter().filter_map(|file| file.parent()).collect();
        folders.dedup();
        for folder in folders {
            watcher.watch(folder, RecursiveMode::NonRecursive)?;
        }
        Ok(watcher)
    }
}
