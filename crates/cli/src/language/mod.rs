//! Help, errors and prompts in the person's language. Nothing is looked up until one of them is shown.

pub mod help;
pub mod usage;

use std::sync::LazyLock;

use tiller_protocol::{Language, Text, translations};

static CHINESE: Language = Language::new("zh", translations!("zh"));

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    let mut values = ["LC_ALL", "LC_MESSAGES", "LANG"].iter().filter_map(|name| std::env::var(name).ok());
    let locale = values.find(|value| !value.is_empty()).or_else(sys_locale::get_locale);
    CHINESE.if_named_by(&locale.unwrap_or_default())
});

pub fn is_english() -> bool {
    *LANGUAGE == Language::ENGLISH
}

pub fn say(text: impl Into<Text>) -> String {
    LANGUAGE.show(&text.into())
}
