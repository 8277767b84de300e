//! The quick writer, the default generator: SmolVLM with a LoRA adapter, on any back end.

use std::any::Any;
use std::path::Path;

use super::decoding::Prompt;
use super::draft::Draft;
use super::seen::{Recent, Seen};
use super::vocabulary::{Ask, Vocabulary};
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
/// About the most tokens in one pass of ranking, which bounds its memory however long the captions are.
const RANKED_TOKENS: usize = 768;

/// Whether `folder` holds a model of this architecture.
pub fn can_load(folder: &Path) -> bool {
    config_in(folder).is_ok()
}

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
        let checkpoint = Checkpoint::open(&folder.join(WEIGHTS), adapter)?;
        let vocabulary = Vocabulary::open(&folder.join(TOKENIZER), config.text.vocab_size)?;
        Ok(Self { config, checkpoint, vocabulary })
    }
}

/// Gradients come from candle in f32. Another back end gets a second decoder for them, on the CPU,
/// when the first explanation is asked for.
#[derive(Default)]
struct Tracer {
    spare: Option<(Candle, Llama<Candle>)>,
    /// The prompt of the last explanation, which is usually that of the next.
    prompt: Option<(PictureId, Mode, KvCache<Candle>)>,
}

pub struct QuickWriter<B: Backend> {
    on: B,
    parts: Parts,
    eye: Eye<B>,
    decoder: Llama<B>,
    seen: Recent<B>,
    /// The decoder's reading of a flat grey tile.
    grey: Option<KvCache<B>>,
    tracer: Tracer,
}

impl<B: Backend> QuickWriter<B> {
    pub fn load(on: B, parts: Parts, reporter: &Reporter) -> Result<Self> {
        let (eye, decoder) = smolvlm::load(&on, &parts.checkpoint, &parts.config, reporter)?;
        Ok(Self { on, parts, eye, decoder, seen: Recent::new(), grey: None, tracer: Tracer::default() })
    }

    /// Makes `picture` the latest that was seen, with its rollouts if `watch`.
    fn see(&mut self, picture: &Picture, watch: bool, reporter: &Reporter) -> Result<()> {
        let seen = match self.seen.take(&picture.id) {
            Some(seen) if seen.rollouts.is_some() || !watch => seen,
            _ => {
                let vision = &self.parts.config.vision;
                let each_layer = reporter.counter("Looking at the picture", vision.num_hidden_layers);
                let (tokens, traces) =
                    self.eye.look(&self.on, &siglip::patches(&picture.pixels, vision), watch, each_layer)?;
                let embeddings = trunk(&self.decoder, &self.parts.vocabulary, &tokens);
                let trunk = self.decoder.start(&self.on, &embeddings)?;
                Seen { id: picture.id.clone(), embeddings, trunk, rollouts: watch.then(|| Rollouts::new(&traces)) }
            }
        };
        self.seen.put(seen);
        Ok(())
    }

    fn take_grey(&mut self, reporter: &Reporter) -> Result<KvCache<B>> {
        if let Some(grey) = self.grey.take() {
            return Ok(grey);
        }
        let each_layer = reporter.counter("Preparing to rank", self.parts.config.vision.num_hidden_layers);
        let tokens = self.eye.look_at_grey(&self.on, &self.parts.checkpoint, each_layer)?;
        self.decoder.start(&self.on, &trunk(&self.decoder, &self.parts.vocabulary, &tokens))
    }

    fn prompt(&self, trunk: &KvCache<B>, mode: Mode) -> Result<Prompt<'_, B>> {
        let request = self.parts.vocabulary.request(mode).to_vec();
        Ok(Prompt { on: &self.on, decoder: &self.decoder, cache: trunk.fork(&self.on)?, request })
    }

    /// Each answer's mean log-probability with the picture, less part of that with a grey tile. This
    /// favours captions that need the picture over ones that would suit any.
    fn rank(&mut self, mode: Mode, answers: &[&[u32]], with_picture: &[f32], reporter: &Reporter) -> Result<Vec<f32>> {
        let grey = self.take_grey(reporter)?;
        let longest = answers.iter().map(|answer| answer.len()).max().unwrap_or(1);
        let passes = answers.chunks(RANKED_TOKENS.div_ceil(longest));
        let mut each_pass = reporter.counter("Ranking", passes.len());
        let with_grey: Result<Vec<_>> =
            passes.map(|part| each_pass().and_then(|()| self.prompt(&grey, mode)?.logprobs(part))).collect();
        self.grey = Some(grey);
        Ok(with_picture
            .iter()
            .zip(&with_grey?.concat())
            .map(|(seen, blind)| seen - GREY_WEIGHT * mean(blind))
            .collect())
    }

    /// Gradients for the picture that was seen last.
    fn trace(
        &mut self,
        mode: Mode,
        answer: &[u32],
        explained: std::ops::Range<usize>,
        reporter: &Reporter,
    ) -> Result<gradients::Gradients> {
        let (Parts { config, checkpoint, vocabulary }, seen) = (&self.parts, self.seen.latest());
        let own = (&self.on as &dyn Any).downcast_ref().zip((&self.decoder as &dyn Any).downcast_ref());
        let (on, decoder) = match (own, &mut self.tracer.spare) {
            (Some(own), _) => own,
            (None, Some((on, decoder))) => (&*on, &*decoder),
            (None, spare) => {
                let on = Candle::new(candle_core::Device::Cpu);
                let each_layer = reporter.counter("Preparing to explain", config.text.num_hidden_layers);
                let decoder = smolvlm::load_decoder(&on, checkpoint, config, each_layer)?;
                let (on, decoder) = spare.insert((on, decoder));
                (&*on, &*decoder)
            }
        };

        // The prompt's last token predicts the caption's first, so it belongs to the traced pass.
        let request = vocabulary.request(mode);
        let (request, lead) = (&request[..request.len() - 1], request[request.len() - 1]);
        let cache = match self.tracer.prompt.take() {
            Some((id, asked, cache)) if id == seen.id && asked == mode => cache,
            _ => decoder.start(on, &[seen.embeddings.as_slice(), &decoder.embed(request)].concat())?,
        };
        let (_, _, cache) = self.tracer.prompt.insert((seen.id.clone(), mode, cache));
        let first = vocabulary.before_picture.len();
        let question = Question { lead, answer, explained, picture: first..first + config.token_grid().pow(2) };
        gradients::trace(on, decoder, cache.fork(on)?, &question, reporter)
    }
}

