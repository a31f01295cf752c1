//! Layer norm, in its two halves.

use candle_core::Result;
use candle_nn::VarBuilder;

use super::rows;

/// Brings a row to mean 0 and variance 1.
#[inline(always)]
pub fn standardise(row: &mut [f32], epsilon: f32) {
    let mean = rows::sum(row, |value| value) / row.len() as f32;
    let variance = rows::sum(row, |value| (value - mean) * (value - mean)) / row.len() as f32;
    let scale = (variance + epsilon).sqrt().recip();
    for value in row {
        *value = (*value - mean) * scale;
    }
}

/// The learnt gain and offset that follow standardising.
pub struct Affine {
    pub gain: Vec<f32>,
    pub offset: Vec<f32>,
}

impl Affine {
    pub fn load(parent: &VarBuilder, width: usize) -> Result<Self> {
        let norm = parent.pp("LayerNorm");
        // Checkpoints converted from TensorFlow keep its names.
        let get =
            |name: &str, old_name: &str| norm.get(width, if norm.contains_tensor(name) { name } else { old_name });
        Ok(Self { gain: get("weight", "gamma")?.to_vec1()?, offset: get("bias", "beta")?.to_vec1()? })
    }

    #[inline(always)]
    pub fn apply(&self, row: &[f32]) -> impl Iterator<Item = f32> {
        row.iter().zip(&self.gain).zip(&self.offset).map(|((value, gain), offset)| value * gain + offset)
    }
}
