//! How well each automatic score agrees with the people.

use crate::statistics::Defined;
use crate::statistics::correlation::spearman;
use crate::statistics::crossed::{Estimate, Observation};
use crate::study::Ratings;

pub struct Validity {
    pub score: String,
    pub source: String,
    pub criterion: usize,
    pub captions: usize,
    /// With the captions' mean ratings.
    pub spearman: Defined,
    /// Of the pairs of one picture's captions that the people rated unequally. A half is chance.
    pub in_order: Defined<Estimate>,
}

pub fn validities(all: &Ratings) -> Vec<Validity> {
    let mut found = Vec::new();
    let questions = all.questions.iter().filter(|_| !all.scores.is_empty());
    let means: Vec<_> = questions.map(|question| all.caption_means(question)).collect();
    for scores in all.scores.chunk_by(|a, b| a.name == b.name) {
        for (criterion, means) in means.iter().enumerate() {
            let both = scores.iter().filter_map(|it| Some((it.item, (it.value?, *means.get(&(it.item, it.system))?))));
            let both: Vec<(u32, (f64, f64))> = both.collect();
            let mut pairs = Vec::new();
            for picture in both.chunk_by(|a, b| a.0 == b.0) {
                for &(item, (score, mean)) in picture {
                    for (_, (other, _)) in picture.iter().filter(|(_, (_, other))| *other < mean) {
                        let value = if score == *other { 0.5 } else { f64::from(score > *other) };
                        pairs.push(Observation { item, rater: 0, value });
                    }
                }
            }
            found.push(Validity {
                score: scores[0].name.clone(),
                source: scores[0].source.clone(),
                criterion,
                captions: both.len(),
                spearman: spearman(&both.iter().map(|(_, pair)| *pair).collect::<Vec<_>>()),
                in_order: Estimate::of_mean(&pairs).or(Err("no picture has two captions that were rated unequally")),
            });
        }
    }
    found
}
