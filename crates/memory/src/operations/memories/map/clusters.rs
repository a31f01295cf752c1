//! Deterministic spherical k-means.

use jiyi_math::{dot, normalize};
use rayon::prelude::*;

use crate::operations::memories::map::vectors::MapVector;

const MAX_CLUSTERS: usize = 32;
const ITERATION_COUNT: usize = 8;
/// The initial centres are chosen from an evenly spaced sample of at most this many vectors.
const MAX_SAMPLE_SIZE: usize = 400;

/// Returns each cluster's indexes in `vectors`, the largest cluster first.
pub fn find_clusters(vectors: &[MapVector]) -> Vec<Vec<usize>> {
    let cluster_count = ((vectors.len() as f32 / 2.0).sqrt().ceil() as usize).min(MAX_CLUSTERS);
    let (mut centres, mut groups) = (choose_initial_centres(vectors, cluster_count), Vec::new());
    for _ in 0..ITERATION_COUNT {
        let find_nearest = |vector: &MapVector| {
            centres.iter().map(|centre| dot(centre, vector)).zip(0..).max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let assignments: Vec<usize> = vectors.par_iter().filter_map(find_nearest).map(|(_, centre)| centre).collect();
        groups = vec![Vec::new(); centres.len()];
        assignments.into_iter().enumerate().for_each(|(member, centre)| groups[centre].push(member));
        groups.retain(|members| !members.is_empty());
        centres = groups
            .iter()
            .map(|members| normalize(jiyi_math::mean(members.iter().map(|member| &vectors[*member]))))
            .collect();
    }
    groups.sort_by_key(|members| std::cmp::Reverse(members.len()));
    groups
}

/// Greedily picks the vector that most increases the sample's total similarity to its nearest centre, so that no
/// outlier gets its own cluster.
fn choose_initial_centres(vectors: &[MapVector], cluster_count: usize) -> Vec<MapVector> {
    let sample: Vec<&MapVector> = vectors.iter().step_by(vectors.len().div_ceil(MAX_SAMPLE_SIZE).max(1)).collect();
    let similarities: Vec<Vec<f32>> = sample.par_iter().map(|a| sample.iter().map(|b| dot(a, b)).collect()).collect();
    let mut max_similarities = vec![0.0f32; sample.len()];
    let choose_next = || {
        let compute_gain = |row: &Vec<f32>| {
            row.iter()
                .zip(&max_similarities)
                .map(|(similarity, max_similarity)| (similarity - max_similarity).max(0.0))
                .sum::<f32>()
        };
        let (_, best) = similarities.iter().map(compute_gain).zip(0..).max_by(|a, b| a.0.total_cmp(&b.0))?;
        max_similarities
            .iter_mut()
            .zip(&similarities[best])
            .for_each(|(max_similarity, similarity): (_, &f32)| *max_similarity = max_similarity.max(*similarity));
        Some(MapVector::clone(sample[best]))
    };
    std::iter::from_fn(choose_next).take(cluster_count).collect()
}
