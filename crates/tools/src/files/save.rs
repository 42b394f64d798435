//! Loads a text file, and replaces it unless someone else has changed it since.

use std::{
    ffi::{OsStr, OsString},
    fs::{File, Metadata},
    io::{self, Read, Write},
    path::Path,
};

use tiller_sandbox::folder::{Folder, open_file, split};

use super::MAX_TEXT_BYTES;

pub enum Saved {
    Replaced,
    /// The file no longer holds what the change was made from, and was left alone.
    Outdated,
}

/// `None` if there is no such file.
pub fn load(path: &Path) -> io::Result<Option<String>> {
    text_of(open_file(path))
}

/// Replaces the file in one step, so that a crash or a full disk leaves the old one whole.
pub fn save(path: &Path, old: Option<&str>, new: &str) -> io::Result<Saved> {
    let (folder, name) = split(path)?;
    let folder = Folder::create(folder)?;
    let metadata = folder.open_file(name).and_then(|file| file.metadata()).ok();
    if metadata.as_ref().is_some_and(|file| file.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let draft = Draft::write(&folder, new, metadata)?;
    let _lock = folder.lock()?;
    if text_of(folder.open_file(name))?.as_deref() != old {
        return Ok(Saved::Outdated);
    }
    draft.rename_to(name)?;
    Ok(Saved::Replaced)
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
