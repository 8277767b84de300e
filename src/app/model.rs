//! The window's hold on the engine, which works on a thread of its own.

use std::sync::Arc;

use super::notices::Notices;
use crate::caption::{Baseline, Captioner, Writer};
use crate::engine::{Engine, Loader, ModelChoice, Subject};
use crate::error::{Error, Result};
use crate::explain::{Probe, Target};
use crate::jobs::{Event, Job, Progress, Reporter, Wake, Worker};
use crate::score::Scorer;

/// A job on the model, with what it has reported so far. Dropping it cancels the job.
pub struct Task<T> {
    job: Job<T>,
    pub drafts: Vec<String>,
    pub progress: Option<Progress>,
    /// Otherwise it is the scorer's.
    is_engine_s: bool,
    /// Whether it runs on the window's own model, and so tells that this is downloaded and loaded.
    is_own: bool,
}

pub struct Model {
    worker: Worker<Engine>,
    scores: Worker<Scorer>,
    loader: Arc<dyn Loader>,
    choice: ModelChoice,
    /// Counts changes of model, so that results from an earlier one can be told apart.
    generation: u64,
    loading: Option<Task<()>>,
    /// Named once the model has loaded on it.
    device: Option<String>,
    needs_download: bool,
    has_larger: bool,
    progress: Option<Progress>,
    /// Whether `loading` is a download that the user asked for, rather than a quiet warm-up.
    downloading: bool,
    /// Why the last loading or writing failed.
    pub problem: Option<Error>,
}

impl Model {
    pub fn new(loader: Arc<dyn Loader>, choice: ModelChoice, wake: Wake) -> Self {
        Self {
            worker: Worker::spawn("model", Engine::new(Arc::clone(&loader), choice.clone()), wake.clone()),
            scores: Worker::spawn("scores", loader.scorer(&choice), wake),
            needs_download: loader.needs_download(&choice, Writer::Quick),
            has_larger: !loader.needs_download(&choice, Writer::Best),
            loader,
            choice,
            generation: 0,
            loading: None,
            downloading: false,
            progress: None,
            device: None,
            problem: None,
        }
    }

    pub fn choice(&self) -> &ModelChoice {
        &self.choice
    }

    /// Whether `choice` needs the same downloads as the window's own.
    pub fn is_own(&self, choice: &ModelChoice) -> bool {
        (choice.baseline, &choice.model) == (self.choice.baseline, &self.choice.model)
    }

    /// What that system has yet to download.
    pub fn download_for(&self, baseline: Baseline) -> u64 {
        self.loader.baseline_download(&ModelChoice { baseline: Some(baseline), ..self.choice.clone() })
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn device(&self) -> Option<&str> {
        self.device.as_deref()
    }

    pub fn needs_download(&self) -> bool {
        self.needs_download
    }

    /// A new one, which has loaded nothing: for downloading, or for asking what is downloaded.
    pub fn scorer(&self) -> Scorer {
        self.loader.scorer(&self.choice)
    }

    pub fn hub(&self) -> crate::hub::Hub {
        self.loader.hub()
    }

    pub fn has_larger(&self) -> bool {
        self.has_larger
    }

    /// After a request that may have downloaded it.
    pub fn look_for_larger(&mut self) {
        self.has_larger = !self.loader.needs_download(&self.choice, Writer::Best);
    }

    /// The next request reads the files again, and tries again for any that could not be had.
    pub fn unload(&self) {
        let (choice, scorer) = (self.choice.clone(), self.scorer());
        drop(self.worker.submit(|engine, _| {
            engine.choose(choice);
            engine.unload();
            Ok(())
        }));
        drop(self.scores.submit(|own, _| {
            *own = scorer;
            Ok(())
        }));
    }

    /// Whether work that the user did not ask for would start no download and hide no error.
    pub fn is_usable(&self) -> bool {
        self.device.is_some()
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn is_downloading(&self) -> bool {
        self.is_loading() && self.downloading
    }

    /// Loads the model ahead of the first request, unless that would start a download unasked.
    pub fn warm_up(&mut self) {
        if !self.needs_download {
            (self.loading, self.downloading) = (Some(self.submit(Engine::load)), false);
        }
    }

    /// Reads the files again even if the choice is the same, since training replaces an adapter's.
    pub fn choose(&mut self, choice: ModelChoice) {
        self.needs_download = self.loader.needs_download(&choice, Writer::Quick);
        (self.choice, self.device, self.problem, self.loading) = (choice, None, None, None);
        self.unload();
        self.generation += 1;
        self.look_for_larger();
        self.warm_up();
    }

    /// Fetches whatever is missing or damaged, and loads it.
    pub fn download(&mut self) {
        (self.problem, self.downloading) = (None, true);
        self.generation += 1;
        self.loading =
            Some(self.submit(|engine, reporter| {
                engine.repair(Writer::Quick, reporter).and_then(|()| engine.load(reporter))
            }));
    }

    pub fn cancel_loading(&mut self) {
        (self.loading, self.progress) = (None, None);
    }

    pub fn ask<T: Send + 'static>(
        &self,
        work: impl Fn(&mut dyn Captioner, &Reporter) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        self.ask_as(self.choice.clone(), work)
    }

    /// Another choice than the window's takes its model's place until the next task, so memory does not grow.
    pub fn ask_as<T: Send + 'static>(
        &self,
        choice: ModelChoice,
        work: impl Fn(&mut dyn Captioner, &Reporter) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        self.submit_as(choice, move |engine, reporter| engine.run(reporter, |captioner| work(captioner, reporter)))
    }

