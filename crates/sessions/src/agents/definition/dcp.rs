//! kxen's DCPAgent YAML, and the `policy.json` that narrows it.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tiller_knowledge::frontmatter;
use tiller_protocol::{Agent, Allowance, Error, ModelChoice, Result, Rights, Schema, Text, spelling, text};
use tiller_tools::Registry;

use super::{Definition, is_name, tools::check_denied};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct File {
    api_version: String,
    kind: String,
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Metadata {
    name: String,
    description: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Spec {
    objective: String,
    instructions: Vec<String>,
    #[serde(default)]
    success_criteria: Vec<String>,
    capabilities: Capabilities,
    #[serde(default)]
    execution: Execution,
    #[serde(default)]
    output: Output,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Capabilities {
    required: Vec<String>,
    optional: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Execution {
    model_role: Option<String>,
    max_turns: Option<u32>,
    max_wall_clock_ms: Option<u64>,
    /// Retries are the routing settings' to decide.
    #[serde(rename = "maxPureRetries")]
    _retries: Option<u8>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Output {
    format: Format,
    required_fields: Vec<String>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn is_dcp_file(name: &str, text: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".yaml")
        || name.ends_with(".yml")
        || text.lines().take(5).any(|line| line.starts_with("apiVersion:"))
}

pub fn parse(text: &str, registry: &Registry) -> Result<Definition, Text> {
    frontmatter::yaml(text)?;
    let first_line =
        |error: serde_saphyr::Error| spelling::explain(error.to_string().lines().next().unwrap_or_default());
    let File { api_version, kind, metadata, spec } = serde_saphyr::from_str(text).map_err(first_line)?;
    let Spec { objective, instructions, success_criteria, capabilities, execution, output } = spec;
    let names = [&*capabilities.required, &capabilities.optional].concat();
    let steps = execution.max_turns.unwrap_or(32);
    let rules = [
        (api_version == "kxen.ai/v1alpha1", "apiVersion", text!("key-must-equal", value = "kxen.ai/v1alpha1")),
        (kind == "DCPAgent", "kind", text!("key-must-equal", value = "DCPAgent")),
        (is_name(&metadata.name), "name", text!("key-takes-name")),
        (!objective.trim().is_empty(), "objective", text!("key-is-empty")),
        (!instructions.is_empty(), "instructions", text!("key-is-empty")),
        (!names.is_empty(), "capabilities", text!("key-names-none")),
        (
            names.iter().enumerate().all(|(index, name)| !names[..index].contains(name)),
            "capabilities",
            text!("key-names-one-twice"),
        ),
        ((1..=1024).contains(&steps), "maxTurns", text!("key-takes-turn-count")),
        (execution.max_wall_clock_ms != Some(0), "maxWallClockMs", text!("key-must-be-positive")),
        (
            output.format == Format::Text || !output.required_fields.is_empty(),
            "format",
            text!("key-needs-required-fields"),
        ),
    ];
    if let Some((_, key, why)) = rules.iter().find(|(holds, ..)| !holds) {
        let line = text.lines().position(|line| line.trim_start().starts_with(&format!("{key}:")));
        return Err(text!("key-on-line", key, line = line.unwrap_or_default() + 1, why));
    }

    let mut told = format!("Your objective: {objective}\n- {}", instructions.join("\n- "));
    if !success_criteria.is_empty() {
        told += &format!("\nYou have succeeded when:\n- {}", success_criteria.join("\n- "));
    }
    let shape = || Schema(json!({"type": "object", "required": output.required_fields}));
    let agent = Agent {
        name: metadata.name,
        description: metadata.description.unwrap_or_default(),
        instructions: told,
        model: Some(ModelChoice::Role { role: execution.model_role.unwrap_or_else(|| "execution".into()) }),
        rights: Rights { tools: Some(tools(&names, registry)), ..Rights::default() },
        limits: limits(Some(steps), execution.max_wall_clock_ms),
        output: (output.format == Format::Json).then(shape),
        ..Agent::default()
    };
    Ok(Definition { agent, required: tools(&capabilities.required, registry), unused: Vec::new() })
}

impl Definition {
    /// The format takes any name, so one that Tiller has no tool for is refused only when the agent starts.
    pub fn check_required(&self, registry: &Registry) -> Result<()> {
        let Some(tool) = self.required.iter().find(|tool| !registry.is_tool(tool)) else { return Ok(()) };
        Err(Error::bad_input(text!("agent-requires-unknown-tool", name = self.agent.name, tool)))
    }
}

fn tools(capabilities: &[impl AsRef<str>], registry: &Registry) -> Vec<String> {
    let names = |capability: &str| match capability {
        "task" => vec!["job".into()],
        "dynamic-tools" => ["tool_define", "tool_undefine", "dyn__*"].map(String::from).into(),
        other => vec![registry.canonical_name(other)],
    };
    capabilities.iter().flat_map(|capability| names(capability.as_ref())).collect()
}

fn limits(steps: Option<u32>, milliseconds: Option<u64>) -> Allowance {
    let seconds = milliseconds.map(|time| time.div_ceil(1000).try_into().unwrap_or(u32::MAX));
    Allowance { steps, seconds, ..Allowance::default() }
}

/// A run's policy file. It only takes rights away: what it allows still passes the gate.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    allowed_capabilities: Option<Vec<String>>,
    denied_capabilities: Vec<String>,
    allow_shell: bool,
    allow_mcp: bool,
    allow_code_orchestration: bool,
    allow_dynamic_tools: bool,
    pub pass_env: Vec<String>,
    max_turns: Option<u32>,
    max_wall_clock_ms: Option<u64>,
}

impl Policy {
    /// `name` is the file's.
    pub fn parse(name: &str, text: &str, registry: &Registry) -> Result<Self> {
        let refuse = |cause: Text| Error::bad_input(text!("invalid-policy", name, cause));
        let policy: Self =
            serde_json::from_str(&frontmatter::normalize(text)).map_err(|cause| refuse(spelling::explain(cause)))?;
        check_denied(&tools(&policy.denied_capabilities, registry), registry)
            .map_err(|why| refuse(text!("key-fault", key = "deniedCapabilities", why)))?;
        Ok(policy)
    }

    pub fn hash(&self) -> String {
        blake3::hash(&serde_json::to_vec(self).unwrap_or_default()).to_hex()[..16].into()
    }

    pub fn narrow(&self, Definition { mut agent, required, .. }: Definition, registry: &Registry) -> Result<Agent> {
        let switches: [(bool, &[&str]); 4] = [
            (self.allow_shell, &["exec", "task"]),
            (self.allow_mcp, &["mcp__*"]),
            (self.allow_code_orchestration, &["workflow"]),
            (self.allow_dynamic_tools, &["dynamic-tools"]),
        ];
        let switched_off = switches.iter().filter(|(is_on, _)| !is_on).flat_map(|(_, names)| tools(names, registry));
        let rights = Rights {
            tools: self.allowed_capabilities.as_deref().map(|names| tools(names, registry)),
            denied_tools: switched_off.chain(tools(&self.denied_capabilities, registry)).collect(),
            ..Rights::default()
        };
        if let Some(tool) = required.iter().find(|tool| !rights.allows_tool(tool)) {
            let tool = if tool == "shell" { "`exec` (shell)".into() } else { format!("`{tool}`") };
            return Err(Error::bad_input(text!("policy-lacks-tool", name = agent.name, tool)));
        }
        agent.rights = agent.rights.within(&rights);
        agent.limits = agent.limits.within(limits(self.max_turns, self.max_wall_clock_ms));
        agent.policy = Some(self.hash());
        Ok(agent)
    }
}
