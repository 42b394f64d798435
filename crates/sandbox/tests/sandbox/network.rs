//! The proxy and forwarded ports, against loopback servers of the test's own.

use std::sync::Arc;

use parking_lot::Mutex;
use tiller_sandbox::{Environment, HostVerdict, Runner};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::{mpsc, oneshot},
};

use crate::support::{CANARY, PATIENCE, World, eventually, until};

/// Curl would keep loopback addresses away from the proxy.
const CURL: &str = "curl -sS --noproxy ''";

/// Answers `hello`. It plays a further proxy too, by answering itself inside any tunnel.
struct Server {
    port: u16,
    heard: Arc<Mutex<String>>,
}

impl Server {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), heard: Arc::default() };
        let heard = server.heard.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(Self::answer(BufReader::new(client), heard.clone()));
            }
        });
        server
    }

    async fn answer(mut client: BufReader<TcpStream>, heard: Arc<Mutex<String>>) -> std::io::Result<()> {
        if client.fill_buf().await?.starts_with(&[5]) {
            for reply in [&[5, 2][..], &[1, 0], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                let mut message = Vec::with_capacity(1024);
                client.read_buf(&mut message).await?;
                heard.lock().push_str(&String::from_utf8_lossy(&message));
                client.write_all(reply).await?;
            }
        }
        loop {
            let mut request = String::new();
            while client.read_line(&mut request).await? > 2 {}
            // A test's body ends in a line `end`.
            while request.starts_with("POST")
                && !request.ends_with("end\n")
                && client.read_line(&mut request).await? > 0
            {}
            heard.lock().push_str(&request);
            if !request.starts_with("CONNECT") {
                client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello").await?;
                client.shutdown().await?;
                let mut rest = String::new();
                client.read_to_string(&mut rest).await?;
                heard.lock().push_str(&rest);
                return Ok(());
            }
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        }
    }

    fn heard(&self) -> String {
        self.heard.lock().clone()
    }
}

fn always(verdict: HostVerdict, world: &World, environment: Environment) -> Runner {
    world.decide(move |_, _| std::future::ready(verdict.clone()));
    Runner::new(environment, Some(world.policy()))
}

type Question = (String, u16, oneshot::Sender<HostVerdict>);

fn asking(world: &World) -> (Runner, mpsc::UnboundedReceiver<Question>) {
    let (ask, questions) = mpsc::unbounded_channel();
    world.decide(move |host, port| {
        let (answer, verdict) = oneshot::channel();
        ask.send((host, port, answer)).unwrap();
        async { verdict.await.unwrap() }
    });
    (world.confined(), questions)
}

#[tokio::test]
async fn a_connection_is_held_until_the_answer() {
    let (world, server) = (World::new(), Server::start().await);
    let (runner, mut questions) = asking(&world);
    for way in ["", "--proxytunnel"] {
        server.heard.lock().clear();
        let process = world.spawn(&runner, &format!("{CURL} {way} http://LocalHost:{}/a?b", server.port)).await;
        let (host, port, answer) = questions.recv().await.unwrap();
        assert_eq!((host.as_str(), port), ("localhost", server.port));
        assert_eq!(world.ok(&runner, "echo meanwhile").await, "meanwhile\n");
        assert_eq!(server.heard(), "");
        answer.send(HostVerdict::AllowNamed).unwrap();
        assert_eq!(process.collect(PATIENCE).await.output, "hello");
        assert!(server.heard().starts_with("GET /a?b HTTP/1.1") && !server.heard().contains("Proxy-"));
    }
}

#[tokio::test]
async fn a_question_is_withdrawn_when_its_command_hangs_up() {
    let (world, server) = (World::new(), Server::start().await);
    let (runner, mut questions) = asking(&world);
    let process = world.spawn(&runner, &format!("{CURL} http://localhost:{}", server.port)).await;
    let (.., mut answer) = questions.recv().await.unwrap();
    process.stop();
    tokio::time::timeout(PATIENCE, answer.closed()).await.unwrap();
}

#[tokio::test]
async fn a_refusal_carries_its_reason() {
    let (world, server) = (World::new(), Server::start().await);
    let runner = always(HostVerdict::Refuse("not\r\ntoday".into()), &world, world.environment());
    let line = format!("set -o pipefail; {CURL} -i http://localhost:{} | cat -v", server.port);
    let output = world.ok(&runner, &line).await;
    assert!(output.starts_with("HTTP/1.1 403") && output.ends_with("not^M\ntoday\n"), "{output}");
    assert_eq!(server.heard(), "");
}

#[tokio::test]
async fn a_loopback_server_that_was_not_named_is_not_reached() {
    let (world, server) = (World::new(), Server::start().await);
    let runner = always(HostVerdict::Allow, &world, world.environment());
    assert!(world.ok(&runner, &format!("{CURL} http://localhost:{}", server.port)).await.contains("private address"));
    assert_eq!(server.heard(), "");
}

