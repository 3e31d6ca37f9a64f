//! Intel Xe2 instructions as data, with no compiler inside. Internal to Treepie: use the `treepie` crate.

#[macro_use]
mod coded;

mod binary;
mod check;
mod device;
mod error;
mod inst;
pub mod message;
mod opcode;
mod operand;
mod swsb;
mod text;
pub mod zebin;

pub use binary::{compact, decode, decode_all, emit, emit_shortest, encode};
pub use check::{Finding, Rule, Strictness, check, check_hazards, check_kernel, dpas_bytes, rules};
pub use device::{Device, Generation, Resources};
pub use error::Error;
pub use inst::{
    Branch, Condition, Desc, Detail, Dpas, ExDesc, Flag, Inst, MathFunction, Predicate, PredicateMode, Send,
    Sfid, SubByte, SyncFunction,
};
pub use opcode::{Format, Opcode};
pub use operand::{Dst, GRF_BYTES, Place, Reg, Region, Src, Type};
pub use swsb::{Distance, Pipe, Swsb, Token, TokenMode};
pub use text::{assemble, assemble_code, assemble_with_lines, disassemble, disassemble_code};
pub use zebin::{Kernel, Zebin};
