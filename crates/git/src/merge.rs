//! Three-way merges of one file.

use git2::{MergeFileInput, MergeFileOptions};
use tiller_protocol::{Result, text};

use crate::diff::{Edit, LineDiff, is_binary};
use crate::error::OrFail;
use crate::file::{LINK, Version};
use crate::line_endings::{LineEnding, are_mixed, follow};
use crate::store::Store;

/// The first line of a conflict that was handed to a worktree.
pub(crate) const MARKER: &str = "<<<<<<< project";

/// The base, ours and theirs.
pub(crate) type Sides = [Option<Version>; 3];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// Only changes to the same lines conflict.
    Lines,
    /// Changes to neighbouring lines conflict too.
    Git,
}

pub(crate) enum Merge {
    Clean(Option<Version>),
    /// `overwritten` has their lines where the two sides clash, and our other changes. If the file
    /// is not text on both sides, it is theirs.
    Conflict {
        overwritten: Option<Version>,
    },
}

impl Merge {
    /// The result, with any conflict overwritten.
    pub fn forced(self) -> Option<Version> {
        let (Self::Clean(version) | Self::Conflict { overwritten: version }) = self;
        version
    }
}

/// A value that is equal for two versions which differ in permissions at most.
pub(crate) fn content(side: Option<Version>) -> Option<impl PartialEq> {
    side.map(|version| (version.id, version.mode == LINK))
}

/// Brings the change from `base` to `theirs` into `ours`.
pub(crate) fn three_way(store: &Store, sides: Sides, style: Style) -> Result<Merge> {
    let [base, ours, theirs] = sides;
    let mode = merged_mode(sides);
    if base == theirs || ours == theirs {
        return Ok(Merge::Clean(ours));
    }
    if content(base) == content(ours) || content(ours) == content(theirs) {
        return Ok(Merge::Clean(theirs.map(|version| Version { mode, ..version })));
    }
    if let (Some(ours), Some(_)) = (regular(ours), regular(theirs))
        && content(base) == content(theirs)
    {
        return Ok(Merge::Clean(Some(Version { mode, ..ours })));
    }
    if theirs.is_none() && is_same_text(store, base, ours)? {
        return Ok(Merge::Clean(None));
    }
    let Some(texts) = Texts::load(store, sides)? else {
        return Ok(Merge::Conflict { overwritten: theirs });
    };
    let (text, clean) = match style {
        Style::Lines => texts.by_lines(),
        Style::Git => match texts.like_git()? {
            (text, true) => (text, true),
            (_, false) => (texts.by_lines().0, false),
        },
    };
    let merged = Some(Version { id: store.put(&text)?, mode });
    Ok(if clean { Merge::Clean(merged) } else { Merge::Conflict { overwritten: merged } })
}

/// Whether two versions differ in their line endings at most.
pub(crate) fn is_same_text(store: &Store, one: Option<Version>, other: Option<Version>) -> Result<bool> {
    if content(one) == content(other) {
        return Ok(true);
    }
    Ok(Texts::load(store, [one, other, one])?.is_some_and(|texts| texts.ours == texts.theirs))
}

/// The merge, with git's markers around each conflict. `None` unless the file is text on both sides.
pub(crate) fn with_markers(store: &Store, sides: Sides) -> Result<Option<Version>> {
    let Some(texts) = Texts::load(store, sides)? else { return Ok(None) };
    Ok(Some(Version { id: store.put(&texts.like_git()?.0)?, mode: merged_mode(sides) }))
}

/// The base, with only those of our changes that are to lines which they changed too. `None`
/// unless the file is text on both sides.
pub(crate) fn overlap(store: &Store, sides: Sides) -> Result<Option<Version>> {
    let [base, _, theirs] = sides;
    let (Some(texts), Some(Version { mode, .. })) = (Texts::load(store, sides)?, regular(base).or(theirs)) else {
        return Ok(None);
    };
    Ok(Some(Version {
        id: store.put(&texts.base_ending.map_or_else(|| texts.overlap(), |ending| ending.apply(&texts.overlap())))?,
        mode,
    }))
}

fn regular(side: Option<Version>) -> Option<Version> {
    side.filter(|version| version.mode != LINK)
}

fn merged_mode(sides: Sides) -> u32 {
    match sides.map(|side| side.map(|version| version.mode)) {
        [base, Some(ours), theirs] if base == theirs => ours,
        [.., theirs] => theirs.unwrap_or_default(),
    }
}

/// All three have the line endings that the merge is to have.
struct Texts {
    base: Vec<u8>,
    ours: Vec<u8>,
    theirs: Vec<u8>,
    /// What the base had, if any of the three was converted.
    base_ending: Option<LineEnding>,
}

