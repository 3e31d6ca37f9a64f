//! Xe2's own rules for the machine IR. `docs/machine-ir.md` lists them.

use treepie_codegen::{Constraint, File, Inst, Op, Operand, Program};
use treepie_ir::MatrixTile;
use treepie_xe_isa::{GRF_BYTES, Opcode, Type};

use super::{GRF_DWORDS, Kind, Xe};

pub(super) fn validate(program: &Program<Xe>, inst: &Inst<Xe>, report: &mut dyn FnMut(String)) {
    let mut rules = Rules { report };
    rules.require(inst.operands().all(|operand| !is_flag(operand) || operand.len() == 1), "a flag is scalar");
    let Op::Machine(op) = &inst.op else { return };
    let (count, extra) = (op.kind.source_count(), usize::from(op.predicated));
    let most_results = if op.kind == Kind::EndOfThread { 0 } else { 2 };
    if !(count + extra..=count + 2 * extra).contains(&inst.sources.len()) {
        return rules.require(false, "the number of sources does not match the opcode");
    }
    if !(most_results.min(1)..=most_results).contains(&inst.results.len()) {
        return rules.require(false, "the results are a destination and at most one flag");
    }
    let (sources, predicate) = inst.sources.split_at(count);
    rules.modifiers(op, inst, sources);
    rules.predication(op, inst, predicate);
    if op.kind.is_typed() {
        rules.elements(op, inst, sources);
    }
    if let Kind::Unpack(byte) = op.kind {
        let whole = (Some(File::Uniform), GRF_DWORDS as usize, GRF_DWORDS as u8);
        let source = &sources[0];
        let reads_one = (source.file(), source.len(), source.align) == whole;
        rules.require(
            reads_one && op.types[1].bytes() <= 2,
            "an unpack reads bytes or words of one whole uniform register",
        );
        let end = u32::from(byte) + program.lanes.unwrap_or(16) * op.types[1].bytes();
        rules.require(end <= GRF_BYTES, "an unpack stays inside its register");
    }
    if let Kind::Insert(_) = op.kind {
        let whole = (sources[1].file(), sources[1].constraint);
        rules.require(
            whole == (Some(File::Lane), Constraint::Tied(0)),
            "an insert is into a tied per-lane dword",
        );
    }
    let is_single = op.used_types().iter().all(|&ty| ty == Type::F);
    rules.require(op.accumulated.is_empty() || is_single, "the accumulator holds only single floats");
    if op.pairs.is_some() {
        let is_plain = matches!(op.kind, Kind::Alu(_)) && !op.predicated && inst.results.len() == 1;
        let is_short = op.used_types().iter().all(|ty| ty.bytes() == 2);
        rules.require(
            is_plain && is_short && inst.results[0].file() == Some(File::Lane),
            "an operation on pairs has 16-bit types, a per-lane result and no flag",
        );
    }
    if let Kind::Dpas(_) = op.kind {
        let block = |operand: &Operand| (operand.file(), operand.len() as u32);
        let tile = |lanes: u32| MatrixTile::DWORDS.map(|dwords| (Some(File::Lane), dwords / lanes));
        let fits =
            |lanes| program.lanes.is_none_or(|own| own == lanes) && sources.iter().map(block).eq(tile(lanes));
        rules.require(
            MatrixTile::LANES.into_iter().any(fits) && sources[2].constraint == Constraint::Tied(0),
            "`dpas` takes whole tiles in per-lane registers, and its sum is tied to its result",
        );
    }
    if let Kind::Scan(scan) = op.kind {
        let work = inst
            .results
            .get(1)
            .map(|work| (work.file(), work.len() as u32, work.align.into(), work.constraint));
        let whole = (Some(File::Uniform), scan.work_dwords(), GRF_DWORDS, Constraint::Early);
        rules.require(
            work == Some(whole),
            "a scan works in early uniform registers that span the dispatch width",
        );
    }
    if program.registers.is_some() {
        rules.widths(op, inst, program.lanes);
    }
}

fn is_flag(operand: &Operand) -> bool {
    operand.file().is_some_and(File::is_flag)
}

struct Rules<'a> {
    report: &'a mut dyn FnMut(String),
}

