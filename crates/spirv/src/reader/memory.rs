//! Loads and stores, through every kind of pointer.

use spirv::{MemoryAccess, Scope};
use treepie_ir::{self as ir, Access, LocalId, Space, Type, Value};

use super::pointer::{Root, common_power};
use super::values::Body;
use super::{Parts, Pointer, Reader};
use crate::binary::Id;
use crate::error::{Result, bail, ensure};
use crate::types::{Run, Storage, Ty};

/// A larger null is stored by a loop.
const MAX_UNROLLED_NULL: u32 = 256;
/// How long the value of a local is known if the first block gives it its only one. Such a local is never written.
const ALWAYS: u32 = u32::MAX;

/// An instruction's memory operands.
#[derive(Clone, Copy, Default)]
pub(super) struct Manner {
    pub align: Option<u32>,
    pub volatile: bool,
}

/// The bytes of an object up to its last scalar. Padding after that may lie outside a buffer.
fn extent(runs: &[Run]) -> u32 {
    runs.iter().map(|run| run.offset.saturating_add(run.ty.bytes())).max().unwrap_or(0)
}

impl Reader<'_> {
    /// Reads one set of memory operands off the front of `words`.
    pub(super) fn manner(&mut self, words: &mut &[u32]) -> Result<Option<Manner>> {
        let Some(&mask) = words.split_off_first() else { return Ok(None) };
        let mask = MemoryAccess::from_bits_retain(mask);
        let mut take = |flag| mask.contains(flag).then(|| words.split_off_first().copied().unwrap_or(0));
        let align = take(MemoryAccess::ALIGNED).filter(|align| align.is_power_of_two());
        let mut volatile = mask.contains(MemoryAccess::VOLATILE);
        // Within a work-group, barriers and fences are enough to make plain accesses visible.
        for scope in [MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE]
            .map(take)
            .into_iter()
            .flatten()
        {
            let scope = Scope::from_u32(self.literal(scope)? as u32);
            volatile |= !matches!(scope, Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation));
        }
        Ok(Some(Manner { align, volatile }))
    }

    /// The access to a whole object of type `ty`. An address is aligned for its type unless the instruction says how.
    pub(super) fn access(&self, pointer: &Pointer, ty: Ty, manner: Option<Manner>) -> Access {
        let Manner { align, volatile } = manner.unwrap_or_default();
        let info = &self.types[ty];
        let natural = if self.binary.physical {
            info.align
        } else {
            info.scalar.map_or(1, |scalar| scalar.ty().bytes())
        };
        self.access_aligned(pointer, align.unwrap_or(natural), volatile)
    }

    pub(super) fn access_aligned(&self, pointer: &Pointer, align: u32, volatile: bool) -> Access {
        let space = if let Root::Memory(space) = pointer.root { space } else { Space::Global };
        let volatile = (volatile || pointer.facts.volatile) && space != Space::Constant;
        Access {
            displacement: pointer.displacement,
            alias: pointer.facts.alias,
            volatile,
            invariant: !volatile && (pointer.facts.invariant || space == Space::Constant),
            ..Access::new(space, pointer.alignment().max(align))
        }
    }

    /// The access to one run of an object. A shader's scalars are always aligned.
    fn run_access(&self, access: Access, run: Run) -> Access {
        let access = access.displaced(run.offset as i32);
        let least = if self.binary.physical { 1 } else { run.ty.element().bytes() as u16 };
        let is_aligned =
            self.binary.physical || common_power(least.into(), access.displacement as u32) == least.into();
        Access { align: if is_aligned { access.align.max(least) } else { access.align }, ..access }
    }

    pub(super) fn load(&mut self, pointer: Pointer, ty: Ty, manner: Option<Manner>) -> Result<Parts> {
        if let Root::Locals { .. } = pointer.root {
            self.check_pointee(pointer.ty, ty)?;
            let Some(locals) = self.locals_at(pointer, ty)? else { return self.undefined(ty) };
            return Ok(locals.map(|local| self.get(LocalId(local))).collect());
        }
        let access = self.access(&pointer, ty, manner);
        let runs = self.types.runs(ty, pointer.layout)?;
        self.guarded(&pointer, extent(&runs), access, |reader, inside| {
            reader.load_runs(inside, &runs, access)
        })
    }

    fn load_runs(&mut self, pointer: &Pointer, runs: &[Run], access: Access) -> Result<Parts> {
        let mut parts = Parts::new();
        for &run in runs {
            for cell in self.load_run(pointer, run.ty, self.run_access(access, run))? {
                parts.push(match run.storage {
                    Storage::AsIs => cell,
                    Storage::Bool => self.b.alu_imm(ir::Op::Ine, cell, 0),
                    Storage::Generic(space) => self.specific_form(space, cell),
                });
            }
        }
        Ok(parts)
    }

    /// The components of a vector. The displacement is the access's, not the pointer's.
    pub(super) fn load_run(&mut self, pointer: &Pointer, ty: Type, access: Access) -> Result<Parts> {
        let offsets = (0..ty.components())
            .map(|index| access.displacement.wrapping_add((index * ty.element().bytes()) as i32));
        match pointer.root {
            Root::Memory(_) if pointer.facts.is_zero => {
                Ok(offsets.map(|_| self.b.int(ty.element(), 0)).collect())
            }
            Root::Memory(_) | Root::Buffer => self.guarded(pointer, ty.bytes(), access, |reader, inside| {
                let loaded = reader.b.load(ty, inside.address(), access);
                Ok(reader.scatter(loaded))
            }),
            Root::Argument(index) => {
                let size = self.interface.signature.parameters[index as usize].kind.size();
                let read = |reader: &mut Self, offset| Ok(reader.argument(ty.element(), index, offset));
                offsets.map(|offset| self.load_by_choice(pointer, ty.element(), offset, size, read)).collect()
            }
            Root::Input(builtin, whole) => {
                ensure!(ty.bits() == whole.bits(), "a built-in variable must be read as its own type");
                let read = |reader: &mut Self, offset| {
                    reader.input_component(builtin, offset / ty.element().bytes(), ty.bits())
                };
                offsets
                    .map(|offset| self.load_by_choice(pointer, ty.element(), offset, whole.bytes(), read))
                    .collect()
            }
            Root::Descriptors(_) | Root::Locals { .. } => bail!("this variable cannot be read in this way"),
        }
    }

    /// Reads a scalar of an object that has no address, by choosing among all the places that the offset can name.
    fn load_by_choice(
        &mut self,
        pointer: &Pointer,
        ty: Type,
        displacement: i32,
        size: u32,
        read: impl Fn(&mut Self, u32) -> Result<Value>,
    ) -> Result<Value> {
        let known = self.b.constant(pointer.offset).map(|offset| offset as u32);
        let first = (displacement as u32).wrapping_add(known.unwrap_or(0));
        let Some(room) = size.checked_sub(first).and_then(|room| room.checked_sub(ty.bytes())) else {
            return Ok(self.b.int(ty, 0));
        };
        let step = pointer.align.max(ty.bytes());
        let count = if known.is_some() { 1 } else { room.min(pointer.reach) / step + 1 };
        let candidates = (0..count).map(|at| read(self, first + at * step)).collect::<Result<Parts>>()?;
        self.check_function_size()?;
        Ok(self.choose(pointer.offset, count, step, |_, at| candidates[at as usize]))
    }

    /// A scalar of a kernel's argument, put together from halves if it is not aligned.
    fn argument(&mut self, ty: Type, index: u32, offset: u32) -> Value {
        if offset.is_multiple_of(ty.bytes()) {
            return self.b.argument(ty, index, offset);
        }
        let half = Type::scalar(ty.bits() / 2);
        let [low, high] = [offset, offset + half.bytes()].map(|offset| self.argument(half, index, offset));
        self.b.join_halves(low, high)
    }

    /// Accesses an object of `bytes` bytes, but where accesses are checked only if it is wholly in bounds. Its results
    /// are zero if not. `perform` gets a pointer that needs no more checks, so a large object costs one branch.
    pub(super) fn guarded(
        &mut self,
        pointer: &Pointer,
        bytes: u32,
        access: Access,
        perform: impl FnOnce(&mut Self, &Pointer) -> Result<Parts>,
    ) -> Result<Parts> {
        if !self.is_checked(pointer) || bytes == 0 {
            return perform(self, pointer);
        }
        let length = u64::from(access.displacement as u32) + u64::from(bytes) - 1;
        let room = self.b.alu_imm(ir::Op::UsubSat, pointer.limit, length.min(u32::MAX.into()));
        let inside = self.b.ult(pointer.offset, room);
        let label = self.b.begin_if(inside);
        let results = perform(self, &Pointer { root: Root::Memory(Space::Global), ..*pointer })?;
        self.b.break_to(label, &results);
        self.b.begin_else();
        let zeros: Parts = results.iter().map(|&result| self.b.int(self.b.ty(result), 0)).collect();
        self.b.break_to(label, &zeros);
        Ok(self.b.end())
    }

    /// Stores the value of an id.
    pub(super) fn store_id(&mut self, pointer: Pointer, id: Id, manner: Option<Manner>) -> Result<()> {
        let ty = match self.binary.definition(id) {
            _ if !self.types.is_untyped(pointer.ty) => self.types.pointee(pointer.ty)?,
            Some(constant) => self.types.get(constant.ty)?,
            None => self.item(id)?.0,
        };
        if pointer.facts.is_table {
            return Ok(());
        }
        if self.types[ty].leaves > MAX_UNROLLED_NULL
            && matches!(pointer.root, Root::Memory(_))
            && self.is_null(id)
        {
            let size = self.b.u32(self.types[ty].size);
            let align = self.access(&pointer, ty, manner).align.into();
            return self.copy_bytes(
                pointer,
                None,
                size,
                Manner { align: Some(align), ..manner.unwrap_or_default() },
            );
        }
        let parts = self.parts(id)?;
        self.store(pointer, ty, &parts, manner)
    }

    pub(super) fn store(
        &mut self,
        pointer: Pointer,
        ty: Ty,
        parts: &[Value],
        manner: Option<Manner>,
    ) -> Result<()> {
        self.check_parts(ty, parts)?;
        if let Root::Locals { set_once, .. } = pointer.root {
            for (local, &part) in self.locals_at(pointer, ty)?.into_iter().flatten().zip(parts) {
                self.set(LocalId(local), part, set_once);
            }
            return Ok(());
        }
        let access = self.access(&pointer, ty, manner);
        let runs = self.types.runs(ty, pointer.layout)?;
        let store = |reader: &mut Self, inside: &Pointer| {
            reader.store_runs(inside, &runs, parts, access).map(|()| Parts::new())
        };
        self.guarded(&pointer, extent(&runs), access, store).map(drop)
    }

    fn store_runs(&mut self, pointer: &Pointer, runs: &[Run], parts: &[Value], access: Access) -> Result<()> {
        let mut parts = parts.iter();
        for &run in runs {
            let cell = |&part| match run.storage {
                Storage::AsIs => part,
                Storage::Bool => self.b.resize_unsigned(part, run.ty.bits()),
                Storage::Generic(space) => self.generic_form(space, part),
            };
            let cells: Parts = parts.by_ref().take(run.ty.components() as usize).map(cell).collect();
            self.store_run(pointer, &cells, self.run_access(access, run))?;
        }
        Ok(())
    }

    pub(super) fn check_writable(pointer: &Pointer) -> Result<()> {
        let is_memory = matches!(pointer.root, Root::Memory(_) | Root::Buffer);
        ensure!(
            is_memory && !matches!(pointer.root, Root::Memory(Space::Constant)),
            "this memory cannot be written"
        );
        Ok(())
    }

    pub(super) fn store_run(&mut self, pointer: &Pointer, cells: &[Value], access: Access) -> Result<()> {
        Self::check_writable(pointer)?;
        let value = self.vector(cells)?;
        let store = |reader: &mut Self, inside: &Pointer| {
            reader.b.store(inside.address(), value, Access { invariant: false, ..access });
            Ok(Parts::new())
        };
        self.guarded(pointer, self.b.ty(value).bytes(), access, store).map(drop)
    }

    /// Memory may be read as any type, but locals only as their own.
    pub(super) fn check_pointee(&self, pointer: Ty, ty: Ty) -> Result<()> {
        let pointee = self.types.pointee(pointer)?;
        ensure!(
            pointee == ty || self.types.leaves(pointee)? == self.types.leaves(ty)?,
            "the pointer's type does not match"
        );
        Ok(())
    }

    /// The numbers of the locals that hold a `ty` at the pointer. There are none if an index was out of range.
    fn locals_at(&self, pointer: Pointer, ty: Ty) -> Result<Option<std::ops::Range<u32>>> {
        let Root::Locals { first, count, .. } = pointer.root else { return Ok(None) };
        let leaves = self.types.leaves(ty)?;
        let all = &self.b.locals[first.index()..][..count as usize];
        let start = pointer.displacement as u32;
        let fits = all.get(start as usize..).is_some_and(|rest| rest.starts_with(&leaves));
        Ok(fits.then(|| first.0 + start..first.0 + start + leaves.len() as u32))
    }

    /// Reads a local, unless its value is still known.
    fn get(&mut self, local: LocalId) -> Value {
        match self.body.known.get(local.index()) {
            Some(&(value, until)) if until >= self.clock => value,
            _ => {
                let value = self.b.get(local);
                self.remember(local, value, self.clock);
                value
            }
        }
    }

    /// With `set_once`, every store to the local is this one or stores the same constant.
    fn set(&mut self, local: LocalId, value: Value, set_once: bool) {
        let Body { start, end, until, is_prologue, .. } = self.body;
        if self.body.known.get(local.index()).is_some_and(|&(_, until)| until == ALWAYS) {
            return;
        }
        if set_once && self.clock == start && until == end && !is_prologue {
            return self.remember(local, value, ALWAYS);
        }
        self.remember(local, value, if set_once { until } else { self.clock });
        self.b.set(local, value);
    }

    fn remember(&mut self, local: LocalId, value: Value, until: u32) {
        self.body.known.resize(self.b.locals.len(), (value, 0));
        self.body.known[local.index()] = (value, until);
    }
}
