//! Nearest documents: by the graph where it helps, by a scan for the rest.

use foldhash::HashSet;

use super::segment::DELETED;
use super::{VectorIndex, point};
use crate::doc::Doc;
use crate::top::Top;

/// Minimum of HNSW's `ef_search`, however low the limit.
const MIN_EF_SEARCH: usize = 96;
/// A segment's `ef_search` scales with its fraction of the points to this power, down to the minimum below.
const EF_SEARCH_EXPONENT: f32 = 0.3;
const MIN_SEGMENT_EF_SEARCH: usize = 32;
/// If a filter needs `ef_search` multiplied by more than this, a scan is faster.
const MAX_EF_SEARCH_FACTOR: usize = 24;
/// Candidates beyond the limit, to be put in order with the unrounded query.
const SPARE: usize = 8;

impl VectorIndex {
    /// The visible documents with the highest cosine to `query`, best first, each once.
    pub fn nearest(&self, query: &[f32], limit: usize, visible: impl Fn(Doc) -> bool) -> Vec<Doc> {
        let (rounded, candidate_count) = (point::encode(query, &self.centre), limit + SPARE);
        let is_visible = |slot: u32| self.slots[slot as usize].docs.iter().any(|&doc| visible(doc));
        let from_graph = self.walk(&rounded, candidate_count, is_visible);

        let mut near = NearSlots { index: self, top: Top::new(candidate_count), of_long_texts: Vec::new() };
        let scan = |near: &mut NearSlots, slot: u32| {
            let closeness = -point::distance(&rounded, self.point(slot));
            if near.top.admits(closeness) && is_visible(slot) {
                near.push(closeness, slot);
            }
        };
        match from_graph {
            Some(found) => {
                found.into_iter().for_each(|(slot, distance)| near.push(-distance, slot));
                self.outside_graph.iter().for_each(|&slot| scan(&mut near, slot));
            }
            // Under a filter that defeated the graph, it is cheaper to ask the filter first.
            None => (0..self.slots.len() as u32)
                .filter(|&slot| self.points_in_graph() == 0 || is_visible(slot))
                .for_each(|slot| scan(&mut near, slot)),
        }

        let offset: Vec<f32> = self.offset(query).collect();
        let exact = |slot: u32| 2.0 * point::dot(self.point(slot), &offset) - point::squared_length(self.point(slot));
        let mut slots: Vec<(f32, u32)> = near.into_slots().map(|slot| (exact(slot), slot)).collect();
        slots.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut seen = HashSet::default();
        let docs = slots.iter().flat_map(|&(_, slot)| self.slots[slot as usize].docs.iter().rev().copied());
        docs.filter(|&doc| visible(doc) && seen.insert(doc)).take(limit).collect()
    }

    /// The nearest of a few documents, which no graph can help with.
    pub fn nearest_among(&self, query: &[f32], limit: usize, docs: &[Doc]) -> Vec<Doc> {
        let (rounded, mut top) = (point::encode(query, &self.centre), Top::new(limit));
        for &doc in docs {
            let distance = self.points_of(doc).map(|point| point::distance(&rounded, point)).reduce(f32::min);
            distance.into_iter().for_each(|distance| top.push(-distance, doc));
        }
        top.into_sorted().into_iter().map(|(_, doc)| doc).collect()
    }

    /// Searches each graph with no filter, and widens once if too little is shown. `None` if that is not enough.
    fn walk(&self, query: &[u8], candidate_count: usize, is_visible: impl Fn(u32) -> bool) -> Option<Vec<(u32, f32)>> {
        let (total, enough) = (self.points_in_graph(), candidate_count.min(self.points_in_graph()).max(1));
        let search = |ef_search: usize| {
            let mut found = Vec::new();
            for segment in self.segments.iter().flatten() {
                // A graph with a small share of the points has few of the nearest, and is easier to search.
                let share = (segment.live_count as f32 / total as f32).powf(EF_SEARCH_EXPONENT);
                let slot_of = |node: u32| Some(segment.slots[node as usize]).filter(|slot| *slot != DELETED);
                let nearest = segment.graph.search(
                    query,
                    ((share * ef_search as f32) as usize).max(MIN_SEGMENT_EF_SEARCH),
                    |node| Some(self.point(slot_of(node)?)),
                );
                found.extend(nearest.filter_map(|(node, distance)| Some((slot_of(node)?, distance))));
            }
            // Past the first `ef_search`, some graph may have nearer points that it did not give.
            found.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
            found.truncate(ef_search);
            found.retain(|&(slot, _)| is_visible(slot));
            let docs: HashSet<Doc> = found.iter().map(|&(slot, _)| self.slots[slot as usize].docs[0]).collect();
            (found, docs.len())
        };
        let ef_search = candidate_count.max(MIN_EF_SEARCH);
        let (found, docs) = search(ef_search);
        if docs >= enough {
            return Some(found);
        }
        let wider = ef_search * candidate_count * 3 / (2 * docs).max(1);
        (wider <= ef_search * MAX_EF_SEARCH_FACTOR)
            .then(|| search(wider))
            .filter(|(_, docs)| *docs >= enough)
            .map(|(found, _)| found)
    }
}

/// The best slots so far. Chunks of long texts are kept aside, so that one text cannot take every place.
struct NearSlots<'a> {
    index: &'a VectorIndex,
    top: Top<u32>,
    of_long_texts: Vec<(f32, u32)>,
}

impl NearSlots<'_> {
    fn push(&mut self, closeness: f32, slot: u32) {
        if self.index.slots[slot as usize].is_chunk {
            self.of_long_texts.push((closeness, slot));
        } else {
            self.top.push(closeness, slot);
        }
    }

    fn into_slots(mut self) -> impl Iterator<Item = u32> {
        self.of_long_texts.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut seen = HashSet::default();
        for &(closeness, slot) in &self.of_long_texts {
            if !self.top.admits(closeness) {
                break;
            }
            let seen_before = seen.len();
            seen.extend(self.index.slots[slot as usize].docs.iter().copied());
            if seen.len() > seen_before {
                self.top.push(closeness, slot);
            }
        }
        self.top.into_sorted().into_iter().map(|(_, slot)| slot)
    }
}
