//! Training: recipes, one trainer for every kind of model, and the runs that it leaves on the disk.

mod baseline;
mod checkpoint;
mod estimate;
mod examples;
mod grading;
mod head;
mod job;
pub mod loss;
mod optimiser;
mod ranker;
pub mod recipe;
pub mod runs;
mod schedule;
mod selection;
#[cfg(test)]
mod tests;
mod trainer;
mod writer;

pub use estimate::{Estimate, Estimator, Material};
pub use job::{Workshop, carry_out, carry_out_queued};
pub use recipe::{Recipe, Subject};
