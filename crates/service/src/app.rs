//! What a client asks about Tiller itself: its version, its health and its settings.

use tiller_protocol::{AppInfo, AppOperations, Check, Nothing, Result, SandboxStatus, SetSetting, Settings};
use tiller_sessions::Sessions;
use tokio::sync::OnceCell;

use crate::doctor::Doctor;

pub(crate) struct App {
    sessions: Sessions,
    doctor: Doctor,
    sandbox: OnceCell<SandboxStatus>,
}

impl App {
    pub fn new(sessions: Sessions, doctor: Doctor) -> Self {
        Self { sessions, doctor, sandbox: OnceCell::new() }
    }
}

impl AppOperations for App {
    async fn app_info(&self, _: Nothing) -> Result<AppInfo> {
        let store = self.sessions.store();
        Ok(AppInfo {
            version: env!("CARGO_PKG_VERSION").into(),
            settings_file: store.settings().path().display().to_string(),
            settings_error: self.sessions.settings().err(),
            repaired: store.repaired().cloned(),
            workspace: self.sessions.host().workspace.clone(),
            model: self.sessions.host().model.clone(),
            sandbox: self.sandbox.get_or_init(|| self.doctor.probe_sandbox()).await.clone(),
            registries: tiller_sandbox::REGISTRIES.iter().map(ToString::to_string).collect(),
        })
    }

    async fn app_doctor(&self, _: Nothing) -> Result<Vec<Check>> {
        Ok(self.doctor.checks().await)
    }

    async fn app_report(&self, _: Nothing) -> Result<String> {
        Ok(self.doctor.report().await)
    }

    async fn settings_get(&self, _: Nothing) -> Result<Settings> {
        Ok(Settings::clone(&*self.sessions.settings()?))
    }

    async fn settings_set(&self, setting: SetSetting) -> Result<Settings> {
        Ok(Settings::clone(&*self.sessions.store().set_setting(setting).await?))
    }
}
