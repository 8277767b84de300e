//! Follows the runs on the disk from a thread of its own, and wakes the window only when one has changed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::curves::Curves;
use crate::app::notices::Notices;
use crate::error::Result;
use crate::files;
use crate::jobs::{Job, Reporter, Wake, Worker};
use crate::library::now_ms;
use crate::train::runs::{History, Run, Runs, State, Status};
use crate::train::{Recipe, Subject};

const LOOK_EVERY: Duration = Duration::from_millis(if cfg!(test) { 10 } else { 500 });

#[derive(Clone)]
pub struct View {
    pub run: Run,
    pub status: Status,
    pub recipe: Option<Recipe>,
    pub has_weights: bool,
    pub curves: Arc<Curves>,
}

impl View {
    /// Where it stands, in a few words.
    pub fn summary(&self) -> String {
        let Status { state, stage, step, steps, seconds_left, kept, .. } = &self.status;
        let place = (*steps > 0).then(|| format!("step {step} of {steps}"));
        let parts = match state {
            State::Running => [
                place.or(stage.as_ref().map(|stage| stage.name.to_lowercase())).or(Some("starting".to_owned())),
                seconds_left.map(|seconds| format!("{} left", files::duration(seconds))),
            ],
            State::Finished => {
                let score = kept.and_then(|kept| kept.cross_entropy);
                [Some("finished".to_owned()), score.map(|score| format!("validation {score:.3}"))]
            }
            other => [Some(other.label().to_lowercase()), place],
        };
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    pub fn fraction(&self) -> f32 {
        match (&self.status.stage, self.status.steps) {
            (Some(stage), 0) => stage.done as f32 / stage.total.max(1) as f32,
            (_, steps) => self.status.step as f32 / steps.max(1) as f32,
        }
    }
}

struct Watcher {
    runs: Runs,
    known: HashMap<PathBuf, (History, View)>,
}

impl Watcher {
    fn next_change(&mut self, reporter: &Reporter) -> Result<Vec<View>> {
        loop {
            let (mut before, mut views, mut changed) = (std::mem::take(&mut self.known), Vec::new(), false);
            for (run, status) in self.runs.list() {
                let known = match before.remove(&run.folder) {
                    Some(known) if known.1.status == status => known,
                    stale => {
                        changed = true;
                        let mut history = stale.map(|(history, _)| history).unwrap_or_default();
                        history.refresh(&run);
                        let (recipe, has_weights) =
                            (run.recipe().ok(), Subject::ALL.iter().any(|kind| kind.is_in(&run.folder)));
                        let curves = Arc::new(Curves::of(&history));
                        (history, View { run, status, recipe, has_weights, curves })
                    }
                };
                views.push(known.1.clone());
                self.known.insert(known.1.run.folder.clone(), known);
            }
            if changed || !before.is_empty() {
                return Ok(views);
            }
            std::thread::sleep(LOOK_EVERY);
            reporter.check()?;
        }
    }
}

pub struct Watch {
    worker: Worker<Watcher>,
    waiting: Job<Vec<View>>,
    views: Arc<[View]>,
    /// A run that was queued after this is news, even if it has ended between two looks.
    last_queued_ms: i64,
}

impl Watch {
    pub fn new(runs: Runs, wake: &Wake) -> Self {
        let worker = Worker::spawn("watch", Watcher { runs, known: HashMap::new() }, wake.clone());
        Self { waiting: worker.submit(Watcher::next_change), worker, views: Arc::default(), last_queued_ms: now_ms() }
    }

    /// Oldest first.
    pub fn views(&self) -> &Arc<[View]> {
        &self.views
    }

    pub fn poll(&mut self, notices: &mut Notices) {
        let Some(outcome) = self.waiting.poll(drop) else { return };
        let views = outcome.unwrap_or_default();
        for View { run, status, .. } in &views {
            let was_active = status.queued_ms > self.last_queued_ms
                || self.views.iter().any(|old| old.run == *run && old.status.state.is_active());
            match status.state {
                State::Finished if was_active => notices.confirm(&format!("{} has finished", run.name()), None),
                State::Failed | State::Interrupted if was_active => {
                    notices.warn(format!("the run {} stopped before its end. Its page in Train says why", run.name()));
                }
                _ => {}
            }
        }
        self.last_queued_ms = views.iter().map(|view| view.status.queued_ms).fold(self.last_queued_ms, i64::max);
        self.views = views.into();
        self.waiting = self.worker.submit(Watcher::next_change);
    }
}
