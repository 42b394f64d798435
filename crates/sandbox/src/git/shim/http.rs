//! Stands in for `git-remote-https`, and always runs the real one: straight through the proxy for as long as no login
//! is needed, and otherwise against the broker.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    net::{Ipv4Addr, TcpListener},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    thread,
};

use super::{
    FAILED,
    connection::{Connection, proxy_address, raw_stdout},
    original,
};
use crate::{
    environment::{Variables, configure_git},
    git::{
        Destination, Direction,
        wire::{HOST, Reply, Service},
    },
};

/// The last credential helper. It is asked only if the server wants a login that nothing inside has, and ends the
/// real helper before that has said anything.
const SIGNAL_NEED: &str = r#"!f() { test "$1" != get || kill -USR1 $PPID; }; f"#;

pub(super) fn run(name: &str, arguments: &[String]) -> io::Result<i32> {
    let Some(url) = arguments.last().filter(|url| !is_served_inside(url)) else {
        return Err(Command::new(original(name)?).args(arguments).exec());
    };
    let mut direct = Helper::start(Command::new(original(name)?).args(arguments), "credential.helper", SIGNAL_NEED)?;
    // Only the first request that needs the server tells a push from a fetch.
    let mut preamble = Vec::new();
    let request = loop {
        let mut line = String::new();
        io::stdin().read_line(&mut line)?;
        if line != "capabilities\n" && !line.starts_with("option ") {
            break line;
        }
        raw_stdout()?.write_all(direct.ask(&line)?.as_bytes())?;
        preamble.push(line);
    };
    if request.trim().is_empty() {
        return direct.relay();
    }

    let direction = if request == "list for-push\n" { Direction::Push } else { Direction::Fetch };
    let ask_broker = |may_ask| {
        let mut broker = Connection::open(Service::Http { direction, url: url.clone(), may_ask })?;
        io::Result::Ok(if let Reply::Serving(served) = broker.reply()? { Some((broker, served)) } else { None })
    };
    let mut serving = ask_broker(direction == Direction::Push)?;
    if serving.is_none() {
        direct.input.write_all(request.as_bytes())?;
        if !direct.output.fill_buf()?.is_empty() || direct.child.wait()?.signal() != Some(libc::SIGUSR1) {
            return direct.relay();
        }
        serving = ask_broker(true)?;
    }
    direct.stop();
    let (_broker, served) = serving.ok_or_else(|| io::Error::other("The server wants a login."))?;

    let mut command = Command::new(original("git-remote-http")?);
    command.args([&served, &served]).env_remove("no_proxy").env_remove("NO_PROXY");
    let proxy = format!("http://{}", proxy_address()?);
    let mut brokered = Helper::start(&mut command, &format!("http.http://{HOST}.proxy"), &proxy)?;
    for line in preamble {
        brokered.ask(&line)?;
    }
    brokered.input.write_all(request.as_bytes())?;
    brokered.relay()
}

/// Whether the URL is that of a server which a command has started on the sandbox's own loopback.
fn is_served_inside(url: &str) -> bool {
    let Some((host, port)) = Destination::parse(url).and_then(|url| url.address()) else { return false };
    let is_taken = |error: io::Error| error.kind() == io::ErrorKind::AddrInUse;
    cfg!(target_os = "linux")
        && matches!(host.as_str(), "localhost" | "127.0.0.1")
        && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_err_and(is_taken)
}

/// Git's own remote helper.
struct Helper {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Helper {
    /// Starts it with one more setting.
    fn start(command: &mut Command, key: &str, value: &str) -> io::Result<Self> {
        let count = env::var("GIT_CONFIG_COUNT").map(|count| ("GIT_CONFIG_COUNT".to_owned(), count));
        let mut variables = Variables::from_iter(count);
        configure_git(&mut variables, key, value);
        let mut child = command.envs(variables).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, input, output: BufReader::new(output) })
    }

    /// The answer to `capabilities` ends with an empty line. That to an option is one line.
    fn ask(&mut self, line: &str) -> io::Result<String> {
        self.input.write_all(line.as_bytes())?;
        let mut answer = String::new();
        while self.output.read_line(&mut answer)? > 1 && line == "capabilities\n" {}
        Ok(answer)
    }

    fn relay(self) -> io::Result<i32> {
        let Self { mut child, mut input, mut output } = self;
        thread::spawn(move || pass_on(&mut io::stdin().lock(), &mut input));
        pass_on(&mut output, &mut raw_stdout()?)?;
        Ok(child.wait()?.code().unwrap_or(FAILED))
    }

    fn stop(mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Unlike `io::copy`, it never splices, which would hold a pipe's lock while it waits.
fn pass_on(from: &mut impl BufRead, to: &mut impl Write) -> io::Result<()> {
    loop {
        let waiting = from.fill_buf()?;
        if waiting.is_empty() {
            return Ok(());
        }
        to.write_all(waiting)?;
        let count = waiting.len();
        from.consume(count);
    }
}
