//! Every setting: its flag, its variable, its name in `config.toml`, and its limits.

use std::num::{NonZeroU16, NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::tz::TimeZone;
use jiyi_memory::record::forgetting::{CurveShape, Forgetting};
use jiyi_memory::settings::Settings;
use jiyi_memory::settings::capture::{Exclusions, JudgeConfig, Protocol};
use jiyi_memory::settings::model_choice::ModelChoice;
use jiyi_memory::settings::ranking::{RankBy, Weights};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text_file;
use crate::value_parsers::parse_variant;

const JUDGE_SECONDS: u16 = 8;
const MAX_THREADS: usize = 256;

/// The settings that `config.toml` can hold, with their flags and variables.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// The embedding model: a hub name, a folder, or none [default: the store's own]
    #[arg(long, env = "JIYI_MODEL", value_name = "NAME|FOLDER|none")]
    pub model: Option<String>,
    /// Threads that embed [default: the cores, at most 8]
    #[arg(long, env = "JIYI_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Search a space through its graph from this many memories on [default: 10000]
    #[arg(long, env = "JIYI_GRAPH_THRESHOLD", value_name = "N")]
    graph_threshold: Option<usize>,
    /// The share of its score that a wholly faded memory loses, from 0 to 0.5 [default: 0.1]
    #[arg(long, env = "JIYI_DECAY_WEIGHT", value_name = "SHARE")]
    decay_weight: Option<f32>,
    /// How to rank [default: fused]
    #[arg(long, env = "JIYI_RANK_BY", value_name = "fused|rrf|keywords|vectors", value_parser = parse_variant::<RankBy>)]
    pub rank_by: Option<RankBy>,
    /// A file of ranking weights to use in place of the built-in ones
    #[arg(long, env = "JIYI_WEIGHTS", value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// Where "yesterday" is, such as Asia/Shanghai [default: this machine's]
    #[arg(long, env = "JIYI_TIME_ZONE", value_name = "NAME")]
    pub time_zone: Option<String>,
    /// Retry a download that brings no byte for this long [default: 30]
    #[arg(long, env = "JIYI_DOWNLOAD_STALL_SECONDS", value_name = "N")]
    download_stall_seconds: Option<NonZeroU64>,
    /// The forgetting curve [default: fsrs]
    #[arg(long, env = "JIYI_CURVE", value_name = "fsrs|ebbinghaus", value_parser = parse_variant::<CurveShape>)]
    curve: Option<CurveShape>,
    /// A memory weaker than this is dormant, from 0 (never) to 0.9 [default: 0.5]
    #[arg(long, env = "JIYI_DORMANT_BELOW", value_name = "STRENGTH")]
    dormant_below: Option<f32>,
    /// The most active memories in a space; the weakest beyond it are dormant [default: 500000]
    #[arg(long, env = "JIYI_CAPACITY", value_name = "N")]
    capacity: Option<NonZeroUsize>,
    /// Delete a memory that has been dormant for this long; 0 is never [default: 0]
    #[arg(long, env = "JIYI_PURGE_AFTER_DAYS", value_name = "N")]
    purge_after_days: Option<u32>,
    /// Messages in a session's working memory [default: 40]
    #[arg(long, env = "JIYI_WORKING_MESSAGES", value_name = "N")]
    working_messages: Option<NonZeroU16>,
    /// Minutes that a message stays in working memory [default: 120]
    #[arg(long, env = "JIYI_WORKING_MINUTES", value_name = "N")]
    working_minutes: Option<NonZeroU32>,
    /// Do housekeeping after this long with no write and no search [default: 300]
    #[arg(long, env = "JIYI_IDLE_SECONDS", value_name = "N")]
    idle_seconds: Option<NonZeroU32>,
    /// Consolidate during housekeeping [default: true]
    #[arg(long, env = "JIYI_AUTO_CONSOLIDATE", value_name = "BOOL")]
    auto_consolidate: Option<bool>,
    /// Housekeeping consolidates episodes written at least this long ago [default: 7]
    #[arg(long, env = "JIYI_CONSOLIDATE_AFTER_DAYS", value_name = "N")]
    consolidate_after_days: Option<u16>,
    /// Keep each space's mood and character, and infer emotion [default: true]
    #[arg(long, env = "JIYI_MOOD", value_name = "BOOL")]
    mood: Option<bool>,
    /// Capture no turn in this scope; may be repeated
    #[arg(long, env = "JIYI_EXCLUDE_SCOPES", value_name = "SCOPE")]
    exclude_scopes: Option<Vec<String>>,
    /// Capture no turn that matches this regular expression; may be repeated
    #[arg(long, env = "JIYI_EXCLUDE_PATTERNS", value_name = "REGEX")]
    exclude_patterns: Option<Vec<String>>,
    /// Ask this endpoint what to keep of each turn [default: none]
    #[arg(long, env = "JIYI_JUDGE_URL", value_name = "URL")]
    judge_url: Option<String>,
    /// The protocol that the judge speaks [default: openai]
    #[arg(long, env = "JIYI_JUDGE_PROTOCOL", value_name = "openai|jev", value_parser = parse_variant::<Protocol>)]
    judge_protocol: Option<Protocol>,
    /// The judge's model
    #[arg(long, env = "JIYI_JUDGE_MODEL", value_name = "NAME")]
    judge_model: Option<String>,
    /// The judge's API key
    #[arg(long, env = "JIYI_JUDGE_KEY", value_name = "KEY", hide_env_values = true)]
    judge_key: Option<String>,
    /// Keep the local result if the judge takes longer for a turn [default: 8]
    #[arg(long, env = "JIYI_JUDGE_TIMEOUT_SECONDS", value_name = "N")]
    judge_timeout_seconds: Option<NonZeroU16>,
    /// Let agents' tools read the vault [default: false]
    #[arg(long, env = "JIYI_TOOLS_OPEN_VAULT", value_name = "BOOL")]
    pub tools_open_vault: Option<bool>,
    /// Let agents' tools name another space [default: false]
    #[arg(long, env = "JIYI_TOOLS_LEAVE_SPACE", value_name = "BOOL")]
    pub tools_leave_space: Option<bool>,
    // Only `serve` has flags for these two.
    #[arg(skip)]
    pub host: Option<String>,
    #[arg(skip)]
    pub port: Option<u16>,
}

