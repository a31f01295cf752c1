//! Arithmetic on `f32` vectors. The operands of each function must have the same length.

/// The number of independent partial sums in [`dot`], which lets the compiler vectorize the loop.
const LANES: usize = 16;

#[inline]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_remainder), (b, b_remainder)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    a.iter().zip(b).for_each(|(a, b)| (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]));
    sums.into_iter().chain(a_remainder.iter().zip(b_remainder).map(|(a, b)| a * b)).sum()
}

/// Scales `vector` to unit length. A zero vector stays zero.
pub fn normalize(mut vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt().max(f32::EPSILON);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

/// Adds `scale * vector` to `sum`.
#[inline]
pub fn add_scaled(sum: &mut [f32], vector: &[f32], scale: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += scale * value);
}

/// Returns `a - b`.
pub fn subtract(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// The element-wise mean, or an empty vector if `vectors` is empty.
pub fn mean<'a>(vectors: impl Iterator<Item = &'a Vec<f32>> + Clone) -> Vec<f32> {
    let weight = 1.0 / vectors.clone().count() as f32;
    let mut mean = vec![0.0; vectors.clone().next().map_or(0, Vec::len)];
    vectors.for_each(|vector| add_scaled(&mut mean, vector, weight));
    mean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dot_sums_full_chunks_and_the_remainder() {
        for length in [0, 3, LANES, 2 * LANES + 5] {
            let ramp: Vec<f32> = (1..=length).map(|value| value as f32).collect();
            assert_eq!(dot(&ramp, &vec![2.0; length]), (length * (length + 1)) as f32);
        }
    }

    #[test]
    fn normalize_returns_a_unit_vector_or_zero() {
        assert_eq!(normalize(vec![3.0, -4.0]), [0.6, -0.8]);
        assert_eq!(normalize(vec![0.0, 0.0]), [0.0, 0.0]);
    }

    #[test]
    fn subtract_and_mean_are_element_wise() {
        let vectors = [vec![1.0, 2.0], vec![3.0, 8.0]];
        assert_eq!(subtract(&vectors[1], &vectors[0]), [2.0, 6.0]);
        assert_eq!(mean(vectors.iter()), [2.0, 5.0]);
        assert!(mean(std::iter::empty()).is_empty());
    }
}
