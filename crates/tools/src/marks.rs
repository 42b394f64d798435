//! What Tiller shows a model in place of text that it withholds. None of it may end up in a file.

use tiller_secrets::masks;

use crate::ToolError;

/// What stands before and after the number in each mark of a cut.
const CUTS: &[(&str, &str)] = &[
    ("[line cut: ", " more bytes]"),
    ("[line cut: ", " earlier bytes]"),
    ("[", " bytes left out]"),
    ("[There is more. Read on with offset ", ".]"),
    ("[At least ", " more. Narrow the pattern or the path.]"),
];

/// The start of a line, and a mark if that is not all of it. `unread` more bytes follow `line`.
pub fn cut_line(line: &str, longest: usize, unread: usize) -> String {
    let kept = &line[..line.floor_char_boundary(longest)];
    match line.len() - kept.len() + unread {
        0 => kept.into(),
        left_out => format!("{kept}[line cut: {left_out} more bytes]"),
    }
}

/// The part of a line that holds the byte `at`, with a mark for each end that is cut. `unread` more bytes come before
/// and after `line`.
pub fn cut_line_around(line: &str, at: usize, longest: usize, [before, after]: [usize; 2]) -> String {
    let start = if line.len() <= longest || at < longest / 2 { 0 } else { line.floor_char_boundary(at - longest / 3) };
    let rest = cut_line(&line[start..], longest, after);
    match before + start {
        0 => rest,
        left_out => format!("[line cut: {left_out} earlier bytes]{rest}"),
    }
}

/// Refuses a new version of a file that has gained the mark of a cut.
pub fn check_no_new_cut(name: &str, old: &str, new: &str) -> Result<(), ToolError> {
    let mut marks: Vec<_> = cuts(old).collect();
    marks.sort_unstable();
    let added = cuts(new).find(|mark| marks.binary_search(mark).is_err());
    match added.or_else(|| cuts(new).nth(marks.len())) {
        Some(mark) => Err(format!(
            "{name} was left alone: `{mark}` is Tiller's mark for text that you were not shown, and saving it would \
             lose that text. Use `edit` on the parts that you have seen, or change the file with a program."
        )),
        None => Ok(()),
    }
}

/// Refuses a command, or a call to another system, that would pass a mark on as if it were the real text.
pub fn check_no_mark(text: &str) -> Result<(), ToolError> {
    if let Some(mask) = masks(text).next() {
        return Err(format!(
            "Not run: `{}` stands for a secret that you were not shown. Have the command take the secret from its \
             file or a variable. To change a file that holds it, use `edit` or `write`, which keep the secret.",
            &text[mask]
        ));
    }
    cuts(text).next().map_or(Ok(()), |mark| {
        Err(format!("Not run: `{mark}` is Tiller's mark for text that you were not shown. Work on the real text."))
    })
}

fn cuts(text: &str) -> impl Iterator<Item = &str> {
    CUTS.iter().flat_map(move |(opening, closing)| {
        text.match_indices(closing).filter_map(move |(end, _)| {
            let before = text[..end].trim_end_matches(|letter: char| letter.is_ascii_digit());
            let start = before.strip_suffix(opening).filter(|_| before.len() < end)?.len();
            Some(&text[start..end + closing.len()])
        })
    })
}
