//! Lays a function and its callees out as one list of steps over scalar slots.
//!
//! No function is recursive, so every value, local and variable has one fixed place.

use std::iter::zip;

use rustc_hash::FxHashMap;

use super::matrix::Product;
use crate::{Access, AtomicOp, Attr, Eval, Function, FunctionId, GlobalId, Location, Module, Op, Scopes};
use crate::{Space, Swizzle, SystemValue, Type, Value, mask};

/// The place of one component of a value. Those of a vector are consecutive.
pub(super) type Slot = usize;

/// What an undefined value holds: not zero, so that relying on one shows.
pub(super) const UNDEFINED: u64 = 0xcdcd_cdcd_cdcd_cdcd;

#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub base: Slot,
    pub offset: Slot,
    pub access: Access,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Copy {
        to: Slot,
        from: Slot,
    },
    Alu {
        to: Slot,
        from: [Slot; Op::MAX_ALU_INPUTS],
        eval: Eval,
    },
    Argument {
        to: Slot,
        index: usize,
        offset: usize,
        bytes: usize,
    },
    System {
        to: Slot,
        value: SystemValue,
        dimension: usize,
    },
    /// One of the opcodes that take a pointer from, to or about the generic space.
    Pointer {
        to: Slot,
        from: Slot,
        space: Space,
    },
    Load {
        to: Slot,
        place: Place,
    },
    Store {
        from: Slot,
        place: Place,
    },
    Atomic {
        to: Slot,
        from: Slot,
        expected: Option<Slot>,
        op: AtomicOp,
        eval: Eval,
        place: Place,
    },
    Fence,
    Barrier,
    Matrix(Product),
    /// One of the opcodes that read other lanes.
    Across {
        to: Slot,
        from: [Slot; 2],
        eval: Eval,
    },
    /// Opens a scope. The lanes where the condition fails wait for its second arm.
    Open {
        condition: Option<Slot>,
        arm_end: usize,
    },
    Else {
        arm_end: usize,
    },
    End,
    /// Leaves this many scopes besides the innermost.
    Break {
        outer: usize,
    },
    Continue {
        head: usize,
    },
    Trap,
    Call {
        function: usize,
    },
    Return,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub action: Action,
    pub op: Op,
    pub location: Location,
}

/// How a function is called.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    id: FunctionId,
    pub first_step: usize,
    pub parameters: Vec<Slot>,
    pub results: Vec<Slot>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Code {
    pub steps: Vec<Step>,
    /// The first is that of the function that runs.
    pub frames: Vec<Frame>,
    pub slot_count: usize,
    pub constants: Vec<(Slot, u64)>,
    /// The slots that start undefined.
    pub undefined: Vec<Slot>,
    pub shared_bytes: u32,
    pub private_bytes: u32,
}

impl Code {
    /// `address_of` places the constant and global variables.
    pub fn new(module: &Module, root: FunctionId, address_of: &dyn Fn(GlobalId) -> u64) -> Self {
        let (frames, shared) = Default::default();
        let mut layout = Layout { code: Self::default(), module, address_of, frames, shared };
        layout.frame(root);
        let mut next = 0;
        while let Some(frame) = layout.code.frames.get_mut(next) {
            frame.first_step = layout.code.steps.len();
            let frame = frame.clone();
            Body::new(&mut layout, &module[frame.id], &frame).lay_out();
            next += 1;
        }
        layout.code
    }

    fn slots(&mut self, count: u32) -> Slot {
        self.slot_count += count as usize;
        self.slot_count - count as usize
    }

    fn slots_for(&mut self, types: impl Iterator<Item = Type>) -> Vec<Slot> {
        let count = types.map(Type::components).sum();
        (self.slots(count)..self.slot_count).collect()
    }

    fn constant(&mut self, ty: Type, bits: Option<u64>) -> Slot {
        let first = self.slots(ty.components());
        self.undefined.extend((first..self.slot_count).filter(|_| bits.is_none()));
        let bits = bits.unwrap_or(UNDEFINED);
        self.constants.extend((first..self.slot_count).map(|slot| (slot, bits & mask(ty.bits().max(1)))));
        first
    }
}

/// Takes `size` bytes at the end of a memory of `used` bytes. A memory too large is refused at launch.
fn reserve(used: &mut u32, size: u32, align: u32) -> u64 {
    let start = used.checked_next_multiple_of(align.max(1)).unwrap_or(u32::MAX);
    *used = start.saturating_add(size);
    start.into()
}

struct Layout<'a> {
    code: Code,
    module: &'a Module,
    address_of: &'a dyn Fn(GlobalId) -> u64,
    frames: FxHashMap<FunctionId, usize>,
    shared: FxHashMap<GlobalId, u64>,
}

