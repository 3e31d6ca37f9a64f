//! What the launch provides: arguments, system values and the addresses of variables.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};
use treepie_codegen::{Constraint, File, Inst, Op as Shared, Operand, Value as Register};
use treepie_gcn_isa::Op::*;
use treepie_gcn_isa::object::{Hidden, Setting};
use treepie_gcn_isa::{GFX900, Type, WAVE};
use treepie_ir::{Attr, Location, Op, Space, SystemValue, Value};

use super::operands::alignment;
use super::widths::Width;
use super::{Made, Selector, Word, Words, ZERO};
use crate::Gcn;
use crate::container::ARGUMENT_CHUNK_BYTES;
use crate::frame::{
    FIRST_SCALAR, GROUP_ID_REGISTERS, HIDDEN_POINTER_REGISTER, SCALAR_ARGUMENTS, variable_offsets,
};
use crate::op::Kind;

/// What the first block must define before anything else.
#[derive(Default)]
pub struct Entry {
    /// By file and register.
    preloads: BTreeMap<(File, u32), Operand>,
    /// The words of the argument block, by their index.
    arguments: BTreeMap<u32, Register>,
}

impl Selector<'_> {
    /// What arrives in `len` registers of a bank from `reg` on.
    pub(super) fn preload(&mut self, file: File, reg: u32, len: usize) -> Words {
        let known = self.entry.preloads.get(&(file, reg)).copied();
        let operand = known.unwrap_or_else(|| self.add(file, len).constrained(Constraint::Fixed(reg as u16)));
        self.entry.preloads.insert((file, reg), operand);
        self.words_of(operand)
    }

    /// What a kernel's descriptor asks for, and a plain function finds in a fixed register.
    fn initial(&mut self, value: Setting, in_function: u32, len: usize) -> Words {
        let register = self.kernel.map_or(in_function, |kernel| {
            kernel.descriptor.register_of(value).expect("the descriptor asks for what the kernel uses")
        });
        self.preload(File::Uniform, register - FIRST_SCALAR, len)
    }

    fn argument_word(&mut self, offset: u32) -> Word {
        let values = &mut self.program.values;
        Word::Register(*self.entry.arguments.entry(offset / 4).or_insert_with(|| values.add(File::Uniform)))
    }

    /// `size` bytes of the argument block. They may straddle words, if they are part of a packed structure.
    fn argument(&mut self, offset: u32, size: u32) -> Words {
        let word = |offset: u32| {
            let (low, skipped) = (self.argument_word(offset), offset % 4);
            let moved = self.binary_immediate(Op::Ushr, low, 8 * skipped);
            if skipped + size.min(4) <= 4 {
                return moved;
            }
            let high = self.argument_word(offset + 4);
            let rest = self.binary_immediate(Op::Shl, high, 32 - 8 * skipped);
            self.binary(Op::Or, moved, rest)
        };
        (offset..offset + size).step_by(4).map(word).collect()
    }

    fn hidden(&mut self, kind: Hidden) -> Words {
        // A plain function's argument block is the hidden arguments alone.
        let argument = match self.kernel {
            Some(kernel) => kernel.hidden.iter().find(|argument| argument.kind == kind).cloned(),
            None => Hidden::known().map(|(_, argument)| argument).find(|argument| argument.kind == kind),
        };
        let argument = argument.expect("the metadata lists what the kernel uses");
        if argument.size >= 4 {
            return self.argument(argument.offset, argument.size);
        }
        let word = self.argument_word(argument.offset);
        let value = self.field(word, 8 * (argument.offset % 4), 8 * argument.size, false);
        smallvec![self.narrowed(value, Width::unsigned(GFX900.max_group_items.ilog2() + 1))]
    }

    fn group_id(&mut self, axis: usize) -> Word {
        self.initial(Setting::SYSTEM[axis], GROUP_ID_REGISTERS + axis as u32, 1)[0]
    }

    fn local_id(&mut self, axis: usize) -> Word {
        let Some(kernel) = self.kernel else {
            let bits = GFX900.max_group_items.ilog2();
            let ids = self.preload(File::Lane, self.id_register.expect("the function asks for an id"), 1)[0];
            return self.field(ids, axis as u32 * bits, bits, false);
        };
        let size = kernel.signature.required_local_size.map_or(GFX900.max_group_items, |size| size[axis]);
        let id = self.preload(File::Lane, axis as u32, 1)[0];
        self.narrowed(id, Width::unsigned(size.next_power_of_two().ilog2().max(1)))
    }

    /// The number of whole groups, their size, and the size of the partial one.
    fn sizes(&mut self, axis: usize) -> [Word; 3] {
        [Hidden::BlockCount, Hidden::GroupSize, Hidden::Remainder].map(|kind| self.hidden(kind(axis))[0])
    }

    fn local_size(&mut self, axis: usize) -> Word {
        let ([whole, size, remainder], id) = (self.sizes(axis), self.group_id(axis));
        let (sources, result) = (
            self.scalar_sources(&[id, whole, size, remainder].map(Into::into), &[Type::B32; 4]),
            self.add(File::Uniform, 1),
        );
        self.push(Gcn::new(Kind::Choose, s_cmp_lt_u32), &[result], &sources);
        self.narrowed(self.words_of(result)[0], self.width(size))
    }

    fn system(&mut self, value: SystemValue, axis: usize) -> Option<Word> {
        Some(match value {
            SystemValue::SubgroupSize => Word::Immediate(WAVE as u32),
            SystemValue::Lane => {
                let below = self.vector_word(v_mbcnt_lo_u32_b32, &[Word::Immediate(u32::MAX), ZERO]);
                let lane = self.vector_word(v_mbcnt_hi_u32_b32, &[Word::Immediate(u32::MAX), below]);
                self.narrowed(lane, Width::unsigned(WAVE.ilog2()))
            }
            SystemValue::LocalId => self.local_id(axis),
            SystemValue::GroupId => self.group_id(axis),
            SystemValue::LocalSize => self.local_size(axis),
            SystemValue::EnqueuedLocalSize => self.hidden(Hidden::GroupSize(axis))[0],
            SystemValue::GlobalOffset => self.hidden(Hidden::GlobalOffset(axis))[0],
            SystemValue::Dimensions => self.hidden(Hidden::Dimensions)[0],
            SystemValue::GroupCount => {
                let [whole, _, remainder] = self.sizes(axis);
                let partial = self.binary_immediate(Op::Umin, remainder, 1);
                self.binary(Op::Iadd, whole, partial)
            }
            SystemValue::GlobalSize => {
                let [whole, size, remainder] = self.sizes(axis);
                let items = self.binary(Op::Imul, whole, size);
                self.binary(Op::Iadd, items, remainder)
            }
            SystemValue::SubgroupId => {
                let mut item = self.local_id(2);
                for axis in [1, 0] {
                    let (size, id) = (self.local_size(axis), self.local_id(axis));
                    item = self.vector_word(v_mad_u32_u24, &[item, size, id]);
                }
                let item = Word::Register(self.in_file(item, File::Uniform));
                self.binary_immediate(Op::Ushr, item, WAVE.ilog2())
            }
            SystemValue::SharedTag => self.address(Kind::SharedAperture, 0, 2)[1],
            SystemValue::PrivateTag => self.address(Kind::PrivateAperture, 0, 2)[1],
            SystemValue::PrintfBuffer => return None,
        })
    }

    /// An address that emission works out from a kind of place and an offset in it.
    fn address(&mut self, kind: Kind, offset: u32, len: usize) -> Words {
        let result = self.add(File::Uniform, len);
        self.push(Gcn::new(kind, s_add_u32).with_immediate(offset as i32), &[result], &[]);
        self.words_of(result)
    }

    pub(super) fn launch_value(&mut self, inst: Value) -> Option<Words> {
        Some(match self.function.attr(inst) {
            Attr::Argument { index, offset: 0 } if self.kernel.is_none() && self.bits(inst) <= 32 => {
                self.preload(File::Uniform, SCALAR_ARGUMENTS.clone().nth(index as usize)? - FIRST_SCALAR, 1)
            }
            Attr::Argument { index, offset } => {
                self.argument(self.kernel?.offsets[index as usize] + offset, self.function.ty(inst).bytes())
            }
            Attr::System(SystemValue::PrintfBuffer, _) if self.kernel.is_some() => {
                self.hidden(Hidden::PrintfBuffer)
            }
            Attr::System(value, axis) => smallvec![self.system(value, axis as usize)?],
            Attr::Variable(variable) => {
                self.address(Kind::Stack, variable_offsets(self.function).0[variable.index()], 1)
            }
            Attr::Global(global) => {
                let (space, offset) = (self.module[global].space, self.segments.offset(global));
                let kind = if space == Space::Constant { Kind::Constants } else { Kind::Variables };
                self.cached(Made::Segment(space, offset), |this| this.address(kind, offset, 2))
            }
            _ => return None,
        })
    }

    /// Starts the first block with the preloads, and with the fewest loads that bring the arguments in use.
    pub(super) fn write_entry(&mut self) {
        const CHUNK: u32 = ARGUMENT_CHUNK_BYTES / 4;
        let (mut arguments, mut loads) = (std::mem::take(&mut self.entry.arguments), Vec::new());
        let end_of_block =
            self.kernel.map_or(Hidden::BYTES, |kernel| kernel.descriptor.get(Setting::ArgumentBytes)) / 4;
        while let Some((&first, _)) = arguments.first_key_value() {
            // A pointer starts at an even word, and must land in an even register.
            let used = |start: u32, len: u32| arguments.range(start..start + len).count() as u32;
            let worthwhile = |&(len, _): &(u32, _)| {
                len == 1 || (2 * used(first & !1, len) > len && (first & !1) + len <= end_of_block)
            };
            let sizes =
                [(CHUNK, s_load_dwordx8), (4, s_load_dwordx4), (2, s_load_dwordx2), (1, s_load_dword)];
            let (len, op) = sizes.into_iter().find(worthwhile).expect("one word is always worth loading");
            let start = if len == 1 { first } else { first & !1 };
            let values = &mut self.program.values;
            let parts: SmallVec<[Register; 8]> = (start..start + len)
                .map(|index| arguments.remove(&index).unwrap_or_else(|| values.add(File::Uniform)))
                .collect();
            let result = values.vector(&parts).aligned(alignment(File::Uniform, parts.len()));
            let pointer = self.initial(Setting::Arguments, HIDDEN_POINTER_REGISTER, 2);
            let (op, pointer) =
                (Gcn::from(op).with_immediate(4 * start as i32), self.registers(&pointer, File::Uniform));
            loads.push(Inst::new(Shared::Machine(op), &[result], &[pointer], Location::default()));
        }
        let preloads = self
            .entry
            .preloads
            .values()
            .map(|&operand| Inst::new(Shared::Preload, &[operand], &[], Location::default()));
        self.program.blocks[0].insts.splice(0..0, preloads.chain(loads));
    }
}
