//! What knowledge the model has been given, and what it may need next: a part of the session's state.

use std::collections::{HashMap, HashSet};

use tiller_protocol::{Detail, EventBody, Extent, Part, ToolResult};
use tiller_providers::ChatMessage;

/// How much of the rules and skills is given again after a summary. More would fill the room that a summary has just made.
const MAX_LASTING_BYTES: usize = 96 << 10;

#[derive(Default)]
pub struct KnowledgeState {
    /// The person's messages that no knowledge has been looked up for.
    pub unanswered: Vec<String>,
    /// The files that were read, changed or attached, each once, in that order.
    pub touched: Vec<String>,
    known_files: HashSet<String>,
    given: HashMap<String, Given>,
    /// Rules and skills, which hold on after a summary. Each under its paths.
    lasting: Vec<(String, String)>,
}

struct Given {
    version: String,
    extent: Extent,
    lasts: bool,
}

impl KnowledgeState {
    /// How much of this version of a file the model has.
    pub fn had(&self, path: &str, version: &str) -> Option<Extent> {
        self.given.get(path).filter(|given| given.version == version).map(|given| given.extent)
    }

    pub(crate) fn apply(&mut self, body: &EventBody) {
        match body {
            EventBody::UserMessage { parts, .. } => {
                for part in parts {
                    match part {
                        Part::Text { text } => self.unanswered.push(text.clone()),
                        Part::File { path, .. } => self.touch(path),
                        Part::Paste { .. } | Part::Image { .. } => {}
                    }
                }
            }
            EventBody::ModelReplied { .. } => self.unanswered.clear(),
            EventBody::KnowledgeGiven { items, text, lasts } => {
                self.unanswered.clear();
                for item in items {
                    let given = Given { version: item.version.clone(), extent: item.extent, lasts: *lasts };
                    self.given.insert(item.path.clone(), given);
                }
                if *lasts && !text.is_empty() {
                    self.keep(items.iter().map(|item| item.path.as_str()).collect(), text);
                }
            }
            EventBody::ToolFinished(ToolResult { detail: Some(detail), output, .. }) => match detail {
                Detail::Read { path, .. } | Detail::Wrote { path, .. } | Detail::Deleted { path } => self.touch(path),
                Detail::Patched { files, .. } => files.iter().for_each(|file| self.touch(&file.path)),
                Detail::Skill { path } => self.keep(path.clone(), output),
                _ => {}
            },
            EventBody::Compacted { .. } => self.given.retain(|_, given| given.lasts),
            _ => {}
        }
    }

    /// What still holds, but is no longer among the messages.
    pub(crate) fn lost(&self, messages: &[ChatMessage]) -> Vec<String> {
        let is_in = |kept: &str, message: &ChatMessage| match message {
            ChatMessage::User(parts) => {
                parts.iter().any(|part| matches!(part, Part::Text { text } if text.contains(kept)))
            }
            ChatMessage::Result(result) => result.output == kept,
            ChatMessage::Assistant(_) => false,
        };
        let mut room = MAX_LASTING_BYTES;
        let newest_first = self.lasting.iter().rev().map(|(_, text)| text);
        let lost = newest_first.filter(|text| !messages.iter().any(|message| is_in(text, message)));
        let mut kept = Vec::new();
        for text in lost {
            if text.len() <= room {
                room -= text.len();
                kept.push(text.clone());
            }
        }
        kept.reverse();
        kept
    }

    fn keep(&mut self, key: String, text: &str) {
        self.lasting.retain(|(known, _)| *known != key);
        self.lasting.push((key, text.into()));
    }

    fn touch(&mut self, path: &str) {
        if self.known_files.insert(path.into()) {
            self.touched.push(path.into());
        }
    }
}
