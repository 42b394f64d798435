//! Offers tools to any MCP client, on standard input and output.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};
use serde_json::{Map, Value};
use tiller_protocol::{Text, text};

use crate::{
    Reply, ToolInfo,
    openapi::{Api, Credentials},
};

pub trait ToolSource: Send + Sync + 'static {
    fn tools(&self) -> Vec<ToolInfo>;

    /// `name` is one of the tools.
    fn call(&self, name: &str, arguments: Map<String, Value>) -> impl Future<Output = Reply> + Send;
}

pub struct ApiTools {
    pub api: Api,
    pub credentials: Credentials,
    pub patience: Duration,
}

impl ToolSource for ApiTools {
    fn tools(&self) -> Vec<ToolInfo> {
        self.api.tools()
    }

    async fn call(&self, name: &str, arguments: Map<String, Value>) -> Reply {
        match self.api.request(name, &arguments, self.credentials.clone()) {
            Ok(request) => self.api.send(request, self.patience).await,
            Err(why) => Reply::error(why),
        }
    }
}

/// Returns when the client hangs up.
pub async fn serve(source: impl ToolSource) -> Result<(), Text> {
    let tool = |ToolInfo { name, description, schema, only_reads }| {
        Tool::new(name, description, schema).with_annotations(ToolAnnotations::new().read_only(only_reads))
    };
    let server = Server { tools: source.tools().into_iter().map(tool).collect(), source };
    match server.serve((tokio::io::stdin(), tokio::io::stdout())).await {
        Ok(running) => running.waiting().await.map(drop).map_err(|cause| Text::verbatim(cause.to_string())),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(text!("mcp-session-not-started", cause)),
    }
}

struct Server<O> {
    tools: Vec<Tool>,
    source: O,
}

impl<O: ToolSource> ServerHandler for Server<O> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tiller", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.tools.iter().any(|tool| tool.name == request.name) {
            return Err(ErrorData::invalid_params(format!("Unknown tool `{}`.", request.name), None));
        }
        let call = self.source.call(&request.name, request.arguments.unwrap_or_default());
        let reply = context.ct.run_until_cancelled(call).await.unwrap_or_else(|| Reply::error("Cancelled."));
        let images =
            reply.images.into_iter().map(|(kind, bytes)| ContentBlock::image(BASE64_STANDARD.encode(bytes), kind));
        let content = std::iter::once(ContentBlock::text(reply.text)).chain(images).collect();
        Ok(if reply.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}
