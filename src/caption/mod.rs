//! Writing captions: candidates from a writer and the joke book, then filters, then the ranker.

pub mod baseline;
mod book;
mod captioner;
mod decoding;
mod draft;
mod ensemble;
mod filter;
mod gathering;
pub mod larger;
mod nudge;
pub mod probe;
pub mod quick;
pub mod ranker;
mod scene;
mod screen;
#[cfg(test)]
pub mod scripted;
mod seen;
pub mod server;
mod steering;
#[cfg(test)]
pub mod tests;
mod vocabulary;
mod words;
mod writer;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::dataset::{self, Mode};
use crate::error::{Error, Result};
use crate::jobs::{Event, Reporter};
use crate::library::Star;
use crate::nn::Backend;
use crate::picture::Picture;
pub use baseline::Baseline;
pub use book::Book;
pub use captioner::{Batch, Candidate, Captioner, Question, Score};
pub use decoding::{Prompt, Reading, TOP_TOKENS};
use draft::Draft;
pub use ensemble::Ensemble;
use gathering::Gathering;
pub use ranker::Ranker;
pub use scene::Scene;
pub use steering::{Length, Steering};
pub use vocabulary::{Ask, MAX_CAPTION_TOKENS, Vocabulary};
pub use writer::{FILES, Source, Writer};

pub const DEFAULT_COUNT: usize = 5;
pub const MAX_COUNT: usize = 64;
pub const DEFAULT_CANDIDATES: usize = 16;
pub const MAX_CANDIDATES: usize = 256;
/// Lines of the book that the model checks against the picture.
pub const DEFAULT_BOOK_LINES: usize = 8;
/// Hotter sampling was rated as more nonsense and no more jokes.
pub const DEFAULT_CREATIVITY: f32 = 0.25;

/// Candidates in one batch. Attention over a tree grows with the square of its width.
const MAX_BATCH: usize = 64;
/// Further batches to try while too few candidates pass the filters.
const RETRIES: usize = 3;
/// Each retry is this much hotter, since a model that repeats itself would only do so again.
const RETRY_HEAT: f32 = 1.2;

/// A batch stores one, so its fields keep their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub writer: Writer,
    /// The user's description of the picture, in place of the model's.
    pub description: Option<String>,
    pub book: Browsing,
    pub mode: Mode,
    /// For sarcasm. Without one, the model chooses.
    pub hashtag: Option<String>,
    /// Words that every caption starts with.
    pub opening: String,
    /// Whether the opening's last word may be only the start of one.
    pub mid_word: bool,
    pub steering: Steering,
    pub count: usize,
    pub candidates: usize,
    /// From 0 to 1.
    pub creativity: f32,
    pub seed: u64,
    /// Whether to offer captions that may be offensive.
    pub allow_offensive: bool,
    /// Whether anyone watches the drafts, which then have to be screened too.
    pub shows_drafts: bool,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            writer: Writer::Quick,
            description: None,
            book: Browsing::default(),
            mode: Mode::default(),
            hashtag: None,
            opening: String::new(),
            mid_word: false,
            steering: Steering::default(),
            count: DEFAULT_COUNT,
            candidates: DEFAULT_CANDIDATES,
            creativity: DEFAULT_CREATIVITY,
            seed: 0,
            allow_offensive: false,
            shows_drafts: false,
        }
    }
}

impl Request {
    /// Only sarcasm has one.
    fn hashtag(&self) -> Option<&str> {
        self.hashtag.as_deref().filter(|_| self.mode == Mode::Sarcasm)
    }

    /// Fails if no picture could get a caption by it.
    pub fn check(&self) -> Result<()> {
        if self.count > MAX_COUNT || self.candidates > MAX_CANDIDATES {
            return Err(Error::Input(format!("the limits are {MAX_COUNT} captions and {MAX_CANDIDATES} candidates")));
        }
        self.steering.check(&dataset::with_hashtag(self.hashtag(), &self.opening))
    }
}

