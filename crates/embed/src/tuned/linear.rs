//! A linear layer as an int8 matrix product: weights have a scale per output, activations a scale per token.

use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmUninitOptions, PackedAMatrix, PackedBMatrix, QuantParams};
use rten_simd::{Isa, SimdOp};
use rten_tensor::Matrix;

use super::norm::Affine;
use super::rows;

/// A weight this many times its row's mean size is an outlier.
const OUTLIER_RATIO: f32 = 10.0;
const WEIGHTS_AN_OUTLIER: usize = 8_192;

thread_local! {
    /// Picks the best kernel that this CPU has.
    static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

pub fn kernel_name() -> String {
    GEMM.with(|gemm| format!("{}{}", gemm.kernel_name(), if gemm.may_saturate() { "-7bit" } else { "" }))
}

/// A layer's f32 weights, one row per output, while they are rearranged for [`Int8Linear`].
pub struct Dense {
    pub weight: Tensor,
    pub bias: Tensor,
}

impl Dense {
    pub fn load(weights: &VarBuilder, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { weight: weights.get((outputs, inputs), "weight")?, bias: weights.get(outputs, "bias")? })
    }

    /// The layer that gives the same result for inputs that have not been through `affine`.
    pub fn absorbing(&self, affine: &Affine) -> Result<Self> {
        let [gain, offset] =
            [&affine.gain, &affine.offset].map(|values| Tensor::new(&values[..], self.weight.device()));
        let shift = self.weight.matmul(&offset?.unsqueeze(1)?)?.squeeze(1)?;
        Ok(Self { weight: self.weight.broadcast_mul(&gain?)?, bias: (&self.bias + shift)? })
    }

    pub fn outputs(&self, start: usize, count: usize) -> Result<Self> {
        Ok(Self { weight: self.weight.narrow(0, start, count)?, bias: self.bias.narrow(0, start, count)? })
    }

    /// The share of some inputs in the result. The shares add up, so only the first carries the bias.
    pub fn inputs(&self, start: usize, count: usize) -> Result<Self> {
        let bias = if start == 0 { self.bias.clone() } else { self.bias.zeros_like()? };
        Ok(Self { weight: self.weight.narrow(1, start, count)?, bias })
    }

    pub fn stacked(parts: &[Self]) -> Result<Self> {
        let stack = |part: fn(&Self) -> &Tensor| Tensor::cat(&parts.iter().map(part).collect::<Vec<_>>(), 0);
        Ok(Self { weight: stack(|dense| &dense.weight)?, bias: stack(|dense| &dense.bias)? })
    }
}

/// Activations as bytes, laid out for the kernel.
pub struct QuantizedRows<'a> {
    values: &'a [f32],
    packed: PackedAMatrix<u8>,
    scales: Vec<f32>,
}

impl<'a> QuantizedRows<'a> {
    pub fn new(values: &'a [f32], width: usize) -> Result<Self> {
        let rows = values.len() / width;
        let mut bytes = vec![0; values.len()];
        let rows_and_bytes = values.chunks_exact(width).zip(bytes.chunks_exact_mut(width));
        let (scales, zero_points): (Vec<f32>, Vec<u8>) =
            rows_and_bytes.map(|(row, out)| Quantize { row, out }.dispatch()).unzip();
        let matrix = Matrix::from_data([rows, width], &bytes[..]);
        let packed = GEMM.with(|gemm| gemm.prepack_a_quantized(matrix, QuantParams { zero_point: &zero_points }));
        Ok(Self { values, packed: packed.map_err(candle_core::Error::wrap)?, scales })
    }
}

pub struct Int8Linear {
    weights: PackedBMatrix<i8>,
    scales: Vec<f32>,
    bias: Vec<f32>,
    outliers: Vec<Outlier>,
}

/// A weight that is applied in f32. BERT has a few dozen a layer that would each coarsen the scale of a whole row,
/// and they sit in the very rows that its later layers are most sensitive to.
struct Outlier {
    output: usize,
    input: usize,
    weight: f32,
}

