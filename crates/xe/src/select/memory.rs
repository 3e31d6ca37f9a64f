//! Loads, stores, atomics, fences and barriers.

use smallvec::SmallVec;
use treepie_codegen::{File, Operand, Shape};
use treepie_ir::{self as ir, AtomicOp, Attr, MemoryScope, Op, Order, Space, SpaceSet, Value};
use treepie_xe_isa::Generation;
use treepie_xe_isa::message::{Access, AddressSize, DataSize, Fence, FenceAction, FenceScope, Operation};
use treepie_xe_isa::{Opcode, Sfid, Type};

use super::{Made, Selector, Source};
use crate::Xe;
use crate::lowering::MAX_COMPONENTS;
use crate::op::{GRF_DWORDS, Kind, SCRATCH};

/// The cache policy that bypasses L1, which other cores' writes do not reach.
const COHERENT: u8 = 4;

impl Selector<'_> {
    pub(super) fn access(&mut self, inst: Value) -> Option<Operand> {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        let access = self.function.access(inst)?;
        let ty = self.function.ty(if op == Op::Load { inst } else { args[2] });
        if ty.is_vector() && (ty.bits() != 32 || ty.components() > MAX_COMPONENTS) {
            return None;
        }
        // One message for the whole thread, from the first lane of whole uniform registers.
        let uniform = match op {
            Op::Load => !self.is_divergent(inst),
            Op::Store => access.space != Space::Private && !args.iter().any(|&arg| self.is_divergent(arg)),
            _ => false,
        };
        let mut message = message(access, self.operation(inst), ty, uniform)?;
        let address = self.address(args[0], args[1], access, uniform, &mut message);

        let mut sources: SmallVec<[Operand; 2]> = SmallVec::from_slice(&[address]);
        if op != Op::Load {
            sources.push(self.data(&args[2..], uniform, address));
        }
        let components = ty.components() as usize;
        let result = match op {
            Op::Store => Operand::NULL,
            Op::Atomic | Op::CompareSwap if self.uses[inst.index()] == 0 && !access.order.acquires() => {
                Operand::NULL
            }
            _ if uniform => self.whole_register(),
            _ => self.add(self.file(inst), components),
        };

        let spaces = if access.space == Space::Shared { SpaceSet::SHARED } else { SpaceSet::GLOBAL };
        let fence = |order| ir::Fence { spaces, order, scope: access.scope };
        if access.order.releases() {
            self.fence(fence(Order::Release));
        }
        self.push(Xe::untyped(Kind::Access(message)), &[result], &sources);
        if access.order.acquires() {
            self.fence(fence(Order::Acquire));
        }
        Some(match result.shape {
            Shape::Run { first, .. } if uniform => {
                let dwords = ty.bytes().div_ceil(4) as u8;
                Operand::from(Shape::Run { first, len: dwords }).aligned(if ty.bits() == 64 { 2 } else { 1 })
            }
            _ => result,
        })
    }

    fn operation(&self, inst: Value) -> Operation {
        match (self.function[inst].op, self.function.attr(inst)) {
            (Op::Load, _) => Operation::Load,
            (Op::Store, _) => Operation::Store,
            (_, Attr::Atomic(op, _)) => match op {
                AtomicOp::Add => Operation::AtomicAdd,
                AtomicOp::Imin => Operation::AtomicSMin,
                AtomicOp::Imax => Operation::AtomicSMax,
                AtomicOp::Umin => Operation::AtomicUMin,
                AtomicOp::Umax => Operation::AtomicUMax,
                AtomicOp::And => Operation::AtomicAnd,
                AtomicOp::Or => Operation::AtomicOr,
                AtomicOp::Xor => Operation::AtomicXor,
                AtomicOp::Exchange => Operation::AtomicStore,
                AtomicOp::Fadd => Operation::AtomicFAdd,
                AtomicOp::Fmin => Operation::AtomicFMin,
                AtomicOp::Fmax => Operation::AtomicFMax,
            },
            _ => Operation::AtomicCas,
        }
    }

    /// The address payload. What the message can add by itself goes into its offset.
    fn address(
        &mut self,
        base: Value,
        offset: Value,
        access: ir::Access,
        uniform: bool,
        message: &mut Access,
    ) -> Operand {
        let is_flat = message.address_size == AddressSize::A64;
        let (ty, file) = if is_flat { (Type::Q, File::Wide) } else { (Type::D, File::Lane) };
        let constant = |value: Value| self.operand(value).as_immediate().map_or(0, |bits| bits as i64);
        let mut bytes =
            constant(base).wrapping_add(constant(offset)).wrapping_add(access.displacement.into());
        if !is_flat {
            bytes = (bytes as i32).into();
        }
        if message.surface.takes_offset(bytes) && (is_flat || bytes >= 0) {
            message.offset = std::mem::take(&mut bytes) as i32;
        }
        let private = access.space == Space::Private;
        let variable = |value: Value| if value.is_constant() { Value::ENTRY } else { value };
        let what = Made::Address { base: variable(base), offset: variable(offset), bytes, uniform, private };
        let address = self.in_block(what, |this| {
            let mut terms: SmallVec<[Source; 4]> = SmallVec::new();
            if !base.is_constant() {
                terms.push(this.typed(base, ty));
            }
            if bytes != 0 {
                terms.push(Source::new(Operand::immediate(bytes as u64 & ty.immediate_mask()), ty));
            }
            if !offset.is_constant() {
                let offset = this.typed(offset, if is_flat { Type::UD } else { ty });
                terms.push(if is_flat { this.beside_qwords(offset) } else { offset });
            }
            if private {
                terms.push(Source::new(this.private_base(), ty));
            }
            // The uniform terms first, so that adding them takes one lane.
            terms.sort_by_key(|term| term.operand.file().is_some_and(|file| !file.is_uniform()));
            let sum = terms.into_iter().reduce(|a, b| this.derive(Xe::alu(Opcode::Add, ty), &[a, b]));
            let mut sum = sum.unwrap_or(Source::new(Operand::immediate(0), ty));
            if sum.ty != ty {
                sum = this.derive(Xe::alu(Opcode::Mov, ty), &[sum]);
            }
            if uniform {
                this.in_register(sum.operand, ty.bytes() as u8 / 4)
            } else {
                this.per_lane(sum.operand, file)
            }
        });
        if uniform { address.aligned(GRF_DWORDS as u8) } else { address }
    }

    /// Where each lane's private memory starts in the thread's scratch memory.
    fn private_base(&mut self) -> Operand {
        let frame = Source::new(Operand::immediate(self.needs.private_bytes.into()), Type::UW);
        self.in_preamble(Made::PrivateBase, |this| {
            let lane = Source::new(this.lane(), Type::D);
            this.derive(Xe::alu(Opcode::Mul, Type::D), &[lane, frame]).operand
        })
    }

    /// The data payload: every component of every value, in order.
    fn data(&mut self, values: &[Value], uniform: bool, address: Operand) -> Operand {
        let mut parts: SmallVec<[Operand; 4]> = SmallVec::new();
        for &value in values {
            let ty = self.function.ty(value);
            for at in 0..ty.components() as usize {
                let component = self.component(value, at);
                match (uniform, ty.bits()) {
                    (false, 64) => parts.push(self.per_lane(component, File::Wide)),
                    (false, _) => parts.push(self.per_lane(component, File::Lane)),
                    (true, bits) => {
                        for dword in 0..bits.div_ceil(32) as usize {
                            let dword = self.dword_of(component, dword);
                            parts.push(if dword.is_empty() {
                                self.copy(File::Uniform, dword)
                            } else {
                                dword
                            });
                        }
                    }
                }
            }
        }
        // A message's two payloads must not overlap.
        for part in &mut parts {
            if let Some(value) = part
                .as_value()
                .filter(|&value| self.program.values.parts(&address).any(|other| other == value))
            {
                *part = self.copy(value.file(), *part);
            }
        }
        self.vector(&parts).aligned(if uniform { GRF_DWORDS as u8 } else { 1 })
    }

    pub(super) fn synchronise(&mut self, inst: Value) -> Option<Operand> {
        let Attr::Fence(fence) = self.function.attr(inst) else { return None };
        if self.function[inst].op == Op::Fence {
            self.fence(fence);
            return Some(Operand::NULL);
        }
        // Within a group, the fence before the barrier serves both sides: its threads share one cache.
        let beyond_group = fence.scope > MemoryScope::Workgroup;
        self.fence(ir::Fence { order: if beyond_group { Order::Release } else { fence.order }, ..fence });
        let payload = self.whole_register();
        self.push(Xe::untyped(Kind::Barrier), &[payload], &[]);
        if beyond_group && fence.order.acquires() {
            self.fence(ir::Fence { order: Order::Acquire, spaces: fence.spaces & SpaceSet::GLOBAL, ..fence });
        }
        Some(Operand::NULL)
    }

    fn fence(&mut self, fence: ir::Fence) {
        // As in IGC's code: from Xe3 on, a release must write the first cache back.
        let on_device = match fence.order {
            order if order.releases() && self.needs.device.generation >= Generation::Xe3 => {
                FenceAction::Evict
            }
            order if order.acquires() => FenceAction::Invalidate,
            _ => FenceAction::None,
        };
        let (scope, action) = match fence.scope {
            MemoryScope::Subgroup | MemoryScope::Workgroup => (FenceScope::Group, FenceAction::None),
            MemoryScope::Device => (FenceScope::Gpu, on_device),
            MemoryScope::System => (FenceScope::SystemRelease, FenceAction::Evict),
        };
        let messages = [
            (
                SpaceSet::SHARED,
                Fence { sfid: Sfid::Slm, scope: FenceScope::Group, action: FenceAction::None },
            ),
            (SpaceSet::GLOBAL, Fence { sfid: Sfid::Ugm, scope, action }),
        ];
        for (_, message) in messages.into_iter().filter(|&(space, _)| fence.spaces.contains(space)) {
            let done = self.whole_register();
            self.push(Xe::untyped(Kind::Fence(message)), &[done], &[]);
        }
    }
}

fn message(access: ir::Access, operation: Operation, ty: ir::Type, uniform: bool) -> Option<Access> {
    let data_size = match ty.bits() {
        8 => DataSize::D8U32,
        16 => DataSize::D16U32,
        32 => DataSize::D32,
        _ => DataSize::D64,
    };
    let message = |sfid| Access {
        vector: ty.components() as u8,
        transposed: uniform && ty.bits() >= 32,
        ..Access::new(sfid, operation, data_size)
    };
    let cache = if access.is_plain() || operation.is_atomic() { 0 } else { COHERENT };
    match access.space {
        Space::Global | Space::Constant => Some(Access { cache, ..message(Sfid::Ugm) }),
        Space::Shared => Some(message(Sfid::Slm)),
        Space::Private => {
            Some(Access { surface: SCRATCH, address_size: AddressSize::A32, ..message(Sfid::Ugm) })
        }
        Space::Generic => None,
    }
}
