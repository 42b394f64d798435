//! Finds `.env` and its like, so that their secrets are masked however a command prints them.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    io::Read,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde_json::Value;
use tiller_sandbox::{Policy, Zone, folder::open_file, literal_path, words_of};
use tiller_secrets::{Masker, is_secret_file};

use super::decode;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_NAMED_PATHS: usize = 64;
/// Huge, and filled by tools.
const SKIPPED: &[&str] = &[".git", ".venv", "__pycache__", "node_modules", "target", "vendor", "venv"];

/// How far a search goes. It takes the nearest folders first.
#[derive(Clone, Copy)]
struct Extent {
    depth: usize,
    folders: usize,
}

const WORKSPACE: Extent = Extent { depth: 8, folders: 2000 };
const NAMED_FOLDER: Extent = Extent { depth: 2, folders: 100 };
const ONE_FOLDER: Extent = Extent { depth: 0, folders: 1 };

/// The secret files that one turn has come upon.
#[derive(Default)]
pub struct SecretFiles {
    /// Each with the time and size that it had when it was last read.
    files: HashMap<PathBuf, Option<(SystemTime, u64)>>,
    /// With the depth to which each was searched.
    searched: HashSet<(PathBuf, usize)>,
}

impl SecretFiles {
    /// Looks at the top of the workspace, where such files mostly are and appear. It is quick.
    pub fn search_top(&mut self, policy: &Policy) {
        self.search(policy, policy.workspace(), ONE_FOLDER);
    }

    /// Looks through the workspace and its checkout, and above them as dotenv libraries do. Only the first call takes time.
    pub fn search_workspace(&mut self, policy: &Policy) {
        if self.search_once(policy, policy.workspace(), WORKSPACE) {
            self.search_once(policy, policy.checkout(), WORKSPACE);
            policy.workspace().ancestors().for_each(|folder| self.add(folder.join(".env")));
        }
    }

    /// The words of a call's input that may be paths.
    pub fn paths_named_in(input: &Value) -> Vec<String> {
        let words = words_of(input["command"].as_str().unwrap_or_default());
        let paths = words.filter(|word| word.contains(['/', '\\']) || *word == ".." || is_secret_file(word.as_ref()));
        let named = ["path", "workdir"].into_iter().filter_map(|field| input[field].as_str());
        let patched = super::plain_calls(input).into_iter().map(|call| call.path);
        patched.chain(named.chain(paths).map(String::from)).take(MAX_NAMED_PATHS).collect()
    }

    /// Looks in and beside a path as a call spells it, wherever it lies.
    pub fn search_near(&mut self, policy: &Policy, spelled: &str) {
        let path = policy.access_entry(literal_path(spelled)).path;
        if path.is_dir() {
            self.search_once(policy, &path, NAMED_FOLDER);
        } else if let Some(folder) = path.parent() {
            self.search_once(policy, folder, ONE_FOLDER);
            self.add(path);
        }
    }

    /// Reads the files that are new or have changed, and has their secrets masked from now on.
    pub fn learn(&mut self, policy: &Policy, masker: &Masker) {
        for (path, seen) in &mut self.files {
            let stamp = path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok();
            if stamp != *seen {
                *seen = stamp;
                let access = policy.access(path);
                if let Some(text) = (access.zone != Zone::Secret).then(|| read_secret_file(&access.path)).flatten() {
                    masker.learn_file(path, &text);
                }
            }
        }
    }

    /// Says whether this was the first time.
    fn search_once(&mut self, policy: &Policy, folder: &Path, extent: Extent) -> bool {
        let is_first = self.searched.insert((folder.into(), extent.depth));
        if is_first {
            self.search(policy, folder, extent);
        }
        is_first
    }

    fn search(&mut self, policy: &Policy, root: &Path, extent: Extent) {
        let mut queue = VecDeque::from([(root.to_owned(), 0)]);
        for _ in 0..extent.folders {
            let Some((folder, depth)) = queue.pop_front() else { break };
            if policy.is_secret(&folder) {
                continue;
            }
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    self.add(entry.path());
                } else if depth < extent.depth && !SKIPPED.iter().any(|name| entry.file_name() == *name) {
                    queue.push_back((entry.path(), depth + 1));
                }
            }
        }
    }

    fn add(&mut self, path: PathBuf) {
        if is_secret_file(&path) && path.is_file() {
            self.files.entry(path).or_default();
        }
    }
}

/// The text of a file, or of its start if it is far larger than any file of secrets. No link is followed.
pub fn read_secret_file(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    open_file(path).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(decode(&bytes).into_owned())
}
