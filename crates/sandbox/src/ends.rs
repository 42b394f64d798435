//! Keeps the two ends of a text of any length.

use std::collections::VecDeque;

/// Where a cut is made within a line. Part of a secret, or one without its name, is not recognised.
const WORD_BOUNDARIES: [char; 4] = [' ', '"', '\'', ','];
/// How far a cut is moved to reach one of them.
const LONGEST_WORD: usize = 1000;

/// At most `EACH` bytes of each end.
#[derive(Default)]
pub struct Ends<const EACH: usize> {
    head: String,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl<const EACH: usize> Ends<EACH> {
    pub fn push(&mut self, text: &str) {
        let room = if self.tail.is_empty() { EACH - self.head.len() } else { 0 };
        let (head, rest) = text.split_at(text.floor_char_boundary(room));
        self.head += head;
        self.tail.extend(rest.as_bytes());
        self.left_out += self.tail.drain(..self.tail.len().saturating_sub(EACH)).len();
    }

    pub fn is_whole(&self) -> bool {
        self.left_out == 0
    }

    /// Both ends, with a count of what is left out between them.
    pub fn text(&self) -> String {
        let tail: Vec<u8> = self.tail.iter().copied().collect();
        // The tail may start inside a character.
        let tail = tail.utf8_chunks().map(|chunk| chunk.valid()).find(|valid| !valid.is_empty()).unwrap_or_default();
        if self.is_whole() {
            return [&self.head, tail].concat();
        }
        Self::cut_between(&self.head, tail, self.head.len() + self.left_out + self.tail.len()).join("")
    }

    /// The ends of a text that is all there, and longer than both.
    pub fn cut(text: &str) -> Cut<'_> {
        Self::cut_between(text, text, text.len())
    }

    /// Each cut falls between lines, unless that would cost half of its end.
    fn cut_between<'a>(start: &'a str, end: &'a str, total: usize) -> Cut<'a> {
        let head = &start[..start.floor_char_boundary(EACH)];
        let line_end = head.rfind('\n').filter(|at| head.len() - at <= EACH / 2).map(|at| at + 1);
        let word_end = || head.rfind(WORD_BOUNDARIES).filter(|at| head.len() - at <= LONGEST_WORD);
        let head = &head[..line_end.or_else(word_end).unwrap_or(head.len())];

        let tail = &end[end.ceil_char_boundary(end.len().saturating_sub(EACH))..];
        let line_end = tail.find('\n').filter(|at| *at < EACH / 2);
        let word_end = || tail.find(WORD_BOUNDARIES).filter(|at| *at < LONGEST_WORD);
        let tail = &tail[line_end.or_else(word_end).map_or(0, |at| at + 1)..];

        Cut { head, left_out: total - head.len() - tail.len(), tail }
    }
}

/// A text without its middle.
pub struct Cut<'a> {
    pub head: &'a str,
    /// In bytes.
    pub left_out: usize,
    pub tail: &'a str,
}

impl Cut<'_> {
    /// Both ends, and between them a line with the mark of the cut and then `note`.
    pub fn join(&self, note: &str) -> String {
        let Self { head, left_out, tail } = self;
        let line_break = if head.ends_with('\n') { "" } else { "\n" };
        format!("{head}{line_break}[{left_out} bytes left out]{note}\n{tail}")
    }
}
