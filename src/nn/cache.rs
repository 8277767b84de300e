//! What a decoder remembers of the tokens that it has read.

use super::{Backend, Tree};
use crate::error::Result;

/// The keys and values of everything read so far. The caller owns it, and adds nodes to `tree`
/// before the pass that reads their tokens.
pub struct KvCache<B: Backend> {
    pub tree: Tree,
    /// How many of the tree's nodes have been read.
    pub(super) read: usize,
    pub(super) layers: Vec<B::Memory>,
}

impl<B: Backend> KvCache<B> {
    pub(super) fn new(layers: usize) -> Self {
        Self { tree: Tree::default(), read: 0, layers: (0..layers).map(|_| B::Memory::default()).collect() }
    }

    pub fn fork(&self, on: &B) -> Result<Self> {
        let layers = self.layers.iter().map(|memory| on.fork(memory)).collect::<Result<_>>()?;
        Ok(Self { tree: self.tree.clone(), read: self.read, layers })
    }
}
