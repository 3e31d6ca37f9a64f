//! The host's vector instructions must give the bits of the portable code, and halves those of soft floats.

use fastrand::Rng;
use treepie_float::{self as soft, Format, Rounding, flush_denormal};
use treepie_gcn_isa::{Encoding, Instruction, Op, Operand, Type, Unit, WAVE, register};

use super::{Alu, Operation};
use crate::gcn::wave::{Mode, Wave};
use crate::gcn::{Row, lanes};
use crate::host::Host;

const USUAL_MODE: Mode = Mode(0xf0);
const RESULT: usize = 8;

/// Runs `op` on `v0`, `v2` and `v4`.
fn run(op: Op, host: Host, registers: &[Row], exec: u64) -> Wave {
    let operand = |ty, number| if ty == Type::Mask { Operand::VCC } else { Operand::Vector(number) };
    let results: Vec<_> = op.info().results.iter().map(|&ty| operand(ty, RESULT as u8)).collect();
    let sources: Vec<_> =
        op.info().sources.iter().zip([0, 2, 4]).map(|(&ty, number)| operand(ty, number)).collect();
    let instruction = Instruction::new(op, Encoding::Native, &results, &sources);
    let mut wave = Wave { vectors: registers.to_vec(), mode: USUAL_MODE, ..Wave::new(0, 0) };
    wave.set_pair(register::EXEC, exec);
    wave.set_pair(register::VCC, exec.rotate_left(1));
    _ = Alu::new(host, None).run(&mut wave, &instruction, &Operation::of(&instruction));
    wave
}

fn registers(mut word: impl FnMut() -> u32) -> Vec<Row> {
    (0..RESULT + 4).map(|_| Row(std::array::from_fn(|_| word()))).collect()
}

#[test]
fn every_host_gives_the_same_bits_and_leaves_idle_lanes_alone() {
    let rng = &mut Rng::with_seed(1);
    for op in Op::all().filter(|op| op.unit() == Unit::Vector && *op != Op::v_writelane_b32) {
        // No NaNs go in: which of two comes out is the host's choice.
        let (before, exec) = (registers(|| rng.u32(..) & !0x2000_2000), rng.u64(..) & !0xff00);
        let [portable, widest] = [Host::PORTABLE, Host::detect()].map(|host| run(op, host, &before, exec));
        assert_eq!(portable.scalars, widest.scalars, "{op:?}");
        for ((portable, widest), before) in portable.vectors.iter().zip(&widest.vectors).zip(&before) {
            assert_eq!(portable.0, widest.0, "{op:?}");
            assert!(lanes(!exec).all(|lane| widest[lane] == before[lane]), "{op:?}");
        }
    }
}

#[test]
fn halves_round_as_soft_floats_do() {
    const HALF: Format = Format::F16;
    const NEAREST: Rounding = Rounding::NearestEven;
    let flush = |bits| flush_denormal(HALF, bits);
    let rng = &mut Rng::with_seed(1);
    for round in 0..100 {
        // One NaN sends the whole wave to soft floats, so most rounds have none.
        let before = registers(|| rng.u32(..1 << 16) & if round % 8 == 0 { !0 } else { !0x800 });
        for op in [Op::v_add_f16, Op::v_subrev_f16, Op::v_mul_f16, Op::v_fma_f16, Op::v_mad_f16] {
            let results = run(op, Host::detect(), &before, u64::MAX).vectors[RESULT];
            for lane in 0..WAVE {
                let [a, b, c] = [0, 2, 4].map(|number| u64::from(before[number][lane]));
                let wanted = match op {
                    Op::v_add_f16 => soft::add(HALF, a, b, NEAREST),
                    Op::v_subrev_f16 => soft::sub(HALF, b, a, NEAREST),
                    Op::v_mul_f16 => soft::mul(HALF, a, b, NEAREST),
                    Op::v_fma_f16 => soft::fma(HALF, a, b, c, NEAREST),
                    _ => flush(soft::add(
                        HALF,
                        flush(soft::mul(HALF, flush(a), flush(b), NEAREST)),
                        flush(c),
                        NEAREST,
                    )),
                };
                assert_eq!(u64::from(results[lane]), wanted, "{op:?} of {a:#x}, {b:#x}, {c:#x}");
            }
        }
    }
}
