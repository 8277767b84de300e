//! Attention rollout (Abnar and Zuidema, 2020) through the vision tower.

use std::ops::Range;

use super::Map;
use crate::nn::siglip::{Fusion, LayerTrace};

/// A patch whose vector is this many times the median length, after any layer, is a sink: the tower
/// parks attention there whatever the patch shows.
const SINK_NORM: f32 = 3.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub layers: Range<usize>,
    pub fusion: Fusion,
    pub keep_sinks: bool,
    /// Whether to smooth the map and take its median away.
    pub smooth: bool,
}

impl Plan {
    /// `layers` are all of the tower's, with their heads fused as planned.
    pub fn roll(&self, layers: &[LayerTrace]) -> Map {
        let mut keep = vec![1.0; layers.first().map_or(0, |layer| layer.norms.len())];
        for layer in layers.iter().filter(|_| !self.keep_sinks) {
            let limit = SINK_NORM * median(&layer.norms);
            keep.iter_mut().zip(&layer.norms).filter(|(_, norm)| **norm > limit).for_each(|(keep, _)| *keep = 0.0);
        }
        let mut map = Map::square(flow(&layers[self.layers.clone()], &keep));
        if self.smooth {
            map = smoothed(&map);
            let floor = median(&map.values);
            map.values.iter_mut().for_each(|value| *value = (*value - floor).max(0.0));
        }
        map
    }
}

/// The mean kept row of the product of the layers' `(attention + identity) / 2`, with the other
/// patches cut out. Carrying one row backwards avoids multiplying whole matrices.
fn flow(layers: &[LayerTrace], keep: &[f32]) -> Vec<f32> {
    let kept = keep.iter().sum::<f32>().max(1.0);
    let mut flow: Vec<f32> = keep.iter().map(|one| one / kept).collect();
    for layer in layers.iter().rev() {
        let mut drawn = vec![0.0; keep.len()];
        for (row, share) in layer.attention.chunks(keep.len()).zip(&flow) {
            let total: f32 = row.iter().zip(keep).map(|(weight, one)| weight * one).sum();
            let scale = if total > 0.0 { share / total } else { 0.0 };
            drawn.iter_mut().zip(row).for_each(|(sum, weight)| *sum += scale * weight);
        }
        flow = flow.iter().zip(drawn).zip(keep).map(|((own, drawn), one)| (own + drawn * one) / 2.0).collect();
    }
    flow
}

/// The mean of each cell and its neighbours.
fn smoothed(map: &Map) -> Map {
    let around = |at: usize, count: usize| at.saturating_sub(1)..(at + 2).min(count);
    let mean = |cell: usize| {
        let (rows, columns) = (around(cell / map.width, map.height), around(cell % map.width, map.width));
        let count = rows.len() * columns.len();
        rows.flat_map(|row| &map.values[row * map.width..][columns.clone()]).sum::<f32>() / count as f32
    };
    Map { values: (0..map.values.len()).map(mean).collect(), ..*map }
}

/// The lower of the two middle values, as in PyTorch.
fn median(values: &[f32]) -> f32 {
    *values.to_vec().select_nth_unstable_by((values.len() - 1) / 2, f32::total_cmp).1
}
