//! Keeps the two ends of an output of any length.

use std::collections::VecDeque;

/// The most that a model is given of any tool's result, in bytes.
pub const MOST_OUTPUT: usize = 30_000;
/// Leaves room for the lines that a tool adds about how it ended.
const EACH_END: usize = 14_000;

#[derive(Default)]
pub(crate) struct Bounded {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Bounded {
    pub fn push(&mut self, chunk: &[u8]) {
        let (head, rest) = chunk.split_at(chunk.len().min(EACH_END - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        self.left_out += self.tail.drain(..self.tail.len().saturating_sub(EACH_END)).len();
    }

    pub fn text(&self) -> String {
        let mut tail: Vec<u8> = self.tail.iter().copied().collect();
        if self.left_out == 0 {
            tail.splice(..0, self.head.iter().copied());
            return shorten(&String::from_utf8_lossy(&tail));
        }
        // Both cuts may lie inside a character.
        let torn_head = self.head.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let torn_tail = tail.iter().take(3).take_while(|byte| *byte & 0xC0 == 0x80).count();
        let head = String::from_utf8_lossy(&self.head[..self.head.len() - torn_head]);
        let tail = String::from_utf8_lossy(&tail[torn_tail..]);
        join(&head, &tail, self.left_out + torn_head + torn_tail)
    }
}

/// The text itself if it is short enough for a model, or else its head and tail.
pub fn bound(text: String) -> String {
    if text.len() <= MOST_OUTPUT { text } else { shorten(&text) }
}

fn shorten(text: &str) -> String {
    if text.len() <= 2 * EACH_END {
        return text.into();
    }
    let (head, tail) = text.split_at(text.floor_char_boundary(EACH_END));
    join(head, tail, 0)
}

/// An invalid byte grows to three as it is replaced, so the ends may need cutting again.
fn join(head: &str, tail: &str, left_out: usize) -> String {
    let kept_head = &head[..head.floor_char_boundary(EACH_END)];
    let kept_tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(EACH_END))..];
    let left_out = left_out + head.len() - kept_head.len() + tail.len() - kept_tail.len();
    format!("{kept_head}\n[{left_out} bytes left out]\n{kept_tail}")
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
            assert!(output.text().len() < MOST_OUTPUT);
        }
    }
}
