//! Changing many files as one. The whole change is stored before the first file is touched, so
//! whoever comes next can take back one that was cut short.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tiller_protocol::{Error, Result, TurnRecord, text};

use crate::changeset::{Changeset, FolderChange};
use crate::error::{OrFail, Verb};
use crate::file::{self, Found, LINK, Stamp, Version};
use crate::store::{Checkpoints, Id, Lock, Record, Sharing, State, Store};
use crate::undoable::MergeNote;

/// Past this many files, one sync of the whole disk is quicker than one for each.
const MOST_SINGLE_SYNCS: usize = 64;

impl Checkpoints {
    /// Takes back any rewind, merge or revert that a kill cut short. A merge whose commit was made stays.
    pub fn recover(&self) {
        for marker in fs::read_dir(self.path("journal")).into_iter().flatten().flatten() {
            let recover = || {
                let store = self.open()?;
                let id = marker.file_name().to_string_lossy().into_owned();
                // Whoever is still at work holds the marker's lock, and removes it when done.
                let Ok(file) = File::open(marker.path()) else { return Ok(()) };
                if file.try_lock().is_err() {
                    return Ok(());
                }
                if let Some(record) = store.record(&id)? {
                    store.conclude(record)?;
                }
                let _ = fs::remove_file(marker.path());
                Ok::<_, Error>(())
            };
            if let Err(error) = recover() {
                tracing::warn!(%error, "cannot take back a change that was cut short");
            }
        }
    }
}

impl Store {
    /// Makes all the changes and runs `then`, or leaves everything as it was.
    pub fn apply(&self, mut record: Record, then: impl FnOnce() -> Result<()>) -> Result<Option<TurnRecord>> {
        let name = format!("journal/{}", record.id);
        let marker = self.checkpoints.file(&name)?;
        marker.lock().or_fail(|| text!("doing-lock-checkpoints"))?;
        let _working = Lock(marker);
        // Someone's recovery may have swept the marker away before it was locked.
        if !self.checkpoints.path(&name).exists() {
            return self.apply(record, then);
        }
        if let State::Applying(changes) = &record.state {
            self.keep_large_files(&record.root, changes)?;
        }
        self.save(&record)?;
        let State::Applying(changes) = record.state else { return Ok(record.summary()) };
        let outcome = self.write_files(&record.root, &record.id, &changes, false).and_then(|()| then());
        record.state = State::Done(changes);
        let outcome = outcome.and_then(|()| self.save(&record));
        if outcome.is_err()
            && let Some(stored) = self.record(&record.id)?
        {
            self.conclude(stored)?;
        }
        let _ = fs::remove_file(self.checkpoints.path(&name));
        outcome.map(|()| record.summary())
    }

    /// Ends a change that did not run to its end. A merge's commit is its point of no return.
    fn conclude(&self, record: Record) -> Result<()> {
        let commit = MergeNote::of(&record).commit;
        let State::Applying(changes) = record.state else { return Ok(()) };
        if commit.map_or(Ok(false), |commit| commit.recover(&record.root))? {
            return self.save(&Record { state: State::Done(changes), ..record });
        }
        self.roll_back(&record.root, &record.id, &changes)
    }

    /// Saves the large files, which a plan has only hashed. They are about to be replaced, so a link is enough to keep
    /// them.
    fn keep_large_files(&self, root: &Path, changes: &Changeset) -> Result<()> {
        for change in &changes.files {
            let path = root.join(&change.path);
            let is_large = Stamp::at(&path).is_some_and(|stamp| stamp.size > self.checkpoints.limits.file);
            if is_large && change.before.is_some_and(|before| change.after.is_none_or(|after| after.id != before.id)) {
                self.put_large(&path, Sharing::Link)?;
            }
        }
        Ok(())
    }

    fn roll_back(&self, root: &Path, id: &str, changes: &Changeset) -> Result<()> {
        for change in &changes.files {
            let _ = tiller_io::remove_file(&staging(&root.join(&change.path), id));
        }
        self.write_files(root, id, changes, true)?;
        self.forget(id)
    }

