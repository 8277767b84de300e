//! How each rater's answers go with the others'.

use crate::statistics::Defined;
use crate::statistics::correlation::spearman;
use crate::study::ratings::{Rating, Ratings};

pub struct Concord {
    pub ratings: usize,
    /// Spearman's correlation with the mean of the others who count, averaged over the criteria. Pooling those would
    /// credit a rater for no more than knowing which criterion gets the higher marks.
    pub agreement: Defined,
}

pub fn concords(all: &Ratings) -> Vec<Concord> {
    let mut found = vec![(0, Vec::<Defined>::new()); all.raters.len()];
    for question in &all.questions {
        let mut ratings: Vec<&Rating> = question.ratings.iter().collect();
        ratings.sort_unstable_by_key(|rating| rating.unit);
        let mut pairs = vec![Vec::new(); all.raters.len()];
        for unit in ratings.chunk_by(|a, b| a.unit == b.unit) {
            let part = |rating: &Rating| if all.counts(rating.rater) { (rating.value, 1) } else { (0, 0) };
            let (sum, count) = unit.iter().map(|it| part(it)).fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1));
            for rating in unit {
                let (own, weight) = part(rating);
                found[rating.rater as usize].0 += 1;
                let others = (count > weight).then(|| f64::from(sum - own) / f64::from(count - weight));
                let sides = [1.0, -1.0].into_iter().take(1 + usize::from(all.compares));
                pairs[rating.rater as usize]
                    .extend(sides.filter_map(|side| Some((side * f64::from(rating.value), side * others?))));
            }
        }
        let agreement =
            |pairs: &[_]| if pairs.is_empty() { Err("nobody else rated the same") } else { spearman(pairs) };
        found.iter_mut().zip(pairs).for_each(|((_, each), pairs)| each.push(agreement(&pairs)));
    }
    let concord = |(ratings, each): (usize, Vec<Defined>)| Concord {
        ratings,
        agreement: crate::statistics::mean(each.iter().copied().flatten()).or_else(|why| *each.first().ok_or(why)?),
    };
    found.into_iter().map(concord).collect()
}
