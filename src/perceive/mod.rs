//! What is in a picture: its words and its objects. `docs/perception.md` has the methods.

mod lines;
mod objects;
mod safety;
#[cfg(test)]
pub mod tests;
mod words;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::hub::{GRAPH, Hub, Network, WEIGHTS};
use crate::jobs::Reporter;
use crate::nn::converted::Shelf;
use crate::nn::loaded;
use crate::picture::Picture;
use objects::Detector;
pub use objects::FULL_SIDE;
pub use safety::Safety;
use words::Ocr;

/// The confidence from which an object is shown and counted.
const SURE: f32 = 0.9;

pub fn cache_folder() -> PathBuf {
    files::cache_folder().join("perceived")
}

/// A word or an object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub label: String,
    pub confidence: f32,
    /// Left, top, right and bottom, from 0 to 1 on the upright picture.
    #[serde(rename = "box")]
    pub bounds: [f32; 4],
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<f32>,
}

impl Found {
    /// As a part of the picture's.
    pub fn area(&self) -> f32 {
        (self.bounds[2] - self.bounds[0]) * (self.bounds[3] - self.bounds[1])
    }
}

/// Its networks are downloaded and loaded when a picture first needs them.
pub struct Perceiver {
    hub: Hub,
    /// The user's own folder of networks.
    own: Option<PathBuf>,
    /// Where what was found is kept.
    pub cache: Option<PathBuf>,
    /// Less than [`FULL_SIDE`] on a picture's short side is quicker, and misses small things.
    pub side: u32,
    /// Reading stops at the end of the line that brings this many.
    pub enough_words: usize,
    ocr: Option<Ocr>,
    detector: Option<Detector>,
}

impl Perceiver {
    pub fn new(hub: Hub, own: Option<PathBuf>) -> Self {
        Self { hub, own, cache: None, side: FULL_SIDE, enough_words: usize::MAX, ocr: None, detector: None }
    }

    /// Whether OCR is installed.
    pub fn can_read(&self) -> bool {
        Network::OCR.iter().all(|network| network.is_here(self.own.as_deref(), &self.hub))
    }

    /// In reading order.
    pub fn words(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Vec<Found>> {
        let folder = |network: Network| network.folder(self.own.as_deref(), &self.hub, reporter);
        let (finder, reader) = (folder(Network::LineFinder)?.join(GRAPH), folder(Network::LineReader)?);
        let shelf = self.shelf(&reader.join(GRAPH), &files::fingerprint(&finder)?);
        kept(shelf, picture, || {
            loaded(&mut self.ocr, || Ocr::load(&finder, &reader))?.read(
                &picture.pixels,
                self.side,
                self.enough_words,
                reporter,
            )
        })
    }

    /// One for each of DETR's queries, with its features, the likeliest first.
    pub fn objects(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Vec<Found>> {
        self.detect(picture, "features", |all| all, reporter)
    }

    /// Kept apart, since all of the features would take a thousand times the room.
    pub fn sure_objects(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Vec<Found>> {
        let sure = |all: Vec<Found>| {
            all.into_iter()
                .filter(|one| one.confidence >= SURE)
                .map(|one| Found { features: Vec::new(), ..one })
                .collect()
        };
        self.detect(picture, "sure", sure, reporter)
    }

    /// [`Self::objects`], but not kept. Each of `words` gets features too.
    pub fn objects_beside(
        &mut self,
        words: &mut [Found],
        picture: &Picture,
        reporter: &Reporter,
    ) -> Result<Vec<Found>> {
        let load = || Detector::load(&Network::Detr.folder(self.own.as_deref(), &self.hub, reporter)?);
        loaded(&mut self.detector, load)?.detect(&picture.pixels, self.side, words, reporter)
    }

    fn detect(
        &mut self,
        picture: &Picture,
        variant: &str,
        keep: fn(Vec<Found>) -> Vec<Found>,
        reporter: &Reporter,
    ) -> Result<Vec<Found>> {
        let folder = Network::Detr.folder(self.own.as_deref(), &self.hub, reporter)?;
        kept(self.shelf(&folder.join(WEIGHTS), variant), picture, || {
            loaded(&mut self.detector, || Detector::load(&folder))?
                .detect(&picture.pixels, self.side, &mut [], reporter)
                .map(keep)
        })
    }

    fn shelf(&self, weights: &Path, variant: &str) -> Option<Shelf> {
        Shelf::open(self.cache.as_ref()?, weights, &format!("{variant} {} {}", self.side, self.enough_words)).ok()
    }
}

fn kept(shelf: Option<Shelf>, picture: &Picture, find: impl FnOnce() -> Result<Vec<Found>>) -> Result<Vec<Found>> {
    match shelf {
        Some(shelf) => shelf.json(picture.id.as_str(), find),
        None => find(),
    }
}
