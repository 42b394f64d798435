//! An MCP server of the older HTTP+SSE transport.

use std::convert::Infallible;

use axum::{
    http::{Method, StatusCode},
    response::{IntoResponse, Response, Sse, sse::Event},
};
use parking_lot::Mutex;
use serde_json::json;
use tiller_tests::{App, Site, Visit, model::Script};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::assert_has;
use crate::calls;

/// Its stream names `endpoint` to post to.
async fn older(endpoint: String) -> Site {
    let stream = Mutex::new(None);
    Site::start(move |visit| answer(visit, &endpoint, &mut stream.lock())).await
}

fn answer(visit: &Visit, endpoint: &str, stream: &mut Option<UnboundedSender<Event>>) -> Response {
    let message = visit.json();
    let result = match (visit.path(), message["method"].as_str()) {
        ("/sse", _) if visit.method != Method::GET => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
        _ if visit.header("authorization") != "Bearer own-key-0123" => return StatusCode::UNAUTHORIZED.into_response(),
        ("/sse", _) => {
            let (sender, mut receiver) = unbounded_channel();
            stream.insert(sender).send(Event::default().event("endpoint").data(endpoint)).unwrap();
            let events = futures_util::stream::poll_fn(move |context| {
                receiver.poll_recv(context).map(|event| event.map(Ok::<_, Infallible>))
            });
            return Sse::new(events).into_response();
        }
        (_, Some("initialize")) => {
            let info = json!({"name": "older", "version": "1"});
            json!({"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": info})
        }
        (_, Some("tools/list")) => {
            json!({"tools": [{"name": "do", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}}]})
        }
        (_, Some("tools/call")) => match message["params"]["arguments"]["what"].as_str() {
            Some("refuse") => return (StatusCode::BAD_GATEWAY, "not now").into_response(),
            Some("hang up") => {
                *stream = None;
                return StatusCode::ACCEPTED.into_response();
            }
            what => json!({"content": [{"type": "text", "text": what}]}),
        },
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let answer = format!("{:#}", json!({"jsonrpc": "2.0", "id": message["id"], "result": result}));
    stream.as_ref().unwrap().send(Event::default().data(answer)).unwrap();
    StatusCode::ACCEPTED.into_response()
}

#[tokio::test]
async fn it_is_found_out_or_declared_and_a_lost_stream_is_opened_again() {
    for kind in ["http", "sse"] {
        let site = older("/messages?session=1".into()).await;
        let script = calls(["数据", "refuse", "hang up", "again"].map(|what| ("mcp__o__do", json!({"what": what}))));
        let entry =
            json!({"type": kind, "url": format!("{}/sse", site.url), "headers": {"Authorization": "Bearer ${KEY}"}});
        let app = App::new(script).await.env("KEY", "own-key-0123").servers(json!({"o": entry}));
        assert_eq!(app.task("auto").await.outcomes(), ["ok", "error", "error", "ok"], "{kind}");
        assert_eq!([app.told("c0"), app.told("c3")], ["数据", "again"]);
        assert_has(app.told("c1"), &["502", "not now"]);
        assert_eq!(site.lines().contains(&"POST /sse".into()), kind == "http");
    }
}

#[tokio::test]
async fn its_key_goes_to_no_other_origin_and_a_wrong_one_is_named() {
    let other = Site::start(|_| StatusCode::ACCEPTED).await;
    let site = older(format!("{}/messages", other.url)).await;
    let entry =
        json!({"type": "sse", "url": format!("{}/sse", site.url), "headers": {"Authorization": "Bearer ${KEY}"}});
    let app = App::new(Script::new()).await.env("KEY", "own-key-0123").servers(json!({"o": entry}));
    app.tiller(&["connector", "test", "o"]).await.expect(1).says(&["no address of its own"]);
    assert!(other.lines().is_empty());
    app.env("KEY", "wrong-key").tiller(&["connector", "test", "o"]).await.expect(1).says(&["refused the key"]);
}
