//! A space's vectors, and which records still lack one.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiyi_index::{Doc, VectorIndex};
use rayon::prelude::*;

use crate::record::lifecycle::Seq;

/// With more missing vectors than this, a bulk load is being embedded.
const BULK_LOAD_THRESHOLD: usize = 64;

/// The properties of the model that a vector index needs.
pub struct VectorSpec {
    pub fingerprint: String,
    pub centre: Arc<[f32]>,
}

/// A record's vectors, concatenated.
pub struct EmbeddedRecord {
    pub seq: Seq,
    pub passage_hash: u64,
    pub values: Vec<f32>,
}

/// A space's vectors of one model.
pub struct Vectors {
    pub fingerprint: String,
    pub index: VectorIndex,
    /// Records whose vectors are not in the store yet.
    pub missing: BTreeSet<Seq>,
    /// Whether loading the saved graphs has been attempted.
    pub are_saved_graphs_loaded: bool,
    dimensions: usize,
}

impl Vectors {
    pub fn new(spec: &VectorSpec, graph_threshold: usize) -> Self {
        Self {
            fingerprint: spec.fingerprint.clone(),
            index: VectorIndex::new(spec.centre.clone(), graph_threshold),
            missing: BTreeSet::new(),
            are_saved_graphs_loaded: false,
            dimensions: spec.centre.len(),
        }
    }

    /// Whether a bulk load is being embedded.
    pub fn is_bulk_loading(&self) -> bool {
        self.missing.len() > BULK_LOAD_THRESHOLD
    }

    /// Like [`Self::set`] for each of `docs`, with the encoding done in parallel.
    pub fn set_all(&mut self, docs: &[(Doc, Vec<f32>)]) {
        let encode = |(_, values): &(Doc, Vec<f32>)| {
            self.index.encode(&values.chunks_exact(self.dimensions).collect::<Vec<_>>())
        };
        let encoded: Vec<_> = docs.par_iter().with_min_len(256).map(encode).collect();
        docs.iter().zip(&encoded).for_each(|((doc, _), points)| self.index.set_encoded(*doc, points));
    }

    /// `values` are the document's vectors, concatenated.
    pub fn set(&mut self, doc: Doc, values: &[f32]) {
        self.index.set(doc, &values.chunks_exact(self.dimensions).collect::<Vec<_>>());
    }
}
