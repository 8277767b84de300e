//! The overlap of predicted captions with references, on pycocoevalcap's scale. `docs/evaluating.md` defines each metric.
//!
//! A metric gives each prediction a [`Tally`], and a set's figure comes from their sum. So a bootstrap only adds.

pub mod bootstrap;
pub mod meteor;
mod ngrams;
pub mod official;
#[cfg(test)]
mod tests;
pub mod tokens;

use rayon::prelude::*;

use crate::score::Measure;

pub type Words = Vec<String>;
pub type Tally = [f64; 10];

#[derive(Clone)]
pub struct Case {
    pub prediction: Words,
    /// Never empty.
    pub references: Vec<Words>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    /// Up to n-grams of this length.
    Bleu(usize),
    Rouge(usize),
    RougeL,
    Meteor,
    CiderD,
    Spice,
    Score(Measure),
}

/// For a metric that is a mean.
pub fn one(value: Option<f64>) -> Tally {
    tally(&value.map_or([0.0; 2], |value| [value, 1.0]))
}

fn tally(parts: &[f64]) -> Tally {
    std::array::from_fn(|place| parts.get(place).copied().unwrap_or(0.0))
}

pub fn sum<'a>(tallies: impl IntoIterator<Item = &'a Tally>) -> Tally {
    tallies.into_iter().fold(Tally::default(), |sum, part| std::array::from_fn(|place| sum[place] + part[place]))
}

impl Metric {
    /// In JSON.
    pub fn key(self) -> String {
        match self {
            Self::Bleu(_) | Self::Rouge(_) => self.label().to_lowercase().replace('-', ""),
            _ => self.label().to_lowercase().replace('-', "_"),
        }
    }

    pub fn label(self) -> String {
        match self {
            Self::Bleu(length) => format!("BLEU-{length}"),
            Self::Rouge(length) => format!("ROUGE-{length}"),
            Self::RougeL => "ROUGE-L".to_owned(),
            Self::Meteor => "METEOR".to_owned(),
            Self::CiderD => "CIDEr-D".to_owned(),
            Self::Spice => "SPICE".to_owned(),
            Self::Score(measure) => measure.name()[..1].to_uppercase() + &measure.name()[1..],
        }
    }

    /// `None` for a mean of nothing.
    pub fn value(self, sum: &Tally) -> Option<f64> {
        match self {
            Self::Bleu(length) => Some(ngrams::bleu(sum, length)),
            Self::Meteor => Some(meteor::value(sum)),
            _ => (sum[1] > 0.0).then(|| sum[0] / sum[1]),
        }
    }
}

/// Each metric that needs nothing but the words, with a tally for each case. `spaced` are the cases for ROUGE-L.
pub fn overlaps(cases: &[Case], spaced: &[Case]) -> Vec<(Metric, Vec<Tally>)> {
    let each = |measure: &(dyn Fn(&Case) -> Tally + Sync)| cases.par_iter().map(measure).collect::<Vec<_>>();
    let clipped = each(&ngrams::bleu_tally);
    let bleus = (1..=ngrams::LONGEST).map(|length| (Metric::Bleu(length), clipped.clone()));
    let rouges = [1, 2].map(|length| (Metric::Rouge(length), each(&|case| one(Some(ngrams::rouge_n(case, length))))));
    let rest = [
        (Metric::RougeL, spaced.par_iter().map(|case| one(Some(ngrams::rouge_l(case)))).collect()),
        (Metric::Meteor, each(&meteor::native)),
        (Metric::CiderD, cider_d(cases)),
    ];
    bleus.chain(rouges).chain(rest).collect()
}

pub fn cider_d(cases: &[Case]) -> Vec<Tally> {
    let rarity = ngrams::Rarity::of(cases);
    cases.par_iter().map(|case| one(Some(rarity.cider_d(case)))).collect()
}
