//! What a model must let us measure, for every method to work on it.

use std::ops::Range;

use image::RgbImage;
use serde::Serialize;

use super::rollout::Plan;
use super::{Map, Method, Target, Text};
use crate::error::Result;
use crate::jobs::Reporter;
use crate::nn::Origin;

/// Likeliest tokens that are listed for each place.
pub const RIVALS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Depths {
    pub target: Target,
    /// Of the vision tower, if it has one with attention.
    pub vision: usize,
    /// The decoder's layers, or the ResNet's stages.
    pub traced: usize,
    pub heads: usize,
}

impl Depths {
    pub fn methods(&self) -> &'static [Method] {
        self.target.methods(self.vision > 0)
    }

    pub fn layers_for(&self, method: Method) -> usize {
        if method.is_rollout() { self.vision } else { self.traced }
    }
}

/// One gradient to take. Its target is a sum of terms: the log-probability of each token, or the judge's one logit.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub terms: Range<usize>,
    /// A token whose log-probability is taken from that of the last term.
    pub foil: Option<u32>,
    /// From 0, a blank caption, to 1, the caption itself.
    pub blend: f32,
    /// Whether Grad-CAM and attention are wanted.
    pub maps: bool,
}

impl Branch {
    pub fn of(terms: Range<usize>) -> Self {
        Self { terms, foil: None, blend: 1.0, maps: true }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rival {
    #[serde(skip)]
    pub token: u32,
    /// Part of a character reads as U+FFFD.
    pub text: String,
    pub logprob: f32,
    /// Whether it ends the caption.
    pub end: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub terms: Vec<f32>,
    pub target: f32,
    /// The likeliest tokens in the place of each term.
    pub rivals: Vec<Vec<Rival>>,
    /// For each token that the target depends on: its gradient's length, that gradient's dot product with its
    /// embedding, and with its embedding less a blank one.
    pub norms: Vec<f32>,
    pub products: Vec<f32>,
    pub gains: Vec<f32>,
    /// Grad-CAM at each layer.
    pub relevance: Vec<Map>,
    /// By layer and head, summed over the terms.
    pub attention: Vec<Vec<Map>>,
    /// For each term, if the model is MTMSG.
    pub origins: Vec<Origin>,
}

/// One model with one picture and caption.
pub trait Probe {
    fn text(&self) -> &Text;
    fn depths(&self) -> Depths;
    fn pixels(&self) -> &RgbImage;
    /// The token that `text` starts with, in the place of a word or, if `text` has no space before it, of part of one.
    fn token(&self, text: &str) -> Result<u32>;
    /// Every term, with other pixels in the picture's place.
    fn read(&mut self, pixels: &RgbImage, reporter: &Reporter) -> Result<Vec<f32>>;
    fn rollout(&mut self, plan: &Plan, reporter: &Reporter) -> Result<Map>;
    fn trace(&mut self, branches: &[Branch], reporter: &Reporter) -> Result<Vec<Trace>>;

    fn term_count(&self) -> usize {
        if self.depths().target == Target::Judge { 1 } else { self.text().tokens.len() }
    }
}
