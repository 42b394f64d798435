use clap::Args;
use tiller_protocol::{AppOperations, Check, Health, Nothing, Result};
use tiller_service::{Service, default_home};

use crate::{
    Exit,
    context::{Client, Flags},
    language::say,
    output::name,
};

#[derive(Args)]
pub struct Doctor {
    /// Print a report to pass on, with the latest routing choices and no secret
    #[arg(long)]
    report: bool,
}

/// Unlike other commands, this one works with broken settings.
pub async fn execute(Doctor { report }: Doctor, flags: Flags) -> Result<Exit> {
    let service = match flags.remote_client() {
        Some(remote) => remote,
        None => Client::Local(Service::open(&default_home()?, flags.host()?)?),
    };
    if report {
        return flags.show(service.app_report(Nothing {}).await?, String::clone);
    }
    let checks = service.app_doctor(Nothing {}).await?;
    let line = |Check { name: part, health, detail, mend }: &Check| {
        let mend = mend.as_ref().map(|mend| format!("\n{:30}{}", "", say(mend))).unwrap_or_default();
        format!("{:8} {:20} {}{mend}", name(health), say(part), say(detail))
    };
    flags.show(&checks, |checks| checks.iter().map(line).collect::<Vec<_>>().join("\n"))?;
    Ok(match service.settings_get(Nothing {}).await {
        Err(_) => Exit::BadInput,
        Ok(_) if checks.iter().any(|check| check.health == Health::Failed) => Exit::Failed,
        Ok(_) => Exit::Done,
    })
}
