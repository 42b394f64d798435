//! Reading and changing git's index.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tiller_protocol::{Result, text};

use super::call::Failure;
use super::{Call, Isolated, Oid, fields, git};
use crate::error::OrFail;
use crate::file::{self, LINK, git_mode};

const SUBMODULE: u32 = 0o160_000;
const ASSUME_UNCHANGED: u16 = 0x8000;
/// Two of the extended flags.
const INTENT_TO_ADD: u16 = 0x2000;
const SKIP_WORKTREE: u16 = 0x4000;

/// A file of an index or a tree. The flags are as the index stores them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub id: Oid,
    mode: u32,
    flags: u16,
    flags_extended: u16,
}

/// The entries of an index, by path and stage.
#[derive(Clone, Default)]
pub(crate) struct Index {
    pub entries: BTreeMap<(Vec<u8>, u8), Entry>,
    /// The size of each file and the second of its last change, as git last saw them.
    pub stamps: BTreeMap<Vec<u8>, (u32, i32)>,
}

/// An index in a temporary folder of its own.
pub(crate) struct ScratchIndex(TempDir);

impl Entry {
    /// An entry for a file that has `mode` on disk.
    pub fn new(id: Oid, mode: u32) -> Self {
        let mode = if mode == LINK { LINK } else { 0o100_000 | git_mode(mode) };
        Self { id, mode, flags: 0, flags_extended: 0 }
    }

    /// Reads a mode and an id as git prints them.
    pub fn parse(mode: &str, id: &str) -> Option<Self> {
        Some(Self { id: id.parse().ok()?, mode: u32::from_str_radix(mode, 8).ok()?, flags: 0, flags_extended: 0 })
    }

    pub fn file_mode(&self) -> u32 {
        if self.mode == LINK { LINK } else { self.mode & 0o777 }
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }

    pub fn skips_worktree(&self) -> bool {
        self.flags_extended & SKIP_WORKTREE != 0
    }

    pub fn unflagged(self) -> Self {
        Self { flags: 0, flags_extended: 0, ..self }
    }

    /// With the flag that has git take the entry's word for what the file holds.
    pub fn assumed_unchanged(self) -> Self {
        Self { flags: ASSUME_UNCHANGED, ..self }
    }

    /// This entry, with those flags of `other` by which the person hides their edits to the file from git.
    pub fn hidden_like(self, other: Self) -> Self {
        Self { flags: other.flags, flags_extended: other.flags_extended & SKIP_WORKTREE, ..self }
    }

    /// The entry's content and mode, with the flags that change how git treats them.
    pub fn state(&self) -> (Oid, u32, u16) {
        (self.id, self.mode, self.flags_extended)
    }

    fn is_intent_to_add(&self) -> bool {
        self.flags_extended & INTENT_TO_ADD != 0
    }
}

/// Flags are no part of what is staged.
impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.mode) == (other.id, other.mode)
    }
}

impl Index {
    pub fn get(&self, path: &str) -> Option<Entry> {
        self.entries.get(&(path.into(), 0)).copied()
    }

    pub fn has_conflicts(&self) -> bool {
        self.entries.keys().any(|(_, stage)| *stage != 0)
    }

    /// The files whose names are UTF-8 and that are not in conflict.
    pub fn files(&self) -> impl Iterator<Item = (&str, Entry)> {
        let merged = self.entries.iter().filter(|((_, stage), _)| *stage == 0);
        merged.filter_map(|((path, _), entry)| Some((str::from_utf8(path).ok()?, *entry)))
    }

    /// Each entry is `MODE ID STAGE\tPATH\0`, and then five indented lines of `name: value` pairs.
    fn parse(output: &[u8]) -> Option<Self> {
        let mut index = Self::default();
        let mut parts = fields(output);
        let mut heading = parts.next().unwrap_or_default();
        for part in parts {
            let tab = heading.iter().position(|byte| *byte == b'\t')?;
            let mut words = str::from_utf8(&heading[..tab]).ok()?.split(' ');
            let entry = Entry::parse(words.next()?, words.next()?)?;
            let path = heading[tab + 1..].to_vec();
            let stage = words.next()?.parse().ok()?;

            let lines = part.split_inclusive(|byte| *byte == b'\n').take_while(|line| line.starts_with(b"  "));
            let (details, next) = part.split_at(lines.map(<[u8]>::len).sum());
            let details = str::from_utf8(details).ok()?;
            let value = |name: &str| details.split_once(name)?.1.split([':', '\t', '\n']).next();
            let flags = u32::from_str_radix(value("flags: ")?, 16).ok()?;
            let stamp = (value("size: ")?.parse().ok()?, value("mtime: ")?.parse::<u32>().ok()? as i32);
            let flags_extended = (flags >> 16) as u16 & (INTENT_TO_ADD | SKIP_WORKTREE);
            index.stamps.insert(path.clone(), stamp);
            index
                .entries
                .insert((path, stage), Entry { flags: flags as u16 & ASSUME_UNCHANGED, flags_extended, ..entry });
            heading = next;
        }
        Some(index)
    }
}

