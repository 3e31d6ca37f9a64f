//! A tree that grows at its leaves and finds ancestors in logarithmic time.

use crate::graph::Node;

#[derive(Clone, Copy)]
struct Link {
    parent: Node,
    /// A further ancestor. These form a skew-binary skip list.
    skip: Node,
    depth: u32,
}

pub(crate) struct Tree(Vec<Link>);

impl Tree {
    pub fn new(nodes: usize, root: Node) -> Self {
        Self(vec![Link { parent: root, skip: root, depth: 0 }; nodes])
    }

    pub fn attach(&mut self, node: Node, parent: Node) {
        let first = self.0[parent];
        let second = self.0[first.skip];
        let equal_skips = first.depth - second.depth == second.depth - self.depth(second.skip);
        self.0[node] =
            Link { parent, skip: if equal_skips { second.skip } else { parent }, depth: first.depth + 1 };
    }

    pub fn parent(&self, node: Node) -> Node {
        self.0[node].parent
    }

    pub fn depth(&self, node: Node) -> u32 {
        self.0[node].depth
    }

    /// The ancestor at `depth`, or the node itself if it is no deeper.
    pub fn ancestor(&self, mut node: Node, depth: u32) -> Node {
        while self.depth(node) > depth {
            let Link { parent, skip, .. } = self.0[node];
            node = if self.depth(skip) >= depth { skip } else { parent };
        }
        node
    }

    pub fn contains(&self, ancestor: Node, node: Node) -> bool {
        self.ancestor(node, self.depth(ancestor)) == ancestor
    }

    pub fn common_ancestor(&self, a: Node, b: Node) -> Node {
        let (mut a, mut b) = (self.ancestor(a, self.depth(b)), self.ancestor(b, self.depth(a)));
        while a != b {
            let (left, right) = (self.0[a], self.0[b]);
            (a, b) =
                if left.skip == right.skip { (left.parent, right.parent) } else { (left.skip, right.skip) };
        }
        a
    }
}
