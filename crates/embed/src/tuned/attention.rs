//! Attention inside one sequence, in f32.
//!
//! Each SIMD lane holds one query. Softmax then needs no work across lanes, and keys and values are read where the
//! product left them. For sentences this costs a fraction of two general matrix products a head.

use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

/// Accumulators kept in registers, and so the narrowest head that is supported.
pub const TILE: usize = 8;

pub struct Attend<'a> {
    /// A row per token: the queries of all heads, then their keys, then their values.
    pub projected: &'a [f32],
    pub heads: usize,
    pub head_width: usize,
    /// A row for each of the leading tokens that a result is wanted for.
    pub out: &'a mut [f32],
}

impl SimdOp for Attend<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { projected, heads, head_width, out } = self;
        let (ops, width) = (isa.f32(), heads * head_width);
        let (lanes, stride) = (ops.len(), 3 * width);
        let (tokens, wanted) = (projected.len() / stride, out.len() / width);
        let scale = ops.splat((head_width as f32).sqrt().recip());
        let mut queries = vec![0.0; head_width * lanes];
        let mut weights = vec![ops.zero(); tokens.next_multiple_of(TILE)];

        for head in (0..width).step_by(head_width) {
            for first in (0..wanted).step_by(lanes) {
                let used = lanes.min(wanted - first);
                for lane in 0..used {
                    let query = &projected[(first + lane) * stride + head..][..head_width];
                    queries.chunks_exact_mut(lanes).zip(query).for_each(|(column, value)| column[lane] = *value);
                }
                for (tile, scores) in weights.as_chunks_mut::<TILE>().0.iter_mut().enumerate() {
                    let key = |at: usize| {
                        &projected[(tile * TILE + at).min(tokens - 1) * stride + width + head..][..head_width]
                    };
                    let keys: [&[f32]; TILE] = std::array::from_fn(key);
                    let mut sums = [ops.zero(); TILE];
                    for (dimension, column) in (0..head_width).zip(queries.chunks_exact(lanes)) {
                        let column = ops.load(column);
                        for at in 0..TILE {
                            sums[at] = ops.mul_add(ops.splat(keys[at][dimension]), column, sums[at]);
                        }
                    }
                    for at in 0..TILE {
                        scores[at] = ops.mul(sums[at], scale);
                    }
                }
                let normaliser = exponentiate(isa, &mut weights[..tokens]);
                for start in (0..head_width).step_by(TILE) {
                    let start = head + start.min(head_width - TILE);
                    let mut sums = [ops.zero(); TILE];
                    for (row, weight) in projected.chunks_exact(stride).zip(&weights) {
                        let values = &row[2 * width + start..][..TILE];
                        for at in 0..TILE {
                            sums[at] = ops.mul_add(ops.splat(values[at]), *weight, sums[at]);
                        }
                    }
                    let mut columns = [ops.zero().to_array(); TILE];
                    for at in 0..TILE {
                        columns[at] = ops.mul(sums[at], normaliser).to_array();
                    }
                    for lane in 0..used {
                        let row = &mut out[(first + lane) * width + start..][..TILE];
                        row.iter_mut().zip(&columns).for_each(|(value, column)| *value = column[lane]);
                    }
                }
            }
        }
    }
}

/// Softmax but for its division: returns what to multiply by.
#[inline(always)]
fn exponentiate<I: Isa>(isa: I, scores: &mut [I::F32]) -> I::F32 {
    let ops = isa.f32();
    let (mut highest, mut total) = (scores[0], ops.zero());
    for score in scores.iter() {
        highest = ops.max(highest, *score);
    }
    // Weights below e^-40 change nothing, and far smaller ones are subnormal, which is slow.
    let floor = ops.splat(-40.0);
    for score in scores {
        *score = Exp::apply(isa, ops.max(ops.sub(*score, highest), floor));
        total = ops.add(total, *score);
    }
    ops.reciprocal(total)
}
