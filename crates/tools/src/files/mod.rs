//! The file tools. Each acts on the path that the gate judged, and follows no link on it. A model sees
//! and edits a file with its secrets masked.

mod change;
mod content;
mod edit;
mod lines;
mod miss;
mod notebook;
mod patch;
mod pdf;
mod read;
mod replace;
mod sandbox_view;
mod save;
mod search;
mod secret_files;
mod target;
mod trash;

pub use self::trash::trash;
use std::{borrow::Cow, io, path::Path};

pub use change::{Delete, Write};
pub use edit::Edit;
pub use patch::{ApplyPatch, PatchCommand, PlainCall, plain_calls};
pub use pdf::parse_pdf_if_asked;
pub use read::{Read, attach};
pub use save::load as read_text;
pub use search::{Glob, Grep};
pub use secret_files::{SecretFiles, read_secret_file};
use tiller_sandbox::Policy;

const BOM: &str = "\u{feff}";
/// Above this, a file is read in parts and changed with commands.
const MAX_TEXT_BYTES: u64 = 16 << 20;
/// How much of a line `read` shows, in bytes.
const MAX_LINE_BYTES: usize = 2000;

fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// A path as the model is shown it: relative to the workspace, if it is in it.
fn shown(policy: &Policy, path: &Path) -> String {
    match path.strip_prefix(policy.workspace()) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
        inside => tiller_io::with_slashes(inside.unwrap_or(path)),
    }
}

fn describe_failure(name: &str, cause: &io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::NotFound => format!("{name} does not exist. Use `glob` to find the file."),
        _ => format!("{name}: {cause}"),
    }
}

/// Decodes UTF-8, or what the byte order mark says. Unlike `tiller_io::decode_text`, it goes on past bad bytes.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The hash by which a change to a file since the model read it is noticed.
fn version(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].into()
}
