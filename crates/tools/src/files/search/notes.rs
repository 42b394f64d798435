//! What a search tells of the files that it skipped or decoded: a line for each reason, with the first few names.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use encoding_rs::Encoding;
use parking_lot::Mutex;
use tiller_git::WalkEntry;
use tiller_sandbox::{Policy, folder::kind_of};

use crate::files::{content::encoding_name, shown};

const MAX_NAMES: usize = 4;
const MAX_NAME_BYTES: usize = 100;
/// The endings of pictures, fonts, sound and compiled code. No search for text is about these.
const NO_TEXT: &str = "avif bmp class ds_store eot gif icns ico jpeg jpg mov mp3 mp4 o ogg otf png pyc ttf wav webm \
                       webp woff woff2";

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Ignored {
        is_made_by_tools: bool,
    },
    Secret,
    Link,
    Binary,
    Pdf,
    Unreadable,
    /// Reading failed midway, or a line was too long to hold.
    Unfinished,
    Decoded {
        encoding: &'static Encoding,
        has_match: bool,
    },
    /// It has a match, at a line of its JSON.
    Notebook,
    FolderNamedSo,
}

impl Reason {
    fn heading(self) -> &'static str {
        match self {
            Self::Ignored { .. } => "Skipped, as git ignores them (give one as `path` to search it)",
            Self::Secret => "Skipped, as secret",
            Self::Link => "Skipped, as links (give one as `path` to search it)",
            Self::Binary => "Skipped, as binary",
            Self::Pdf => "Skipped, as PDFs (`read` gives their text)",
            Self::Unreadable => "Skipped, as unreadable",
            Self::Unfinished => "Searched only in part, as a line is too large or unreadable",
            Self::Decoded { .. } => "Not UTF-8, and searched after decoding",
            Self::Notebook => "Notebooks, searched without their pictures (`read` numbers their lines differently)",
            Self::FolderNamedSo => "Only files match, and these are folders",
        }
    }

    /// Whether it is worth telling only when nothing was found.
    fn is_minor(self) -> bool {
        matches!(
            self,
            Self::Ignored { is_made_by_tools: true } | Self::Decoded { has_match: false, .. } | Self::FolderNamedSo
        )
    }
}

#[derive(Default)]
pub struct Notes(Mutex<Vec<Note>>);

struct Note {
    reason: Reason,
    path: PathBuf,
    is_folder: bool,
}

impl Notes {
    pub fn add(&self, reason: Reason, entry: &WalkEntry) {
        self.0.lock().push(Note { reason, path: entry.path.clone(), is_folder: entry.kind.is_dir() });
    }

    pub fn add_folder(&self, reason: Reason, path: &Path) {
        self.0.lock().push(Note { reason, path: path.into(), is_folder: true });
    }

    pub fn into_lines(self, policy: &Policy, has_matches: bool) -> Vec<String> {
        let mut by_heading = BTreeMap::<_, Vec<Note>>::new();
        for note in self.0.into_inner().into_iter().filter(|note| !(has_matches && note.reason.is_minor())) {
            by_heading.entry(note.reason.heading()).or_default().push(note);
        }
        let line = |(heading, mut notes): (&str, Vec<Note>)| {
            notes.sort_by_cached_key(|note| (note.path.iter().count(), !note.is_folder, note.path.clone()));
            // A name that the walk came by through a swapped link is not the model's to see.
            let first = notes.iter().take(MAX_NAMES).filter(|note| note.is_really_there());
            let names: Vec<_> = first.map(|note| note.name(policy)).collect();
            let more = match notes.len() - names.len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            (!names.is_empty()).then(|| format!("[{heading}: {}{more}]", names.join(", ")))
        };
        by_heading.into_iter().filter_map(line).collect()
    }
}

impl Note {
    /// In a folder that can be listed but not entered, only the folder can be checked.
    fn is_really_there(&self) -> bool {
        kind_of(&self.path).err().is_none_or(|cause| cause.kind() == std::io::ErrorKind::PermissionDenied)
    }

    fn name(&self, policy: &Policy) -> String {
        let name = shown(policy, &self.path);
        let end = &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_NAME_BYTES))..];
        let name = if end.len() < name.len() { format!("…{end}") } else { name };
        match self.reason {
            Reason::Decoded { encoding, .. } => format!("{name} ({})", encoding_name(encoding)),
            _ if self.is_folder => name + "/",
            _ => name,
        }
    }
}

/// Goes by the file's name alone.
pub fn may_hold_text(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('.').is_none_or(|(_, ending)| !NO_TEXT.split(' ').any(|known| ending.eq_ignore_ascii_case(known)))
}
