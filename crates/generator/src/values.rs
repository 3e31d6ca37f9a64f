//! Picks operands among the visible values, and sees that every result matters.

use treepie_ir::{Op, Type, Value, mask};

use crate::function::{Generator, SUM};

pub const INTEGERS: [Type; 7] = [Type::B8, Type::B16, Type::B32, Type::B32, Type::B32, Type::B32, Type::B64];

#[derive(Clone, Copy)]
pub struct Known {
    pub value: Value,
    /// The same in all work-items of the group that get here.
    pub is_uniform: bool,
    pub is_used: bool,
}

impl Known {
    pub fn given(value: Value, is_uniform: bool) -> Self {
        Self { value, is_uniform, is_used: true }
    }
}

impl Generator<'_> {
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn any_type(&mut self) -> Type {
        if self.one_in(6) { Type::BOOL } else { self.pick(&INTEGERS) }
    }

    pub fn some_types(&mut self) -> Vec<Type> {
        (0..self.rng.u32(..3)).map(|_| self.any_type()).collect()
    }

    /// Makes each component visible to later statements.
    pub fn keep(&mut self, value: Value) {
        let is_uniform = self.is_uniform;
        let known = |value| Known { value, is_uniform, is_used: false };
        self.values.extend(self.b.components(value).into_iter().map(known));
    }

    /// Runs `make` with uniform values only, if `is_wanted`.
    pub fn uniformly<T>(&mut self, is_wanted: bool, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.is_uniform;
        self.is_uniform |= is_wanted;
        let made = make(self);
        self.is_uniform = outer;
        made
    }

    /// One at an edge: of the type's range, of a field, or of what an instruction can hold.
    pub fn constant(&mut self, ty: Type) -> Value {
        let (bit, byte) = (self.rng.u32(..ty.bits()), 8 * self.rng.u32(..ty.bits().div_ceil(8)));
        let edge = self.pick(&[0, 1, 1 << bit, mask(bit + 1), 1 << (ty.bits() - 1), 64, 1 << 15, 1 << 24]);
        let choices = [
            [
                0,
                1,
                u64::MAX,
                edge,
                edge.wrapping_neg(),
                edge.wrapping_sub(1),
                edge + u64::from(edge < 1 << 63),
            ],
            [
                byte.into(),
                0xff << byte,
                0xffff << (byte & !8),
                bit.into(),
                1 << bit,
                self.rng.u64(..20),
                self.rng.u64(..),
            ],
        ];
        let bits = self.pick(choices.as_flattened());
        self.b.int(ty, bits)
    }

    pub fn value(&mut self, ty: Type) -> Value {
        if self.one_in(5) { self.constant(ty) } else { self.variable(ty) }
    }

    /// A visible value, most likely a recent one of this type, which is converted if it must be.
    pub fn variable(&mut self, ty: Type) -> Value {
        let decided = self.conditions.get(self.rng.usize(..2 * self.conditions.len() + 1));
        if let Some(known) =
            decided.filter(|known| ty == Type::BOOL && (known.is_uniform || !self.is_uniform))
        {
            return known.value;
        }
        let wants_type = !self.one_in(3);
        let allowed = (0..self.values.len()).filter(|&at| self.values[at].is_uniform || !self.is_uniform);
        let mut places: Vec<usize> = allowed.collect();
        let has_type = |at: &usize| self.b.ty(self.values[*at].value) == ty;
        if wants_type && places.iter().filter(|at| has_type(at)).count() > 2 {
            places.retain(has_type);
        }
        let reach = self.pick(&[2, 5, usize::MAX]).min(places.len());
        let known = &mut self.values[places[places.len() - 1 - self.rng.usize(..reach)]];
        let value = known.value;
        // A narrowed value has bits that no one has seen yet.
        known.is_used |= self.b.ty(value).bits() <= ty.bits();
        self.resize(value, ty)
    }

    pub fn resize(&mut self, value: Value, ty: Type) -> Value {
        match (self.b.ty(value), ty) {
            (from, _) if from == ty => value,
            (_, Type::BOOL) => {
                let bit = self.b.alu_imm(Op::And, value, 1 << self.rng.u32(..5));
                let test = self.pick(&[Op::Ine, Op::Ieq]);
                self.b.alu_imm(test, bit, 0)
            }
            _ if self.rng.bool() => self.b.resize_signed(value, ty.bits()),
            _ => self.b.resize_unsigned(value, ty.bits()),
        }
    }

    pub fn values_of(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    /// Mixes a value into the checksum.
    pub fn sum_up(&mut self, value: Value) {
        let words = match self.b.ty(value) {
            Type::B64 => self.b.halves(value).to_vec(),
            _ => vec![self.b.resize_unsigned(value, 32)],
        };
        let sum = self.b.get(SUM);
        let sum = words.into_iter().fold(sum, |sum, word| {
            let turned = self.b.alu_imm(Op::Rotl, sum, 3);
            self.b.iadd(turned, word)
        });
        self.b.set(SUM, sum);
    }

    /// Sums up most of the values from `first` on that nothing has used. The rest are dead code.
    pub fn sum_up_unused(&mut self, first: usize) {
        for at in first..self.values.len() {
            let Known { value, is_used, .. } = self.values[at];
            if !is_used && !self.one_in(8) {
                self.step(|this| this.sum_up(value));
            }
        }
    }
}
