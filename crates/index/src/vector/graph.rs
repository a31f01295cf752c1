//! An HNSW graph over some points. hnsw_rs builds it, and we keep only its links, in one flat array.
//!
//! hnsw_rs's own form costs over 2 KB a point and four cache misses a link. This one costs 100 bytes, and can be
//! read from disk as it is, but it cannot grow: new points get a graph of their own.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering};

use hnsw_rs::prelude::{Distance, Hnsw};

use super::point::{self, PointId};

/// HNSW's M. A point has up to twice as many links in the lowest layer.
const M: usize = 12;
pub(super) const LINKS: usize = 2 * M;
const EF_CONSTRUCTION: usize = 64;
const LAYERS: usize = 16;
/// A search starts from the nearest of the points in the highest layers.
const ENTRIES: usize = 96;
/// A search goes through a deleted point to this many of its nearest.
const BYPASSES: usize = 6;

/// A point's position in its graph.
pub(super) type Node = u32;

pub struct Graph {
    /// By node. Points of higher layers come first.
    pub(super) ids: Vec<PointId>,
    /// By node, nearest first, padded with the node itself.
    pub(super) links: Vec<[Node; LINKS]>,
}

struct PointDistance;

impl Distance<u8> for PointDistance {
    fn eval(&self, a: &[u8], b: &[u8]) -> f32 {
        point::distance(a, b)
    }
}

impl Graph {
    /// `None` if `should_continue` stopped it.
    pub(super) fn build(points: &[&[u8]], threads: usize, should_continue: &(dyn Fn() -> bool + Sync)) -> Option<Self> {
        let (hnsw, next) = (Hnsw::new(M, points.len(), LAYERS, EF_CONSTRUCTION, PointDistance), AtomicUsize::new(0));
        let insert_until = |end: usize| {
            while let Ok(index) = next.try_update(Ordering::Relaxed, Ordering::Relaxed, |index| {
                (index < end && should_continue()).then_some(index + 1)
            }) {
                hnsw.insert((points[index], index));
            }
        };
        // Points that go into a nearly empty graph together do not see each other.
        insert_until(points.len().min(1_000));
        std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(|| insert_until(points.len())))));
        if !should_continue() {
            return None;
        }
        let layers = (0..LAYERS).rev().flat_map(|layer| hnsw.get_point_indexation().get_layer_iterator(layer));
        let (built, mut node_of) = (layers.collect::<Vec<_>>(), vec![0; points.len()]);
        (0..).zip(&built).for_each(|(node, point)| node_of[point.get_origin_id()] = node);
        let links = (0..).zip(&built).map(|(node, point)| {
            let lowest = point.get_neighborhood_id().swap_remove(0);
            std::array::from_fn(|index| lowest.get(index).map_or(node, |neighbour| node_of[neighbour.d_id]))
        });
        let mut graph = Self {
            ids: built.iter().map(|built| point::id(points[built.get_origin_id()])).collect(),
            links: links.collect(),
        };
        graph.link_back();
        Some(graph)
    }

    /// A full list drops its farthest link, so an outlier may be left with none that leads to it.
    fn link_back(&mut self) {
        let mut incoming = vec![0u32; self.links.len()];
        for (node, links) in (0..).zip(&self.links) {
            links.iter().filter(|link| **link != node).for_each(|link| incoming[*link as usize] += 1);
        }
        for node in 0..self.links.len() as Node {
            for near in self.links[node as usize].into_iter().take(3).filter(|near| *near != node) {
                let links = &mut self.links[near as usize];
                let is_needed = incoming[node as usize] < 3 && !links.contains(&node);
                if let Some(spare) = links
                    .iter_mut()
                    .rev()
                    .take(M)
                    .find(|link| is_needed && (**link == near || incoming[**link as usize] > 4))
                {
                    incoming[*spare as usize] -= u32::from(*spare != near);
                    (*spare, incoming[node as usize]) = (node, incoming[node as usize] + 1);
                }
            }
        }
    }

    /// About the `ef_search` nearest nodes, with their distances. `point_of` is `None` for a deleted one.
    pub(super) fn search<'a>(
        &self,
        query: &[u8],
        ef_search: usize,
        point_of: impl Fn(Node) -> Option<&'a [u8]>,
    ) -> impl Iterator<Item = (Node, f32)> {
        // The bits of distances, which are never negative, sort as the distances do.
        let (mut nearest, mut frontier) = (BinaryHeap::<(u32, Node)>::with_capacity(ef_search + 1), BinaryHeap::new());
        let (mut seen, mut fresh) = (vec![0u64; self.ids.len().div_ceil(64)], Vec::with_capacity(ENTRIES));
        let mut is_new = |node: Node| {
            let (word, bit) = (&mut seen[node as usize / 64], 1 << (node % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        let entries = (0..self.ids.len() as Node).filter_map(|node| Some((node, point_of(node)?)));
        fresh.extend(entries.take(ENTRIES).filter(|(node, _)| is_new(*node)));
        loop {
            fresh.iter().for_each(|(_, point)| point::prefetch(point));
            for (node, point) in fresh.drain(..) {
                let found = (point::distance(query, point).to_bits(), node);
                if nearest.len() < ef_search || Some(&found) < nearest.peek() {
                    frontier.push(Reverse(found));
                    nearest.push(found);
                    if nearest.len() > ef_search {
                        nearest.pop();
                    }
                }
            }
            let Some(Reverse((_, next))) = frontier.pop().filter(|Reverse(next)| Some(next) <= nearest.peek()) else {
                break;
            };
            for link in self.links[next as usize] {
                match is_new(link).then(|| point_of(link)) {
                    Some(Some(point)) => fresh.push((link, point)),
                    Some(None) => {
                        let beyond = self.links[link as usize]
                            .into_iter()
                            .take(BYPASSES)
                            .filter_map(|node| Some((node, point_of(node)?)));
                        fresh.extend(beyond.filter(|(node, _)| is_new(*node)));
                    }
                    None => {}
                }
            }
        }
        nearest.into_iter().map(|(distance, node)| (node, f32::from_bits(distance)))
    }
}
