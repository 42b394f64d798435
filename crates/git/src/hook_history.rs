//! Tells the versions of a repository's tracked hooks that are the person's from those that an agent committed.
//!
//! Nothing in a repository can say so, since a command can forge authors, refs and reflogs. So Tiller looks at the
//! branches before and after each confined command, and keeps in its own home what was new each time: the person's if
//! no command ran meanwhile, and otherwise an agent's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Repository, Tree, TreeWalkMode, TreeWalkResult};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tiller_sandbox::git::{HookChange, HookFile, hook_files, tracked_hook_folder};

/// How many new commits are read at one look. A version in any others is nobody's, and so is asked about.
const MOST_COMMITS: usize = 1000;
/// The most entries of one hook folder. This also limits the depth to which libgit2 recurses.
const MOST_ENTRIES: usize = 500;
const RUNNING: &str = "running-";

/// Lives while a confined command may write the repository. Its methods block, and so does dropping it.
pub struct HookWatch {
    history: HookHistory,
    /// The hooks that were checked out as the command started.
    tracked_before: BTreeMap<PathBuf, (u32, Oid)>,
    /// Locked, so that one that a crash left can be told.
    running: NamedTempFile,
}

struct HookHistory {
    repo: Repository,
    work_tree: PathBuf,
    /// The hook folder, from the work tree.
    hooks: PathBuf,
    /// Where the history lies, in Tiller's home.
    folder: PathBuf,
}

/// A *version* is a file with its name and mode, a whole hook folder, or a remote's URL.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Ledger {
    tips: BTreeSet<String>,
    persons: BTreeSet<String>,
    agents: BTreeSet<String>,
}

impl HookWatch {
    /// `None` unless `workspace` lies in a repository whose hooks are in its work tree.
    pub fn start(tiller_home: &Path, workspace: &Path) -> Option<Self> {
        let history = HookHistory::open(tiller_home, workspace)?;
        let mark = |ledger: &mut Ledger, is_first: bool| {
            history.look(ledger, is_first || !history.has_running_commands()?);
            // What is in place has been the person's, or has had their approval.
            let in_place = hook_files(&history.work_tree.join(&history.hooks)).unwrap_or_default();
            ledger
                .persons
                .extend(in_place.iter().filter_map(|(path, file)| history.version(path, file.mode, &file.content)));
            let running = tempfile::Builder::new().prefix(RUNNING).tempfile_in(&history.folder)?;
            running.as_file().lock()?;
            Ok(running)
        };
        let running = history.update(mark).inspect_err(|error| tracing::warn!(%error, "cannot note the hooks")).ok()?;
        Some(Self { tracked_before: history.checked_out(), history, running })
    }

    /// The URLs of the person's own remotes, if the command has brought hooks that are new. Otherwise none.
    pub fn remotes_to_ask(&self) -> Vec<String> {
        let Ok(ledger) = self.history.read() else { return Vec::new() };
        let (_, versions) = self.history.news(&ledger);
        let is_new = |version: &String| !ledger.persons.contains(version) && !ledger.agents.contains(version);
        let urls = ledger.persons.iter().filter_map(|version| version.strip_prefix("url "));
        if versions.iter().any(is_new) { urls.map(String::from).collect() } else { Vec::new() }
    }

    /// Counts the hooks in these commits and their ancestors as the person's, unless they are known as an agent's.
    /// libgit2 checks each object against its id, so a command cannot have forged them.
    pub fn trust_commits(&self, ids: &[String]) {
        let versions = self.history.versions_in(ids.iter(), std::iter::empty());
        _ = self.history.update(|ledger, _| {
            ledger.persons.extend(versions.into_iter().filter(|version| !ledger.agents.contains(version)));
            Ok(())
        });
    }

    /// Whether a change leads to a state that is the person's own.
    pub fn is_persons(&self, change: &HookChange) -> bool {
        let (history, Ok(ledger)) = (&self.history, self.history.read()) else { return false };
        let Some(HookFile { mode, content }) = &change.new else {
            let has_left_head =
                self.tracked_before.contains_key(&change.path) && !history.checked_out().contains_key(&change.path);
            return has_left_head && ledger.persons.contains(&folder_version(history.head_folder().as_ref()));
        };
        // Git may have changed the line ends as it checked the file out.
        let as_stored = str::from_utf8(content).ok().map(|text| text.replace("\r\n", "\n"));
        let forms = [Some(&content[..]), as_stored.as_ref().map(String::as_bytes)].into_iter().flatten();
        let is_known = forms
            .filter_map(|form| history.version(&change.path, *mode, form))
            .any(|version| ledger.persons.contains(&version));
        // A link may lead to a file that an agent has written since.
        is_known && *mode != HookFile::LINK
    }

