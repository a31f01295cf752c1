//! The input vectors of the map's clustering and layout.

use jiyi_math::{normalize, subtract};
use jiyi_text::terms::Term;
use rayon::prelude::*;

use crate::catalog::view::View;
use crate::search::links::LinkCandidate;

pub type MapVector = Vec<f32>;

const HASHED_DIMENSIONS: usize = 128;

/// Returns mean-centred unit vectors, and whether they are the model's embeddings.
pub fn compute_map_vectors(memories: &[LinkCandidate], view: &View) -> (Vec<MapVector>, bool) {
    let embedded: Vec<Option<MapVector>> =
        memories.par_iter().map(|memory| view.vectors()?.index.vector(memory.doc)).collect();
    let is_semantic = embedded.iter().flatten().count() * 2 > memories.len();
    let vectors = if is_semantic {
        embedded
    } else {
        memories.iter().map(|memory| Some(hash_terms_to_vector(&memory.terms, view))).collect()
    };
    let centre = jiyi_math::mean(vectors.iter().flatten());
    let centre_vector = |vector: Option<MapVector>| normalize(subtract(vector.as_ref().unwrap_or(&centre), &centre));
    (vectors.into_par_iter().map(centre_vector).collect(), is_semantic)
}

/// Feature hashing: a term's hash determines its direction, so texts that share terms have similar vectors.
fn hash_terms_to_vector(terms: &[Term], view: &View) -> MapVector {
    let mut vector = vec![0.0; HASHED_DIMENSIONS];
    for &term in terms.iter().filter(|term| view.keywords().major.documents_with(**term) > 1) {
        term.to_le_bytes()
            .into_iter()
            .for_each(|byte| vector[usize::from(byte) / 2] += if byte % 2 == 0 { 1.0 } else { -1.0 });
    }
    normalize(vector)
}
