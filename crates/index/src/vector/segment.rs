//! A graph, with the mapping from its nodes to the index's slots.

use std::sync::Arc;

use super::graph::{Graph, Node};

/// A graph is rebuilt once this fraction of its points is deleted.
const MAX_DELETED_FRACTION: f32 = 0.25;
pub(super) const DELETED: u32 = u32::MAX;

pub(super) struct Segment {
    pub graph: Arc<Graph>,
    /// The slot of each node, or [`DELETED`].
    pub slots: Vec<u32>,
    pub live_count: usize,
}

/// A segment's index, and a node in that segment.
pub(super) type NodeLocation = (u32, Node);

impl Segment {
    pub fn needs_rebuild(&self) -> bool {
        (self.live_count as f32) < (1.0 - MAX_DELETED_FRACTION) * self.slots.len() as f32
    }

    pub fn live_slots(&self) -> impl Iterator<Item = u32> {
        self.slots.iter().copied().filter(|slot| *slot != DELETED)
    }
}
