//! The text form of the machine IR.
//!
//! ```text
//! values 9 lanes 16 registers f=8 u=64 l=100
//! block 0 -> 1 2 divergent
//!   u0:2=16 = preload
//!   l3, f4 = OPERATION -l2, (u5 u0)/2, 0x10
//!   branch -f4
//! ```
//!
//! An operand is `_`, an immediate, a value, a run `FIRST:COUNT` or a gathered vector in parentheses. Before it may
//! stand `-` (negate) and `+` (absolute); after it `/ALIGN`, then `=FIXED`, `^TIED` or `!` (early), then `@REGISTER`.

mod parse;
mod print;

pub use parse::{ParseError, parse};

use crate::Op;

/// The shared opcodes that are just a word.
fn keywords<M>() -> [(&'static str, Op<M>); 7] {
    [
        ("phi_dst", Op::PhiDst),
        ("preload", Op::Preload),
        ("undefined", Op::Undefined),
        ("copy", Op::Copy),
        ("move", Op::Move),
        ("swap", Op::Swap),
        ("branch", Op::Branch),
    ]
}

const PHI_SOURCE: &str = "phi_src.";
