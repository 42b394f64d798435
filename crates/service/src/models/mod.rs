//! Setting models up: providers, their accounts and secrets, and the roles that routes are given to.

mod accounts;
mod providers;
mod roles;
mod secrets;

use std::sync::Arc;

use serde_json::Value;
use tiller_agent::Engine;
use tiller_protocol::{Result, SetSetting, Settings};

pub(crate) struct Models {
    pub engine: Arc<Engine>,
}

impl Models {
    fn settings(&self) -> Result<Arc<Settings>> {
        self.engine.store.settings().get()
    }

    /// `null` removes the setting.
    async fn set_setting(&self, path: &[&str], value: Value) -> Result<()> {
        let path = path.iter().copied().map(String::from).collect();
        self.engine.store.set_setting(SetSetting { path, value }).await?;
        Ok(())
    }
}
