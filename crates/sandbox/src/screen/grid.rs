//! The lines that a program can still redraw, and what each control character and escape sequence does to them.

use std::collections::VecDeque;

use vte::{Params, Perform};

use super::{COLUMNS, ROWS, Rendered};

/// A longer line is data and no progress bar, so it leaves the screen in parts of this many characters.
const LONGEST_ROW: usize = 4096;
/// The private modes that switch to the screen of a full-screen program.
const FULL_SCREEN_MODES: [u16; 3] = [47, 1047, 1049];

pub(super) struct Grid {
    /// Never empty, and the cursor is always on one of them.
    rows: VecDeque<Vec<char>>,
    cursor: Position,
    saved_cursor: Position,
    /// How many rows at the top are as they were when they were last read.
    read_rows: usize,
    is_full_screen: bool,
    /// The last sequence put the cursor at a fixed place. To erase from the top corner then is to clear, not to redraw.
    was_sent_home: bool,
    /// The program puts its text at fixed places, so the blanks after it are only padding.
    is_padded: bool,
    rendered: Rendered,
}

#[derive(Clone, Copy, Default)]
struct Position {
    row: usize,
    column: usize,
}

impl Default for Grid {
    fn default() -> Self {
        Self {
            rows: VecDeque::from([Vec::new()]),
            cursor: Position::default(),
            saved_cursor: Position::default(),
            read_rows: 0,
            is_full_screen: false,
            was_sent_home: false,
            is_padded: false,
            rendered: Rendered::default(),
        }
    }
}

impl Grid {
    pub fn take_rendered(&mut self) -> Rendered {
        std::mem::take(&mut self.rendered)
    }

    pub fn text_from(&self, first: usize) -> String {
        let last_written = self.rows.iter().rposition(|row| !row.is_empty());
        // The line break after the last text counts once the cursor has passed it.
        let last = last_written.map_or(self.cursor.row, |last| last.max(self.cursor.row));
        let rows = self.rows.iter().take(last + 1).skip(first);
        let lines: Vec<_> = rows.map(|row| String::from_iter(unpadded(row, self.is_padded))).collect();
        lines.join("\n")
    }

    pub fn may_be_at_prompt(&self) -> bool {
        self.cursor.column > 0 || self.is_full_screen
    }

    /// A part of a full-screen program's picture makes no sense alone, so any change makes all of it unread.
    pub fn first_unread(&self) -> usize {
        if self.is_full_screen && self.read_rows < self.rows.len() { 0 } else { self.read_rows }
    }

    pub fn mark_read(&mut self) {
        self.read_rows = self.rows.len();
    }

    pub fn new_line(&mut self) {
        self.rendered.printed.push('\n');
        if self.rows[self.cursor.row].is_empty() {
            self.mark_changed();
        }
        if self.cursor.row + 1 == usize::from(ROWS) {
            self.scroll_out(1);
        }
        self.move_to(self.cursor.row + 1, 0);
    }

    fn write(&mut self, character: char) {
        self.rendered.printed.push(character);
        if self.cursor.column >= LONGEST_ROW {
            self.scroll_out_long_row();
        }
        let column = self.cursor.column;
        let row = self.change_row();
        // A line that is written anew leaves nothing of a longer one, although a terminal would.
        if column == 0 {
            row.clear();
        }
        if column < row.len() {
            row[column] = character;
        } else {
            row.resize(column, ' ');
            row.push(character);
        }
        self.cursor.column += 1;
    }

    fn mark_changed(&mut self) {
        self.read_rows = self.read_rows.min(self.cursor.row);
    }

    fn change_row(&mut self) -> &mut Vec<char> {
        self.mark_changed();
        &mut self.rows[self.cursor.row]
    }

    fn move_to(&mut self, row: usize, column: usize) {
        let row = row.min(usize::from(ROWS) - 1);
        if row >= self.rows.len() {
            self.rows.resize(row + 1, Vec::new());
        }
        let column = column.min(self.rows[row].len().max(usize::from(COLUMNS) - 1));
        self.cursor = Position { row, column };
    }

    /// Takes rows off the top, which must all lie above the cursor.
    fn scroll_out(&mut self, count: usize) {
        for row in self.rows.drain(..count) {
            self.rendered.scrolled.extend(unpadded(&row, self.is_padded));
            self.rendered.scrolled.push('\n');
            if self.read_rows > 0 {
                self.read_rows -= 1;
                self.rendered.read_bytes = self.rendered.scrolled.len();
            }
        }
        self.cursor.row -= count;
    }

    fn scroll_out_long_row(&mut self) {
        self.scroll_out(self.cursor.row);
        self.rendered.scrolled.extend(self.rows[0].drain(..));
        self.cursor.column = 0;
    }

    /// What a watcher clears away is kept, like a terminal's scrollback. A full-screen program's old picture is not.
    fn clear(&mut self) {
        if !self.is_full_screen {
            let written = self.rows.iter().rposition(|row| !row.is_empty()).map_or(0, |last| last + 1);
            self.cursor.row = written;
            self.scroll_out(written);
        }
        self.rows = VecDeque::from([Vec::new()]);
        self.cursor = Position::default();
        self.read_rows = 0;
    }

