//! Runs a command of the person's with a message on its input.

use std::{path::Path, time::Duration};

use tiller_connectors::shorten;
use tiller_protocol::{Text, text};
use tiller_sandbox::{Command, Runner};
use tiller_secrets::{Masker, cut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// How much of a command's output is passed on.
const LONGEST_OUTPUT: usize = 8000;
/// How much of it is read and masked.
const LONGEST_READ: usize = 2 * LONGEST_OUTPUT;

/// Gives the command's output, masked. A failure is the end of a sentence whose subject is the command.
pub async fn run_with_input(
    runner: &Runner,
    line: &str,
    folder: &Path,
    input: &str,
    timeout: Duration,
    masker: &Masker,
) -> Result<String, Text> {
    let started = runner.attach(Command::new(line, folder)).await;
    let (process, pipes) = started.map_err(|cause| text!("hook-did-not-start", cause))?;
    let mut stdin = pipes.input;
    let mut stdout = pipes.output;
    let mut printed = Vec::new();
    // The command need not read its input.
    let write = async move { stdin.write_all(format!("{input}\n").as_bytes()).await.ok() };
    let read = async {
        (&mut stdout).take(LONGEST_READ as u64 + 1).read_to_end(&mut printed).await.ok();
        tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await.ok();
    };
    let (ran, ..) = tokio::join!(process.collect(timeout), write, read);
    if ran.timed_out {
        return Err(text!("hook-timed-out", timeout = format!("{timeout:?}")));
    }
    let printed = String::from_utf8_lossy(&printed);
    let printed = masker.mask(cut::head(&printed, LONGEST_READ));
    if ran.exit.code == Some(0) {
        return Ok(shorten(printed.trim(), LONGEST_OUTPUT));
    }
    let output = format!("{}\n{}", masker.mask(ran.output.trim()), printed.trim());
    let status = text!("hook-exited", code = ran.exit.code.unwrap_or(-1).to_string());
    Err(Text::sentences([status, Text::verbatim(shorten(output.trim(), LONGEST_OUTPUT))]))
}
