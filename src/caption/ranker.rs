//! The ranker: a weighted sum of what the quick model computes about a caption, and of a few counts.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Scene;
use super::book::Fit;
use super::decoding::Reading;
use super::words::stems;
use crate::error::{Error, Result};
use crate::files;

const FILE: &str = "ranker.json";
const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 1_000_000;
/// Without a trained ranker, how much of a caption's likelihood without the picture counts against it.
const GREY_WEIGHT: f32 = 0.5;

/// All that is known of one candidate.
pub struct Evidence<'a> {
    pub answer: &'a str,
    pub scene: &'a Scene,
    pub reading: &'a Reading,
    /// Each token's log-probability with a grey tile in place of the picture.
    pub blind: &'a [f32],
    /// For a line of the joke book.
    pub fit: Option<Fit>,
}

impl Evidence<'_> {
    /// By how much the picture makes each token likelier.
    fn gains(&self) -> impl Iterator<Item = f32> {
        self.reading.logprobs.iter().zip(self.blind).map(|(seen, blind)| seen - blind)
    }

    fn of_book(&self, part: fn(Fit) -> f32) -> f32 {
        self.fit.map_or(0.0, part)
    }

    /// The signs, in the order of [`SIGNS`], and then the hidden state.
    pub fn features(&self) -> Vec<f32> {
        SIGNS.iter().map(|(_, sign)| sign(self)).chain(self.reading.state.iter().copied()).collect()
    }
}

type Sign = (&'static str, fn(&Evidence) -> f32);

/// A ranker's file names these, so a name keeps its meaning for good.
pub const SIGNS: [Sign; 14] = [
    ("likelihood", |it| mean(&it.reading.logprobs)),
    ("grey_likelihood", |it| mean(it.blind)),
    ("grey_least_gain", |it| it.gains().fold(0.0, f32::min)),
    ("grey_most_gain", |it| it.gains().fold(0.0, f32::max)),
    ("least_likely", |it| it.reading.logprobs.iter().copied().fold(0.0, f32::min)),
    ("ending", |it| it.reading.logprobs.last().copied().unwrap_or(0.0)),
    ("length", |it| (it.reading.logprobs.len() as f32).ln()),
    ("repeats", |it| (stems(it.answer).count() - stems(it.answer).collect::<HashSet<_>>().len()) as f32),
    ("names_the_scene", |it| stems(it.answer).map(|stem| it.scene.belief(&stem)).sum::<f32>().ln_1p()),
    ("book", |it| it.of_book(|_| 1.0)),
    ("book_grade", |it| it.of_book(|fit| fit.grade - 2.0)),
    ("book_nearness", |it| it.of_book(|fit| fit.nearness)),
    ("book_unmet", |it| it.of_book(|fit| fit.unmet)),
    ("book_rarity", |it| it.of_book(|fit| fit.rarity)),
];

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len().max(1) as f32
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranker {
    format: u32,
    /// The checksum of the adapter whose readings it learnt from, or "none". Without one, it suits any.
    adapter: Option<String>,
    signs: BTreeMap<String, f32>,
    state: Vec<f32>,
}

impl Ranker {
    pub fn built_in() -> Result<Self> {
        Self::parse(include_str!("../../models/ranker/ranker.json")).map_err(Error::Panic)
    }

    /// Favours captions that need the picture over ones that would suit any.
    pub fn by_likelihood() -> Self {
        let signs = [("likelihood".to_owned(), 1.0), ("grey_likelihood".to_owned(), -GREY_WEIGHT)].into();
        Self { format: FORMAT, adapter: None, signs, state: Vec::new() }
    }

    /// `weights` are in the order of [`Evidence::features`].
    pub fn new(adapter: &str, weights: &[f32]) -> Self {
        let (signs, state) = weights.split_at(SIGNS.len());
        let named = SIGNS.iter().zip(signs).map(|((name, _), weight)| (name.to_string(), *weight));
        let signs = named.filter(|(_, weight)| *weight != 0.0).collect();
        Self { format: FORMAT, adapter: Some(adapter.to_owned()), signs, state: state.to_vec() }
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(FILE).is_file()
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        Self::parse(&files::read_text(&path, MAX_FILE_BYTES)?).map_err(|cause| Error::file(&path, cause))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let ranker: Self = serde_json::from_str(text).map_err(|error| format!("this is not a ranker ({error})"))?;
        let is_known = |name: &String| SIGNS.iter().any(|(known, _)| known == name);
        if ranker.format > FORMAT || !ranker.signs.keys().all(is_known) {
            return Err("a newer Punchline wrote this ranker. Update Punchline to use it".to_owned());
        }
        if !ranker.signs.values().chain(&ranker.state).all(|weight| weight.is_finite()) {
            return Err("one of its weights is too large".to_owned());
        }
        Ok(ranker)
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let path = folder.join(FILE);
        let text = serde_json::to_string_pretty(self).map_err(|error| Error::file(&path, error))?;
        files::write_atomically(&path, format!("{text}\n").as_bytes())
    }

    /// Another adapter's hidden states and likelihoods would mean something else.
    pub fn suits(&self, adapter: &str, width: usize) -> bool {
        self.adapter.as_deref().is_none_or(|own| own == adapter) && [0, width].contains(&self.state.len())
    }

    /// Whether it needs [`Evidence::blind`], which costs a pass of its own.
    pub fn uses_grey(&self) -> bool {
        self.signs.keys().any(|name| name.starts_with("grey_"))
    }

    /// In the order of [`Evidence::features`], and without the hidden state's if it has none.
    pub fn weights(&self) -> impl Iterator<Item = f32> {
        let signs = SIGNS.iter().map(|(name, _)| self.signs.get(*name).copied().unwrap_or(0.0));
        signs.chain(self.state.iter().copied())
    }

    pub fn rank(&self, evidence: &Evidence) -> f32 {
        self.weights().zip(evidence.features()).map(|(weight, feature)| weight * feature).sum()
    }
}
