//! The larger writer: a text-only Llama with a LoRA adapter, which writes from a picture's description.

use std::path::Path;

use super::decoding::Prompt;
use super::draft::Draft;
use super::vocabulary::{MAX_CAPTION_TOKENS, Vocabulary};
use super::{Batch, Candidate, Source, Writer};
use crate::dataset::Mode;
use crate::error::{Error, Result};
use crate::files;
use crate::hub::{CONFIG, TOKENIZER, WEIGHTS, shards};
use crate::jobs::Reporter;
use crate::nn::KvCache;
use crate::nn::llama::Llama;
use crate::nn::smollm::{self, Config};
use crate::nn::{Adapter, Backend, Checkpoint};

/// Beside the weights: the embedding table, a request's keys and values, and a layer being converted.
const WORKING_BYTES: u64 = 700_000_000;

pub fn config_in(folder: &Path) -> Result<Config> {
    Config::open(&folder.join(CONFIG))
}

/// A model's files, checked but not yet loaded onto a device.
pub struct Parts {
    pub config: Config,
    pub checkpoint: Checkpoint,
    pub vocabulary: Vocabulary,
}

impl Parts {
    pub fn open(folder: &Path, adapter: Option<Adapter>) -> Result<Self> {
        let config = config_in(folder)?;
        let checkpoint = Checkpoint::open(&shards::locate(folder, WEIGHTS), adapter)?;
        let vocabulary = Vocabulary::open(&folder.join(TOKENIZER), config.text.vocab_size, Writer::Best)?;
        Ok(Self { config, checkpoint, vocabulary })
    }

    /// Running out of memory kills a process without a word, so it is asked about beforehand.
    pub fn check_room(&self, on: &impl Backend, free_bytes: u64) -> Result<()> {
        let needed = self.config.text.weights() * on.host_bytes_per_weight() + WORKING_BYTES;
        let [needed_size, free_size] = [needed, free_bytes].map(files::size);
        let cause = || Error::Input(format!("it needs about {needed_size} of memory, and {free_size} is free"));
        (needed <= free_bytes).then_some(()).ok_or_else(cause)
    }
}

/// The embeddings of the prompt that both modes share.
pub fn trunk<B: Backend>(decoder: &Llama<B>, vocabulary: &Vocabulary, description: &str) -> Result<Vec<f32>> {
    let too_long = |_| Error::Input(format!("the description is too long: the limit is {MAX_CAPTION_TOKENS} tokens"));
    let told = vocabulary.phrase(description.trim()).map_err(too_long)?;
    Ok(vocabulary.trunk(decoder, &decoder.embed(&told)))
}

pub struct LargerWriter<B: Backend> {
    vocabulary: Vocabulary,
    decoder: Llama<B>,
    /// The last description, which is usually the next, and the decoder's reading of it.
    told: Option<(String, KvCache<B>)>,
}

impl<B: Backend> LargerWriter<B> {
    pub fn load(on: &B, parts: Parts, reporter: &Reporter) -> Result<Self> {
        let each_layer = reporter.counter("Loading the larger writer", parts.config.text.num_hidden_layers);
        let decoder = smollm::load(on, &parts.checkpoint, &parts.config, each_layer)?;
        on.finish()?;
        Ok(Self { vocabulary: parts.vocabulary, decoder, told: None })
    }

    fn prompt<'a>(&'a mut self, on: &'a B, description: &str) -> Result<Prompt<'a, B>> {
        let told = match self.told.take().filter(|(last, _)| last == description) {
            Some(told) => told,
            None => {
                let embeddings = trunk(&self.decoder, &self.vocabulary, description)?;
                (description.to_owned(), self.decoder.start(on, &embeddings)?)
            }
        };
        let cache = self.told.insert(told).1.fork(on)?;
        Ok(Prompt { on, decoder: &self.decoder, vocabulary: &self.vocabulary, cache })
    }

    pub fn write(&mut self, on: &B, description: &str, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>> {
        let mut drafts = Draft::for_batch(batch, &self.vocabulary)?;
        self.prompt(on, description)?.sample(&mut drafts, reporter)?;
        let finished = drafts.iter().filter(|draft| draft.is_finished(&self.vocabulary));
        Ok(finished.map(|draft| Candidate::new(draft.text(&self.vocabulary), Source::Best)).collect())
    }

    /// The caption's tokens with the end token, and the log-probability of each.
    pub fn score(&mut self, on: &B, description: &str, mode: Mode, caption: &str) -> Result<(Vec<String>, Vec<f32>)> {
        let tokens = self.vocabulary.answer(caption)?.tokens;
        let reading = self.prompt(on, description)?.read_out(mode, &[&tokens])?.remove(0);
        Ok((self.vocabulary.pieces(&tokens), reading.logprobs))
    }
}
