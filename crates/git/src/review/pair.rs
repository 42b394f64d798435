//! The two sides of a changed file.

use base64::prelude::{BASE64_STANDARD, Engine};
use tiller_protocol::{ChangeKind, Diff, Error, FileChange, FileDiff, FileSide, Result, text};

use super::renames::{Link, link};
use crate::changeset::Change;
use crate::diff::{LineDiff, is_binary};
use crate::file::{LINK, Version};
use crate::line_endings;
use crate::store::Store;

const LARGEST_TEXT: usize = 8 << 20;
const LARGEST_IMAGE: usize = 8 << 20;
const MAX_LINES: u32 = 50_000;

pub(crate) struct Pair {
    pub path: String,
    pub old_path: Option<String>,
    pub old: Option<Side>,
    pub new: Option<Side>,
}

pub(crate) struct Side {
    /// Absent if the file is too large to read.
    pub bytes: Option<Vec<u8>>,
    pub size: u64,
    pub mode: u32,
}

impl Side {
    pub fn new(bytes: Vec<u8>, mode: u32) -> Self {
        Self { size: bytes.len() as u64, bytes: Some(bytes), mode }
    }

    fn text(&self) -> Option<&[u8]> {
        self.bytes.as_deref().filter(|bytes| bytes.len() <= LARGEST_TEXT && !is_binary(bytes))
    }

    fn describe(&self, path: &str) -> FileSide {
        let link = self.mode == LINK;
        let bytes = self.bytes.as_ref().filter(|bytes| !link && bytes.len() <= LARGEST_IMAGE);
        let url = |(kind, bytes)| format!("data:image/{kind};base64,{}", BASE64_STANDARD.encode(bytes));
        FileSide {
            bytes: self.size.try_into().unwrap_or(u32::MAX),
            executable: self.mode & 0o100 != 0,
            link,
            image: image_kind(path).zip(bytes).map(url),
        }
    }
}

pub(crate) fn describe(store: &Store, changes: &[Change]) -> Result<Vec<FileChange>> {
    link(store, changes)?.iter().map(|link| Ok(Pair::load(store, link)?.change())).collect()
}

impl Pair {
    pub fn among(store: &Store, changes: &[Change], path: &str) -> Result<Self> {
        let links = link(store, changes)?;
        Self::load(store, links.iter().find(|link| link.to.path == path).ok_or_else(|| unchanged(path))?)
    }

    fn load(store: &Store, Link { from, to }: &Link) -> Result<Self> {
        let side = |Version { id, mode }| {
            let unread = || Side { bytes: None, size: store.large_size(id).unwrap_or(0), mode };
            Ok::<_, Error>(store.find(id)?.map_or_else(unread, |bytes| Side::new(bytes, mode)))
        };
        Ok(Self {
            path: to.path.clone(),
            old_path: (from.path != to.path).then(|| from.path.clone()),
            old: from.before.map(side).transpose()?,
            new: to.after.map(side).transpose()?,
        })
    }

    /// The difference line by line. `None` for a binary file.
    pub fn lines(&self) -> Option<LineDiff<'_>> {
        let [old, new] = [&self.old, &self.new].map(|side| side.as_ref().map_or(Some(&[][..]), Side::text));
        Some(LineDiff::new(old?, new?))
    }

    /// Under `core.autocrlf` or a `text` attribute, git sees no change in a line's ending, and so counts fewer changed
    /// lines than the bytes show. The old side then takes the new one's endings.
    pub fn hide_converted_endings(&mut self, gits_counts: (u32, u32)) {
        let [Some(old), Some(new)] = [&self.old, &self.new].map(|side| side.as_ref()?.text()) else { return };
        let followed = line_endings::follow(old, new);
        let total = |(added, removed): (u32, u32)| added + removed;
        let distance = |old| total(LineDiff::new(old, new).counts()).abs_diff(total(gits_counts));
        if followed != old && distance(&followed) < distance(old) {
            self.old = self.old.take().map(|side| Side::new(followed, side.mode));
        }
    }

    pub fn change(&self) -> FileChange {
        let counts = self.lines().map(|lines| lines.counts());
        let (added, removed) = counts.unwrap_or_default();
        let kind = match (&self.old_path, &self.old, &self.new) {
            (Some(_), ..) => ChangeKind::Renamed,
            (_, None, _) => ChangeKind::Added,
            (_, _, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let path = self.path.clone();
        let old_path = self.old_path.clone();
        FileChange { path, old_path, kind, binary: counts.is_none(), added, removed }
    }

    pub fn diff(&self, context: u32) -> FileDiff {
        FileDiff {
            change: self.change(),
            diff: self.lines().map_or_else(Diff::default, |lines| lines.render(context, MAX_LINES)),
            old: self.old.as_ref().map(|side| side.describe(self.old_path.as_ref().unwrap_or(&self.path))),
            new: self.new.as_ref().map(|side| side.describe(&self.path)),
        }
    }
}

pub(crate) fn unchanged(path: &str) -> Error {
    Error::not_found(text!("not-among-changes", path))
}

fn image_kind(path: &str) -> Option<&'static str> {
    Some(match &*path.rsplit_once('.')?.1.to_ascii_lowercase() {
        "png" => "png",
        "jpg" | "jpeg" => "jpeg",
        "gif" => "gif",
        "webp" => "webp",
        "avif" => "avif",
        "bmp" => "bmp",
        "ico" => "x-icon",
        "svg" => "svg+xml",
        _ => return None,
    })
}
