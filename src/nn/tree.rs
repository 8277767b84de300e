//! Sequences that share their beginnings, as one tree of tokens. A token attends to its ancestors and
//! its position is its depth, so a picture is read once however many captions branch from it.

use crate::kernels::Sight;

pub type Node = usize;

#[derive(Clone, Default)]
pub struct Tree {
    parents: Vec<Option<Node>>,
    depths: Vec<usize>,
}

impl Tree {
    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn last(&self) -> Option<Node> {
        self.len().checked_sub(1)
    }

    pub fn push(&mut self, parent: Option<Node>) -> Node {
        self.depths.push(parent.map_or(0, |node| self.depths[node] + 1));
        self.parents.push(parent);
        self.len() - 1
    }

    /// Adds `count` nodes in a line under the last one.
    pub fn extend_line(&mut self, count: usize) {
        for _ in 0..count {
            self.push(self.last());
        }
    }

    pub fn depth(&self, node: Node) -> usize {
        self.depths[node]
    }

    /// What the nodes from `first` on can see, with the turn that each of their `angles` makes.
    pub fn sight(&self, first: Node, angles: &[f32]) -> Sight {
        let turns = angles.iter().map(|angle| [angle.cos(), angle.sin()]).collect();
        let mut sight = Sight { turns, starts: vec![0], nodes: Vec::new() };
        for node in first..self.len() {
            sight.nodes.extend(self.lineage(node).map(|seen| seen as u32));
            sight.starts.push(sight.nodes.len() as u32);
        }
        sight
    }

    /// The node itself, then its ancestors up to the root.
    pub fn lineage(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |&child| self.parents[child])
    }
}
