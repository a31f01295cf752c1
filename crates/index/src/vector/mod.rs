//! One space's vectors, as int8 points, with graphs over them once there are many.

pub mod graph;
pub mod graph_work;
mod point;
mod search;
mod segment;
pub mod similarity;
mod snapshot;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use self::point::PointId;
use self::segment::{DELETED, NodeLocation, Segment};
use crate::doc::Doc;

pub struct VectorIndex {
    /// The model's mean vector. Points are offsets from it.
    centre: Arc<[f32]>,
    /// One point a slot, end to end.
    points: Vec<u8>,
    slots: Vec<Slot>,
    free_slots: Vec<u32>,
    slot_of: HashMap<PointId, u32>,
    slots_of_doc: Vec<SmallVec<u32, 2>>,
    /// Of all points in use.
    sum: Vec<f64>,
    documents: usize,
    graph_threshold: usize,
    /// A dropped segment's index is reused.
    segments: Vec<Option<Segment>>,
    outside_graph: BTreeSet<u32>,
}

#[derive(Default)]
struct Slot {
    /// Empty when the slot is free.
    docs: SmallVec<Doc, 2>,
    is_chunk: bool,
    location: Option<NodeLocation>,
}

pub struct Encoded(SmallVec<Vec<u8>, 1>);

impl VectorIndex {
    /// A graph is started when there are `graph_threshold` documents.
    pub fn new(centre: Arc<[f32]>, graph_threshold: usize) -> Self {
        Self {
            sum: vec![0.0; centre.len()],
            centre,
            points: Vec::new(),
            slots: Vec::new(),
            free_slots: Vec::new(),
            slot_of: HashMap::default(),
            slots_of_doc: Vec::new(),
            documents: 0,
            graph_threshold,
            segments: Vec::new(),
            outside_graph: BTreeSet::new(),
        }
    }

    /// Saves growing in steps, each of which would copy every point.
    pub fn reserve(&mut self, points: usize) {
        self.points.reserve(points * (self.centre.len() + point::TRAILER));
        self.slots.reserve(points);
        self.slot_of.reserve(points);
    }

    pub fn is_empty(&self) -> bool {
        self.documents == 0
    }

    pub fn contains(&self, doc: Doc) -> bool {
        self.slots_of_doc.get(doc as usize).is_some_and(|slots| !slots.is_empty())
    }

    /// Gives `doc` these unit vectors, one a chunk, in place of any that it had.
    pub fn set(&mut self, doc: Doc, vectors: &[impl AsRef<[f32]>]) {
        self.set_encoded(doc, &self.encode(vectors));
    }

    /// The part of [`Self::set`] that can be done for many documents at once.
    pub fn encode(&self, vectors: &[impl AsRef<[f32]>]) -> Encoded {
        Encoded(vectors.iter().map(|vector| point::encode(vector.as_ref(), &self.centre)).collect())
    }

    pub fn set_encoded(&mut self, doc: Doc, Encoded(vectors): &Encoded) {
        self.remove(doc);
        self.slots_of_doc.resize_with(self.slots_of_doc.len().max(doc as usize + 1), SmallVec::new);
        for point in vectors {
            let slot = self.slot_for(point);
            if !self.slots_of_doc[doc as usize].contains(&slot) {
                self.slots_of_doc[doc as usize].push(slot);
                self.slots[slot as usize].docs.push(doc);
                self.slots[slot as usize].is_chunk |= vectors.len() > 1;
            }
        }
        self.documents += usize::from(!vectors.is_empty());
    }

    pub fn remove(&mut self, doc: Doc) {
        if !self.contains(doc) {
            return;
        }
        self.documents -= 1;
        for slot in std::mem::take(&mut self.slots_of_doc[doc as usize]) {
            let docs = &mut self.slots[slot as usize].docs;
            docs.retain(|other| *other != doc);
            if docs.is_empty() {
                self.release(slot);
            }
        }
    }

    /// Its first chunk's vector, as rounded.
    pub fn vector(&self, doc: Doc) -> Option<Vec<f32>> {
        let offsets = point::decode(self.points_of(doc).next()?);
        Some(offsets.zip(self.centre.iter()).map(|(offset, centre)| offset + centre).collect())
    }

    fn slot_for(&mut self, point: &[u8]) -> u32 {
        let id = point::id(point);
        if let Some(&slot) = self.slot_of.get(&id) {
            return slot;
        }
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.points.resize(self.slots.len() * point.len(), 0);
            self.slots.len() as u32 - 1
        });
        self.points[slot as usize * point.len()..][..point.len()].copy_from_slice(point);
        self.slot_of.insert(id, slot);
        self.sum.iter_mut().zip(point::decode(point)).for_each(|(sum, value)| *sum += f64::from(value));
        self.outside_graph.insert(slot);
        slot
    }

    fn release(&mut self, slot: u32) {
        let point = self.point(slot).to_vec();
        self.sum.iter_mut().zip(point::decode(&point)).for_each(|(sum, value)| *sum -= f64::from(value));
        self.slot_of.remove(&point::id(&point));
        self.detach_slot(slot);
        self.slots[slot as usize] = Slot::default();
        self.free_slots.push(slot);
    }

    /// Removes `slot` from its segment, or from `outside_graph`.
    fn detach_slot(&mut self, slot: u32) {
        let Some((segment_index, node)) = self.slots[slot as usize].location.take() else {
            self.outside_graph.remove(&slot);
            return;
        };
        self.segments[segment_index as usize].take_if(|segment| {
            (segment.slots[node as usize], segment.live_count) = (DELETED, segment.live_count - 1);
            segment.live_count == 0
        });
    }

    fn point(&self, slot: u32) -> &[u8] {
        let size = self.centre.len() + point::TRAILER;
        &self.points[slot as usize * size..][..size]
    }

    fn points_of(&self, doc: Doc) -> impl Iterator<Item = &[u8]> {
        self.slots_of_doc.get(doc as usize).into_iter().flatten().map(|&slot| self.point(slot))
    }

    fn offset(&self, vector: &[f32]) -> impl Iterator<Item = f32> {
        vector.iter().zip(self.centre.iter()).map(|(value, centre)| value - centre)
    }
}
