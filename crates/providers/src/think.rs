//! Reasoning that arrives as text, in a `<think>` block at the start of a reply.
//!
//! [`split`] decides, once the text is whole. [`ThinkFilter`] comes to the same while it streams, as far as can be known.

use std::mem::take;

use crate::{Progress, markup::outside_code};

const TAGS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
];
/// How much white space is held back in case a tag follows. Budgets count only what is reported.
const LONGEST_LEAD: usize = 256;

/// The reasoning and the answer, if the text begins with reasoning. `has_reasoned` says that the reply has some already.
pub(crate) fn split(text: &str, has_reasoned: bool) -> Option<(&str, &str)> {
    let (reasoning, answer) = match opened(text) {
        Some((inside, closing)) => inside.split_once(closing).unwrap_or((inside, "")),
        None => unopened(text).filter(|(reasoning, _)| !has_reasoned || reasoning.trim().is_empty())?,
    };
    Some((reasoning.trim(), answer.trim_start()))
}

/// What follows a leading tag, and the tag that will close it.
fn opened(text: &str) -> Option<(&str, &'static str)> {
    TAGS.iter().find_map(|(opening, closing)| Some((text.trim_start().strip_prefix(opening)?, *closing)))
}

/// Many templates put `<think>` into the prompt, so that only its end arrives. That stands at the start of a line or
/// right after a sentence, as a tag that an answer talks about does not.
fn unopened(text: &str) -> Option<(&str, &str)> {
    let (opening, closing) = TAGS[0];
    let (before, rest) = text.split_at(outside_code(text, closing).next()?);
    let is_at_a_break = before.trim().is_empty() || before.ends_with(['\n', '.', '!', '?', '。', '！', '？']);
    (is_at_a_break && !before.contains(opening)).then(|| (before, &rest[closing.len()..]))
}

/// Reports each piece of a reply's text as reasoning or as text.
#[derive(Default)]
pub(crate) struct ThinkFilter {
    phase: Phase,
    /// What may yet turn out to be a tag.
    held: String,
}

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Start,
    Thinking {
        closing: &'static str,
    },
    /// The white space between the block and the answer.
    Gap,
    Answer,
}

impl ThinkFilter {
    pub fn push(&mut self, piece: &str, report: &mut dyn FnMut(Progress<'_>)) {
        let text = take(&mut self.held) + piece;
        match self.phase {
            _ if text.is_empty() => {}
            Phase::Start => match opened(&text) {
                Some((inside, closing)) => self.go_on(Phase::Thinking { closing }, inside, report),
                None if may_open(&text) => self.held = text,
                None => self.go_on(Phase::Answer, &text, report),
            },
            Phase::Thinking { closing } => match text.split_once(closing) {
                Some((reasoning, rest)) => {
                    report(Progress::Reasoning(reasoning));
                    self.go_on(Phase::Gap, rest, report);
                }
                None => {
                    let begun = (1..closing.len()).rfind(|length| text.ends_with(&closing[..*length]));
                    let (reasoning, held) = text.split_at(text.len() - begun.unwrap_or(0));
                    report(Progress::Reasoning(reasoning));
                    self.held = held.into();
                }
            },
            Phase::Gap if text.trim().is_empty() => report(Progress::Reasoning(&text)),
            Phase::Gap => self.go_on(Phase::Answer, text.trim_start(), report),
            Phase::Answer => report(Progress::Text(&text)),
        }
    }

    /// Reports what was held back, and was no tag after all.
    pub fn finish(self, report: &mut dyn FnMut(Progress<'_>)) {
        match self.phase {
            _ if self.held.is_empty() => {}
            Phase::Thinking { .. } => report(Progress::Reasoning(&self.held)),
            Phase::Start | Phase::Gap | Phase::Answer => report(Progress::Text(&self.held)),
        }
    }

    fn go_on(&mut self, phase: Phase, rest: &str, report: &mut dyn FnMut(Progress<'_>)) {
        self.phase = phase;
        self.push(rest, report);
    }
}

fn may_open(text: &str) -> bool {
    text.len() <= LONGEST_LEAD && TAGS.iter().any(|(opening, _)| opening.starts_with(text.trim_start()))
}
