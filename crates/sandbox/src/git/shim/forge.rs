//! Stands in for `gh` or `glab` inside the sandbox, and for the `git` that those call outside it.

use std::{
    env,
    fs::File,
    io::{self, Write},
    os::unix::net::UnixStream,
    path::Path,
    process::{Command, Output},
};

use super::{
    FAILED,
    connection::{Connection, exit_status, next_reply, raw_stdout},
    run_confined,
};
use crate::git::{
    forge::path_starts,
    wire::{CHUNK, Frame, GIT_SOCKET, NamedFile, Reply, Service},
};

pub(super) fn run(program: &str, arguments: &[String]) -> io::Result<i32> {
    let mut files = Vec::new();
    let mut paths = Vec::new();
    for (argument, word) in arguments.iter().enumerate() {
        if let Some(start) = path_starts(word).into_iter().find(|start| Path::new(&word[*start..]).is_file()) {
            files.push(NamedFile { argument, start });
            paths.push(&word[start..]);
        }
    }
    let mut broker = Connection::open(Service::Forge { program: program.into(), arguments: arguments.into(), files })?;
    if let Reply::Confined = broker.reply()? {
        return run_confined(program);
    }
    for path in paths {
        broker.send(File::open(path).map_err(|error| io::Error::other(format!("{path}: {error}")))?)?;
    }
    // Otherwise the input is left to others, such as a loop around this call.
    let names_input = |word: &String| word == "-" || word.ends_with("=-") || word.ends_with("@-");
    if arguments.iter().any(names_input) { broker.send(io::stdin()) } else { broker.send(io::empty()) }?;

    loop {
        match broker.reply()? {
            Reply::RunGit(arguments) => answer_with_git(&arguments, &mut broker.output)?,
            reply => return exit_status(reply),
        }
    }
}

fn answer_with_git(arguments: &[String], broker: &mut impl Write) -> io::Result<()> {
    let Output { status, stdout, stderr } = Command::new("git").args(arguments).output()?;
    let output = stdout.chunks(CHUNK).map(|chunk| Frame::Data(chunk.into()));
    let diagnostics = stderr.chunks(CHUNK).map(|chunk| Frame::Diagnostics(chunk.into()));
    let exit = Frame::message(&Reply::Exited(status.code().unwrap_or(FAILED)))?;
    output.chain(diagnostics).chain([exit]).try_for_each(|frame| broker.write_all(&frame.encode()))
}

/// This runs outside.
pub(super) fn run_git_inside(arguments: Vec<String>) -> io::Result<i32> {
    let mut broker = UnixStream::connect(env::var_os(GIT_SOCKET).unwrap_or_default())?;
    broker.write_all(&Frame::message(&Reply::RunGit(arguments))?.encode())?;
    exit_status(next_reply(&mut broker, &mut raw_stdout()?)?)
}
