//! MTMSG's iterative decoding, and its dynamic pointer network (equation 4).

use std::ops::Range;

use candle_core::Tensor;

use super::{Inputs, Mtmsg, POSITIONS};
use crate::error::Result;
use crate::nn::block::{self, Dropout};
use crate::nn::candle::{Candle, Tap, product};
use crate::nn::{Backend, Decoder, KvCache, Origin, Tree, decoder};

/// Cells along a side of the grid that boxes are painted on.
const GRID: usize = 32;

pub struct Pointing<'a> {
    on: &'a Candle,
    network: &'a Mtmsg,
    /// The hashtag's rows, the objects' and the OCR tokens', until they are read with the caption's first tokens.
    unread: Option<Tensor>,
    spans: [Range<usize>; 3],
    /// Of each of those rows. The hashtag has none, nor has a blank.
    boxes: Vec<Option<[f32; 4]>>,
    /// The token that each OCR token writes, its embedding, and its key once it has been read.
    copies: Vec<u32>,
    embeddings: Option<Tensor>,
    keys: Option<Tensor>,
    cache: KvCache<Candle>,
    dropout: Dropout,
    is_tapped: bool,
    taps: Vec<Tap>,
    /// Of the last pass: the pointer's scores, and the logits.
    last: Option<[Tensor; 2]>,
}

impl<'a> Pointing<'a> {
    pub fn new(
        on: &'a Candle,
        network: &'a Mtmsg,
        inputs: &Inputs,
        modalities: [Option<Tensor>; 3],
        dropout: Dropout,
        is_tapped: bool,
    ) -> Result<Self> {
        let place = |bounds: [f32; 4]| Some(bounds).filter(|it| it[2] > it[0] && it[3] > it[1]);
        let all: [Vec<_>; 3] = [
            vec![None; inputs.hashtag.len()],
            inputs.objects.iter().map(|object| place(object.bounds)).collect(),
            inputs.ocr.iter().map(|token| place(token.region.bounds)).collect(),
        ];
        let mut boxes = Vec::new();
        let spans = [0, 1, 2].map(|modality| {
            let first = boxes.len();
            boxes.extend(all[modality].iter().filter(|_| modalities[modality].is_some()));
            first..boxes.len()
        });
        let mut cache = KvCache::new(network.blocks.len());
        cache.tree.extend_line(boxes.len());
        Ok(Self {
            unread: Some(Tensor::cat(&modalities.iter().flatten().collect::<Vec<_>>(), 0)?),
            copies: inputs.ocr.iter().map(|token| token.token).collect(),
            embeddings: modalities[2].clone(),
            keys: None,
            taps: Vec::new(),
            last: None,
            on,
            network,
            spans,
            boxes,
            cache,
            dropout,
            is_tapped,
        })
    }

    /// One softmax runs over the vocabulary and the OCR tokens. A word that is in both, or twice in the picture, has the
    /// sum of its probabilities, so these logits have one column for each word.
    fn merged(&self, common: &Tensor, pointed: &Tensor) -> Result<Tensor> {
        let (mut tokens, known) = (self.copies.clone(), common.dim(1)?);
        tokens.sort_unstable();
        tokens.dedup();
        let width = tokens.last().map_or(known, |last| known.max(*last as usize + 1));
        let one_hot = |hot: Vec<usize>, width: usize| {
            let mut values = vec![0.0; hot.len() * width];
            hot.iter().enumerate().for_each(|(row, column)| values[row * width + column] = 1.0);
            self.on.upload(&values, width)
        };
        let members =
            one_hot(self.copies.iter().map(|it| tokens.partition_point(|own| own < it)).collect(), tokens.len())?;
        let columns = one_hot(tokens.iter().map(|token| *token as usize).collect(), width)?;
        let is_common: Vec<f32> = tokens.iter().map(|token| f32::from((*token as usize) < known)).collect();

        let all = common.pad_with_zeros(1, 0, width - known)?.contiguous()?;
        let own = product(&all, &columns, false, None)?;
        let shift = own.detach().max_keepdim(1)?.maximum(&pointed.detach().max_keepdim(1)?)?;
        let raised = |x: &Tensor| x.broadcast_sub(&shift)?.exp();
        let sum = (raised(&own)?.broadcast_mul(&self.on.upload(&is_common, tokens.len())?)?
            + raised(pointed)?.matmul(&members)?)?;
        let change = ((sum + 1e-30)?.log()?.broadcast_add(&shift)? - own)?;
        Ok((product(&change, &columns, true, None)? + all)?)
    }
}

