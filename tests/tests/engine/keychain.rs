//! Keys and sign-ins, against a real Secret Service on a bus of the test's own.

use std::{collections::HashMap, process::Stdio, sync::Arc};

use axum::{Json, Router, routing::post};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use reqwest::Url;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tiller_tests::{App, Ran, Running, Server, eventually, model::Script, text};
use tokio::{net::TcpListener, process::Child};

const KEY: &str = "sk-stored-0123456789";
const SETTINGS: &str = "providers.groq.base_url = '$URL'\ncatalog.refresh = false";

/// Its processes end when it is dropped.
pub struct Keychain {
    _daemon: Child,
    _bus: Running,
}

pub async fn with_keychain(app: App) -> (App, Keychain) {
    let (app, bus) = app.with_bus().await;

    app.write("../user/password", "for tests");
    let daemon = app
        .program("gnome-keyring-daemon")
        .args(["--foreground", "--unlock", "--components=secrets"])
        .stdin(std::fs::File::open(app.user_home().join("password")).unwrap())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("gnome-keyring is installed");
    eventually("the keychain answers", async || {
        app.tiller(&["secrets", "verify", "none"]).await.stderr.contains("has no secret")
    })
    .await;
    (app, Keychain { _daemon: daemon, _bus: bus })
}

/// With a line break, as a paste brings one.
pub async fn store(app: &App, name: &str, value: &str) -> Ran {
    let mut command = app.command(&["secrets", "store", name, "--from-env", "PASTED"]);
    Running::start(command.env("PASTED", format!("{value}\n"))).wait().await
}

async fn ask(app: &App, model: &str) -> Ran {
    app.run(&["--model", model, "--task", "Go"]).await
}

