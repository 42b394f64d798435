//! Stands in for the program with which git signs. Checking a signature is left to the real one.

use std::{
    fs,
    io::{self, Read, Write},
    process::Stdio,
};

use super::{
    FAILED,
    connection::{Connection, exit_status},
    next_on_path, run_confined,
};
use crate::git::wire::{Format, Reply, Service};

pub(super) fn run(format: Format, arguments: &[String]) -> io::Result<i32> {
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["-Y", "sign", "-n", "git", "-f", key, .., object] if format == Format::Ssh => with_ssh(key, object),
        ["--status-fd=2", "-bsau", key] if format != Format::Ssh => with_gpg(format, key, arguments),
        _ => run_confined(format.default_program()),
    }
}

fn with_ssh(key_file: &str, object: &str) -> io::Result<i32> {
    // Git writes a key that its config spells out to a file of this name.
    let is_literal = key_file.contains(".git_signing_key_tmp");
    let key = if is_literal { fs::read_to_string(key_file)?.trim().into() } else { key_file.into() };
    let mut broker = Connection::open(Service::Sign { format: Format::Ssh, key })?;
    broker.send(fs::File::open(object)?)?;
    let mut signature = Vec::new();
    match broker.reply_into(&mut signature)? {
        Reply::Confined => run_confined(Format::Ssh.default_program()),
        reply => fs::write(format!("{object}.sig"), signature).and(exit_status(reply)),
    }
}

fn with_gpg(format: Format, key: &str, arguments: &[String]) -> io::Result<i32> {
    let mut object = Vec::new();
    io::stdin().read_to_end(&mut object)?;
    let mut broker = Connection::open(Service::Sign { format, key: key.into() })?;
    broker.send(&object[..])?;
    match broker.reply()? {
        Reply::Confined => {
            let mut signer = next_on_path(format.default_program())?.args(arguments).stdin(Stdio::piped()).spawn()?;
            // A program that does not read its input says why itself.
            _ = signer.stdin.take().map(|mut input| input.write_all(&object));
            Ok(signer.wait()?.code().unwrap_or(FAILED))
        }
        reply => exit_status(reply),
    }
}
