//! The loaded model: finding it, loading it on first use, and moving to the CPU when a GPU fails.

mod baseline;
pub mod catalogue;
mod choice;
mod subject;

use std::sync::Arc;

use crate::caption::baseline::{BaselineCaptioner, load};
use crate::caption::quick::QuickWriter;
use crate::caption::server::ServerCaptioner;
use crate::caption::{Captioner, Ensemble, Ranker, Writer};
use crate::device::{Device, Errand};
use crate::error::{Error, Result};
pub use crate::hub::AdapterChoice;
use crate::hub::{Hub, Network};
use crate::jobs::{self, Event, Reporter, catch_panic};
use crate::nn::Backend;
use crate::score::{Measure, Scorer};
pub use choice::ModelChoice;
pub use subject::Subject;

/// Where captioners come from. Tests stand a scripted one in for the model.
pub trait Loader: Send + Sync {
    fn hub(&self) -> Hub;
    /// Whether the writer's model has yet to be downloaded.
    fn needs_download(&self, choice: &ModelChoice, writer: Writer) -> bool;
    /// The bytes that the chosen one of the papers' systems has yet to download.
    fn baseline_download(&self, _choice: &ModelChoice) -> u64 {
        0
    }
    /// Downloads whatever is missing or damaged.
    fn repair(&self, choice: &ModelChoice, writer: Writer, reporter: &Reporter) -> Result<()>;
    fn load(&self, choice: &ModelChoice, device: Device, reporter: &Reporter) -> Result<Box<dyn Captioner>>;
    /// It loads nothing yet.
    fn scorer(&self, choice: &ModelChoice) -> Scorer;
}

impl Loader for Hub {
    fn hub(&self) -> Hub {
        self.clone()
    }

    fn needs_download(&self, choice: &ModelChoice, writer: Writer) -> bool {
        match (choice.baseline, writer) {
            (Some(_), Writer::Quick) => self.baseline_download(choice) > 0,
            _ => choice.weights(writer).needs_download(self),
        }
    }

    /// Weights that do not open are reported when they are loaded.
    fn baseline_download(&self, choice: &ModelChoice) -> u64 {
        let weights = choice.open_baseline().and_then(Result::ok);
        weights.iter().flat_map(|it| choice.sources(self).lacking(&it.design)).map(Network::download_bytes).sum()
    }

    fn repair(&self, choice: &ModelChoice, writer: Writer, reporter: &Reporter) -> Result<()> {
        match choice.open_baseline().filter(|_| writer == Writer::Quick) {
            Some(weights) => choice.sources(self).repair(&weights?.design, reporter)?,
            None => choice.weights(writer).repair(self, reporter)?,
        }
        self.scorer(choice).fetch_screen(reporter)
    }

    fn scorer(&self, choice: &ModelChoice) -> Scorer {
        let mut scorer = Scorer::new(self.clone(), choice.scores.clone());
        scorer.perceiver.cache = Some(crate::perceive::cache_folder());
        scorer
    }

    fn load(&self, choice: &ModelChoice, device: Device, reporter: &Reporter) -> Result<Box<dyn Captioner>> {
        let Some(weights) = choice.open_baseline().transpose()? else {
            return device.open(choice.precision, choice.gpu.as_deref(), Load(choice.clone(), self.clone(), reporter));
        };
        choice.scores.open_head(Measure::Benign)?;
        let (scorer, is_first_use) = (self.scorer(choice), self.needs_download(choice, Writer::Quick));
        let system = load(&weights, device.open_whole(choice.precision, |_| false)?, &choice.sources(self), reporter)?;
        if is_first_use {
            scorer.fetch_screen(reporter)?;
        }
        Ok(Box::new(BaselineCaptioner::new(weights.design.baseline(), system, scorer)))
    }
}

struct Load<'a>(ModelChoice, Hub, &'a Reporter);

impl Errand for Load<'_> {
    type Output = Box<dyn Captioner>;

    fn run<B: Backend>(self, on: B) -> Result<Self::Output> {
        let Self(choice, hub, reporter) = self;
        let (mut ranker, is_first_use) = (choice.open_ranker()?, hub.needs_download(&choice, Writer::Quick));
        // A head that the user named must not give way to the word list in silence.
        choice.scores.open_head(Measure::Benign)?;
        let (parts, scorer) = (choice.open(&hub, reporter)?, hub.scorer(&choice));
        if is_first_use {
            scorer.fetch_screen(reporter)?;
        }
        if !ranker.suits(parts.checkpoint.adapter_id(), parts.config.text.hidden_size) {
            ranker = Ranker::by_likelihood();
            if choice.ranker != AdapterChoice::BuiltIn {
                let notice = "The ranker was trained for another adapter, so captions are ranked by their likelihood.";
                reporter.send(Event::Notice(notice.to_owned()));
            }
        }
        let quick = QuickWriter::load(on, parts, reporter)?;
        let styled = choice.styled_writers();
        let find_larger = move |reporter: &Reporter| choice.open_larger(&hub, reporter);
        Ok(Box::new(Ensemble::new(quick, ranker, scorer, styled, Box::new(find_larger))))
    }
}

