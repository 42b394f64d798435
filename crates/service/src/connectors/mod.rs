//! Other systems as tools behind the gate, and the hooks by which they follow along.

mod approval;
mod definitions;
mod editor;
mod external;
mod grants;
mod hooks;
mod json_file;
mod kept;
mod language;
mod offer;
mod operations;
mod remote;
mod schema;
mod web;

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tiller_agent::{State, TurnContext, TurnSetup};
use tiller_connectors::{
    Reply,
    mcp::{self, Connector},
};
use tiller_protocol::{EventBody, NoticeKind, Outcome, Result, SessionId, Settings, spelling};
use tiller_secrets::Secret;
use tiller_store::{Blobs, Change};
use tiller_tools::{Output, ToolInfo};
use tokio_util::task::TaskTracker;

use self::{
    definitions::{Definitions, Server},
    kept::Kept,
};
use crate::{Service, settings::unmatched};

pub(crate) const TOOLS: [ToolInfo; 9] = [
    language::LSP,
    web::FETCH,
    web::SEARCH,
    web::BROWSER,
    remote::SEARCH,
    remote::TOOL_CALL,
    remote::MCP,
    external::EXTERNAL_AGENT,
    external::EXTERNAL_PERMISSION,
];

/// What all sessions of a process share. Nothing in it starts until it is configured and needed.
#[derive(Default)]
pub(crate) struct Hub {
    /// By workspace and name.
    running: Mutex<HashMap<(String, String), Arc<Connector>>>,
    sign_ins: Mutex<HashMap<String, operations::SigningIn>>,
    browsers: Kept<SessionId, Option<tiller_connectors::web::Browser>>,
    languages: Kept<(std::path::PathBuf, &'static str), language::Slot>,
    /// The entries of `mcpServers` that an editor has brought to each of its sessions.
    brought: Mutex<HashMap<SessionId, serde_json::Map<String, serde_json::Value>>>,
    /// The hooks that a turn does not wait for.
    trailing: TaskTracker,
    /// The tokens that callers of the chat API have lent to the turns that now run.
    pub lent: Mutex<HashMap<SessionId, String>>,
}

impl Service {
    pub(crate) async fn equip_connectors(
        &self,
        kit: &mut TurnSetup,
        turn_context: &TurnContext,
        state: &State,
    ) -> Result<()> {
        let mut defined = Definitions::read(
            &self.engine().tools,
            self.store().home(),
            &self.enclosing(&turn_context.session.workspace),
        );
        let brought = self.0.hub.brought.lock().get(turn_context.session.root()).cloned();
        defined.add_servers(&brought.unwrap_or_default(), "the editor's settings".as_ref(), None);
        let unapproved = self.admit_for(&mut defined, turn_context).await?;
        let notice = |text| EventBody::notice(NoticeKind::Connector, text);
        kit.notices.extend(defined.problems(turn_context.is_trusted).into_iter().map(notice));
        kit.notices.extend(misspelt_connectors(&turn_context.settings, &defined.servers).into_iter().map(notice));
        let revoked = self.revoke_from_replaced(&turn_context.session.workspace, &defined.servers).await?;
        kit.notices.extend(revoked.into_iter().map(notice));
        kit.notices.extend(unapproved.iter().map(|it| match turn_context.is_trusted {
            true => notice(format!(
                "`{}` in {} is new or has changed, so it was left out: {}. Approve it under Connectors, or with \
                 `tiller connector approve`.",
                it.name, it.file, it.target
            )),
            false => EventBody::notice(
                NoticeKind::Untrusted,
                format!("{} was left out, because this workspace is not trusted. Trust it, or pass --trust.", it.file),
            ),
        }));
        kit.notices.dedup();

        let connectors =
            self.connectors(&turn_context.session.workspace, &defined.servers, &turn_context.settings).await;
        self.learn_service_keys(&turn_context.settings).await;
        remote::equip(self, kit, turn_context, connectors).await?;
        web::equip(self, kit, turn_context);
        language::equip(self, kit, turn_context);
        hooks::equip(self, kit, turn_context, state, defined);
        external::equip(self, kit, turn_context).await
    }

    /// Whether the person's own files block calls, and all that is wrong with them.
    pub(crate) fn own_connector_problems(&self) -> (bool, Vec<String>) {
        let defined = Definitions::read(&self.engine().tools, self.store().home(), &[]);
        let blocks_calls = defined.blocks(false).next().is_some();
        (blocks_calls, defined.problems(false))
    }