#[track_caller]
pub fn assert_in_no_file(app: &App, secret: &str) {
    assert_eq!(app.sh(&format!("grep -rlF {secret} .. || true")), "");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a keychain of its own")]
async fn a_stored_key_reaches_its_provider_and_no_file() {
    let script = Script::new().say(format!("Your key is {KEY}"));
    let (app, _keychain) = with_keychain(App::new(script).await.settings(SETTINGS)).await;
    let stored = store(&app, "groq", KEY).await.expect(0);
    assert_eq!(app.json(&["secrets", "list"]).await, json!(["groq"]));
    let verified = app.tiller(&["secrets", "verify"]).await.expect(0);

    let ran = ask(&app, "groq/m").await.expect(0);
    assert_eq!(app.model.request(0).header("authorization"), format!("Bearer {KEY}"));
    assert!(!format!("{stored:?}{verified:?}{ran:?}").contains(KEY));
    assert_in_no_file(&app, KEY);

    app.tiller(&["secrets", "remove", "groq"]).await.expect(0);
    app.tiller(&["secrets", "verify", "groq"]).await.expect(2);
    ask(&app, "groq/m").await.expect(1).says(&["has no key", "tiller secrets store groq"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a keychain of its own")]
async fn a_second_account_is_tested_stands_in_and_is_removed() {
    let script = Script::new().say("OK").fail(402, "Pay").say("Done");
    let (app, _keychain) = with_keychain(App::new(script).await.settings(SETTINGS)).await;
    store(&app, "groq", KEY).await.expect(0);
    let work = json!({"provider": "groq", "account": "work", "key": "sk-work-key\r\n"});
    app.api("account/save", work).await;
    app.tiller(&["provider", "test", "groq:work", "--model", "m"]).await.expect(0);
    ask(&app, "groq/m").await.expect(0);
    let keys = [0, 1, 2].map(|it| app.model.request(it).header("authorization").replace("Bearer ", ""));
    assert_eq!(keys, ["sk-work-key", KEY, "sk-work-key"]);

    app.api("account/remove", json!({"provider": "groq", "account": "work"})).await;
    assert_eq!(app.json(&["secrets", "list"]).await, json!(["groq"]));
    ask(&app, "groq:work/m").await.expect(2).says(&["no account"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a keychain of its own")]
async fn without_a_keychain_nothing_is_stored_and_a_variable_works() {
    let app = App::new(Script::new().say("Done")).await.settings(SETTINGS);
    store(&app, "groq", KEY).await.expect(1).says(&["keychain", "environment variable"]);
    assert_eq!(app.json(&["secrets", "list"]).await, json!([]));
    assert_in_no_file(&app, KEY);

    let app = app.env("GROQ_API_KEY", KEY);
    ask(&app, "groq/m").await.expect(0);
    assert!(app.tiller(&["doctor"]).await.expect(0).stdout.contains("keychain cannot be used"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a keychain of its own")]
async fn a_locked_keychain_is_named_and_a_variable_works() {
    let app = App::new(Script::new().say("Done")).await.settings(SETTINGS);
    let (app, _keychain) = with_keychain(app).await;
    store(&app, "groq", KEY).await.expect(0);
    app.sh("dbus-send --session --print-reply --dest=org.freedesktop.secrets /org/freedesktop/secrets \
         org.freedesktop.Secret.Service.Lock array:objpath:/org/freedesktop/secrets/collection/login");

    ask(&app, "groq/m").await.expect(1).says(&["keychain cannot be used", "environment variable"]);
    assert_eq!(app.model.count(), 0);
    ask(&app.env("GROQ_API_KEY", KEY), "groq/m").await.expect(0);
}

type Fields = HashMap<String, String>;

/// A server that grants sign-ins, and keeps what it was sent.
struct Authority {
    url: String,
    received: Arc<Mutex<Vec<Fields>>>,
}

impl Authority {
    /// `answers` are those of `/token`, in order.
    async fn start(answers: Vec<Value>) -> Self {
        let received = Arc::<Mutex<Vec<Fields>>>::default();
        let (forms, bodies) = (received.clone(), received.clone());
        let token = async move |body: String| {
            let form = Url::parse(&format!("form:?{body}")).unwrap().query_pairs().into_owned().collect();
            let mut forms = forms.lock();
            forms.push(form);
            Json(answers[forms.len() - 1].clone())
        };
        let key = async move |Json(body): Json<Fields>| {
            bodies.lock().push(body);
            Json(json!({"key": KEY}))
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let device = json!({"device_code": "d", "user_code": "ABCD", "verification_uri": url, "interval": 0});
        let router = Router::new()
            .route("/token", post(token))
            .route("/auth/keys", post(key))
            .route("/device", post(Json(device)));
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { url, received }
    }

    fn settings(&self, flow: &str) -> String {
        let url = &self.url;
        format!(
            "providers.p.base_url = '$URL'
            providers.p.oauth = {{ client_id = 'mine', token_url = '{url}/token', {flow}_url = '{url}/{flow}' }}"
        )
    }

    #[track_caller]
    fn assert_proved(&self, page: &Fields) {
        let sent = &self.received.lock()[0];
        let proof = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, sent["code_verifier"].as_bytes()));
        assert_eq!((&*sent["code"], &proof), ("granted", &page["code_challenge"]));
    }
}

/// The query of the page that the person is sent to.
async fn begin_sign_in(server: &Server, provider: &str) -> Fields {
    let prompt = server.call("account/sign_in", json!({"provider": provider})).await;
    Url::parse(&text(&prompt["url"])).unwrap().query_pairs().into_owned().collect()
}

async fn come_back(server: &Server, url: String) -> u16 {
    server.client.get(url).send().await.unwrap().status().as_u16()
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a keychain of its own")]
async fn a_sign_in_with_pkce_is_kept_and_refreshed_when_it_has_run_out_or_is_refused() {
    let tokens = [("access-one", 0), ("access-two", 3600), ("access-three", 3600)].map(
        |(token, life)| json!({"access_token": token, "refresh_token": format!("after-{token}"), "expires_in": life}),
    );
    let authority = Authority::start(tokens.into()).await;
    let app = App::new(Script::new().say("One").fail(401, "Revoked").say("Two")).await;
    let (app, _keychain) = with_keychain(app.settings(&authority.settings("authorize"))).await;
    ask(&app, "p/m").await.expect(1).says(&["tiller provider login p"]);

    let server = app.serve().await;
    let page = begin_sign_in(&server, "p").await;
    let back = |state: &str| format!("{}?code=granted&state={state}", page["redirect_uri"]);
    assert_eq!(come_back(&server, back("stale")).await, 400);
    assert_eq!(come_back(&server, back(&page["state"])).await, 200);
    server.call("account/finish_sign_in", json!({"provider": "p"})).await;
    authority.assert_proved(&page);

    ask(&app, "p/m").await.expect(0);
    ask(&app, "p/m").await.expect(0);
    let sent = [0, 1, 2].map(|it| app.model.request(it).header("authorization").to_owned());
    assert_eq!(sent, ["Bearer access-two", "Bearer access-two", "Bearer access-three"]);
    assert_eq!(authority.received.lock()[2]["refresh_token"], "after-access-two");
    assert_in_no_file(&app, "access-t");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a keychain of its own")]
async fn a_device_code_is_polled_until_the_person_decides() {
    let (pending, denied) = (json!({"error": "authorization_pending"}), json!({"error": "access_denied"}));
    let authority = Authority::start(vec![denied, pending, json!({"access_token": KEY})]).await;
    let app = App::new(Script::new().say("Done")).await.settings(&authority.settings("device"));
    let (app, _keychain) = with_keychain(app).await;
    app.tiller(&["provider", "login", "p"]).await.expect(1).says(&["access_denied"]);
    app.tiller(&["provider", "login", "p"]).await.expect(0).says(&["enter ABCD"]);
    ask(&app, "p/m").await.expect(0);
    assert_eq!(app.model.request(0).header("authorization"), format!("Bearer {KEY}"));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a keychain of its own")]
async fn openrouters_sign_in_is_traded_for_a_key() {
    let authority = Authority::start(Vec::new()).await;
    let settings = format!("providers.openrouter.base_url = '{}'", authority.url);
    let (app, _keychain) = with_keychain(App::new(Script::new()).await.settings(&settings)).await;
    let server = app.serve().await;
    let page = begin_sign_in(&server, "openrouter").await;
    assert!(!page.contains_key("client_id"));
    assert_eq!(come_back(&server, format!("{}?code=granted", page["callback_url"])).await, 200);
    server.call("account/finish_sign_in", json!({"provider": "openrouter"})).await;
    authority.assert_proved(&page);
    app.tiller(&["secrets", "verify", "openrouter", "--offline"]).await.expect(0);
}
