//! Git Bash, the shell of commands on Windows. How a line reaches it is only text, so that is tested on every system.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use tiller_protocol::text;

use crate::{Environment, Unavailable};

/// Names a `bash.exe` that Tiller would not find.
const CHOSEN_BASH: &str = "TILLER_BASH";
/// Windows documents 32,767 units of UTF-16 as the most that a variable holds.
const PIECE_CHARACTERS: usize = 16_000;

/// A line in the form in which bash gets it unchanged.
///
/// The MSYS2 runtime parses its command line by rules of its own, which halve backslashes and cut it at 8 KB. It would
/// then run another line than the gate judged. Variables reach it as they are.
pub struct CarriedLine {
    /// For `bash -c`.
    pub script: String,
    pub variables: Vec<(String, String)>,
}

impl CarriedLine {
    pub fn new(line: &str) -> Self {
        let characters: Vec<_> = line.chars().collect();
        let piece = |(index, piece): (usize, &[char])| (format!("TILLER_LINE_{index}"), String::from_iter(piece));
        let variables: Vec<_> = characters.chunks(PIECE_CHARACTERS).enumerate().map(piece).collect();
        let joined: String = variables.iter().flat_map(|(name, _)| ["$", name]).collect();
        let names: String = variables.iter().flat_map(|(name, _)| [" ", name]).collect();
        Self { script: format!(r#"tiller_line={joined}; unset{names}; eval -- "$tiller_line""#), variables }
    }
}

/// The bash of Git for Windows. The one in System32 starts WSL, and no other shell will do, since the gate and the model
/// both take a line for bash.
pub fn find(environment: &Environment) -> Result<PathBuf, Unavailable> {
    let missing =
        || Unavailable::new(text!("git-bash-missing"), text!("install-git-for-windows", variable = CHOSEN_BASH));
    if let Some(chosen) = environment.get(CHOSEN_BASH) {
        return Some(PathBuf::from(chosen)).filter(|bash| bash.is_file()).ok_or_else(missing);
    }
    let gits: Vec<_> =
        environment.search_path().map(|folder| folder.join("git.exe")).filter(|git| git.is_file()).collect();
    let usual = environment.get("ProgramFiles").map(|folder| Path::new(folder).join(r"Git\cmd\git.exe"));
    // What is on the PATH may be a shim, as Scoop's is. Git itself knows where it is installed.
    let behind_shim = || bash_near(&own_folder(gits.first()?)?);
    gits.iter().find_map(|git| bash_near(git)).or_else(behind_shim).or_else(|| bash_near(&usual?)).ok_or_else(missing)
}

/// `file` lies a few folders deep in an installation, whose `bin\bash.exe` sets the PATH up.
fn bash_near(file: &Path) -> Option<PathBuf> {
    let is_installation = |root: &&Path| root.join("usr/bin/bash.exe").is_file() && root.join("bin/bash.exe").is_file();
    Some(file.ancestors().take(4).find(is_installation)?.join("bin").join("bash.exe"))
}

fn own_folder(git: &Path) -> Option<PathBuf> {
    let mut command = Command::new(git);
    crate::detach(command.arg("--exec-path"));
    Some(String::from_utf8(command.output().ok()?.stdout).ok()?.trim().into())
}
