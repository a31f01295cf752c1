//! The tools over MCP. The same server runs at `/mcp` and, with another runner, on standard input and output.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::Value;

use crate::app::App;
use crate::extract::{InSpaceWith, MAX_BODY_BYTES};
use crate::tools::{ToolCall, ToolReply, call_tool, list_tool_definitions};

const INSTRUCTIONS: &str = "Long-term memory. Call memory_facts at the start of a conversation, memory_recall when earlier \
    conversations may bear on a question, and memory_remember when you learn something that should outlast this one.";

pub trait ToolRunner: Send + Sync + 'static {
    fn list_definitions(&self) -> Vec<Value>;
    /// `request` is the HTTP request, if the call came in one. An error is for the model to read.
    fn run(&self, call: ToolCall, request: Option<Parts>) -> impl Future<Output = Result<ToolReply, String>> + Send;
}

pub struct McpServer<R>(pub R);

impl<R: ToolRunner> ServerHandler for McpServer<R> {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config.with_server_info(Implementation::new("jiyi", env!("CARGO_PKG_VERSION"))).with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(self.0.list_definitions().into())
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = ToolCall {
            name: request.name.into(),
            arguments: request.arguments.unwrap_or_default(),
            ..ToolCall::default()
        };
        Ok(match self.0.run(call, context.extensions.remove()).await {
            Ok(reply) => CallToolResult::success(vec![ContentBlock::text(reply.text)]),
            Err(message) => CallToolResult::error(vec![ContentBlock::text(message)]),
        }
        .into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScopeParam {
    scope: Option<String>,
}

impl ToolRunner for App {
    fn list_definitions(&self) -> Vec<Value> {
        list_tool_definitions(&self.engine.runtime().settings())
    }

    async fn run(&self, call: ToolCall, request: Option<Parts>) -> Result<ToolReply, String> {
        let mut request = request.ok_or("the call came with no request")?;
        let InSpaceWith(caller, ScopeParam { scope }) =
            InSpaceWith::from_request_parts(&mut request, &()).await.map_err(|error| error.message)?;
        App::run(self, |runtime| call_tool(runtime, caller, ToolCall { scope, ..call })).map_err(|error| error.message)
    }
}

/// Stateless, so that a client survives a restart. `access::guard` checks Host and Origin, as for every route.
pub(crate) fn build_http_service(app: App) -> StreamableHttpService<McpServer<App>, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let config = config.disable_allowed_hosts().with_max_request_body_bytes(MAX_BODY_BYTES);
    StreamableHttpService::new(move || Ok(McpServer(app.clone())), Arc::default(), config)
}
