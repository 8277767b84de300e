//! Turning weights and activations into bytes.
//!
//! A few channels of a transformer carry values a hundred times the rest, and rounding to their scale
//! would erase the others. So each group of inputs is first turned by a fixed rotation (random signs
//! and a Walsh-Hadamard transform, as in QuaRot, Ashkboos et al., 2024), which spreads an outlier over
//! its group. Weights and activations turn alike, so their products do not change.

use std::ops::Range;

use rayon::prelude::*;

use super::isa::{Isa, vectorised};
use super::{Kernels, LANES, Line, rows_per_task};

/// The most inputs that share a rotation and a scale.
const GROUP: usize = 256;
/// Inputs are padded with zeros to a multiple of this.
const SMALLEST_GROUP: usize = 64;
/// Before each group of a panel come its scales and its starting sums.
pub const HEADER_LINES: usize = 2;

/// Without these, the transform would gather a constant offset into one outlier of its own.
const SIGNS: [f32; GROUP] = {
    let (mut signs, mut state, mut at) = ([1.0; GROUP], 0x9e37_79b9_u32, 0);
    while at < GROUP {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        signs[at] = if state >> 31 == 0 { 1.0 } else { -1.0 };
        at += 1;
    }
    signs
};

/// How a row of inputs is cut into groups, each a power of two long.
#[derive(Clone, Copy, Default)]
pub struct Grouping {
    pub inputs: usize,
    pub padded: usize,
    pub count: usize,
}

impl Grouping {
    pub fn new(inputs: usize) -> Self {
        let padded = inputs.next_multiple_of(SMALLEST_GROUP);
        Self { inputs, padded, count: padded / GROUP + (padded % GROUP).count_ones() as usize }
    }

    #[inline(always)]
    pub fn groups(self) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        (0..self.count).map(move |_| {
            let group = start..start + (1 << (self.padded - start).ilog2()).min(GROUP);
            start = group.end;
            group
        })
    }

    /// The lines of one panel: sixteen outputs' weights, four inputs to a line.
    pub fn panel_lines(self) -> usize {
        self.padded / 4 + HEADER_LINES * self.count
    }
}

/// Activations as bytes, with a scale for each group of each row. Its buffers are reused.
#[derive(Default)]
pub struct QuantisedRows {
    pub(super) grouping: Grouping,
    /// Four activations to a word.
    pub(super) words: Vec<u32>,
    pub(super) scales: Vec<f32>,
}

impl Kernels {
    pub fn quantise_rows(self, x: &[f32], inputs: usize, into: &mut QuantisedRows) {
        let (grouping, rows) = (Grouping::new(inputs), x.len() / inputs);
        into.grouping = grouping;
        into.words.resize(rows * grouping.padded / 4, 0);
        into.scales.resize(rows * grouping.count, 0.0);
        let rows = (
            x.par_chunks(inputs),
            into.words.par_chunks_mut(grouping.padded / 4),
            into.scales.par_chunks_mut(grouping.count),
        );
        rows.into_par_iter().with_min_len(rows_per_task(inputs)).for_each(|(row, words, scales)| {
            vectorised!(self, |isa| quantise_row(isa, row, grouping, bytemuck::cast_slice_mut(words), scales));
        });
    }

    /// The number of lines that [`Self::pack`] gives.
    pub fn packed_lines(inputs: usize, outputs: usize) -> usize {
        outputs.div_ceil(LANES) * Grouping::new(inputs).panel_lines()
    }

    /// Lays out weights, a row for each output, as [`Self::multiply`] reads them. Every instruction
    /// set makes and reads the same bytes.
    pub fn pack(self, weights: &[f32], inputs: usize) -> Vec<Line> {
        let grouping = Grouping::new(inputs);
        let mut lines = bytemuck::zeroed_vec(Self::packed_lines(inputs, weights.len() / inputs));
        lines.par_chunks_mut(grouping.panel_lines()).zip(weights.par_chunks(LANES * inputs)).for_each(
            |(panel, rows)| {
                vectorised!(self, |isa| pack_panel(isa, rows, grouping, panel));
            },
        );
        lines
    }
}