    fn switch_screen(&mut self, is_full_screen: bool) {
        self.is_full_screen = false;
        self.clear();
        self.is_full_screen = is_full_screen;
    }

    fn erase_below(&mut self) {
        let Position { row, column } = self.cursor;
        self.change_row().truncate(column);
        self.rows.truncate(row + 1);
    }

    /// Erases characters of the cursor's row, up to but not including `end`.
    fn erase(&mut self, start: usize, end: usize) {
        if start >= self.rows[self.cursor.row].len() {
            return;
        }
        let row = self.change_row();
        if end >= row.len() {
            row.truncate(start);
        } else {
            row[start..end].fill(' ');
        }
    }

    fn insert_blanks(&mut self, count: usize) {
        let column = self.cursor.column;
        let row = self.change_row();
        if column < row.len() && row.len() + count <= LONGEST_ROW {
            row.splice(column..column, std::iter::repeat_n(' ', count));
        }
    }

    fn delete_characters(&mut self, count: usize) {
        let column = self.cursor.column;
        let row = self.change_row();
        row.drain(column.min(row.len())..(column + count).min(row.len()));
    }

    fn insert_rows(&mut self, count: usize) {
        self.mark_changed();
        for _ in 0..count.min(ROWS.into()) {
            self.rows.insert(self.cursor.row, Vec::new());
        }
        self.rows.truncate(ROWS.into());
    }

    fn delete_rows(&mut self, count: usize) {
        let Position { row, column } = self.cursor;
        self.mark_changed();
        self.rows.drain(row..(row + count).min(self.rows.len()));
        self.move_to(row, column);
    }
}

fn unpadded(row: &[char], is_padded: bool) -> &[char] {
    let padding = row.iter().rev().take_while(|character| is_padded && **character == ' ').count();
    &row[..row.len() - padding]
}

impl Perform for Grid {
    fn print(&mut self, character: char) {
        self.write(character);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.cursor.column = 0,
            0x08 => self.cursor.column = self.cursor.column.saturating_sub(1),
            // The screen itself sees to line feeds. The rest are the bell and the two that switch character sets.
            b'\n' | 0x07 | 0x0e | 0x0f => {}
            // NUL often parts names, and would make the text count as binary.
            0 => self.write('␀'),
            0x80.. => self.write(char::REPLACEMENT_CHARACTER),
            _ => self.write(byte.into()),
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, intermediates: &[u8], _is_too_long: bool, action: char) {
        let mut numbers = parameters.iter().map(|parts| parts[0]);
        let first = numbers.next().unwrap_or(0);
        let second = numbers.next().unwrap_or(0);
        let count = usize::from(first.max(1));
        let Position { row, column } = self.cursor;
        match (intermediates, action, first) {
            ([], 'A', _) => self.move_to(row.saturating_sub(count), column),
            ([], 'B', _) => self.move_to(row + count, column),
            ([], 'C', _) => self.move_to(row, column + count),
            ([], 'D', _) => self.move_to(row, column.saturating_sub(count)),
            ([], 'E', _) => self.move_to(row + count, 0),
            ([], 'F', _) => self.move_to(row.saturating_sub(count), 0),
            ([], 'G', _) => self.move_to(row, count - 1),
            ([], 'd', _) => self.move_to(count - 1, column),
            ([], 'H' | 'f', _) => self.move_to(count - 1, usize::from(second.max(1)) - 1),
            ([], 'J', 0) if self.was_sent_home && row == 0 && column == 0 => self.clear(),
            ([], 'J', 0) => self.erase_below(),
            ([], 'J', 2) => self.clear(),
            ([], 'K', 0) => self.erase(column, usize::MAX),
            ([], 'K', 1) => self.erase(0, column + 1),
            ([], 'K', 2) => self.erase(0, usize::MAX),
            ([], 'X', _) => self.erase(column, column + count),
            ([], '@', _) => self.insert_blanks(count),
            ([], 'P', _) => self.delete_characters(count),
            ([], 'L', _) => self.insert_rows(count),
            ([], 'M', _) => self.delete_rows(count),
            ([], 's', _) => self.saved_cursor = self.cursor,
            ([], 'u', _) => self.move_to(self.saved_cursor.row, self.saved_cursor.column),
            ([], 'n', 6) => self.rendered.answers += &format!("\x1b[{};{}R", row + 1, column + 1),
            ([], 'c', 0) => self.rendered.answers += "\x1b[?1;2c",
            (b"?", 'h' | 'l', mode) if FULL_SCREEN_MODES.contains(&mode) => self.switch_screen(action == 'h'),
            _ => {}
        }
        self.was_sent_home = action == 'H';
        self.is_padded |= self.was_sent_home;
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _is_too_long: bool, action: u8) {
        match (intermediates, action) {
            ([], b'7') => self.saved_cursor = self.cursor,
            ([], b'8') => self.move_to(self.saved_cursor.row, self.saved_cursor.column),
            ([], b'M') if self.cursor.row == 0 => self.insert_rows(1),
            ([], b'M') => self.cursor.row -= 1,
            ([], b'c') => self.switch_screen(false),
            _ => {}
        }
    }
}
