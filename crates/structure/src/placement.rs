//! Decides where each node's code goes.
//!
//! A node with one predecessor stands where that jumps to it. Any other *follows* its immediate dominator: a scope
//! around the dominator's branch ends just before it. A node that leaves loops follows the outermost of them.

use smallvec::SmallVec;

use crate::graph::{Graph, Node};
use crate::tree::Tree;

type Nodes = SmallVec<[Node; 2]>;

#[derive(Clone, Default)]
pub(crate) struct Placement {
    pub is_loop: bool,
    pub is_follower: bool,
    /// The followers of the node's branch, in order.
    pub after_branch: Nodes,
    /// The followers of the loop that the node heads, in order.
    pub after_loop: Nodes,
}

#[derive(Clone, Default)]
struct Predecessors {
    /// Those before the node in the order, counting a header that hints at it.
    forward: Nodes,
    backward: Nodes,
}

/// `None` if the graph is irreducible.
pub(crate) fn place(graph: &Graph) -> Option<Vec<Placement>> {
    let order = graph.order();
    let predecessors = predecessors(graph, &order);
    let dominators = dominators(&order, &predecessors)?;
    let loops = loops(&order, &predecessors);
    let hinted = graph.has_hints();
    let mut placements = vec![Placement::default(); graph.nodes.len()];
    for &node in &order[1..] {
        let dominator = dominators.parent(node);
        let dominator_loop = if placements[dominator].is_loop { dominator } else { loops.parent(dominator) };
        let left_loop = if hinted {
            Some(dominator)
                .filter(|&header| placements[header].is_loop && graph.nodes[header].merge == Some(node))
        } else {
            (dominator_loop != loops.parent(node)).then(|| loops.ancestor(dominator_loop, loops.depth(node)))
        };
        let joins = predecessors[node].forward.len() > 1;
        match left_loop {
            Some(header) => placements[header].after_loop.push(node),
            None if joins => placements[dominator].after_branch.push(node),
            None => {}
        }
        placements[node].is_follower = joins || left_loop.is_some();
        placements[node].is_loop = !predecessors[node].backward.is_empty();
    }
    Some(placements)
}

fn predecessors(graph: &Graph, order: &[Node]) -> Vec<Predecessors> {
    let mut predecessors = vec![Predecessors::default(); graph.nodes.len()];
    let mut passed = vec![false; graph.nodes.len()];
    for &from in order {
        passed[from] = true;
        for to in graph.edges(from) {
            let Predecessors { forward, backward } = &mut predecessors[to];
            if passed[to] { backward } else { forward }.push(from);
        }
    }
    predecessors
}

/// One pass is enough, since in a reducible graph every backward edge goes to a dominator.
fn dominators(order: &[Node], predecessors: &[Predecessors]) -> Option<Tree> {
    let mut tree = Tree::new(predecessors.len(), order[0]);
    for &node in &order[1..] {
        let parent = predecessors[node].forward.iter().copied().reduce(|a, b| tree.common_ancestor(a, b))?;
        tree.attach(node, parent);
    }
    let is_natural =
        |&header: &Node| predecessors[header].backward.iter().all(|&from| tree.contains(header, from));
    order.iter().all(is_natural).then_some(tree)
}

/// The tree in which a node's parent is the header of the innermost other loop around it, or else the start.
fn loops(order: &[Node], predecessors: &[Predecessors]) -> Tree {
    let mut headers = vec![order[0]; predecessors.len()];
    // A union-find forest that leads from a node to the outermost header found around it so far.
    let mut outermost: Vec<Node> = (0..predecessors.len()).collect();
    let mut pending = Vec::new();
    for &header in order.iter().rev() {
        pending.extend_from_slice(&predecessors[header].backward);
        while let Some(mut node) = pending.pop() {
            while outermost[node] != node {
                outermost[node] = outermost[outermost[node]];
                node = outermost[node];
            }
            if node != header {
                (headers[node], outermost[node]) = (header, header);
                pending.extend_from_slice(&predecessors[node].forward);
            }
        }
    }
    let mut tree = Tree::new(predecessors.len(), order[0]);
    order[1..].iter().for_each(|&node| tree.attach(node, headers[node]));
    tree
}
