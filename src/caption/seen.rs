//! Pictures as the decoder has read them. The last few are kept, so that asking again, in either mode,
//! costs only the writing.

use std::collections::VecDeque;

use super::Scene;
use crate::explain::Map;
use crate::explain::rollout::Plan;
use crate::nn::Backend;
use crate::nn::KvCache;
use crate::picture::PictureId;

/// At about 6 MB each for the default model.
const REMEMBERED: usize = 12;

pub struct Seen<B: Backend> {
    pub id: PictureId,
    /// The embeddings of the prompt as far as both modes share it, and the decoder's reading of those.
    pub embeddings: Vec<f32>,
    pub trunk: KvCache<B>,
    /// The usual ones. Only if they were asked for, since they need each layer's attention in full.
    pub rollouts: Vec<(Plan, Map)>,
    pub scene: Option<Scene>,
}

/// The most recently used comes first.
pub struct Recent<B: Backend>(VecDeque<Seen<B>>);

impl<B: Backend> Recent<B> {
    pub fn new() -> Self {
        Self(VecDeque::new())
    }

    pub fn take(&mut self, id: &PictureId) -> Option<Seen<B>> {
        self.0.remove(self.0.iter().position(|seen| seen.id == *id)?)
    }

    pub fn put(&mut self, seen: Seen<B>) {
        self.0.push_front(seen);
        self.0.truncate(REMEMBERED);
    }

    /// The one that was put last.
    pub fn latest(&self) -> &Seen<B> {
        &self.0[0]
    }

    pub fn latest_mut(&mut self) -> &mut Seen<B> {
        &mut self.0[0]
    }
}
