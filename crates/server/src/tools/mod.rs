//! The tools that agents get, defined once for MCP and for the DSH plugin.

mod manage;
mod memories;
mod people;
mod schema;
mod tool;

use jiyi_memory::access::caller::{Caller, ToolRights};
use jiyi_memory::error::{Error, Result};
use jiyi_memory::runtime::Runtime;
use jiyi_memory::settings::Settings;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use self::tool::{Tool, ToolContext};

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    pub name: String,
    /// As the model gave them.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub arguments: Map<String, Value>,
    /// The host gives this and the following fields, never the model.
    pub scope: Option<String>,
    /// Whether this call may read the vault, if the token may. Default: the setting `tools_open_vault`.
    pub open_vault: Option<bool>,
    /// Whether it may name another space, if the token may. Default: the setting `tools_leave_space`.
    pub leave_space: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ToolReply {
    pub text: String,
    /// The call wrote or read the vault, so its turn belongs there.
    pub vault: bool,
}

struct ToolEntry {
    name: &'static str,
    read_only: bool,
    schema: fn() -> Value,
    run: fn(Value, &ToolContext) -> Result<String>,
}

const fn register_tool<T: Tool>() -> ToolEntry {
    ToolEntry {
        name: T::NAME,
        read_only: T::READ_ONLY,
        schema: || schema::simplify_schema(json!(T::schema())),
        run: |arguments, context| {
            serde_path_to_error::deserialize::<_, T>(arguments)
                .map_err(|error| Error::Invalid(error.to_string()))?
                .run(context)
        },
    }
}

const TOOLS: [ToolEntry; 7] = [
    register_tool::<memories::Remember>(),
    register_tool::<memories::Recall>(),
    register_tool::<memories::Facts>(),
    register_tool::<memories::Forget>(),
    register_tool::<memories::Pin>(),
    register_tool::<people::People>(),
    register_tool::<manage::Manage>(),
];

/// As MCP lists them.
pub fn list_tool_definitions(settings: &Settings) -> Vec<Value> {
    let define = |tool: &ToolEntry| {
        let mut schema = (tool.schema)();
        let description = schema.as_object_mut().and_then(|schema| schema.shift_remove("description"));
        if settings.tools_leave_space {
            schema["properties"]["space"] = json!({"type": "string", "description": "Another space than your own."});
        }
        json!({"name": tool.name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": tool.read_only, "openWorldHint": false}})
    };
    TOOLS.iter().map(define).collect()
}

pub(crate) fn call_tool(
    runtime: &Runtime,
    caller: Caller,
    ToolCall { name, mut arguments, scope, open_vault, leave_space }: ToolCall,
) -> Result<ToolReply> {
    let tool = TOOLS
        .iter()
        .find(|tool| tool.name == name)
        .ok_or_else(|| Error::Invalid(format!("name: there is no tool `{name}`")))?;
    // Models write null or "" for what they mean to leave out.
    arguments.retain(|name, value| !value.is_null() && (value != "" || ["text", "query"].contains(&name.as_str())));
    let space = arguments.shift_remove("space").map(serde_json::from_value::<String>).transpose();
    let space = space.map_err(|error| Error::Invalid(format!("space: {error}")))?;
    let caller =
        caller.into_tool_agent(scope, space.as_deref(), ToolRights { open_vault, leave_space }, &runtime.settings())?;
    let context = ToolContext::new(runtime, caller);
    Ok(ToolReply { text: (tool.run)(arguments.into(), &context)?, vault: context.has_touched_vault() })
}
