//! The OpenCL C atomics that clang's own SPIR-V target leaves as calls of undefined functions.

use spirv::Op;

use crate::binary::{Binary, Id};

/// The instruction that a function with a mangled name such as `_Z10atomic_minPU3AS1Vjj` stands for.
pub(crate) fn atomic(binary: &Binary, function: Id) -> Option<Op> {
    let name = binary.is_imported(function).then(|| binary.name(function))??;
    let (operation, parameters) = name.strip_prefix("_Z")?.split_once('P')?;
    let operation = operation.trim_start_matches(|digit: char| digit.is_ascii_digit());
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
