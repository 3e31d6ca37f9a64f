//! Loads, stores, atomics and fences.
//!
//! The waves of a work-group share one first-level cache, so only a wider scope needs to wait for global memory,
//! to bypass that cache, or to drop it.

use smallvec::SmallVec;
use treepie_codegen::{Effects, File, Operand};
use treepie_gcn_isa::Op::{self as Machine, *};
use treepie_gcn_isa::{Encoding, Field, Wait};
use treepie_ir::{Access, AtomicOp, Attr, Fence, Function, MemoryScope, Op, Order, Space, SpaceSet, Value};

use super::widths::Width;
use super::{Made, Selector, Word, Words, ZERO};
use crate::Gcn;
use crate::frame::SCRATCH_REACH;
use crate::op::state;

const MEMORY: Effects = Effects { reads: 0, writes: state::GLOBAL | state::SHARED };
/// The largest of the two offsets of a shared-memory access, in elements.
const MOST_PAIRED_OFFSET: i32 = 0xff;

/// The scalar cache does not see stores, so it serves only memory that nothing writes.
pub fn is_scalar_load(function: &Function, inst: Value) -> bool {
    function.access(inst).is_some_and(|access| {
        let is_global = matches!(access.space, Space::Global | Space::Constant);
        is_global
            && access.invariant
            && access.is_plain()
            && access.align >= 4
            && function.ty(inst).bits() >= 32
    })
}

/// Where an access goes: how it is encoded, and its operands before and after the data.
#[derive(Clone, Copy)]
struct Place {
    template: Gcn,
    address: Option<Operand>,
    base: Option<Operand>,
}

/// The instruction for global and private memory, and the one for shared memory.
type Both = (Machine, Machine);

fn load_of(bytes: u32, signed: bool) -> Both {
    match (bytes, signed) {
        (1, false) => (load_ubyte, ds_read_u8),
        (1, true) => (load_sbyte, ds_read_i8),
        (2, false) => (load_ushort, ds_read_u16),
        (2, true) => (load_sshort, ds_read_i16),
        (4, _) => (load_dword, ds_read_b32),
        (8, _) => (load_dwordx2, ds_read_b64),
        (12, _) => (load_dwordx3, ds_read_b96),
        _ => (load_dwordx4, ds_read_b128),
    }
}

fn store_of(bytes: u32, upper: bool) -> Both {
    match (bytes, upper) {
        (1, false) => (store_byte, ds_write_b8),
        (1, true) => (store_byte_d16_hi, ds_write_b8_d16_hi),
        (2, false) => (store_short, ds_write_b16),
        (2, true) => (store_short_d16_hi, ds_write_b16_d16_hi),
        (4, _) => (store_dword, ds_write_b32),
        (8, _) => (store_dwordx2, ds_write_b64),
        (12, _) => (store_dwordx3, ds_write_b96),
        _ => (store_dwordx4, ds_write_b128),
    }
}

