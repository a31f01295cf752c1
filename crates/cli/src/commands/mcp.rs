//! MCP on standard input and output, as a client of the service.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::Result;
use jiyi_memory::access::caller::ToolRights;
use jiyi_scope::find_project_scope;
use jiyi_server::{McpServer, ServiceInfo, ToolCall, ToolReply, ToolRunner, list_tool_definitions};
use rmcp::ServiceExt;
use serde_json::Value;
use ureq::http::request::Parts;

use super::background::ensure_service;
use crate::config::Config;
use crate::connection::{Connection, Owner};
use crate::error_text::format_error;

const RECONNECT_DELAY: Duration = Duration::from_millis(200);

struct Forwarder {
    /// Without the settings of tools, which a service that this process starts must not give to other agents.
    config: Config,
    tool_rights: ToolRights,
    scope: OnceLock<Option<String>>,
    project: PathBuf,
    connection: Mutex<Option<Arc<Connection>>>,
}

struct Runner(Arc<Forwarder>);

pub fn serve_mcp(mut config: Config, scope: Option<String>, project: Option<PathBuf>) -> Result<()> {
    let (scope, project) = (scope.map(|scope| Some(scope).into()).unwrap_or_default(), project.unwrap_or(".".into()));
    let tool_rights = ToolRights {
        open_vault: config.given.tools_open_vault.take(),
        leave_space: config.given.tools_leave_space.take(),
    };
    let forwarder = Arc::new(Forwarder { config, tool_rights, scope, project, connection: Mutex::default() });
    let preloader = forwarder.clone();
    // Connects while the client lists the tools. The first call retries after a failure, and reports it.
    std::thread::spawn(move || (preloader.get_connection().is_ok(), preloader.resolve_scope().is_ok()));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        Ok(McpServer(Runner(forwarder)).serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?)
    });
    runtime.shutdown_background();
    served
}

impl Forwarder {
    fn resolve_scope(&self) -> Result<Option<String>> {
        if let Some(scope) = self.scope.get() {
            return Ok(scope.clone());
        }
        let scope = find_project_scope(&self.project)?;
        Ok(self.scope.get_or_init(|| scope).clone())
    }

    /// Retries once if the connection fails during the call. Every tool is safe to repeat.
    fn forward(&self, call: ToolCall) -> Result<ToolReply> {
        let ToolRights { open_vault, leave_space } = self.tool_rights;
        let call = ToolCall { scope: self.resolve_scope()?, open_vault, leave_space, ..call };
        match self.get_connection()?.post("/v1/tools", &call) {
            Err(error) if error.is::<ureq::Error>() => {
                std::thread::sleep(RECONNECT_DELAY);
                self.get_connection()?.post("/v1/tools", &call)
            }
            outcome => outcome,
        }
    }

    /// Returns the cached connection if the data directory still names its service, else a new one.
    fn get_connection(&self) -> Result<Arc<Connection>> {
        let (mut cached, service_info) = (
            self.connection.lock().unwrap_or_else(|poisoned| poisoned.into_inner()),
            ServiceInfo::read(&self.config.directory),
        );
        let is_current = |cached: &Arc<Connection>| {
            let is_same_service = matches!((&cached.owner, &service_info), (Owner::Service(client), Some(current)) if client.service_info.secret == current.secret);
            is_same_service && self.config.directory.is_in_use()
        };
        let connection = cached.take().filter(is_current).map_or_else(
            || anyhow::Ok(Arc::new(Connection::from_client(ensure_service(&self.config)?, &self.config))),
            Ok,
        )?;
        Ok(cached.insert(connection).clone())
    }
}

impl ToolRunner for Runner {
    fn list_definitions(&self) -> Vec<Value> {
        list_tool_definitions(&self.0.config.settings)
    }

    async fn run(&self, call: ToolCall, _: Option<Parts>) -> Result<ToolReply, String> {
        let forwarder = self.0.clone();
        let reply = tokio::task::spawn_blocking(move || forwarder.forward(call));
        reply.await.map_err(|error| error.to_string())?.map_err(|error| format_error(&error))
    }
}
