//! Shows a text in one language. Only the messages that are shown are ever parsed.

use std::collections::BTreeMap;

use fluent_bundle::{FluentArgs, FluentBundle, FluentResource, FluentValue};

use crate::{Text, TextArgument};

#[derive(Clone, Copy)]
pub struct Language {
    tag: &'static str,
    /// Each message's id and Fluent source, in the order of the ids.
    messages: &'static [(&'static str, &'static str)],
}

impl Language {
    /// It needs no messages, since every text carries its English.
    pub const ENGLISH: Self = Self::new("en", &[]);

    /// `Language::new("zh", translations!("zh"))`. Only a binary should embed a catalog, or every change to a message
    /// would build the crate that embeds it again.
    pub const fn new(tag: &'static str, messages: &'static [(&'static str, &'static str)]) -> Self {
        Self { tag, messages }
    }

    /// This language if a locale such as `zh_CN.UTF-8` or `zh-Hans` names it, and otherwise English.
    pub fn if_named_by(self, locale: &str) -> Self {
        let named = locale.split(['-', '_', '.', '@']).next().unwrap_or_default();
        if named.eq_ignore_ascii_case(self.tag) { self } else { Self::ENGLISH }
    }

    /// A message that the catalog no longer has, or has with other arguments, is shown in the English that it carries.
    pub fn show(&self, text: &Text) -> String {
        match text {
            Text::Verbatim(words) => words.clone(),
            Text::Message(message) => {
                let translation = self.source(&message.id).and_then(|it| self.format(&message.id, it, &message.args));
                translation.unwrap_or_else(|| message.english.clone())
            }
            Text::Joined(joined) => {
                let parts: Vec<_> = joined.parts.iter().map(|part| self.show(part)).collect();
                parts.join(&self.show(&joined.separator))
            }
        }
    }

    /// A message without arguments, whose id is known only at run time.
    pub fn message(&self, id: &str) -> Option<String> {
        self.format(id, self.source(id)?, &BTreeMap::new())
    }

    fn source(&self, id: &str) -> Option<&'static str> {
        let place = self.messages.binary_search_by(|(known, _)| (*known).cmp(id)).ok()?;
        Some(self.messages[place].1)
    }

    pub(super) fn format(&self, id: &str, source: &str, arguments: &BTreeMap<String, TextArgument>) -> Option<String> {
        let mut bundle = FluentBundle::new(vec![self.tag.parse::<unic_langid::LanguageIdentifier>().ok()?]);
        // The marks that isolate an argument would reach terminals and models.
        bundle.set_use_isolating(false);
        bundle.add_resource(FluentResource::try_new(source.to_owned()).ok()?).ok()?;
        let values: FluentArgs = arguments.iter().map(|(name, value)| (name.as_str(), self.value(value))).collect();
        let mut errors = Vec::new();
        let formatted =
            bundle.format_pattern(bundle.get_message(id)?.value()?, Some(&values), &mut errors).into_owned();
        errors.is_empty().then_some(formatted)
    }

    fn value(&self, argument: &TextArgument) -> FluentValue<'static> {
        match argument {
            TextArgument::Number(number) => number.as_f64().unwrap_or_default().into(),
            TextArgument::Text(text) => self.show(text).into(),
        }
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.tag == other.tag
    }
}
