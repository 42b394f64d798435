//! The files that define servers and hooks.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tiller_connectors::{
    ScriptDigest,
    mcp::{Entry, LONGEST_SERVER_NAME},
    unique_names,
};
use tiller_protocol::{HookInfo, Settings, Unapproved};
use tiller_tools::Registry;

use super::{
    hooks::{Hook, Moment},
    json_file::{Table, read_table},
};

pub(super) const OWN_SERVERS: &str = "mcp.json";
const OWN_HOOKS: &str = "hooks.json";
const WORKSPACE_SERVERS: &str = ".mcp.json";
pub(super) const WORKSPACE_HOOKS: &str = ".agents/hooks.json";

pub(super) struct Server {
    pub name: String,
    pub entry: Entry,
    /// Only a workspace's has one.
    pub fingerprint: Option<String>,
    pub level: Level,
}

/// How many folders above the workspace a file lies. What it defines runs in that folder.
#[derive(Clone, Copy, Default)]
pub(super) struct Level(usize);

impl Level {
    pub fn folder(self, workspace: &Path) -> &Path {
        workspace.ancestors().nth(self.0).unwrap_or(workspace)
    }

    fn path(self, name: &str) -> String {
        format!("{}{name}", "../".repeat(self.0))
    }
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
    /// The workspace's guards that wait for approval.
    pub unapproved_guards: Vec<Hook>,
    broken_guards: Vec<BrokenGuard>,
    problems: Vec<String>,
}

/// A fault in a file of hooks that may have taken a guard out of force.
struct BrokenGuard {
    file: String,
    why: String,
    of_workspace: bool,
}

impl Definitions {
    /// `folders` are the workspace and those above it in its checkout, the nearest first.
    pub fn read(tools: &Registry, home: &Path, folders: &[PathBuf]) -> Self {
        let mut all = Self::default();
        all.read_servers(&home.join(OWN_SERVERS), None);
        all.read_hooks(tools, &home.join(OWN_HOOKS), None);
        for (level, folder) in (0..).map(Level).zip(folders) {
            all.read_servers(&folder.join(WORKSPACE_SERVERS), Some(level));
            all.read_hooks(tools, &folder.join(WORKSPACE_HOOKS), Some((level, folder)));
        }
        all
    }

    fn read_servers(&mut self, file: &Path, level: Option<Level>) {
        let faults = match read_table(file, "mcpServers") {
            Ok(Table { entries, unknown }) => {
                self.add_servers(&entries, file, level);
                unknown
            }
            Err(why) => vec![why],
        };
        let file = file.display();
        self.problems.extend(faults.iter().map(|why| format!("{file} has a fault: {why}. Mend the file.")));
    }

    /// The person's own have no `level`.
    pub fn add_servers(&mut self, table: &Map<String, Value>, file: &Path, level: Option<Level>) {
        for (name, value) in server_names(table).into_iter().zip(table.values()) {
            match Entry::parse(value) {
                Ok(mut entry) => {
                    if !entry.unused.is_empty() {
                        let (file, keys) = (file.display(), entry.unused.join(", "));
                        self.problems.push(format!("`{name}` in {file} has keys with no effect here: {keys}."));
                    }
                    let folder = file.with_file_name("");
                    if level.is_some() {
                        entry.scripts = ScriptDigest::named_in(&entry.target(), &folder);
                    }
                    // Without a base URL, the spec decides where the token goes.
                    let spec = Some(folder.join(&entry.spec)).filter(|it| entry.base_url.is_none() && it.is_file());
                    let spec = || spec.and_then(|spec| std::fs::read(spec).ok()).unwrap_or_default();
                    let fingerprint =
                        level.map(|level| fingerprint(&level.path(&name), value, &[&spec(), entry.scripts.digest()]));
                    self.servers.push(Server { name, entry, fingerprint, level: level.unwrap_or_default() });
                }
                Err(why) => self.problems.push(format!("`{name}` in {} is left out: {why}.", file.display())),
            }
        }
    }

