//! The quick model under the probe.

use std::any::Any;

use image::RgbImage;

use super::quick::{Parts, QuickWriter};
use crate::dataset::Mode;
use crate::error::{Error, Result};
use crate::explain::gradients::{self, Question};
use crate::explain::rollout::Plan;
use crate::explain::{Branch, Depths, Map, Probe, Target, Text, Trace};
use crate::jobs::Reporter;
use crate::nn::candle::Candle;
use crate::nn::llama::Llama;
use crate::nn::{Backend, KvCache, siglip, smolvlm};
use crate::picture::{Picture, PictureId};

/// Gradients come from candle in f32. Another back end gets a second decoder for them, on the CPU,
/// when the first explanation is asked for.
#[derive(Default)]
pub struct Tracer {
    spare: Option<(Candle, Llama<Candle>)>,
    /// The prompt of the last explanation, which is usually that of the next.
    prompt: Option<(PictureId, Mode, KvCache<Candle>)>,
}

pub struct QuickProbe<'a, B: Backend> {
    writer: &'a mut QuickWriter<B>,
    picture: &'a Picture,
    mode: Mode,
    text: Text,
    /// The caption's tokens, and then the end token.
    answer: Vec<u32>,
}

pub fn depths(config: &smolvlm::Config) -> Depths {
    let (vision, text) = (config.vision.num_hidden_layers, &config.text);
    Depths { target: Target::Generator, vision, traced: text.num_hidden_layers, heads: text.num_attention_heads }
}

impl<'a, B: Backend> QuickProbe<'a, B> {
    pub fn new(writer: &'a mut QuickWriter<B>, picture: &'a Picture, mode: Mode, caption: &str) -> Result<Self> {
        let answer = writer.parts.vocabulary.answer(caption)?;
        let tokens = writer.parts.vocabulary.pieces(&answer.tokens);
        let text = Text { caption: caption.to_owned(), tokens, spans: answer.spans };
        Ok(Self { writer, picture, mode, text, answer: answer.tokens })
    }
}

impl<B: Backend> Probe for QuickProbe<'_, B> {
    fn text(&self) -> &Text {
        &self.text
    }

    fn depths(&self) -> Depths {
        depths(&self.writer.parts.config)
    }

    fn pixels(&self) -> &RgbImage {
        &self.picture.pixels
    }

    fn token(&self, text: &str) -> Result<u32> {
        self.writer.parts.vocabulary.first_token(text)
    }

    fn read(&mut self, pixels: &RgbImage, reporter: &Reporter) -> Result<Vec<f32>> {
        let QuickWriter { on, parts, eye, decoder, .. } = &*self.writer;
        let each_layer = reporter.counter("Looking at the changed picture", parts.config.vision.num_hidden_layers);
        let (tokens, _) = eye.look(on, &siglip::patches(pixels, &parts.config.vision), None, each_layer)?;
        let trunk = decoder.start(on, &parts.vocabulary.trunk(decoder, &tokens))?;
        Ok(self.writer.prompt(&trunk)?.read_out(self.mode, &[&self.answer])?.remove(0).logprobs)
    }

    fn rollout(&mut self, plan: &Plan, reporter: &Reporter) -> Result<Map> {
        self.writer.see(self.picture, true, reporter)?;
        if let Some((_, map)) = self.writer.seen.latest().rollouts.iter().find(|(known, _)| known == plan) {
            return Ok(map.clone());
        }
        // Every layer's attention is too large to keep, so other settings take another look.
        let QuickWriter { on, parts: Parts { config, .. }, eye, .. } = &*self.writer;
        let each_layer = reporter.counter("Looking at the picture", config.vision.num_hidden_layers);
        let patches = siglip::patches(&self.picture.pixels, &config.vision);
        Ok(plan.roll(&eye.look(on, &patches, Some(plan.fusion), each_layer)?.1))
    }

    fn trace(&mut self, branches: &[Branch], reporter: &Reporter) -> Result<Vec<Trace>> {
        self.writer.see(self.picture, false, reporter)?;
        let QuickWriter { on, parts, decoder, seen, tracer, .. } = &mut *self.writer;
        let (Parts { config, checkpoint, vocabulary }, seen) = (&*parts, seen.latest());
        let own = (&*on as &dyn Any).downcast_ref().zip((&*decoder as &dyn Any).downcast_ref());
        let (on, decoder) = match (own, &mut tracer.spare) {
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
        let empty = || Error::Panic("a request has no tokens".to_owned());
        let (&lead, request) = vocabulary.request(self.mode).split_last().ok_or_else(empty)?;
        let cache = match tracer.prompt.take() {
            Some((id, asked, cache)) if id == seen.id && asked == self.mode => cache,
            _ => decoder.start(on, &[seen.embeddings.as_slice(), &decoder.embed(request)].concat())?,
        };
        let (_, _, prompt) = tracer.prompt.insert((seen.id.clone(), self.mode, cache));
        let (first, blank) = (vocabulary.before_picture.len(), vocabulary.first_token(" ")?);
        let picture = first..first + config.token_grid().pow(2);
        let question = Question { on, decoder, prompt, lead, blank, answer: &self.answer, picture };
        let mut traces = gradients::trace(&question, branches, reporter)?;
        for rival in traces.iter_mut().flat_map(|trace| &mut trace.rivals).flatten() {
            (rival.text, rival.end) = (vocabulary.text(&[rival.token]), rival.token == vocabulary.end);
        }
        Ok(traces)
    }
}
