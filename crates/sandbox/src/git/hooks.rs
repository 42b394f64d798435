//! Hook folders in the work tree, such as `.githooks` and `.husky`.
//!
//! The person's git runs what lies there, yet a switch of branch has to change it. So a sandbox sees a copy in the
//! folder's place, and changes that freely. Whether a change comes out is decided after the command.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use parking_lot::Mutex;

use crate::{
    Policy,
    folder::{self, EntryKind, Folder},
    lease::Lease,
};

const MOST_FILES: usize = 500;
const MOST_BYTES: u64 = 8 << 20;
const MOST_DEPTH: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookFile {
    /// Git's: a file, an executable or a link.
    pub mode: u32,
    /// The file's content, or a link's target.
    pub content: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookChange {
    /// The file's path in the real folder.
    pub path: PathBuf,
    pub old: Option<HookFile>,
    pub new: Option<HookFile>,
}

/// Hook files, by their paths in the real folder.
type Files = BTreeMap<PathBuf, HookFile>;

/// The copies of one sandbox.
pub struct HookCopies {
    root: Lease,
    /// What each real folder held when its copy last took that in.
    known: Mutex<BTreeMap<PathBuf, Files>>,
}

impl HookFile {
    pub const PLAIN: u32 = 0o100644;
    pub const EXECUTABLE: u32 = 0o100755;
    pub const LINK: u32 = 0o120000;
}

impl HookChange {
    /// Makes the change in the real folder, unless the person has changed the file meanwhile.
    pub fn apply(&self) -> io::Result<()> {
        let (parent, name) = folder::split(&self.path)?;
        let mut room = MOST_BYTES;
        let now = Folder::open(parent).and_then(|parent| read_file(&parent, name, &mut room)).ok().flatten();
        if now != self.old {
            return Err(io::Error::other("it has changed meanwhile"));
        }
        put(&self.path, self.new.as_ref())
    }
}

impl HookCopies {
    /// Copies the hook folders. `None` if there are none.
    pub(crate) fn new(policy: &Policy, folders: &[PathBuf]) -> io::Result<Option<Self>> {
        let known: BTreeMap<_, _> = folders.iter().map(|folder| (folder.clone(), Files::new())).collect();
        if known.is_empty() {
            return Ok(None);
        }
        let copies = Self { root: policy.scratch_folder()?, known: Mutex::new(known) };
        copies.known.lock().keys().try_for_each(|folder| fs::create_dir_all(copies.copy_of(folder)))?;
        copies.refresh();
        Ok(Some(copies))
    }

    /// Whether a folder is small enough to be copied. One that is not stays read-only.
    pub(crate) fn can_copy(folder: &Path) -> bool {
        !folder.exists() || read_tree(folder, folder).is_ok()
    }

    pub(crate) fn copy_of(&self, path: &Path) -> PathBuf {
        self.root.path().join(path.strip_prefix("/").unwrap_or(path))
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.known.lock().keys().any(|folder| path.starts_with(folder))
    }

    /// Takes into the copies what has changed in the real folders.
    pub(crate) fn refresh(&self) {
        for (folder, known) in self.known.lock().iter_mut() {
            let Ok(real) = read_tree(folder, folder) else { continue };
            if real == *known {
                continue;
            }
            // A file that is right already is left alone, so that git's index still knows it.
            let copy = read_tree(&self.copy_of(folder), folder).unwrap_or_default();
            let is_taken_in = |change: &HookChange| {
                copy.get(&change.path) == change.new.as_ref()
                    || put(&self.copy_of(&change.path), change.new.as_ref()).is_ok()
            };
            for change in differences(known, &real).into_iter().filter(is_taken_in) {
                match change.new {
                    Some(file) => known.insert(change.path, file),
                    None => known.remove(&change.path),
                };
            }
        }
    }

    /// What commands have changed in the copies, and is not in the real folders.
    pub fn changes(&self) -> io::Result<Vec<HookChange>> {
        self.refresh();
        let mut changes = Vec::new();
        for (folder, known) in self.known.lock().iter() {
            let unreadable = |error| io::Error::other(format!("{}: {error}", folder.display()));
            changes.extend(differences(known, &read_tree(&self.copy_of(folder), folder).map_err(unreadable)?));
        }
        Ok(changes)
    }

    /// Undoes a change in the copy.
    pub fn discard(&self, change: &HookChange) -> io::Result<()> {
        put(&self.copy_of(&change.path), change.old.as_ref())
    }
}

/// Removals come first, since a file may take the place of a folder.
fn differences(old: &Files, new: &Files) -> Vec<HookChange> {
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).collect();
    let change =
        |path: &PathBuf| HookChange { path: path.clone(), old: old.get(path).cloned(), new: new.get(path).cloned() };
    let mut changes: Vec<_> = paths.into_iter().map(change).collect();
    changes.sort_by_key(|change| change.new.is_some());
    changes
}