impl Texts {
    fn load(store: &Store, sides: Sides) -> Result<Option<Self>> {
        let [base, Some(ours), Some(theirs)] = sides.map(regular) else { return Ok(None) };
        let base = base.map_or(Ok(Vec::new()), |base| store.get(base.id))?;
        let ours = store.get(ours.id)?;
        let theirs = store.get(theirs.id)?;
        let binary = [&base, &ours, &theirs].into_iter().any(|bytes| is_binary(bytes));
        if binary {
            return Ok(None);
        }
        let base_ending = LineEnding::usual_in(&base);
        let is_like_base = !are_mixed(&base) && !are_mixed(&theirs) && LineEnding::usual_in(&theirs) == base_ending;
        if are_mixed(&ours) && is_like_base {
            let base = follow(&base, &ours);
            let theirs = follow(&theirs, &base);
            return Ok(Some(Self { base, ours, theirs, base_ending }));
        }
        let Some([base_ending, our_ending, their_ending]) = LineEnding::of_sides([&base, &ours, &theirs]) else {
            return Ok(Some(Self { base, ours, theirs, base_ending: None }));
        };
        let merged = if their_ending == base_ending { our_ending } else { their_ending };
        let [base, ours, theirs] = [base, ours, theirs].map(|text| merged.apply(&text));
        Ok(Some(Self { base, ours, theirs, base_ending: Some(base_ending) }))
    }

    /// The merged text, and whether it is free of markers.
    fn like_git(&self) -> Result<(Vec<u8>, bool)> {
        let [base, ours, theirs] = [&self.base, &self.ours, &self.theirs].map(|bytes| {
            let mut input = MergeFileInput::new();
            input.content(bytes);
            input
        });
        let mut options = MergeFileOptions::new();
        options.our_label("project").ancestor_label("base").their_label("worktree").style_diff3(true);
        let merged = git2::merge_file(&base, &ours, &theirs, Some(&mut options)).or_fail(|| text!("doing-merge"))?;
        Ok((merged.content().to_vec(), merged.is_automergeable()))
    }

    /// The merged text, with their lines where the two clash, and whether they clash nowhere.
    fn by_lines(&self) -> (Vec<u8>, bool) {
        let ours = LineDiff::new(&self.base, &self.ours);
        let theirs = LineDiff::new(&self.base, &self.theirs);
        let theirs = TheirEdits::of(&theirs);
        let mut edits = theirs.whole.clone();
        let mut clean = true;
        for edit in ours.line_edits() {
            match theirs.relation(&edit) {
                Relation::Apart => edits.push(edit),
                Relation::Same => {}
                Relation::Clash => clean = false,
            }
        }
        edits.sort_by_key(|edit| (edit.old.start, edit.old.end));
        (ours.old_with(&edits).concat(), clean)
    }

    fn overlap(&self) -> Vec<u8> {
        let ours = LineDiff::new(&self.base, &self.ours);
        let theirs = LineDiff::new(&self.base, &self.theirs);
        let theirs = TheirEdits::of(&theirs);
        let mut edits = ours.line_edits();
        edits.retain(|edit| theirs.relation(edit) != Relation::Apart);
        ours.old_with(&edits).concat()
    }
}

/// How one of our edits stands to theirs.
#[derive(PartialEq)]
enum Relation {
    Apart,
    Same,
    Clash,
}

struct TheirEdits<'a> {
    whole: Vec<Edit<'a>>,
    by_line: Vec<Edit<'a>>,
}

impl<'a> TheirEdits<'a> {
    fn of(diff: &'a LineDiff) -> Self {
        Self { whole: diff.edits(), by_line: diff.line_edits() }
    }

    fn relation(&self, ours: &Edit) -> Relation {
        if touching(&self.by_line, ours).iter().any(|theirs| theirs.old == ours.old && theirs.new == ours.new) {
            return Relation::Same;
        }
        let mut near = touching(&self.whole, ours).iter().chain(touching(&self.by_line, ours));
        if near.any(|theirs| collide(theirs, ours)) { Relation::Clash } else { Relation::Apart }
    }
}

/// The `edits`, which are in order, that overlap `edit` or lie next to it.
fn touching<'e, 'a>(edits: &'e [Edit<'a>], edit: &Edit) -> &'e [Edit<'a>] {
    let rest = &edits[edits.partition_point(|other| other.old.end < edit.old.start)..];
    &rest[..rest.partition_point(|other| other.old.start <= edit.old.end)]
}

fn collide(a: &Edit, b: &Edit) -> bool {
    // One side ends the file with no line ending, and the other goes on after that line.
    let runs_on = |last: &Edit, next: &Edit| {
        last.new.last().is_some_and(|line| !line.ends_with(b"\n")) && next.old.start >= last.old.end
    };
    a.old == b.old || (a.old.start < b.old.end && b.old.start < a.old.end) || runs_on(a, b) || runs_on(b, a)
}
