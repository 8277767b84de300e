//! Intervals and paired tests, by drawing pictures with replacement.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::{Metric, Tally, sum};

const RESAMPLES: u64 = 1000;

/// The metric on each resample of `pictures`. Lists of one length are resampled alike, which is what pairs them.
fn resampled(metric: Metric, pictures: &[Tally]) -> Vec<Option<f64>> {
    let resample = |seed| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        metric.value(&sum(pictures.iter().map(|_| &pictures[random.random_range(0..pictures.len())])))
    };
    (0..if pictures.len() > 1 { RESAMPLES } else { 0 }).into_par_iter().map(resample).collect()
}

/// 95%.
pub fn interval(metric: Metric, pictures: &[Tally]) -> Option<[f64; 2]> {
    let mut values: Vec<f64> = resampled(metric, pictures).into_iter().flatten().collect();
    values.sort_by(f64::total_cmp);
    let tail = values.len() / 40;
    Some([*values.get(tail)?, values[values.len() - 1 - tail]])
}

/// `first` less `second`, which are of the same pictures, and its two-sided p-value.
pub fn compare(metric: Metric, first: &[Tally], second: &[Tally]) -> Option<(f64, f64)> {
    let pairs = resampled(metric, first).into_iter().zip(resampled(metric, second));
    let gaps: Vec<f64> = pairs.filter_map(|(first, second)| Some(first? - second?)).collect();
    gaps.first()?;
    let rarer = [-1.0, 1.0].map(|side| gaps.iter().filter(|gap| side * **gap >= 0.0).count()).into_iter().min()?;
    let p = 2.0 * (rarer + 1) as f64 / (gaps.len() + 1) as f64;
    let sums = [sum(first), sum(second)];
    // With no right n-gram on either side, BLEU's guard is all that differs.
    let is_void = matches!(metric, Metric::Bleu(length) if sums.iter().all(|sum| sum[length - 1] == 0.0));
    // A few pictures all favour one side by chance this often, though every resample of them agrees.
    let least = if is_void { 1.0 } else { 2.0_f64.powf(1.0 - first.len() as f64) };
    Some((metric.value(&sums[0])? - metric.value(&sums[1])?, p.clamp(least, 1.0)))
}
