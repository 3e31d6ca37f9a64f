//! What a machine has, as data for lowering.

use std::ops::RangeInclusive;

use treepie_ir::{AtomicOp, Conversion, Op, Space};

#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Whether the back end selects an ALU or subgroup opcode at a bit size: that of the operand which
    /// [`Op::sizing_input`] names. Lowering rewrites the rest. It never asks about `select`, `and`, `or`, `xor`,
    /// `not` and `phi` below 64 bits, nor about `zext`, `sext`, `trunc`, `high`, `pack`, `ballot`, and `shuffle` and
    /// `read_first` at 32 bits. At 64 bits it also asks about `phi`.
    pub native: fn(Op, u32) -> bool,
    /// Whether the back end selects a conversion.
    pub converts: fn(Conversion) -> bool,
    /// Whether the back end selects an atomic operation, or with `None` `compare_swap`, in a space at a bit size.
    /// It must have `compare_swap` at 32 and 64 bits.
    pub has_atomic: fn(Space, Option<AtomicOp>, u32) -> bool,
    /// The most 32-bit components in one load or store.
    pub max_components: u32,
    /// The displacements that an access in a space can hold.
    pub displacements: fn(Space) -> RangeInclusive<i32>,
    /// Whether an access in a 64-bit space adds its offset to a uniform base at no cost. If not, and in the 32-bit
    /// spaces, every offset is 0 and the sum is an instruction, which accesses can share and loops can hoist.
    pub adds_offsets: bool,
    /// Whether one instruction does half-float arithmetic on both halves of a word.
    pub packs_halves: bool,
    /// The lanes in a subgroup, if that is settled before lowering.
    pub subgroup_size: Option<u32>,
    /// The most lanes that a subgroup can have.
    pub max_subgroup_size: u32,
    /// The counts of live per-lane dwords past which the machine runs narrower, runs fewer threads or spills, rising.
    /// They may depend on the lanes in a subgroup, if that is settled. Hoisting crosses none.
    pub pressure_steps: fn(Option<u32>) -> &'static [u32],
    /// Whether 64-bit values have registers of their own, whose number is fixed for a whole kernel.
    pub has_wide_bank: bool,
}
