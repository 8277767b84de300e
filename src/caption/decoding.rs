//! Running the decoder over many answers to one prompt. They grow as one tree, in which answers that
//! begin alike share their nodes, and a finished answer costs nothing more.

use std::collections::HashMap;

use super::draft::{Draft, MAX_DRAWN};
use super::vocabulary::Vocabulary;
use crate::error::Result;
use crate::jobs::{Event, Reporter};
use crate::nn::llama::{KvCache, Llama};
use crate::nn::{Backend, Node, Pick};

/// Tokens read back for each row. Min-p almost always cuts the list long before this.
pub const TOP_TOKENS: usize = 128;
/// Rows of logits held at once while scoring.
const SCORED_ROWS: usize = 64;

/// A prompt of which `cache` has read the start.
pub struct Prompt<'a, B: Backend> {
    pub on: &'a B,
    pub decoder: &'a Llama<B>,
    pub cache: KvCache<B>,
    /// The rest, which is read in the same pass as the first tokens of the answers.
    pub request: Vec<u32>,
}

/// The nodes that the next pass will read.
struct Growth {
    first: Node,
    /// How many nodes at the start predict nothing.
    unwanted: usize,
    tokens: Vec<u32>,
    nodes: HashMap<(Option<Node>, u32), Node>,
}

impl Growth {
    fn new<B: Backend>(cache: &KvCache<B>) -> Self {
        Self { first: cache.tree.len(), unwanted: 0, tokens: Vec::new(), nodes: HashMap::new() }
    }

    fn add<B: Backend>(&mut self, cache: &mut KvCache<B>, parent: Option<Node>, token: u32) -> Node {
        *self.nodes.entry((parent, token)).or_insert_with(|| {
            self.tokens.push(token);
            cache.tree.push(parent)
        })
    }

    fn row(&self, node: Node) -> usize {
        node - self.first - self.unwanted
    }
}

impl<B: Backend> Prompt<'_, B> {
    /// Writes all of `drafts` as one batch, until each has ended or run out of room.
    pub fn sample(
        mut self,
        drafts: &mut [Draft],
        temperature: f32,
        vocabulary: &Vocabulary,
        reporter: &Reporter,
    ) -> Result<()> {
        let (mut growth, lead) = self.begin();
        let mut writing: Vec<(usize, Node)> = (0..drafts.len()).map(|index| (index, lead)).collect();
        let most_steps = MAX_DRAWN + drafts.first().map_or(0, Draft::owed);
        let mut step = 0;
        while !writing.is_empty() {
            reporter.step("Writing", step, most_steps)?;
            step += 1;
            let pick = |&(index, node): &(usize, Node)| Pick {
                row: growth.row(node),
                token: drafts[index].upcoming().unwrap_or(0),
            };
            let picks: Vec<Pick> = writing.iter().map(pick).collect();
            let hidden = self.read(&growth)?;
            let odds = self.decoder.odds(self.on, &hidden, TOP_TOKENS, &picks)?;

            growth = Growth::new(&self.cache);
            let advance = |(((index, node), pick), upcoming): (((usize, Node), &Pick), f32)| {
                let token = drafts[index].advance(&odds.top[pick.row], upcoming, temperature, vocabulary)?;
                Some((index, growth.add(&mut self.cache, Some(node), token)))
            };
            writing = writing.into_iter().zip(&picks).zip(odds.picked.iter().copied()).filter_map(advance).collect();
            reporter.send(Event::Drafts(drafts.iter().map(|draft| draft.text(vocabulary)).collect()));
        }
        Ok(())
    }

    /// The log-probability of each token of each answer, from one pass.
    pub fn logprobs(mut self, answers: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let (mut growth, lead) = self.begin();
        let mut picks = Vec::new();
        for answer in answers {
            let mut node = lead;
            for (place, &token) in answer.iter().enumerate() {
                picks.push(Pick { row: growth.row(node), token });
                if place + 1 < answer.len() {
                    node = growth.add(&mut self.cache, Some(node), token);
                }
            }
        }

        let hidden = self.read(&growth)?;
        let mut logprobs = vec![0.0; picks.len()];
        for rows in (0..(growth.tokens.len() - growth.unwanted) as u32).collect::<Vec<_>>().chunks(SCORED_ROWS) {
            let first = rows[0] as usize;
            let here = picks.iter().enumerate().filter(|(_, pick)| (first..first + rows.len()).contains(&pick.row));
            let (places, here): (Vec<usize>, Vec<Pick>) =
                here.map(|(at, pick)| (at, Pick { row: pick.row - first, ..*pick })).unzip();
            let odds = self.decoder.odds(self.on, &self.on.gather(&hidden, rows, 1)?, 0, &here)?;
            places.into_iter().zip(odds.picked).for_each(|(at, logprob)| logprobs[at] = logprob);
        }
        let mut logprobs = logprobs.into_iter();
        Ok(answers.iter().map(|answer| logprobs.by_ref().take(answer.len()).collect()).collect())
    }

    /// Adds the request, and returns its last node, from which every answer starts.
    fn begin(&mut self) -> (Growth, Node) {
        let mut growth = Growth::new(&self.cache);
        for &token in &self.request {
            let parent = self.cache.tree.last();
            growth.add(&mut self.cache, parent, token);
        }
        growth.unwanted = self.request.len() - 1;
        (growth, self.cache.tree.len() - 1)
    }

    /// The hidden state of each wanted node.
    fn read(&mut self, growth: &Growth) -> Result<B::Tensor> {
        let hidden = self.decoder.read(self.on, &self.decoder.embed(&growth.tokens), &mut self.cache)?;
        if growth.unwanted == 0 {
            return Ok(hidden);
        }
        self.on.gather(&hidden, &(growth.unwanted as u32..growth.tokens.len() as u32).collect::<Vec<_>>(), 1)
    }
}
