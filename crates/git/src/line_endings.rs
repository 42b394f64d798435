//! A text's line endings, which merge apart from its lines, as its permissions do.
//!
//! With `core.autocrlf`, git takes a file for unchanged whichever it has on disk. So a project and its worktree often
//! differ in every line's ending, and in nothing else.

use memchr::{memchr_iter, memmem};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LineEnding {
    Lf,
    CrLf,
}

impl LineEnding {
    /// The endings of a merge's base, ours and theirs. `None` if they are alike, or if a text mixes them. One with no
    /// line break goes with ours.
    pub fn of_sides(texts: [&[u8]; 3]) -> Option<[Self; 3]> {
        let counts = texts.map(|text| (memchr_iter(b'\n', text).count(), memmem::find_iter(text, b"\r\n").count()));
        if counts.iter().any(|(breaks, with_cr)| *with_cr != 0 && with_cr != breaks) {
            return None;
        }
        let [base, ours, theirs] =
            counts.map(|(breaks, with_cr)| (breaks > 0).then_some(if with_cr > 0 { Self::CrLf } else { Self::Lf }));
        let usual = ours.or(theirs)?;
        let endings = [base, ours, theirs].map(|ending| ending.unwrap_or(usual));
        endings.iter().any(|ending| *ending != usual).then_some(endings)
    }

    /// `text` must end all its lines alike.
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
