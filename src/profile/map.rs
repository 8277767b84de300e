//! The paper's figure 3: a t-SNE of some pictures' captions.

use std::path::PathBuf;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::Sampling;
use crate::dataset::DataSet;
use crate::error::Result;
use crate::jobs::Reporter;
use crate::score::Scorer;

const POINTS: usize = 300;
const CAPTIONS_PER_PICTURE: usize = 10;
const PERPLEXITY: f32 = 15.0;
/// Barnes and Hut's theta. The crate's exact method counts each point as its own neighbour.
const COARSENESS: f32 = 0.3;
/// t-SNE needs three neighbours for each unit of perplexity.
const LEAST_POINTS: usize = 5;

#[derive(Serialize)]
pub struct Point {
    #[serde(serialize_with = "crate::files::serialize_path")]
    pub image: PathBuf,
    pub text: String,
    /// From 0 to 1.
    pub at: [f32; 2],
}

#[derive(Serialize)]
pub struct Map {
    /// A picture's are together.
    pub points: Vec<Point>,
    /// Mean cosines of the embeddings themselves, which t-SNE's distances are not.
    pub within_pictures: Option<f32>,
    pub between_pictures: Option<f32>,
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Places from 0 to 1, for at least [`LEAST_POINTS`] embeddings of length 1.
fn lay_out(embeddings: &[Vec<f32>], seed: u64) -> Vec<[f32; 2]> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let start: Vec<f32> = (0..2 * embeddings.len()).map(|_| random.random_range(-1e-4..1e-4)).collect();
    let places = bhtsne::tSNE::<f32, Vec<f32>>::new(embeddings)
        .perplexity(PERPLEXITY.min((embeddings.len() - 2) as f32 / 3.0))
        .initial_embedding(start)
        .barnes_hut(COARSENESS, |a, b| (2.0 - 2.0 * cosine(a, b)).max(0.0).sqrt())
        .embedding();
    let places = places.as_chunks::<2>().0;
    let ends = [0, 1]
        .map(|axis| [f32::min, f32::max].map(|pick| places.iter().map(|at| at[axis]).reduce(pick).unwrap_or(0.0)));
    let scaled = |at: f32, [low, high]: [f32; 2]| if high > low { (at - low) / (high - low) } else { 0.5 };
    places.iter().map(|at| [0, 1].map(|axis| scaled(at[axis], ends[axis]))).collect()
}

impl Map {
    /// `None` if there are too few captions.
    pub fn of(set: &DataSet, sampling: Sampling, scorer: &mut Scorer, reporter: &Reporter) -> Result<Option<Self>> {
        reporter.step("Drawing the map", 0, 2)?;
        let chosen = sampling.shuffled(set.pictures.iter()).into_iter().flat_map(|entry| {
            let own = sampling.shuffled(entry.captions.iter()).into_iter().filter(|caption| sampling.takes(caption));
            own.take(CAPTIONS_PER_PICTURE).map(|caption| (&entry.path, &*caption.answer))
        });
        let (images, texts): (Vec<&PathBuf>, Vec<&str>) = chosen.take(POINTS).unzip();
        if texts.len() < LEAST_POINTS {
            return Ok(None);
        }
        let embeddings = scorer.sentences(reporter)?.embeddings(&texts, reporter)?;
        reporter.step("Drawing the map", 1, 2)?;
        let [within_pictures, between_pictures] = [true, false].map(|is_within| {
            let pairs = (0..texts.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
            let pairs = pairs.filter(|&(a, b)| (images[a] == images[b]) == is_within);
            let cosines = pairs.map(|(a, b)| f64::from(cosine(&embeddings[a], &embeddings[b])));
            crate::statistics::mean(cosines.collect::<Vec<_>>()).ok().map(|mean| mean as f32)
        });
        let points = images.into_iter().zip(texts).zip(lay_out(&embeddings, sampling.seed));
        let points =
            points.map(|((image, text), at)| Point { image: image.clone(), text: text.to_owned(), at }).collect();
        Ok(Some(Self { points, within_pictures, between_pictures }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn like_captions_lie_together_and_repeats_have_a_place() {
        let turned = |at: usize| (at % 3) as f32 * 2.0 + at as f32 * 0.002;
        let places = lay_out(&(0..60).map(|at| vec![turned(at).cos(), turned(at).sin()]).collect::<Vec<_>>(), 0);
        for (own, [x, y]) in places.iter().enumerate() {
            let distance = |other: &usize| (places[*other][0] - x).hypot(places[*other][1] - y);
            let nearest = (0..60).filter(|other| *other != own).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            assert_eq!(nearest.unwrap() % 3, own % 3);
        }
        let repeats = lay_out(&vec![vec![1.0, 0.0]; LEAST_POINTS], 0);
        assert!(repeats.as_flattened().iter().all(|at| (0.0..=1.0).contains(at)), "{repeats:?}");
    }
}
