use clap::Args;
use jiyi_memory::catalog::filter::Filter;
use jiyi_memory::record::labels::{Kind, State, Tier, Zone};
use serde::Serialize;

use crate::config::Config;
use crate::local_time::{LocalTime, resolve_time};
use crate::value_parsers::parse_variant;

#[derive(Args)]
pub struct One {
    /// The memory's id
    pub id: String,
}

#[derive(Args)]
pub struct Remember {
    /// The text, or - to read it from standard input
    #[arg(required = true)]
    pub text: Vec<String>,
    /// Your own id; using it again updates that memory
    #[arg(long)]
    pub id: Option<String>,
    /// The id of the memory that this one corrects
    #[arg(long, value_name = "ID")]
    pub replaces: Option<String>,
    /// Importance by name: trivial, normal, important or critical
    #[arg(long, value_parser = parse_variant::<Tier>, conflicts_with = "importance")]
    pub tier: Option<Tier>,
    /// Never let it fade
    #[arg(long)]
    pub pin: bool,
    #[command(flatten)]
    pub qualities: Qualities,
}

#[derive(Args)]
pub struct Edit {
    /// The memory's id
    pub id: String,
    /// The new text, or - to read it from standard input
    #[arg(long)]
    pub text: Option<String>,
    /// Overrule the guard: true keeps it out of prompts, false lets it in
    #[arg(long, value_name = "BOOL")]
    pub tainted: Option<bool>,
    /// A field to empty; may be repeated
    #[arg(long, value_name = "FIELD", value_parser = ["key", "why", "scope", "session", "speaker", "tags", "kind", "zone", "importance"])]
    pub clear: Vec<String>,
    #[command(flatten)]
    pub qualities: Qualities,
}

#[derive(Args)]
pub struct Learn {
    pub question: String,
    /// The answer, or - to read it from standard input
    pub answer: String,
    /// Where the answer comes from; may be repeated
    #[arg(long = "source", value_name = "URL")]
    pub sources: Vec<String>,
    /// From 0 to 1 [default: 0.6]
    #[arg(long)]
    pub confidence: Option<f64>,
    /// The project that it belongs to [default: none, so global]
    #[arg(long)]
    pub scope: Option<String>,
}

#[derive(Args)]
pub struct Recall {
    /// What to look for, or - to read it from standard input
    #[arg(required = true)]
    pub query: Vec<String>,
    /// The most hits to show [default: 8]
    #[arg(long, short = 'n')]
    pub limit: Option<usize>,
    /// See only global memories and this project's [default: every project's]
    #[arg(long)]
    pub scope: Option<String>,
    /// Search as if it were this time
    #[arg(long, value_name = "TIME")]
    pub at: Option<LocalTime>,
    /// Do not reinforce what is found
    #[arg(long)]
    pub peek: bool,
    /// Include superseded and merged memories
    #[arg(long)]
    pub deep: bool,
    /// Show the parts of each score
    #[arg(long)]
    pub explain: bool,
    #[command(flatten)]
    pub conditions: Conditions,
}

#[derive(Args)]
pub struct Facts {
    /// The most characters to print [default: 1600]
    #[arg(long)]
    pub budget: Option<usize>,
    /// See only global facts and this project's [default: every project's]
    #[arg(long)]
    pub scope: Option<String>,
}

#[derive(Args)]
pub struct List {
    /// The most memories to show [default: 50]
    #[arg(long, short = 'n')]
    pub limit: Option<usize>,
    /// Go on from where an earlier list ended
    #[arg(long)]
    pub cursor: Option<String>,
    /// Only this project's memories
    #[arg(long)]
    pub scope: Option<String>,
    #[command(flatten)]
    pub conditions: Conditions,
}

#[derive(Args)]
pub struct Delete {
    /// The memory's id
    pub id: Option<String>,
    /// Delete what meets the conditions; without it they are only counted
    #[arg(long)]
    pub yes: bool,
    /// Delete the earlier versions too
    #[arg(long)]
    pub history: bool,
    /// Only this project's memories
    #[arg(long)]
    pub scope: Option<String>,
    #[command(flatten)]
    pub conditions: Conditions,
}

#[derive(Args, Serialize)]
pub struct Qualities {
    /// When it happened, such as 2026-03-09 or 2026-03-09T14:30:00+08:00 [default: now]
    #[arg(long, value_name = "TIME")]
    #[serde(skip)]
    pub at: Option<LocalTime>,
    /// From 0 to 1; a higher one fades more slowly
    #[arg(long)]
    pub importance: Option<f64>,
    /// A fact's name; a newer memory under it supersedes the older
    #[arg(long)]
    pub key: Option<String>,
    /// The reason for keeping it
    #[arg(long)]
    pub why: Option<String>,
    /// The project that it belongs to [default: none, so global]
    #[arg(long)]
    pub scope: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub labels: Labels,
}

#[derive(Args)]
#[command(next_help_heading = "Conditions")]
pub struct Conditions {
    /// Only memories from this time on
    #[arg(long, value_name = "TIME")]
    since: Option<LocalTime>,
    /// Only memories up to this time, or to the end of this day
    #[arg(long, value_name = "TIME")]
    until: Option<LocalTime>,
    /// active, dormant, asleep, superseded or merged
    #[arg(long, value_parser = parse_variant::<State>)]
    state: Option<State>,
    /// A fact's name
    #[arg(long)]
    key: Option<String>,
    /// Only pinned memories
    #[arg(long)]
    pinned: bool,
    /// Only memories that read like planted instructions
    #[arg(long)]
    tainted: bool,
    #[command(flatten)]
    labels: Labels,
}

// Set by a write, and required by a search.
#[derive(Args, Serialize)]
pub struct Labels {
    /// episodic, semantic, procedural or preference
    #[arg(long, value_parser = parse_variant::<Kind>)]
    pub kind: Option<Kind>,
    /// self, relationship, episodic, semantic, life, learning or vault
    #[arg(long, value_parser = parse_variant::<Zone>)]
    pub zone: Option<Zone>,
    /// A tag; may be repeated
    #[arg(long = "tag", value_name = "TAG")]
    pub tags: Option<Vec<String>>,
    /// The conversation
    #[arg(long)]
    pub session: Option<String>,
    /// Who said it
    #[arg(long)]
    pub speaker: Option<String>,
}

impl Conditions {
    pub fn into_filter(self, scope: Option<String>, config: &Config) -> anyhow::Result<Filter> {
        let Self { since, until, state, key, pinned, tainted, labels: Labels { kind, zone, tags, session, speaker } } =
            self;
        Ok(Filter {
            zone,
            kind,
            tags,
            scope,
            session,
            speaker,
            key,
            pinned: pinned.then_some(true),
            tainted: tainted.then_some(true),
            state,
            since: resolve_time(since, config)?,
            until: until.map(|until| until.resolve_end(config)).transpose()?,
        })
    }
}
