//! The quick writer, the default generator: SmolVLM with a LoRA adapter.

use std::collections::VecDeque;
use std::path::Path;

use super::decoding::Prompt;
use super::draft::Draft;
use super::vocabulary::Vocabulary;
use super::{Batch, Candidate, Captioner, Score};
use crate::dataset::Mode;
use crate::error::{Error, Result};
use crate::explain::Explanation;
use crate::explain::gradients::{self, Question};
use crate::explain::rollout::Rollouts;
use crate::jobs::Reporter;
use crate::nn::candle::Candle;
use crate::nn::llama::{KvCache, Llama};
use crate::nn::smolvlm::{self, Config, Eye};
use crate::nn::{Adapter, Backend, Checkpoint, siglip};
use crate::picture::{Picture, PictureId};

pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolVLM-500M-Instruct";
/// The size of [`FILES`] for the default model, to show before any request is made.
pub const DEFAULT_MODEL_BYTES: u64 = 1_018_581_427;
pub const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];
const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";

const SOURCE: &str = "quick";
/// How much of a caption's likelihood without the picture counts against it.
const GREY_WEIGHT: f32 = 0.5;
/// Pictures whose encoding is kept, at about 6 MB each.
const REMEMBERED: usize = 8;

/// Whether `folder` holds a model of this architecture.
pub fn can_load(folder: &Path) -> bool {
    Config::open(&folder.join(CONFIG)).is_ok()
}

/// A picture, or the grey tile if `id` is `None`, as the decoder has read it.
struct Seen<B: Backend> {
    id: Option<PictureId>,
    /// The prompt as far as both modes share it.
    trunk: KvCache<B>,
    rollouts: Option<Rollouts>,
}

pub struct QuickWriter<B: Backend> {
    on: B,
    config: Config,
    vocabulary: Vocabulary,
    eye: Eye<B>,
    decoder: Llama<B>,
    /// The most recently used comes first.
    seen: VecDeque<Seen<B>>,
}

impl<B: Backend> QuickWriter<B> {
    pub fn load(on: B, folder: &Path, adapter: Option<Adapter>, reporter: &Reporter) -> Result<Self> {
        let config = Config::open(&folder.join(CONFIG))?;
        let checkpoint = Checkpoint::open(&folder.join(WEIGHTS), adapter)?;
        let vocabulary = Vocabulary::open(&folder.join(TOKENIZER), config.text.vocab_size)?;
        let layers = config.vision.num_hidden_layers.saturating_add(config.text.num_hidden_layers);
        let mut each_layer = reporter.counter("Loading the model", layers);
        let decoder = smolvlm::load_decoder(&on, &checkpoint, &config, &mut each_layer)?;
        let eye = Eye::load(&on, &checkpoint, &config, &mut each_layer)?;
        Ok(Self { on, config, vocabulary, eye, decoder, seen: VecDeque::new() })
    }

    /// Brings `picture`, or without one the grey tile, to the front of `seen`.
    fn see(&mut self, picture: Option<&Picture>, reporter: &Reporter) -> Result<()> {
        let id = picture.map(|picture| picture.id.clone());
        let known = self.seen.iter().position(|seen| seen.id == id).and_then(|at| self.seen.remove(at));
        let seen = match known {
            Some(seen) => seen,
            None => self.encode(picture, reporter)?,
        };
        self.seen.push_front(seen);
        self.seen.truncate(REMEMBERED);
        Ok(())
    }

    fn encode(&self, picture: Option<&Picture>, reporter: &Reporter) -> Result<Seen<B>> {
        let vision = &self.config.vision;
        let (stage, patches) = match picture {
            Some(picture) => ("Looking at the picture", siglip::patches(&picture.pixels, vision)),
            None => ("Preparing to rank", siglip::grey_patches(vision)),
        };
        let each_layer = reporter.counter(stage, vision.num_hidden_layers);
        let (tokens, traces) = self.eye.look(&self.on, &patches, picture.is_some(), each_layer)?;

        let (before, after) = (&self.vocabulary.before_picture, &self.vocabulary.after_picture);
        let embeddings = [self.decoder.embed(before), tokens, self.decoder.embed(after)].concat();
        let mut trunk = self.decoder.empty_cache();
        trunk.tree.extend_line(embeddings.len() / self.decoder.width());
        self.decoder.read(&self.on, &embeddings, &mut trunk)?;
        Ok(Seen {
            id: picture.map(|picture| picture.id.clone()),
            trunk,
            rollouts: picture.map(|_| Rollouts::new(&traces)),
        })
    }

