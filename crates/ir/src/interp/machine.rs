//! Runs the steps of one subgroup.

use treepie_float::Approximation;
use treepie_launch::{Counters, FaultKind, Grid, Group, Memory, Options, SharedMemory};

use super::access::{View, convert_pointer, little_endian};
use super::code::{Action, Code, Place, Step, UNDEFINED};
use super::lanes::{Registers, lanes};
use super::undefined::Undefined;
use crate::{Eval, Format, Op, SystemValue, mask};

/// The accesses that could be polling memory after which a subgroup lets the others run.
const POLLS_PER_TURN: u32 = 256;

/// What the subgroups of a work-group have in common.
pub(super) struct Context<'a> {
    pub code: &'a Code,
    pub memory: &'a Memory,
    pub arguments: &'a [Vec<u8>],
    pub options: Options,
    pub grid: Grid,
    pub group: Group,
    pub subgroup_size: u32,
    pub printf_buffer: u64,
    pub shared: SharedMemory,
    pub counters: Counters,
    /// The group's first read past the end of a buffer.
    pub owed: Option<(FaultKind, Site)>,
}

#[derive(Clone, Copy)]
pub(super) struct Site {
    pub step: usize,
    pub subgroup: u32,
    pub lane: usize,
}

/// Why a subgroup stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    Finished,
    Barrier,
    /// It may be waiting for another subgroup's store.
    Yielded,
}

struct Scope {
    /// The lanes that have left the scope and wait at its end.
    left: u64,
    /// The lanes that wait for the second arm.
    waiting: u64,
    arm_end: usize,
}

pub(super) struct Subgroup {
    id: u32,
    pub registers: Registers,
    private: Vec<u8>,
    undefined: Option<Undefined>,
    next: usize,
    active: u64,
    scopes: Vec<Scope>,
    returns: Vec<usize>,
    /// A fence has run, so the next atomic publishes earlier accesses.
    fenced: bool,
    polls: u32,
    lane: usize,
}

impl Subgroup {
    pub fn new(code: &Code, width: u32) -> Self {
        Self {
            undefined: None,
            id: 0,
            registers: Registers::new(code, width as usize),
            private: vec![UNDEFINED as u8; code.private_bytes as usize * width as usize],
            next: 0,
            active: 0,
            scopes: Vec::new(),
            returns: Vec::new(),
            fenced: false,
            polls: 0,
            lane: 0,
        }
    }

    pub fn start(&mut self, context: &Context, id: u32, lane_count: u32) {
        (self.id, self.active, self.next, self.fenced, self.polls) = (id, mask(lane_count), 0, false, 0);
        self.private.fill(UNDEFINED as u8);
        self.undefined = context.options.check_undefined.then(|| Undefined::initial(context.code));
        self.scopes.clear();
        self.returns.clear();
    }

    /// The step that ran last, and the lane to blame if it faulted.
    pub fn site(&self) -> Site {
        Site { step: self.next - 1, subgroup: self.id, lane: self.lane }
    }

    pub fn run(&mut self, context: &mut Context) -> Result<Pause, FaultKind> {
        loop {
            let step = &context.code.steps[self.next];
            self.next += 1;
            self.lane = if self.active == 0 { 0 } else { self.active.trailing_zeros() as usize };
            context.counters.executed_instructions += u64::from(!matches!(step.action, Action::Copy { .. }));
            if context.counters.executed_instructions > context.options.step_limit {
                return Err(FaultKind::StepLimit(context.options.step_limit));
            }
            let active = self.active;
            if let Some((lane, used)) =
                self.undefined.as_ref().and_then(|it| it.misuse(step, &self.registers, active))
            {
                self.lane = lane;
                return Err(FaultKind::Undefined(used));
            }
            if let Some(pause) = self.step(step, context)? {
                return Ok(pause);
            }
            if context.owed.is_some() {
                self.undefined.get_or_insert_with(|| Undefined::none(context.code));
            }
            if let Some(undefined) = &mut self.undefined {
                undefined.follow(step, &self.registers, active, context)?;
            }
        }
    }

