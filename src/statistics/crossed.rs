//! Intervals and tests for which both the items and the raters are samples. Ratings of one item are alike, and so are
//! those of one rater, so the variance is clustered both ways.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{Defined, NO_VARIANCE, mean};

/// Rounding leaves this much of a variance that is really nothing.
const LEAST_VARIANCE: f64 = 1e-20;

#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub item: u32,
    pub rater: u32,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// The standard error, and its degrees of freedom.
    pub error: Defined<(f64, f64)>,
}

impl Estimate {
    /// Each of `influences` is how far its observation moved `value`. They add up to nothing.
    pub fn new(value: f64, influences: Vec<Observation>) -> Self {
        Self { value, error: standard_error(influences) }
    }

    pub fn of_mean(observations: &[Observation]) -> Defined<Self> {
        let (value, influences) = pulls(observations, 1.0)?;
        Ok(Self::new(value, influences))
    }

    /// What the two sides have in common, in an item or a rater, cancels, so it is a paired comparison.
    pub fn of_difference(first: &[Observation], second: &[Observation]) -> Defined<Self> {
        let ((first, up), (second, down)) = (pulls(first, 1.0)?, pulls(second, -1.0)?);
        Ok(Self::new(first - second, [up, down].concat()))
    }

    fn distribution(&self) -> Defined<(f64, StudentsT)> {
        let (error, freedom) = self.error?;
        Ok((error, StudentsT::new(0.0, 1.0, freedom).map_err(|_| NO_VARIANCE)?))
    }

    /// 95%.
    pub fn interval(&self) -> Defined<[f64; 2]> {
        let (error, distribution) = self.distribution()?;
        let reach = error * distribution.inverse_cdf(0.975);
        Ok([self.value - reach, self.value + reach])
    }

    /// Two-sided, against a value of 0.
    pub fn p_value(&self) -> Defined {
        let (error, distribution) = self.distribution()?;
        Ok(2.0 * distribution.sf(self.value.abs() / error))
    }
}

/// The mean, and each observation's influence on it, times `sign`.
fn pulls(observations: &[Observation], sign: f64) -> Defined<(f64, Vec<Observation>)> {
    let (centre, weight) = (mean(observations.iter().map(|one| one.value))?, sign / observations.len() as f64);
    Ok((centre, observations.iter().map(|one| Observation { value: (one.value - centre) * weight, ..*one }).collect()))
}

/// The variance when each group that `key` makes is one draw, and its degrees of freedom.
fn clustered<K: Ord>(influences: &mut [Observation], key: impl Fn(&Observation) -> K) -> (f64, f64) {
    influences.sort_by_key(&key);
    let sums = influences.chunk_by(|a, b| key(a) == key(b)).map(|group| group.iter().map(|one| one.value).sum::<f64>());
    let (squares, groups) = sums.fold((0.0, 0.0), |(squares, groups), sum| (squares + sum * sum, groups + 1.0));
    (if groups > 1.0 { squares * groups / (groups - 1.0) } else { 0.0 }, groups - 1.0)
}

fn standard_error(mut influences: Vec<Observation>) -> Defined<(f64, f64)> {
    let (by_both, _) = clustered(&mut influences, |one| (one.item, one.rater));
    let (by_item, item_freedom) = clustered(&mut influences, |one| one.item);
    let (by_rater, rater_freedom) = clustered(&mut influences, |one| one.rater);
    if item_freedom < 1.0 {
        return Err("only one picture was rated");
    }
    // The sum can fall under either part by chance, which the true variance cannot.
    let variance = (by_item + by_rater - by_both).max(by_item).max(by_rater);
    if variance < LEAST_VARIANCE {
        return Err(NO_VARIANCE);
    }
    let doubt = by_item.powi(2) / item_freedom + by_rater.powi(2) / rater_freedom.max(1.0);
    Ok((variance.sqrt(), (variance.powi(2) / doubt).clamp(1.0, item_freedom.max(rater_freedom))))
}
