//! The quick model: SmolVLM with a LoRA adapter, on any back end. It writes, describes, and reads what others wrote.

use std::any::Any;
use std::path::Path;

use super::decoding::{Prompt, Reading};
use super::draft::Draft;
use super::seen::{Recent, Seen};
use super::vocabulary::{Ask, Vocabulary};
use super::{Batch, Candidate, Scene, Source, Writer};
use crate::dataset::Mode;
use crate::error::{Error, Result};
use crate::explain::Explanation;
use crate::explain::gradients::{self, Question};
use crate::explain::rollout::Rollouts;
use crate::hub::{CONFIG, TOKENIZER, WEIGHTS};
use crate::jobs::Reporter;
use crate::nn::KvCache;
use crate::nn::candle::Candle;
use crate::nn::llama::Llama;
use crate::nn::smolvlm::{self, Config, Eye};
use crate::nn::{Adapter, Backend, Checkpoint, siglip};
use crate::picture::{Picture, PictureId};

/// About the most tokens in one pass of ranking, which bounds its memory however long the captions are.
const RANKED_TOKENS: usize = 768;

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
        let vocabulary = Vocabulary::open(&folder.join(TOKENIZER), config.text.vocab_size, Writer::Quick)?;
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
            known => {
                let vision = &self.parts.config.vision;
                let each_layer = reporter.counter("Looking at the picture", vision.num_hidden_layers);
                let (tokens, traces) =
                    self.eye.look(&self.on, &siglip::patches(&picture.pixels, vision), watch, each_layer)?;
                let embeddings = self.parts.vocabulary.trunk(&self.decoder, &tokens);
                let trunk = self.decoder.start(&self.on, &embeddings)?;
                let rollouts = watch.then(|| Rollouts::new(&traces));
                Seen { id: picture.id.clone(), embeddings, trunk, rollouts, scene: known.and_then(|seen| seen.scene) }
            }
        };
        self.seen.put(seen);
        Ok(())
    }

    fn look_at_grey(&mut self, reporter: &Reporter) -> Result<()> {
        if self.grey.is_none() {
            let each_layer = reporter.counter("Preparing to rank", self.parts.config.vision.num_hidden_layers);
            let tokens = self.eye.look_at_grey(&self.on, &self.parts.checkpoint, each_layer)?;
            self.grey = Some(self.decoder.start(&self.on, &self.parts.vocabulary.trunk(&self.decoder, &tokens))?);
        }
        Ok(())
    }

    fn prompt(&self, trunk: &KvCache<B>) -> Result<Prompt<'_, B>> {
        let (on, vocabulary) = (&self.on, &self.parts.vocabulary);
        Ok(Prompt { on, decoder: &self.decoder, vocabulary, cache: trunk.fork(on)? })
    }

    fn read_out(
        &self,
        trunk: &KvCache<B>,
        mode: Mode,
        answers: &[&[u32]],
        reporter: &Reporter,
    ) -> Result<Vec<Reading>> {
        let longest = answers.iter().map(|answer| answer.len()).max().unwrap_or(1);
        let passes = answers.chunks(RANKED_TOKENS.div_ceil(longest));
        let (mut each_pass, mut readings) = (reporter.counter("Ranking", passes.len()), Vec::new());
        for part in passes {
            each_pass()?;
            readings.extend(self.prompt(trunk)?.read_out(mode, part)?);
        }
        Ok(readings)
    }

    pub fn backend(&self) -> &B {
        &self.on
    }

    pub fn prepare(&mut self, picture: &Picture, with_grey: bool, reporter: &Reporter) -> Result<()> {
        self.see(picture, true, reporter)?;
        if with_grey {
            self.look_at_grey(reporter)?;
        }
        self.on.finish()
    }

    pub fn describe(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Scene> {
        self.sample(picture, Vec::new(), true, reporter)?;
        Ok(self.seen.latest().scene.clone().unwrap_or_default())
    }

    pub fn write(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>> {
        let drafts = Draft::for_batch(batch, &self.parts.vocabulary)?;
        let written = self.sample(picture, drafts, batch.description.is_none(), reporter)?;
        let vocabulary = &self.parts.vocabulary;
        let candidate = |(draft, reading): (Draft, Reading)| {
            let unread = Candidate::new(draft.text(vocabulary), Source::Quick);
            Candidate { reading: Some((draft.tokens, reading)), ..unread }
        };
        Ok(written.into_iter().filter(|(draft, _)| draft.is_finished(vocabulary)).map(candidate).collect())
    }

    /// A description that is wanted and not yet known is written in the same batch, where it costs least.
    fn sample(
        &mut self,
        picture: &Picture,
        mut drafts: Vec<Draft>,
        describe: bool,
        reporter: &Reporter,
    ) -> Result<Vec<(Draft, Reading)>> {
        self.see(picture, false, reporter)?;
        drafts.extend((describe && self.seen.latest().scene.is_none()).then(Draft::description));
        let trail = self.prompt(&self.seen.latest().trunk)?.sample(&mut drafts, reporter)?;
        if let Some(description) = drafts.pop_if(|draft| draft.ask == Ask::Plain) {
            self.seen.latest_mut().scene = Some(description.scene(&self.parts.vocabulary));
        }
        let readings = trail.readings(&self.on, &drafts)?;
        Ok(drafts.into_iter().zip(readings).collect())
    }

    /// The reading of each candidate, and `with_grey` its log-probabilities without the picture.
    pub fn read(
        &mut self,
        picture: &Picture,
        mode: Mode,
        candidates: &[Candidate],
        with_grey: bool,
        reporter: &Reporter,
    ) -> Result<Vec<(Reading, Vec<f32>)>> {
        let tokens = |candidate: &Candidate| match &candidate.reading {
            Some((tokens, _)) => Ok(tokens.clone()),
            None => Ok(self.parts.vocabulary.answer(&candidate.answer)?.tokens),
        };
        let all = candidates.iter().map(tokens).collect::<Result<Vec<_>>>()?;
        let all: Vec<&[u32]> = all.iter().map(Vec::as_slice).collect();
        let unread = all.iter().zip(candidates).filter(|(_, candidate)| candidate.reading.is_none());
        let unread: Vec<&[u32]> = unread.map(|(tokens, _)| *tokens).collect();

        self.see(picture, false, reporter)?;
        if with_grey {
            self.look_at_grey(reporter)?;
        }
        let mut fresh = self.read_out(&self.seen.latest().trunk, mode, &unread, reporter)?.into_iter();
        let grey = self.grey.as_ref().filter(|_| with_grey);
        let mut blind = grey.map_or(Ok(Vec::new()), |grey| self.read_out(grey, mode, &all, reporter))?.into_iter();
        let both = |candidate: &Candidate| {
            let reading = candidate.reading.as_ref().map(|(_, reading)| reading.clone()).or_else(|| fresh.next());
            (reading.unwrap_or_default(), blind.next().unwrap_or_default().logprobs)
        };
        Ok(candidates.iter().map(both).collect())
    }

    /// The caption's tokens, and then the end token.
    pub fn pieces(&self, caption: &str) -> Result<Vec<String>> {
        Ok(self.parts.vocabulary.pieces(&self.parts.vocabulary.answer(caption)?.tokens))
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

    pub fn explain(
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
