//! A live connection to an MCP server.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use rmcp::{
    RoleClient, ServiceError,
    model::{
        CallToolRequestParams, GetPromptRequestParams, PaginatedRequestParams, ProtocolVersion,
        ReadResourceRequestParams, SubscriptionFilter,
    },
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Map, Value, json};
use tiller_http::root_cause;
use tiller_protocol::{Text, text};
use tiller_sandbox::{Pipes, Runner};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Entry, Failure, StartOptions,
    call::{Caller, ToolCall},
    content::{self, gather},
    handler::Handler,
    oauth::SignedIn,
    sse,
};
use crate::{Log, Program, Reply, ToolInfo, command_line, http, json::items};

const MOST_PAGES: usize = 200;
/// A server's resources and prompts are reached through these two tools.
const RESOURCES: &str = "mcp_resources";
const PROMPTS: &str = "mcp_prompts";

pub(super) struct Client {
    service: RunningService<RoleClient, Handler>,
    program: Option<Program>,
    signed_in: Option<SignedIn>,
    /// Listens for changes to the tools, which the newest revision tells only to those who ask.
    subscription: Option<AbortOnDropHandle<()>>,
}

/// Asks for the newest revision, and shakes hands as the older ones do if the server does not know the question.
fn newest_first() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None }
}

/// Every page of a list. A cursor that comes a second time ends it.
macro_rules! all_pages {
    ($client:expr, $list:ident, $field:ident) => {
        async {
            let mut all = Vec::new();
            let mut cursors = HashSet::new();
            let mut cursor = None;
            loop {
                let page = $client.service.$list(Some(PaginatedRequestParams::default().with_cursor(cursor))).await?;
                all.extend(page.$field);
                cursor = page.next_cursor.filter(|next| cursors.len() < MOST_PAGES && cursors.insert(next.clone()));
                if cursor.is_none() {
                    return Ok::<_, ServiceError>(all);
                }
            }
        }
        .await
    };
}

impl Client {
    pub async fn spawn(entry: &Entry, options: &StartOptions, log: Log) -> Result<Self, Failure> {
        if !entry.scripts.are_the_same_in(&options.folder) {
            let why = text!("server-script-changed");
            return Err(why.into());
        }
        let mut words = Vec::new();
        let mut environment = options.inherited.clone();
        for word in std::iter::once(&entry.command).chain(&entry.args) {
            words.push(options.expand(word).await?);
        }
        for (name, value) in entry.variables().collect::<Vec<_>>() {
            environment = environment.with(name, options.expand(&value).await?);
        }
        let line = command_line(words.iter().map(String::as_str))?;
        // Git Bash would take the `/c` of `cmd /c` for a path, and rewrite it.
        if cfg!(windows) {
            environment = environment.with("MSYS2_ARG_CONV_EXCL", "*");
        }
        let runner = Runner::new(environment, None);
        let start = async |lifecycle| {
            let (program, pipes) = Program::start(&runner, line.clone(), &options.folder, log.clone()).await?;
            let served = Handler::default().serve_with_lifecycle((pipes.output, pipes.input), lifecycle).await;
            Ok::<_, Text>((program, served))
        };
        let (program, served) = match start(newest_first()).await? {
            // Some older servers exit when their first request is not the handshake.
            (program, Err(_)) => {
                program.stop().await;
                start(ClientLifecycleMode::Initialize).await?
            }
            started => started,
        };
        match served {
            Ok(service) => Ok(Self::new(service, Some(program), None).await),
            Err(cause) => Err(program.explain(cause).await.into()),
        }
    }

