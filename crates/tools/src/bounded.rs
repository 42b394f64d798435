//! How much of a tool's result a model is given.

/// The most that a model is given of any tool's result, in bytes.
pub const MAX_OUTPUT_BYTES: usize = 30_000;
/// Leaves room for the lines that a tool adds about how it ended.
pub(crate) type Bounded = tiller_sandbox::Ends<14_000>;

/// The text itself if it is short enough for a model, or else its head and tail.
pub fn bound(text: String) -> String {
    if text.len() <= MAX_OUTPUT_BYTES { text } else { Bounded::of_text(&text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_output_is_cut_between_characters_and_counts_what_is_missing() {
        for lead in 0..6 {
            let whole = "x".repeat(lead) + &"é🙂".repeat(20_000);
            let mut output = Bounded::default();
            whole.as_bytes().chunks(4093).for_each(|chunk| output.push(chunk));
            let text = output.text();
            let [head, note, tail] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
            assert!(whole.starts_with(head) && whole.ends_with(tail));
            assert_eq!(note, format!("[{} bytes left out]", whole.len() - head.len() - tail.len()));
        }
    }

    #[test]
    fn invalid_bytes_do_not_break_the_limit() {
        for size in [20_000, 100_000] {
            let mut output = Bounded::default();
            output.push(&vec![0xFF; size]);
            assert!(output.text().len() < MAX_OUTPUT_BYTES);
        }
    }
}
