//! A request's body, to which each message is written once.

use std::collections::HashSet;

use bytes::{Bytes, BytesMut};
use tiller_protocol::Origin;
use tiller_store::Blobs;

use crate::{
    ChatMessage, Conversation,
    exchange::{self, Normalizer},
    schema,
    shape::Shape,
    wire,
};

pub(crate) struct Body {
    pub bytes: Bytes,
    pub hash: String,
}

/// The part of a request that can no longer change: all but its last exchange.
pub(crate) struct Encoding {
    origin: Origin,
    shape: Shape,
    has_tools: bool,
    /// The latest request. Once that is sent, the next is written over its end, and nothing is copied.
    bytes: Bytes,
    /// How much of it stays. That ends inside the list of messages, ready for one more.
    settled: usize,
    hasher: blake3::Hasher,
    /// How many exchanges, messages and images the settled part covers.
    exchanges: usize,
    messages: usize,
    images: usize,
    call_ids: HashSet<String>,
}

impl Encoding {
    pub fn new(conversation: &Conversation, origin: &Origin, shape: &Shape) -> Self {
        let tools: &Vec<_> = &conversation.tools().iter().map(schema::portable).collect();
        let instructions = Some(conversation.instructions()).filter(|text| !text.trim().is_empty());
        let head = wire::Head { model: &origin.model, instructions, tools, shape };
        let bytes = wire::of(origin.protocol).open(&head).into_bytes();
        let mut hasher = blake3::Hasher::new();
        hasher.update(&bytes);
        Self {
            origin: origin.clone(),
            shape: shape.clone(),
            has_tools: !tools.is_empty(),
            settled: bytes.len(),
            bytes: bytes.into(),
            hasher,
            exchanges: 0,
            messages: 0,
            images: 0,
            call_ids: HashSet::new(),
        }
    }

    pub fn is_for(&self, origin: &Origin, shape: &Shape) -> bool {
        self.origin == *origin && self.shape == *shape
    }

    pub fn body(&mut self, messages: &[ChatMessage], blobs: &Blobs) -> Body {
        let wire = wire::of(self.origin.protocol);
        let mut bytes = BytesMut::from(std::mem::take(&mut self.bytes));
        bytes.truncate(self.settled);
        loop {
            let rest = &messages[self.messages..];
            let opening = self.exchanges == 0;
            let length = exchange::length(rest, opening);
            let mut normalizer = Normalizer {
                origin: &self.origin,
                shape: &self.shape,
                blobs,
                calls_allowed: self.has_tools || !wire.needs_tools_for_calls(),
                taken_ids: &self.call_ids,
                position: self.messages,
                images: self.images,
            };
            let exchange = normalizer.normalize(&rest[..length], length == rest.len());
            let mut text = String::new();
            for message in wire.messages(&exchange, &self.shape) {
                text += &message.to_string();
                text.push(',');
            }
            if exchange.last {
                text.pop();
                text += "]}";
                let hash = self.hasher.clone().update(text.as_bytes()).finalize().to_string();
                self.settled = bytes.len();
                bytes.extend_from_slice(text.as_bytes());
                self.bytes = bytes.freeze();
                return Body { bytes: self.bytes.clone(), hash };
            }
            self.images = normalizer.images;
            self.call_ids.extend(exchange.results.into_iter().map(|result| result.id));
            self.messages += length;
            self.exchanges += 1;
            self.hasher.update(text.as_bytes());
            bytes.extend_from_slice(text.as_bytes());
        }
    }
}
