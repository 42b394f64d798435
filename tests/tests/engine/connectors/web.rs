//! Pages, searches and the browser, under the host rules.

use axum::{
    Json,
    http::StatusCode,
    response::{Html, IntoResponse, Redirect},
};
use serde_json::json;
use tiller_tests::{App, Site};

use super::assert_has;
use crate::calls;

#[tokio::test]
async fn a_page_comes_as_markdown_and_every_redirect_meets_the_rules() {
    let other = Site::start(|_| "private").await;
    let away = other.url.clone();
    let site = Site::start(move |visit| match visit.path() {
        "/away" => Redirect::to(&away).into_response(),
        "/near" => Redirect::to("/page").into_response(),
        "/circle" => Redirect::to("/circle").into_response(),
        "/long" => "x".repeat(30_000).into_response(),
        "/zip" => ([("content-type", "application/zip")], "PK").into_response(),
        "/page" => {
            let page = b"<script>hidden()</script><h1>Caf\xe9</h1><a href='/menu'>Menu</a>".as_slice();
            ([("content-type", "text/html; charset=latin1")], page).into_response()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    });
    let site = site.await;
    let urls = ["near", "away", "circle", "long", "zip", "gone"].map(|path| format!("{}/{path}", site.url));
    let urls = urls.into_iter().chain([other.url.clone(), "file:///etc/hostname".into()]);
    let app = App::new(calls(urls.map(|url| ("web_fetch", json!({"url": url}))))).await;
    let ran = app.run(&["--task", "Go", "--allow-host", site.address()]).await.expect(0);
    assert_eq!(ran.outcomes(), ["ok", "error", "error", "ok", "error", "error", "denied", "error"]);
    assert_eq!(app.told("c0"), format!("{}/page\n\n# Café\n\n[Menu](/menu)", site.url));
    for (call, words) in
        [("c1", "is not allowed"), ("c2", "redirects more"), ("c3", "offset 24000"), ("c4", "not text"), ("c5", "404")]
    {
        assert_has(app.told(call), &[words]);
    }
    assert!(other.visits().is_empty());
}

#[tokio::test]
async fn each_engine_is_tried_in_order_until_one_has_results() {
    let hit = json!([{"title": "Tides", "url": "https://example.com/tides", "description": "High at noon"}]);
    let engines = ["searxng", "brave", "tavily", "exa", "openai", "anthropic"];
    let site = Site::start(move |visit| {
        let engine = visit.path().split('/').nth(1).unwrap();
        // Only the engine that the query names has an answer.
        if !format!("{}{}", visit.uri.query().unwrap_or_default(), visit.text()).contains(&format!("ask-{engine}")) {
            return if engine == "brave" {
                Json(json!({})).into_response()
            } else {
                StatusCode::TOO_MANY_REQUESTS.into_response()
            };
        }
        let answer = match engine {
            "brave" => json!({"web": {"results": hit}}),
            "openai" => json!({"output": [{"content": [{"text": "Noon.", "annotations": hit}]}]}),
            "anthropic" => json!({"content": [{"content": hit}, {"text": "Noon."}]}),
            _ => json!({"results": hit}),
        };
        Json(answer).into_response()
    });
    let site = site.await;
    let table = |kind| {
        format!("[[web.search]]\nkind = '{kind}'\nbase_url = '{}/{kind}'\napi_key_env = 'KEY'\nmodel = 'm'\n", site.url)
    };
    let searches = engines.iter().chain(&["nobody"]).map(|it| ("web_search", json!({"query": format!("ask-{it}")})));
    let app = App::new(calls(searches)).await.settings(&engines.map(table).concat()).env("KEY", "search-key-0123");
    let outputs =
        app.run(&["--task", "Go", "--allow-host", site.address()]).await.expect(0).each("tool_finished", "output");
    outputs[..6].iter().for_each(|output| assert_has(output, &["Tides\nhttps://example.com/tides"]));
    assert_has(&outputs[6], &["Searxng: it answered 429", "Brave: it has no results"]);

    let last: Vec<_> = site.visits().split_off(1 + 2 + 3 + 4 + 5 + 6);
    let headers = ["authorization", "x-subscription-token", "authorization", "x-api-key", "authorization", "x-api-key"];
    let has_key = last.iter().zip(headers).map(|(visit, header)| visit.header(header).ends_with("search-key-0123"));
    assert_eq!(has_key.collect::<Vec<_>>(), [false, true, true, true, true, true]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Chromium on the PATH")]
async fn the_browser_reads_fills_in_clicks_and_loads_nothing_from_other_hosts() {
    let other = Site::start(|_| "private").await;
    let form = format!(
        "<title>Shop</title><img src='{0}/pixel'><form action=/found><label>Name <input name=q></label>\
         <button>Find</button></form><script>document.body.append('Drawn by script')</script>",
        other.url
    );
    let away = other.url.clone();
    let site = Site::start(move |visit| match visit.path() {
        "/found" => Html(format!("Found {}", visit.uri.query().unwrap())).into_response(),
        "/away" => Redirect::to(&away).into_response(),
        _ => Html(form.clone()).into_response(),
    });
    let site = site.await;
    let steps = [
        json!({"action": "navigate", "url": site.url}),
        json!({"action": "fill", "element": 1, "text": "tea"}),
        json!({"action": "click", "element": 9}),
        json!({"action": "click", "element": 2}),
        json!({"action": "evaluate", "script": "const query = location.search; await Promise.resolve({query})"}),
        json!({"action": "evaluate", "script": "const query = 1; missing()"}),
        json!({"action": "evaluate", "script": "await fetch('/away', {mode: 'no-cors'})"}),
        json!({"action": "screenshot"}),
        json!({"action": "navigate", "url": format!("{}/away", site.url)}),
    ];
    // Chromium's own sandbox starts neither as root nor on many CI machines.
    let settings = "[web]\nbrowser = true\nbrowser_command = 'chromium --no-sandbox'";
    let app = App::new(calls(steps.map(|step| ("browser", step)))).await.settings(settings);
    app.run(&["--task", "Go", "--allow-host", site.address()]).await.expect(0);
    assert_has(app.told("c0"), &["Shop", "Drawn by script", "[1] input text \"Name\"", "[2] button \"Find\""]);
    assert_has(app.told("c2"), &["no element 9"]);
    assert_has(app.told("c3"), &["Found q=tea"]);
    assert_has(app.told("c4"), &[r#"{"query":"?q=tea"}"#]);
    assert_has(app.told("c5"), &["missing is not defined"]);
    assert_eq!(app.model.last_request().images(), 1);
    assert!(other.visits().is_empty());
}
