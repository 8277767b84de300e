//! Why the model finds a caption likely: heatmaps over the picture, and saliency over the words.

pub mod gradients;
pub mod overlay;
pub mod rollout;

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Where the vision tower's last layers gather from, without its attention sinks
    #[default]
    Rollout,
    /// Textbook attention rollout through every layer
    RolloutPlain,
    /// The parts of the picture whose attention raises this caption's likelihood
    #[value(alias = "grad-cam")]
    Gradcam,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Rollout, Self::RolloutPlain, Self::Gradcam];

    pub fn label(self) -> &'static str {
        match self {
            Self::Rollout => "Rollout",
            Self::RolloutPlain => "Plain rollout",
            Self::Gradcam => "Grad-CAM",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Rollout => "Where the model's eye gathers detail from; the same for every caption.",
            Self::RolloutPlain => {
                "The textbook form of rollout, which also lights up blank spots that the model uses as scratch space; the same for every caption."
            }
            Self::Gradcam => "The parts of the picture that make this caption likelier; it changes with the caption.",
        }
    }
}

/// Values on a grid that covers the whole picture, row by row, as computed and not rescaled.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Map {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

impl Map {
    pub fn square(values: Vec<f32>) -> Self {
        let side = values.len().isqrt();
        Self { width: side, height: side, values }
    }

    pub fn peak(&self) -> f32 {
        self.values.iter().copied().fold(0.0, f32::max)
    }

    /// The value of the cell at a point, whose coordinates run from 0 to 1.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        let cell = |fraction: f32, count: usize| ((fraction * count as f32) as usize).min(count - 1);
        self.values[cell(y, self.height) * self.width + cell(x, self.width)]
    }
}

#[derive(Clone, Debug)]
pub struct Explanation {
    pub caption: String,
    /// The caption's tokens, and then the end token.
    pub tokens: Vec<String>,
    pub logprobs: Vec<f32>,
    /// For each token but the end token, as is `spans`.
    pub saliency: Vec<f32>,
    /// The bytes of `caption` that each token covers.
    pub spans: Vec<Range<usize>>,
    pub rollouts: rollout::Rollouts,
    pub gradcam: Map,
}

pub struct Word<'a> {
    pub text: &'a str,
    /// Indices into the explanation's tokens.
    pub tokens: Range<usize>,
    /// That of its most salient token. A sum would favour words for being long.
    pub saliency: f32,
}

impl Explanation {
    pub fn map(&self, method: Method) -> &Map {
        match method {
            Method::Rollout => &self.rollouts.focused,
            Method::RolloutPlain => &self.rollouts.plain,
            Method::Gradcam => &self.gradcam,
        }
    }

    /// The caption's words. A token that is only a space belongs to the word after it.
    pub fn words(&self) -> Vec<Word<'_>> {
        let (mut first, mut end_byte) = (0, 0);
        let mut words = Vec::new();
        for piece in self.caption.split_inclusive(char::is_whitespace) {
            let text = piece.trim_end();
            let word_end = end_byte + text.len();
            end_byte += piece.len();
            if !text.is_empty() {
                let tokens = first..self.spans.partition_point(|span| span.end <= word_end).max(first);
                first = tokens.end;
                let saliency = self.saliency[tokens.clone()].iter().copied().fold(0.0, f32::max);
                words.push(Word { text, tokens, saliency });
            }
        }
        words
    }
}
