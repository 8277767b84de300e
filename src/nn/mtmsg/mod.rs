//! MTMSG ("Multi-modal Sarcasm Generation", 2023): a hashtag, objects and OCR tokens in one transformer, which
//! writes with a vocabulary and a pointer. Equations are numbered as in that paper.

mod decoding;

use std::path::PathBuf;

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::block::{self, Activation, Block, Builder, Dropout};
use super::candle::{Candle, Linear};
use super::norm::Norm;
use super::{Backend, Checkpoint, Decoder, LinearSpec, Use, decoder};
use crate::error::Result;
use decoding::Pointing;

pub const PHOC_WIDTH: usize = 604;
/// For the leading token, and the longest caption after it.
const POSITIONS: usize = 257;

/// The defaults are the paper's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub width: u32,
    pub layers: u32,
    pub heads: u32,
    pub dropout: f64,
    pub vocabulary: u32,
    pub max_objects: u32,
    pub max_ocr_tokens: u32,
    /// The short side at which OCR and the detector see the picture.
    pub picture_side: u32,
    /// A FastText file. Without one, n-grams are learnt, in so many buckets of this width.
    pub vectors: Option<PathBuf>,
    pub subword_buckets: u32,
    pub subword_width: u32,
    // Table 7's ablations.
    pub hashtag: bool,
    pub visual: bool,
    pub ocr: bool,
    pub pointer: bool,
    pub iterative: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            width: 768,
            layers: 4,
            heads: 12,
            dropout: 0.1,
            vocabulary: 11_554,
            max_objects: 100,
            max_ocr_tokens: 30,
            picture_side: 800,
            vectors: None,
            subword_buckets: 20_000,
            subword_width: 300,
            hashtag: true,
            visual: true,
            ocr: true,
            pointer: true,
            iterative: true,
        }
    }
}

impl Plan {
    /// The key that cannot be, and why.
    pub fn fault(&self) -> Option<(&'static str, String)> {
        if self.width == 0 || !self.width.is_multiple_of(self.heads) {
            return Some(("mtmsg.heads", format!("{} does not divide the width, {}", self.heads, self.width)));
        }
        if !(64..=800).contains(&self.picture_side) {
            return Some(("mtmsg.picture_side", format!("{} is not from 64 to 800", self.picture_side)));
        }
        let is_blind = !(self.hashtag || self.visual || self.ocr);
        is_blind.then(|| ("mtmsg.hashtag", "one of hashtag, visual and ocr must be true".to_owned()))
    }
}

/// What a word is made of.
pub enum Spelling {
    /// FastText's.
    Vector(Vec<f32>),
    /// Its n-grams' buckets, of which there is at least one.
    Buckets(Vec<u32>),
}

pub struct Region<'a> {
    pub features: &'a [f32],
    pub bounds: [f32; 4],
}

pub struct OcrToken<'a> {
    pub region: Region<'a>,
    pub spelling: Spelling,
    pub phoc: Vec<f32>,
    /// The token that copying it writes. Those past the vocabulary follow on from it without a gap.
    pub token: u32,
}

/// Each has at least one, which may be a blank.
pub struct Inputs<'a> {
    pub hashtag: Vec<Spelling>,
    pub objects: Vec<Region<'a>>,
    pub ocr: Vec<OcrToken<'a>>,
}

/// `LN(W x)`. Equation 3's sum of products is one product with its features side by side.
struct Projection(Linear, Norm<Candle>);

impl Projection {
    fn forward(&self, on: &Candle, x: &Tensor) -> Result<Tensor> {
        self.1.forward(on, &on.linear(x, &self.0)?)
    }
}

/// The sizes that come from elsewhere than the plan.
pub struct Sizes {
    pub vocabulary: usize,
    pub spelling: usize,
    pub appearance: usize,
}

pub struct Mtmsg {
    plan: Plan,
    subwords: Option<Tensor>,
    hashtag: Option<Projection>,
    /// Of features, and of boxes.
    objects: Option<[Projection; 2]>,
    ocr: Option<[Projection; 2]>,
    /// The classifier's weights, which are the embeddings of the words so far too.
    words: Tensor,
    bias: Tensor,
    positions: Tensor,
    word_norm: Norm<Candle>,
    blocks: Vec<Block>,
    /// For the decoder's state, and for the OCR tokens'.
    pointer: Option<[Linear; 2]>,
}

