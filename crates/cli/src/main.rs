//! The `jiyi` binary.

mod arguments;
mod bench;
mod client;
mod commands;
mod config;
mod connection;
mod error_text;
mod local_time;
mod output;
mod progress;
mod service_settings;
mod text_file;
mod value_parsers;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::FromArgMatches;
use tracing_subscriber::EnvFilter;

use crate::arguments::{Arguments, Command, build_command};
use crate::config::Config;
use crate::config::setting_flags::read_given_settings;

// The encoder allocates its activations anew for each block; with the system allocator that means page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let matches = build_command().get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let given_settings = read_given_settings(&matches).unwrap_or_else(|error| error.exit());
    start_logging(matches!(arguments.command, Command::Serve(_)));
    match Config::load(&arguments.shared, given_settings).and_then(|config| commands::run(config, arguments.command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", error_text::format_error(&error));
            ExitCode::FAILURE
        }
    }
}

fn start_logging(is_service: bool) {
    let default = if is_service { "warn,jiyi=info" } else { "warn" };
    let filter = EnvFilter::try_from_env("JIYI_LOG").unwrap_or_else(|_| default.into());
    // At their finer levels, libraries log what passes through them, which would be memories and tokens.
    let filter = ["rmcp", "ureq", "ureq_proto", "tokenizers", "hyper", "reqwest"]
        .into_iter()
        .filter_map(|library| format!("{library}=error").parse().ok())
        .fold(filter, EnvFilter::add_directive);
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    let logger = logger.with_ansi(io::stderr().is_terminal()).with_writer(|| progress::AboveBars);
    if std::env::var_os("JIYI_LOG_FORMAT").is_some_and(|format| format == "json") {
        logger.json().flatten_event(true).init()
    } else {
        logger.init()
    }
}
