//! The papers' own systems: ClipCap, BLIP and MTMSG. Each is a [`System`], over which writing, explaining and
//! training are written once. `docs/papers.md` says where they differ from the papers.

mod blip;
mod captioner;
mod clipcap;
mod lexicon;
mod mtmsg;
mod probe;
mod reading;
#[cfg(test)]
pub mod tests;
mod weights;

use std::path::{Path, PathBuf};

use candle_core::Tensor;
use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::explain::Depths;
use crate::hub::{Hub, Network};
use crate::jobs::Reporter;
use crate::nn::candle::Candle;
use crate::nn::converted::Shelf;
use crate::nn::siglip::{Fusion, LayerTrace};
use crate::nn::{Decoder, Use};
use crate::perceive::Found;
use crate::picture::Picture;
pub use captioner::BaselineCaptioner;
pub use lexicon::Lexicon;
pub use mtmsg::commonest_words;
pub use reading::{Read, read, sample};
pub use weights::{Design, Weights};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Baseline {
    ClipCap,
    Blip,
    Mtmsg,
}

impl Baseline {
    pub const ALL: [Self; 3] = [Self::ClipCap, Self::Blip, Self::Mtmsg];

    /// In flags, recipes and files.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClipCap => "clipcap",
            Self::Blip => "blip",
            Self::Mtmsg => "mtmsg",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let is_named = |own: &Self| name.eq_ignore_ascii_case(own.name());
        Self::ALL.into_iter().find(is_named).or((name == Network::Blip.name().as_str()).then_some(Self::Blip))
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::ClipCap => "ClipCap",
            Self::Blip => "BLIP",
            Self::Mtmsg => "MTMSG",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::ClipCap => "OxfordTVG-HIC's baseline: GPT-2, steered by one vector of the picture.",
            Self::Blip => "OxfordTVG-HIC's other baseline. Until it is trained, it only describes.",
            Self::Mtmsg => "The sarcasm paper's model. It reads the hashtag, objects and words, and can copy a word.",
        }
    }
}

/// What a system makes of a picture before any caption. Each fills its own part.
#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    /// ClipCap's.
    vector: Vec<f32>,
    /// ClipCap's before they are pooled, and BLIP's. They are too large to keep on the disk.
    #[serde(skip)]
    patches: Option<Tensor>,
    /// MTMSG's.
    objects: Vec<Found>,
    words: Vec<Found>,
}

pub trait System: Send {
    fn on(&self) -> &Candle;

    fn depths(&self) -> Depths;

    fn look(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Seen>;

    /// A place within `root` for what [`Self::look`] gives, if training does not change that.
    fn shelf(&self, _root: &Path) -> Result<Option<Shelf>> {
        Ok(None)
    }

    /// Each layer of its vision tower.
    fn watch(&self, _pixels: &RgbImage, _fusion: Fusion, _reporter: &Reporter) -> Result<Vec<LayerTrace>> {
        Ok(Vec::new())
    }

    fn lexicon<'a>(&'a self, seen: &Seen) -> Box<dyn Lexicon + 'a>;

    fn decoder<'a>(&'a self, seen: &Seen, hashtag: Option<&str>, purpose: Use) -> Result<Box<dyn Decoder + 'a>>;
}

/// Where the published networks are.
#[derive(Clone)]
pub struct Sources {
    pub hub: Hub,
    /// The user's folder of networks, and their BLIP, in the hub's place.
    pub own: Option<PathBuf>,
    pub blip: Option<PathBuf>,
    /// For what is perceived.
    pub cache: Option<PathBuf>,
}

impl Sources {
    /// Downloads the network if need be.
    fn folder(&self, network: Network, reporter: &Reporter) -> Result<PathBuf> {
        match self.blip.clone().filter(|_| network == Network::Blip) {
            Some(folder) => network.check(folder),
            None => network.folder(self.own.as_deref(), &self.hub, reporter),
        }
    }

    fn wanted_from_hub(&self, design: &Design) -> impl Iterator<Item = Network> {
        let is_own = |network| self.own.is_some() || (network == Network::Blip && self.blip.is_some());
        design.networks().into_iter().filter(move |network| !is_own(*network))
    }

    /// Those of `design` that have yet to be downloaded.
    pub fn lacking(&self, design: &Design) -> Vec<Network> {
        self.wanted_from_hub(design).filter(|network| !network.is_here(None, &self.hub)).collect()
    }

    /// Downloads whatever is missing or damaged.
    pub fn repair(&self, design: &Design, reporter: &Reporter) -> Result<()> {
        self.wanted_from_hub(design).try_for_each(|it| self.hub.pull(&it.name(), it.files(), reporter).map(drop))
    }
}

/// `on` decides whether the weights are to be trained.
pub fn load(weights: &Weights, on: Candle, sources: &Sources, reporter: &Reporter) -> Result<Box<dyn System>> {
    let own = &weights.checkpoint;
    Ok(match &weights.design {
        Design::ClipCap { plan } => Box::new(clipcap::ClipCap::load(on, plan, own, sources, reporter)?),
        Design::Blip { .. } => Box::new(blip::BlipSystem::load(on, own, sources, reporter)?),
        Design::Mtmsg { plan, words } => Box::new(mtmsg::MtmsgSystem::load(on, plan, words, own, sources, reporter)?),
    })
}