/// How a request uses the joke book. The default is not at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Browsing {
    pub lines: usize,
    /// Those of other pictures join the book.
    #[serde(skip)]
    pub stars: Vec<Star>,
    /// Captions that the user has had already.
    #[serde(skip)]
    pub known: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caption {
    pub text: String,
    pub hashtag: Option<String>,
    pub source: Source,
    pub rank_score: f32,
}

impl Caption {
    pub fn answer(&self) -> String {
        dataset::with_hashtag(self.hashtag.as_deref(), &self.text)
    }
}

#[derive(Debug, PartialEq)]
pub struct Written {
    /// What the larger writer, the book and the ranker went by.
    pub description: String,
    /// Best first.
    pub captions: Vec<Caption>,
    /// Those that would have been on the list but may be offensive, best first.
    pub held_back: Vec<Caption>,
}

impl Written {
    /// Why there is no caption, if there is none.
    pub fn lack(&self) -> Option<&'static str> {
        let cause =
            if self.held_back.is_empty() { "the model finished no caption" } else { "every caption was held back" };
        self.captions.is_empty().then_some(cause)
    }
}

/// A seed short enough to type, and to survive JSON readers that keep numbers as doubles.
pub fn random_seed() -> u64 {
    rand::random_range(0..1_000_000_000)
}

/// From 0.35 through 0.7 to 1.4, in equal ratios.
fn temperature(creativity: f32) -> f32 {
    0.7 * (2.0 * creativity.clamp(0.0, 1.0) - 1.0).exp2()
}

/// The best captions, with few alike. The same request gives the same ones.
pub fn write(
    captioner: &mut dyn Captioner,
    picture: &Picture,
    request: &Request,
    reporter: &Reporter,
) -> Result<Written> {
    request.check()?;
    let mut gathering = Gathering::new(captioner, picture, request, reporter);
    gathering.first_round(request.candidates.max(request.count))?;
    let mut best = gathering.best()?;
    for _ in 0..RETRIES {
        if best.len() < request.count {
            gathering.temperature *= RETRY_HEAT;
            let more = gathering.draw(request.candidates.max(request.count).clamp(DEFAULT_CANDIDATES, MAX_BATCH))?;
            gathering.admit(more)?;
            best = gathering.best()?;
        }
    }
    if best.len() + gathering.held_back.len() < request.count {
        reporter.send(Event::Notice(format!(
            "Only {} of {} candidates were finished{}. Try another seed, more candidates or another creativity.",
            best.len(),
            gathering.drawn,
            if request.steering == *Steering::NONE { " and distinct" } else { ", distinct and as you wished" }
        )));
    }
    gathering.finish(best)
}

/// Every sound candidate of the request, however many and however alike.
pub fn candidates(
    captioner: &mut dyn Captioner,
    picture: &Picture,
    request: &Request,
    reporter: &Reporter,
) -> Result<Written> {
    let mut gathering = Gathering::new(captioner, picture, request, reporter);
    gathering.first_round(request.candidates)?;
    let all = std::mem::take(&mut gathering.sound);
    gathering.finish(all)
}

/// Unranked answers at the usual creativity, finished or not. `numbers` choose their random streams.
pub fn sample<B: Backend>(prompt: Prompt<B>, ask: Ask, numbers: Range<usize>) -> Result<Vec<String>> {
    let (vocabulary, batch) = (prompt.vocabulary, Batch::usual(ask.mode().unwrap_or_default(), numbers));
    let mut drafts = if ask == Ask::Plain { vec![Draft::description()] } else { Draft::for_batch(&batch, vocabulary)? };
    prompt.sample(&mut drafts, &Reporter::silent())?;
    let text =
        |draft: &Draft| format!("{}{}", draft.text(vocabulary), if draft.is_finished(vocabulary) { "" } else { "…" });
    Ok(drafts.iter().map(text).collect())
}
