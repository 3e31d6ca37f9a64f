//! What a gfx900 instruction does, in one line.

use treepie_gcn_isa::{Encoding, Field, Flags, Format, Instruction, Op, Operand, Slot, Unit};

use crate::model::Class;

/// Each line has the stems that it is for, a colon and their meaning. A stem is a mnemonic less its unit, its types
/// and its variants. One that starts or ends with `*` stands for many. The first that fits counts.
const MEANINGS: &str = include_str!("gcn_meanings.txt");
const VARIANTS: [&str; 6] = ["pk", "rtn", "legacy", "x2", "d16", "co"];

pub fn meaning(instruction: &Instruction, class: Class) -> String {
    let op = instruction.op;
    let words = || op.info().name.split('_');
    let types = Vec::from_iter(words().filter(|word| is_type(word)));
    let mut action = action(op).unwrap_or(op.info().name).to_owned();
    if op.has(Flags::CONDITIONAL) {
        action += &format!(" by `{}`", op.conditions()[instruction.get(Field::Condition) as usize]);
    }
    if instruction.results[0] == Operand::EXEC {
        action += ", to choose the active lanes";
    }
    let types = match types[..] {
        [] => String::new(),
        [only] if op.format() == Format::Vop3p && !op.has(Flags::MIXED) => format!("pairs of {only}, "),
        [only] => format!("{only}, "),
        [to, .., from] => format!("{from} to {to}, "),
    };
    let space = match class {
        Class::SharedMemory => "shared memory",
        Class::PrivateMemory => "private memory",
        _ if instruction.encoding == Encoding::Flat => "any memory",
        _ => "global memory",
    };
    let data = instruction.type_of(Slot::Result(0)).or(instruction.type_of(Slot::DATA));
    let bytes = data.map_or(0, |ty| 4 * ty.registers());
    let action = action.replace("BYTES", &format!("{bytes} bytes")).replace("MEMORY", space);
    let variant = match instruction.encoding {
        Encoding::Dpp => ", with a source from another lane",
        Encoding::Sdwa => ", on parts of registers",
        _ => "",
    };
    match op.unit() {
        _ if matches!(class, Class::Branch | Class::Wait) => action,
        Unit::Scalar | Unit::ScalarMemory => format!("{action} ({types}once for the wave)"),
        _ => format!("{action} ({types}each active lane){variant}"),
    }
}

fn is_type(word: &str) -> bool {
    word.strip_prefix(['b', 'i', 'u', 'f']).is_some_and(|bits| bits.parse::<u8>().is_ok())
}

fn action(op: Op) -> Option<&'static str> {
    static ACTIONS: std::sync::LazyLock<Vec<Option<&str>>> =
        std::sync::LazyLock::new(|| Op::all().map(look_up).collect());
    ACTIONS[op as usize]
}

fn look_up(op: Op) -> Option<&'static str> {
    let name = op.info().name;
    let words = name.split('_').filter(|word| !is_type(word) && !VARIANTS.contains(word));
    let stem = Vec::from_iter(words.filter(|word| !["s", "v"].contains(word))).join("_");
    let fits = |pattern: &str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => stem.ends_with(end),
        (_, Some(start)) => stem.starts_with(start),
        _ => stem == pattern,
    };
    let mut rows = MEANINGS.lines().filter_map(|line| line.split_once(": "));
    rows.find(|(patterns, _)| patterns.split(' ').any(fits)).map(|(_, meaning)| meaning)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_has_a_line_in_the_table_of_meanings() {
        assert_eq!(Vec::from_iter(Op::all().filter(|&op| action(op).is_none())), []);
    }

    #[test]
    fn a_meaning_has_the_types_and_the_amount() {
        let of = |op, encoding| {
            let instruction = Instruction::new(op, encoding, &[], &[]);
            meaning(&instruction, crate::machine::gcn::class(&instruction))
        };
        assert_eq!(of(Op::v_cvt_f32_i32, Encoding::Native), "Converts (i32 to f32, each active lane)");
        assert_eq!(
            of(Op::store_dwordx2, Encoding::Global),
            "Stores 8 bytes to global memory (each active lane)"
        );
        assert_eq!(of(Op::s_lshl_b32, Encoding::Native), "Shifts left (b32, once for the wave)");
    }
}
