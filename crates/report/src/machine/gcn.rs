//! AMD's code in the common form.

use std::rc::Rc;

use smallvec::SmallVec;
use treepie_gcn_isa::check::{RegisterSet, target_of};
use treepie_gcn_isa::{self as isa, Chip, CodeObject, Encoding, Field, Flags, Function, Instruction};
use treepie_gcn_isa::{Op, Operand, Slot, Unit, WAVE, register};
use treepie_launch::LineTable;

use super::{Code, Exit, Figures, Operation, Part, gcn_meaning};
use crate::debug_lines::DebugLines;
use crate::model::{Class, Spill};
use crate::occupancy::Core;

const LANE_BYTES: u32 = 4;
/// A SIMD unit's scalar registers, and the blocks in which its waves get them.
const SCALAR_REGISTERS: u32 = 800;
const SCALAR_BLOCK: u32 = 16;
const SHARED_BLOCK_BYTES: u32 = 512;
const BARRIERS: u32 = 16;
/// The work-item's ids, and the most that the dispatcher puts into scalar registers.
const PRELOADED: [u16; 2] = [3, 21];

struct Object<'a> {
    object: &'a CodeObject,
    /// For each function.
    lines: Vec<LineTable>,
    debug: DebugLines,
}

pub fn decode(program: &treepie::Program, assembly: Option<(&str, &str)>) -> Result<Vec<Code>, String> {
    let (object, rows) = match assembly {
        Some((_, text)) => isa::assemble_with_lines(text).map_err(|error| error.to_string())?,
        None => (CodeObject::read(program.binary()).map_err(|error| error.to_string())?, Vec::new()),
    };
    let lines = object.functions.iter().enumerate().map(|(index, function)| match assembly {
        Some((file, _)) => {
            let own = rows.iter().filter(|row| row[0] == index);
            super::own_lines(file, own.map(|&[_, offset, line]| (offset as u32, line as u32)))
        }
        None => function.kernel.as_ref().map(|kernel| kernel.lines.clone()).unwrap_or_default(),
    });
    let this = Object { object: &object, lines: lines.collect(), debug: DebugLines::read(program.binary()) };
    let shown = object.functions.iter().enumerate().filter_map(|(index, function)| match &function.kernel {
        Some(kernel) => Some((index, Some(program.kernel(&kernel.signature.name).ok()?))),
        None => program.kernels().is_empty().then_some((index, None)),
    });
    shown.map(|(index, kernel)| this.code(index, kernel)).collect()
}

impl Object<'_> {
    /// A plain function has no `figures` but those that its instructions give.
    fn code(&self, index: usize, figures: Option<&treepie::Kernel>) -> Result<Code, String> {
        let (functions, chip) = (&self.object.functions, self.object.chip);
        let (mut operations, mut reached, mut next) = (Vec::new(), vec![index], 0);
        while let Some(&caller) = reached.get(next) {
            self.append(&mut operations, caller, (next > 0).then(|| functions[caller].name.as_str().into()))?;
            for relocation in &functions[caller].relocations {
                let callee = functions.iter().position(|function| function.name == relocation.symbol);
                reached.extend(callee.filter(|callee| !reached.contains(callee)));
            }
            next += 1;
        }
        let (function, kernel) = (&functions[index], functions[index].kernel.as_ref());
        let used = |file: std::ops::Range<u16>| {
            let touched =
                operations.iter().flat_map(|it| it.reads.iter().chain(&it.writes)).map(|part| part.register);
            touched
                .filter(|register| file.contains(register))
                .max()
                .map_or(0, |last| u32::from(last - file.start) + 1)
        };
        let figures = figures.map(Figures::from).unwrap_or_else(|| Figures {
            name: function.name.clone(),
            simd: WAVE as u32,
            registers: used(0..Part::FIRST_SCALAR),
            instructions: operations.iter().filter(|operation| operation.function.is_none()).count() as u32,
            code_bytes: function.code.len() as u32,
            max_local_size: chip.max_group_items,
            ..Figures::default()
        });
        let scalars =
            kernel.map_or_else(|| used(Part::FIRST_SCALAR..u16::MAX), |kernel| kernel.scalar_registers);
        let [vectors_at_start, scalars_at_start] =
            if kernel.is_some() { PRELOADED } else { [Part::FIRST_SCALAR, register::NUMBERED.into()] };
        let preloaded =
            (0..vectors_at_start).chain(Part::FIRST_SCALAR..Part::FIRST_SCALAR + scalars_at_start);
        Ok(Code {
            preloaded: preloaded.map(Part::whole).collect(),
            core: core(chip, figures.registers, scalars),
            widths: &[WAVE as u32],
            register_bytes: LANE_BYTES * WAVE as u32,
            scalar_registers: Some(scalars),
            required_simd: None,
            asked_simd: None,
            variable_bytes: figures.private_bytes.saturating_sub(figures.spill_bytes),
            figures,
            operations,
        })
    }

    fn append(
        &self,
        operations: &mut Vec<Operation>,
        index: usize,
        name: Option<Rc<str>>,
    ) -> Result<(), String> {
        let function = &self.object.functions[index];
        let mut bytes = function.code.clone();
        // A far jump within the function needs its distance.
        function
            .relocations
            .iter()
            .filter(|it| it.symbol == function.name)
            .for_each(|it| it.apply(&mut bytes, 0, 0));
        let code = isa::decode(&bytes).map_err(|error| format!("`{}`: {error}", function.name))?;
        let (first, place) = (operations.len(), super::places(&self.lines[index]));
        for (at, placed) in code.iter().enumerate() {
            let (instruction, op, offset) =
                (&placed.instruction, placed.instruction.op, placed.offset as u32);
            let position = |target| code.binary_search_by_key(&target, |placed| placed.offset as i64).ok();
            let target = target_of(&code[..=at]).and_then(position);
            let relocation = function.relocations.iter().find(|it| it.offset == u64::from(offset) + 4);
            let symbol =
                target.map(|at| format!("L{}", code[at].offset)).or(relocation.map(|it| it.symbol.clone()));
            operations.push(Operation {
                function: name.clone(),
                offset,
                text: instruction.text_with(symbol.as_deref()).unwrap_or_default(),
                meaning: gcn_meaning::meaning(instruction, class(instruction)),
                class: class(instruction),
                place: place(offset).or_else(|| self.debug.find(&function.name, offset)).unwrap_or_default(),
                exit: match (target, op.has(Flags::ENDS_BLOCK)) {
                    (Some(target), true) => Exit::Always(first + target),
                    (Some(target), false) => Exit::Either(first + target),
                    (None, true) => Exit::End,
                    (None, false) => Exit::Next,
                },
                may_diverge: narrows_exec(instruction),
                is_full_width: !matches!(op.unit(), Unit::Scalar | Unit::ScalarMemory),
                spill: spill(instruction, function),
                reads: parts(instruction.reads()),
                writes: parts(instruction.writes()),
                guard: None,
            });
        }
        Ok(())
    }
}

