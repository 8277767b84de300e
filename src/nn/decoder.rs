//! What ClipCap, BLIP and MTMSG have in common, once they have met a picture.

use candle_core::Tensor;
use serde::Serialize;

use super::Tree;
use super::candle::Tap;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Plain,
    /// It leaves a [`Tap`] on each layer's attention to the picture.
    Tapped,
    /// With a seed for its dropout.
    Training(u64),
}

/// Where one of MTMSG's words came from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Origin {
    /// The shares of attention as it was chosen, over all layers and heads. They add up to 1.
    pub hashtag: f32,
    pub objects: f32,
    pub ocr: f32,
    pub caption: f32,
    /// The pointer's share of its probability, and the box of the word that it points at most.
    pub copied: f32,
    #[serde(rename = "box")]
    pub bounds: Option<[f32; 4]>,
}

impl Origin {
    /// The box that it was copied from, if the pointer did more for it than the vocabulary.
    pub fn copied_from(&self) -> Option<[f32; 4]> {
        self.bounds.filter(|_| self.copied > 0.5)
    }
}

/// One picture's captions, as a tree that grows. The caller owns it, and it holds the keys and values.
pub trait Decoder {
    /// It starts with a line of nodes that stand for the picture, if the network has any.
    fn tree(&mut self) -> &mut Tree;

    /// `places` count from 0 at the token that leads the caption.
    fn embed(&self, tokens: &[u32], places: &[usize]) -> Result<Tensor>;

    /// Reads the nodes that the caller has added since the last call, whose embeddings are `x`.
    fn logits(&mut self, x: &Tensor) -> Result<Tensor>;

    /// Each has a row for every node that the last pass read, or else one row that stands for them all.
    fn taps(&self) -> &[Tap];

    /// From a value for each column of a tap, the values on a square grid over the picture.
    fn paint(&self, values: Vec<f32>) -> Vec<f32> {
        values
    }

    /// For the token that follows each row of the last pass, which was tapped.
    fn origins(&self, _next: &[u32]) -> Result<Vec<Origin>> {
        Ok(Vec::new())
    }
}

/// The depth of each of the tree's nodes from `first` on. It is an error if there is no such position.
pub fn depths(tree: &Tree, first: usize, positions: usize) -> Result<Vec<u32>> {
    let depth = |node| Some(tree.depth(node)).filter(|depth| *depth < positions).map(|depth| depth as u32);
    let too_long = || Error::Input(format!("the caption is too long: this model has only {positions} positions"));
    (first..tree.len()).map(depth).collect::<Option<_>>().ok_or_else(too_long)
}

pub fn rows(table: &Tensor, rows: &[u32]) -> Result<Tensor> {
    Ok(table.index_select(&Tensor::new(rows, table.device())?, 0)?)
}
