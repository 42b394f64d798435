//! Reads the entries of `hooks.json`. A fault that may have taken a guard out of force blocks every call.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tiller_agent::Engine;
use tiller_connectors::ScriptDigest;
use tiller_io::blocking;
use tiller_protocol::{HookInfo, Result, Text, Unapproved, spelling, text};
use tiller_tools::Registry;

use super::{
    Source,
    json_file::{Table, read_table},
    path_from_workspace,
};

const OWN_HOOKS: &str = "hooks.json";
pub const WORKSPACE_HOOKS: &str = ".agents/hooks.json";
const DEFAULT_TIMEOUT_SECONDS: f64 = 10.0;

/// When a hook runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    SessionStart,
    PreToolUse,
    PostToolUse,
    Approval,
    Stop,
    TaskCompleted,
}

impl Moment {
    const ALL: [Self; 6] =
        [Self::SessionStart, Self::PreToolUse, Self::PostToolUse, Self::Approval, Self::Stop, Self::TaskCompleted];

    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "session_start",
            Self::PreToolUse => "pre_tool_use",
            Self::PostToolUse => "post_tool_use",
            Self::Approval => "approval",
            Self::Stop => "stop",
            Self::TaskCompleted => "task_completed",
        }
    }

    /// Whether its hooks can refuse a call.
    pub fn is_guard(self) -> bool {
        self == Self::PreToolUse
    }

    fn parse(name: &str) -> Result<Self, Text> {
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        let moment = Self::ALL.into_iter().find(|known| plain(known.name()) == plain(name));
        moment.ok_or_else(|| spelling::unknown(name, &Self::ALL.map(Self::name)))
    }
}

/// Tools' names, each of which may end in `*`. With none, it matches every tool.
#[derive(Default)]
pub struct Matcher(Vec<String>);

impl Matcher {
    pub fn matches(&self, tool: &str) -> bool {
        let tool = tool.to_lowercase();
        let covers =
            |name: &String| *name == tool || name.strip_suffix('*').is_some_and(|start| tool.starts_with(start));
        self.0.is_empty() || self.0.iter().any(covers)
    }

    /// Whether it matches this tool by more than matching every tool.
    pub fn singles_out(&self, tool: &str) -> bool {
        self.matches(tool) && !self.matches("")
    }

    fn parse(text: &str) -> Self {
        Self(text.split('|').map(str::trim).filter(|name| !name.is_empty()).map(str::to_lowercase).collect())
    }

    /// Fails on a name that no call will ever have.
    fn check(&self, tools: &Registry) -> Result<(), Text> {
        let Some(name) = self.0.iter().find(|name| !tools.is_tool(name)) else { return Ok(()) };
        Err(match tools.likely_tool(name) {
            Some(likely) => text!("matcher-unknown-likely", name, likely),
            None => text!("matcher-unknown", name),
        })
    }
}

pub struct Hook {
    pub moment: Moment,
    pub command: String,
    pub matcher: Matcher,
    pub timeout: Duration,
    pub source: Source,
    /// The scripts that a workspace's command names, as they were when it was read.
    pub scripts: ScriptDigest,
}

impl Hook {
    fn parse(moment: Moment, value: &Value) -> Result<Self, Text> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a command, or an object with a `command`")]
        struct Written {
            command: String,
            matcher: Option<String>,
            timeout: Option<f64>,
        }
        let value = if value.is_string() { &json!({"command": value}) } else { value };
        let Written { command, matcher, timeout } = Written::deserialize(value).map_err(spelling::explain)?;
        if command.trim().is_empty() {
            return Err(text!("hook-command-empty"));
        }
        let seconds = timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        if !(0.1..=600.0).contains(&seconds) {
            return Err(text!("hook-timeout-range"));
        }
        Ok(Self {
            moment,
            command,
            matcher: Matcher::parse(&matcher.unwrap_or_default()),
            timeout: Duration::from_secs_f64(seconds),
            source: Source::Person,
            scripts: ScriptDigest::default(),
        })
    }

    pub fn describe(&self) -> HookInfo {
        let file = match self.source {
            Source::Person => OWN_HOOKS.into(),
            Source::Workspace { level, .. } => path_from_workspace(level, WORKSPACE_HOOKS),
        };
        HookInfo { moment: self.moment.name().into(), command: self.command.clone(), file }
    }
}

