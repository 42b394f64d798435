//! The files that define servers and hooks.

use std::{io::ErrorKind, path::Path};

use serde_json::{Map, Value};
use tiller_connectors::{
    Scripts,
    mcp::{Entry, LONGEST_SERVER_NAME},
    unique_names,
};
use tiller_protocol::{HookInfo, Result, Settings, Unapproved};

use super::hooks::Hook;

pub(super) const OWN_SERVERS: &str = "mcp.json";
const OWN_HOOKS: &str = "hooks.json";
const WORKSPACE_SERVERS: &str = ".mcp.json";
pub(super) const WORKSPACE_HOOKS: &str = ".agents/hooks.json";
const LARGEST_FILE: u64 = 1 << 20;

pub(super) struct Server {
    pub name: String,
    pub entry: Entry,
    /// Only a workspace's has one.
    pub fingerprint: Option<String>,
}

impl Server {
    pub fn is_on(&self, settings: &Settings) -> bool {
        settings.connectors.get(&self.name).and_then(|it| it.enabled).unwrap_or(!self.entry.disabled)
    }
}

#[derive(Default)]
pub(super) struct Definitions {
    pub servers: Vec<Server>,
    pub hooks: Vec<Hook>,
    pub problems: Vec<String>,
}

impl Definitions {
    pub fn read(home: &Path, workspace: Option<&str>) -> Self {
        let mut all = Self::default();
        all.read_servers(&home.join(OWN_SERVERS), false);
        all.read_hooks(&home.join(OWN_HOOKS), None);
        if let Some(workspace) = workspace.map(Path::new) {
            all.read_servers(&workspace.join(WORKSPACE_SERVERS), true);
            all.read_hooks(&workspace.join(WORKSPACE_HOOKS), Some(workspace));
        }
        all
    }

    fn read_servers(&mut self, file: &Path, of_workspace: bool) {
        let table = self.table(file, "mcpServers");
        self.add_servers(&table, file, of_workspace);
    }

    pub fn add_servers(&mut self, table: &Map<String, Value>, file: &Path, of_workspace: bool) {
        for (name, value) in server_names(table).into_iter().zip(table.values()) {
            match Entry::parse(value) {
                Ok(mut entry) => {
                    let folder = file.with_file_name("");
                    if of_workspace {
                        entry.scripts = Scripts::named_in(&entry.target(), &folder);
                    }
                    // Without a base URL, the spec decides where the token goes.
                    let spec = Some(folder.join(&entry.spec)).filter(|it| entry.base_url.is_none() && it.is_file());
                    let spec = || spec.and_then(|spec| std::fs::read(spec).ok()).unwrap_or_default();
                    let fingerprint =
                        of_workspace.then(|| fingerprint(&name, value, &[&spec(), entry.scripts.digest()]));
                    self.servers.push(Server { name, entry, fingerprint });
                }
                Err(why) => self.problems.push(format!("`{name}` in {} is left out: {why}.", file.display())),
            }
        }
    }

    fn read_hooks(&mut self, file: &Path, workspace: Option<&Path>) {
        for (moment, listed) in self.table(file, "hooks") {
            for value in listed.as_array().map_or(std::slice::from_ref(&listed), Vec::as_slice) {
                match Hook::parse(&moment, value) {
                    Ok(mut hook) => {
                        if let Some(workspace) = workspace {
                            hook.scripts = Scripts::named_in(&hook.command, workspace);
                            hook.fingerprint = Some(fingerprint(&moment, value, &[hook.scripts.digest()]));
                        }
                        self.hooks.push(hook);
                    }
                    Err(why) => {
                        self.problems.push(format!("A `{moment}` hook in {} is left out: {why}.", file.display()))
                    }
                }
            }
        }
    }

    fn table(&mut self, file: &Path, key: &str) -> Map<String, Value> {
        let table = read_json(file).and_then(|mut fields| match fields.remove(key) {
            Some(Value::Object(table)) => Ok(table),
            None if fields.is_empty() => Ok(Map::new()),
            _ => Err(format!("it has no object `{key}`")),
        });
        table
            .map_err(|why| self.problems.push(format!("{} is left out: {why}. Mend the file.", file.display())))
            .unwrap_or_default()
    }

    pub fn hooks(&self) -> impl Iterator<Item = HookInfo> {
        self.hooks.iter().map(|hook| HookInfo {
            moment: hook.moment.name().into(),
            command: hook.command.clone(),
            file: if hook.fingerprint.is_some() { WORKSPACE_HOOKS } else { OWN_HOOKS }.into(),
        })
    }

    /// What the workspace defines.
    pub fn foreign(&self) -> Vec<Unapproved> {
        let item = |fingerprint: &Option<String>, file: &str, name: &str, target: String| {
            Some(Unapproved { fingerprint: fingerprint.clone()?, file: file.into(), name: name.into(), target })
        };
        let servers =
            self.servers.iter().filter_map(|it| item(&it.fingerprint, WORKSPACE_SERVERS, &it.name, it.entry.target()));
        let hooks = self
            .hooks
            .iter()
            .filter_map(|it| item(&it.fingerprint, WORKSPACE_HOOKS, it.moment.name(), it.command.clone()));
        servers.chain(hooks).collect()
    }

    /// Drops what is not approved, and gives it back. Of two servers with one name, the workspace's stays.
    pub fn keep(&mut self, approved: &[String]) -> Vec<Unapproved> {
        let mut left_out = self.foreign();
        left_out.retain(|it| !approved.contains(&it.fingerprint));
        let stays = |fingerprint: &Option<String>| fingerprint.as_ref().is_none_or(|it| approved.contains(it));
        self.hooks.retain(|hook| stays(&hook.fingerprint));
        self.servers.retain(|server| stays(&server.fingerprint));
        self.servers.sort_by(|a, b| (&a.name, a.fingerprint.is_none()).cmp(&(&b.name, b.fingerprint.is_none())));
        self.servers.dedup_by(|a, b| a.name == b.name);
        left_out
    }
}

/// The name of each entry, as it stands in its tools' names.
pub(super) fn server_names(table: &Map<String, Value>) -> Vec<String> {
    unique_names(&table.keys().map(|name| (name.clone(), name.clone())).collect::<Vec<_>>(), LONGEST_SERVER_NAME)
}

/// A missing or empty file is an empty object.
pub(super) fn read_json(file: &Path) -> Result<Map<String, Value>, String> {
    let bytes = match file.metadata() {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Map::new()),
        Ok(found) if !found.is_file() || found.len() > LARGEST_FILE => {
            return Err("it is not a file of 1 MB or less".into());
        }
        _ => std::fs::read(file).map_err(|cause| cause.to_string())?,
    };
    match tiller_connectors::decode(&bytes)?.trim() {
        "" => Ok(Map::new()),
        text => serde_json::from_str(text).map_err(|cause| format!("it is not a JSON object: {cause}")),
    }
}

fn fingerprint(name: &str, value: &Value, files: &[&[u8]]) -> String {
    let mut value = serde_json::json!([name, value]);
    value.sort_all_objects();
    blake3::Hasher::new().update(value.to_string().as_bytes()).update(&files.concat()).finalize().to_hex()[..32].into()
}
