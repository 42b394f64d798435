//! macOS's rules for paths. They are functions of text, so they are tested on every system.

use std::path::{Path, PathBuf};

/// The person's files lie here. Firmlinks, which `realpath` does not resolve, show them at the root too.
const DATA_VOLUME: &str = "/System/Volumes/Data";

/// The usual path of one that is spelled through the data volume.
pub fn without_data_volume(path: &Path) -> Option<PathBuf> {
    Some(Path::new("/").join(path.strip_prefix(DATA_VOLUME).ok()?))
}

/// Without the joiners and direction marks that HFS+ ignores anywhere in a name.
pub fn effective_name(name: &str) -> String {
    let is_ignored =
        |c| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    name.replace(is_ignored, "")
}
