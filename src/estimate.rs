//! A mean, with how sure it is.

use std::fmt;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

const RESAMPLES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Mean {
    pub mean: f32,
    /// 95%, by bootstrap. One value has none.
    pub interval: Option<[f32; 2]>,
}

impl Mean {
    pub fn of(values: &[f32]) -> Self {
        Self::of_groups(&values.iter().map(|value| (*value, 1)).collect::<Vec<_>>())
    }

    /// Each group is a sum and a count of values that are not independent, and is resampled whole.
    pub fn of_groups(groups: &[(f32, usize)]) -> Self {
        let mean = |groups: &mut dyn Iterator<Item = (f32, usize)>| {
            let (sum, count) = groups.fold((0.0, 0), |(sum, all), (part, count)| (sum + f64::from(part), all + count));
            (sum / count.max(1) as f64) as f32
        };
        let interval = (groups.len() > 1).then(|| {
            let mut random = ChaCha8Rng::seed_from_u64(0);
            let resample = |_| mean(&mut groups.iter().map(|_| groups[random.random_range(0..groups.len())]));
            let mut means: Vec<f32> = (0..RESAMPLES).map(resample).collect();
            means.sort_by(f32::total_cmp);
            [means[RESAMPLES / 40], means[RESAMPLES - 1 - RESAMPLES / 40]]
        });
        Self { mean: mean(&mut groups.iter().copied()), interval }
    }
}

/// Takes a precision, as a number does.
impl fmt::Display for Mean {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let digits = out.precision().unwrap_or(2);
        write!(out, "{:.digits$}", self.mean)?;
        self.interval.map_or(Ok(()), |[low, high]| write!(out, " ({low:.digits$} to {high:.digits$})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_near_the_textbook_s_and_widens_for_groups() {
        let values: Vec<f32> = (0..400).map(|at| (at % 2) as f32).collect();
        let Mean { mean, interval: Some([low, high]) } = Mean::of(&values) else { panic!() };
        assert!(mean == 0.5 && ((high - low) / 2.0 - 1.96 * 0.5 / 20.0).abs() < 0.006);
        assert_eq!(Mean::of_groups(&[(0.0, 200), (200.0, 200)]).to_string(), "0.50 (0.00 to 1.00)");
        assert_eq!(format!("{:.1}", Mean::of(&[3.0])), "3.0");
    }
}
