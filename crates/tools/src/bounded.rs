//! How much of a tool's result a model is given.

use std::path::Path;

/// The most that a model is given of any tool's result, in bytes.
pub const MAX_OUTPUT_BYTES: usize = 30_000;
/// Leaves room for the line that says where the rest is.
type Ends = tiller_sandbox::Ends<14_000>;

/// The text itself if it is short enough for a model, or else its start and its end.
pub fn bound(text: String) -> String {
    if text.len() <= MAX_OUTPUT_BYTES { text } else { Ends::cut(&text).join("") }
}

/// The start and the end of a text that is too long for a model, and where in `file` the rest is.
pub fn excerpt(text: &str, file: &Path) -> String {
    let cut = Ends::cut(text);
    let first = cut.head.matches('\n').count() + 1;
    let last = text[..text.len() - cut.tail.len()].lines().count();
    let lines = if first == last { format!("Part of line {first}") } else { format!("Lines {first} to {last}") };
    cut.join(&format!(" [{lines} of `{}`. Use `grep`, `read` or a command on that file.]", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_between_characters_and_counts_what_is_missing() {
        for lead in 0..6 {
            let whole = "x".repeat(lead) + &"é🙂".repeat(20_000);
            let mut output = Ends::default();
            whole.split_inclusive('é').for_each(|chunk| output.push(chunk));
            for text in [output.text(), bound(whole.clone())] {
                let [head, note, tail] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
                assert!(whole.starts_with(head) && whole.ends_with(tail));
                assert_eq!(note, format!("[{} bytes left out]", whole.len() - head.len() - tail.len()));
            }
        }
    }

    #[test]
    fn an_excerpt_names_exactly_the_lines_that_it_lacks() {
        let mut random = fastrand::Rng::with_seed(7);
        for longest in [1, 80, 5000] {
            let line = |number| format!("{number} {}\n", "é".repeat(random.usize(..longest) / 2));
            let whole: String = (1..=8000 / longest.min(100)).map(line).collect();
            let whole = whole.repeat(MAX_OUTPUT_BYTES / whole.len() + 1);
            let text = excerpt(&whole, Path::new("/kept.txt"));

            let (head, rest) = text.split_once('[').unwrap();
            let (mark, tail) = rest.split_once('\n').unwrap();
            let numbers: Vec<usize> = mark.split(' ').filter_map(|word| word.parse().ok()).collect();
            let lacking: String = whole.split_inclusive('\n').take(numbers[2]).skip(numbers[1] - 1).collect();
            assert_eq!([head, &lacking, tail].concat(), whole);
            assert!(text.len() <= MAX_OUTPUT_BYTES && lacking.len() == numbers[0]);
        }
    }
}
