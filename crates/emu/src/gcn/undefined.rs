//! Follows values that nothing defined, when the launch asks for it.
//!
//! A vector register has a bit for each lane, and a scalar one a bit for each of its bits, since it may
//! hold a lane mask. What crosses lanes, and a write to half a register, counts as defined.

use std::ops::Range;

use treepie_gcn_isa::{Encoding, Flags, Instruction, Op, Operand, Slot, Type, Unit, register};
use treepie_launch::FaultKind;

use super::Stop;
use super::wave::Wave;

/// Empty unless it is checked.
#[derive(Default)]
pub struct Undefined {
    scalars: Vec<u32>,
    vectors: Vec<u64>,
    scc: bool,
    scratch: Vec<bool>,
}

impl Undefined {
    pub fn new(checked: bool, scratch_bytes: usize) -> Self {
        if !checked {
            return Self::default();
        }
        Self {
            scalars: vec![0; register::COUNT.into()],
            vectors: vec![0; 256],
            scc: true,
            scratch: vec![true; scratch_bytes],
        }
    }

    #[inline]
    pub fn is_checked(&self) -> bool {
        !self.scalars.is_empty()
    }

    pub fn reset(&mut self) {
        self.scalars.fill(u32::MAX);
        self.vectors.fill(u64::MAX);
        self.scratch.fill(true);
        self.scc = true;
    }

    pub fn define(&mut self, first: Operand, count: u32) {
        if self.is_checked() {
            self.set(first, count, 0, u64::MAX);
        }
    }

    #[inline]
    pub fn set_lane(&mut self, register: usize, lane: usize, undefined: bool) {
        if let Some(lanes) = self.vectors.get_mut(register) {
            *lanes = *lanes & !(1 << lane) | u64::from(undefined) << lane;
        }
    }

    #[inline]
    pub fn in_lane(&self, registers: Range<usize>, lane: usize) -> bool {
        self.vectors.get(registers).is_some_and(|all| all.iter().any(|lanes| lanes >> lane & 1 == 1))
    }

    pub fn scratch(&self, range: Range<usize>) -> &[bool] {
        self.scratch.get(range).unwrap_or_default()
    }

    pub fn set_scratch(&mut self, range: Range<usize>, undefined: bool) {
        self.scratch.get_mut(range).unwrap_or_default().fill(undefined);
    }

    /// The undefined bits of a scalar operand of one or two registers.
    fn bits(&self, operand: Operand, count: u32) -> u64 {
        let Operand::Scalar(first) = operand else { return 0 };
        self.scalars[first.into()..][..count as usize]
            .iter()
            .zip([0, 32].iter().cycle())
            .fold(0, |all, (&bits, at)| all | u64::from(bits) << at)
    }

    /// The lanes in which an operand is undefined.
    fn lanes(&self, operand: Operand, ty: Type) -> u64 {
        match operand {
            Operand::Vector(first) => self.vectors[first.into()..][..ty.registers() as usize]
                .iter()
                .fold(0, |all, lanes| all | lanes),
            _ if ty == Type::Mask => self.bits(operand, 2),
            _ => everywhere(self.bits(operand, ty.registers()) != 0),
        }
    }

    fn set(&mut self, first: Operand, count: u32, undefined: u64, exec: u64) {
        for index in 0..count {
            match first.offset(index) {
                Operand::Vector(number) => {
                    let lanes = &mut self.vectors[usize::from(number)];
                    *lanes = *lanes & !exec | undefined & exec;
                }
                Operand::Scalar(number) => {
                    self.scalars[usize::from(number)] = (undefined >> (32 * (index % 2))) as u32
                }
                _ => {}
            }
        }
    }
}

fn everywhere(undefined: bool) -> u64 {
    if undefined { u64::MAX } else { 0 }
}

fn require(lanes: u64, used: &'static str) -> Result<(), Stop> {
    if lanes == 0 {
        Ok(())
    } else {
        Err(Stop::in_lane(lanes.trailing_zeros() as usize)(FaultKind::Undefined(used)))
    }
}