    pub async fn dial(entry: &Entry, options: &StartOptions, log: Log) -> Result<Self, Failure> {
        let url = http::parse_url(&options.expand(&entry.url).await?)?;
        let mut headers = HashMap::new();
        for (name, value) in &entry.headers {
            let parsed = name.parse().ok().zip(options.expand(value).await?.trim().parse().ok());
            headers.extend([parsed.ok_or_else(|| text!("malformed-header", name))?]);
        }
        let has_own_key = headers.contains_key(&reqwest::header::AUTHORIZATION);
        let signed_in = if has_own_key { None } else { SignedIn::restore(&url, entry, options).await? };
        if let Some(signed_in) = &signed_in {
            signed_in.renew().await;
        }
        let client = http::client(&url)?;
        let older = sse::SseClient {
            client: client.clone(),
            headers: headers.clone().into_iter().collect(),
            signed_in: signed_in.as_ref().map(|account| account.client.clone()),
            log,
        };
        if entry.is_sse() {
            return Self::over(older.open(&url).await?, signed_in).await;
        }
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        let start = async |lifecycle| match &signed_in {
            Some(signed_in) => {
                let transport = StreamableHttpClientTransport::with_client(signed_in.client.clone(), config.clone());
                Handler::default().serve_with_lifecycle(transport, lifecycle).await
            }
            None => {
                let transport = StreamableHttpClientTransport::with_client(client.clone(), config.clone());
                Handler::default().serve_with_lifecycle(transport, lifecycle).await
            }
        };
        let served = match start(newest_first()).await {
            // An older server may refuse the question in a way that ends the connection.
            Err(cause) if !cause.is_authorization_required() => start(ClientLifecycleMode::Initialize).await,
            served => served,
        };
        match served {
            Ok(service) => Ok(Self::new(service, None, signed_in).await),
            Err(cause) if cause.is_authorization_required() => Err(Failure::unauthorised(has_own_key)),
            // A server of the older transport refuses that first request.
            Err(ClientInitializeError::TransportError { error, .. }) => match older.open(&url).await {
                Ok(pipes) => Self::over(pipes, signed_in).await,
                Err(Failure::NeedsSignIn) => Err(Failure::NeedsSignIn),
                Err(_) => {
                    Err(text!("server-unreachable", authority = url.authority(), error = root_cause(&error)).into())
                }
            },
            Err(cause) => Err(Text::verbatim(cause.to_string()).into()),
        }
    }

    async fn over(pipes: Pipes, signed_in: Option<SignedIn>) -> Result<Self, Failure> {
        let served =
            Handler::default().serve_with_lifecycle((pipes.output, pipes.input), ClientLifecycleMode::Initialize);
        let service = served.await.map_err(|cause| Text::verbatim(cause.to_string()))?;
        Ok(Self::new(service, None, signed_in).await)
    }

    async fn new(
        service: RunningService<RoleClient, Handler>,
        program: Option<Program>,
        signed_in: Option<SignedIn>,
    ) -> Self {
        let mut client = Self { service, program, signed_in, subscription: None };
        client.subscription = client.subscribe().await;
        client
    }

    async fn subscribe(&self) -> Option<AbortOnDropHandle<()>> {
        let server = self.service.peer_info()?;
        let tells_changes = server.capabilities.tools.as_ref()?.list_changed == Some(true);
        if !tells_changes || server.protocol_version != ProtocolVersion::LATEST {
            return None;
        }
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        let mut subscription = self.service.listen(filter).await.ok()?;
        let changed = self.service.service().tools_changed.clone();
        Some(AbortOnDropHandle::new(tokio::spawn(async move {
            while let Ok(Some(_)) = subscription.next().await {
                changed.store(true, Ordering::Relaxed);
            }
        })))
    }

    /// What the server wants a model to know about its use.
    pub fn instructions(&self) -> Option<String> {
        self.service.peer_info()?.instructions.clone().filter(|text| !text.trim().is_empty())
    }

    pub fn is_alive(&self) -> bool {
        !self.service.is_transport_closed() && !self.program.as_ref().is_some_and(Program::has_exited)
    }

    /// Whether the server's tools have changed. It is true once for each change.
    pub fn take_tools_changed(&self) -> bool {
        self.service.service().tools_changed.swap(false, Ordering::Relaxed)
    }

    pub async fn stop(&self) {
        self.service.cancellation_token().cancel();
        if let Some(program) = &self.program {
            program.stop().await;
        }
    }

