//! The grammar of `explain`, `faithfulness` and `words`.

use std::ops::Range;
use std::path::PathBuf;

use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::{Tone, from_one_to};
use crate::dataset::Split;
use crate::engine::ModelChoice;
use crate::explain::faithfulness::{DEFAULT_STEPS, MAX_STEPS};
use crate::explain::{Layers, MAX_GRID, Method, Settings, Target, TokenMethod};
use crate::nn::siglip::Fusion;

const STRAY: &str = "one of these settings is not for this method: see `--help`";

#[derive(Args)]
#[command(next_help_heading = "Method")]
pub struct MethodFlags {
    /// Layers to use, counting from 0: the vision tower's, the decoder's, or the judge's stages
    #[arg(long, value_name = "I|I-J", value_parser = span)]
    layers: Option<Range<usize>>,
    /// For attention, one head in place of the mean of all
    #[arg(long, value_name = "I")]
    head: Option<usize>,
    /// For rollout, how a layer's heads are joined [default: mean]
    #[arg(long, ignore_case = true)]
    fusion: Option<Fusion>,
    /// For rollout, whether sink patches stay in [default: only in rollout-plain]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    keep_sinks: Option<bool>,
    /// For occlusion, the cells along a side [default: 4, or 7 for the judge]
    #[arg(long, value_parser = RangedU64ValueParser::<usize>::new().range(2..=MAX_GRID as u64))]
    grid: Option<usize>,
}

impl MethodFlags {
    pub fn settings(&self, method: Method) -> Settings {
        let layers = self.layers.as_ref().map(|span| Layers { first: span.start, last: span.end - 1 });
        Settings { method, layers, head: self.head, fusion: self.fusion, keep_sinks: self.keep_sinks, grid: self.grid }
    }

    /// Whether a flag was given that all of `methods` would ignore.
    fn has_stray(&self, methods: &[Method]) -> bool {
        (self.layers.is_some() && methods.iter().all(|method| *method == Method::Occlusion))
            || (self.head.is_some() && !methods.contains(&Method::Attention))
            || ((self.fusion.is_some() || self.keep_sinks.is_some()) && !methods.iter().any(|it| it.is_rollout()))
            || (self.grid.is_some() && !methods.contains(&Method::Occlusion))
    }
}

#[derive(Args)]
pub struct ExplainArgs {
    pub picture: PathBuf,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub caption: String,
    #[command(flatten)]
    pub tone: Tone,
    /// The model to explain
    #[arg(long, default_value = "generator", ignore_case = true)]
    pub target: Target,
    /// Explain only this token, or these, counting from 0
    #[arg(long, value_name = "I|I-J", value_parser = span, group = "focus")]
    pub token: Option<Range<usize>>,
    /// Explain only the first word that is spelt so
    #[arg(long, value_name = "WORD", group = "focus", allow_hyphen_values = true)]
    pub word: Option<String>,
    /// Explain why the first of those tokens, and not the start of this word
    #[arg(long, value_name = "WORD", requires = "focus", allow_hyphen_values = true)]
    pub instead_of: Option<String>,
    /// Also give every token's own map and saliency
    #[arg(long, requires = "json")]
    pub each_token: bool,
    /// Save the picture with the heatmap over it
    #[arg(long, value_name = "FILE.png")]
    pub out: Option<PathBuf>,
    /// Save a figure with the legend, the tinted caption and the method
    #[arg(long, value_name = "FILE.png|svg")]
    pub figure: Vec<PathBuf>,
    /// Save the raw values, with what made them
    #[arg(long, value_name = "FILE.npy|json")]
    pub values: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// How to make the heatmap [default: rollout, or gradcam for the judge, --word and --instead-of]
    #[arg(long, ignore_case = true, help_heading = "Method")]
    method: Option<Method>,
    /// How to weigh the tokens
    #[arg(long, default_value = "gradient-norm", ignore_case = true, help_heading = "Method")]
    pub saliency: TokenMethod,
    #[command(flatten)]
    pub flags: MethodFlags,
}

impl ExplainArgs {
    pub fn method(&self, choice: &ModelChoice) -> Method {
        let is_about_words = self.word.is_some() || self.instead_of.is_some();
        self.method.unwrap_or(if is_about_words { Method::Gradcam } else { choice.methods(self.target)[0] })
    }

    /// What is wrong with these flags together.
    pub fn conflict(&self, choice: &ModelChoice) -> Option<&'static str> {
        if self.flags.has_stray(&[self.method(choice)]) {
            Some(STRAY)
        } else if self.target == Target::Judge && (self.token.is_some() || self.word.is_some() || self.each_token) {
            Some("the judge gives one verdict on the whole caption, so it has no map for a token or word")
        } else if self.instead_of.is_some() && self.method(choice) != Method::Gradcam {
            Some("only `--method gradcam` can set one word against another")
        } else {
            None
        }
    }
}

/// Which of a data set's captions to explain.
#[derive(Args)]
pub struct Sample {
    /// Only this split's pictures
    #[arg(long, value_parser = Split::read)]
    pub split: Option<Split>,
    /// The most pictures to take
    #[arg(long, default_value_t = 50, value_parser = from_one_to(1_000_000))]
    pub pictures: usize,
}

#[derive(Args)]
pub struct FaithfulnessArgs {
    /// A data set, or with --caption one picture
    pub path: PathBuf,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["split", "pictures"])]
    pub caption: Option<String>,
    #[command(flatten)]
    pub tone: Tone,
    #[command(flatten)]
    pub sample: Sample,
    /// The model to explain
    #[arg(long, default_value = "generator", ignore_case = true)]
    pub target: Target,
    /// Steps in each curve
    #[arg(long, default_value_t = DEFAULT_STEPS, value_parser = RangedU64ValueParser::<usize>::new().range(2..=MAX_STEPS as u64))]
    pub steps: usize,
    /// Keep each picture's curves here as they come, and go on from those that it has
    #[arg(long, value_name = "FILE.jsonl")]
    pub out: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// The methods to measure [default: all]
    #[arg(long, value_delimiter = ',', ignore_case = true, help_heading = "Method")]
    method: Vec<Method>,
    #[command(flatten)]
    pub flags: MethodFlags,
}

impl FaithfulnessArgs {
    pub fn methods(&self, choice: &ModelChoice) -> &[Method] {
        if self.method.is_empty() { choice.methods(self.target) } else { &self.method }
    }

    pub fn conflict(&self, choice: &ModelChoice) -> Option<&'static str> {
        self.flags.has_stray(self.methods(choice)).then_some(STRAY)
    }
}

#[derive(Args)]
pub struct WordsArgs {
    /// A data set
    pub path: PathBuf,
    #[command(flatten)]
    pub sample: Sample,
    /// The most captions to take of each picture
    #[arg(long, default_value_t = 5, value_parser = from_one_to(1_000_000))]
    pub captions: usize,
    /// The model to explain
    #[arg(long, default_value = "judge", ignore_case = true)]
    pub target: Target,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// "3" or "3-5", with both ends included.
fn span(text: &str) -> Result<Range<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ends = first.parse::<usize>().ok().zip(last.parse::<usize>().ok()).filter(|(first, last)| first <= last);
    ends.map(|(first, last)| first..last.saturating_add(1)).ok_or("expected a number, or two in order such as 8-11")
}
