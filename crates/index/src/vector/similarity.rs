//! Similarity measured against a space's own baseline, so that no threshold depends on the model.

use jiyi_math::{dot, normalize};

use super::{VectorIndex, point};
use crate::doc::Doc;

/// The model's centre counts as this many vectors in the space's mean. Without it, two near-equal vectors alone in
/// a space would point in opposite directions.
const PRIOR_VECTORS: f64 = 64.0;

/// Cosines about the space's mean vector, which are near 0 for unrelated texts.
pub struct Similarities<'a> {
    index: &'a VectorIndex,
    /// As an offset from the model's centre, like the points.
    mean: Vec<f32>,
    mean_square: f32,
    /// What the space's own vectors count for in the mean.
    own_share: f32,
}

/// The way from the space's mean to a query.
pub struct Direction {
    unit: Vec<f32>,
    at_mean: f32,
}

impl VectorIndex {
    pub fn similarities(&self) -> Similarities<'_> {
        let weight = (self.slot_of.len() as f64 + PRIOR_VECTORS).recip();
        let mean: Vec<f32> = self.sum.iter().map(|sum| (sum * weight) as f32).collect();
        Similarities {
            index: self,
            mean_square: dot(&mean, &mean),
            mean,
            own_share: 1.0 - (PRIOR_VECTORS * weight) as f32,
        }
    }
}

impl Similarities<'_> {
    pub fn direction(&self, query: &[f32]) -> Direction {
        let unit = normalize(self.index.offset(query).zip(&self.mean).map(|(offset, mean)| offset - mean).collect());
        Direction { at_mean: dot(&unit, &self.mean), unit }
    }

    /// The vector to search with in place of `query`. The documents nearest to `query` itself are often generic ones,
    /// which lie near the mean and so near everything.
    pub fn get_search_target(&self, query: &[f32]) -> Vec<f32> {
        let mean = self.mean.iter().zip(self.index.centre.iter()).map(|(offset, centre)| offset + centre);
        query.iter().zip(mean).map(|(query, mean)| 2.0 * query - mean).collect()
    }

    /// For the document's best chunk. `None` if it has no vector.
    pub fn to_query(&self, doc: Doc, query: &Direction) -> Option<f32> {
        let cosine = |point: &[u8]| (point::dot(point, &query.unit) - query.at_mean) / self.about_mean(point).1;
        self.index.points_of(doc).map(cosine).reduce(f32::max)
    }

    /// For the documents' first chunks.
    pub fn between(&self, a: Doc, b: Doc) -> Option<f32> {
        let (a, b) = (self.index.points_of(a).next()?, self.index.points_of(b).next()?);
        let ((a_mean, a_length), (b_mean, b_length)) = (self.about_mean(a), self.about_mean(b));
        Some((point::product(a, b) - a_mean - b_mean + self.mean_square) / (a_length * b_length))
    }

    /// How far the document is on the way from unrelated (0) to identical (1). It does not depend on what else was
    /// found, nor on how narrow a band the model's cosines lie in. `usual_cosine` is the model's word on what
    /// unrelated means for this query; the space's own vectors take over as it grows.
    pub fn closeness(&self, doc: Doc, query: &[f32], usual_cosine: f32) -> Option<f32> {
        let at_centre = dot(query, &self.index.centre);
        let usual = at_centre + dot(query, &self.mean) + (1.0 - self.own_share) * (usual_cosine - at_centre);
        let cosine = at_centre + self.index.points_of(doc).map(|point| point::dot(point, query)).reduce(f32::max)?;
        Some((cosine - usual) / (1.0 - usual).max(f32::EPSILON))
    }

    /// The point's product with the mean, and its distance from it.
    fn about_mean(&self, point: &[u8]) -> (f32, f32) {
        let product = point::dot(point, &self.mean);
        (product, (point::squared_length(point) - 2.0 * product + self.mean_square).max(f32::EPSILON).sqrt())
    }
}
