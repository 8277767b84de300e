//! Counts in bins. The bins of whole numbers are the same for every set, so that two can be compared.

use serde::Serialize;

const EVEN_BINS: usize = 10;

#[derive(Debug, PartialEq, Serialize)]
pub struct Bin {
    /// It reaches up to the next bin's.
    pub from: f32,
    pub count: usize,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Histogram(pub Vec<Bin>);

impl Histogram {
    fn new(edges: impl Iterator<Item = f32>, values: impl Iterator<Item = f32>) -> Self {
        let mut bins: Vec<Bin> = edges.map(|from| Bin { from, count: 0 }).collect();
        for value in values {
            let place = bins.partition_point(|bin| bin.from <= value);
            bins[place.saturating_sub(1)].count += 1;
        }
        Self(bins)
    }

    pub fn of_captions(counts: impl Iterator<Item = usize>) -> Self {
        Self::new(
            [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].into_iter().map(|it| it as f32),
            counts.map(|it| it as f32),
        )
    }

    pub fn of_words(counts: impl Iterator<Item = usize>) -> Self {
        Self::new((0..=EVEN_BINS).map(|bin| (4 * bin + 1) as f32), counts.map(|it| it as f32))
    }

    /// Votes have a long tail, so they go in bins of 1, 3, 10, 30 and so on. Other scores go in even ones.
    pub fn of_scores(scores: &[f32], least: f32, most: f32) -> Self {
        let values = scores.iter().copied();
        if least >= 0.0 && most > 100.0 {
            let growing = (0..=EVEN_BINS as i32).map(|bin| 10_f32.powi(bin / 2) * if bin % 2 == 0 { 1.0 } else { 3.0 });
            return Self::new([0.0].into_iter().chain(growing.take_while(|edge| *edge <= most)), values);
        }
        let step = most / EVEN_BINS as f32 - least / EVEN_BINS as f32;
        Self::new((0..if step > 0.0 { EVEN_BINS } else { 1 }).map(|bin| least + step * bin as f32), values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_in_one_bin() {
        let used = |all: Histogram| {
            all.0.iter().filter(|bin| bin.count > 0).map(|bin| (bin.from, bin.count)).collect::<Vec<_>>()
        };
        assert_eq!(
            used(Histogram::of_words([1, 4, 5, 40, 41, 900].into_iter())),
            [(1.0, 2), (5.0, 1), (37.0, 1), (41.0, 2)]
        );
        assert_eq!(
            used(Histogram::of_scores(&[0.0, 29.0, 30.0, 5e8], 0.0, 5e8)),
            [(0.0, 1), (10.0, 1), (30.0, 1), (1e5, 1)]
        );
        assert_eq!(used(Histogram::of_scores(&[-5.0, 5.0], -5.0, 5.0)), [(-5.0, 1), (4.0, 1)]);
        assert_eq!(used(Histogram::of_scores(&[2.0, 2.0], 2.0, 2.0)), [(2.0, 2)]);
    }
}
