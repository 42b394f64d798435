//! The folders in which agent files lie, and reading one.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use tiller_protocol::{AgentEntry, AgentSource, Error, Result, Text, text};
use tiller_tools::Registry;

use super::{
    ListedAgent,
    definition::{self, Definition, LONGEST_FILE},
};

/// In a workspace, and in the person's home folder. The first agent of a name wins.
pub const FOLDERS: &[&str] = &[".agents/agents", ".claude/agents", ".agent/sub-agents"];

pub fn agent_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = FOLDERS.iter().flat_map(|folder| {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    });
    paths.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")) && path.is_file())
}

pub fn read_agent(path: &Path, tools: &Registry) -> Result<Definition> {
    let name = path.display().to_string();
    let text = File::open(path).and_then(|file| tiller_io::read_text_limited(file, LONGEST_FILE as u64));
    let text = text.map_err(|cause| Error::bad_input(text!("text-unreadable", name, cause)))?;
    definition::parse(&name, &text, tools)
}

/// One file that is broken hides no other.
pub(super) fn list(root: &Path, source: AgentSource, tools: &Registry) -> impl Iterator<Item = ListedAgent> {
    agent_files(root).map(move |path| {
        let definition = read_agent(&path, tools);
        let (name, description) = match &definition {
            Ok(Definition { agent, .. }) => (agent.name.clone(), agent.description.clone()),
            Err(_) => (path.file_stem().unwrap_or_default().to_string_lossy().into(), String::new()),
        };
        let entry = AgentEntry {
            name,
            description: Text::verbatim(description),
            source,
            path: Some(path.display().to_string()),
            error: definition.as_ref().err().map(|error| error.message.clone()),
            warning: definition.as_ref().ok().and_then(Definition::warning),
        };
        ListedAgent { entry, definition }
    })
}
