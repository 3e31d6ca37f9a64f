//! Joins modules, and points each import at the export of its name.
//!
//! The result is for Treepie's reader alone, which takes sections in any order and types declared twice.

use std::collections::{HashMap, HashSet};

use rspirv::grammar::{
    INSTRUCTION_TABLE, LogicalOperand, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind as Kind,
    OperandQuantifier,
};
use spirv::{Decoration, LinkageType, MAGIC_NUMBER, Op};

use super::{Module, string};
use crate::compiler::Logged;

pub fn link(objects: &[Vec<u8>]) -> Logged<Vec<u8>> {
    let modules: Vec<Module> = objects.iter().map(|object| Module::read(object)).collect::<Logged<_>>()?;
    // Each module's ids move up past those of the modules before it.
    let (mut placed, mut bound) = (Vec::new(), 0u32);
    for module in &modules {
        placed.push((module, bound));
        bound = bound.checked_add(module.bound).ok_or("the modules have too many ids")?;
    }
    let replaced = resolve(&placed)?;
    let version = modules.iter().map(|module| module.version).max().unwrap_or_default();
    let mut words = vec![MAGIC_NUMBER, version, 0, bound, 0];
    for (module, base) in placed {
        Copier { base, replaced: &replaced, shapes: Shapes::new(module) }.copy(module, &mut words)?;
    }
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// For each symbol that another module defines, the id of that definition.
fn resolve(placed: &[(&Module, u32)]) -> Logged<HashMap<u32, u32>> {
    let mut symbols = Vec::new();
    for &(module, base) in placed {
        for operands in module.all(Op::Decorate) {
            if let &[id, decoration, ref name @ .., linkage] = operands
                && decoration == Decoration::LinkageAttributes as u32
            {
                symbols.push((string(name), id.saturating_add(base), LinkageType::from_u32(linkage)));
            }
        }
    }
    let mut definitions = HashMap::new();
    for (name, id, linkage) in &symbols {
        let is_second = match linkage {
            Some(LinkageType::Import) => false,
            _ => definitions.entry(name).or_insert(*id) != id,
        };
        if is_second && *linkage == Some(LinkageType::Export) {
            return Err(format!("`{name}` is defined twice"));
        }
    }
    let defined = symbols.iter().filter_map(|(name, id, _)| Some((*id, *definitions.get(name)?)));
    Ok(defined.filter(|(id, definition)| id != definition).collect())
}

struct Copier<'a> {
    base: u32,
    replaced: &'a HashMap<u32, u32>,
    shapes: Shapes,
}

impl Copier<'_> {
    fn copy(&mut self, module: &Module, words: &mut Vec<u32>) -> Logged<()> {
        let mut in_dropped_function = false;
        for (op, operands) in &module.instructions {
            let is_dropped = in_dropped_function || self.drops(*op, operands);
            in_dropped_function =
                (in_dropped_function || is_dropped && *op == Op::Function) && *op != Op::FunctionEnd;
            if is_dropped {
                continue;
            }
            let mut operands = operands.clone();
            for at in self.shapes.ids(*op, &operands) {
                if operands[at] >= module.bound {
                    return Err(format!("Op{op:?} has the id {}, beyond its module's bound", operands[at]));
                }
                let moved = operands[at] + self.base;
                operands[at] = self.replaced.get(&moved).copied().unwrap_or(moved);
            }
            words.push((operands.len() as u32 + 1) << 16 | *op as u32);
            words.extend(operands);
        }
        Ok(())
    }

    /// A replaced symbol goes with all that is said of it. So does debug information, but for its lines.
    fn drops(&self, op: Op, operands: &[u32]) -> bool {
        match (op, operands) {
            (Op::Function | Op::Variable, &[_, id, ..])
            | (Op::Name | Op::Decorate | Op::DecorateId, &[id, ..]) => {
                self.replaced.contains_key(&id.saturating_add(self.base))
            }
            (Op::ExtInst, [_, _, set, ..]) => self.shapes.debug_sets.contains(set),
            _ => false,
        }
    }
}

/// What it takes to tell a module's ids from its literals.
struct Shapes {
    grammar: HashMap<Op, &'static [LogicalOperand]>,
    debug_sets: HashSet<u32>,
    /// The 64-bit integer types, and the values met so far that have one.
    wide: HashSet<u32>,
}

impl Shapes {
    fn new(module: &Module) -> Self {
        let is_debug = |name: String| {
            name.starts_with("NonSemantic.") || name.contains("DebugInfo") || name == "SPIRV.debug"
        };
        let sets = module.all(Op::ExtInstImport).filter_map(<[u32]>::split_first);
        let wide = module.all(Op::TypeInt).filter(|operands| operands.get(1) == Some(&u64::BITS));
        Self {
            grammar: INSTRUCTION_TABLE.iter().map(|row| (row.opcode, row.operands)).collect(),
            debug_sets: sets.filter(|(_, name)| is_debug(string(name))).map(|(&id, _)| id).collect(),
            wide: wide.map(|operands| operands[0]).collect(),
        }
    }