    /// The request for `mode`, about whatever was seen last.
    fn prompt(&self, mode: Mode) -> Result<Prompt<'_, B>> {
        let (request, lead) = self.vocabulary.request(mode);
        let mut cache = self.seen[0].trunk.fork(&self.on)?;
        cache.tree.extend_line(request.len());
        self.decoder.read(&self.on, &self.decoder.embed(request), &mut cache)?;
        Ok(Prompt { on: &self.on, decoder: &self.decoder, cache, lead })
    }

    /// Each answer's mean log-probability with the picture, less part of that with a grey tile. This
    /// favours captions that need the picture over ones that would suit any.
    fn rank(&mut self, mode: Mode, answers: &[&[u32]], with_picture: &[f32], reporter: &Reporter) -> Result<Vec<f32>> {
        self.see(None, reporter)?;
        reporter.step("Ranking", 0, 1)?;
        let with_grey = self.prompt(mode)?.logprobs(answers)?;
        Ok(with_picture.iter().zip(&with_grey).map(|(seen, blind)| seen - GREY_WEIGHT * mean(blind)).collect())
    }
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

impl Captioner for QuickWriter<Candle> {
    fn write(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>> {
        let mut drafts = Draft::for_batch(batch, &self.vocabulary)?;
        self.see(Some(picture), reporter)?;
        self.prompt(batch.mode)?.sample(&mut drafts, batch.temperature, &self.vocabulary, reporter)?;
        drafts.retain(|draft| draft.is_finished(&self.vocabulary));

        let answers: Vec<&[u32]> = drafts.iter().map(|draft| draft.tokens.as_slice()).collect();
        let with_picture: Vec<f32> = drafts.iter().map(Draft::mean_logprob).collect();
        let ranks = self.rank(batch.mode, &answers, &with_picture, reporter)?;
        let candidate = |(draft, rank_score): (&Draft, f32)| Candidate {
            answer: draft.text(&self.vocabulary),
            source: SOURCE,
            rank_score,
        };
        Ok(drafts.iter().zip(ranks).map(candidate).collect())
    }

    fn score(&mut self, picture: &Picture, mode: Mode, caption: &str, reporter: &Reporter) -> Result<Score> {
        let tokens = self.vocabulary.answer(caption)?.tokens;
        self.see(Some(picture), reporter)?;
        let logprobs = self.prompt(mode)?.logprobs(&[&tokens])?.concat();
        let rank = self.rank(mode, &[&tokens], &[mean(&logprobs)], reporter)?[0];
        Ok(Score { tokens: self.vocabulary.pieces(&tokens), logprobs, rank })
    }

    fn explain(
        &mut self,
        picture: &Picture,
        mode: Mode,
        caption: &str,
        token: Option<usize>,
        reporter: &Reporter,
    ) -> Result<Explanation> {
        let answer = self.vocabulary.answer(caption)?;
        let count = answer.tokens.len();
        let explained = match token {
            None => 0..count,
            Some(index) if index < count => index..index + 1,
            Some(index) => {
                return Err(Error::Input(format!(
                    "there is no token {index}: this caption's tokens run from 0 to {}",
                    count - 1
                )));
            }
        };
        self.see(Some(picture), reporter)?;
        let rollouts =
            self.seen[0].rollouts.clone().ok_or_else(|| Error::Panic("a picture has no rollout".to_owned()))?;

        let Prompt { cache, lead, .. } = self.prompt(mode)?;
        let first = self.vocabulary.before_picture.len();
        let picture = first..first + self.config.token_grid().pow(2);
        let question = Question { lead, answer: &answer.tokens, explained, picture };
        let found = gradients::trace(&self.on, &self.decoder, cache, &question, reporter)?;
        Ok(Explanation {
            caption: caption.to_owned(),
            tokens: self.vocabulary.pieces(&answer.tokens),
            logprobs: found.logprobs,
            saliency: found.saliency,
            spans: answer.spans,
            rollouts,
            gradcam: found.gradcam,
        })
    }
}
