//! An agent as Markdown: frontmatter, then its instructions. Claude Code's and cortex-agent's subagent
//! files are of this kind too.

use std::path::{Component, Path};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tiller_knowledge::frontmatter;
use tiller_protocol::{
    Agent, Allowance, Mode, ModelChoice, Pattern, RuleEffect, RuleKind, Schema, Text, spelling, text,
};
use tiller_tools::Registry;

use super::{Definition, is_name, tools::check_denied};

type Parsed<T> = Result<T, Text>;

/// The keys, as the manual spells them.
const KEYS: &[&str] = &[
    "name",
    "description",
    "role",
    "model",
    "tools",
    "denied_tools",
    "paths",
    "hosts",
    "mode",
    "limits",
    "knowledge",
    "memory",
    "input",
    "output",
    "checks",
];
/// Other spellings of the keys that [`set`] takes.
const ALIASES: &str = "allowed_tools check disallowed_tools host input_schema max_seconds max_steps max_tokens max_turns \
                       max_usd output_schema path permission permission_mode permission_profile seconds steps tokens \
                       tool turns usd";
/// Keys that other products' agent files have. Any other is refused, since it may be a misspelt limit.
const FOREIGN_KEYS: &str = "author background category color effort examples hooks initial_prompt isolation license \
                            mcp_servers metadata skills tags temperature title type version";

/// What a key did.
#[derive(PartialEq)]
enum KeyUse {
    Applied,
    Unused,
}

pub fn parse(stem: &str, text: &str, registry: &Registry) -> Parsed<Definition> {
    let document = frontmatter::parse(text);
    if let Some(error) = document.error {
        return Err(text!("agent-frontmatter-unreadable", error));
    }
    if !document.has_frontmatter {
        return Err(text!("agent-lacks-frontmatter"));
    }
    let mut agent = Agent { name: stem.into(), instructions: document.body.trim().into(), ..Agent::default() };
    let mut unused = Vec::new();
    for (key, value) in &document.fields {
        let refuse = |why| about_key(text, key, why);
        check_key(key).map_err(refuse)?;
        if !value.is_null() && set(&mut agent, &normalize_key(key), value, registry).map_err(refuse)? == KeyUse::Unused
        {
            unused.push(key.clone());
        }
    }
    if !is_name(&agent.name) {
        return Err(about_key(text, "name", text!("key-takes-name")));
    }
    if agent.instructions.is_empty() {
        return Err(text!("agent-lacks-instructions"));
    }
    Ok(Definition { agent, required: Vec::new(), unused })
}

fn check_key(key: &str) -> Parsed<()> {
    let own: Vec<_> = KEYS.iter().copied().chain(ALIASES.split(' ')).collect();
    if own.iter().copied().chain(FOREIGN_KEYS.split(' ')).any(|known| normalize_key(known) == normalize_key(key)) {
        return Ok(());
    }
    Err(match spelling::likely(key, &own) {
        Some(likely) => text!("key-unknown-likely", likely),
        None => text!("key-unknown-choices", keys = KEYS.join(", ")),
    })
}

fn set(agent: &mut Agent, key: &str, value: &Value, registry: &Registry) -> Parsed<KeyUse> {
    let rights = &mut agent.rights;
    match key {
        "name" => agent.name = scalar(value)?,
        "description" => agent.description = scalar(value)?,
        "tools" | "tool" | "allowedtools" => rights.tools = Some(tools(value, registry)?),
        "disallowedtools" | "deniedtools" => {
            rights.denied_tools.extend(tools(value, registry)?);
            check_denied(&rights.denied_tools, registry)?;
        }
        "paths" | "path" => rights.paths = Some(words(value)?.iter().map(|word| path(word)).collect::<Parsed<_>>()?),
        "hosts" | "host" => rights.hosts = Some(words(value)?.iter().map(|word| host(word)).collect::<Parsed<_>>()?),
        "mode" => rights.mode = Some(mode(value)?.min(rights.mode.unwrap_or(Mode::Full))),
        "permission" | "permissionmode" | "permissionprofile" => {
            if !["plan", "readonly"].contains(&normalize_key(&scalar(value)?).as_str()) {
                return Ok(KeyUse::Unused);
            }
            rights.mode = Some(Mode::Plan);
        }
        // Another product's alias, such as `sonnet`, names no route.
        "model" => {
            let route = scalar(value)?;
            let Some((provider, model)) = route.split_once('/') else { return Ok(KeyUse::Unused) };
            agent.model = Some(ModelChoice::Named { provider: provider.into(), model: model.into() });
        }
        "role" => {
            let role = scalar(value)?.to_lowercase();
            agent.model.get_or_insert(ModelChoice::Role { role });
        }
        "limits" => {
            for (key, value) in value.as_object().ok_or(text!("key-takes-limits"))? {
                if !limit(&mut agent.limits, &normalize_key(key), value)
                    .map_err(|why| text!("key-has-faulty-entry", key, why))?
                {
                    return Err(text!("key-has-unknown-limit", key));
                }
            }
        }
        "knowledge" => agent.knowledge = words(value)?,
        "memory" => agent.memory = !matches!(normalize_key(&scalar(value)?).as_str(), "false" | "no" | "off"),
        "input" | "inputschema" => agent.input = Some(schema(value)?),
        "output" | "outputschema" => agent.output = Some(schema(value)?),
        "checks" | "check" => agent.checks = lines(value)?,
        _ if limit(&mut agent.limits, key, value)? => {}
        _ => return Ok(KeyUse::Unused),
    }
    Ok(KeyUse::Applied)
}

