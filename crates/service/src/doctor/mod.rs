//! Checks what Tiller depends on.

mod models;
mod sandbox;

use std::sync::Arc;

use tiller_agent::Engine;
use tiller_extensions::SettingsWarnings;
use tiller_git::{Checkpoints, StoreHealth};
use tiller_protocol::{Check, Health, Result, Text, text};
use tiller_workspace::Workspaces;

pub(crate) struct Doctor {
    pub engine: Arc<Engine>,
    pub workspaces: Workspaces,
    pub settings: SettingsWarnings,
}

impl Doctor {
    pub async fn checks(&self) -> Vec<Check> {
        let (settings, database, checkpoints, sandbox, keychain, models) = tokio::join!(
            self.settings_check(),
            self.engine.store.check(),
            self.workspaces.with_checkpoints(Checkpoints::check),
            self.sandbox_checks(),
            tiller_secrets::probe_keychain(),
            self.model_checks()
        );
        let mut checks = vec![
            settings,
            from_outcome(text!("check-database"), database, Health::Failed),
            checkpoints_check(checkpoints),
        ];
        checks.extend(sandbox);
        let keychain = keychain.map(|()| text!("keychain-answers"));
        checks.push(from_outcome(text!("check-keychain"), keychain, Health::Warning));
        checks.push(git_check());
        if cfg!(windows) {
            checks.push(bash_check(self.engine.variables().await));
        }
        checks.extend(models);
        checks
    }

    /// The checks and the latest routing choices, in English, for a person to pass on.
    pub async fn report(&self) -> String {
        use std::env::consts::{ARCH, OS};

        let mut lines = vec![format!("Tiller {} on {OS} {ARCH}\n", env!("CARGO_PKG_VERSION"))];
        for Check { name, health, detail, mend } in self.checks().await {
            lines.push(format!("{health:?}: {name}: {detail} {}", mend.unwrap_or_default()).trim_end().into());
        }
        lines.push("\nLatest routing choices:".into());
        let choices = self.engine.store.routing_choices().await.unwrap_or_default();
        lines.extend(choices.iter().map(|choice| models::describe(choice).to_string()));
        self.engine.masker().await.mask(&lines.join("\n")).into_owned()
    }

    async fn settings_check(&self) -> Check {
        let path = Text::verbatim(self.engine.store.settings().path().display().to_string());
        let (health, detail) = match self.settings.check_own_files().await {
            Ok((Health::Ok, _)) => (Health::Ok, path),
            Ok((health, problems)) => (health, Text::lines(problems)),
            Err(error) => (Health::Failed, error.message),
        };
        check(text!("check-settings"), health, detail)
    }
}

fn check(name: Text, health: Health, detail: Text) -> Check {
    Check { name, health, detail, mend: None }
}

fn warning(name: Text, detail: Text, mend: Text) -> Check {
    Check { name, health: Health::Warning, detail, mend: Some(mend) }
}

/// An error's message already names the next step.
fn from_outcome(name: Text, outcome: Result<Text>, on_error: Health) -> Check {
    match outcome {
        Ok(detail) => check(name, Health::Ok, detail),
        Err(error) => check(name, on_error, error.message),
    }
}

fn checkpoints_check(health: Result<StoreHealth>) -> Check {
    let name = text!("check-checkpoints");
    match health {
        Ok(StoreHealth { is_full: true, .. }) => {
            warning(name, text!("checkpoint-disk-nearly-full"), text!("free-some-space"))
        }
        Ok(StoreHealth { damage: Some(damage), .. }) => warning(name, damage, text!("checkpoint-damage-needs-nothing")),
        Ok(StoreHealth { bytes, .. }) => check(name, Health::Ok, text!("checkpoints-size", megabytes = bytes >> 20)),
        Err(error) => {
            Check { health: Health::Failed, ..warning(name, error.message, text!("asks-until-checkpoints-mended")) }
        }
    }
}

fn git_check() -> Check {
    let name = Text::verbatim("git");
    match which::which("git") {
        Ok(path) => check(name, Health::Ok, Text::verbatim(path.display().to_string())),
        Err(_) => warning(name, text!("git-command-missing"), text!("install-git")),
    }
}

fn bash_check(environment: &tiller_sandbox::Environment) -> Check {
    let name = Text::verbatim("bash");
    match tiller_sandbox::git_bash::find(environment) {
        Ok(path) => check(name, Health::Ok, Text::verbatim(path.display().to_string())),
        Err(missing) => Check { health: Health::Failed, ..warning(name, missing.why, missing.mend) },
    }
}
