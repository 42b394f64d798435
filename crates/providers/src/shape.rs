//! What a request's body depends on besides the conversation.
//!
//! A shape is stored with each reply, so that its request can be rebuilt. A default that is
//! changed here changes the meaning of stored shapes: add a field instead.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tiller_protocol::{ContextSize, Effort, Opaque, Reply};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A struct whose JSON holds only the fields that differ from their defaults.
macro_rules! sparse {
    ($($(#[$meta:meta])* struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        $(#[$meta])*
        pub(crate) struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "is_default")] pub $field: $type,)*
        }
    )*};
}

sparse! {
    /// What a reply remembers of its request.
    struct Stamp {
        shape: Shape,
        /// The conversation's estimated size.
        estimate: u64,
        /// What made up that size.
        parts: Option<ContextSize>,
    }

    struct Shape {
        quirks: Quirks,
        max_output: Option<u32>,
        effort: Option<Effort>,
        /// The model is known to reason, so it can be asked to show that.
        reasons: bool,
        /// The model reads no images.
        blind: bool,
        omit: Omissions,
    }

    /// What is left out because a provider would refuse it.
    #[derive(Copy)]
    struct Omissions {
        /// This many of the oldest images become notes.
        images: usize,
        /// This many of the oldest messages lose their reasoning and signatures.
        reasoning: usize,
        /// Every setting that concerns reasoning.
        thinking: bool,
    }

    /// How a provider departs from the plainest reading of its wire.
    struct Quirks {
        /// Chat: the output limit is `max_completion_tokens`, not `max_tokens`.
        max_completion_tokens: bool,
        /// Chat: `stream_options` is refused.
        no_stream_options: bool,
        /// Chat: a call's id is exactly nine letters and digits.
        short_call_ids: bool,
        /// Chat: a person's message may not follow a tool's result.
        reply_after_results: bool,
        /// Chat: every reply with calls needs `reasoning_content`, even if it is empty.
        reasoning_with_calls: bool,
        /// Chat and Bedrock: a prompt is cached only up to a marker.
        cache_markers: bool,
        /// Chat: `prompt_cache_key` is understood.
        chat_cache_key: bool,
        /// Chat: the default output limit is small, so the model's own is asked for.
        output_limit: bool,
        /// Chat: `usage.cost` is in US dollars.
        reports_cost: bool,
        /// A 400 without a word means that the conversation is too long.
        silent_overflow: bool,
        /// What does not fit is dropped, and the window is told only in Ollama's `/api/ps`.
        drops_overflow: bool,
        /// Responses: `prompt_cache_key` is understood.
        cache_key: bool,
        /// Anthropic: a call's arguments are held back unless they are asked to stream.
        eager_tool_input: bool,
        /// Anthropic: a prompt stays cached for an hour, and costs more to cache.
        hour_cache: bool,
        /// Bedrock: a result may be marked as failed.
        result_status: bool,
        effort: EffortStyle,
    }
}

/// How a model is told how hard to reason.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EffortStyle {
    /// The effort is sent by name, in the wire's own field.
    #[default]
    Level,
    /// The effort is sent as a number of tokens.
    Budget,
    /// Chat: `reasoning: {effort}`.
    Nested,
    /// Chat: `thinking: {type: "enabled"}`.
    Thinking,
    /// Chat: `enable_thinking: true`.
    EnableThinking,
    None,
}

impl Shape {
    /// The effort, if it can be said to this model.
    pub fn effort(&self) -> Option<(EffortStyle, Effort)> {
        Some((self.quirks.effort, self.effort?)).filter(|(style, _)| *style != EffortStyle::None)
    }
}

pub(crate) fn budget_tokens(effort: Effort) -> u32 {
    match effort {
        Effort::Low => 2048,
        Effort::Medium => 8192,
        Effort::High | Effort::Max => 24_576,
    }
}

/// An effort in the words of a wire whose highest is called `highest`.
pub(crate) fn effort_name(effort: Effort, highest: &str) -> Value {
    if effort == Effort::Max { highest.into() } else { json!(effort) }
}

impl Stamp {
    pub fn of(reply: &Reply) -> Option<Self> {
        Self::deserialize(&reply.shape.as_ref()?.0).ok()
    }
}

impl From<Stamp> for Opaque {
    fn from(stamp: Stamp) -> Self {
        Self(json!(stamp))
    }
}