impl ScratchIndex {
    /// An empty index.
    pub fn new() -> Result<Self> {
        file::temp_folder().map(Self)
    }

    pub fn in_folder(folder: TempDir) -> Self {
        Self(folder)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self) -> PathBuf {
        self.0.path().join("index")
    }

    /// The copy keeps the index's time, by which git knows the entries whose own times it cannot trust.
    pub fn copy_of(self, index: &Path) -> Result<Self> {
        let copy = || {
            let mut original = file::open(index)?;
            let mut copy = File::create_new(self.file())?;
            io::copy(&mut original, &mut copy)?;
            copy.set_modified(original.metadata()?.modified()?)
        };
        match copy() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(self),
            copied => copied.or_fail(|| text!("doing-read-index")).map(|()| self),
        }
    }
}

/// Operations on an index. Without `index`, they work on the checkout's own.
impl Isolated {
    pub fn read_index(&self, index: Option<&ScratchIndex>) -> Result<Index, Failure> {
        let output = self.run(&on(git("ls-files --stage --debug -z"), index))?;
        let message = text!("git-index-form-unknown");
        Index::parse(&output).ok_or(Failure { status: None, output: Vec::new(), message })
    }

    /// Sets entries, each at a path and a stage. `None` removes all stages of its path.
    pub fn update_index<P: AsRef<[u8]>>(
        &self,
        index: Option<&ScratchIndex>,
        changes: impl IntoIterator<Item = (P, u8, Option<Entry>)>,
    ) -> Result<(), Failure> {
        let mut changes: Vec<_> = changes.into_iter().collect();
        if changes.is_empty() {
            return Ok(());
        }
        // Removals go first, since a file may take a folder's place.
        changes.sort_by_key(|(.., entry)| entry.is_some());
        let line = |(path, stage, entry): &(P, u8, Option<Entry>)| {
            let entry = entry.filter(|entry| !entry.is_intent_to_add());
            let (mode, id) = entry.map_or((0, self.format.null()), |entry| (entry.mode, entry.id));
            [format!("{mode:o} {id} {stage}\t").as_bytes(), path.as_ref()].concat()
        };
        // An entry gets no file times, so git compares the file's content the next time.
        self.run(&on(git("update-index -z --index-info"), index).input_fields(changes.iter().map(line)))?;

        let paths_with = |has_flag: fn(&Entry) -> bool| -> Vec<&[u8]> {
            let flagged = changes.iter().filter(|(.., entry)| entry.as_ref().is_some_and(has_flag));
            flagged.map(|(path, ..)| path.as_ref()).collect()
        };
        for (option, paths) in [
            ("--skip-worktree", paths_with(Entry::skips_worktree)),
            ("--assume-unchanged", paths_with(|entry| entry.flags != 0)),
        ] {
            if !paths.is_empty() {
                self.run(&on(git("update-index -z").args([option, "--stdin"]), index).input_fields(paths))?;
            }
        }
        self.intend_to_add(index, paths_with(Entry::is_intent_to_add))
    }

    /// Marks `paths` as `git add -N` does. Only that command makes such entries, and only of files that exist, so it is
    /// shown empty ones.
    fn intend_to_add(&self, index: Option<&ScratchIndex>, mut paths: Vec<&[u8]>) -> Result<(), Failure> {
        let work_tree = self.path().join("intended");
        let place = |path: &str| {
            file::check_path(path).ok()?;
            fs::create_dir_all(work_tree.join(path).parent()?).ok()?;
            fs::write(work_tree.join(path), "").ok()
        };
        paths.retain(|path| str::from_utf8(path).ok().and_then(place).is_some());
        if paths.is_empty() {
            return Ok(());
        }
        let add = git("--literal-pathspecs add --intent-to-add --force --pathspec-from-file=- --pathspec-file-nul");
        self.run_in(&work_tree, &on(add, index).setting("core.sparseCheckout", false).input_fields(paths)).map(drop)
    }

    pub fn write_tree(&self, index: &ScratchIndex) -> Result<Oid, Failure> {
        // A partial clone lacks some of the objects that its trees name.
        Oid::printed(self.run(&git("write-tree --missing-ok").on(index))?)
    }
}

fn on(call: Call, index: Option<&ScratchIndex>) -> Call {
    match index {
        Some(index) => call.on(index),
        None => call,
    }
}
