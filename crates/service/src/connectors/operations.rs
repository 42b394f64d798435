use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};
use tiller_connectors::{
    is_valid_name,
    mcp::{self, Entry, Failure, LONGEST_SERVER_NAME},
};
use tiller_protocol::{
    AddConnector, ApproveConnector, Connector, ConnectorOperations, ConnectorQuery, ConnectorRef, ConnectorState,
    ConnectorTool, Connectors, Error, ErrorCode, Result, Settings, Speech, Unapproved,
};
use tiller_providers::Redirect;
use tiller_store::Change;

use super::{
    definitions::{Definitions, OWN_SERVERS, Server, server_names},
    grants::Grantee,
    json_file::read_json,
    misspelt_connectors,
    remote::unmatched_tools,
};
use crate::{Service, replace_file};

const SIGNING_IN: Duration = Duration::from_secs(600);
const LONGEST_SPEECH: usize = 25 << 20;

pub(super) struct SigningIn(mcp::SignIn, Redirect);

/// The connectors as one workspace sees them.
struct View {
    defined: Definitions,
    unapproved: Vec<Unapproved>,
    problems: Vec<String>,
    running: Vec<Arc<mcp::Connector>>,
    settings: Arc<Settings>,
}

impl ConnectorOperations for Service {
    async fn connector_list(&self, ConnectorQuery { workspace }: ConnectorQuery) -> Result<Connectors> {
        let (view, mut connectors) = (self.view_connectors(workspace).await?, Vec::new());
        for server in &view.defined.servers {
            connectors.push(self.describe_connector(&view, server).await);
        }
        let language_servers = super::language::find(&view.settings, self.engine().variables().await);
        let View { defined, unapproved, problems, .. } = view;
        Ok(Connectors {
            connectors,
            hooks: defined.hooks().collect(),
            language_servers,
            unapproved,
            problems: problems.into_iter().map(Into::into).collect(),
        })
    }

    async fn connector_add(&self, AddConnector { name, entry }: AddConnector) -> Result<()> {
        if !is_valid_name(&name, LONGEST_SERVER_NAME) {
            return Err(Error::bad_input(format!(
                "A connector's name has 1 to {LONGEST_SERVER_NAME} letters, digits, `-` or `_`."
            )));
        }
        Entry::parse(&entry).map_err(|why| Error::bad_input(format!("`{name}` cannot be added: {why}.")))?;
        self.edit_servers(|table| match table.insert(name.clone(), entry) {
            Some(_) => Err(Error::conflict(format!(
                "There is a connector `{name}` already. Remove it, or choose another name."
            ))),
            None => Ok(()),
        })
    }

    async fn connector_remove(&self, ConnectorRef { name, .. }: ConnectorRef) -> Result<()> {
        self.edit_servers(|table| {
            let key =
                server_names(table).iter().zip(table.keys()).find(|(it, _)| **it == name).map(|(_, key)| key.clone());
            let missing = || {
                Error::not_found(format!("Your own {OWN_SERVERS} has no `{name}`. A workspace's are in its .mcp.json."))
            };
            key.and_then(|key| table.shift_remove(&key)).map(drop).ok_or_else(missing)
        })?;
        self.0.hub.running.lock().retain(|(_, running), _| *running != name);
        self.revoke_all(Grantee::Connector(&name)).await
    }

    async fn connector_test(&self, ConnectorRef { name, workspace }: ConnectorRef) -> Result<Connector> {
        let view = self.view_connectors(workspace).await?;
        let (server, connector) = view.find(&name)?;
        connector.stop().await;
        self.warm_up(connector);
        self.store().announce(Change::Topic(tiller_protocol::Topic::Connectors));
        connector.connect().await.ok();
        Ok(self.describe_connector(&view, server).await)
    }

    async fn connector_log(&self, ConnectorRef { name, workspace }: ConnectorRef) -> Result<String> {
        Ok(self.engine().masker().await.mask(&self.view_connectors(workspace).await?.find(&name)?.1.log.text()).into())
    }

    async fn connector_approve(&self, ApproveConnector { workspace, fingerprint }: ApproveConnector) -> Result<()> {
        let workspace = self.project(workspace)?;
        if !self.trusts_connectors(&workspace).await {
            return Err(Error::conflict(
                "This workspace is not trusted. Trust it first, which approves all that it defines.",
            ));
        }
        let waiting = self.view_connectors(Some(workspace.clone())).await?.unapproved;
        if !waiting.iter().any(|it| it.fingerprint == fingerprint) {
            return Err(Error::conflict("It has changed again, or was approved already. Look at the list once more."));
        }
        let mut approved = self.approved(&workspace).await?;
        approved.push(fingerprint);
        self.approve(&workspace, approved).await
    }

