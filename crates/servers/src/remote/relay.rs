//! Joins standard I/O to an engine, which it starts if none runs under that name.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::{
        fd::OwnedFd,
        unix::{
            fs::DirBuilderExt,
            net::{UnixListener, UnixStream},
        },
    },
    path::Path,
    process::{Command, Stdio},
};

use tiller_protocol::{Error, Result, text};
use tiller_remote::{VERSION, wire};
use tiller_sandbox::Environment;

use super::socket_folder;

pub async fn relay(home: &Path, engine: &str) -> Result<()> {
    tiller_agent::check_person(home)?;
    if !engine.starts_with(char::is_alphanumeric) || engine.contains('/') {
        return Err(Error::bad_input(text!("invalid-engine-name", engine)));
    }
    let failed = |cause: io::Error| Error::conflict(text!("engine-not-started", home = home.display(), cause));
    let socket = connect(&socket_folder(home), engine).await.map_err(failed)?;
    let (mut from_engine, mut to_engine) = socket.into_split();
    let (mut input, mut output) = (tokio::io::stdin(), tokio::io::stdout());
    // A banner may have left its last line open.
    wire::send(&mut output, &format!("\n{}{VERSION}\n", wire::GREETING)).await.map_err(Error::internal)?;
    tokio::select! {
        _ = tokio::io::copy(&mut input, &mut to_engine) => {}
        _ = tokio::io::copy(&mut from_engine, &mut output) => {}
    }
    Ok(())
}

async fn connect(folder: &Path, engine: &str) -> io::Result<tokio::net::UnixStream> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let starting = File::create(folder.join(".lock"))?;
    starting.lock()?;
    let socket = match within(folder, || UnixStream::connect(engine)) {
        Ok(socket) => socket,
        Err(_) => {
            fs::remove_file(folder.join(engine)).ok();
            let listener = within(folder, || UnixListener::bind(engine))?;
            let socket = within(folder, || UnixStream::connect(engine))?;
            drop(starting);
            start_engine(engine, listener).await?;
            socket
        }
    };
    socket.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(socket)
}

/// The engine gets its socket as standard input, so a client can connect before it is up.
async fn start_engine(name: &str, listener: UnixListener) -> io::Result<()> {
    // A transport runs no profile, and that is where a server's tools and keys are set.
    let environment = Environment::from_login_shell().await;
    let mut engine = Command::new(std::env::current_exe()?);
    engine.args(["remote", "engine", name]).env_clear().envs(environment.iter());
    engine.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
    tiller_sandbox::detach(&mut engine);
    engine.spawn().map(drop)
}

/// A socket's address holds about a hundred bytes, which a home's path can pass. So it is named from its folder.
fn within<T>(folder: &Path, act: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let usual = std::env::current_dir()?;
    std::env::set_current_dir(folder)?;
    let outcome = act();
    std::env::set_current_dir(usual)?;
    outcome
}
