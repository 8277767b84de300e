//! The window's hold on the engine, which works on a thread of its own.

use std::sync::Arc;

use super::notices::Notices;
use crate::caption::Captioner;
use crate::engine::{Engine, Loader, ModelChoice};
use crate::error::{Error, Result};
use crate::jobs::{Event, Job, Progress, Reporter, Wake, Worker};

/// A job on the model, with what it has reported so far. Dropping it cancels the job.
pub struct Task<T> {
    job: Job<T>,
    progress: Option<Progress>,
    pub drafts: Vec<String>,
}

pub struct Model {
    worker: Worker<Engine>,
    loader: Arc<dyn Loader>,
    choice: ModelChoice,
    /// Counts changes of model, so that results from an earlier one can be told apart.
    generation: u64,
    loading: Option<Task<()>>,
    /// Named once the model has loaded on it.
    device: Option<String>,
    needs_download: bool,
    /// Whether `loading` is a download that the user asked for, rather than a quiet warm-up.
    downloading: bool,
    /// Why the last loading or writing failed.
    pub problem: Option<Error>,
}

impl Model {
    pub fn new(loader: Arc<dyn Loader>, choice: ModelChoice, wake: Wake) -> Self {
        Self {
            worker: Worker::spawn("model", Engine::new(Arc::clone(&loader), choice.clone()), wake),
            needs_download: loader.needs_download(&choice),
            loader,
            choice,
            generation: 0,
            loading: None,
            downloading: false,
            device: None,
            problem: None,
        }
    }

    pub fn choice(&self) -> &ModelChoice {
        &self.choice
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

    pub fn loading(&self) -> Option<&Task<()>> {
        self.loading.as_ref()
    }

    pub fn download_under_way(&self) -> Option<&Task<()>> {
        self.loading().filter(|_| self.downloading)
    }

    /// Loads the model ahead of the first request, unless that would start a download unasked.
    pub fn warm_up(&mut self) {
        if !self.needs_download {
            (self.loading, self.downloading) = (Some(self.submit(Engine::load)), false);
        }
    }

    pub fn choose(&mut self, choice: ModelChoice) {
        self.needs_download = self.loader.needs_download(&choice);
        (self.choice, self.device, self.problem, self.loading) = (choice, None, None, None);
        self.generation += 1;
        self.warm_up();
    }

    /// Fetches whatever is missing or damaged, and loads it.
    pub fn download(&mut self) {
        (self.problem, self.downloading) = (None, true);
        self.generation += 1;
        self.loading =
            Some(self.submit(|engine, reporter| engine.repair(reporter).and_then(|()| engine.load(reporter))));
    }

    pub fn cancel_loading(&mut self) {
        self.loading = None;
    }

    pub fn ask<T: Send + 'static>(
        &self,
        work: impl Fn(&mut dyn Captioner, &Reporter) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        self.submit(move |engine, reporter| engine.run(reporter, |captioner| work(captioner, reporter)))
    }

    fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine, &Reporter) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        let choice = self.choice.clone();
        let job = self.worker.submit(move |engine, reporter| {
            engine.choose(choice);
            work(engine, reporter)
        });
        Task { job, progress: None, drafts: Vec::new() }
    }

    /// A task that has reported nothing is waiting for the model to load.
    pub fn progress<'a, T>(&'a self, task: &'a Task<T>) -> Option<&'a Progress> {
        task.progress.as_ref().or_else(|| self.loading.as_ref()?.progress.as_ref())
    }

    /// The task's result, once it has one.
    pub fn poll<T>(&mut self, task: &mut Task<T>, notices: &mut Notices) -> Option<Result<T>> {
        task.job.poll(|event| match event {
            Event::Progress(progress) => task.progress = Some(progress),
            Event::Drafts(drafts) => task.drafts = drafts,
            Event::Notice(text) => notices.warn(text),
            Event::Device(name) => (self.device, self.needs_download) = (Some(name), false),
        })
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
