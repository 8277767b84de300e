//! Any of the papers' systems as a [`Learner`].

pub mod estimate;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::path::Path;

use candle_core::{DType, Tensor, Var};

use super::examples::{Draft, Example, Examples, Source};
use super::grading::{self, Grades};
use super::loss::{Tally, Target};
use super::runs::{Run, Sample};
use super::trainer::{Learner, Review};
use super::{Recipe, Workshop};
use crate::caption::baseline::{self, Design, Read, Seen, Sources, System, Weights};
use crate::caption::{Ask, Baseline, Batch};
use crate::dataset;
use crate::device::Device;
use crate::engine::AdapterChoice;
use crate::error::{Error, Result};
use crate::jobs::{Event, Reporter};
use crate::nn::candle::Tuning;
use crate::nn::converted::Shelf;
use crate::nn::{self, Backend, Use};
use crate::score::Scorer;

/// Caption tokens in one pass, which bounds its memory.
const ROWS_PER_PASS: usize = 256;
/// A longer caption is learnt only as far as this.
const MAX_TOKENS: usize = 64;

pub struct Apprentice {
    system: RefCell<Box<dyn System>>,
    design: Design,
    /// What the frozen networks made of each picture.
    shelf: Option<Shelf>,
    examples: Examples,
    recipe: Recipe,
    scorer: RefCell<Scorer>,
    /// Whether the user has been told of any scores that are lacking.
    told: Cell<bool>,
}

/// As the recipe has it. MTMSG's words are filled in from the examples.
fn design(recipe: &Recipe, baseline: Baseline) -> Design {
    match baseline {
        Baseline::ClipCap => Design::ClipCap { plan: recipe.clipcap.clone() },
        Baseline::Blip => Design::Blip { plan: recipe.blip.clone() },
        Baseline::Mtmsg => Design::Mtmsg { plan: recipe.mtmsg.clone(), words: Vec::new() },
    }
}

/// Weights that are gone on from keep their own design, but may have more of them trained.
fn first_weights(recipe: &Recipe, baseline: Baseline, start: &AdapterChoice) -> Result<Weights> {
    if *start == AdapterChoice::None {
        // The window's form can hold what a recipe's file could not.
        recipe.mtmsg.fault().map_or(Ok(()), |(key, cause)| Err(Error::Input(format!("{key}: {cause}"))))?;
        return Ok(Weights::untrained(design(recipe, baseline), recipe.seed));
    }
    let mut weights = Weights::open(baseline, start)?;
    match &mut weights.design {
        Design::ClipCap { plan } => plan.tune_gpt2 |= recipe.clipcap.tune_gpt2,
        Design::Blip { plan } => plan.tune_vision |= recipe.blip.tune_vision,
        Design::Mtmsg { plan, .. } => plan.dropout = recipe.mtmsg.dropout,
    }
    Ok(weights)
}

fn parted((ask, answer): &(Ask, String)) -> (Option<String>, String) {
    dataset::split_hashtag(ask.mode().unwrap_or_default(), answer)
}

pub fn prepare(
    recipe: &Recipe,
    baseline: Baseline,
    run: &Run,
    device: Device,
    workshop: &Workshop,
    reporter: &Reporter,
) -> Result<Apprentice> {
    // The run's own weights have its design, so those that it started from may be gone by now.
    let has_own = run.checkpoint().exists() && baseline.file_in(&run.folder).exists();
    let start = if has_own { AdapterChoice::Folder(run.folder.clone()) } else { recipe.model.start() };
    let (mut weights, choice) = (first_weights(recipe, baseline, &start)?, recipe.choice());
    let mut draft = Source::open(recipe, run, reporter)?.choose(recipe, None, reporter)?;
    let mut load = |draft: &Draft| {
        if let (Design::Mtmsg { plan, words }, AdapterChoice::None) = (&mut weights.design, &start) {
            let texts: Vec<String> = draft.train().iter().flat_map(|it| &it.captions).map(|it| parted(it).1).collect();
            *words = baseline::commonest_words(texts.iter().map(String::as_str), plan.vocabulary as usize);
        }
        let on = device.open_whole(choice.precision, weights.design.learns())?;
        baseline::load(&weights, on, &Sources { cache: None, ..choice.sources(&workshop.hub) }, reporter)
    };
    let (mut system, count) = (load(&draft)?, draft.train().len());
    reporter.send(Event::Device(system.on().description()));
    let shelf = system.shelf(&workshop.features)?;
    look_at_all(system.as_mut(), shelf.as_ref(), &mut draft, reporter)?;
    if draft.train().len() != count {
        // The words must be those of the frozen examples, from which a resumed run takes them again.
        drop(system);
        system = load(&draft)?;
    }
    Ok(Apprentice {
        system: system.into(),
        design: weights.design,
        shelf,
        examples: draft.settle(run, reporter)?,
        recipe: recipe.clone(),
        scorer: Scorer::new(workshop.hub.clone(), choice.scores).into(),
        told: Cell::new(false),
    })
}

/// Fills the shelf, and drops the pictures that will not open.
fn look_at_all(system: &mut dyn System, shelf: Option<&Shelf>, draft: &mut Draft, reporter: &Reporter) -> Result<()> {
    let mut met = HashSet::new();
    let is_new = |example: &&Example| {
        shelf.is_none_or(|it| !it.path(example.id.as_str()).exists()) && met.insert(example.id.clone())
    };
    let (new, mut broken): (Vec<&Example>, _) = (draft.all().filter(is_new).collect(), Vec::new());
    let mut each_picture = reporter.counter("Looking at the pictures", new.len());
    for example in new {
        each_picture()?;
        match (example.open_picture(), shelf) {
            (Ok(picture), Some(shelf)) => {
                _ = shelf.json(example.id.as_str(), || system.look(&picture, &reporter.hushed()))?
            }
            (Ok(_), None) => {}
            (Err(error), _) => broken.push((example.id.clone(), error)),
        }
    }
    broken.into_iter().try_for_each(|(id, error)| draft.drop_broken(&id, error))
}

