//! The product of two cooperative matrices, on the matrix unit or by shuffles and ordinary arithmetic.

use rustc_hash::FxHashMap;
use spirv::CooperativeMatrixUse as Use;
use treepie_ir::{Attr, Builder, Conversion, Format, Function, MatrixTile, Number, Op, Type, Value};
use treepie_launch::limits;

use super::layout::{COLUMN, INNER, Layout, PAIR, ROW};
use crate::error::{Result, ensure, within};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Matrix {
    pub layout: Layout,
    pub number: Number,
}

/// `result = a * b + c`. Each kind is one function of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::reader) struct Product {
    pub(super) a: Matrix,
    pub(super) b: Matrix,
    pub(super) c: Matrix,
    pub(super) result: Matrix,
    pub(super) saturates: bool,
}

impl Product {
    pub(super) fn check(&self) -> Result<()> {
        let [a, b, c, result] = [self.a, self.b, self.c, self.result].map(|matrix| matrix.layout);
        ensure!(
            a.columns == b.rows && (c.rows, c.columns) == (a.rows, b.columns) && c == result,
            "the matrices' shapes do not fit"
        );
        let is_float = |matrix: Matrix| matrix.number.format().is_some();
        let alike = [self.a, self.b, self.c].map(is_float) == [is_float(self.result); 3];
        ensure!(alike, "the matrices must all be of integers or all of floats");
        within(limits::MATRIX_TERMS, c.leaves().saturating_mul(a.columns))?;
        Ok(())
    }

    /// What the sum is kept in: at least 32 bits, and for a saturating one room to overflow.
    fn working(&self) -> Number {
        let widest = [self.a, self.b, self.c, self.result]
            .iter()
            .fold(32, |bits, matrix| matrix.number.bits().max(bits));
        match self.result.number {
            Number::Float(_) => if widest == 64 { Format::F64 } else { Format::F32 }.into(),
            _ => Number::Signed(if self.saturates { 64 } else { widest as u8 }),
        }
    }

    /// How many tiles, side by side in the inner dimension, fill the dwords of one product on the matrix unit.
    fn tiles_per_product(&self) -> Option<u32> {
        let uses = [self.a, self.b, self.c].map(|matrix| matrix.layout.tiled);
        let is_native = uses == [Use::MatrixAKHR, Use::MatrixBKHR, Use::MatrixAccumulatorKHR].map(Some)
            && MatrixTile::multiplies(self.a.number, self.b.number)
            && self.working().bits() == 32;
        is_native.then(|| 32 / PAIR / self.a.number.bits())
    }

    /// The parameters of `b` are the leaves of the three operands.
    pub(super) fn build(&self, mut b: Builder) -> Function {
        let mut parameters = b.parameters();
        let [left, right, sums] = [self.a, self.b, self.c]
            .map(|matrix| parameters.by_ref().take(matrix.layout.leaves() as usize).collect::<Vec<_>>());
        let working = self.working();
        let widen = |b: &mut Builder, leaves: &[Value], from| {
            leaves.iter().map(|&leaf| convert(b, leaf, from, working, false)).collect::<Vec<_>>()
        };
        let mut sums = widen(&mut b, &sums, self.c.number);
        match self.tiles_per_product() {
            Some(tiles) => self.on_matrix_unit(&mut b, [&left, &right], &mut sums, tiles),
            None => {
                let (left, right) =
                    (widen(&mut b, &left, self.a.number), widen(&mut b, &right, self.b.number));
                self.by_shuffles(&mut b, [&left, &right], &mut sums);
            }
        }
        let results: Vec<Value> = sums
            .into_iter()
            .map(|sum| convert(&mut b, sum, working, self.result.number, self.saturates))
            .collect();
        b.ret(&results);
        b.finish()
    }

