//! A text's line endings, which merge apart from its lines, as its permissions do.
//!
//! With `core.autocrlf`, git takes a file for unchanged whichever it has on disk. So a project and its worktree often
//! differ in every line's ending, and in nothing else.

use memchr::{memchr_iter, memmem};

use crate::diff::LineDiff;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LineEnding {
    Lf,
    CrLf,
}

impl LineEnding {
    /// The endings of a merge's base, ours and theirs. `None` if they are alike, or if a text mixes them. One with no
    /// line break goes with ours.
    pub fn of_sides(texts: [&[u8]; 3]) -> Option<[Self; 3]> {
        if texts.into_iter().any(are_mixed) {
            return None;
        }
        let [base, ours, theirs] = texts.map(Self::usual_in);
        let usual = ours.or(theirs)?;
        let endings = [base, ours, theirs].map(|ending| ending.unwrap_or(usual));
        endings.iter().any(|ending| *ending != usual).then_some(endings)
    }

    /// The ending of most lines. `None` if there is no line break.
    pub fn usual_in(text: &[u8]) -> Option<Self> {
        let (breaks, with_cr) = count_breaks(text);
        (breaks > 0).then_some(if with_cr * 2 > breaks { Self::CrLf } else { Self::Lf })
    }

    pub fn apply(self, text: &[u8]) -> Vec<u8> {
        let mut converted = Vec::with_capacity(text.len());
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            let Some(bare) = line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")) else {
                converted.extend_from_slice(line);
                break;
            };
            converted.extend_from_slice(bare);
            converted.extend_from_slice(if self == Self::CrLf { b"\r\n" } else { b"\n" });
        }
        converted
    }
}

pub(crate) fn are_mixed(text: &[u8]) -> bool {
    let (breaks, with_cr) = count_breaks(text);
    with_cr != 0 && with_cr != breaks
}

/// `text` with the endings of `model`. A line that both have ends as it does there, and any other as most lines do.
pub(crate) fn follow(text: &[u8], model: &[u8]) -> Vec<u8> {
    let Some(usual) = LineEnding::usual_in(model) else { return text.into() };
    let [old, new] = [model, text].map(|text| LineEnding::Lf.apply(text));
    let lines: Vec<_> = model.split_inclusive(|byte| *byte == b'\n').collect();
    let mut followed = Vec::with_capacity(text.len());
    let mut next = 0;
    for edit in LineDiff::new(&old, &new).edits() {
        followed.extend(lines[next..edit.old.start].concat());
        followed.extend(usual.apply(&edit.new.concat()));
        next = edit.old.end;
    }
    followed.extend(lines[next..].concat());
    followed
}

/// All line breaks, and those with a carriage return.
fn count_breaks(text: &[u8]) -> (usize, usize) {
    (memchr_iter(b'\n', text).count(), memmem::find_iter(text, b"\r\n").count())
}
