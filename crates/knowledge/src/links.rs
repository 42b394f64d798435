//! The links between files.

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use crate::{
    entry::parent,
    fields::Fields,
    frontmatter::Document,
    location::{Location, is_markdown},
};

/// A document's links that stay on this machine: the body's, and those in the frontmatter that name Markdown.
pub fn written(document: &Document) -> Vec<String> {
    let fields = Fields(Some(&document.fields));
    let mut links: Vec<_> = resources(fields).filter(|link| is_markdown(link) && is_local(link)).collect();
    if document.body.contains(']') {
        links.extend(Parser::new_ext(&document.body, Options::ENABLE_FOOTNOTES).filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, link_type, .. }) if link_type != LinkType::Email => {
                Some(dest_url.into_string()).filter(|link| is_local(link))
            }
            _ => None,
        }));
    }
    links.sort();
    links.dedup();
    links
}

/// What the frontmatter says that a note is about, or rests on.
pub fn resources(fields: Fields) -> impl Iterator<Item = String> {
    let sources = fields.items("sources").iter();
    let sources =
        sources.filter_map(|source| source.as_str().map(String::from).or_else(|| Fields::of(source).text("resource")));
    let named = ["resource", "module_path", "computation", "files", "linked_decisions"];
    let nested = ["executor", "attester"].into_iter().filter_map(move |key| fields.part(key).text("resource"));
    sources.chain(nested).chain(named.into_iter().flat_map(move |key| fields.list(key)))
}

pub fn is_local(link: &str) -> bool {
    !link.is_empty() && !link.starts_with('#') && !link.starts_with("//") && !link.contains(':')
}

/// Where a link may lead, likeliest first. A bundle's root is not marked, so every folder above is tried.
pub fn targets<'a>(location: &'a Location, from: &'a str, link: &str) -> impl Iterator<Item = String> + use<'a> {
    let link = percent_decode_str(link.split(['#', '?']).next().unwrap_or(link)).decode_utf8_lossy().into_owned();
    let folders = std::iter::successors(Some(parent(from)), |folder| (!folder.is_empty()).then(|| parent(folder)));
    let most = if link.starts_with("./") || link.starts_with("../") { 1 } else { usize::MAX };
    folders.take(most).map(move |folder| join(folder, &link)).filter(|target| location.reaches(target))
}

/// Resolves `link` from `folder`. The result starts with `..` if it leads out of the workspace.
pub fn join(folder: &str, link: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(link.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.pop_if(|last| *last != "..").is_some() => {}
            name => parts.push(name),
        }
    }
    parts.join("/")
}

/// A link from a file in `folder` to `path`.
pub fn relative(folder: &str, path: &str) -> String {
    let shared = folder.split('/').zip(path.split('/')).take_while(|(a, b)| a == b).count();
    let up = folder.split('/').skip(shared).map(|_| "..");
    let link = up.chain(path.split('/').skip(shared)).collect::<Vec<_>>().join("/");
    link.replace('%', "%25").replace(' ', "%20").replace('(', "%28").replace(')', "%29").replace('#', "%23")
}
