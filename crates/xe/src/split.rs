//! Decides how many lanes each hardware instruction does. Emission repeats an instruction that is too wide.

use treepie_codegen::{Op, Program};

use crate::Xe;

pub fn choose_widths(program: &mut Program<Xe>) {
    let lanes = program.lanes.expect("the SIMD width has been chosen");
    for inst in program.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if let Op::Machine(op) = inst.op {
            let width = op.logical_width(inst, lanes).min(op.widest(inst));
            inst.op = Op::Machine(Xe { width: Some(width as u8), ..op });
        }
    }
}
