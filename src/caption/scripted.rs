//! A stand-in for the model that tests can hold up and break. It is not part of the product.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use image::RgbImage;

use super::{Batch, Candidate, Captioner, Question, Scene, Score, Source, Writer};
use crate::dataset::{Mode, with_hashtag};
use crate::device::Device;
use crate::engine::{Loader, ModelChoice};
use crate::error::{Error, Result};
use crate::explain::rollout::Plan;
use crate::explain::{Branch, Depths, Map, Probe, Rival, Target, Text, Trace, what_if};
use crate::hub::Hub;
use crate::jobs::{Event, Reporter};
use crate::picture::Picture;
use crate::score::{ScoreChoice, Scorer};

/// Best first.
pub const LINES: [&str; 6] = [
    "The cat has read your diary",
    "One star, would not nap again",
    "Local pet denies everything",
    "Day nine without a second breakfast",
    "Free to a worse home",
    "I was told there would be fish",
];

/// It takes the place of the best of [`LINES`].
pub const SWEARING: &str = "The cat has read your shit";

/// Nothing in the joke book suits it.
pub const DESCRIPTION: &str = "Nothing in particular.";

#[derive(Default)]
pub struct Switches {
    pub not_downloaded: AtomicBool,
    /// Set by the first request for it.
    pub has_larger: AtomicBool,
    /// While set, writing streams drafts and does not finish.
    pub hold_writing: AtomicBool,
    /// While set, loading does not finish.
    pub hold_loading: AtomicBool,
    /// While set, a probe does not finish reading a changed picture.
    pub hold_reading: AtomicBool,
    pub hold_tracing: AtomicBool,
    pub swears: AtomicBool,
    /// Otherwise the scores are those of tiny networks.
    pub lacks_scores: AtomicBool,
    /// Of downloads.
    pub cache: Mutex<std::path::PathBuf>,
    /// How many jobs a `hold_` switch has stopped, and how many of those were then cancelled.
    pub held_jobs: AtomicUsize,
    pub cancelled_jobs: AtomicUsize,
    pub prepared_widths: Mutex<Vec<u32>>,
    /// What the next load, or else the next request, ends in. It may panic.
    pub fault: Mutex<Option<fn() -> Error>>,
}

#[derive(Clone, Default)]
pub struct Script(pub Arc<Switches>);

impl Script {
    fn wait(&self, switch: &AtomicBool, report: impl Fn() -> Result<()>) -> Result<()> {
        self.0.held_jobs.fetch_add(switch.load(SeqCst).into(), SeqCst);
        while switch.load(SeqCst) {
            report().inspect_err(|_| _ = self.0.cancelled_jobs.fetch_add(1, SeqCst))?;
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        Ok(())
    }

    /// Waits, and then ends in any fault.
    fn pause(&self, switch: &AtomicBool, report: impl Fn() -> Result<()>) -> Result<()> {
        self.wait(switch, report)?;
        let fault = self.0.fault.lock().unwrap().take();
        fault.map_or(Ok(()), |fault| Err(fault()))
    }
}

impl Loader for Script {
    fn hub(&self) -> Hub {
        Hub::offline_in(self.0.cache.lock().unwrap().clone())
    }

    fn needs_download(&self, _: &ModelChoice, writer: Writer) -> bool {
        if writer == Writer::Quick { self.0.not_downloaded.load(SeqCst) } else { !self.0.has_larger.load(SeqCst) }
    }

    fn repair(&self, _: &ModelChoice, _: Writer, _: &Reporter) -> Result<()> {
        self.0.not_downloaded.store(false, SeqCst);
        Ok(())
    }

    fn scorer(&self, choice: &ModelChoice) -> Scorer {
        let models = choice
            .scores
            .models
            .clone()
            .or(crate::score::tests::tiny().models)
            .filter(|_| !self.0.lacks_scores.load(SeqCst));
        Scorer::new(Hub::empty_and_offline(), ScoreChoice { models, ..choice.scores.clone() })
    }

    fn load(&self, _: &ModelChoice, _: Device, reporter: &Reporter) -> Result<Box<dyn Captioner>> {
        self.pause(&self.0.hold_loading, || reporter.bytes("Downloading", 250_000_000, 1_000_000_000))?;
        Ok(Box::new(self.clone()))
    }
}

impl Captioner for Script {
    fn device(&self) -> String {
        "CPU, scripted".to_owned()
    }

    fn prepare(&mut self, picture: &Picture, _: &Reporter) -> Result<()> {
        self.0.prepared_widths.lock().unwrap().push(picture.pixels.width());
        Ok(())
    }

    fn describe(&mut self, _: &Picture, _: &Reporter) -> Result<Scene> {
        Ok(Scene::described(DESCRIPTION))
    }

