//! Selects the points of the next graph, and installs built graphs. Points in no graph are scanned.

use std::sync::Arc;

use super::graph::Graph;
use super::segment::{DELETED, Segment};
use super::{VectorIndex, point};

/// Bounds the memory of a graph build, and the scan during a bulk load.
const MAX_GRAPH_POINTS: usize = 65_536;
/// Scanning fewer points is cheaper than searching one more graph.
const MIN_GRAPH_POINTS: usize = 2_048;
/// A copy of the points for one graph, so that the slow build needs no lock on the index.
pub struct GraphWork {
    points: Vec<u8>,
    point_size: usize,
}

impl GraphWork {
    /// `None` if `should_continue` returned false.
    pub fn run(&self, threads: usize, should_continue: &(dyn Fn() -> bool + Sync)) -> Option<Graph> {
        Graph::build(&self.points.chunks(self.point_size).collect::<Vec<_>>(), threads, should_continue)
    }
}

impl VectorIndex {
    pub fn graphs(&self) -> impl Iterator<Item = &Arc<Graph>> {
        self.segments.iter().flatten().map(|segment| &segment.graph)
    }

    pub fn points_in_graph(&self) -> usize {
        self.slot_of.len() - self.outside_graph.len()
    }

    /// The number of points waiting for a graph build.
    pub fn graph_backlog(&self) -> usize {
        let rebuild_count: usize = self
            .segments
            .iter()
            .flatten()
            .filter(|segment| segment.needs_rebuild())
            .map(|segment| segment.live_count)
            .sum();
        let is_due = self.documents >= self.graph_threshold
            && self.outside_graph.len() >= MIN_GRAPH_POINTS.min(self.graph_threshold);
        rebuild_count + if is_due { self.outside_graph.len() } else { 0 }
    }

    /// Run the work, then pass its graph to [`Self::adopt_graph`]. While `is_bulk_loading`, only a full graph is
    /// built.
    pub fn graph_work(&self, is_bulk_loading: bool) -> Option<GraphWork> {
        if self.graph_backlog() < if is_bulk_loading { MAX_GRAPH_POINTS } else { 1 } {
            return None;
        }
        let mut slots: Vec<u32> = self.outside_graph.iter().copied().take(MAX_GRAPH_POINTS).collect();
        let mut segments: Vec<&Segment> = self.segments.iter().flatten().collect();
        segments.sort_by_key(|segment| (!segment.needs_rebuild(), segment.live_count));
        // Merging only segments of similar size rebuilds each point a few times, and leaves few graphs to search.
        for segment in segments {
            if (segment.needs_rebuild() || segment.live_count <= 2 * slots.len())
                && slots.len() + segment.live_count <= MAX_GRAPH_POINTS
            {
                slots.extend(segment.live_slots());
            }
        }
        let points = slots.iter().map(|&slot| self.point(slot)).collect::<Vec<_>>().concat();
        Some(GraphWork { points, point_size: self.centre.len() + point::TRAILER })
    }

    /// Installs `graph`, even if stale. Its points leave their previous segments, and empty segments are dropped.
    pub fn adopt_graph(&mut self, graph: Graph) {
        let slots: Vec<u32> = graph.ids.iter().map(|id| self.slot_of.get(id).copied().unwrap_or(DELETED)).collect();
        let segment = Segment {
            live_count: slots.iter().filter(|slot| **slot != DELETED).count(),
            graph: Arc::new(graph),
            slots,
        };
        segment.live_slots().for_each(|slot| self.detach_slot(slot));
        let segment_index = self.segments.iter().position(Option::is_none).unwrap_or(self.segments.len());
        self.segments.resize_with(self.segments.len().max(segment_index + 1), || None);
        for (node, &slot) in (0..).zip(&segment.slots).filter(|(_, slot)| **slot != DELETED) {
            self.slots[slot as usize].location = Some((segment_index as u32, node));
        }
        self.segments[segment_index] = Some(segment).filter(|segment| segment.live_count > 0);
    }
}
