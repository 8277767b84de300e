//! Choosing one of the papers' systems in the place of the studio's own writers.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::catalogue::Size;
use super::{AdapterChoice, ModelChoice};
use crate::caption::baseline::{Sources, Weights};
use crate::caption::{Baseline, Writer};
use crate::error::Result;
use crate::explain::{Method, Target};
use crate::hub::{CONFIG, Hub};
use crate::nn::blip;
use crate::{files, perceive};

/// Each system's weights, which are remembered while another is in use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineChoice {
    clipcap: AdapterChoice,
    blip: AdapterChoice,
    mtmsg: AdapterChoice,
    /// In place of the published BLIP.
    pub blip_model: Option<PathBuf>,
}

impl BaselineChoice {
    pub fn of(&self, baseline: Baseline) -> &AdapterChoice {
        [&self.clipcap, &self.blip, &self.mtmsg][baseline as usize]
    }

    pub fn of_mut(&mut self, baseline: Baseline) -> &mut AdapterChoice {
        match baseline {
            Baseline::ClipCap => &mut self.clipcap,
            Baseline::Blip => &mut self.blip,
            Baseline::Mtmsg => &mut self.mtmsg,
        }
    }
}

impl ModelChoice {
    /// Whatever `--model` may name: a system, a run of one, a BLIP's folder, or else a SmolVLM.
    pub fn take_model(&mut self, name: &str) {
        let folder = Path::new(name);
        if let Some(baseline) = Baseline::in_folder(folder) {
            (self.baseline, *self.baselines.of_mut(baseline)) = (Some(baseline), AdapterChoice::Folder(folder.into()));
        } else if blip::Config::open(&folder.join(CONFIG)).is_ok() {
            (self.baseline, self.baselines.blip_model) = (Some(Baseline::Blip), Some(folder.into()));
        } else if let Some(size) = Size::named(name).filter(|_| !folder.is_dir()) {
            self.take_size(size);
        } else {
            self.baseline = Baseline::named(name);
            self.model = if self.baseline.is_none() { Some(name.to_owned()) } else { self.model.take() };
        }
    }

    /// The built-in adapter fits only the default model, so it comes and goes with that.
    pub fn take_size(&mut self, size: &Size) {
        let is_default = size.name == Writer::Quick.default_model();
        self.adapter = match (&self.adapter, &self.model) {
            (AdapterChoice::BuiltIn, _) if !is_default => AdapterChoice::None,
            (AdapterChoice::None, Some(_)) if is_default => AdapterChoice::BuiltIn,
            (own, _) => own.clone(),
        };
        (self.baseline, self.model) = (None, (!is_default).then(|| size.name.to_owned()));
    }

    /// Whatever `--adapter` may name. A system's weights bring the system with them.
    pub fn take_weights(&mut self, weights: AdapterChoice) {
        if let AdapterChoice::Folder(folder) = &weights {
            self.baseline = self.baseline.or_else(|| Baseline::in_folder(folder));
        }
        *self.weights_in_use_mut() = weights;
    }

    /// Those of the system, or else the quick writer's adapter.
    pub fn weights_in_use_mut(&mut self) -> &mut AdapterChoice {
        self.baseline.map_or(&mut self.adapter, |baseline| self.baselines.of_mut(baseline))
    }

    /// The model that looks at the picture, and its trained weights with what those are called.
    pub fn in_use(&self) -> (&str, &AdapterChoice, &'static str) {
        match self.baseline {
            Some(baseline) => (baseline.label(), self.baselines.of(baseline), "weights"),
            None => (self.weights(Writer::Quick).model(), &self.adapter, "adapter"),
        }
    }

    /// In a line for the user.
    pub fn label(&self) -> [String; 2] {
        let (model, weights, noun) = self.in_use();
        [files::name(model.as_ref()), weights.label(noun)]
    }

    pub fn methods(&self, target: Target) -> &'static [Method] {
        target.methods(self.baseline != Some(Baseline::Mtmsg))
    }

    pub fn open_baseline(&self) -> Option<Result<Weights>> {
        self.baseline.map(|baseline| Weights::open(baseline, self.baselines.of(baseline)))
    }

    pub fn sources(&self, hub: &Hub) -> Sources {
        let (own, blip) = (self.scores.models.clone(), self.baselines.blip_model.clone());
        Sources { hub: hub.clone(), own, blip, cache: Some(perceive::cache_folder()) }
    }
}
