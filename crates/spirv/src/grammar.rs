//! The shape of each instruction, derived from Khronos's grammar, and what is newer than our copy of that.

use std::sync::LazyLock;

use rspirv::grammar::{
    INSTRUCTION_TABLE, LogicalOperand, OperandKind as Kind, OperandQuantifier as Quantifier,
};
use spirv::Op;

/// The numbers of SPV_EXT_ocp_microscaling_types.
pub(crate) mod microscaling {
    pub const OP_BITCAST_EXTRACT: u32 = 4195;
    pub const E2M3: (&str, u32) = ("Float6E2M3EXT", 4223);
    pub const E3M2: (&str, u32) = ("Float6E3M2EXT", 4224);
    pub const E2M1: (&str, u32) = ("Float4E2M1EXT", 4225);
    pub const E8M0: (&str, u32) = ("Float8UnsignedE8M0EXT", 4226);
    pub const INT8: (&str, u32) = ("MXInt8EXT", 4227);
    pub const CAPABILITIES: [(&str, u32); 5] = [
        ("Float6EXT", 4228),
        ("Float4EXT", 4229),
        ("Float8UnsignedE8M0EXT", 4230),
        ("MXInt8EXT", 4231),
        ("BitcastExtractEXT", 4232),
    ];
}

const fn one(kind: Kind) -> LogicalOperand {
    LogicalOperand { kind, quantifier: Quantifier::One }
}

static BITCAST_EXTRACT: [LogicalOperand; 4] =
    [one(Kind::IdResultType), one(Kind::IdResult), one(Kind::IdRef), one(Kind::IdRef)];

#[derive(Debug)]
pub(crate) struct Opcode {
    /// `Nop` for an opcode that is newer than the enum.
    pub op: Op,
    pub code: u32,
    /// Without `Op`.
    pub name: &'static str,
    pub has_type: bool,
    pub has_result: bool,
    /// What follows the type and the result.
    pub operands: &'static [LogicalOperand],
    /// The fewest words that those take.
    pub required: usize,
    /// A bit for each of those words that is an id. The last bit stands for all further words.
    ids: u32,
}

impl Opcode {
    fn new(op: Op, code: u32, name: &'static str, all: &'static [LogicalOperand]) -> Self {
        let has = |kind| all.iter().take(2).any(|operand| operand.kind == kind);
        let (has_type, has_result) = (has(Kind::IdResultType), has(Kind::IdResult));
        let operands = &all[usize::from(has_type) + usize::from(has_result)..];
        let bits = |(at, operand): (usize, &LogicalOperand)| match (operand.kind, operand.quantifier) {
            (Kind::IdRef, Quantifier::ZeroOrMore) => u32::MAX << at,
            (Kind::IdRef, _) => 1 << at,
            _ => 0,
        };
        let ids = operands.iter().enumerate().map(bits).fold(0, |ids, more| ids | more);
        let required = operands.iter().filter(|operand| operand.quantifier == Quantifier::One).count();
        Self { op, code, name, has_type, has_result, operands, required, ids }
    }

    pub fn is_id(&self, operand: usize) -> bool {
        self.ids >> operand.min(u32::BITS as usize - 1) & 1 != 0
    }
}

pub(crate) struct Grammar {
    pub opcodes: Vec<Opcode>,
    /// By code, a position in `opcodes`, or beyond it.
    positions: Vec<u16>,
}

impl Grammar {
    pub fn get() -> &'static Self {
        static GRAMMAR: LazyLock<Grammar> = LazyLock::new(Grammar::new);
        &GRAMMAR
    }

    fn new() -> Self {
        let known = INSTRUCTION_TABLE
            .iter()
            .map(|row| Opcode::new(row.opcode, row.opcode as u32, row.opname, row.operands));
        let newer =
            Opcode::new(Op::Nop, microscaling::OP_BITCAST_EXTRACT, "BitcastExtractEXT", &BITCAST_EXTRACT);
        let opcodes: Vec<Opcode> = known.chain([newer]).collect();
        let mut positions =
            vec![u16::MAX; opcodes.iter().map(|opcode| opcode.code as usize + 1).max().unwrap_or(0)];
        for (opcode, position) in opcodes.iter().zip(0..) {
            positions[opcode.code as usize] = position;
        }
        Self { opcodes, positions }
    }

    pub fn opcode(&self, code: u32) -> Option<&Opcode> {
        self.opcodes.get(usize::from(*self.positions.get(code as usize)?))
    }
}

/// An enumerant's name if the grammar knows it, else its number.
pub(crate) fn spelled<T: std::fmt::Debug>(word: u32, decode: fn(u32) -> Option<T>) -> String {
    decode(word).map_or_else(|| word.to_string(), |known| format!("{known:?}"))
}

/// The rounding modes, for a message.
pub(crate) fn valid_roundings() -> String {
    let names = (0..).map_while(spirv::FPRoundingMode::from_u32).map(|mode| format!("{mode:?}"));
    names.collect::<Vec<_>>().join(", ")
}
