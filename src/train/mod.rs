//! Training: recipes, one trainer for every kind of model, and the runs that it leaves on the disk.

mod checkpoint;
mod job;
pub mod loss;
mod optimiser;
pub mod recipe;
pub mod runs;
mod schedule;
#[cfg(test)]
mod tests;
mod trainer;
mod writer;

pub use job::{Workshop, carry_out, carry_out_queued, features_folder};
pub use recipe::Recipe;
pub use writer::estimate::{Estimate, Pace};
