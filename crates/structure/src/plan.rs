//! Lays the placed nodes out as a list of steps.
//!
//! Every piece of code knows the node that comes *next* if it runs off its end. A jump there costs nothing, so
//! most branches become a plain `if`, and `break` is left for the jumps that skip something.

use crate::graph::{Block, Exit, Graph, Node};
use crate::irreducible::make_reducible;
use crate::placement::{Placement, place};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Code(Node),
    Block,
    Loop(Node),
    /// Opens an `if` whose first arm runs where the node's test gives `outcome`.
    If {
        node: Node,
        outcome: bool,
    },
    Else,
    End,
    /// Leaves the open scope at this depth.
    Break(usize),
}

/// Where a block stands among the blocks, in the order that they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub position: u32,
    /// The last position at which the block's values are visible.
    pub last_visible: u32,
}

/// A function's structure.
#[derive(Debug)]
pub struct Plan {
    pub(crate) graph: Graph,
    pub(crate) steps: Vec<Step>,
    spans: Vec<Option<Span>>,
}

impl Plan {
    /// Fails if irreducible cycles lie too deep inside each other.
    pub fn new(mut graph: Graph) -> Result<Self, String> {
        let lay_out = |graph: &Graph| Layout::run(graph, &place(graph)?);
        if graph.has_hints() {
            let reachable = graph.reachable();
            graph.retain_hints(|node| reachable[node]);
        }
        let steps = match lay_out(&graph) {
            Some(steps) => steps,
            None => {
                graph.retain_hints(|_| false);
                make_reducible(&mut graph)?;
                lay_out(&graph).expect("a reducible graph without hints has a layout")
            }
        };
        Ok(Self { spans: spans(&steps, graph.blocks), graph, steps })
    }

    /// `None` for a block that no lane reaches, which is left out.
    pub fn span(&self, block: Block) -> Option<Span> {
        self.spans[block as usize]
    }
}

fn spans(steps: &[Step], blocks: usize) -> Vec<Option<Span>> {
    let mut spans = vec![None; blocks];
    // The blocks whose values are visible, and how many of them each open scope found.
    let (mut visible, mut marks) = (Vec::new(), vec![0]);
    let mut written = 0;
    for &step in steps.iter().chain(&[Step::End]) {
        match step {
            Step::Code(node) if node < blocks => {
                visible.push((node, written));
                written += 1;
            }
            Step::Block | Step::Loop(_) | Step::If { .. } => marks.push(visible.len()),
            Step::Else | Step::End => {
                for (block, position) in visible.drain(marks[marks.len() - 1]..) {
                    spans[block] = Some(Span { position, last_visible: written - 1 });
                }
                marks.pop_if(|_| matches!(step, Step::End));
            }
            Step::Code(_) | Step::Break(_) => {}
        }
    }
    spans
}

#[derive(Clone, Copy)]
enum Task {
    /// A node with all that stands in it or follows it.
    Whole {
        node: Node,
        next: Option<Node>,
    },
    /// The same, inside the node's loop if it has one.
    Body {
        node: Node,
        next: Option<Node>,
    },
    Edge {
        to: Node,
        next: Option<Node>,
    },
    Else,
    /// Closes a scope, and restores the way to the node that it led to.
    End {
        exit: Option<(Node, Option<usize>)>,
    },
}

struct Layout<'a> {
    graph: &'a Graph,
    placements: &'a [Placement],
    steps: Vec<Step>,
    /// What is left to do, last first.
    tasks: Vec<Task>,
    depth: usize,
    /// For each node, the depth of the innermost open scope whose end leads to it.
    scope_before: Vec<Option<usize>>,
    written: Vec<bool>,
}

