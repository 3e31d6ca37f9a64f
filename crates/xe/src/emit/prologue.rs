//! What runs before the kernel's own code: loading the payload, and setting the float mode and scratch memory up.

use treepie_ir::{FloatMode, Rounding};
use treepie_xe_isa::message::{Access, AddressSize, DataSize, Operation, Surface};
use treepie_xe_isa::{Dst, GRF_BYTES, Opcode, Reg, Region, Sfid, Src, Type};

use super::{Emitter, Group, scalar};
use crate::payload::{INLINE_BYTES, Payload};
use crate::select::THREAD_NUMBER_BYTE;

/// The header's first dword has the offset of the indirect data in these bits.
const INDIRECT_DATA_MASK: u32 = !63;
const SCRATCH_SURFACE_BYTE: u32 = 20;
/// The cache policy of constant data.
const CONSTANT_CACHE: u8 = 9;

fn dword(value: u32) -> Src {
    Src::immediate(value.into(), Type::UD)
}

/// The bits of `cr0` for a mode.
fn mode_bits(mode: FloatMode) -> u32 {
    const KEEP_DENORMALS: [(u32, u32); 3] = [(16, 1 << 10), (32, 1 << 7), (64, 1 << 6)];
    const KEEP_BFLOAT_DENORMALS: u32 = 1 << 30;
    let rounding = match mode.rounding {
        Rounding::NearestEven | Rounding::NearestAway => 0,
        Rounding::Up => 1,
        Rounding::Down => 2,
        Rounding::TowardZero => 3,
    };
    let kept = KEEP_DENORMALS.into_iter().filter(|&(bits, _)| !mode.flushes(bits));
    kept.fold(KEEP_BFLOAT_DENORMALS | rounding << 4, |all, (_, bit)| all | bit)
}

impl Emitter<'_> {
    /// The first entry point, for launches whose local ids the runtime puts after the arguments in the indirect data.
    pub(super) fn load_local_ids(&mut self, payload: &Payload) {
        let dimensions = payload.local_id_dimensions;
        if dimensions == 0 {
            return;
        }
        let address = self.last_grf();
        let (start, thread) = (address + 8, address + 4);
        self.scalar_op(
            Opcode::And,
            Dst::grf(0, start, Type::UD),
            &[scalar(0, Type::UD), dword(INDIRECT_DATA_MASK)],
        );
        let number = [scalar(THREAD_NUMBER_BYTE.into(), Type::UW), Src::immediate(0xff, Type::UW)];
        self.scalar_op(Opcode::And, Dst::grf(0, thread, Type::UW), &number);
        let arguments = dword(payload.bytes.saturating_sub(INLINE_BYTES));
        self.scalar_op(Opcode::Add, Dst::grf(0, start, Type::UD), &[scalar(start, Type::UD), arguments]);
        let per_thread = Src::immediate((dimensions * GRF_BYTES).into(), Type::UW);
        self.scalar_op(
            Opcode::Mad,
            Dst::grf(0, address, Type::UD),
            &[scalar(start, Type::UD), scalar(thread, Type::UW), per_thread],
        );

        let inline = Group { first: 0, width: INLINE_BYTES / 4, no_mask: true };
        self.push(inline.alu(
            Opcode::Mov,
            Dst::grf(1 + dimensions as u8, 0, Type::UD),
            &[Src::grf(1, 0, Region::PACKED, Type::UD)],
        ));
        self.load_indirect_data(1, dimensions * GRF_BYTES, address);
    }

    /// What both entry points run.
    pub(super) fn set_up(&mut self, payload: &Payload) {
        if payload.loaded_bytes() > 0 {
            // Not the register that the local ids' message may still be reading.
            let address = self.last_grf() - GRF_BYTES;
            self.scalar_op(
                Opcode::And,
                Dst::grf(0, address, Type::UD),
                &[scalar(0, Type::UD), dword(INDIRECT_DATA_MASK)],
            );
            self.load_indirect_data(2 + payload.local_id_dimensions, payload.loaded_bytes(), address);
        }
        self.change_mode(Opcode::Or, mode_bits(self.mode));
        self.name_scratch();
        if let Some(registers) = self.partition.spill_registers.filter(|_| self.partition.spill_bytes() > 0) {
            self.set_up_spilling(registers);
        }
    }

    /// If `wanted`, goes from the kernel's float mode to the default one, or back.
    pub(super) fn switch_mode(&mut self, wanted: bool) {
        if wanted {
            self.change_mode(Opcode::Xor, mode_bits(self.mode) ^ mode_bits(FloatMode::default()));
        }
    }

    fn change_mode(&mut self, opcode: Opcode, bits: u32) {
        let control = Dst::reg(Reg::Control, 0, Type::UD);
        self.scalar_op(opcode, control, &[Src::scalar(Reg::Control, 0, Type::UD), dword(bits)]);
    }

    /// Puts the surface of the thread's scratch memory into `a0`, if the kernel has any.
    pub(super) fn name_scratch(&mut self) {
        if self.partition.scratch_bytes() > 0 {
            let sources = [scalar(SCRATCH_SURFACE_BYTE, Type::UD), dword(4)];
            self.scalar_op(Opcode::Shr, Dst::reg(Reg::Address, 0, Type::UD), &sources);
        }
    }

    fn last_grf(&self) -> u32 {
        (self.partition.grf_count - 1) * GRF_BYTES
    }

    /// Loads `bytes`, a multiple of half a register, from the offset that the register at byte `address` holds.
    fn load_indirect_data(&mut self, first_grf: u32, bytes: u32, address: u32) {
        const LARGEST: u32 = 4 * GRF_BYTES;
        let mut done = 0;
        while done < bytes {
            let size = LARGEST.min(1 << (bytes - done).ilog2());
            let access = Access {
                address_size: AddressSize::A32,
                vector: (size / 4) as u8,
                transposed: true,
                cache: CONSTANT_CACHE,
                surface: Surface::INDIRECT_DATA,
                offset: done as i32,
                ..Access::new(Sfid::Ugm, Operation::Load, DataSize::D32)
            };
            let [dst, address] =
                [first_grf + done / GRF_BYTES, address / GRF_BYTES].map(|number| Reg::Grf(number as u8));
            self.send(access, 1, dst, address, Reg::Null);
            done += size;
        }
    }
}
