//! Reductions over a row, for use inside a [`rten_simd::SimdOp`].
//!
//! rten-vecmath has these too, but whether its iterators get inlined depends on the build, and when they do not,
//! every SIMD instruction becomes a function call.

const LANES: usize = 16;

/// Folds each lane on its own, so that the compiler may vectorise, and then merges the lanes.
#[inline(always)]
fn fold(row: &[f32], step: impl Fn(f32, f32) -> f32, merge: impl Fn(f32, f32) -> f32) -> f32 {
    let (mut lanes, (chunks, rest)) = ([[0.0; LANES]; 4], row.as_chunks::<{ 4 * LANES }>());
    let lanes = lanes.as_flattened_mut();
    for chunk in chunks {
        for at in 0..4 * LANES {
            lanes[at] = step(lanes[at], chunk[at]);
        }
    }
    for half in [2 * LANES, LANES, 8, 4, 2, 1] {
        for at in 0..half {
            lanes[at] = merge(lanes[at], lanes[at + half]);
        }
    }
    rest.iter().fold(lanes[0], |result, value| step(result, *value))
}

#[inline(always)]
pub fn sum(row: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    fold(row, |sum, value| sum + term(value), |a, b| a + b)
}

/// The least and the greatest of the row and zero.
#[inline(always)]
pub fn range(row: &[f32]) -> (f32, f32) {
    let (least, greatest) = (|a: f32, b: f32| if a < b { a } else { b }, |a: f32, b: f32| if a > b { a } else { b });
    (fold(row, least, least), fold(row, greatest, greatest))
}
