//! What a turn knows from its start: instructions, the rules that always hold, and the list of skills.

use std::{fmt::Write, sync::Arc};

use tiller_agent::{TurnContext, TurnSetup};
use tiller_knowledge::{
    Entry, Library, Location, Page,
    budget::{Briefing, render},
    graphify,
    instructions::{self, Instructions},
    module::{self, Modules},
    one_line,
};
use tiller_protocol::{EventBody, Extent, GivenReason, Loadable, LoadableKind, NoticeKind, Result};
use tiller_providers::session_model;

use super::{aide::Librarian, place, tool::Knowledge};
use crate::{
    Service, blocking,
    memory::{Remember, own_scope},
    modules::ModuleTool,
};

/// Past this many bytes, a rule is only named.
const MOST_RULE_TEXT: usize = 64 << 10;
const MOST_SKILL_TEXT: usize = 16 << 10;
const SHORT_DESCRIPTION: usize = 160;
const MOST_SKILLS: usize = 150;
const ASSUMED_WINDOW: u32 = 128_000;

#[derive(Default)]
struct Brief {
    /// Its text is part of the prefix.
    standing: Briefing,
    notices: Vec<EventBody>,
    /// Those with globs.
    rules: Vec<Page>,
    callables: Vec<Page>,
    has_library: bool,
    modules: Modules,
}

impl Service {
    pub(crate) async fn equip_with_knowledge(&self, turn_context: &TurnContext, kit: &mut TurnSetup) -> Result<()> {
        let TurnContext { session, agent, settings, .. } = turn_context;
        // A module is given its prompt and its input, and nothing else.
        if session.agent.as_ref().is_some_and(|name| name.starts_with(module::PREFIX)) {
            return Ok(());
        }
        let own_scope = own_scope(turn_context);
        let memories = self.memories_to_give(&session.workspace, session.folder(), own_scope.clone()).await?;
        let reader = self.reader_at(
            place(turn_context.tool_context.policy.clone(), self.engine().masker().await, turn_context.is_trusted),
            memories,
        )?;
        let (lender, listed) =
            (reader.clone(), agent.iter().flat_map(|agent| agent.knowledge.clone()).collect::<Vec<_>>());
        let brief = blocking(move || {
            // An agent of the checkout's root lists paths that start there.
            let nearest =
                |path: String| lender.place.find(&[path.trim_start_matches("./")]).next().unwrap_or(path.clone());
            let listed: Vec<_> = listed.into_iter().map(nearest).collect();
            let mut brief = Brief::of(&lender.place, &listed);
            if brief.has_library {
                lender.lend(|stock| brief.add_library(&mut stock.library, &listed));
            }
            Ok(brief)
        });
        let Brief { mut standing, notices, rules, callables, has_library, modules } = brief.await?;
        kit.instructions += &std::mem::take(&mut standing.text);
        kit.notices.extend(notices);

        let (callables, is_stocked) = (Arc::new(callables), has_library || !reader.memories.is_empty());
        if is_stocked {
            kit.tools.push(Arc::new(Knowledge { reader: reader.clone(), callables: callables.clone() }));
            kit.instructions.extend(session.rights.allows_tool("knowledge").then(|| catalog(&callables)));
        }
        if agent.is_none() || own_scope.is_some() {
            kit.tools.push(Arc::new(Remember { service: self.clone(), session: session.clone(), scope: own_scope }));
        }
        if let Some(tool) =
            ModuleTool::new(self, turn_context, modules).filter(|_| session.rights.allows_tool("module"))
        {
            kit.instructions += &tool.catalog();
            kit.tools.push(Arc::new(tool));
        }
        let window = || self.engine().providers.window(settings, &session_model(settings, session));
        let window = is_stocked.then(window).flatten().unwrap_or(ASSUMED_WINDOW) as usize;
        let room = window * settings.knowledge.share.min(100) as usize / 100;
        kit.hooks.push(Arc::new(Librarian::new(self, reader, standing, rules, callables, is_stocked, room)));
        Ok(())
    }
}

