//! Functions of whole vectors and matrices.

use std::iter::zip;

use treepie_ir::Op;

use super::expr::{Expr, Int, Like, Real};
use super::operand::{Matrix, Vector};
use super::power::{balance, moderate_rsqrt};

pub(super) fn dot<'a>(x: &[Real<'a>], y: &[Real<'a>]) -> Real<'a> {
    zip(x, y).skip(1).fold(x[0] * y[0], |sum, (&x, &y)| x.fma(y, sum))
}

pub(super) fn difference<'a>(x: &[Real<'a>], y: &[Real<'a>]) -> Vector<'a> {
    zip(x, y).map(|(&x, &y)| x - y).collect()
}

fn scaled<'a>(x: &[Real<'a>], scale: Real<'a>) -> Vector<'a> {
    x.iter().map(|&component| component * scale).collect()
}

fn largest<'a>(x: &[Real<'a>]) -> Real<'a> {
    x[1..].iter().fold(x[0].abs(), |largest, component| largest.max(component.abs()))
}

/// Unless the tier is rough, the squares neither overflow nor underflow.
pub(super) fn length<'a>(x: &[Real<'a>]) -> Real<'a> {
    match x {
        [only] => only.abs(),
        _ if x[0].is_rough() => dot(x, x).root(),
        _ => {
            let (scale, inverse) = balance(largest(x));
            let x = scaled(x, scale);
            let square = dot(&x, &x);
            let length = square.root() * inverse;
            if square.width() == 64 { length.unless(square.is_infinite(), square) } else { length }
        }
    }
}

/// An infinity wins over a NaN, and an operand beside which the other is negligible comes back exactly.
pub(super) fn hypot<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let largest = largest(&[x, y]);
    length(&[x, y]).unless(largest.is_infinite() | largest.eq(x.abs() + y.abs()), largest)
}

/// A zero vector gives itself.
pub(super) fn fast_normalize<'a>(x: &[Real<'a>]) -> Vector<'a> {
    let square = dot(x, x);
    scaled(x, moderate_rsqrt(square).unless(square.eq(0.0), 1.0))
}

/// Beside an infinity, finite components count as zero.
pub(super) fn normalize<'a>(x: &[Real<'a>]) -> Vector<'a> {
    let largest = largest(x);
    let scale = balance(largest).0.unless(largest.is_infinite(), 0.0);
    let balanced = |&x: &Real<'a>| (x * scale).unless(x.is_infinite(), 1.0.like(x).times_sign_of(x));
    fast_normalize(&x.iter().map(balanced).collect::<Vector>())
}

/// A fourth component is ignored, and is zero in the result.
pub(super) fn cross<'a>(x: &[Real<'a>], y: &[Real<'a>]) -> Option<Vector<'a>> {
    let component = |at: usize| {
        let (next, last) = ((at + 1) % 3, (at + 2) % 3);
        if at < 3 { x[next] * y[last] - x[last] * y[next] } else { 0.0.like(x[0]) }
    };
    matches!(x.len(), 3 | 4).then(|| (0..x.len()).map(component).collect())
}

pub(super) fn face_forward<'a>(
    normal: &[Real<'a>],
    incident: &[Real<'a>],
    reference: &[Real<'a>],
) -> Vector<'a> {
    let faces = dot(reference, incident).lt(0.0);
    normal.iter().map(|&n| faces.select(n, -n)).collect()
}

pub(super) fn reflect<'a>(incident: &[Real<'a>], normal: &[Real<'a>]) -> Vector<'a> {
    let scale = dot(normal, incident) * -2.0;
    zip(incident, normal).map(|(&i, &n)| n.fma(scale, i)).collect()
}

/// The ratio is one float, of any width.
pub(super) fn refract<'a>(
    incident: &[Real<'a>],
    normal: &[Real<'a>],
    ratio: &[Int<'a>],
) -> Option<Vector<'a>> {
    let ratio = match ratio {
        [ratio] if ratio.width() >= 16 => ratio.cast::<Real>().to(incident[0].format()),
        _ => return None,
    };
    let cosine = dot(normal, incident);
    let k = (ratio * ratio).fma(cosine.fma(cosine, -1.0), 1.0);
    let scale = ratio.fma(cosine, k.unary(Op::Fsqrt));
    Some(zip(incident, normal).map(|(&i, &n)| ratio.fma(i, -(scale * n)).unless(k.lt(0.0), 0.0)).collect())
}

/// The signed determinant of what is left without one column and one row. Value numbering shares the minors.
fn cofactor<'a>(matrix: &[Vector<'a>], column: usize, row: usize) -> Real<'a> {
    let mut minor = matrix.to_vec();
    minor.remove(column);
    for rest in &mut minor {
        rest.remove(row);
    }
    if (column + row).is_multiple_of(2) { determinant(&minor) } else { -determinant(&minor) }
}

pub(super) fn determinant<'a>(matrix: &[Vector<'a>]) -> Real<'a> {
    if let [only] = matrix {
        return only[0];
    }
    dot(&matrix[0], &(0..matrix.len()).map(|row| cofactor(matrix, 0, row)).collect::<Vector>())
}

pub(super) fn inverse<'a>(matrix: &[Vector<'a>]) -> Matrix<'a> {
    let (scale, size) = (1.0 / determinant(matrix), matrix.len());
    (0..size).map(|column| (0..size).map(|row| cofactor(matrix, row, column) * scale).collect()).collect()
}
