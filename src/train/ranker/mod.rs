//! The ranker as a [`Learner`]. It learns from pairs of one picture's captions whose scores differ, so the
//! scores may be on any scale.

mod readings;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use candle_core::{DType, Tensor, Var};

use super::examples::{Example, Source};
use super::loss::{Tally, logistic};
use super::runs::{Run, Sample};
use super::trainer::{Learner, Review};
use super::{Recipe, Workshop};
use crate::caption::ranker::SIGNS;
use crate::caption::{Ask, Ranker};
use crate::device::Device;
use crate::engine::AdapterChoice;
use crate::error::{Error, Result};
use crate::jobs::{Event, Reporter};
use crate::picture::PictureId;
use readings::{Read, Readings};

/// On the squared length of the change, against the sum of the pictures' losses.
const PENALTY: f64 = 1.0;
const CPU: &candle_core::Device = &candle_core::Device::Cpu;

/// One picture's captions.
struct Contest {
    image: PathBuf,
    captions: Vec<(Ask, String)>,
    /// A row for each caption.
    features: Tensor,
    /// The rows of each pair.
    better: Tensor,
    worse: Tensor,
}

impl Contest {
    /// `None` if all its captions of a mode have the same score.
    fn new(example: Example, readings: &HashMap<PictureId, Readings>) -> Result<Option<Self>> {
        let Example { image, id, captions, scores, .. } = example;
        let rows = 0..captions.len().min(scores.len());
        let pairs = rows.clone().flat_map(|a| rows.clone().map(move |b| (a, b)));
        let pairs = pairs.filter(|&(a, b)| captions[a].0 == captions[b].0 && scores[a] > scores[b]);
        let (better, worse): (Vec<u32>, Vec<u32>) = pairs.map(|(a, b)| (a as u32, b as u32)).unzip();
        if better.is_empty() {
            return Ok(None);
        }
        let features = captions.iter().map(|(ask, answer)| readings.get(&id)?.features(ask.mode()?, answer));
        let features = features.collect::<Option<Vec<_>>>().ok_or_else(|| Error::file(&image, "it was not read"))?;
        let (features, better, worse) =
            (Tensor::new(features, CPU)?, Tensor::new(better, CPU)?, Tensor::new(worse, CPU)?);
        Ok(Some(Self { image, captions, features, better, worse }))
    }

    /// By how much the better of each pair is ranked higher.
    fn margins(&self, weights: &Tensor) -> Result<Tensor> {
        let ranks = self.features.matmul(&weights.unsqueeze(1)?)?.squeeze(1)?;
        Ok((ranks.index_select(&self.better, 0)? - ranks.index_select(&self.worse, 0)?)?)
    }
}

pub struct Critic {
    /// The weights are `start + change * reach`, so that the penalty on `change` holds them near where they began.
    start: Tensor,
    change: Var,
    reach: Tensor,
    train: Vec<Contest>,
    valid: Vec<Contest>,
    adapter: String,
    samples: usize,
}

pub fn prepare(recipe: &Recipe, run: &Run, device: Device, workshop: &Workshop, reporter: &Reporter) -> Result<Critic> {
    let choice = recipe.choice();
    let first = if recipe.model.start() == AdapterChoice::None { None } else { Some(choice.open_ranker()?) };
    let source = Source::open(recipe, run, reporter)?;
    let parts = choice.open(&workshop.hub, reporter)?;
    let (adapter, width) = (parts.checkpoint.adapter_id().to_owned(), parts.config.text.hidden_size);
    if first.as_ref().is_some_and(|ranker| !ranker.suits(&adapter, width)) {
        return Err(Error::Input("training cannot start from that ranker: it was trained for another adapter".into()));
    }

    let mut draft = source.choose(recipe, Some(&parts.vocabulary), reporter)?;
    let read = Read { parts, root: &workshop.features, draft: &mut draft, reporter };
    let readings = device.open(choice.precision, choice.gpu.as_deref(), read)?;
    let examples = draft.settle(run, reporter)?;
    let contests = |list: Vec<Example>| {
        list.into_iter().filter_map(|example| Contest::new(example, &readings).transpose()).collect::<Result<Vec<_>>>()
    };
    let (train, valid) = (contests(examples.train)?, contests(examples.valid)?);
    if train.is_empty() {
        return Err(Error::Input("no training picture has two captions of one mode with different scores".into()));
    }

    let count = SIGNS.len() + width;
    let start = first.iter().flat_map(Ranker::weights).chain(std::iter::repeat(0.0)).take(count);
    let (start, change) = (Tensor::from_iter(start, CPU)?, Var::zeros(count, DType::F32, CPU)?);
    let (reach, samples) = (reach(&train, recipe)?, recipe.validation.samples as usize);
    Ok(Critic { start, change, reach, train, valid, adapter, samples })
}

