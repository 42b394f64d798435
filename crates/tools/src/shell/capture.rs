//! What a command has printed, as plain text: the part that the model has not read, and the end for the person.

use tiller_sandbox::{Ends, Screen};
use tiller_secrets::cut;

/// How much unread output is kept whole. Of more, half of this is kept from each end.
const KEPT_BYTES: usize = 32 << 20;
/// How much the person sees while a command runs.
const TAIL_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Capture {
    screen: Screen,
    /// The unread text that has left the screen.
    unread: Ends<{ KEPT_BYTES / 2 }>,
    /// The end of all that has left the screen.
    recent: String,
    search: Option<Search>,
}

/// Looks for a text in the output as it comes.
struct Search {
    wanted: String,
    /// What the terminal has yet to echo of the latest input. It is no answer of the program's.
    echo: String,
    /// The end of what was searched, where a match may have begun.
    searched: String,
    is_found: bool,
}

impl Capture {
    /// Gives what the program expects its terminal to answer.
    pub fn push(&mut self, chunk: &[u8]) -> String {
        let rendered = self.screen.push(chunk);
        self.unread.push(&rendered.scrolled[rendered.read_bytes..]);
        self.recent += &rendered.scrolled;
        if self.recent.len() > 2 * TAIL_BYTES {
            self.recent = cut::tail(&self.recent, TAIL_BYTES).into();
        }
        if let Some(search) = &mut self.search {
            search.push(&rendered.printed);
        }
        rendered.answers
    }

    pub fn tail(&self) -> String {
        let text = self.recent.clone() + &self.screen.visible();
        cut::tail(&text, TAIL_BYTES).into()
    }

    pub fn may_be_at_prompt(&self) -> bool {
        self.screen.may_be_at_prompt()
    }

    pub fn unread(&self) -> String {
        self.unread.text() + &self.screen.unread()
    }

    /// The unread text, and notes on what it lacks.
    pub fn take_unread(&mut self) -> (String, Vec<String>) {
        let unread = std::mem::take(&mut self.unread);
        let text = unread.text() + &self.screen.take_unread();
        let mut notes = Vec::new();
        if !unread.is_whole() {
            notes.push(format!("Only {} MiB of this output were kept: its start and its end.", KEPT_BYTES >> 20));
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            notes.push("Each � stands for bytes that are not UTF-8. `read` decodes a file in another encoding.".into());
        }
        (text, notes)
    }

    /// Looks for a text in what is unread, and in what follows.
    pub fn search_unread(&mut self, wanted: &str) {
        let mut search = Search::new(wanted, "");
        search.push(&self.unread());
        self.search = Some(search);
    }

    /// Looks for a text in what follows this `echo`. An empty text matches any output.
    pub fn search_after(&mut self, echo: &str, wanted: &str) {
        self.search = Some(Search::new(wanted, echo));
    }

    pub fn is_found(&self) -> bool {
        self.search.as_ref().is_some_and(|search| search.is_found)
    }

    /// Tells whether the search had found its text.
    pub fn end_search(&mut self) -> bool {
        self.search.take().is_some_and(|search| search.is_found)
    }
}

impl Search {
    fn new(wanted: &str, echo: &str) -> Self {
        Self { wanted: wanted.into(), echo: echo.into(), searched: String::new(), is_found: false }
    }

    fn push(&mut self, printed: &str) {
        let pairs = printed.chars().zip(self.echo.chars());
        let echoed = pairs.take_while(|(printed, typed)| printed == typed).map(|(same, _)| same.len_utf8()).sum();
        let answer = &printed[echoed..];
        if answer.is_empty() {
            self.echo.drain(..echoed);
            return;
        }
        self.echo.clear();
        self.searched += answer;
        self.is_found |= self.searched.contains(&self.wanted);
        self.searched.drain(..self.searched.floor_char_boundary(self.searched.len().saturating_sub(self.wanted.len())));
    }
}
