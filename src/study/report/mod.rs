//! Every figure of a study. `json`, `tables` and `figure` are the ways that it is given out.

mod criterion;
mod figure;
mod json;
mod raters;
mod scores;
mod tables;

use rayon::prelude::*;

use super::Ratings;
pub use criterion::Findings;
use raters::Concord;
use scores::Validity;
pub use tables::Topic;

pub struct Report {
    pub ratings: Ratings,
    /// For each criterion.
    pub findings: Vec<Findings>,
    /// For each rater.
    concords: Vec<Concord>,
    validities: Vec<Validity>,
}

impl Report {
    pub fn new(ratings: Ratings) -> Self {
        let findings = ratings.questions.par_iter().map(|question| Findings::new(&ratings, question)).collect();
        let (concords, validities) = rayon::join(|| raters::concords(&ratings), || scores::validities(&ratings));
        Self { ratings, findings, concords, validities }
    }

    /// How many ratings count.
    pub fn size(&self) -> usize {
        self.ratings.questions.iter().map(|question| self.ratings.counted(question).count()).sum()
    }

    /// What the reader should know before believing the figures.
    pub fn notes(&self) -> Vec<String> {
        let (raters, mut notes) = (&self.ratings.raters, self.ratings.notes.clone());
        let left_out: Vec<&str> = raters.iter().filter(|rater| rater.left_out).map(|rater| &*rater.name).collect();
        notes.extend((!left_out.is_empty()).then(|| format!("left out: {}", left_out.join(", "))));
        let active =
            raters.iter().zip(&self.concords).filter(|(rater, own)| !rater.left_out && own.ratings > 0).count();
        notes.extend(
            (active == 1).then(|| "with one rater, the intervals and tests hold for that rater alone".to_owned()),
        );
        let counted = raters.iter().filter(|rater| !rater.left_out).filter_map(|rater| rater.conduct.as_ref());
        if let open @ 1.. = counted.map(|own| own.pages - own.rated - own.skipped).sum() {
            notes.push(format!("the raters have {} still to rate", crate::files::count(open, "item")));
        }
        notes
    }
}
