//! Intel's product of matrices that the lanes of a subgroup hold column by column.

use spirv::MatrixMultiplyAccumulateOperands as Operands;
use treepie_ir::{Attr, Conversion, Format, MatrixTile, Number, Op, Type, Value};

use super::layout::PAIR;
use crate::binary::{Id, Inst};
use crate::error::{Result, bail, ensure};
use crate::reader::{Parts, Reader};
use crate::types::{Scalar, Ty};

impl Reader<'_> {
    /// `OpSubgroupMatrixMultiplyAccumulateINTEL`.
    pub(in crate::reader) fn subgroup_product(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let flags = Operands::from_bits_retain(inst.arg(4));
        let factor = |[half, brain, byte, signed]: [bool; 4]| match (half, brain, byte) {
            (true, ..) => Ok(Format::F16.into()),
            (_, true, _) => Ok(Format::BF16.into()),
            (.., true) => Ok(if signed { Number::Signed(8) } else { Number::Unsigned(8) }),
            _ => bail!("only factors of packed halves, bfloat16 or bytes are supported"),
        };
        let left = [
            Operands::MATRIX_A_PACKED_FLOAT16_INTEL,
            Operands::MATRIX_A_PACKED_B_FLOAT16_INTEL,
            Operands::MATRIX_A_PACKED_INT8_INTEL,
            Operands::MATRIX_A_SIGNED_COMPONENTS_INTEL,
        ];
        let right = [
            Operands::MATRIX_B_PACKED_FLOAT16_INTEL,
            Operands::MATRIX_B_PACKED_B_FLOAT16_INTEL,
            Operands::MATRIX_B_PACKED_INT8_INTEL,
            Operands::MATRIX_B_SIGNED_COMPONENTS_INTEL,
        ];
        let [left, right] = [left, right].map(|side| factor(side.map(|flag| flags.contains(flag))));
        let factors = [left?, right?];
        let inner = MatrixTile::DEPTH * Type::B32.bits() / factors[0].bits();
        ensure!(
            self.literal(inst.arg(0))? == inner.into(),
            "the inner size of these factors must be {inner}"
        );
        self.product_by_columns(factors, [1, 2, 3].map(|at| inst.arg(at)), ty)
    }

    /// A call such as `intel_sub_group_f16_f16_matrix_mad_k16`.
    pub(in crate::reader) fn imported_product(
        &mut self,
        factors: [Number; 2],
        call: Inst,
        ty: Ty,
    ) -> Result<Parts> {
        self.product_by_columns(factors, [1, 2, 3].map(|at| call.arg(at)), ty)
    }

    fn product_by_columns(&mut self, [a, b]: [Number; 2], operands: [Id; 3], ty: Ty) -> Result<Parts> {
        ensure!(
            self.options.matrix_unit,
            "this target lacks the capability SubgroupMatrixMultiplyAccumulateINTEL"
        );
        self.require_lanes(MatrixTile::COLUMNS)?;
        let (mut left, right) = (self.numbers(operands[0])?, self.numbers(operands[1])?);
        let (sum_ty, sums) = self.operand(operands[2])?;
        let working = if a.format().is_some() { Format::F32.into() } else { Number::Signed(32) };
        let (given, wanted) = (self.sum_number(sum_ty, working)?, self.sum_number(ty, working)?);
        let rows = sums.len();
        let are = |parts: &Parts, count, ty| {
            parts.len() == count && parts.iter().all(|&part| self.b.ty(part) == ty)
        };
        let fits = MatrixTile::multiplies(a, b)
            && rows <= MatrixTile::ROWS as usize
            && are(&left, rows, Type::B16)
            && are(&right, MatrixTile::DEPTH as usize, Type::B32);
        ensure!(fits, "the operands are not those of a product in subgroups of {}", MatrixTile::COLUMNS);

        let mut sums = self.recast(sums, given, working);
        left.resize(MatrixTile::ROWS as usize, self.b.int(Type::B16, 0));
        sums.resize(MatrixTile::ROWS as usize, self.b.u32(0));
        let left = left.as_chunks().0.iter().map(|&rows| self.rows_in_dwords(rows)).collect();
        let operands = [left, right, sums].map(|parts: Parts| self.b.vec(&parts));
        let product = self.b.plain(Op::MatrixMulAdd, self.b.ty(operands[2]), Attr::Factors(a, b), &operands);
        let sums = self.scatter(product).into_iter().take(rows).collect();
        Ok(self.recast(sums, working, wanted))
    }

    fn sum_number(&self, ty: Ty, working: Number) -> Result<Number> {
        Ok(match (self.types[ty].scalar, working) {
            (Some(Scalar::Float(format)), Number::Float(_)) => format.into(),
            (Some(Scalar::Int(16)), Number::Float(_)) => Format::BF16.into(),
            (Some(Scalar::Int(32)), Number::Signed(_)) => working,
            _ => bail!("the sum's type does not suit the factors"),
        })
    }

    fn recast(&mut self, parts: Parts, from: Number, to: Number) -> Parts {
        if from == to { parts } else { self.convert_all(Conversion::new(from, to), &parts) }
    }

    /// Takes two rows with 16 bits in each lane, and gives the first as the dwords of the lower lanes and the second
    /// as those of the upper.
    fn rows_in_dwords(&mut self, [first, second]: [Value; 2]) -> Value {
        let (both, lane) = (self.b.join_halves(first, second), self.lane());
        let is_first = self.b.alu_imm(Op::Ult, lane, MatrixTile::DEPTH.into());
        let dword = self.b.alu_imm(Op::Urem, lane, MatrixTile::DEPTH.into());
        let start = self.b.alu_imm(Op::Imul, dword, PAIR.into());
        let [low, high] = [0, 1].map(|side| {
            let holder = self.b.alu_imm(Op::Iadd, start, side);
            let read = self.read_lane(both, holder);
            let [of_first, of_second] = self.b.halves(read);
            self.b.select(is_first, of_first, of_second)
        });
        self.b.join_halves(low, high)
    }
}