    /// The changes that the command's move of `HEAD` should have changed, where it could not write the hook folder.
    pub fn left_behind(&self) -> Vec<HookChange> {
        let history = &self.history;
        let now = self.history.checked_out();
        if now == self.tracked_before || history.was_reset() {
            return Vec::new();
        }
        let file = |entry: Option<&(u32, Oid)>| {
            let (mode, id) = *entry?;
            Some(HookFile { mode, content: history.repo.find_blob(id).ok()?.content().into() })
        };
        let paths: BTreeSet<_> = self.tracked_before.keys().chain(now.keys()).collect();
        let moved = paths.into_iter().filter(|path| self.tracked_before.get(*path) != now.get(*path));
        let in_place = hook_files(&history.work_tree.join(&history.hooks)).unwrap_or_default();
        moved
            .map(|path| HookChange {
                path: path.clone(),
                old: file(self.tracked_before.get(path)),
                new: file(now.get(path)),
            })
            .filter(|change| in_place.get(&change.path) == change.old.as_ref())
            .collect()
    }
}

impl Drop for HookWatch {
    fn drop(&mut self) {
        let looked = self.history.update(|ledger, _| {
            self.history.look(ledger, false);
            Ok(())
        });
        // The next look then counts what is new as an agent's.
        self.running.disable_cleanup(looked.is_err());
    }
}

impl HookHistory {
    fn open(tiller_home: &Path, workspace: &Path) -> Option<Self> {
        let repo = Repository::discover(workspace).ok()?;
        let named = repo.config().ok()?.get_path("core.hooksPath").unwrap_or_else(|_| repo.commondir().join("hooks"));
        let work_tree = tiller_io::canonicalize(repo.workdir()?).ok()?;
        let named = work_tree.join(named);
        let real = tiller_io::canonicalize(&named).unwrap_or(named);
        let hooks: PathBuf = tracked_hook_folder(&real).strip_prefix(&work_tree).ok()?.components().collect();
        hooks.iter().next().filter(|top| *top != ".git")?;
        let identity = tiller_io::canonicalize(repo.commondir()).ok()?.join(&hooks);
        let name = blake3::hash(identity.as_os_str().as_encoded_bytes()).to_hex();
        Some(Self { repo, work_tree, hooks, folder: tiller_home.join("git-hooks").join(&name[..16]) })
    }

    fn read(&self) -> io::Result<Ledger> {
        Ok(serde_json::from_slice(&fs::read(self.folder.join("ledger.json"))?)?)
    }