/// One over each feature's spread, so that all weigh alike, and less for the many of the hidden state.
fn reach(train: &[Contest], recipe: &Recipe) -> Result<Tensor> {
    let all = Tensor::cat(&train.iter().map(|contest| &contest.features).collect::<Vec<_>>(), 0)?;
    let reach = |(place, variance): (usize, f32)| {
        let share = match SIGNS.get(place) {
            Some((name, _)) => f32::from(recipe.ranker.grey || !name.starts_with("grey_")),
            None => recipe.ranker.state_share as f32,
        };
        if variance > f32::EPSILON { share / variance.sqrt() } else { 0.0 }
    };
    Ok(Tensor::from_iter(all.var(0)?.to_vec1()?.into_iter().enumerate().map(reach), CPU)?)
}

impl Critic {
    fn current(&self) -> Result<Tensor> {
        Ok((&self.start + (self.change.as_tensor() * &self.reach)?)?)
    }
}

/// The mean of `-log sigmoid(margin)`, and its tally, in which a pair counts as a token.
fn measure(margins: &Tensor) -> Result<(Tally, Tensor)> {
    let losses = logistic(margins)?;
    let sum = f64::from(losses.sum_all()?.to_scalar::<f32>()?);
    Ok((Tally { tokens: margins.elem_count(), loss: sum, cross_entropy: sum }, losses.mean_all()?))
}

impl Learner for Critic {
    fn weights(&self) -> Vec<(String, Var)> {
        vec![("change".to_owned(), self.change.clone())]
    }

    fn examples(&self) -> usize {
        self.train.len()
    }

    fn study(&self, example: usize, _: usize, learn: &mut dyn FnMut(Tensor) -> Result<()>) -> Result<Tally> {
        let (tally, loss) = measure(&self.train[example].margins(&self.current()?)?)?;
        // Shared out over the pictures, so that a few of them move the ranker only a little.
        let penalty = (self.change.sqr()?.sum_all()? * (PENALTY / self.train.len() as f64))?;
        learn((loss + penalty)?).map(|()| tally)
    }

    fn validate(&self, reporter: &Reporter) -> Result<Option<Tally>> {
        if self.valid.is_empty() {
            return Ok(None);
        }
        let weights = self.current()?;
        let margins = self.valid.iter().map(|contest| contest.margins(&weights)).collect::<Result<Vec<_>>>()?;
        let margins = Tensor::cat(&margins, 0)?;
        let right = margins.to_vec1::<f32>()?.into_iter().filter(|margin| *margin > 0.0).count();
        reporter.send(Event::Milestone(format!("{right} of {} held-out pairs are in order", margins.elem_count())));
        Ok(Some(measure(&margins)?.0))
    }

    /// The caption that it puts first.
    fn review(&self, _: &Reporter) -> Result<Review> {
        let (weights, mut samples) = (self.current()?.unsqueeze(1)?, Vec::new());
        for (place, contest) in self.valid.iter().chain(&self.train).take(self.samples).enumerate() {
            let ranks: Vec<f32> = contest.features.matmul(&weights)?.squeeze(1)?.to_vec1()?;
            for mode in Ask::ALL {
                let rivals = contest.captions.iter().zip(&ranks).filter(|((ask, _), _)| *ask == mode);
                samples.extend(rivals.max_by(|a, b| a.1.total_cmp(b.1)).map(|((_, text), _)| Sample {
                    image: contest.image.clone(),
                    mode,
                    text: text.clone(),
                    held_out: place < self.valid.len(),
                }));
            }
        }
        Ok(Review { samples, ..Review::default() })
    }

    fn export(&self, folder: &Path) -> Result<()> {
        Ranker::new(&self.adapter, &self.current()?.to_vec1()?).save(folder)
    }
}