impl Options {
    /// These, and for those that are not set, `others`.
    pub fn or(&self, others: &Self) -> Result<Self> {
        let mut merged = toml::Table::try_from(others)?;
        merged.extend(toml::Table::try_from(self)?);
        Ok(merged.try_into()?)
    }

    /// Those that are set.
    pub fn values(&self) -> Map<String, Value> {
        let all = serde_json::to_string(self).and_then(|json| serde_json::from_str::<Map<_, _>>(&json));
        all.into_iter().flatten().filter(|(_, value)| !value.is_null()).collect()
    }

    pub fn settings(&self) -> Result<Settings> {
        let default = Settings::default();
        let seconds = |seconds: Option<u64>, default| seconds.map_or(default, Duration::from_secs);
        let settings = Settings {
            model: self.model.as_ref().map_or(Ok(ModelChoice::Stored), |model| model.parse())?,
            threads: self.threads.map_or(default.threads, usize::from),
            graph_threshold: self.graph_threshold.unwrap_or(default.graph_threshold),
            decay_weight: self.decay_weight.unwrap_or(default.decay_weight),
            rank_by: self.rank_by.unwrap_or(default.rank_by),
            weights: self.weights.as_deref().map_or(Ok(default.weights), read_weights)?,
            time_zone: self
                .time_zone
                .as_ref()
                .map_or(Ok(default.time_zone), |name| TimeZone::get(name).context("time_zone"))?,
            download_stall_timeout: seconds(self.download_stall_seconds.map(u64::from), default.download_stall_timeout),
            forgetting: Forgetting {
                curve: self.curve.unwrap_or(default.forgetting.curve),
                dormant_below: self.dormant_below.unwrap_or(default.forgetting.dormant_below),
                capacity: self.capacity.map_or(default.forgetting.capacity, usize::from),
                purge_after_days: self.purge_after_days.and_then(NonZeroU32::new),
            },
            working_messages: self.working_messages.map_or(default.working_messages, |count| count.get().into()),
            working_minutes: self.working_minutes.map_or(default.working_minutes, u32::from),
            idle_timeout: seconds(self.idle_seconds.map(|seconds| seconds.get().into()), default.idle_timeout),
            auto_consolidate: self.auto_consolidate.unwrap_or(default.auto_consolidate),
            consolidate_after_days: self.consolidate_after_days.map_or(default.consolidate_after_days, u32::from),
            tools_open_vault: self.tools_open_vault.unwrap_or(default.tools_open_vault),
            tools_leave_space: self.tools_leave_space.unwrap_or(default.tools_leave_space),
            mood: self.mood.unwrap_or(default.mood),
            exclusions: Exclusions::new(
                self.exclude_scopes.clone().unwrap_or_default(),
                self.exclude_patterns.as_deref().unwrap_or_default(),
            )?,
            judge: self.judge_url.clone().map(|url| JudgeConfig {
                url,
                protocol: self.judge_protocol.unwrap_or_default(),
                model: self.judge_model.clone(),
                key: self.judge_key.clone(),
                timeout: Duration::from_secs(self.judge_timeout_seconds.map_or(JUDGE_SECONDS, u16::from).into()),
            }),
        };
        let is_web = |url: &String| url.starts_with("http://") || url.starts_with("https://");
        ensure!(self.judge_url.iter().all(is_web), "judge_url must start with http:// or https://");
        let shares =
            [("decay_weight", settings.decay_weight, 0.5), ("dormant_below", settings.forgetting.dormant_below, 0.9)];
        for (name, value, most) in shares {
            ensure!((0.0..=most).contains(&value), "{name} must be from 0 to {most}, not {value}");
        }
        ensure!(settings.threads <= MAX_THREADS, "threads must be at most {MAX_THREADS}, not {}", settings.threads);
        Ok(settings)
    }
}

fn read_weights(path: &Path) -> Result<Weights> {
    let read = || anyhow::Ok(text_file::read(path)?.parse()?);
    read().with_context(|| format!("weights: {}", path.display()))
}
