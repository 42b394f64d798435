//! One file of knowledge, whatever its layout.

use globset::GlobBuilder;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tiller_protocol::{Handling, KnowledgeEntry, Memory, Standing, Verification};

use crate::{
    fields::Fields,
    frontmatter::{self, Document},
    links,
    location::{Layout, Location, is_markdown, root_of},
};

/// What the index keeps of a file, beside its body.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub title: String,
    pub kind: String,
    pub handling: Handling,
    pub description: String,
    pub tags: Vec<String>,
    pub globs: Vec<String>,
    /// The file's links, as they are written.
    pub links: Vec<String>,
    pub verification: Verification,
    pub invocation: Option<Invocation>,
    /// The file's frontmatter, or the whole file, cannot be read.
    pub is_faulty: bool,
    pub status: Standing,
    pub stale_after: Option<Timestamp>,
}

/// How a skill or command is called.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    pub name: String,
    pub hint: String,
    pub by_person: bool,
    pub by_model: bool,
    /// Other skills that load with it.
    pub needs: Vec<String>,
}

impl Entry {
    /// `in_skill` tells that a `SKILL.md` lies beside or above the file.
    pub fn parse(path: &str, text: &str, in_skill: bool) -> (Self, Document) {
        let document = frontmatter::parse(text);
        let fields = Fields(Some(&document.fields));
        let mut globs: Vec<_> = ["globs", "paths", "applyTo"].iter().flat_map(|key| fields.list(key)).collect();
        let mut handling = handling(path, &document, in_skill);
        let is_always = fields.flag("alwaysApply");
        if is_always == Some(true) && handling == Handling::Rule {
            globs.clear();
        }
        let is_cursor = root_of(path).1 == Layout::CursorRules && document.has_frontmatter;
        let kind = fields.text("type").unwrap_or_else(|| format!("{handling:?}").to_lowercase());
        let description = ["description", "summary"].iter().find_map(|key| fields.text(key)).unwrap_or_default();
        // What cannot be applied or offered as it is meant to be can still be found.
        let is_unusable = match handling {
            Handling::Rule => document.error.is_some() || globs.is_empty() && !is_always.unwrap_or(!is_cursor),
            Handling::Skill => description.is_empty(),
            _ => false,
        };
        if is_unusable {
            handling = if handling == Handling::Rule { Handling::Note } else { Handling::Resource };
        }
        if handling == Handling::Note {
            globs.extend(
                links::resources(fields)
                    .filter(|link| links::is_local(link) && !is_markdown(link) && !link.contains(' ')),
            );
        }
        let name = fields.text("name").unwrap_or_else(|| stem(path).into());
        let title = fields.text("title").or_else(|| fields.text("name")).or_else(|| fields.text("module"));
        let entry = Self {
            path: path.into(),
            title: one_line(title.as_deref().or_else(|| heading(&document.body)).unwrap_or(&name), 300),
            description: one_line(&description, 1536),
            tags: [fields.list("tags"), fields.list("keywords")].concat(),
            links: links::written(&document),
            verification: verification(fields),
            invocation: matches!(handling, Handling::Skill | Handling::Command).then(|| Invocation {
                name: name.to_lowercase().replace(char::is_whitespace, "-"),
                hint: fields.list("argument-hint").join(" "),
                by_person: fields.flag("user-invocable").unwrap_or(true),
                by_model: handling == Handling::Skill && fields.flag("disable-model-invocation") != Some(true),
                needs: fields.list("needs"),
            }),
            status: match fields.word("status").as_str() {
                "deprecated" => Standing::Deprecated,
                "draft" => Standing::Draft,
                _ => Standing::Stable,
            },
            is_faulty: document.error.is_some(),
            stale_after: fields.time("stale_after"),
            kind,
            handling,
            globs,
        };
        (entry, document)
    }

    /// The entry for a text that has no frontmatter.
    pub fn named(path: &str) -> Self {
        Self { path: path.into(), title: file_name(path).into(), ..Self::default() }
    }

    pub fn of_memory(memory: &Memory) -> Self {
        Self {
            path: memory.path(),
            title: memory.title.clone(),
            kind: "memory".into(),
            tags: memory.tags.clone(),
            globs: memory.files.iter().map(|file| file.path.clone()).collect(),
            status: if memory.stale.is_some() { Standing::Stale } else { Standing::Stable },
            ..Self::default()
        }
    }