    /// Those that are switched on. Any that is no longer among them ends with its last user.
    async fn connectors(&self, workspace: &str, servers: &[Server], settings: &Settings) -> Vec<Arc<Connector>> {
        let variables = self.engine().variables().await;
        let secrets = self.engine().secrets().await;
        servers.iter().for_each(|it| it.entry.learn_secrets(variables, secrets));
        let wanted: Vec<_> = servers.iter().filter(|server| server.is_on(settings)).collect();
        let is_wanted = |it: &Connector| wanted.iter().any(|server| server.name == it.name && server.entry == it.entry);
        self.0.hub.running.lock().retain(|(owner, _), connector| owner != workspace || is_wanted(connector));

        let mut connectors = Vec::new();
        for server in wanted {
            let folder = server.level.folder(workspace.as_ref());
            let setting = mcp::StartOptions {
                folder: folder.into(),
                origin: if server.fingerprint.is_some() { folder.into() } else { self.store().home().into() },
                home: self.store().home().into(),
                variables: variables.clone(),
                inherited: self.engine().environment(settings).await,
                secrets: self.engine().secrets().await.clone(),
            };
            let new = || Arc::new(Connector::new(server.name.clone(), server.entry.clone(), setting));
            let key = (workspace.into(), server.name.clone());
            connectors.push(self.0.hub.running.lock().entry(key).or_insert_with(new).clone());
        }
        connectors
    }

    /// Starts it without waiting, and tells the clients how that went.
    fn warm_up(&self, connector: &Connector) {
        let (starting, store) = (connector.connect(), self.store().clone());
        if connector.state().is_some_and(|started| started.is_none()) {
            tokio::spawn(async move {
                starting.await.ok();
                store.announce(Change::Topic(tiller_protocol::Topic::Connectors));
            });
        }
    }

    /// So that no command inherits the key of a search or speech engine.
    async fn learn_service_keys(&self, settings: &Settings) {
        let variables = self.engine().variables().await;
        let secrets = self.engine().secrets().await;
        let engines: Vec<_> = settings.web.search.iter().map(tiller_connectors::web::Search).collect();
        let names = engines.iter().filter_map(|engine| Some(engine.key_names()?.1));
        let names = names.chain(settings.voice.as_ref().and_then(|voice| voice.api_key_env.as_deref()));
        names.filter_map(|name| variables.get(name)).for_each(|key| secrets.learn(key));
    }

    async fn service_key(&self, secret: &str, variable: Option<&str>) -> Option<String> {
        let secrets = self.engine().secrets().await;
        let variables = self.engine().variables().await;
        match variable.and_then(|name| variables.get(name)).filter(|key| !key.trim().is_empty()) {
            Some(key) => Some(key.trim().to_owned()).inspect(|key| secrets.learn(key)),
            None => secrets.from_keychain(secret).await.ok().flatten().as_ref().map(Secret::expose).map(Into::into),
        }
    }

    /// Lets the last hooks finish, and ends every server.
    pub(crate) async fn close_connectors(&self) {
        let hub = &self.0.hub;
        hub.trailing.close();
        hub.trailing.wait().await;
        let running: Vec<_> = hub.running.lock().drain().map(|(_, connector)| connector).collect();
        join_all(running.iter().map(|connector| connector.stop())).await;
        join_all(hub.browsers.drain().into_iter().flatten().map(|browser| browser.close())).await;
        hub.languages.drain();
    }
}

/// A `[connectors.NAME]` table that matches nothing here may be for another workspace, so only a near miss is named.
fn misspelt_connectors(settings: &Settings, servers: &[Server]) -> Vec<String> {
    let known: Vec<_> = servers.iter().map(|server| server.name.as_str()).collect();
    let near = settings.connectors.keys().filter(|name| spelling::misspelt(name, &known).is_some());
    unmatched("connectors", near, &known)
}

fn output(reply: Reply, blobs: &Blobs) -> Output {
    let mut output = if reply.is_error { Output::error(reply.text) } else { Output::new(reply.text, None) };
    for (_, bytes) in reply.images {
        match tiller_providers::admit_image(blobs, &bytes) {
            Ok(image) => output.images.push(image),
            Err(error) => output.text += &format!("\n[An image was left out. {error}]"),
        }
    }
    if output.text.trim().is_empty() {
        output.text = if output.images.is_empty() { "[No output]" } else { "[An image]" }.into();
    }
    output
}

fn cancelled() -> Output {
    Output { outcome: Outcome::Cancelled, ..Output::new("Stopped before it had finished.", None) }
}