    fn of(&self, op: Option<Op>) -> &'static [LogicalOperand] {
        op.and_then(|op| self.grammar.get(&op)).copied().unwrap_or_default()
    }

    /// The positions of an instruction's ids.
    fn ids(&mut self, op: Op, words: &[u32]) -> Vec<usize> {
        let mut expected = self.of(Some(op));
        if let ([LogicalOperand { kind: Kind::IdResultType, .. }, ..], [ty, id, ..]) = (expected, words)
            && self.wide.contains(ty)
        {
            self.wide.insert(*id);
        }
        let (mut ids, mut at) = (Vec::new(), 0);
        while let (Some((operand, later)), Some(&word)) = (expected.split_first(), words.get(at)) {
            if operand.quantifier != OperandQuantifier::ZeroOrMore {
                expected = later;
            }
            // How many words it takes, and which of them are ids.
            let (length, own) = match operand.kind {
                Kind::IdResultType
                | Kind::IdResult
                | Kind::IdRef
                | Kind::IdScope
                | Kind::IdMemorySemantics => (1, 0..1),
                Kind::PairIdRefIdRef => (2, 0..2),
                Kind::PairIdRefLiteralInteger => (2, 0..1),
                Kind::PairLiteralIntegerIdRef if self.wide.contains(&words[0]) => (3, 2..3),
                Kind::PairLiteralIntegerIdRef => (2, 1..2),
                Kind::LiteralString => {
                    (1 + words[at..].iter().take_while(|word| !word.to_le_bytes().contains(&0)).count(), 0..0)
                }
                Kind::LiteralExtInstInteger => {
                    expected =
                        OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(word).map_or(&[], |row| row.operands);
                    (1, 0..0)
                }
                Kind::LiteralSpecConstantOpInteger => {
                    // Its type and its result have come already.
                    expected = self.of(Op::from_u32(word)).get(2..).unwrap_or_default();
                    (1, 0..0)
                }
                // The parameters of these enumerants are ids, and those of the others literals.
                Kind::ImageOperands => (words.len(), 1..words.len()),
                Kind::Decoration | Kind::ExecutionMode
                    if matches!(op, Op::DecorateId | Op::ExecutionModeId) =>
                {
                    (words.len(), 1..words.len())
                }
                _ => (1, 0..0),
            };
            ids.extend(own.map(|word| at + word).filter(|&position| position < words.len()));
            at += length;
        }
        ids
    }
}

#[cfg(test)]
mod tests {
    use treepie::{Language, Options, Source, Target};

    use super::*;

    const PRELUDE: &str = r#"
        OpCapability Addresses OpCapability Linkage OpCapability Kernel OpCapability Int64
        %std = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical64 OpenCL
        %void = OpTypeVoid  %int = OpTypeInt 32 0  %long = OpTypeInt 64 0  %pair = OpTypeVector %int 2
        %pointer = OpTypePointer CrossWorkgroup %int  %getter = OpTypeFunction %int %pointer
        %0 = OpConstant %long 0"#;

    const CALLER: &str = r#"
        OpEntryPoint Kernel %k "k"
        OpDecorate %second LinkageAttributes "second" Import
        OpDecorate %bias LinkageAttributes "bias" Import
        %bias = OpVariable %pointer CrossWorkgroup
        %kernel = OpTypeFunction %void %pointer
        %second = OpFunction %int None %getter  %unused = OpFunctionParameter %pointer OpFunctionEnd
        %k = OpFunction %void None %kernel  %data = OpFunctionParameter %pointer  %entry = OpLabel
        %x = OpFunctionCall %int %second %data  %y = OpLoad %int %bias Aligned 4  %sum = OpIAdd %int %x %y
        OpStore %data %sum OpReturn OpFunctionEnd"#;

    /// The literals of `vloadn` and of a 64-bit switch stand among ids.
    const LIBRARY: &str = r#"
        OpDecorate %second LinkageAttributes "second" Export
        OpDecorate %bias LinkageAttributes "bias" Export
        %100 = OpConstant %int 100  %bias = OpVariable %pointer CrossWorkgroup %100
        %second = OpFunction %int None %getter  %data = OpFunctionParameter %pointer  %entry = OpLabel
        %both = OpExtInst %pair %std vloadn %0 %data 2
        %first = OpCompositeExtract %int %both 0  %wide = OpUConvert %long %first
        OpSwitch %wide %other 5 %five
        %five = OpLabel  %x = OpCompositeExtract %int %both 1 OpReturnValue %x
        %other = OpLabel OpReturnValue %first OpFunctionEnd"#;

    fn linked(parts: &[&str]) -> Logged<Vec<u8>> {
        let assemble = |part| treepie_spirv::assemble(&format!("{PRELUDE}{part}")).unwrap();
        link(&Vec::from_iter(parts.iter().map(assemble)))
    }

    #[test]
    fn functions_and_variables_are_found_in_either_order() {
        for parts in [[CALLER, LIBRARY], [LIBRARY, CALLER]] {
            let (module, mut data) = (linked(&parts).unwrap(), [5u32, 7]);
            let source = Source::new("linked", Language::SpirV, &module);
            let program = treepie::compile(&source, &Options::new(Target::Ir)).unwrap();
            program.launch("k", &[1]).buffer(&mut data).run().unwrap();
            assert_eq!(data, [107, 7]);
        }
    }

    #[test]
    fn a_second_definition_and_a_damaged_module_are_refused() {
        assert_eq!(linked(&[LIBRARY, LIBRARY]).unwrap_err(), "`second` is defined twice");
        let whole = linked(&[LIBRARY]).unwrap();
        assert!(link(&[whole[..24].to_vec()]).unwrap_err().contains("wrong length"));
    }
}
