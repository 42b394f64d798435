//! What a message names: a `/command` at its start, and `#notes` anywhere.

use crate::{Entry, Page, arguments, entry::parent, library::is_skill};

const BUILT_IN: &[(&str, &str)] = &[
    ("configure", include_str!("../prompts/configure.md")),
    ("scan-project", include_str!("../prompts/scan-project.md")),
];
const DEEPEST_NEED: usize = 3;
const MOST_MENTIONS: usize = 20;

/// The library's skills and commands, and after them Tiller's own.
pub fn with_built_in(mut callables: Vec<Page>) -> Vec<Page> {
    for (name, text) in BUILT_IN {
        if find(&callables, name).is_none() {
            let (entry, document) = Entry::parse(&format!(".agents/{name}.md"), text, false);
            callables.push(Page { entry: Entry { path: format!("tiller:{name}"), ..entry }, body: document.body });
        }
    }
    callables
}

pub fn find<'a>(callables: &'a [Page], name: &str) -> Option<&'a Page> {
    callables
        .iter()
        .find(|page| page.entry.invocation.as_ref().is_some_and(|invocation| invocation.name == name.to_lowercase()))
}

/// A skill or command with its arguments put in, and after it the skills that it needs.
pub fn load(callables: &[Page], page: &Page, text: &str) -> Vec<Page> {
    let mut pages = vec![Page { entry: page.entry.clone(), body: arguments::fill(&page.body, text) }];
    for _ in 0..DEEPEST_NEED {
        let needs =
            pages.iter().flat_map(|page| &page.entry.invocation).flat_map(|invocation| invocation.needs.clone());
        for need in needs.collect::<Vec<_>>().iter().filter_map(|name| find(callables, name)) {
            if pages.iter().all(|page| page.entry.path != need.entry.path) {
                pages.push(need.clone());
            }
        }
    }
    for page in pages.iter_mut().filter(|page| is_skill(&page.entry.path)) {
        page.body.insert_str(0, &format!("Its own files are in {}/.\n\n", parent(&page.entry.path)));
    }
    pages
}

/// The name after a leading slash, and the rest.
pub fn slash(message: &str) -> Option<(&str, &str)> {
    let line = message.trim().strip_prefix('/')?;
    Some(line.split_once(char::is_whitespace).map_or((line, ""), |(name, rest)| (name, rest.trim())))
}

/// Each `#path`, or `#"path with spaces"`.
pub fn mentions(message: &str) -> Vec<&str> {
    let starts = message.match_indices('#').filter(|(position, _)| {
        !message[..*position].ends_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '#')
    });
    let named = starts.filter_map(|(position, _)| match message[position + 1..].strip_prefix('"') {
        Some(quoted) => Some(quoted.split_once('"')?.0),
        None => Some(
            message[position + 1..]
                .split(char::is_whitespace)
                .next()?
                .trim_end_matches(|letter: char| !letter.is_alphanumeric()),
        ),
    });
    named.filter(|name| !name.is_empty()).take(MOST_MENTIONS).collect()
}
