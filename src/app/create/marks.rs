//! Keeps scores ready for the captions in view. They have a thread of their own and wait while the model writes,
//! so neither they nor their downloads hold up a caption.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::app::Shared;
use crate::app::model::Task;
use crate::error::{Error, Result};
use crate::hub::AdapterChoice;
use crate::jobs::{self, Event, Job, Progress, Wake, Worker};
use crate::picture::{Picture, PictureId};
use crate::score::{Measure, Network, Outcome, ScoreChoice, Scorer};

/// Captions scored in one job, so that the first cards of a long list do not wait for the last.
const BATCH: usize = 12;
const LOOK_EVERY: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    One(Measure, PictureId, String),
    Diversity(Vec<String>),
}

pub struct Download {
    job: Job<()>,
    pub progress: Option<Progress>,
}

pub struct Marks {
    wake: Wake,
    /// The model's generation that what is known comes from.
    generation: Option<u64>,
    choice: ScoreChoice,
    lacking: Vec<Network>,
    /// Whether OCR is installed, which changes the benign score.
    reads: bool,
    looked: Instant,
    /// Gives `lacking` and `reads` anew.
    looking: Option<Job<(Vec<Network>, bool)>>,
    looker: Worker<()>,
    known: HashMap<Question, Outcome>,
    working: Option<(Vec<Question>, Task<Vec<Outcome>>)>,
    pub download: Option<Download>,
    /// Whether the filter's own network has been asked for, which needs no click.
    fetched_screen: bool,
    /// Why the last download failed.
    pub problem: Option<Error>,
}

impl Marks {
    pub fn new(wake: &Wake) -> Self {
        Self {
            wake: wake.clone(),
            generation: None,
            choice: ScoreChoice::default(),
            lacking: Vec::new(),
            reads: false,
            looked: Instant::now(),
            looking: None,
            looker: Worker::spawn("score files", (), wake.clone()),
            known: HashMap::new(),
            working: None,
            download: None,
            fetched_screen: false,
            problem: None,
        }
    }

    /// Those that are neither turned off nor waiting for a download.
    pub fn shown(&self) -> impl Iterator<Item = Measure> {
        let is_here = |measure: &Measure| measure.networks().iter().all(|network| !self.lacking.contains(network));
        self.turned_on().filter(is_here)
    }

    fn turned_on(&self) -> impl Iterator<Item = Measure> {
        Measure::ALL.into_iter().filter(|measure| *self.choice.head(*measure) != AdapterChoice::None)
    }

    fn wanted(&self) -> Vec<Network> {
        let is_used = |network: &Network| self.turned_on().any(|measure| measure.networks().contains(network));
        self.lacking.iter().copied().filter(is_used).collect()
    }

    /// What the rest of the scores would take to download.
    pub fn lacking_bytes(&self) -> u64 {
        self.wanted().into_iter().map(Network::download_bytes).sum()
    }

    pub fn of(&self, measure: Measure, picture: &PictureId, caption: &str) -> Option<&Outcome> {
        self.known.get(&Question::One(measure, picture.clone(), caption.to_owned()))
    }

    pub fn diversity(&self, captions: Vec<String>) -> Option<f32> {
        self.known.get(&Question::Diversity(captions))?.as_ref().ok().copied()
    }

    pub fn download_the_rest(&mut self, shared: &Shared) {
        let networks = self.wanted();
        self.start_download(shared, move |scorer, reporter| scorer.fetch(&networks, reporter));
    }

    fn start_download(
        &mut self,
        shared: &Shared,
        work: impl FnOnce(&mut Scorer, &jobs::Reporter) -> Result<()> + Send + 'static,
    ) {
        let job = Worker::spawn("score downloads", shared.model.scorer(), self.wake.clone()).submit(work);
        (self.download, self.problem) = (Some(Download { job, progress: None }), None);
    }

