//! Sequences that share their beginnings, as one tree of tokens. A token attends to its ancestors and
//! its position is its depth, so a picture is read once however many captions branch from it.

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

    /// The node itself, then its ancestors up to the root.
    pub fn lineage(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |&child| self.parents[child])
    }
}
