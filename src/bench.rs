//! The benchmark: one picture, then 16 captions of exactly 20 tokens, with nothing cached or shared
//! between the captions but the prompt.

use std::time::Instant;

use image::RgbImage;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::caption::TOP_TOKENS;
use crate::caption::quick::Parts;
use crate::dataset::Mode;
use crate::device::Errand;
use crate::error::Result;
use crate::jobs::{Event, Reporter};
use crate::nn::llama::Llama;
use crate::nn::smolvlm::{self, Config, Eye};
use crate::nn::{Backend, Checkpoint, siglip};

const CANDIDATES: usize = 16;
const TOKENS: usize = 20;

pub struct Subject {
    config: Config,
    checkpoint: Checkpoint,
    /// The prompt's tokens before and after the picture's.
    prompt: [Vec<u32>; 2],
}

impl Subject {
    pub fn real(Parts { config, checkpoint, vocabulary }: Parts) -> Self {
        let after = [&vocabulary.after_picture, vocabulary.request(Mode::Humour)].concat();
        Self { config, checkpoint, prompt: [vocabulary.before_picture, after] }
    }

    /// The default model's shape and a prompt of the same length, with nothing to download.
    pub fn random() -> Self {
        Self {
            config: Config::of_default_model(),
            checkpoint: Checkpoint::random(),
            prompt: [(0..5).collect(), (5..16).collect()],
        }
    }
}

/// Seconds. Each but `load_s` is the median over the runs.
#[derive(Serialize)]
pub struct Report {
    pub load_s: f64,
    pub vision_s: f64,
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
        let load_s = start.elapsed().as_secs_f64();
        self.reporter.send(Event::Device(on.description()));

        let patches = siglip::patches(self.picture, &subject.config.vision);
        let mut runs = Vec::new();
        for run in 0..=self.runs {
            self.reporter.step("Measuring", run, self.runs + 1)?;
            runs.push(run_once(&on, &eye, &decoder, &subject.prompt, &patches)?);
        }
        // The first run only warms up.
        let median = |stage: usize| {
            let mut times: Vec<f64> = runs[1..].iter().map(|run| run[stage]).collect();
            times.sort_by(f64::total_cmp);
            (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2.0
        };
        let [vision_s, prefill_s, decode_s, total_s] = [0, 1, 2, 3].map(median);
        let prompt_tokens = subject.prompt.concat().len() + subject.config.token_grid().pow(2);
        Ok(Report { load_s, vision_s, prefill_s, decode_s, total_s, backend: on.description(), prompt_tokens })
    }
}

/// The seconds of vision, prefill and decoding, and of all three.
fn run_once<B: Backend>(
    on: &B,
    eye: &Eye<B>,
    decoder: &Llama<B>,
    [before, after]: &[Vec<u32>; 2],
    patches: &[f32],
) -> Result<[f64; 4]> {
    let start = Instant::now();
    let (picture, _) = eye.look(on, patches, false, || Ok(()))?;
    let seen = start.elapsed().as_secs_f64();

    let embeddings = [decoder.embed(before), picture, decoder.embed(after)].concat();
    let mut cache = decoder.empty_cache();
    cache.tree.extend_line(embeddings.len() / decoder.width());
    let prompt = decoder.read(on, &embeddings, &mut cache)?;
    let mut nodes = [cache.tree.len() - 1; CANDIDATES];
    let mut hidden = on.gather(&prompt, &nodes.map(|node| node as u32), 1)?;
    on.finish()?;
    let filled = start.elapsed().as_secs_f64();

    let mut random = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..TOKENS {
        let odds = decoder.odds(on, &hidden, TOP_TOKENS, &[])?;
        let tokens: Vec<u32> = odds.top.iter().map(|top| top[random.random_range(0..top.len())].0).collect();
        nodes = nodes.map(|node| cache.tree.push(Some(node)));
        hidden = decoder.read(on, &decoder.embed(&tokens), &mut cache)?;
    }
    on.finish()?;
    let end = start.elapsed().as_secs_f64();
    Ok([seen, filled - seen, end - filled, end])
}
