//! The generated part of `.agents/index.md`: the files by folder, and a Mermaid graph of their links.

use std::fmt::Write;

use tiller_protocol::{Handling, Standing};

use crate::{
    Library,
    entry::{one_line, parent},
    links, location,
};

pub const PATH: &str = ".agents/index.md";
const ROOT: &str = ".agents";
const START: &str = "<!-- tiller:index -->";
const END: &str = "<!-- tiller:index:end -->";
/// Mermaid draws no more.
const MOST_EDGES: usize = 400;

/// The file as it should be, if it has a generated part that is out of date.
pub fn renewed(library: &Library) -> Option<String> {
    let old = library.location.read(PATH).ok()?;
    let (before, rest) = old.split_once(START)?;
    let new = format!("{before}{START}\n{}{END}{}", listing(library), rest.split_once(END)?.1);
    (new != old).then_some(new)
}

/// An index that a person wrote is theirs. One is made only where there is none.
pub fn created(library: &Library) -> Option<String> {
    let is_wanted = !library.location.locate(PATH).exists() && library.location.locate(ROOT).is_dir();
    is_wanted.then(|| format!("---\nokf_version: \"0.2\"\n---\n\n{START}\n{}{END}\n", listing(library)))
}

fn listing(library: &Library) -> String {
    let list = library.list();
    let is_listed = |position: &usize| {
        let entry = &list.entries[*position];
        entry.path.starts_with(".agents/") && entry.handling != Handling::Resource
    };
    let mut positions: Vec<_> = (0..list.entries.len()).filter(is_listed).collect();
    positions.sort_by_key(|position| parent(&list.entries[*position].path));
    let mut text = String::new();
    let mut heading = "";
    for entry in positions.iter().map(|position| &list.entries[*position]) {
        let folder = if entry.handling == Handling::Skill { ".agents/skills" } else { parent(&entry.path) };
        if std::mem::replace(&mut heading, folder) != folder {
            writeln!(text, "\n# {}\n", folder.strip_prefix(".agents/").unwrap_or("Notes")).ok();
        }
        let status = match entry.status {
            Standing::Draft => " (draft)",
            Standing::Deprecated => " (deprecated)",
            Standing::Stable | Standing::Stale => "",
        };
        let about = if entry.description.is_empty() {
            String::new()
        } else {
            format!(" - {}", one_line(&entry.description, 200))
        };
        let title = entry.title.replace(['[', ']', '<', '>'], "");
        let link = links::relative(ROOT, &entry.path);
        writeln!(text, "* [{title}]({link}){}{status}", about.replace(['[', ']', '<', '>'], "")).ok();
    }
    let node = |position: u32| {
        let entry = &list.entries[position as usize];
        format!("n{}[\"{}\"]", &location::version(&entry.path)[..6], entry.title.replace(['"', '`', '<', '>'], "'"))
    };
    let edges = list.links.iter().filter(|(from, to)| is_listed(&(*from as usize)) && is_listed(&(*to as usize)));
    let edges: String =
        edges.take(MOST_EDGES).map(|(from, to)| format!("  {} --> {}\n", node(*from), node(*to))).collect();
    if !edges.is_empty() {
        writeln!(text, "\n# Links\n\n```mermaid\ngraph LR\n{edges}```").ok();
    }
    text + "\n"
}
