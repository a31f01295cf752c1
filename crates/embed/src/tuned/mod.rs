//! BERT with int8 matrix products.
//!
//! Sequences are packed end to end with no padding, and every step works on one token or one sequence at a time,
//! so a text's vector is the same in any batch.
//!
//! The states passed between blocks are standardised but lack layer norm's gain and offset. Those are folded into
//! the next product instead, because the gain is what blows a few dimensions up beyond what int8 can hold.

mod attention;
mod block;
pub mod linear;
mod norm;
mod rows;

use candle_core::{Device, Module, Tensor};
use jiyi_math::{add_scaled, normalize};

use self::block::{Block, Packing};
use self::norm::Affine;
use crate::error::{Error, Result};
use crate::model_directory::ModelDirectory;
use crate::pooling::Pooling;
use crate::weights::{self, WordTable};

pub struct TunedBert {
    words: WordTable,
    /// Position embeddings, with the first token type's added in.
    positions: Tensor,
    blocks: Vec<Block>,
    last_affine: Affine,
    epsilon: f32,
    pooling: Pooling,
}

impl TunedBert {
    pub fn load(directory: &ModelDirectory) -> Result<Self> {
        let config = &directory.config;
        let (width, heads) = (config.hidden_size, config.num_attention_heads);
        if heads == 0 || width % heads != 0 || width / heads < attention::TILE {
            return Err(Error::Unsupported(format!("{heads} attention heads do not suit a width of {width}")));
        }
        let weights = weights::open(&directory.weights)?;
        let embeddings = weights.pp("embeddings");
        let positions = embeddings.get((config.max_position_embeddings, width), "position_embeddings.weight")?;
        let token_types = embeddings.get((config.type_vocab_size, width), "token_type_embeddings.weight")?;
        let mut affine = Affine::load(&embeddings, width)?;
        let mut blocks = Vec::new();
        for index in 0..config.num_hidden_layers {
            let layer = weights.pp(format!("encoder.layer.{index}"));
            // CLS pooling reads one state a text, so the last layer computes no others.
            let first_only = directory.encoding_config.pooling == Pooling::Cls && index + 1 == config.num_hidden_layers;
            blocks.push(Block::attention(&layer, config, affine, first_only)?);
            blocks.push(Block::feed_forward(&layer, config, Affine::load(&layer.pp("attention.output"), width)?)?);
            affine = Affine::load(&layer.pp("output"), width)?;
        }
        Ok(Self {
            words: WordTable::open(&directory.weights, &weights, [config.vocab_size, width])?,
            positions: positions.broadcast_add(&token_types.get(0)?)?,
            blocks,
            last_affine: affine,
            epsilon: config.layer_norm_eps as f32,
            pooling: directory.encoding_config.pooling,
        })
    }

    /// A unit vector for each sequence. `between_blocks` is where the caller may pause the work.
    pub fn encode(&self, sequences: &[&[u32]], between_blocks: &dyn Fn()) -> Result<Vec<Vec<f32>>> {
        let packing = Packing::of(sequences);
        let mut states = self.embed_tokens(sequences)?;
        for block in &self.blocks {
            between_blocks();
            states = block.over(&packing).forward(&states)?;
        }
        let (width, values) = (states.dim(1)?, states.flatten_all()?.to_vec1::<f32>()?);
        let pool = |(index, rows): (usize, &std::ops::Range<usize>)| {
            let rows = if self.pooling == Pooling::Cls { index..index + 1 } else { rows.clone() };
            let mut pooled = vec![0.0; width];
            values[rows.start * width..rows.end * width]
                .chunks_exact(width)
                .for_each(|row| add_scaled(&mut pooled, row, 1.0));
            pooled.iter_mut().for_each(|sum| *sum *= (rows.len() as f32).recip());
            normalize(self.last_affine.apply(&pooled).collect())
        };
        Ok(packing.sequences.iter().enumerate().map(pool).collect())
    }

    fn embed_tokens(&self, sequences: &[&[u32]]) -> candle_core::Result<Tensor> {
        let indexes = Tensor::from_iter(sequences.iter().flat_map(|sequence| 0..sequence.len() as u32), &Device::Cpu)?;
        let (words, positions) = (self.words.rows(&sequences.concat())?, self.positions.index_select(&indexes, 0)?);
        let mut values = words.flatten_all()?.to_vec1()?;
        // Not candle's addition, which wakes a thread pool of its own that then spins beside ours.
        add_scaled(&mut values, &positions.flatten_all()?.to_vec1()?, 1.0);
        values.chunks_exact_mut(words.dim(1)?).for_each(|row| norm::standardise(row, self.epsilon));
        Tensor::from_vec(values, words.shape(), &Device::Cpu)
    }
}
