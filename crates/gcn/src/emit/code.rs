//! Machine code with labels, and its translation to bytes.

use treepie_gcn_isa::object::{Relocation, RelocationKind};
use treepie_gcn_isa::{Encoding, Flags, Instruction, Op, Operand, Unit};
use treepie_ir::{Location, Module, Space};
use treepie_launch::LineTable;

use crate::Error;
use crate::container::segment_symbol;

/// What an instruction's distance or literal stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    None,
    /// The block that a branch goes to.
    Block(usize),
    /// A half of the distance from the literal to a byte of a segment.
    Segment(Space, RelocationKind, i64),
}

#[derive(Clone, Copy)]
pub struct Line {
    pub instruction: Instruction,
    pub link: Link,
    pub location: Location,
}

pub struct Code {
    pub blocks: Vec<Vec<Line>>,
    /// A pair of scalar registers that holds nothing at a branch.
    pub temporary: Operand,
}

#[derive(Default)]
pub struct Assembled {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub instructions: u32,
    pub lines: LineTable,
}

/// The bytes of a jump through `s_setpc_b64`.
const FAR_JUMP_BYTES: usize = 24;

/// The branch that is taken when this one is not.
fn opposite(branch: Op) -> Option<Op> {
    let pairs = [[Op::s_cbranch_scc0, Op::s_cbranch_scc1], [Op::s_cbranch_execz, Op::s_cbranch_execnz]];
    pairs
        .into_iter()
        .find(|pair| pair.contains(&branch))
        .map(|[first, second]| if branch == first { second } else { first })
}

impl Code {
    pub fn assemble(&self, module: &Module) -> Result<Assembled, Error> {
        let lines = self.blocks.iter().map(Vec::len).sum();
        let mut is_far = vec![false; lines];
        loop {
            if let Some(assembled) = self.attempt(module, &mut is_far)? {
                return Ok(assembled);
            }
        }
    }

    /// Gives nothing if some branch does not reach, and marks those as far.
    fn attempt(&self, module: &Module, is_far: &mut [bool]) -> Result<Option<Assembled>, Error> {
        let mut out = Assembled::default();
        let (mut starts, mut branches, mut index) = (Vec::new(), Vec::new(), 0);
        for block in &self.blocks {
            starts.push(out.bytes.len());
            for &Line { instruction, link, location } in block {
                let (file, line) = module.place(location).map_or((0, 0), |place| (place.file, place.line));
                out.lines.note(out.bytes.len() as u32, file, line);
                match link {
                    Link::Block(_) if is_far[index] => {
                        self.far_jump(instruction.op).try_for_each(|part| out.push(&part))?
                    }
                    _ => out.push(&instruction)?,
                }
                match link {
                    Link::None => {}
                    Link::Block(target) => branches.push((index, out.bytes.len(), target)),
                    Link::Segment(space, kind, addend) => {
                        let offset = out.bytes.len() as u64 - 4;
                        out.relocations.push(Relocation {
                            offset,
                            kind,
                            symbol: segment_symbol(space).into(),
                            addend,
                        });
                    }
                }
                index += 1;
            }
        }
        if !out.lines.rows.is_empty() {
            out.lines.files.clone_from(&module.files);
        }
        let mut all_reach = true;
        for (index, end, target) in branches {
            let distance = |from: usize| starts[target] as i64 - from as i64;
            if is_far[index] {
                let counter = end - FAR_JUMP_BYTES + 4;
                let bytes = distance(counter).to_le_bytes();
                out.bytes[counter + 4..][..4].copy_from_slice(&bytes[..4]);
                out.bytes[counter + 12..][..4].copy_from_slice(&bytes[4..]);
            } else if let Ok(words) = i16::try_from(distance(end) / 4) {
                out.bytes[end - 4..][..2].copy_from_slice(&words.to_le_bytes());
            } else {
                (is_far[index], all_reach) = (true, false);
            }
        }
        Ok(all_reach.then_some(out))
    }

    fn far_jump(&self, branch: Op) -> impl Iterator<Item = Instruction> {
        // Any value that no inline constant has, until the distance is known.
        let (pair, distance) = (self.temporary, Operand::Literal(u32::MAX / 2));
        let scalar = |op, results: &[Operand], sources: &[Operand]| {
            Instruction::new(op, Encoding::Native, results, sources)
        };
        let skip = opposite(branch).map(|opposite| Instruction::control(opposite, FAR_JUMP_BYTES as i32 / 4));
        skip.into_iter().chain([
            scalar(Op::s_getpc_b64, &[pair], &[]),
            scalar(Op::s_add_u32, &[pair], &[pair, distance]),
            scalar(Op::s_addc_u32, &[pair.offset(1)], &[pair.offset(1), distance]),
            scalar(Op::s_setpc_b64, &[], &[pair]),
        ])
    }

    /// Drops branches to the next instruction, and skips over so little that running it with no lane is cheaper.
    pub fn drop_needless_branches(&mut self) {
        const MOST_RUN_IDLE: usize = 8;
        let is_harmless = |line: &Line| {
            let op = line.instruction.op;
            let acts_without_lanes = op.has(Flags::BRANCHES | Flags::SCALAR_RESULT) || op == Op::s_barrier;
            !acts_without_lanes && !matches!(op.unit(), Unit::ScalarMemory | Unit::VectorMemory)
        };
        for block in (0..self.blocks.len()).rev() {
            for at in (0..self.blocks[block].len()).rev() {
                let Line { instruction, link: Link::Block(target), .. } = self.blocks[block][at] else {
                    continue;
                };
                let Some(later) = self.blocks.get(block + 1..target) else { continue };
                let most = if instruction.op == Op::s_cbranch_execz { MOST_RUN_IDLE } else { 0 };
                let mut between = self.blocks[block][at + 1..].iter().chain(later.iter().flatten());
                if between.by_ref().take(most).all(is_harmless) && between.next().is_none() {
                    self.blocks[block].remove(at);
                }
            }
        }
    }

    /// Drops a restoring of `exec` that the next instruction makes pointless.
    pub fn drop_needless_restores(&mut self) {
        let restores = |line: &Line| {
            line.instruction.op == Op::s_mov_b64 && line.instruction.results[0] == Operand::EXEC
        };
        let mut is_pointless = false;
        for block in self.blocks.iter_mut().rev() {
            for at in (0..block.len()).rev() {
                if is_pointless && restores(&block[at]) {
                    block.remove(at);
                } else {
                    is_pointless = restores(&block[at]) || block[at].instruction.op == Op::s_endpgm;
                }
            }
        }
    }
}

impl Assembled {
    fn push(&mut self, instruction: &Instruction) -> Result<(), Error> {
        self.instructions += 1;
        instruction
            .encode(&mut self.bytes)
            .map_err(|why| Error::Bug(format!("`{instruction}` has no encoding: {why}")))
    }
}
