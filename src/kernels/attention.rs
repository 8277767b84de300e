//! Attention in f32. Scores exist for only a few rows at a time, never as a whole matrix.

use std::cell::RefCell;

use rayon::prelude::*;

use super::float::{fold_lanes, raise};
use super::isa::{Isa, vectorised};
use super::{Kernels, LANES};

/// Queries whose scores are held at once. A multiple of every tile's rows.
const BLOCK: usize = 24;

type Lanes = [f32; LANES];

thread_local! {
    static SCRATCH: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

/// How a row that holds queries, keys and values side by side divides into heads.
#[derive(Clone, Copy, Debug)]
pub struct Heads {
    pub queries: usize,
    /// The number of key heads, which is also that of value heads. It divides `queries`.
    pub keys: usize,
    pub size: usize,
}

impl Heads {
    pub fn scale(self) -> f32 {
        (self.size as f32).sqrt().recip()
    }

    /// The width of a row's queries, and so of attention's result.
    pub fn query_width(self) -> usize {
        self.queries * self.size
    }

    pub fn key_width(self) -> usize {
        self.keys * self.size
    }

    pub fn row_width(self) -> usize {
        self.query_width() + 2 * self.key_width()
    }

    fn key_head(self, query_head: usize) -> usize {
        query_head / (self.queries / self.keys)
    }

    /// The length of one head's keys, or values, once laid out in panels.
    fn panel_values(self, rows: usize) -> usize {
        rows.next_multiple_of(LANES) * self.size.next_multiple_of(LANES)
    }

    /// The room that [`Kernels::attention`] needs for its panels.
    pub fn workspace(self, rows: usize) -> usize {
        2 * self.keys * self.panel_values(rows)
    }
}

/// For each new row of a decoder pass, its rotation and the nodes that it sees.
pub struct Sight {
    /// The cosine and sine of each rotary angle.
    pub turns: Vec<[f32; 2]>,
    /// Row `r` sees `nodes[starts[r]..starts[r + 1]]`.
    pub starts: Vec<u32>,
    pub nodes: Vec<u32>,
}

impl Kernels {
    /// Every row attends to every row. `mean`, where given, receives the weights averaged over heads.
    pub fn attention(
        self,
        qkv: &[f32],
        heads: Heads,
        workspace: &mut [f32],
        result: &mut [f32],
        mean: Option<&mut [f32]>,
    ) {
        let rows = qkv.len() / heads.row_width();
        workspace.par_chunks_mut(2 * heads.panel_values(rows)).enumerate().for_each(|(head, panels)| {
            lay_out(qkv, heads, head, panels);
        });
        let panels = &*workspace;
        let mut means = mean.into_iter().flat_map(|mean| mean.chunks_mut(BLOCK * rows));
        let blocks = qkv.chunks(BLOCK * heads.row_width()).zip(result.chunks_mut(BLOCK * heads.query_width()));
        let blocks: Vec<_> = blocks.map(|(queries, result)| (queries, result, means.next())).collect();
        blocks.into_par_iter().with_max_len(1).for_each(|(queries, result, mean)| {
            SCRATCH.with_borrow_mut(|scratch| {
                vectorised!(self, |isa| attend_block(isa, queries, heads, rows, panels, scratch, result, mean));
            });
        });
    }

    /// Rotates the new keys and appends them and the values to `memory`, which has a row of both for
    /// each node. Then each row attends to the nodes in its sight.
    pub fn tree_attention(self, qkv: &[f32], heads: Heads, sight: &Sight, memory: &mut Vec<f32>, result: &mut [f32]) {
        let half = heads.size / 2;
        for (row, turns) in qkv.chunks(heads.row_width()).zip(sight.turns.chunks(half)) {
            let start = memory.len();
            memory.extend_from_slice(&row[heads.query_width()..]);
            memory[start..][..heads.key_width()].chunks_mut(heads.size).for_each(|key| turn(key, turns));
        }

        let memory = &*memory;
        let share = heads.query_width() / heads.keys;
        result.par_chunks_mut(share).enumerate().with_min_len(heads.keys.min(2)).for_each(|(task, result)| {
            let (row, head) = (task / heads.keys, task % heads.keys);
            let nodes = &sight.nodes[sight.starts[row] as usize..sight.starts[row + 1] as usize];
            result.copy_from_slice(&qkv[row * heads.row_width() + head * share..][..share]);
            SCRATCH.with_borrow_mut(|scratch| {
                let scores = room(scratch, nodes.len());
                for query in result.chunks_mut(heads.size) {
                    turn(query, &sight.turns[row * half..][..half]);
                    let memory = &memory[head * heads.size..];
                    // The usual head size keeps a whole query, and then a whole result, in registers.
                    vectorised!(self, |isa| match heads.size {
                        64 => attend_nodes::<_, 64>(isa, query, heads, nodes, memory, scores),
                        _ => attend_nodes::<_, 2>(isa, query, heads, nodes, memory, scores),
                    });
                }
            });
        });
    }
}

fn room(scratch: &mut Vec<f32>, length: usize) -> &mut [f32] {
    if scratch.len() < length {
        scratch.resize(length, 0.0);
    }
    &mut scratch[..length]
}

fn turn(head: &mut [f32], turns: &[[f32; 2]]) {
    let (low, high) = head.split_at_mut(turns.len());
    for ((low, high), [cos, sin]) in low.iter_mut().zip(high).zip(turns) {
        (*low, *high) = (*low * cos - *high * sin, *high * cos + *low * sin);
    }
}

/// Replaces `query` by its mix of the nodes' values. `SPAN` divides the head size.
#[inline(always)]
fn attend_nodes<I: Isa, const SPAN: usize>(
    isa: I,
    query: &mut [f32],
    heads: Heads,
    nodes: &[u32],
    memory: &[f32],
    scores: &mut [f32],
) {
    let (stride, scale) = (2 * heads.key_width(), heads.scale());
    let spans = query.as_chunks_mut::<SPAN>().0;
    scores.fill(0.0);
    for (index, span) in spans.iter().enumerate() {
        let span = *span;
        for (score, &node) in scores.iter_mut().zip(nodes) {
            let (key, mut lanes) = (&memory[node as usize * stride + index * SPAN..][..SPAN], [0.0; LANES]);
            for first in (0..SPAN).step_by(LANES) {
                for lane in 0..LANES.min(SPAN) {
                    lanes[lane] = isa.mul_add(span[first + lane], key[first + lane], lanes[lane]);
                }
            }
            *score += fold_lanes(lanes) * scale;
        }
    }
    let share = raise(isa, scores).recip();
    for (index, span) in spans.iter_mut().enumerate() {
        let mut mixed = [0.0; SPAN];
        for (&weight, &node) in scores.iter().zip(nodes) {
            let value = &memory[node as usize * stride + heads.key_width() + index * SPAN..][..SPAN];
            for at in 0..SPAN {
                mixed[at] = isa.mul_add(weight, value[at], mixed[at]);
            }
        }
        for at in 0..SPAN {
            span[at] = mixed[at] * share;
        }
    }
}

/// One head's keys as panels of sixteen rows, then its values as panels of sixteen channels.
fn lay_out(qkv: &[f32], heads: Heads, head: usize, panels: &mut [f32]) {
    let (rows, scale) = (qkv.len() / heads.row_width(), heads.scale());
    panels.fill(0.0);
    let (keys, values) = panels.split_at_mut(panels.len() / 2);
    for (index, row) in qkv.chunks(heads.row_width()).enumerate() {
        let row = &row[heads.query_width() + head * heads.size..];
        let panel = keys[index / LANES * heads.size * LANES..].as_chunks_mut::<LANES>().0;
        panel.iter_mut().zip(&row[..heads.size]).for_each(|(lanes, key)| lanes[index % LANES] = key * scale);
        for (panel, part) in row[heads.key_width()..][..heads.size].chunks(LANES).enumerate() {
            values[(panel * rows + index) * LANES..][..part.len()].copy_from_slice(part);
        }
    }
}

#[inline(always)]
#[expect(clippy::too_many_arguments, reason = "a struct would only repeat them")]
fn attend_block<I: Isa>(
    isa: I,
    queries: &[f32],
    heads: Heads,
    rows: usize,
    panels: &[f32],
    scratch: &mut Vec<f32>,
    result: &mut [f32],
    mut mean: Option<&mut [f32]>,
) {
    let (count, size) = (queries.len() / heads.row_width(), heads.size);
    // One spare line in each row keeps rows from competing for the same places in the cache.
    let (score_stride, mixed_stride) = (rows.next_multiple_of(LANES) + LANES, size.next_multiple_of(LANES));
    let (scores, rest) = room(scratch, BLOCK * (score_stride + mixed_stride + size)).split_at_mut(BLOCK * score_stride);
    let (mixed, own) = rest.split_at_mut(BLOCK * mixed_stride);
    own.fill(0.0);
    if let Some(mean) = &mut mean {
        mean.fill(0.0);
    }

    for head in 0..heads.queries {
        let length = heads.panel_values(rows);
        let (keys, values) = panels[2 * heads.key_head(head) * length..][..2 * length].split_at(length);
        for (own, row) in own.chunks_mut(size).zip(queries.chunks(heads.row_width())) {
            own.copy_from_slice(&row[head * size..][..size]);
        }
        product(isa, own, &keys.as_chunks().0[..rows.div_ceil(LANES) * size], size, scores);

        let mut shares = [0.0; BLOCK];
        for (row, share) in shares[..count].iter_mut().enumerate() {
            let weights = &mut scores[row * score_stride..][..rows];
            *share = raise(isa, weights).recip();
            if let Some(mean) = &mut mean {
                let part = *share / heads.queries as f32;
                for (sum, weight) in mean[row * rows..][..rows].iter_mut().zip(weights) {
                    *sum = isa.mul_add(*weight, part, *sum);
                }
            }
        }

        product(isa, scores, &values.as_chunks().0[..size.div_ceil(LANES) * rows], rows, mixed);
        for ((out, mixed), share) in result.chunks_mut(heads.query_width()).zip(mixed.chunks(mixed_stride)).zip(shares)
        {
            out[head * size..][..size].iter_mut().zip(mixed).for_each(|(out, value)| *out = value * share);
        }
    }
}

/// The first `depth` values of each of `left`'s [`BLOCK`] rows, times panels of `depth` lines each.
#[inline(always)]
fn product<I: Isa>(isa: I, left: &[f32], panels: &[Lanes], depth: usize, result: &mut [f32]) {
    for (index, panel) in panels.chunks(depth).enumerate() {
        if I::WIDE {
            tiles::<I, 12>(isa, left, panel, result, index * LANES);
        } else {
            tiles::<I, 6>(isa, left, panel, result, index * LANES);
        }
    }
}

#[inline(always)]
fn tiles<I: Isa, const ROWS: usize>(isa: I, left: &[f32], panel: &[Lanes], result: &mut [f32], column: usize) {
    let (left_stride, result_stride) = (left.len() / BLOCK, result.len() / BLOCK);
    for first in (0..BLOCK).step_by(ROWS) {
        let mut rows: [&[f32]; ROWS] = [&[]; ROWS];
        for (row, values) in rows.iter_mut().enumerate() {
            *values = &left[(first + row) * left_stride..][..panel.len()];
        }
        let mut sums = [[0.0; LANES]; ROWS];
        for at in 0..panel.len() {
            let line = panel[at];
            for row in 0..ROWS {
                let value = rows[row][at];
                for lane in 0..LANES {
                    sums[row][lane] = isa.mul_add(value, line[lane], sums[row][lane]);
                }
            }
        }
        for (row, sums) in sums.iter().enumerate() {
            result[(first + row) * result_stride + column..][..LANES].copy_from_slice(sums);
        }
    }
}
