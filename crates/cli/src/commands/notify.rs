use clap::{ArgGroup, Args};
use tiller_protocol::{Nothing, NotifyOperations, NotifyStatus, Result};

use crate::{
    Exit,
    context::{self, Flags},
    output::table,
};

#[derive(Args)]
#[command(group = ArgGroup::new("how").args(["once", "watch", "status", "stop"]).required(true))]
pub struct Notify {
    /// Deliver what is pending, and exit 1 if any of it fails
    #[arg(long)]
    once: bool,
    /// Deliver events as they come, with retries, until stopped
    #[arg(long)]
    watch: bool,
    /// Show how far each target has come
    #[arg(long)]
    status: bool,
    /// End the watcher, if one runs
    #[arg(long)]
    stop: bool,
}

impl Notify {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        if self.watch {
            service.local()?.notify_watch(context::until_interrupted()?).await?;
        } else if self.stop {
            service.local()?.notify_stop().await?;
        }
        let status =
            if self.once { service.local()?.notify_once().await? } else { service.notify_status(Nothing {}).await? };
        service.shut_down().await;
        let has_failed = self.once && status.targets.iter().any(|target| target.error.is_some());
        flags.show(status, describe).and(Ok(if has_failed { Exit::Failed } else { Exit::Done }))
    }
}

fn describe(NotifyStatus { watching, targets }: &NotifyStatus) -> String {
    let rows = targets.iter().map(|target| {
        let error = target.error.as_ref().map(|error| format!("{error} (attempt {})", target.attempts));
        [target.name.clone(), target.delivered.to_string(), target.pending.to_string(), error.unwrap_or_default()]
    });
    let all =
        table(["target", "delivered", "pending", "error"], rows, "No target is set under [notify] in config.toml.");
    format!("{all}\n{}", if *watching { "A watcher is running." } else { "No watcher is running." })
}
