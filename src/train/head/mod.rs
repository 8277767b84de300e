//! A head as a [`Learner`]. Its networks are frozen, so it learns from cached features. What it is asked
//! differs for each score, and is a [`Course`].

pub mod estimate;
mod features;
mod fluency;
mod judge;
mod labelled;
mod start;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use candle_core::{Tensor, Var};

use super::loss::{Tally, logistic};
use super::runs::{Run, SEEN};
use super::trainer::{Learner, Review};
use super::{Recipe, Workshop};
use crate::dataset::{Scheme, Split};
use crate::error::Result;
use crate::jobs::{Event, Reporter};
use crate::score::head::Head;
use crate::score::{Duty, Measure};
use features::Reader;

/// Accuracy on what was trained on is taken from this many examples.
const SEEN_EXAMPLES: usize = 500;

/// A head's logits for texts of one kind.
struct Answers {
    kind: &'static str,
    /// Whether they should score high.
    positive: bool,
    logits: Tensor,
    /// Of the example's loss.
    share: f64,
}

/// An example's rows in a course's features of texts, by kind.
type Rows = Vec<(&'static str, bool, Vec<u32>)>;

/// What a head is trained on.
struct Course {
    /// A row for each text.
    texts: Tensor,
    train: Vec<Rows>,
    valid: Vec<Rows>,
    /// For the judge, a row for each example, the training ones first.
    pictures: Option<Tensor>,
}

impl Course {
    fn examples(&self, split: Split) -> &[Rows] {
        if split == Split::Train { &self.train } else { &self.valid }
    }

    fn select(features: &Tensor, rows: &[u32]) -> Result<Tensor> {
        Ok(features.index_select(&Tensor::new(rows, features.device())?, 0)?)
    }

    fn answers(&self, head: &Head, split: Split, example: usize) -> Result<Vec<Answers>> {
        let groups = &self.examples(split)[example];
        let rows: Vec<u32> = groups.iter().flat_map(|(.., rows)| rows).copied().collect();
        let pictures = self.pictures.as_ref().map(|all| Self::select(all, &judge::with_rivals(self, split, example)));
        let logits = head.logits(&Self::select(&self.texts, &rows)?, pictures.transpose()?.as_ref())?;
        let (mut first, mut answers) = (0, Vec::new());
        for (class, (kind, positive, own)) in groups.iter().enumerate().filter(|(_, (.., own))| !own.is_empty()) {
            let (share, logits) = (own.len() as f64 / rows.len() as f64, logits.narrow(0, first, own.len())?);
            let logits = if head.shape().outputs > 1 { against_the_rest(&logits, class)? } else { logits };
            answers.push(Answers { kind, positive: *positive, logits, share });
            first += own.len();
        }
        if self.pictures.is_some() { judge::mismatch_and_balance(answers) } else { Ok(answers) }
    }
}

/// The log-odds of one class. Their logistic loss is the cross-entropy of the softmax.
fn against_the_rest(logits: &Tensor, class: usize) -> Result<Tensor> {
    let rest = Tensor::from_iter((0..logits.dim(1)? as u32).filter(|other| *other as usize != class), logits.device())?;
    Ok((logits.narrow(1, class, 1)? - logits.index_select(&rest, 1)?.log_sum_exp(1)?.unsqueeze(1)?)?)
}

pub struct Marker {
    duty: Duty,
    /// Its trained tensors are those of `weights`.
    head: Head,
    weights: Vec<(String, Var)>,
    course: Course,
    penalty: f64,
}

pub fn prepare(recipe: &Recipe, duty: Duty, run: &Run, workshop: &Workshop, reporter: &Reporter) -> Result<Marker> {
    let choice = recipe.choice().scores;
    let first = choice.open_head(duty)?;
    let reader = Reader { choice: &choice, workshop, reporter };
    reporter.send(Event::Device("CPU, 32-bit".to_owned()));
    let mut course = match duty {
        Duty::Score(Measure::Humour) => judge::course(recipe, run, &reader)?,
        Duty::Score(Measure::Benign) => labelled::course(recipe, Scheme::Offence, run, &reader)?,
        Duty::Emotion => labelled::course(recipe, Scheme::Emotion, run, &reader)?,
        Duty::Score(Measure::Fluency) => fluency::course(recipe, run, &reader)?,
    };
    let mut head = first.map_or_else(|| start::untrained(&course, duty.outputs(), recipe), Ok)?;
    head.check_fit(course.texts.dim(1)?, course.pictures.as_ref().map_or(Ok(0), |all| all.dim(1))?)?;
    course.texts = head.standardise("text", &course.texts)?;
    course.pictures = course.pictures.map(|all| head.standardise("picture", &all)).transpose()?;
    let weights = start::track(&mut head)?;
    Ok(Marker { duty, head, weights, course, penalty: recipe.head.penalty })
}

impl Marker {
    /// The example's cross-entropy, and its tally, in which an answer counts as a token.
    fn cross_entropy(&self, split: Split, example: usize) -> Result<(Tally, Tensor)> {
        let answers = self.course.answers(&self.head, split, example)?;
        let part = |Answers { positive, logits, share, .. }: &Answers| {
            (logistic(&if *positive { logits.clone() } else { logits.neg()? })?.mean_all()? * *share)?.unsqueeze(0)
        };
        let loss = Tensor::cat(&answers.iter().map(part).collect::<Result<Vec<_>, _>>()?, 0)?.sum_all()?;
        let tokens = self.course.examples(split)[example].iter().map(|(.., rows)| rows.len()).sum();
        let sum = f64::from(loss.to_scalar::<f32>()?) * tokens as f64;
        Ok((Tally { tokens, loss: sum, cross_entropy: sum }, loss))
    }

    /// For each kind, and with positives and negatives weighed alike.
    fn accuracies(&self, split: Split, most: usize, reporter: &Reporter) -> Result<BTreeMap<&'static str, f64>> {
        let mut counts = BTreeMap::<_, (usize, usize)>::new();
        for example in 0..self.course.examples(split).len().min(most) {
            reporter.check()?;
            for Answers { kind, positive, logits, .. } in self.course.answers(&self.head, split, example)? {
                let (logits, (right, all)) =
                    (logits.flatten_all()?.to_vec1()?, counts.entry((kind, positive)).or_default());
                *right += logits.iter().filter(|logit: &&f32| (**logit > 0.0) == positive).count();
                *all += logits.len();
            }
        }
        let shares = || counts.iter().map(|(&key, &(right, all))| (key, right as f64 / all as f64));
        let side = |wanted: bool| {
            let own: Vec<f64> = shares().filter(|((_, positive), _)| *positive == wanted).map(|(_, it)| it).collect();
            (!own.is_empty()).then(|| own.iter().sum::<f64>() / own.len() as f64)
        };
        let balanced = side(true).zip(side(false)).map(|(high, low)| ("balanced", high.midpoint(low)));
        Ok(shares().map(|((kind, _), share)| (kind, share)).chain(balanced).collect())
    }
}

