//! Prints the status, the spaces and a directory's scope.

use anyhow::{Context, Result};
use jiyi_memory::operations::maintenance::status::Status;
use jiyi_memory::runtime::monitor::Failures;
use jiyi_scope::find_project_scope;
use serde::Serialize;
use serde_json::{Value, json};

use crate::config::Config;
use crate::connection::{Connection, Owner};
use crate::output;

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: Status,
    /// The service's address, if one is running.
    service: Option<String>,
    data: String,
}

pub fn print_status(config: &Config) -> Result<()> {
    print_report(config, &Connection::open(config)?)
}

pub fn print_spaces(config: &Config) -> Result<()> {
    let reply: Value = Connection::open(config)?.get("/v1/spaces", &())?;
    output::print(config, &reply, |reply| {
        output::join_lines(
            reply["spaces"].as_array().into_iter().flatten().filter_map(Value::as_str).map(output::escape_line),
        )
    })
}

pub fn print_scope(config: &Config, directory: &std::path::Path) -> Result<()> {
    let scope =
        find_project_scope(directory)?.with_context(|| format!("{} is in no git repository", directory.display()))?;
    output::print(config, &json!({"scope": scope}), |_| output::escape_line(&scope))
}

pub(super) fn print_report(config: &Config, connection: &Connection) -> Result<()> {
    let service = match &connection.owner {
        Owner::Service(client) => Some(client.build_url("")),
        Owner::ThisProcess(_) => None,
    };
    let report =
        Report { status: connection.get_status()?, service, data: config.directory.path().display().to_string() };
    output::print(config, &report, |Report { status, service, data }| {
        let model = &status.model;
        let reason = model.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let lines = [
            format!("version   {}", status.version),
            format!("data      {data}"),
            format!("service   {}", service.as_deref().unwrap_or("not running")),
            format!("memories  {}", status.memories),
            format!("spaces    {}", status.spaces),
            format!("pending   {}", status.pending),
            format!("model     {} ({}{reason})", model.name, model.state),
        ];
        let Failures { grading, judge, workers, last } = &status.failures;
        let failures = last
            .as_ref()
            .map(|last| format!("failures  grading {grading}, judge {judge}, workers {workers}; the last: {last}"));
        let unerased = status.unerased.map(|unerased| {
            format!("unerased  {} since {:.0}; `jiyi compact` erases them now", unerased.memories, unerased.since)
        });
        output::join_lines(lines.into_iter().chain(unerased).chain(failures))
    })
}
