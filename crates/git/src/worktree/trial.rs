//! A worktree's work, merged twice: into the project's HEAD, and into its files. The first never
//! sees the person's uncommitted edits, so a commit made from it cannot hold them.

use std::collections::HashMap;

use tiller_protocol::{ConflictReason, FileConflict, Resolution, Result};

use super::WorktreeDir;
use super::settled::{Agreed, How};
use super::work::{Work, WorkFile};
use crate::changeset::Change;
use crate::file::Version;
use crate::merge::{MARKER, Style, is_same_text};
use crate::plan::Plan;
use crate::store::Store;

pub(super) struct Trial<'a> {
    /// The plan for the project's files.
    pub plan: Plan<'a>,
    /// What a commit would change.
    pub commit: Vec<Change>,
    pub commit_conflicts: Vec<FileConflict>,
    /// One for each of the work's files.
    pub outcomes: Vec<Outcome>,
}

pub(super) struct Outcome {
    pub head: Met,
    pub file: Met,
    pub has_uncommitted_edits: bool,
}

/// The base and the project's side of one merge.
#[derive(Clone, Copy)]
pub(super) struct Met {
    pub base: Option<Version>,
    pub ours: Option<Version>,
    /// The file conflicts, even if the person has chosen to overwrite it.
    pub clashed: bool,
}

impl<'a> Trial<'a> {
    pub fn new(store: &'a Store, worktree: &WorktreeDir, work: &Work, resolution: &'a Resolution) -> Result<Self> {
        let project = worktree.project_checkout()?;
        let export = project.export(project.base, work.paths())?;
        let mut commit = Plan::new(store, export.path(), work.paths(), resolution, Style::Git);
        let head = work.merge_into_head(store, &mut commit)?;
        let (changes, commit_conflicts) = commit.finish();

        let mut plan = Plan::new(store, &worktree.project, work.paths(), resolution, Style::Git);
        let forks = work.follow_renames(&mut plan, |_| true)?;
        let mut outcomes = Vec::new();
        for (file, head) in work.files.iter().zip(head) {
            let fork = forks[&*file.path];
            let ours = plan.get(&file.home)?;
            let agreed = work.agreed.get(&file.path);
            let base = agreed.map_or(fork, |agreed| agreed.base_for_file(store, fork, ours));
            // An uncommitted edit beside a changed line is no conflict, so nobody has to give it up.
            let has_uncommitted_edits = !is_same_text(store, head.ours, ours)?;
            let style = if has_uncommitted_edits { Style::Lines } else { Style::Git };
            refuse_markers(store, &mut plan, file, agreed)?;
            let clashed = plan.merge_as(style, &file.home, base, file.now)?;
            outcomes.push(Outcome { head, file: Met { base, ours, clashed }, has_uncommitted_edits });
        }
        plan.drop_emptied_folders();
        Ok(Self { plan, commit: changes.files, commit_conflicts, outcomes })
    }
}

impl Work {
    /// `plan` is for an export of [`Work::paths`] at the project's HEAD.
    pub fn merge_into_head(&self, store: &Store, plan: &mut Plan) -> Result<Vec<Met>> {
        // A rename that the person had made before a fork is not the fork's.
        let is_own = |origin: &str| {
            self.agreed.get(origin).and_then(|agreement| agreement.head).is_none_or(|head| head.version.is_some())
        };
        let forks = self.follow_renames(plan, is_own)?;
        let merge = |file: &WorkFile| {
            // If the project has renamed the file and not committed that, HEAD has the old name.
            let path = if plan.get(&file.path)?.is_some() { &file.path } else { &file.home };
            let fork = forks[&*file.path];
            let ours = plan.get(path)?;
            let agreed = self.agreed.get(&file.path);
            let base = match agreed {
                // The worktree has deleted the person's version again.
                Some(Agreed { how: How::HandedOverUncommitted, .. }) if file.now.is_none() && ours == fork => fork,
                Some(agreed) => agreed.base_for_head(store, fork, ours),
                None => fork,
            };
            let style =
                if agreed.is_some_and(|agreement| agreement.head.is_some()) { Style::Lines } else { Style::Git };
            refuse_markers(store, plan, file, agreed)?;
            let clashed = !plan.keeps(&file.home) && plan.merge_as(style, path, base, file.now)?;
            Ok(Met { base, ours, clashed })
        };
        let met = self.files.iter().map(merge).collect();
        plan.drop_emptied_folders();
        met
    }

    /// Moves what the worktree renamed, so that it takes the project's edits along. Gives each
    /// file's version at the fork, under its new name.
    fn follow_renames(&self, plan: &mut Plan, is_own: impl Fn(&str) -> bool) -> Result<HashMap<&str, Option<Version>>> {
        let mut forks: HashMap<&str, _> = self.files.iter().map(|file| (&*file.path, file.base)).collect();
        for file in self.files.iter().filter(|file| file.base.is_none()) {
            let Some(origin) = file.origin.as_deref().filter(|origin| is_own(origin)) else { continue };
            if let (Some(moved), None, false) = (plan.get(origin)?, plan.get(&file.path)?, plan.keeps(&file.path)) {
                plan.set(origin, None)?;
                plan.set(&file.path, Some(moved))?;
                let fork = forks.insert(origin, None).flatten();
                forks.insert(&file.path, fork);
            }
        }
        Ok(forks)
    }
}

fn refuse_markers(store: &Store, plan: &mut Plan, file: &WorkFile, agreed: Option<&Agreed>) -> Result<()> {
    let was_handed_over =
        agreed.is_some_and(|agreement| matches!(agreement.how, How::HandedOver | How::HandedOverUncommitted));
    let Some(now) = file.now.filter(|_| was_handed_over) else { return Ok(()) };
    if store.get(now.id)?.split(|&byte| byte == b'\n').any(|line| line.starts_with(MARKER.as_bytes())) {
        plan.conflict(&file.home, ConflictReason::Markers);
    }
    Ok(())
}
