//! The HTTP interface. It translates requests into the operations of `jiyi_memory`, which decide every right.

mod access;
mod admission;
mod app;
mod brain;
mod connections;
mod dashboard;
mod error;
mod extract;
mod in_process;
mod judge_client;
mod mcp;
mod metrics;
mod routes;
mod service;
mod settings_file;
mod tools;

pub use self::access::credentials::Credentials;
pub use self::access::grants::Grants;
pub use self::access::secrets::{Secret, generate_secret};
pub use self::access::service_info::ServiceInfo;
pub use self::error::ErrorReply;
pub use self::in_process::InProcess;
pub use self::judge_client::HttpJudgeClient;
pub use self::mcp::{McpServer, ToolRunner};
pub use self::service::serve;
pub use self::settings_file::{Setting, SettingsFile, Source};
pub use self::tools::{ToolCall, ToolReply, list_tool_definitions};