impl<'a> Layout<'a> {
    /// `None` if a hint has put a node where a jump cannot reach it.
    fn run(graph: &'a Graph, placements: &'a [Placement]) -> Option<Vec<Step>> {
        let mut layout = Self {
            graph,
            placements,
            steps: Vec::new(),
            tasks: vec![Task::Whole { node: graph.start(), next: None }],
            depth: 0,
            scope_before: vec![None; graph.nodes.len()],
            written: vec![false; graph.nodes.len()],
        };
        while let Some(task) = layout.tasks.pop() {
            layout.perform(task)?;
        }
        Some(layout.steps)
    }

    fn perform(&mut self, task: Task) -> Option<()> {
        match task {
            Task::Whole { node, next } if self.placements[node].is_loop => {
                let exit = self.open_followers(&self.placements[node].after_loop, next);
                self.open(Step::Loop(node), exit);
                // Only the loop's own arm may repeat it, so a jump to the header leaves this block.
                self.open(Step::Block, Some(node));
                self.tasks.push(Task::Body { node, next: Some(node) });
            }
            Task::Whole { node, next } | Task::Body { node, next } => self.body(node, next),
            Task::Edge { to, next } if next == Some(to) => {}
            Task::Edge { to, next } if self.stands_here(to) => {
                self.tasks.push(Task::Whole { node: to, next })
            }
            Task::Edge { to, .. } => self.steps.push(Step::Break(self.scope_before[to]?)),
            Task::Else => self.steps.push(Step::Else),
            Task::End { exit } => {
                self.steps.push(Step::End);
                self.depth -= 1;
                if let Some((node, outer)) = exit {
                    self.scope_before[node] = outer;
                }
            }
        }
        Some(())
    }

    /// Whether a node's code goes where the jump to it is.
    fn stands_here(&self, node: Node) -> bool {
        !self.placements[node].is_follower && !self.written[node]
    }

    fn body(&mut self, node: Node, next: Option<Node>) {
        self.written[node] = true;
        self.steps.push(Step::Code(node));
        let followers = &self.placements[node].after_branch;
        let next = self.open_followers(followers, next);
        match self.graph.nodes[node].exit {
            Exit::Branch(_, targets) => self.branch(node, targets, next, !followers.is_empty()),
            _ => {
                if !followers.is_empty() {
                    self.open(Step::Block, next);
                }
                self.tasks.extend(self.graph.successors(node).iter().map(|&to| Task::Edge { to, next }));
            }
        }
    }

    /// With `is_followed`, the `if` is the scope that ends before `next`.
    fn branch(&mut self, node: Node, [then, otherwise]: [Node; 2], next: Option<Node>, is_followed: bool) {
        let breaks = |to: Node| next != Some(to) && !self.stands_here(to);
        let outcome =
            if is_followed || breaks(then) == breaks(otherwise) { next != Some(then) } else { breaks(then) };
        let (first, second) = if outcome { (then, otherwise) } else { (otherwise, then) };
        if breaks(first) && !is_followed {
            self.tasks.push(Task::Edge { to: second, next });
            self.open(Step::If { node, outcome }, None);
        } else {
            self.open(Step::If { node, outcome }, next);
            self.tasks.extend([Task::Edge { to: second, next }, Task::Else]);
        }
        self.tasks.push(Task::Edge { to: first, next });
    }

    /// Schedules the followers, and opens a block before each but the first, whose scope the caller opens.
    /// Gives the node that this scope leads to.
    fn open_followers(&mut self, followers: &[Node], mut next: Option<Node>) -> Option<Node> {
        for (index, &node) in followers.iter().enumerate().rev() {
            self.tasks.push(Task::Whole { node, next });
            next = Some(node);
            if index > 0 {
                self.open(Step::Block, next);
            }
        }
        next
    }

    /// Opens a scope whose end leads to `exit`. It closes after the tasks that are added from now on.
    fn open(&mut self, step: Step, exit: Option<Node>) {
        self.steps.push(step);
        let exit = exit.map(|node| (node, self.scope_before[node].replace(self.depth)));
        self.tasks.push(Task::End { exit });
        self.depth += 1;
    }
}
