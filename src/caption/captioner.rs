//! What every generator does, so that nothing above it depends on which one is loaded.

use std::ops::Range;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::book::Fit;
use super::decoding::Reading;
use super::{Scene, Source, Steering, Writer};
use crate::dataset::Mode;
use crate::error::Result;
use crate::explain::Probe;
use crate::jobs::Reporter;
use crate::picture::Picture;

/// Candidates to be written together.
pub struct Batch<'a> {
    pub writer: Writer,
    /// The user's, in place of the model's.
    pub description: Option<&'a str>,
    pub mode: Mode,
    pub hashtag: Option<&'a str>,
    pub opening: &'a str,
    pub mid_word: bool,
    pub steering: &'a Steering,
    pub temperature: f32,
    pub seed: u64,
    /// Each candidate draws from a random stream of its own, chosen by the seed and its number.
    pub numbers: Range<usize>,
}

impl Batch<'_> {
    /// For samples in training: no hashtag or opening, at the usual creativity.
    pub fn usual(mode: Mode, numbers: Range<usize>) -> Self {
        let (writer, temperature) = (Writer::Quick, super::temperature(super::DEFAULT_CREATIVITY));
        Self {
            writer,
            description: None,
            mode,
            hashtag: None,
            opening: "",
            mid_word: false,
            steering: Steering::NONE,
            temperature,
            seed: 0,
            numbers,
        }
    }

    pub fn stream(&self, number: usize) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(number as u64);
        random
    }
}

pub struct Candidate {
    /// The whole answer, with its hashtag if it has one.
    pub answer: String,
    pub source: Source,
    /// If the quick model has read it already, by writing it.
    pub reading: Option<(Vec<u32>, Reading)>,
    /// For a line of the joke book.
    pub fit: Option<Fit>,
}

impl Candidate {
    pub fn new(answer: String, source: Source) -> Self {
        Self { answer, source, reading: None, fit: None }
    }
}

/// A caption to be scored.
pub struct Question<'a> {
    pub mode: Mode,
    pub caption: &'a str,
    /// Whose tokens and log-probabilities are wanted. The rank is the same for both.
    pub writer: Writer,
    pub description: Option<&'a str>,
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

    /// The same picture always gets the same description.
    fn describe(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Scene>;

    /// By the user's description if there is one, and otherwise by the model's.
    fn scene(&mut self, picture: &Picture, description: Option<&str>, reporter: &Reporter) -> Result<Scene> {
        description.map_or_else(|| self.describe(picture, reporter), |text| Ok(Scene::described(text)))
    }

    /// The batch's candidates that reached their end, in no particular order.
    fn write(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>>;

    /// Whether the user gave `writer` its adapter, so that what its captions have in common may be what they wanted.
    fn has_own_style(&self, _writer: Writer) -> bool {
        false
    }

    /// Whether it can search the joke book and rank its lines.
    fn takes_book(&self) -> bool {
        true
    }

    /// A number for each candidate, of whatever source. Higher is better.
    fn rank(
        &mut self,
        picture: &Picture,
        scene: &Scene,
        mode: Mode,
        candidates: &[Candidate],
        reporter: &Reporter,
    ) -> Result<Vec<f32>>;

    /// For each answer, whether it may be offensive.
    fn screen(&mut self, answers: &[&str], reporter: &Reporter) -> Result<Vec<bool>>;

    fn score(&mut self, picture: &Picture, question: &Question, reporter: &Reporter) -> Result<Score>;

    /// For explaining `caption`. Nothing is computed yet.
    fn probe<'a>(&'a mut self, picture: &'a Picture, mode: Mode, caption: &str) -> Result<Box<dyn Probe + 'a>>;
}
