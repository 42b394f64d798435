//! Help, errors and prompts in the person's language. Nothing is read or parsed until one of them is shown.

mod catalog;

use std::sync::LazyLock;

use self::catalog::Catalog;

static IS_CHINESE: LazyLock<bool> = LazyLock::new(|| {
    let set =
        ["LC_ALL", "LC_MESSAGES", "LANG"].iter().find_map(|it| std::env::var(it).ok().filter(|it| !it.is_empty()));
    set.or_else(sys_locale::get_locale).is_some_and(|tag| tag.starts_with("zh"))
});

/// The engine's sentences are those that the window shows.
static MESSAGES: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::new(&[include_str!("../../locales/engine.zh.json"), include_str!("../../locales/messages.zh.json")])
});
static HELP: LazyLock<Catalog> = LazyLock::new(|| Catalog::new(&[include_str!("../../locales/help.zh.json")]));

pub fn is_english() -> bool {
    !*IS_CHINESE
}

/// For Tiller's own words. What a model or a program wrote must not pass through here.
pub fn say(text: &str) -> String {
    if is_english() { text.into() } else { MESSAGES.translate(text) }
}

/// A page of help or a usage error, as clap lays it out: on each line, a description follows the last wide gap.
pub fn help(page: &str) -> String {
    let line = |line: &str| {
        let (names, description) = line.split_at(line.rfind("  ").map_or(0, |gap| gap + 2));
        format!("{names}{}", HELP.translate(description))
    };
    if is_english() { page.into() } else { page.lines().map(line).collect::<Vec<_>>().join("\n") }
}
