//! This machine's services, played by loopback servers of the test's own, and a session's servers.

use serde_json::json;
use tiller_tests::{App, free_port, text};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::{calls, command, commands};

/// Says `ready` to each client, in no protocol at all.
async fn service() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            client.write_all(b"ready").await.ok();
        }
    });
    port
}

fn client(port: u16) -> String {
    format!("cat </dev/tcp/localhost/{port}")
}

fn server(port: u16) -> String {
    format!("node -e \"require('http').createServer((_, r) => r.end('served')).listen({port}, '127.0.0.1')\"")
}

fn visitor(port: u16) -> String {
    format!("until curl -s localhost:{port}; do sleep .05; done")
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn the_first_connection_asks_and_names_the_port_its_program_and_the_command() {
    let port = service().await;
    let twice = format!("{0}; {0}", client(port));
    let app = App::new(commands(&[&twice, &client(port), &client(port)])).await;
    let mut run = app.start(&["--task", "Go", "--on-ask", "wait"]);
    let asked = run.until("approval_requested").await;
    let program = std::fs::read_to_string("/proc/self/comm").unwrap();
    for part in [&format!("port {port}"), program.trim(), &twice] {
        assert!(text(&asked["reason"]).contains(part), "{asked}");
    }
    assert_eq!(asked["always"], json!([{"kind": "port", "text": port.to_string()}]));
    app.tiller(&["approve", &text(&asked["approval"])]).await.expect(0);

    let again = text(&run.until("approval_requested").await["approval"]);
    app.tiller(&["approve", &again, "--session", "--always"]).await.expect(2);
    app.tiller(&["approve", &again, "--session"]).await.expect(0);
    run.wait().await.expect(0);
    assert_eq!(["c0", "c1", "c2"].map(|call| app.told(call)), ["readyready", "ready", "ready"]);
    assert_eq!(app.json(&["rule", "list"]).await[0]["scope"]["kind"], "session");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_command_that_waits_for_a_service_is_asked_about_once_it_listens() {
    let port = free_port();
    let waits = format!("for try in 1 2 3; do {0}; done; touch tried; until {0}; do sleep .05; done", client(port));
    let app = App::new(commands(&[&waits])).await;
    let mut run = app.start(&["--task", "Go", "--on-ask", "wait"]);
    tiller_tests::eventually("the closed port was tried", async || app.exists("tried")).await;
    let listener = TcpListener::bind(("127.0.0.1", port)).await.unwrap();
    let asked = run.until("approval_requested").await;
    app.tiller(&["approve", &text(&asked["approval"])]).await.expect(0);
    listener.accept().await.unwrap().0.write_all(b"ready").await.unwrap();
    run.wait().await.expect(0);
    assert!(app.told("c0").contains("ready"), "{}", app.told("c0"));
    // However often it was tried, the closed port is in the audit once for each of its addresses.
    assert!(app.json(&["audit", "--decision", "deny"]).await.as_array().unwrap().len() <= 2);
}

#[tokio::test]
async fn a_flag_or_a_rule_opens_its_port_and_no_other() {
    let (port, other) = (service().await, service().await);
    let (number, host) = (port.to_string(), format!("localhost:{port}"));
    for (flags, rule) in
        [(&["--allow-port", &number][..], None), (&["--allow-host", &host], None), (&[], Some(&number))]
    {
        let app = App::new(commands(&[&client(port), &format!("{} 2>&1 | tail -0", client(other))])).await;
        if let Some(rule) = rule {
            app.tiller(&["rule", "allow", "port", rule]).await.expect(0);
        }
        app.run(&[&["--task", "Go", "--on-ask", "deny"], flags].concat()).await.expect(0);
        assert_eq!(app.told("c0"), "ready");
        assert!(app.told("c1").contains(&format!("refused the connection to 127.0.0.1:{other}")), "{}", app.told("c1"));
    }
}

#[tokio::test]
async fn what_is_no_port_is_refused() {
    let app = App::new(commands(&[])).await;
    app.run(&["--task", "Go", "--allow-port", "0"]).await.expect(2).says(&["from 1 to 65535"]);
    app.run(&["--task", "Go", "--allow-port", "70000"]).await.expect(2);
    app.tiller(&["rule", "allow", "port", "postgres"]).await.expect(2).says(&["such as `5432`"]);
}

#[tokio::test]
async fn with_nobody_there_a_port_stops_the_run_until_it_is_allowed() {
    let port = service().await;
    let app = App::new(commands(&[&client(port), &client(port)])).await;
    let asked = app.run(&["--task", "Go"]).await.expect(3);
    app.tiller(&["approve", &asked.approval()]).await.expect(0);
    app.run(&["--resume", &asked.session()]).await.expect(0);
    assert_eq!(app.told("c1"), "ready");
}

#[tokio::test]
async fn the_time_that_the_person_takes_is_not_the_commands() {
    let port = service().await;
    let app = App::new(calls([("shell", json!({"command": client(port), "timeout_ms": 2000}))])).await;
    let mut run = app.start(&["--task", "Go", "--on-ask", "wait"]);
    let asked = run.until("approval_requested").await;
    tokio::time::sleep(std::time::Duration::from_millis(2500)).await;
    app.tiller(&["approve", &text(&asked["approval"])]).await.expect(0);
    assert_eq!(run.wait().await.expect(0).outcomes(), ["ok"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn a_job_is_asked_about_by_its_own_line_once_for_its_life() {
    let port = service().await;
    let job =
        format!("for turn in 1 2; do until test -e go$turn; do sleep .02; done; {} > got$turn; done", client(port));
    let prompt = |turn| command(&format!("touch go{turn}; until test -s got{turn}; do sleep .02; done; cat got{turn}"));
    let app = App::new(calls([
        ("shell", json!({"command": job, "background": true})),
        ("shell", prompt(1)),
        ("shell", prompt(2)),
    ]));
    let app = app.await;
    let mut run = app.start(&["--task", "Go", "--on-ask", "wait"]);
    let asked = run.until("approval_requested").await;
    assert!(text(&asked["reason"]).contains("for turn in"), "{asked}");
    app.tiller(&["approve", &text(&asked["approval"])]).await.expect(0);
    run.wait().await.expect(0);
    assert_eq!(["c1", "c2"].map(|call| app.told(call)), ["ready"; 2]);
}

#[tokio::test]
async fn an_approved_unconfined_jobs_port_is_reached_with_no_further_question() {
    let port = free_port();
    let serve = json!({"command": server(port), "background": true, "unconfined": "It needs the display"});
    let app = App::new(calls([("shell", serve), ("shell", command(&visitor(port)))])).await;
    let mut run = app.start(&["--task", "Go", "--on-ask", "wait"]);
    app.tiller(&["approve", &text(&run.until("approval_requested").await["approval"])]).await.expect(0);
    run.wait().await.expect(0);
    assert_eq!(app.told("c1"), "served");
}

#[tokio::test]
async fn under_run_a_confined_server_is_open_to_the_person_until_it_stops() {
    let port = free_port();
    let app = App::new(calls([
        ("shell", json!({"command": server(port), "background": true})),
        ("shell", command("until test -e seen; do sleep .02; done")),
        ("job", json!({"action": "stop", "job": 1})),
        ("shell", command("until test -e freed; do sleep .02; done")),
    ]));
    let app = app.await;
    let mut run = app.start(&["--task", "Go"]);
    let url = format!("http://127.0.0.1:{port}/");
    while !text(&run.until("notice").await["text"]).ends_with(&url) {}
    assert_eq!(app.sh(&format!("curl -s {url}")), "served");
    app.write("seen", "");
    while !run.until("tool_started").await["input"].to_string().contains("freed") {}
    TcpListener::bind(("127.0.0.1", port)).await.unwrap();
    app.write("freed", "");
    run.wait().await.expect(0);
}

#[tokio::test]
async fn a_web_tool_reaches_the_sessions_own_server_and_asks_for_no_other() {
    let (port, other) = (free_port(), service().await);
    let fetch = |port| ("web_fetch", json!({"url": format!("http://localhost:{port}/")}));
    let app = App::new(calls([
        ("shell", json!({"command": server(port), "background": true})),
        ("shell", command(&visitor(port))),
        fetch(port),
        fetch(other),
    ]));
    let app = app.await;
    assert_eq!(app.run(&["--task", "Go"]).await.expect(0).outcomes(), ["ok", "ok", "ok", "denied"]);
    assert!(app.told("c2").ends_with("served") && app.told("c3").contains("--allow-port"));
}

#[tokio::test]
async fn a_real_client_talks_to_an_allowed_service() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let app = App::new(commands(&[&format!("redis-cli -p {port} ping")])).await;
    let run = app.start(&["--task", "Go", "--allow-port", &port]);
    let (mut client, _) = listener.accept().await.unwrap();
    let mut request = [0; 14];
    client.read_exact(&mut request).await.unwrap();
    assert_eq!(&request, b"*1\r\n$4\r\nping\r\n");
    client.write_all(b"+PONG\r\n").await.unwrap();
    run.wait().await.expect(0);
    assert_eq!(app.told("c0"), "PONG\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Chromium on the PATH")]
async fn a_browser_opens_the_sessions_server_with_no_question() {
    let port = free_port();
    let as_root = "$(test $(id -u) = 0 && echo --no-sandbox)";
    let browse =
        format!("chromium --headless {as_root} --user-data-dir=/tmp/p --dump-dom http://localhost:{port} 2>&-");
    let app = App::new(calls([
        ("shell", json!({"command": server(port), "background": true})),
        ("shell", command(&visitor(port))),
        ("shell", command(&browse)),
    ]));
    let app = app.await;
    app.run(&["--task", "Go"]).await.expect(0);
    assert!(app.told("c2").contains(">served</pre>"), "{}", app.told("c2"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn where_a_container_has_taken_the_listener_a_port_still_asks_and_no_socket_is_reached() {
    use tiller_tests::{Running, peer};

    let (port, other) = (service().await, service().await);
    let socket = "curl -sm 1 --unix-socket host.sock http://localhost";
    let app = App::new(commands(&[&client(port), &client(other), socket])).await;
    let hosts = std::os::unix::net::UnixListener::bind(app.path("host.sock")).unwrap();
    hosts.set_nonblocking(true).unwrap();

    let tiller = app.run_command(&["--task", "Go", "--allow-port", &port.to_string(), "--on-ask", "deny"]);
    let mut outer = app.program("python3");
    outer.arg(peer("take_listener")).arg(tiller.as_std().get_program()).args(tiller.as_std().get_args());
    Running::start(&mut outer).wait().await.expect(0);
    assert_eq!(app.told("c0"), "ready");
    let refused = app.told("c1");
    assert!(refused.contains(&format!("refused the connection to 127.0.0.1:{other}")) && !refused.contains("ready"));
    assert!(hosts.accept().is_err());
}