/// For 32 and for 64 bits: the global instruction, and the shared ones without and with a result.
fn atomics_of(op: Option<AtomicOp>) -> Option<[[Machine; 3]; 2]> {
    Some(match op {
        None => [
            [atomic_cmpswap, ds_cmpst_b32, ds_cmpst_rtn_b32],
            [atomic_cmpswap_x2, ds_cmpst_b64, ds_cmpst_rtn_b64],
        ],
        Some(AtomicOp::Add) => {
            [[atomic_add, ds_add_u32, ds_add_rtn_u32], [atomic_add_x2, ds_add_u64, ds_add_rtn_u64]]
        }
        Some(AtomicOp::Imin) => {
            [[atomic_smin, ds_min_i32, ds_min_rtn_i32], [atomic_smin_x2, ds_min_i64, ds_min_rtn_i64]]
        }
        Some(AtomicOp::Imax) => {
            [[atomic_smax, ds_max_i32, ds_max_rtn_i32], [atomic_smax_x2, ds_max_i64, ds_max_rtn_i64]]
        }
        Some(AtomicOp::Umin) => {
            [[atomic_umin, ds_min_u32, ds_min_rtn_u32], [atomic_umin_x2, ds_min_u64, ds_min_rtn_u64]]
        }
        Some(AtomicOp::Umax) => {
            [[atomic_umax, ds_max_u32, ds_max_rtn_u32], [atomic_umax_x2, ds_max_u64, ds_max_rtn_u64]]
        }
        Some(AtomicOp::And) => {
            [[atomic_and, ds_and_b32, ds_and_rtn_b32], [atomic_and_x2, ds_and_b64, ds_and_rtn_b64]]
        }
        Some(AtomicOp::Or) => {
            [[atomic_or, ds_or_b32, ds_or_rtn_b32], [atomic_or_x2, ds_or_b64, ds_or_rtn_b64]]
        }
        Some(AtomicOp::Xor) => {
            [[atomic_xor, ds_xor_b32, ds_xor_rtn_b32], [atomic_xor_x2, ds_xor_b64, ds_xor_rtn_b64]]
        }
        Some(AtomicOp::Exchange) => [
            [atomic_swap, ds_wrxchg_rtn_b32, ds_wrxchg_rtn_b32],
            [atomic_swap_x2, ds_wrxchg_rtn_b64, ds_wrxchg_rtn_b64],
        ],
        // Only the one of 32 bits in shared memory is left by now.
        Some(AtomicOp::Fadd) => [[ds_add_f32, ds_add_f32, ds_add_rtn_f32]; 2],
        Some(AtomicOp::Fmin | AtomicOp::Fmax) => return None,
    })
}

/// The next piece of an access that has `left` bytes to go, and whether it is a pair of two halves.
fn piece(space: Space, left: u32, align: u32, offset: i32) -> (u32, bool) {
    let can_pair = |half: u32| {
        left >= 2 * half
            && align >= half
            && offset % half as i32 == 0
            && offset / (half as i32) < MOST_PAIRED_OFFSET
    };
    match space {
        Space::Private => (left.min(4), false),
        Space::Shared if align >= left.next_power_of_two().min(16) => (left.min(16), false),
        Space::Shared if can_pair(8) => (16, true),
        Space::Shared if align >= 8 => (8, false),
        Space::Shared if can_pair(4) => (8, true),
        Space::Shared => (left.min(4), false),
        _ => (left.min(16), false),
    }
}