    /// `captions` are in the order shown, and `latest` are those that diversity is among.
    pub fn follow(
        &mut self,
        picture: Option<&Arc<Picture>>,
        captions: &[String],
        latest: Vec<String>,
        is_writing: bool,
        shared: &mut Shared,
    ) {
        self.follow_model(shared);
        if is_writing {
            self.fetch_screen(shared);
        }
        self.poll(shared);
        self.working.take_if(|_| is_writing);
        let (Some(picture), None, false) = (picture, &self.working, is_writing) else {
            return;
        };

        let question = |measure, caption: &String| Question::One(measure, picture.id.clone(), caption.clone());
        let unscored =
            |caption: &&String| self.shown().any(|measure| !self.known.contains_key(&question(measure, caption)));
        let batch: Vec<String> = captions.iter().filter(unscored).take(BATCH).cloned().collect();
        // Benign first, since it is the quickest and the one that warns.
        let mut measures: Vec<Measure> = self.shown().collect();
        measures.sort_by_key(|measure| *measure != Measure::Benign);
        let is_open =
            |measure: &Measure| batch.iter().any(|caption| !self.known.contains_key(&question(*measure, caption)));
        let diversity = Question::Diversity(latest.clone());
        if let Some(measure) = measures.into_iter().find(is_open) {
            let (questions, picture) =
                (batch.iter().map(|caption| question(measure, caption)).collect(), Arc::clone(picture));
            let job = shared.model.score(move |scorer, reporter| scorer.measure(measure, &picture, &batch, reporter));
            self.working = Some((questions, job));
        } else if latest.len() > 1 && !self.lacking.contains(&Network::MiniLm) && !self.known.contains_key(&diversity) {
            let job = shared
                .model
                .score(move |scorer, reporter| Ok(vec![scorer.diversity(&latest, reporter)?.ok_or_else(String::new)]));
            self.working = Some((vec![diversity], job));
        }
    }

    /// Training replaces a head's file, so even the same choice is read again.
    fn follow_model(&mut self, shared: &Shared) {
        if self.generation.replace(shared.model.generation()) != Some(shared.model.generation()) {
            let scorer = shared.model.scorer();
            (self.choice, self.lacking, self.working) =
                (scorer.choice().clone(), scorer.lacking(&Network::SCORES), None);
            (self.reads, self.looking) = (scorer.perceiver.can_read(), None);
            self.known.clear();
        }
        // Explain, a run or a command may have downloaded them.
        if (!self.lacking.is_empty() || !self.reads) && self.looking.is_none() && self.looked.elapsed() > LOOK_EVERY {
            let scorer = shared.model.scorer();
            let look = move |(): &mut (), _: &_| Ok((scorer.lacking(&Network::SCORES), scorer.perceiver.can_read()));
            self.looking = Some(self.looker.submit(look));
        }
        let Some(found) = self.looking.as_ref().and_then(|job| job.poll(drop)) else { return };
        (self.looking, self.looked) = (None, Instant::now());
        if let Ok((lacking, reads)) = found {
            self.lacking = lacking;
            if std::mem::replace(&mut self.reads, reads) != reads {
                self.known.retain(|question, _| !matches!(question, Question::One(Measure::Benign, ..)));
                self.working = None;
            }
        }
    }

    /// The filter's network comes with the writer, but not for someone who had the writer first.
    fn fetch_screen(&mut self, shared: &Shared) {
        let is_due = shared.model.is_usable() && !shared.settings.allow_offensive && self.download.is_none();
        if is_due && self.wanted().contains(&Network::MiniLm) && !std::mem::replace(&mut self.fetched_screen, true) {
            self.start_download(shared, |scorer, reporter| scorer.fetch_screen(reporter));
        }
    }

    fn poll(&mut self, shared: &mut Shared) {
        if let Some(Download { job, progress }) = &mut self.download {
            let outcome = job.poll(|event| {
                if let Event::Progress(latest) = event {
                    *progress = Some(latest);
                }
            });
            if let Some(outcome) = outcome {
                (self.download, self.problem) = (None, outcome.err());
                (self.lacking, self.looking) = (shared.model.scorer().lacking(&Network::SCORES), None);
            }
        }
        if let Some(found) = self.working.as_mut().and_then(|(_, task)| shared.model.poll(task, &mut shared.notices))
            && let Some((questions, _)) = self.working.take()
        {
            let outcomes = found.unwrap_or_else(|error| vec![Err(error.to_string()); questions.len()]);
            self.known.extend(questions.into_iter().zip(outcomes));
        }
    }
}