    async fn connector_sign_in(&self, ConnectorRef { name, workspace }: ConnectorRef) -> Result<String> {
        let view = self.view_connectors(workspace).await?;
        tiller_secrets::probe_keychain().await?;
        let redirect = Redirect::listen(0, "/callback", None).await.map_err(Error::internal)?;
        let address = format!("http://127.0.0.1:{}/callback", redirect.port);
        let sign_in = view.find(&name)?.1.sign_in(&address).await.map_err(|why| no_sign_in(&name, &why))?;
        // A client opens it, and the server chose it.
        let page = tiller_connectors::http::parse_url(sign_in.page()).map_err(|why| no_sign_in(&name, &why))?;
        self.0.hub.sign_ins.lock().insert(name, SigningIn(sign_in, redirect));
        Ok(page.into())
    }

    async fn connector_finish_sign_in(&self, ConnectorRef { name, .. }: ConnectorRef) -> Result<()> {
        let begun = self.0.hub.sign_ins.lock().remove(&name);
        let SigningIn(sign_in, mut redirect) = begun.ok_or_else(|| no_sign_in(&name, "none was begun"))?;
        let query = tokio::time::timeout(SIGNING_IN, redirect.arrival()).await;
        let query = query.map_err(|_| no_sign_in(&name, "the browser did not come back in ten minutes"))?;
        sign_in.finish(query).await.map_err(|why| no_sign_in(&name, &why))?;
        self.restart_connectors(&name).await;
        Ok(())
    }

    async fn connector_sign_out(&self, ConnectorRef { name, workspace }: ConnectorRef) -> Result<()> {
        self.view_connectors(workspace).await?.find(&name)?.1.sign_out().await.map_err(Error::bad_input)?;
        self.restart_connectors(&name).await;
        Ok(())
    }

    async fn voice_transcribe(&self, Speech { base64 }: Speech) -> Result<String> {
        let settings = self.settings()?;
        let unset = || {
            Error::bad_input("No speech engine is chosen. Set one under Settings, Voice, or as [voice] in config.toml.")
        };
        let engine = settings.voice.as_ref().ok_or_else(unset)?;
        let wav =
            BASE64_STANDARD.decode(base64).ok().filter(|wav| wav.starts_with(b"RIFF") && wav.len() <= LONGEST_SPEECH);
        let wav = wav.ok_or_else(|| Error::bad_input("Speech must be a WAV file of 25 MB or less, in base 64."))?;
        let key = self.service_key("voice", engine.api_key_env.as_deref()).await;
        let secrets = self.engine().secrets().await;
        tiller_connectors::voice::transcribe(engine, key.as_deref(), wav).await.map_err(|why| {
            let why =
                format!("The speech engine at {} failed: {why}. Check it under Settings, Voice.", engine.base_url);
            Error::new(ErrorCode::Provider, secrets.redact(&why))
        })
    }
}

fn no_sign_in(name: &str, why: &str) -> Error {
    Error::new(
        ErrorCode::BadKey,
        format!("The sign-in to `{name}` failed: {}. Try it again.", why.trim_end_matches('.')),
    )
}

impl View {
    fn find(&self, name: &str) -> Result<(&Server, &Arc<mcp::Connector>)> {
        let server = self.defined.servers.iter().find(|server| server.name == name).ok_or_else(|| {
            let why =
                if self.unapproved.iter().any(|it| it.name == name) { "is not approved" } else { "does not exist" };
            Error::not_found(format!("The connector `{name}` {why}. `tiller connector list` shows them all."))
        })?;
        let connector = self.running.iter().find(|connector| connector.name == name);
        Ok((
            server,
            connector.ok_or_else(|| Error::conflict(format!("`{name}` is switched off. Switch it on first.")))?,
        ))
    }
}

