//! The position-conditioned loss of OxfordTVG-HIC (Li et al., 2023), of which cross-entropy is a case.
//!
//! For a caption's j-th token y, with probabilities c: `-log c_y - w_j * sum over z != y of log(1 - c_z)`.

use candle_core::Tensor;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::nn::candle::{graft, with_values};

/// A wrong token's probability counts as no more than this, which keeps its logarithm finite.
const MOST_LIKELY: f64 = 1.0 - 1e-6;
/// Below this, two terms of a series stand in for the logarithm, and err by under 1e-12.
const UNLIKELY: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kernel {
    /// Plain cross-entropy.
    #[serde(alias = "cross-entropy")]
    None,
    Linear,
    Gaussian,
    Sigmoid,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Loss {
    pub kernel: Kernel,
    pub alpha: f64,
    pub beta: f64,
    pub gamma: f64,
}

impl Default for Loss {
    /// The paper gives no beta or gamma. With these, all three kernels reach a half near the seventh
    /// token of a usual caption.
    fn default() -> Self {
        Self { kernel: Kernel::Sigmoid, alpha: 6.0, beta: 8.0, gamma: 1.0 }
    }
}

/// What one row of logits should predict.
#[derive(Clone, Copy)]
pub struct Target {
    pub token: u32,
    /// Its place in its caption, from 1, and the caption's length. Both count the end token.
    pub place: usize,
    pub length: usize,
}

/// Sums over tokens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub tokens: usize,
    pub loss: f64,
    pub cross_entropy: f64,
}

impl std::ops::Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (loss, cross_entropy) = (self.loss + other.loss, self.cross_entropy + other.cross_entropy);
        Self { tokens: self.tokens + other.tokens, loss, cross_entropy }
    }
}

/// `-log sigmoid(margin)` for each of `margins`.
pub fn logistic(margins: &Tensor) -> candle_core::Result<Tensor> {
    // Not by `abs` and `relu`, whose slopes at 0 add up wrongly, and an untrained model's margins are all 0.
    let shift = margins.detach().neg()?.relu()?;
    (shift.neg()?.exp()? + (margins + &shift)?.neg()?.exp()?)?.log()? + shift
}

impl Tally {
    /// The loss and the cross-entropy of a token.
    pub fn means(self) -> [f64; 2] {
        [self.loss, self.cross_entropy].map(|sum| sum / self.tokens as f64)
    }
}

impl Loss {
    /// The weight of the penalty on wrong tokens at `place`.
    pub fn weight(&self, place: f64, length: f64) -> f64 {
        match self.kernel {
            Kernel::None => 0.0,
            Kernel::Linear => self.gamma * place / length,
            Kernel::Gaussian => 1.0 - (-(place / self.beta).powi(2)).exp(),
            Kernel::Sigmoid => 2.0 / (1.0 + (-place / self.alpha).exp()) - 1.0,
        }
    }

    /// The losses of the paper's tables 5 and 6.
    pub fn sweep(self) -> Vec<Self> {
        let kernels = [Kernel::None, Kernel::Linear, Kernel::Gaussian].map(|kernel| Self { kernel, ..self });
        kernels
            .into_iter()
            .chain([2.0, 4.0, 6.0, 8.0].map(|alpha| Self { kernel: Kernel::Sigmoid, alpha, ..self }))
            .collect()
    }

    /// For a run's name.
    pub fn slug(&self) -> String {
        match self.kernel {
            Kernel::None => "cross-entropy".to_owned(),
            Kernel::Linear => "linear".to_owned(),
            Kernel::Gaussian => "gaussian".to_owned(),
            Kernel::Sigmoid => format!("sigmoid-{}", self.alpha),
        }
    }

    /// The rows' losses, and their sum times `scale` as a tensor that has the gradient. It is worked
    /// out by hand, since candle would keep a dozen matrices as wide as the vocabulary.
    pub fn measure(&self, logits: &Tensor, targets: &[Target], scale: f64) -> Result<(Tally, Tensor)> {
        let width = logits.dim(1)?;
        let mut slopes = vec![0.0; logits.elem_count()];
        let rows: Vec<Tally> = with_values(logits, |values| {
            let rows = (values.par_chunks(width), targets, slopes.par_chunks_mut(width)).into_par_iter();
            rows.map(|(row, target, slopes)| self.of_row(row, *target, scale, slopes)).collect()
        })?;
        // Added in order, so that the sum does not depend on the threads.
        let tally = rows.into_iter().fold(Tally::default(), |sum, row| sum + row);
        let slopes = Tensor::from_vec(slopes, logits.shape(), logits.device())?;
        let total = Tensor::new((tally.loss * scale) as f32, logits.device())?;
        let backward =
            move |_: &Tensor, gradient: &Tensor| Ok([Some((&slopes * f64::from(gradient.to_scalar::<f32>()?))?)]);
        Ok((tally, graft([logits], total, backward)?))
    }

    fn of_row(&self, logits: &[f32], target: Target, scale: f64, slopes: &mut [f32]) -> Tally {
        let (right, most) = (target.token as usize, logits.iter().copied().fold(f32::NEG_INFINITY, f32::max));
        let mut sum = 0.0;
        for (raised, logit) in slopes.iter_mut().zip(logits) {
            // The floor keeps clear of subnormal numbers, which are very slow.
            *raised = (logit - most).clamp(-50.0, 0.0).exp();
            sum += f64::from(*raised);
        }
        let cross_entropy = sum.ln() - f64::from(logits[right] - most);
        let (share, weight) = (sum.recip(), self.weight(target.place as f64, target.length as f64));
        let right_chance = f64::from(std::mem::take(&mut slopes[right])) * share;

        let (mut penalty, mut all_odds) = (0.0, 0.0);
        for &raised in &*slopes {
            let (term, odds) = penalty_and_odds(f64::from(raised) * share);
            (penalty, all_odds) = (penalty + term, all_odds + odds);
        }
        // The slope of -log(1 - c_z) along logit k is odds_z * ((z == k) - c_k).
        let slope = |chance: f64, odds: f64| chance + weight * (odds - chance * all_odds);
        for value in &mut *slopes {
            let chance = f64::from(*value) * share;
            *value = (scale * slope(chance, penalty_and_odds(chance).1)) as f32;
        }
        slopes[right] = (scale * (slope(right_chance, 0.0) - 1.0)) as f32;
        Tally { tokens: 1, loss: cross_entropy + weight * penalty, cross_entropy }
    }
}

/// `-log(1 - c)` and `c / (1 - c)`. Where c is clamped, it has no slope and so no odds.
#[inline]
fn penalty_and_odds(chance: f64) -> (f64, f64) {
    if chance < UNLIKELY {
        (chance + chance * chance / 2.0, chance + chance * chance)
    } else if chance > MOST_LIKELY {
        (-(-MOST_LIKELY).ln_1p(), 0.0)
    } else {
        (-(-chance).ln_1p(), chance / (1.0 - chance))
    }
}