    fn step(&mut self, step: &Step, context: &mut Context) -> Result<Option<Pause>, FaultKind> {
        let (op, active, registers) = (step.op, self.active, &mut self.registers);
        match step.action {
            Action::Copy { to, from } => registers.fill(to, active, |values, lane| values.get(from, lane)),
            Action::Alu { to, from: [a, b, c], ref eval } => {
                match context.options.disturb_math.zip(approximation(op)) {
                    Some((seed, function)) => registers.fill(to, active, |values, lane| {
                        disturbed(op, function, eval, values.get(a, lane), seed)
                    }),
                    None => registers.fill(to, active, |values, lane| {
                        op.evaluate(eval, [values.get(a, lane), values.get(b, lane), values.get(c, lane)])
                    }),
                }
            }
            Action::Argument { to, index, offset, bytes } => {
                let bits = little_endian(&context.arguments[index][offset..][..bytes]);
                registers.fill(to, active, |_, _| bits);
            }
            Action::System { to, value, dimension } => {
                registers.fill(to, active, |_, lane| context.system(value, dimension, self.id, lane as u32));
            }
            Action::Pointer { to, from, space } => {
                registers.fill(to, active, |values, lane| convert_pointer(op, space, values.get(from, lane)));
            }
            Action::Matrix(ref product) => {
                for at in 0..product.components {
                    registers.fill(product.to + at, active, |values, lane| product.result(values, at, lane));
                }
            }
            Action::Across { to, from, ref eval } => {
                registers.fill(to, active, |values, lane| values.across(op, eval, from, active, lane));
            }
            Action::Load { to, ref place } => self.access(context, place, |view| view.load(to, place))?,
            Action::Store { from, ref place } => {
                self.access(context, place, |view| view.store(from, place))?
            }
            Action::Atomic { to, from, expected, op, ref eval, ref place } => {
                self.publish(context, place);
                self.access(context, place, |view| {
                    let value = view.registers.get(from, view.lane);
                    let expected = expected.map(|slot| view.registers.get(slot, view.lane));
                    view.atomic(to, place, &|old| match op.alu() {
                        Some(op) => op.evaluate(eval, [old, value, 0]),
                        None if expected.is_some_and(|expected| expected != old) => old,
                        None => value,
                    })
                })?;
            }
            Action::Fence => self.fenced = true,
            Action::Barrier => return Ok(Some(Pause::Barrier)),
            Action::Open { condition, arm_end } => {
                let taken = condition.map_or(active, |condition| registers.ballot(condition, active));
                self.scopes.push(Scope { left: 0, waiting: active & !taken, arm_end });
                self.go_on_with(taken);
            }
            Action::Else { arm_end } => {
                let scope = self.scopes.last_mut().expect("an `else` is in a scope");
                scope.arm_end = arm_end;
                let waiting = scope.waiting;
                self.go_on_with(waiting);
            }
            Action::End => {
                let scope = self.scopes.pop().expect("an `end` is in a scope");
                self.go_on_with(scope.left);
            }
            Action::Break { outer } => {
                let depth = self.scopes.len() - 1 - outer;
                self.scopes[depth].left |= active;
                self.go_on_with(0);
            }
            Action::Continue { head } => {
                self.next = head;
                if self.polls >= POLLS_PER_TURN {
                    self.polls = 0;
                    return Ok(Some(Pause::Yielded));
                }
            }
            Action::Trap => return Err(FaultKind::Trap),
            Action::Call { function } => {
                self.returns.push(self.next);
                self.next = context.code.frames[function].first_step;
            }
            Action::Return => match self.returns.pop() {
                Some(next) => self.next = next,
                None => return Ok(Some(Pause::Finished)),
            },
        }
        Ok(None)
    }

    /// Makes these the active lanes. With none, the rest of the arm is skipped.
    fn go_on_with(&mut self, active: u64) {
        self.active = active;
        if let Some(scope) = self.scopes.last().filter(|_| active == 0) {
            self.next = scope.arm_end;
        }
    }

    /// Tells the race detector if an atomic access releases the earlier ones.
    fn publish(&mut self, context: &mut Context, place: &Place) {
        if std::mem::take(&mut self.fenced) || place.access.order.releases() {
            context.shared.release(self.id);
        }
    }

    fn access(
        &mut self,
        context: &mut Context,
        place: &Place,
        each_lane: impl Fn(&mut View) -> Result<(), FaultKind>,
    ) -> Result<(), FaultKind> {
        context.counters.memory_messages += 1;
        if !place.access.is_plain() {
            self.polls = self.polls.saturating_add(1);
            self.publish(context, place);
        }
        let size = context.code.private_bytes as usize;
        for lane in lanes(self.active) {
            self.lane = lane;
            let mut view = View {
                global: context.memory,
                shared: &mut context.shared,
                private: &mut self.private[lane * size..][..size],
                registers: &mut self.registers,
                subgroup: self.id,
                lane,
                overhang: None,
            };
            each_lane(&mut view)?;
            if let Some(fault) = view.overhang {
                context.shared.follow_undefined();
                context.owed.get_or_insert((fault, self.site()));
            }
        }
        Ok(())
    }
}

impl Context<'_> {
    fn system(&self, value: SystemValue, dimension: usize, subgroup: u32, lane: u32) -> u64 {
        let (grid, group) = (&self.grid, &self.group);
        let bits = match value {
            SystemValue::LocalId => group.local_id(subgroup * self.subgroup_size + lane)[dimension].into(),
            SystemValue::GroupId => group.id[dimension].into(),
            SystemValue::LocalSize => group.size[dimension].into(),
            SystemValue::EnqueuedLocalSize => grid.local[dimension].into(),
            SystemValue::GroupCount => grid.group_counts()[dimension],
            SystemValue::GlobalSize => grid.global[dimension],
            SystemValue::GlobalOffset => grid.offset[dimension],
            SystemValue::Dimensions => grid.dimensions.into(),
            SystemValue::Lane => lane.into(),
            SystemValue::SubgroupId => subgroup.into(),
            SystemValue::SubgroupSize => self.subgroup_size.into(),
            SystemValue::PrintfBuffer => self.printf_buffer,
            SystemValue::SharedTag | SystemValue::PrivateTag => value.own_tag().unwrap_or(0).into(),
        };
        bits & mask(value.ty().bits())
    }
}

fn approximation(op: Op) -> Option<Approximation> {
    Some(match op {
        Op::NativeRcp => Approximation::Rcp,
        Op::NativeSqrt => Approximation::Sqrt,
        Op::NativeRsqrt => Approximation::Rsqrt,
        Op::NativeExp2 => Approximation::Exp2,
        Op::NativeLog2 => Approximation::Log2,
        Op::NativeSin => Approximation::Sin,
        Op::NativeCos => Approximation::Cos,
        _ => return None,
    })
}

/// An approximate opcode's result on the worst hardware. Its meaning at 64 bits serves as the true value.
fn disturbed(op: Op, function: Approximation, eval: &Eval, operand: u64, seed: u64) -> u64 {
    let format = Format::ieee(eval.bits).expect("the validator checks the size of a float");
    let wide = Eval { bits: 64, result_bits: 64, ..*eval };
    function.disturbed(format, operand, seed, |x| f64::from_bits(op.evaluate(&wide, [x.to_bits(), 0, 0])))
}
