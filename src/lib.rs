//! Punchline, a desktop studio that writes funny and sarcastic captions for pictures.
//!
//! The stable interface is the `punchline` command. `docs/architecture.md` describes the modules.

mod app;
mod batch;
mod bench;
mod caption;
mod cli;
mod contender;
mod curate;
mod database;
mod dataset;
mod device;
mod engine;
mod error;
mod estimate;
mod evaluate;
mod explain;
mod files;
mod gpu;
mod hub;
mod jobs;
mod kernels;
mod library;
mod markup;
mod meme;
mod metrics;
#[cfg(test)]
mod mutations;
mod nn;
mod perceive;
mod picture;
mod profile;
mod score;
mod statistics;
mod study;
mod train;

pub use cli::run;
