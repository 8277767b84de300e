//! A batch under way. Each picture is a task of its own, so that Create's requests get their turn between them.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use crate::app::Shared;
use crate::app::model::Task;
use crate::batch::{Batch, Outcome, Run, Shard};
use crate::error::Result;
use crate::files;
use crate::jobs::Progress;

/// Dropping it pauses the batch.
pub struct Runner {
    pub batch: Batch,
    run: Arc<Mutex<Option<Run>>>,
    /// It also tells how many pictures are left.
    task: Task<(Vec<Outcome>, usize)>,
    /// When the first picture was done, which may have waited for the model, and how many were left then.
    first: Option<(Instant, usize)>,
    left: Option<usize>,
}

impl Runner {
    pub fn new(batch: Batch, shared: &Shared) -> Self {
        let run = Arc::default();
        Self { task: Self::next(&batch, &run, shared), batch, run, first: None, left: None }
    }

    fn next(batch: &Batch, run: &Arc<Mutex<Option<Run>>>, shared: &Shared) -> Task<(Vec<Outcome>, usize)> {
        let (batch, run, stars) = (batch.clone(), Arc::clone(run), shared.store.read(|library| library.stars()));
        let (here, choice) = (shared.model.choice(), batch.plan.choice(shared.model.choice()));
        shared.model.submit_as(choice.as_ref().unwrap_or(here).clone(), move |engine, reporter| {
            choice?;
            let mut held = run.lock().unwrap_or_else(PoisonError::into_inner);
            let run = match held.take() {
                Some(run) => held.insert(run),
                None => held.insert(Run::claim(&batch, Shard::WHOLE, stars.wait(drop).unwrap_or_default())?),
            };
            let latest = run.advance(engine, &reporter.hushed_but_for_downloads())?;
            // A picture may have been finished just as the batch was paused, with nobody left to hear of it.
            Ok((std::mem::take(&mut run.earlier).into_iter().chain(latest).collect(), run.left()))
        })
    }

    /// What has been done since the last time.
    pub fn poll(&mut self, shared: &mut Shared) -> Option<Result<Vec<Outcome>>> {
        Some(shared.model.poll(&mut self.task, &mut shared.notices)?.map(|(outcome, left)| {
            (self.left, self.first) = (Some(left), self.first.or(Some((Instant::now(), left))));
            if left > 0 {
                self.task = Self::next(&self.batch, &self.run, shared);
            }
            outcome
        }))
    }

    pub fn is_finished(&self) -> bool {
        self.left == Some(0)
    }

    /// A download or the loading of a model.
    pub fn progress(&self) -> Option<&Progress> {
        self.task.progress.as_ref().filter(|progress| progress.done < progress.total)
    }

    pub fn activity(&self) -> String {
        match self.left.zip(self.first) {
            Some((left, (start, then))) if then > left => {
                let seconds = start.elapsed().as_secs_f64() / (then - left) as f64 * left as f64;
                format!("Batch: {left} to go, about {}", files::duration(seconds))
            }
            _ => "Batch: starting".to_owned(),
        }
    }
}
