//! What a reader found, in numbers.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::readers::Format;
use super::{DataSet, Histogram, Skipped, Split};
use crate::files::count;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub pictures: usize,
    pub captions: usize,
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} with {}", count(self.pictures, "picture"), count(self.captions, "caption"))
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Scores {
    pub captions: usize,
    pub least: f32,
    pub mean: f32,
    pub most: f32,
    pub histogram: Histogram,
}

#[derive(Debug, Serialize)]
pub struct Stats {
    pub format: Format,
    #[serde(flatten)]
    pub usable: Counts,
    pub splits: BTreeMap<&'static str, Counts>,
    /// Captions in each.
    pub modes: BTreeMap<&'static str, usize>,
    pub mean_words: f32,
    pub captions_per_picture: f32,
    /// Of pictures, by their number of captions.
    pub captions_histogram: Histogram,
    /// Of captions, by their number of words.
    pub words_histogram: Histogram,
    pub scores: Option<Scores>,
    pub skipped: Skipped,
    pub notes: Vec<String>,
}

impl Stats {
    pub fn of(set: &DataSet) -> Self {
        let (mut splits, mut modes) = (BTreeMap::<_, Counts>::new(), BTreeMap::new());
        for picture in &set.pictures {
            let counts = splits.entry(picture.split.map_or("unstated", Split::name)).or_default();
            counts.pictures += 1;
            counts.captions += picture.captions.len();
        }
        let captions = || set.pictures.iter().flat_map(|picture| &picture.captions);
        for caption in captions() {
            *modes.entry(caption.kind.name()).or_default() += 1;
        }
        let usable = Counts { pictures: set.pictures.len(), captions: captions().count() };
        let lengths: Vec<usize> = captions().map(|caption| caption.answer.split(' ').count()).collect();
        let scores: Vec<f32> = captions().filter_map(|caption| set.score(caption)).collect();
        let [least, most] = [f32::min, f32::max].map(|pick| scores.iter().copied().reduce(pick));
        Self {
            format: set.format,
            usable,
            splits,
            modes,
            mean_words: lengths.iter().sum::<usize>() as f32 / usable.captions as f32,
            captions_per_picture: usable.captions as f32 / usable.pictures as f32,
            captions_histogram: Histogram::of_captions(set.pictures.iter().map(|picture| picture.captions.len())),
            words_histogram: Histogram::of_words(lengths.into_iter()),
            scores: least.zip(most).map(|(least, most)| Scores {
                captions: scores.len(),
                least,
                mean: (scores.iter().copied().map(f64::from).sum::<f64>() / scores.len() as f64) as f32,
                most,
                histogram: Histogram::of_scores(&scores, least, most),
            }),
            skipped: set.skipped.clone(),
            notes: set.notes.clone(),
        }
    }
}
