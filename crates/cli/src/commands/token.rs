//! Prints, creates, lists and revokes tokens.

use anyhow::{Result, bail, ensure};
use jiyi_memory::access::caller::Grant;
use jiyi_server::{Grants, Secret};
use serde_json::json;

use crate::arguments::agents::{Token, Tokens};
use crate::client::Client;
use crate::config::Config;
use crate::output::{self, escape_line, join_lines};

const TOKEN_VARIABLE: &str = "JIYI_TOKEN";

pub fn run_token_command(config: &Config, Token { brain, which }: Token) -> Result<()> {
    let grants = Grants::new(&config.directory);
    let token = match which {
        None if brain => Secret::Brain.read_or_create(&config.directory)?,
        None => get_main_token(config)?,
        Some(Tokens::Create { name, only_space, read_only, vault, metrics_only }) => {
            ensure!(
                only_space.is_some() || read_only || metrics_only,
                "limit it with --only-space, --read-only or both, or with --metrics-only"
            );
            config.directory.create()?;
            let space = only_space.map(|space| space.to_string());
            grants.issue(&name, Grant { space, read_only: read_only || metrics_only, vault, metrics_only })?
        }
        Some(Tokens::GrantVault { name }) => return Ok(grants.grant_vault(&name)?),
        Some(Tokens::Revoke { name }) => return Ok(grants.revoke(&name)?),
        Some(Tokens::List) => {
            let describe =
                |(name, grant): (&String, &Grant)| escape_line(&format!("{name}: {}", describe_grant(grant)));
            return output::print(config, &grants.list()?, |grants| join_lines(grants.iter().map(describe)));
        }
    };
    output::print(config, &json!({"token": token}), |_| token.clone())
}

fn describe_grant(Grant { space, read_only, vault, metrics_only }: &Grant) -> String {
    if *metrics_only {
        return "reads metrics only".into();
    }
    let access = if *read_only { "reads" } else { "reads and writes" };
    format!("{access} {}{}", space.as_deref().unwrap_or("every space"), if *vault { ", with the vault" } else { "" })
}

fn get_main_token(config: &Config) -> Result<String> {
    let service_used_environment =
        Client::find(&config.directory).map(|service| service.service_info.token_from_environment);
    Ok(match (read_environment_token()?, service_used_environment) {
        (None, Some(true)) => bail!("the running service took its token from {TOKEN_VARIABLE}, which is not set here"),
        (Some(token), None | Some(true)) => token,
        (None, None) | (_, Some(false)) => Secret::Main.read_or_create(&config.directory)?,
    })
}

pub(super) fn read_environment_token() -> Result<Option<String>> {
    let Some(token) = std::env::var_os(TOKEN_VARIABLE) else { return Ok(None) };
    let token = token.to_string_lossy().trim().to_owned();
    ensure!(
        !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{TOKEN_VARIABLE} must be printable ASCII without spaces, and not empty"
    );
    Ok(Some(token))
}
