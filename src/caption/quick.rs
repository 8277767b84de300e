//! The quick model: SmolVLM with a LoRA adapter, on any back end. It writes, describes, and reads what others wrote.

use std::path::Path;

use super::decoding::{Prompt, Reading};
use super::draft::Draft;
use super::probe::{Tracer, depths};
use super::seen::{Recent, Seen};
use super::vocabulary::{Ask, Vocabulary};
use super::{Batch, Candidate, Scene, Source, Writer};
use crate::dataset::Mode;
use crate::error::Result;
use crate::explain::{Method, Settings};
use crate::hub::{CONFIG, TOKENIZER, WEIGHTS, shards};
use crate::jobs::Reporter;
use crate::nn::KvCache;
use crate::nn::llama::Llama;
use crate::nn::siglip::Fusion;
use crate::nn::smolvlm::{self, Config, Eye};
use crate::nn::{Adapter, Backend, Checkpoint, siglip};
use crate::picture::Picture;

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
        let checkpoint = Checkpoint::open(&shards::locate(folder, WEIGHTS), adapter)?;
        let vocabulary = Vocabulary::open(&folder.join(TOKENIZER), config.text.vocab_size, Writer::Quick)?;
        Ok(Self { config, checkpoint, vocabulary })
    }
}

pub struct QuickWriter<B: Backend> {
    pub(super) on: B,
    pub(super) parts: Parts,
    pub(super) eye: Eye<B>,
    pub(super) decoder: Llama<B>,
    pub(super) seen: Recent<B>,
    /// The decoder's reading of a flat grey tile.
    grey: Option<KvCache<B>>,
    pub(super) tracer: Tracer,
}

impl<B: Backend> QuickWriter<B> {
    pub fn load(on: B, parts: Parts, reporter: &Reporter) -> Result<Self> {
        let (eye, decoder) = smolvlm::load(&on, &parts.checkpoint, &parts.config, reporter)?;
        Ok(Self { on, parts, eye, decoder, seen: Recent::new(), grey: None, tracer: Tracer::default() })
    }

    /// Makes `picture` the latest that was seen, with its rollouts if `watch`.
    pub(super) fn see(&mut self, picture: &Picture, watch: bool, reporter: &Reporter) -> Result<()> {
        let seen = match self.seen.take(&picture.id) {
            Some(seen) if !seen.rollouts.is_empty() || !watch => seen,
            known => {
                let vision = &self.parts.config.vision;
                let each_layer = reporter.counter("Looking at the picture", vision.num_hidden_layers);
                let (tokens, traces) = self.eye.look(
                    &self.on,
                    &siglip::patches(&picture.pixels, vision),
                    watch.then_some(Fusion::Mean),
                    each_layer,
                )?;
                let embeddings = self.parts.vocabulary.trunk(&self.decoder, &tokens);
                let trunk = self.decoder.start(&self.on, &embeddings)?;
                let plans = [Method::Rollout, Method::RolloutPlain]
                    .map(|it| Settings::of(it).rollout(&depths(&self.parts.config)));
                let rollouts =
                    plans.into_iter().filter(|_| watch).map(|plan| (plan.clone(), plan.roll(&traces))).collect();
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

    pub(super) fn prompt(&self, trunk: &KvCache<B>) -> Result<Prompt<'_, B>> {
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
}
