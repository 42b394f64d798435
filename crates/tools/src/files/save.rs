//! Loads a text file, and saves changes to one or several: all of them or none, and none that is outdated.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    ffi::{OsStr, OsString},
    fs::{File, Metadata},
    io::{self, Read, Write},
    path::Path,
};

use tiller_sandbox::folder::{Folder, open_file, split};

use super::{MAX_TEXT_BYTES, describe_failure, trash::move_to_trash};
use crate::ToolError;

pub struct Change<'a> {
    pub path: &'a Path,
    /// The path as the model is shown it.
    pub name: &'a str,
    /// The text that the change was made from. What goes to the trash needs none.
    pub old: Option<&'a str>,
    pub step: Step<'a>,
}

/// In the order in which they are taken, so that a crash between two loses no text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Step<'a> {
    /// The file gets the owner and the permissions of `mode_from`: itself, or the file that moves here.
    Write {
        new: &'a str,
        mode_from: &'a Path,
    },
    /// Its text has moved to another file.
    Remove,
    Trash,
}

/// `None` if there is no such file.
pub fn load(path: &Path) -> io::Result<Option<String>> {
    text_of(open_file(path))
}

/// Every new text is on disk before the first file is touched, and then takes its file's place in one step. So a full
/// disk changes nothing, and a crash leaves each file whole. If a step fails, those before it are taken back.
pub fn save(changes: &[Change]) -> Result<(), ToolError> {
    let unchanged = |why: ToolError| if changes.len() > 1 { format!("{why}\nNo file was changed.") } else { why };
    let folders = open_folders(changes).map_err(unchanged)?;
    let stage = |change| Staged::new(change, &folders).map_err(|cause| Change::failure(change, &cause));
    let mut staged = changes.iter().map(stage).collect::<Result<Vec<_>, _>>().map_err(unchanged)?;
    staged.sort_by_key(|staged| &staged.change.step);

    // Every process locks folders in the same order.
    let locks = folders.values().map(|(folder, change)| folder.lock().map_err(|cause| change.failure(&cause)));
    let _locks = locks.collect::<Result<Vec<_>, _>>().map_err(unchanged)?;
    staged.iter().try_for_each(Staged::check_current).map_err(unchanged)?;
    for done in 0..staged.len() {
        let is_last = done + 1 == staged.len();
        let Err(why) = staged[done].commit(is_last) else { continue };
        let stuck = staged[..done].iter().rev().filter(|staged| staged.undo().is_err());
        let stuck: Vec<_> = stuck.map(|staged| staged.change.name).collect();
        return Err(match stuck[..] {
            [] => unchanged(why),
            _ => format!("{why}\nThe changes were taken back, but for those to: {}.", stuck.join(", ")),
        });
    }
    Ok(())
}

pub fn changed_since_read(name: &str) -> ToolError {
    format!("{name} has changed since read, and was left alone. Read it again first.")
}

/// By path, each with the first change in it.
type Folders<'a> = BTreeMap<&'a Path, (Folder, &'a Change<'a>)>;

fn open_folders<'a>(changes: &'a [Change<'a>]) -> Result<Folders<'a>, ToolError> {
    let mut folders = Folders::new();
    for change in changes {
        let (path, _) = split(change.path).map_err(|cause| change.failure(&cause))?;
        if let Entry::Vacant(entry) = folders.entry(path) {
            let is_write = matches!(change.step, Step::Write { .. });
            let folder = if is_write { Folder::create(path) } else { Folder::open(path) };
            entry.insert((folder.map_err(|cause| change.failure(&cause))?, change));
        }
    }
    Ok(folders)
}

impl Change<'_> {
    fn failure(&self, cause: &io::Error) -> ToolError {
        match self.step {
            Step::Trash => format!("{} could not be moved to the trash, and is still there: {cause}", self.name),
            Step::Write { .. } | Step::Remove => describe_failure(self.name, cause),
        }
    }
}

