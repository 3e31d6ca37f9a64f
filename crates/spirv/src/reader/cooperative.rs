//! Cooperative matrices, in ordinary arithmetic.
//!
//! A matrix's elements are dealt out to the lanes in row order: element `e` is leaf `e / lanes` of lane `e % lanes`.
//! Lanes that are left over at the end hold copies of the last element.

use rustc_hash::FxHashMap;
use spirv::{CooperativeMatrixLayout as Layout, CooperativeMatrixOperands as Operands};
use treepie_ir::{self as ir, Attr, Builder, Conversion, Flags, Format, SystemValue, Type, Value};

use super::pointer::Index;
use super::{Parts, Pointer, Reader};
use crate::binary::{Id, Inst};
use crate::error::{Result, bail, ensure};
use crate::types::{Kind, Scalar, Sequence, Shape, Ty};

/// The most multiplications that one product may take in a lane.
const MAX_TERMS: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Matrix {
    rows: u32,
    columns: u32,
    scalar: Scalar,
    signed: bool,
}

/// `result = a * b + c`. Each kind is one function of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Product {
    a: Matrix,
    b: Matrix,
    c: Matrix,
    result: Matrix,
    saturates: bool,
    lanes: u32,
}

impl Matrix {
    fn elements(self) -> u32 {
        self.rows * self.columns
    }

    fn leaves(self, lanes: u32) -> u32 {
        self.elements().div_ceil(lanes)
    }

    /// How many lanes have an element of their own in a leaf, if not all do.
    fn holders(self, lanes: u32, leaf: u32) -> Option<u32> {
        Some(self.elements() - leaf * lanes).filter(|&left| left < lanes)
    }

    /// The row and the column of one leaf in this lane.
    fn position(self, b: &mut Builder, lanes: u32, leaf: u32) -> [Value; 2] {
        let lane = b.system(SystemValue::Lane, 0);
        let lane =
            self.holders(lanes, leaf).map_or(lane, |count| b.alu_imm(ir::Op::Umin, lane, (count - 1).into()));
        // Where whole rows start at the first lane, the part that varies is the same for every leaf.
        let (rows_before, rest) = (leaf * lanes / self.columns, leaf * lanes % self.columns);
        let element = b.alu_imm(ir::Op::Iadd, lane, rest.into());
        let [row, column] =
            [ir::Op::Udiv, ir::Op::Urem].map(|op| b.alu_imm(op, element, self.columns.into()));
        let rows_before = b.u32(rows_before);
        [b.flagged(ir::Op::Iadd, Flags::NO_WRAP, &[row, rows_before]), column]
    }
}

