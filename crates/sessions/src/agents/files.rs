//! The folders in which agent files lie, and reading one.

use std::{
    fs::File,
    io::{self, Read},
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
const MOST_FILES: usize = 500;

pub fn agent_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = FOLDERS.iter().flat_map(|folder| {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).take(MOST_FILES).collect();
        paths.sort();
        paths
    });
    paths.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")) && path.is_file())
}

pub fn read_agent(path: &Path, tools: &Registry) -> Result<Definition> {
    let name = path.display().to_string();
    let unreadable = |cause| Error::bad_input(text!("text-unreadable", name, cause));
    definition::parse(&name, &read_start(path).map_err(unreadable)?, tools)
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

/// Enough of a file, in any encoding, for the parser to tell that it is too long.
fn read_start(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(4 * LONGEST_FILE as u64).read_to_end(&mut bytes)?;
    tiller_io::decode_text(&bytes)
}
