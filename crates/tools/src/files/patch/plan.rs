//! Works out all that a patch does, before any file is touched.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use tiller_protocol::{ChangeKind, Diff, PatchedFile};
use tiller_sandbox::folder::{EntryKind, kind_of};
use tiller_secrets::{is_secret_file, masks};

use super::{
    hunks,
    parse::{Hunk, Operation, Section},
};
use crate::{
    ToolContext, ToolError,
    files::{
        describe_failure,
        notebook::CellEditor,
        path_text,
        save::{Change, Step},
        shown,
        target::Target,
    },
};

/// What becomes of one file.
pub enum Planned {
    /// `source` is the file that moves here.
    Write {
        file: Target,
        new: String,
        source: Option<Box<Target>>,
    },
    Delete {
        path: PathBuf,
        name: String,
    },
}

/// A file may be updated again, or added after it was deleted. Any other second mention of it is refused.
pub fn plan(sections: &[Section], context: &ToolContext) -> Result<Vec<Planned>, ToolError> {
    let mut plan = Plan { context, files: Vec::new() };
    plan.check_spellings(sections)?;
    for Section { path, operation } in sections {
        match operation {
            Operation::Add { content } => plan.add(path, content)?,
            Operation::Delete => plan.delete(path)?,
            Operation::Update { move_to: Some(to), hunks } if plan.resolve(to) != plan.resolve(path) => {
                plan.rename(path, to, hunks)?;
            }
            Operation::Update { hunks, .. } => plan.update(path, hunks)?,
        }
    }
    Ok(plan.files)
}

struct Plan<'a> {
    context: &'a ToolContext,
    files: Vec<Planned>,
}

impl Plan<'_> {
    fn add(&mut self, path: &str, content: &str) -> Result<(), ToolError> {
        let resolved = self.resolve(path);
        let is_deletion = |planned: &mut Planned| matches!(planned, Planned::Delete { path, .. } if *path == resolved);
        let is_deleted = self.files.extract_if(.., is_deletion).count() > 0;
        let file = self.open(path)?;
        let is_read = self.context.versions.lock().contains_key(&path_text(&file.path));
        if file.old.is_some() && !is_read && !is_deleted {
            return Err(format!("{} exists. Update it, or delete it first in the same patch.", file.name));
        }
        self.files.push(Planned::Write { new: file.overwrite(content)?, file, source: None });
        Ok(())
    }

    fn delete(&mut self, path: &str) -> Result<(), ToolError> {
        let path = self.context.policy.access_entry(path).path;
        self.check_unplanned(&path)?;
        let name = shown(&self.context.policy, &path);
        if kind_of(&path).map_err(|cause| describe_failure(&name, &cause))? == EntryKind::Folder {
            return Err(format!("{name} is a folder. Use `delete` for it."));
        }
        self.files.push(Planned::Delete { path, name });
        Ok(())
    }

    fn update(&mut self, path: &str, hunks: &[Hunk]) -> Result<(), ToolError> {
        let resolved = self.resolve(path);
        for planned in &mut self.files {
            if let Planned::Write { file, new, .. } = planned
                && file.path == resolved
            {
                *new = patched(file, new, hunks)?;
                return Ok(());
            }
        }
        let file = self.open(path)?;
        self.files.push(Planned::Write { new: patched(&file, file.existing()?, hunks)?, file, source: None });
        Ok(())
    }

    fn rename(&mut self, from: &str, to: &str, hunks: &[Hunk]) -> Result<(), ToolError> {
        let (source, file) = (self.open(from)?, self.open(to)?);
        if self.context.policy.access_entry(from).path != source.path {
            return Err(format!("{from} is a link. Move it with a command."));
        }
        if file.old.is_some() {
            return Err(format!("{} cannot move to {}, which exists. Delete that first.", source.name, file.name));
        }
        let new = patched(&source, source.existing()?, hunks)?;
        if is_secret_file(&source.path) && !is_secret_file(&file.path) && source.mask(&new) != new {
            return Err(format!("{} holds secrets, and {} is not a file for them.", source.name, file.name));
        }
        // Some values are known for secrets only by the name of their file.
        let (before, after) = (source.mask(&new), file.mask(&new));
        let kept: HashSet<_> = masks(&after).map(|mask| &after[mask]).collect();
        if masks(&before).any(|mask| !kept.contains(&before[mask])) {
            return Err(format!("{} holds secrets that would not be masked in {}.", source.name, file.name));
        }
        self.files.push(Planned::Write { file, new, source: Some(source.into()) });
        Ok(())
    }

    fn resolve(&self, path: &str) -> PathBuf {
        self.context.policy.access(path).path
    }

    fn open(&self, path: &str) -> Result<Target, ToolError> {
        let resolved = self.resolve(path);
        self.check_unplanned(&self.context.policy.access_entry(path).path)?;
        self.check_unplanned(&resolved)?;
        Target::open(self.context, resolved)
    }

    /// Two spellings of one name would each be planned as if the other were not there.
    fn check_spellings(&self, sections: &[Section]) -> Result<(), ToolError> {
        let mut first_spellings = HashMap::new();
        for Section { path, operation } in sections {
            let move_to = if let Operation::Update { move_to, .. } = operation { move_to.as_ref() } else { None };
            for path in [path].into_iter().chain(move_to) {
                let first = *first_spellings.entry(path.to_lowercase()).or_insert(path);
                if first != path && tiller_io::ignores_case(&self.resolve(path)) {
                    return Err(format!(
                        "{first} and {path} are one file here, where letter case does not count. \
                         To change the case of a name, use `git mv`."
                    ));
                }
            }
        }
        Ok(())
    }

    fn check_unplanned(&self, path: &Path) -> Result<(), ToolError> {
        match self.files.iter().flat_map(Planned::changes).find(|change| change.path == path) {
            Some(Change { name, .. }) => Err(format!("The patch has already changed {name}. Use a second patch.")),
            None => Ok(()),
        }
    }
}

