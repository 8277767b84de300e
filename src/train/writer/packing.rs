//! A picture's captions as one tree: the picture once, a branch for each request, a leaf for each caption.

use std::collections::HashMap;

use crate::nn::{Node, Tree};
use crate::train::loss::Target;

/// The most caption tokens in one tree, which bounds a pass's memory. Further captions get another tree.
pub const MAX_TARGETS: usize = 384;

/// The tokens of a request, and those of a caption that answers it.
pub type Exchange<'a> = (&'a [u32], Vec<u32>);

pub struct Packed<'a> {
    pub tree: Tree,
    /// The embeddings of the first nodes, and the tokens of the rest.
    pub trunk: &'a [f32],
    pub tokens: Vec<u32>,
    /// The node that predicts each target.
    pub rows: Vec<u32>,
    pub targets: Vec<Target>,
    children: HashMap<(Node, u32), Node>,
}

impl Packed<'_> {
    /// Sequences share their nodes for as long as they agree.
    fn child(&mut self, parent: Node, token: u32) -> Node {
        *self.children.entry((parent, token)).or_insert_with(|| {
            self.tokens.push(token);
            self.tree.push(Some(parent))
        })
    }

    fn add(&mut self, fork: Node, (request, answer): &Exchange) {
        let mut node = request.iter().fold(fork, |node, &token| self.child(node, token));
        for (place, &token) in (1..).zip(answer) {
            self.rows.push(node as u32);
            self.targets.push(Target { token, place, length: answer.len() });
            if place < answer.len() {
                node = self.child(node, token);
            }
        }
    }
}

/// `trunk` has rows of `width`. A tree takes at least one caption, however long.
pub fn pack<'a>(trunk: &'a [f32], width: usize, exchanges: &[Exchange], most_targets: usize) -> Vec<Packed<'a>> {
    let (mut trees, mut line) = (Vec::<Packed>::new(), Tree::default());
    line.extend_line(trunk.len() / width);
    for exchange in exchanges {
        let with_room = trees.pop_if(|last| last.targets.len() + exchange.1.len() <= most_targets);
        let mut packed = with_room.unwrap_or_else(|| Packed {
            tree: line.clone(),
            trunk,
            tokens: Vec::new(),
            rows: Vec::new(),
            targets: Vec::new(),
            children: HashMap::new(),
        });
        packed.add(line.len() - 1, exchange);
        trees.push(packed);
    }
    trees
}
