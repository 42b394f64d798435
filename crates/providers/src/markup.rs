//! Finds a model's own markup in its text, where a server has left it unparsed. What stands in code is only quoted.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// How calls begin in the chat templates of open models. One that leaves its tag open stands for all that start so.
const CALL_MARKERS: &[&str] = &[
    // Qwen, GLM, Hermes and Hunyuan; then MiniMax, Seed and LongCat.
    "<tool_call>",
    "<tool_calls>",
    "<function=",
    "<minimax:tool_call>",
    "<seed:tool_call>",
    "<longcat_tool_call>",
    // Kimi, Gemma, Granite and LFM; Llama; gpt-oss.
    "<|tool_call",
    "<|python_tag|>",
    "to=functions.",
    // DeepSeek.
    "<｜tool▁call",
    "<｜DSML｜",
    "<｜｜DSML｜",
    // Mistral.
    "[TOOL_CALLS]",
    // The input of `apply_patch`.
    "*** Begin Patch",
    // Imitations of other products' formats.
    "<function_call",
    "<invoke name=",
    "<tool_use>",
];

/// Whether the text holds a call to a tool. A sentence that only mentions a marker does not.
pub fn holds_written_call(text: &str) -> bool {
    CALL_MARKERS.iter().any(|marker| {
        outside_code(text, marker).any(|start| {
            let from_marker = &text[start..];
            let rest = if marker.starts_with('<') {
                from_marker.split_once('>').map_or("", |(_, rest)| rest)
            } else {
                &from_marker[marker.len()..]
            };
            rest.starts_with(|letter: char| letter.is_ascii_alphabetic())
                || rest.trim_start_matches([' ', '\t', '\r']).chars().next().is_none_or(|next| "\n{[<".contains(next))
        })
    })
}

/// The places where `needle` stands in Markdown, but for those in code.
pub(crate) fn outside_code<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = usize> + 'a {
    let code = if text.contains(needle) { code_ranges(text) } else { Vec::new() };
    text.match_indices(needle).map(|(start, _)| start).filter(move |start| {
        let next = code.partition_point(|range| range.end <= *start);
        code.get(next).is_none_or(|range| !range.contains(start))
    })
}

fn code_ranges(text: &str) -> Vec<Range<usize>> {
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    Parser::new(text).into_offset_iter().filter(|(event, _)| is_code(event)).map(|(_, range)| range).collect()
}
