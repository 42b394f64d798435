//! The remotes of the settings, and this process's link to each.

use std::{collections::HashMap, sync::Arc};

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tiller_protocol::{
    AnyOutput, Error, InstallRemote, LinkState, Nothing, RemoteCall, RemoteCandidates, RemoteHost, RemoteOperations,
    RemoteRef, Result, SaveRemote, SetSetting, Signal, Topic, Transport, text,
};
use tiller_sandbox::Environment;
use tiller_sessions::{Host, NextRun, ScheduledJob, Sessions};
use tiller_store::Change;

use crate::{
    Link, discover,
    failure::Target,
    install,
    route::{Route, check_name},
};

/// Clones share their links.
#[derive(Clone)]
pub struct Remotes {
    sessions: Sessions,
    links: Arc<Mutex<HashMap<String, Link>>>,
}

impl Remotes {
    pub fn new(sessions: &Sessions) -> Self {
        let remotes = Self { sessions: sessions.clone(), links: Arc::default() };
        sessions.scheduler().add(remotes.clone());
        remotes
    }

    /// A link of the caller's own, to an engine that is opened for it as `host` says.
    pub fn open_link(&self, name: &str, host: Host) -> Result<Link> {
        self.sessions.engine().check_person()?;
        Ok(Link::open(self.sessions.engine().clone(), self.target(name)?, host))
    }

    pub async fn shut_down(&self) {
        let links = std::mem::take(&mut *self.links.lock());
        join_all(links.values().map(Link::close)).await;
    }

    fn target(&self, name: &str) -> Result<Target> {
        let settings = self.sessions.settings()?;
        let remote = settings.remotes.get(name).ok_or_else(|| no_such_remote(name))?;
        Ok(Target { name: name.into(), route: Route::of(name, remote)? })
    }

    /// The link that operations go through. Its signals reach this process's clients.
    fn link(&self, name: &str) -> Result<Link> {
        let target = self.target(name)?;
        let mut links = self.links.lock();
        if let Some(link) = links.get(name).filter(|link| link.shared.target.route == target.route) {
            return Ok(link.clone());
        }
        let host = Host { attended: self.sessions.host().attended, ..Host::default() };
        let link = Link::open(self.sessions.engine().clone(), target, host);
        self.pass_on_signals(&link);
        links.insert(name.into(), link.clone());
        Ok(link)
    }

    fn pass_on_signals(&self, link: &Link) {
        let sessions = self.sessions.clone();
        let states = link.watch(move |_| sessions.announce(Signal::Changed { topics: vec![Topic::Remotes] }));
        self.sessions.tasks().spawn_until_shutdown(states);

        let sessions = self.sessions.clone();
        let remote = link.name().to_owned();
        let mut batches = link.signals();
        self.sessions.tasks().spawn_until_shutdown(async move {
            while let Some(signals) = batches.next().await {
                sessions.announce(Signal::Remote { remote: remote.clone(), signals });
            }
        });
    }

    fn state_of(&self, name: &str) -> LinkState {
        match (self.target(name), self.links.lock().get(name)) {
            (Err(error), _) => LinkState::Failed { why: error.message, needs_install: false },
            (Ok(target), Some(link)) if link.shared.target.route == target.route => link.state(),
            (Ok(_), _) => LinkState::Unused,
        }
    }

    async fn store(&self, name: &str, value: Value) -> Result<()> {
        self.sessions
            .store()
            .set_setting(SetSetting { path: vec!["remotes".into(), name.into()], value })
            .await
            .map(drop)
    }

    /// Has each connected engine hold the keys that are lent to it now, and drops the links of remotes that are gone.
    async fn follow_settings(&self) -> Result<NextRun> {
        let Ok(settings) = self.sessions.settings() else { return Ok(NextRun::OnChange) };
        let links: Vec<_> = self.links.lock().values().cloned().collect();
        self.links.lock().retain(|name, _| settings.remotes.contains_key(name));
        let connected = links.iter().filter(|link| link.state() == LinkState::Connected);
        for error in join_all(connected.map(Link::renew_keys)).await.into_iter().filter_map(Result::err) {
            tracing::warn!(%error, "a remote's keys were not renewed");
        }
        Ok(NextRun::OnChange)
    }

    async fn environment(&self) -> Result<Environment> {
        Ok(self.sessions.engine().environment(&*self.sessions.settings()?).await)
    }
}

impl RemoteOperations for Remotes {
    async fn remote_list(&self, _: Nothing) -> Result<Vec<RemoteHost>> {
        let remotes = self.sessions.settings()?.remotes.clone().into_iter();
        Ok(remotes.map(|(name, settings)| RemoteHost { state: self.state_of(&name), name, settings }).collect())
    }

    async fn remote_discover(&self, _: Nothing) -> Result<RemoteCandidates> {
        Ok(discover::candidates(&self.environment().await?).await)
    }

    async fn remote_save(&self, SaveRemote { remote, settings, replace }: SaveRemote) -> Result<()> {
        check_name(&remote)?;
        Route::of(&remote, &settings)?;
        match (self.sessions.settings()?.remotes.contains_key(&remote), replace) {
            (true, false) => Err(Error::bad_input(text!("remote-exists", name = remote))),
            (false, true) => Err(no_such_remote(&remote)),
            _ => self.store(&remote, json!(settings)).await,
        }
    }

    async fn remote_remove(&self, RemoteRef { remote }: RemoteRef) -> Result<()> {
        if !self.sessions.settings()?.remotes.contains_key(&remote) {
            return Err(no_such_remote(&remote));
        }
        self.store(&remote, Value::Null).await
    }

    async fn remote_connect(&self, RemoteRef { remote }: RemoteRef) -> Result<LinkState> {
        Ok(self.link(&remote)?.connect().await)
    }

    async fn remote_install(&self, InstallRemote { remote, release }: InstallRemote) -> Result<()> {
        install::install(&self.target(&remote)?, &self.environment().await?, release.as_deref()).await
    }

    async fn remote_call(&self, RemoteCall { remote, operation, input }: RemoteCall) -> Result<AnyOutput> {
        self.link(&remote)?.call(operation, input).await.map(AnyOutput)
    }
}

impl ScheduledJob for Remotes {
    fn name(&self) -> &'static str {
        "remotes"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        self.follow_settings().boxed()
    }

    fn is_woken_by(&self, change: &Change) -> bool {
        matches!(change, Change::Topic(Topic::Settings | Topic::Secrets))
    }
}

fn no_such_remote(name: &str) -> Error {
    Error::not_found(text!("no-such-remote", name))
}
