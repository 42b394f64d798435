//! What is said to an agent: its limits, its way into the queue, and its words.

use tiller_protocol::{
    Delivery, Error, Event, EventBody, MessageId, NoticeKind, Part, QueuedMessage, Result, SessionId, text,
};

use crate::Sessions;

const LONGEST_MESSAGE: usize = 8 << 20;
/// The limit of a text that is kept outside a log.
const LONGEST_TEXT: usize = 64 << 10;
const LONGEST_NAME: usize = 128;

/// A message that steers a running turn, or starts one.
pub fn steering(parts: Vec<Part>) -> EventBody {
    EventBody::MessageQueued { message: MessageId::random(), parts, delivery: Delivery::Steer }
}

/// The same, of text alone.
pub fn message(text: String) -> EventBody {
    steering(vec![Part::Text { text }])
}

pub fn check_message(parts: &[Part]) -> Result<()> {
    let text = |part: &Part| match part {
        Part::Text { text } | Part::Paste { text } => text.trim().len(),
        Part::File { text, .. } => text.len() + 1,
        Part::Image { .. } => 1,
    };
    match parts.iter().map(text).sum() {
        0 => Err(Error::bad_input(text!("message-empty"))),
        1..=LONGEST_MESSAGE => Ok(()),
        _ => Err(Error::bad_input(text!("message-too-large", megabytes = LONGEST_MESSAGE >> 20))),
    }
}

pub fn check_text(text: &str) -> Result<&str> {
    match text.trim().len() {
        0 => Err(Error::bad_input(text!("text-empty"))),
        1..=LONGEST_TEXT => Ok(text.trim()),
        _ => Err(Error::bad_input(text!("text-too-large", kilobytes = LONGEST_TEXT >> 10))),
    }
}

/// Checks the name of a trigger, a group or a worker.
pub fn check_name(name: &str) -> Result<String> {
    match name.trim().chars().count() {
        1..=LONGEST_NAME => Ok(name.trim().into()),
        _ => Err(Error::bad_input(text!("name-length", longest_name = LONGEST_NAME))),
    }
}

/// The words of a message, without what was attached to it.
pub fn typed(message: &[Part]) -> String {
    let words = message.iter().filter_map(|part| match part {
        Part::Text { text } | Part::Paste { text } => Some(&**text),
        _ => None,
    });
    words.collect::<Vec<_>>().join("\n\n")
}

/// Who said what. Tool output, and so any knowledge or memory, is no part of it.
pub fn spoken(event: &Event) -> Option<(&'static str, String)> {
    let text = |part: &Part| if let Part::Text { text } = part { Some(text.clone()) } else { None };
    match &event.body {
        EventBody::UserMessage { parts, .. } => {
            Some(("Person", parts.iter().filter_map(text).collect::<Vec<_>>().join("\n")))
        }
        EventBody::ModelReplied { reply, .. } => Some(("Agent", reply.text())),
        _ => None,
    }
    .filter(|(_, text)| !text.is_empty())
}

impl Sessions {
    /// A branch empties the queue. These notices, logged after it, hand the person back what was in it.
    pub(crate) async fn dropped_message_notices(&self, session: &SessionId) -> Result<Vec<EventBody>> {
        let notice = |queued: &QueuedMessage| {
            EventBody::notice(NoticeKind::Checkpoint, text!("queued-message-dropped", words = typed(&queued.parts)))
        };
        Ok(self.store().queue(session).await?.iter().map(notice).collect())
    }

    /// Masks a person's text that a model will see, where it is kept outside a log.
    pub async fn mask_message(&self, text: &str) -> Result<String> {
        let masker = self.engine().masker().await;
        masker.learn_message(text);
        Ok(masker.mask(text).into_owned())
    }
}
