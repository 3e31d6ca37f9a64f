//! Gives each variable a home: locals, private memory, a constant table, a global, or the kernel's arguments.

use std::rc::Rc;

use spirv::{Capability, Decoration, Op, StorageClass};
use treepie_ir::{Global, GlobalId, Space, Type, Variable};
use treepie_launch::limits;

use super::interface::{BUFFER_ALIGN, Buffers, global_class};
use super::pointer::{Facts, MAX_ALIGN, Root};
use super::{Pointer, Reader};
use crate::binary::{EntryPoint, Id, Inst};
use crate::error::{Result, bail, ensure, within};
use crate::survey::{Outline, Uses};
use crate::types::{Form, Kind, Ty};

/// A variable with more leaves stays in memory, even if all its indices are constants.
const MAX_LOCALS: u32 = 256;

impl<'a> Reader<'a> {
    /// The constant that a private variable always holds, if it is better read from constant memory. GLSL compilers
    /// index a constant array by storing it in a variable first.
    pub(super) fn table_of(&self, variable: Inst) -> Option<Id> {
        let usage = self.survey.usage(variable.id);
        let content = match (variable.initialiser(), usage.uses.contains(Uses::STORED)) {
            _ if usage.uses.intersects(Uses::CHANGED | Uses::ESCAPES)
                || !usage.uses.contains(Uses::INDEXED) =>
            {
                return None;
            }
            (Some(initialiser), false) => initialiser,
            (initialiser, true) if initialiser.is_none_or(|first| first == usage.detail) => usage.detail,
            _ => return None,
        };
        let constant = self.binary.definition(content)?;
        let pointee = self.types.pointer(self.types.get(variable.ty).ok()?).ok()?.1;
        let is_composite = matches!(constant.op(), Op::ConstantComposite | Op::SpecConstantComposite);
        // A short vector is cheaper to choose from than to load.
        let is_aggregate = self.types[self.types.get(pointee).ok()?].scalar.is_none();
        (is_composite && is_aggregate && constant.ty == pointee).then_some(content)
    }

    fn alignment(&self, id: Id, pointee: Ty) -> u32 {
        let stated =
            self.binary.decoration(id, Decoration::Alignment).filter(|align| align.is_power_of_two());
        self.types[pointee].align.max(stated.unwrap_or(1).min(MAX_ALIGN))
    }

    /// New private memory for what a pointer of type `ty`, called `id`, points to.
    pub(super) fn allocate(&mut self, id: Id, ty: Ty) -> Result<Pointer> {
        let pointee = self.types.pointee(ty)?;
        let align = self.alignment(id, pointee);
        let variable = self.b.add_variable(Variable { size: self.types[pointee].size.max(1), align });
        let base = self.b.variable_address(variable);
        Ok(Pointer { base, ..self.place(ty, Root::Memory(Space::Private), align) })
    }

    /// A variable of the function being written, or a module-scope private one in the kernel's function.
    pub(super) fn private_variable(&mut self, inst: Inst) -> Result<Pointer> {
        let is_untyped = inst.op() == Op::UntypedVariableKHR;
        if is_untyped {
            self.types.declare(inst, Ok(Vec::new()));
        }
        let ty = self.types.of_variable(inst)?;
        ensure!(
            self.types.pointer(ty)?.0 == Form::Address(Space::Private),
            "a function's variable must be private"
        );
        if let Some(content) = self.table_of(inst) {
            return self.table(inst, ty, content);
        }
        let pointee = self.types.pointee(ty)?;
        let (uses, count) = (self.survey.usage(inst.id).uses, self.types[pointee].leaves);
        let initialiser = inst.initialiser();
        let is_passed = self.binary.is_global(inst.id) && self.interface.passed.contains(&inst.id);
        let pointer = if uses.intersects(Uses::INDEXED | Uses::ESCAPES)
            || count > MAX_LOCALS
            || is_passed
            || is_untyped
        {
            self.allocate(inst.id, ty)?
        } else {
            let set_once =
                !uses.contains(Uses::CHANGED) && uses.contains(Uses::STORED) != initialiser.is_some();
            let first = self.add_locals(pointee)?;
            self.place(ty, Root::Locals { first, count, set_once }, 1)
        };
        if let Some(initialiser) = initialiser {
            self.store_id(pointer, initialiser, None)?;
        }
        Ok(Pointer { ty: self.types.get(inst.ty)?, ..pointer })
    }