/// The undefined bits of a scalar result. Logic keeps the bits apart, and a defined bit can decide one.
fn scalar_result(wave: &Wave, instruction: &Instruction) -> u64 {
    use Op::*;
    let (state, op) = (&wave.undefined, instruction.op);
    let source = |index: usize| {
        let (operand, ty) =
            (instruction.sources[index], op.info().sources.get(index).copied().unwrap_or(Type::B32));
        (state.bits(operand, ty.registers()), wave.scalar(operand, ty))
    };
    let and = |(x, a): (u64, u64), (y, b): (u64, u64)| (x | y) & (x | a) & (y | b);
    let not = |(x, a): (u64, u64)| (x, !a);
    let (first, second) = (source(0), source(1));
    match op {
        s_mov_b32 | s_mov_b64 | s_not_b32 | s_not_b64 | s_xor_b32 | s_xor_b64 => first.0 | second.0,
        s_and_b32 | s_and_b64 => and(first, second),
        s_andn2_b32 | s_andn2_b64 => and(first, not(second)),
        s_or_b32 | s_or_b64 => and(not(first), not(second)),
        s_orn2_b32 | s_orn2_b64 => and(not(first), second),
        s_and_saveexec_b64 => and(first, (0, wave.exec())),
        s_cselect_b32 | s_cselect_b64 if !state.scc => {
            if wave.scc {
                first.0
            } else {
                second.0
            }
        }
        _ => everywhere(first.0 | second.0 != 0 || (op.has(Flags::READS_SCC) && state.scc)),
    }
}

/// Runs before the instruction does. Loads and stores move the state of their data themselves.
pub fn propagate(wave: &mut Wave, instruction: &Instruction) -> Result<(), Stop> {
    let (op, exec, state) = (instruction.op, wave.exec(), &wave.undefined);
    let of = |slot: Slot| instruction.type_of(slot).map_or(0, |ty| state.lanes(instruction[slot], ty));
    let sources = || (0..3).fold(0, |all, index| all | of(Slot::Source(index)));
    let mut written = exec;
    let undefined = match op.unit() {
        Unit::VectorMemory | Unit::Shared if op == Op::ds_swizzle_b32 => return Ok(()),
        Unit::VectorMemory | Unit::Shared => {
            let base = if op.unit() == Unit::Shared { 0 } else { of(Slot::BASE) | of(Slot::BUFFER_OFFSET) };
            return require((of(Slot::ADDRESS) | base) & exec, "an address");
        }
        Unit::ScalarMemory => require(sources(), "an address").map(|()| 0)?,
        Unit::Scalar if op.has(Flags::BRANCHES) => {
            let vcc = if op.has(Flags::READS_VCC) { state.bits(Operand::VCC, 2) } else { 0 };
            return require(vcc | everywhere(op.has(Flags::READS_SCC) && state.scc), "a branch");
        }
        Unit::Scalar => {
            let bits = scalar_result(wave, instruction);
            if op.has(Flags::WRITES_EXEC) || instruction.results[0] == Operand::EXEC {
                require(bits, "a branch")?;
            }
            wave.undefined.scc = if op.has(Flags::WRITES_SCC) { bits != 0 } else { wave.undefined.scc };
            bits
        }
        Unit::Vector => match op {
            Op::v_cndmask_b32 => {
                let mask = wave.scalar(instruction.sources[2], Type::Mask);
                of(Slot::Source(0)) & !mask | of(Slot::Source(1)) & mask | of(Slot::Source(2))
            }
            Op::v_readlane_b32 | Op::v_readfirstlane_b32 | Op::v_swap_b32 => 0,
            Op::v_writelane_b32 => {
                written = 1 << (wave.scalar(instruction.sources[1], Type::B32) % 64);
                0
            }
            _ if instruction.encoding == Encoding::Dpp => 0,
            _ => sources() & exec,
        },
    };
    for (_, operand, ty) in instruction.operands().filter(|(slot, ..)| matches!(slot, Slot::Result(_))) {
        wave.undefined.set(operand, ty.registers(), undefined, written);
    }
    Ok(())
}
