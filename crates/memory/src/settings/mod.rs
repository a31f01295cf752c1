//! The settings, and the types of their fields. No I/O.

pub mod capture;
pub mod model_choice;
pub mod ranking;

use std::time::Duration;

use jiff::tz::TimeZone;

use crate::record::forgetting::Forgetting;
use crate::settings::capture::{Exclusions, JudgeConfig};
use crate::settings::model_choice::ModelChoice;
use crate::settings::ranking::{RankBy, Weights};

#[derive(Clone)]
pub struct Settings {
    pub model: ModelChoice,
    /// The number of embedding threads.
    pub threads: usize,
    /// A space with this many memories is searched through its graph.
    pub graph_threshold: usize,
    /// The fraction of its score that a memory of strength 0 loses.
    pub decay_weight: f32,
    /// The default ranking method of a recall.
    pub rank_by: RankBy,
    pub weights: Weights,
    /// Resolves relative dates such as "yesterday" in a query with no `at`.
    pub time_zone: TimeZone,
    /// A download that receives no data for this long is retried.
    pub download_stall_timeout: Duration,
    pub forgetting: Forgetting,
    /// How many messages a session's working memory holds, and for how long.
    pub working_messages: usize,
    pub working_minutes: u32,
    /// The idle time after which a service runs maintenance.
    pub idle_timeout: Duration,
    /// Whether maintenance includes consolidation, and the minimum time since an episode was written.
    pub auto_consolidate: bool,
    pub consolidate_after_days: u32,
    /// Whether mood and character are kept, and emotion is inferred.
    pub mood: bool,
    pub exclusions: Exclusions,
    pub judge: Option<JudgeConfig>,
    /// Whether agents' tools may read the vault, and may name another space.
    pub tools_open_vault: bool,
    pub tools_leave_space: bool,
}

/// How long an engine will be open, which determines what it preloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// Loads the model and every space in the background, and keeps graphs.
    Service,
    /// Loads a space when it is used, and the model only when asked to.
    OneCommand,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: ModelChoice::Stored,
            threads: std::thread::available_parallelism().map_or(1, usize::from).min(8),
            graph_threshold: 10_000,
            decay_weight: 0.1,
            rank_by: RankBy::Fused,
            weights: Weights::default(),
            time_zone: TimeZone::system(),
            download_stall_timeout: Duration::from_secs(30),
            forgetting: Forgetting::default(),
            working_messages: 40,
            working_minutes: 120,
            idle_timeout: Duration::from_secs(300),
            auto_consolidate: true,
            consolidate_after_days: 7,
            mood: true,
            exclusions: Exclusions::default(),
            judge: None,
            tools_open_vault: false,
            tools_leave_space: false,
        }
    }
}
