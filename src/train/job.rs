//! One run, from wherever it stands to its end, in this process.

use std::path::PathBuf;
use std::sync::Arc;

use super::runs::{Board, Claim, Run, State, Status};
use super::trainer::{Learner, Trainer};
use super::{baseline, head, ranker, writer};
use crate::engine::Engine;
use crate::error::Result;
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
        Self { hub: Hub::from_environment(), features: crate::nn::converted::features_folder() }
    }
}

/// Does nothing if the run has left the queue since it was picked.
pub fn carry_out_queued(run: &Run, workshop: &Workshop, reporter: &Reporter) -> Result<()> {
    let claim = run.try_claim()?.filter(|claim| claim.status.state == State::Queued);
    claim.map_or(Ok(()), |claim| carry_out(claim, workshop, reporter).map(drop))
}

/// Trains until the run finishes, fails or is asked to stop, and records which. It is an error only
/// if even that cannot be recorded.
pub fn carry_out(claim: Claim, workshop: &Workshop, reporter: &Reporter) -> Result<Status> {
    keep_freed_memory();
    let board = Board::new(claim)?;
    let reporter = &board.watch(reporter);
    let outcome = board.run().recipe().and_then(|recipe| {
        // A GPU that fails hands over to the next device, which goes on from the checkpoint.
        Engine::new(Arc::new(workshop.hub.clone()), recipe.choice()).with_fallback(reporter, |engine| {
            let (run, device) = (board.run(), engine.device());
            let learner: Box<dyn Learner> = match (recipe.model.kind.writer(), recipe.model.kind.duty()) {
                (_, Some(duty)) => Box::new(head::prepare(&recipe, duty, run, workshop, reporter)?),
                _ if let Some(system) = recipe.model.kind.baseline() => {
                    Box::new(baseline::prepare(&recipe, system, run, device, workshop, reporter)?)
                }
                (Some(writer), _) => Box::new(writer::prepare(&recipe, writer, run, device, workshop, reporter)?),
                (None, None) => Box::new(ranker::prepare(&recipe, run, device, workshop, reporter)?),
            };
            Trainer::new(learner.as_ref(), &recipe, &board, reporter)?.train()
        })
    });
    board.conclude(outcome)
}

/// Each picture's graph is hundreds of megabytes. glibc would hand them back to the system, and a
/// quarter of the next picture's time would go in page faults. A run has its process to itself.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: mallopt only sets the allocator's parameters, under its lock.
    unsafe {
        // A thread's heaps are of 64 MiB, and an empty one is kept only if the padding is larger.
        libc::mallopt(libc::M_TOP_PAD, 128 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
    }
}
