//! `recall`: searches what a compaction has taken out of the conversation. It reads the session's own log.

mod entries;
mod hits;

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Detail, Effect, Event, SessionId, ToolKind};
use tiller_store::Store;

use self::entries::Entry;
use crate::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo, prepared::blocking};

const PAGE_BYTES: usize = 24_000;

#[derive(Clone)]
pub struct Recall {
    pub store: Store,
    pub session: SessionId,
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    /// Words or an exact text
    query: Option<String>,
    /// The number of a hit, to read it in full
    entry: Option<usize>,
    /// The byte of that entry to start at
    offset: Option<usize>,
}

impl Tool for Recall {
    // It shows a model only what that model has been shown, so it takes no right.
    const INFO: ToolInfo = ToolInfo::new("recall", Effect::None, ToolKind::Search).checking_rights_itself();
    const DESCRIPTION: &str = "Search the history of this conversation that was compacted into notes: earlier messages, \
                               calls and results.";
    type Input = Input;

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let tool = self.clone();
        Ok(Prepared::ungated(async move |_| {
            let line = tool.line().await.map_err(|error| error.message)?;
            blocking(move || answer(input, &entries::compacted(line, &context.masker))).await
        }))
    }
}

impl Recall {
    async fn line(&self) -> tiller_protocol::Result<Vec<Event>> {
        let session = self.store.session(&self.session).await?;
        self.store.line(&session.id, session.last_seq).await
    }
}

fn answer(Input { query, entry, offset }: Input, entries: &[Entry]) -> Result<Output, ToolError> {
    let query = query.as_deref().map(str::trim).filter(|query| !query.is_empty());
    // Some models fill in every optional argument, and entries count from 1.
    match (entry.filter(|number| *number > 0), query) {
        _ if entries.is_empty() => Ok(Output::new("Nothing has been compacted: you can still see all of it.", None)),
        (Some(number), _) => Ok(Output::new(page(entries, number, offset.unwrap_or(0))?, None)),
        (None, Some(query)) => {
            let (list, count) = hits::list(entries, query);
            Ok(Output::new(list, Detail::Found { count: count as u32 }))
        }
        (None, None) => Err(format!("Give a `query` to search for, or an `entry` from 1 to {}.", entries.len())),
    }
}

fn page(entries: &[Entry], number: usize, offset: usize) -> Result<String, ToolError> {
    let missing = || format!("There is no entry {number}. The last is {}.", entries.len());
    let Entry { label, text } = entries.get(number - 1).ok_or_else(missing)?;
    if offset >= text.len() {
        return Err(format!("Entry {number} has only {} bytes.", text.len()));
    }
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + PAGE_BYTES);
    let more = if end < text.len() { format!("\n[There is more. Read on with offset {end}.]") } else { String::new() };
    Ok(format!("Entry {number}, {label}:\n{}{more}", &text[start..end]))
}
