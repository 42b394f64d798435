//! Puts a person's words into a template.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The longest form first. `$5.00` and `$1,000` are money.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$ARGUMENTS\[([0-9]+)\]|\$ARGUMENTS|\$([0-9]+)([.,][0-9])?").expect("a valid pattern")
});

/// Fills in a template's placeholders in one pass, so that nothing in `text` is expanded in its turn. `$ARGUMENTS[n]`
/// counts from 0, and `$n` from `first`.
pub fn expand(template: &str, text: &str, words: &[String], first: usize) -> String {
    if !template.contains('$') {
        return template.into();
    }
    let number = |found: &Captures, group| found.get(group)?.as_str().parse::<usize>().ok();
    let replace = |found: &Captures| match (number(found, 1), number(found, 2)) {
        (Some(position), _) => words.get(position).cloned().unwrap_or_default(),
        (_, Some(position)) => {
            let word =
                position.checked_sub(first).and_then(|position| words.get(position)).filter(|_| found.get(3).is_none());
            word.cloned().unwrap_or_else(|| found[0].into())
        }
        _ if &found[0] == "$ARGUMENTS" => text.into(),
        _ => found[0].into(),
    };
    PLACEHOLDER.replace_all(template, replace).into()
}

/// Fills in a command's or a skill's template. Quotes group words, and `$1` is the first unless the template has a
/// `$0`.
pub fn fill(template: &str, text: &str) -> String {
    let words = shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect());
    expand(template, text, &words, usize::from(!template.contains("$0")))
}
