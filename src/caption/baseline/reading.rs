//! Running any system's decoder: over captions that are given, and to write new ones.

use candle_core::Tensor;
use rand::Rng;

use super::{Lexicon, Seen, System};
use crate::caption::draft::min_p;
use crate::caption::{Batch, TOP_TOKENS};
use crate::dataset;
use crate::error::{Error, Result};
use crate::jobs::{Event, Reporter};
use crate::nn::candle::with_values;
use crate::nn::{Decoder, Odds, Pick, Use};

/// MuSG's posts have up to 40 words.
const MAX_DRAWN: usize = 48;

/// Answers, each of which ends in the end token, as one pass reads them.
pub struct Read {
    /// For each token of each answer, the one before it and its own place.
    pub inputs: Vec<u32>,
    pub places: Vec<usize>,
}

impl Read {
    /// Adds a branch to the decoder's tree for each.
    pub fn new(decoder: &mut dyn Decoder, lead: u32, answers: &[&[u32]]) -> Self {
        let (tree, mut inputs, mut places) = (decoder.tree(), Vec::new(), Vec::new());
        let fork = tree.last();
        for answer in answers {
            answer.iter().fold(fork, |parent, _| Some(tree.push(parent)));
            inputs.extend(std::iter::once(&lead).chain(*answer).take(answer.len()));
            places.extend(0..answer.len());
        }
        Self { inputs, places }
    }

    /// A row for each token of each answer.
    pub fn logits(&self, decoder: &mut dyn Decoder) -> Result<Tensor> {
        decoder.logits(&decoder.embed(&self.inputs, &self.places)?)
    }
}

pub fn odds(logits: &Tensor, top: usize, next: &[u32]) -> Result<Odds> {
    let (width, picks) = (logits.dim(1)?, next.iter().enumerate().map(|(row, &token)| Pick { row, token }));
    let odds = with_values(logits, |values| Odds::from_logits(values, width, top, &picks.collect::<Vec<_>>()))?;
    if odds.is_finite() { Ok(odds) } else { Err(Error::not_numbers()) }
}

/// The log-probability of each token of each of `answers`, one after another.
pub fn read(system: &dyn System, seen: &Seen, hashtag: Option<&str>, answers: &[&[u32]]) -> Result<Vec<f32>> {
    let mut decoder = system.decoder(seen, hashtag, Use::Plain)?;
    let logits = Read::new(decoder.as_mut(), system.lexicon(seen).marks()[0], answers).logits(decoder.as_mut())?;
    Ok(odds(&logits, 0, &answers.concat())?.picked)
}

/// The texts of the batch, with whether each reached its end. A lone candidate takes the likeliest token at every
/// step, as the papers' systems do.
pub fn sample(system: &dyn System, seen: &Seen, batch: &Batch, reporter: &Reporter) -> Result<Vec<(String, bool)>> {
    let (lexicon, mut decoder) = (system.lexicon(seen), system.decoder(seen, batch.hashtag, Use::Plain)?);
    let [lead, end] = lexicon.marks();
    let opening = if batch.opening.is_empty() { vec![end] } else { lexicon.answer(batch.opening)?.tokens };
    let first = Read::new(decoder.as_mut(), lead, &[&opening]).logits(decoder.as_mut())?;
    let start = odds(&first.narrow(0, opening.len() - 1, 1)?, TOP_TOKENS, &[])?.top.remove(0);

    let temperature = if batch.numbers == (0..1) { f32::EPSILON } else { batch.temperature };
    let mut drawn = vec![Vec::new(); batch.numbers.len()];
    let mut finished = vec![false; drawn.len()];
    let fork = decoder.tree().last();
    let mut writing: Vec<_> = batch.numbers.clone().enumerate().map(|(at, it)| (at, fork, batch.stream(it))).collect();
    let mut tops = vec![start; writing.len()];
    let text = |tokens: &Vec<u32>| format!("{}{}", batch.opening, lexicon.spell(tokens)).trim().to_owned();
    for step in 0..MAX_DRAWN {
        reporter.step("Writing", step, MAX_DRAWN)?;
        let (mut rows, mut next) = (tops.into_iter(), Vec::new());
        writing.retain_mut(|(at, node, random)| {
            let is_allowed = |(token, _): &(u32, f32)| match step {
                0 => *token != end && may_start(lexicon.as_ref(), *token, batch),
                _ => *token == end || lexicon.is_text(*token),
            };
            let choices = rows.next().into_iter().flatten().filter(is_allowed);
            let token = min_p(choices, temperature, random.random()).map(|(token, _)| token);
            finished[*at] = token == Some(end);
            let Some(token) = token.filter(|token| *token != end) else { return false };
            *node = Some(decoder.tree().push(*node));
            drawn[*at].push(token);
            next.push(token);
            true
        });
        reporter.send(Event::Drafts(drawn.iter().map(|it| dataset::with_hashtag(batch.hashtag, &text(it))).collect()));
        if next.is_empty() {
            break;
        }
        let embeddings = decoder.embed(&next, &vec![opening.len() + step; next.len()])?;
        tops = odds(&decoder.logits(&embeddings)?, TOP_TOKENS, &[])?.top;
    }
    Ok(drawn.iter().map(text).zip(finished).collect())
}

/// The last word of the user's opening must not grow.
fn may_start(lexicon: &dyn Lexicon, token: u32, batch: &Batch) -> bool {
    let ends_a_word = batch.opening.ends_with(char::is_alphanumeric) && !batch.mid_word;
    lexicon.is_text(token) && !(ends_a_word && lexicon.spell(&[token]).starts_with(char::is_alphanumeric))
}
