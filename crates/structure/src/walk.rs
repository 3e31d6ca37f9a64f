//! Writes a plan's scopes and jumps through a builder, pausing for each block's code.

use treepie_ir::{Builder, Label, LocalId, Op, Value};

use crate::graph::{Assignment, Block, Exit, Node, Selector, Test};
use crate::plan::{Plan, Step};

pub struct Walk<'a> {
    plan: &'a Plan,
    steps: std::slice::Iter<'a, Step>,
    open: Vec<Label>,
    selectors: Vec<Option<LocalId>>,
    /// The block whose code the reader is writing.
    current: Option<Node>,
}

impl Plan {
    pub fn walk(&self) -> Walk<'_> {
        let selectors = vec![None; self.graph.selectors];
        Walk { plan: self, steps: self.steps.iter(), open: Vec::new(), selectors, current: None }
    }
}

impl Walk<'_> {
    /// Writes the structure up to the next block, and gives that block for the caller to write.
    ///
    /// If the block before ended in a branch, `chooser` is its boolean condition; if in a switch, its integer.
    pub fn next(&mut self, b: &mut Builder, chooser: Option<Value>) -> Option<Block> {
        let graph = &self.plan.graph;
        let given = || chooser.expect("a block that branches gives the value that chooses");
        if let Some(Assignment::Given(selector)) =
            self.current.take().and_then(|node| graph.nodes[node].assignment)
        {
            self.assign(b, selector, given());
        }
        loop {
            match *self.steps.next()? {
                Step::Code(node) if node < graph.blocks => {
                    self.current = Some(node);
                    return Some(node as Block);
                }
                Step::Code(node) => {
                    if let Some(Assignment::Number(selector, number)) = graph.nodes[node].assignment {
                        let number = b.u32(number);
                        self.assign(b, selector, number);
                    }
                }
                Step::Block => self.open.push(b.begin_block()),
                Step::Loop(header) => {
                    self.open.push(b.begin_loop(&[]).0);
                    b.hint_loop(graph.nodes[header].unrolling);
                }
                Step::If { node, outcome } => {
                    let holds = self.test(b, node).unwrap_or_else(given);
                    let condition = if outcome { holds } else { b.not(holds) };
                    self.open.push(b.begin_if(condition));
                }
                Step::Else => b.begin_else(),
                Step::End => {
                    b.end();
                    self.open.pop();
                }
                Step::Break(depth) => b.break_to(self.open[depth], &[]),
            }
        }
    }

    fn assign(&mut self, b: &mut Builder, selector: Selector, value: Value) {
        let local = *self.selectors[selector].get_or_insert_with(|| b.add_local(b.ty(value)));
        b.set(local, value);
    }

    /// The outcome of a node's test of a selector. A block's own condition gives `None`.
    fn test(&self, b: &mut Builder, node: Node) -> Option<Value> {
        let graph = &self.plan.graph;
        let (op, selector, values) = match &graph.nodes[node].exit {
            Exit::Branch(Test::Among(selector, cases), _) => (Op::Ieq, selector, &graph.cases[cases.clone()]),
            Exit::Branch(Test::Below(selector, bound), _) => (Op::Ult, selector, std::slice::from_ref(bound)),
            _ => return None,
        };
        let selected = b.get(self.selectors[*selector].expect("a selector is assigned before it is tested"));
        values.iter().fold(None, |any, &value| {
            let this = b.alu_imm(op, selected, value);
            Some(any.map_or(this, |any| b.or(any, this)))
        })
    }
}
