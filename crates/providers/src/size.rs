//! Estimates how many tokens things take, without any model's tokenizer.

use tiller_protocol::{ContextSize, Image, Part, Reply, ReplyPart, ToolSpec};

use crate::ChatMessage;

/// The tokens that the wrapping of a message or a call takes.
const OVERHEAD: u64 = 4;
const PIXELS_PER_TOKEN: u64 = 750;

/// Four characters of ASCII make a token, and any other character makes one.
pub(crate) fn of_text(text: &str) -> u64 {
    quarter_tokens(text).div_ceil(4)
}

/// The same in quarters of a token, which add up over the pieces of a stream.
pub(crate) fn quarter_tokens(text: &str) -> u64 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    (ascii + 4 * (text.chars().count() - ascii)) as u64
}

/// What the text of a person's message takes even with a good tokenizer: five characters of ASCII, or two others, a token.
pub fn fewest_tokens(message: &ChatMessage) -> u64 {
    let ChatMessage::User(parts) = message else { return 0 };
    let of_part = |part: &Part| match part {
        Part::Text { text } | Part::Paste { text } | Part::File { text, .. } => {
            text.bytes().filter(u8::is_ascii).count() as u64 / 5 + most_excess(text.as_bytes())
        }
        Part::Image { .. } => 0,
    };
    parts.iter().map(of_part).sum()
}

/// By how much the estimate of this UTF-8 may be too high: a good tokenizer puts two Chinese characters in a token.
pub(crate) fn most_excess(text: &[u8]) -> u64 {
    const FIRST_OF_SEVERAL_BYTES: u8 = 0xc0;
    text.iter().filter(|byte| **byte >= FIRST_OF_SEVERAL_BYTES).count() as u64 / 2
}

pub(crate) fn of_tool(tool: &ToolSpec) -> u64 {
    OVERHEAD + of_text(&tool.name) + of_text(&tool.description) + of_text(&tool.parameters.to_string())
}

fn of_image(image: &Image) -> u64 {
    u64::from(image.width) * u64::from(image.height) / PIXELS_PER_TOKEN
}

pub(crate) fn of_reply(reply: &Reply) -> u64 {
    let replied = |part: &ReplyPart| match part {
        ReplyPart::Text { text, .. } | ReplyPart::Reasoning { text, .. } => of_text(text),
        ReplyPart::Call { call } => OVERHEAD + of_text(&call.tool) + of_text(&call.arguments),
    };
    reply.parts.iter().map(replied).sum()
}

pub(crate) fn of_message(message: &ChatMessage) -> u64 {
    let of_part = |part: &Part| match part {
        Part::Text { text } | Part::Paste { text } | Part::File { text, .. } => of_text(text),
        Part::Image { image } => of_image(image),
    };
    OVERHEAD
        + match message {
            ChatMessage::User(parts) => parts.iter().map(of_part).sum(),
            ChatMessage::Assistant(reply) => of_reply(reply),
            ChatMessage::Result(result) => of_text(&result.output) + result.images.iter().map(of_image).sum::<u64>(),
        }
}

/// Scales the parts of `size` so that they add up to `total`.
pub(crate) fn scaled(size: ContextSize, total: u64) -> ContextSize {
    let share = |part: u64| (part as f64 * total as f64 / size.total().max(1) as f64) as u64;
    let [instructions, tools, results] = [size.instructions, size.tools, size.results].map(share);
    let messages = total.saturating_sub(instructions + tools + results);
    ContextSize { instructions, tools, messages, results }
}