impl Reader<'_> {
    fn matrix(&mut self, ty: Ty, signed: bool) -> Result<Matrix> {
        self.interface.sees_subgroup = true;
        let required =
            self.interface.signature.required_subgroup_size.get_or_insert(self.options.subgroup_size);
        ensure!(
            *required == self.options.subgroup_size,
            "cooperative matrices need subgroups of {}",
            self.options.subgroup_size
        );
        match (self.types[ty].kind, self.types[ty].scalar) {
            (Kind::Sequence(Sequence { shape: Shape::Cooperative { rows, columns }, .. }), Some(scalar)) => {
                Ok(Matrix { rows, columns, scalar, signed })
            }
            _ => bail!("an operand is not a cooperative matrix"),
        }
    }

    /// Where each leaf lies in memory. `rest` is the operands from the layout on.
    fn matrix_places(&mut self, ty: Ty, pointer: Id, rest: &[u32]) -> Result<Vec<(Pointer, ir::Access)>> {
        let (matrix, start) = (self.matrix(ty, false)?, self.pointer(pointer)?);
        let &[layout, stride, ref manner @ ..] = rest else { bail!("the stride is missing") };
        let by_columns = match Layout::from_u32(self.literal(layout)? as u32) {
            Some(Layout::RowMajorKHR) => false,
            Some(Layout::ColumnMajorKHR) => true,
            _ => bail!("this layout is not supported"),
        };
        // The stride counts what the pointer points to, which need not be the matrix's elements.
        let (stride, unit) = (self.word(stride)?, self.types[self.types.pointee(start.ty)?].size);
        let volatile = self.manner(&mut &*manner)?.is_some_and(|manner| manner.volatile);
        let (bytes, leaves) = (matrix.scalar.ty().bytes(), self.types[ty].leaves);
        let place = |leaf| {
            let [row, column] = matrix.position(&mut self.b, self.options.subgroup_size, leaf);
            let (major, minor) = if by_columns { (column, row) } else { (row, column) };
            let (mut pointer, line) = (start, self.b.imul(major, stride));
            self.advance(&mut pointer, minor, bytes, Index::Among(0))?;
            self.advance(&mut pointer, line, unit, Index::Among(0))?;
            Ok((pointer, self.access_aligned(&pointer, bytes, volatile)))
        };
        (0..leaves).map(place).collect()
    }

    pub(super) fn load_matrix(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let element = self.matrix(ty, false)?.scalar.ty();
        let places = self.matrix_places(ty, inst.arg(0), inst.args_from(1))?;
        places.into_iter().map(|(pointer, access)| Ok(self.load_run(&pointer, element, access)?[0])).collect()
    }

    pub(super) fn store_matrix(&mut self, inst: Inst) -> Result<()> {
        let (ty, parts) = self.operand(inst.arg(1))?;
        let (matrix, places) =
            (self.matrix(ty, false)?, self.matrix_places(ty, inst.arg(0), inst.args_from(2))?);
        for (leaf, ((pointer, access), part)) in (0..).zip(places.into_iter().zip(parts)) {
            let guard = matrix.holders(self.options.subgroup_size, leaf).map(|count| {
                let lane = self.lane();
                let has_element = self.b.alu_imm(ir::Op::Ult, lane, count.into());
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
            lanes: self.options.subgroup_size,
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

impl Product {
    fn check(&self) -> Result<()> {
        let Self { a, b, c, result, .. } = *self;
        let fits = a.columns == b.rows
            && [c, result].iter().all(|sum| (sum.rows, sum.columns) == (a.rows, b.columns));
        ensure!(fits, "the matrices' shapes do not fit");
        let all = |test: fn(Scalar) -> bool| [a, b, c, result].iter().all(|matrix| test(matrix.scalar));
        let alike = all(|scalar| matches!(scalar, Scalar::Int(_)))
            || all(|scalar| matches!(scalar, Scalar::Float(_)));
        ensure!(alike, "the matrices must all be of integers or all of floats");
        ensure!(c.leaves(self.lanes).saturating_mul(a.columns) <= MAX_TERMS, "the matrices are too large");
        Ok(())
    }

    /// What the sum is kept in: at least 32 bits, and for a saturating one room to overflow.
    fn working(&self) -> Scalar {
        let widest = [self.a, self.b, self.c, self.result]
            .iter()
            .fold(32, |bits, matrix| matrix.scalar.bits().max(bits));
        match self.result.scalar {
            Scalar::Int(_) => Scalar::Int(if self.saturates { 64 } else { widest }),
            _ => Scalar::Float(if widest == 64 { Format::F64 } else { Format::F32 }),
        }
    }

    fn build(&self, mut b: Builder) -> ir::Function {
        let working = Matrix { scalar: self.working(), signed: true, ..self.result };
        let mut parameters = b.parameters();
        let [left, right, mut sums] = [self.a, self.b, self.c].map(|matrix| {
            let leaves = parameters.by_ref().take(matrix.leaves(self.lanes) as usize);
            leaves.map(|leaf| convert(&mut b, leaf, matrix, working, false)).collect::<Vec<Value>>()
        });
        let mut gatherer = Gatherer { lanes: self.lanes, shuffles: FxHashMap::default() };
        let (inner, columns) = (self.a.columns, self.result.columns);
        for step in 0..inner {
            for (leaf, sum) in (0..).zip(&mut sums) {
                let [row, column] = self.result.position(&mut b, self.lanes, leaf);
                let own = (leaf * self.lanes..self.result.elements()).take(self.lanes as usize);
                let row_start = b.alu_imm(ir::Op::Imul, row, inner.into());
                let x = gatherer.element(
                    &mut b,
                    &left,
                    row_start,
                    step,
                    own.clone().map(|element| element / columns * inner),
                );
                let y = gatherer.element(
                    &mut b,
                    &right,
                    column,
                    step * columns,
                    own.map(|element| element % columns),
                );
                *sum = if let Scalar::Float(_) = working.scalar {
                    b.ffma(x, y, *sum)
                } else {
                    let product = b.imul(x, y);
                    b.iadd(product, *sum)
                };
            }
        }
        let results: Vec<Value> =
            sums.into_iter().map(|sum| convert(&mut b, sum, working, self.result, self.saturates)).collect();
        b.ret(&results);
        b.finish()
    }
}

fn convert(b: &mut Builder, value: Value, from: Matrix, to: Matrix, saturate: bool) -> Value {
    let [source, target] = [from, to].map(|matrix| match matrix.scalar {
        Scalar::Float(format) => format.into(),
        other if matrix.signed => ir::Number::Signed(other.bits() as u8),
        other => ir::Number::Unsigned(other.bits() as u8),
    });
    match source {
        _ if source == target => value,
        ir::Number::Signed(_) if !saturate => b.resize_signed(value, target.bits()),
        ir::Number::Unsigned(_) if !saturate => b.resize_unsigned(value, target.bits()),
        _ => b.convert(
            Conversion { saturate: saturate && source.format().is_none(), ..Conversion::new(source, target) },
            value,
        ),
    }
}

/// Fetches elements from the lanes that hold them, each shuffle once.
struct Gatherer {
    lanes: u32,
    shuffles: FxHashMap<[Value; 2], Value>,
}

impl Gatherer {
    /// Element `varying + fixed` of a matrix. `candidates` is what `varying` is in each lane.
    fn element(
        &mut self,
        b: &mut Builder,
        leaves: &[Value],
        varying: Value,
        fixed: u32,
        candidates: impl Iterator<Item = u32>,
    ) -> Value {
        let mut holders: Vec<u32> = candidates.map(|candidate| (candidate + fixed) / self.lanes).collect();
        holders.sort_unstable();
        holders.dedup();
        let index = b.alu_imm(ir::Op::Iadd, varying, fixed.into());
        let (lane, leaf) = (
            b.alu_imm(ir::Op::Urem, index, self.lanes.into()),
            b.alu_imm(ir::Op::Udiv, index, self.lanes.into()),
        );
        let mut read = |b: &mut Builder, holder: u32| {
            let args = [leaves[holder as usize], lane];
            *self
                .shuffles
                .entry(args)
                .or_insert_with(|| b.plain(ir::Op::Shuffle, b.ty(args[0]), Attr::None, &args))
        };
        holders[1..].iter().fold(read(b, holders[0]), |others, &holder| {
            let (is_this, this) = (b.alu_imm(ir::Op::Ieq, leaf, holder.into()), read(b, holder));
            b.select(is_this, this, others)
        })
    }
}
