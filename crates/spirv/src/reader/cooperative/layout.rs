//! Which lane holds each element of a cooperative matrix.
//!
//! The elements are numbered, and element `e` is leaf `e / lanes` of lane `e % lanes`. Lanes that are left over at
//! the end hold copies of the last. The numbers go in row order, unless the matrix is made of whole tiles of the
//! matrix unit: then each tile is where `matrix_mul_add` wants it. The layout never depends on the elements' type,
//! so a conversion moves nothing.

use spirv::CooperativeMatrixUse as Use;
use treepie_ir::{Builder, Flags, MatrixTile, Op, SystemValue, Value};

pub(super) const ROW: usize = 0;
pub(super) const COLUMN: usize = 1;
/// The elements of 16 bits in a dword of a factor. Bytes come from two tiles side by side.
pub(super) const PAIR: u32 = 2;
/// The inner size of a tile.
pub(super) const INNER: u32 = PAIR * MatrixTile::DEPTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    pub rows: u32,
    pub columns: u32,
    pub lanes: u32,
    /// What it is tiled for, if it is.
    pub tiled: Option<Use>,
}

/// A digit of an element's number, which is also one of its row or its column.
#[derive(Clone, Copy)]
struct Digit {
    axis: usize,
    radix: u32,
    /// What 1 is worth along the axis, and in the number.
    along: u32,
    worth: u32,
}

/// Takes each digit from where it is worth `from` to where it is worth `to`.
type Move = (u32, u32, u32);

fn moved(value: u32, moves: impl Iterator<Item = Move>) -> u32 {
    moves.map(|(from, radix, to)| value / from % radix * to).sum()
}

fn build_moved(b: &mut Builder, value: Value, moves: impl Iterator<Item = Move>) -> Value {
    moves.fold(b.u32(0), |sum, (from, radix, to)| {
        let steps = [(Op::Udiv, from), (Op::Urem, radix), (Op::Imul, to)];
        let term = steps.into_iter().fold(value, |value, (op, operand)| b.alu_imm(op, value, operand.into()));
        b.flagged(Op::Iadd, Flags::NO_WRAP, &[sum, term])
    })
}

impl Layout {
    /// `purpose` is given only if there is a matrix unit.
    pub fn new(rows: u32, columns: u32, lanes: u32, purpose: Option<Use>) -> Self {
        let fits = |purpose: &Use| {
            let [height, width] = match purpose {
                Use::MatrixAKHR => [MatrixTile::ROWS, INNER],
                Use::MatrixBKHR => [INNER, MatrixTile::COLUMNS],
                Use::MatrixAccumulatorKHR => [MatrixTile::ROWS, MatrixTile::COLUMNS],
            };
            rows.is_multiple_of(height) && columns.is_multiple_of(width) && MatrixTile::LANES.contains(&lanes)
        };
        Self { rows, columns, lanes, tiled: purpose.filter(fits) }
    }

    /// Lowest first. Tiles go in row order, and the second of each pair of a factor comes after all the first.
    fn digits(self) -> impl Iterator<Item = Digit> {
        const ROWS: u32 = MatrixTile::ROWS;
        const COLUMNS: u32 = MatrixTile::COLUMNS;
        const DEPTH: u32 = MatrixTile::DEPTH;
        let tiles =
            |height, width| [(COLUMN, width, self.columns / width), (ROW, height, self.rows / height)];
        let digits = match self.tiled {
            None => tiles(1, 1).to_vec(),
            Some(Use::MatrixAKHR) => {
                [&[(COLUMN, PAIR, DEPTH), (ROW, 1, ROWS)][..], &tiles(ROWS, INNER), &[(COLUMN, 1, PAIR)]]
                    .concat()
            }
            Some(Use::MatrixBKHR) => {
                [&[(COLUMN, 1, COLUMNS), (ROW, PAIR, DEPTH)][..], &tiles(INNER, COLUMNS), &[(ROW, 1, PAIR)]]
                    .concat()
            }
            Some(Use::MatrixAccumulatorKHR) => {
                [[(COLUMN, 1, COLUMNS), (ROW, 1, ROWS)], tiles(ROWS, COLUMNS)].concat()
            }
        };
        digits.into_iter().scan(1, |next, (axis, along, radix)| {
            Some(Digit { axis, radix, along, worth: std::mem::replace(next, *next * radix) })
        })
    }

    fn towards_axis(self, axis: usize) -> impl Iterator<Item = Move> {
        self.digits()
            .filter(move |digit| digit.axis == axis)
            .map(|digit| (digit.worth, digit.radix, digit.along))
    }

    fn towards_number(self, axis: usize) -> impl Iterator<Item = Move> {
        self.towards_axis(axis).map(|(worth, radix, along)| (along, radix, worth))
    }

    pub fn elements(self) -> u32 {
        self.rows * self.columns
    }

    pub fn leaves(self) -> u32 {
        self.elements().div_ceil(self.lanes)
    }

    /// How many lanes have an element of their own in a leaf.
    pub fn holders(self, leaf: u32) -> u32 {
        (self.elements() - leaf * self.lanes).min(self.lanes)
    }

    /// The row or the column of an element.
    pub fn coordinate(self, axis: usize, element: u32) -> u32 {
        moved(element, self.towards_axis(axis))
    }

    /// What a row or a column adds to the numbers of its elements.
    pub fn share(self, axis: usize, coordinate: u32) -> u32 {
        moved(coordinate, self.towards_number(axis))
    }

    pub fn build_share(self, b: &mut Builder, axis: usize, coordinate: Value) -> Value {
        build_moved(b, coordinate, self.towards_number(axis))
    }

    /// The row or the column of a leaf in this lane: a part that varies, mostly the same for all leaves, and a
    /// constant to add.
    pub fn build_coordinate(self, b: &mut Builder, axis: usize, leaf: u32) -> (Value, u32) {
        let (first, holders) = (leaf * self.lanes, self.holders(leaf));
        let rest = if self.tiled.is_some() { 0 } else { first % self.columns };
        let lane = b.system(SystemValue::Lane, 0);
        let lane = if holders < self.lanes { b.alu_imm(Op::Umin, lane, (holders - 1).into()) } else { lane };
        let element = b.alu_imm(Op::Iadd, lane, rest.into());
        let moves = self.towards_axis(axis).filter(|&(worth, ..)| worth < rest + holders);
        (build_moved(b, element, moves), self.coordinate(axis, first - rest))
    }

    /// A number that divides the varying part of a row or a column.
    pub fn step(self, axis: usize) -> u32 {
        self.towards_axis(axis).next().map_or(1, |(.., along)| along)
    }
}