impl Int8Linear {
    pub fn new(dense: &Dense) -> Result<Self> {
        // Without VNNI, x86 adds pairs of products in 16 bits, which 7-bit weights cannot overflow.
        let largest = if GEMM.with(GemmExecutor::may_saturate) { 63.0 } else { 127.0 };
        let (outputs, inputs) = dense.weight.dims2()?;
        let (mut codes, mut scales) = (Vec::with_capacity(outputs * inputs), Vec::with_capacity(outputs));
        let mut values = dense.weight.flatten_all()?.to_vec1::<f32>()?;
        let outliers = take_outliers(&mut values, inputs);
        for row in values.chunks_exact(inputs) {
            let (low, high) = rows::range(row);
            let scale = (high.max(-low) / largest).max(f32::MIN_POSITIVE);
            codes.extend(row.iter().map(|weight| (weight / scale + 0.5f32.copysign(*weight)) as i8));
            scales.push(scale);
        }
        let weights = GEMM.with(|gemm| gemm.prepack_b(Matrix::from_data([outputs, inputs], &codes[..]).transposed()));
        Ok(Self { weights, scales, bias: dense.bias.to_vec1()?, outliers })
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn forward(&self, input: &QuantizedRows) -> Result<Vec<f32>> {
        let size = input.scales.len() * self.outputs();
        let mut sums = Vec::<i32>::with_capacity(size);
        let (a, b) = (GemmInputA::Packed(&input.packed), GemmInputB::Packed(&self.weights));
        let out = &mut sums.spare_capacity_mut()[..size];
        GEMM.with(|gemm| gemm.gemm_uninit(out, a, b, GemmUninitOptions::default()))
            .map_err(candle_core::Error::wrap)?;
        // SAFETY: a product that succeeds has written all of its output.
        unsafe { sums.set_len(size) };
        let mut values: Vec<f32> = bytemuck::allocation::cast_vec(sums);
        Dequantize { layer: self, row_scales: &input.scales, values: &mut values }.dispatch();
        let width = input.values.len() / input.scales.len();
        for (out, row) in values.chunks_exact_mut(self.outputs()).zip(input.values.chunks_exact(width)) {
            self.outliers.iter().for_each(|outlier| out[outlier.output] += outlier.weight * row[outlier.input]);
        }
        Ok(values)
    }
}

/// Moves the most extreme weights out of a matrix, few enough that they cost next to nothing.
fn take_outliers(weights: &mut [f32], inputs: usize) -> Vec<Outlier> {
    let mut found = Vec::new();
    for (output, row) in weights.chunks_exact(inputs).enumerate() {
        let typical = rows::sum(row, f32::abs) / inputs as f32;
        let extreme = row.iter().enumerate().filter(|(_, weight)| weight.abs() > OUTLIER_RATIO * typical);
        found.extend(extreme.map(|(input, &weight)| (weight.abs() / typical, Outlier { output, input, weight })));
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.truncate(weights.len() / WEIGHTS_AN_OUTLIER);
    found.iter().for_each(|(_, outlier)| weights[outlier.output * inputs + outlier.input] = 0.0);
    found.into_iter().map(|(_, outlier)| outlier).collect()
}

/// Spreads a row over the whole range of a byte, and gives the scale and the zero point.
struct Quantize<'a> {
    row: &'a [f32],
    out: &'a mut [u8],
}

impl SimdOp for Quantize<'_> {
    type Output = (f32, u8);

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> (f32, u8) {
        /// Adding this leaves the rounded value in a float's low bits.
        const ROUNDER: f32 = 8_388_608.0;
        let (low, high) = rows::range(self.row);
        let scale = ((high - low) / 255.0).max(f32::MIN_POSITIVE);
        let (inverse, zero_point) = (scale.recip(), (0.5 - low / scale) as u8);
        for (out, value) in self.out.iter_mut().zip(self.row) {
            *out = ((value * inverse + f32::from(zero_point)).clamp(0.0, 255.0) + ROUNDER).to_bits() as u8;
        }
        (scale, zero_point)
    }
}

/// Turns i32 sums into f32 results in place.
struct Dequantize<'a> {
    layer: &'a Int8Linear,
    row_scales: &'a [f32],
    values: &'a mut [f32],
}

impl SimdOp for Dequantize<'_> {
    type Output = ();

    /// A plain loop: being inlined here is what compiles it for each instruction set.
    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        for (row, row_scale) in self.values.chunks_exact_mut(self.layer.outputs()).zip(self.row_scales) {
            for ((value, scale), bias) in row.iter_mut().zip(&self.layer.scales).zip(&self.layer.bias) {
                *value = value.to_bits() as i32 as f32 * (scale * row_scale) + bias;
            }
        }
    }
}
