//! Copies between registers and slots, and the saving of a caller's registers.

use treepie_codegen::{self as codegen, File};
use treepie_gcn_isa::Op::{self, *};
use treepie_gcn_isa::{Encoding, Instruction, Operand, Type, WAVE, register};

use super::{Emitter, SCRATCH_DESCRIPTOR};
use crate::frame::SCRATCH_REACH;

impl Emitter<'_> {
    pub(super) fn write_lane(&mut self, index: u32, mut value: Operand) {
        if matches!(value, Operand::Literal(_)) {
            self.push(s_mov_b32, &[self.frame.temporary], &[value]);
            value = self.frame.temporary;
        }
        let [holder, lane] = self.frame.lane(index);
        self.push(v_writelane_b32, &[holder], &[value, lane]);
    }

    /// Loads or stores a register at an offset in the frame.
    pub(super) fn frame_access(&mut self, op: Op, register: Operand, offset: u32) {
        let base = match offset - offset % SCRATCH_REACH {
            _ if !self.frame.is_kernel => Operand::Scalar(register::STACK_POINTER),
            0 => Operand::Integer(0),
            far => {
                self.push(s_mov_b32, &[self.frame.temporary], &[Operand::Literal(far * WAVE as u32)]);
                self.frame.temporary
            }
        };
        let (result, data) =
            if op == load_dword { (register, Operand::None) } else { (Operand::None, register) };
        let access = Instruction::new(
            op,
            Encoding::Buffer,
            &[result],
            &[Operand::None, data, SCRATCH_DESCRIPTOR, base],
        );
        self.push_instruction(access.with_immediate((offset % SCRATCH_REACH) as i32));
    }

    pub(super) fn copy(&mut self, to: &codegen::Operand, from: &codegen::Operand) {
        let slot = |operand: &codegen::Operand| self.frame.first_slot + 4 * operand.reg();
        let is_slot = to.file().is_some_and(File::is_slot);
        let stop = match to.file() {
            Some(File::LaneSlot) => self.frame.staging(),
            Some(File::UniformSlot) => self.frame.temporary,
            _ => self.operand(to, Type::B32),
        };
        let value = match from.file() {
            Some(File::LaneSlot) => {
                self.frame_access(load_dword, stop, slot(from));
                stop
            }
            Some(File::UniformSlot) => {
                self.push(v_readlane_b32, &[stop], &self.frame.lane(from.reg()));
                stop
            }
            _ => self.operand(from, Type::B32),
        };
        match (to.file(), value) {
            (Some(File::UniformSlot), _) => self.write_lane(to.reg(), value),
            (_, Operand::Vector(_)) if is_slot => {
                self.frame_access(store_dword, value, self.frame.first_slot + 4 * to.reg())
            }
            _ => {
                self.move_word(stop, value);
                if is_slot {
                    self.frame_access(store_dword, stop, self.frame.first_slot + 4 * to.reg());
                }
            }
        }
    }

    /// Two moves that fill a scalar pair become one.
    pub(super) fn move_word(&mut self, to: Operand, from: Operand) {
        let is_pair = |low: Operand, high: Operand| {
            matches!(low, Operand::Scalar(first) if first % 2 == 0) && low.offset(1) == high
        };
        let extends =
            |low: Operand| matches!(low, Operand::Integer(value) if from == Operand::Integer(value >> 7));
        match (to, from, self.lines.last_mut().map(|line| &mut line.instruction)) {
            _ if to == from => {}
            (Operand::Vector(_), ..) => self.push(v_mov_b32, &[to], &[from]),
            (.., Some(last))
                if last.op == s_mov_b32
                    && is_pair(last.results[0], to)
                    && (is_pair(last.sources[0], from) || extends(last.sources[0])) =>
            {
                last.op = s_mov_b64;
            }
            (_, Operand::Literal(bits), _) if i16::try_from(bits as i32).is_ok() => {
                self.push_instruction(
                    Instruction::new(s_movk_i32, Encoding::Native, &[to], &[])
                        .with_immediate(bits as i32 & 0xffff),
                );
            }
            _ => self.push(s_mov_b32, &[to], &[from]),
        }
    }

    pub(super) fn swap(&mut self, a: Operand, b: Operand) {
        if matches!(a, Operand::Vector(_)) {
            return self.push(v_swap_b32, &[a], &[b]);
        }
        // The usual three `xor`s would change `scc`.
        let temporary = self.frame.temporary;
        [(temporary, a), (a, b), (b, temporary)]
            .into_iter()
            .for_each(|(to, from)| self.push(s_mov_b32, &[to], &[from]));
    }

    /// Stores or loads the registers that a function owes its caller: in all lanes if it writes them by lane.
    pub(super) fn transfer_saved(&mut self, op: Op) {
        let frame = self.frame;
        let holds_scalars =
            |vector: u32| (frame.lane_bank..frame.lane_bank + frame.holders).contains(&vector);
        for in_all_lanes in [false, true] {
            let widens = in_all_lanes && frame.holders > 0 && !frame.is_kernel;
            if widens {
                self.push(s_or_saveexec_b64, &[frame.temporary], &[Operand::Integer(-1)]);
            }
            for &(vector, offset) in
                frame.saved.iter().filter(|(vector, _)| holds_scalars(*vector) == in_all_lanes)
            {
                self.frame_access(op, Operand::Vector(vector as u8), offset);
            }
            if widens {
                self.push(s_mov_b64, &[Operand::EXEC], &[frame.temporary]);
            }
        }
    }
}
