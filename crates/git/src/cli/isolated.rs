//! A git folder of Tiller's own, through which git works on a repository's objects, index and files.
//!
//! Its config names no program. To switch off the repository's filters by name would not do, since a command may be
//! adding one at that moment.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tiller_protocol::{Result, text};

use super::call::{Failure, program};
use super::{Call, ObjectFormat, Repo};
use crate::error::{OrFail, Verb};
use crate::file;

/// The keys of the repository's config that are taken over. They say how files are read and written.
const FILE_SETTINGS: &[&str] = &[
    "core.attributesfile",
    "core.autocrlf",
    "core.checkstat",
    "core.eol",
    "core.excludesfile",
    "core.filemode",
    "core.ignorecase",
    "core.longpaths",
    "core.precomposeunicode",
    "core.sharedrepository",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "core.symlinks",
    "core.trustctime",
];

pub(crate) struct Isolated {
    folder: TempDir,
    pub format: ObjectFormat,
    objects: PathBuf,
    index: PathBuf,
    work_tree: PathBuf,
    /// The real git folder, which holds the parts of a split index.
    git_dir: Option<PathBuf>,
    settings: Vec<String>,
}

impl Isolated {
    /// A git folder over these objects, with an empty index and an empty work tree.
    pub fn over_objects(format: ObjectFormat, objects: &Path) -> Result<Self> {
        let folder = file::temp_folder()?;
        let index = folder.path().join("index");
        let work_tree = folder.path().join("files");
        let isolated =
            Self { folder, format, objects: objects.into(), index, work_tree, git_dir: None, settings: Vec::new() };
        for name in ["refs", "info", "files"] {
            fs::create_dir(isolated.path().join(name)).or_fail_at(Verb::WriteIn, isolated.path())?;
        }
        isolated.write("HEAD", "ref: refs/heads/main\n")?;
        isolated.write_config("")?;
        Ok(isolated)
    }

    /// Another over the same objects, whose refs lie in its folder `reftable`.
    pub fn with_empty_reftable(&self) -> Result<Self> {
        let isolated = Self::over_objects(self.format, &self.objects)?;
        fs::create_dir(isolated.path().join("reftable")).or_fail_at(Verb::WriteIn, isolated.path())?;
        isolated.write_config("refstorage = reftable\n")?;
        Ok(isolated)
    }

    fn write_config(&self, extensions: &str) -> Result<()> {
        let format = if self.format == ObjectFormat::Sha256 { "objectformat = sha256\n" } else { "" };
        // Git would leave the shared part of a split index in this folder, which is temporary.
        let core = "repositoryformatversion = 1\ncommitgraph = false\nsplitindex = false\n";
        self.write("config", format!("[core]\n{core}[extensions]\n{format}{extensions}"))
    }

    pub fn of(repo: &Repo) -> Result<Self> {
        let config = repo.config()?;
        let mut isolated = Self::over_objects(repo.format, &repo.common_dir.join("objects"))?;
        isolated.index = repo.index_file();
        isolated.work_tree = repo.top.clone();
        isolated.settings =
            FILE_SETTINGS.iter().filter_map(|key| Some(format!("{key}={}", config.get(key)?))).collect();
        for name in ["shallow", "info/attributes", "info/exclude"] {
            isolated.copy_from(&repo.common_dir, name)?;
        }
        isolated.copy_from(&repo.git_dir, "info/sparse-checkout")?;
        isolated.git_dir = Some(repo.git_dir.clone());
        Ok(isolated)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.path().join(name), content).or_fail_at(Verb::WriteIn, self.path())
    }

    /// A split index is of no use without these, and git looks for them in its own folder.
    pub fn copy_shared_indexes(&self, git_dir: &Path) -> Result<()> {
        let names =
            fs::read_dir(git_dir).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let is_new = |name: &String| name.starts_with("sharedindex.") && !self.path().join(name).exists();
        names.filter(is_new).try_for_each(|name| self.copy_from(git_dir, &name))
    }

    fn copy_from(&self, git_dir: &Path, name: &str) -> Result<()> {
        let original = git_dir.join(name);
        if original.is_file() {
            fs::copy(&original, self.path().join(name)).or_fail_at(Verb::Read, &original)?;
        }
        Ok(())
    }

    pub fn run(&self, call: &Call) -> Result<Vec<u8>, Failure> {
        self.run_in(&self.work_tree, call)
    }

    /// Runs `call` with another folder as the work tree.
    pub fn run_in(&self, work_tree: &Path, call: &Call) -> Result<Vec<u8>, Failure> {
        let index = call.index.as_ref().unwrap_or(&self.index);
        // Git would follow it, and write wherever a command has pointed it.
        if index.is_symlink() {
            return Err(Failure { status: None, output: Vec::new(), message: text!("git-index-is-link") });
        }
        if let Some(git_dir) = &self.git_dir {
            // If this fails, git names the part that it lacks.
            let _ = self.copy_shared_indexes(git_dir);
        }
        let mut command = program(work_tree)?;
        command.env("GIT_DIR", self.path()).env("GIT_WORK_TREE", work_tree);
        command.env("GIT_OBJECT_DIRECTORY", &self.objects).env("GIT_INDEX_FILE", index);
        command.env("GIT_CONFIG_GLOBAL", self.path().join("none")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env_remove("GIT_CONFIG_COUNT").env_remove("GIT_CONFIG_PARAMETERS");
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        call.run(command)
    }
}
