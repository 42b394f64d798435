//! Hosts and ports, with loopback servers of the test's own.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};
use tiller_tests::{App, Server, model::Script, text};
use tokio::net::TcpListener;

use crate::{calls, command, commands};

/// Answers `hello`, and counts its visits.
struct Site {
    address: String,
    visits: Arc<AtomicUsize>,
}

impl Site {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = Self { address: listener.local_addr().unwrap().to_string(), visits: Arc::default() };
        let visits = site.visits.clone();
        let greet = move || {
            visits.fetch_add(1, Ordering::SeqCst);
            async { "hello" }
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(greet)).into_future());
        site
    }

    /// Curl would keep a loopback address away from the proxy.
    fn fetch(&self) -> String {
        format!("curl -sS --fail-with-body --noproxy '' http://{}/", self.address)
    }

    /// As the person's package mirror, it is asked about like a host on the internet.
    async fn mirrored(&self, script: Script) -> App {
        App::new(script).await.env("PIP_INDEX_URL", &format!("http://{}/simple", self.address))
    }

    fn visits(&self) -> usize {
        self.visits.load(Ordering::SeqCst)
    }
}

async fn questions(server: &Server, session: &str) -> usize {
    server.events(session).await.iter().filter(|it| it["type"] == "approval_requested").count()
}

#[tokio::test]
async fn once_holds_for_all_connections_of_one_command() {
    let site = Site::start().await;
    let fetch = site.fetch();
    let app = site.mirrored(commands(&[&format!("{fetch} & {fetch}; wait; {fetch}"), &fetch])).await;
    let mut run = app.start(&["--task", "Go", "--on-ask", "wait"]);
    let asked = run.until("approval_requested").await;
    assert_eq!(asked["always"], json!([{"kind": "host", "text": "@registries"}]));
    assert_eq!(site.visits(), 0);
    app.tiller(&["approve", &text(&asked["approval"])]).await.expect(0);
    let again = text(&run.until("approval_requested").await["approval"]);
    app.tiller(&["deny", &again, "--reason", "Use the vendored copy"]).await.expect(0);
    assert_eq!(run.wait().await.expect(0).outcomes(), ["ok", "error"]);
    assert_eq!((app.told("c0"), site.visits()), ("hello".repeat(3), 3));
    assert!(app.told("c1").contains("Use the vendored copy"));
    assert_eq!(app.json(&["rule", "list"]).await, json!([]));
}

#[tokio::test]
async fn always_holds_for_the_session_or_for_the_workspace() {
    let site = Site::start().await;
    let app = site.mirrored(Script::new()).await;
    let server = app.serve().await;
    for always in [Some("session"), Some("workspace"), None] {
        // The second goes straight to the mirror, as pip does.
        app.model.then(commands(&[&site.fetch(), &format!("curl -sS {}", site.address)]));
        let session = server.begin("auto", "Go").await;
        if always.is_some() {
            server.answer(&session, json!({"kind": "allow", "always": always})).await;
        }
        server.until(&session, "done").await;
        assert_eq!(questions(&server, &session).await, usize::from(always.is_some()));
    }
    assert_eq!(site.visits(), 6);
}

#[tokio::test]
async fn one_answer_covers_every_registry() {
    let (npm, pip) = (Site::start().await, Site::start().await);
    let both = format!("{}; {}", pip.fetch(), npm.fetch());
    for flags in [&[][..], &["--session"]] {
        let lines = if flags.is_empty() { vec![both.clone()] } else { vec![pip.fetch(), npm.fetch()] };
        let app = pip.mirrored(commands(&lines.iter().map(String::as_str).collect::<Vec<_>>())).await;
        let app = app.env("npm_config_registry", &format!("http://{}/", npm.address));
        let mut run = app.start(&["--task", "Go", "--on-ask", "wait"]);
        let approval = text(&run.until("approval_requested").await["approval"]);
        app.tiller(&[&["approve", &approval], flags].concat()).await.expect(0);
        run.wait().await.expect(0);
        assert_eq!(
            app.json(&["audit", "--search", &npm.address]).await.as_array().unwrap().last().unwrap()["decision"],
            "allow"
        );
    }
    assert_eq!((pip.visits(), npm.visits()), (2, 2));
}

#[tokio::test]
async fn with_nobody_there_a_new_host_stops_the_run_until_it_is_allowed() {
    let site = Site::start().await;
    let app = site.mirrored(commands(&[&site.fetch(), &site.fetch()])).await;
    let asked = app.run(&["--task", "Go"]).await.expect(3);
    assert_eq!(site.visits(), 0);
    app.tiller(&["approve", &asked.approval()]).await.expect(0);
    app.run(&["--resume", &asked.session()]).await.expect(0);
    assert!(app.told("c0").contains("Run it again"), "{}", app.told("c0"));
    assert_eq!(app.told("c1"), "hello");
}

#[tokio::test]
async fn a_loopback_server_is_reached_unasked_only_if_allow_host_names_it() {
    let (named, other) = (Site::start().await, Site::start().await);
    let direct = format!("curl -sS {}", other.address);
    let app = App::new(commands(&[&named.fetch(), &other.fetch(), &direct])).await;
    let ran = app.run(&["--task", "Go", "--allow-host", &named.address, "--on-ask", "deny"]).await.expect(0);
    assert_eq!(ran.outcomes(), ["ok", "error", "error"]);
    assert!(app.told("c1").contains("Tiller refused") && other.visits() == 0);

    let audit = app.json(&["audit", "--search", "network"]).await;
    let row = |it: &Value| ["subject", "decision", "by"].map(|field| text(&it[field])).join(" ");
    assert_eq!(
        audit.as_array().unwrap().iter().map(row).collect::<Vec<_>>(),
        [
            format!("{} allow rule", named.address),
            format!("{} ask mode", other.address),
            format!("{} deny unattended", other.address),
            format!("{} ask mode", other.address),
            format!("{} deny unattended", other.address),
        ]
    );
    app.run(&["--task", "Go", "--allow-host", "http://a/b"]).await.expect(2).says(&["not a host"]);
}

#[tokio::test]
async fn plan_mode_and_a_deny_rule_beat_allow_host() {
    let site = Site::start().await;
    for mode in ["plan", "auto"] {
        let app = App::new(commands(&[&site.fetch()])).await;
        if mode == "auto" {
            app.tiller(&["rule", "deny", "host", "127.0.0.1"]).await.expect(0);
        }
        app.run(&["--task", "Go", "--mode", mode, "--allow-host", &site.address]).await.expect(0);
        assert!(app.told("c0").contains("Tiller refused") && site.visits() == 0, "{mode}");
    }
}

#[tokio::test]
async fn a_server_in_the_sandbox_is_reached_by_later_commands_and_by_the_person() {
    let serve = "node -e \"require('http').createServer((_, r) => r.end('inside')).listen(4173)\"";
    let app = App::new(calls([
        ("shell", json!({"command": serve, "background": true})),
        ("shell", command("until curl -s localhost:4173; do sleep .1; done")),
    ]));
    let app = app.await;
    let server = app.serve().await;
    let session = server.begin("auto", "Go").await;
    server.until(&session, "done").await;
    assert_eq!(app.told("c1"), "inside");
    assert_eq!(server.call("port/list", json!({"session": session})).await, json!([4173]));
    let url = text(&server.call("port/open", json!({"session": session, "port": 4173})).await);
    assert_eq!(server.client.get(url).send().await.unwrap().text().await.unwrap(), "inside");
}
