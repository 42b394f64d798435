//! What a request's body depends on besides the conversation.
//!
//! A shape is stored with each reply, so that its request can be rebuilt. A default that is
//! changed here changes the meaning of stored shapes: add a field instead.

use serde::{Deserialize, Serialize};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A struct whose JSON holds only the fields that differ from their defaults.
macro_rules! sparse {
    ($($(#[$meta:meta])* struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "is_default")] pub $field: $type,)*
        }
    )*};
}

sparse! {
    struct Shape {
        quirks: Quirks,
        max_output: Option<u32>,
        /// The model reads no images.
        blind: bool,
        omit: Omissions,
    }

    /// The oldest parts of a conversation, which are left out because a provider would refuse them.
    #[derive(Copy)]
    struct Omissions {
        /// This many images become notes.
        images: usize,
        /// This many messages lose their reasoning and signatures.
        reasoning: usize,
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
    }
}