/// Says whether `key` is a limit.
fn limit(limits: &mut Allowance, key: &str, value: &Value) -> Parsed<bool> {
    fn number<T: DeserializeOwned + Default + PartialOrd>(value: &Value) -> Parsed<Option<T>> {
        let number = serde_json::from_str(scalar(value)?.trim_start_matches('$')).ok();
        number.filter(|number| *number > T::default()).map(Some).ok_or_else(|| text!("key-takes-positive-number"))
    }
    match key.trim_start_matches("max") {
        "steps" | "turns" => limits.steps = number(value)?,
        "tokens" => limits.tokens = number(value)?,
        "usd" => limits.usd = number(value)?,
        "seconds" => limits.seconds = number(value)?,
        _ => return Ok(false),
    }
    Ok(true)
}

fn scalar(value: &Value) -> Parsed<String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(text!("key-takes-one-value")),
    }
}

/// A list, or its only entry.
fn lines(value: &Value) -> Parsed<Vec<String>> {
    let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let entries: Parsed<Vec<_>> = entries.iter().map(scalar).collect();
    let entries = entries.map_err(|_| text!("key-takes-list"))?;
    Ok(entries.into_iter().filter(|entry| !entry.is_empty()).collect())
}

/// The same, where commas part entries too.
fn words(value: &Value) -> Parsed<Vec<String>> {
    let joined = lines(value)?.join(",");
    Ok(joined.split(',').map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect())
}

fn tools(value: &Value, registry: &Registry) -> Parsed<Vec<String>> {
    let joined = words(value)?.join(" ");
    if joined.contains('(') {
        return Err(text!("key-takes-whole-tools"));
    }
    Ok(joined.split_whitespace().map(|name| registry.canonical_name(name)).collect())
}

fn path(path: &str) -> Parsed<String> {
    let path = path.replace('\\', "/");
    let path = path.trim_end_matches("/**").trim_end_matches('/').trim_start_matches("./");
    let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    match path {
        "." => Ok(path.into()),
        _ if is_inside && !path.is_empty() && !path.contains(['*', '~']) => Ok(path.into()),
        _ => Err(text!("key-takes-paths", path)),
    }
}

fn host(host: &str) -> Parsed<String> {
    let pattern = Pattern { kind: RuleKind::Host, text: host.to_lowercase() };
    let checked = tiller_tools::gate::check_pattern(RuleEffect::Allow, &pattern);
    checked.map_err(|_| text!("key-takes-hosts", host))?;
    Ok(pattern.text)
}

fn mode(value: &Value) -> Parsed<Mode> {
    serde_json::from_value(scalar(value)?.to_lowercase().into()).map_err(|_| text!("key-takes-mode"))
}

fn schema(value: &Value) -> Parsed<Schema> {
    let inner = value.get("schema").filter(|_| value.as_object().is_some_and(|fields| fields.len() == 1));
    let schema = Schema(inner.unwrap_or(value).clone());
    tiller_agent::schema::check(&schema).map_err(|why| text!("key-takes-schema", why))?;
    Ok(schema)
}

/// `max_steps`, `maxSteps` and `Max-Steps` are one key.
fn normalize_key(key: &str) -> String {
    key.to_lowercase().replace(['-', '_', ' '], "")
}

/// What is wrong with `key`, with its line in `file` if it has one.
fn about_key(file: &str, key: &str, why: Text) -> Text {
    let has_key = |line: &str| line.split(':').next().is_some_and(|start| start.trim().eq_ignore_ascii_case(key));
    match file.lines().position(has_key) {
        Some(index) => text!("key-on-line", key, line = index + 1, why),
        None => text!("key-fault", key, why),
    }
}