fn core(chip: &Chip, vectors: u32, scalars: u32) -> Core {
    let fit = |all: u32, each: u32, block| {
        (all / each.clamp(1, all).next_multiple_of(block)).min(chip.max_waves_per_simd)
    };
    Core {
        words: ["a compute unit", "wave", "a SIMD unit"],
        units: chip.simds_per_group,
        most: chip.max_waves_per_simd,
        by_registers: fit(chip.vector_registers, vectors, chip.vector_block),
        by_scalar_registers: fit(SCALAR_REGISTERS, scalars, SCALAR_BLOCK),
        shared_bytes: chip.shared_bytes,
        granted_shared_bytes: |asked| asked.checked_next_multiple_of(SHARED_BLOCK_BYTES).unwrap_or(asked),
        barriers: BARRIERS,
    }
}

/// Without `exec`, `vcc` and the other registers that have names.
fn parts<A: smallvec::Array<Item = Part>>(registers: RegisterSet) -> SmallVec<A> {
    let number = |operand| match operand {
        Operand::Vector(number) => Some(u16::from(number)),
        Operand::Scalar(number) if number < register::NUMBERED => {
            Some(Part::FIRST_SCALAR + u16::from(number))
        }
        _ => None,
    };
    registers.iter().filter_map(number).map(Part::whole).collect()
}

/// Lanes part where `exec` loses some of them. The branch after that only skips code which no lane wants.
fn narrows_exec(instruction: &Instruction) -> bool {
    let writes_exec = instruction.op.has(Flags::WRITES_EXEC) || instruction.results[0] == Operand::EXEC;
    writes_exec && ["s_and", "v_cmpx"].iter().any(|start| instruction.op.info().name.starts_with(start))
}

pub fn class(instruction: &Instruction) -> Class {
    const MATH: [&str; 7] = ["v_rcp", "v_rsq", "v_sqrt", "v_exp", "v_log", "v_sin", "v_cos"];
    let (op, info) = (instruction.op, instruction.op.info());
    let starts = |starts: &[&str]| starts.iter().any(|start| info.name.starts_with(start));
    match op.unit() {
        Unit::VectorMemory if info.format == isa::Format::Cache => Class::Wait,
        // Compute kernels use buffer instructions for private memory alone.
        Unit::VectorMemory if matches!(instruction.encoding, Encoding::Scratch | Encoding::Buffer) => {
            Class::PrivateMemory
        }
        Unit::VectorMemory | Unit::ScalarMemory => Class::GlobalMemory,
        Unit::Shared if starts(&["ds_swizzle", "ds_permute", "ds_bpermute"]) => Class::Move,
        Unit::Shared => Class::SharedMemory,
        Unit::Scalar if op.has(Flags::BRANCHES | Flags::ENDS_BLOCK) || starts(&["s_swappc", "s_call"]) => {
            Class::Branch
        }
        Unit::Scalar if info.format == isa::Format::Sopp => Class::Wait,
        Unit::Scalar => Class::Scalar,
        Unit::Vector if starts(&["v_mov", "v_read", "v_writelane", "v_swap"]) => Class::Move,
        Unit::Vector if starts(&["v_cvt"]) => Class::Convert,
        Unit::Vector if starts(&MATH) => Class::Math,
        Unit::Vector if op != Op::v_cndmask_b32 && info.sources.iter().any(|ty| ty.is_float()) => {
            Class::Float
        }
        Unit::Vector => Class::Integer,
    }
}

/// A spill has a fixed address. So may an access to a variable, which the binary does not tell apart.
fn spill(instruction: &Instruction, function: &Function) -> Option<Spill> {
    let kernel = function.kernel.as_ref()?;
    let has_address =
        instruction.is_set(Field::Offen) || matches!(instruction[Slot::ADDRESS], Operand::Vector(_));
    let is_spill = kernel.vector_spills > 0 && class(instruction) == Class::PrivateMemory && !has_address;
    match instruction.op {
        Op::v_writelane_b32 if kernel.scalar_spills > 0 => Some(Spill::Store),
        Op::v_readlane_b32 if kernel.scalar_spills > 0 => Some(Spill::Reload),
        op => is_spill.then_some(if op.has(Flags::STORES) { Spill::Store } else { Spill::Reload }),
    }
}
