//! Half of a BERT layer as one candle op: expand, mix, contract, add the input, standardise.
//!
//! Attention and feed-forward have this same shape. Each is cut into shards (some of the heads, some of the inner
//! units) that need nothing from each other until their results are added, so threads meet once a block.

use std::ops::Range;

use candle_core::{CpuStorage, CustomOp1, Layout, Module, Result, Shape, Tensor, bail};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{Config, HiddenAct};
use rayon::prelude::*;
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Gelu};

use super::attention::Attend;
use super::linear::{Dense, Int8Linear, QuantizedRows};
use super::norm::{Affine, standardise};

/// Fixed, because each shard rounds on its own and vectors must not depend on the number of cores.
/// The matrix products spread over any further threads by themselves.
const SHARDS: usize = 2;

/// Which rows of the states belong to which sequence.
pub struct Packing {
    pub sequences: Vec<Range<usize>>,
}

pub struct Block {
    /// Completes the layer norm that the input went through.
    input_affine: Affine,
    mixer: Mixer,
    shards: Vec<Shard>,
    epsilon: f32,
}

enum Mixer {
    Attention { head_width: usize, first_only: bool },
    Activation(HiddenAct),
}

struct Shard {
    expand: Int8Linear,
    contract: Int8Linear,
}

/// A block, ready for one batch.
pub struct PackedBlock<'a> {
    block: &'a Block,
    packing: &'a Packing,
}

impl Packing {
    pub fn of(sequences: &[&[u32]]) -> Self {
        let rows = sequences.iter().scan(0, |end, sequence| {
            *end += sequence.len();
            Some(*end - sequence.len()..*end)
        });
        Self { sequences: rows.collect() }
    }
}

impl Block {
    /// With `first_only`, the output has one row a sequence: that of its first token.
    pub fn attention(layer: &VarBuilder, config: &Config, input_affine: Affine, first_only: bool) -> Result<Self> {
        let width = config.hidden_size;
        let head_width = width / config.num_attention_heads;
        let load = |name: &str| Dense::load(&layer.pp("attention").pp(name), width, width);
        let projections = [load("self.query")?, load("self.key")?, load("self.value")?];
        let output = load("output.dense")?;
        let shard = |heads: Range<usize>| {
            let (start, count) = (heads.start * head_width, heads.len() * head_width);
            let parts: Vec<Dense> =
                projections.iter().map(|dense| dense.outputs(start, count)).collect::<Result<_>>()?;
            Shard::new(&Dense::stacked(&parts)?.absorbing(&input_affine)?, &output.inputs(start, count)?)
        };
        let shards = shares(config.num_attention_heads).map(shard).collect::<Result<_>>()?;
        let mixer = Mixer::Attention { head_width, first_only };
        Ok(Self { input_affine, mixer, shards, epsilon: config.layer_norm_eps as f32 })
    }

    pub fn feed_forward(layer: &VarBuilder, config: &Config, input_affine: Affine) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let up = Dense::load(&layer.pp("intermediate.dense"), width, inner)?.absorbing(&input_affine)?;
        let down = Dense::load(&layer.pp("output.dense"), inner, width)?;
        let shard = |units: Range<usize>| {
            Shard::new(&up.outputs(units.start, units.len())?, &down.inputs(units.start, units.len())?)
        };
        let shards = shares(inner).map(shard).collect::<Result<_>>()?;
        let mixer = Mixer::Activation(config.hidden_act);
        Ok(Self { input_affine, mixer, shards, epsilon: config.layer_norm_eps as f32 })
    }

    pub fn over<'a>(&'a self, packing: &'a Packing) -> PackedBlock<'a> {
        PackedBlock { block: self, packing }
    }
}

fn shares(total: usize) -> impl Iterator<Item = Range<usize>> {
    (0..SHARDS).map(move |at| total * at / SHARDS..total * (at + 1) / SHARDS).filter(|share| !share.is_empty())
}

impl Shard {
    fn new(expand: &Dense, contract: &Dense) -> Result<Self> {
        Ok(Self { expand: Int8Linear::new(expand)?, contract: Int8Linear::new(contract)? })
    }

    fn forward(&self, input: &QuantizedRows, mixer: &Mixer, packing: &Packing) -> Result<Vec<f32>> {
        let (mut values, mut width) = (self.expand.forward(input)?, self.expand.outputs());
        match *mixer {
            Mixer::Activation(HiddenAct::Gelu) => Gelu {}.map_mut(&mut values),
            Mixer::Activation(HiddenAct::GeluApproximate) => ApproxGelu {}.map_mut(&mut values),
            Mixer::Activation(HiddenAct::Relu) => values.iter_mut().for_each(|value| *value = value.max(0.0)),
            Mixer::Attention { head_width, first_only } => {
                width /= 3;
                let mut mixed = Vec::with_capacity(values.len() / 3);
                for rows in &packing.sequences {
                    let start = mixed.len();
                    mixed.resize(start + width * if first_only { 1 } else { rows.len() }, 0.0);
                    let projected = &values[rows.start * 3 * width..rows.end * 3 * width];
                    Attend { projected, heads: width / head_width, head_width, out: &mut mixed[start..] }.dispatch();
                }
                values = mixed;
            }
        }
        self.contract.forward(&QuantizedRows::new(&values, width)?)
    }
}

impl Module for PackedBlock<'_> {
    fn forward(&self, states: &Tensor) -> Result<Tensor> {
        states.apply_op1_no_bwd(self)
    }
}

impl CustomOp1 for PackedBlock<'_> {
    fn name(&self) -> &'static str {
        "int8-bert-block"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let Self { block, packing } = self;
        let Some((start, end)) = layout.contiguous_offsets() else { bail!("the states must be contiguous") };
        let (states, width) = (&storage.as_slice::<f32>()?[start..end], layout.shape().dims2()?.1);
        let input = QuantizedRows::new(states, width)?;
        let shares = block.shards.par_iter().map(|shard| shard.forward(&input, &block.mixer, packing));
        let mut shares: Vec<Vec<f32>> = shares.collect::<Result<_>>()?;
        let mut out = shares.swap_remove(0);
        Combine { block, packing, states, shares: &shares, out: &mut out }.dispatch();
        let shape = Shape::from((out.len() / width, width));
        Ok((CpuStorage::F32(out), shape))
    }
}

/// Adds the other shards' results and the block's input to `out`, and standardises it.
struct Combine<'a> {
    block: &'a Block,
    packing: &'a Packing,
    states: &'a [f32],
    shares: &'a [Vec<f32>],
    out: &'a mut [f32],
}

impl SimdOp for Combine<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        let Self { block, packing, states, shares, out } = self;
        let (width, first_only) =
            (block.input_affine.gain.len(), matches!(block.mixer, Mixer::Attention { first_only: true, .. }));
        for (at, row) in out.chunks_exact_mut(width).enumerate() {
            let source = if first_only { packing.sequences[at].start } else { at };
            add(row, block.input_affine.apply(&states[source * width..][..width]));
            for share in shares {
                add(row, share[at * width..].iter().copied());
            }
            standardise(row, block.epsilon);
        }
    }
}

#[inline(always)]
fn add(row: &mut [f32], terms: impl Iterator<Item = f32>) {
    for (value, term) in row.iter_mut().zip(terms) {
        *value += term;
    }
}
