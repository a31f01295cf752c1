//! candle-transformers' f32 BERT: what the tuned encoder is checked against, and its fallback.

use candle_core::{Device, IndexOp, Tensor};
use candle_transformers::models::bert::BertModel;
use jiyi_math::normalize;

use crate::error::Result;
use crate::model_directory::ModelDirectory;
use crate::pooling::Pooling;
use crate::weights;

pub struct ReferenceBert {
    model: BertModel,
    pooling: Pooling,
}

impl ReferenceBert {
    pub fn load(directory: &ModelDirectory) -> Result<Self> {
        let model = BertModel::load(weights::open(&directory.weights)?, &directory.config)?;
        Ok(Self { model, pooling: directory.encoding_config.pooling })
    }

    /// A unit vector for each sequence.
    pub fn encode(&self, sequences: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let longest = sequences.iter().map(|sequence| sequence.len()).max().unwrap_or(0);
        let padded = |value: fn(u32) -> u32| {
            let rows =
                sequences.iter().flat_map(|row| (0..longest).map(move |at| row.get(at).copied().map_or(0, value)));
            Tensor::from_vec(rows.collect(), (sequences.len(), longest), &Device::Cpu)
        };
        let (tokens, mask) = (padded(|token| token)?, padded(|_| 1)?);
        let states = self.model.forward(&tokens, &tokens.zeros_like()?, Some(&mask))?;
        let pool = |(row, sequence): (usize, &&[u32])| {
            let pooled = match self.pooling {
                Pooling::Cls => states.i((row, 0))?,
                Pooling::Mean => states.i((row, ..sequence.len()))?.mean(0)?,
            };
            Ok(normalize(pooled.to_vec1()?))
        };
        sequences.iter().enumerate().map(pool).collect()
    }
}
