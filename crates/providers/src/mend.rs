//! Takes out of a call what its server's parser should have. It is then logged, run and sent back as the model meant it.

use std::fmt::Write;

use serde::de::IgnoredAny;
use tiller_protocol::ToolSpec;

/// The name without a template's wrapping, as in `functions.read:0` or `read<|channel|>commentary`, and in the letter
/// case of the tool that was offered.
pub(crate) fn tool_name(written: &str, offered: &[ToolSpec]) -> String {
    let name = written.trim();
    let name = name.strip_prefix("functions.").unwrap_or(name);
    let name = name.split_once("<|").map_or(name, |(name, _)| name).trim_end();
    let name = name.rsplit_once(':').filter(|(_, index)| index.parse::<u32>().is_ok()).map_or(name, |(name, _)| name);
    let names = || offered.iter().map(|tool| tool.name.as_str());
    let known = names().find(|known| *known == name).or_else(|| names().find(|known| known.eq_ignore_ascii_case(name)));
    known.unwrap_or(name).into()
}

/// The arguments as one JSON object, if they were encoded twice or hold line breaks that were not escaped. Anything else
/// stays as it was written, for the error that it gets.
pub(crate) fn arguments(written: String) -> String {
    if is_object(&written) {
        return written;
    }
    let inner = serde_json::from_str::<String>(&written);
    Some(escape_controls(inner.as_deref().unwrap_or(&written))).filter(|mended| is_object(mended)).unwrap_or(written)
}

fn is_object(text: &str) -> bool {
    text.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    let mut is_in_string = false;
    let mut follows_backslash = false;
    for letter in json.chars() {
        if is_in_string && !follows_backslash && letter < ' ' {
            write!(escaped, "\\u{:04x}", u32::from(letter)).ok();
        } else {
            escaped.push(letter);
        }
        is_in_string ^= letter == '"' && !follows_backslash;
        follows_backslash = letter == '\\' && !follows_backslash;
    }
    escaped
}
