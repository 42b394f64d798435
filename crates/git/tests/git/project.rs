//! A workspace and a home in a temporary folder, worked on through the real shell and git.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tiller_git::{Call, Checkpoints, Limits, Recorder, WorktreeDir, Worktrees};
use tiller_protocol::{Applied, ConflictReason, Resolution, SessionId, TurnRecord};

pub struct Project {
    pub scratch: TempDir,
    pub root: PathBuf,
    pub checkpoints: Checkpoints,
    pub session: SessionId,
    pub turns: Cell<u32>,
}

impl Project {
    /// A folder with no git, filled by `script`.
    pub fn plain(script: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = tiller_io::canonicalize(scratch.path()).unwrap().join("project");
        fs::create_dir(&root).unwrap();
        sh(&root, script);
        let checkpoints = Checkpoints::new(&scratch.path().join("home"));
        Self { scratch, root, checkpoints, session: SessionId::random(), turns: Cell::new(0) }
    }

    /// A repository whose one commit holds what `script` makes.
    pub fn committed(script: &str) -> Self {
        Self::plain(&format!("git init -qb main\n{script}\ngit add -A; git commit -qm Start"))
    }

    pub fn limited(mut self, limits: Limits) -> Self {
        self.checkpoints = self.checkpoints.with_limits(limits);
        self
    }

    pub fn sh(&self, script: &str) -> String {
        sh(&self.root, script)
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        fs::symlink_metadata(self.root.join(path)).is_ok()
    }

    pub fn begin(&self) -> Recorder {
        self.turns.set(self.turns.get() + 1);
        self.begin_in(&self.root, &self.session)
    }

    pub fn begin_in(&self, folder: &Path, session: &SessionId) -> Recorder {
        let recorder = self.checkpoints.recorder();
        recorder.begin(folder, session, self.turns.get(), u64::MAX);
        recorder
    }

    /// A command that nobody observes.
    pub fn call(&self, recorder: &Recorder, script: &str) {
        let _call = command(recorder);
        self.sh(script);
    }

    /// A turn of one command. Gives its record's id.
    pub fn turn(&self, script: &str) -> String {
        let recorder = self.begin();
        self.call(&recorder, script);
        id(recorder.finish())
    }

    pub fn try_rewind(&self, records: &[&str], resolution: &Resolution) -> Applied {
        let records: Vec<_> = records.iter().map(|id| id.to_string()).collect();
        self.checkpoints.rewind(&records, resolution, None).unwrap()
    }

    /// Gives the id of the rewind's own record.
    pub fn rewind(&self, record: &str) -> String {
        let applied = self.try_rewind(&[record], &Resolution::default());
        assert_eq!(applied.conflicts, []);
        id(applied.record)
    }

    pub fn state(&self) -> State {
        state(&self.root)
    }

    pub fn worktrees(&self) -> Worktrees {
        Worktrees::new(&self.checkpoints)
    }

    /// A new worktree, after `script` has run in it.
    pub fn worktree(&self, name: &str, script: &str) -> WorktreeDir {
        self.worktrees().create(&self.root, Some(name), None).unwrap();
        let place = self.worktrees().find(&self.root, name).unwrap();
        sh(&place.path, script);
        place
    }
}

pub fn command(recorder: &Recorder) -> Call {
    recorder.checkpoint();
    recorder.unobserved_call()
}

pub fn file_tool(recorder: &Recorder, path: &Path) -> Call {
    recorder.file_tool(path, &|_| false).unwrap()
}

pub fn sh(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.current_dir(folder).args(["-ec", script]);
    shell.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn id(record: Option<TurnRecord>) -> String {
    match record {
        Some(TurnRecord::Kept { id, .. }) => id,
        other => panic!("no record: {other:?}"),
    }
}

pub fn conflicts(applied: &Applied) -> Vec<(&str, ConflictReason)> {
    applied.conflicts.iter().map(|conflict| (&*conflict.path, conflict.reason)).collect()
}

pub fn force() -> Resolution {
    Resolution { force: true, ..Resolution::default() }
}

/// Every entry under a folder, `.git` too, with its mode and its content.
pub type State = BTreeMap<PathBuf, (fs::Permissions, String)>;

pub fn state(folder: &Path) -> State {
    let mut all = State::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, file) = (PathBuf::from(entry.file_name()), entry.metadata().unwrap());
        let content = if file.is_dir() {
            all.extend(state(&entry.path()).into_iter().map(|(path, it)| (name.join(path), it)));
            String::new()
        } else if file.is_symlink() {
            fs::read_link(entry.path()).unwrap().display().to_string()
        } else {
            fs::read(entry.path()).unwrap().escape_ascii().to_string()
        };
        all.insert(name, (file.permissions(), content));
    }
    all
}
