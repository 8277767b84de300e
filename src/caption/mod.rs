//! Writing captions: candidates from a [`Captioner`], then filters, then the ranking.

mod captioner;
mod decoding;
mod draft;
mod filter;
pub mod quick;
#[cfg(test)]
pub mod scripted;
mod seen;
#[cfg(test)]
mod tests;
mod vocabulary;

use serde::Serialize;

use crate::dataset::{self, Mode};
use crate::error::Result;
use crate::jobs::{Event, Reporter};
use crate::picture::Picture;
pub use captioner::{Batch, Candidate, Captioner, Score};
pub use decoding::TOP_TOKENS;
pub use vocabulary::{Ask, MAX_CAPTION_TOKENS, Vocabulary};

pub const DEFAULT_COUNT: usize = 5;
pub const MAX_COUNT: usize = 64;
pub const DEFAULT_CANDIDATES: usize = 16;
pub const MAX_CANDIDATES: usize = 256;
pub const DEFAULT_CREATIVITY: f32 = 0.5;

/// Candidates in one batch. Attention over a tree grows with the square of its width.
const MAX_BATCH: usize = 64;
/// Further batches to try while too few candidates pass the filters.
const RETRIES: usize = 3;
/// Each retry is this much hotter, since a model that repeats itself would only do so again.
const RETRY_HEAT: f32 = 1.2;

#[derive(Clone, Debug)]
pub struct Request {
    pub mode: Mode,
    /// For sarcasm. Without one, the model chooses.
    pub hashtag: Option<String>,
    /// Words that every caption starts with.
    pub opening: String,
    pub count: usize,
    pub candidates: usize,
    /// From 0 to 1.
    pub creativity: f32,
    pub seed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Caption {
    pub text: String,
    pub hashtag: Option<String>,
    pub source: &'static str,
    pub rank_score: f32,
}

/// A seed short enough to type, and to survive JSON readers that keep numbers as doubles.
pub fn random_seed() -> u64 {
    rand::random_range(0..1_000_000_000)
}

/// From 0.35 through 0.7 to 1.4, in equal ratios.
fn temperature(creativity: f32) -> f32 {
    0.7 * (2.0 * creativity.clamp(0.0, 1.0) - 1.0).exp2()
}

/// The best distinct captions, best first. The same request gives the same ones.
pub fn write(
    captioner: &mut dyn Captioner,
    picture: &Picture,
    request: &Request,
    reporter: &Reporter,
) -> Result<Vec<Caption>> {
    let opening = request.opening.split_whitespace().collect::<Vec<_>>().join(" ");
    let wanted = request.candidates.max(request.count);
    let mut temperature = temperature(request.creativity);
    let (mut sound, mut best) = (Vec::new(), Vec::new());
    let (mut drawn, mut retries) = (0, 0);

    while drawn < wanted || (best.len() < request.count && retries < RETRIES) {
        let size = if drawn < wanted {
            wanted - drawn
        } else {
            retries += 1;
            temperature *= RETRY_HEAT;
            wanted.max(DEFAULT_CANDIDATES)
        };
        let batch = Batch {
            mode: request.mode,
            hashtag: request.hashtag.as_deref().filter(|_| request.mode == Mode::Sarcasm),
            opening: &opening,
            temperature,
            seed: request.seed,
            numbers: drawn..drawn + size.min(MAX_BATCH),
        };
        drawn = batch.numbers.end;
        for Candidate { answer, source, rank_score } in captioner.write(picture, &batch, reporter)? {
            let (hashtag, text) =
                dataset::split_hashtag(request.mode, &answer.split_whitespace().collect::<Vec<_>>().join(" "));
            if (request.mode == Mode::Humour || hashtag.is_some()) && filter::is_sound(&text, &opening) {
                sound.push(Caption { text, hashtag, source, rank_score });
            }
        }
        best = filter::best_distinct(&sound, &opening, request.count);
    }

    if best.len() < request.count {
        reporter.send(Event::Notice(format!(
            "Only {} of {drawn} candidates were finished and distinct. Try another seed, more candidates or another creativity.",
            best.len()
        )));
    }
    Ok(best)
}
