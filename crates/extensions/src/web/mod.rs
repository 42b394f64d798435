//! The tools that reach the web. The gate judges the first host before a call, and every other as it is reached.

mod browser;
mod fetch;
mod search;

use std::sync::Arc;

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use tiller_agent::{Engine, State, ToolProvider, TurnContext, TurnSetup};
use tiller_connectors::{Reply, http::address, web::Browser};
use tiller_protocol::{Action, Result, SessionId};
use tiller_sandbox::Decide;
use tiller_sessions::Sessions;
use tiller_tools::{Prepared, Tool, ToolContext, ToolError, ToolInfo};
use url::Url;

use self::{browser::BrowserTool, fetch::FetchTool, search::SearchTool};
use crate::{idle_cache::IdleCache, keys, output};

pub(crate) const TOOLS: &[ToolInfo] = &[FetchTool::INFO, SearchTool::INFO, BrowserTool::INFO];

#[derive(Clone)]
pub struct Web {
    engine: Arc<Engine>,
    browsers: IdleCache<SessionId, Browser>,
}

impl Web {
    pub(crate) fn new(sessions: &Sessions) -> Self {
        Self { engine: sessions.engine().clone(), browsers: IdleCache::new("idle browsers", sessions.scheduler()) }
    }

    pub(crate) async fn shut_down(&self) {
        join_all(self.browsers.drain().into_iter().map(Browser::close)).await;
    }

    async fn add_to_turn(&self, turn: &TurnContext, setup: &mut TurnSetup) -> Result<()> {
        keys::learn(&self.engine, &turn.settings).await;
        let settings = &turn.settings.web;
        setup.tools.push(Arc::new(FetchTool));
        if !settings.search.is_empty() {
            setup
                .tools
                .push(Arc::new(SearchTool { engine: self.engine.clone(), search_engines: settings.search.clone() }));
        }
        if settings.browser {
            setup.tools.push(Arc::new(BrowserTool {
                browsers: self.browsers.clone(),
                session: turn.session.id.clone(),
                command: settings.browser_command.clone(),
            }));
        }
        Ok(())
    }
}

impl ToolProvider for Web {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        self.add_to_turn(turn, setup).boxed()
    }
}

/// A call that first connects to the host of `url`. Its work takes each later connection to the gate by `Decide`.
fn connecting_to<F>(
    url: &Url,
    context: ToolContext,
    work: impl FnOnce(ToolContext, Decide) -> F + Send + 'static,
) -> Prepared
where
    F: Future<Output = Result<Reply, ToolError>> + Send,
{
    let (host, port) = address(url);
    Prepared::action(Action::Connect { host, port }, async move |permit| {
        match permit.stop.run_until_cancelled(work(context.clone(), permit.decide)).await {
            Some(reply) => output::from_reply(reply?, &context.blobs).await,
            None => Ok(output::cancelled()),
        }
    })
}
