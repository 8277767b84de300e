//! Any of the papers' systems under the probe.

use candle_core::{D, Tensor, Var};
use image::RgbImage;

use super::reading::odds;
use super::{BaselineCaptioner, Read, Seen, System, read};
use crate::dataset::{self, Mode};
use crate::error::{Error, Result};
use crate::explain::gradients::{gradient_of, saliencies};
use crate::explain::rollout::Plan;
use crate::explain::{Branch, Depths, Map, Probe, RIVALS, Rival, Text, Trace};
use crate::jobs::Reporter;
use crate::nn::Use;
use crate::picture::Picture;

pub struct BaselineProbe<'a> {
    captioner: &'a mut BaselineCaptioner,
    picture: &'a Picture,
    /// The system is given it and does not write it, so no token covers it.
    hashtag: Option<String>,
    written: String,
    text: Text,
}

impl<'a> BaselineProbe<'a> {
    /// It looks at the picture at once, since MTMSG's tokens depend on the words in it.
    pub fn new(captioner: &'a mut BaselineCaptioner, picture: &'a Picture, mode: Mode, caption: &str) -> Result<Self> {
        let (hashtag, written) = dataset::split_hashtag(mode, caption);
        let (system, seen) = captioner.see(picture, &Reporter::silent())?;
        let (lexicon, start) = (system.lexicon(seen), caption.trim_end().len() - written.len());
        let answer = lexicon.answer(&written)?;
        let text = Text {
            caption: caption.to_owned(),
            tokens: answer.tokens.iter().map(|token| lexicon.spell(&[*token])).collect(),
            spans: answer.spans.into_iter().map(|span| start + span.start..start + span.end).collect(),
        };
        drop(lexicon);
        Ok(Self { captioner, picture, hashtag, written, text })
    }
}

/// Each branch takes a pass of its own, since ClipCap's picture comes before the fork.
fn follow(system: &dyn System, seen: &Seen, hashtag: Option<&str>, answer: &[u32], branch: &Branch) -> Result<Trace> {
    let (lexicon, terms) = (system.lexicon(seen), branch.terms.clone());
    let mut decoder = system.decoder(seen, hashtag, if branch.maps { Use::Tapped } else { Use::Plain })?;
    let ([lead, end], answer) = (lexicon.marks(), &answer[..terms.end]);
    let Read { inputs, places } = Read::new(decoder.as_mut(), lead, &[answer]);
    // A blank caption is the leading token over and over.
    let real = decoder.embed(&inputs, &places)?;
    let from_blank = (&real - decoder.embed(&vec![lead; inputs.len()], &places)?)?;
    let inputs = Var::from_tensor(&(&real - (&from_blank * f64::from(1.0 - branch.blend))?)?)?;

    let logits = decoder.logits(&inputs)?.narrow(0, terms.start, terms.len())?;
    let logprobs = candle_nn::ops::log_softmax(&logits, D::Minus1)?;
    let mut target =
        logprobs.gather(&Tensor::new(&answer[terms.clone()], logits.device())?.unsqueeze(1)?, 1)?.sum_all()?;
    if let Some(foil) = branch.foil {
        target = (target - logprobs.get(terms.len() - 1)?.get(foil as usize)?)?;
    }
    let (gradients, found) = (target.backward()?, odds(&logits, RIVALS, &answer[terms.clone()])?);
    let all = saliencies(&gradient_of(&gradients, &inputs)?, &real.detach(), &from_blank.detach())?;
    let [norms, products, gains] = all.map(|with_lead| with_lead[1..].to_vec());
    let rival = |(token, logprob)| Rival { token, logprob, text: lexicon.spell(&[token]), end: token == end };
    let rivals = found.top.into_iter().map(|row| row.into_iter().map(rival).collect()).collect();
    let mut trace =
        Trace { terms: found.picked, target: target.to_scalar()?, rivals, norms, products, gains, ..Trace::default() };
    if !branch.maps {
        return Ok(trace);
    }

    trace.origins = decoder.origins(answer)?.into_iter().skip(terms.start).collect();
    let painted = |values| Map::square(decoder.paint(values));
    for tap in decoder.taps() {
        let (rows, count) = (tap.weights.dim(1)?, terms.len().min(tap.weights.dim(1)?));
        let explained = |all: &Tensor| all.narrow(1, rows - count, count);
        let (weights, gradient) = (explained(&tap.weights)?, explained(&gradient_of(&gradients, &tap.probe)?)?);
        trace.relevance.push(painted((&weights * gradient)?.relu()?.mean(0)?.sum(0)?.to_vec1()?));
        let summed = (weights.sum(1)? * (terms.len() / count) as f64)?;
        trace.attention.push(summed.to_vec2()?.into_iter().map(painted).collect());
    }
    Ok(trace)
}

impl Probe for BaselineProbe<'_> {
    fn text(&self) -> &Text {
        &self.text
    }

    fn depths(&self) -> Depths {
        self.captioner.system.depths()
    }

    fn pixels(&self) -> &RgbImage {
        &self.picture.pixels
    }

    fn token(&self, text: &str) -> Result<u32> {
        let (system, seen) = self.captioner.latest();
        let first = system.lexicon(seen).split(text.trim())?.first().map(|(token, _)| *token);
        first.ok_or_else(|| Error::Input("the other word is empty".to_owned()))
    }

    /// A word that MTMSG could only copy, and that is no longer there, counts as unknown.
    fn read(&mut self, pixels: &RgbImage, reporter: &Reporter) -> Result<Vec<f32>> {
        let seen = self.captioner.system.look(&Picture::of_pixels(pixels.clone()), reporter)?;
        let system = self.captioner.system.as_ref();
        read(system, &seen, self.hashtag.as_deref(), &[&system.lexicon(&seen).answer(&self.written)?.tokens])
    }

    fn rollout(&mut self, plan: &Plan, reporter: &Reporter) -> Result<Map> {
        Ok(plan.roll(&self.captioner.system.watch(&self.picture.pixels, plan.fusion, reporter)?))
    }

    fn trace(&mut self, branches: &[Branch], reporter: &Reporter) -> Result<Vec<Trace>> {
        let (system, seen) = self.captioner.latest();
        let answer = system.lexicon(seen).answer(&self.written)?.tokens;
        let mut each = reporter.counter("Tracing the caption back", branches.len());
        branches
            .iter()
            .map(|it| each().and_then(|()| follow(system, seen, self.hashtag.as_deref(), &answer, it)))
            .collect()
    }
}