impl Service {
    async fn view_connectors(&self, workspace: Option<String>) -> Result<View> {
        let workspace = workspace.map(|folder| self.project(folder)).transpose()?;
        let folders = workspace.as_ref().map(|workspace| self.enclosing(workspace)).unwrap_or_default();
        let mut defined = Definitions::read(&self.engine().tools, self.store().home(), &folders);
        let approved = match &workspace {
            Some(workspace) if self.host_trusts(workspace) => {
                Some(defined.foreign().into_iter().map(|it| it.fingerprint).collect())
            }
            Some(workspace) if self.trusts_connectors(workspace).await => Some(self.approved(workspace).await?),
            _ => None,
        };
        let mut problems = defined.problems(approved.is_some());
        let unapproved = defined.keep(&approved.unwrap_or_default());
        let folder = workspace.unwrap_or_else(|| self.store().home().display().to_string());
        // Before the person sees the list, so that what they allow from it is not taken for a leftover.
        problems.extend(self.revoke_from_replaced(&folder, &defined.servers).await?);
        let settings = self.settings()?;
        problems.extend(misspelt_connectors(&settings, &defined.servers));
        let running = self.connectors(&folder, &defined.servers, &settings).await;
        Ok(View { defined, unapproved, problems, running, settings })
    }

    async fn trusts_connectors(&self, workspace: &str) -> bool {
        self.store().workspace(workspace).await.is_ok_and(|known| known.trusted == Some(true))
    }

    async fn describe_connector(&self, view: &View, server: &Server) -> Connector {
        let secrets = self.engine().secrets().await;
        let redact = |text: String| secrets.redact(&text).into_owned();
        let running = view.running.iter().find(|connector| connector.name == server.name);
        let (state, error, live) = match running.map(|connector| connector.state()) {
            None => (ConnectorState::Off, None, None),
            Some(None) => (ConnectorState::Idle, None, None),
            Some(Some(None)) => (ConnectorState::Starting, None, None),
            Some(Some(Some(Ok(live)))) if live.is_alive() => (ConnectorState::Ready, None, Some(live)),
            Some(Some(Some(Ok(_)))) => {
                (ConnectorState::Failed, Some("it has stopped, and starts again with its next call".into()), None)
            }
            Some(Some(Some(Err(Failure::NeedsSignIn)))) => (ConnectorState::NeedsSignIn, None, None),
            Some(Some(Some(Err(why)))) => (ConnectorState::Failed, Some(why.to_string()), None),
        };
        let listed = if let Some(live) = &live { live.tools().await } else { Arc::default() };
        let tools = listed.iter().map(|tool| ConnectorTool {
            name: tool.own.name.clone(),
            full_name: tool.name.clone(),
            description: tiller_connectors::shorten(&tool.own.description, 300),
            read_only: tool.own.only_reads,
            setting: view.settings.connectors.get(&server.name).and_then(|own| own.tools.get(&tool.own.name)).copied(),
        });
        let skipped = live.map(|live| {
            let unmatched = unmatched_tools(&view.settings, &server.name, &listed);
            live.skipped().iter().cloned().chain(unmatched.into_iter().map(Into::into)).collect::<Vec<_>>()
        });
        Connector {
            name: server.name.clone(),
            of_workspace: server.fingerprint.is_some(),
            kind: server.entry.kind(),
            target: redact(server.entry.target()),
            state,
            error: error.map(redact).map(Into::into),
            tools: tools.collect(),
            skipped: skipped.unwrap_or_default(),
        }
    }

    async fn restart_connectors(&self, name: &str) {
        let running: Vec<_> = self.0.hub.running.lock().values().filter(|it| it.name == name).cloned().collect();
        for connector in running {
            connector.stop().await;
        }
        self.store().announce(Change::Topic(tiller_protocol::Topic::Connectors));
    }

    /// Changes the person's own file, and keeps all else that is in it.
    fn edit_servers(&self, edit: impl FnOnce(&mut Map<String, Value>) -> Result<()>) -> Result<()> {
        let home = self.store().home();
        let lock = std::fs::File::create(home.join("mcp.lock")).map_err(Error::internal)?;
        lock.lock().map_err(Error::internal)?;
        let file = home.join(OWN_SERVERS).canonicalize().unwrap_or_else(|_| home.join(OWN_SERVERS));
        let broken =
            |why: &str| Error::bad_input(format!("{} cannot be changed: {why}. Mend it first.", file.display()));
        let mut fields = read_json(&file).map_err(|why| broken(&why))?;
        edit(
            fields
                .entry("mcpServers")
                .or_insert(json!({}))
                .as_object_mut()
                .ok_or_else(|| broken("`mcpServers` is no object"))?,
        )?;
        replace_file(&file, format!("{:#}\n", Value::from(fields)).as_bytes()).map_err(|cause| {
            Error::new(ErrorCode::Storage, format!("{} cannot be written: {cause}.", file.display()))
        })?;
        self.store().announce(Change::Topic(tiller_protocol::Topic::Connectors));
        Ok(())
    }
}
