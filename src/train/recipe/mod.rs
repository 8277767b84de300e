//! A recipe: everything that decides a run's result, as TOML. `docs/recipes.md` lists the keys.

mod model;
mod parse;
mod presets;
mod settings;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::loss::Loss;
pub use super::schedule::Decay;
use super::schedule::Schedule;
use crate::caption::Ask;
use crate::dataset::Mode;
use crate::device::{Device, Precision};
use crate::engine::{AdapterChoice, ModelChoice};
use crate::error::{Error, Result};
use crate::nn::{blip, clipcap, mtmsg};
use crate::score::ScoreChoice;
use model::{BUILT_IN, spelling, weights_in};
pub use model::{Model, Subject};
pub use presets::{Group, PRESETS, Preset};
pub use settings::{Setting, Value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub seed: u32,
    pub data: Data,
    pub model: Model,
    pub lora: Lora,
    pub ranker: Ranking,
    pub head: HeadPlan,
    pub clipcap: clipcap::Plan,
    pub blip: blip::Plan,
    pub mtmsg: mtmsg::Plan,
    pub loss: Loss,
    pub optimiser: Optimiser,
    pub schedule: Schedule,
    pub validation: Validation,
    pub machine: Machine,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Data {
    pub path: Option<PathBuf>,
    /// For captions that state none.
    pub mode: Mode,
    /// Whether to teach the plain descriptions too, as a third request.
    pub descriptions: bool,
    /// Leaves out the other kinds of caption.
    pub only: Option<Ask>,
    pub valid_fraction: f64,
    pub min_score: Option<f64>,
    /// For both, 0 is no limit.
    pub max_captions: u32,
    pub max_pictures: u32,
}

impl Default for Data {
    fn default() -> Self {
        Self {
            path: None,
            mode: Mode::Humour,
            descriptions: false,
            only: None,
            valid_fraction: 0.1,
            min_score: None,
            max_captions: 0,
            max_pictures: 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ranking {
    /// The quick writer's adapter, whose readings the ranker learns from.
    adapter: PathBuf,
    /// How freely the hidden state's weights move, against the signs'.
    pub state_share: f64,
    /// Whether to use likelihoods without the picture, which cost each request another pass.
    pub grey: bool,
}

impl Default for Ranking {
    fn default() -> Self {
        Self { adapter: BUILT_IN.into(), state_share: 0.15, grey: false }
    }
}

/// A score's head. With neither hidden units nor a rank, it is linear.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HeadPlan {
    pub hidden: u32,
    /// Of the judge's bilinear term, and the weight of that term's squared length in the loss.
    pub rank: u32,
    pub penalty: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lora {
    pub rank: u32,
    pub alpha: f64,
    /// Counted from the top of the decoder.
    pub layers: u32,
}

impl Default for Lora {
    fn default() -> Self {
        Self { rank: 16, alpha: 32.0, layers: 16 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Optimiser {
    pub learning_rate: f64,
    pub beta1: f64,
    pub beta2: f64,
    pub weight_decay: f64,
    /// 0 is no clipping.
    pub clip: f64,
}

impl Default for Optimiser {
    fn default() -> Self {
        Self { learning_rate: 8e-4, beta1: 0.9, beta2: 0.99, weight_decay: 0.0, clip: 1.0 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Validation {
    /// In steps. 0 is ten times in the run.
    pub every: u32,
    /// 0 never stops early.
    pub patience: u32,
    pub max_pictures: u32,
    pub samples: u32,
    /// Whether to give the four scores of a writer's captions, as far as their networks are downloaded.
    pub scores: bool,
}

impl Default for Validation {
    fn default() -> Self {
        Self { every: 0, patience: 0, max_pictures: 500, samples: 3, scores: true }
    }
}

impl Validation {
    pub fn interval(&self, steps: usize) -> usize {
        if self.every == 0 { steps.div_ceil(10) } else { self.every as usize }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Machine {
    pub device: Device,
    pub gpu: Option<String>,
    pub precision: Precision,
    pub checkpoint_seconds: u32,
}

impl Default for Machine {
    fn default() -> Self {
        Self { device: Device::Auto, gpu: None, precision: Precision::Fast, checkpoint_seconds: 30 }
    }
}

impl Recipe {
    /// The base model on the recipe's device, with the weights that training starts from.
    pub fn choice(&self) -> ModelChoice {
        let Machine { device, gpu, precision, .. } = self.machine.clone();
        let scores = ScoreChoice { models: self.model.score_models.clone(), ..ScoreChoice::default() };
        self.put_into(ModelChoice { device, gpu, precision, scores, ..ModelChoice::default() }, self.model.start())
    }

    /// `choice`, with `weights` in the place of what this recipe trains, and with whatever they depend on.
    pub fn put_into(&self, mut choice: ModelChoice, weights: AdapterChoice) -> ModelChoice {
        let model = Some(self.model.base.clone()).filter(|base| base != self.model.kind.reader().default_model());
        match self.model.kind {
            Subject::Quick => choice.model = model,
            Subject::Larger => choice.larger_model = model,
            Subject::Ranker => (choice.model, choice.adapter) = (model, weights_in(&self.ranker.adapter)),
            Subject::Judge | Subject::Benign | Subject::Fluency | Subject::Emotion => {
                choice.scores.models = self.model.score_models.clone()
            }
            Subject::ClipCap | Subject::Mtmsg => choice.scores.models = self.model.score_models.clone(),
            Subject::Blip => {
                (choice.baselines.blip_model, choice.scores.models) =
                    (model.map(PathBuf::from), self.model.score_models.clone())
            }
        }
        if self.model.kind.duty().is_none() {
            choice.baseline = self.model.kind.baseline();
        }
        *self.model.kind.weights_in(&mut choice) = weights;
        choice
    }

    /// Built-in adapters fit only their own models, and the built-in ranker only the built-in adapter.
    pub fn built_in_fits(&self) -> bool {
        if self.model.kind.baseline().is_some() {
            return self.model.kind != Subject::Blip;
        }
        (self.model.base == self.model.kind.reader().default_model() || self.model.kind.duty().is_some())
            && (self.model.kind != Subject::Ranker || self.choice().adapter == AdapterChoice::BuiltIn)
    }

    pub fn set_choice(&mut self, mut choice: ModelChoice) {
        self.model.base = choice.weights(self.model.kind.reader()).model().to_owned();
        if self.model.kind.baseline().is_some() {
            let own = choice.baselines.blip_model.as_ref().filter(|_| self.model.kind == Subject::Blip);
            self.model.base = own.map_or(Model::default().base, |folder| folder.to_string_lossy().into_owned());
        }
        self.model.set_start(self.model.kind.weights_in(&mut choice).clone());
        self.model.score_models = choice.scores.models;
        if self.model.kind == Subject::Ranker {
            self.ranker.adapter = spelling(choice.adapter);
        }
        (self.machine.device, self.machine.gpu, self.machine.precision) = (choice.device, choice.gpu, choice.precision);
    }

    /// Makes its paths absolute, taking relative ones to start at `folder`.
    pub fn anchor(&mut self, folder: &Path) {
        let anchored = |path: &Path| {
            let path = folder.join(path);
            path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path)
        };
        self.data.path = self.data.path.as_deref().map(anchored);
        self.model.score_models = self.model.score_models.as_deref().map(anchored);
        self.mtmsg.vectors = self.mtmsg.vectors.as_deref().map(anchored);
        for weights in [&mut self.model.start_from, &mut self.ranker.adapter] {
            if let AdapterChoice::Folder(folder) = weights_in(weights) {
                *weights = anchored(&folder);
            }
        }
        let base = anchored(self.model.base.as_ref());
        if base.is_dir() {
            self.model.base = base.to_string_lossy().into_owned();
        }
    }

    pub fn data_path(&self) -> Result<&Path> {
        let advice = "the recipe names no data. Set `path` under [data], or give `--data PATH`";
        self.data.path.as_deref().ok_or_else(|| Error::Input(advice.to_owned()))
    }

    /// Fails if the data is not named, or is not there.
    pub fn check_data(&self) -> Result<()> {
        let path = self.data_path()?;
        let missing = || Error::file(path, "the recipe's data set is not here. Name it with `--data PATH`");
        path.exists().then_some(()).ok_or_else(missing)
    }

    /// With every key spelt out, so that a later change of defaults cannot change the run.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(|error| Error::Input(format!("the recipe cannot be saved: {error}")))
    }

    /// The keys whose values differ, each as this recipe has it.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let [own, other] = [self, other].map(Self::flattened);
        let changed = own.iter().filter(|entry| !other.contains(entry)).map(|(key, value)| format!("{key} = {value}"));
        let lacking = other.iter().filter(|(key, _)| own.iter().all(|(ours, _)| ours != key));
        changed.chain(lacking.map(|(key, _)| format!("no {key}"))).collect()
    }

    /// This recipe whole, and with each ablation of the sarcasm paper's table 7.
    fn ablations(&self) -> Vec<(String, Self)> {
        const PARTS: [&str; 8] =
            ["visual", "ocr", "hashtag", "hashtag-visual", "ocr-visual", "hashtag-ocr", "iterative", "pointer"];
        let without = |parts: &str| {
            let [hashtag, visual, ocr, pointer, iterative] =
                ["hashtag", "visual", "ocr", "pointer", "iterative"].map(|part| !parts.contains(part));
            Self {
                mtmsg: mtmsg::Plan { hashtag, visual, ocr, pointer, iterative, ..self.mtmsg.clone() },
                ..self.clone()
            }
        };
        [("whole".to_owned(), without(""))]
            .into_iter()
            .chain(PARTS.map(|it| (format!("no-{it}"), without(it))))
            .collect()
    }

    fn flattened(&self) -> Vec<(String, String)> {
        let entries = |(name, value): (String, toml::Value)| match value {
            toml::Value::Table(keys) => {
                keys.iter().map(|(key, value)| (format!("{name}.{key}"), value.to_string())).collect()
            }
            value => vec![(name, value.to_string())],
        };
        toml::Table::try_from(self).unwrap_or_default().into_iter().flat_map(entries).collect()
    }

    /// This recipe with each loss of the paper's tables 5 and 6, or for MTMSG its ablations, and a word for each.
    pub fn sweep(&self) -> Vec<(String, Self)> {
        if self.model.kind == Subject::Mtmsg {
            return self.ablations();
        }
        self.loss.sweep().into_iter().map(|loss| (loss.slug(), Self { loss, ..self.clone() })).collect()
    }
}
