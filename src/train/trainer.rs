//! The training loop, for any model that is a [`Learner`].

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use candle_core::{Tensor, Var};

use super::Recipe;
use super::checkpoint::{self, Position};
use super::loss::Tally;
use super::optimiser::{Gradients, Slot};
use super::runs::{Board, Kept, Log, Record, SEEN, Sample, Step, TRAINING, Validated};
use super::schedule::Order;
use crate::error::{Error, Result};
use crate::jobs::{Event, Reporter};

/// What a validation shows beside the loss.
#[derive(Default)]
pub struct Review {
    pub samples: Vec<Sample>,
    pub measures: BTreeMap<String, f64>,
}

/// A model with its examples. Nothing in it may depend on what was asked of it before.
pub trait Learner {
    fn weights(&self) -> Vec<(String, Var)>;

    /// How many there are to train on.
    fn examples(&self) -> usize;

    /// Hands `learn` one example's loss, in as many parts as it takes to bound the memory. Any randomness
    /// follows from `turn`, which counts the examples of the whole run.
    fn study(&self, example: usize, turn: usize, learn: &mut dyn FnMut(Tensor) -> Result<()>) -> Result<Tally>;

    /// The loss on the held-out examples, if there are any.
    fn validate(&self, reporter: &Reporter) -> Result<Option<Tally>>;

    fn review(&self, reporter: &Reporter) -> Result<Review>;

    /// Writes the model as its users load it.
    fn export(&self, folder: &Path) -> Result<()>;
}

pub struct Trainer<'a> {
    learner: &'a dyn Learner,
    recipe: &'a Recipe,
    board: &'a Board,
    reporter: &'a Reporter,
    slots: Vec<Slot>,
    position: Position,
    order: Order,
    steps: usize,
    log: Log,
    saved: Instant,
}

impl<'a> Trainer<'a> {
    /// Takes up the run at its checkpoint, if it has one.
    pub fn new(learner: &'a dyn Learner, recipe: &'a Recipe, board: &'a Board, reporter: &'a Reporter) -> Result<Self> {
        let (mut slots, examples) =
            (learner.weights().into_iter().map(Slot::new).collect::<Result<Vec<_>>>()?, learner.examples());
        let position = checkpoint::restore(&board.run().checkpoint(), &mut slots, examples)?;
        let position = position.unwrap_or_else(|| Position::start(recipe.seed, examples));
        Ok(Self {
            log: Log::open(board.run(), position.log_bytes)?,
            order: Order::new(position.seed, examples),
            steps: recipe.schedule.steps(examples),
            saved: Instant::now(),
            learner,
            recipe,
            board,
            reporter,
            slots,
            position,
        })
    }

    /// Trains to the end. If it is stopped, the steps so far are saved; after any other error, the
    /// last checkpoint is left as it was.
    pub fn train(mut self) -> Result<()> {
        self.publish();
        let outcome = self.advance();
        if matches!(outcome, Err(Error::Cancelled)) {
            let Position { step, kept, .. } = self.position;
            if step > 0 && !self.keeps_best() && kept.is_none_or(|kept| kept.step < step) {
                self.keep(None)?;
            }
            self.save()?;
        }
        outcome
    }

    fn advance(&mut self) -> Result<()> {
        let interval = self.recipe.validation.interval(self.steps);
        loop {
            let step = self.position.step;
            if (step.is_multiple_of(interval) || step >= self.steps) && self.position.validated != Some(step) {
                self.validate()?;
                self.save()?;
            } else if self.saved.elapsed().as_secs() >= self.recipe.machine.checkpoint_seconds.into() {
                self.save()?;
            }
            if step >= self.steps {
                return Ok(());
            }
            if self.keeps_best() && self.position.stale >= self.recipe.validation.patience {
                let stale = crate::files::count(self.position.stale as usize, "validation");
                self.reporter.send(Event::Notice(format!("Stopped early at step {step}, after {stale} with no gain.")));
                return Ok(());
            }
            self.take_step()?;
        }
    }

