//! Follows the bits that nothing defined: when the launch asks for it, and once a load has run past a buffer.
//!
//! Moves, logic and shifts keep the bits apart, and packed operations the halves. Any other result is undefined as a whole if a bit that it
//! reads is. What crosses lanes counts as defined.

use std::ops::Range;

use treepie_gcn_isa::{
    Encoding, Field, Flags, Instruction, Op, Operand, Slot, Type, Unit, WAVE, register, unused,
};
use treepie_launch::FaultKind;

use super::scalar::extract;
use super::vector::{on_one_half, permute_bytes, result_part, source_part};
use super::wave::Wave;
use super::{Row, Stop, lanes};

/// A set bit stands for an undefined one. All is empty while nothing is followed.
#[derive(Default)]
pub struct Undefined {
    scalars: Vec<u32>,
    vectors: Vec<Row>,
    scc: bool,
    scratch: Vec<u8>,
}

/// The undefined bits of a value, and the value.
type Shadowed = (u64, u64);

impl Wave {
    /// Starts to follow, from a state in which everything is undefined or else nothing is.
    pub fn follow_undefined(&mut self, undefined: bool) {
        if !self.undefined.is_followed() {
            let word = everywhere(undefined) as u32;
            let (scalars, vectors) =
                (vec![word; register::COUNT.into()], vec![Row([word; WAVE]); self.vectors.len()]);
            self.undefined =
                Undefined { scalars, vectors, scc: undefined, scratch: vec![word as u8; self.scratch.len()] };
        }
    }

    /// An operand in one lane.
    fn shadowed(&self, instruction: &Instruction, slot: Slot, lane: usize) -> Shadowed {
        let (operand, Some(ty)) = (instruction[slot], instruction.type_of(slot)) else { return (0, 0) };
        let count = ty.registers();
        let word = |index| match operand.offset(index) {
            Operand::Scalar(number) => self.undefined.scalars[usize::from(number)],
            Operand::Vector(number) => self.undefined.vectors[usize::from(number)][lane],
            _ => 0,
        };
        let bits = (0..count).fold(0, |all, index| all | u64::from(word(index)) << (32 * (index % 2)));
        let value = if let Operand::Vector(_) = operand {
            self.lane(operand, count.min(2), lane)
        } else {
            self.scalar(operand, ty)
        };
        match (slot, instruction.op.unit()) {
            (_, Unit::Vector) if ty == Type::Mask => (bits >> lane & 1, value >> lane & 1),
            (Slot::Source(index), Unit::Vector) if count == 1 && !instruction.op.has(Flags::MIXED) => {
                let (offset, width) = source_part(instruction, index, ty);
                let width = if ty.is_16_bit() { width.min(16) } else { width };
                (extract(bits, offset, width, false), extract(value, offset, width, false))
            }
            _ => (bits, value),
        }
    }
}

impl Undefined {
    #[inline]
    pub fn is_followed(&self) -> bool {
        !self.scalars.is_empty()
    }

    pub fn define(&mut self, first: Operand, count: u32) {
        for index in (0..count).take(self.scalars.len()) {
            match first.offset(index) {
                Operand::Vector(number) => self.vectors[usize::from(number)].fill(0),
                operand => self.set_scalar(operand, 0),
            }
        }
    }

    pub fn set_scalar(&mut self, operand: Operand, bits: u32) {
        if let (Operand::Scalar(number), true) = (operand, self.is_followed()) {
            self.scalars[usize::from(number)] = bits;
        }
    }

    #[inline]
    pub fn lane(&self, register: usize, lane: usize) -> u32 {
        self.vectors.get(register).map_or(0, |row| row[lane])
    }

    #[inline]
    pub fn set_lane(&mut self, register: usize, lane: usize, bits: u32) {
        if let Some(row) = self.vectors.get_mut(register) {
            row[lane] = bits;
        }
    }

    pub fn scratch(&mut self, range: Range<usize>) -> &mut [u8] {
        self.scratch.get_mut(range).unwrap_or_default()
    }
}

fn everywhere(undefined: bool) -> u64 {
    if undefined { u64::MAX } else { 0 }
}

/// A defined zero decides a bit.
fn and((x, a): Shadowed, (y, b): Shadowed) -> Shadowed {
    ((x | y) & (x | a) & (y | b), a & b)
}

fn not((bits, value): Shadowed) -> Shadowed {
    (bits, !value)
}

