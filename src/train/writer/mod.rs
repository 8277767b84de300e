//! Either writer as a [`Learner`]: LoRA on its decoder, over cached picture tokens or over descriptions.

pub mod estimate;
mod features;
mod packing;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::path::Path;

use candle_core::{DType, Tensor, Var};

use super::examples::{Example, Examples, Source};
use super::grading::{self, Grades};
use super::loss::{Loss, Tally};
use super::runs::{Run, Sample};
use super::trainer::{Learner, Review};
use super::{Recipe, Workshop};
use crate::caption::{self, Ask, Prompt, Vocabulary, Writer, larger, quick};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::jobs::{Event, Reporter};
use crate::nn::candle::{Candle, Tuning};
use crate::nn::llama::Llama;
use crate::nn::{Adapter, Backend, Checkpoint, Plan, llama, smollm, smolvlm};
use crate::score::Scorer;
use features::Features;
use packing::{Exchange, Packed};

const LOADING: &str = "Loading the model";

pub struct Pupil {
    on: Candle,
    decoder: Llama<Candle>,
    vocabulary: Vocabulary,
    /// Without them, it is told each picture's description.
    features: Option<Features>,
    examples: Examples,
    recipe: Recipe,
    scorer: RefCell<Scorer>,
    /// Whether the user has been told of any scores that are lacking.
    told: Cell<bool>,
}

fn plan(recipe: &Recipe, all_layers: usize, start: Option<Adapter>) -> Plan {
    Plan {
        rank: recipe.lora.rank as usize,
        alpha: recipe.lora.alpha,
        layers: all_layers.saturating_sub(recipe.lora.layers as usize)..all_layers,
        seed: recipe.seed.into(),
        start,
    }
}

/// Reads the data, looks at its pictures and loads the decoder. What can be refused quickly comes first.
pub fn prepare(
    recipe: &Recipe,
    writer: Writer,
    run: &Run,
    device: Device,
    workshop: &Workshop,
    reporter: &Reporter,
) -> Result<Pupil> {
    let choice = recipe.choice();
    // A checkpoint replaces the first weights, so the adapter that they came from may be gone by now.
    let start = if run.checkpoint().exists() { None } else { choice.weights(writer).open_adapter()? };
    let source = Source::open(recipe, run, reporter)?;
    let folder = choice.weights(writer).folder(&workshop.hub, reporter)?;
    let open_backend = |checkpoint: &Checkpoint, decoder: &llama::Config| {
        start.as_ref().map_or(Ok(()), |adapter| checkpoint.check_fit(adapter))?;
        let plan = plan(recipe, decoder.num_hidden_layers, start);
        plan.check_start()?;
        Ok::<_, Error>((device.open_to_train(choice.precision, plan)?, decoder.num_hidden_layers))
    };

    let (on, decoder, vocabulary, features, examples) = match writer {
        Writer::Quick | Writer::Server => {
            let parts = quick::Parts::open(&folder, None)?;
            let (on, layers) = open_backend(&parts.checkpoint, &parts.config.text)?;
            let mut draft = source.choose(recipe, Some(&parts.vocabulary), reporter)?;
            let look = features::Look { parts: &parts, root: &workshop.features, draft: &mut draft, reporter };
            let features = device.open(choice.precision, choice.gpu.as_deref(), look)?;
            let examples = draft.settle(run, reporter)?;
            let decoder =
                smolvlm::load_decoder(&on, &parts.checkpoint, &parts.config, reporter.counter(LOADING, layers))?;
            (on, decoder, parts.vocabulary, Some(features), examples)
        }
        Writer::Best => {
            let parts = larger::Parts::open(&folder, None)?;
            let (on, layers) = open_backend(&parts.checkpoint, &parts.config.text)?;
            let examples = source.choose(recipe, Some(&parts.vocabulary), reporter)?.settle(run, reporter)?;
            let decoder = smollm::load(&on, &parts.checkpoint, &parts.config, reporter.counter(LOADING, layers))?;
            (on, decoder, parts.vocabulary, None, examples)
        }
    };
    reporter.send(Event::Device(on.description()));
    let scorer = RefCell::new(Scorer::new(workshop.hub.clone(), choice.scores));
    Ok(Pupil { on, decoder, vocabulary, features, examples, recipe: recipe.clone(), scorer, told: Cell::new(false) })
}

fn tuning(on: &Candle) -> Result<&Tuning> {
    on.tuning.as_ref().ok_or_else(|| Error::Panic("a back end was not opened for training".to_owned()))
}

