//! BM25's term frequency saturation and length normalization.

use crate::doc::Doc;

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// Cap on a document's length, as a multiple of the average. Without it, a term in a long document is never found.
const MAX_LENGTH_RATIO: f32 = 6.0;

/// The length statistics of one field, in terms.
#[derive(Default)]
pub struct DocumentLengths {
    pub by_doc: Vec<f32>,
    pub document_count: usize,
    total_length: usize,
}

impl DocumentLengths {
    pub fn get(&self, doc: Doc) -> f32 {
        self.by_doc[doc as usize]
    }

    pub fn damping_per_length(&self) -> f32 {
        K1 * B * self.document_count as f32 / self.total_length.max(1) as f32
    }

    pub fn insert(&mut self, doc: Doc, length: usize) {
        self.by_doc.resize(self.by_doc.len().max(doc as usize + 1), 0.0);
        self.by_doc[doc as usize] = length as f32;
        self.total_length += length;
        self.document_count += 1;
    }

    pub fn remove(&mut self, length: usize) {
        self.total_length -= length;
        self.document_count -= 1;
    }
}

pub fn saturate(count: f32, length_damping: f32) -> f32 {
    (K1 + 1.0) * count / (count + K1 * (1.0 - B) + length_damping.min(K1 * B * MAX_LENGTH_RATIO))
}