#[tokio::test]
async fn bodies_arrive_whole_and_a_second_request_does_not() {
    let (world, server) = (World::new(), Server::start().await);
    let runner = always(HostVerdict::AllowNamed, &world, world.environment());
    let address = format!("http://127.0.0.1:{}", server.port);
    for framing in ["", "-H 'Transfer-Encoding: chunked'"] {
        server.heard.lock().clear();
        world.ok(&runner, &format!("(seq 9000; echo end) | {CURL} {framing} --data-binary @- {address}")).await;
        assert!(server.heard().contains("8999\n9000\nend\n"), "{framing}");
    }
    let send = |text: &str| format!("exec 3<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; printf '{text}' >&3; cat <&3");
    let two = format!(r"GET {address}/one HTTP/1.1\r\nHost: other\r\n\r\nGET {address}/two HTTP/1.1\r\n\r\n");
    assert!(world.ok(&runner, &send(&two)).await.ends_with("hello"));
    assert!(!server.heard().contains("/two") && !server.heard().contains("other"));
    // With both lengths passed on, the next proxy might see a second request where this one sees a body.
    let both = r"Content-Length: 1\r\nTransfer-Encoding: chunked";
    server.heard.lock().clear();
    world.ok(&runner, &send(&format!(r"POST {address} HTTP/1.1\r\n{both}\r\n\r\n4\r\nend\n\r\n0\r\n\r\n"))).await;
    assert!(server.heard().contains("chunked") && !server.heard().to_lowercase().contains("content-length"));
    let two_lengths = format!(r"POST {address} HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n");
    for bad in [r"nonsense\r\n\r\n", r"GET / HTTP/1.1\r\n\r\n", r"CONNECT :: HTTP/1.1\r\n\r\n", &two_lengths] {
        assert!(world.ok(&runner, &send(bad)).await.starts_with("HTTP/1.1 400"), "{bad}");
    }
}

#[tokio::test]
async fn an_early_answer_reaches_a_command_that_is_still_sending() {
    let (world, server) = (World::new(), Server::start().await);
    let runner = always(HostVerdict::AllowNamed, &world, world.environment());
    let head = format!(r"PUT http://127.0.0.1:{} HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n", server.port);
    let upload = format!("printf '{head}' >&3; cat <&3; head -c 1000000 /dev/zero >&3");
    let output = world.ok(&runner, &format!("exec 3<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; {upload}")).await;
    assert!(output.ends_with("hello"), "{output}");
}

/// A documentation address, which needs no lookup. Only the test's own proxy ever hears of it.
const FAR: &str = "192.0.2.1";

#[tokio::test]
async fn it_goes_on_through_the_persons_proxy_and_keeps_its_password() {
    let world = World::new();
    let cases = [
        ("http", "", format!("GET http://{FAR}/x HTTP/1.1"), "Basic bWU6cEBzcw=="),
        ("http", "--proxytunnel", format!("CONNECT {FAR}:80 HTTP/1.1"), "Basic bWU6cEBzcw=="),
        ("socks5h", "", FAR.into(), "me\u{4}p@ss"),
    ];
    for (scheme, way, request, login) in cases {
        let theirs = Server::start().await;
        let environment =
            world.environment().with("ALL_PROXY", format!("{scheme}://me:p%40ss@127.0.0.1:{}", theirs.port));
        let runner = always(HostVerdict::Allow, &world, environment);
        assert_eq!(world.ok(&runner, &format!("{CURL} {way} http://{FAR}/x")).await, "hello");
        assert!(theirs.heard().contains(&request) && theirs.heard().contains(login), "{}", theirs.heard());
        assert!(!world.ok(&runner, "env").await.contains("p%40ss"));
    }
}

#[tokio::test]
async fn mirrors_are_used_and_their_credentials_stay_outside() {
    let (world, mirror) = (World::new(), Server::start().await);
    let address = format!("127.0.0.1:{}", mirror.port);
    let npmrc = format!(
        "\u{feff}registry=http://{address}/npm/\r\n//{address}/npm/:_authToken={CANARY}\r\n_auth = {CANARY}\r\n"
    );
    world.write(world.home.join(".npmrc"), &npmrc);
    world.write(
        world.home.join(".config/pip/pip.conf"),
        &format!("[global]\nindex-url = http://me:{CANARY}@{address}/pip\n"),
    );
    let cargo = format!("[registries.own]\nindex = \"sparse+http://{address}/cargo/\"\ntoken = \"{CANARY}\"\n");
    world.write(world.home.join(".cargo/config.toml"), &cargo);
    let environment = world.environment().with("UV_INDEX_URL", format!("http://me:{CANARY}@{address}/uv"));
    let runner = always(HostVerdict::Allow, &world, environment);

    let seen =
        world.ok(&runner, "env; cat ~/.npmrc $npm_config_userconfig $PIP_CONFIG_FILE ~/.cargo/config.toml").await;
    assert!(!seen.contains(CANARY), "{seen}");
    for tool in ["npm", "pip", "cargo", "uv"] {
        assert!(seen.contains(&format!("http://{address}/{tool}")), "{seen}");
    }
    assert_eq!(world.ok(&runner, "curl -sS $(npm config get registry)").await, "hello");
    assert!(runner.ports().await.is_empty());
}

#[tokio::test]
async fn a_server_inside_is_reached_by_later_commands_and_by_the_person() {
    let (world, taken) = (World::new(), Server::start().await);
    let runner = world.confined();
    let port = taken.port;
    let serve = format!(
        "require('http').createServer((_, r) => r.end('inside')).listen({port}, 'localhost', () => console.log('up'))"
    );
    let mut server = world.spawn(&runner, &format!("node -e \"{serve}\"")).await;
    until(&mut server, "up").await;
    assert_eq!(world.ok(&runner, &format!("curl -sS localhost:{port}")).await, "inside");
    assert_eq!(runner.ports().await, [port]);
    assert!(runner.forward(port - 1).await.is_err());

    let address = runner.forward(port).await.unwrap();
    assert!(address.ip().is_loopback() && address.port() != port);
    assert_eq!(runner.forward(port).await.unwrap(), address);
    assert_eq!(world.ok(&world.unconfined(), &format!("curl -sS {address}")).await, "inside");
    runner.shut_down().await;
    eventually(async || TcpListener::bind(address).await.is_ok()).await;
}
