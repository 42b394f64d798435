//! What a set-up consists of: the templates, the anchor block, and each host's files.

use std::{borrow::Cow, ops::Range};

use tiller_protocol::{Error, Result, SetupAction, TemplateLanguage, text};

use super::Content;
use crate::frontmatter::normalize;

const START: &str = "<!-- tiller:anchor:v1 -->";
const END: &str = "<!-- tiller:anchor:end -->";

macro_rules! template {
    ($name:literal) => {
        [include_str!(concat!("../../templates/en/", $name)), include_str!(concat!("../../templates/zh/", $name))]
    };
}

const TEMPLATES: &[(&str, [&str; 2])] = &[
    ("AGENTS.md", template!("project.md")),
    (".agents/rules/changes.md", template!("changes.md")),
    (".agents/commands/decide.md", template!("decide.md")),
    (".agents/skills/keep-knowledge/SKILL.md", template!("keep-knowledge.md")),
];

/// Each tool, the file that takes the anchor, and its folders with the folder of `.agents` that each leads to.
type Host = (&'static str, &'static str, &'static [(&'static str, &'static str)]);
const HOSTS: &[Host] = &[
    (
        "cursor",
        ".cursorrules",
        &[(".cursor/rules", "rules"), (".cursor/commands", "commands"), (".cursor/skills", "skills")],
    ),
    (
        "claude",
        "CLAUDE.md",
        &[(".claude/rules", "rules"), (".claude/commands", "commands"), (".claude/skills", "skills")],
    ),
    ("windsurf", ".windsurfrules", &[(".windsurf/rules", "rules"), (".windsurf/workflows", "commands")]),
    ("codex", ".codex/README.md", &[(".codex/prompts", "commands")]),
    ("roo", ".roorules", &[(".roo/rules", "rules")]),
    ("gemini", "GEMINI.md", &[]),
    ("aider", ".aider.instructions.md", &[]),
    ("copilot", ".github/copilot-instructions.md", &[]),
    ("continue", ".continuerules", &[]),
    ("cline", ".clinerules", &[]),
    ("amazon-q", ".amazonq/rules/tiller.md", &[]),
];

pub enum Wanted {
    File(&'static str),
    Anchor(String),
    Link(String),
}

pub fn anchor(language: TemplateLanguage) -> String {
    format!("{START}\n{}\n{END}", template!("anchor.md")[language as usize].trim())
}

/// The text without Tiller's anchor, which only points to what Tiller reads anyway.
pub fn without_anchor(text: &str) -> Cow<'_, str> {
    block(text).map_or(text.into(), |block| format!("{}{}", &text[..block.start], &text[block.end..]).into())
}

fn block(text: &str) -> Option<Range<usize>> {
    let start = text.find(START)?;
    Some(start..start + text[start..].find(END)? + END.len())
}

pub fn host_names() -> Vec<&'static str> {
    HOSTS.iter().map(|host| host.0).collect()
}

pub fn hosts<'a>(asked: impl Iterator<Item = &'a String>) -> Result<Vec<String>> {
    let (asked, known): (Vec<_>, _) = (asked.map(|name| name.trim().to_lowercase()).collect(), host_names());
    if let Some(name) = asked.iter().find(|name| *name != "all" && !known.contains(&name.as_str())) {
        return Err(Error::bad_input(text!("no-such-setup-host", name, known = known.join(", "))));
    }
    Ok(known
        .into_iter()
        .filter(|name| asked.iter().any(|wanted| wanted == name || wanted == "all"))
        .map(String::from)
        .collect())
}

pub fn wanted(language: TemplateLanguage, hosts: &[String]) -> Vec<(String, Wanted)> {
    let mut all: Vec<_> =
        TEMPLATES.iter().map(|(path, texts)| (path.to_string(), Wanted::File(texts[language as usize]))).collect();
    for (_, file, links) in HOSTS.iter().filter(|host| hosts.iter().any(|name| name == host.0)) {
        all.push((file.to_string(), Wanted::Anchor(anchor(language))));
        all.extend(links.iter().map(|(path, folder)| (path.to_string(), Wanted::Link(format!("../.agents/{folder}")))));
    }
    all
}

impl Wanted {
    /// What to do with a path that holds `now`, where Tiller last put `written`. `None` if it is as wanted.
    pub(super) fn step(self, now: &Content, written: Option<&Content>) -> Option<(SetupAction, Content)> {
        let keep = Some((SetupAction::Keep, Content::Other));
        let written_text = if let Some(Content::Text(text)) = written { normalize(text) } else { "".into() };
        match (self, now) {
            // A person deleted it.
            (_, Content::Missing) if written.is_some() => keep,
            (Self::File(text), Content::Missing) => Some((SetupAction::Create, Content::Text(text.into()))),
            (Self::Anchor(anchor), Content::Missing) => Some((SetupAction::Create, Content::Text(anchor + "\n"))),
            (Self::Link(target), Content::Missing) => Some((SetupAction::Link, Content::Link(target))),
            (Self::Link(target), Content::Link(old)) if target == *old => None,
            (Self::File(text), Content::Text(old)) if normalize(old) == text => None,
            (Self::File(text), Content::Text(old)) if written.is_some() && normalize(old) == written_text => {
                Some((SetupAction::Update, Content::Text(text.into())))
            }
            (Self::Anchor(anchor), Content::Text(old)) => {
                let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
                let mut new = old.clone();
                let typed = anchor.replace('\n', line_end);
                match block(old) {
                    Some(block) if old[block.clone()] == typed => return None,
                    Some(block) if written_text.contains(&*normalize(&old[block.clone()])) => {
                        new.replace_range(block, &typed)
                    }
                    None if written.is_none() => new.extend([line_end, &typed, line_end]),
                    _ => return keep,
                }
                Some((SetupAction::Anchor, Content::Text(new)))
            }
            _ => keep,
        }
    }
}
