use clap::Args;
use serde_json::json;
use tiller_protocol::{OverviewOperations, Projection, Result};

use crate::{Exit, context::Flags, output};

#[derive(Args)]
pub struct Query {
    /// dashboard-state, runs, sessions, tasks, queues, decisions, waitpoints, inbox or activity
    projection: String,
    /// For `activity`: a day, or an RFC 3339 time
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
}

impl Query {
    /// An error is printed as JSON too.
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let answer = self.ask(&flags).await;
        output::json(&answer.as_ref().map_or_else(|error| json!({"error": error}), |answer| json!(answer)));
        answer.map(|_| Exit::Done)
    }

    async fn ask(self, flags: &Flags) -> Result<Projection> {
        let (service, Self { projection, since, until }) = (flags.service()?, self);
        service.query_run(tiller_protocol::Query { workspace: flags.workspace()?, projection, since, until }).await
    }
}
