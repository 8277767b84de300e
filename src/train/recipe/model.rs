//! A recipe's `[model]`: what is trained, and from which weights.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::caption::{Baseline, Ranker, Writer};
use crate::dataset::{Purpose, Scheme};
use crate::engine::{AdapterChoice, ModelChoice};
use crate::nn::Adapter;
use crate::score::head::Head;
use crate::score::{Duty, Measure};

pub const BUILT_IN: &str = "built-in";
const NONE: &str = "none";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Quick,
    Larger,
    Ranker,
    Judge,
    Benign,
    Fluency,
    Emotion,
    ClipCap,
    Blip,
    Mtmsg,
}

impl Subject {
    pub const ALL: [Self; 10] = [
        Self::Quick,
        Self::Larger,
        Self::Ranker,
        Self::Judge,
        Self::Benign,
        Self::Fluency,
        Self::Emotion,
        Self::ClipCap,
        Self::Blip,
        Self::Mtmsg,
    ];

    /// Whose adapter it is.
    pub fn writer(self) -> Option<Writer> {
        match self {
            Self::Quick => Some(Writer::Quick),
            Self::Larger => Some(Writer::Best),
            _ => None,
        }
    }

    pub fn baseline(self) -> Option<Baseline> {
        match self {
            Self::ClipCap => Some(Baseline::ClipCap),
            Self::Blip => Some(Baseline::Blip),
            Self::Mtmsg => Some(Baseline::Mtmsg),
            _ => None,
        }
    }

    /// Whether it learns to write, and so has a loss with a kernel.
    pub fn writes(self) -> bool {
        self.writer().is_some() || self.baseline().is_some()
    }

    /// Whose model the examples go through, unless it is a head or one of the papers' systems.
    pub fn reader(self) -> Writer {
        self.writer().unwrap_or(Writer::Quick)
    }

    /// What it does, if it is a head.
    pub fn duty(self) -> Option<Duty> {
        match self {
            Self::Judge => Some(Measure::Humour.into()),
            Self::Benign => Some(Measure::Benign.into()),
            Self::Fluency => Some(Measure::Fluency.into()),
            Self::Emotion => Some(Duty::Emotion),
            _ => None,
        }
    }

    pub fn weights_in(self, choice: &mut ModelChoice) -> &mut AdapterChoice {
        match (self, self.duty()) {
            (_, Some(duty)) => choice.scores.head_mut(duty),
            _ if let Some(baseline) = self.baseline() => choice.baselines.of_mut(baseline),
            (Self::Larger, _) => &mut choice.larger_adapter,
            (Self::Ranker, _) => &mut choice.ranker,
            _ => &mut choice.adapter,
        }
    }

    /// Whether `folder` holds what a run of this kind makes.
    pub fn is_in(self, folder: &Path) -> bool {
        match (self, self.duty()) {
            (_, Some(duty)) => Head::is_in(folder, duty),
            _ if let Some(baseline) = self.baseline() => baseline.file_in(folder).is_file(),
            (Self::Ranker, _) => Ranker::is_in(folder),
            _ => Adapter::is_in(folder),
        }
    }

    pub fn purpose(self) -> Purpose {
        match self {
            Self::Ranker => Purpose::Ranking,
            Self::Benign => Purpose::Sorting(Scheme::Offence),
            Self::Emotion => Purpose::Sorting(Scheme::Emotion),
            _ => Purpose::Writing,
        }
    }

    /// What a run makes.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Quick | Self::Larger => "adapter",
            Self::Ranker => "ranker",
            Self::Judge => "humour judge",
            Self::Benign => "benign head",
            Self::Fluency => "fluency head",
            Self::Emotion => "emotion head",
            Self::ClipCap => "ClipCap",
            Self::Blip => "BLIP",
            Self::Mtmsg => "MTMSG",
        }
    }

    /// What its loss is a mean over.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Quick | Self::Larger | Self::ClipCap | Self::Blip | Self::Mtmsg => "caption tokens",
            Self::Ranker => "caption pairs",
            Self::Judge | Self::Benign | Self::Fluency | Self::Emotion => "texts",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    pub kind: Subject,
    pub base: String,
    /// "none", "built-in", or a folder.
    pub(super) start_from: PathBuf,
    /// Halves the size of the adapter that is saved. Checkpoints stay in f32.
    pub save_f16: bool,
    /// A folder of the scores' networks, in place of the hub's.
    pub score_models: Option<PathBuf>,
}

impl Default for Model {
    fn default() -> Self {
        let base = Writer::Quick.default_model().to_owned();
        Self { kind: Subject::Quick, base, start_from: NONE.into(), save_f16: false, score_models: None }
    }
}

impl Model {
    pub fn start(&self) -> AdapterChoice {
        weights_in(&self.start_from)
    }

    pub fn set_start(&mut self, weights: AdapterChoice) {
        self.start_from = spelling(weights);
    }
}

pub fn weights_in(spelt: &Path) -> AdapterChoice {
    match spelt.as_os_str() {
        word if word.eq_ignore_ascii_case(NONE) => AdapterChoice::None,
        word if word.eq_ignore_ascii_case(BUILT_IN) => AdapterChoice::BuiltIn,
        folder => AdapterChoice::Folder(folder.into()),
    }
}

pub fn spelling(weights: AdapterChoice) -> PathBuf {
    match weights {
        AdapterChoice::None => NONE.into(),
        AdapterChoice::BuiltIn => BUILT_IN.into(),
        AdapterChoice::Folder(folder) => folder,
    }
}