    pub(super) fn create_privates(&mut self, reached: &[Rc<Outline>]) -> Result<()> {
        for inst in
            self.variables_of(reached).into_iter().filter(|inst| inst.arg(0) == StorageClass::Private as u32)
        {
            let pointer = self.private_variable(inst);
            self.body.privates.insert(inst.id, pointer.map_err(|error| self.binary.locate(error, inst.at))?);
        }
        Ok(())
    }

    /// The work-group variables that a shader uses or lists.
    pub(super) fn shared_variables(&self, entry: &EntryPoint, reached: &[Rc<Outline>]) -> Vec<Inst<'a>> {
        let listed = entry
            .interface
            .iter()
            .filter_map(|&id| self.binary.definition(id))
            .filter(|inst| self.shared_block(*inst).is_some());
        let mut variables = self.variables_of(reached);
        variables.retain(|inst| inst.arg(0) == StorageClass::Workgroup as u32);
        variables.extend(listed);
        variables
    }

    /// The type of a work-group variable that is a block. All such start at one address, but beside untyped pointers
    /// only those that say so.
    fn shared_block(&self, variable: Inst) -> Option<Ty> {
        let is_shared = variable.is_variable()
            && variable.arg(0) == StorageClass::Workgroup as u32
            && (self.binary.has(variable.id, Decoration::Aliased)
                || !self.binary.declares(Capability::UntypedPointersKHR));
        let pointee =
            self.types.pointee(self.types.of_variable(variable).ok().filter(|_| is_shared)?).ok()?;
        self.binary.has(self.types[pointee].id, Decoration::Block).then_some(pointee)
    }

    pub(super) fn overlay_blocks(&mut self, shared: &[Inst]) {
        let sizes =
            shared.iter().filter_map(|&inst| Some((self.types[self.shared_block(inst)?].size, inst.id)));
        self.interface.overlay =
            sizes.max().map(|(size, id)| self.add_global(id, Space::Shared, size, BUFFER_ALIGN));
    }

    /// Clears the work-group variables that have an initialiser.
    pub(super) fn zero_shared(&mut self, shared: &[Inst]) -> Result<()> {
        let mut cleared = Vec::new();
        for (inst, initialiser) in shared.iter().filter_map(|inst| Some((inst, inst.initialiser()?))) {
            ensure!(self.is_null(initialiser), "a work-group variable can only be initialised with zeros");
            let pointer = self.pointer(inst.id)?;
            let global = self
                .shared_block(*inst)
                .map_or(self.built.globals.get(&inst.id).copied(), |_| self.interface.overlay);
            if let Some(global) = global.filter(|global| !cleared.contains(global)) {
                self.zero_together(pointer, self.module[global].size)?;
                cleared.push(global);
            }
        }
        if !cleared.is_empty() {
            treepie_builtins::group::barrier(&mut self.b);
        }
        Ok(())
    }

    fn table(&mut self, variable: Inst, ty: Ty, content: Id) -> Result<Pointer> {
        let pointer = self.global(content, variable.id, ty, Space::Constant, Some(content))?;
        Ok(Pointer { facts: Facts { is_table: true, ..pointer.facts }, ..pointer })
    }

    /// The global that `key` stands for, which is added if it is new.
    fn global(
        &mut self,
        key: Id,
        variable: Id,
        ty: Ty,
        space: Space,
        initialiser: Option<Id>,
    ) -> Result<Pointer> {
        let pointee = self.types.pointee(ty)?;
        let global = match self.built.globals.get(&key) {
            Some(&global) => global,
            None => {
                self.built.global_bytes += u64::from(self.types[pointee].size);
                within(limits::DATA_BYTES, self.built.global_bytes)?;
                let global = self.add_global(
                    variable,
                    space,
                    self.types[pointee].size,
                    self.alignment(variable, pointee),
                );
                self.built.globals.insert(key, global);
                self.built.unfilled.extend(initialiser.map(|id| (global, pointee, id)));
                global
            }
        };
        let mut pointer = self.point_at(ty, global);
        pointer.facts.is_zero = space == Space::Constant && initialiser.is_some_and(|id| self.is_null(id));
        pointer.facts.volatile = self.binary.has(variable, Decoration::Volatile);
        Ok(pointer)
    }

    pub(super) fn add_global(&mut self, variable: Id, space: Space, size: u32, align: u32) -> GlobalId {
        let name =
            self.binary.name(variable).unwrap_or_else(|| format!("global{}", self.module.globals.len()));
        // Aligned arrays allow wide accesses.
        let align = if size >= BUFFER_ALIGN { align.max(BUFFER_ALIGN) } else { align };
        self.module.add_global(Global {
            name,
            space,
            size: size.max(1),
            align,
            data: Vec::new(),
            pointers: Vec::new(),
        })
    }

    pub(super) fn point_at(&mut self, ty: Ty, global: GlobalId) -> Pointer {
        let Global { space, align, .. } = self.module[global];
        let base = self.b.global_address(global, space);
        let facts = Facts {
            alias: if space == Space::Shared { global_class(global) } else { 0 },
            ..Facts::default()
        };
        Pointer { base, facts, ..self.place(ty, Root::Memory(space), align) }
    }

    pub(super) fn module_variable(&mut self, inst: Inst) -> Result<Pointer> {
        let ty = self.types.of_variable(inst)?;
        let pointee = self.types.pointee(ty)?;
        if let Some(builtin) = self.binary.decoration(inst.id, Decoration::BuiltIn) {
            return self.input(ty, builtin);
        }
        let initialiser = inst.initialiser();

        match (self.types.pointer(ty)?.0, self.interface.buffers.get(&inst.id), self.interface.push_constants)
        {
            (Form::Address(Space::Private), ..) => {
                match (self.body.privates.get(&inst.id), self.table_of(inst)) {
                    (Some(&pointer), _) => Ok(pointer),
                    (None, Some(content)) => self.table(inst, ty, content),
                    (None, None) => bail!("this private variable cannot be used here"),
                }
            }
            (Form::Address(Space::Shared), ..) => match self.shared_block(inst).and(self.interface.overlay) {
                Some(overlay) => Ok(self.point_at(ty, overlay)),
                None => self.global(inst.id, inst.id, ty, Space::Shared, None),
            },
            (Form::Address(space @ (Space::Global | Space::Constant)), ..) if self.binary.physical => {
                ensure!(!self.binary.is_imported(inst.id), "this variable is declared but not defined");
                self.global(inst.id, inst.id, ty, space, initialiser)
            }
            (Form::Buffer, Some(&(buffers, facts)), _) => {
                let array = Pointer { facts, ..self.place(ty, Root::Descriptors(buffers), BUFFER_ALIGN) };
                let first = self.b.u32(0);
                Ok(if matches!(self.types[pointee].kind, Kind::Sequence(_)) {
                    array
                } else {
                    self.descriptor(array, buffers, first)
                })
            }
            (Form::PushConstant, _, Some(index)) => Ok(self.place(ty, Root::Argument(index), MAX_ALIGN)),
            _ => bail!("a variable of this storage class is not supported here"),
        }
    }

    /// One buffer of a descriptor array. An index beyond the array gives the last.
    pub(super) fn descriptor(
        &mut self,
        array: Pointer,
        buffers: Buffers,
        index: treepie_ir::Value,
    ) -> Pointer {
        let mut choose = |ty, first: u32| {
            self.choose(index, buffers.count, 1, |reader, at| reader.b.argument(ty, first + at, 0))
        };
        let base = choose(Type::B64, buffers.first);
        let limit = buffers.sizes.map_or(array.limit, |first| choose(Type::B32, first));
        Pointer { root: Root::Buffer, base, limit, ..array }
    }
}
