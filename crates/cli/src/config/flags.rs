//! The flags that `Config` is built from, besides `Options`. Doc comments on fields are the help text.

use std::path::PathBuf;

use clap::Args;
use jiyi_memory::record::space_name::SpaceName;

pub const DEFAULT_HOST: &str = "127.0.0.1";
pub const DEFAULT_PORT: u16 = 8795;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct GlobalFlags {
    /// The data folder [default: the platform's data folder]
    #[arg(long, global = true, env = "JIYI_DATA", value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// The space: one user's or agent's memories
    #[arg(long, global = true, env = "JIYI_SPACE", value_name = "NAME", default_value = "default")]
    pub space: SpaceName,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Args)]
pub struct Serve {
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, env = "JIYI_HOST")]
    pub host: Option<String>,
    /// The port to listen on; 0 takes any free one [default: 8795]
    #[arg(long, env = "JIYI_PORT", value_name = "PORT")]
    pub port: Option<u16>,
}