    pub fn standing(&self) -> Standing {
        let is_stale =
            self.status != Standing::Deprecated && self.stale_after.is_some_and(|time| time <= Timestamp::now());
        if is_stale { Standing::Stale } else { self.status }
    }

    /// The note on the entry's standing that a model sees after its name.
    pub fn label(&self) -> &'static str {
        match self.standing() {
            Standing::Stable => "",
            Standing::Draft => " [draft: not reviewed]",
            Standing::Stale => " [stale: check before relying on it]",
            Standing::Deprecated => " [deprecated]",
        }
    }

    /// The first of these files that one of its globs matches.
    pub fn first_match<'a>(&self, location: &Location, files: &'a [String]) -> Option<&'a String> {
        let mut globs = self.globs.iter().filter(|_| !files.is_empty()).filter_map(|glob| matcher(glob).ok());
        let name = |file: &str| location.name_from(&self.path, file);
        globs.find_map(|glob| files.iter().find(|file| name(file).is_some_and(|name| glob.is_match(name))))
    }

    pub fn describe(self) -> KnowledgeEntry {
        let status = self.standing();
        let Self { path, title, kind, handling, description, tags, globs, verification, .. } = self;
        KnowledgeEntry { path, title, r#type: kind, handling, description, status, verification, tags, globs }
    }
}

/// A glob without a folder matches at any depth, and a folder stands for all that is in it.
pub(crate) fn matcher(glob: &str) -> Result<globset::GlobMatcher, globset::Error> {
    let start = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let glob = glob.trim_start_matches("./").trim_matches('/');
    let whole = if glob.ends_with("**") { format!("{start}{glob}") } else { format!("{start}{glob}{{,/**}}") };
    let mut builder = GlobBuilder::new(&whole);
    Ok(builder.literal_separator(true).case_insensitive(true).empty_alternates(true).build()?.compile_matcher())
}

fn handling(path: &str, document: &Document, in_skill: bool) -> Handling {
    let (_, layout, rest) = root_of(path);
    let rest = rest.to_lowercase();
    let folder = rest.split_once('/').map_or("", |parts| parts.0);
    let file = file_name(&rest);
    match (layout, folder, Fields(Some(&document.fields)).word("type").as_str()) {
        (Layout::Instructions, ..) => Handling::Instructions,
        _ if file == "skill.md" => Handling::Skill,
        _ if in_skill || is_reserved(file) => Handling::Resource,
        (_, _, "rule") => Handling::Rule,
        (_, _, "skill") => Handling::Skill,
        (_, _, "command") | (Layout::Commands, ..) => Handling::Command,
        (Layout::Rules | Layout::CursorRules, ..) => Handling::Rule,
        (Layout::Skills, ..) | (_, _, "agent") | (_, "agents" | "sub-agents", "") => Handling::Resource,
        _ if file == "readme.md" => Handling::Note,
        _ if rest == "agents.md" => Handling::Rule,
        (Layout::Cortex, "rules", _) | (_, "rules", "") => Handling::Rule,
        (Layout::Cortex, "workflows", _) | (_, "workflows" | "commands", "") => Handling::Command,
        _ => Handling::Note,
    }
}

pub(crate) fn is_reserved(file: &str) -> bool {
    ["index.md", "log.md"].iter().any(|name| file.eq_ignore_ascii_case(name))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// A file's name without its ending. A skill goes by its folder's.
pub(crate) fn stem(path: &str) -> &str {
    match file_name(path) {
        file if file.eq_ignore_ascii_case("skill.md") => file_name(parent(path)),
        file => file.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(file),
    }
}

fn heading(body: &str) -> Option<&str> {
    body.trim_start().lines().next()?.strip_prefix("# ")
}

fn verification(fields: Fields) -> Verification {
    let checks = fields.items("verified");
    if checks.iter().any(|check| Fields::of(check).word("by").starts_with("human:")) {
        Verification::Human
    } else if checks.is_empty() {
        Verification::Unverified
    } else {
        Verification::Machine
    }
}

/// At most `longest` bytes of a text, on one line.
pub fn one_line(text: &str, longest: usize) -> String {
    let text = text.trim();
    let end = tiller_secrets::cut::head(text, longest).len();
    let mut line = String::with_capacity(end + 3);
    for word in text[..end].split_ascii_whitespace() {
        line.extend([if line.is_empty() { "" } else { " " }, word]);
    }
    line + if end < text.len() { "…" } else { "" }
}
