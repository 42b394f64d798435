//! What a summary replaces, and what stays word for word.

use tiller_protocol::{Part, ReplyPart};
use tiller_providers::ChatMessage;

/// How much of the person's earlier requests stays, beside the last one.
const KEPT_REQUESTS: usize = 16_000;
/// How much of each call and result the summary's writer is shown.
const MAX_ENTRY_BYTES: usize = 4_000;

/// How many messages to replace, so that at most `share` of the text stays and no call is parted
/// from its result.
pub fn cut(messages: &[ChatMessage], share: f64) -> usize {
    let sizes: Vec<_> = messages.iter().map(|message| retell(message, usize::MAX).len()).collect();
    let room = (sizes.iter().sum::<usize>() as f64 * share) as usize;
    let mut cut = messages.len();
    let mut kept = 0;
    for (index, message) in messages.iter().enumerate().rev() {
        kept += sizes[index];
        if kept > room {
            break;
        }
        if !matches!(message, ChatMessage::Result(_)) {
            cut = index;
        }
    }
    cut
}

/// The share of the text that would go, the summary itself aside.
pub fn gain(messages: &[ChatMessage], requests: &[usize], share: f64) -> f64 {
    let length =
        |messages: &[ChatMessage]| -> usize { messages.iter().map(|message| retell(message, usize::MAX).len()).sum() };
    let (kept, _) = apply(messages, requests, "", cut(messages, share));
    1.0 - length(&kept) as f64 / length(messages).max(1) as f64
}

/// `latest_request` is the place of the person's latest message. That stays word for word, so a little of it will do.
pub fn transcript(messages: &[ChatMessage], latest_request: Option<usize>) -> String {
    let entry = |(index, message)| {
        let text = retell(message, MAX_ENTRY_BYTES);
        if Some(index) == latest_request { shorten(&text, MAX_ENTRY_BYTES) } else { text }
    };
    messages.iter().enumerate().map(entry).collect()
}

/// The conversation after a compaction, and where the person's requests are in it.
pub fn apply(
    messages: &[ChatMessage],
    requests: &[usize],
    summary: &str,
    replaced: usize,
) -> (Vec<ChatMessage>, Vec<usize>) {
    let replaced = replaced.min(messages.len());
    let (older, newer) = requests.split_at(requests.partition_point(|index| *index < replaced));
    // The task that began it all comes first, then the newest.
    let mut room = KEPT_REQUESTS;
    let mut kept = Vec::new();
    for index in older.iter().take(1).chain(older.iter().skip(1).rev()) {
        let size = retell(&messages[*index], usize::MAX).len();
        if size <= room {
            room -= size;
            kept.push(*index);
        } else if requests.last() == Some(index) {
            kept.push(*index);
        }
    }
    kept.sort_unstable();

    let text = format!(
        "<tiller>\nYour earlier steps no longer fit, and were replaced by these notes:\n\n{summary}\n</tiller>"
    );
    let mut result: Vec<_> = kept.iter().map(|index| messages[*index].clone()).collect();
    result.push(ChatMessage::User(vec![Part::Text { text }]));
    let moved = newer.iter().map(|index| index - replaced + result.len());
    let requests = (0..kept.len()).chain(moved).collect();
    result.extend_from_slice(&messages[replaced..]);
    (result, requests)
}

/// The text, or its start and its end.
pub fn shorten(text: &str, longest: usize) -> String {
    if text.len() <= longest {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(longest / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - longest / 2)..];
    format!("{start} […] {end}")
}

/// A message as plain text, with each file, call and result cut to `longest` bytes.
fn retell(message: &ChatMessage, longest: usize) -> String {
    let short = |text: &str| shorten(text, longest);
    let said = |part: &Part| match part {
        Part::Text { text } | Part::Paste { text } => format!("Person: {text}\n"),
        Part::File { path, text } => format!("Person attached {path}:\n{}\n", short(text)),
        Part::Image { .. } => "Person attached an image.\n".into(),
    };
    let replied = |part: &ReplyPart| match part {
        ReplyPart::Text { text, .. } => format!("Agent: {text}\n"),
        ReplyPart::Call { call } => {
            format!("Agent called {}: {}\n", call.tool, short(&call.arguments))
        }
        ReplyPart::Reasoning { .. } => String::new(),
    };
    match message {
        ChatMessage::User(parts) => parts.iter().map(said).collect(),
        ChatMessage::Assistant(reply) => reply.parts.iter().map(replied).collect(),
        ChatMessage::Result(result) => format!("Result: {}\n", short(&result.output)),
    }
}
