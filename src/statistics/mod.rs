//! The statistics of a rating study. `docs/rating.md` gives the formulas.

pub mod agreement;
pub mod correlation;
pub mod crossed;
pub mod strength;
#[cfg(test)]
mod tests;

/// A figure, or why the data gives none.
pub type Defined<T = f64> = Result<T, &'static str>;

pub const NO_RATINGS: &str = "there are no ratings";
pub const NO_VARIANCE: &str = "the ratings do not vary";

pub fn mean(values: impl IntoIterator<Item = f64>) -> Defined {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count)).ok_or(NO_RATINGS)
}

pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    Some((values.get(values.len().checked_sub(1)? / 2)? + values[values.len() / 2]) / 2.0)
}

/// Holm's correction of each p-value for the number of them.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|a, b| p_values[*a].total_cmp(&p_values[*b]));
    let (mut corrected, mut highest) = (vec![0.0; order.len()], 0.0_f64);
    for (rank, place) in order.into_iter().enumerate() {
        highest = highest.max(p_values[place] * (p_values.len() - rank) as f64);
        corrected[place] = highest.min(1.0);
    }
    corrected
}
