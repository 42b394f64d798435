use tiller_protocol::{AppInfo, AppOperations, Check, Nothing, Result, SetSetting, Settings};

use crate::Service;

impl AppOperations for Service {
    async fn app_info(&self, _: Nothing) -> Result<AppInfo> {
        Ok(AppInfo {
            version: env!("CARGO_PKG_VERSION").into(),
            settings_file: self.store().settings().path().display().to_string(),
            settings_error: self.settings().err(),
            repaired: self.store().repaired().cloned(),
            workspace: self.0.host.workspace.clone(),
            model: self.0.host.model.clone(),
            sandbox: self.0.sandbox.get_or_init(|| self.probe_sandbox()).await.clone(),
            registries: tiller_sandbox::REGISTRIES.iter().map(|host| host.to_string()).collect(),
        })
    }

    async fn app_doctor(&self, _: Nothing) -> Result<Vec<Check>> {
        Ok(self.checks().await)
    }

    async fn app_report(&self, _: Nothing) -> Result<String> {
        self.report().await
    }

    async fn settings_get(&self, _: Nothing) -> Result<Settings> {
        Ok(Settings::clone(&*self.settings()?))
    }

    async fn settings_set(&self, setting: SetSetting) -> Result<Settings> {
        Ok(Settings::clone(&*self.store().set_setting(setting).await?))
    }
}
