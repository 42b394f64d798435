//! The real `tiller` binary in a home and a workspace of its own.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    Ran, Running,
    model::{Model, Script},
    scratch,
};

/// What the commands inherit of this machine's environment.
const INHERITED: &[&str] = &["PATH", "LANG", "PATHEXT", "SYSTEMROOT", "TEMP", "TILLER_BASH", "WINEDEBUG", "WINEPREFIX"];

/// Windows has no sandbox, and `auto` would ask before each command there.
pub(crate) const WITHOUT_OWN_SANDBOX: &[&str] = if cfg!(windows) { &["--sandbox", "external"] } else { &[] };

pub struct App {
    root: TempDir,
    pub model: Model,
    variables: Vec<(String, String)>,
}

/// One that Cargo built beside this test.
pub fn binary(name: &str) -> PathBuf {
    let test = std::env::current_exe().expect("the test's path");
    let path =
        test.ancestors().nth(2).expect("a target folder").join(name).with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{} is missing: run `cargo build --workspace` first", path.display());
    path
}

/// One of the programs in `tests/peers`, which stand in for other vendors' servers and agents.
pub fn peer(name: &str) -> String {
    source(&format!("tests/peers/{name}.py"))
}

/// A file of this repository.
pub fn source(path: &str) -> String {
    let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").expect("a run through Cargo"));
    tiller_io::with_slashes(&package.with_file_name(path))
}

impl App {
    pub async fn new(script: Script) -> Self {
        let root = scratch::folder();
        for folder in ["project", "user", "tiller", "outside"] {
            std::fs::create_dir(root.path().join(folder)).expect("a folder");
        }
        let identity = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        std::fs::write(root.path().join("user/.gitconfig"), identity).expect("git's settings");
        Self { root, model: script.serve().await, variables: Vec::new() }
    }

    pub fn workspace(&self) -> PathBuf {
        self.root.path().join("project")
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("tiller")
    }

    pub fn user_home(&self) -> PathBuf {
        self.root.path().join("user")
    }

    /// A folder that is neither the workspace nor a home. From the workspace it is `../outside`.
    pub fn outside(&self) -> PathBuf {
        self.root.path().join("outside")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.workspace().join(name)
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    /// `config.toml`, in which `$URL` stands for the scripted model.
    pub fn settings(self, text: &str) -> Self {
        self.write("../tiller/config.toml", text.replace("$URL", &self.model.base_url()));
        self
    }

    /// Settings in which the scripted model is the provider `local`, and the default role's.
    pub fn with_default_model(self) -> Self {
        self.settings("[providers.local]\nprotocol = \"chat\"\nbase_url = \"$URL\"\n[roles]\ndefault = [\"local/one\"]")
    }

    /// The person's own `mcp.json`.
    pub fn servers(self, servers: Value) -> Self {
        self.file("../tiller/mcp.json", serde_json::json!({"mcpServers": servers}).to_string())
    }

    /// Makes the workspace a repository, with its files so far in one commit.
    pub fn committed(self) -> Self {
        self.sh("git init -q && git add -A && git commit -qm start --allow-empty");
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().expect("a folder")).expect("the file's folder");
        std::fs::write(path, content).expect("a written file");
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    pub fn exists(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    /// Runs a line in the workspace as the person, and gives its output.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        let output = self.program("sh").args(["-c", line]).as_std_mut().output().expect("a shell");
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Any program, in the environment that `tiller` gets.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| INHERITED.contains(&name.to_uppercase().as_str())));
        command.env("HOME", self.user_home()).env("USERPROFILE", self.user_home()).env("TILLER_HOME", self.home());
        command.env("GIT_CEILING_DIRECTORIES", self.root.path()).env("LC_MESSAGES", "C");
        // So that no test reaches the keychain of whoever runs it.
        command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/no-bus", self.root.path().display()));
        command.envs(self.variables.iter().cloned()).current_dir(self.workspace());
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(binary("tiller"));
        command.args(arguments);
        command
    }

    pub async fn tiller(&self, arguments: &[&str]) -> Ran {
        Running::start(&mut self.command(arguments)).wait().await
    }

    /// The output of a command that must succeed, under `--json`.
    pub async fn json(&self, arguments: &[&str]) -> Value {
        self.tiller(&[arguments, &["--json"]].concat()).await.json()
    }

    pub async fn api(&self, operation: &str, input: Value) -> Value {
        self.tiller(&["api", operation, &input.to_string()]).await.json()
    }

    /// `tiller run --format jsonl` against the scripted model, with these further arguments.
    pub fn run_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&["run", "--format", "jsonl"]);
        if !arguments.contains(&"--model") && !arguments.contains(&"--role") {
            command.args(["--base-url", &self.model.base_url(), "--model", "scripted"]);
        }
        command.args(WITHOUT_OWN_SANDBOX.iter().filter(|_| !arguments.contains(&"--sandbox")));
        command.args(arguments);
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.run_command(arguments))
    }

    pub async fn run(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).wait().await
    }

    /// `tiller` with the arguments of `command`, started by another program and its arguments.
    pub fn wrapped(&self, wrapper: &[&str], command: &Command) -> Command {
        let (program, arguments) = wrapper.split_first().expect("a program");
        let mut wrapped = self.program(program);
        wrapped.args(arguments).arg(binary("tiller")).args(command.as_std().get_args());
        wrapped
    }

    /// One turn that must end well.
    pub async fn task(&self, mode: &str) -> Ran {
        self.run(&["--task", "Do it", "--mode", mode]).await.expect(0)
    }

    /// What the model was told of its call `id`.
    #[track_caller]
    pub fn told(&self, id: &str) -> String {
        self.model.last_request().tool_result(id).into()
    }

    /// However it was left, a session takes one more message.
    pub async fn goes_on(&self, session: &str) {
        self.model.then(Script::new().say("Still here"));
        let ran = self.run(&["--resume", session, "--task", "And now?"]).await.expect(0);
        assert_eq!(ran.last()["text"], "Still here");
        assert!(self.model.requests().iter().all(|request| request.refusal.is_none()));
    }
}