impl Rules<'_> {
    fn require(&mut self, holds: bool, rule: &str) {
        if !holds {
            (self.report)(rule.into());
        }
    }

    fn modifiers(&mut self, op: &Xe, inst: &Inst<Xe>, sources: &[Operand]) {
        let opcode = op.kind.opcode();
        let allows = |entry: fn(Opcode) -> bool| opcode.is_some_and(entry);
        self.require(
            op.condition.is_none() || allows(Opcode::takes_condition),
            "the opcode takes no condition",
        );
        self.require(!op.saturate || allows(Opcode::takes_saturate), "the opcode does not saturate");
        let modified = sources.iter().any(Operand::has_modifier);
        self.require(
            !modified || allows(Opcode::takes_source_modifiers),
            "the opcode takes no source modifier",
        );
        self.require(
            !allows(Opcode::is_bitwise) || sources.iter().all(|s| !s.abs),
            "a bitwise opcode takes no absolute value",
        );

        let flag = inst.results.get(1).filter(|_| !matches!(op.kind, Kind::Scan(_)));
        let writes_flag = op.condition.is_some() && !matches!(opcode, Some(Opcode::Sel | Opcode::Csel));
        self.require(!writes_flag || flag.is_some_and(is_flag), "a condition writes a flag");
        self.require(writes_flag || flag.is_none(), "only a condition writes a second result");
        let Some(flag) = flag.filter(|flag| is_flag(flag)) else { return };
        // One value for all lanes is written to every bit, whichever lanes are active.
        let broadcasts = matches!(opcode, Some(Opcode::Cmp | Opcode::Mov)) && inst.results[0].is_null();
        self.require(
            flag.file() != Some(File::UniformFlag) || broadcasts,
            "a flag broadcast is a compare or move with no destination",
        );
        self.require(
            flag.file() == Some(File::UniformFlag) || inst.results[0].file() != Some(File::Uniform),
            "a flag broadcast goes into a uniform flag",
        );
    }

    fn predication(&mut self, op: &Xe, inst: &Inst<Xe>, predicate: &[Operand]) {
        if op.kind == Kind::Alu(Opcode::Sel) {
            self.require(
                op.predicated != op.condition.is_some(),
                "`sel` selects by a flag or else by a condition",
            );
        }
        self.require(predicate.first().is_none_or(is_flag), "a predicate is a flag");
        if let Some(default) = predicate.get(1) {
            let at = usize::from(inst.results.first().is_none_or(Operand::is_null));
            let same_file = inst.results.get(at).is_some_and(|result| result.file() == default.file());
            self.require(
                same_file && default.constraint == Constraint::Tied(at as u8),
                "what disabled lanes get is tied to the destination and in its file, or with none, the flag result's",
            );
        }
    }

    fn elements(&mut self, op: &Xe, inst: &Inst<Xe>, sources: &[Operand]) {
        let dst = &inst.results[0];
        let is_logic = op.kind.opcode().is_some_and(Opcode::is_bitwise) || op.kind == Kind::Alu(Opcode::Mov);
        let has_flags = is_flag(dst) || sources.iter().any(is_flag);
        let whole_masks = is_logic && op.logical_width(inst, 16) == 1;
        self.require(
            !has_flags || whole_masks,
            "booleans live only in flags, which only logic on whole masks reads as data",
        );

        let dwords = |ty: Type| ty.bytes().div_ceil(4) as usize;
        let widest = op.used_types().iter().copied().map(dwords).max().unwrap_or(1);
        // A destination is as wide as the widest element that the instruction computes on.
        let expected = std::iter::once((dst, widest))
            .chain(sources.iter().zip(op.types[1..].iter().copied().map(dwords)));
        for (operand, dwords) in
            expected.take(if matches!(op.kind, Kind::Unpack(_)) { 1 } else { usize::MAX })
        {
            let fits = match operand.file() {
                Some(File::Uniform) => operand.len() == dwords && usize::from(operand.align) >= dwords,
                Some(File::Lane) => operand.len() == 1 && dwords == 1,
                Some(file) => operand.len() == 1 && !file.is_slot(),
                None => true,
            };
            self.require(fits, "an operand's width does not match its type");
        }

        let is_uniform = inst.results.iter().filter_map(Operand::file).all(File::is_uniform);
        let varies = |source: &Operand| matches!(source.file(), Some(File::Lane | File::Wide));
        let read_as_lanes = sources.iter().skip(usize::from(op.kind == Kind::Shuffle));
        self.require(
            !is_uniform || !read_as_lanes.into_iter().any(varies),
            "a uniform instruction has uniform sources",
        );
    }

    fn widths(&mut self, op: &Xe, inst: &Inst<Xe>, lanes: Option<u32>) {
        let Some(lanes @ (16 | 32)) = lanes else {
            return self.require(false, "the logical SIMD width is 16 or 32");
        };
        let (logical, widest) = (op.logical_width(inst, lanes), op.widest(inst));
        let legal = |width: u32| match op.kind {
            Kind::Access(_) => width == logical,
            _ => width.is_power_of_two() && width <= logical.min(widest) && width >= logical.min(8),
        };
        self.require(
            op.width.is_some_and(|width| legal(width.into())),
            "the physical SIMD width is not legal",
        );
    }
}
