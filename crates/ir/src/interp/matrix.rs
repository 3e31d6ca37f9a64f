//! `matrix_mul_add`, whose operands are spread over the subgroup.

use super::code::{Slot, UNDEFINED};
use super::lanes::Registers;
use crate::{Format, MatrixTile, Number, mask, sign_extend};

#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    pub to: Slot,
    /// The first components of the two factors and of the sum.
    pub from: [Slot; 3],
    pub factors: [Number; 2],
    pub components: usize,
}

/// The slot and the lane that hold a dword.
pub(super) type Holder = (Slot, usize);

impl Product {
    /// Where the pairs of dwords that make one result are, and where its first term is.
    fn sources(&self, component: usize, lane: usize) -> (impl Iterator<Item = [Holder; 2]>, Holder) {
        let [depth, columns] = [MatrixTile::DEPTH, MatrixTile::COLUMNS].map(|count| count as usize);
        let (lanes, [a, b, sum]) = (MatrixTile::DWORDS[2] as usize / self.components, self.from);
        let holder = move |first: Slot, dword: usize| (first + dword / lanes, dword % lanes);
        let own = component * lanes + lane;
        let pair =
            move |step| [holder(a, own / columns * depth + step), holder(b, step * columns + own % columns)];
        ((0..depth).map(pair), (sum + component, lane))
    }

    /// Whether the operands have the components that a subgroup of this size gives them.
    pub fn fits(&self, lanes: usize) -> bool {
        self.components * lanes == MatrixTile::DWORDS[2] as usize
    }

    pub fn holders(&self, component: usize, lane: usize) -> impl Iterator<Item = Holder> {
        let (pairs, sum) = self.sources(component, lane);
        pairs.flatten().chain([sum])
    }

    pub fn result(&self, registers: &Registers, component: usize, lane: usize) -> u64 {
        if !self.fits(registers.width()) {
            return UNDEFINED & mask(32);
        }
        let (pairs, (slot, lane)) = self.sources(component, lane);
        let bits = self.factors[0].bits();
        let element = |side: usize, (slot, lane): Holder, at: u32| {
            let code = registers.get(slot, lane) >> at & mask(bits);
            match self.factors[side] {
                Number::Float(format) => format.to_f64(code),
                Number::Signed(_) => sign_extend(code, bits) as f64,
                Number::Unsigned(_) => code as f64,
            }
        };
        let dot = |[a, b]: [Holder; 2]| {
            (0..32).step_by(bits as usize).map(|at| element(0, a, at) * element(1, b, at)).sum::<f64>()
        };
        pairs.map(dot).fold(registers.get(slot, lane), |sum, dot| match self.factors[0] {
            Number::Float(_) => Format::F32.from_f64(Format::F32.to_f64(sum) + dot),
            _ => sum.wrapping_add(dot as i64 as u64) & mask(32),
        })
    }
}
