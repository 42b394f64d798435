//! Cognitive Modules: finding and reading them, and turning one into an [`Agent`].

mod compose;
pub mod envelope;
mod load;
mod schema;

use std::path::{Path, PathBuf};

pub use compose::{Call, check_calls};
use serde_json::{Value, json};
use tiller_protocol::{Agent, Mode, ModuleInfo, Rights, Schema, Text, text};

use self::envelope::{Code, Fault};
use crate::{Location, fields::Fields};

/// The keys by which a module says who may run it.
pub const BY_PERSON: &str = "user_invocable";
pub const BY_AGENT: &str = "agent_invocable";
const LARGEST_INPUT: usize = 1 << 20;

/// The names of the tools that each of the format's permissions stands for.
pub struct ToolGroups {
    pub reading: Vec<String>,
    pub writing: Vec<String>,
    pub running: Vec<String>,
    pub network: Vec<String>,
    /// Those that only read from the web.
    pub fetching: Vec<String>,
}

#[derive(Clone)]
pub struct Module {
    pub name: String,
    pub folder: PathBuf,
    layout: Layout,
    manifest: Value,
    prompt: String,
    input: Value,
    data: Value,
    meta: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    V0,
    V1,
    V2,
}

#[derive(Default)]
pub struct Modules {
    pub found: Vec<Module>,
    /// The modules that cannot be used: each name with the reason.
    pub broken: Vec<(String, Text)>,
}

pub const PROJECT_FOLDERS: [&str; 2] = ["cognitive/modules", ".cognitive/modules"];

/// The folders that hold modules, in order: the first that has a name wins.
fn search_paths(location: &Location) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    paths
        .extend(location.find(&PROJECT_FOLDERS).filter(|_| location.is_trusted).map(|folder| location.locate(&folder)));
    paths.extend(location.home.iter().map(|home| home.join(".cognitive/modules")));
    paths.push("/usr/local/share/cognitive/modules".into());
    paths.extend(std::env::var_os("COGNITIVE_MODULES_PATH").iter().flat_map(std::env::split_paths));
    paths
}

impl Modules {
    pub fn find(location: &Location) -> Self {
        let mut all = Self::default();
        for path in search_paths(location) {
            let mut folders: Vec<_> =
                path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
            folders.sort();
            for folder in folders {
                let Some(name) = folder.file_name().and_then(|name| name.to_str()) else { continue };
                if all.get(name).is_err_and(|fault| fault.code == Code::ModuleNotFound) {
                    match load::load(location, name, &folder) {
                        Ok(module) => all.found.extend(module),
                        Err(why) => all.broken.push((
                            name.into(),
                            Text::join(Text::verbatim(": "), [Text::verbatim(folder.display().to_string()), why]),
                        )),
                    }
                }
            }
        }
        all
    }

    pub fn get(&self, name: &str) -> Result<&Module, Fault> {
        if let Some((_, why)) = self.broken.iter().find(|(broken, _)| broken.eq_ignore_ascii_case(name)) {
            return Err(Fault::new(Code::InternalError, text!("module-unusable", why)));
        }
        self.found.iter().find(|module| module.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let message = text!("no-such-module", name);
            Fault::new(Code::ModuleNotFound, message)
        })
    }
}