impl Selector<'_> {
    fn sum(&mut self, base: [Word; 2], offset: Word) -> Words {
        self.cached(Made::Address([base[0], base[1], offset]), |this| {
            this.add_pairs(base, [offset, ZERO]).into()
        })
    }

    fn place(&mut self, inst: Value, access: Access) -> Option<Place> {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        let (base, offset) = (self.pair(args[0]), self.word(args[1]));
        let touched = match access.space {
            Space::Global | Space::Constant => state::GLOBAL,
            Space::Shared => state::SHARED,
            Space::Private => state::PRIVATE,
            Space::Generic => return None,
        };
        let effects = match op {
            Op::Load if access.is_plain() => {
                Effects { reads: if access.invariant { 0 } else { touched }, writes: 0 }
            }
            _ => Effects { reads: 0, writes: touched },
        };
        let mut template = Gcn::from(load_dword).with_immediate(access.displacement).with_effects(effects);
        let (address, base): (Words, _) = if touched == state::GLOBAL {
            let is_coherent =
                access.volatile || (access.order != Order::Plain && access.scope > MemoryScope::Workgroup);
            template = Gcn { encoding: Encoding::Global, ..template }
                .with(Field::Glc, (op == Op::Load && is_coherent).into());
            let is_uniform = !base.iter().any(|word| word.is_vector())
                || (offset != ZERO && !self.divergence.is_divergent(args[0]));
            match is_uniform {
                true => (Words::from_slice(&[offset]), Some(self.registers(&base, File::Uniform))),
                false => (self.sum(base, offset), None),
            }
        } else {
            (Words::from_slice(&[self.binary(Op::Iadd, base[0], offset)]), None)
        };
        if access.space == Space::Private {
            template.encoding = Encoding::Buffer;
            let constant =
                address[0].immediate().and_then(|start| start.checked_add_signed(access.displacement));
            if let Some(start) = constant.filter(|&start| start < SCRATCH_REACH - 16) {
                return Some(Place { template: template.with_immediate(start as i32), address: None, base });
            }
            template = template.with(Field::Offen, 1);
        }
        Some(Place { template, address: Some(self.registers(&address, File::Lane)), base })
    }

    fn transfer(&mut self, op: Gcn, place: &Place, data: &[&[Word]]) -> Words {
        let has_result = !op.op.has(treepie_gcn_isa::Flags::ATOMIC) || op.modifiers.get(Field::Glc) != 0;
        let result = op
            .op
            .info()
            .results
            .first()
            .filter(|_| has_result)
            .map(|ty| self.add(File::Lane, ty.registers() as usize));
        let data: SmallVec<[Operand; 2]> =
            data.iter().map(|words| self.registers(words, File::Lane)).collect();
        let sources: SmallVec<[Operand; 4]> =
            place.address.into_iter().chain(data).chain(place.base).collect();
        self.push(op, result.as_slice(), &sources);
        result.map_or(Words::new(), |result| self.words_of(result))
    }

    fn scalar_load(&mut self, inst: Value, access: Access) -> Option<Words> {
        let args = self.function.args(inst);
        let (base, offset) = (self.pair(args[0]), self.word(args[1]));
        if !is_scalar_load(self.function, inst) || base.iter().chain([&offset]).any(|word| word.is_vector()) {
            return None;
        }
        // The hardware drops the two low bits of each part of the address, so only the sum is safe.
        let (mut address, mut displacement) = (self.sum(base, offset), access.displacement);
        if displacement < 0 || displacement % 4 != 0 {
            let bytes = [displacement, displacement >> 31].map(|half| Word::Immediate(half as u32));
            (address, displacement) = (self.add_pairs([address[0], address[1]], bytes).into(), 0);
        }
        let (address, mut words) = (self.registers(&address, File::Uniform), Words::new());
        while let left @ 1.. = self.word_count(inst) - words.len() {
            let op = [s_load_dword, s_load_dwordx2, s_load_dwordx4][left.ilog2().min(2) as usize];
            let result = self.add(File::Uniform, op.info().results[0].registers() as usize);
            self.push(
                Gcn::from(op).with_immediate(displacement + 4 * words.len() as i32),
                &[result],
                &[address],
            );
            words.extend(self.words_of(result));
        }
        Some(words)
    }

    /// A load or a store, in the pieces that its memory allows.
    fn load_or_store(&mut self, inst: Value, access: Access, place: &Place) -> Words {
        let (stored, is_shared) = (self.function.args(inst).get(2).copied(), access.space == Space::Shared);
        let total = self.function.ty(stored.unwrap_or(inst)).bytes();
        let (mut data, mut upper) = (stored.map_or(Words::new(), |value| self.words(value)), false);
        if let Some((word, 16)) = stored.filter(|_| total < 4).map(|value| self.place_of(value, 8 * total)) {
            (data[0], upper) = (word, true);
        }
        let signed = total < 4 && stored.is_none() && self.is_only_sign_extended(inst);
        let (mut loaded, mut done) = (Words::new(), 0);
        while done < total {
            let offset = place.template.immediate + done as i32;
            let (bytes, is_pair) =
                piece(access.space, total - done, access.displaced(done as i32).align.into(), offset);
            let (global, shared) =
                if stored.is_some() { store_of(bytes, upper) } else { load_of(bytes, signed) };
            let mut op =
                Gcn { op: if is_shared { shared } else { global }, immediate: offset, ..place.template };
            let words = data.get(done as usize / 4..(done + bytes).div_ceil(4) as usize).unwrap_or_default();
            if is_pair {
                let first = offset / (bytes as i32 / 2);
                op.immediate = first | (first + 1) << 8;
                op.op = [[ds_read2_b32, ds_read2_b64], [ds_write2_b32, ds_write2_b64]]
                    [usize::from(stored.is_some())][bytes as usize / 16];
            }
            let parts: SmallVec<[&[Word]; 2]> =
                words.chunks((words.len() >> u32::from(is_pair)).max(1)).collect();
            loaded.extend(self.transfer(op, place, &parts));
            done += bytes;
        }
        if let [word] = loaded[..] {
            self.narrowed(word, if signed { Width::signed(8 * total) } else { Width::unsigned(8 * total) });
        }
        loaded
    }

    /// Whether the instruction after a narrow load is its one user, and extends its sign.
    fn is_only_sign_extended(&self, load: Value) -> bool {
        self.uses[load.index()] == 1
            && self.function.operands_of(Value::at(load.index() + 1), Op::Sext) == Some([load])
    }

    fn atomic(&mut self, inst: Value, access: Access, place: &Place) -> Option<Words> {
        let kind = if let Attr::Atomic(op, _) = self.function.attr(inst) { Some(op) } else { None };
        let [global, shared, returning] = atomics_of(kind)?[self.word_count(inst) - 1];
        let operands: SmallVec<[Words; 2]> =
            self.function.args(inst)[2..].iter().map(|&arg| self.words(arg)).collect();
        let is_used = self.uses[inst.index()] > 0;
        Some(match access.space {
            Space::Private => return None,
            Space::Shared => {
                let data: SmallVec<[&[Word]; 2]> = operands.iter().map(|words| &words[..]).collect();
                self.transfer(
                    Gcn { op: if is_used { returning } else { shared }, ..place.template },
                    place,
                    &data,
                )
            }
            _ => {
                let data: SmallVec<[Word; 4]> = operands.iter().rev().flatten().copied().collect();
                self.transfer(
                    Gcn { op: global, ..place.template }.with(Field::Glc, is_used.into()),
                    place,
                    &[&data],
                )
            }
        })
    }

    pub(super) fn access(&mut self, inst: Value) -> Option<Words> {
        let (op, access) = (self.function[inst].op, self.function.access(inst)?);
        if let Some(words) = (op == Op::Load).then(|| self.scalar_load(inst, access)).flatten() {
            return Some(words);
        }
        let place = self.place(inst, access)?;
        let fence = |order| Fence { spaces: SpaceSet::all(), order, scope: access.scope };
        if access.order.releases() {
            self.fence(fence(Order::Release));
        }
        let words = if matches!(op, Op::Load | Op::Store) {
            self.load_or_store(inst, access, &place)
        } else {
            self.atomic(inst, access, &place)?
        };
        if access.order.acquires() {
            self.fence(fence(Order::Acquire));
        }
        Some(words)
    }

    pub(super) fn synchronise(&mut self, inst: Value) -> Option<Words> {
        let Attr::Fence(fence) = self.function.attr(inst) else { return None };
        if self.function[inst].op == Op::Barrier {
            // The hardware does not wait for memory at a barrier.
            self.wait(Wait { export: Wait::NOTHING.export, ..Wait::EVERYTHING });
            self.push(Gcn::from(s_barrier).with_effects(MEMORY), &[], &[]);
        }
        self.fence(fence);
        Some(Words::new())
    }

    fn wait(&mut self, wait: Wait) {
        self.push(Gcn::from(s_waitcnt).with_immediate(wait.immediate()).with_effects(MEMORY), &[], &[]);
    }

    fn fence(&mut self, fence: Fence) {
        let is_wide = fence.scope > MemoryScope::Workgroup && fence.spaces.contains(SpaceSet::GLOBAL);
        self.wait(Wait {
            lgkm: 0,
            vector_memory: if is_wide { 0 } else { Wait::NOTHING.vector_memory },
            ..Wait::NOTHING
        });
        if is_wide && fence.order.acquires() {
            self.push(Gcn::from(buffer_wbinvl1_vol).with_effects(MEMORY), &[], &[]);
        }
    }
}
