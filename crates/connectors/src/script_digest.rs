//! The workspace's scripts that a server's or a hook's command names. An agent may write them, and they run outside
//! the sandbox, so an approval holds only while they stay as they were.

use std::{
    collections::BTreeSet,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

const EXTENSIONS: &[&str] = &[
    "bash", "bat", "cjs", "cmd", "cts", "exe", "fish", "jar", "js", "lua", "mjs", "mts", "php", "pl", "ps1", "py",
    "rb", "sh", "ts", "zsh",
];

#[derive(Clone, Default, PartialEq)]
pub struct ScriptDigest {
    /// Each word that may be a path in the workspace, whether or not a file is there yet.
    paths: BTreeSet<PathBuf>,
    digest: Vec<u8>,
}

impl ScriptDigest {
    pub fn named_in(line: &str, workspace: &Path) -> Self {
        let words = shlex::split(line).unwrap_or_default();
        let pieces = line.split(|letter: char| letter.is_whitespace() || ";|&()<>=`'\"".contains(letter));
        let paths = words.iter().map(String::as_str).chain(pieces).map(without_variable).map(PathBuf::from);
        let paths = paths.filter(|path| workspace.join(path).starts_with(workspace)).collect();
        Self { digest: digest(&paths, workspace), paths }
    }

    /// Empty if the line names no script.
    pub fn digest(&self) -> &[u8] {
        &self.digest
    }

    /// `folder` is where the command is about to run: the workspace, or a worktree of it.
    pub fn are_the_same_in(&self, folder: &Path) -> bool {
        digest(&self.paths, folder) == self.digest
    }
}

/// `$PWD/check` is taken for `check`.
fn without_variable(word: &str) -> &str {
    word.split_once('/').filter(|(first, _)| first.starts_with('$')).map_or(word, |(_, rest)| rest)
}

fn digest(paths: &BTreeSet<PathBuf>, folder: &Path) -> Vec<u8> {
    let of_script = |path: &PathBuf| {
        let file = File::open(Some(folder.join(path)).filter(|path| is_script(path))?).ok()?;
        let mut hasher = blake3::Hasher::new();
        hasher.update(path.as_os_str().as_encoded_bytes()).update_reader(file).ok()?;
        Some(*hasher.finalize().as_bytes())
    };
    paths.iter().filter_map(of_script).flatten().collect()
}

/// A log or a database that the command names changes all the time, and must not ask.
fn is_script(path: &Path) -> bool {
    let is_named_so =
        path.extension().is_some_and(|own| EXTENSIONS.iter().any(|extension| own.eq_ignore_ascii_case(extension)));
    let names_its_interpreter = || {
        let mut start = [0; 2];
        File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
    };
    path.is_file() && (is_named_so || is_executable(path) || names_its_interpreter())
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
}

#[cfg(windows)]
fn is_executable(_: &Path) -> bool {
    false
}
