//! The exact set-up for each client.

use anyhow::Result;
use jiyi_server::{Secret, ServiceInfo};
use serde_json::{Value, json};

use crate::arguments::agents::AgentClient;
use crate::config::Config;
use crate::output;

/// Codex passes a server few variables unless they are named, and the model's first download may need these.
const DOWNLOAD_VARIABLES: [&str; 4] = ["HF_ENDPOINT", "HF_HOME", "HTTPS_PROXY", "https_proxy"];

pub fn print_client_setup(config: &Config, client: AgentClient) -> Result<()> {
    let (binary, data) =
        (std::env::current_exe()?.display().to_string(), config.directory.path().display().to_string());
    let arguments = ["mcp", "--data", &data, "--space", config.space.as_str()];
    let server = json!({"command": binary, "args": arguments});
    let steps = match client {
        AgentClient::ClaudeCode => {
            let command = shlex::try_join(std::iter::once(binary.as_str()).chain(arguments))?;
            format!("# Run:\nclaude mcp add --scope user jiyi -- {command}")
        }
        AgentClient::Cursor => {
            // Cursor does not start a server in the project's folder.
            let arguments: Vec<&str> = arguments.into_iter().chain(["--project", "${workspaceFolder}"]).collect();
            format!(
                "Add this to the project's .cursor/mcp.json:\n{:#}",
                json!({"mcpServers": {"jiyi": {"type": "stdio", "command": binary, "args": arguments}}})
            )
        }
        AgentClient::Codex => {
            format!(
                "# Add this to ~/.codex/config.toml:\n[mcp_servers.jiyi]\n{}",
                toml::to_string(&json!({"command": binary, "args": arguments, "env_vars": DOWNLOAD_VARIABLES}))?
                    .trim_end()
            )
        }
        AgentClient::Dsh => format!(
            "# In jiyi's checkout or unpacked archive, run this, and restart DSH:\n\
             dsh plugin --profile web add \"$PWD/$(npm pack --silent ./integrations/dsh)\"\n\
             # To give it this binary, data folder and space, add to ~/.dsh/cordis.patch.yml:\n- {}",
            json!({"id": "jiyi", "config": {"binary": binary, "data": data, "space": config.space.as_str()}})
        ),
        AgentClient::Brain => {
            let address = ServiceInfo::read(&config.directory)
                .map_or(format!("127.0.0.1:{}", config.port), |service| service.address.to_string());
            let url = format!("http://{address}/brain/{}", Secret::Brain.read_or_create(&config.directory)?);
            format!(
                "# With `jiyi serve` running, set these for the plugin and for the panel:\nexport DSH_BRAIN_URL={url}\nexport MEM_BASE={url}"
            )
        }
    };
    output::print(config, &json!({"steps": steps, "mcp": server}), |_: &Value| steps.clone())
}
