//! What a tool's type tells the model and the rest of Tiller.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_protocol::{Action, Effect, ToolKind};
use tiller_tools::{DynTool, Output, Prepared, Registry, Tool, ToolContext, ToolError, ToolInfo};

struct Paint;

/// For programmers.
#[derive(Deserialize, JsonSchema)]
struct Input {
    /// What to paint,
    /// by name
    title: String,
    coats: Option<u8>,
    /// Default: red
    colour: Option<Colour>,
    finish: Option<Finish>,
    #[serde(default)]
    walls: Vec<Wall>,
    #[schemars(with = "Option<String>")]
    extra: Option<Value>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Colour {
    Red,
    /// Schemars writes a union for a variant with a comment.
    Blue,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Finish {
    Matt,
}

#[derive(Deserialize, JsonSchema)]
struct Wall {
    width: f64,
}

impl Tool for Paint {
    const INFO: ToolInfo = ToolInfo::new("paint", Effect::Outside, ToolKind::Edit).aliases(&["colourin"]).general();
    const DESCRIPTION: &str = "Paint.";
    type Input = Input;

    async fn prepare(&self, input: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        let Input { title, coats, colour, finish, walls, extra } = input;
        let width: f64 = walls.iter().map(|wall| wall.width).sum();
        let text = format!("{title} {coats:?} {colour:?} {finish:?} {width} {extra:?}");
        Ok(Prepared::new(|_| async { Ok(Output::new(text, None)) }))
    }
}

#[test]
fn a_schema_is_inlined_and_has_no_keyword_that_a_provider_refuses() {
    let wall = json!({"type": "object", "properties": {"width": {"type": "number"}}, "required": ["width"]});
    let expected = json!({
        "type": "object",
        "properties": {
            "title": {"type": "string", "description": "What to paint, by name"},
            "coats": {"type": "integer"},
            "colour": {"type": "string", "enum": ["red", "blue"], "description": "Default: red"},
            "finish": {"type": "string", "enum": ["Matt"]},
            "walls": {"type": "array", "items": wall},
            "extra": {"type": "string"},
        },
        "required": ["title"],
    });
    assert_eq!(Paint.spec().parameters.to_string(), expected.to_string());
}

#[test]
fn the_built_in_schemas_are_those_that_providers_have_cached() {
    let registry = Registry::built_in();
    let schema = |name: &str| registry.shared().iter().find(|tool| tool.name() == name).unwrap().spec().parameters;
    let item = json!({
        "type": "object",
        "properties": {"text": {"type": "string"}, "status": {"type": "string", "enum": ["todo", "doing", "done"]}},
        "required": ["text", "status"],
    });
    let checklist =
        json!({"type": "object", "properties": {"items": {"type": "array", "items": item}}, "required": ["items"]});
    assert_eq!(schema("checklist").to_string(), checklist.to_string());
    let job = json!({
        "action": {"type": "string", "enum": ["list", "read", "wait", "write", "stop"]},
        "job": {"type": "integer"},
        "input": {"type": "string", "description": r"For write. \n is Enter, \u0003 Ctrl-C, \u0004 the end of input"},
        "until": {"type": "string", "description": "For wait and write: return once this exact text is printed"},
        "timeout_ms": {"type": "integer", "description": "The longest wait. Default 120000"},
    });
    assert_eq!(schema("job"), json!({"type": "object", "properties": job, "required": ["action"]}));
}

#[test]
fn one_line_makes_a_tool_known_by_name_alias_and_kind() {
    let mut registry = Registry::built_in();
    assert!(!registry.is_tool("paint"));
    registry.add(Paint);
    assert!(registry.is_tool("paint") && registry.is_tool("pa*") && !registry.is_tool("pa"));
    assert_eq!(registry.canonical_name("ColourIn"), "paint");
    assert_eq!(registry.likely_tool("piant").as_deref(), Some("paint"));
    assert_eq!(registry.kind("paint"), ToolKind::Edit);
    assert!(registry.general_names().contains(&"paint".into()));
}

#[test]
fn a_family_covers_its_members_and_keeps_their_letter_case() {
    let mut registry = Registry::built_in();
    registry.declare(ToolInfo::new("mcp__*", Effect::Outside, ToolKind::Other));
    assert!(["mcp__notes__add", "mcp__notes__*", "mc*", "*"].iter().all(|name| registry.is_tool(name)));
    assert!(!registry.is_tool("mcp_notes") && !registry.is_tool("mcp__a b"));
    assert_eq!(registry.canonical_name("mcp__Notes__add"), "mcp__Notes__add");
}

#[test]
fn no_call_gets_past_the_gate_because_its_tool_names_no_action() {
    let action = |effect| ToolInfo::new("paint", effect, ToolKind::Other).declared_action(&json!({"title": "door"}));
    assert!(action(Effect::None).is_err_and(|why| why.contains("`paint` does not say what it reads")));
    assert!(matches!(action(Effect::Records), Ok(Action::Record { summary }) if summary.contains("door")));
    for effect in [Effect::Workspace, Effect::Outside] {
        assert!(matches!(action(effect), Ok(Action::Call { only_reads: false, .. })));
    }
}
