use std::path::Path;

use clap::{ArgGroup, Args, Subcommand};
use serde_json::{Value, json};
use tiller_protocol::{
    AddConnector, AppOperations, ApproveConnector, Connector, ConnectorOperations, ConnectorQuery, ConnectorRef,
    ConnectorState, Connectors, Error, Result, SetSetting, Text, text,
};

use super::openapi::Access;
use crate::{
    Exit,
    context::{Client, Flags},
    output::{self, name, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// Your own and the workspace's, and those that wait for your approval
    List,
    /// Add one to mcp.json in Tiller's home
    Add(Box<Add>),
    /// Remove one from it
    Remove { name: String },
    /// Start one, and show its tools, or why it fails and its log
    Test { name: String },
    /// Switch one on
    On { name: String },
    /// Switch one off
    Off { name: String },
    /// Let the workspace's new or changed servers and hooks run: all of them, or the one named
    Approve { name: Option<String> },
    /// Sign in to a server with OAuth
    SignIn { name: String },
    /// Forget a server's tokens
    SignOut { name: String },
}

#[derive(Args)]
#[command(group = ArgGroup::new("kind").args(["url", "spec", "command"]).required(true))]
pub struct Add {
    name: String,
    /// An MCP server's address, for Streamable HTTP or SSE
    #[arg(long, conflicts_with_all = ["token_url", "certificate"])]
    url: Option<String>,
    /// An OpenAPI spec, as a file or URL. --base-url replaces its server
    #[arg(long)]
    spec: Option<String>,
    /// The variable that holds the credential
    #[arg(long, value_name = "VAR", conflicts_with = "command")]
    token_env: Option<String>,
    #[command(flatten)]
    access: Access,
    /// An MCP server's command, after `--`
    #[arg(last = true, conflicts_with = "Access")]
    command: Vec<String>,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        // --base-url is an API's here, and no model's.
        let host =
            tiller_service::Host { workspace: Some(flags.workspace()?), trust: flags.trust, ..Default::default() };
        let service = flags.service_for(host)?;
        let exit = self.run(&service, &flags).await;
        service.shut_down().await;
        exit
    }

    async fn run(self, service: &Client, flags: &Flags) -> Result<Exit> {
        let workspace = flags.workspace()?;
        let named = |name: &str| ConnectorRef { name: name.into(), workspace: Some(workspace.clone()) };
        let list = || service.connector_list(ConnectorQuery { workspace: Some(workspace.clone()) });
        let said = match self {
            Self::List => return flags.show(list().await?, overview),
            Self::Test { name } => {
                let tested = service.connector_test(named(&name)).await?;
                let log = service.connector_log(named(&name)).await?;
                let exit = if tested.state == ConnectorState::Ready { Exit::Done } else { Exit::Failed };
                if exit == Exit::Failed {
                    output::aside(log.trim_end());
                }
                return flags.show(tested, tools).and(Ok(exit));
            }
            Self::Add(add) => {
                service.connector_add(AddConnector { entry: add.entry(flags)?, name: add.name.clone() }).await?;
                format!("Added. Try it with: tiller connector test {}", add.name)
            }
            Self::Remove { name } => service.connector_remove(named(&name)).await.map(|()| "Removed.".into())?,
            Self::On { ref name } | Self::Off { ref name } => {
                if !list().await?.connectors.iter().any(|connector| connector.name == *name) {
                    return Err(Error::not_found(text!("no-such-connector", name)));
                }
                let is_on = matches!(self, Self::On { .. });
                let path = ["connectors", name, "enabled"].map(String::from).into();
                service.settings_set(SetSetting { path, value: is_on.into() }).await?;
                format!("`{name}` is {}.", if is_on { "on" } else { "off" })
            }
            Self::Approve { name } => {
                let mut waiting = list().await?.unapproved;
                waiting.retain(|entry| name.as_ref().is_none_or(|name| *name == entry.name));
                for fingerprint in waiting.iter().map(|entry| entry.fingerprint.clone()) {
                    service.connector_approve(ApproveConnector { workspace: workspace.clone(), fingerprint }).await?;
                }
                let rows = waiting.into_iter().map(|entry| [entry.name, entry.target]);
                table(["approved", "runs"], rows, "Nothing waits for approval.")
            }
            Self::SignIn { name } => {
                let url = service.connector_sign_in(named(&name)).await?;
                output::note(text!("open-this-page", url));
                service.connector_finish_sign_in(named(&name)).await.map(|()| "Signed in.".into())?
            }
            Self::SignOut { name } => service.connector_sign_out(named(&name)).await.map(|()| "Signed out.".into())?,
        };
        flags.show(Value::Null, |_| said)
    }
}

impl Add {
    fn entry(&self, flags: &Flags) -> Result<Value> {
        let token = self.token_env.as_ref().map(|variable| format!("${{{variable}}}"));
        let Access { token_url, client_id, scope, certificate } = &self.access;
        let whole = |file: &Path| std::path::absolute(file).map_err(|cause| Error::bad_input(Text::of_error(&cause)));
        let mut entry = match (&self.url, &self.spec) {
            (Some(url), _) => {
                let headers = token.map(|token| json!({"Authorization": format!("Bearer {token}")}));
                json!({"type": "http", "url": url, "headers": headers, "clientId": client_id})
            }
            (_, Some(spec)) => json!({
                "type": "openapi",
                "spec": if spec.contains("://") { json!(spec) } else { json!(whole(spec.as_ref())?) },
                "baseUrl": flags.base_url,
                "token": token,
                "tokenUrl": token_url,
                "clientId": client_id,
                "scope": scope,
                "certificate": certificate.as_deref().map(whole).transpose()?,
            }),
            _ => json!({"command": self.command.first(), "args": self.command.get(1..)}),
        };
        entry.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        Ok(entry)
    }
}

fn overview(Connectors { connectors, hooks, unapproved, problems, .. }: &Connectors) -> String {
    let on = |connector: &Connector| if connector.state == ConnectorState::Off { "off" } else { "on" };
    let known = connectors.iter().map(|connector| {
        [connector.name.clone(), name(&connector.kind), on(connector).into(), connector.target.clone()]
    });
    let hooks = hooks.iter().map(|hook| [hook.moment.clone(), "hook".into(), "on".into(), hook.command.clone()]);
    let waiting = unapproved
        .iter()
        .map(|entry| [entry.name.clone(), entry.file.clone(), "not approved".into(), entry.target.clone()]);
    let all = table(
        ["name", "kind", "state", "target"],
        known.chain(hooks).chain(waiting),
        "No connectors. `tiller connector add` adds one.",
    );
    problems.iter().fold(all, |all, problem| format!("{all}\n{problem}"))
}

fn tools(connector: &Connector) -> String {
    let rows = connector.tools.iter().map(|tool| {
        let usual = if tool.read_only { "runs (read-only)" } else { "asks" };
        [tool.full_name.clone(), tool.setting.as_ref().map_or(usual.into(), name)]
    });
    let empty = if connector.state == ConnectorState::Ready { "It has no tools." } else { "" };
    connector.skipped.iter().fold(table(["tool", "in auto"], rows, empty), |all, line| format!("{all}\n{line}"))
}
