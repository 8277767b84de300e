//! How far raters agree. A unit is one thing that was rated, given as its count of ratings at each point of the scale.

use super::{Defined, NO_RATINGS, NO_VARIANCE};

fn total(unit: &[u32]) -> f64 {
    unit.iter().sum::<u32>().into()
}

/// Of each point, over `units`. Fails unless two points were used.
fn margins(units: &[&Vec<u32>]) -> Defined<Vec<f64>> {
    let points = units.first().ok_or("nothing was rated by two raters")?.len();
    let margins: Vec<f64> = (0..points).map(|point| units.iter().map(|unit| f64::from(unit[point])).sum()).collect();
    if margins.iter().filter(|count| **count > 0.0).count() < 2 { Err(NO_VARIANCE) } else { Ok(margins) }
}

/// Kappa needs the same number of ratings for all. It is the highest that a tenth of the units have, so that a few
/// answers from one more rater do not leave only those few.
pub fn complete(units: &[Vec<u32>]) -> Vec<&Vec<u32>> {
    let mut sizes: Vec<f64> = units.iter().map(|unit| total(unit)).filter(|size| *size >= 2.0).collect();
    sizes.sort_unstable_by(|a, b| b.total_cmp(a));
    let groups = || sizes.chunk_by(|a, b| a == b);
    let usual = groups().find(|same| 10 * same.len() >= sizes.len()).or_else(|| groups().max_by_key(|same| same.len()));
    units.iter().filter(|unit| usual.is_some_and(|same| total(unit) == same[0])).collect()
}

/// Over the [`complete`] units.
pub fn fleiss_kappa(units: &[Vec<u32>]) -> Defined {
    let (all, units) = (units.first().map(|_| units.len()).ok_or(NO_RATINGS)?, complete(units));
    if units.len() == 1 && all > 1 {
        return Err("ratings are missing, so that only one caption has them all");
    }
    let margins = margins(&units)?;
    let (raters, ratings) = (total(units[0]), margins.iter().sum::<f64>());
    let agreeing: f64 = units.iter().copied().flatten().map(|&count| f64::from(count) * (f64::from(count) - 1.0)).sum();
    let by_chance: f64 = margins.iter().map(|count| (count / ratings).powi(2)).sum();
    Ok((agreeing / (ratings * (raters - 1.0)) - by_chance) / (1.0 - by_chance))
}

/// With the ordinal distance, over every unit that has two ratings.
pub fn krippendorff_alpha(units: &[Vec<u32>]) -> Defined {
    units.first().ok_or(NO_RATINGS)?;
    let units: Vec<_> = units.iter().filter(|unit| total(unit) >= 2.0).collect();
    let margins = margins(&units)?;
    // The ordinal distance of two points is that of their middle ranks among all the ratings.
    let below = |point: usize| margins[..point].iter().sum::<f64>();
    let ranks: Vec<f64> = (0..margins.len()).map(|point| below(point) + margins[point] / 2.0).collect();
    let spread = |count: &dyn Fn(usize) -> f64| {
        let weighted = || ranks.iter().enumerate().map(|(point, rank)| (count(point), rank));
        let size: f64 = weighted().map(|(count, _)| count).sum();
        let centre = weighted().map(|(count, rank)| count * rank).sum::<f64>() / size;
        weighted().map(|(count, rank)| count * (rank - centre).powi(2)).sum::<f64>() * size / (size - 1.0)
    };
    let observed: f64 = units.iter().map(|unit| spread(&|point| unit[point].into())).sum();
    Ok(1.0 - observed / spread(&|point| margins[point]))
}
