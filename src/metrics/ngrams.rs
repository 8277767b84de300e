//! BLEU (Papineni et al., 2002), ROUGE (Lin, 2004) and CIDEr-D (Vedantam et al., 2015), with the constants of COCO's evaluation.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Case, Tally, Words};

pub const LONGEST: usize = 4;
/// How much more ROUGE-L weighs recall than precision.
const BETA: f64 = 1.2;
/// Of CIDEr-D's penalty on a difference in length, in words.
const SIGMA: f64 = 6.0;

/// Ordered, so that sums over it are the same in every run.
type Counts<'a> = BTreeMap<&'a [String], f64>;

fn counts(words: &[String], length: usize) -> Counts<'_> {
    let mut counts = Counts::new();
    words.windows(length).for_each(|gram| *counts.entry(gram).or_default() += 1.0);
    counts
}

fn count_in(counts: &Counts, gram: &[String]) -> f64 {
    counts.get(gram).copied().unwrap_or(0.0)
}

/// The n-grams that are right for each length, then all of them, then the prediction's length and the nearest reference's.
pub fn bleu_tally(Case { prediction, references }: &Case) -> Tally {
    let mut tally = Tally::default();
    for length in 1..=LONGEST {
        let theirs: Vec<_> = references.iter().map(|reference| counts(reference, length)).collect();
        for (gram, count) in counts(prediction, length) {
            tally[length - 1] += count.min(theirs.iter().map(|counts| count_in(counts, gram)).fold(0.0, f64::max));
            tally[LONGEST + length - 1] += count;
        }
    }
    let nearest = references.iter().map(Vec::len).min_by_key(|length| (length.abs_diff(prediction.len()), *length));
    (tally[2 * LONGEST], tally[2 * LONGEST + 1]) = (prediction.len() as f64, nearest.unwrap_or(0) as f64);
    tally
}

pub fn bleu(sum: &Tally, longest: usize) -> f64 {
    // COCO's guard against dividing by nothing, which shows in the fifth place when no n-gram is right.
    let ratio = |part: usize, whole: usize| (sum[part] + 1e-15) / (sum[whole] + 1e-9);
    let precision: f64 = (0..longest).map(|place| ratio(place, LONGEST + place)).product();
    let brevity = (1.0 - 1.0 / ratio(2 * LONGEST, 2 * LONGEST + 1).min(1.0)).exp();
    brevity * precision.powf(1.0 / longest as f64)
}

/// F1 with the reference that gives the most.
pub fn rouge_n(Case { prediction, references }: &Case, length: usize) -> f64 {
    let own = counts(prediction, length);
    let f1 = |reference: &Words| {
        let theirs = counts(reference, length);
        let shared: f64 = own.iter().map(|(gram, count)| count.min(count_in(&theirs, gram))).sum();
        2.0 * shared / own.values().chain(theirs.values()).sum::<f64>().max(1.0)
    };
    references.iter().map(f1).fold(0.0, f64::max)
}

fn longest_common_subsequence(first: &Words, second: &Words) -> usize {
    let mut row = vec![0; second.len() + 1];
    for word in first {
        let mut diagonal = 0;
        for (place, other) in second.iter().enumerate() {
            let longest = if word == other { diagonal + 1 } else { row[place].max(row[place + 1]) };
            diagonal = std::mem::replace(&mut row[place + 1], longest);
        }
    }
    row[second.len()]
}

/// The best precision and the best recall may come from different references.
pub fn rouge_l(Case { prediction, references }: &Case) -> f64 {
    let (precision, recall) = references.iter().fold((0.0_f64, 0.0_f64), |(precision, recall), reference| {
        let share =
            |words: &Words| longest_common_subsequence(prediction, reference) as f64 / words.len().max(1) as f64;
        (precision.max(share(prediction)), recall.max(share(reference)))
    });
    if recall == 0.0 { 0.0 } else { (1.0 + BETA * BETA) * precision * recall / (recall + BETA * BETA * precision) }
}

/// How many of the cases have each n-gram in a reference.
pub struct Rarity<'a> {
    cases: f64,
    holders: HashMap<&'a [String], f64>,
}

impl<'a> Rarity<'a> {
    pub fn of(cases: &'a [Case]) -> Self {
        let mut holders = HashMap::new();
        for Case { references, .. } in cases {
            let grams = references.iter().flat_map(|words| (1..=LONGEST).flat_map(|length| words.windows(length)));
            grams.collect::<HashSet<_>>().into_iter().for_each(|gram| *holders.entry(gram).or_default() += 1.0);
        }
        Self { cases: cases.len() as f64, holders }
    }

    /// With its length.
    fn weighted<'w>(&self, words: &'w [String], length: usize) -> (Counts<'w>, f64) {
        let mut weights = counts(words, length);
        for (gram, weight) in &mut weights {
            *weight *= self.cases.ln() - self.holders.get(gram).map_or(0.0, |holders| holders.ln());
        }
        let norm = weights.values().map(|weight| weight * weight).sum::<f64>().sqrt();
        (weights, norm)
    }

    pub fn cider_d(&self, Case { prediction, references }: &Case) -> f64 {
        let mut total = 0.0;
        for length in 1..=LONGEST {
            let (own, own_norm) = self.weighted(prediction, length);
            for reference in references {
                let (theirs, norm) = self.weighted(reference, length);
                let shared: f64 = theirs.iter().map(|(gram, weight)| weight * weight.min(count_in(&own, gram))).sum();
                let penalty = (-(prediction.len().abs_diff(reference.len()) as f64 / SIGMA).powi(2) / 2.0).exp();
                total += if shared > 0.0 { penalty * shared / (own_norm * norm) } else { 0.0 };
            }
        }
        10.0 * total / (LONGEST * references.len()) as f64
    }
}
