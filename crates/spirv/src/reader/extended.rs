//! The extended instruction sets. Most of their functions are the builtins of the same name.

use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, OPENCL_STD_100_INSTRUCTION_TABLE};
use smallvec::SmallVec;
use spirv::{GlslStd450Op as Glsl, NonsemanticShaderDebuginfo100Op as Debug, Op, OpenclStd100Op as Cl};
use treepie_builtins::{Builtin, Element};
use treepie_ir::{Conversion, Flags, Format, Location, Rounding, Type, Value};

use super::floats::rounding;
use super::pointer::Index;
use super::values::Item;
use super::{Parts, Pointer, Reader};
use crate::binary::{Id, Inst, string};
use crate::error::{Error, Result, bail, ensure};
use crate::types::{Kind, Scalar, Shape, Ty};

/// The functions of vectors of any length that do not go component by component.
const GEOMETRIC: [&str; 6] = ["Length", "Distance", "Normalize", "FaceForward", "Reflect", "Refract"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Set {
    OpenCl,
    Glsl,
    /// It gives source lines.
    ShaderDebug,
    /// It has no effect on results.
    Ignored,
    Unknown,
}

impl Reader<'_> {
    fn set_of(&self, inst: Inst) -> Set {
        let name = self.binary.definition(inst.arg(0)).map_or(&[][..], |import| import.operands);
        let starts_with = |prefix: &str| {
            name.iter().flat_map(|word| word.to_le_bytes()).take(prefix.len()).eq(prefix.bytes())
        };
        let sets = [
            ("OpenCL.std\0", Set::OpenCl),
            ("GLSL.std.450\0", Set::Glsl),
            ("NonSemantic.Shader.DebugInfo.", Set::ShaderDebug),
            ("NonSemantic.", Set::Ignored),
            ("OpenCL.DebugInfo.", Set::Ignored),
            ("SPIRV.debug\0", Set::Ignored),
        ];
        sets.into_iter().find(|(prefix, _)| starts_with(prefix)).map_or(Set::Unknown, |(_, set)| set)
    }

    /// Takes what is of use from an instruction that only informs, and tells whether it is one.
    pub(super) fn debug_information(&mut self, inst: Inst) -> bool {
        let set = self.set_of(inst);
        match Debug::from_u32(inst.arg(1)).filter(|_| set == Set::ShaderDebug) {
            Some(Debug::DebugLine) => {
                let file = self.binary.definition(inst.arg(2)).map_or(0, |source| source.arg(2));
                let [line, column] = [3, 5]
                    .map(|at| self.binary.definition(inst.arg(at)).map_or(0, |constant| constant.arg(0)));
                self.set_line(file, line, column);
            }
            Some(Debug::DebugNoLine) => self.b.location = Location::default(),
            _ => {}
        }
        matches!(set, Set::ShaderDebug | Set::Ignored)
    }

    pub(super) fn extended(&mut self, whole: Inst, ty: Ty) -> Result<Parts> {
        let (number, inst) = (whole.arg(1), Inst { operands: whole.args_from(2), ..whole });
        let (row, stores) = match self.set_of(whole) {
            Set::OpenCl => {
                let op = Cl::from_u32(number);
                match op {
                    Some(Cl::prefetch) => return Ok(Parts::new()),
                    Some(Cl::printf) => return self.printf(inst),
                    Some(op) if (Cl::vloadn..=Cl::vstorea_halfn_r).contains(&op) => {
                        return self.vector_access(inst, op, ty);
                    }
                    _ => {}
                }
                let stores = matches!(
                    op,
                    Some(Cl::fract | Cl::frexp | Cl::lgamma_r | Cl::modf | Cl::remquo | Cl::sincos)
                );
                (OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(number), stores)
            }
            Set::Glsl => (
                GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(number),
                matches!(Glsl::from_u32(number), Some(Glsl::Modf | Glsl::Frexp)),
            ),
            _ => {
                let name = self.binary.definition(whole.arg(0)).map(|import| string(import.operands));
                bail!("the instruction set `{}` is not supported", name.unwrap_or_default())
            }
        };
        let Some(row) = row else { bail!("the set has no instruction {number}") };
        let Some((&pointer, operands)) = inst.operands.split_last().filter(|_| stores) else {
            let parts = self.builtin(inst, row.opname)?;
            return self.fitted(ty, parts);
        };
        let mut parts = self.builtin(Inst { operands, ..inst }, row.opname)?;
        let (second, pointer): (Parts, _) =
            (parts.drain(parts.len() / 2..).collect(), self.pointer(pointer)?);
        // An OpenCL pointer's type need not say what is stored.
        if self.binary.physical {
            let value = self.vector(&second)?;
            self.store_run(
                &pointer,
                &second,
                self.access_aligned(&pointer, self.b.ty(value).element().bytes(), false),
            )?;
        } else {
            let pointee = self.types.pointee(pointer.ty)?;
            let second = self.fitted(pointee, second)?;
            self.store(pointer, pointee, &second, None)?;
        }
        Ok(parts)
    }

    /// The instructions of the core that are builtins.
    pub(super) fn core_builtin(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let name = match inst.op() {
            Op::FRem => "fmod",
            Op::FMod => "FMod",
            Op::IsNan => "isnan",
            Op::IsInf => "isinf",
            Op::IsFinite => "isfinite",
            Op::IsNormal => "isnormal",
            _ => "signbit",
        };
        let parts = self.builtin(inst, name)?;
        self.fitted(ty, parts)
    }

    /// The leaves of all the results of a builtin.
    fn builtin(&mut self, inst: Inst, name: &str) -> Result<Parts> {
        let mut operands = SmallVec::<[Parts; 4]>::new();
        for &id in inst.operands {
            let (ty, mut parts) = self.operand(id)?;
            if let Some(Scalar::Float(_)) = self.types[ty].scalar {
                parts = self.reals(id)?;
            }
            let column = match self.types[ty].kind {
                Kind::Sequence(matrix) if matrix.shape == Shape::Matrix => {
                    self.types[matrix.element].leaves as usize
                }
                _ => parts.len().max(1),
            };
            operands.extend(parts.chunks(column).map(Parts::from_slice));
        }
        self.set_float_flags(inst.id, operands.first().map_or(0, |first| self.b.ty(first[0]).bits()));
        let Some((builtin, precision)) = Builtin::resolve(name, self.precision()) else {
            bail!("`{name}` is not supported")
        };
        match name {
            "NMin" | "NMax" | "NClamp" => self.b.float_flags |= Flags::KEEP_NAN,
            "mad" => self.b.float_flags -= Flags::EXACT,
            _ if matches!(builtin, Builtin::Sqrt | Builtin::Divide | Builtin::Recip) => {
                self.set_division_flags()
            }
            _ => {}
        }
        let (longest, step) =
            (operands.iter().map(Parts::len).max().unwrap_or(1), Type::MAX_COMPONENTS as usize);
        ensure!(
            longest <= step || !GEOMETRIC.contains(&name),
            "`{name}` of more than {step} components is not supported"
        );
        // A long vector goes piece by piece, and a scalar beside it goes with every piece.
        let mut results = SmallVec::<[Parts; 4]>::new();
        for first in (0..longest).step_by(step) {
            let piece = |parts: &Parts| {
                let rest = parts.get(if parts.len() == 1 { 0 } else { first }..).unwrap_or_default();
                self.vector(&rest[..rest.len().min(step)])
            };
            let pieces = operands.iter().map(piece).collect::<Result<Parts>>()?;
            let emitted = self.built.library.emit(&mut self.module, &mut self.b, builtin, precision, &pieces);
            let emitted = emitted.map_err(|error| Error::new(error.to_string()))?;
            results.resize(emitted.len(), Parts::new());
            results.iter_mut().zip(emitted).for_each(|(result, piece)| result.extend(self.scatter(piece)));
        }
        Ok(results.into_iter().flatten().collect())
    }

    /// A builtin's results as the leaves of `ty`. Exponents and bit positions may be of any width.
    fn fitted(&mut self, ty: Ty, parts: Parts) -> Result<Parts> {
        let mut parts = self.narrowed(ty, parts);
        let (first, integer) =
            self.types.members(ty).last().map_or((0, ty), |member| (member.first_leaf as usize, member.ty));
        if let Some(Scalar::Int(bits)) = self.types[integer].scalar {
            parts.iter_mut().skip(first).for_each(|part| *part = self.b.resize_signed(*part, bits));
        }
        Ok(parts)
    }

    /// The place of a vector of `count` cells. `operands` are its index and the start of the array.
    fn vector_place(
        &mut self,
        operands: &[Id],
        cell: Type,
        count: u32,
        aligned: bool,
    ) -> Result<(Pointer, treepie_ir::Access)> {
        let &[index, start, ..] = operands else { bail!("an operand is missing") };
        ensure!(count <= Type::MAX_COMPONENTS && cell != Type::BOOL, "this type cannot be loaded or stored");
        let (index, mut pointer) = (self.integer(index)?, self.pointer(start)?);
        let stride = cell.bytes() * if aligned { count.next_power_of_two() } else { count };
        self.advance(&mut pointer, index, stride, Index::InBounds)?;
        Ok((pointer, self.access_aligned(&pointer, if aligned { stride } else { cell.bytes() }, false)))
    }

    /// The `vload` and `vstore` families.
    fn vector_access(&mut self, inst: Inst, op: Cl, ty: Ty) -> Result<Parts> {
        let aligned = matches!(op, Cl::vloada_halfn | Cl::vstorea_halfn | Cl::vstorea_halfn_r);
        let as_halves = !matches!(op, Cl::vloadn | Cl::vstoren);
        self.b.float_flags = Flags::STRICT;
        if matches!(op, Cl::vloadn | Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn) {
            let (Some(scalar), count) = (self.types[ty].scalar, self.types[ty].leaves) else {
                bail!("this type cannot be loaded")
            };
            let cell = if as_halves { Type::B16 } else { scalar.ty() };
            let (pointer, access) = self.vector_place(inst.operands, cell, count, aligned)?;
            let cells = self.load_run(&pointer, Type::vector(cell.bits(), count), access)?;
            return if as_halves {
                self.change_width(&cells, scalar.bits(), Rounding::NearestEven)
            } else {
                Ok(cells)
            };
        }
        let mut cells = self.numbers(inst.arg(0))?;
        if as_halves {
            let rounds = matches!(op, Cl::vstore_half_r | Cl::vstore_halfn_r | Cl::vstorea_halfn_r);
            cells = self.change_width(
                &cells,
                16,
                if rounds { rounding(inst.arg(3))? } else { Rounding::NearestEven },
            )?;
        }
        let (pointer, access) =
            self.vector_place(inst.args_from(1), self.b.ty(cells[0]), cells.len() as u32, aligned)?;
        self.store_run(&pointer, &cells, access).map(|()| Parts::new())
    }

    fn change_width(&mut self, floats: &[Value], bits: u32, rounding: Rounding) -> Result<Parts> {
        let change = |&float: &Value| match (Format::ieee(self.b.ty(float).bits()), Format::ieee(bits)) {
            (Some(from), Some(to)) if from == to => Ok(float),
            (Some(from), Some(to)) => {
                Ok(self.b.convert(Conversion::new(from.into(), to.into()).rounded(rounding), float))
            }
            _ => bail!("only floats can be kept as halves"),
        };
        floats.iter().map(change).collect()
    }

    fn printf(&mut self, inst: Inst) -> Result<Parts> {
        let format = self.pointer(inst.arg(0))?;
        let format = self.wide_address(format)?;
        let argument = |&id: &Id| match self.item(id)? {
            (_, Item::Pointer(pointer)) => Ok((self.wide_address(pointer)?, Element::Pointer)),
            (ty, _) => {
                let is_float = matches!(self.types[ty].scalar, Some(Scalar::Float(_)));
                let parts = if is_float { self.reals(id)? } else { self.numbers(id)? };
                Ok((self.vector(&parts)?, if is_float { Element::Float } else { Element::Integer }))
            }
        };
        let arguments = inst.args_from(1).iter().map(argument).collect::<Result<Vec<_>>>()?;
        self.fill_strings()?;
        Ok(Parts::from_slice(&[treepie_builtins::printf(&mut self.b, &mut self.module, format, &arguments)]))
    }
}