/// A change that has only its last step left.
struct Staged<'a> {
    change: &'a Change<'a>,
    folder: &'a Folder,
    entry: &'a OsStr,
    metadata: Option<Metadata>,
    draft: Option<Draft<'a>>,
    /// The text of a file that has gone to the trash, from where nothing can fetch it.
    trashed: Option<String>,
}

impl<'a> Staged<'a> {
    fn new(change: &'a Change<'a>, folders: &'a Folders<'a>) -> io::Result<Self> {
        let (folder, entry) = split(change.path)?;
        let (folder, _) = &folders[folder];
        let metadata = folder.open_file(entry).and_then(|file| file.metadata()).ok();
        let mut draft = None;
        if let Step::Write { new, mode_from } = change.step {
            let model =
                if mode_from == change.path { metadata.clone() } else { Some(open_file(mode_from)?.metadata()?) };
            if model.as_ref().is_some_and(|file| file.permissions().readonly()) {
                return Err(io::Error::other("it is read-only"));
            }
            draft = Some(Draft::write(folder, new, model)?);
        }
        Ok(Self { change, folder, entry, metadata, draft, trashed: None })
    }

    fn check_current(&self) -> Result<(), ToolError> {
        if self.change.step == Step::Trash {
            return Ok(());
        }
        let now = text_of(self.folder.open_file(self.entry)).map_err(|cause| self.change.failure(&cause))?;
        if now.as_deref() == self.change.old { Ok(()) } else { Err(changed_since_read(self.change.name)) }
    }

    /// The last step is never undone.
    fn commit(&mut self, is_last: bool) -> Result<(), ToolError> {
        let done = match (self.draft.take(), &self.change.step) {
            (Some(draft), _) => draft.rename_to(self.entry),
            (None, Step::Trash) => {
                if !is_last {
                    self.trashed = text_of(self.folder.open_file(self.entry)).ok().flatten();
                }
                move_to_trash(self.folder, self.entry, self.change.path)
            }
            (None, _) => self.folder.remove_file(self.entry),
        };
        done.map_err(|cause| self.change.failure(&cause))
    }

    fn undo(&self) -> io::Result<()> {
        match (self.change.old.or(self.trashed.as_deref()), &self.change.step) {
            (Some(old), _) => Draft::write(self.folder, old, self.metadata.clone())?.rename_to(self.entry),
            (None, Step::Trash) => Err(io::ErrorKind::Unsupported.into()),
            (None, _) => self.folder.remove_file(self.entry),
        }
    }
}

fn text_of(opened: io::Result<File>) -> io::Result<Option<String>> {
    let mut file = match opened {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    if file.metadata()?.len() > MAX_TEXT_BYTES {
        return Err(io::Error::other(format!("it is over {} MiB. Change it with a command", MAX_TEXT_BYTES >> 20)));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let refusal = "it is not UTF-8 text, and was left alone. Change it with a command that keeps its encoding";
    text.map(Some).ok_or_else(|| io::Error::other(refusal))
}

/// A file's next version, beside it. It is removed unless it takes the file's place.
struct Draft<'a> {
    folder: &'a Folder,
    name: OsString,
    is_placed: bool,
}

impl<'a> Draft<'a> {
    /// It gets the owner and the permissions of the file that it is to replace.
    fn write(folder: &'a Folder, text: &str, replaced: Option<Metadata>) -> io::Result<Self> {
        let name = OsString::from(format!(".tiller-{:016x}", fastrand::u64(..)));
        let mut file = folder.create_file(&name)?;
        let draft = Self { folder, name, is_placed: false };
        if let Some(replaced) = replaced {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                fchown(&file, Some(replaced.uid()), Some(replaced.gid())).ok();
            }
            file.set_permissions(replaced.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.sync_data()?;
        Ok(draft)
    }

    fn rename_to(mut self, name: &OsStr) -> io::Result<()> {
        self.folder.rename(&self.name, name)?;
        self.is_placed = true;
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if !self.is_placed {
            self.folder.remove_file(&self.name).ok();
        }
    }
}
