//! What is read back from a pass: a few log-probabilities in place of the whole vocabulary's.

use rayon::prelude::*;

use crate::kernels::Kernels;

/// One token in one row of logits.
#[derive(Clone, Copy, Debug)]
pub struct Pick {
    pub row: usize,
    pub token: u32,
}

#[derive(Debug, Default)]
pub struct Odds {
    /// For each row, its likeliest tokens with their log-probabilities, likeliest first.
    pub top: Vec<Vec<(u32, f32)>>,
    /// The log-probability of each [`Pick`].
    pub picked: Vec<f32>,
}

impl Odds {
    pub fn from_logits(logits: &[f32], width: usize, top: usize, picks: &[Pick]) -> Self {
        let (totals, top): (Vec<f32>, _) = logits
            .par_chunks(width)
            .map(|row| {
                let total = Kernels::best().log_sum_exp(row);
                (total, likeliest(row, top).into_iter().map(|(token, logit)| (token, logit - total)).collect())
            })
            .unzip();
        let picked = picks.iter().map(|pick| logits[pick.row * width + pick.token as usize] - totals[pick.row]);
        Self { top, picked: picked.collect() }
    }

    pub fn is_finite(&self) -> bool {
        let tops = self.top.iter().flatten().map(|(_, logprob)| logprob);
        tops.chain(&self.picked).all(|logprob| logprob.is_finite())
    }
}

/// Ties go to the lower token, so that every device lists them alike.
fn likeliest(row: &[f32], count: usize) -> Vec<(u32, f32)> {
    let (mut best, mut least) = (Vec::<(u32, f32)>::with_capacity(count + 1), f32::NEG_INFINITY);
    for (token, &logit) in (0..).zip(if count > 0 { row } else { &[] }) {
        if logit > least || logit.is_nan() {
            best.insert(best.partition_point(|&(_, other)| other >= logit), (token, logit));
            best.truncate(count);
            least = best.get(count - 1).map_or(least, |&(_, last)| last);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odds_are_log_probabilities_likeliest_first() {
        let logits = [1.0_f32, 4.0, 1.0, 2.0].map(|weight| weight.ln() + 500.0);
        let odds = Odds::from_logits(&logits, 4, 3, &[Pick { row: 0, token: 2 }]);
        assert_eq!(odds.top[0].iter().map(|(token, _)| *token).collect::<Vec<_>>(), [1, 3, 0]);
        assert!((odds.top[0][0].1.exp() - 0.5).abs() < 1e-4);
        assert!((odds.picked[0].exp() - 0.125).abs() < 1e-4);
    }
}
