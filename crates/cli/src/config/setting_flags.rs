//! Which commands have which settings as flags. Every command reads all of them from variables and `config.toml`.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use super::options::Options;

/// These run or start a service, and so use every setting.
const SERVICE_COMMANDS: [&str; 6] = ["serve", "start", "open", "mcp", "demo", "bench"];
/// It has a flag on every command, because any of them may open the store.
const MODEL_SETTING: &str = "model";

/// The settings that the command line and the environment give.
pub struct GivenSettings {
    pub options: Options,
    /// The names of those that the command line gives.
    pub flag_names: Vec<String>,
}

pub fn add_setting_flags(command: Command) -> Command {
    let all = build_settings_command();
    let add_to_subcommand = |subcommand: Command| {
        let is_used = |flag: &&Arg| is_used_by(flag.get_id().as_str(), subcommand.get_name());
        let flags = all.get_arguments().filter(is_used).map(|flag| flag.clone().global(true).help_heading("Settings"));
        let flags: Vec<Arg> = flags.collect();
        subcommand.args(flags)
    };
    let model_flag =
        all.get_arguments().filter(|flag| flag.get_id() == MODEL_SETTING).map(|flag| flag.clone().global(true));
    command.mut_subcommands(add_to_subcommand).args(model_flag)
}

/// `matches` are those of a command with [`add_setting_flags`].
pub fn read_given_settings(matches: &ArgMatches) -> Result<GivenSettings, clap::Error> {
    let (all, matches) = (build_settings_command(), matches.subcommand().map_or(matches, |(_, matches)| matches));
    let is_given = |flag: &&Arg| {
        let name = flag.get_id().as_str();
        matches.ids().any(|id| id == name) && matches.value_source(name) == Some(ValueSource::CommandLine)
    };
    let (mut arguments, mut flag_names) = (Vec::new(), Vec::new());
    for flag in all.get_arguments().filter(is_given) {
        for value in matches.get_raw(flag.get_id().as_str()).into_iter().flatten() {
            let mut argument = OsString::from(format!("--{}=", flag.get_long().unwrap_or_default()));
            argument.push(value);
            arguments.push(argument);
        }
        flag_names.push(flag.get_id().to_string());
    }
    let options = Options::from_arg_matches(&all.try_get_matches_from(arguments)?)?;
    Ok(GivenSettings { options, flag_names })
}

fn build_settings_command() -> Command {
    Options::augment_args(Command::new("jiyi").no_binary_name(true))
}

fn is_used_by(setting: &str, command: &str) -> bool {
    let other_commands: &[&str] = match setting {
        MODEL_SETTING => return false,
        "time_zone" => &["remember", "edit", "recall", "list", "delete", "import", "people"],
        "rank_by" | "decay_weight" | "weights" => &["recall"],
        "curve" | "dormant_below" | "purge_after_days" => &["simulate", "compact"],
        "threads" | "download_stall_seconds" => &["reindex"],
        _ => &[],
    };
    SERVICE_COMMANDS.contains(&command) || other_commands.contains(&command)
}
