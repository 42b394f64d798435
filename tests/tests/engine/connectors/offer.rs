//! `tiller mcp serve`.

use serde_json::json;
use tiller_tests::{App, Peer, model::Script};

use super::assert_has;

#[tokio::test]
async fn other_tools_can_search_and_query_this_workspace_alone() {
    let note = "---\ntitle: Deploys\ntype: note\n---\nWe deploy on Tuesdays with a canary.";
    let app = App::new(Script::new().say("Done")).await.file(".agents/notes/deploys.md", note);
    let session = app.task("auto").await.session();
    let mut peer = Peer::mcp(app.command(&["mcp", "serve"])).await;
    let tools = peer.ask("tools/list", json!({})).await["result"]["tools"].take();
    assert!(tools.as_array().unwrap().iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));

    let elsewhere = json!({"query": "canary", "workspace": app.outside()});
    assert_has(peer.call("knowledge_search", elsewhere).await.1, &["no argument `workspace`"]);
    assert_has(peer.call("knowledge_search", json!({"query": "canary"})).await.1, &["deploys.md", "Tuesdays"]);
    let (is_error, why) = peer.call("knowledge_search", json!({})).await;
    assert!(is_error && why.contains("query"), "{why}");
    assert_has(peer.call("query", json!({"projection": "sessions"})).await.1, &[&session]);
    assert_has(peer.call("query", json!({"projection": "weather"})).await.1, &["no projection", "dashboard-state"]);
    peer.hang_up().await.expect(0);
}