fn or(a: Shadowed, b: Shadowed) -> Shadowed {
    not(and(not(a), not(b)))
}

/// The undefined bits of the first result. `scc` is shadowed too.
fn result_bits(op: Op, [a, b, c]: [Shadowed; 3], scc: Shadowed) -> u64 {
    use Op::*;
    let left = |(bits, value): Shadowed, amount: u64| (bits << (amount % 32), value << (amount % 32));
    let field = |offset: u64, width: u64, signed| {
        extract(a.0 as i32 as u64, offset as u32 % 32, width as u32, signed)
    };
    match op {
        s_mov_b32 | s_mov_b64 | s_not_b32 | s_not_b64 | s_xor_b32 | s_xor_b64 | v_mov_b32 | v_not_b32
        | v_xor_b32 => a.0 | b.0,
        s_and_b32 | s_and_b64 | v_and_b32 => and(a, b).0,
        s_andn2_b32 | s_andn2_b64 => and(a, not(b)).0,
        s_or_b32 | s_or_b64 | v_or_b32 | v_or3_b32 => or(or(a, b), c).0,
        s_orn2_b32 | s_orn2_b64 => or(a, not(b)).0,
        v_and_or_b32 => or(and(a, b), c).0,
        v_bfi_b32 => or(and(a, b), and(not(a), c)).0,
        s_cselect_b32 | s_cselect_b64 if scc.0 == 0 => [b, a][scc.1 as usize].0,
        v_cndmask_b32 if c.0 == 0 => [a, b][c.1 as usize].0,
        s_sext_i32_i8 => field(0, 8, true),
        s_sext_i32_i16 => field(0, 16, true),
        s_pack_ll_b32_b16 | v_pack_b32_f16 => a.0 & 0xffff | b.0 << 16,
        v_cvt_f32_ubyte0 => everywhere(a.0 & 0xff != 0),
        s_lshl_b32 | v_lshl_or_b32 if b.0 == 0 => or(left(a, b.1), c).0,
        s_lshr_b32 if b.0 == 0 => a.0 >> (b.1 % 32),
        s_ashr_i32 if b.0 == 0 => field(b.1, 32, true),
        s_bfe_u32 | s_bfe_i32 if b.0 == 0 => field(b.1, b.1 >> 16 & 0x7f, op == s_bfe_i32),
        v_lshlrev_b32 if a.0 == 0 => left(b, a.1).0,
        v_lshlrev_b16 if a.0 == 0 => b.0 << (a.1 % 16),
        v_lshrrev_b32 if a.0 == 0 => b.0 >> (a.1 % 32),
        v_lshrrev_b16 if a.0 == 0 => b.0 >> (a.1 % 16),
        v_bfe_u32 | v_bfe_i32 if b.0 | c.0 == 0 => field(b.1, c.1 % 32, op == v_bfe_i32),
        v_alignbit_b32 if c.0 == 0 => (a.0 << 32 | b.0) >> (c.1 % 32),
        v_perm_b32 if c.0 == 0 => {
            (permute_bytes(a.0 as u32, b.0 as u32, c.1 as u32) & !permute_bytes(0, 0, c.1 as u32)).into()
        }
        _ => everywhere(a.0 | b.0 | c.0 != 0 || (op.has(Flags::READS_SCC) && scc.0 != 0)),
    }
}

/// Each half of a packed result depends only on the halves that it selects.
fn packed_bits(instruction: &Instruction, single: Op, sources: [Shadowed; 3]) -> u64 {
    let [low, high] = [Field::OpSel, Field::OpSelHigh].map(|select| {
        let halves = std::array::from_fn(|index| {
            let offset = if instruction.applies(select, index) { 16 } else { 0 };
            (sources[index].0 >> offset & 0xffff, sources[index].1 >> offset & 0xffff)
        });
        result_bits(single, halves, (0, 0)) & 0xffff
    });
    low | high << 16
}

fn require(bits: u64, used: &'static str) -> Result<(), FaultKind> {
    if bits == 0 { Ok(()) } else { Err(FaultKind::Undefined(used)) }
}

