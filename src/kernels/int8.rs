//! The matrix product on bytes. Within a group the sums are exact, so every instruction set with a
//! fused multiply-add gives the same bits.

use std::ops::Range;

use rayon::prelude::*;

use super::isa::{Isa, vectorised};
use super::quantise::{HEADER_LINES, QuantisedRows};
use super::{Kernels, LANES, Line};

/// Rows that are multiplied by a panel while it is in the nearest cache.
const BLOCK_ROWS: usize = 96;
const TASKS_PER_THREAD: usize = 4;

/// `x` times the transpose of the packed weights, plus the bias.
pub struct Product<'a> {
    pub x: &'a QuantisedRows,
    pub weights: &'a [Line],
    pub bias: Option<&'a [f32]>,
    pub outputs: usize,
}

impl Product<'_> {
    fn columns(&self, panel: usize) -> Range<usize> {
        panel * LANES..self.outputs.min((panel + 1) * LANES)
    }

    /// What each of a panel's outputs starts from.
    #[inline(always)]
    pub(super) fn start(&self, panel: usize) -> [f32; LANES] {
        let (columns, mut start) = (self.columns(panel), [0.0; LANES]);
        if let Some(bias) = self.bias {
            start[..columns.len()].copy_from_slice(&bias[columns]);
        }
        start
    }
}

/// The result, of which each task writes a rectangle of its own.
pub(super) struct Shared(*mut f32);

// SAFETY: tasks write disjoint elements, and nothing reads until all have finished.
unsafe impl Sync for Shared {}

impl Kernels {
    pub fn multiply(self, product: &Product, result: &mut [f32]) {
        let grouping = product.x.grouping;
        let (rows, panels) = (product.x.scales.len() / grouping.count, product.outputs.div_ceil(LANES));
        assert_eq!(result.len(), rows * product.outputs);
        assert_eq!(product.weights.len(), panels * grouping.panel_lines());

        let blocks = rows.div_ceil(BLOCK_ROWS);
        // Whole multiples of the threads, so that none is left with the last task alone.
        let strips = (rayon::current_num_threads() * if blocks > 2 { 1 } else { TASKS_PER_THREAD }).min(panels);
        let result = &Shared(result.as_mut_ptr());
        (0..blocks * strips).into_par_iter().with_max_len(1).for_each(|task| {
            let (strip, block) = (task / blocks, task % blocks);
            let rows = block * BLOCK_ROWS..rows.min((block + 1) * BLOCK_ROWS);
            let panels = strip * panels / strips..(strip + 1) * panels / strips;
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            if let (Self::Amx(amx), super::amx::FEWEST_ROWS..) = (self, rows.len()) {
                return amx.rectangle(product, rows, panels, result);
            }
            vectorised!(self, |isa| rectangle(isa, product, rows, panels, result));
        });
    }
}

#[inline(always)]
fn rectangle<I: Isa>(isa: I, product: &Product, rows: Range<usize>, panels: Range<usize>, result: &Shared) {
    let (lines, most_rows) = (product.x.grouping.panel_lines(), if I::WIDE { 8 } else { 4 });
    // With few rows the weights come from memory as fast as they are used. So each tile fetches its
    // share of the next panel while it works on this one.
    let pace = size_of::<Line>().div_ceil(rows.len().div_ceil(most_rows));
    for index in panels {
        let panel = &product.weights[index * lines..][..lines];
        let mut tile = Tile { x: product.x, panel, start: product.start(index), ahead: panel.as_ptr_range().end, pace };

        let mut row = rows.start;
        while row < rows.end {
            let place = Place::new(product, result, row, index);
            row += match (rows.end - row).min(most_rows) {
                8 => place.write(&tile.compute::<I, 8>(isa, row)),
                4.. => place.write(&tile.compute::<I, 4>(isa, row)),
                3 => place.write(&tile.compute::<I, 3>(isa, row)),
                2 => place.write(&tile.compute::<I, 2>(isa, row)),
                _ => place.write(&tile.compute::<I, 1>(isa, row)),
            };
        }
    }
}

struct Tile<'a> {
    x: &'a QuantisedRows,
    panel: &'a [Line],
    start: [f32; LANES],
    /// The next address to prefetch, and the bytes that it moves for each line used.
    ahead: *const Line,
    pace: usize,
}

impl Tile<'_> {
    /// `ROWS` rows from `first` on, by the panel's sixteen outputs.
    #[inline(always)]
    fn compute<I: Isa, const ROWS: usize>(&mut self, isa: I, first: usize) -> [[f32; LANES]; ROWS] {
        let grouping = self.x.grouping;
        let mut totals = [self.start; ROWS];
        let mut ahead = self.ahead;
        for (index, group) in grouping.groups().enumerate() {
            let (from, count) = (group.start / 4, group.len() / 4);
            let (header, lines) =
                self.panel[from + HEADER_LINES * index..][..HEADER_LINES + count].split_at(HEADER_LINES);
            let mut words: [&[u32]; ROWS] = [&[]; ROWS];
            for (row, words) in words.iter_mut().enumerate() {
                *words = &self.x.words[(first + row) * (grouping.padded / 4) + from..][..lines.len()];
            }

            let mut sums = [isa.sums(if I::UNSIGNED { bytemuck::cast(header[1]) } else { [0; LANES] }); ROWS];
            for at in 0..lines.len() {
                isa.prefetch(ahead);
                ahead = ahead.wrapping_byte_add(self.pace);
                let weights = isa.weights(&lines[at]);
                for row in 0..ROWS {
                    sums[row] = isa.dot(sums[row], words[row][at], weights);
                }
            }

            let steps: [f32; LANES] = bytemuck::cast(header[0]);
            for row in 0..ROWS {
                let (sums, scale) = (isa.values(sums[row]), self.x.scales[(first + row) * grouping.count + index]);
                for lane in 0..LANES {
                    totals[row][lane] = isa.mul_add(sums[lane] as f32, steps[lane] * scale, totals[row][lane]);
                }
            }
        }
        self.ahead = ahead;
        totals
    }
}

pub(super) struct Place<'a> {
    result: &'a Shared,
    first: usize,
    stride: usize,
    columns: usize,
}

impl<'a> Place<'a> {
    #[inline(always)]
    pub(super) fn new(product: &Product, result: &'a Shared, row: usize, panel: usize) -> Self {
        let columns = product.columns(panel);
        Self { result, first: row * product.outputs + columns.start, stride: product.outputs, columns: columns.len() }
    }

    /// Returns the number of rows written.
    #[inline(always)]
    pub(super) fn write(&self, totals: &[[f32; LANES]]) -> usize {
        for (row, totals) in totals.iter().enumerate() {
            // SAFETY: `multiply` checked the result's size, and these rows and columns are this task's.
            let target = unsafe {
                std::slice::from_raw_parts_mut(self.result.0.add(self.first + row * self.stride), self.columns)
            };
            match target.first_chunk_mut() {
                Some(whole) => *whole = *totals,
                None => target.copy_from_slice(&totals[..self.columns]),
            }
        }
        totals.len()
    }
}
