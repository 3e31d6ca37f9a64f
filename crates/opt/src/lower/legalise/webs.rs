//! Chooses which 64-bit instructions to halve although the target could run them whole.
//!
//! Changing a value between whole and halves costs moves. So instructions that could go either way and touch one
//! another form a *web*, which goes the way that is cheaper given its neighbours.

use treepie_ir::{Op, Type, Value};

use super::is_native;
use crate::Target;
use crate::analysis::unit::Unit;

/// The moves that pack or unpack a value.
const CHANGE_COST: i32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Whole,
    Halves,
    /// Either will do, and halving costs this many more instructions.
    Either(i32),
}

fn form(unit: &Unit, target: &Target, inst: Value) -> Form {
    let op = unit[inst].op;
    match op {
        Op::Pack | Op::High | Op::Extract | Op::Vec => Form::Halves,
        Op::Sext => Form::Either(1),
        Op::Load | Op::Store
            if unit.accessed_type(inst) == Type::B64 && unit.access(inst).is_some_and(|a| a.is_plain()) =>
        {
            Form::Either(0)
        }
        // The types of parameters and of calls' results are not ours to change.
        Op::Phi if !matches!(unit[unit.marker_of(inst)].op, Op::Loop | Op::End) => Form::Whole,
        Op::Phi if !(target.native)(op, 64) => Form::Halves,
        Op::Phi => Form::Either(0),
        _ if !is_native(unit, target, inst) => Form::Halves,
        // Machines do logic a dword at a time anyway.
        Op::And | Op::Or | Op::Xor | Op::Not => Form::Either(0),
        Op::Select => Form::Either(1),
        Op::Iadd | Op::Isub | Op::Ineg => Form::Either(2),
        Op::Shl | Op::Ushr | Op::Ishr => match unit.constant(unit.operand(inst, 1)) {
            Some(32..) => Form::Either(0),
            Some(_) => Form::Either(3),
            None => Form::Either(9),
        },
        _ => Form::Whole,
    }
}

struct Webs {
    parent: Vec<u32>,
    /// For a web's root, what halving it saves.
    gain: Vec<i32>,
}

impl Webs {
    fn root(&mut self, inst: Value) -> usize {
        let mut at = inst.index();
        while self.parent[at] as usize != at {
            self.parent[at] = self.parent[self.parent[at] as usize];
            at = self.parent[at] as usize;
        }
        at
    }

    fn credit(&mut self, inst: Value, gain: i32) {
        let root = self.root(inst);
        self.gain[root] += gain;
    }

    fn join(&mut self, a: Value, b: Value) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            self.parent[a] = b as u32;
            self.gain[b] += self.gain[a];
        }
    }
}

/// For each instruction, whether to halve it of choice, or for a phi of need. Empty if nothing has 64 bits.
pub fn halved(unit: &Unit, target: &Target) -> Vec<bool> {
    let is_wide = |value: Value| !value.is_constant() && unit[value].ty == Type::B64;
    if !unit.live_insts().any(is_wide) {
        return Vec::new();
    }
    let count = unit.inst_count();
    let mut webs = Webs { parent: (0..count as u32).collect(), gain: vec![0; count] };
    // For each value, whether a user of fixed form has been counted that wants it whole, and one that wants halves.
    let mut counted = vec![[false; 2]; count];
    let mut members = Vec::new();
    let mut halved = vec![false; count];
    let pull = |form| if form == Form::Halves { CHANGE_COST } else { -CHANGE_COST };
    // Reading the low half costs nothing in either form.
    for inst in unit.live_insts().filter(|&inst| unit[inst].op != Op::Trunc) {
        if !is_wide(inst) && !unit.args(inst).iter().any(|&arg| is_wide(arg))
            || unit.fed_marker(inst).is_some()
        {
            continue;
        }
        let (op, own) = (unit[inst].op, form(unit, target, inst));
        let mut link = |source: Value, user: Form| match (form(unit, target, source), user) {
            _ if matches!(unit[source].op, Op::Argument | Op::Zext) => {}
            (Form::Either(_), Form::Either(_)) => webs.join(source, inst),
            (fixed, Form::Either(_)) => webs.credit(inst, pull(fixed)),
            (Form::Either(_), fixed) => {
                let is_new = !std::mem::replace(
                    &mut counted[source.index()][usize::from(fixed == Form::Halves)],
                    true,
                );
                webs.credit(source, if is_new { pull(fixed) } else { 0 });
            }
            _ => {}
        };
        if op == Op::Phi {
            unit.sources(inst).filter(|&source| is_wide(source)).for_each(|source| link(source, own));
        }
        for (at, source) in unit.operands(inst).enumerate().filter(|&(_, source)| is_wide(source)) {
            link(source, if at == 0 && unit.access(inst).is_some() { Form::Whole } else { own });
        }
        if let Form::Either(cost) = own {
            webs.credit(inst, -cost);
            members.push(inst);
        }
        halved[inst.index()] = (own, op) == (Form::Halves, Op::Phi);
    }
    for inst in members.into_iter().filter(|&inst| unit[inst].op != Op::Sext) {
        let root = webs.root(inst);
        halved[inst.index()] = webs.gain[root] > 0;
    }
    halved
}
