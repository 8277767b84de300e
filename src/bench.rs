//! The benchmark: one picture, then 16 captions of exactly 20 tokens, with nothing cached or shared
//! between the captions but the prompt. For the larger writer, a description of 20 tokens comes between.

use std::time::Instant;

use image::RgbImage;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::caption::quick::Parts;
use crate::caption::{TOP_TOKENS, Vocabulary, Writer, larger};
use crate::dataset::Mode;
use crate::device::Errand;
use crate::error::Result;
use crate::jobs::{Event, Reporter};
use crate::nn::llama::Llama;
use crate::nn::smolvlm::{self, Config, Eye};
use crate::nn::{Backend, Checkpoint, siglip, smollm};

const CANDIDATES: usize = 16;
const TOKENS: usize = 20;

/// The tokens before and after the picture's.
type Prompt = [Vec<u32>; 2];

pub struct Subject {
    config: Config,
    checkpoint: Checkpoint,
    prompt: Prompt,
    larger: Option<(smollm::Config, Checkpoint, Prompt)>,
}

impl Subject {
    pub fn real(Parts { config, checkpoint, vocabulary }: Parts, larger: Option<larger::Parts>) -> Self {
        let prompt =
            |of: &Vocabulary| [of.before_picture.clone(), [&of.after_picture, of.request(Mode::Humour)].concat()];
        let larger = larger.map(|parts| (parts.config, parts.checkpoint, prompt(&parts.vocabulary)));
        Self { config, checkpoint, prompt: prompt(&vocabulary), larger }
    }

    /// The default models' shapes and prompts of about the same length, with nothing to download.
    pub fn random(writer: Writer) -> Self {
        let prompt = [(0..5).collect(), (5..16).collect()];
        let larger = (smollm::Config::of_default_model(), Checkpoint::random(), prompt.clone());
        let larger = (writer == Writer::Best).then_some(larger);
        Self { config: Config::of_default_model(), checkpoint: Checkpoint::random(), prompt, larger }
    }
}

/// Seconds. Each but `load_s` is the median over the runs.
#[derive(Serialize)]
pub struct Report {
    pub load_s: f64,
    pub vision_s: f64,
    /// For the larger writer: the quick one reading the picture's tokens and describing it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub describe_s: Option<f64>,
    pub prefill_s: f64,
    pub decode_s: f64,
    pub total_s: f64,
    pub backend: String,
    pub prompt_tokens: usize,
}

pub struct Bench<'a, F> {
    /// Called once the clock for loading is running.
    pub subject: F,
    pub picture: &'a RgbImage,
    pub runs: usize,
    pub reporter: &'a Reporter,
}

impl<F: FnOnce() -> Result<Subject>> Errand for Bench<'_, F> {
    type Output = Report;

    fn run<B: Backend>(self, on: B) -> Result<Report> {
        let start = Instant::now();
        let subject = (self.subject)()?;
        let (eye, decoder) = smolvlm::load(&on, &subject.checkpoint, &subject.config, self.reporter)?;
        let load_larger = |(config, checkpoint, prompt): &(smollm::Config, Checkpoint, Prompt)| {
            let each_layer = self.reporter.counter("Loading the larger writer", config.text.num_hidden_layers);
            smollm::load(&on, checkpoint, config, each_layer).map(|decoder| (decoder, prompt.clone()))
        };
        let larger = subject.larger.as_ref().map(load_larger).transpose()?;
        let load_s = start.elapsed().as_secs_f64();
        self.reporter.send(Event::Device(on.description()));

        let patches = siglip::patches(self.picture, &subject.config.vision);
        let mut runs = Vec::new();
        for run in 0..=self.runs {
            self.reporter.step("Measuring", run, self.runs + 1)?;
            runs.push(run_once(&on, &eye, &decoder, &subject.prompt, larger.as_ref(), &patches)?);
        }
        // The first run only warms up.
        let median = |stage: usize| {
            let mut times: Vec<f64> = runs[1..].iter().map(|run| run[stage]).collect();
            times.sort_by(f64::total_cmp);
            (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2.0
        };
        let [vision_s, describe_s, prefill_s, decode_s, total_s] = [0, 1, 2, 3, 4].map(median);
        let (describe_s, prompt_tokens) = match &larger {
            Some((_, prompt)) => (Some(describe_s), prompt.concat().len() + TOKENS),
            None => (None, subject.prompt.concat().len() + subject.config.token_grid().pow(2)),
        };
        Ok(Report {
            load_s,
            vision_s,
            describe_s,
            prefill_s,
            decode_s,
            total_s,
            backend: on.description(),
            prompt_tokens,
        })
    }
}

/// The seconds of vision, describing, prefill and decoding, and of them all.
fn run_once<B: Backend>(
    on: &B,
    eye: &Eye<B>,
    decoder: &Llama<B>,
    prompt: &Prompt,
    larger: Option<&(Llama<B>, Prompt)>,
    patches: &[f32],
) -> Result<[f64; 5]> {
    let start = Instant::now();
    let (picture, _) = eye.look(on, patches, None, || Ok(()))?;
    let vision = start.elapsed().as_secs_f64();
    let (describe, [prefill, decode]) = match larger {
        None => (0.0, write(on, decoder, prompt, &picture, CANDIDATES)?),
        Some((larger, its_prompt)) => (
            write(on, decoder, prompt, &picture, 1)?.iter().sum(),
            write(on, larger, its_prompt, &larger.embed(&[0; TOKENS]), CANDIDATES)?,
        ),
    };
    Ok([vision, describe, prefill, decode, vision + describe + prefill + decode])
}

/// The seconds of prefill, and of decoding `count` answers.
fn write<B: Backend>(
    on: &B,
    decoder: &Llama<B>,
    [before, after]: &Prompt,
    picture: &[f32],
    count: usize,
) -> Result<[f64; 2]> {
    let start = Instant::now();
    let embeddings = [&decoder.embed(before), picture, &decoder.embed(after)].concat();
    let mut cache = decoder.empty_cache();
    cache.tree.extend_line(embeddings.len() / decoder.width());
    let prompt = decoder.read(on, &embeddings, &mut cache)?;
    let mut nodes = vec![cache.tree.len() - 1; count];
    let mut hidden = on.gather(&prompt, &vec![nodes[0] as u32; count], 1)?;
    on.finish()?;
    let filled = start.elapsed().as_secs_f64();

    let mut random = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..TOKENS {
        let odds = decoder.odds(on, &hidden, TOP_TOKENS, &[])?;
        let tokens: Vec<u32> = odds.top.iter().map(|top| top[random.random_range(0..top.len())].0).collect();
        nodes.iter_mut().for_each(|node| *node = cache.tree.push(Some(*node)));
        hidden = decoder.read(on, &decoder.embed(&tokens), &mut cache)?;
    }
    on.finish()?;
    Ok([filled, start.elapsed().as_secs_f64() - filled])
}