impl Decoder for Pointing<'_> {
    fn tree(&mut self) -> &mut Tree {
        &mut self.cache.tree
    }

    /// A copied word that the vocabulary lacks is fed back as its OCR token. Without iteration, no word is fed back.
    fn embed(&self, tokens: &[u32], places: &[usize]) -> Result<Tensor> {
        let (network, known) = (self.network, self.network.words.dim(0)? as u32);
        let tokens: Vec<u32> = tokens.iter().map(|token| if network.plan.iterative { *token } else { 0 }).collect();
        let common: Vec<u32> = tokens.iter().map(|token| if *token < known { *token } else { 0 }).collect();
        let mut x = decoder::rows(&network.words, &common)?;
        if let Some(embeddings) = self.embeddings.as_ref().filter(|_| common != tokens) {
            let row = |(at, token): (usize, &u32)| match self.copies.iter().position(|it| it == token) {
                Some(slot) if *token >= known => (tokens.len() + slot) as u32,
                _ => at as u32,
            };
            // Brought from a norm's size to about that of the table's rows.
            let embeddings = (embeddings / f64::from(network.plan.width).sqrt())?;
            x = decoder::rows(
                &Tensor::cat(&[x, embeddings], 0)?,
                &tokens.iter().enumerate().map(row).collect::<Vec<_>>(),
            )?;
        }
        let places: Vec<u32> = places.iter().map(|place| (*place).min(POSITIONS - 1) as u32).collect();
        network.word_norm.forward(self.on, &(x + decoder::rows(&network.positions, &places)?)?)
    }

    fn logits(&mut self, x: &Tensor) -> Result<Tensor> {
        let (on, network, rows, unread) = (self.on, self.network, x.dim(0)?, self.unread.take());
        let first = std::mem::replace(&mut self.cache.read, self.cache.tree.len());
        let pass = on.pass(&self.cache.tree, first, &[])?.opening(self.boxes.len())?;
        let pass = if self.is_tapped { pass.tapping(0..self.boxes.len()) } else { pass };
        let heads = block::heads(network.plan.heads as usize, network.plan.width as usize);
        let mut z = self.dropout.apply(unread.map_or(Ok(x.clone()), |unread| Tensor::cat(&[&unread, x], 0))?)?;
        for (block, memory) in network.blocks.iter().zip(&mut self.cache.layers) {
            z = block.forward(on, &z, &self.dropout, |qkv| on.tree_attention(&qkv, heads, &pass, memory))?;
        }
        self.taps = pass.into_taps();

        let states = z.narrow(0, z.dim(0)? - rows, rows)?;
        let common = product(&states, &network.words, false, Some(&network.bias))?;
        let Some([query, key]) = &network.pointer else { return Ok(common) };
        let read_keys = || on.linear(&z.narrow(0, self.spans[2].start, self.spans[2].len())?, key);
        let keys = self.keys.clone().map_or_else(read_keys, Ok)?;
        let pointed =
            (product(&on.linear(&states, query)?, &keys, false, None)? / f64::from(network.plan.width).sqrt())?;
        let logits = self.merged(&common, &pointed)?;
        (self.keys, self.last) = (Some(keys), Some([pointed.detach(), logits.detach()]));
        Ok(logits)
    }

    fn taps(&self) -> &[Tap] {
        &self.taps
    }

    /// Each box's value is spread evenly over its cells.
    fn paint(&self, values: Vec<f32>) -> Vec<f32> {
        let mut grid = vec![0.0; GRID * GRID];
        for (bounds, value) in self.boxes.iter().zip(values).filter_map(|(bounds, value)| Some(((*bounds)?, value))) {
            let [columns, rows] = [0, 1].map(|axis| {
                let first = ((bounds[axis] * GRID as f32) as usize).min(GRID - 1);
                first..((bounds[axis + 2] * GRID as f32).ceil() as usize).clamp(first + 1, GRID)
            });
            let each = value / (columns.len() * rows.len()) as f32;
            rows.for_each(|row| grid[row * GRID..][columns.clone()].iter_mut().for_each(|cell| *cell += each));
        }
        grid
    }

    fn origins(&self, next: &[u32]) -> Result<Vec<Origin>> {
        let weights = Tensor::stack(&self.taps.iter().map(|tap| &tap.weights).collect::<Vec<_>>(), 0)?.mean((0, 1))?;
        let weights: Vec<Vec<f32>> = weights.narrow(0, weights.dim(0)? - next.len(), next.len())?.to_vec2()?;
        let last = self.last.iter().flatten().map(Tensor::to_vec2).collect::<Result<Vec<Vec<Vec<f32>>>, _>>()?;
        let origin = |(row, (token, weights)): (usize, (&u32, Vec<f32>))| {
            let [hashtag, objects, ocr] = self.spans.clone().map(|span| weights[span].iter().sum::<f32>());
            let slots = self.copies.iter().zip(&self.boxes[self.spans[2].clone()]).enumerate();
            let shares = slots.filter(|(_, (own, _))| *own == token).filter_map(|(slot, (_, bounds))| {
                Some(((last.first()?[row][slot] - last[1][row][*token as usize]).exp(), (*bounds)?))
            });
            let copied = shares.clone().fold(0.0, |sum, (share, _)| sum + share).min(1.0_f32);
            let bounds = shares.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, bounds)| bounds);
            Origin { hashtag, objects, ocr, caption: (1.0 - hashtag - objects - ocr).max(0.0), copied, bounds }
        };
        Ok(next.iter().zip(weights).enumerate().map(origin).collect())
    }
}
