//! Words for a person, in a form that a client can show in the person's language.
//!
//! The engine never chooses a language. It names a message of the catalog in `locales/` with [`text!`](crate::text!),
//! and the window or the command looks that id up. Nothing is ever translated by its wording.

#[doc(hidden)]
pub mod argument;
mod language;

use std::{borrow::Cow, collections::BTreeMap, fmt, ops::Deref};

use serde::Serialize;
use serde_json::Value;

pub use self::language::Language;
use tiller_macros::text;

use crate::{Error, wire};

/// The key of a text's English in JSON, which no field of anything else has.
const ENGLISH: &str = "$english";

wire! {
    /// Words for a person. `Display` gives them in English, which is what models, logs and scripts get.
    #[derive(Eq)]
    #[serde(untagged)]
    pub enum Text {
        /// Never translated: a name, a program's output, a model's words, or what an older release stored.
        Verbatim(String),
        Message(Box<CatalogMessage>),
        Joined(Box<JoinedText>),
    }

    /// A message of the catalog. It carries its English, so that it still shows once its id has gone.
    #[derive(Eq)]
    pub struct CatalogMessage {
        #[serde(rename = "$english")]
        english: String,
        id: String,
        args: BTreeMap<String, TextArgument>,
    }

    #[derive(Eq)]
    pub struct JoinedText {
        #[serde(rename = "$english")]
        english: String,
        separator: Box<Text>,
        parts: Vec<Text>,
    }

    #[derive(Eq)]
    #[serde(untagged)]
    pub enum TextArgument {
        Number(#[specta(type = u32)] serde_json::Number),
        Text(Text),
    }
}

impl Text {
    /// Words that are not Tiller's own, and are shown as they are in every language.
    pub fn verbatim(words: impl Into<String>) -> Self {
        Self::Verbatim(words.into())
    }

    /// The text that an error is or that an I/O error wraps, or else its words, verbatim.
    pub fn of_error(error: &(dyn std::error::Error + 'static)) -> Self {
        if let Some(wrapped) = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
            return Self::of_error(wrapped);
        }
        let own = error.downcast_ref::<Self>().or_else(|| error.downcast_ref::<Error>().map(|error| &error.message));
        own.cloned().unwrap_or_else(|| Self::verbatim(error.to_string()))
    }

    /// Items with commas between them.
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::join(text!("separator-list"), items)
    }

    /// Whole sentences, one after the other.
    pub fn sentences(sentences: impl IntoIterator<Item = Self>) -> Self {
        Self::join(text!("separator-sentences"), sentences)
    }

    pub fn lines(lines: impl IntoIterator<Item = Self>) -> Self {
        Self::join(Self::verbatim("\n"), lines)
    }

    pub fn paragraphs(paragraphs: impl IntoIterator<Item = Self>) -> Self {
        Self::join(Self::verbatim("\n\n"), paragraphs)
    }

    /// Empty parts are left out.
    pub fn join(separator: Self, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        if parts.len() < 2 {
            return parts.pop().unwrap_or_default();
        }
        let english = parts.iter().map(Self::english).collect::<Vec<_>>().join(separator.english());
        Self::Joined(Box::new(JoinedText { english, separator: Box::new(separator), parts }))
    }

    /// What `text!` expands to. `source` is the English message, in Fluent.
    #[doc(hidden)]
    pub fn from_catalog<const N: usize>(id: &str, source: &str, arguments: [(&str, TextArgument); N]) -> Self {
        let args = arguments.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let english = Language::ENGLISH.format(id, source, &args).unwrap_or_else(|| id.to_owned());
        Self::Message(Box::new(CatalogMessage { english, id: id.to_owned(), args }))
    }

    pub fn english(&self) -> &str {
        match self {
            Self::Verbatim(words) => words,
            Self::Message(message) => &message.english,
            Self::Joined(joined) => &joined.english,
        }
    }

    /// The id of its message, if it is one.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Message(message) => Some(&message.id),
            Self::Verbatim(_) | Self::Joined(_) => None,
        }
    }

    /// The same text with `mask` applied to its English and to every argument: `text.masked(&|it| masker.mask(it))`.
    ///
    /// A secret may be recognised only by the words around it, or may span two arguments. Masking the arguments would
    /// miss it, so such a text becomes its masked English, verbatim.
    pub fn masked(&self, mask: &dyn Fn(&str) -> Cow<'_, str>) -> Self {
        let english = mask(self.english()).into_owned();
        let mut from_masked_parts = self.english().to_owned();
        let mut masked = self.clone();
        for part in masked.parts_mut() {
            let masked_part = part.masked(mask);
            if masked_part.english() != part.english() {
                from_masked_parts = from_masked_parts.replace(part.english(), masked_part.english());
            }
            *part = masked_part;
        }
        match &mut masked {
            Self::Message(message) if from_masked_parts == english => message.english = english,
            Self::Joined(joined) if from_masked_parts == english => joined.english = english,
            _ => return Self::Verbatim(english),
        }
        masked
    }

    fn parts_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Verbatim(_) => Vec::new(),
            Self::Message(message) => message.args.values_mut().filter_map(TextArgument::text_mut).collect(),
            Self::Joined(joined) => joined.parts.iter_mut().collect(),
        }
    }
}

impl TextArgument {
    fn text_mut(&mut self) -> Option<&mut Text> {
        match self {
            Self::Text(text) => Some(text),
            Self::Number(_) => None,
        }
    }
}

/// JSON for a script or a model: every [`Text`] in `value` is a string, in English.
pub fn english_json(value: &impl Serialize) -> Value {
    let mut value = serde_json::to_value(value).unwrap_or_default();
    keep_only_english(&mut value);
    value
}

fn keep_only_english(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(keep_only_english),
        Value::Object(fields) => match fields.get_mut(ENGLISH).map(Value::take) {
            Some(english) => *value = english,
            None => fields.values_mut().for_each(keep_only_english),
        },
        _ => {}
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::Verbatim(String::new())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.english())
    }
}

/// So that a text can travel inside another error, such as an `io::Error`, and come out with its id.
impl std::error::Error for Text {}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.english()
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, english: &&str) -> bool {
        self.english() == *english
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        match text {
            Text::Verbatim(words) => words,
            Text::Message(message) => message.english,
            Text::Joined(joined) => joined.english,
        }
    }
}

impl From<&Text> for Text {
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl From<Error> for Text {
    fn from(error: Error) -> Self {
        error.message
    }
}
