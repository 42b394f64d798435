//! A repository's refs, commits and config.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tiller_protocol::{CommitInfo, Result, Text, text};

use super::call::{Failure, program};
use super::{Call, ObjectFormat, Oid, fields, git};
use crate::error::{OrFail, Verb};

pub(crate) struct Repo {
    /// The root of the working tree.
    pub top: PathBuf,
    /// Holds `HEAD` and the index.
    pub git_dir: PathBuf,
    /// Holds objects, refs and config. It is `git_dir`, but for a linked worktree.
    pub common_dir: PathBuf,
    pub format: ObjectFormat,
    /// The commit of `HEAD` when this was opened. There is none before the first.
    pub opened_at: Option<Oid>,
    config: OnceCell<Config>,
}

pub(crate) struct Commit {
    pub id: Oid,
    pub tree: Oid,
    pub first_parent: Option<Oid>,
    /// When it was committed, in seconds.
    pub time: i64,
    pub summary: String,
}

/// Git's config: the last value of each key. Sections and names are in lower case.
pub(crate) struct Config(BTreeMap<String, String>);

/// The full name of the branch that is checked out at `folder`, even before its first commit.
pub(crate) fn current_branch(folder: &Path) -> Option<String> {
    let output = has_git_around(folder).then(|| run_at(folder, &git("symbolic-ref -q HEAD")))?.ok()?;
    Some(String::from_utf8(output).ok()?.trim_end().into())
}