impl Apprentice {
    fn seen(&self, example: &Example) -> Result<Seen> {
        let look = || self.system.borrow_mut().look(&example.open_picture()?, &Reporter::silent());
        self.shelf.as_ref().map_or_else(look, |shelf| shelf.json(example.id.as_str(), look))
    }

    /// Hands `each` the example's mean loss over tokens, in parts that add up to it.
    fn go_through(&self, example: &Example, purpose: Use, each: &mut dyn FnMut(Tensor) -> Result<()>) -> Result<Tally> {
        let seen = self.seen(example)?;
        let system = self.system.borrow();
        let (lexicon, mut answers) = (system.lexicon(&seen), Vec::new());
        let [lead, end] = lexicon.marks();
        for (hashtag, text) in example.captions.iter().map(parted) {
            let tokens = lexicon.split(&text)?.into_iter().map(|(token, _)| token).chain([end]).take(MAX_TOKENS);
            // Only MTMSG reads it, and captions without one can share a pass.
            answers.push((hashtag.filter(|_| self.design.baseline() == Baseline::Mtmsg), tokens.collect::<Vec<u32>>()));
        }
        let (scale, mut tally) =
            ((answers.iter().map(|it| it.1.len()).sum::<usize>() as f64).recip(), Tally::default());
        let alike = answers.chunk_by(|a, b| a.0 == b.0);
        for pass in alike.flat_map(|alike| nn::passes(alike, ROWS_PER_PASS, |(_, tokens)| tokens.len())) {
            let mut decoder = system.decoder(&seen, pass[0].0.as_deref(), purpose)?;
            let own: Vec<&[u32]> = pass.iter().map(|(_, tokens)| &tokens[..]).collect();
            let logits = Read::new(decoder.as_mut(), lead, &own).logits(decoder.as_mut())?;
            let targets = own
                .iter()
                .flat_map(|own| (1..).zip(*own).map(|(place, &token)| Target { token, place, length: own.len() }));
            let (part, loss) = self.recipe.loss.measure(&logits, &targets.collect::<Vec<_>>(), scale)?;
            each(loss)?;
            tally = tally + part;
        }
        Ok(tally)
    }
}

impl Learner for Apprentice {
    fn weights(&self) -> Vec<(String, Var)> {
        self.system.borrow().on().tuning.iter().flat_map(Tuning::matrices).collect()
    }

    fn examples(&self) -> usize {
        self.examples.train.len()
    }

    fn study(&self, example: usize, turn: usize, learn: &mut dyn FnMut(Tensor) -> Result<()>) -> Result<Tally> {
        let seed = (u64::from(self.recipe.seed) << 32) ^ turn as u64;
        self.go_through(&self.examples.train[example], Use::Training(seed), learn)
    }

    fn validate(&self, reporter: &Reporter) -> Result<Option<Tally>> {
        let mut each_picture = reporter.counter("Validating", self.examples.valid.len());
        let add = |sum: Tally, example| {
            each_picture().and_then(|()| Ok(sum + self.go_through(example, Use::Plain, &mut |_| Ok(()))?))
        };
        Ok(Some(self.examples.valid.iter().try_fold(Tally::default(), add)?).filter(|tally| tally.tokens > 0))
    }

    fn review(&self, reporter: &Reporter) -> Result<Review> {
        let (Examples { train, valid }, count) = (&self.examples, self.recipe.validation.samples as usize);
        let (mut each_picture, mut samples) = (reporter.counter("Writing samples", count), Vec::new());
        let mut grades = Grades::default();
        for (place, example) in valid.iter().chain(train).take(count).enumerate() {
            each_picture()?;
            let (seen, ask, (hashtag, _)) = (self.seen(example)?, example.captions[0].0, parted(&example.captions[0]));
            let picture = self.recipe.validation.scores.then(|| example.open_picture().ok()).flatten();
            let numbers = 0..if picture.is_some() { grading::CAPTIONS } else { 1 };
            let batch = Batch { hashtag: hashtag.as_deref(), ..Batch::usual(ask.mode().unwrap_or_default(), numbers) };
            let written = baseline::sample(self.system.borrow().as_ref(), &seen, &batch, &Reporter::silent())?;
            let whole = |(text, is_finished): (String, bool)| {
                dataset::with_hashtag(batch.hashtag, &(text + if is_finished { "" } else { "…" }))
            };
            let mut texts: Vec<String> = written.into_iter().map(whole).collect();
            picture.map_or(Ok(()), |picture| grades.add(&mut self.scorer.borrow_mut(), &picture, &texts, reporter))?;
            let text = texts.swap_remove(0);
            samples.push(Sample { image: example.image.clone(), mode: ask, text, held_out: place < valid.len() });
        }
        Ok(Review { samples, measures: grades.means(!self.told.replace(true), reporter) })
    }

    fn export(&self, folder: &Path) -> Result<()> {
        let stored_as = if self.recipe.model.save_f16 { DType::F16 } else { DType::F32 };
        Weights::save(&self.design, &self.weights(), stored_as, folder)
    }
}
