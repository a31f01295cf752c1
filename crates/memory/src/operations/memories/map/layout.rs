//! Lays out each cluster as a disc, with similar clusters adjacent. Within a disc, members are positioned by the
//! cluster's principal components.

use itertools::Itertools;
use jiyi_math::{add_scaled, dot, normalize, subtract};
use rayon::prelude::*;

use crate::operations::memories::map::vectors::MapVector;

type Coordinates = [f32; 3];

const POWER_ITERATION_COUNT: usize = 12;
const RELAXATION_ITERATION_COUNT: usize = 300;
/// The minimum distance between two discs' centres, as a multiple of the sum of their radii.
const MIN_DISC_SPACING: f32 = 1.08;
const Z_SCALE: f32 = 0.55;

/// Returns each cluster's centre and radius, and each vector's position. All coordinates are in [-1, 1].
pub fn arrange_clusters(vectors: &[MapVector], groups: &[Vec<usize>]) -> (Vec<(Coordinates, f32)>, Vec<Coordinates>) {
    let list_members = |group: &[usize]| group.iter().map(|member| &vectors[*member]).collect_vec();
    let centres = groups.iter().map(|group| normalize(jiyi_math::mean(list_members(group).into_iter()))).collect_vec();
    let radii = groups.iter().map(|group| 0.6 * (group.len() as f32 / vectors.len() as f32).sqrt()).collect_vec();
    let mut discs = project_to_unit_disc(&centres.iter().collect_vec());
    relax_discs(&mut discs, &centres, &radii);
    let compute_bounds = |axis: usize| {
        discs
            .iter()
            .zip(&radii)
            .flat_map(|(disc, radius)| [disc[axis] - radius, disc[axis] + radius])
            .minmax()
            .into_option()
            .map_or((0.0, 1.0), |(low, high)| ((high + low) / 2.0, (high - low) / 2.0))
    };
    let bounds = [0, 1, 2].map(compute_bounds);
    let scale = bounds[0].1.max(bounds[1].1);
    let normalize_position = |position: Coordinates| {
        [0, 1, 2].map(|axis| (1e4 * ((position[axis] - bounds[axis].0) / scale).clamp(-1.0, 1.0)).round() / 1e4)
    };

    let (group_offsets, mut positions): (Vec<_>, _) = (
        groups.par_iter().map(|group| project_to_unit_disc(&list_members(group))).collect(),
        vec![[0.0; 3]; vectors.len()],
    );
    for (((group, offsets), disc), radius) in groups.iter().zip(group_offsets).zip(&discs).zip(&radii) {
        for (member, offset) in group.iter().zip(offsets) {
            positions[*member] = normalize_position([0, 1, 2].map(|axis| disc[axis] + radius * offset[axis]));
        }
    }
    (discs.iter().zip(&radii).map(|(disc, radius)| (normalize_position(*disc), radius / scale)).collect(), positions)
}

/// Projects `vectors` onto their principal components. Distances from the centre are replaced by their ranks, so that a
/// few outliers do not compress the rest.
fn project_to_unit_disc(vectors: &[&MapVector]) -> Vec<Coordinates> {
    let centre = jiyi_math::mean(vectors.iter().copied());
    let mut residuals = vectors.iter().map(|vector| subtract(vector, &centre)).collect_vec();
    let [x, y, z] = [(); 3].map(|()| {
        let mut axis = residuals.iter().max_by(|a, b| dot(a, a).total_cmp(&dot(b, b))).cloned().unwrap_or_default();
        for _ in 0..POWER_ITERATION_COUNT {
            let mut next = vec![0.0; axis.len()];
            residuals.iter().for_each(|vector| add_scaled(&mut next, vector, dot(vector, &axis)));
            axis = normalize(next);
        }
        let projections = residuals.iter().map(|vector| dot(vector, &axis)).collect_vec();
        residuals.iter_mut().zip(&projections).for_each(|(vector, projection)| add_scaled(vector, &axis, -projection));
        let deviation = (dot(&projections, &projections) / projections.len() as f32).sqrt().max(1e-4);
        projections.into_iter().map(|projection| projection / deviation).collect_vec()
    });
    let mut positions = vec![[0.0; 3]; vectors.len()];
    for (rank, index) in
        (0..vectors.len()).sorted_by(|a, b| x[*a].hypot(y[*a]).total_cmp(&x[*b].hypot(y[*b]))).enumerate()
    {
        // Equal vectors have no direction, so they are spaced by the golden angle.
        let angle = if x[index].hypot(y[index]) > 1e-2 { y[index].atan2(x[index]) } else { 2.4 * rank as f32 };
        let distance = if vectors.len() == 1 { 0.0 } else { ((rank as f32 + 0.5) / vectors.len() as f32).powf(0.62) };
        positions[index] = [distance * angle.cos(), distance * angle.sin(), Z_SCALE * (z[index] / 1.5).tanh()];
    }
    positions
}

/// Force-directed layout: moves each pair towards a distance that decreases with its similarity, and separates discs
/// that overlap.
fn relax_discs(discs: &mut [Coordinates], centres: &[MapVector], radii: &[f32]) {
    let pairs = (0..discs.len()).array_combinations().map(|[a, b]| (a, b, dot(&centres[a], &centres[b]))).collect_vec();
    for iteration in 0..RELAXATION_ITERATION_COUNT {
        let temperature =
            (1.0 - 1.2 * iteration as f32 / RELAXATION_ITERATION_COUNT as f32).max(0.0) / discs.len() as f32;
        for &(a, b, similarity) in &pairs {
            let delta = [0, 1].map(|axis| discs[b][axis] - discs[a][axis]);
            let (distance, min_distance) =
                (delta[0].hypot(delta[1]).max(1e-4), MIN_DISC_SPACING * (radii[a] + radii[b]));
            let attraction = temperature
                * (0.3 + 3.0 * similarity.max(0.0))
                * (distance - min_distance.max(0.7 * (1.0 - 1.5 * similarity)));
            let step = if distance < min_distance {
                (distance - min_distance) / 2.0
            } else {
                attraction.min((distance - min_distance) / 2.0)
            } / distance;
            for axis in [0, 1] {
                discs[a][axis] += step * delta[axis];
                discs[b][axis] -= step * delta[axis];
            }
        }
    }
}
