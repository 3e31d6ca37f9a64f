//! What the ids of the function being written stand for, and how a value gets to a use outside its scope.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use treepie_ir::{Builder, LocalId, Type, Value};
use treepie_launch::limits;

use super::pointer::Facts;
use super::{Pointer, Reader};
use crate::binary::Id;
use crate::error::{Result, bail, ensure, within};
use crate::types::{Kind, Ty};

/// The leaves of a value.
pub(super) type Parts = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    ty: Ty,
    /// A position in [`Body::pointers`] for a pointer, else the first in [`Body::parts`].
    first: u32,
    /// The last tick of the clock at which the value is visible.
    until: u32,
    /// One more than a position in [`Body::exports`], or 0.
    export: u32,
}

/// Where to find one leaf of a value that is no longer visible.
#[derive(Clone, Copy)]
enum Export {
    Constant(Value),
    Local(LocalId),
}

#[derive(Default)]
pub(super) struct Body {
    /// The clock at the function's first block and at its last, and the last at which new values are visible.
    pub start: u32,
    pub end: u32,
    pub until: u32,
    /// No block has been started yet.
    pub is_prologue: bool,
    parts: Vec<Value>,
    pointers: Vec<Pointer>,
    exports: Vec<Export>,
    /// By the offset of a phi, the first of the locals that its operand arrives in.
    pub phis: FxHashMap<u32, LocalId>,
    /// For a local, the value that it is known to hold, and until when.
    pub known: Vec<(Value, u32)>,
    /// What was known about the pointers that have been flattened to these addresses.
    pub facts: FxHashMap<Value, Facts>,
    /// The module-scope private variables, which the kernel owns and passes on.
    pub privates: FxHashMap<Id, Pointer>,
    /// How many constants are being evaluated, one inside another.
    pub depth: u32,
    /// How many parts of initialisers have been written.
    pub filled: usize,
}

impl Body {
    pub fn outside_functions(clock: u32) -> Self {
        Self { start: clock, end: clock, until: clock, is_prologue: true, ..Self::default() }
    }
}

pub(super) enum Item {
    Parts(Parts),
    Pointer(Pointer),
}

