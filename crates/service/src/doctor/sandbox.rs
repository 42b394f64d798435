//! Checks what a sandbox gets on this machine, by starting one as a session would.

use tiller_protocol::{Check, Health, Mode, Text};
use tiller_sandbox::{Caps, Features, Runner};

use super::sound;
use crate::Service;

impl Service {
    /// None where a sandbox does not start, which another check reports.
    pub(super) async fn sandbox_feature_checks(&self) -> Vec<Check> {
        let Some(Features { overlays, caps }) = self.sandbox_features().await else { return Vec::new() };
        vec![caches_check(overlays), limits_check(caps)]
    }

    async fn sandbox_features(&self) -> Option<Features> {
        if self.0.host.setting.external_sandbox {
            return None;
        }
        let (engine, settings, folder) = (self.engine(), self.settings().ok()?, tempfile::tempdir().ok()?);
        let layer = engine.layer(folder.path());
        let runner =
            Runner::new(engine.environment(&settings).await, Some(engine.policy(&settings, folder.path(), Mode::Auto)));
        let features = runner.features().await;
        runner.shut_down().await;
        // The temporary folder can lie in a real project, whose layer must stay.
        if folder.path().canonicalize().is_ok_and(|folder| folder == layer.project()) {
            layer.reset().ok();
        }
        features
    }
}

fn caches_check(overlays: Result<(), Text>) -> Check {
    let detail = match overlays {
        Ok(()) => "Commands see your caches and tools, and write to a layer of their project's.".into(),
        Err(why) => format!("Known tools get empty caches for each project, as there are no overlays ({why})."),
    };
    sound("caches", detail)
}

fn limits_check(caps: Result<Caps, Text>) -> Check {
    match caps {
        Ok(Caps { memory_bytes, processes }) => {
            let megabytes = memory_bytes >> 20;
            sound("limits", format!("A sandbox may use {megabytes} MB of memory and {processes} processes."))
        }
        Err(why) => Check {
            health: Health::Warning,
            ..sound("limits", format!("The memory and processes of commands are not capped ({why})."))
        },
    }
}
