mod background;
mod connect;
mod demo;
mod maintenance;
mod mcp;
mod memories;
mod people;
mod recall;
mod reindex;
mod restore;
mod serve;
mod status;
mod token;
mod transfer;

use std::io::Write;

use anyhow::Result;

use crate::arguments::memories::One;
use crate::arguments::{Command, build_command};
use crate::bench;
use crate::config::Config;

pub fn run(config: Config, command: Command) -> Result<()> {
    match command {
        Command::Serve(arguments) => serve::serve(config, &arguments),
        Command::Remember(arguments) => memories::remember_text(&config, arguments),
        Command::Learn(arguments) => memories::learn_answer(&config, arguments),
        Command::Recall(arguments) => recall::recall_memories(&config, arguments),
        Command::Facts(arguments) => recall::print_facts(&config, arguments),
        Command::List(arguments) => memories::list_memories(&config, arguments),
        Command::Show(One { id }) => memories::show_memory(&config, &id),
        Command::History(One { id }) => memories::print_history(&config, &id),
        Command::Links(One { id }) => memories::print_links(&config, &id),
        Command::Edit(arguments) => memories::edit_memory(&config, arguments),
        Command::Pin(One { id }) => memories::set_pinned(&config, &id, true),
        Command::Unpin(One { id }) => memories::set_pinned(&config, &id, false),
        Command::Sleep(One { id }) => memories::apply_action(&config, &id, "sleep"),
        Command::Wake(One { id }) => memories::apply_action(&config, &id, "wake"),
        Command::Undo(One { id }) => memories::apply_action(&config, &id, "undo"),
        Command::Delete(arguments) => memories::delete_memories(&config, arguments),
        Command::People { which } => people::run_people_command(&config, which),
        Command::Mood(arguments) => people::run_mood_command(&config, arguments),
        Command::Stats => maintenance::print_stats(&config),
        Command::Simulate => maintenance::simulate_decay(&config),
        Command::Consolidate(arguments) => maintenance::consolidate_episodes(&config, arguments),
        Command::Compact => maintenance::compact_store(&config),
        Command::Verify(arguments) => maintenance::verify_audit_chain(&config, arguments),
        Command::Audit(arguments) => maintenance::list_audit_events(&config, arguments),
        Command::Status => status::print_status(&config),
        Command::Spaces => status::print_spaces(&config),
        Command::Scope { folder } => status::print_scope(&config, &folder),
        Command::Token(arguments) => token::run_token_command(&config, arguments),
        Command::Start => background::start_service(&config),
        Command::Stop => background::stop_service(&config),
        Command::Open { print } => background::open_dashboard(&config, print),
        Command::Demo { print } => demo::run_demo(config, print),
        Command::Mcp { scope, project } => mcp::serve_mcp(config, scope, project),
        Command::Connect { client } => connect::print_client_setup(&config, client),
        Command::Rescope { from, to, .. } => transfer::rescope_memories(&config, from, to),
        Command::Import(arguments) => transfer::import_memories(&config, arguments),
        Command::Export { file, force } => transfer::export_memories(&config, file, force),
        Command::Backup { folder } => transfer::back_up_store(&config, &folder),
        Command::Restore { directory } => restore::restore_backup(&config, &directory),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut build_command(), "jiyi", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
        Command::Reindex => reindex::rebuild_indexes(&config),
        Command::Bench { which } => bench::run(&config, which),
    }
}
