//! The programs that stand in for git's transports, its signing program and `gh` inside the sandbox.
//!
//! Each is a link to Tiller's own binary, which goes by the name that it was called by. A shim holds no secret and
//! decides nothing: it asks the broker.

mod config;
mod connection;
mod forge;
mod http;
mod install;
mod sign;

use std::{
    env, io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

use self::connection::Connection;
pub(crate) use self::install::Shims;
use super::{
    Direction,
    forge::FORGES,
    wire::{Format, GIT_SOCKET, Reply, Service},
};

const SSH: &str = "tiller-ssh";
/// What git's fatal errors exit with.
const FAILED: i32 = 128;

/// Acts as the shim whose name this process has, and gives its exit status. `None` if it has no such name.
pub(crate) fn run_if_named() -> Option<i32> {
    let called = PathBuf::from(env::args_os().next()?);
    let name = called.file_name()?.to_str()?;
    let signer = Format::ALL.into_iter().find(|format| signer_name(*format) == name);
    let arguments = || env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>();
    let outcome = match name {
        "git-remote-http" | "git-remote-https" => http::run(name, &arguments()),
        "git-upload-pack" => local(Direction::Fetch, &arguments()),
        "git-receive-pack" => local(Direction::Push, &arguments()),
        "git" if env::var_os(GIT_SOCKET).is_some() => forge::run_git_inside(arguments()),
        "git" => config::run(&arguments()),
        SSH => ssh(&arguments()),
        _ if FORGES.iter().any(|(forge, _)| *forge == name) => forge::run(name, &arguments()),
        _ => sign::run(signer?, &arguments()),
    };
    Some(outcome.unwrap_or_else(|error| {
        eprintln!("tiller: {error}");
        FAILED
    }))
}

fn signer_name(format: Format) -> String {
    format!("tiller-{}", format.default_program())
}

/// Git calls it as `ssh [OPTION…] [-p PORT] LOGIN COMMAND`.
fn ssh(arguments: &[String]) -> io::Result<i32> {
    let [options @ .., login, command] = arguments else { return Err(io::ErrorKind::InvalidInput.into()) };
    let port = options.windows(2).find(|pair| pair[0] == "-p").and_then(|pair| pair[1].parse().ok());
    let service = Service::Ssh { login: login.clone(), port, command: command.clone() };
    let mut broker = Connection::open(service)?;
    broker.reply()?;
    broker.relay()
}

fn local(direction: Direction, arguments: &[String]) -> io::Result<i32> {
    if let [path] = arguments {
        let path = if path.starts_with('~') { path.into() } else { std::path::absolute(path)? };
        let mut broker = Connection::open(Service::Local { direction, path })?;
        if let Reply::Started = broker.reply()? {
            return broker.relay();
        }
    }
    Err(Command::new(original("git")?).arg(direction.service()).args(arguments).exec())
}

/// The folder of the shims, found by whatever led to this one. Programs drop variables that they do not know.
fn folder() -> io::Result<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let leads = env::args_os().take(1).chain(env::var_os("GIT_EXEC_PATH")).map(PathBuf::from);
    let leads: Vec<_> = leads.chain(env::split_paths(&search_path)).collect();
    let mut folders = leads.iter().flat_map(|lead| lead.ancestors().skip(1).take(2));
    let found = folders.find(|folder| folder.is_absolute() && folder.join(install::PROXY).is_file());
    found.map(Path::to_owned).ok_or_else(|| io::Error::other("This runs only in Tiller's sandbox."))
}

/// One of git's own programs.
fn original(name: &str) -> io::Result<PathBuf> {
    Ok(folder()?.join(install::ORIGINALS).join(name))
}

/// The next program of this name on `PATH` that is no shim.
fn next_on_path(name: &str) -> io::Result<Command> {
    let shims = folder()?;
    let search_path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&search_path).filter(|folder| !folder.starts_with(&shims));
    let found = folders.map(|folder| folder.join(name)).find(|path| Path::is_file(path));
    found.map(Command::new).ok_or_else(|| io::Error::other(format!("{name} is not installed.")))
}

/// Becomes the real program, with this process's arguments.
fn run_confined(name: &str) -> io::Result<i32> {
    Err(next_on_path(name)?.args(env::args_os().skip(1)).exec())
}
