//! What a shell and `man` need to know of the commands.

use std::path::PathBuf;

use clap::{CommandFactory, Subcommand};
use tiller_protocol::{Error, Result, text};

use crate::{Cli, Exit, output};

#[derive(Subcommand)]
pub enum Command {
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: PathBuf },
}

impl Command {
    pub fn execute(self) -> Result<Exit> {
        match self {
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "tiller", &mut script);
                output::piece(&String::from_utf8_lossy(&script));
            }
            Self::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .map_err(|cause| Error::bad_input(text!("folder-unwritable", folder = folder.display(), cause)))?,
        }
        Ok(Exit::Done)
    }
}
