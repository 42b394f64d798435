//! Git's config as a confined git has it: a copy without credentials to read, and Tiller to store its changes.
//!
//! The real file is written in place, since a new file would lose the read-only mount in every sandbox that has one. Such a
//! write can be torn, so the old and the new bytes first go to a journal in Tiller's home.

mod check;
mod parse;
mod redact;

use std::{
    fs::{self, File},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use self::check::{Objection, check};
pub(crate) use self::redact::redact_variables;
use crate::{
    Layer, Policy, disk,
    folder::{self, Folder},
    lease::private_folder,
    policy::{Layout, Rule},
};

pub(crate) const LARGEST: u64 = 1 << 20;
const JOURNAL: &str = "git-config.journal";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Refused(#[from] Objection),
    #[error("It could not be stored: {0}.")]
    Io(#[from] io::Error),
}

impl Failure {
    pub fn describe(&self, path: &Path) -> String {
        format!("{} is as it was. {self}", path.display())
    }
}

#[derive(Serialize, Deserialize)]
struct Intent {
    path: PathBuf,
    old: Vec<u8>,
    new: Vec<u8>,
}

/// Whether `path` is the read-only config in a git folder that commands may otherwise write.
pub(crate) fn is_protected(layout: &Layout, path: &Path) -> bool {
    (path.ends_with("config") || path.ends_with("config.worktree"))
        && layout.rules.get(path) == Some(&Rule::Frozen)
        && layout.is_writable(&lock_of(path))
        && path.with_file_name("HEAD").exists()
}

/// The file that git writes a new config to, and then renames.
pub(crate) fn lock_of(path: &Path) -> PathBuf {
    path.with_added_extension("lock")
}

/// Does what renaming the lock file onto the config would do. The lock file is read once.
pub(crate) fn commit_lock(policy: &Policy, path: &Path) -> Result<(), Failure> {
    let lock = lock_of(path);
    let (folder, name) = folder::split(&lock)?;
    let folder = Folder::open(folder)?;
    store(policy, path, read(&folder.open_file(name)?)?)?;
    Ok(folder.remove_file(name)?)
}

/// Makes `new` the content of the config at `path`, if all that it changes is allowed.
pub(crate) fn store(policy: &Policy, path: &Path, new: Vec<u8>) -> Result<(), Failure> {
    recover(policy);
    let mut file = open_for_update(path)?;
    let old = read(&file)?;
    let new = redact::restore(&new, &old).ok_or(Objection::Credential)?;
    let work_tree = path.parent().filter(|folder| folder.ends_with(".git")).and_then(Path::parent);
    check(&old, &new, policy, work_tree)?;
    if old == new {
        return Ok(());
    }

    let mut journal = open_journal(policy)?;
    if read(&open_for_update(path)?)? != old {
        return Err(io::Error::other("it has changed meanwhile").into());
    }
    let intent = Intent { path: path.into(), old, new };
    journal.write_all(&serde_json::to_vec(&intent).map_err(io::Error::from)?)?;
    journal.sync_data()?;
    let written = overwrite(&mut file, &intent.new);
    if written.is_err() {
        overwrite(&mut file, &intent.old)?;
    }
    journal.set_len(0)?;
    written?;
    if copy_path(policy, path).exists() {
        write_copy(policy, path, &redact::redact(&intent.new))?;
    }
    Ok(())
}

/// Brings the copy of a config up to date, and tells where it lies. `None` if the config holds no credential.
pub(crate) fn redacted_copy(policy: &Policy, path: &Path) -> io::Result<Option<PathBuf>> {
    let Some(config) = disk::read_bytes(path) else { return Ok(None) };
    let redacted = redact::redact(&config);
    if redacted == config {
        return Ok(None);
    }
    write_copy(policy, path, &redacted).map(Some)
}

/// All sandboxes of the project mount the same copy, so it is written in place too.
fn write_copy(policy: &Policy, path: &Path, redacted: &[u8]) -> io::Result<PathBuf> {
    let copy = copy_path(policy, path);
    if fs::read(&copy).ok().as_deref() != Some(redacted) {
        private_folder().recursive(true).create(folder::split(&copy)?.0)?;
        overwrite(&mut File::options().write(true).create(true).truncate(false).open(&copy)?, redacted)?;
    }
    Ok(copy)
}

fn copy_path(policy: &Policy, path: &Path) -> PathBuf {
    Layer::of_project(policy).git_config(path)
}

/// Finishes a write that a crash cut short.
pub(crate) fn recover(policy: &Policy) {
    if fs::metadata(policy.tiller_home().join(JOURNAL)).is_ok_and(|journal| journal.len() > 0)
        && let Err(error) = open_journal(policy)
    {
        tracing::warn!(%error, "cannot finish writing a repository's config");
    }
}

/// Locks the journal and empties it, having finished the write that it held.
fn open_journal(policy: &Policy) -> io::Result<File> {
    fs::create_dir_all(policy.tiller_home())?;
    let path = policy.tiller_home().join(JOURNAL);
    let mut journal = File::options().read(true).append(true).create(true).open(path)?;
    journal.lock()?;
    if let Ok(intent) = serde_json::from_reader::<_, Intent>(io::BufReader::new(&mut journal))
        && let Ok(mut file) = open_for_update(&intent.path)
        && intent.is_torn(&read(&file)?)
    {
        overwrite(&mut file, &intent.new)?;
    }
    journal.set_len(0)?;
    Ok(journal)
}

impl Intent {
    /// Whether `now` is a mixture of the two versions, and not what the person has written since.
    fn is_torn(&self, now: &[u8]) -> bool {
        let is_from_either = |(at, byte): (usize, &u8)| {
            *byte == 0 || self.old.get(at) == Some(byte) || self.new.get(at).unwrap_or(&b'\n') == byte
        };
        let lengths = self.old.len().min(self.new.len())..=self.old.len().max(self.new.len());
        now != self.old && lengths.contains(&now.len()) && now.iter().enumerate().all(is_from_either)
    }
}

/// Replaces a file's content in place. One write covers all of the old content, so a reader never sees the old file's
/// end after the new one's.
fn overwrite(file: &mut File, content: &[u8]) -> io::Result<()> {
    let mut padded = content.to_vec();
    padded.resize(content.len().max(file.metadata()?.len() as usize), b'\n');
    file.rewind()?;
    file.write_all(&padded)?;
    file.set_len(content.len() as u64)?;
    file.sync_data()
}

fn open_for_update(path: &Path) -> io::Result<File> {
    let (folder, name) = folder::split(path)?;
    Folder::open(folder)?.update_file(name)
}

fn read(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if file.take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
        return Err(io::Error::other("it is larger than 1 MB"));
    }
    Ok(bytes)
}
