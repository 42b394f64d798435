//! Checks what a sandbox gets on this machine, by starting one as a session would.

use tiller_protocol::{Check, Health, Mode, SandboxStatus, text};
use tiller_sandbox::{Caps, Features, Runner, Unavailable};

use super::{Doctor, check, warning};

impl Doctor {
    pub async fn probe_sandbox(&self) -> SandboxStatus {
        if self.engine.launch.external_sandbox {
            return SandboxStatus::External;
        }
        match tiller_sandbox::probe().await {
            Ok(()) => SandboxStatus::Ready,
            Err(Unavailable { why, mend }) => SandboxStatus::Unavailable { why, mend },
        }
    }

    pub(super) async fn sandbox_checks(&self) -> Vec<Check> {
        let name = text!("check-sandbox");
        match self.probe_sandbox().await {
            SandboxStatus::External => vec![check(name, Health::Ok, text!("container-is-boundary"))],
            SandboxStatus::Unavailable { why, mend } => vec![warning(name, text!("asks-without-sandbox", why), mend)],
            SandboxStatus::Ready => {
                let mut checks = vec![check(name, Health::Ok, text!("commands-run-confined"))];
                checks.extend(self.sandbox_features().await.into_iter().flat_map(feature_checks));
                checks
            }
        }
    }

    async fn sandbox_features(&self) -> Option<Features> {
        let engine = &self.engine;
        let settings = engine.store.settings().get().ok()?;
        let folder = tempfile::tempdir().ok()?;
        let layer = engine.layer(folder.path());
        let policy = engine.policy(&settings, folder.path(), Mode::Auto);
        let runner = Runner::new(engine.environment(&settings).await, Some(policy));
        let features = runner.features().await;
        runner.shut_down().await;
        // The temporary folder can lie in a real project, whose layer must stay.
        if folder.path().canonicalize().is_ok_and(|folder| folder == layer.project()) {
            layer.reset().ok();
        }
        features
    }
}

fn feature_checks(Features { overlays, caps }: Features) -> [Check; 2] {
    let caches = match overlays {
        Ok(()) => text!("caches-layered"),
        Err(why) => text!("caches-without-overlays", why),
    };
    let (health, limits) = match caps {
        Ok(Caps { memory_bytes, processes }) => {
            (Health::Ok, text!("sandbox-caps", megabytes = memory_bytes >> 20, processes))
        }
        Err(why) => (Health::Warning, text!("sandbox-uncapped", why)),
    };
    [check(text!("check-caches"), Health::Ok, caches), check(text!("check-limits"), health, limits)]
}
