//! A small machine of a test's own: a home with credentials, a project, and a folder beside it.

#[path = "../../../../tests/src/port.rs"]
pub mod port;
#[path = "../../../../tests/src/scratch.rs"]
pub mod scratch;

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tempfile::TempDir;
use tiller_sandbox::{Collected, Command, Decide, Environment, HostVerdict, Layer, Policy, Process, Runner, Update};

/// In every file and variable that a command must not see.
pub const CANARY: &str = "canary-7f3a9c";
/// Only so that a broken test ends.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub struct World {
    _folder: TempDir,
    pub root: PathBuf,
    pub workspace: PathBuf,
    pub home: PathBuf,
    decide: Mutex<Option<Decide>>,
}

impl World {
    pub fn new() -> Self {
        use_helper();
        let folder = scratch::folder();
        let root = folder.path().to_owned();
        let (workspace, home) = (root.join("project"), root.join("home"));
        let world = Self { _folder: folder, workspace, home, root, decide: Mutex::default() };
        for secret in [".ssh/id_test", ".aws/credentials", ".netrc", ".tiller/config.toml"] {
            world.write(world.home.join(secret), CANARY);
        }
        let identity = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        world.write(world.home.join(".gitconfig"), identity);
        world.write("../outside/victim.txt", "untouched\n");
        world.write("README.md", "# Project\n");
        world
    }

    pub fn with_repository() -> Self {
        let world = Self::new();
        world.host("git init -q && git add . && git commit -qm first");
        world
    }

    /// The path is relative to the workspace, or absolute.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.workspace.join(path)).unwrap()
    }

    pub fn environment(&self) -> Environment {
        let real = Environment::inherited();
        let toolchains = ["PATH", "PYENV_ROOT", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
        let rustup = env::home_dir().unwrap_or_default().join(".rustup").display().to_string();
        let kept = real.iter().filter(|(name, _)| toolchains.contains(name));
        let environment: Environment =
            [("RUSTUP_HOME", rustup.as_str()), ("LANG", "C.UTF-8")].into_iter().chain(kept).collect();
        environment.with("HOME", self.home.display().to_string())
    }

    pub fn policy(&self) -> Policy {
        self.policy_for(&self.workspace)
    }

    pub fn policy_for(&self, workspace: &Path) -> Policy {
        let tiller = self.home.join(".tiller");
        Policy::new(workspace, &tiller, tiller.join("cache"))
            .user_home(Some(&self.home))
            .layer(Layer::of(&tiller, workspace))
    }

    pub fn layer(&self) -> Layer {
        Layer::of(&self.home.join(".tiller"), &self.workspace)
    }

    /// Makes every overlay fail to mount, as it does where Tiller's home lies on NFS.
    pub fn without_overlays(self) -> Self {
        self.write(self.layer().cache().with_file_name("overlays"), "");
        self
    }

    pub fn confined(&self) -> Runner {
        self.confined_by(self.policy())
    }

    pub fn confined_by(&self, policy: Policy) -> Runner {
        Runner::new(self.environment(), Some(policy))
    }

    pub fn unconfined(&self) -> Runner {
        Runner::new(self.environment(), None)
    }

    pub fn both(&self) -> [Runner; 2] {
        [self.confined(), self.unconfined()]
    }

    /// From now on `decide` judges the commands' connections.
    pub fn decide<F>(&self, decide: impl Fn(String, u16) -> F + Send + Sync + 'static)
    where
        F: Future<Output = HostVerdict> + Send + 'static,
    {
        *self.decide.lock() = Some(Arc::new(move |host, port| Box::pin(decide(host, port))));
    }

    pub async fn spawn(&self, runner: &Runner, line: &str) -> Process {
        let cwd = runner.policy().map_or(self.workspace.as_path(), Policy::workspace);
        let command = self.decide.lock().iter().cloned().fold(Command::new(line, cwd), Command::deciding);
        runner.spawn(command).await.unwrap()
    }

    pub async fn run(&self, runner: &Runner, line: &str) -> Collected {
        self.spawn(runner, line).await.collect(PATIENCE).await
    }

    /// The output of a line that must succeed.
    pub async fn ok(&self, runner: &Runner, line: &str) -> String {
        let ran = self.run(runner, line).await;
        assert!(ran.exit.success(), "{line}: {ran:?}");
        ran.output
    }

    /// The output of a line that must fail.
    pub async fn fails(&self, runner: &Runner, line: &str) -> String {
        let ran = self.run(runner, line).await;
        assert!(ran.exit.code.is_some_and(|code| code != 0), "{line}: {ran:?}");
        ran.output
    }

    /// Runs a line as the person would in a terminal.
    pub fn host(&self, line: &str) -> String {
        let mut shell = std::process::Command::new("bash");
        shell.args(["-c", line]).current_dir(&self.workspace).env_clear().envs(self.environment().iter());
        let ran = shell.output().unwrap();
        assert!(ran.status.success(), "{line}: {}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).into_owned()
    }
}

pub fn supervisor() -> PathBuf {
    let built = env!("CARGO_BIN_EXE_tiller-supervisor");
    env::var_os("CARGO_BIN_EXE_tiller-supervisor").unwrap_or(built.into()).into()
}

pub fn use_helper() {
    tiller_sandbox::use_helper(supervisor());
}

/// Reads on until the output holds `word`, and gives all of it.
pub async fn until(process: &mut Process, word: &str) -> String {
    let mut seen = String::new();
    while !seen.contains(word) {
        match tokio::time::timeout(PATIENCE, process.next()).await.unwrap() {
            Some(Update::Output(chunk)) => seen += &String::from_utf8_lossy(&chunk),
            Some(Update::Exited(_)) => {}
            None => panic!("it ended without {word:?}: {seen}"),
        }
    }
    seen
}

/// For what happens in other processes, and tells nobody.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap();
}
