//! Other systems, each played by a server of the test's own.

mod access;
#[cfg(unix)]
mod agents;
mod chat;
mod editor;
mod elicitation;
mod grants;
mod hooks;
mod language;
mod mcp;
mod notify;
mod oauth;
mod offer;
mod openapi;
mod specs;
mod sse;
mod trust;
mod voice;
mod web;

use serde_json::{Value, json};
use tiller_tests::peer;

/// An entry of `mcpServers` for the mock server.
fn mock(quirks: &[&str]) -> Value {
    json!({"command": "python3", "args": ([&[peer("mcp_server").as_str()], quirks].concat())})
}

/// A shop's API, whose key goes in a header of its own.
fn shop() -> Value {
    let text = |name: &str, place: &str| json!({"name": name, "in": place, "schema": {"type": "string"}});
    let order = json!({"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Order"}}}});
    json!({
        "openapi": "3.0.3",
        "security": [{"key": []}],
        "paths": {
            "/orders/{id}": {
                "parameters": [text("id", "path")],
                "get": {"operationId": "getOrder", "tags": ["orders"], "parameters": [text("q", "query"), text("X-Note", "header")]},
                "put": {"operationId": "putOrder", "tags": ["orders"], "requestBody": order},
            },
            "/status": {"get": {"operationId": "status", "tags": ["meta"], "security": []}},
        },
        "components": {
            "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
            "schemas": {"Order": {"type": "object", "properties": {"note": {"type": "string", "nullable": true}}}},
        },
    })
}

#[track_caller]
fn assert_has(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} is not in: {text}");
}

fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| tiller_tests::text(&item[field])).collect()
}
