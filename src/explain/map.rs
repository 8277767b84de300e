//! Values over a picture.

use serde::Serialize;

/// Values on a grid that covers the whole picture, row by row, as computed and not rescaled.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Map {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

impl Map {
    pub fn square(values: Vec<f32>) -> Self {
        let side = values.len().isqrt();
        Self { width: side, height: side, values }
    }

    pub fn peak(&self) -> f32 {
        self.values.iter().copied().fold(0.0, f32::max)
    }

    /// The value of the cell at a point, whose coordinates run from 0 to 1.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        let cell = |fraction: f32, count: usize| ((fraction * count as f32) as usize).min(count - 1);
        self.values[cell(y, self.height) * self.width + cell(x, self.width)]
    }

    /// On a square grid of `side`, each cell the mean of what it covers.
    pub fn resampled(&self, side: usize) -> Self {
        // The part of the new cell `to` that the old cell `from` covers, along an axis of `count` old cells.
        let share = |to: usize, from: usize, count: usize| {
            ((to + 1) * count).min((from + 1) * side).saturating_sub((to * count).max(from * side)) as f32
                / count as f32
        };
        let under = |to: usize, count: usize| to * count / side..((to + 1) * count).div_ceil(side);
        let cell = |at: usize| {
            let (x, y) = (at % side, at / side);
            let row = |from: usize| -> f32 {
                under(x, self.width).map(|it| share(x, it, self.width) * self.values[from * self.width + it]).sum()
            };
            under(y, self.height).map(|from| share(y, from, self.height) * row(from)).sum()
        };
        Self::square((0..side * side).map(cell).collect())
    }

    pub fn scaled(mut self, factor: f32) -> Self {
        self.values.iter_mut().for_each(|value| *value *= factor);
        self
    }

    /// On the finest of their grids. With none, it is one empty cell.
    pub fn sum<'a>(maps: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let side = maps.clone().map(|map| map.width).max().unwrap_or(1);
        let mut sum = vec![0.0; side * side];
        maps.for_each(|map| sum.iter_mut().zip(map.resampled(side).values).for_each(|(sum, value)| *sum += value));
        Self::square(sum)
    }

    /// This less `other`, once the positive part of each has a mean of 1. Methods have units of their own.
    pub fn difference(&self, other: &Self) -> Self {
        let levelled = |map: &Self, sign: f32| {
            let positive = Self { values: map.values.iter().map(|value| value.max(0.0)).collect(), ..*map };
            let mean = positive.values.iter().sum::<f32>() / map.values.len() as f32;
            positive.scaled(if mean > 0.0 { sign / mean } else { 0.0 })
        };
        Self::sum([levelled(self, 1.0), levelled(other, -1.0)].iter())
    }

    /// Pearson's, on the finer grid. It is not defined if either map is flat.
    pub fn correlation(&self, other: &Self) -> Option<f32> {
        let [a, b] = [self, other].map(|map| {
            let values: Vec<f64> =
                map.resampled(self.width.max(other.width)).values.into_iter().map(f64::from).collect();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            values.into_iter().map(|value| value - mean).collect::<Vec<_>>()
        });
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let is_flat = |map: &Self| map.values.iter().all(|value| *value == map.values[0]);
        (!is_flat(self) && !is_flat(other)).then(|| (dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()) as f32)
    }

    /// Why there is nothing to see, if so.
    pub fn emptiness(&self) -> Option<&'static str> {
        match (self.peak() > 0.0, self.values.iter().all(|value| *value == 0.0)) {
            (true, _) => None,
            (false, true) => Some("This map is zero everywhere."),
            (false, false) => Some("No part of the picture counts in favour: this map is nowhere above zero."),
        }
    }
}

/// Two significant digits.
pub fn rounded(value: f32) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if size < 1e-4 => format!("{value:.1e}"),
        size => format!("{value:.*}", (1.0 - size.log10().floor()).max(0.0) as usize),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resampling_keeps_places_and_the_mean() {
        let map = Map::square(vec![0.0, 9.0, 0.0, 0.0]);
        assert_eq!(map.resampled(3).values, [0.0, 4.5, 9.0, 0.0, 2.25, 4.5, 0.0, 0.0, 0.0]);
        assert_eq!((map.resampled(8).resampled(2), map.resampled(1).values), (map, vec![2.25]));
    }

    #[test]
    fn maps_are_compared_whatever_their_units_and_grids() {
        let (map, other) = (Map::square(vec![1.0, 0.0, 0.0, 0.0]), Map::square(vec![0.0, 0.0, 0.0, 500.0]));
        assert_eq!(map.difference(&other).values, [4.0, 0.0, 0.0, -4.0]);
        assert!(
            map.difference(&map.resampled(4).scaled(8.0)).emptiness().is_some_and(|it| it.contains("zero everywhere"))
        );
        assert_eq!(
            (map.correlation(&map.resampled(4)), map.correlation(&Map::square(vec![2.0; 4]))),
            (Some(1.0), None)
        );
    }
}
