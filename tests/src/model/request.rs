use std::time::Instant;

use axum::http::{HeaderMap, Uri};
use bytes::Bytes;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wire {
    Chat,
    Responses,
    Anthropic,
    /// Vertex too: only its path and its key differ.
    Gemini,
    Bedrock,
}

/// A request as it arrived, and what it says in no wire's dialect.
#[derive(Debug, Clone)]
pub struct Request {
    pub wire: Wire,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub json: Value,
    /// The client's port, which tells connections apart.
    pub port: u16,
    pub model: String,
    pub instructions: String,
    pub tools: Vec<String>,
    pub turns: Vec<Turn>,
    /// Why it was refused, if it was.
    pub refusal: Option<String>,
    /// When its last byte had come.
    pub received: Instant,
    /// When its answer was ready to send.
    pub answered: Instant,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    User,
    Assistant,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Turn {
    pub role: Role,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Block {
    Text(String),
    Image { media_type: String, base64: String },
    Reasoning { text: String, signature: Option<String> },
    Call { id: String, tool: String, arguments: Value },
    Result { id: String, text: String },
}

impl Request {
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> {
        self.turns.iter().flat_map(|turn| &turn.blocks)
    }

    /// The instructions, and every text and result, a line apart.
    pub fn text(&self) -> String {
        let texts = self.blocks().filter_map(Block::text);
        [self.instructions.as_str()].into_iter().chain(texts).collect::<Vec<_>>().join("\n")
    }

    /// The texts and results since the model last spoke.
    pub fn last_text(&self) -> String {
        let blocks = self.turns.last().into_iter().flat_map(|turn| &turn.blocks);
        blocks.filter_map(Block::text).collect::<Vec<_>>().join("\n")
    }

    /// The end of [`Self::last_text`] that follows all of Tiller's own notes.
    pub fn last_message(&self) -> String {
        self.last_text().rsplit("</tiller>").next().unwrap_or_default().trim().into()
    }

    /// Every result's call id and text, in order.
    pub fn tool_results(&self) -> Vec<(&str, &str)> {
        let results = self.blocks().filter_map(|block| match block {
            Block::Result { id, text } => Some((id.as_str(), text.as_str())),
            _ => None,
        });
        results.collect()
    }

    #[track_caller]
    pub fn tool_result(&self, id: &str) -> &str {
        let results = self.tool_results();
        match results.iter().find(|(call, _)| *call == id) {
            Some((_, text)) => text,
            None => panic!("no result for `{id}` among {results:?}"),
        }
    }

    pub fn images(&self) -> usize {
        self.blocks().filter(|block| matches!(block, Block::Image { .. })).count()
    }

    pub(super) fn is_vertex(&self) -> bool {
        self.uri.path().contains("/publishers/")
    }

    /// The header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

impl Block {
    fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Result { text, .. } => Some(text),
            _ => None,
        }
    }
}

impl Wire {
    pub(super) fn of(path: &str) -> Option<Self> {
        let endings = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/messages", Self::Anthropic),
            (":streamGenerateContent", Self::Gemini),
            ("/converse-stream", Self::Bedrock),
        ];
        let (base, wire) = endings.iter().find_map(|(ending, wire)| Some((path.strip_suffix(ending)?, *wire)))?;
        (!base.contains("//") && Self::of(base).is_none()).then_some(wire)
    }
}
