//! The registers that an instruction reads and writes.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use crate::{Encoding, Flags, Instruction, Op, Operand, Slot, Type, Unit, register};

/// A set of scalar and vector registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet([u64; 6]);

impl RegisterSet {
    pub const SCALARS: Self = Self([!0, !0, 0, 0, 0, 0]);
    pub const VECTORS: Self = Self([0, 0, !0, !0, !0, !0]);

    /// `count` registers from `first` on. Empty for a constant.
    #[inline]
    pub fn of(first: Operand, count: u32) -> Self {
        let (start, end) = match first {
            Operand::Scalar(number) => (usize::from(number), usize::from(register::COUNT)),
            Operand::Vector(number) => (usize::from(register::COUNT) + usize::from(number), 64 * 6),
            _ => return Self::default(),
        };
        let below = |bit: usize, word: usize| !u64::MAX.unbounded_shl(bit.saturating_sub(64 * word) as u32);
        let end = end.min(start + count as usize);
        Self(std::array::from_fn(|word| below(end, word) & !below(start, word)))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline]
    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & !other.0[index]))
    }

    /// The registers, scalar ones first.
    pub fn iter(self) -> impl Iterator<Item = Operand> {
        let bits = (0..self.0.len())
            .filter(move |&word| self.0[word] != 0)
            .flat_map(|word| 64 * word..64 * (word + 1));
        bits.filter(move |bit| self.0[bit / 64] >> (bit % 64) & 1 != 0).map(|bit| {
            match bit.checked_sub(register::COUNT.into()) {
                Some(vector) => Operand::Vector(vector as u8),
                None => Operand::Scalar(bit as u8),
            }
        })
    }

    /// The name of the first register.
    pub(super) fn first_name(self) -> Option<String> {
        Some(self.iter().next()?.text(Type::B32))
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitOrAssign for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl Instruction {
    /// The registers of one operand.
    #[inline]
    pub fn registers(&self, slot: Slot) -> RegisterSet {
        match self[slot] {
            first @ (Operand::Scalar(_) | Operand::Vector(_)) => {
                RegisterSet::of(first, self.type_of(slot).map_or(0, Type::registers))
            }
            _ => RegisterSet::default(),
        }
    }

    #[inline(always)]
    fn implicit(&self, uses: &[(bool, Operand, u32)]) -> RegisterSet {
        uses.iter()
            .filter(|used| used.0)
            .fold(RegisterSet::default(), |all, used| all | RegisterSet::of(used.1, used.2))
    }

    pub fn reads(&self) -> RegisterSet {
        let op = self.op;
        let per_lane = !matches!(op.unit(), Unit::Scalar | Unit::ScalarMemory);
        let implicit = self.implicit(&[
            (per_lane || op.has(Flags::READS_EXEC), Operand::EXEC, 2),
            (op.has(Flags::READS_VCC), Operand::VCC, 2),
            (op.has(Flags::READS_M0), Operand::M0, 1),
            (self.encoding == Encoding::Scratch, Operand::Scalar(register::FLAT_SCRATCH), 2),
            (
                op.has(Flags::ACCUMULATES),
                self.results[0],
                self.type_of(Slot::Result(0)).map_or(0, Type::registers),
            ),
        ]);
        (0..self.sources.len()).fold(implicit, |all, index| all | self.registers(Slot::Source(index)))
    }

    pub fn writes(&self) -> RegisterSet {
        let implicit = self.implicit(&[
            (self.op.has(Flags::WRITES_EXEC), Operand::EXEC, 2),
            (self.op.has(Flags::WRITES_M0), Operand::M0, 1),
            (self.op == Op::v_swap_b32, self.sources[0], 1),
        ]);
        implicit | self.registers(Slot::Result(0)) | self.registers(Slot::Result(1))
    }
}
