//! Keeps a running job's `status.json` up to date, and passes on requests to stop.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::status::Stage;
use super::{Claim, Run, State, Status, Stop};
use crate::error::{Error, Result};
use crate::files;
use crate::jobs::{Event, Progress, Reporter};

const WRITE_EVERY: Duration = Duration::from_millis(400);
/// Held while the job runs and given up at its end, so that a full disk has room for the news of it.
const RESERVE_BYTES: usize = 64 << 10;
/// The stage whose progress is that of the whole run.
pub const TRAINING: &str = "Training";

#[derive(Clone)]
pub struct Board {
    run: Run,
    state: Arc<Mutex<Notes>>,
}

struct Notes {
    claim: Claim,
    written: Instant,
    /// When each stage was first reported, and how far it had got by then.
    starts: HashMap<String, (Instant, u64)>,
}

impl Board {
    pub fn new(mut claim: Claim) -> Result<Self> {
        claim.status.enter(State::Running);
        files::remove_drafts(&claim.run.folder);
        claim.save()?;
        let (run, notes) = (claim.run.clone(), Notes { claim, written: Instant::now(), starts: HashMap::new() });
        let board = Self { run, state: Arc::new(Mutex::new(notes)) };
        // Without room for this, the job itself will say that the disk is full.
        let _ = files::write_atomically(&board.reserve(), &[1; RESERVE_BYTES]);
        Ok(board)
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    fn reserve(&self) -> PathBuf {
        self.run.folder.join(".reserve")
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn update(&self, change: impl FnOnce(&mut Status)) {
        change(&mut self.notes().claim.status);
    }

    /// A reporter that tells both the board and `outer`, and is cancelled by either.
    pub fn watch(&self, outer: &Reporter) -> Reporter {
        let board = self.clone();
        outer.overheard(move |event| {
            board.notes().take(event);
            board.run.requested().is_none()
        })
    }

    pub fn conclude(&self, outcome: Result<()>) -> Result<Status> {
        let _ = fs::remove_file(self.reserve());
        let claim = &mut self.notes().claim;
        match outcome {
            Ok(()) => claim.end(State::Finished, None)?,
            Err(Error::Cancelled) => claim.end(self.run.requested().unwrap_or(Stop::Pause).state(), None)?,
            Err(error) => claim.end(State::Failed, Some(error.to_string())).map_err(|_| error)?,
        }
        Ok(claim.status.clone())
    }
}

impl Notes {
    fn take(&mut self, event: &Event) {
        let status = &mut self.claim.status;
        let mut is_news = false;
        match event {
            Event::Progress(Progress { stage, done, total, .. }) => {
                let (start, first) = *self.starts.entry(stage.clone()).or_insert((Instant::now(), *done));
                // Training's clock runs through the validations, so they count towards what is left.
                if stage == TRAINING || !self.starts.contains_key(TRAINING) {
                    let pace = (*done > first).then(|| start.elapsed().as_secs_f64() / (done - first) as f64);
                    // The first validation's time would pass for the run's.
                    let pace = pace.filter(|_| stage == TRAINING || status.steps == 0);
                    status.seconds_left = pace.map(|pace| pace * total.saturating_sub(*done) as f64);
                }
                is_news = status.stage.as_ref().is_none_or(|old| old.name != *stage);
                status.stage = Some(Stage { name: stage.clone(), done: *done, total: *total });
            }
            Event::Notice(text) if !status.notes.contains(text) => status.notes.push(text.clone()),
            Event::Device(name) => status.device = Some(name.clone()),
            Event::Notice(_) | Event::Milestone(_) | Event::Drafts(_) => {}
        }
        if is_news || self.written.elapsed() >= WRITE_EVERY {
            // Stale progress is no reason to stop. If the disk is full, the next checkpoint will.
            let _ = self.claim.save();
            self.written = Instant::now();
        }
    }
}
