//! What a person does with connectors, on the Connectors page or with `tiller connector`.

use std::sync::Arc;

use tiller_connectors::{
    mcp::{self, Connection, Failure},
    shorten,
};
use tiller_protocol::{
    AddConnector, ApproveConnector, Connector, ConnectorOperations, ConnectorQuery, ConnectorRef, ConnectorState,
    ConnectorTool, Connectors, Error, Result, Settings, Text, Unapproved, text,
};

use super::{
    McpConnectors, own_file,
    pool::{Demand, WorkspaceTrust},
    sign_in::{self, PendingSignIn},
    unmatched_tools,
};
use crate::{
    definitions::{Hook, HookDefinitions, Server, ServerDefinitions},
    grants::Grantee,
    language_servers,
};

const LONGEST_DESCRIPTION: usize = 300;

/// The connectors and hooks as one workspace sees them, outside any session.
struct View {
    servers: Vec<Server>,
    hooks: Vec<Hook>,
    unapproved: Vec<Unapproved>,
    problems: Vec<Text>,
    /// One for each server that is switched on.
    connectors: Vec<Arc<mcp::Connector>>,
    settings: Arc<Settings>,
}

impl ConnectorOperations for McpConnectors {
    async fn connector_list(&self, ConnectorQuery { workspace }: ConnectorQuery) -> Result<Connectors> {
        let view = self.view(workspace).await?;
        let mut connectors = Vec::new();
        for server in &view.servers {
            connectors.push(self.describe(&view, server).await);
        }
        Ok(Connectors {
            connectors,
            hooks: view.hooks.iter().map(Hook::describe).collect(),
            language_servers: language_servers::commands(&view.settings, self.engine.variables().await),
            unapproved: view.unapproved,
            problems: view.problems,
        })
    }

    async fn connector_add(&self, AddConnector { name, entry }: AddConnector) -> Result<()> {
        own_file::add_server(&self.engine.store, name, entry).await?;
        self.announce_change();
        Ok(())
    }

    async fn connector_remove(&self, ConnectorRef { name, .. }: ConnectorRef) -> Result<()> {
        own_file::remove_server(&self.engine.store, name.clone()).await?;
        self.pool.remove_own(&name);
        self.announce_change();
        Grantee::Connector(&name).revoke_all(&self.engine.store).await
    }

    async fn connector_test(&self, ConnectorRef { name, workspace }: ConnectorRef) -> Result<Connector> {
        let view = self.view(workspace).await?;
        let connector = view.connector(&name)?;
        connector.stop().await;
        self.start_in_background(connector);
        self.announce_change();
        connector.connect().await.ok();
        Ok(self.describe(&view, view.server(&name)?).await)
    }

    async fn connector_log(&self, ConnectorRef { name, workspace }: ConnectorRef) -> Result<String> {
        let log = self.view(workspace).await?.connector(&name)?.log.text();
        Ok(self.engine.masker().await.mask(&log).into())
    }

    async fn connector_approve(&self, ApproveConnector { workspace, fingerprint }: ApproveConnector) -> Result<()> {
        let workspace = self.workspaces.project(workspace)?;
        if !self.workspaces.is_trusted(&workspace, false).await? {
            return Err(Error::conflict(text!("trust-before-approving")));
        }
        let waiting = self.view(Some(workspace.clone())).await?.unapproved;
        if !waiting.iter().any(|item| item.fingerprint == fingerprint) {
            return Err(Error::conflict(text!("approval-outdated")));
        }
        self.approvals.add(workspace, fingerprint).await
    }

    async fn connector_sign_in(&self, ConnectorRef { name, workspace }: ConnectorRef) -> Result<String> {
        let view = self.view(workspace).await?;
        let pending = PendingSignIn::begin(view.connector(&name)?).await?;
        let page = pending.page.to_string();
        self.sign_ins.lock().insert(name, pending);
        Ok(page)
    }

    async fn connector_finish_sign_in(&self, ConnectorRef { name, .. }: ConnectorRef) -> Result<()> {
        let pending = self.sign_ins.lock().remove(&name);
        pending.ok_or_else(|| sign_in::failed(&name, text!("no-sign-in-begun")))?.finish().await?;
        self.pool.restart(&name).await;
        self.announce_change();
        Ok(())
    }

    async fn connector_sign_out(&self, ConnectorRef { name, workspace }: ConnectorRef) -> Result<()> {
        self.view(workspace).await?.connector(&name)?.sign_out().await.map_err(Error::bad_input)?;
        self.pool.restart(&name).await;
        self.announce_change();
        Ok(())
    }
}