    /// `change` is told whether Tiller sees this repository for the first time.
    fn update<T>(&self, change: impl FnOnce(&mut Ledger, bool) -> io::Result<T>) -> io::Result<T> {
        fs::create_dir_all(&self.folder)?;
        let lock = File::create(self.folder.join("lock"))?;
        lock.lock()?;
        let (before, is_first) = match self.read() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => (Ledger::default(), true),
            read => (read?, false),
        };
        let mut ledger = before.clone();
        let outcome = change(&mut ledger, is_first)?;
        if is_first || ledger != before {
            tiller_io::write_atomic(self.folder.join("ledger.json"), serde_json::to_vec(&ledger)?)?;
        }
        // Closing is not enough while a child that is just starting shares the descriptor.
        lock.unlock().map(|()| outcome)
    }

    /// Whether a command runs, or ran until Tiller was killed. The marks of the killed ones are removed.
    fn has_running_commands(&self) -> io::Result<bool> {
        let entries = fs::read_dir(&self.folder)?.flatten();
        let marks: Vec<_> = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(RUNNING)).collect();
        for mark in marks.iter().filter(|mark| File::open(mark.path()).is_ok_and(|file| file.try_lock().is_ok())) {
            _ = fs::remove_file(mark.path());
        }
        Ok(!marks.is_empty())
    }

    /// Notes whose the versions are that have appeared since the last look.
    fn look(&self, ledger: &mut Ledger, is_persons: bool) {
        let (tips, mut versions) = self.news(ledger);
        versions.extend(self.urls().into_iter().map(|url| format!("url {url}")));
        versions.retain(|version| !ledger.persons.contains(version) && !ledger.agents.contains(version));
        if is_persons { &mut ledger.persons } else { &mut ledger.agents }.extend(versions);
        ledger.tips = tips;
    }

    /// The present tips, and the versions in the commits that the ledger's tips do not lead to.
    fn news(&self, ledger: &Ledger) -> (BTreeSet<String>, BTreeSet<String>) {
        let globs = ["refs/heads/*", "refs/remotes/*"].into_iter();
        let branches = globs.filter_map(|glob| self.repo.references_glob(glob).ok()).flatten().flatten();
        let mut tips: BTreeSet<_> =
            branches.chain(self.repo.head()).filter_map(|reference| reference.target()).collect();
        if let Ok(stashes) = self.repo.reflog("refs/stash") {
            tips.extend(stashes.iter().map(|stash| stash.id_new()));
        }
        let tips: BTreeSet<_> = tips.iter().map(Oid::to_string).collect();
        let versions = self.versions_in(tips.difference(&ledger.tips), ledger.tips.iter());
        (tips, versions)
    }

    fn versions_in<'a>(
        &self,
        tips: impl Iterator<Item = &'a String>,
        known: impl Iterator<Item = &'a String>,
    ) -> BTreeSet<String> {
        let tips: Vec<Oid> = tips.filter_map(|tip| tip.parse().ok()).collect();
        let (false, Ok(mut walk)) = (tips.is_empty(), self.repo.revwalk()) else { return BTreeSet::new() };
        // A commit that is gone leads nowhere.
        for tip in tips.iter() {
            _ = walk.push(*tip);
        }
        for tip in known.filter_map(|tip| tip.parse().ok()) {
            _ = walk.hide(tip);
        }

        let mut versions = BTreeSet::new();
        for id in tips.iter().copied().chain(walk.map_while(Result::ok).take(MOST_COMMITS)) {
            let Ok(root) = self.repo.find_commit(id).and_then(|commit| commit.tree()) else { continue };
            let folder = self.folder_in(&root);
            if versions.insert(folder_version(folder.as_ref())) {
                let files = folder.iter().flat_map(|folder| self.files_in(folder));
                versions.extend(files.filter_map(|(path, (mode, id))| self.version_of_blob(&path, mode, id)));
            }
        }
        versions
    }

    fn urls(&self) -> Vec<String> {
        let mut urls = Vec::new();
        if let Ok(config) = self.repo.config()
            && let Ok(entries) = config.entries(Some(r"^remote\..*\.url$"))
        {
            // Without the password that one may hold.
            let bare = |url: &str| tiller_sandbox::git::Destination::parse(url).map(|url| url.to_string());
            _ = entries.for_each(|entry| urls.extend(bare(&String::from_utf8_lossy(entry.value_bytes()))));
        }
        urls
    }

    /// Whether `HEAD` was last moved by `git reset`, which may be meant to leave the files alone.
    fn was_reset(&self) -> bool {
        let is_reset = |log: git2::Reflog| {
            log.get(0).is_some_and(|entry| entry.message_bytes().is_some_and(|message| message.starts_with(b"reset")))
        };
        self.repo.reflog("HEAD").is_ok_and(is_reset)
    }

    fn checked_out(&self) -> BTreeMap<PathBuf, (u32, Oid)> {
        self.head_folder().map(|folder| self.files_in(&folder)).unwrap_or_default()
    }

    fn head_folder(&self) -> Option<Tree<'_>> {
        self.folder_in(&self.repo.head().ok()?.peel_to_tree().ok()?)
    }

    fn folder_in(&self, root: &Tree) -> Option<Tree<'_>> {
        self.repo.find_tree(root.get_path(&self.hooks).ok()?.id()).ok()
    }

    /// The files in a tree, by their paths in the work tree. A command may have made the tree, so a name that leads
    /// elsewhere is left out.
    fn files_in(&self, folder: &Tree) -> BTreeMap<PathBuf, (u32, Oid)> {
        let top = self.work_tree.join(&self.hooks);
        let mut files = BTreeMap::new();
        let mut entries = 0;
        _ = folder.walk(TreeWalkMode::PreOrder, |inner, entry| {
            let name = format!("{inner}{}", String::from_utf8_lossy(entry.name_bytes()));
            let stays_inside =
                Path::new(&name).components().all(|part| matches!(part, std::path::Component::Normal(_)));
            if stays_inside && entry.kind() == Some(ObjectType::Blob) {
                files.insert(top.join(name), (entry.filemode() as u32, entry.id()));
            }
            entries += 1;
            if entries < MOST_ENTRIES { TreeWalkResult::Ok } else { TreeWalkResult::Abort }
        });
        files
    }

    fn version(&self, path: &Path, mode: u32, content: &[u8]) -> Option<String> {
        self.version_of_blob(path, mode, Oid::hash_object(ObjectType::Blob, content).ok()?)
    }

    fn version_of_blob(&self, path: &Path, mode: u32, id: Oid) -> Option<String> {
        Some(format!("{mode:o} {id} {}", tiller_io::with_slashes(path.strip_prefix(&self.work_tree).ok()?)))
    }
}

fn folder_version(folder: Option<&Tree>) -> String {
    folder.map_or_else(|| "no folder".into(), |folder| format!("folder {}", folder.id()))
}
