//! Loads, stores, atomics and pointers, in every space.

use treepie_ir::{
    Access, Address, AtomicOp, Attr, Fence, Flags, MemoryScope, Op, Order, Space, SpaceSet, Type, Value,
};

use crate::TABLE;
use crate::buffer::{CONTENDED, READ_ONLY, REGION_BYTES};
use crate::function::Generator;
use crate::values::INTEGERS;

/// [`REGION_BYTES`] of memory.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: Value,
    pub space: Space,
    pub alias: u16,
}

impl Generator<'_> {
    fn region(&mut self) -> Region {
        self.regions[self.rng.usize(..self.regions.len())]
    }

    pub fn generic_pointer(&mut self) -> Value {
        match self.region() {
            Region { start, space: Space::Generic, .. } => start,
            Region { start, space, .. } => {
                self.b.plain(Op::ToGeneric, Type::B64, Attr::Space(space), &[start])
            }
        }
    }

    /// Chooses between two regions at run time.
    pub fn pointer(&mut self) {
        let (first, second, condition) =
            (self.generic_pointer(), self.generic_pointer(), self.value(Type::BOOL));
        let start = match self.rng.u32(..3) {
            0 => self.b.select(condition, first, second),
            1 => self.b.if_else(condition, |_| [first], |_| [second])[0],
            _ => first,
        };
        let space = self.pick(&[Space::Global, Space::Shared, Space::Private]);
        let is_inside = self.b.plain(Op::InSpace, Type::BOOL, Attr::Space(space), &[start]);
        let [word] = self.b.if_else(
            is_inside,
            |b| {
                let plain = b.plain(Op::FromGeneric, space.address_type(), Attr::Space(space), &[start]);
                let at = b.address(plain);
                [b.load(Type::B32, at, Access::new(space, 4))]
            },
            |b| [b.u32(1)],
        );
        self.keep(word);
        self.regions.push(Region { start, space: Space::Generic, alias: 0 });
    }

    /// Somewhere in a region for a value of `ty`, spelt in one of the ways that an address can be.
    fn place(&mut self, ty: Type, region: Region, least_align: u32) -> (Address, Access) {
        let (Region { mut start, space, alias }, size) = (region, ty.element().bytes());
        let align = self.pick(&[size, size, size, size, size, 1, 16]).max(least_align);
        let last = (REGION_BYTES - ty.bytes()) / align;
        let index_mask = self.pick(&[0, 0, 1, 3, 7]).min((1 << (last + 1).ilog2()) - 1);
        let constant = self.rng.u32(..=last - index_mask);
        let mut index = self.b.u32(constant);
        if index_mask != 0 {
            let flags = self.pick(&[Flags::empty(), Flags::NO_SIGNED_WRAP, Flags::NO_WRAP]);
            let masked = if index_mask == 7 && !self.is_uniform {
                self.row(flags)
            } else {
                let varying = self.variable(Type::B32);
                self.b.alu_imm(Op::And, varying, index_mask.into())
            };
            index = self.b.flagged(Op::Iadd, flags, &[masked, index]);
        }
        let mut offset = self.b.u32(0);
        let mut access = Access { alias: self.pick(&[0, alias]), ..Access::new(space, align) };
        match self.rng.u32(..5) {
            0 => offset = self.b.alu_imm(Op::Imul, index, align.into()),
            1 if index_mask == 0 => access.displacement = (constant * align) as i32,
            way => {
                // A displacement makes up for a base that is too high, or in 64 bits too low.
                let far = self.pick(&[0, 0, 0, 16, 4080, 4096, 1 << 20]);
                let far =
                    if space.address_type() == Type::B64 { self.pick(&[far, -far]) } else { far.min(16) };
                let bits = space.address_type().bits();
                let wide = if way == 2 {
                    self.b.resize_signed(index, bits)
                } else {
                    self.b.resize_unsigned(index, bits)
                };
                let bytes = self.b.alu_imm(Op::Imul, wide, align.into());
                start = self.b.iadd(start, bytes);
                if far != 0 && space != Space::Generic {
                    start = self.b.alu_imm(Op::Iadd, start, far as u64);
                    access.displacement = -far;
                }
            }
        }
        (Address { base: start, offset }, access)
    }

    /// An index below 8 that is a stride times a row, which may follow a loop's counter.
    fn row(&mut self, flags: Flags) -> Value {
        let stride = self.b.alu_imm(Op::And, self.values[1].value, 1);
        let fixed = self.b.alu_imm(Op::And, self.values[0].value, 3);
        let (first, further) =
            (self.counters.last().copied().unwrap_or(fixed), self.b.u32(self.rng.u32(..4)));
        let row = self.b.flagged(Op::Iadd, flags, &[first, further]);
        self.b.flagged(Op::Imul, flags, &[row, stride])
    }

    fn stored_type(&mut self) -> Type {
        Type::vector(self.pick(&INTEGERS).bits(), self.pick(&[1, 1, 1, 1, 2, 2, 3, 4]))
    }

    /// Gives a function words of its own, and uniform ones, to start from.
    pub fn load_some(&mut self) {
        let (own, table) = (self.regions[0], self.b.global_address(TABLE, Space::Constant));
        for (start, space, is_uniform) in [(table, Space::Constant, true), (own.start, own.space, false)] {
            // A word at a computed place, which no pass can fold.
            let offset = self.b.alu_imm(Op::And, self.values[1].value, 4);
            let words =
                self.b.load(Type::vector(32, 2), Address { base: start, offset }, Access::new(space, 4));
            self.uniformly(is_uniform, |this| this.keep(words));
        }
    }

    pub fn read_only_load(&mut self) {
        let (start, space) = match self.item.filter(|_| !self.one_in(3)) {
            Some(item) => {
                let part = if self.is_uniform || self.rng.bool() { item.group_part } else { item.part };
                (self.b.alu_imm(Op::Iadd, part, READ_ONLY.into()), Space::Global)
            }
            None => (self.b.global_address(TABLE, Space::Constant), Space::Constant),
        };
        let is_invariant = self.rng.bool();
        for _ in 0..self.rng.u32(1..3) {
            let ty = self.stored_type();
            let (at, mut access) = self.place(ty, Region { start, space, alias: 9 }, 1);
            access.invariant |= is_invariant;
            let loaded = self.b.load(ty, at, access);
            self.keep(loaded);
        }
    }

    pub fn access(&mut self) {
        let region = self.region();
        for _ in 0..self.rng.u32(1..4) {
            let ty = self.stored_type();
            let (at, mut access) = self.place(ty, region, 1);
            access.volatile = self.one_in(30);
            if self.rng.bool() {
                let loaded = self.b.load(ty, at, access);
                self.keep(loaded);
            } else {
                let (value, some) = (self.vector(ty), self.rng.u16(1..1 << ty.components()));
                access.write_mask = self.pick(&[u16::MAX, some]);
                self.b.store(at, value, access);
            }
        }
    }

    pub fn store_in_part(&mut self, offset: u32, value: Value) {
        let at = self.b.address(self.item.expect("only a kernel has a part").part);
        self.b.store(at, value, Access::new(Space::Global, 16).displaced(offset as i32));
    }

    pub fn atomic(&mut self) {
        let order = self.pick(&[Order::Relaxed, Order::Relaxed, Order::Acquire, Order::AcquireRelease]);
        let scope = self.pick(&[MemoryScope::Workgroup, MemoryScope::Device]);
        if let Some(item) = self.item.filter(|_| self.one_in(4)) {
            // Each word has an operation of its own, so the order does not matter.
            let word = self.rng.usize(..4);
            let op = [AtomicOp::Add, AtomicOp::Xor, AtomicOp::Umax, AtomicOp::Imin][word];
            let access = Access { order, ..Access::new(Space::Global, 4) };
            let (at, value) = (self.b.address(item.buffer), self.value(Type::B32));
            self.b.atomic(op, at, value, access.displaced(CONTENDED as i32 + 4 * word as i32));
            return;
        }
        let (ty, op) =
            (self.pick(&[Type::B16, Type::B32, Type::B32, Type::B32, Type::B64]), self.pick(AtomicOp::ALL));
        let region = self.region();
        let (at, plain) = self.place(ty, region, ty.bytes());
        let access = Access { order, scope, ..plain };
        let old = if self.one_in(6) {
            let (held, other, value) = (self.b.load(ty, at, plain), self.value(ty), self.value(ty));
            let matches = self.value(Type::BOOL);
            let expected = self.b.select(matches, held, other);
            self.b.compare_swap(at, expected, value, access)
        } else if op.alu().is_some_and(Op::is_float) {
            // Positive numbers, since memory treats NaN, denormals and zeros in its own way.
            let [held, value] = [(); 2].map(|()| {
                let (small, nine) = (self.small_float(ty), self.b.float(ty, 9.0));
                self.b.fadd(small, nine)
            });
            self.b.store(at, held, plain);
            self.b.atomic(op, at, value, access)
        } else {
            let value = self.value(ty);
            self.b.atomic(op, at, value, access)
        };
        self.keep(old);
        if self.one_in(6) {
            let fence = Fence { spaces: SpaceSet::all(), order: Order::AcquireRelease, scope };
            self.b.plain(Op::Fence, Type::VOID, Attr::Fence(fence), &[]);
        }
    }
}
