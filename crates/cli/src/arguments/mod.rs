//! The command line. Doc comments here are the help text.

pub mod agents;
pub mod bench;
pub mod maintenance;
pub mod memories;
pub mod people;

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use self::agents::{AgentClient, Import, Token};
use self::bench::Bench;
use self::maintenance::{Audit, Consolidate, Verify};
use self::memories::{Delete, Edit, Facts, Learn, List, One, Recall, Remember};
use self::people::{Mood, People};
use crate::config::flags::{GlobalFlags, Serve};
use crate::config::setting_flags::add_setting_flags;

/// Long-term memory for AI agents, on your own CPU.
#[derive(Parser)]
#[command(name = "jiyi", version)]
pub struct Arguments {
    #[command(flatten)]
    pub shared: GlobalFlags,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the HTTP service
    Serve(Serve),
    /// Store a memory
    Remember(Remember),
    /// Search memories
    Recall(Recall),
    /// Print the keyed and pinned memories as an agent gets them
    Facts(Facts),
    /// Store the answer to a question
    Learn(Learn),
    /// List memories, last written first
    List(List),
    /// Show one memory
    Show(One),
    /// Show a memory's other versions and earlier wordings
    History(One),
    /// Show a memory's neighbours
    Links(One),
    /// Change a memory
    Edit(Edit),
    /// Keep a memory from fading, and put it among the facts
    Pin(One),
    /// Let a pinned memory fade again
    Unpin(One),
    /// Take a memory out of every result until it is woken
    Sleep(One),
    /// Make a sleeping or a dormant memory active
    Wake(One),
    /// Take back a memory's last sleep, edit, correction or consolidation
    Undo(One),
    /// Delete a memory, or all that meet the conditions, for good
    Delete(Delete),
    /// List the people that a space knows, and keep their ledger
    People {
        #[command(subcommand)]
        which: Option<People>,
    },
    /// Show or set a space's mood and character
    Mood(Mood),
    /// Count a space's memories by state, zone, kind, tier and scope
    Stats,
    /// Show how long each tier and zone lives under the present settings
    Simulate,
    /// Fold related episodes into digests, and promote the often used
    Consolidate(Consolidate),
    /// Erase deleted text from every file
    Compact,
    /// Check the audit chain against the store; exit 1 if they disagree
    Verify(Verify),
    /// List the audit chain's events, newest first
    Audit(Audit),
    /// Show counts, background work and the model's state
    Status,
    /// Print the token of the HTTP API, or manage limited ones
    Token(Token),
    /// Start the service in the background, unless it is running
    Start,
    /// Stop the service
    Stop,
    /// Open the dashboard in a browser, signed in
    Open {
        /// Only print the link
        #[arg(long)]
        print: bool,
    },
    /// Open the dashboard on a throwaway store of invented memories
    Demo {
        /// Only print the link
        #[arg(long)]
        print: bool,
    },
    /// Serve the memory tools over MCP on standard input and output
    Mcp {
        /// The project [default: that of --project]
        #[arg(long)]
        scope: Option<String>,
        /// A folder of the project's git repository [default: the current one]
        #[arg(long, value_name = "DIR", env = "CLAUDE_PROJECT_DIR")]
        project: Option<PathBuf>,
    },
    /// Print how to set up an agent
    Connect { client: AgentClient },
    /// Print the scope of a folder's git repository
    Scope {
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Move every memory of one scope to another
    Rescope {
        from: String,
        #[arg(required_unless_present = "global")]
        to: Option<String>,
        /// Make them global
        #[arg(long, conflicts_with = "to")]
        global: bool,
    },
    /// List the spaces
    Spaces,
    /// Bring in memories from another program or from files
    Import(Import),
    /// Write a space as JSON Lines, the vault included
    Export {
        /// [default: standard output]
        file: Option<PathBuf>,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
    },
    /// Make a folder a consistent copy of the whole store
    Backup { folder: PathBuf },
    /// Stop the service and restore a verified backup, keeping the replaced store
    Restore { directory: PathBuf },
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Rebuild every index from the store; with --model, change the model too
    Reindex,
    /// Measure recall quality and speed on a scratch store
    Bench {
        /// With none, recall and speed run on the built-in sample
        #[command(subcommand)]
        which: Option<Bench>,
    },
}

pub fn build_command() -> clap::Command {
    add_setting_flags(Arguments::command())
}