    /// Goes round [`LINES`], worst first.
    fn write(&mut self, _: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>> {
        reporter.send(Event::Drafts(vec!["The cat has".to_owned(), SWEARING.to_owned()]));
        self.pause(&self.0.hold_writing, || reporter.step("Writing", 3, 32))?;
        let hashtag = (batch.mode == Mode::Sarcasm).then(|| batch.hashtag.unwrap_or("blessed"));
        let source = if batch.writer == Writer::Best { Source::Best } else { Source::Quick };
        self.0.has_larger.fetch_or(source == Source::Best, SeqCst);
        let candidate = |number: usize| {
            let place = LINES.len() - 1 - number % LINES.len();
            let line = if place == 0 && self.0.swears.load(SeqCst) { SWEARING } else { LINES[place] };
            let answer = with_hashtag(hashtag, format!("{} {line}", batch.opening).trim());
            Candidate::new(answer, source)
        };
        Ok(batch.numbers.clone().map(candidate).collect())
    }

    /// By the place in [`LINES`]. The book's lines come before those, nearest first.
    fn rank(&mut self, _: &Picture, _: &Scene, _: Mode, candidates: &[Candidate], _: &Reporter) -> Result<Vec<f32>> {
        let place = |answer: &str| LINES.iter().position(|line| answer.ends_with(line)).unwrap_or(0) as f32;
        Ok(candidates.iter().map(|one| one.fit.map_or(-place(&one.answer), |fit| 1.0 + fit.nearness)).collect())
    }

    fn screen(&mut self, answers: &[&str], _: &Reporter) -> Result<Vec<bool>> {
        Ok(answers.iter().map(|answer| answer.ends_with(SWEARING)).collect())
    }

    fn score(&mut self, _: &Picture, question: &Question, _: &Reporter) -> Result<Score> {
        Ok(Score { tokens: Vec::new(), logprobs: Vec::new(), rank: question.caption.len() as f32 })
    }

    fn probe<'a>(&'a mut self, picture: &'a Picture, _: Mode, caption: &str) -> Result<Box<dyn Probe + 'a>> {
        if caption.len() > 200 {
            return Err(Error::Input("the caption is too long".to_owned()));
        }
        let spans = caption.split(' ').scan(0_usize, |start, word| {
            let span = start.saturating_sub(1)..*start + word.len();
            *start = span.end + 1;
            Some(span)
        });
        let tokens = caption.split(' ').chain(["<end>"]).map(String::from).collect();
        let text = Text { caption: caption.to_owned(), tokens, spans: spans.collect() };
        Ok(Box::new(ScriptedProbe { script: self, picture, text }))
    }
}

/// Each word is a token, and its saliency is its length. Only the top right of the picture counts.
struct ScriptedProbe<'a> {
    script: &'a Script,
    picture: &'a Picture,
    text: Text,
}

fn top_right(peak: f32) -> Map {
    Map::square(vec![0.0, peak, 0.0, 0.0])
}

impl Probe for ScriptedProbe<'_> {
    fn text(&self) -> &Text {
        &self.text
    }

    fn depths(&self) -> Depths {
        Depths { target: Target::Generator, vision: 6, traced: 1, heads: 1 }
    }

    fn pixels(&self) -> &RgbImage {
        &self.picture.pixels
    }

    fn token(&self, _: &str) -> Result<u32> {
        Ok(1)
    }

    /// Each token's log-probability falls by 1 as that quarter is greyed out.
    fn read(&mut self, pixels: &RgbImage, reporter: &Reporter) -> Result<Vec<f32>> {
        self.script.wait(&self.script.0.hold_reading, || reporter.step("Looking", 0, 1))?;
        let quarter = what_if::cropped(pixels, [[0.5, 0.0], [1.0, 0.5]]);
        let hidden =
            quarter.pixels().filter(|pixel| **pixel == what_if::GREY).count() as f32 / quarter.pixels().len() as f32;
        Ok(vec![0.25_f32.ln() - hidden; self.text.tokens.len()])
    }

    fn rollout(&mut self, plan: &Plan, _: &Reporter) -> Result<Map> {
        Ok(top_right(if plan.smooth { 1.0 } else { 2.0 }))
    }

    /// The whole caption's Grad-CAM peaks at 3, one token's at its place, and one with a foil at 9.
    fn trace(&mut self, branches: &[Branch], reporter: &Reporter) -> Result<Vec<Trace>> {
        self.script.wait(&self.script.0.hold_tracing, || reporter.check())?;
        let trace = |Branch { terms, foil, blend, .. }: &Branch| {
            let norms: Vec<f32> = self.text.tokens[..terms.end - 1].iter().map(|word| word.len() as f32).collect();
            let peak = if foil.is_some() {
                9.0
            } else if terms.len() > 1 {
                3.0
            } else {
                terms.start as f32
            };
            let rival = Rival { token: 1, text: " goldfish".to_owned(), logprob: 0.5_f32.ln(), end: false };
            Trace {
                terms: vec![0.25_f32.ln(); terms.len()],
                target: blend * norms.iter().sum::<f32>(),
                rivals: vec![vec![rival]; terms.len()],
                products: norms.iter().map(|norm| -norm).collect(),
                gains: norms.clone(),
                norms,
                relevance: vec![top_right(peak)],
                attention: vec![vec![top_right(0.5)]],
                origins: Vec::new(),
            }
        };
        Ok(branches.iter().map(trace).collect())
    }
}