impl Layout<'_> {
    fn frame(&mut self, id: FunctionId) -> usize {
        let (code, function) = (&mut self.code, &self.module[id]);
        *self.frames.entry(id).or_insert_with(|| {
            let parameters = code.slots_for(function.parameters().map(|parameter| function.ty(parameter)));
            let results = code.slots_for(function.results.iter().copied());
            code.frames.push(Frame { id, first_step: 0, parameters, results });
            code.frames.len() - 1
        })
    }

    fn global_address(&mut self, id: GlobalId) -> u64 {
        let global = &self.module[id];
        if global.space != Space::Shared {
            return (self.address_of)(id);
        }
        *self
            .shared
            .entry(id)
            .or_insert_with(|| reserve(&mut self.code.shared_bytes, global.size, global.align))
    }
}

struct OpenScope {
    marker: Value,
    /// The step that opened the current arm.
    arm: usize,
}

/// The layout of one function.
struct Body<'a, 'b> {
    layout: &'a mut Layout<'b>,
    function: &'a Function,
    frame: &'a Frame,
    scopes: Scopes,
    values: Vec<Slot>,
    constants: Vec<Slot>,
    locals: Vec<Slot>,
    variables: Vec<u64>,
    open: Vec<OpenScope>,
    inst: Value,
}

impl<'a, 'b> Body<'a, 'b> {
    fn new(layout: &'a mut Layout<'b>, function: &'a Function, frame: &'a Frame) -> Self {
        let code = &mut layout.code;
        let values = function.insts().map(|inst| code.slots(function.ty(inst).components())).collect();
        let constants = function.constants().iter();
        let constants = constants.map(|known| code.constant(known.ty, known.bits)).collect();
        let locals = function.locals.iter().map(|&ty| code.constant(ty, None)).collect();
        let variables = function.variables.iter();
        let variables = variables.map(|it| reserve(&mut code.private_bytes, it.size, it.align)).collect();
        let (scopes, open, inst) = (Scopes::new(function), Vec::new(), Value::ENTRY);
        Self { layout, function, frame, scopes, values, constants, locals, variables, open, inst }
    }

    fn lay_out(mut self) {
        for inst in self.function.insts() {
            self.inst = inst;
            match self.function[inst].op {
                Op::Phi | Op::Nop => {}
                op if op.is_alu() => self.alu(),
                op if op.opens_scope() || op.ends_arm() || matches!(op, Op::Else | Op::End | Op::Call) => {
                    self.control(op);
                }
                op => self.other(op),
            }
        }
        self.push(Action::Return);
    }

    fn slot(&self, value: Value) -> Slot {
        (if value.is_constant() { &self.constants } else { &self.values })[value.index()]
    }

    /// The slots of all the components of some values.
    fn slots(&self, values: impl IntoIterator<Item = Value>) -> Vec<Slot> {
        let of = |value| (self.slot(value)..).take(self.function.ty(value).components() as usize);
        values.into_iter().flat_map(of).collect()
    }

    fn operands(&self) -> Vec<Slot> {
        self.slots(self.function.args(self.inst).iter().copied())
    }

    fn phis(&self, marker: Value) -> Vec<Slot> {
        self.slots(self.function.phis(marker))
    }

    fn push(&mut self, action: Action) {
        let inst = &self.function[self.inst];
        self.layout.code.steps.push(Step { action, op: inst.op, location: inst.location });
    }

    fn copy(&mut self, to: impl IntoIterator<Item = Slot>, from: impl IntoIterator<Item = Slot>) {
        zip(to, from).for_each(|(to, from)| self.push(Action::Copy { to, from }));
    }

    fn eval(&self, sizing: Value) -> Eval {
        let function = self.function;
        let (bits, result_bits) = (function.ty(sizing).bits(), function.ty(self.inst).bits());
        Eval { bits, result_bits, mode: function.float_mode, attr: function.attr(self.inst) }
    }

    fn alu(&mut self) {
        let (function, inst) = (self.function, self.inst);
        let args = function.args(inst);
        let eval = self.eval(args[function[inst].op.sizing_input()]);
        let swizzles = function.swizzles(inst).unwrap_or([Swizzle::IDENTITY; Op::MAX_ALU_INPUTS]);
        for component in 0..function.ty(inst).components() {
            let to = self.slot(inst) + component as usize;
            let operand = |at: usize| {
                args.get(at).map_or(to, |&arg| self.slot(arg) + swizzles[at].get(component) as usize)
            };
            self.push(Action::Alu { to, from: std::array::from_fn(operand), eval });
        }
    }

