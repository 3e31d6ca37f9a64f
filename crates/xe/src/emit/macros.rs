//! Operations that take several hardware instructions.

use treepie_codegen::{self as codegen, File, Operand};
use treepie_xe_isa::message::{Access, Fence, Message};
use treepie_xe_isa::{Condition, Dst, Inst, Opcode, Place, Reg, Region, Src, SyncFunction, Type};

use super::{Emitter, Group, groups, read_back, scalar};
use crate::Xe;
use crate::op::{GRF_DWORDS, Kind, Pairs};

const HEADER: Reg = Reg::Grf(0);
/// The byte of the header, and of a barrier's message, with the number of threads in the group.
const THREAD_COUNT_BYTE: u32 = 11;

/// The same destination, some bytes on.
pub(super) fn further(dst: Dst, bytes: u32) -> Dst {
    Dst { place: dst.place.grf_byte().map_or(dst.place, |start| Place::grf(0, start + bytes)), ..dst }
}

pub(super) fn unmasked(width: u32) -> Group {
    Group { first: 0, width, no_mask: true }
}

impl Emitter<'_> {
    /// `mul` takes the low word of the second factor, and `finish`, a `macl` or `mach`, goes on from the accumulator.
    pub(super) fn multiply(&mut self, finish: Opcode, dst: Dst, [a, b]: [Src; 2], group: Group) {
        let low_word = match b.place {
            Place::Immediate(bits) => Src::immediate(bits, Type::UW),
            _ => Src { ty: Type::UW, region: Region::strided(2 * b.region.vertical), ..b },
        };
        self.push(group.alu(Opcode::Mul, Dst::reg(Reg::Acc(0), 0, a.ty), &[a, low_word]).with_no_mask());
        self.push(group.alu(finish, dst, &[a, b]));
    }

    /// The hardware has logic on dwords only.
    pub(super) fn qword_logic(&mut self, op: &Xe, inst: &codegen::Inst<Xe>, group: Group) {
        let ty = if matches!(op.kind, Kind::Bfn(_)) { Type::UD } else { Type::D };
        for byte in [0, 4] {
            let mut dword = self.alu(&Xe { types: [ty; 4], ..*op }, inst, group);
            dword.dst = further(dword.dst, byte);
            for (src, source) in dword.src.iter_mut().zip(&inst.sources) {
                *src = self.src_at(source, ty, group, byte);
            }
            self.push(dword);
        }
    }

    pub(super) fn on_pairs(
        &mut self,
        op: &Xe,
        inst: &codegen::Inst<Xe>,
        pairs: Pairs,
        masked: impl Iterator<Item = Group>,
    ) {
        let per_lane =
            || inst.sources.iter().enumerate().filter(|(_, source)| source.file() == Some(File::Lane));
        if pairs == Pairs::Whole {
            for group in groups(self.partition.lanes, GRF_DWORDS, true) {
                let mut both = self.alu(op, inst, group);
                per_lane().for_each(|(at, _)| both.src[at].region = Region::PACKED);
                let (exec_size, dst) = (2 * both.exec_size, both.dst.with_stride(1));
                self.push(Inst { exec_size, channel_offset: 0, dst, ..both });
            }
            return;
        }
        for group in masked {
            let low = self.alu(op, inst, group);
            let mut high = Inst { dst: further(low.dst, 2), ..low };
            per_lane()
                .for_each(|(at, source)| high.src[at] = self.src_at(source, op.types[at + 1], group, 2));
            self.push(low);
            self.push(high);
        }
    }

    pub(super) fn pack(&mut self, result: &Operand, halves: &[Operand], group: Group) {
        let low = self.dst(result, Type::D, group);
        for (dst, half) in [low, further(low, 4)].into_iter().zip(halves) {
            self.push(group.alu(Opcode::Mov, dst, &[self.src(half, Type::D, group)]));
        }
    }

    /// Logic on whole masks. Only the first source can be a flag register.
    pub(super) fn flag_logic(&mut self, opcode: Opcode, result: &Operand, sources: &[Operand]) {
        let ty = Type::integer(self.partition.lanes / 8, false);
        let mut all = [Src::NONE; 2];
        for (at, source) in sources.iter().enumerate() {
            let is_flag = source.file().is_some_and(File::is_flag);
            let mut src = if is_flag {
                read_back(self.whole_flag(source), Group::SCALAR)
            } else {
                self.src(source, ty, Group::SCALAR)
            };
            if is_flag && at > 0 {
                self.scalar_op(Opcode::Mov, Dst::grf(0, self.partition.temporary(), ty), &[src]);
                src = scalar(self.partition.temporary(), ty);
            }
            all[at] = Src { negate: source.negate, ..src };
        }
        let in_flag = result.file().is_some_and(File::is_flag);
        let dst = if in_flag { self.whole_flag(result) } else { self.dst(result, Type::UD, Group::SCALAR) };
        self.scalar_op(opcode, dst, &all[..sources.len()]);
    }

    pub(super) fn active_lanes(&mut self, flag: &Operand) {
        let whole = self.whole_flag(flag);
        self.scalar_op(Opcode::Mov, whole, &[Src::immediate(0, whole.ty)]);
        let all = Group { first: 0, width: self.partition.lanes, no_mask: false };
        let compare = all.alu(Opcode::Cmp, Dst::null(Type::D), &[scalar(0, Type::D); 2]);
        self.push(compare.with_condition(Condition::Eq, self.flag(flag)));
    }

    /// Fills the words from `byte` on with the lane numbers.
    pub(super) fn lane_numbers(&mut self, byte: u32) {
        self.push(unmasked(8).alu(
            Opcode::Mov,
            Dst::grf(0, byte, Type::UW),
            &[Src::immediate(0x7654_3210, Type::V)],
        ));
        for done in [8, 16].into_iter().filter(|&done| done < self.partition.lanes) {
            let sources =
                [Src::grf(0, byte, Region::PACKED, Type::UW), Src::immediate(done.into(), Type::UW)];
            self.push(unmasked(done).alu(Opcode::Add, Dst::grf(0, byte + 2 * done, Type::UW), &sources));
        }
    }

    pub(super) fn shuffle(
        &mut self,
        result: &Operand,
        sources: &[Operand],
        groups: impl Iterator<Item = Group>,
    ) {
        let (lanes, start, lane) = (self.partition.lanes, self.byte(&sources[0]), &sources[1]);
        for group in groups {
            let dst = self.dst(result, Type::UD, group);
            if let Some(lane) = lane.as_immediate() {
                self.push(group.alu(
                    Opcode::Mov,
                    dst,
                    &[scalar(start + 4 * (lane as u32 % lanes), Type::UD)],
                ));
                continue;
            }
            // Every element of `a0` must point into the value, those of disabled lanes too.
            let per_lane = lane.file() == Some(File::Lane);
            let setup = if per_lane { Group { no_mask: true, ..group } } else { Group::SCALAR };
            let addresses = Dst::reg(Reg::Address, 0, Type::UW);
            let mut source = self.src(lane, Type::UW, setup);
            for (opcode, operand) in [(Opcode::And, lanes - 1), (Opcode::Shl, 2), (Opcode::Add, start)] {
                self.push(setup.alu(opcode, addresses, &[source, Src::immediate(operand.into(), Type::UW)]));
                source = read_back(addresses, setup);
            }
            let region = if per_lane { Region::new(Region::ADDRESS_PER_ROW, 1, 0) } else { Region::SCALAR };
            self.push(group.alu(
                Opcode::Mov,
                dst,
                &[Src::new(Place::Indirect { address: 0, offset: 0 }, region, Type::UD)],
            ));
            self.items.last_mut().expect("it was just pushed").indirect = start..start + 4 * lanes;
        }
        if lane.as_immediate().is_none() {
            self.name_scratch();
        }
    }

    pub(super) fn send(&mut self, access: Access, lanes: u32, dst: Reg, address: Reg, data: Reg) {
        let send = Inst::send(access.to_send(lanes as u8, dst != Reg::Null), lanes as u8, dst, address, data);
        self.push(Inst { no_mask: lanes == 1, ..send });
    }

    fn thread_message(&mut self, message: Message, dst: Reg, payload: Reg) {
        self.push(Inst::send(message.to_send(1), 1, dst, payload, Reg::Null).with_no_mask());
    }

    /// The fence has completed when its result can be read.
    pub(super) fn fence(&mut self, fence: Fence, result: &Operand) {
        self.thread_message(Message::Fence(fence), self.grf(Some(result)), HEADER);
        self.scalar_op(Opcode::Mov, Dst::null(Type::UD), &[scalar(self.byte(result), Type::UD)]);
    }

    pub(super) fn barrier(&mut self, payload: &Operand) {
        /// Barrier 0, counting only the threads that have not ended.
        const LIVE_THREADS: u64 = 0x100;
        let start = self.byte(payload);
        self.scalar_op(
            Opcode::Mov,
            Dst::grf(0, start + 8, Type::UD),
            &[Src::immediate(LIVE_THREADS, Type::UD)],
        );
        // Every thread both signals and waits.
        let counts = Dst::grf(0, start + THREAD_COUNT_BYTE - 1, Type::UB);
        self.push(unmasked(2).alu(Opcode::Mov, counts, &[scalar(THREAD_COUNT_BYTE, Type::UB)]));
        self.thread_message(Message::Barrier, Reg::Null, self.grf(Some(payload)));
        self.push(Inst::sync(SyncFunction::Barrier, Some(0)).with_no_mask());
    }

    pub(super) fn end_of_thread(&mut self) {
        let last = (self.partition.grf_count - 1) as u8;
        let header = Src::grf(0, 0, Region::PACKED, Type::D);
        self.push(unmasked(16).alu(Opcode::Mov, Dst::grf(last, 0, Type::D), &[header]));
        self.thread_message(Message::EndOfThread, Reg::Null, Reg::Grf(last));
    }
}
