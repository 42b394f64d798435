//! Connections by programs that know of no proxy, to loopback servers of the test's own.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tiller_sandbox::{Command, HostVerdict, Refusal, local_server};
use tokio::{net::TcpListener, sync::mpsc};

use crate::support::{PATIENCE, World, eventually, port::free_port, until};

/// Sends back what it gets.
async fn echo_server() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (mut from, mut to) = client.into_split();
            tokio::spawn(async move { tokio::io::copy(&mut from, &mut to).await });
        }
    });
    address
}

fn ping(host: &str, port: u16) -> String {
    format!("exec 3<>/dev/tcp/{host}/{port} && echo ping >&3 && head -1 <&3")
}

/// Gives each connection the verdict, and notes what was asked.
fn answer(world: &World, verdict: HostVerdict) -> Arc<Mutex<Vec<(String, u16)>>> {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let noted = asked.clone();
    world.decide(move |host, port| {
        noted.lock().push((host, port));
        std::future::ready(verdict.clone())
    });
    asked
}

#[tokio::test]
async fn an_allowed_port_works_for_every_kind_of_client() {
    let (world, port) = (World::new(), echo_server().await.port());
    let (runner, asked) = (world.confined(), answer(&world, HostVerdict::AllowNamed));
    let python = |connect: &str| {
        let check =
            format!("s.send(b'ping\\n'); print(s.recv(9).decode(), end=''); assert s.getpeername()[1] == {port}");
        format!("python3 -c \"from socket import *; {connect}; {check}\"")
    };
    let node = format!(
        "let left = 40; for (let i = 0; i < 40; i++) require('net').connect({port}, 'localhost').end('ping\\n') \
         .on('data', data => --left || process.stdout.write(data))"
    );
    let clients = [
        ping("localhost", port),
        ping("0.0.0.0", port),
        python(&format!("s = create_connection(('127.0.0.1', {port}), timeout=99)")),
        python(&format!("s = socket(AF_INET6); s.connect(('::ffff:127.0.0.1', {port}))")),
        format!("node -e \"{node}\""),
    ];
    for client in clients {
        assert_eq!(world.ok(&runner, &client).await, "ping\n", "{client}");
    }
    assert!(asked.lock().iter().all(|asked| *asked == ("127.0.0.1".into(), port)));
    assert!(runner.ports().await.is_empty());
}

#[tokio::test]
async fn a_refused_port_hears_nothing_and_a_closed_one_asks_nothing() {
    let world = World::new();
    let (runner, asked) = (world.confined(), answer(&world, HostVerdict::Refuse("No.".into())));
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap();
    let ran = world.run(&runner, &ping("127.0.0.1", address.port())).await;
    assert!(ran.output.contains("Permission denied") && server.accept().is_err(), "{ran:?}");
    assert_eq!(ran.refusals, [Refusal::Connection { target: address.to_string(), why: "No.".into() }]);

    drop(server);
    asked.lock().clear();
    let ran = world.run(&runner, &ping("127.0.0.1", address.port())).await;
    assert!(ran.output.contains("Connection refused") && ran.refusals.is_empty() && asked.lock().is_empty());
}

#[tokio::test]
async fn a_name_is_judged_as_that_name_and_is_not_looked_up_before() {
    let (world, server) = (World::new(), echo_server().await);
    let (runner, asked) = (world.confined(), answer(&world, HostVerdict::Redirect(server)));
    assert!(world.ok(&runner, "getent hosts unused.example.test").await.starts_with("127."));
    world.fails(&runner, "getent hosts nowhere.invalid").await;
    assert_eq!(*asked.lock(), []);
    for host in ["DB.example.test", "192.0.2.1"] {
        assert_eq!(world.ok(&runner, &ping(host, 22)).await, "ping\n");
        assert_eq!(asked.lock().pop(), Some((host.to_lowercase(), 22)));
    }
}

#[tokio::test]
async fn each_connection_is_judged_for_the_command_that_made_it() {
    let (world, port) = (World::new(), echo_server().await.port());
    let runner = world.confined();
    let refusing = |why: &'static str, line: &str| {
        let decide = Arc::new(move |_, _| Box::pin(async move { HostVerdict::Refuse(why.into()) }) as _);
        Command::new(line, &world.workspace).deciding(decide)
    };
    let connect = format!("curl -s http://proxied.example.test; {}", ping("localhost", port));
    let job = runner.spawn(refusing("job", &format!("until test -e go; do sleep .01; done; {connect}"))).await.unwrap();
    let later = runner.run(refusing("later", "touch go"), PATIENCE).await.unwrap();
    let refused = |target: String| Refusal::Connection { target, why: "job".into() };
    let targets = ["proxied.example.test:80".into(), format!("127.0.0.1:{port}")];
    assert_eq!((job.collect(PATIENCE).await.refusals, later.refusals), (targets.map(refused).into(), vec![]));
}

#[tokio::test]
async fn the_clock_stands_still_while_a_connection_waits() {
    let (world, port) = (World::new(), echo_server().await.port());
    let (ask, mut questions) = mpsc::unbounded_channel();
    world.decide(move |_, _| {
        let (answer, verdict) = tokio::sync::oneshot::channel();
        ask.send(answer).unwrap();
        async { verdict.await.unwrap() }
    });
    let process = world.spawn(&world.confined(), &ping("localhost", port)).await;
    let answer = questions.recv().await.unwrap();
    let mut timeout = std::pin::pin!(process.monitor().timeout(Duration::ZERO));
    assert!(tokio::time::timeout(Duration::from_millis(50), &mut timeout).await.is_err());
    answer.send(HostVerdict::AllowNamed).unwrap();
    tokio::time::timeout(PATIENCE, timeout).await.unwrap();
}

#[tokio::test]
async fn an_opened_port_is_free_whenever_its_server_is_down() {
    let (world, port) = (World::new(), free_port());
    let (runner, asked) = (world.confined(), answer(&world, HostVerdict::AllowNamed));
    let serve = format!("python3 -um http.server --bind 127.0.0.1 {port}");
    let mut server = world.spawn(&runner, &serve).await;
    until(&mut server, "Serving").await;
    let address = runner.forward(port).await.unwrap();
    assert_eq!(address.port(), port);
    assert!(world.ok(&runner, &format!("curl -s --noproxy '' {address}")).await.contains("README"));

    server.collect(Duration::ZERO).await;
    drop(std::net::TcpListener::bind(address).unwrap());
    world.fails(&runner, &format!("curl -s {address}")).await;
    assert_eq!(*asked.lock(), []);

    let _again = world.spawn(&runner, &serve).await;
    eventually(async || world.run(&world.unconfined(), &format!("curl -s {address}")).await.exit.success()).await;
}

#[tokio::test]
async fn a_server_outside_is_known_by_its_program_and_its_runner() {
    let (world, port) = (World::new(), free_port());
    assert_eq!(local_server(port).await, None);
    let (runner, other) = (world.unconfined(), world.unconfined());
    let mut server = world.spawn(&runner, &format!("python3 -um http.server {port} --bind 127.0.0.1")).await;
    until(&mut server, "Serving").await;
    other.warm_up().await.unwrap();
    assert!(local_server(port).await.unwrap().program.unwrap().starts_with("python"));
    assert_eq!((runner.ports().await, other.ports().await), (vec![port], vec![]));
}
