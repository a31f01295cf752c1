use clap::{Args, Subcommand};
use jiyi_memory::record::ledger::{EntryKind, EntryStatus};
use jiyi_memory::record::mood::Feeling;

use crate::local_time::LocalTime;
use crate::value_parsers::parse_variant;

#[derive(Subcommand)]
pub enum People {
    /// Show a person's entries and profile
    Show { person: String },
    /// Note something about a person
    Add {
        person: String,
        text: String,
        /// like, dislike, fact, event, promise or note [default: fact]
        #[arg(long, value_parser = parse_variant::<EntryKind>)]
        kind: Option<EntryKind>,
        /// When a promise falls due, such as 2026-03-09 or 2026-03-09T14:30:00+08:00
        #[arg(long, value_name = "TIME")]
        due: Option<LocalTime>,
    },
    /// Set an entry's status
    Mark {
        id: String,
        /// active, done, broken or cancelled
        #[arg(value_parser = parse_variant::<EntryStatus>)]
        status: EntryStatus,
    },
    /// List open promises, the earliest first
    Promises,
}

#[derive(Args)]
pub struct Mood {
    /// Set it: joy, anger, sadness, fear, disgust, low, surprise or calm
    #[arg(long, value_name = "FEELING", value_parser = parse_variant::<Feeling>)]
    pub set: Option<Feeling>,
    /// How much of the way to go there, from 0 to 1 [default: 1]
    #[arg(long, requires = "set")]
    pub intensity: Option<f32>,
    /// Put mood and character back to how they started
    #[arg(long, conflicts_with = "set")]
    pub reset: bool,
}