impl Brief {
    fn of(place: &Location, listed: &[String]) -> Self {
        let mut brief =
            Self { has_library: !place.roots().is_empty(), modules: Modules::find(place), ..Self::default() };
        if !place.is_trusted {
            let why = |it: Loadable| {
                format!("This workspace is not trusted, so its {} was left out. Trust it, or pass --trust.", it.path)
            };
            brief
                .notices
                .extend(loadable(place).into_iter().map(|it| EventBody::notice(NoticeKind::Untrusted, why(it))));
            return brief;
        }
        let (files, others): (Vec<_>, Vec<_>) = listed.iter().cloned().partition(|path| place.locate(path).is_file());
        let is_inside =
            |path: &String| dunce::canonicalize(place.locate(path)).is_ok_and(|it| it.starts_with(&place.checkout));
        let files = files.into_iter().filter(|path| !Library::holds(path) && is_inside(path));
        let Instructions { files, notices, .. } =
            Instructions::read(place, instructions::at_root(place).into_iter().chain(files).collect());
        for (path, body) in files {
            let text = format!("The project's instructions, from {path}:\n{body}\n\n");
            brief.standing.push(&Page { entry: Entry::named(&path), body }, text, Extent::Full, GivenReason::Always);
        }
        notices.into_iter().for_each(|text| brief.tell(text));
        for path in others.iter().filter(|path| !place.locate(path).exists()) {
            brief.tell(format!("The agent's definition lists {path}, which does not exist. Correct its `knowledge`."));
        }
        brief
            .modules
            .broken
            .clone()
            .into_iter()
            .for_each(|(name, why)| brief.tell(format!("The module {name} was left out. {why}")));
        brief
    }

    fn add_library(&mut self, library: &mut Library, listed: &[String]) {
        library.refresh();
        let (mut always, rules): (Vec<_>, _) =
            library.rules().into_iter().partition(|rule| rule.entry.globs.is_empty());
        if !listed.is_empty() {
            let is_listed = |path: &&str| {
                Library::holds(path)
                    && listed.iter().any(|it| std::path::Path::new(path).starts_with(it.trim_start_matches("./")))
            };
            let pages = library.paths().into_iter().filter(is_listed).filter_map(|path| library.page(path));
            let pages: Vec<_> =
                pages.filter(|page| always.iter().all(|rule| rule.entry.path != page.entry.path)).collect();
            always.extend(pages);
        }
        let (mut room, mut cut) = (MOST_RULE_TEXT, Vec::new());
        for page in always {
            let extent = if page.body.len() <= room { Extent::Full } else { Extent::Line };
            let text = render(&page, "Rule", extent);
            room = room.saturating_sub(text.len());
            cut.extend((extent == Extent::Line).then(|| page.entry.path.clone()));
            if room > 0 || extent == Extent::Full {
                self.standing.push(&page, text, extent, GivenReason::Always);
            }
        }
        if !cut.is_empty() {
            let (most, cut) = (MOST_RULE_TEXT >> 10, one_line(&cut.join(", "), 500));
            self.tell(format!(
                "The rules are over {most} KB, so these were not given whole: {cut}. Give some of them globs."
            ));
        }
        (self.rules, self.callables) = (rules, library.callables());
        let mut skipped = library.faulty();
        if !skipped.is_empty() {
            skipped.sort();
            let skipped = one_line(&skipped.join(", "), 300);
            self.tell(format!("Some knowledge could not be read: {skipped}. `tiller knowledge lint` says why."));
        }
    }

    fn tell(&mut self, text: impl Into<tiller_protocol::Text>) {
        self.notices.push(EventBody::notice(NoticeKind::Instructions, text));
    }
}

fn catalog(callables: &[Page]) -> String {
    let offered = callables
        .iter()
        .filter_map(|page| Some((&page.entry, page.entry.invocation.as_ref().filter(|it| it.by_model)?)));
    let is_long = offered.clone().map(|(entry, _)| entry.description.len()).sum::<usize>() > MOST_SKILL_TEXT;
    let mut text = String::new();
    for (entry, skill) in offered.take(MOST_SKILLS) {
        let description =
            if is_long { one_line(&entry.description, SHORT_DESCRIPTION) } else { entry.description.clone() };
        writeln!(text, "- {}{}: {description}", skill.name, entry.label()).ok();
    }
    if text.is_empty() {
        text
    } else {
        format!("Skills. When one fits the task, load it with `knowledge` first:\n{text}\n")
    }
}

/// What a workspace would give to a model once it is trusted, but for the instructions of its subfolders.
pub(crate) fn loadable(place: &Location) -> Vec<Loadable> {
    let own = Location { home: None, is_trusted: true, ..place.clone() };
    let kind = |root: &str| if root.ends_with("skills") { LoadableKind::Skills } else { LoadableKind::Knowledge };
    let modules = own.find(&module::PROJECT_FOLDERS).map(|path| (LoadableKind::Modules, path));
    let roots = own.roots().into_iter().map(|(root, _)| (kind(&root), root));
    let folders = roots.chain(modules).chain(graphify::path(&own).map(|path| (LoadableKind::Knowledge, path)));
    let files = instructions::at_root(&own).into_iter().map(|path| Loadable { kind: LoadableKind::Instructions, path });
    files.chain(folders.map(|(kind, path)| Loadable { kind, path })).collect()
}
