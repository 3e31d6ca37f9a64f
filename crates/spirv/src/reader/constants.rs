//! Constants, specialised or not, and the bytes of initialised globals.

use smallvec::smallvec;
use spirv::{Decoration, Op};
use treepie_ir::{self as ir, Attr, Builder, Constant, GlobalId, Value};
use treepie_launch::limits;

use super::chain::is_access_chain;
use super::values::Item;
use super::{Parts, Pointer, Reader};
use crate::binary::{Id, Inst, number};
use crate::error::{Error, Result, bail, ensure, within};
use crate::grammar::Grammar;
use crate::types::{Kind, MatrixLayout, Scalar, Shape, Storage, Ty};
use crate::{Specialisation, literal};

/// What an `OpSpecConstantOp` came to.
pub(super) enum Computed {
    Leaves(Vec<Constant>),
    /// It involves an address, so each function that uses it works it out.
    Address,
    Failed(Error),
}

impl<'a> Reader<'a> {
    /// What a constant or a module-scope variable is in the function being written.
    pub(super) fn global_item(&mut self, id: Id) -> Result<(Ty, Item)> {
        let Some(inst) = self.binary.definition(id).filter(|inst| inst.opcode.has_type) else {
            bail!("{} is not a value that is defined before this use", self.binary.describe(id))
        };
        within(limits::DEPTH, self.body.depth + 1)?;
        let ty = self.types.get(inst.ty)?;
        self.body.depth += 1;
        let item = self.evaluate(inst, ty);
        self.body.depth -= 1;
        Ok((ty, item.map_err(|error| self.binary.locate(error, inst.at))?))
    }

