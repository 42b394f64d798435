//! Keeps the two ends of an output of any length.

use std::collections::VecDeque;

/// Where a cut is made, in order of preference. Part of a secret, or one without its name, is not recognised.
const BOUNDARIES: [&[char]; 2] = [&['\n'], &[' ', '"', '\'', ',']];
/// How far a cut is moved to reach a boundary.
const LONGEST_MOVE: usize = 1000;

/// At most `EACH` bytes of each end.
#[derive(Default)]
pub struct Ends<const EACH: usize> {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl<const EACH: usize> Ends<EACH> {
    pub fn push(&mut self, chunk: &[u8]) {
        let (head, rest) = chunk.split_at(chunk.len().min(EACH - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        self.left_out += self.tail.drain(..self.tail.len().saturating_sub(EACH)).len();
    }

    /// Both ends, with a count of what is left out between them.
    pub fn text(&self) -> String {
        let mut tail: Vec<u8> = self.tail.iter().copied().collect();
        if self.left_out == 0 {
            tail.splice(..0, self.head.iter().copied());
            return Self::of_text(&String::from_utf8_lossy(&tail));
        }
        // Both cuts may lie inside a character.
        let torn_head = self.head.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let torn_tail = tail.iter().take(3).take_while(|byte| *byte & 0xC0 == 0x80).count();
        let head = String::from_utf8_lossy(&self.head[..self.head.len() - torn_head]);
        let tail = String::from_utf8_lossy(&tail[torn_tail..]);
        Self::join(&head, &tail, self.left_out + torn_head + torn_tail)
    }

    /// Like [`Self::text`], for a text that is all there.
    pub fn of_text(text: &str) -> String {
        if text.len() <= 2 * EACH {
            return text.into();
        }
        let (head, tail) = text.split_at(text.floor_char_boundary(EACH));
        Self::join(head, tail, 0)
    }

    /// An invalid byte grows to three as it is replaced, so the ends may need cutting again.
    fn join(head: &str, tail: &str, left_out: usize) -> String {
        let kept_head = &head[..head.floor_char_boundary(EACH)];
        let kept_tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(EACH))..];
        let kept_head = without_torn_end(kept_head);
        let kept_tail = without_torn_start(kept_tail);
        let left_out = left_out + head.len() - kept_head.len() + tail.len() - kept_tail.len();
        format!("{kept_head}\n[{left_out} bytes left out]\n{kept_tail}")
    }
}

fn without_torn_end(head: &str) -> &str {
    let near = |boundary: &&[char]| head.rfind(*boundary).filter(|at| head.len() - at <= LONGEST_MOVE);
    &head[..BOUNDARIES.iter().find_map(near).unwrap_or(head.len())]
}

fn without_torn_start(tail: &str) -> &str {
    let near = |boundary: &&[char]| tail.find(*boundary).filter(|at| *at < LONGEST_MOVE);
    &tail[BOUNDARIES.iter().find_map(near).map_or(0, |at| at + 1)..]
}