impl Learner for Marker {
    fn weights(&self) -> Vec<(String, Var)> {
        self.weights.clone()
    }

    fn examples(&self) -> usize {
        self.course.train.len()
    }

    fn study(&self, example: usize, _: usize, learn: &mut dyn FnMut(Tensor) -> Result<()>) -> Result<Tally> {
        let (tally, mut loss) = self.cross_entropy(Split::Train, example)?;
        // Left free, the bilinear term learns each training picture's captions by heart.
        for (_, factor) in self.weights.iter().filter(|(name, _)| name.starts_with("bilinear")) {
            loss = (loss + (factor.sqr()?.sum_all()? * self.penalty)?)?;
        }
        let with_penalty = f64::from(loss.to_scalar::<f32>()?) * tally.tokens as f64;
        learn(loss).map(|()| Tally { loss: with_penalty, ..tally })
    }

    fn validate(&self, reporter: &Reporter) -> Result<Option<Tally>> {
        let add = |sum: Tally, example| {
            reporter.check().and_then(|()| Ok(sum + self.cross_entropy(Split::Valid, example)?.0))
        };
        Ok(Some((0..self.course.valid.len()).try_fold(Tally::default(), add)?).filter(|tally| tally.tokens > 0))
    }

    fn review(&self, reporter: &Reporter) -> Result<Review> {
        let unseen =
            self.accuracies(Split::Valid, usize::MAX, reporter)?.into_iter().map(|(kind, it)| (kind.into(), it));
        let seen = self.accuracies(Split::Train, SEEN_EXAMPLES, reporter)?.into_iter();
        let measures = unseen.chain(seen.map(|(kind, share)| (format!("{kind}{SEEN}"), share))).collect();
        Ok(Review { samples: Vec::new(), measures })
    }

    fn export(&self, folder: &Path) -> Result<()> {
        self.head.save(folder, self.duty)
    }
}
