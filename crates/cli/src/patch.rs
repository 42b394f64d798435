//! Prints a patch: exactly to a file or a pipe, and readably to a terminal.

use std::io::{IsTerminal, Write, stdout};

use base64::prelude::{BASE64_STANDARD, Engine};
use tiller_protocol::{Error, Patch, Result, text};

use crate::{Exit, output};

const BINARY_HEADING: &str = "GIT binary patch\n";

pub fn print(Patch { base64, left_out }: Patch) -> Result<Exit> {
    let bytes = BASE64_STANDARD.decode(base64).map_err(Error::internal)?;
    let mut out = stdout();
    if out.is_terminal() {
        output::piece(&without_binary_data(&String::from_utf8_lossy(&bytes)));
    } else if let Err(cause) = out.write_all(&bytes).and_then(|()| out.flush())
        && cause.kind() != std::io::ErrorKind::BrokenPipe
    {
        output::note(text!("patch-not-written", cause));
        return Ok(Exit::Failed);
    }
    left_out.iter().for_each(|path| output::note(text!("patch-left-out", path)));
    Ok(Exit::Done)
}

/// Keeps the heading of each binary file, and drops the lines that encode its content.
fn without_binary_data(patch: &str) -> String {
    let mut is_in_data = false;
    let is_shown = |line: &&str| {
        let is_shown = !is_in_data || line.starts_with("diff --git ");
        is_in_data = !is_shown || *line == BINARY_HEADING;
        is_shown
    };
    patch.split_inclusive('\n').filter(is_shown).collect()
}