/// The loss of one tree, times `scale`.
fn measure(on: &Candle, decoder: &Llama<Candle>, packed: &Packed, loss: &Loss, scale: f64) -> Result<(Tally, Tensor)> {
    let mut cache = decoder.empty_cache();
    cache.tree = packed.tree.clone();
    let hidden = decoder.read(on, &[packed.trunk, &decoder.embed(&packed.tokens)].concat(), &mut cache)?;
    loss.measure(&decoder.logits(on, &on.gather(&hidden, &packed.rows, 1)?)?, &packed.targets, scale)
}

impl Pupil {
    fn trunk(&self, example: &Example) -> Result<Vec<f32>> {
        match &self.features {
            Some(features) => Ok(self.vocabulary.trunk(&self.decoder, &features.of(example)?)),
            None => larger::trunk(&self.decoder, &self.vocabulary, &example.description)
                .map_err(|cause| Error::file(&example.image, cause)),
        }
    }

    fn exchanges(&self, example: &Example) -> Result<Vec<Exchange<'_>>> {
        let encode =
            |(ask, text): &(Ask, String)| Ok((self.vocabulary.request(*ask), self.vocabulary.answer(text)?.tokens));
        example.captions.iter().map(encode).collect()
    }

    /// Hands `each` the example's mean loss over tokens, in parts that add up to it.
    fn go_through(&self, example: &Example, each: &mut dyn FnMut(Tensor) -> Result<()>) -> Result<Tally> {
        let exchanges = self.exchanges(example)?;
        let tokens: usize = exchanges.iter().map(|(_, answer)| answer.len()).sum();
        let (trunk, mut tally) = (self.trunk(example)?, Tally::default());
        for packed in packing::pack(&trunk, self.decoder.width(), &exchanges, packing::MAX_TARGETS) {
            let (part, loss) = measure(&self.on, &self.decoder, &packed, &self.recipe.loss, (tokens as f64).recip())?;
            each(loss)?;
            tally = tally + part;
        }
        Ok(tally)
    }
}

impl Learner for Pupil {
    fn weights(&self) -> Vec<(String, Var)> {
        self.on.tuning.iter().flat_map(Tuning::matrices).collect()
    }

    fn examples(&self) -> usize {
        self.examples.train.len()
    }

    fn study(&self, example: usize, _: usize, learn: &mut dyn FnMut(Tensor) -> Result<()>) -> Result<Tally> {
        tuning(&self.on)?.tracked(|| self.go_through(&self.examples.train[example], learn))
    }

    fn validate(&self, reporter: &Reporter) -> Result<Option<Tally>> {
        let (mut each_picture, mut tally) =
            (reporter.counter("Validating", self.examples.valid.len()), Tally::default());
        for example in &self.examples.valid {
            each_picture()?;
            tally = tally + self.go_through(example, &mut |_| Ok(()))?;
        }
        Ok((tally.tokens > 0).then_some(tally))
    }

    fn review(&self, reporter: &Reporter) -> Result<Review> {
        let Examples { train, valid } = &self.examples;
        let is_taught = |ask: &Ask| train.iter().flat_map(|example| &example.captions).any(|(used, _)| used == ask);
        let (asks, count): (Vec<_>, _) =
            (Ask::ALL.into_iter().filter(is_taught).collect(), self.recipe.validation.samples as usize);
        let (mut each_picture, mut samples) = (reporter.counter("Writing samples", count), Vec::new());
        let mut grades = Grades::default();
        for (place, example) in valid.iter().chain(train).take(count).enumerate() {
            each_picture()?;
            let trunk = self.decoder.start(&self.on, &self.trunk(example)?)?;
            // Its features are cached, so the picture itself may be gone by now.
            let picture = self.recipe.validation.scores.then(|| example.open_picture().ok()).flatten();
            for &ask in &asks {
                let graded = picture.as_ref().filter(|_| ask != Ask::Plain);
                let numbers = place..place + if graded.is_some() { grading::CAPTIONS } else { 1 };
                let (on, decoder, vocabulary) = (&self.on, &self.decoder, &self.vocabulary);
                let mut texts =
                    caption::sample(Prompt { on, decoder, vocabulary, cache: trunk.fork(on)? }, ask, numbers)?;
                graded
                    .map_or(Ok(()), |picture| grades.add(&mut self.scorer.borrow_mut(), picture, &texts, reporter))?;
                let text = texts.swap_remove(0);
                samples.push(Sample { image: example.image.clone(), mode: ask, text, held_out: place < valid.len() });
            }
        }
        Ok(Review { samples, measures: grades.means(!self.told.replace(true), reporter) })
    }

    fn export(&self, folder: &Path) -> Result<()> {
        let stored_as = if self.recipe.model.save_f16 { DType::F16 } else { DType::F32 };
        tuning(&self.on)?.plan().save(&self.weights(), stored_as, &self.recipe.model.base, folder)
    }
}
