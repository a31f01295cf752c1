use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use jiyi_import::{DateOrder, Encoding};
use jiyi_memory::record::space_name::SpaceName;

use crate::value_parsers::parse_variant;

#[derive(Args)]
pub struct Import {
    /// A plugin's store, an export, a JSON Lines, CSV, Markdown or text file, or a folder of such files
    pub path: PathBuf,
    /// Show what would be imported, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The encoding of a text file, such as gbk [default: UTF-8, or what its byte-order mark says]
    #[arg(long, value_name = "NAME", value_parser = |name: &str| Encoding::for_label(name.as_bytes()).ok_or("no such encoding"))]
    pub encoding: Option<&'static Encoding>,
    /// How to read a date such as 01/02/2026: dmy or mdy
    #[arg(long, value_name = "ORDER", value_parser = parse_variant::<DateOrder>)]
    pub date_order: Option<DateOrder>,
}

#[derive(Args)]
pub struct Token {
    /// Print the token that opens the Brain-Memory protocol and nothing else
    #[arg(long)]
    pub brain: bool,
    #[command(subcommand)]
    pub which: Option<Tokens>,
}

#[derive(Subcommand)]
pub enum Tokens {
    /// Make a limited token, and print it this once
    Create {
        /// To revoke it by
        name: String,
        /// The one space that it opens
        #[arg(long, value_name = "NAME")]
        only_space: Option<SpaceName>,
        /// It changes nothing, not even by recalling
        #[arg(long)]
        read_only: bool,
        /// It may read and change the vault, to which it can otherwise only add
        #[arg(long)]
        vault: bool,
        /// It opens /metrics and nothing else
        #[arg(long, conflicts_with_all = ["only_space", "read_only", "vault"])]
        metrics_only: bool,
    },
    /// Let a limited token read and change the vault
    GrantVault { name: String },
    /// List the limited tokens
    List,
    /// End a limited token at once
    Revoke { name: String },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum AgentClient {
    Dsh,
    #[value(alias = "claude")]
    ClaudeCode,
    Cursor,
    Codex,
    /// The DSH-Brain-Memory plugin and panel
    #[value(alias = "brain-memory")]
    Brain,
}
