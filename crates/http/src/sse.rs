//! Reads server-sent events, looking at each byte once.
//!
//! The crates for this either parse an unfinished event again with each chunk, or fail on lines that the standard
//! says to ignore.

use std::mem::take;

use futures_util::{Stream, TryStreamExt, stream};

/// The size of one event's lines at most. The MCP library has the same limit for its own transports.
pub const LARGEST_EVENT: usize = 16 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Event {
    /// `message`, unless the server gave a name.
    pub name: String,
    pub data: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error<E> {
    #[error(transparent)]
    Transport(E),
    #[error("one event of its stream is over {} MiB", LARGEST_EVENT >> 20)]
    TooLarge,
}

/// The events in a stream of chunks. Stop reading at the first error.
pub fn events<C: AsRef<[u8]>, E>(
    chunks: impl Stream<Item = Result<C, E>>,
) -> impl Stream<Item = Result<Event, Error<E>>> {
    let mut parser = Parser::default();
    chunks.map_err(Error::Transport).map_ok(move |chunk| stream::iter(parser.push(chunk.as_ref()))).try_flatten()
}

#[derive(Default)]
struct Parser {
    /// The line that has not ended yet.
    line: Vec<u8>,
    name: String,
    /// Each line of it ends in `\n`.
    data: String,
    is_past_first_line: bool,
    /// The last line ended in `\r`, so a `\n` that comes next belongs to it.
    is_after_return: bool,
}

impl Parser {
    /// The events that this chunk completes.
    fn push<E>(&mut self, mut chunk: &[u8]) -> Vec<Result<Event, Error<E>>> {
        let mut events = Vec::new();
        while !chunk.is_empty() {
            if take(&mut self.is_after_return) {
                chunk = chunk.strip_prefix(b"\n").unwrap_or(chunk);
            }
            let (text, rest) = chunk.split_at(memchr::memchr2(b'\n', b'\r', chunk).unwrap_or(chunk.len()));
            if self.data.len() + self.line.len() + text.len() > LARGEST_EVENT {
                events.push(Err(Error::TooLarge));
                break;
            }
            self.line.extend_from_slice(text);
            let Some((line_end, rest)) = rest.split_first() else { break };
            self.is_after_return = *line_end == b'\r';
            if let Some(event) = self.end_line() {
                events.push(Ok(event));
            }
            chunk = rest;
        }
        events
    }

    /// A blank line ends an event. Comments, `id`, `retry` and unknown fields are ignored.
    fn end_line(&mut self) -> Option<Event> {
        let bytes = take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        // The standard allows a byte order mark at the stream's start.
        let line = if self.is_past_first_line { &line } else { line.trim_start_matches('\u{feff}') };
        self.is_past_first_line = true;
        if line.is_empty() {
            return self.end_event();
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => self.name = value.into(),
            "data" => self.data.extend([value, "\n"]),
            _ => {}
        }
        None
    }

    /// `None` for an event without data.
    fn end_event(&mut self) -> Option<Event> {
        let name = take(&mut self.name);
        let mut data = take(&mut self.data);
        data.pop()?;
        Some(Event { name: if name.is_empty() { "message".into() } else { name }, data })
    }
}