impl McpConnectors {
    /// Without a workspace, only the person's own.
    async fn view(&self, workspace: Option<String>) -> Result<View> {
        let workspace = workspace.map(|folder| self.workspaces.project(folder)).transpose()?;
        let folders = workspace.as_ref().map(|workspace| self.workspaces.enclosing(workspace)).unwrap_or_default();
        let server_files = ServerDefinitions::read(&self.engine, folders.clone()).await?;
        let hook_files = HookDefinitions::read(&self.engine, folders).await?;
        let (trust, approved) = match &workspace {
            Some(workspace) if self.workspaces.is_trusted(workspace, false).await? => {
                (WorkspaceTrust::Shared, self.approvals.for_workspace(workspace).await?)
            }
            _ => (WorkspaceTrust::None, Vec::new()),
        };
        let mut unapproved = [server_files.needing_approval(), hook_files.needing_approval()].concat();
        unapproved.retain(|item| !approved.contains(&item.fingerprint));
        let servers = server_files.approved(&approved);

        let workspace = workspace.unwrap_or_else(|| self.engine.store.home().display().to_string());
        let settings = self.engine.store.settings().get()?;
        // Before the person sees the list, so that what they allow from it is not taken for a leftover.
        let warnings = self.check_names(&workspace, &servers, &settings).await?;
        let problems = [hook_files.problems(trust == WorkspaceTrust::Shared), server_files.problems, warnings].concat();

        let defined = self.with_editor_servers(server_files.servers);
        let demand = Demand { workspace: &workspace, defined: &defined, wanted: &servers, trust };
        let connectors = self.pool.acquire(demand, &settings).await;
        let (hooks, _) = hook_files.partition(&approved);
        Ok(View { servers, hooks, unapproved, problems, connectors, settings })
    }

    async fn describe(&self, view: &View, server: &Server) -> Connector {
        let secrets = self.engine.secrets().await;
        let name = &server.name;
        let mut described = Connector {
            name: name.clone(),
            of_workspace: server.source.is_workspace(),
            kind: server.entry.kind(),
            target: secrets.redact(&server.entry.target()).into_owned(),
            state: ConnectorState::Off,
            error: None,
            tools: Vec::new(),
            skipped: Vec::new(),
        };
        let Ok(connector) = view.connector(name) else { return described };
        let Some(start) = connector.state() else { return Connector { state: ConnectorState::Idle, ..described } };
        match start {
            None => described.state = ConnectorState::Starting,
            Some(Ok(connection)) if connection.is_alive() => {
                described.state = ConnectorState::Ready;
                add_tools(&mut described, &connection, &view.settings).await;
            }
            Some(Ok(_)) => {
                described.state = ConnectorState::Failed;
                described.error = Some(text!("connector-stopped"));
            }
            Some(Err(Failure::NeedsSignIn)) => described.state = ConnectorState::NeedsSignIn,
            Some(Err(Failure::Other(why))) => {
                described.state = ConnectorState::Failed;
                described.error = Some(why.masked(&|words| secrets.redact(words)));
            }
        }
        described
    }
}

async fn add_tools(described: &mut Connector, connection: &Connection, settings: &Settings) {
    let tools = connection.tools().await;
    let own_settings = settings.connectors.get(&described.name);
    described.tools.extend(tools.iter().map(|tool| ConnectorTool {
        name: tool.own.name.clone(),
        full_name: tool.name.clone(),
        description: shorten(&tool.own.description, LONGEST_DESCRIPTION),
        read_only: tool.own.only_reads,
        setting: own_settings.and_then(|own| own.tools.get(&tool.own.name)).copied(),
    }));
    described.skipped = [connection.skipped(), &unmatched_tools(settings, &described.name, &tools)].concat();
}

impl View {
    fn server(&self, name: &str) -> Result<&Server> {
        self.servers.iter().find(|server| server.name == name).ok_or_else(|| {
            let is_waiting = self.unapproved.iter().any(|item| item.name == name);
            Error::not_found(if is_waiting {
                text!("connector-unapproved", name)
            } else {
                text!("connector-not-found", name)
            })
        })
    }

    fn connector(&self, name: &str) -> Result<&mcp::Connector> {
        self.server(name)?;
        let connector = self.connectors.iter().find(|connector| connector.name == name);
        connector.map(Arc::as_ref).ok_or_else(|| Error::conflict(text!("connector-switched-off", name)))
    }
}