    pub async fn tools(&self) -> Result<Vec<ToolInfo>, Text> {
        let capabilities = self.service.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
        let listed = match all_pages!(self, list_tools, tools) {
            Ok(listed) => listed,
            Err(_) if capabilities.tools.is_none() => Vec::new(),
            Err(cause) => return Err(self.explain(cause).await),
        };
        let own = listed.into_iter().map(|tool| ToolInfo {
            only_reads: tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true)),
            description: tool.description.map(String::from).or(tool.title).unwrap_or_default(),
            name: tool.name.into(),
            schema: Arc::unwrap_or_clone(tool.input_schema),
        });
        let reader = |name: &str, description: &str, properties: Value| ToolInfo {
            name: name.into(),
            description: description.into(),
            schema: Map::from_iter([("type".into(), json!("object")), ("properties".into(), properties)]),
            only_reads: true,
        };
        let resources = capabilities.resources.map(|_| {
            let description = "Read one of this server's resources. Without `uri`, list them.";
            reader(RESOURCES, description, json!({"uri": {"type": "string"}}))
        });
        let prompts = capabilities.prompts.map(|_| {
            let description = "Get one of this server's prompts. Without `name`, list them.";
            reader(PROMPTS, description, json!({"name": {"type": "string"}, "arguments": {"type": "object"}}))
        });
        let mut seen = HashSet::new();
        Ok(resources.into_iter().chain(prompts).chain(own).filter(|tool| seen.insert(tool.name.clone())).collect())
    }

    pub async fn call(
        &self,
        server: &str,
        tool: &str,
        arguments: Map<String, Value>,
        patience: Duration,
        caller: &Caller,
    ) -> Reply {
        let stop = &caller.stop;
        if let Some(signed_in) = &self.signed_in {
            stop.run_until_cancelled(tokio::time::timeout(patience, signed_in.renew())).await;
        }
        let answer = match tool {
            RESOURCES | PROMPTS => {
                let reading = async {
                    if tool == RESOURCES { self.resources(&arguments).await } else { self.prompts(&arguments).await }
                };
                let ended = stop.run_until_cancelled(tokio::time::timeout(patience, reading)).await;
                let ended = ended.unwrap_or(Ok(Err(ServiceError::Cancelled { reason: None })));
                ended.unwrap_or(Err(ServiceError::Timeout { timeout: patience }))
            }
            _ => {
                let call = ToolCall { service: &self.service, server, caller, patience };
                let result = call.make(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments)).await;
                result.map(|result| content::of_result(&result))
            }
        };
        match answer {
            Ok(reply) => reply,
            Err(cause) => {
                Reply::error(format!("The call failed: {}.", self.explain(cause).await.trim_end_matches('.')))
            }
        }
    }

    async fn resources(&self, arguments: &Map<String, Value>) -> Result<Reply, ServiceError> {
        if let Some(uri) = arguments.get("uri").and_then(Value::as_str) {
            return Ok(gather(items(&json!(
                self.service.read_resource(ReadResourceRequestParams::new(uri)).await?.contents
            ))));
        }
        let fixed = all_pages!(self, list_resources, resources)?
            .into_iter()
            .map(|resource| (resource.uri, resource.description));
        let templates = all_pages!(self, list_resource_templates, resource_templates).unwrap_or_default();
        let all = fixed.chain(templates.into_iter().map(|template| (template.uri_template, template.description)));
        Ok(Reply::text(all.map(|(uri, about)| format!("{uri} {}\n", about.unwrap_or_default())).collect::<String>()))
    }

    async fn prompts(&self, arguments: &Map<String, Value>) -> Result<Reply, ServiceError> {
        let Some(name) = arguments.get("name").and_then(Value::as_str) else {
            return Ok(Reply::text(json!(all_pages!(self, list_prompts, prompts)?).to_string()));
        };
        let values = arguments.get("arguments").and_then(Value::as_object).cloned().unwrap_or_default();
        let prompt = self.service.get_prompt(GetPromptRequestParams::new(name).with_arguments(values)).await?;
        Ok(gather(&prompt.messages.iter().map(|message| json!(message.content)).collect::<Vec<_>>()))
    }

    async fn explain(&self, cause: ServiceError) -> Text {
        match (cause, &self.program) {
            (ServiceError::McpError(error), _) => Text::verbatim(error.message),
            (ServiceError::Timeout { timeout }, _) => {
                text!("call-timed-out", timeout = format!("{timeout:?}"))
            }
            (cause @ ServiceError::Cancelled { .. }, _) => Text::verbatim(cause.to_string()),
            (cause, _) if cause.is_authorization_required() => Failure::NeedsSignIn.text(),
            (cause, Some(program)) => program.explain(cause).await,
            (cause, None) => Text::verbatim(root_cause(&cause)),
        }
    }
}
