//! Arithmetic on a column of signal values.

/// Divides by the maximum value, or by `min_divisor` if that is greater, so that uniformly low values stay low.
pub fn scale_to_maximum(mut values: Vec<f32>, min_divisor: f32) -> Vec<f32> {
    let divisor = values.iter().copied().fold(min_divisor.max(f32::EPSILON), f32::max);
    values.iter_mut().for_each(|value| *value = value.max(0.0) / divisor);
    values
}

pub fn max_elementwise(mut a: Vec<f32>, b: Vec<f32>) -> Vec<f32> {
    a.iter_mut().zip(b).for_each(|(a, b)| *a = a.max(b));
    a
}
