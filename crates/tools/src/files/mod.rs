//! The file tools. Each acts on the path that the gate judged, with its links already resolved.

mod change;
mod read;
mod replace;
mod search;

use std::{fs::File, io, path::Path};

pub use change::{Delete, Edit, Write};
pub use read::{Read, attach};
pub use search::{Glob, Grep, walk};
use tiller_sandbox::Policy;

use crate::Attempt;

const BOM: &str = "\u{feff}";
/// Above this, a file is read in parts and changed with commands.
const LARGEST_TEXT: u64 = 16 << 20;

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Relative to the workspace, if it is in it.
fn shown(policy: &Policy, path: &Path) -> String {
    match path.strip_prefix(policy.workspace()) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
        inside => text(inside.unwrap_or(path)),
    }
}

fn failed(name: &str, cause: &io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::NotFound => format!("{name} does not exist. Use `glob` to find the file."),
        _ => format!("{name}: {cause}"),
    }
}

/// Opening a pipe or a device could wait forever, so only regular files are opened.
fn open(path: &Path) -> io::Result<File> {
    if path.metadata()?.is_file() { File::open(path) } else { Err(io::Error::other("this is not a regular file")) }
}

/// A command in the background may have swapped a folder for a link since the gate looked.
fn still_resolves(policy: &Policy, path: &Path) -> Attempt<()> {
    if policy.access(path).path == path {
        Ok(())
    } else {
        Err(format!("{} now leads somewhere else. Look again.", shown(policy, path)))
    }
}

fn version(bytes: impl io::Read) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(bytes)?.finalize().to_hex()[..32].into())
}