impl Module {
    fn fields(&self) -> Fields<'_> {
        Fields::of(&self.manifest)
    }

    /// `key` is [`BY_PERSON`] or [`BY_AGENT`].
    pub fn is_invocable(&self, key: &str) -> bool {
        self.fields().part("invocation").flag(key).unwrap_or(true)
    }

    pub fn describe(&self, workspace: &Path) -> ModuleInfo {
        ModuleInfo {
            name: self.name.clone(),
            path: tiller_io::with_slashes(self.folder.strip_prefix(workspace).unwrap_or(&self.folder)),
            version: self.fields().text("version").unwrap_or_default(),
            responsibility: self.fields().text("responsibility").unwrap_or_default(),
            layout: ["v0", "v1", "v2.2"][self.layout as usize].into(),
            user_invocable: self.is_invocable(BY_PERSON),
            agent_invocable: self.is_invocable(BY_AGENT),
            input: self.input.clone(),
        }
    }

    /// The input as an object, if it fits. Free text becomes `$ARGUMENTS`.
    pub fn accept(&self, input: Value) -> Result<Value, Fault> {
        let input = if input.is_string() { json!({"$ARGUMENTS": input}) } else { input };
        let refuse = |code, why: Text| Err(Fault::new(code, text!("module-input-refused", name = self.name, why)));
        if !input.is_object() {
            return refuse(Code::InvalidInput, text!("module-input-wrong-type"));
        } else if input.to_string().len() > LARGEST_INPUT {
            return refuse(Code::InputTooLarge, text!("module-input-too-large", megabytes = LARGEST_INPUT >> 20));
        }
        match schema::faults(&self.input, &input, "input") {
            Some(faults) => refuse(Code::InvalidInput, text!("module-input-misfits", faults)),
            None => Ok(input),
        }
    }

    pub fn agent(&self, tools: &ToolGroups) -> Agent {
        let fields = self.fields();
        let responsibility = fields.text("responsibility").unwrap_or_default();
        let mut instructions = format!("You are the module `{}`: {responsibility}\n", self.name);
        instructions.extend(fields.list("excludes").iter().map(|excluded| format!("Not your job: {excluded}\n")));
        if let Some(constraints) = fields.get("constraints") {
            instructions += &format!("Constraints: {constraints}\n");
        }
        if self.constraint("no_inventing_data") {
            instructions += "Invent no data. Mark what you were not told as \"unknown\".\n";
        }
        instructions += match self.layout {
            Layout::V2 => include_str!("../../prompts/envelope.md"),
            Layout::V0 | Layout::V1 => "Answer with the object that `data` describes in the schema below.",
        };
        Agent {
            name: format!("module:{}", self.name),
            is_module: true,
            description: responsibility,
            rights: self.rights(tools),
            output: Some(Schema(schema::reply(&self.data))),
            instructions,
            ..Agent::default()
        }
    }

    /// A constraint holds unless the module lifts it, here or by its policy.
    fn constraint(&self, name: &str) -> bool {
        self.stated(name).unwrap_or(true)
    }

    fn stated(&self, name: &str) -> Option<bool> {
        let constraints = self.fields().part("constraints");
        let old_name = if name == "no_network" { "no_external_network" } else { name };
        let policy = name.strip_prefix("no_").and_then(|allowed| self.policy(allowed)).map(|is_allowed| !is_allowed);
        [constraints.flag(name), constraints.part("operational").flag(old_name), policy].into_iter().flatten().max()
    }

    fn policy(&self, name: &str) -> Option<bool> {
        self.fields().part("policies").text(name).map(|value| value.eq_ignore_ascii_case("allow"))
    }

    fn rights(&self, tools: &ToolGroups) -> Rights {
        let translate = |key| -> Vec<String> {
            let ours = |name: String| match name.to_lowercase().as_str() {
                "read_file" => tools.reading.clone(),
                "write_file" => tools.writing.clone(),
                "shell" | "code_interpreter" => tools.running.clone(),
                "network" => tools.network.clone(),
                _ => vec![name],
            };
            self.fields().part("tools").list(key).into_iter().flat_map(ours).collect()
        };
        // A module reaches others only by `@call`, and nobody is there to answer it.
        let mut rights = Rights {
            denied_tools: ["delegate", "workflow", "tool_define", "tool_undefine", "ask"].map(String::from).into(),
            ..Rights::default()
        };
        rights.denied_tools.extend(translate("denied"));
        if self.fields().part("tools").word("policy") == "deny_by_default" {
            rights.tools = Some(translate("allowed"));
        }
        if self.constraint("no_network") {
            rights.hosts = Some(Vec::new());
            rights.denied_tools.extend_from_slice(&tools.network);
        }
        if self.policy("code_execution") == Some(false) {
            rights.denied_tools.extend_from_slice(&tools.running);
        }
        if self.policy("filesystem_write") == Some(false) {
            rights.mode = Some(Mode::Plan);
        }
        if self.constraint("no_side_effects") {
            let tools = Some([tools.reading.as_slice(), &tools.fetching].concat());
            rights = rights.within(&Rights { tools, mode: Some(Mode::Plan), ..Rights::default() });
        }
        rights
    }
}
