//! The files that a person wants left alone, from the way they typed them to the way a plan names them.

use std::path::Path;

use tiller_protocol::{Error, Resolution, Result, text};

use crate::file;

/// `resolution`, with each kept path also as `root` lists it: `./a`, an absolute path and `A` may all mean `a`.
///
/// A path that names none of `changed`, and nothing on disk, is refused. The file that was meant would be changed.
pub(crate) fn resolve(resolution: &Resolution, root: &Path, changed: &[&String]) -> Result<Resolution> {
    let stored_root = tiller_io::as_stored(root);
    let mut resolved = resolution.clone();
    for typed in &resolution.keep {
        let whole = root.join(typed);
        let listed = file::record_name(&stored_root, &tiller_io::as_stored(&whole)).unwrap_or_else(|| typed.clone());
        let is_changed = changed.iter().any(|path| *path == typed || Path::new(path).starts_with(&listed));
        if !is_changed && tiller_io::is_gone(&whole) {
            return Err(Error::bad_input(text!("kept-path-unknown", path = typed, root = root.display())));
        }
        if listed != *typed {
            resolved.keep.push(listed);
        }
    }
    Ok(resolved)
}
