//! GPT-2 as the scores use it: a text's features for the judge, its likelihood for fluency, and random text.

use std::ops::Range;
use std::path::Path;

use candle_core::Tensor;
use rand::Rng;
use tokenizers::Tokenizer;

use super::text::{MAX_TOKENS, evened};
use crate::error::{Error, Result};
use crate::hub::{CONFIG, TOKENIZER, WEIGHTS};
use crate::jobs::Reporter;
use crate::nn::candle::Candle;
use crate::nn::gpt2::{Config, Gpt2};
use crate::nn::{Checkpoint, Node, Pick, passes, tokenizer};

/// Texts are read together up to this many tokens. Attention over a tree grows with the square of its width.
const ROWS_PER_PASS: usize = 256;
/// Random text draws each token from this many of the likeliest.
const TOP_TOKENS: usize = 50;

pub struct Language {
    on: Candle,
    model: Gpt2<Candle>,
    tokenizer: Tokenizer,
}

/// What GPT-2 made of one text, once it was [`evened`].
pub struct Reading {
    /// The mean state of its tokens before the first layer, after the middle one, and after the last.
    pub features: Vec<f32>,
    pub tokens: Vec<u32>,
    /// Empty unless they were asked for.
    pub logprobs: Vec<f32>,
}

impl Reading {
    /// Likelihood alone would count rare words as bad English, so the head is also told how rare they are. GPT-2
    /// numbers its tokens roughly from the commonest to the rarest.
    pub fn fluency_features(&self) -> Vec<f32> {
        let count = self.tokens.len() as f32;
        let rarity: f32 = self.tokens.iter().map(|&token| (token as f32).ln_1p()).sum();
        vec![self.logprobs.iter().sum::<f32>() / count, rarity / count, count.recip()]
    }
}

impl Language {
    pub fn load(folder: &Path, reporter: &Reporter) -> Result<Self> {
        let (on, config) = (Candle::new(candle_core::Device::Cpu), Config::open(&folder.join(CONFIG))?);
        let mut tokenizer = tokenizer::open(&folder.join(TOKENIZER), config.vocab_size)?;
        tokenizer.set_encode_special_tokens(true);
        let each_layer = reporter.counter("Loading GPT-2", config.n_layer);
        let model = Gpt2::load(&on, &Checkpoint::bare(&folder.join(WEIGHTS))?, config, each_layer)?;
        Ok(Self { on, model, tokenizer })
    }

    /// The tokens of the [`evened`] text, of which there is at least one, and the bytes of it that each covers.
    pub fn encode(&self, text: &str) -> Result<(Vec<u32>, Vec<Range<usize>>)> {
        let encoding = self.tokenizer.encode(format!(" {}", evened(text)), false);
        let encoding = encoding.map_err(|error| Error::Input(error.to_string()))?;
        let all = encoding.get_ids().iter().copied().zip(tokenizer::spans_after_space(&encoding));
        Ok(all.take(MAX_TOKENS.min(self.model.config.n_positions - 1)).unzip())
    }

    pub fn decode(&self, tokens: &[u32]) -> String {
        self.tokenizer.decode(tokens, true).unwrap_or_default()
    }

    pub fn embed(&self, tokens: &[u32]) -> Result<Tensor> {
        self.model.embed(&self.on, tokens)
    }

    /// [`Reading::features`] as one row, with a gradient to the tokens' `embeddings`.
    pub fn features_of(&self, embeddings: &Tensor) -> Result<Tensor> {
        let (mut cache, count) = (self.model.empty_cache(), embeddings.dim(0)?);
        cache.tree.extend_line(1 + count);
        let inputs = Tensor::cat(&[&self.embed(&[self.model.config.bos_token_id])?, embeddings], 0)?;
        Ok(Tensor::cat(&self.model.forward(&self.on, inputs, &mut cache)?, 1)?.narrow(0, 1, count)?.mean_keepdim(0)?)
    }

    pub fn read(&self, texts: &[impl AsRef<str>], with_logprobs: bool, reporter: &Reporter) -> Result<Vec<Reading>> {
        let encoded = texts.iter().map(|text| Ok(self.encode(text.as_ref())?.0)).collect::<Result<Vec<_>>>()?;
        let mut readings = Vec::new();
        for texts in passes(&encoded, ROWS_PER_PASS, Vec::len) {
            reporter.check()?;
            readings.extend(self.read_together(texts, with_logprobs)?);
        }
        Ok(readings)
    }

    fn read_together(&self, texts: &[Vec<u32>], with_logprobs: bool) -> Result<Vec<Reading>> {
        let (Self { on, model, .. }, mut cache) = (self, self.model.empty_cache());
        let (root, mut picks) = (cache.tree.push(None), Vec::new());
        for text in texts {
            text.iter().fold(root, |row, &token| {
                picks.push(Pick { row, token });
                cache.tree.push(Some(row))
            });
        }
        let tokens = [&[model.config.bos_token_id], &texts.concat()[..]].concat();
        let states = model.forward(on, model.embed(on, &tokens)?, &mut cache)?;
        let logprobs = if with_logprobs { model.odds(on, &states[2], 0, &picks)?.picked } else { Vec::new() };

        let (states, mut first, mut readings) = (Tensor::cat(&states, 1)?, 0, Vec::new());
        for text in texts {
            let features = states.narrow(0, 1 + first, text.len())?.mean(0)?.to_vec1()?;
            let logprobs = logprobs.get(first..first + text.len()).unwrap_or_default().to_vec();
            readings.push(Reading { features, tokens: text.clone(), logprobs });
            first += text.len();
        }
        Ok(readings)
    }

    /// `count` texts of `length` tokens, written with no prompt.
    pub fn ramble(&self, count: usize, length: usize, random: &mut impl Rng) -> Result<Vec<String>> {
        let (Self { on, model, .. }, mut cache) = (self, self.model.empty_cache());
        let start = model.config.bos_token_id;
        let mut texts: Vec<(Option<Node>, Vec<u32>)> = vec![(None, Vec::new()); count];
        for _ in 0..length.min(model.config.n_positions) {
            texts.iter_mut().for_each(|(node, _)| *node = Some(cache.tree.push(*node)));
            let latest: Vec<u32> = texts.iter().map(|(_, tokens)| tokens.last().copied().unwrap_or(start)).collect();
            let [.., states] = model.forward(on, model.embed(on, &latest)?, &mut cache)?;
            for ((_, tokens), top) in texts.iter_mut().zip(model.odds(on, &states, TOP_TOKENS, &[])?.top) {
                let drawn = rand::seq::IndexedRandom::choose_weighted(&top[..], random, |(_, logprob)| logprob.exp());
                tokens.push(drawn.map_err(|_| Error::not_numbers())?.0);
            }
        }
        Ok(texts.iter().map(|(_, tokens)| self.decode(tokens)).collect())
    }
}
