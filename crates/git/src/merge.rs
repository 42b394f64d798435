//! Three-way merges of one file.

use git2::{MergeFileInput, MergeFileOptions};
use tiller_protocol::Result;

use crate::diff::{Edit, LineDiff, is_binary};
use crate::error::OrFail;
use crate::file::{LINK, Version};
use crate::store::Store;

/// The first line of a conflict that was handed to a worktree.
pub(crate) const MARKER: &str = "<<<<<<< project";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// Only changes to the same lines conflict. Taking a change back needs no more caution.
    Lines,
    /// Changes to neighbouring lines conflict too.
    Git,
}

pub(crate) enum Merge {
    Clean(Option<Version>),
    /// For text, a draft: with their lines where the two collide or, in git's style, with markers.
    Conflict {
        draft: Option<Version>,
    },
}

/// Brings the change from `base` to `theirs` into `ours`.
pub(crate) fn three_way(store: &Store, [base, ours, theirs]: [Option<Version>; 3], style: Style) -> Result<Merge> {
    let content = |side: Option<Version>| side.map(|it| (it.id, it.mode == LINK));
    let mode = |theirs: Version| match (base, ours) {
        (Some(base), Some(ours)) if base.mode == theirs.mode => ours.mode,
        _ => theirs.mode,
    };
    if base == theirs || ours == theirs {
        return Ok(Merge::Clean(ours));
    }
    if content(base) == content(ours) || content(ours) == content(theirs) {
        return Ok(Merge::Clean(theirs.map(|it| Version { mode: mode(it), ..it })));
    }
    let plain = |side: Option<Version>| side.filter(|it| it.mode != LINK);
    let (Some(ours), Some(theirs)) = (plain(ours), plain(theirs)) else {
        return Ok(Merge::Conflict { draft: None });
    };
    let mode = mode(theirs);
    if base.is_some_and(|base| base.id == theirs.id) {
        return Ok(Merge::Clean(Some(Version { mode, ..ours })));
    }
    let base = plain(base).map_or(Ok(Vec::new()), |base| store.get(base.id))?;
    let (ours, theirs) = (store.get(ours.id)?, store.get(theirs.id)?);
    if [&base, &ours, &theirs].into_iter().any(|bytes| is_binary(bytes)) {
        return Ok(Merge::Conflict { draft: None });
    }
    let (text, clean) = match style {
        Style::Lines => by_lines(&base, &ours, &theirs),
        Style::Git => like_git([&base, &ours, &theirs])?,
    };
    let merged = Some(Version { id: store.put(&text)?, mode });
    Ok(if clean { Merge::Clean(merged) } else { Merge::Conflict { draft: merged } })
}

fn like_git(sides: [&[u8]; 3]) -> Result<(Vec<u8>, bool)> {
    let [base, ours, theirs] = sides.map(|bytes| {
        let mut input = MergeFileInput::new();
        input.content(bytes);
        input
    });
    let mut options = MergeFileOptions::new();
    options.our_label("project").ancestor_label("base").their_label("worktree").style_diff3(true);
    let merged = git2::merge_file(&base, &ours, &theirs, Some(&mut options)).or_fail("merge")?;
    Ok((merged.content().to_vec(), merged.is_automergeable()))
}

fn by_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> (Vec<u8>, bool) {
    let (ours, theirs) = (LineDiff::new(base, ours), LineDiff::new(base, theirs));
    let their_edits = theirs.edits();
    let mut edits = their_edits.clone();
    let mut clean = true;
    for edit in ours.edits() {
        let near = &their_edits[their_edits.partition_point(|it| it.old.end < edit.old.start)..];
        let mut near = near.iter().take_while(|it| it.old.start <= edit.old.end);
        match near.find(|it| collide(it, &edit)) {
            Some(theirs) => clean &= *theirs == edit,
            None => edits.push(edit),
        }
    }
    edits.sort_by_key(|edit| (edit.old.start, edit.old.end));
    let lines = ours.old_with(&edits);
    // One side took the last line's ending away, and the other went on after it.
    clean &= lines.iter().rev().skip(1).all(|line| line.ends_with(b"\n"));
    (lines.concat(), clean)
}

fn collide(a: &Edit, b: &Edit) -> bool {
    a.old == b.old || (a.old.start < b.old.end && b.old.start < a.old.end)
}