    fn other(&mut self, op: Op) {
        let (function, inst) = (self.function, self.inst);
        let (to, ty, args) = (self.slot(inst), function.ty(inst), function.args(inst));
        let arg = |at: usize| self.slot(args[at]);
        let place = |access, ty| Place { base: arg(0), offset: arg(1), access, ty };
        let atomic = |op, access, expected| {
            let (from, eval) = (arg(args.len() - 1), self.eval(inst));
            Action::Atomic { to, from, expected, op, eval, place: place(access, ty) }
        };
        let action = match (op, function.attr(inst)) {
            (Op::Vec, _) => return self.copy(to.., self.operands()),
            (_, Attr::Component(at)) => Action::Copy { to, from: arg(0) + at as usize },
            (Op::Get, Attr::Local(local)) => {
                return self.copy(self.slots([inst]), self.locals[local.index()]..);
            }
            (_, Attr::Local(local)) => return self.copy(self.locals[local.index()].., self.operands()),
            (_, Attr::Global(global)) => {
                let address = self.layout.global_address(global);
                return self.layout.code.constants.push((to, address));
            }
            (_, Attr::Variable(id)) => {
                return self.layout.code.constants.push((to, self.variables[id.index()]));
            }
            (_, Attr::Argument { index, offset }) => Action::Argument {
                to,
                index: index as usize,
                offset: offset as usize,
                bytes: ty.bytes() as usize,
            },
            (_, Attr::System(value, dimension)) => {
                Action::System { to, value, dimension: dimension as usize }
            }
            (_, Attr::Space(space)) => Action::Pointer { to, from: arg(0), space },
            (Op::Load, Attr::Access(access)) => Action::Load { to, place: place(access, ty) },
            (Op::Store, Attr::Access(access)) => {
                Action::Store { from: arg(2), place: place(access, function.ty(args[2])) }
            }
            (Op::CompareSwap, Attr::Access(access)) => atomic(AtomicOp::Exchange, access, Some(arg(2))),
            (_, Attr::Atomic(op, access)) => atomic(op, access, None),
            (_, Attr::Factors(left, right)) => Action::Matrix(Product {
                to,
                from: [0, 1, 2].map(arg),
                factors: [left, right],
                components: ty.components() as usize,
            }),
            (Op::Fence, _) => Action::Fence,
            (Op::Barrier, _) => Action::Barrier,
            (Op::Ballot | Op::ReadFirst | Op::Shuffle, _) | (_, Attr::Reduction { .. }) => {
                Action::Across { to, from: [arg(0), arg(args.len() - 1)], eval: self.eval(args[0]) }
            }
            _ => unreachable!("the interpreter has no meaning for `{}`", op.name()),
        };
        self.push(action);
    }

    fn control(&mut self, op: Op) {
        let (function, inst) = (self.function, self.inst);
        let here = self.layout.code.steps.len();
        match (op, function.attr(inst)) {
            (Op::Else | Op::End, _) => {
                let scope = self.open.pop().expect("the validator checks that markers nest");
                if let Action::Open { arm_end, .. } | Action::Else { arm_end } =
                    &mut self.layout.code.steps[scope.arm].action
                {
                    *arm_end = here;
                }
                self.open.extend((op == Op::Else).then_some(OpenScope { arm: here, ..scope }));
                self.push(if op == Op::Else { Action::Else { arm_end: 0 } } else { Action::End });
            }
            (Op::Break, Attr::Scope(scope)) => {
                let results = match scope {
                    Value::ENTRY => self.frame.results.clone(),
                    _ => self.phis(self.scopes.end(scope)),
                };
                self.copy(results, self.operands());
                self.push(Action::Break { outer: self.open.len() - 1 - self.depth(scope) });
            }
            (Op::Continue, Attr::Scope(scope)) => {
                // A carried value may be another's operand, so all are read before any is written.
                let operands = self.operands();
                let spare = self.layout.code.slots(operands.len() as u32);
                self.copy(spare.., operands);
                self.copy(self.phis(scope), spare..);
                self.push(Action::Continue { head: self.open[self.depth(scope)].arm + 1 });
            }
            (Op::Unreachable, _) => self.push(Action::Trap),
            (_, Attr::Function(callee)) => {
                let function = self.layout.frame(callee);
                let Frame { parameters, results, .. } = self.layout.code.frames[function].clone();
                self.copy(parameters, self.operands());
                self.push(Action::Call { function });
                self.copy(self.phis(inst), results);
            }
            _ => {
                match op {
                    Op::Entry => self.copy(self.phis(inst), self.frame.parameters.clone()),
                    Op::Loop => self.copy(self.phis(inst), self.operands()),
                    _ => {}
                }
                self.open.push(OpenScope { marker: inst, arm: self.layout.code.steps.len() });
                let condition = (op == Op::If).then(|| self.slot(function.args(inst)[0]));
                self.push(Action::Open { condition, arm_end: 0 });
            }
        }
    }

    fn depth(&self, scope: Value) -> usize {
        self.open.partition_point(|open| open.marker < scope)
    }
}
