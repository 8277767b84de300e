//! Everything about a study that is settled at its start.

use serde::{Deserialize, Serialize};

use super::Protocol;
use crate::caption::Writer;
use crate::dataset::Mode;
use crate::engine::{AdapterChoice, ModelChoice};
use crate::error::{Error, Result};
use crate::picture::PictureId;
use crate::train::runs::Run;
use crate::train::{Recipe, Subject};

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
        adapter_id: Option<String>,
        candidates: usize,
        creativity: f32,
        version: String,
    },
}

/// A generator, whose best-ranked caption is the one that is rated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub choice: ModelChoice,
    pub writer: Writer,
    pub book: bool,
}

impl Model {
    /// `base`, with what the run trained. `None` for a score's run.
    pub fn of_run(run: &Run, recipe: &Recipe, base: &ModelChoice) -> Option<Self> {
        let kind = recipe.model.kind;
        let writer = kind.writer().or((kind == Subject::Ranker).then_some(Writer::Quick))?;
        Some(Self {
            choice: recipe.put_into(base.clone(), AdapterChoice::Folder(run.folder.clone())),
            writer,
            book: false,
        })
    }

    /// Changes when the adapter's weights do.
    pub(super) fn adapter_id(&self) -> Result<Option<String>> {
        Ok(self.choice.weights(self.writer).open_adapter()?.map(|adapter| adapter.checksum().to_owned()))
    }

    pub fn adapter_mut(&mut self) -> &mut AdapterChoice {
        if self.writer == Writer::Quick { &mut self.choice.adapter } else { &mut self.choice.larger_adapter }
    }

    pub fn describe(&self) -> String {
        let weights = |weights: &AdapterChoice, noun| match weights {
            AdapterChoice::Folder(_) => format!("{noun} {}", weights.label(noun)),
            other => other.label(noun).to_lowercase(),
        };
        format!(
            "{}, {}, {}{}",
            self.choice.weights(self.writer).model(),
            weights(self.clone().adapter_mut(), "adapter"),
            weights(&self.choice.ranker, "ranker"),
            if self.book { ", joke book" } else { "" }
        )
    }
}

impl Design {
    /// Where a system's captions came from, in words.
    pub fn provenance(&self, system: &System) -> String {
        match &system.origin {
            Origin::Captions(path) => format!("Captions from {}", crate::files::name(path.as_ref())),
            Origin::Model { model, candidates, .. } => {
                format!("{}; best of {candidates}, seed {}", model.describe(), self.seed)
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
