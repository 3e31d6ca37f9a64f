//! The functions of OpenCL C that arrive as calls of undefined functions, known by their mangled names.

use spirv::Op;
use treepie_ir::{Format, Number};

use crate::binary::{Binary, Id};

pub(crate) enum Import {
    /// clang's own SPIR-V target leaves these, such as `_Z10atomic_minPU3AS1Vjj`.
    Atomic(Op),
    /// From cl_intel_subgroup_matrix_multiply_accumulate, with the types of its factors.
    MatrixProduct([Number; 2]),
}

impl Import {
    pub fn of(binary: &Binary, function: Id) -> Option<Self> {
        let name = binary.is_imported(function).then(|| binary.name(function))??;
        let name = name.strip_prefix("_Z")?.trim_start_matches(|digit: char| digit.is_ascii_digit());
        atomic(name).map(Self::Atomic).or_else(|| factors(name).map(Self::MatrixProduct))
    }
}

fn factors(name: &str) -> Option<[Number; 2]> {
    let (left, right) =
        name.strip_prefix("intel_sub_group_")?.split_once("_matrix_mad_k")?.0.split_once('_')?;
    let number = |name| match name {
        "f16" => Some(Format::F16.into()),
        "bf16" => Some(Format::BF16.into()),
        "i8" => Some(Number::Signed(8)),
        "u8" => Some(Number::Unsigned(8)),
        _ => None,
    };
    Some([number(left)?, number(right)?])
}

fn atomic(name: &str) -> Option<Op> {
    let (operation, parameters) = name.split_once('P')?;
    // The last parameter is, or points to, an `int` or a `long`.
    let is_signed = parameters.ends_with(['i', 'l']);
    Some(match operation.strip_prefix("atomic_").or(operation.strip_prefix("atom_"))? {
        "add" => Op::AtomicIAdd,
        "sub" => Op::AtomicISub,
        "inc" => Op::AtomicIIncrement,
        "dec" => Op::AtomicIDecrement,
        "and" => Op::AtomicAnd,
        "or" => Op::AtomicOr,
        "xor" => Op::AtomicXor,
        "xchg" => Op::AtomicExchange,
        "cmpxchg" => Op::AtomicCompareExchange,
        "min" if is_signed => Op::AtomicSMin,
        "max" if is_signed => Op::AtomicSMax,
        "min" => Op::AtomicUMin,
        "max" => Op::AtomicUMax,
        _ => return None,
    })
}
