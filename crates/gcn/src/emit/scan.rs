//! Reductions and scans by DPP. They run in all lanes, in two registers of their own, with a value that
//! changes nothing in the lanes that were not active.

use treepie_gcn_isa::Op::{self, *};
use treepie_gcn_isa::{Encoding, Field, Format, Instruction, Operand, Type, WAVE, dpp};

use super::Emitter;
use crate::op::{Gcn, Kind};

const ROW: u32 = 16;
const ALL_ROWS: u32 = 0xf;
/// The exchanges that leave the total in every lane of 2, 4, 8 and 16.
const BUTTERFLY: [u32; 4] = [0b10_11_00_01, 0b01_00_11_10, dpp::ROW_HALF_MIRROR, dpp::ROW_MIRROR];
/// What carries the totals of rows on to the rows after them, within 32 lanes and within 64.
const ACROSS_ROWS: [(u32, u32); 2] = [(dpp::ROW_BCAST_15, 0b1010), (dpp::ROW_BCAST_31, 0b1100)];
/// The `ds_swizzle_b32` pattern that exchanges neighbouring rows.
const SWAP_ROWS: i32 = 0x1f | (ROW as i32) << 10;

#[derive(Clone, Copy)]
struct Scan {
    op: Op,
    neutral: Operand,
    cluster: u32,
    total: Operand,
    moved: Operand,
}

impl Emitter<'_> {
    /// The immediate is the size of a cluster.
    pub(super) fn scan(&mut self, op: Gcn, result: Operand, [value, neutral]: [Operand; 2]) {
        let ([total, moved], active) = (self.frame.wave_registers(), self.frame.temporary);
        let scan = Scan { op: op.op, neutral, cluster: op.immediate as u32, total, moved };
        self.push(s_or_saveexec_b64, &[active], &[Operand::Integer(-1)]);
        let filler = self.in_vector_unless_inline(neutral, total);
        self.push_instruction(Instruction::new(
            v_cndmask_b32,
            Encoding::Long,
            &[total],
            &[filler, value, active],
        ));
        for step in 0..scan.cluster.min(ROW).ilog2() {
            match op.kind {
                Kind::Reduce => self.combine(scan, BUTTERFLY[step as usize], ALL_ROWS, 0),
                _ => self.combine(
                    scan,
                    dpp::ROW_SHR + (1 << step),
                    ALL_ROWS,
                    if scan.cluster < ROW { 1 << step } else { 0 },
                ),
            }
        }
        if op.kind == Kind::Reduce && scan.cluster == 2 * ROW {
            self.push_instruction(
                Instruction::new(ds_swizzle_b32, Encoding::Native, &[moved], &[total])
                    .with_immediate(SWAP_ROWS),
            );
            self.push(op.op, &[total], &[moved, total]);
        } else {
            let steps = ACROSS_ROWS.into_iter().take((scan.cluster / (2 * ROW)) as usize);
            steps.for_each(|(control, rows)| self.combine(scan, control, rows, 0));
        }
        let mut outcome = total;
        if op.kind == Kind::ExclusiveScan {
            self.move_across(scan, dpp::WAVE_SHR, ALL_ROWS, (scan.cluster < WAVE as u32).into());
            outcome = moved;
        }
        self.push(s_mov_b64, &[Operand::EXEC], &[active]);
        match result {
            Operand::Scalar(_) => {
                self.push(v_readlane_b32, &[result], &[outcome, Operand::Integer(WAVE as i8 - 1)])
            }
            _ => self.push(v_mov_b32, &[result], &[outcome]),
        }
    }

    fn in_vector_unless_inline(&mut self, constant: Operand, spare: Operand) -> Operand {
        if !constant.uses_constant_bus() {
            return constant;
        }
        self.push(v_mov_b32, &[spare], &[constant]);
        spare
    }

    fn across(&mut self, op: Op, result: Operand, sources: &[Operand], control: u32, rows: u32) {
        let instruction = Instruction::new(op, Encoding::Dpp, &[result], sources);
        self.push_instruction(instruction.with(Field::DppControl, control).with(Field::RowMask, rows));
    }

    /// Gives each lane another's total, or the neutral value if it has none or is among the `first` of its cluster.
    fn move_across(&mut self, scan: Scan, control: u32, rows: u32, first: u32) {
        self.push(v_mov_b32, &[scan.moved], &[scan.neutral]);
        self.across(v_mov_b32, scan.moved, &[scan.total], control, rows);
        if first > 0 {
            let lanes: u32 = (0..32).filter(|lane| lane % scan.cluster < first).map(|lane| 1 << lane).sum();
            let lanes = Operand::constant(lanes.into(), Type::B32).expect("any word is a constant");
            (0..2).for_each(|half| self.push(s_mov_b32, &[Operand::EXEC.offset(half)], &[lanes]));
            self.push(v_mov_b32, &[scan.moved], &[scan.neutral]);
            self.push(s_mov_b64, &[Operand::EXEC], &[Operand::Integer(-1)]);
        }
    }

    fn combine(&mut self, scan: Scan, control: u32, rows: u32, first: u32) {
        if scan.op.format() == Format::Vop2 && first == 0 {
            return self.across(scan.op, scan.total, &[scan.total; 2], control, rows);
        }
        self.move_across(scan, control, rows, first);
        self.push(scan.op, &[scan.total], &[scan.moved, scan.total]);
    }
}
