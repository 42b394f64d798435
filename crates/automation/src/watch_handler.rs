//! Hands the end of each kind of watched work to the feature that set it up.

use futures_util::{FutureExt, future::BoxFuture};
use tiller_extensions::Knowledge;
use tiller_protocol::Result;
use tiller_sessions::Sessions;
use tiller_store::Records;

use crate::{
    groups,
    supervisor::WatchHandler,
    tasks::Visits,
    triggers,
    watch::{Cause, Firing, RunResult, Watch},
};

pub(crate) struct FeatureHandler {
    pub sessions: Sessions,
    pub visits: Visits,
    pub knowledge: Knowledge,
}

impl WatchHandler for FeatureHandler {
    fn run_without_session<'a>(&'a self, watch: &'a Watch) -> Option<BoxFuture<'a, Result<RunResult>>> {
        let Cause::Trigger(Firing { upkeep: Some(workspace), .. }) = &watch.cause else { return None };
        Some(triggers::run_upkeep(&self.sessions, &self.knowledge, workspace).boxed())
    }

    fn before_end<'a>(&'a self, watch: &'a Watch, result: &'a RunResult) -> BoxFuture<'a, Result<()>> {
        async move {
            match &watch.cause {
                Cause::Task { task } => self.visits.finish(task, &watch.session, result.clone()).await,
                _ => Ok(()),
            }
        }
        .boxed()
    }

    fn record_end(&self, records: &Records<'_>, watch: &Watch, result: RunResult) -> Result<()> {
        match &watch.cause {
            Cause::Test | Cause::Task { .. } | Cause::Letter => Ok(()),
            Cause::Manual { bot } => records.log(&watch.session, vec![result.into_report(bot.clone())]),
            Cause::Trigger(firing) => triggers::record_result(records, watch, firing, result),
            Cause::Group { group, turn } => groups::record_answer(&self.sessions, records, group, turn.clone(), result),
        }
    }
}
