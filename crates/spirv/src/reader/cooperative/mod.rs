//! Cooperative matrices: their loads, stores and products.

mod intel;
mod layout;
mod product;

use spirv::{CooperativeMatrixLayout as Order, CooperativeMatrixOperands as Operands, CooperativeMatrixUse};
use treepie_ir::{self as ir, Builder, Number, Type};

use super::pointer::{Index, common_power};
use super::{Parts, Pointer, Reader};
use crate::binary::{Id, Inst};
use crate::error::{Result, bail, ensure};
use crate::types::{Kind, Scalar, Sequence, Shape, Ty};
use layout::{COLUMN, Layout, ROW};
use product::Matrix;
pub(super) use product::Product;

impl Reader<'_> {
    fn require_lanes(&mut self, lanes: u32) -> Result<()> {
        self.built.sets_subgroup_size = true;
        let required = *self.interface.signature.required_subgroup_size.get_or_insert(lanes);
        ensure!(required == lanes, "these matrices need subgroups of {lanes}");
        Ok(())
    }

    fn matrix(&mut self, ty: Ty, signed: bool) -> Result<Matrix> {
        let lanes = self.options.subgroup_size;
        self.require_lanes(lanes)?;
        let Kind::Sequence(Sequence { shape: Shape::Cooperative { rows, columns, purpose }, .. }) =
            self.types[ty].kind
        else {
            bail!("an operand is not a cooperative matrix")
        };
        let number = match self.types[ty].scalar {
            Some(Scalar::Float(format)) => format.into(),
            Some(Scalar::Int(bits)) if signed => Number::Signed(bits as u8),
            Some(Scalar::Int(bits)) => Number::Unsigned(bits as u8),
            _ => bail!("a cooperative matrix of this type is not supported"),
        };
        let purpose = CooperativeMatrixUse::from_u32(purpose).filter(|_| self.options.matrix_unit);
        Ok(Matrix { layout: Layout::new(rows, columns, lanes, purpose), number })
    }

    /// Where each leaf lies in memory. `rest` is the operands from the layout on.
    fn matrix_places(
        &mut self,
        matrix: Matrix,
        pointer: Id,
        rest: &[u32],
    ) -> Result<Vec<(Pointer, ir::Access)>> {
        let &[order, stride, ref manner @ ..] = rest else { bail!("the stride is missing") };
        let (major, minor) = match Order::from_u32(self.literal(order)? as u32) {
            Some(Order::RowMajorKHR) => (ROW, COLUMN),
            Some(Order::ColumnMajorKHR) => (COLUMN, ROW),
            _ => bail!("this layout is not supported"),
        };
        // The stride counts what the pointer points to, which need not be the matrix's elements.
        let (start, stride) = (self.pointer(pointer)?, self.word(stride)?);
        let unit = self.types.pointee_size(start.ty)?;
        let volatile = self.manner(&mut &*manner)?.is_some_and(|manner| manner.volatile);
        let (layout, bytes) = (matrix.layout, matrix.number.bits().div_ceil(8));
        let place = |leaf| {
            let [(line, lines), (cell, cells)] =
                [major, minor].map(|axis| layout.build_coordinate(&mut self.b, axis, leaf));
            let (mut pointer, varying, constant) =
                (start, self.b.imul(line, stride), self.b.alu_imm(ir::Op::Imul, stride, lines.into()));
            self.advance(&mut pointer, cell, bytes, Index::Among(0))?;
            pointer.align = common_power(start.align, bytes * layout.step(minor));
            self.advance(&mut pointer, varying, unit, Index::Among(0))?;
            self.advance(&mut pointer, constant, unit, Index::Among(0))?;
            self.displace(&mut pointer, cells * bytes)?;
            Ok((pointer, self.access_aligned(&pointer, bytes, volatile)))
        };
        (0..layout.leaves()).map(place).collect()
    }

    pub(super) fn load_matrix(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let matrix = self.matrix(ty, false)?;
        let places = self.matrix_places(matrix, inst.arg(0), inst.args_from(1))?;
        let element = Type::scalar(matrix.number.bits().max(8));
        // A factor's pairs are often whole dwords in memory, as the matrix unit takes them.
        let (firsts, seconds) = places.split_at(places.len() / 2);
        let is_dword = |((first, access), (second, _)): (&(Pointer, ir::Access), &(Pointer, _))| {
            first.values() == second.values()
                && first.displacement.checked_add(2) == Some(second.displacement)
                && u32::from(access.align) >= Type::B32.bytes()
        };
        let in_pairs =
            element == Type::B16 && firsts.len() == seconds.len() && firsts.iter().zip(seconds).all(is_dword);
        let (places, cell) = if in_pairs { (firsts, Type::B32) } else { (&places[..], element) };
        let load = |(pointer, access): &(Pointer, _)| Ok(self.load_run(pointer, cell, *access)?[0]);
        let cells = places.iter().map(load).collect::<Result<Parts>>()?;
        Ok(if in_pairs {
            [0, 1]
                .iter()
                .flat_map(|&side| cells.iter().map(move |&cell| (cell, side)))
                .map(|(cell, side)| self.b.halves(cell)[side])
                .collect()
        } else {
            cells
        })
    }

    pub(super) fn store_matrix(&mut self, inst: Inst) -> Result<()> {
        let (ty, parts) = self.operand(inst.arg(1))?;
        let matrix = self.matrix(ty, false)?;
        let places = self.matrix_places(matrix, inst.arg(0), inst.args_from(2))?;
        for (leaf, ((pointer, access), part)) in (0..).zip(places.into_iter().zip(parts)) {
            let holders = matrix.layout.holders(leaf);
            let guard = (holders < matrix.layout.lanes).then(|| {
                let lane = self.lane();
                let has_element = self.b.alu_imm(ir::Op::Ult, lane, holders.into());
                self.b.begin_if(has_element)
            });
            self.store_run(&pointer, &[part], access)?;
            if guard.is_some() {
                self.b.end();
            }
        }
        Ok(())
    }

    pub(super) fn multiply_add(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let flags = Operands::from_bits_retain(inst.arg(3));
        let mut arguments = Parts::new();
        let mut operand = |index, signed| {
            let (ty, parts) = self.operand(inst.arg(index))?;
            arguments.extend(parts);
            self.matrix(ty, flags.contains(signed))
        };
        let product = Product {
            a: operand(0, Operands::MATRIX_A_SIGNED_COMPONENTS_KHR)?,
            b: operand(1, Operands::MATRIX_B_SIGNED_COMPONENTS_KHR)?,
            c: operand(2, Operands::MATRIX_C_SIGNED_COMPONENTS_KHR)?,
            result: self.matrix(ty, flags.contains(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR))?,
            saturates: flags.contains(Operands::SATURATING_ACCUMULATION_KHR),
        };
        product.check()?;
        let results = self.types.leaves(ty)?;
        let known = self
            .built
            .products
            .get(&product)
            .copied()
            .filter(|&id| self.module[id].float_mode == self.floats.mode);
        let function = known.unwrap_or_else(|| {
            let parameters: Vec<Type> = arguments.iter().map(|&argument| self.b.ty(argument)).collect();
            let name = format!("treepie.matrix_multiply_add.{}", self.module.functions.len());
            let b = Builder::new(name, &parameters, &results).with_float_mode(self.floats.mode);
            self.module.add_function(product.build(b))
        });
        self.built.products.insert(product, function);
        Ok(self.b.call(function, &arguments, &results))
    }
}