    fn evaluate(&mut self, inst: Inst<'a>, ty: Ty) -> Result<Item> {
        let info = self.types[ty];
        let parts = match (inst.op(), info.scalar.filter(|_| matches!(info.kind, Kind::Scalar))) {
            (Op::Constant, Some(scalar)) => {
                return Ok(Item::Parts(smallvec![self.b.int(scalar.ty(), number(inst.operands))]));
            }
            (Op::ConstantTrue | Op::ConstantFalse, _) => {
                smallvec![self.b.bool(inst.op() == Op::ConstantTrue)]
            }
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, Some(scalar)) => {
                let default = number(inst.operands) | u64::from(inst.op() == Op::SpecConstantTrue);
                let bits = self.specialised(inst.id, scalar)?.unwrap_or(default);
                smallvec![self.b.int(scalar.ty(), bits)]
            }
            (Op::ConstantNull, _) => self.null(ty)?,
            (Op::Undef, _) => self.undefined(ty)?,
            (Op::ConstantComposite | Op::SpecConstantComposite, _) => self.construct(inst, ty)?,
            (Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT, _) => {
                self.replicate(inst, ty)?
            }
            (Op::SpecConstantOp, _) => match self.computed.get(&inst.id) {
                Some(Computed::Leaves(leaves)) => leaves.iter().map(|&leaf| self.b.pooled(leaf)).collect(),
                Some(Computed::Address) => return self.operate(inst),
                Some(Computed::Failed(error)) => return Err(error.clone()),
                None => bail!("this constant is used before its definition"),
            },
            _ if inst.is_variable() => {
                return Ok(Item::Pointer(Pointer { ty, ..self.module_variable(inst)? }));
            }
            _ => bail!("this is not a constant that is supported"),
        };
        if matches!(info.kind, Kind::Sequence(_) | Kind::Struct { .. }) {
            // Kept, or a constant that stands twice in each of many levels would be built without end.
            self.define(inst.id, ty, &parts)?;
        }
        self.check_parts(ty, &parts)?;
        Ok(if matches!(info.kind, Kind::Pointer { .. }) {
            Item::Pointer(self.unflatten(ty, &parts)?)
        } else {
            Item::Parts(parts)
        })
    }

    fn specialised(&self, id: Id, scalar: Scalar) -> Result<Option<u64>> {
        let number = self.binary.decoration(id, Decoration::SpecId);
        match self.options.specialisation.iter().rfind(|(given, _)| Some(*given) == number) {
            None => Ok(None),
            Some((_, Specialisation::Bits(bits))) => {
                Ok(Some(if scalar == Scalar::Bool { (*bits != 0).into() } else { *bits }))
            }
            Some((number, Specialisation::Text(text))) => match literal::parse(text, scalar) {
                None => bail!("`{text}` does not fit the type of specialisation constant {number}"),
                bits => Ok(bits),
            },
        }
    }

    pub(super) fn undefined(&mut self, ty: Ty) -> Result<Parts> {
        Ok(self.types.leaves(ty)?.into_iter().map(|leaf| self.b.undefined(leaf)).collect())
    }

    pub(super) fn null(&mut self, ty: Ty) -> Result<Parts> {
        let mut parts = Parts::new();
        for run in self.types.runs(ty, MatrixLayout::default())? {
            let leaf = match run.storage {
                Storage::AsIs => self.b.int(run.ty.element(), 0),
                Storage::Bool => self.b.bool(false),
                Storage::Generic(space) => self.b.int(space.address_type(), space.null()),
            };
            parts.extend((0..run.ty.components()).map(|_| leaf));
        }
        Ok(parts)
    }

    pub(super) fn is_null(&self, id: Id) -> bool {
        self.binary.definition(id).is_some_and(|inst| inst.op() == Op::ConstantNull)
    }

    /// The instruction that an `OpSpecConstantOp` stands for.
    fn operation(inst: Inst) -> Result<Inst> {
        use Op::*;
        let is_allowed = |op: Op| {
            let is_within = |first: Op, last: Op| (first..=last).contains(&op);
            is_within(ConvertFToU, FMod)
                || is_within(LogicalEqual, Not)
                || is_within(VectorShuffle, CompositeInsert)
                || is_access_chain(op)
                || op == CooperativeMatrixLengthKHR
        };
        match Grammar::get().opcode(inst.arg(0)) {
            Some(opcode) if is_allowed(opcode.op) => Ok(Inst { opcode, operands: inst.args_from(1), ..inst }),
            _ => bail!("opcode {} cannot compute a constant", inst.arg(0)),
        }
    }

    fn operate(&mut self, inst: Inst<'a>) -> Result<Item> {
        self.instruction(Self::operation(inst)?)?;
        Ok(self.item(inst.id)?.1)
    }

    /// Folds an `OpSpecConstantOp`, by translating it outside any function.
    pub(super) fn compute(&mut self, inst: Inst<'a>) {
        let is_address = |id: Id| {
            matches!(self.computed.get(&id), Some(Computed::Address))
                || self.binary.definition(id).is_some_and(|operand| operand.is_variable())
        };
        let computed = if Self::operation(inst).is_ok_and(|operation| operation.ids().any(is_address)) {
            Computed::Address
        } else {
            match self.check_function_size().and_then(|()| self.operate(inst)) {
                Ok(Item::Parts(parts)) if parts.iter().all(|part| part.is_constant()) => {
                    Computed::Leaves(parts.iter().map(|part| self.b.constants()[part.index()]).collect())
                }
                Ok(_) => Computed::Address,
                Err(error) => Computed::Failed(self.binary.locate(error, inst.at)),
            }
        };
        self.computed.insert(inst.id, computed);
    }

    /// Writes the data of the globals that have been added, which may add more.
    pub(super) fn fill_globals(&mut self) -> Result<()> {
        self.replace_builder(Builder::new("", &[], &[]));
        while let Some((global, ty, initialiser)) = self.built.unfilled.pop() {
            self.fill(global, 0, ty, MatrixLayout::default(), initialiser)?;
        }
        Ok(())
    }

    /// Writes the data of the strings that have been added, in the midst of a function.
    pub(super) fn fill_strings(&mut self) -> Result<()> {
        let is_string = |&mut (_, ty, _): &mut (GlobalId, Ty, Id)| {
            self.types.child(ty, 0).is_ok_and(|first| {
                self.types[first.ty].size == 1 && self.types[ty].size == self.types[ty].leaves
            })
        };
        let strings: Vec<_> = self.built.unfilled.extract_if(.., is_string).collect();
        strings
            .into_iter()
            .try_for_each(|(global, ty, id)| self.fill(global, 0, ty, MatrixLayout::default(), id))
    }

    fn fill(&mut self, global: GlobalId, offset: u32, ty: Ty, layout: MatrixLayout, id: Id) -> Result<()> {
        let inst = self.binary.definition(id).filter(|inst| self.types.get(inst.ty) == Ok(ty));
        let Some(inst) = inst else {
            bail!("the initialiser {} has the wrong type", self.binary.describe(id))
        };
        let info = self.types[ty];
        let is_array = matches!(info.kind, Kind::Sequence(sequence) if sequence.shape == Shape::Array);
        match inst.op() {
            _ if info.leaves == 0 || info.size == 0 => {}
            Op::ConstantNull | Op::Undef => {}
            // Part by part, since a table can have more leaves than a value may.
            Op::ConstantComposite | Op::SpecConstantComposite
                if is_array || matches!(info.kind, Kind::Struct { .. }) =>
            {
                for (index, &part) in (0..).zip(inst.operands) {
                    let child =
                        self.types.child(ty, index).map_err(|error| self.binary.locate(error, inst.at))?;
                    let layout = if is_array { layout } else { child.layout };
                    self.fill(global, offset.wrapping_add(child.offset), child.ty, layout, part)?;
                }
            }
            _ => {
                let mut parts = self.parts(id)?.into_iter();
                for run in self.types.runs(ty, layout)? {
                    let bytes = run.ty.element().bytes();
                    for (index, part) in (0..run.ty.components()).zip(&mut parts) {
                        let is_null = matches!(run.storage, Storage::Generic(space) if self.b.constant(part) == Some(space.null()));
                        if !is_null {
                            self.fill_leaf(
                                global,
                                offset.wrapping_add(run.offset).wrapping_add(index * bytes),
                                bytes,
                                part,
                            )?;
                        }
                    }
                }
            }
        }
        self.body.filled += 1;
        self.check_function_size()
    }

    fn fill_leaf(&mut self, global: GlobalId, offset: u32, bytes: u32, leaf: Value) -> Result<()> {
        let range = offset as usize..offset as usize + bytes as usize;
        ensure!(range.end <= self.module[global].size as usize, "an initialiser lies outside its variable");
        let address = (!leaf.is_constant()).then(|| self.constant_address(leaf)).transpose()?;
        let ir::Global { data, pointers, .. } = &mut self.module.globals[global.index()];
        data.resize(data.len().max(range.end), 0);
        data[range].copy_from_slice(&self.b.constant(leaf).unwrap_or(0).to_le_bytes()[..bytes as usize]);
        pointers.extend(address.map(|(target, addend)| ir::Pointer { offset, target, addend }));
        Ok(())
    }

    /// The global that an address points into, and how far.
    fn constant_address(&self, mut address: Value) -> Result<(GlobalId, i64)> {
        let mut addend = 0_i64;
        loop {
            match (self.b[address].op, self.b.attr(address), self.b.args(address)) {
                (_, Attr::Global(global), _) if self.b.ty(address).bits() == 64 => {
                    return Ok((global, addend));
                }
                (ir::Op::Iadd, _, &[inner, step]) if step.is_constant() && !inner.is_constant() => {
                    addend = addend.wrapping_add(self.b.constant(step).unwrap_or(0) as i64);
                    address = inner;
                }
                _ => bail!(
                    "an initialiser must be a constant, or the address of a global or constant variable"
                ),
            }
        }
    }
}
