//! One run, from wherever it stands to its end, in this process.

use std::path::PathBuf;
use std::sync::Arc;

use super::runs::{Board, Claim, Run, State, Status};
use super::trainer::Trainer;
use super::writer;
use crate::engine::Engine;
use crate::error::Result;
use crate::files;
use crate::hub::Hub;
use crate::jobs::Reporter;

/// Where a run finds its model and keeps the features of its pictures.
#[derive(Clone)]
pub struct Workshop {
    pub hub: Hub,
    pub features: PathBuf,
}

impl Workshop {
    pub fn from_environment() -> Self {
        Self { hub: Hub::from_environment(), features: features_folder() }
    }
}

pub fn features_folder() -> PathBuf {
    files::cache_folder().join("features")
}

/// Does nothing if the run has left the queue since it was picked.
pub fn carry_out_queued(run: &Run, workshop: &Workshop, reporter: &Reporter) -> Result<()> {
    let claim = run.try_claim()?.filter(|claim| claim.status.state == State::Queued);
    claim.map_or(Ok(()), |claim| carry_out(claim, workshop, reporter).map(drop))
}

/// Trains until the run finishes, fails or is asked to stop, and records which. It is an error only
/// if even that cannot be recorded.
pub fn carry_out(claim: Claim, workshop: &Workshop, reporter: &Reporter) -> Result<Status> {
    let board = Board::new(claim)?;
    let reporter = &board.watch(reporter);
    let outcome = board.run().recipe().and_then(|recipe| {
        // A GPU that fails hands over to the next device, which goes on from the checkpoint.
        Engine::new(Arc::new(workshop.hub.clone()), recipe.choice()).with_fallback(reporter, |engine| {
            let learner = writer::prepare(&recipe, board.run(), engine.device(), workshop, reporter)?;
            Trainer::new(&learner, &recipe, &board, reporter)?.train()
        })
    });
    board.conclude(outcome)
}
