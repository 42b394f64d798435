//! `secrets verify`, against servers that stand in for providers and registries.

#![cfg(target_os = "linux")]

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use serde_json::{Value, json};
use tiller_tests::{App, Site, Visit, free_port, model::Script, text};

use crate::keychain::{Keychain, store, with_keychain};

const GOOD: &str = "good-key-0123456789";
const BAD: &str = "bad-key-9876543210";

/// Says `answer` to the good key. It quotes any other in its refusal, as real servers do.
fn guarded(visit: &Visit, answer: impl IntoResponse) -> Response {
    let key = [visit.header("authorization").trim_start_matches("Bearer "), visit.header("x-api-key")].concat();
    let refusal = Json(json!({"error": {"message": format!("Incorrect key {}", key.replace('-', "*"))}}));
    if key == GOOD { answer.into_response() } else { (StatusCode::UNAUTHORIZED, refusal).into_response() }
}

/// The site is the proxy too, so that nothing leaves this machine whatever Tiller does.
async fn app_with(site: &Site, settings: &str) -> (App, Keychain) {
    let app = App::new(Script::new()).await.env("HTTPS_PROXY", &site.url).env("HTTP_PROXY", &site.url);
    with_keychain(app.settings(settings)).await
}

/// The exit status, the verdict and the owner.
async fn verify(app: &App, name: &str, key: &str, more: &[&str]) -> (i32, String, Value) {
    store(app, name, key).await.expect(0);
    let ran = app.tiller(&[&["secrets", "verify", name, "--json"], more].concat()).await;
    assert!(!format!("{ran:?}").contains(&key[key.len() - 10..]), "{ran:?}");
    let all: Value = serde_json::from_str(&ran.stdout).unwrap();
    (ran.status.unwrap(), text(&all[0]["verdict"]), all[0]["owner"].clone())
}

fn accepted(owner: Value) -> (i32, String, Value) {
    (0, "accepted".into(), owner)
}

fn ownerless(status: i32, verdict: &str) -> (i32, String, Value) {
    (status, verdict.into(), Value::Null)
}

#[tokio::test]
async fn a_provider_names_the_owner_of_the_stored_key_or_refuses_it() {
    let site = Site::start(|visit| match visit.path() {
        "/openai/me" => guarded(visit, Json(json!({"id": "user-1", "email": "ada@example.com"}))),
        "/openrouter/key" => guarded(visit, Json(json!({"data": {"label": GOOD, "creator_user_id": "user_7"}}))),
        "/xai/api-key" => guarded(visit, Json(json!({"user_id": "", "team_id": "team-3"}))),
        "/anthropic/models" => guarded(visit, ([("anthropic-organization-id", "org-9")], Json(json!({"data": []})))),
        _ => StatusCode::NOT_FOUND.into_response(),
    });
    let site = site.await;
    let owners = [("openai", "ada@example.com"), ("openrouter", "user_7"), ("xai", "team-3"), ("anthropic", "org-9")];
    let settings = owners.map(|(id, _)| format!("providers.{id}.base_url = '{}/{id}'\n", site.url)).concat();
    let (app, _keychain) = app_with(&site, &(settings + "providers.openai.accounts.work = {}")).await;
    // The variable wins in a run, but it is not what is asked about.
    let app = app.env("OPENAI_API_KEY", GOOD);
    for (provider, owner) in owners {
        assert_eq!(verify(&app, provider, BAD, &[]).await, ownerless(3, "refused"), "{provider}");
        assert_eq!(verify(&app, provider, GOOD, &[]).await, accepted(owner.into()), "{provider}");
    }
    assert_eq!(verify(&app, "openai:work", BAD, &[]).await, ownerless(3, "refused"));
    let all = app.tiller(&["secrets", "verify"]).await.expect(3);
    all.prints(&[
        "`openai` belongs to ada@example.com at OpenAI.",
        "OpenAI refuses `openai:work` (HTTP 401)",
        "team-3",
    ]);
}

