//! Walks a lowered IR function, making the blocks, edges and phis, and leaves the instructions to a [`Selector`].

use rustc_hash::FxHashMap;
use treepie_ir::{self as ir, Function, Location};
use treepie_opt::Divergence;

use crate::{Block, Inst, Machine, Op, Operand, Program};

/// Chooses a machine's instructions. Each method appends what it needs to the program's last block.
pub trait Selector {
    type Machine: Machine;

    fn program(&mut self) -> &mut Program<Self::Machine>;

    /// A block has begun, inside this many loops. Only the IR's values may be carried over from earlier blocks.
    fn begin_block(&mut self, loop_depth: u32);

    /// Selects anything but control flow and phis.
    fn instruction(&mut self, inst: ir::Value);

    /// The flag that an `if` branches on.
    fn condition(&mut self, condition: ir::Value) -> Operand;

    /// New values to carry a phi across edges. They are not flags unless the phi is uniform.
    fn phi_carrier(&mut self, phi: ir::Value) -> Operand;

    /// `value` as a part of `carrier`: an immediate, or a scalar of the same file with no modifier.
    fn phi_source(&mut self, value: ir::Value, carrier: Operand, part: usize) -> Operand;

    /// A phi has arrived in its carrier.
    fn define_phi(&mut self, phi: ir::Value, carrier: Operand);

    /// The current block returns these values from the function.
    fn return_values(&mut self, _values: &[ir::Value]) {}
}

/// Selects a whole function. The program's last block is then the one that returns.
pub fn select(function: &Function, divergence: &Divergence, selector: &mut impl Selector) {
    let scopes = ir::Scopes::new(function);
    let mut walk = Walk { function, selector, open: FxHashMap::default(), loop_depth: 0 };
    for inst in function.insts() {
        let (args, location) = (function.args(inst), function[inst].location);
        match function[inst].op {
            ir::Op::Phi | ir::Op::Nop => {}
            op @ (ir::Op::Entry | ir::Op::Block | ir::Op::If | ir::Op::Loop) => {
                let results = walk.carriers(scopes.end(inst));
                let mut scope =
                    Scope { start: walk.current(), carried: Vec::new(), results, exits: Vec::new() };
                if op == ir::Op::If {
                    let flag = walk.selector.condition(args[0]);
                    walk.selector.program().push(Inst::new(Op::Branch, &[], &[flag], location));
                    walk.leave(divergence.is_divergent_jump(inst));
                    walk.begin_block(&[scope.start], &[]);
                } else if op == ir::Op::Loop {
                    scope.carried = walk.carriers(inst);
                    walk.pass(args, &scope.carried, location);
                    walk.loop_depth += 1;
                    walk.begin_block(&[scope.start], &scope.carried);
                    scope.start = walk.current();
                }
                walk.open.insert(inst, scope);
            }
            ir::Op::Else => {
                let branch = walk.open[&scopes.parent(inst)].start;
                walk.begin_block(&[branch], &[]);
            }
            ir::Op::Break | ir::Op::Continue | ir::Op::Unreachable => {
                walk.jump(
                    inst,
                    function[inst].op == ir::Op::Break && divergence.is_divergent_jump(inst),
                    &scopes,
                );
            }
            ir::Op::End => walk.end(scopes.parent(inst)),
            _ => walk.selector.instruction(inst),
        }
    }
}

type Carriers = Vec<(ir::Value, Operand)>;

struct Scope {
    /// The block that branches, or a loop's header.
    start: usize,
    carried: Carriers,
    results: Carriers,
    /// The blocks that leave the scope.
    exits: Vec<usize>,
}

struct Walk<'a, S> {
    function: &'a Function,
    selector: &'a mut S,
    open: FxHashMap<ir::Value, Scope>,
    loop_depth: u32,
}

impl<S: Selector> Walk<'_, S> {
    fn current(&mut self) -> usize {
        self.selector.program().blocks.len() - 1
    }

    fn carriers(&mut self, marker: ir::Value) -> Carriers {
        self.function.phis(marker).map(|phi| (phi, self.selector.phi_carrier(phi))).collect()
    }

    fn leave(&mut self, divergent: bool) -> usize {
        let block = self.current();
        self.selector.program().blocks[block].divergent = divergent;
        block
    }

    fn begin_block(&mut self, predecessors: &[usize], phis: &[(ir::Value, Operand)]) {
        let program = self.selector.program();
        let block = program.blocks.len();
        program.blocks.push(Block::default());
        predecessors.iter().for_each(|&from| program.blocks[from].successors.push(block));
        for (phi, carrier) in phis {
            for part in 0..carrier.len() {
                let value = program.values.part(carrier, part);
                program.push(Inst::new(Op::PhiDst, &[value.into()], &[], self.function[*phi].location));
            }
        }
        self.selector.begin_block(self.loop_depth);
        phis.iter().for_each(|&(phi, carrier)| self.selector.define_phi(phi, carrier));
    }

    /// Each defined part of `values`, with the part of a carrier that it goes to.
    fn sources(
        &mut self,
        values: &[ir::Value],
        phis: &[(ir::Value, Operand)],
    ) -> Vec<(crate::Value, Operand)> {
        let mut sources = Vec::new();
        for (&value, &(_, carrier)) in
            values.iter().zip(phis).filter(|&(&v, _)| !self.function.is_undefined(v))
        {
            for part in 0..carrier.len() {
                let source = self.selector.phi_source(value, carrier, part);
                sources.push((self.selector.program().values.part(&carrier, part), source));
            }
        }
        sources
    }

    fn pass(&mut self, values: &[ir::Value], phis: &[(ir::Value, Operand)], location: Location) {
        for (phi, source) in self.sources(values, phis) {
            self.selector.program().push(Inst::new(Op::PhiSrc(phi), &[], &[source], location));
        }
    }

    fn jump(&mut self, inst: ir::Value, divergent: bool, scopes: &ir::Scopes) {
        let function = self.function;
        // No lane reaches an `unreachable`, so it may as well return.
        let target = function.target(inst).unwrap_or(ir::Value::ENTRY);
        let mut scope = self.open.remove(&target).expect("a jump names an open scope");
        let (args, location) = (function.args(inst), function[inst].location);
        if target == ir::Value::ENTRY && !args.is_empty() {
            self.selector.return_values(args);
        }
        let only_way_out = scope.exits.is_empty() && scopes.end(target).index() == inst.index() + 1;
        if function[inst].op == ir::Op::Continue {
            self.pass(args, &scope.carried, location);
            let latch = self.current();
            self.selector.program().blocks[latch].successors.push(scope.start);
        } else if only_way_out && scope.results.is_empty() && function[target].op != ir::Op::Loop {
            // The block simply goes on, which gives the scheduler more to work with.
            return;
        } else {
            self.pass(args, &scope.results, location);
            scope.exits.push(self.leave(divergent));
        }
        self.open.insert(target, scope);
    }

    fn end(&mut self, marker: ir::Value) {
        self.loop_depth -= u32::from(self.function[marker].op == ir::Op::Loop);
        if let Some(scope) = self.open.remove(&marker) {
            self.begin_block(&scope.exits, &scope.results);
        }
    }
}