    /// Going back, a file that is not as the change left it is passed over: either the change
    /// never got there, or the person has been there since.
    fn write_files(&self, root: &Path, id: &str, changes: &Changeset, back: bool) -> Result<()> {
        let holds = |path: &str, version: Option<Version>| {
            (self.checkpoints.fault_point)();
            let holds = match file::find(root, path, self.checkpoints.limits.file) {
                Found::File { bytes, mode } => version == Some(Version { id: Id::of(&bytes), mode }),
                Found::Nothing => version.is_none() && file::obstacle(root, path).is_none(),
                Found::Opaque => version.is_some() && file::hash(&root.join(path)).ok() == version,
                Found::Folder => false,
            };
            if holds || back {
                return Ok(holds);
            }
            Err(Error::conflict(text!("file-changed-meanwhile", path)))
        };
        let files = changes.files.iter().map(|file| match back {
            true => (&file.path, file.after, file.before),
            false => (&file.path, file.before, file.after),
        });
        let mut folders: Vec<&FolderChange> = changes.folders.iter().collect();
        folders.sort_by_key(|folder| &folder.path);
        let reachable = |folder: &&&FolderChange| file::obstacle(root, &folder.path).is_none();

        let modes =
            changes.folder_modes.iter().map(|folder| (&folder.path, if back { folder.before } else { folder.after }));
        // A folder stays open to its owner until all is written in it.
        for (path, mode) in modes.clone() {
            set_folder_mode(root, path, mode | 0o700);
        }
        for (path, from, _) in files.clone().filter(|(_, _, to)| to.is_none()) {
            if holds(path, from)? {
                tiller_io::remove_file(&root.join(path)).or_fail(|| text!("doing-remove-file", path))?;
            }
        }
        for folder in folders.iter().rev().filter(|folder| folder.made == back).filter(reachable) {
            // One that still holds something stays.
            let _ = fs::remove_dir(root.join(&folder.path));
        }
        for folder in folders.iter().filter(|folder| folder.made != back).filter(reachable) {
            make_folder(&root.join(&folder.path), folder.mode);
        }
        // Only a file that takes another's place must be on disk before it does.
        let syncs_at_end = cfg!(target_os = "linux") && changes.files.len() > MOST_SINGLE_SYNCS;
        for (path, from, to) in files {
            let Some(to) = to else { continue };
            if !holds(path, from)? {
                continue;
            }
            match from {
                Some(from) if from.id == to.id && from.mode != LINK && to.mode != LINK => {
                    file::set_mode(&root.join(path), to.mode).or_fail(|| text!("doing-write-file", path))?;
                }
                _ => self.replace(&root.join(path), id, to, from.is_some() || !syncs_at_end)?,
            }
        }
        // A folder with no mode of its own has got the usual one.
        let made = folders
            .iter()
            .rev()
            .filter(|folder| folder.made != back && folder.mode != 0o777)
            .map(|folder| (&folder.path, folder.mode));
        for (path, mode) in made.chain(modes.rev()) {
            set_folder_mode(root, path, mode);
        }
        #[cfg(target_os = "linux")]
        if syncs_at_end {
            File::open(root).and_then(|root| Ok(rustix::fs::syncfs(root)?)).or_fail_at(Verb::Write, root)?;
        }
        Ok(())
    }

    /// Puts a version in a file's place in one step, so that no one sees half a file.
    fn replace(&self, path: &Path, id: &str, version: Version, syncs: bool) -> Result<()> {
        let staged = staging(path, id);
        path.parent().map_or(Ok(()), fs::create_dir_all).or_fail_at(Verb::Write, path)?;
        let written = if version.mode == LINK {
            link(&self.get(version.id)?, &staged)
        } else {
            let file = self.write_to(version.id, &staged)?;
            file::set_mode(&staged, version.mode).and_then(|()| if syncs { file.sync_data() } else { Ok(()) })
        };
        written.and_then(|()| tiller_io::rename(staged, path)).or_fail_at(Verb::Write, path)
    }
}

/// A failure shows, with a better message, at the first file that needs the new mode.
fn set_folder_mode(root: &Path, path: &str, mode: u32) {
    let folder = root.join(path);
    if file::obstacle(root, path).is_none() && fs::symlink_metadata(&folder).is_ok_and(|found| found.is_dir()) {
        let _ = file::set_mode(&folder, mode);
    }
}

fn staging(path: &Path, id: &str) -> PathBuf {
    path.with_file_name(format!(".tiller-{id}"))
}

/// Makes a folder, and ignores a failure: the first file that needs the folder fails too, with a better message.
fn make_folder(path: &Path, mode: u32) {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, mode | 0o700);
    let _ = (builder.create(path), mode);
}

pub(crate) fn link(target: &[u8], path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    let target = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(target);
    #[cfg(windows)]
    let target = &*String::from_utf8_lossy(target);
    tiller_io::link(target.as_ref(), path)
}