impl Reader<'_> {
    /// Starts on another function, and gives the builder that was in use.
    pub(super) fn replace_builder(&mut self, b: Builder) -> Builder {
        self.clock = self.body.end + 1;
        self.body = Body::outside_functions(self.clock);
        std::mem::replace(&mut self.b, b)
    }

    pub(super) fn check_function_size(&self) -> Result<()> {
        within(limits::READ_SIZE, self.body.parts.len() + self.body.filled + self.b.inst_count())
    }

    /// Checks that scalars are the leaves of a type.
    #[inline]
    pub(super) fn check_parts(&self, ty: Ty, parts: &[Value]) -> Result<()> {
        let info = &self.types[ty];
        let types = parts.iter().map(|&part| self.b.ty(part));
        let fits = match info.scalar {
            Some(scalar) => {
                parts.len() == info.leaves as usize && types.into_iter().all(|ty| ty == scalar.ty())
            }
            None => types.eq(self.types.leaves(ty)?),
        };
        ensure!(fits, "the operands do not fit type {}", self.binary.describe(info.id));
        Ok(())
    }

    pub(super) fn define(&mut self, id: Id, ty: Ty, parts: &[Value]) -> Result<()> {
        self.check_parts(ty, parts)?;
        if matches!(self.types[ty].kind, Kind::Pointer { .. }) {
            let pointer = self.unflatten(ty, parts)?;
            return self.define_pointer(id, pointer);
        }
        let first = self.body.parts.len() as u32;
        self.body.parts.extend_from_slice(parts);
        self.enter(id, ty, first, parts);
        Ok(())
    }

    pub(super) fn define_pointer(&mut self, id: Id, pointer: Pointer) -> Result<()> {
        self.types.pointer(pointer.ty)?;
        self.body.pointers.push(pointer);
        self.enter(id, pointer.ty, self.body.pointers.len() as u32 - 1, &pointer.values());
        Ok(())
    }

    pub(super) fn define_item(&mut self, id: Id, ty: Ty, item: Item) -> Result<()> {
        match item {
            Item::Parts(parts) => self.define(id, ty, &parts),
            Item::Pointer(pointer) => {
                let pointer = self.cast(pointer, ty)?;
                self.define_pointer(id, pointer)
            }
        }
    }

    fn enter(&mut self, id: Id, ty: Ty, first: u32, values: &[Value]) {
        let Body { start, end, until, .. } = self.body;
        let mut export = 0;
        if until < end && start + self.survey.usage(id).last_use > until && !self.binary.is_global(id) {
            export = self.body.exports.len() as u32 + 1;
            for &value in values {
                self.body.exports.push(if value.is_constant() {
                    Export::Constant(value)
                } else {
                    let local = self.b.add_local(self.b.ty(value));
                    self.b.set(local, value);
                    Export::Local(local)
                });
            }
        }
        self.entries[id as usize] = Entry { ty, first, until, export };
    }

    pub(super) fn item(&mut self, id: Id) -> Result<(Ty, Item)> {
        let Entry { ty, first, until, export } = self.entries.get(id as usize).copied().unwrap_or_default();
        let visible = until >= self.clock;
        if !visible && (export == 0 || until < self.body.start) {
            return self.global_item(id);
        }
        let import = |values: &mut [Value]| {
            for (value, export) in values.iter_mut().zip(&self.body.exports[export as usize - 1..]) {
                *value = match *export {
                    Export::Constant(constant) => constant,
                    Export::Local(local) => self.b.get(local),
                };
            }
        };
        let import = (!visible).then_some(import);
        let info = &self.types[ty];
        if matches!(info.kind, Kind::Pointer { .. }) {
            let pointer = self.body.pointers[first as usize];
            let mut values = pointer.values();
            import.into_iter().for_each(|mut import| import(&mut values));
            return Ok((ty, Item::Pointer(pointer.with_values(values))));
        }
        let mut parts = Parts::from_slice(&self.body.parts[first as usize..][..info.leaves as usize]);
        import.into_iter().for_each(|mut import| import(&mut parts));
        Ok((ty, Item::Parts(parts)))
    }

    pub(super) fn operand(&mut self, id: Id) -> Result<(Ty, Parts)> {
        Ok(match self.item(id)? {
            (ty, Item::Parts(parts)) => (ty, parts),
            (ty, Item::Pointer(pointer)) => (ty, self.flatten(pointer)?),
        })
    }

    pub(super) fn parts(&mut self, id: Id) -> Result<Parts> {
        Ok(self.operand(id)?.1)
    }

    /// The leaves of several values, one after another.
    pub(super) fn all_parts(&mut self, ids: &[Id]) -> Result<Parts> {
        let mut parts = Parts::new();
        for &id in ids {
            parts.extend(self.parts(id)?);
            within(limits::READ_SIZE, parts.len())?;
        }
        Ok(parts)
    }

    pub(super) fn pointer(&mut self, id: Id) -> Result<Pointer> {
        match self.item(id)? {
            (_, Item::Pointer(pointer)) => Ok(pointer),
            _ => bail!("{} is not a pointer", self.binary.describe(id)),
        }
    }

    pub(super) fn condition(&mut self, id: Id) -> Result<Value> {
        match self.parts(id)?[..] {
            [value] if self.b.ty(value) == Type::BOOL => Ok(value),
            _ => bail!("{} is not a boolean", self.binary.describe(id)),
        }
    }

    /// The leaves of a value, none of them a boolean.
    pub(super) fn numbers(&mut self, id: Id) -> Result<Parts> {
        let parts = self.parts(id)?;
        let all_numbers = !parts.is_empty() && parts.iter().all(|&part| self.b.ty(part) != Type::BOOL);
        ensure!(all_numbers, "{} is not a number or a vector of numbers", self.binary.describe(id));
        Ok(parts)
    }

    pub(super) fn integer(&mut self, id: Id) -> Result<Value> {
        match self.numbers(id)?[..] {
            [value] => Ok(value),
            _ => bail!("{} is not a scalar", self.binary.describe(id)),
        }
    }

    /// An integer, zero-extended or truncated to 32 bits.
    pub(super) fn word(&mut self, id: Id) -> Result<Value> {
        let value = self.integer(id)?;
        Ok(self.b.low(value))
    }

    /// An integer that must be a constant.
    pub(super) fn literal(&mut self, id: Id) -> Result<u64> {
        let value = self.integer(id)?;
        let Some(bits) = self.b.constant(value) else {
            bail!("{} is not a constant", self.binary.describe(id))
        };
        Ok(bits)
    }

    /// One IR value for leaves that must fit in a vector.
    pub(super) fn vector(&mut self, parts: &[Value]) -> Result<Value> {
        let fits = (1..=Type::MAX_COMPONENTS as usize).contains(&parts.len())
            && parts.iter().all(|&part| self.b.ty(part) == self.b.ty(parts[0]));
        ensure!(fits, "an operand is not a scalar or a vector");
        Ok(self.b.vec(parts))
    }

    pub(super) fn scatter(&mut self, vector: Value) -> Parts {
        if self.b.ty(vector).is_vector() {
            self.b.components(vector).into_iter().collect()
        } else {
            smallvec![vector]
        }
    }

    /// Locals for the leaves of a type, numbered from the one given.
    pub(super) fn add_locals(&mut self, ty: Ty) -> Result<LocalId> {
        let first = LocalId(self.b.locals.len() as u32);
        within(limits::READ_SIZE, first.index())?;
        for leaf in self.types.leaves(ty)? {
            self.b.add_local(leaf);
        }
        Ok(first)
    }
}
