//! The agents in the race, and how each is installed and started.
//!
//! A peer keeps its defaults, but that it asks for no approval, checks for no update, reports to nobody, and has a
//! window so large that nothing is compacted.

use std::{env::consts::ARCH, fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tiller_tests::{App, model::Step};
use tokio::process::Command;

const PI: &str = "@earendil-works/pi-coding-agent";
const CODEX: &str = "@openai/codex";
const MODEL: &str = "scripted";
const TASK: &str = "Run each command that you think of, and then say so.";
const WINDOW_TOKENS: u32 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contestant {
    Tiller,
    Pi,
    Codex,
    SandboxedCodex,
}

pub struct Programs {
    pub tiller: PathBuf,
    /// The folder that holds the peers' `node_modules`.
    pub peers: PathBuf,
}

impl Programs {
    /// Does nothing if they are there. For `*`, npm picks the newest release that supports this Node.
    pub fn install_peers(&self) -> Result<()> {
        if [PI, CODEX].iter().all(|package| self.manifest(package).is_ok()) {
            return Ok(());
        }
        eprintln!("Installing {PI} and {CODEX} into {}.", self.peers.display());
        fs::create_dir_all(&self.peers)?;
        let mut npm = std::process::Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]).arg(&self.peers);
        let status = npm.args([PI, CODEX].map(|package| format!("{package}@*"))).status();
        ensure!(status.context("The race needs Node, with npm.")?.success(), "npm could not install the peers.");
        Ok(())
    }

    fn package(&self, name: &str) -> PathBuf {
        self.peers.join("node_modules").join(name)
    }

    fn manifest(&self, package: &str) -> Result<Value> {
        Ok(serde_json::from_slice(&fs::read(self.package(package).join("package.json"))?)?)
    }

    fn version(&self, package: &str) -> Result<String> {
        Ok(tiller_tests::text(&self.manifest(package)?["version"]))
    }
}

impl Contestant {
    pub const ALL: [Self; 4] = [Self::Tiller, Self::Pi, Self::Codex, Self::SandboxedCodex];

    pub fn name(self, programs: &Programs) -> Result<String> {
        Ok(match self {
            Self::Tiller => "Tiller".into(),
            Self::Pi => format!("pi {}, with no sandbox", programs.version(PI)?),
            Self::Codex => format!("Codex {}, with no sandbox", programs.version(CODEX)?),
            Self::SandboxedCodex => format!("Codex {}, sandboxed", programs.version(CODEX)?),
        })
    }

    /// The reply that has it run `line` with its own shell tool.
    pub fn shell_call(self, id: &str, line: &str) -> Step {
        match self {
            Self::Tiller => Step::call(id, "shell", json!({"command": line})),
            Self::Pi => Step::call(id, "bash", json!({"command": line})),
            Self::Codex | Self::SandboxedCodex => Step::call(id, "exec_command", json!({"cmd": line})),
        }
    }

    /// Writes its settings into the home folder, and gives the command that runs the task.
    pub fn prepare(self, programs: &Programs, app: &App, steps: usize) -> Result<Command> {
        let mut command = match self {
            Self::Tiller => tiller(programs, app, steps),
            Self::Pi => pi(programs, app)?,
            Self::Codex => codex(programs, app, "danger-full-access"),
            Self::SandboxedCodex => codex(programs, app, "workspace-write"),
        };
        command.arg(TASK).envs([("SHELL", "/bin/bash"), ("TERM", "dumb"), ("DO_NOT_TRACK", "1")]);
        Ok(command)
    }
}

fn tiller(programs: &Programs, app: &App, steps: usize) -> Command {
    let mut command = app.program(&programs.tiller);
    command.args(["run", "--mode", "auto", "--base-url", &app.model.base_url(), "--model", MODEL]);
    command.args(["--max-steps", &(steps + 1).to_string(), "--task"]);
    command
}

fn pi(programs: &Programs, app: &App) -> Result<Command> {
    let models = [json!({"id": MODEL, "contextWindow": WINDOW_TOKENS})];
    let provider =
        json!({"api": "openai-completions", "baseUrl": app.model.base_url(), "apiKey": "none", "models": models});
    app.write("../user/.pi/agent/models.json", json!({"providers": {"race": provider}}).to_string());

    let manifest = programs.manifest(PI)?;
    let script = manifest["bin"]["pi"].as_str().context("pi's package names no program.")?;
    let mut command = app.program("node");
    command.arg(programs.package(PI).join(script)).args(["--provider", "race", "--model", MODEL, "--print"]);
    command.envs([("PI_OFFLINE", "1"), ("PI_SKIP_VERSION_CHECK", "1"), ("PI_TELEMETRY", "0")]);
    Ok(command)
}

/// The native program, since npm's wrapper would add Node's start and memory to it.
fn codex(programs: &Programs, app: &App, sandbox: &str) -> Command {
    let url = app.model.base_url();
    let off = ["apps", "daemon_updates", "in_app_updates", "plugins", "remote_plugin"];
    let settings = format!(
        "model = '{MODEL}'
        model_context_window = {WINDOW_TOKENS}
        model_provider = 'race'
        model_providers.race = {{ name = 'race', base_url = '{url}', wire_api = 'responses' }}
        sandbox_mode = '{sandbox}'
        approval_policy = 'never'
        web_search = 'disabled'
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        otel.metrics_exporter = 'none'
        {}",
        off.map(|feature| format!("features.{feature} = false\n")).concat()
    );
    app.write("../user/.codex/config.toml", settings);

    let platform = if ARCH == "aarch64" { "arm64" } else { "x64" };
    let package = programs.package(&format!("{CODEX}-linux-{platform}"));
    let mut command = app.program(package.join(format!("vendor/{ARCH}-unknown-linux-musl/bin/codex")));
    command.args(["exec", "--strict-config"]);
    command
}
