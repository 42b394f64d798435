//! A live connection to an MCP server.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{
    ClientHandler, RoleClient, ServiceError, ServiceExt,
    model::{
        CallToolRequest, CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest,
        GetPromptRequestParams, Implementation, PaginatedRequestParams, ProtocolVersion, ReadResourceRequestParams,
    },
    service::{NotificationContext, PeerRequestOptions, RunningService},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Map, Value, json};
use tiller_http::root_cause;
use tiller_protocol::{Text, text};
use tiller_sandbox::{Pipes, Runner};
use tokio_util::sync::CancellationToken;

use super::{Entry, Failure, StartOptions, oauth::SignedIn, sse};
use crate::{Log, Program, Reply, ToolInfo, command_line, http, json::items};

const MOST_PAGES: usize = 200;
/// A server's resources and prompts are reached through these two tools.
const RESOURCES: &str = "mcp_resources";
const PROMPTS: &str = "mcp_prompts";

pub(super) struct Client {
    service: RunningService<RoleClient, Handler>,
    program: Option<Program>,
    signed_in: Option<SignedIn>,
}

#[derive(Default)]
struct Handler {
    tools_changed: Arc<AtomicBool>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("tiller", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.store(true, Ordering::Relaxed);
    }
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
        let (program, pipes) = Program::start(&Runner::new(environment, None), line, &options.folder, log).await?;
        match Handler::default().serve((pipes.output, pipes.input)).await {
            Ok(service) => Ok(Self { service, program: Some(program), signed_in: None }),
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
        let signed_in = if has_own_key { None } else { SignedIn::restore(&url, options).await? };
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
        let served = match &signed_in {
            Some(signed_in) => {
                Handler::default()
                    .serve(StreamableHttpClientTransport::with_client(signed_in.client.clone(), config))
                    .await
            }
            None => Handler::default().serve(StreamableHttpClientTransport::with_client(client, config)).await,
        };
        match served {
            Ok(service) => Ok(Self { service, program: None, signed_in }),
            Err(cause) if cause.is_authorization_required() => Err(Failure::unauthorised(has_own_key)),
            // A server of the older transport refuses that first request.
            Err(rmcp::service::ClientInitializeError::TransportError { error, .. }) => match older.open(&url).await {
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
        let service = Handler::default()
            .serve((pipes.output, pipes.input))
            .await
            .map_err(|cause| Text::verbatim(cause.to_string()))?;
        Ok(Self { service, program: None, signed_in })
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

    /// The server is told when the call is given up.
    pub async fn call(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        patience: Duration,
        stop: &CancellationToken,
    ) -> Reply {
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
            _ => self.run(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments), patience, stop).await,
        };
        match answer {
            Ok(reply) => reply,
            Err(cause) => {
                Reply::error(format!("The call failed: {}.", self.explain(cause).await.trim_end_matches('.')))
            }
        }
    }

    async fn run(
        &self,
        call: CallToolRequestParams,
        patience: Duration,
        stop: &CancellationToken,
    ) -> Result<Reply, ServiceError> {
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
        let handle = self.service.send_cancellable_request(request, PeerRequestOptions::with_timeout(patience)).await?;
        let id = handle.id.clone();
        let Some(result) = stop.run_until_cancelled(handle.await_response()).await else {
            let notice = self.service.notify_cancelled(rmcp::model::CancelledNotificationParam::new(Some(id), None));
            tokio::time::timeout(Duration::from_millis(200), notice).await.ok();
            return Err(ServiceError::Cancelled { reason: None });
        };
        let result = json!(result?);
        let mut reply = gather(items(&result["content"]));
        if reply.text.is_empty() && !result["structuredContent"].is_null() {
            reply.text = result["structuredContent"].to_string();
        }
        Ok(Reply { is_error: result["isError"] == true, ..reply })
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

/// Text and images, from blocks of content or the contents of resources. Anything else is named.
fn gather(blocks: &[Value]) -> Reply {
    let mut lines = Vec::new();
    let mut images = Vec::new();
    for block in blocks.iter().map(|block| block.get("resource").unwrap_or(block)) {
        let media_type = block["mimeType"].as_str().unwrap_or("data");
        let data = block["data"].as_str().or(block["blob"].as_str()).and_then(|text| BASE64_STANDARD.decode(text).ok());
        match (block["text"].as_str(), data) {
            (Some(text), _) => lines.push(text.to_owned()),
            (_, Some(bytes)) if media_type.starts_with("image/") => images.push((media_type.to_owned(), bytes)),
            (_, Some(bytes)) if media_type.starts_with("text/") => lines.push(String::from_utf8_lossy(&bytes).into()),
            (_, Some(bytes)) => lines.push(format!("[{} bytes of {media_type}]", bytes.len())),
            (None, None) => lines.push(format!("[Resource {}]", block["uri"].as_str().unwrap_or_default())),
        }
    }
    Reply { text: lines.join("\n"), images, is_error: false }
}