/// Runs before the instruction does. Loads and stores move the state of their data themselves.
pub fn propagate(wave: &mut Wave, instruction: &Instruction) -> Result<(), Stop> {
    let op = instruction.op;
    let places: &[Slot] = if op.unit() == Unit::Shared {
        &[Slot::ADDRESS]
    } else {
        &[Slot::ADDRESS, Slot::BASE, Slot::BUFFER_OFFSET]
    };
    let address = |lane| {
        require(
            places.iter().fold(0, |all, &slot| all | wave.shadowed(instruction, slot, lane).0),
            "an address",
        )
    };
    match op.unit() {
        Unit::Scalar => Ok(scalar(wave, instruction)?),
        Unit::Vector => {
            vector(wave, instruction);
            Ok(())
        }
        Unit::ScalarMemory => Ok(address(0)?),
        _ if op == Op::ds_swizzle_b32 => Ok(()),
        _ => lanes(wave.exec()).try_for_each(|lane| address(lane).map_err(Stop::in_lane(lane))),
    }
}

fn scalar(wave: &mut Wave, instruction: &Instruction) -> Result<(), FaultKind> {
    let (op, result, state) = (instruction.op, instruction.results[0], &wave.undefined);
    let sources = [0, 1, 2].map(|index| wave.shadowed(instruction, Slot::Source(index), 0));
    let mut bits = result_bits(op, sources, (state.scc.into(), wave.scc.into()));
    if op.has(Flags::BRANCHES) {
        let vcc = state.scalars[register::VCC.into()..][..2].iter().any(|&word| word != 0);
        return require(bits | u64::from(vcc && op.has(Flags::READS_VCC)), "a branch");
    }
    if op.has(Flags::WRITES_EXEC) {
        let reaching = if op == Op::s_andn1_saveexec_b64 || op == Op::s_and_saveexec_b64 {
            wave.exec()
        } else {
            u64::MAX
        };
        require(sources[0].0 & reaching, "a branch")?;
        bits = 0;
    }
    let count = instruction.type_of(Slot::Result(0)).map_or(2, Type::registers);
    let bits = bits << (64 - 32 * count) >> (64 - 32 * count);
    require(if result == Operand::EXEC { bits } else { 0 }, "a branch")?;
    wave.undefined.scc = if op.has(Flags::WRITES_SCC) { bits != 0 } else { wave.undefined.scc };
    (0..count).for_each(|half| wave.undefined.set_scalar(result.offset(half), (bits >> (32 * half)) as u32));
    Ok(())
}

fn vector(wave: &mut Wave, instruction: &Instruction) {
    let (op, mut written, mut flags) = (instruction.op, wave.exec(), 0u64);
    let crosses_lanes =
        op.has(Flags::SCALAR_RESULT) || op == Op::v_writelane_b32 || instruction.encoding == Encoding::Dpp;
    if op == Op::v_writelane_b32 {
        written = 1 << (wave.scalar(instruction.sources[1], Type::B32) % WAVE as u64);
    }
    for lane in lanes(written) {
        let sources = [0, 1, 2].map(|index| wave.shadowed(instruction, Slot::Source(index), lane));
        let mut bits = match on_one_half(op) {
            _ if crosses_lanes => 0,
            Some(single) => packed_bits(instruction, single, sources),
            None => result_bits(op, sources, (0, 0)),
        };
        flags |= u64::from(bits != 0) << lane;
        let (Operand::Vector(first), Some(ty)) =
            (instruction.results[0], instruction.type_of(Slot::Result(0)))
        else {
            continue;
        };
        let old = wave.undefined.lane(first.into(), lane);
        if let (Op::v_swap_b32, Operand::Vector(other)) = (op, instruction.sources[0]) {
            wave.undefined.set_lane(other.into(), lane, old);
        }
        bits &= if ty.is_16_bit() { 0xffff } else { u64::MAX };
        if let Some((offset, width)) = result_part(instruction, ty) {
            let keeps = instruction.encoding != Encoding::Sdwa
                || instruction.get(Field::ResultUnused) == unused::PRESERVE;
            let part = extract(u64::MAX, 0, width, false) << offset;
            bits = bits << offset & part | u64::from(old) & !part & everywhere(keeps);
        }
        (0..ty.registers() as usize).for_each(|half| {
            wave.undefined.set_lane(usize::from(first) + half, lane, (bits >> (32 * half)) as u32)
        });
    }
    for (_, operand, ty) in instruction.operands().filter(|(slot, ..)| matches!(slot, Slot::Result(_))) {
        (0..ty.registers())
            .for_each(|half| wave.undefined.set_scalar(operand.offset(half), (flags >> (32 * half)) as u32));
    }
}
