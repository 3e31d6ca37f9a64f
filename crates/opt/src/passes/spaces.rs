//! Finds the space that a generic pointer points into, and accesses that space directly.
//!
//! Each such pointer gets a twin in its own space, through sums, selects and phis. The generic one then dies, unless
//! something else looks at its bits.

use treepie_ir::{Access, Attr, Op, Space, Type, Value, Values};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Null, undefined, or not yet reached: it agrees with any space.
    Open,
    In(Space),
    Unknown,
}

impl Origin {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Open, any) | (any, Self::Open) => any,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

struct Inference<'a> {
    unit: &'a Unit,
    origins: Vec<Origin>,
    twins: Vec<Option<Value>>,
}

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    if !unit.has(Op::ToGeneric) {
        return Ok(None);
    }
    let mut inference = Inference::new(unit);
    if !unit.live_insts().any(|inst| inference.space_used_by(inst).is_some()) {
        return Ok(None);
    }
    let mut r = Rewriter::new(unit);
    while let Some(inst) = r.advance() {
        inference.copy(&mut r, inst);
    }
    Ok(Some(r.finish()))
}

impl<'a> Inference<'a> {
    fn new(unit: &'a Unit) -> Self {
        let count = unit.inst_count();
        let mut this = Self { unit, origins: vec![Origin::Open; count], twins: vec![None; count] };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for inst in unit.live_insts().filter(|&inst| unit[inst].ty == Type::B64) {
                let origin = this.origins[inst.index()].meet(this.derive(inst));
                changed |= std::mem::replace(&mut this.origins[inst.index()], origin) != origin;
            }
        }
        this
    }

    fn origin(&self, value: Value) -> Origin {
        match self.unit.constant(value) {
            _ if !value.is_constant() => self.origins[value.index()],
            None | Some(0) => Origin::Open,
            Some(_) => Origin::Unknown,
        }
    }

    fn space(&self, value: Value) -> Option<Space> {
        if let Origin::In(space) = self.origin(value) { Some(space) } else { None }
    }

    fn derive(&self, inst: Value) -> Origin {
        let unit = self.unit;
        let operand = |at| self.origin(unit.operand(inst, at));
        match (unit[inst].op, unit.attr(inst)) {
            (Op::ToGeneric, Attr::Space(Space::Constant)) => Origin::In(Space::Global),
            (Op::ToGeneric, Attr::Space(space)) => Origin::In(space),
            (Op::Select, _) => operand(1).meet(operand(2)),
            (Op::Phi, _) => unit
                .sources(inst)
                .map(|source| self.origin(source))
                .reduce(Origin::meet)
                .unwrap_or(Origin::Unknown),
            (Op::Iadd, _) => match (operand(0), operand(1)) {
                (Origin::In(_), Origin::In(_)) => Origin::Unknown,
                (Origin::In(space), _) | (_, Origin::In(space)) => Origin::In(space),
                _ => Origin::Unknown,
            },
            _ => Origin::Unknown,
        }
    }

    /// The space of the generic pointer that an instruction follows or tests, if it is known.
    fn space_used_by(&self, inst: Value) -> Option<Space> {
        let uses_pointer = matches!(self.unit[inst].op, Op::FromGeneric | Op::InSpace)
            || self.unit.access(inst).is_some_and(|access| access.space == Space::Generic);
        uses_pointer.then(|| self.space(self.unit.operand(inst, 0)))?
    }

    fn twin(&self, r: &mut Rewriter, value: Value, space: Space) -> Value {
        let made = self.space(value).and_then(|_| self.twins[value.index()]);
        made.unwrap_or_else(|| r.b.int(space.address_type(), space.null()))
    }

    /// The phis after a marker that get a twin, each with its position and space.
    fn twinned(&self, marker: Value) -> Vec<(usize, Value, Space)> {
        let phis = self.unit.phis(marker).enumerate();
        phis.filter_map(|(at, phi)| Some((at, phi, self.space(phi)?))).collect()
    }

    fn copy(&mut self, r: &mut Rewriter, inst: Value) {
        let unit = self.unit;
        let op = unit[inst].op;
        if let Some(marker) = unit.fed_marker(inst).or((op == Op::End).then_some(inst)) {
            let twinned = self.twinned(marker);
            let passed = twinned.iter().filter(|_| op != Op::End);
            let passed: Values =
                passed.map(|&(at, _, space)| self.twin(r, unit.operand(inst, at), space)).collect();
            for ((_, phi, _), twin) in twinned.into_iter().zip(r.copy_passing(inst, &passed)) {
                self.twins[phi.index()] = Some(twin);
            }
        } else if let Some(space) = self.space_used_by(inst) {
            let new = self.use_twin(r, inst, space);
            r.set(inst, new);
        } else {
            r.copy(inst);
            self.twins[inst.index()] = self.space(inst).map(|space| self.make_twin(r, inst, space));
        }
    }

    fn make_twin(&self, r: &mut Rewriter, inst: Value, space: Space) -> Value {
        let operand = |at| self.unit.operand(inst, at);
        match self.unit[inst].op {
            Op::Select => {
                let [a, b] = [1, 2].map(|at| self.twin(r, operand(at), space));
                let condition = r.arg(inst, 0);
                r.b.select(condition, a, b)
            }
            Op::Iadd => {
                let pointer = usize::from(self.space(operand(0)).is_none());
                let (base, addend) = (self.twin(r, operand(pointer), space), r.arg(inst, 1 - pointer));
                let addend = r.b.resize_unsigned(addend, space.address_type().bits());
                r.b.iadd(base, addend)
            }
            _ => r.arg(inst, 0),
        }
    }

    fn use_twin(&self, r: &mut Rewriter, inst: Value, space: Space) -> Value {
        let old = self.unit[inst];
        let mut args = r.args(inst);
        args[0] = self.twin(r, self.unit.operand(inst, 0), space);
        let attr = match self.unit.attr(inst) {
            Attr::Access(access) => Attr::Access(Access { space, ..access }),
            Attr::Atomic(op, access) => Attr::Atomic(op, Access { space, ..access }),
            Attr::Space(asked) => {
                let agrees = asked.generic_tag() == space.generic_tag();
                return match old.op {
                    Op::FromGeneric if agrees => args[0],
                    Op::FromGeneric => r.b.int(old.ty, asked.null()),
                    _ => {
                        // Null has no tag, so it counts as global.
                        let is_null = r.b.alu_imm(Op::Ieq, args[0], space.null());
                        let [if_null, otherwise] =
                            [asked.generic_tag().is_none(), agrees].map(|x| r.b.bool(x));
                        r.b.select(is_null, if_null, otherwise)
                    }
                };
            }
            _ => unreachable!("only accesses and tests use a pointer"),
        };
        r.b.inst(old.op, old.flags, old.ty, attr, &args)
    }
}
