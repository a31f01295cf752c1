//! The agents' tools, for a host that has no MCP client.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::app::App;
use crate::error::Reply;
use crate::extract::{Body, InSpace, SpaceParam};
use crate::tools::{self, ToolCall, ToolReply};

#[derive(Serialize, ToSchema)]
pub struct Tools {
    /// As MCP lists them.
    #[schema(value_type = Vec<Object>)]
    tools: Vec<Value>,
}

/// List the tools
#[utoipa::path(get, path = "/v1/tools", operation_id = "list", responses((status = OK, description = "Their names, descriptions and schemas", body = Tools)))]
pub async fn list_tools(State(app): State<App>) -> Json<Tools> {
    Json(Tools { tools: tools::list_tool_definitions(&app.engine.runtime().settings()) })
}

/// Call a tool
#[utoipa::path(post, path = "/v1/tools", operation_id = "call", params(SpaceParam), request_body = ToolCall, responses((status = OK, description = "What to show the model", body = ToolReply)))]
pub async fn call_tool(
    State(app): State<App>,
    InSpace(caller): InSpace,
    Body(call): Body<ToolCall>,
) -> Reply<ToolReply> {
    app.reply(|runtime| tools::call_tool(runtime, caller, call))
}
