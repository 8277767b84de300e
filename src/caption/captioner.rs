//! What every generator does, so that nothing above it depends on which one is loaded.

use std::ops::Range;

use crate::dataset::Mode;
use crate::error::Result;
use crate::explain::Explanation;
use crate::jobs::Reporter;
use crate::picture::Picture;

/// Candidates to be written together.
pub struct Batch<'a> {
    pub mode: Mode,
    pub hashtag: Option<&'a str>,
    pub opening: &'a str,
    pub temperature: f32,
    pub seed: u64,
    /// Each candidate draws from a random stream of its own, chosen by the seed and its number.
    pub numbers: Range<usize>,
}

pub struct Candidate {
    /// The whole answer, with its hashtag if it has one.
    pub answer: String,
    pub source: &'static str,
    pub rank_score: f32,
}

#[derive(Debug)]
pub struct Score {
    /// The caption's tokens, and then the end token.
    pub tokens: Vec<String>,
    pub logprobs: Vec<f32>,
    pub rank: f32,
}

pub trait Captioner: Send {
    /// What it runs on, as the status bar names it.
    fn device(&self) -> String;

    /// Does ahead of time whatever any request about `picture` would have to do.
    fn prepare(&mut self, picture: &Picture, reporter: &Reporter) -> Result<()>;

    /// The batch's candidates that reached their end, in no particular order.
    fn write(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>>;

    fn score(&mut self, picture: &Picture, mode: Mode, caption: &str, reporter: &Reporter) -> Result<Score>;

    /// Explains the whole caption, or only the token with the given index.
    fn explain(
        &mut self,
        picture: &Picture,
        mode: Mode,
        caption: &str,
        token: Option<usize>,
        reporter: &Reporter,
    ) -> Result<Explanation>;
}
