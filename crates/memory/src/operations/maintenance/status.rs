//! The state of the service as a whole.

use std::sync::atomic::Ordering;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::rights::{Authorized, InspectRight};
use crate::runtime::Runtime;
use crate::runtime::model_slot::ModelStatus;
use crate::runtime::monitor::Failures;
use crate::settings::model_choice::ModelChoice;
use crate::store::tables::PendingErasure;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub version: String,
    /// In every state and every space.
    pub memories: u64,
    pub spaces: u64,
    /// Background work that will change answers: the sum of `backlog`.
    pub pending: u64,
    pub backlog: Backlog,
    pub model: ModelStatus,
    pub failures: Failures,
    /// Deleted text that waits for the next compaction. Null if there is none.
    #[serde(default)]
    pub unerased: Option<PendingErasure>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Backlog {
    /// Memories with no vector yet. None with the model off.
    pub vectors: u64,
    /// Vectors not yet linked into a graph.
    pub graph: u64,
    /// Spaces not yet loaded since the start.
    pub spaces: u64,
    /// Turns not yet graded.
    pub turns: u64,
    /// Recalls not yet recorded.
    pub reviews: u64,
}

pub fn get_status(runtime: &Runtime, _caller: &Authorized<InspectRight>) -> Status {
    // Read in the order in which work flows, so that work moving from one stage to the next is never missed.
    let (monitor, model) = (&runtime.monitor, runtime.model.get_status());
    let unloaded_spaces = monitor.unloaded_spaces.load(Ordering::SeqCst);
    let spaces = runtime.list_spaces();
    let turns = spaces.iter().map(|space| space.ungraded_count() as u64).sum();
    let counts = monitor.counts();
    let missing_vectors =
        counts.without_vectors.max(counts.records.min(monitor.unindexed_vectors.load(Ordering::SeqCst) as u64));
    let backlog = Backlog {
        vectors: if model.name == ModelChoice::Off.to_string() { 0 } else { missing_vectors },
        graph: spaces.iter().map(|space| space.graph_backlog() as u64).sum(),
        spaces: unloaded_spaces as u64,
        turns,
        reviews: runtime.queues.reviews.pending_count() as u64,
    };
    Status {
        version: env!("CARGO_PKG_VERSION").into(),
        memories: counts.records,
        spaces: spaces.len() as u64,
        pending: backlog.vectors + backlog.graph + backlog.spaces + backlog.turns + backlog.reviews,
        backlog,
        model,
        failures: monitor.failures(),
        unerased: counts.pending_erasure,
    }
}

/// Sorted.
pub fn list_space_names(runtime: &Runtime, _caller: &Authorized<InspectRight>) -> Vec<String> {
    runtime.list_spaces().iter().map(|space| space.name.to_string()).sorted().collect()
}
