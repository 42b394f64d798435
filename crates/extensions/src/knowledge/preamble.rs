//! What a turn knows from its start: instructions, the rules that always hold, and the list of skills.

use std::path::Path;

use tiller_knowledge::{
    Entry, Library, Location, Page,
    budget::{Briefing, render},
    graphify,
    instructions::{self, Instructions},
    module, one_line,
};
use tiller_protocol::{EventBody, Extent, GivenReason, Loadable, LoadableKind, NoticeKind, Text, text};

use super::Reader;

/// Past this many bytes, a rule is only named.
const MOST_RULE_TEXT: usize = 64 << 10;
/// Past this many bytes, skills' descriptions are shortened.
const MOST_SKILL_TEXT: usize = 16 << 10;
const SHORT_DESCRIPTION: usize = 160;
const MOST_SKILLS: usize = 150;

#[derive(Default)]
pub struct Preamble {
    /// The instructions and rules whose text is part of the prefix.
    pub given: Briefing,
    pub notices: Vec<EventBody>,
    /// What a workspace that is not trusted would have given.
    pub left_out: Vec<String>,
    /// The rules that hold only for the files that their globs match.
    pub path_rules: Vec<Page>,
    /// The skills and commands.
    pub callables: Vec<Page>,
    pub has_library: bool,
}

impl Preamble {
    /// Blocks. `listed` are the paths that the agent's definition always gives it.
    pub fn read(reader: &Reader, listed: &[String]) -> Self {
        let location = &reader.location;
        // An agent of the checkout's root lists paths that start there.
        let nearest = |path: &String| location.find(&[path.trim_start_matches("./")]).next().unwrap_or(path.clone());
        let listed: Vec<_> = listed.iter().map(nearest).collect();
        let mut preamble = Self { has_library: !location.roots().is_empty(), ..Self::default() };
        if location.is_trusted {
            preamble.add_instructions(location, &listed);
        } else {
            for Loadable { path, .. } in loadable(location) {
                preamble.notices.push(EventBody::notice(NoticeKind::Untrusted, text!("knowledge-withheld", path)));
                preamble.left_out.push(path);
            }
        }
        if preamble.has_library {
            reader.with_open_blocking(|open| preamble.add_library(&mut open.library, &listed));
        }
        preamble
    }

    fn add_instructions(&mut self, location: &Location, listed: &[String]) {
        let is_own_file = |path: &&String| {
            let file = tiller_io::canonicalize(location.locate(path));
            !Library::holds(path) && file.is_ok_and(|file| file.is_file() && file.starts_with(&location.checkout))
        };
        let paths = instructions::at_root(location).into_iter().chain(listed.iter().filter(is_own_file).cloned());
        let Instructions { files, notices, .. } = Instructions::read(location, paths.collect());
        for (path, body) in files {
            let text = format!("The project's instructions, from {path}:\n{body}\n\n");
            self.given.push(&Page { entry: Entry::named(&path), body }, text, Extent::Full, GivenReason::Always);
        }
        for notice in notices {
            self.notify(notice);
        }
        for path in listed.iter().filter(|path| !location.locate(path).exists()) {
            self.notify(text!("listed-knowledge-missing", path));
        }
    }

    fn add_library(&mut self, library: &mut Library, listed: &[String]) {
        library.refresh();
        let (mut always, path_rules): (Vec<_>, _) =
            library.rules().into_iter().partition(|rule| rule.entry.globs.is_empty());
        for page in listed_pages(library, listed) {
            if always.iter().all(|rule| rule.entry.path != page.entry.path) {
                always.push(page);
            }
        }
        self.add_rules(always);
        self.path_rules = path_rules;
        self.callables = library.callables();
        let mut faulty = library.faulty();
        if !faulty.is_empty() {
            faulty.sort();
            self.notify(text!("knowledge-left-unread", paths = one_line(&faulty.join(", "), 300)));
        }
    }

    fn add_rules(&mut self, rules: Vec<Page>) {
        let mut room = MOST_RULE_TEXT;
        let mut only_named = Vec::new();
        for page in rules {
            let fits = page.body.len() <= room;
            let extent = if fits { Extent::Full } else { Extent::Line };
            let text = render(&page, "Rule", extent);
            room = room.saturating_sub(text.len());
            if fits || room > 0 {
                self.given.push(&page, text, extent, GivenReason::Always);
            }
            if !fits {
                only_named.push(page.entry.path);
            }
        }
        if !only_named.is_empty() {
            let paths = one_line(&only_named.join(", "), 500);
            self.notify(text!("rules-too-long", kilobytes = MOST_RULE_TEXT >> 10, paths));
        }
    }

    fn notify(&mut self, notice: Text) {
        self.notices.push(EventBody::notice(NoticeKind::Instructions, notice));
    }
}

/// The library's pages at or under the listed paths.
fn listed_pages(library: &Library, listed: &[String]) -> Vec<Page> {
    if listed.is_empty() {
        return Vec::new();
    }
    let is_listed = |path: &str| listed.iter().any(|start| Path::new(path).starts_with(start.trim_start_matches("./")));
    let paths = library.paths().into_iter().filter(|path| Library::holds(path) && is_listed(path));
    paths.filter_map(|path| library.page(path)).collect()
}

/// Tells a model of the skills that it may load. Empty if there are none.
pub fn skill_list(callables: &[Page]) -> String {
    let entries = callables.iter().map(|page| &page.entry);
    let skills: Vec<_> =
        entries.filter_map(|entry| Some((entry, entry.invocation.as_ref().filter(|skill| skill.by_model)?))).collect();
    if skills.is_empty() {
        return String::new();
    }
    let is_long = skills.iter().map(|(entry, _)| entry.description.len()).sum::<usize>() > MOST_SKILL_TEXT;
    let mut list = String::from("Skills. When one fits the task, load it with `knowledge` first:\n");
    for (entry, skill) in skills.into_iter().take(MOST_SKILLS) {
        let description =
            if is_long { one_line(&entry.description, SHORT_DESCRIPTION) } else { entry.description.clone() };
        list += &format!("- {}{}: {description}\n", skill.name, entry.label());
    }
    list + "\n"
}

/// What a workspace would give to a model once it is trusted, but for the instructions of its subfolders.
pub fn loadable(location: &Location) -> Vec<Loadable> {
    let own = Location { home: None, is_trusted: true, ..location.clone() };
    let kind = |root: &str| if root.ends_with("skills") { LoadableKind::Skills } else { LoadableKind::Knowledge };
    let files = instructions::at_root(&own).into_iter().map(|path| (LoadableKind::Instructions, path));
    let roots = own.roots().into_iter().map(|(root, _)| (kind(&root), root));
    let modules = own.find(&module::PROJECT_FOLDERS).map(|path| (LoadableKind::Modules, path));
    let graph = graphify::path(&own).map(|path| (LoadableKind::Knowledge, path));
    files.chain(roots).chain(modules).chain(graph).map(|(kind, path)| Loadable { kind, path }).collect()
}
