//! Which networks and heads give the scores, and where their files are.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Measure;
use super::head::Head;
use crate::error::{Error, Result};
use crate::hub::{AdapterChoice, CONFIG, Hub, ModelName, TOKENIZER, WEIGHTS};
use crate::jobs::Reporter;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Network {
    MiniLm,
    Gpt2,
    ResNet,
}

impl Network {
    pub const ALL: [Self; 3] = [Self::MiniLm, Self::Gpt2, Self::ResNet];

    pub fn name(self) -> ModelName {
        ModelName::known(match self {
            Self::MiniLm => "sentence-transformers/all-MiniLM-L6-v2",
            Self::Gpt2 => "openai-community/gpt2",
            Self::ResNet => "microsoft/resnet-50",
        })
    }

    pub fn files(self) -> &'static [&'static str] {
        if self == Self::ResNet { &[CONFIG, WEIGHTS] } else { &[CONFIG, TOKENIZER, WEIGHTS] }
    }

    /// The size of its [`Self::files`], to show before any request is made.
    pub fn download_bytes(self) -> u64 {
        match self {
            Self::MiniLm => 91_335_235,
            Self::Gpt2 => 549_461_092,
            Self::ResNet => 102_552_410,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreChoice {
    /// In place of the hub, a folder with a folder for each network. Heads in it replace the built-in ones.
    pub models: Option<PathBuf>,
    pub judge: AdapterChoice,
    pub benign: AdapterChoice,
    pub fluency: AdapterChoice,
}

impl ScoreChoice {
    pub fn head(&self, measure: Measure) -> &AdapterChoice {
        match measure {
            Measure::Humour => &self.judge,
            Measure::Benign => &self.benign,
            Measure::Fluency => &self.fluency,
        }
    }

    pub fn head_mut(&mut self, measure: Measure) -> &mut AdapterChoice {
        match measure {
            Measure::Humour => &mut self.judge,
            Measure::Benign => &mut self.benign,
            Measure::Fluency => &mut self.fluency,
        }
    }

    pub fn open_head(&self, measure: Measure) -> Result<Option<Head>> {
        match (self.head(measure), self.models.as_ref().filter(|folder| Head::is_in(folder, measure))) {
            (AdapterChoice::None, _) => Ok(None),
            (AdapterChoice::Folder(folder), _) | (_, Some(folder)) => Head::open(folder, measure).map(Some),
            (AdapterChoice::BuiltIn, None) => Head::built_in(measure).map(Some),
        }
    }

    pub fn needs_download(&self, network: Network, hub: &Hub) -> bool {
        self.models.is_none() && hub.cached(&network.name(), network.files()).is_none()
    }

    /// Downloads the network if need be.
    pub fn folder(&self, network: Network, hub: &Hub, reporter: &Reporter) -> Result<PathBuf> {
        let Some(models) = &self.models else { return hub.fetch(&network.name(), network.files(), reporter) };
        let (folder, files) = (models.join(network.name().short()), network.files());
        match files.iter().find(|file| !folder.join(file).is_file()) {
            Some(missing) => {
                Err(Error::file(&folder, format!("there is no {missing} here. It needs {}", files.join(", "))))
            }
            None => Ok(folder),
        }
    }
}
