//! From a spec to tools.

use axum::Json;
use serde_json::{Value, json};
use tiller_tests::{App, Peer, Site, model::Script};

use super::{assert_has, each, shop};

/// A spec with an operation for each of these schemas, named by its place.
fn posting(schemas: &[Value]) -> Value {
    let path = |(index, schema): (usize, &Value)| {
        let body = json!({"content": {"application/json": {"schema": schema}}});
        (format!("/{index}"), json!({"post": {"operationId": format!("op{index}"), "requestBody": body}}))
    };
    json!({"openapi": "3.1.0", "paths": Value::from_iter(schemas.iter().enumerate().map(path))})
}

#[tokio::test]
async fn schemas_are_rewritten_and_hold_only_what_they_reach() {
    let mut spec = posting(&[json!({"$ref": "#/components/schemas/Node"}), json!({"type": "array"})]);
    spec["components"]["schemas"] = json!({
        "Node": {"type": "object", "required": ["id", "size"], "properties": {
            "id": {"type": "integer", "readOnly": true},
            "size": {"type": "number", "minimum": 0, "exclusiveMinimum": true, "nullable": true},
            "next": {"$ref": "#/components/schemas/Node"},
        }},
        "Unused": {"type": "string"},
    });
    let app = App::new(Script::new()).await.file("spec.json", spec.to_string());
    let tools = app.json(&["openapi", "tools", "spec.json"]).await;
    let size = json!({"type": ["number", "null"], "exclusiveMinimum": 0});
    let node =
        json!({"type": "object", "required": ["size"], "properties": {"size": size, "next": {"$ref": "#/$defs/Node"}}});
    assert_eq!(tools[0]["inputSchema"]["properties"]["body"], node);
    assert_eq!(tools[0]["inputSchema"]["$defs"], json!({"Node": node}));
    assert_eq!(tools[1]["inputSchema"]["properties"]["body"], json!({"type": "array", "items": {}}));
}

#[tokio::test]
async fn filters_narrow_the_tools_and_one_that_keeps_nothing_is_refused() {
    let app = App::new(Script::new()).await.file("spec.json", shop().to_string());
    for (filter, names) in [
        (&["--tag", "meta"][..], &["status"][..]),
        (&["--method", "get"], &["getOrder", "status"]),
        (&["--path", "/orders", "--method", "PUT"], &["putOrder"]),
    ] {
        assert_eq!(each(&app.json(&[&["openapi", "tools", "spec.json"], filter].concat()).await, "name"), names);
    }
    app.tiller(&["openapi", "tools", "spec.json", "--tag", "order"]).await.expect(2).says(&["meta, orders"]);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
async fn a_reference_stays_in_the_specs_folder_and_the_other_operations_work() {
    let other = Site::start(|_| Json(json!({"type": "string"}))).await;
    let references = ["parts/pet.yaml", "../private.yaml", "link.yaml", &other.url, "#/missing", "loop.yaml"];
    let app = App::new(Script::new()).await.file("private.yaml", "description: private words");
    let mut spec = posting(&references.map(|it| json!({"$ref": it})));
    spec["paths"]["/slip"] = json!({"get": {"parameters": [{"name": "id", "in": "qeury"}]}});
    app.write("api/spec.json", spec.to_string());
    app.write(
        "api/parts/pet.yaml",
        "\u{feff}type: string\r\nenum: [yes, no]\r\nminimum: -9223372036854776000\r\n200: ~\r\n",
    );
    app.write("api/loop.yaml", "$ref: loop.yaml");
    app.sh("ln -s ../private.yaml api/link.yaml");
    let ran = app.tiller(&["openapi", "tools", "api/spec.json", "--json"]).await;
    let tools = ran
        .says(&["op1", "op2", "op3", "outside the spec's own folder", "does not exist", "back to itself", "`qeury`"])
        .json();
    assert_eq!(each(&tools, "name"), ["op0"]);
    assert_eq!(tools[0]["inputSchema"]["properties"]["body"]["enum"], json!(["yes", "no"]));
    assert!(other.visits().is_empty());
}

#[tokio::test]
async fn a_served_spec_keeps_to_its_origin_which_is_its_server_too() {
    let other = Site::start(|_| Json(json!({"type": "string"}))).await;
    let spec = posting(&[json!({"$ref": "part.json"}), json!({"$ref": other.url})]);
    let site = Site::start(move |visit| Json(if visit.path() == "/api/spec" { spec.clone() } else { json!({}) })).await;
    let app = App::new(Script::new()).await;
    let mut peer = Peer::mcp(app.command(&["openapi", "serve", &format!("{}/api/spec", site.url)])).await;
    peer.call("op0", json!({"body": 1})).await;
    peer.hang_up().await.says(&["op1", "outside the spec's own origin"]);
    assert_eq!(site.lines(), ["GET /api/spec", "GET /api/part.json", "POST /0"]);
    assert!(other.visits().is_empty());
}

#[tokio::test]
async fn what_is_no_spec_is_refused_with_the_cause() {
    let app = App::new(Script::new()).await;
    let level = |it: u32| format!("a{}: &a{} [{}]\n", it + 1, it + 1, format!("*a{it},").repeat(9));
    let bomb: String = std::iter::once("a0: &a0 [x]\n".into()).chain((0..12).map(level)).collect();
    for (content, why) in [
        (String::new(), "no `openapi`"),
        ("{\"openapi\": ".into(), "not valid JSON"),
        ("<html></html>".into(), "no `openapi`"),
        ("[1, 2]".into(), "no `openapi`"),
        ("a: [\n b".into(), "not valid YAML"),
        (bomb, "not valid YAML"),
        (" ".repeat(33 << 20), "32 MB at most"),
    ] {
        app.write("spec", content);
        assert_has(app.tiller(&["openapi", "tools", "spec"]).await.expect(2).stderr, &[why]);
    }
    app.tiller(&["openapi", "tools", "absent.yaml"]).await.expect(2).says(&["absent.yaml", "cannot be read"]);
}
