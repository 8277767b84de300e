//! Which networks and heads give the scores, and where their files are.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::head::Head;
use super::{Duty, Measure};
use crate::error::Result;
use crate::hub::{AdapterChoice, Hub, Network};
use crate::jobs::Reporter;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreChoice {
    /// In place of the hub, a folder with a folder for each network. Heads in it replace the built-in ones.
    pub models: Option<PathBuf>,
    pub judge: AdapterChoice,
    pub benign: AdapterChoice,
    pub fluency: AdapterChoice,
    pub emotion: AdapterChoice,
}

impl ScoreChoice {
    pub fn head(&self, duty: impl Into<Duty>) -> &AdapterChoice {
        match duty.into() {
            Duty::Score(Measure::Humour) => &self.judge,
            Duty::Score(Measure::Benign) => &self.benign,
            Duty::Score(Measure::Fluency) => &self.fluency,
            Duty::Emotion => &self.emotion,
        }
    }

    pub fn head_mut(&mut self, duty: impl Into<Duty>) -> &mut AdapterChoice {
        match duty.into() {
            Duty::Score(Measure::Humour) => &mut self.judge,
            Duty::Score(Measure::Benign) => &mut self.benign,
            Duty::Score(Measure::Fluency) => &mut self.fluency,
            Duty::Emotion => &mut self.emotion,
        }
    }

    pub fn open_head(&self, duty: impl Into<Duty>) -> Result<Option<Head>> {
        let duty = duty.into();
        match (self.head(duty), self.models.as_ref().filter(|folder| Head::is_in(folder, duty))) {
            (AdapterChoice::None, _) => Ok(None),
            (AdapterChoice::Folder(folder), _) | (_, Some(folder)) => Head::open(folder, duty).map(Some),
            (AdapterChoice::BuiltIn, None) => Head::built_in(duty).map(Some),
        }
    }

    pub fn needs_download(&self, network: Network, hub: &Hub) -> bool {
        self.models.is_none() && !network.is_here(None, hub)
    }

    /// Downloads the network if need be.
    pub fn folder(&self, network: Network, hub: &Hub, reporter: &Reporter) -> Result<PathBuf> {
        network.folder(self.models.as_deref(), hub, reporter)
    }
}
