//! A control-flow graph whose nodes have at most two successors. Switches become trees of tests.

use std::ops::Range;

use treepie_ir::Flags;

/// A block's number. Block 0 is the entry.
pub type Block = u32;

/// A block, or beyond the blocks a node that was added here.
pub(crate) type Node = usize;

/// A local that holds the value which a switch tests.
pub(crate) type Selector = usize;

/// Up to this many cases are tested one after another; more are halved first.
const CASES_IN_A_ROW: usize = 6;

#[derive(Clone, Debug)]
pub(crate) enum Test {
    /// The condition that the block's own code gives.
    Given,
    /// Whether the selector is one of these entries of [`Graph::cases`].
    Among(Selector, Range<usize>),
    Below(Selector, u64),
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Exit {
    /// A return, or a place that no lane reaches.
    #[default]
    Leave,
    Jump(Node),
    Branch(Test, [Node; 2]),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Assignment {
    /// The value that the block's own code gives.
    Given(Selector),
    Number(Selector, u32),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeData {
    pub assignment: Option<Assignment>,
    pub exit: Exit,
    pub merge: Option<Node>,
    pub continuing: Option<Node>,
    pub unrolling: Flags,
}

/// How a function's blocks end. A block that is given no successor must end its arm itself, by returning or
/// with `unreachable`.
#[derive(Clone, Debug)]
pub struct Graph {
    pub(crate) blocks: usize,
    pub(crate) nodes: Vec<NodeData>,
    pub(crate) cases: Vec<u64>,
    pub(crate) selectors: usize,
}

impl Graph {
    /// A graph of at least one block.
    pub fn new(blocks: usize) -> Self {
        let mut graph =
            Self { blocks, nodes: vec![NodeData::default(); blocks], cases: Vec::new(), selectors: 0 };
        graph.add(None, Exit::Jump(0));
        graph
    }

    pub fn jump(&mut self, from: Block, to: Block) {
        self.nodes[from as Node].exit = Exit::Jump(to as Node);
    }

    pub fn branch(&mut self, from: Block, then: Block, otherwise: Block) {
        self.nodes[from as Node].exit = two_way(Test::Given, then as Node, otherwise as Node);
    }

    /// Case values are zero-extended from the selector's size.
    pub fn switch(&mut self, from: Block, default: Block, cases: impl IntoIterator<Item = (u64, Block)>) {
        let selector = self.add_selector();
        let cases = cases.into_iter().filter(|case| case.1 != default).map(|(value, to)| (value, to as Node));
        let tests = self.add_tests(selector, default as Node, cases.collect());
        let node = &mut self.nodes[from as Node];
        (node.assignment, node.exit) = (Some(Assignment::Given(selector)), Exit::Jump(tests));
    }

    /// Names where the lanes that part at `header` meet again, and for a loop where each iteration's do.
    /// Hints that contradict the graph are dropped.
    pub fn hint(&mut self, header: Block, merge: Block, continuing: Option<Block>) {
        let node = &mut self.nodes[header as Node];
        node.merge = Some(merge as Node);
        node.continuing = continuing.filter(|&block| block != header).map(|block| block as Node);
    }

    /// Gives [`Flags::UNROLL`] or [`Flags::ROLLED`] to the loop that `header` heads, if it heads one.
    pub fn hint_unrolling(&mut self, header: Block, hints: Flags) {
        self.nodes[header as Node].unrolling = hints;
    }

    /// The node before the entry, which nothing jumps to.
    pub(crate) fn start(&self) -> Node {
        self.blocks
    }

    pub(crate) fn add(&mut self, assignment: Option<Assignment>, exit: Exit) -> Node {
        self.nodes.push(NodeData { assignment, exit, ..NodeData::default() });
        self.nodes.len() - 1
    }

    pub(crate) fn add_selector(&mut self) -> Selector {
        self.selectors += 1;
        self.selectors - 1
    }

    /// Adds the tests of a switch, and gives the first.
    pub(crate) fn add_tests(
        &mut self,
        selector: Selector,
        default: Node,
        mut cases: Vec<(u64, Node)>,
    ) -> Node {
        cases.sort_by_key(|&(value, _)| value);
        cases.dedup_by_key(|&mut (value, _)| value);
        self.add_sorted_tests(selector, default, &mut cases)
    }

    /// Recurses only as deep as the cases can be halved.
    fn add_sorted_tests(&mut self, selector: Selector, default: Node, cases: &mut [(u64, Node)]) -> Node {
        if cases.chunk_by(|a, b| a.1 == b.1).count() > CASES_IN_A_ROW {
            let (low, high) = cases.split_at_mut(cases.len() / 2);
            let test = Test::Below(selector, high[0].0);
            let [low, high] = [low, high].map(|half| self.add_sorted_tests(selector, default, half));
            return self.add(None, two_way(test, low, high));
        }
        cases.sort_by_key(|&(_, to)| to);
        cases.chunk_by(|a, b| a.1 == b.1).rev().fold(default, |otherwise, group| {
            let first = self.cases.len();
            self.cases.extend(group.iter().map(|&(value, _)| value));
            self.add(None, two_way(Test::Among(selector, first..self.cases.len()), group[0].1, otherwise))
        })
    }

    pub(crate) fn successors(&self, node: Node) -> &[Node] {
        match &self.nodes[node].exit {
            Exit::Leave => &[],
            Exit::Jump(to) => std::slice::from_ref(to),
            Exit::Branch(_, targets) => targets,
        }
    }

    pub(crate) fn successors_mut(&mut self, node: Node) -> &mut [Node] {
        match &mut self.nodes[node].exit {
            Exit::Leave => &mut [],
            Exit::Jump(to) => std::slice::from_mut(to),
            Exit::Branch(_, targets) => targets,
        }
    }

    /// The hinted blocks and then the successors, last first: the order of search that puts them in source order.
    pub(crate) fn edges(&self, node: Node) -> impl Iterator<Item = Node> {
        let NodeData { merge, continuing, .. } = self.nodes[node];
        merge.into_iter().chain(continuing).chain(self.successors(node).iter().rev().copied())
    }

    pub(crate) fn has_hints(&self) -> bool {
        self.nodes.iter().any(|node| node.merge.is_some() || node.continuing.is_some())
    }

    pub(crate) fn retain_hints(&mut self, keep: impl Fn(Node) -> bool) {
        for node in &mut self.nodes {
            node.merge = node.merge.filter(|&to| keep(to));
            node.continuing = node.continuing.filter(|&to| keep(to));
        }
    }

    /// Whether a lane can get to each node.
    pub(crate) fn reachable(&self) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        let mut pending = vec![self.start()];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                pending.extend(self.successors(node));
            }
        }
        reached
    }

    /// The nodes in reverse postorder along [`Self::edges`].
    pub(crate) fn order(&self) -> Vec<Node> {
        let mut seen = vec![false; self.nodes.len()];
        let mut order = Vec::with_capacity(self.nodes.len());
        let mut path = vec![self.start()];
        while let Some(&node) = path.last() {
            match self.edges(node).find(|&to| !seen[to]) {
                Some(to) => {
                    seen[to] = true;
                    path.push(to);
                }
                None => order.extend(path.pop()),
            }
        }
        order.reverse();
        order
    }
}

fn two_way(test: Test, then: Node, otherwise: Node) -> Exit {
    if then == otherwise { Exit::Jump(then) } else { Exit::Branch(test, [then, otherwise]) }
}
