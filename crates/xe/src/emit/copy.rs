//! Copies between any two files, spills and reloads among them, and swaps.

use treepie_codegen::{File, Operand};
use treepie_xe_isa::message::{Access, AddressSize, DataSize, Operation};
use treepie_xe_isa::{Dst, GRF_BYTES, Opcode, Reg, Region, Sfid, Src, Type};

use super::{Emitter, Group, groups, read_back, scalar};
use crate::op::SCRATCH;
use crate::partition::{SpillRegisters, pitch};

/// A value in the general registers: its file, and its first byte.
#[derive(Clone, Copy)]
struct Held(File, u32);

impl Held {
    fn ty(self) -> Type {
        if self.0 == File::Wide { Type::Q } else { Type::D }
    }

    fn dst(self, group: Group) -> Dst {
        Dst::grf(0, self.1 + group.first * pitch(self.0), self.ty())
    }

    fn src(self, group: Group) -> Src {
        if self.0 == File::Uniform { scalar(self.1, Type::D) } else { read_back(self.dst(group), group) }
    }

    fn grf(self) -> Reg {
        Reg::Grf((self.1 / GRF_BYTES) as u8)
    }
}

impl Emitter<'_> {
    pub(super) fn copy(&mut self, to: &Operand, from: &Operand) {
        let to_file = to.file().expect("a copy has a result");
        if to_file.is_flag() {
            let dst = self.whole_flag(to);
            let src = match from.file() {
                None => Src::immediate(if from.as_immediate() == Some(0) { 0 } else { u64::MAX }, dst.ty),
                Some(File::Uniform) => scalar(self.byte(from), dst.ty),
                Some(_) => read_back(self.whole_flag(from), Group::SCALAR),
            };
            return self.scalar_op(Opcode::Mov, dst, &[src]);
        }
        // A message moves whole general registers, which a uniform value does not have to itself.
        let direct = |operand: &Operand| matches!(operand.file(), Some(File::Lane | File::Wide));
        match (to_file.is_slot(), from.file().is_some_and(File::is_slot)) {
            (false, false) => self.fill(self.held(to), from),
            (false, true) if direct(to) => self.transfer(Operation::Load, from, self.held(to)),
            (true, false) if direct(from) => self.transfer(Operation::Store, to, self.held(from)),
            (false, true) => {
                self.transfer(Operation::Load, from, self.staging(File::UniformSlot));
                self.scalar_op(
                    Opcode::Mov,
                    self.held(to).dst(Group::SCALAR),
                    &[self.staging(File::UniformSlot).src(Group::SCALAR)],
                );
            }
            (true, from_slot) => {
                if from_slot {
                    self.transfer(Operation::Load, from, self.staging(to_file));
                } else {
                    self.fill(self.staging(to_file), from);
                }
                self.transfer(Operation::Store, to, self.staging(to_file));
            }
        }
    }

    pub(super) fn swap(&mut self, a: &Operand, b: &Operand) {
        if a.file().is_some_and(File::is_flag) {
            let [a, b] = [a, b].map(|flag| self.whole_flag(flag));
            let spare = Dst::grf(0, self.partition.temporary(), a.ty);
            for (to, from) in [(spare, a), (a, b), (b, spare)] {
                self.scalar_op(Opcode::Mov, to, &[read_back(from, Group::SCALAR)]);
            }
            return;
        }
        let [a, b] = [a, b].map(|operand| self.held(operand));
        let dwords = pitch(a.0) / 4;
        for group in self.groups_of(a.0) {
            for dword in 0..dwords {
                let [a, b] = [a, b].map(|Held(file, byte)| Dst {
                    ty: Type::D,
                    stride: dwords as u8,
                    ..Held(file, byte + 4 * dword).dst(group)
                });
                for (to, from) in [(a, b), (b, a), (a, b)] {
                    self.push(group.alu(Opcode::Xor, to, &[read_back(to, group), read_back(from, group)]));
                }
            }
        }
    }

    fn held(&self, operand: &Operand) -> Held {
        Held(operand.file().expect("the operand is in registers"), self.byte(operand))
    }

    fn groups_of(&self, file: File) -> impl Iterator<Item = Group> + use<> {
        let lanes = if file == File::Uniform { 1 } else { self.partition.lanes };
        groups(lanes, lanes.min(2 * GRF_BYTES / pitch(file)), file == File::Uniform)
    }

    /// Moves an immediate or a register.
    fn fill(&mut self, to: Held, from: &Operand) {
        for group in self.groups_of(to.0) {
            let (ty, src) = match (from.as_immediate(), from.file().is_some_and(File::is_flag)) {
                // A word immediate has a compact encoding.
                (Some(bits), _) if bits <= i16::MAX as u64 => (to.ty(), Src::immediate(bits, Type::W)),
                (Some(bits), _) => (to.ty(), Src::immediate(bits, to.ty())),
                (None, true) => (Type::UD, read_back(self.whole_flag(from), Group::SCALAR)),
                (None, false) => (to.ty(), self.held(from).src(group)),
            };
            self.push(group.alu(Opcode::Mov, Dst { ty, ..to.dst(group) }, &[src]));
        }
    }

    fn spill_registers(&self) -> SpillRegisters {
        self.partition.spill_registers.expect("a kernel that spills has registers for it")
    }

    fn staging(&self, slot: File) -> Held {
        let file = match slot {
            File::LaneSlot => File::Lane,
            File::WideSlot => File::Wide,
            _ => File::Uniform,
        };
        Held(file, self.spill_registers().staging * GRF_BYTES)
    }

    /// Loads a slot into whole general registers, or stores it from there.
    fn transfer(&mut self, operation: Operation, slot: &Operand, data: Held) {
        let registers = self.spill_registers();
        let (offsets, data_size) = match registers.wide_offsets.filter(|_| data.0 == File::Wide) {
            Some(offsets) => (offsets, DataSize::D64),
            None => (registers.offsets, DataSize::D32),
        };
        let offsets = Held(File::Lane, offsets * GRF_BYTES);
        let offset = self.partition.slot_offset(slot.file().expect("a slot is a value"), slot.reg());
        let near = offset % (1 << (SCRATCH.offset_bits() - 1));
        let access = Access::new(Sfid::Ugm, operation, data_size);
        let access =
            Access { surface: SCRATCH, address_size: AddressSize::A32, offset: near as i32, ..access };
        let lanes = if data.0 == File::Uniform { 1 } else { self.partition.lanes };
        let (dst, payload) =
            if operation.is_load() { (data.grf(), Reg::Null) } else { (Reg::Null, data.grf()) };

        // A slot beyond the message's own offset is reached by moving the addresses there and back.
        let far = (offset - near) as i32;
        self.shift_offsets(offsets, far);
        self.send(access, lanes, dst, offsets.grf(), payload);
        self.shift_offsets(offsets, -far);
    }

    fn shift_offsets(&mut self, offsets: Held, bytes: i32) {
        let all = Group { first: 0, width: self.partition.lanes, no_mask: true };
        if bytes != 0 {
            self.push(all.alu(
                Opcode::Add,
                offsets.dst(all),
                &[offsets.src(all), Src::immediate(bytes as u64, Type::D)],
            ));
        }
    }

    /// Gives each lane its offsets into the first slot.
    pub(super) fn set_up_spilling(&mut self, registers: SpillRegisters) {
        let numbers = registers.staging * GRF_BYTES;
        self.lane_numbers(numbers);
        let all = Group { first: 0, width: self.partition.lanes, no_mask: true };
        for (offsets, file) in [(Some(registers.offsets), File::Lane), (registers.wide_offsets, File::Wide)] {
            let Some(offsets) = offsets.map(|grf| Held(File::Lane, grf * GRF_BYTES)) else { continue };
            let sources = [
                Src::grf(0, numbers, Region::PACKED, Type::UW),
                Src::immediate(pitch(file).ilog2().into(), Type::W),
            ];
            self.push(all.alu(Opcode::Shl, offsets.dst(all), &sources));
            self.shift_offsets(offsets, self.partition.private_bytes as i32);
        }
    }
}
