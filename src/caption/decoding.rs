//! Running the decoder over many answers to one prompt. They grow as one tree, in which answers that
//! begin alike share their nodes, and a finished answer costs nothing more.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::vocabulary::{Ask, Vocabulary};
use crate::dataset::Mode;
use crate::error::Result;
use crate::jobs::{Event, Reporter};
use crate::nn::KvCache;
use crate::nn::llama::Llama;
use crate::nn::{Backend, Node, Pick};

/// Tokens read back for each row. Min-p almost always cuts the list long before this.
pub const TOP_TOKENS: usize = 128;
/// Rows of logits held at once while scoring.
const SCORED_ROWS: usize = 64;

/// A prompt of which `cache` has read all but the request. That is read in the same pass as the first
/// tokens of the answers.
pub struct Prompt<'a, B: Backend> {
    pub on: &'a B,
    pub decoder: &'a Llama<B>,
    pub vocabulary: &'a Vocabulary,
    pub cache: KvCache<B>,
}

/// What the decoder made of one answer, end token included.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    pub logprobs: Vec<f32>,
    /// The mean of the final hidden states that predict its tokens.
    pub state: Vec<f32>,
}

impl Reading {
    fn new<'a>(logprobs: Vec<f32>, states: impl Iterator<Item = &'a [f32]>) -> Self {
        let mut state = Vec::new();
        for row in states {
            state.resize(row.len(), 0.0);
            state.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / logprobs.len() as f32);
        }
        Self { logprobs, state }
    }
}

/// The hidden states of a batch's steps. They stay on the device until they are asked for.
pub struct Trail<B: Backend> {
    steps: Vec<B::Tensor>,
    /// For each draft, its row in each step that it took.
    rows: Vec<Vec<usize>>,
    width: usize,
}

impl<B: Backend> Trail<B> {
    pub fn readings(&self, on: &B, drafts: &[Draft]) -> Result<Vec<Reading>> {
        let steps = self.steps.iter().map(|hidden| on.download(hidden)).collect::<Result<Vec<_>>>()?;
        let reading = |(draft, rows): (&Draft, &Vec<usize>)| {
            let states = steps.iter().zip(rows).map(|(step, row)| &step[row * self.width..][..self.width]);
            Reading::new(draft.logprobs.clone(), states)
        };
        Ok(drafts.iter().zip(&self.rows).map(reading).collect())
    }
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
    pub fn sample(mut self, drafts: &mut [Draft], reporter: &Reporter) -> Result<Trail<B>> {
        let vocabulary = self.vocabulary;
        let (mut growth, leads) = self.begin(&drafts.iter().map(|draft| draft.ask).collect::<Vec<_>>());
        let mut writing: Vec<(usize, Node)> = leads.into_iter().enumerate().collect();
        let mut trail = Trail { steps: Vec::new(), rows: vec![Vec::new(); drafts.len()], width: self.decoder.width() };
        let Some((stage, most_steps)) = drafts.first().map(|draft| (draft.ask.stage(), draft.most_steps())) else {
            return Ok(trail);
        };
        while !writing.is_empty() {
            reporter.step(stage, trail.steps.len().min(most_steps), most_steps)?;
            let pick = |&(index, node): &(usize, Node)| {
                trail.rows[index].push(growth.row(node));
                Pick { row: growth.row(node), token: drafts[index].upcoming().unwrap_or(0) }
            };
            let picks: Vec<Pick> = writing.iter().map(pick).collect();
            let hidden = self.read(&growth)?;
            let odds = self.decoder.odds(self.on, &hidden, TOP_TOKENS, &picks)?;
            trail.steps.push(hidden);

            growth = Growth::new(&self.cache);
            let advance = |(((index, node), pick), upcoming): (((usize, Node), &Pick), f32)| {
                let token = drafts[index].advance(&odds.top[pick.row], upcoming, vocabulary)?;
                Some((index, growth.add(&mut self.cache, Some(node), token)))
            };
            writing = writing.into_iter().zip(&picks).zip(odds.picked.iter().copied()).filter_map(advance).collect();
            let captions = drafts.iter().filter(|draft| draft.ask != Ask::Plain);
            reporter.send(Event::Drafts(captions.map(|draft| draft.text(vocabulary)).collect()));
        }
        Ok(trail)
    }

    /// Reads all of `answers` in one pass.
    pub fn read_out(mut self, mode: Mode, answers: &[&[u32]]) -> Result<Vec<Reading>> {
        let (mut growth, leads) = self.begin(&[mode.into()]);
        let mut picks = Vec::new();
        for answer in answers {
            let mut node = leads[0];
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

        let (hidden, width) = (self.on.download(&hidden)?, self.decoder.width());
        let (mut logprobs, mut states) =
            (logprobs.into_iter(), picks.iter().map(|pick| &hidden[pick.row * width..][..width]));
        let reading = |answer: &&[u32]| {
            Reading::new(logprobs.by_ref().take(answer.len()).collect(), states.by_ref().take(answer.len()))
        };
        Ok(answers.iter().map(reading).collect())
    }

    /// Adds each request, and returns the last node of each, from which its answers start.
    fn begin(&mut self, asks: &[Ask]) -> (Growth, Vec<Node>) {
        let (mut growth, fork) = (Growth::new(&self.cache), self.cache.tree.last());
        let mut ends = Vec::new();
        for &ask in asks {
            let request = self.vocabulary.request(ask);
            let (start, last) = (&request[..request.len() - 1], request[request.len() - 1]);
            ends.push((start.iter().fold(fork, |node, &token| Some(growth.add(&mut self.cache, node, token))), last));
        }
        growth.unwanted = growth.tokens.len();
        let leads = ends.into_iter().map(|(node, last)| growth.add(&mut self.cache, node, last)).collect();
        (growth, leads)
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