/// Reads the folder `from`, and names its files as if they lay in `named`. It follows no link.
fn read_tree(from: &Path, named: &Path) -> io::Result<Files> {
    let mut files = Files::new();
    let mut room = MOST_BYTES;
    let mut entries = 0;
    let mut folders = vec![PathBuf::new()];
    while let Some(inner) = folders.pop() {
        let folder = Folder::open(&from.join(&inner))?;
        for name in folder.names()? {
            entries += 1;
            if entries > MOST_FILES || inner.iter().count() > MOST_DEPTH {
                return Err(io::Error::other(format!("it holds more than {MOST_FILES} files, or is too deep")));
            }
            match read_file(&folder, &name, &mut room)? {
                Some(file) => _ = files.insert(named.join(&inner).join(name), file),
                None if folder.kind_of(&name)? == EntryKind::Folder => folders.push(inner.join(name)),
                None => {}
            }
        }
    }
    Ok(files)
}

/// Reads an entry. `None` unless it is a file or a link.
fn read_file(folder: &Folder, name: &std::ffi::OsStr, room: &mut u64) -> io::Result<Option<HookFile>> {
    match folder.kind_of(name)? {
        EntryKind::Link => Ok(Some(HookFile { mode: HookFile::LINK, content: folder.read_link(name)? })),
        EntryKind::File => {
            let file = folder.open_file(name)?;
            let mut content = Vec::new();
            let mode = if Folder::is_executable(&file)? { HookFile::EXECUTABLE } else { HookFile::PLAIN };
            let size = file.take(*room + 1).read_to_end(&mut content)?;
            *room = room.checked_sub(size as u64).ok_or_else(|| io::Error::other("it holds more than 8 MB"))?;
            Ok(Some(HookFile { mode, content }))
        }
        EntryKind::Folder | EntryKind::Special => Ok(None),
    }
}

/// Replaces or removes a file in one step, so that no half of a hook is ever run.
fn put(path: &Path, file: Option<&HookFile>) -> io::Result<()> {
    let (parent, name) = folder::split(path)?;
    let Some(HookFile { mode, content }) = file else { return Folder::open(parent)?.remove_file(name) };
    let parent = Folder::create(parent)?;
    let temporary = ".tiller-hook.tmp".as_ref();
    // A crash may have left one.
    _ = parent.remove_file(temporary);
    match *mode {
        HookFile::LINK => parent.create_link(temporary, content)?,
        HookFile::EXECUTABLE => parent.create_executable(temporary)?.write_all(content)?,
        _ => parent.create_file(temporary)?.write_all(content)?,
    }
    parent.rename(temporary, name).inspect_err(|_| _ = parent.remove_file(temporary))
}

/// The files in a hook folder, by their paths.
pub fn hook_files(folder: &Path) -> io::Result<BTreeMap<PathBuf, HookFile>> {
    read_tree(folder, folder)
}

/// The folder that holds a project's own hooks, given the one that `core.hooksPath` names. Husky names a folder of
/// stubs, which run the files beside it.
pub fn tracked_hook_folder(named: &Path) -> &Path {
    named.parent().filter(|parent| named.ends_with("_") && parent.ends_with(".husky")).unwrap_or(named)
}
