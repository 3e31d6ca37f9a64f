//! The latency model of gfx900, in cycles. docs/emulator.md gives its sources.
//!
//! A wave issues in order and has the machine to itself. An instruction ends before the next begins, so only
//! memory is ever waited for.

use std::collections::VecDeque;

use treepie_gcn_isa::{Encoding, Flags, Format, Instruction, Op, Slot, Type, Unit, Wait};

/// A wave goes through a SIMD unit of 16 lanes in four cycles.
const PASS: u32 = 4;
const VECTOR_MEMORY: Path = Path { latency: 320, cycles_per_register: 4 };
const SHARED: Path = Path { latency: 20, cycles_per_register: 2 };
const SCALAR_MEMORY_LATENCY: u32 = 30;

/// The way to a memory, which carries the data of one instruction at a time.
struct Path {
    latency: u32,
    cycles_per_register: u32,
}

/// Every time counts from the present cycle.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Clock {
    /// When what `vmcnt` counts will be done, the latest first.
    vector_memory: VecDeque<u32>,
    lgkm: VecDeque<u32>,
    /// When each path is free.
    vector_path: u32,
    shared_path: u32,
}

impl Clock {
    /// Returns the cycles until the next instruction can issue.
    pub fn issue(&mut self, instruction: &Instruction) -> u32 {
        let cycles = match instruction.op.unit() {
            Unit::Vector => PASS * passes(instruction.op),
            Unit::Scalar if instruction.op == Op::s_waitcnt => {
                PASS + self.wait(Wait::from_immediate(instruction.immediate))
            }
            Unit::Scalar if instruction.op == Op::s_nop => PASS * (1 + (instruction.immediate as u32 & 15)),
            Unit::Scalar => PASS,
            Unit::ScalarMemory | Unit::Shared | Unit::VectorMemory => {
                self.send(instruction);
                PASS
            }
        };
        let paths = [&mut self.vector_path, &mut self.shared_path];
        for time in self.vector_memory.iter_mut().chain(&mut self.lgkm).chain(paths) {
            *time = time.saturating_sub(cycles);
        }
        // What is done can never be waited for, and forgetting it lets equal states compare equal.
        for arrivals in [&mut self.vector_memory, &mut self.lgkm] {
            while arrivals.back() == Some(&0) {
                arrivals.pop_back();
            }
        }
        cycles
    }

    fn send(&mut self, instruction: &Instruction) {
        let carry = |path: Path, free: &mut u32| {
            *free += path.cycles_per_register * moved_registers(instruction);
            *free + path.latency
        };
        match instruction.op.unit() {
            Unit::VectorMemory => {
                let arrival = carry(VECTOR_MEMORY, &mut self.vector_path);
                self.vector_memory.push_front(arrival);
                if instruction.encoding == Encoding::Flat {
                    self.lgkm.push_front(SHARED.latency);
                }
            }
            Unit::Shared => self.lgkm.push_front(carry(SHARED, &mut self.shared_path)),
            _ => self.lgkm.push_front(SCALAR_MEMORY_LATENCY),
        }
    }

    fn wait(&mut self, wait: Wait) -> u32 {
        let last = |arrivals: &VecDeque<u32>, left: u8| arrivals.iter().skip(left.into()).copied().max();
        let stall = last(&self.vector_memory, wait.vector_memory).max(last(&self.lgkm, wait.lgkm));
        stall.unwrap_or(0)
    }
}

/// The vector registers that an access fills or empties.
fn moved_registers(instruction: &Instruction) -> u32 {
    let registers = |slot| instruction.type_of(slot).map_or(0, Type::registers);
    let second = if instruction.op.unit() == Unit::Shared { registers(Slot::Source(2)) } else { 0 };
    let stored = if instruction.op.has(Flags::STORES) { registers(Slot::DATA) + second } else { 0 };
    stored.max(registers(Slot::Result(0)))
}

/// How often a vector operation goes through the SIMD unit.
fn passes(op: Op) -> u32 {
    use Op::*;
    let info = op.info();
    let has = |ty| info.sources.contains(&ty) || info.results.contains(&ty);
    match op {
        v_cvt_f64_f32 | v_cvt_f32_f64 | v_cvt_f64_i32 | v_cvt_f64_u32 | v_cvt_i32_f64 | v_cvt_u32_f64 => 4,
        v_add_f64 | v_min_f64 | v_max_f64 => 8,
        _ if has(Type::F64) => {
            if info.format == Format::Vopc {
                8
            } else {
                16
            }
        }
        v_mul_lo_u32 | v_mul_hi_u32 | v_mul_hi_i32 | v_mad_u64_u32 | v_mad_i64_i32 | v_exp_f32
        | v_log_f32 | v_rcp_f32 | v_rcp_iflag_f32 | v_rsq_f32 | v_sqrt_f32 | v_sin_f32 | v_cos_f32
        | v_exp_f16 | v_log_f16 | v_rcp_f16 | v_rsq_f16 | v_sqrt_f16 | v_sin_f16 | v_cos_f16 => 4,
        _ if has(Type::B64) || has(Type::I64) => 2,
        _ => 1,
    }
}
