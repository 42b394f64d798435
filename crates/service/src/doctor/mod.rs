//! Checks what Tiller depends on.

mod models;
mod sandbox;

use tiller_git::{Checkpoints, StoreHealth};
use tiller_protocol::{Check, Health, Result, SandboxStatus, Text};

use crate::Service;

impl Service {
    pub(crate) async fn checks(&self) -> Vec<Check> {
        let (sandbox, features, keychain, database, checkpoints, models) = tokio::join!(
            self.probe_sandbox(),
            self.sandbox_feature_checks(),
            tiller_secrets::probe_keychain(),
            self.store().check(),
            self.with_checkpoints(Checkpoints::check),
            self.model_checks()
        );
        let own = vec![
            self.settings_check().await,
            check("database", database, Health::Failed),
            checkpoints_check(checkpoints),
            sandbox_check(sandbox),
        ];
        let around = vec![check("keychain", keychain.map(|()| "It answers."), Health::Warning), git()];
        [own, features, around, models].concat()
    }

    async fn settings_check(&self) -> Check {
        let (health, detail) = match self.0.extensions.settings.check_own_files().await {
            Ok((Health::Ok, _)) => (Health::Ok, Text::verbatim(self.store().settings().path().display().to_string())),
            Ok((health, problems)) => (health, Text::lines(problems)),
            Err(error) => (Health::Failed, error.message),
        };
        Check { health, ..sound("settings", detail) }
    }

    /// As text that a person can pass on.
    pub(crate) async fn report(&self) -> Result<String> {
        let (os, architecture) = (std::env::consts::OS, std::env::consts::ARCH);
        let mut lines = vec![format!("Tiller {} on {os} {architecture}\n", env!("CARGO_PKG_VERSION"))];
        for Check { name, health, detail, mend } in self.checks().await {
            lines.push(format!("{health:?}: {name}: {detail} {}", mend.unwrap_or_default()).trim_end().into());
        }
        lines.push("\nLatest routing choices:".into());
        lines.extend(self.store().routing_choices().await.unwrap_or_default().iter().map(models::describe));
        Ok(self.engine().masker().await.mask(&lines.join("\n")).into_owned())
    }

    pub(crate) async fn probe_sandbox(&self) -> SandboxStatus {
        if self.0.host.setting.external_sandbox {
            return SandboxStatus::External;
        }
        match tiller_sandbox::probe().await {
            Ok(()) => SandboxStatus::Ready,
            Err(tiller_sandbox::Unavailable { why, mend }) => SandboxStatus::Unavailable { why, mend },
        }
    }
}

fn sound(name: &str, detail: impl Into<Text>) -> Check {
    Check { name: name.into(), health: Health::Ok, detail: detail.into(), mend: None }
}

/// An error's message already names the next step.
fn check(name: &str, found: Result<impl Into<tiller_protocol::Text>>, otherwise: Health) -> Check {
    found.map_or_else(|error| Check { health: otherwise, ..sound(name, error.message) }, |detail| sound(name, detail))
}

fn checkpoints_check(health: Result<StoreHealth>) -> Check {
    let name = "checkpoints";
    let warning =
        |detail: String, mend: &str| Check { health: Health::Warning, mend: Some(mend.into()), ..sound(name, detail) };
    match health {
        Ok(StoreHealth { is_full: true, .. }) => warning(
            "Their disk is nearly full, so whatever would destroy a file asks first.".into(),
            "Free some space.",
        ),
        Ok(StoreHealth { damage: Some(damage), .. }) => {
            warning(damage.into(), "Nothing needs doing. A rewind names any file that it can no longer bring back.")
        }
        Ok(StoreHealth { bytes, .. }) => sound(name, format!("They take {} MB.", bytes >> 20)),
        Err(error) => {
            let mend = "Until that is mended, whatever would destroy a file asks first.";
            Check { health: Health::Failed, ..warning(error.to_string(), mend) }
        }
    }
}

fn sandbox_check(status: SandboxStatus) -> Check {
    match status {
        SandboxStatus::Ready => sound("sandbox", "Commands run confined."),
        SandboxStatus::External => sound("sandbox", "A container around Tiller is the boundary."),
        SandboxStatus::Unavailable { why, mend } => {
            let detail = format!("{why} Until then, auto mode asks before each command.");
            Check { health: Health::Warning, mend: Some(mend), ..sound("sandbox", detail) }
        }
    }
}

fn git() -> Check {
    match which::which("git") {
        Ok(path) => sound("git", path.display().to_string()),
        Err(_) => {
            let detail = "The git command is missing. Diffs and undo work without it, but nothing can be committed.";
            Check { health: Health::Warning, mend: Some("Install git.".into()), ..sound("git", detail) }
        }
    }
}