    fn read_hooks(&mut self, tools: &Registry, file: &Path, workspace: Option<(Level, &Path)>) {
        let broken = |why| BrokenGuard { file: file.display().to_string(), why, of_workspace: workspace.is_some() };
        let table = match read_table(file, "hooks") {
            Ok(Table { entries, unknown }) => {
                self.broken_guards.extend(unknown.into_iter().map(broken));
                entries
            }
            Err(why) => return self.broken_guards.push(broken(why)),
        };
        for (name, listed) in table {
            let moment = match Moment::parse(&name) {
                Ok(moment) => moment,
                // It may be a misspelling of the moment that guards calls.
                Err(why) => {
                    self.broken_guards.push(broken(why));
                    continue;
                }
            };
            for value in listed.as_array().map_or(std::slice::from_ref(&listed), Vec::as_slice) {
                match self.add_hook(tools, moment, &name, value, workspace) {
                    Ok(()) => {}
                    Err(why) if moment.is_guard() => self.broken_guards.push(broken(why)),
                    Err(why) => {
                        self.problems.push(format!("A `{name}` hook in {} has a fault: {why}.", file.display()))
                    }
                }
            }
        }
    }

    /// `name` is the moment as the file spells it. A hook whose only fault is its matcher is still added.
    fn add_hook(
        &mut self,
        tools: &Registry,
        moment: Moment,
        name: &str,
        value: &Value,
        workspace: Option<(Level, &Path)>,
    ) -> Result<(), String> {
        let mut hook = Hook::parse(moment, value)?;
        if let Some((level, folder)) = workspace {
            hook.level = level;
            hook.scripts = ScriptDigest::named_in(&hook.command, folder);
            hook.fingerprint = Some(fingerprint(&level.path(name), value, &[hook.scripts.digest()]));
        }
        let checked = hook.matcher.check(tools);
        self.hooks.push(hook);
        checked
    }

    /// Why no call may run. A workspace that is not trusted guards nothing, so its file blocks nothing.
    pub fn blocks(&self, is_trusted: bool) -> impl Iterator<Item = String> {
        let blocking = self.broken_guards.iter().filter(move |guard| is_trusted || !guard.of_workspace);
        blocking.map(|BrokenGuard { file, why, .. }| {
            format!("Every call is blocked, because {file} has a fault: {why}. Mend the file, then send a message.")
        })
    }

    /// All that a person should know of the files.
    pub fn problems(&self, is_trusted: bool) -> Vec<String> {
        let idle = self.broken_guards.iter().filter(|guard| !is_trusted && guard.of_workspace);
        let idle = idle.map(|BrokenGuard { file, why, .. }| format!("{file} has a fault: {why}. Mend the file."));
        self.blocks(is_trusted).chain(idle).chain(self.problems.iter().cloned()).collect()
    }

    pub fn hooks(&self) -> impl Iterator<Item = HookInfo> {
        self.hooks.iter().map(|hook| HookInfo {
            moment: hook.moment.name().into(),
            command: hook.command.clone(),
            file: if hook.fingerprint.is_some() { hook.level.path(WORKSPACE_HOOKS) } else { OWN_HOOKS.into() },
        })
    }

    /// What the workspace defines.
    pub fn foreign(&self) -> Vec<Unapproved> {
        let item = |fingerprint: &Option<String>, file: String, name: &str, target: String| {
            Some(Unapproved { fingerprint: fingerprint.clone()?, file, name: name.into(), target })
        };
        let servers = self
            .servers
            .iter()
            .filter_map(|it| item(&it.fingerprint, it.level.path(WORKSPACE_SERVERS), &it.name, it.entry.target()));
        let hooks = self.hooks.iter().filter_map(|it| {
            item(&it.fingerprint, it.level.path(WORKSPACE_HOOKS), it.moment.name(), it.command.clone())
        });
        servers.chain(hooks).collect()
    }

    /// Drops what is not approved, and gives it back. Of two servers with one name, the nearest stays.
    pub fn keep(&mut self, approved: &[String]) -> Vec<Unapproved> {
        let mut left_out = self.foreign();
        left_out.retain(|it| !approved.contains(&it.fingerprint));
        let stays = |fingerprint: &Option<String>| fingerprint.as_ref().is_none_or(|it| approved.contains(it));
        let unapproved = self.hooks.extract_if(.., |hook| !stays(&hook.fingerprint));
        self.unapproved_guards = unapproved.filter(|hook| hook.moment.is_guard()).collect();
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

fn fingerprint(name: &str, value: &Value, files: &[&[u8]]) -> String {
    let mut value = serde_json::json!([name, value]);
    value.sort_all_objects();
    blake3::Hasher::new().update(value.to_string().as_bytes()).update(&files.concat()).finalize().to_hex()[..32].into()
}