#[tokio::test]
async fn a_list_of_models_proves_a_key_only_if_it_needs_one() {
    let site = Site::start(|visit| match visit.path() {
        "/closed/models" => guarded(visit, Json(json!({"data": []}))),
        "/open/models" => Json(json!({"data": []})).into_response(),
        "/busy/models" => StatusCode::TOO_MANY_REQUESTS.into_response(),
        "/portal/models" => "<html>Sign in to the hotel's network</html>".into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    });
    let site = site.await;
    let cases = [
        ("groq", "closed", ownerless(0, "accepted")),
        // Gateways, whose keys must not go to the provider's own address for owners.
        ("huggingface", "closed", ownerless(0, "accepted")),
        ("openai", "closed", ownerless(0, "accepted")),
        ("own", "open", ownerless(0, "unchecked")),
        ("perplexity", "unlisted", ownerless(0, "unchecked")),
        ("mistral", "busy", ownerless(1, "unanswered")),
        ("together", "portal", ownerless(1, "unanswered")),
    ];
    let settings = cases.iter().map(|(id, path, _)| format!("providers.{id}.base_url = '{}/{path}'\n", site.url));
    let down = format!("providers.down.base_url = 'http://127.0.0.1:{}'", free_port());
    let (app, _keychain) = app_with(&site, &(settings.collect::<String>() + &down)).await;
    for (provider, _, expected) in cases {
        assert_eq!(verify(&app, provider, GOOD, &[]).await, expected, "{provider}");
    }
    assert_eq!(verify(&app, "groq", BAD, &[]).await, ownerless(3, "refused"));
    assert_eq!(verify(&app, "down", GOOD, &[]).await, ownerless(1, "unanswered"));
    app.tiller(&["secrets", "verify", "own"]).await.expect(0).prints(&["tiller provider test own"]);

    let asked = site.visits().len();
    app.tiller(&["secrets", "verify", "--offline"]).await.expect(0).prints(&["`groq` is in the keychain."]);
    assert_eq!(site.visits().len(), asked);
}

#[tokio::test]
async fn each_registry_is_asked_in_its_own_way_and_a_token_follows_no_redirect() {
    let elsewhere = Site::start(|_| "").await;
    let away = elsewhere.url.clone();
    let site = Site::start(move |visit| match visit.path() {
        "/user" | "/api/v1/user" => guarded(visit, Json(json!({"login": "ada"}))),
        "/api/v4/user" | "/-/whoami" => guarded(visit, Json(json!({"username": "ada"}))),
        "/moved/user" => Redirect::temporary(&away).into_response(),
        "/limited/user" => StatusCode::FORBIDDEN.into_response(),
        "/echo/user" => Json(json!({"login": GOOD})).into_response(),
        _ => Json(json!({})).into_response(),
    });
    let site = site.await;
    let (app, _keychain) = app_with(&site, "").await;
    for registry in ["github", "gitlab", "forgejo", "npm"] {
        let flags = ["--registry", registry, "--url", &site.url];
        assert_eq!(verify(&app, "work", GOOD, &flags).await, accepted("ada".into()), "{registry}");
        assert_eq!(verify(&app, "work", BAD, &flags).await, ownerless(3, "refused"), "{registry}");
    }
    for (path, status, verdict) in
        [("moved", 1, "unanswered"), ("limited", 1, "unanswered"), ("anyone", 1, "unanswered"), ("echo", 0, "accepted")]
    {
        let flags = ["--registry", "github", "--url", &format!("{}/{path}/", site.url)];
        assert_eq!(verify(&app, "work", GOOD, &flags).await, ownerless(status, verdict), "{path}");
    }
    assert!(elsewhere.visits().is_empty());
}

#[tokio::test]
async fn a_secret_whose_server_is_in_doubt_goes_nowhere() {
    let proxy = Site::start(|_| StatusCode::BAD_GATEWAY).await;
    let (app, _keychain) = app_with(&proxy, "").await;
    for (name, advice) in [
        ("gitlab", "--registry gitlab"),
        ("GitHub:work", "--registry github"),
        ("npm", "--registry npm"),
        ("pypi", "PyPI has no way"),
        ("crates.io", "crates.io has no way"),
        ("database", "nobody was asked"),
    ] {
        assert_eq!(verify(&app, name, GOOD, &[]).await, ownerless(0, "unchecked"));
        app.tiller(&["secrets", "verify", name]).await.expect(0).prints(&[advice]);
    }
    let in_the_clear = ["secrets", "verify", "gitlab", "--registry", "gitlab", "--url", "http://git.invalid"];
    app.tiller(&in_the_clear).await.expect(2).says(&["https://"]);
    app.tiller(&["secrets", "verify", "--registry", "github"]).await.expect(2);
    assert!(proxy.visits().is_empty());
}
