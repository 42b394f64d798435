//! A range of a text's lines, numbered and masked. What it holds in memory does not grow with the text.

use std::{
    fmt::Write,
    io::{self, BufRead, Read},
};

use super::{BOM, MAX_LINE_BYTES};
use crate::{bounded::MAX_OUTPUT_BYTES, marks::cut_line};

/// How much a result holds before its last line, and the marks that follow that.
pub const MAX_RANGE_BYTES: usize = MAX_OUTPUT_BYTES - MAX_LINE_BYTES - 1000;
/// A secret is not recognised once a range or a cut has split it. So this many lines around the range are masked with
/// it, which is more than a private key has,
const MARGIN_LINES: usize = 250;
/// and this much of a line beyond its cut.
const MARGIN_BYTES: usize = 32 << 10;

/// Which lines, names or pages a call asks for.
#[derive(Clone, Copy)]
pub struct Range {
    /// From 1.
    pub first: usize,
    pub limit: Option<usize>,
}

impl Range {
    pub fn new(offset: Option<usize>, limit: Option<usize>) -> Self {
        Self { first: offset.unwrap_or(1).max(1), limit: limit.filter(|limit| *limit > 0) }
    }

    /// Whether a result of `bytes` ends before the item with this number.
    pub fn ends_before(self, number: usize, bytes: usize) -> bool {
        bytes > MAX_RANGE_BYTES || self.limit.is_some_and(|limit| number >= self.first.saturating_add(limit))
    }
}

pub fn read_on(number: usize) -> String {
    format!("[There is more. Read on with offset {number}.]")
}

/// `mask` keeps every line's number.
pub fn numbered(mut text: impl BufRead, range: Range, mask: impl FnOnce(&str) -> String) -> io::Result<String> {
    let mut passed = 0;
    while passed + MARGIN_LINES + 1 < range.first && text.skip_until(b'\n')? > 0 {
        passed += 1;
    }
    let window = Window::read(text, passed + 1, range)?;
    match passed + window.unread.len() {
        0 => return Ok("[The file is empty.]".into()),
        1 if range.first > 1 => return Ok("[The file has only 1 line.]".into()),
        last if last < range.first => return Ok(format!("[The file has only {last} lines.]")),
        _ => {}
    }
    let masked = mask(&window.text);
    let mut shown = String::new();
    let lines = (passed + 1..).zip(masked.split('\n').zip(window.unread));
    for (number, (line, unread)) in lines.skip_while(|(number, _)| *number < range.first) {
        if Some(number) == window.end || range.ends_before(number, shown.len()) {
            return Ok(shown + &read_on(number));
        }
        let line = cut_line(line.trim_end_matches('\r'), MAX_LINE_BYTES, unread);
        writeln!(shown, "{number}\t{}", line.trim_start_matches(BOM)).ok();
    }
    Ok(shown)
}

/// The lines of a range, with their margins.
#[derive(Default)]
struct Window {
    text: String,
    /// For each line, how many more bytes it has than `text` holds.
    unread: Vec<usize>,
    /// The number of the line that follows the range, if one does.
    end: Option<usize>,
}

impl Window {
    /// `text` is at the line with the number `start`.
    fn read(mut text: impl BufRead, start: usize, range: Range) -> io::Result<Self> {
        let mut window = Self::default();
        let mut wanted_bytes = 0;
        let mut line = Vec::new();
        for number in start.. {
            if text.fill_buf()?.is_empty() || window.end.is_some_and(|end| number > end + MARGIN_LINES) {
                break;
            }
            if window.end.is_none() && range.ends_before(number, wanted_bytes) {
                window.end = Some(number);
            }
            let is_wanted = number >= range.first && window.end.is_none();
            let longest = MAX_LINE_BYTES + if is_wanted { MARGIN_BYTES } else { 0 };
            line.clear();
            (&mut text).take(longest as u64).read_until(b'\n', &mut line)?;
            let has_ended = line.pop_if(|last| *last == b'\n').is_some();
            window.unread.push(if has_ended { 0 } else { text.skip_until(b'\n')? });
            window.text += &String::from_utf8_lossy(&line);
            window.text.push('\n');
            if is_wanted {
                wanted_bytes += line.len().min(MAX_LINE_BYTES) + 2;
            }
        }
        Ok(window)
    }
}