#[inline(always)]
fn quantise_row<I: Isa>(isa: I, row: &[f32], grouping: Grouping, bytes: &mut [u8], scales: &mut [f32]) {
    let mut turned = [0.0; GROUP];
    for (group, scale) in grouping.groups().zip(scales) {
        let turned = rotate(isa, row, &group, &mut turned);
        let step = largest(turned) / 127.0;
        // The transform lengthens a vector by the root of its size, here and again in the weights.
        *scale = step / group.len() as f32;
        let (per_step, offset) = (reciprocal(step), if I::UNSIGNED { 128.0 } else { 0.0 });
        for (byte, value) in bytes[group].iter_mut().zip(turned) {
            *byte = round(*value * per_step, offset);
        }
    }
}

#[inline(always)]
fn pack_panel<I: Isa>(isa: I, rows: &[f32], grouping: Grouping, panel: &mut [Line]) {
    let (mut turned, mut bytes) = ([0.0; GROUP], [0_u8; GROUP]);
    let panel: &mut [[u32; LANES]] = bytemuck::cast_slice_mut(panel);
    for (lane, row) in rows.chunks(grouping.inputs).enumerate() {
        for (index, group) in grouping.groups().enumerate() {
            let turned = rotate(isa, row, &group, &mut turned);
            // Without VNNI, x86 adds two neighbouring products in 16 bits. If no two neighbouring
            // weights sum to more than 128, that cannot saturate, and it costs only half a bit.
            let pairs = turned.as_chunks::<2>().0.iter().map(|[a, b]| (a + b).abs().to_bits());
            let step = largest(turned).max(f32::from_bits(pairs.fold(0, u32::max))) / 127.0;
            let (per_step, bytes) = (reciprocal(step), &mut bytes[..group.len()]);
            bytes.iter_mut().zip(turned).for_each(|(byte, value)| *byte = round(*value * per_step, 0.0));

            let lines = &mut panel[group.start / 4 + HEADER_LINES * index..];
            lines[0][lane] = step.to_bits();
            // Cancels the 128 that unsigned activations carry.
            lines[1][lane] =
                (-128 * bytes.iter().map(|&byte| i32::from(byte.cast_signed())).sum::<i32>()).cast_unsigned();
            for (line, four) in lines[HEADER_LINES..].iter_mut().zip(bytes.as_chunks().0) {
                line[lane] = u32::from_ne_bytes(*four);
            }
        }
    }
}

/// One group of `row`, padded with zeros and turned, in the start of `turned`.
#[inline(always)]
fn rotate<'a, I: Isa>(isa: I, row: &[f32], group: &Range<usize>, turned: &'a mut [f32; GROUP]) -> &'a [f32] {
    let (turned, values) = (&mut turned[..group.len()], &row[group.start.min(row.len())..group.end.min(row.len())]);
    turned.iter_mut().zip(values).zip(&SIGNS).for_each(|((out, value), sign)| *out = value * sign);
    turned[values.len()..].fill(0.0);

    let blocks = turned.as_chunks_mut::<LANES>().0;
    for block in &mut *blocks {
        *block = butterfly::<I, 8>(isa, butterfly::<I, 4>(isa, butterfly::<I, 2>(isa, butterfly::<I, 1>(isa, *block))));
    }
    let mut span = 1;
    while span < blocks.len() {
        for low in (0..blocks.len()).filter(|block| block & span == 0) {
            let (a, b) = (blocks[low], blocks[low + span]);
            blocks[low] = std::array::from_fn(|lane| a[lane] + b[lane]);
            blocks[low + span] = std::array::from_fn(|lane| a[lane] - b[lane]);
        }
        span *= 2;
    }
    turned
}

/// Sums and differences of the lanes that are `SPAN` apart, in a form that becomes one shuffle.
#[inline(always)]
fn butterfly<I: Isa, const SPAN: usize>(isa: I, block: [f32; LANES]) -> [f32; LANES] {
    let mut result = [0.0; LANES];
    for lane in 0..LANES {
        result[lane] = isa.mul_add(block[lane], if lane & SPAN == 0 { 1.0 } else { -1.0 }, block[lane ^ SPAN]);
    }
    result
}

/// The largest magnitude. Compared as bits, a NaN wins, and so reaches the result instead of vanishing.
#[inline(always)]
fn largest(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().map(|value| value.abs().to_bits()).fold(0, u32::max))
}

#[inline(always)]
fn reciprocal(step: f32) -> f32 {
    if step >= f32::MIN_POSITIVE { step.recip() } else { 0.0 }
}

/// Adding 1.5 x 2^23 leaves the nearest whole number in a float's lowest bits.
#[inline(always)]
fn round(value: f32, offset: f32) -> u8 {
    (value + (12_582_912.0 + offset)).to_bits() as u8
}
