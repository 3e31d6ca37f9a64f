//! A binary module as text for people to read, one instruction to a line, and the sources that it carries.

use std::fmt::Write;

use rspirv::grammar::{self, OperandKind as Kind, OperandQuantifier as Quantifier};
use spirv::Op;

use crate::binary::{Binary, Id, Inst, number, string};
use crate::grammar::spelled;

/// What glslang puts before a source ends with this.
const END_OF_PREAMBLE: &str = "#line 1\n";

pub(crate) fn listing(binary: &Binary) -> String {
    let mut out = String::new();
    for inst in binary.instructions() {
        if inst.opcode.has_result {
            _ = write!(out, "{} = ", id(binary, inst.id));
        }
        _ = write!(out, "Op{}", inst.opcode.name);
        if inst.opcode.has_type {
            _ = write!(out, " {}", id(binary, inst.ty));
        }
        let (mut words, mut kinds) = (inst.operands, inst.opcode.operands);
        while !words.is_empty() {
            let kind = kinds.first().map_or(Kind::LiteralInteger, |operand| operand.kind);
            if kinds.first().is_some_and(|operand| operand.quantifier != Quantifier::ZeroOrMore) {
                kinds = &kinds[1..];
            }
            let (text, length) = operand(binary, inst, kind, words);
            _ = write!(out, " {text}");
            words = words.get(length..).unwrap_or_default();
        }
        out.push('\n');
    }
    out
}

/// Scalar types and named things show what they are before their number.
fn id(binary: &Binary, id: Id) -> String {
    let ty = || {
        let inst = binary.definition(id)?;
        let letter = match inst.op() {
            Op::TypeInt if inst.arg(1) == 0 => 'u',
            Op::TypeInt => 'i',
            Op::TypeFloat => 'f',
            _ => return None,
        };
        Some(format!("{letter}{}", inst.arg(0)))
    };
    match binary.name(id).filter(|name| !name.is_empty()).or_else(ty) {
        Some(name) => format!("%{}_{id}", name.replace(|letter: char| !letter.is_alphanumeric(), "_")),
        None => format!("%{id}"),
    }
}

/// The text of the operand at the start of `words`, and how many words it takes.
fn operand(binary: &Binary, inst: Inst, kind: Kind, words: &[u32]) -> (String, usize) {
    let (word, next) = (words[0], words.get(1).copied().unwrap_or(0));
    macro_rules! enumerant {
        ($($kind:ident)*) => {
            match kind {
                $(Kind::$kind => spelled(word, spirv::$kind::from_u32),)*
                _ => word.to_string(),
            }
        };
    }
    match kind {
        Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => (id(binary, word), 1),
        Kind::PairIdRefIdRef => (format!("{} {}", id(binary, word), id(binary, next)), 2),
        Kind::PairLiteralIntegerIdRef => (format!("{word} {}", id(binary, next)), 2),
        Kind::LiteralString => {
            let length = words.iter().take_while(|word| !word.to_le_bytes().contains(&0)).count() + 1;
            (format!("{:?}", string(words)), length)
        }
        Kind::LiteralContextDependentNumber => {
            let float = binary.definition(inst.ty).filter(|ty| ty.op() == Op::TypeFloat);
            let text = match float.map(|ty| ty.arg(0)) {
                Some(32) => format!("{:?}", f32::from_bits(word)),
                Some(64) => format!("{:?}", f64::from_bits(number(words))),
                Some(_) => format!("{word:#x}"),
                None => number(words).to_string(),
            };
            (text, words.len())
        }
        Kind::LiteralExtInstInteger => {
            let table = match binary.definition(inst.arg(0)).map(|set| string(set.operands)).as_deref() {
                Some("GLSL.std.450") => Some(&grammar::GLSL_STD_450_INSTRUCTION_TABLE),
                Some("OpenCL.std") => Some(&grammar::OPENCL_STD_100_INSTRUCTION_TABLE),
                _ => None,
            };
            let row = table.and_then(|table| table.iter().find(|row| u32::from(row.opcode) == word));
            (row.map_or_else(|| word.to_string(), |row| row.opname.into()), 1)
        }
        Kind::LiteralSpecConstantOpInteger => (spelled(word, Op::from_u32), 1),
        _ => (
            enumerant!(
                SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Decoration
                GroupOperation Capability
            ),
            1,
        ),
    }
}

/// The name and text of each file that `OpSource` holds.
pub(crate) fn sources(binary: &Binary) -> Vec<(String, String)> {
    let mut sources: Vec<(String, String)> = Vec::new();
    for inst in binary.instructions().take_while(|inst| inst.op() != Op::Function) {
        match (inst.op(), sources.last_mut()) {
            (Op::Source, _) if inst.operands.len() > 3 => {
                let name = binary.definition(inst.arg(2)).map_or(String::new(), |name| string(name.operands));
                let text = string(inst.args_from(3));
                let own =
                    text.split_once(END_OF_PREAMBLE).filter(|_| text.starts_with("// OpModuleProcessed"));
                sources.push((name, own.map_or(&*text, |(_, own)| own).into()));
            }
            (Op::SourceContinued, Some((_, text))) => *text += &string(inst.operands),
            _ => {}
        }
    }
    sources
}