/// The embeddings of the prompt that both modes share.
pub fn trunk<B: Backend>(decoder: &Llama<B>, vocabulary: &Vocabulary, picture_tokens: &[f32]) -> Vec<f32> {
    [&decoder.embed(&vocabulary.before_picture), picture_tokens, &decoder.embed(&vocabulary.after_picture)].concat()
}

/// One unranked answer at the usual creativity, finished or not. `number` chooses its random stream.
pub fn sample<B: Backend>(
    on: &B,
    decoder: &Llama<B>,
    vocabulary: &Vocabulary,
    trunk: &KvCache<B>,
    ask: Ask,
    number: usize,
) -> Result<String> {
    // Only a sarcastic answer has a form to keep to.
    let mode = if ask == Ask::Sarcasm { Mode::Sarcasm } else { Mode::Humour };
    let temperature = super::temperature(super::DEFAULT_CREATIVITY);
    let batch = Batch { mode, hashtag: None, opening: "", temperature, seed: 0, numbers: number..number + 1 };
    let mut drafts = Draft::for_batch(&batch, vocabulary)?;
    let prompt = Prompt { on, decoder, cache: trunk.fork(on)?, request: vocabulary.request(ask).to_vec() };
    prompt.sample(&mut drafts, temperature, vocabulary, &Reporter::silent())?;
    Ok(format!("{}{}", drafts[0].text(vocabulary), if drafts[0].is_finished(vocabulary) { "" } else { "…" }))
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

impl<B: Backend> Captioner for QuickWriter<B> {
    fn device(&self) -> String {
        self.on.description()
    }

    fn prepare(&mut self, picture: &Picture, reporter: &Reporter) -> Result<()> {
        self.see(picture, true, reporter)?;
        self.grey = Some(self.take_grey(reporter)?);
        self.on.finish()
    }

    fn write(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>> {
        let mut drafts = Draft::for_batch(batch, &self.parts.vocabulary)?;
        self.see(picture, false, reporter)?;
        self.prompt(&self.seen.latest().trunk, batch.mode)?.sample(
            &mut drafts,
            batch.temperature,
            &self.parts.vocabulary,
            reporter,
        )?;
        drafts.retain(|draft| draft.is_finished(&self.parts.vocabulary));

        let answers: Vec<&[u32]> = drafts.iter().map(|draft| draft.tokens.as_slice()).collect();
        let with_picture: Vec<f32> = drafts.iter().map(Draft::mean_logprob).collect();
        let ranks = self.rank(batch.mode, &answers, &with_picture, reporter)?;
        let candidate = |(draft, rank_score): (&Draft, f32)| Candidate {
            answer: draft.text(&self.parts.vocabulary),
            source: SOURCE,
            rank_score,
        };
        Ok(drafts.iter().zip(ranks).map(candidate).collect())
    }

    fn score(&mut self, picture: &Picture, mode: Mode, caption: &str, reporter: &Reporter) -> Result<Score> {
        let tokens = self.parts.vocabulary.answer(caption)?.tokens;
        self.see(picture, false, reporter)?;
        let logprobs = self.prompt(&self.seen.latest().trunk, mode)?.logprobs(&[&tokens])?.concat();
        let rank = self.rank(mode, &[&tokens], &[mean(&logprobs)], reporter)?[0];
        Ok(Score { tokens: self.parts.vocabulary.pieces(&tokens), logprobs, rank })
    }

    fn explain(
        &mut self,
        picture: &Picture,
        mode: Mode,
        caption: &str,
        token: Option<usize>,
        reporter: &Reporter,
    ) -> Result<Explanation> {
        let answer = self.parts.vocabulary.answer(caption)?;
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
        self.see(picture, true, reporter)?;
        let rollouts =
            self.seen.latest().rollouts.clone().ok_or_else(|| Error::Panic("a picture has no rollout".to_owned()))?;
        let found = self.trace(mode, &answer.tokens, explained, reporter)?;
        Ok(Explanation {
            caption: caption.to_owned(),
            tokens: self.parts.vocabulary.pieces(&answer.tokens),
            logprobs: found.logprobs,
            saliency: found.saliency,
            spans: answer.spans,
            rollouts,
            gradcam: found.gradcam,
        })
    }
}
