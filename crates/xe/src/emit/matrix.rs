//! `dpas`, which has 16 lanes at any SIMD width.

use treepie_codegen::Operand;
use treepie_ir::MatrixTile;
use treepie_xe_isa::{Detail, Dpas, Dst, Inst, Opcode, Region, Src, SubByte, Type};

use super::{Emitter, Group};

impl Emitter<'_> {
    /// All lanes of the thread run it or none do, so the mask of the first 16 serves for all.
    pub(super) fn dpas(&mut self, [left, right]: [Type; 2], result: &Operand, sources: &[Operand]) {
        let sum = if left.is_float() { Type::F } else { Type::D };
        let blocks = [(2, sum), (1, right), (0, left)]
            .map(|(at, ty)| Src::grf(0, self.byte(&sources[at]), Region::PACKED, ty));
        let shape = Dpas {
            depth: MatrixTile::DEPTH as u8,
            repeat: MatrixTile::ROWS as u8,
            sub_byte: [SubByte::Whole; 2],
        };
        let group = Group { first: 0, width: MatrixTile::COLUMNS, no_mask: false };
        let inst = group.alu(Opcode::Dpas, Dst::grf(0, self.byte(result), sum), &blocks);
        self.push(Inst { detail: Detail::Dpas(shape), ..inst });
    }
}
