//! Reads the entries of `mcpServers`.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tiller_agent::Engine;
use tiller_connectors::{
    ScriptDigest,
    mcp::{Entry, LONGEST_SERVER_NAME},
    unique_names,
};
use tiller_io::blocking;
use tiller_protocol::{Result, Settings, Text, Unapproved, text};

use super::{
    Source,
    json_file::{Table, read_table},
};

pub const OWN_SERVERS: &str = "mcp.json";
pub const WORKSPACE_SERVERS: &str = ".mcp.json";
pub const SERVERS_KEY: &str = "mcpServers";

#[derive(Clone, PartialEq)]
pub struct Server {
    pub name: String,
    pub entry: Entry,
    pub source: Source,
}

impl Server {
    pub fn is_on(&self, settings: &Settings) -> bool {
        settings.connectors.get(&self.name).and_then(|own| own.enabled).unwrap_or(!self.entry.disabled)
    }
}

#[derive(Clone, Default)]
pub struct ServerDefinitions {
    pub servers: Vec<Server>,
    pub problems: Vec<Text>,
}

impl ServerDefinitions {
    /// The person's own, and those of `folders`: a workspace and the folders above it in its checkout, nearest first.
    pub async fn read(engine: &Engine, folders: Vec<PathBuf>) -> Result<Self> {
        let own_file = engine.store.home().join(OWN_SERVERS);
        blocking(move || {
            let mut all = Self::default();
            all.add_file(&own_file, None);
            for (level, folder) in folders.iter().enumerate() {
                all.add_file(&folder.join(WORKSPACE_SERVERS), Some((level, folder)));
            }
            Ok(all)
        })
        .await
    }

    /// The entries that an editor brings. No file is read.
    pub fn of_editor(table: &Map<String, Value>) -> Self {
        let mut all = Self::default();
        all.add_entries(table, &text!("editor-settings"), None);
        all
    }

    pub fn append(&mut self, other: Self) {
        self.servers.extend(other.servers);
        self.problems.extend(other.problems);
    }

    /// The workspace's servers, approved or not.
    pub fn needing_approval(&self) -> Vec<Unapproved> {
        let item =
            |server: &Server| server.source.approval_item(WORKSPACE_SERVERS, &server.name, server.entry.target());
        self.servers.iter().filter_map(item).collect()
    }

    /// Those that may run, by name. Of two with one name, the nearest workspace file's wins.
    pub fn approved(&self, approved: &[String]) -> Vec<Server> {
        let mut servers: Vec<_> =
            self.servers.iter().filter(|server| server.source.is_approved(approved)).cloned().collect();
        servers.sort_by_key(|server| (server.name.clone(), !server.source.is_workspace()));
        servers.dedup_by(|a, b| a.name == b.name);
        servers
    }

    /// `workspace` is the level and folder of a file that is not the person's own.
    fn add_file(&mut self, path: &Path, workspace: Option<(usize, &Path)>) {
        let file = Text::verbatim(path.display().to_string());
        let faults = match read_table(path, SERVERS_KEY) {
            Ok(Table { entries, unknown_keys }) => {
                self.add_entries(&entries, &file, workspace);
                unknown_keys
            }
            Err(why) => vec![why],
        };
        self.problems.extend(faults.iter().map(|why| text!("connector-file-fault", file, why)));
    }

    fn add_entries(&mut self, table: &Map<String, Value>, file: &Text, workspace: Option<(usize, &Path)>) {
        for (name, value) in server_names(table).into_iter().zip(table.values()) {
            let mut entry = match Entry::parse(value) {
                Ok(entry) => entry,
                Err(why) => {
                    self.problems.push(text!("server-left-out", name, file, why));
                    continue;
                }
            };
            if !entry.unused.is_empty() {
                self.problems.push(text!("server-keys-without-effect", name, file, keys = entry.unused));
            }
            let mut source = Source::Person;
            if let Some((level, folder)) = workspace {
                entry.scripts = ScriptDigest::named_in(&entry.target(), folder);
                source =
                    Source::workspace(level, &name, value, &[&deciding_spec(&entry, folder), entry.scripts.digest()]);
            }
            self.servers.push(Server { name, entry, source });
        }
    }
}

/// The name of each entry, as it stands in its tools' names.
pub fn server_names(table: &Map<String, Value>) -> Vec<String> {
    unique_names(&table.keys().map(|name| (name.clone(), name.clone())).collect::<Vec<_>>(), LONGEST_SERVER_NAME)
}

/// Without a base URL, an OpenAPI spec decides where the token goes, so it is approved with its entry.
fn deciding_spec(entry: &Entry, folder: &Path) -> Vec<u8> {
    let spec = folder.join(&entry.spec);
    if entry.base_url.is_none() && spec.is_file() { std::fs::read(spec).unwrap_or_default() } else { Vec::new() }
}
