//! Everything about a study that is settled at its start.

use serde::{Deserialize, Serialize};

use super::Protocol;
use crate::contender::Model;
use crate::dataset::Mode;
use crate::error::{Error, Result};
use crate::picture::PictureId;

pub const MAX_SYSTEMS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Design {
    pub id: i64,
    pub mode: Mode,
    /// Chooses the pictures, and the models write with it.
    pub seed: u64,
    pub protocol: Protocol,
    pub staffing: Staffing,
    pub systems: Vec<System>,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Staffing {
    pub raters: u32,
    /// How many of them see each picture.
    pub per_item: u32,
    /// For each rater.
    pub checks: u32,
    pub repeats: u32,
}

impl Staffing {
    pub const MOST: u32 = 1000;

    pub fn check(&self) -> Result<()> {
        let Self { raters, per_item, .. } = *self;
        let fault = format!("each picture cannot be seen by {per_item} of {raters} raters");
        (1..=raters).contains(&per_item).then_some(()).ok_or(Error::Input(fault))
    }

    /// The pictures are dealt out in turn into as many shares as there are raters.
    pub fn deals(&self, item: usize, share: u32) -> bool {
        let (raters, per_item) = (self.raters as usize, self.per_item as usize);
        // Each time that the dealing comes back to its start it moves on by one, or the same few would always meet.
        let round = (1..=raters).find(|items| (items * per_item).is_multiple_of(raters)).unwrap_or(raters);
        (share as usize + raters - (item * per_item + item / round) % raters) % raters < per_item
    }
}

/// A picture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    /// Its path within the data set.
    pub name: String,
    /// Of the original file.
    pub sha256: PictureId,
    /// The one that every model is given.
    pub hashtag: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct System {
    pub name: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The path of a data set or a table.
    Captions(String),
    Model {
        model: Box<Model>,
        checksums: [String; 2],
        version: String,
    },
}

impl Design {
    /// Where a system's captions came from, in words.
    pub fn provenance(&self, system: &System) -> String {
        match &system.origin {
            Origin::Captions(path) => format!("Captions from {}", crate::files::name(path.as_ref())),
            Origin::Model { model, .. } => {
                format!("{}; best of {}, seed {}", model.describe(), model.candidates, self.seed)
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caption {
    pub hashtag: Option<String>,
    pub text: String,
}

impl Caption {
    pub fn whole(&self) -> String {
        crate::dataset::with_hashtag(self.hashtag.as_deref(), &self.text)
    }
}

/// By item and system. `None` where a model finished no caption.
pub type Captions = std::collections::BTreeMap<(u32, u32), Option<Caption>>;
