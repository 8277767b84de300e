//! A recipe's `[model]`: what is trained, and from which weights.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::caption::Writer;
use crate::dataset::Purpose;
use crate::engine::{AdapterChoice, ModelChoice};

pub const BUILT_IN: &str = "built-in";
const NONE: &str = "none";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Quick,
    Larger,
    Ranker,
}

impl Subject {
    /// Whose adapter it is.
    pub fn writer(self) -> Option<Writer> {
        match self {
            Self::Quick => Some(Writer::Quick),
            Self::Larger => Some(Writer::Best),
            Self::Ranker => None,
        }
    }

    /// Whose model the examples go through.
    pub fn reader(self) -> Writer {
        self.writer().unwrap_or(Writer::Quick)
    }

    pub fn weights_in(self, choice: &ModelChoice) -> &AdapterChoice {
        match self {
            Self::Quick => &choice.adapter,
            Self::Larger => &choice.larger_adapter,
            Self::Ranker => &choice.ranker,
        }
    }

    pub fn purpose(self) -> Purpose {
        if self == Self::Ranker { Purpose::Ranking } else { Purpose::Writing }
    }

    /// What a run makes.
    pub fn noun(self) -> &'static str {
        if self == Self::Ranker { "ranker" } else { "adapter" }
    }

    /// What its loss is a mean over.
    pub fn unit(self) -> &'static str {
        if self == Self::Ranker { "caption pairs" } else { "caption tokens" }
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
}

impl Default for Model {
    fn default() -> Self {
        let base = Writer::Quick.default_model().to_owned();
        Self { kind: Subject::Quick, base, start_from: NONE.into(), save_f16: false }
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
