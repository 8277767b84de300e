//! Norms, activations and softmax, in loops that the compiler turns into vector instructions.

use rayon::prelude::*;

use super::isa::{Isa, vectorised};
use super::{Kernels, LANES, VALUES_PER_TASK, rows_per_task};

// In GELU's approximation, (1 + tanh(u)) / 2 is the logistic function of 2u.
pub const GELU_LINEAR: f32 = 1.595_769_2;
pub const GELU_CUBIC: f32 = 0.044_715 * GELU_LINEAR;

impl Kernels {
    pub fn add(self, x: &mut [f32], y: &[f32]) {
        x.par_chunks_mut(4 * VALUES_PER_TASK).zip(y.par_chunks(4 * VALUES_PER_TASK)).for_each(|(x, y)| {
            vectorised!(self, |isa| x.iter_mut().zip(y).for_each(|(x, y)| *x += y));
        });
    }

    /// Layer norm where there is a bias. Without one it is RMS norm, which keeps the mean.
    pub fn norm(self, x: &[f32], gain: &[f32], bias: Option<&[f32]>, epsilon: f32, result: &mut [f32]) {
        let width = gain.len();
        result.par_chunks_mut(width).zip(x.par_chunks(width)).with_min_len(2 * rows_per_task(width)).for_each(
            |(out, row)| {
                vectorised!(self, |isa| {
                    let mean = if bias.is_some() { sum(row, |value| value) / width as f32 } else { 0.0 };
                    let scale =
                        (sum(row, |value| (value - mean) * (value - mean)) / width as f32 + epsilon).sqrt().recip();
                    out.iter_mut()
                        .zip(row)
                        .zip(gain)
                        .for_each(|((out, value), gain)| *out = (value - mean) * scale * gain);
                    out.iter_mut().zip(bias.unwrap_or_default()).for_each(|(out, bias)| *out += bias);
                });
            },
        );
    }

    pub fn gelu(self, x: &mut [f32]) {
        x.par_chunks_mut(VALUES_PER_TASK).for_each(|x| {
            vectorised!(self, |isa| {
                for value in x {
                    *value /= 1.0 + exp(isa, -*value * isa.mul_add(*value * *value, GELU_CUBIC, GELU_LINEAR));
                }
            });
        });
    }

    /// GELU itself.
    pub fn gelu_erf(self, x: &mut [f32]) {
        x.par_chunks_mut(VALUES_PER_TASK).for_each(|x| {
            vectorised!(self, |isa| {
                for value in x {
                    *value = value.max(0.0) - value.abs() * normal_tail(isa, *value);
                }
            });
        });
    }

    /// `x` has rows of twice `width`.
    pub fn swiglu(self, x: &[f32], width: usize, result: &mut [f32]) {
        result.par_chunks_mut(width).zip(x.par_chunks(2 * width)).with_min_len(rows_per_task(width)).for_each(
            |(out, row)| {
                let (gates, values) = row.split_at(width);
                vectorised!(self, |isa| {
                    for ((out, gate), value) in out.iter_mut().zip(gates).zip(values) {
                        *out = gate * value / (1.0 + exp(isa, -gate));
                    }
                });
            },
        );
    }

    pub fn log_sum_exp(self, values: &[f32]) -> f32 {
        vectorised!(self, |isa| {
            let most = greatest(values);
            most + sum(
                values,
                #[inline(always)]
                |value| exp(isa, value - most),
            )
            .ln()
        })
    }
}

/// The normal distribution's weight beyond `value`, by Abramowitz and Stegun's formula 7.1.26 for the error function.
#[inline(always)]
pub fn normal_tail<I: Isa>(isa: I, value: f32) -> f32 {
    const STRETCH: f32 = 0.327_591_1 * std::f32::consts::FRAC_1_SQRT_2;
    let (t, mut series) = (isa.mul_add(value.abs(), STRETCH, 1.0).recip(), 1.061_405_4);
    for coefficient in [-1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6] {
        series = isa.mul_add(series, t, coefficient);
    }
    0.5 * series * t * exp(isa, -0.5 * value * value)
}

/// Replaces scores by their exponentials, relative to the greatest, and returns the sum of those.
#[inline(always)]
pub fn raise<I: Isa>(isa: I, scores: &mut [f32]) -> f32 {
    let most = greatest(scores);
    for score in &mut *scores {
        *score = exp(isa, *score - most);
    }
    sum(scores, |value| value)
}

/// Within 4 parts in a million. Results stay above e^-60, so that their products never become
/// subnormal numbers, which many processors handle very slowly.
#[inline(always)]
pub fn exp<I: Isa>(isa: I, x: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.clamp(-60.0, 60.0);
    let shifted = isa.mul_add(x, std::f32::consts::LOG2_E, ROUNDER);
    let rest = isa.mul_add(shifted - ROUNDER, -std::f32::consts::LN_2, x);
    let mut series = 1.0 / 120.0;
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = isa.mul_add(series, rest, coefficient);
    }
    // The whole power of two is in the low bits of `shifted`, and goes straight into the exponent.
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

#[inline(always)]
pub fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let (blocks, rest) = values.as_chunks::<{ 2 * LANES }>();
    let mut lanes = [0.0; 2 * LANES];
    for block in blocks {
        for lane in 0..2 * LANES {
            lanes[lane] += term(block[lane]);
        }
    }
    let mut total = fold_lanes(std::array::from_fn(|lane| lanes[lane] + lanes[lane + LANES]));
    for &value in rest {
        total += term(value);
    }
    total
}

#[inline(always)]
pub fn fold_lanes(lanes: [f32; LANES]) -> f32 {
    let eight: [f32; 8] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 8]);
    let four: [f32; 4] = std::array::from_fn(|lane| eight[lane] + eight[lane + 4]);
    (four[0] + four[2]) + (four[1] + four[3])
}

/// Compares as integers, which unlike floats the compiler is free to reorder.
#[inline(always)]
fn greatest(values: &[f32]) -> f32 {
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let most = values.iter().map(|value| ordered(value.to_bits().cast_signed())).fold(i32::MIN, i32::max);
    f32::from_bits(ordered(most).cast_unsigned())
}