pub struct Engine {
    loader: Arc<dyn Loader>,
    choice: ModelChoice,
    /// The device in use, then those to fall back on. Empty until one is needed, as finding them is slow.
    devices: Vec<Device>,
    captioner: Option<Box<dyn Captioner>>,
}

impl Engine {
    /// Loads nothing yet.
    pub fn new(loader: Arc<dyn Loader>, choice: ModelChoice) -> Self {
        Self { loader, devices: Vec::new(), choice, captioner: None }
    }

    pub fn device(&self) -> Device {
        self.devices.first().copied().unwrap_or(self.choice.device)
    }

    pub fn choice(&self) -> &ModelChoice {
        &self.choice
    }

    pub fn choose(&mut self, choice: ModelChoice) {
        if choice != self.choice {
            *self = Self::new(Arc::clone(&self.loader), choice);
        }
    }

    /// The next request reads the model's files again.
    pub fn unload(&mut self) {
        self.captioner = None;
    }

    pub fn repair(&mut self, writer: Writer, reporter: &Reporter) -> Result<()> {
        self.unload();
        self.loader.repair(&self.choice, writer, reporter)
    }

    pub fn load(&mut self, reporter: &Reporter) -> Result<()> {
        self.run(reporter, |_| Ok(()))
    }

    /// Runs `work` on the model. If a GPU fails, `work` starts again on the next device.
    pub fn run<T>(&mut self, reporter: &Reporter, work: impl Fn(&mut dyn Captioner) -> Result<T>) -> Result<T> {
        self.with_fallback(reporter, |engine| engine.attempt(reporter, &work))
    }

    /// Calls `attempt` for one [`Self::device`] after another, for as long as the device is what fails.
    pub fn with_fallback<T>(&mut self, reporter: &Reporter, attempt: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        jobs::lead_a_thread_pool();
        if self.devices.is_empty() {
            self.devices = self.choice.device.attempts();
        }
        loop {
            let outcome = catch_panic(|| attempt(self)).map_err(Error::Panic).flatten();
            match (outcome, self.devices.get(1)) {
                (Err(Error::Compute(cause) | Error::Panic(cause)), Some(next)) => {
                    let (failed, next) = (self.device().label(), next.label());
                    reporter
                        .send(Event::Notice(format!("{failed} could not be used ({cause}). Falling back to {next}.")));
                    self.captioner = None;
                    self.devices.remove(0);
                }
                (outcome, _) => return outcome,
            }
        }
    }

    fn attempt<T>(&mut self, reporter: &Reporter, work: impl Fn(&mut dyn Captioner) -> Result<T>) -> Result<T> {
        reporter.check()?;
        // Taken out while it works, so that a panic drops it rather than leaving it half changed.
        let mut captioner = match self.captioner.take() {
            Some(captioner) => captioner,
            None => match (self.loader.load(&self.choice, self.device(), reporter)?, &self.choice.server) {
                (local, Some(server)) => Box::new(ServerCaptioner::new(local, server.clone())),
                (local, None) => local,
            },
        };
        reporter.send(Event::Device(captioner.device()));
        let result = work(captioner.as_mut());
        self.captioner = Some(captioner);
        result
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::caption::scripted::Script;

    fn on_cuda() -> (Engine, Reporter, Arc<Mutex<Vec<Event>>>) {
        let events = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&events);
        let reporter = Reporter::listening(move |event| {
            log.lock().unwrap().push(event);
            true
        });
        let choice = ModelChoice { device: Device::Cuda, ..ModelChoice::default() };
        (Engine::new(Arc::new(Script::default()), choice), reporter, events)
    }

    #[test]
    fn work_that_fails_on_a_gpu_finishes_on_the_cpu_with_a_notice() {
        let (mut engine, reporter, events) = on_cuda();
        let calls = AtomicUsize::new(0);
        let result = engine.run(&reporter, |_| match calls.fetch_add(1, Ordering::Relaxed) {
            0 => Err(Error::Compute("out of memory".into())),
            _ => Ok("done"),
        });
        assert_eq!((result.unwrap(), engine.device()), ("done", Device::Cpu));
        let events = events.lock().unwrap();
        assert!(events.contains(&Event::Notice("CUDA could not be used (out of memory). Falling back to CPU.".into())));
        assert_eq!(events.last(), Some(&Event::Device("CPU, scripted".into())));
    }

    #[test]
    fn bad_input_is_not_blamed_on_the_device() {
        let (mut engine, reporter, _) = on_cuda();
        let result = engine.run::<()>(&reporter, |_| Err(Error::Input("too long".into())));
        assert!(matches!(result, Err(Error::Input(_))));
        assert_eq!(engine.device(), Device::Cuda);
    }
}