#[derive(Default)]
pub struct HookDefinitions {
    hooks: Vec<Hook>,
    broken_guards: Vec<BrokenGuard>,
    /// The faults of hooks that guard nothing.
    other_problems: Vec<Text>,
}

struct BrokenGuard {
    file: String,
    why: Text,
    of_workspace: bool,
}

impl HookDefinitions {
    /// The person's own, and those of `folders`: a workspace and the folders above it in its checkout, nearest first.
    pub async fn read(engine: &Arc<Engine>, folders: Vec<PathBuf>) -> Result<Self> {
        let engine = engine.clone();
        blocking(move || {
            let mut all = Self::default();
            all.add_file(&engine.tools, &engine.store.home().join(OWN_HOOKS), None);
            for (level, folder) in folders.iter().enumerate() {
                all.add_file(&engine.tools, &folder.join(WORKSPACE_HOOKS), Some((level, folder)));
            }
            Ok(all)
        })
        .await
    }

    /// Why no call may run. A workspace that is not trusted guards nothing, so its file blocks nothing.
    pub fn blocks(&self, is_trusted: bool) -> impl Iterator<Item = Text> {
        let blocking = self.broken_guards.iter().filter(move |guard| is_trusted || !guard.of_workspace);
        blocking.map(|BrokenGuard { file, why, .. }| text!("calls-blocked-by-fault", file, why))
    }

    /// All that a person should know of the files.
    pub fn problems(&self, is_trusted: bool) -> Vec<Text> {
        let harmless = self.broken_guards.iter().filter(|guard| !is_trusted && guard.of_workspace);
        let harmless = harmless.map(|BrokenGuard { file, why, .. }| text!("connector-file-fault", file, why));
        self.blocks(is_trusted).chain(harmless).chain(self.other_problems.iter().cloned()).collect()
    }

    /// The workspace's hooks, approved or not.
    pub fn needing_approval(&self) -> Vec<Unapproved> {
        let item = |hook: &Hook| hook.source.approval_item(WORKSPACE_HOOKS, hook.moment.name(), hook.command.clone());
        self.hooks.iter().filter_map(item).collect()
    }

    /// The hooks that may run, and then those that may not.
    pub fn partition(self, approved: &[String]) -> (Vec<Hook>, Vec<Hook>) {
        self.hooks.into_iter().partition(|hook| hook.source.is_approved(approved))
    }

    /// `workspace` is the level and folder of a file that is not the person's own.
    fn add_file(&mut self, tools: &Registry, path: &Path, workspace: Option<(usize, &Path)>) {
        let file = path.display().to_string();
        let broken = |why| BrokenGuard { file: file.clone(), why, of_workspace: workspace.is_some() };
        let Table { entries, unknown_keys } = match read_table(path, "hooks") {
            Ok(table) => table,
            Err(why) => return self.broken_guards.push(broken(why)),
        };
        self.broken_guards.extend(unknown_keys.into_iter().map(broken));
        for (name, listed) in entries {
            let moment = match Moment::parse(&name) {
                Ok(moment) => moment,
                // The unknown name may be a misspelling of the moment that guards calls.
                Err(why) => {
                    self.broken_guards.push(broken(why));
                    continue;
                }
            };
            for value in listed.as_array().map_or(std::slice::from_ref(&listed), Vec::as_slice) {
                match self.add_hook(tools, moment, &name, value, workspace) {
                    Ok(()) => {}
                    Err(why) if moment.is_guard() => self.broken_guards.push(broken(why)),
                    Err(why) => self.other_problems.push(text!("hook-fault", name, file, why)),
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
        workspace: Option<(usize, &Path)>,
    ) -> Result<(), Text> {
        let mut hook = Hook::parse(moment, value)?;
        if let Some((level, folder)) = workspace {
            hook.scripts = ScriptDigest::named_in(&hook.command, folder);
            hook.source = Source::workspace(level, name, value, &[hook.scripts.digest()]);
        }
        let checked = hook.matcher.check(tools);
        self.hooks.push(hook);
        checked
    }
}