    /// Changes nothing unless the whole step succeeds.
    fn take_step(&mut self) -> Result<()> {
        let (Recipe { schedule, optimiser, .. }, step, start) = (self.recipe, self.position.step, Instant::now());
        let (places, all) =
            (schedule.places(step, self.position.examples), self.position.examples * schedule.epochs as usize);
        let (mut gradients, mut tally) = (Gradients::default(), Tally::default());
        for place in places.clone() {
            self.reporter.step(TRAINING, place, all)?;
            let mut learn = |loss: Tensor| gradients.add(&self.slots, &loss.backward()?);
            tally = tally + self.learner.study(self.order.at(place), place, &mut learn)?;
        }
        let ([loss, cross_entropy], gradient_norm) = (tally.means(), gradients.length()? / places.len() as f64);
        check_finite(loss + gradient_norm, step + 1)?;

        let learning_rate = optimiser.learning_rate * schedule.factor(step, self.steps);
        let scale = optimiser.clipping(gradient_norm) / places.len() as f64;
        optimiser.step(&mut self.slots, gradients, scale, learning_rate, step + 1)?;

        let (tokens, seconds) = (tally.tokens, start.elapsed().as_secs_f64());
        self.position.step += 1;
        self.position.tokens += tokens;
        self.position.seconds += seconds;
        self.publish();
        let record = Step { step: step + 1, loss, cross_entropy, learning_rate, gradient_norm, tokens, seconds };
        self.log.append(&Record::Step(record))
    }

    fn validate(&mut self) -> Result<()> {
        let step = self.position.step;
        let means = self.learner.validate(self.reporter)?.map(Tally::means);
        check_finite(means.map_or(0.0, |[loss, _]| loss), step)?;
        let (loss, cross_entropy) = (means.map(|means| means[0]), means.map(|means| means[1]));
        let Review { samples, measures } = self.learner.review(self.reporter)?;
        let unseen = measures.iter().filter(|(name, _)| !name.ends_with(SEEN));
        let measured: String = unseen.map(|(name, value)| format!("  {name} {value:.3}")).collect();
        self.log.append(&Record::Validation(Validated { step, loss, cross_entropy, samples, measures }))?;

        // Step 0 is only a baseline: nobody trains in order to keep the weights that they began with.
        let best = self.position.kept.and_then(|kept| kept.cross_entropy);
        if self.keeps_best() && cross_entropy >= best {
            self.position.stale += 1;
        } else if step > 0 {
            self.position.stale = 0;
            self.keep(cross_entropy)?;
        }
        self.position.validated = Some(step);

        let valid = cross_entropy.map(|value| format!("  valid cross-entropy {value:.3}"));
        let speed = self.speed().map(|speed| format!("  {speed:.0} {}/s", self.recipe.model.kind.unit()));
        let line =
            format!("step {step}/{}{}{measured}{}", self.steps, valid.unwrap_or_default(), speed.unwrap_or_default());
        self.reporter.send(Event::Milestone(line));
        Ok(())
    }

    /// Whether the exported model is the best so far, rather than the latest.
    fn keeps_best(&self) -> bool {
        self.recipe.validation.patience > 0 && self.position.kept.is_some_and(|kept| kept.cross_entropy.is_some())
    }

    fn keep(&mut self, cross_entropy: Option<f64>) -> Result<()> {
        self.learner.export(&self.board.run().folder)?;
        self.position.kept = Some(Kept { step: self.position.step, cross_entropy });
        self.publish();
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.position.log_bytes = self.log.sync()?;
        checkpoint::save(&self.board.run().checkpoint(), &self.slots, &self.position)?;
        self.saved = Instant::now();
        Ok(())
    }

    fn speed(&self) -> Option<f64> {
        (self.position.tokens > 0).then(|| self.position.tokens as f64 / self.position.seconds)
    }

    fn publish(&self) {
        self.board.update(|status| {
            (status.step, status.steps) = (self.position.step, self.steps);
            (status.kept, status.tokens_per_second) = (self.position.kept, self.speed());
        });
    }
}

/// Not [`Error::Compute`], since another device would do no better.
fn check_finite(value: f64, step: usize) -> Result<()> {
    let cause = "is NaN or infinite, so training stopped. The last good checkpoint is kept. Try a lower learning rate";
    if value.is_finite() {
        Ok(())
    } else {
        Err(Error::Input(format!("the loss or its gradient at step {step} {cause}")))
    }
}
