//! A conversation, and the request bodies that are made of it.

use std::collections::HashSet;

use bytes::Bytes;
use tiller_protocol::{Origin, Part, Reply, ToolResult, ToolSpec};
use tiller_store::Blobs;

use crate::{
    exchange::{self, Healer},
    shape::{Omissions, Shape},
    wire,
};

/// Encodings kept at once: enough for a route and its fallback.
const KEPT_ENCODINGS: usize = 2;

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    User(Vec<Part>),
    Assistant(Reply),
    Result(ToolResult),
}

/// What a model is shown. Any sequence of messages makes a valid request on every wire.
#[derive(Default)]
pub struct Conversation {
    instructions: String,
    tools: Vec<ToolSpec>,
    messages: Vec<Message>,
    images: usize,
    /// The most recently used is last.
    encodings: Vec<Encoding>,
    /// What each origin has refused to read.
    refused: Vec<(Origin, Omissions)>,
}

pub(crate) struct Body {
    pub bytes: Bytes,
    pub hash: String,
}

impl Conversation {
    pub fn set_context(&mut self, instructions: String, tools: Vec<ToolSpec>) {
        if self.instructions != instructions || self.tools != tools {
            (self.instructions, self.tools) = (instructions, tools);
            self.encodings.clear();
        }
    }

    pub fn push(&mut self, message: Message) {
        self.images += match &message {
            Message::User(parts) => {
                parts.iter().filter(|part| matches!(part, Part::Image { .. })).count()
            }
            Message::Result(result) => result.images.len(),
            Message::Assistant(_) => 0,
        };
        self.messages.push(message);
    }

    /// Starts over with other messages, after a compaction or a rewind.
    pub fn replace(&mut self, messages: Vec<Message>) {
        let Self { instructions, tools, .. } = std::mem::take(self);
        self.set_context(instructions, tools);
        messages.into_iter().for_each(|message| self.push(message));
    }

    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    pub fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(crate) fn images(&self) -> usize {
        self.images
    }

    pub(crate) fn refused_by(&self, origin: &Origin) -> Omissions {
        let known = self.refused.iter().find(|(other, _)| other == origin);
        known.map(|(_, omissions)| *omissions).unwrap_or_default()
    }

    pub(crate) fn note_refused(&mut self, origin: &Origin, omissions: Omissions) {
        self.refused.retain(|(other, _)| other != origin);
        self.refused.push((origin.clone(), omissions));
    }

    pub(crate) fn body(&mut self, origin: &Origin, shape: &Shape, blobs: &Blobs) -> Body {
        let known = self.encodings.iter().position(|it| it.origin == *origin && it.shape == *shape);
        let mut encoding = match known {
            Some(index) => self.encodings.remove(index),
            None => Encoding::new(self, origin, shape),
        };
        let body = encoding.body(&self.messages, blobs);
        if self.encodings.len() == KEPT_ENCODINGS {
            self.encodings.remove(0);
        }
        self.encodings.push(encoding);
        body
    }
}

/// The part of a request that can no longer change: all but its last exchange.
pub(crate) struct Encoding {
    origin: Origin,
    shape: Shape,
    has_tools: bool,
    /// Ends inside the list of messages, ready for one more.
    bytes: Vec<u8>,
    hasher: blake3::Hasher,
    /// What `bytes` covers.
    exchanges: usize,
    messages: usize,
    images: usize,
    call_ids: HashSet<String>,
}

impl Encoding {
    pub fn new(conversation: &Conversation, origin: &Origin, shape: &Shape) -> Self {
        let Conversation { instructions, tools, .. } = conversation;
        let instructions = Some(instructions.as_str()).filter(|text| !text.trim().is_empty());
        let head = wire::Head { model: &origin.model, instructions, tools, shape };
        let bytes = wire::of(origin.protocol).open(&head).into_bytes();
        let mut hasher = blake3::Hasher::new();
        hasher.update(&bytes);
        Self {
            origin: origin.clone(),
            shape: shape.clone(),
            has_tools: !tools.is_empty(),
            bytes,
            hasher,
            exchanges: 0,
            messages: 0,
            images: 0,
            call_ids: HashSet::new(),
        }
    }

    pub fn body(&mut self, messages: &[Message], blobs: &Blobs) -> Body {
        let wire = wire::of(self.origin.protocol);
        loop {
            let rest = &messages[self.messages..];
            let opening = self.exchanges == 0;
            let length = exchange::length(rest, opening);
            let mut healer = Healer {
                origin: &self.origin,
                shape: &self.shape,
                blobs,
                calls_allowed: self.has_tools || !wire.needs_tools_for_calls(),
                taken_ids: &self.call_ids,
                position: self.messages,
                images: self.images,
            };
            let exchange = healer.heal(&rest[..length], length == rest.len());
            let mut text = String::new();
            for message in wire.messages(&exchange, &self.shape) {
                text += &message.to_string();
                text.push(',');
            }
            if exchange.last {
                text.pop();
                text += "]}";
                let hash = self.hasher.clone().update(text.as_bytes()).finalize().to_string();
                return Body { bytes: [&self.bytes, text.as_bytes()].concat().into(), hash };
            }
            self.images = healer.images;
            self.call_ids.extend(exchange.results.into_iter().map(|result| result.id));
            self.messages += length;
            self.exchanges += 1;
            self.hasher.update(text.as_bytes());
            self.bytes.extend(text.as_bytes());
        }
    }
}
