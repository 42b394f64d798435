//! How the files before the work differ from those on disk, and which of the differences are tests.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tiller_git::{Checkpoints, Earlier, EarlierFile, FileContent, Scope};
use tiller_protocol::Result;
use tiller_sandbox::{Policy, folder};

use super::test_files::{is_test_file, new_tests, with_rust_tests};

/// No test's name is looked for beyond this.
const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// Which files a scratch checkout has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Files {
    /// As they were before the work, with the work's tests laid over them.
    Earlier,
    /// As they were before the work, tests and all.
    Original,
    /// As they are. A check that fails on these too has failed because of the scratch checkout.
    Present,
}

pub struct Difference {
    earlier: Earlier,
    /// One for each of the earlier files.
    kinds: Vec<Kind>,
    /// The files in which the work changed tests, relative to the workspace.
    pub test_files: Vec<String>,
    /// The names of the tests that the work added.
    pub new_tests: Vec<String>,
    /// Stands for the tests as they are.
    pub tests_hash: String,
}

enum Kind {
    Code,
    Test,
    /// A Rust file with both. This is its earlier code with its present tests.
    Mixed(String),
    /// No command sees it.
    Secret,
}

/// What a scratch checkout has at a path, in place of what is on disk.
pub(super) struct Replacement {
    pub path: PathBuf,
    pub content: Option<FileContent>,
}

impl Difference {
    /// `work` holds what was done in the policy's workspace. It blocks.
    pub fn read(checkpoints: &Checkpoints, policy: &Policy, work: &Scope) -> Result<Self> {
        let earlier = checkpoints.earlier(policy.workspace(), work)?;
        let mut kinds = Vec::new();
        let mut test_files = Vec::new();
        let mut added = Vec::new();
        let mut hasher = blake3::Hasher::new();
        for file in &earlier.files {
            let name = name_of(policy, &file.path);
            let is_test = is_test_file(&name);
            if policy.is_secret(&file.path) {
                kinds.push(Kind::Secret);
                continue;
            }
            if !is_test && !name.ends_with(".rs") {
                kinds.push(Kind::Code);
                continue;
            }
            let before = earlier_source(&earlier, file)?;
            let now = present_source(&file.path);
            added.extend(new_tests(before.as_deref().unwrap_or_default(), &now));
            let grafted = before.and_then(|before| with_rust_tests(&before, &now));
            let kind = if is_test { Kind::Test } else { grafted.map_or(Kind::Code, Kind::Mixed) };
            if !matches!(kind, Kind::Code) {
                let tests = if let Kind::Mixed(grafted) = &kind { grafted } else { &now };
                hasher.update(format!("{name}\0{tests}\0").as_bytes());
                test_files.push(name);
            }
            kinds.push(kind);
        }
        Ok(Self { earlier, kinds, test_files, new_tests: added, tests_hash: hasher.finalize().to_hex()[..16].into() })
    }

    /// Whether the earlier files differ from the present ones even with the tests laid over them.
    pub fn changes_code(&self) -> bool {
        let differs = |(file, kind): (&EarlierFile, &Kind)| match kind {
            Kind::Code => true,
            Kind::Mixed(grafted) => *grafted != present_source(&file.path),
            Kind::Test | Kind::Secret => false,
        };
        self.earlier.files.iter().zip(&self.kinds).any(differs) || self.new_folders(Files::Earlier).next().is_some()
    }

    /// Each is read only as it is asked for, since together they may be large.
    pub(super) fn replacements(&self, files: Files) -> impl Iterator<Item = Result<Replacement>> {
        let replace = move |(file, kind): (&EarlierFile, &Kind)| {
            let content = match (files, kind) {
                (Files::Present, _) | (_, Kind::Secret) | (Files::Earlier, Kind::Test) => return None,
                (Files::Earlier, Kind::Mixed(grafted)) => {
                    Ok(Some(FileContent::File { bytes: grafted.clone().into(), mode: 0o644 }))
                }
                _ => self.earlier.read(file),
            };
            Some(content.map(|content| Replacement { path: file.path.clone(), content }))
        };
        self.earlier.files.iter().zip(&self.kinds).filter_map(replace)
    }

    /// The folders that those files lack, with all that is in them.
    pub(super) fn new_folders(&self, files: Files) -> impl Iterator<Item = &Path> {
        let tests = self.earlier.files.iter().zip(&self.kinds).filter(|(_, kind)| matches!(kind, Kind::Test));
        let kept: std::collections::HashSet<_> = tests.flat_map(|(file, _)| file.path.ancestors()).collect();
        let is_lacked = move |folder: &&Path| match files {
            Files::Earlier => !kept.contains(folder),
            Files::Original => true,
            Files::Present => false,
        };
        self.earlier.new_folders.iter().map(PathBuf::as_path).filter(is_lacked)
    }
}

/// A file above the workspace is named from the root of the checkout.
fn name_of(policy: &Policy, path: &Path) -> String {
    let inner = path.strip_prefix(policy.workspace()).or_else(|_| path.strip_prefix(policy.checkout()));
    tiller_io::with_slashes(inner.unwrap_or(path))
}

fn earlier_source(earlier: &Earlier, file: &EarlierFile) -> Result<Option<String>> {
    Ok(match earlier.read(file)? {
        Some(FileContent::File { bytes, .. }) => Some(String::from_utf8_lossy(&bytes).into()),
        Some(FileContent::Link { .. }) | None => None,
    })
}

/// Empty for a file that is gone, and for a link.
fn present_source(path: &Path) -> String {
    let mut bytes = Vec::new();
    folder::open_file(path).and_then(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)).ok();
    String::from_utf8_lossy(&bytes).into()
}