    /// On a thread of its own, so that it never holds up the writer.
    pub fn score<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Scorer, &Reporter) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        Task { job: self.scores.submit(work), drafts: Vec::new(), progress: None, is_engine_s: false, is_own: false }
    }

    /// `subject` is made on the thread of `target`'s model, so it may read a file.
    pub fn probe<T: Send + 'static>(
        &self,
        choice: ModelChoice,
        target: Target,
        subject: impl FnOnce() -> Result<Subject> + Send + 'static,
        work: impl Fn(&mut dyn Probe, &Reporter) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        match target {
            Target::Generator => {
                self.submit_as(choice, |engine, reporter| subject()?.on_generator(engine, reporter, work))
            }
            Target::Judge => self.score(|scorer, reporter| subject()?.on_judge(scorer, reporter, work)),
        }
    }

    /// The next task puts back the window's own model, if `work` has chosen another.
    pub fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine, &Reporter) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        self.submit_as(self.choice.clone(), work)
    }

    pub fn submit_as<T: Send + 'static>(
        &self,
        choice: ModelChoice,
        work: impl FnOnce(&mut Engine, &Reporter) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        let is_own = self.is_own(&choice);
        let job = self.worker.submit(move |engine, reporter| {
            reporter.check()?;
            engine.choose(choice);
            work(engine, reporter)
        });
        Task { job, drafts: Vec::new(), progress: None, is_engine_s: true, is_own }
    }

    /// Of the task that is running, which any other is waiting behind.
    pub fn progress(&self) -> Option<&Progress> {
        self.progress.as_ref()
    }

    /// The task's result, once it has one.
    pub fn poll<T>(&mut self, task: &mut Task<T>, notices: &mut Notices) -> Option<Result<T>> {
        let outcome = task.job.poll(|event| match event {
            Event::Progress(progress) => task.progress = Some(progress),
            Event::Drafts(drafts) => task.drafts = drafts,
            Event::Notice(text) => notices.warn(text),
            Event::Device(name) if task.is_own => (self.device, self.needs_download) = (Some(name), false),
            Event::Device(_) | Event::Milestone(_) => {}
        });
        if task.is_engine_s && task.progress.is_some() {
            self.progress = task.progress.clone().filter(|_| outcome.is_none());
        }
        outcome
    }

    pub fn poll_loading(&mut self, notices: &mut Notices) {
        if let Some(mut task) = self.loading.take() {
            match self.poll(&mut task, notices) {
                Some(outcome) => self.problem = outcome.err(),
                None => self.loading = Some(task),
            }
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.cancel_loading();
        self.worker.stop();
    }
}