impl Repo {
    /// The repository whose working tree `folder` lies in.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        if !has_git_around(folder) {
            return Ok(None);
        }
        let ask = "rev-parse --show-toplevel --absolute-git-dir --git-common-dir --show-object-format -q --verify HEAD";
        let is_outside = |said: &str| said.contains("not a git repository") || said.contains("in a work tree");
        let output = match run_at(folder, &git(ask)) {
            Err(Failure { status: Some(1), output, .. }) => output,
            Err(failure) if is_outside(&failure.message) => return Ok(None),
            ran => ran.or_fail_at(Verb::OpenRepository, folder)?,
        };
        let output = String::from_utf8_lossy(&output);
        let mut lines = output.lines();
        let mut path = || {
            let path = folder.join(lines.next().unwrap_or_default());
            tiller_io::canonicalize(&path).or_fail_at(Verb::Open, &path)
        };
        let top = path()?;
        let git_dir = path()?;
        let common_dir = path()?;
        let format = if lines.next() == Some("sha256") { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 };
        let opened_at = lines.next().and_then(|id| id.parse().ok());
        Ok(Some(Self { top, git_dir, common_dir, format, opened_at, config: OnceCell::new() }))
    }

    /// Like [`Self::discover`], but a repository that cannot be read counts as none.
    pub fn around(folder: &Path) -> Option<Self> {
        Self::discover(folder).ok().flatten()
    }

    /// Runs git in the repository. Use it only for a call that reads no working file, or git could run a filter.
    pub fn run(&self, call: &Call) -> Result<Vec<u8>, Failure> {
        run_at(&self.top, call)
    }

    fn text(&self, call: &Call) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&self.run(call)?).trim_end().into())
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    pub fn config(&self) -> Result<&Config> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        // This call runs no program, and would otherwise list the settings that keep other calls from doing so.
        let listed = program(&self.top)
            .and_then(|executable| git("config --list -z").run(executable))
            .or_fail(|| text!("doing-read-git-config"))?;
        let entry = |field| match String::from_utf8_lossy(field).split_once('\n') {
            Some((key, value)) => (key.into(), value.into()),
            None => (String::from_utf8_lossy(field).into(), "true".into()),
        };
        Ok(self.config.get_or_init(|| Config(fields(&listed).map(entry).collect())))
    }

    /// The commit that a revision names.
    pub fn resolve(&self, revision: &str) -> Option<Oid> {
        let verify = |revision: String| {
            self.text(&git("rev-parse -q --verify --end-of-options").arg(revision)).ok()?.parse::<Oid>().ok()
        };
        // In one step, the suffix would become a part of a search such as `:/text`.
        let object = if revision.starts_with(':') { verify(revision.into())?.to_string() } else { revision.into() };
        verify(format!("{object}^{{commit}}"))
    }

    pub fn branch_tip(&self, name: &str) -> Option<Oid> {
        self.resolve(&format!("refs/heads/{name}"))
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Option<Oid> {
        self.text(&git("merge-base").args([one, other])).ok()?.parse().ok()
    }

    /// Whether `ancestor` is `commit`, or in its history.
    pub fn contains(&self, commit: Oid, ancestor: Oid) -> bool {
        commit == ancestor || self.run(&git("merge-base --is-ancestor").args([ancestor, commit])).is_ok()
    }

    /// How many commits `own` is ahead of `other`, and how many behind.
    pub fn distance(&self, own: Oid, other: Oid) -> Result<(u32, u32)> {
        let call = git("rev-list --left-right --count").arg(format_args!("{own}...{other}")).arg("--");
        let counts = self.text(&call).or_fail(|| text!("doing-compare-branches"))?;
        let mut counts = counts.split_whitespace().map(|count| count.parse().unwrap_or(0));
        Ok((counts.next().unwrap_or(0), counts.next().unwrap_or(0)))
    }

    /// The commits that `git rev-list` gives for these arguments.
    pub fn commits(&self, arguments: impl IntoIterator<Item = String>) -> Result<Vec<Commit>> {
        let call = git("rev-list --format=%H%x00%T%x00%P%x00%ct%x00%s").args(arguments).arg("--");
        Ok(self.text(&call).or_fail(|| text!("doing-read-commit"))?.lines().filter_map(Commit::parse).collect())
    }

    pub fn commit(&self, id: Oid) -> Option<Commit> {
        self.commits(["-1".into(), id.to_string()]).ok()?.pop()
    }

    /// Whether a local branch other than `except` holds `commit`.
    pub fn is_on_a_branch(&self, commit: Oid, except: Option<&str>) -> bool {
        let call = git("for-each-ref --format=%(refname:lstrip=2) --contains").arg(commit).arg("refs/heads");
        self.text(&call).is_ok_and(|names| names.lines().any(|name| Some(name) != except))
    }

    /// A commit of Tiller's own. It needs no identity and no key, so that nothing can stand in its way.
    pub fn commit_tree(&self, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid, Failure> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let call = git("commit-tree --no-gpg-sign").args(parents).args(["-m", message]).arg(tree);
        let as_tiller = call.clone().setting("user.name", "Tiller").setting("user.email", "tiller@localhost");
        Oid::printed(self.run(&call.setting("user.useConfigOnly", true)).or_else(|_| self.run(&as_tiller))?)
    }

    /// Moves a ref, and neither the index nor a file. With no commit, it is deleted.
    pub fn set_ref(&self, name: &str, commit: Option<Oid>, reason: &str) -> Result<(), Failure> {
        let call = git("update-ref -m").arg(reason).args(commit.is_none().then_some("-d")).arg(name).args(commit);
        self.run(&call).map(drop)
    }

    /// Whether a commit would conclude a merge, a cherry-pick or a revert.
    pub fn is_concluding(&self) -> bool {
        self.git_dir.join("MERGE_HEAD").exists()
            || ["CHERRY_PICK_HEAD", "REVERT_HEAD"].iter().any(|name| self.resolve(name).is_some())
    }

    pub fn is_rebasing_or_bisecting(&self) -> bool {
        ["rebase-merge", "rebase-apply", "BISECT_LOG"].iter().any(|name| self.git_dir.join(name).exists())
    }

    /// The `paths`, given from the root, that git's rules ignore. A folder's path ends in `/`.
    pub fn ignored_among(&self, paths: &[String]) -> Vec<String> {
        // The `./` keeps a leading colon from being read as a pathspec's magic.
        let call = git("check-ignore --no-index -z --stdin").input_fields(paths.iter().map(|path| format!("./{path}")));
        let listed = self.run(&call).unwrap_or_else(|failure| failure.output);
        fields(&listed).filter_map(|path| Some(str::from_utf8(path).ok()?.strip_prefix("./")?.into())).collect()
    }
}

impl Oid {
    /// The id on the first line of an output.
    pub fn printed(output: Vec<u8>) -> Result<Self, Failure> {
        let parsed = String::from_utf8_lossy(&output).lines().next().unwrap_or_default().parse();
        parsed.map_err(|why: &str| Failure { status: None, output, message: Text::verbatim(why) })
    }
}

impl Commit {
    fn parse(line: &str) -> Option<Self> {
        let mut parts = line.splitn(5, '\0');
        Some(Self {
            id: parts.next()?.parse().ok()?,
            tree: parts.next()?.parse().ok()?,
            first_parent: parts.next()?.split(' ').next()?.parse().ok(),
            time: parts.next()?.parse().ok()?,
            summary: parts.next()?.into(),
        })
    }

    pub fn describe(self) -> CommitInfo {
        CommitInfo { id: self.id.to_string(), summary: self.summary }
    }
}

impl Config {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

fn run_at(folder: &Path, call: &Call) -> Result<Vec<u8>, Failure> {
    let mut command = program(folder)?;
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor="]);
    call.run(command)
}

/// A cheap test that spares a folder with no repository the start of a process.
fn has_git_around(folder: &Path) -> bool {
    tiller_io::canonicalize(folder).is_ok_and(|folder| folder.ancestors().any(|parent| parent.join(".git").exists()))
}