fn patched(file: &Target, text: &str, hunks: &[Hunk]) -> Result<String, ToolError> {
    if !hunks.is_empty() && CellEditor::of(file, text).is_some() {
        return Err(format!("{} is a notebook. Change its cells with `edit`.", file.name));
    }
    file.revise(text, |masked| {
        hunks::apply(masked, hunks, &|old| file.mask(old)).map_err(|why| format!("{}: {why}", file.name))
    })
}

impl Planned {
    pub fn changes(&self) -> Vec<Change<'_>> {
        match self {
            Self::Write { file, new, source } => {
                let write = file.change(Step::Write { new, mode_from: &source.as_deref().unwrap_or(file).path });
                [write].into_iter().chain(source.as_ref().map(|source| source.change(Step::Remove))).collect()
            }
            Self::Delete { path, name } => vec![Change { path, name, old: None, step: Step::Trash }],
        }
    }

    /// The change as the person is shown it, and the model's line about it.
    pub fn describe(&self) -> (PatchedFile, String) {
        let (file, new, source) = match self {
            Self::Write { file, new, source } => (file, new, source.as_deref()),
            Self::Delete { path, name } => {
                let (path, diff) = (path_text(path), Diff::default());
                let deleted = PatchedFile { path, old_path: None, kind: ChangeKind::Deleted, diff };
                return (deleted, format!("Moved {name} to the trash."));
            }
        };
        let (kind, did) = match (source, &file.old) {
            (Some(source), _) => (ChangeKind::Renamed, format!("Moved {} to", source.name)),
            (None, Some(_)) => (ChangeKind::Modified, "Edited".into()),
            (None, None) => (ChangeKind::Added, "Added".into()),
        };
        let diff = source.unwrap_or(file).diff(new);
        let line = format!("{did} {}: +{} -{}.", file.name, diff.added, diff.removed);
        let old_path = source.map(|source| path_text(&source.path));
        (PatchedFile { path: path_text(&file.path), old_path, kind, diff }, line)
    }

    /// The path that is written, and its version as the model then knows it.
    pub fn version(&self) -> Option<(String, String)> {
        let Self::Write { file, new, source } = self else { return None };
        Some((path_text(&file.path), source.as_deref().unwrap_or(file).version_after(new)))
    }
}
