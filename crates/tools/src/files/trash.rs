//! Moves a file or folder to the system's trash, and never another that a swapped link leads to.

use std::{ffi::OsStr, io, path::Path};

use tiller_sandbox::folder::Folder;

/// `name` in `folder` is the entry at `path`. The caller holds the folder's lock.
pub fn move_to_trash(folder: &Folder, name: &OsStr, path: &Path) -> io::Result<()> {
    folder.kind_of(name)?;
    #[cfg(target_os = "linux")]
    if to_home_trash(folder, name, path).is_ok() {
        return Ok(());
    }
    // On Windows, holding the folder keeps its path from changing.
    if cfg!(windows) { trash(path) } else { under_unique_name(folder, name, path) }
}

/// For a path that no command can swap.
pub fn trash(path: &Path) -> io::Result<()> {
    #[cfg_attr(not(target_os = "macos"), expect(unused_mut))]
    let mut context = trash::TrashContext::default();
    // The usual way scripts Finder, which takes a consent dialog and an entitlement.
    #[cfg(target_os = "macos")]
    trash::macos::TrashContextExtMacos::set_delete_method(&mut context, trash::macos::DeleteMethod::NsFileManager);
    context.delete(path).map_err(io::Error::other)
}

/// The system takes only a path. So the entry first gets a name that nothing has wherever a link may lead.
fn under_unique_name(folder: &Folder, name: &OsStr, path: &Path) -> io::Result<()> {
    let mut unique = path.file_stem().unwrap_or(name).to_owned();
    unique.push(format!(" (deleted {:08x})", fastrand::u32(..)));
    if let Some(extension) = path.extension() {
        unique.push(".");
        unique.push(extension);
    }
    folder.rename(name, &unique)?;
    trash(&path.with_file_name(&unique)).or_else(|cause| {
        folder.rename(&unique, name)?;
        Err(cause)
    })
}

/// As freedesktop.org's specification has it, but from a handle. It fails on another file system than the home's.
#[cfg(target_os = "linux")]
fn to_home_trash(folder: &Folder, name: &OsStr, path: &Path) -> io::Result<()> {
    use std::{
        fs::{self, DirBuilder, File},
        io::Write,
        os::unix::{ffi::OsStrExt, fs::DirBuilderExt},
    };

    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

    let trash = dirs::data_dir().ok_or(io::ErrorKind::NotFound)?.join("Trash");
    let files = trash.join("files");
    let records = trash.join("info");
    for part in [&files, &records] {
        DirBuilder::new().recursive(true).mode(0o700).create(part)?;
    }
    let origin = percent_encode(path.as_os_str().as_bytes(), ESCAPED);
    let now = jiff::Timestamp::now()
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%Y-%m-%dT%H:%M:%S")
        .to_string();
    let mut trashed = name.to_owned();
    loop {
        let record = records.join(&trashed).with_added_extension("trashinfo");
        let moved = File::create_new(&record).and_then(|mut file| {
            write!(file, "[Trash Info]\nPath={origin}\nDeletionDate={now}\n")
                .and_then(|()| folder.move_out(name, &files.join(&trashed)))
                .inspect_err(|_| _ = fs::remove_file(&record))
        });
        match moved {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                trashed = Path::new(name).with_added_extension(fastrand::u32(..).to_string()).into();
            }
            other => return other,
        }
    }
}
