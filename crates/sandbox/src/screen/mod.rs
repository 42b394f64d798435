//! Turns what a program prints into the text that a person would have seen: no colours, and of what was redrawn only the
//! last version.
//!
//! It is less than a terminal on purpose. Lines never wrap and tabs stay tabs, so that plain output passes unchanged.

mod grid;

use self::grid::Grid;

/// The size of a command's terminal. A program can redraw only the last `ROWS` lines of its output.
pub(crate) const ROWS: u16 = 50;
pub(crate) const COLUMNS: u16 = 200;

#[derive(Default)]
pub struct Screen {
    parser: vte::Parser,
    grid: Grid,
}

/// What came of one chunk of output.
#[derive(Default)]
pub struct Rendered {
    /// The text that has left the screen, and can no longer change.
    pub scrolled: String,
    /// How many bytes at the start of `scrolled` were already given by [`Screen::take_unread`].
    pub read_bytes: usize,
    /// Every character in the order of its printing, also those that were overwritten.
    pub printed: String,
    /// The answers to the program's questions about its terminal. Some programs do not start without them.
    pub answers: String,
}

impl Screen {
    /// A chunk may end anywhere, also inside a character or an escape sequence.
    pub fn push(&mut self, chunk: &[u8]) -> Rendered {
        // vte can drop the next character when it completes a split one, so the completing bytes go in alone.
        let continuation = chunk.iter().take_while(|byte| matches!(byte, 0x80..=0xbf)).count();
        let (rest_of_character, chunk) = chunk.split_at(continuation);
        self.parser.advance(&mut self.grid, rest_of_character);
        for line in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.parser.advance(&mut self.grid, line);
            if line.ends_with(b"\n") {
                // Binary data can open a sequence that never ends, which would swallow all that follows.
                self.parser = vte::Parser::new();
                self.grid.new_line();
            }
        }
        self.grid.take_rendered()
    }

    /// The text that has not left the screen yet.
    pub fn visible(&self) -> String {
        self.grid.text_from(0)
    }

    /// Whether the cursor stands where a program leaves it to wait for input: after some text, or in a full-screen picture.
    pub fn may_be_at_prompt(&self) -> bool {
        self.grid.may_be_at_prompt()
    }

    /// The visible text from the first line that has changed since [`Self::take_unread`].
    pub fn unread(&self) -> String {
        self.grid.text_from(self.grid.first_unread())
    }

    pub fn take_unread(&mut self) -> String {
        let unread = self.unread();
        self.grid.mark_read();
        unread
    }
}

/// The whole of a program's output as a person would have seen it.
pub fn plain_text(output: &str) -> String {
    let mut screen = Screen::default();
    screen.push(output.as_bytes()).scrolled + &screen.visible()
}