impl Mtmsg {
    /// What the plan leaves out has no weights.
    pub fn load(on: &Candle, checkpoint: &Checkpoint, plan: &Plan, sizes: &Sizes) -> Result<Self> {
        let (width, activation) = (plan.width as usize, Activation::Gelu);
        let build = Builder { on, checkpoint, width, inner: 4 * width, epsilon: 1e-12, activation, norm_first: false };
        let project = |name: &str, inputs| -> Result<_> {
            let layer = on.load_linear(checkpoint, &LinearSpec::new(name, &[(".in", width)], inputs).with_bias())?;
            Ok(Projection(layer, build.norm(&format!("{name}.norm"))?))
        };
        let placed =
            |name: &str, inputs| -> Result<_> { Ok([project(name, inputs)?, project(&format!("{name}.box"), 4)?]) };
        let pointer = || -> Result<_> {
            Ok([build.linear("pointer.query", width, width)?, build.linear("pointer.key", width, width)?])
        };
        let learns_subwords = plan.vectors.is_none() && (plan.hashtag || plan.ocr);
        let subwords = || build.tensor("subwords", &[plan.subword_buckets as usize, sizes.spelling]);
        let layer = |at| build.block(&format!("layers.{at}."), &block::OWN);
        Ok(Self {
            plan: plan.clone(),
            subwords: learns_subwords.then(subwords).transpose()?,
            hashtag: plan.hashtag.then(|| project("hashtag", sizes.spelling)).transpose()?,
            objects: plan.visual.then(|| placed("objects", sizes.appearance)).transpose()?,
            ocr: plan.ocr.then(|| placed("ocr", sizes.spelling + sizes.appearance + PHOC_WIDTH)).transpose()?,
            words: build.tensor("words.weight", &[sizes.vocabulary, width])?,
            bias: build.tensor("words.bias", &[sizes.vocabulary])?,
            positions: build.tensor("positions", &[POSITIONS, width])?,
            word_norm: build.norm("words.norm")?,
            blocks: (0..plan.layers).map(layer).collect::<Result<_>>()?,
            pointer: (plan.pointer && plan.ocr).then(pointer).transpose()?,
        })
    }

    pub fn decoder<'a>(&'a self, on: &'a Candle, inputs: &Inputs, purpose: Use) -> Result<impl Decoder + use<'a>> {
        let matrix = |rows: Vec<&[f32]>| on.upload(&rows.concat(), rows[0].len());
        let placed = |[content, place]: &[Projection; 2], features: &Tensor, regions: &[&Region]| -> Result<Tensor> {
            let boxes = matrix(regions.iter().map(|region| &region.bounds[..]).collect())?;
            Ok((content.forward(on, features)? + place.forward(on, &boxes)?)?)
        };
        let looks = |regions: &[&Region]| unit(&matrix(regions.iter().map(|region| region.features).collect())?);
        let objects: Vec<&Region> = inputs.objects.iter().collect();
        let texts: Vec<&Region> = inputs.ocr.iter().map(|token| &token.region).collect();

        // Equations 1, 2 and 3.
        let hashtag = |layer: &Projection| layer.forward(on, &self.spelt(on, inputs.hashtag.iter())?);
        let ocr = |layers| {
            let phoc = unit(&matrix(inputs.ocr.iter().map(|token| &token.phoc[..]).collect())?)?;
            let spelt = self.spelt(on, inputs.ocr.iter().map(|token| &token.spelling))?;
            placed(layers, &Tensor::cat(&[spelt, looks(&texts)?, phoc], 1)?, &texts)
        };
        let modalities = [
            self.hashtag.as_ref().map(hashtag).transpose()?,
            self.objects.as_ref().map(|layers| placed(layers, &looks(&objects)?, &objects)).transpose()?,
            self.ocr.as_ref().map(ocr).transpose()?,
        ];
        let dropout = match purpose {
            Use::Training(seed) => Dropout::new(self.plan.dropout as f32, seed),
            _ => Dropout::default(),
        };
        Pointing::new(on, self, inputs, modalities, dropout, purpose == Use::Tapped)
    }

    /// A row of length 1 for each word: FastText's, or the sum of its n-grams'.
    fn spelt<'a>(&self, on: &Candle, words: impl ExactSizeIterator<Item = &'a Spelling>) -> Result<Tensor> {
        let (count, mut vectors, mut buckets, mut owners) = (words.len(), Vec::new(), Vec::new(), Vec::new());
        for (owner, word) in (0_u32..).zip(words) {
            match word {
                Spelling::Vector(vector) => vectors.extend(vector),
                Spelling::Buckets(own) => buckets.extend(own),
            }
            owners.resize(buckets.len(), owner);
        }
        let Some(table) = &self.subwords else { return unit(&on.upload(&vectors, vectors.len() / count)?) };
        let sums = Tensor::zeros((count, table.dim(1)?), table.dtype(), &on.device)?;
        unit(&sums.index_add(&Tensor::new(owners, &on.device)?, &decoder::rows(table, &buckets)?, 0)?)
    }
}

/// Each row at length 1, so that no kind of feature drowns the others. A blank stays blank.
fn unit(x: &Tensor) -> Result<Tensor> {
    Ok(x.broadcast_div(&(x.sqr()?.sum_keepdim(1)? + 1e-12)?.sqrt()?)?)
}