    fn on_matrix_unit(&self, b: &mut Builder, [left, right]: [&[Value]; 2], sums: &mut [Value], tiles: u32) {
        let (result, inner) = (self.result.layout, self.a.layout.columns);
        let [left_dwords, right_dwords, sum_dwords] = MatrixTile::DWORDS.map(|dwords| dwords / result.lanes);
        // Both factors put the same inner positions in each dword, so their order there does not matter.
        let factor =
            |b: &mut Builder, matrix: Matrix, leaves: &[Value], (axis, start), outer: u32, dwords| {
                let Matrix { layout, number } = matrix;
                let positions =
                    (start..start + tiles * INNER).step_by(INNER as usize).flat_map(|tile| tile..tile + PAIR);
                let dword = |index| {
                    let element = |at| {
                        let leaf =
                            (layout.share(axis, at) + layout.share(1 - axis, outer)) / layout.lanes + index;
                        if at < inner { leaves[leaf as usize] } else { b.int(Type::scalar(number.bits()), 0) }
                    };
                    let elements: Vec<Value> = positions.clone().map(element).collect();
                    let elements = b.vec(&elements);
                    b.bitcast(elements, Type::B32)
                };
                let dwords: Vec<Value> = (0..dwords).map(dword).collect();
                b.vec(&dwords)
            };
        for start in (0..inner).step_by((tiles * INNER) as usize) {
            for (tile, sums) in (0..).zip(sums.chunks_mut(sum_dwords as usize)) {
                let [row, column] =
                    [ROW, COLUMN].map(|axis| result.coordinate(axis, tile * MatrixTile::DWORDS[2]));
                let operands = [
                    factor(b, self.a, left, (COLUMN, start), row, left_dwords),
                    factor(b, self.b, right, (ROW, start), column, right_dwords),
                    b.vec(sums),
                ];
                let product = b.plain(
                    Op::MatrixMulAdd,
                    b.ty(operands[2]),
                    Attr::Factors(self.a.number, self.b.number),
                    &operands,
                );
                sums.copy_from_slice(&b.components(product));
            }
        }
    }

    fn by_shuffles(&self, b: &mut Builder, [left, right]: [&[Value]; 2], sums: &mut [Value]) {
        let mut gatherer = Gatherer { result: self.result.layout, shuffles: FxHashMap::default() };
        for step in 0..self.a.layout.columns {
            for (leaf, sum) in (0..).zip(&mut *sums) {
                let x = gatherer.element(b, self.a.layout, left, ROW, leaf, step);
                let y = gatherer.element(b, self.b.layout, right, COLUMN, leaf, step);
                *sum = if self.result.number.format().is_some() {
                    b.ffma(x, y, *sum)
                } else {
                    let product = b.imul(x, y);
                    b.iadd(product, *sum)
                };
            }
        }
    }
}

fn convert(b: &mut Builder, value: Value, from: Number, to: Number, saturate: bool) -> Value {
    match from {
        _ if from == to => value,
        Number::Float(_) => b.convert(Conversion::new(from, to), value),
        _ if saturate => b.convert(Conversion::new(from, to).saturating(), value),
        Number::Signed(_) => b.resize_signed(value, to.bits()),
        Number::Unsigned(_) => b.resize_unsigned(value, to.bits()),
    }
}

/// Fetches elements from the lanes that hold them, each shuffle once.
struct Gatherer {
    result: Layout,
    shuffles: FxHashMap<[Value; 2], Value>,
}

impl Gatherer {
    /// The element of a factor that is at `step` in the inner dimension, and on `axis` where a leaf of the result is.
    fn element(
        &mut self,
        b: &mut Builder,
        factor: Layout,
        leaves: &[Value],
        axis: usize,
        leaf: u32,
        step: u32,
    ) -> Value {
        let (result, fixed) = (self.result, factor.share(1 - axis, step));
        let holder = |element| (factor.share(axis, result.coordinate(axis, element)) + fixed) / factor.lanes;
        let mut holders: Vec<u32> =
            (leaf * result.lanes..).take(result.holders(leaf) as usize).map(holder).collect();
        holders.sort_unstable();
        holders.dedup();
        let (varying, constant) = result.build_coordinate(b, axis, leaf);
        let coordinate = b.alu_imm(Op::Iadd, varying, constant.into());
        let share = factor.build_share(b, axis, coordinate);
        let index = b.alu_imm(Op::Iadd, share, fixed.into());
        let [lane, own_leaf] = [Op::Urem, Op::Udiv].map(|op| b.alu_imm(op, index, factor.lanes.into()));
        let mut read = |b: &mut Builder, holder: u32| {
            let args = [leaves[holder as usize], lane];
            *self
                .shuffles
                .entry(args)
                .or_insert_with(|| b.plain(Op::Shuffle, b.ty(args[0]), Attr::None, &args))
        };
        holders[1..].iter().fold(read(b, holders[0]), |others, &holder| {
            let (is_this, this) = (b.alu_imm(Op::Ieq, own_leaf, holder.into()), read(b, holder));
            b.select(is_this, this, others)
        })
    }
}
