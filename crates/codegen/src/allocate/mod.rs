//! Register allocation on SSA: a tree scan with repair, after Colombet et al. (2011).
//!
//! One pass over the blocks gives each result a free register. Where a vector finds no room, values in the way are
//! moved. A value that outlives its block has one *home* register, to which it returns at the end of every block, so
//! only phis need code on edges, and the logical and the physical graph can be served together.

mod bank;
mod hints;
mod moves;
mod repair;

use smallvec::SmallVec;
use treepie_ir::Location;

use crate::isolate::insert_before;
use crate::liveness::Deaths;
use crate::{
    Block, Constraint, Counts, File, Inst, Liveness, Machine, Op, Operand, Program, Reg, Value, Values,
};
use bank::{Bank, Window};
use hints::Hints;
use moves::{Move, sequence};

/// `registers` has the size of each bank: at least the peak demand, room for the aligned operands of any one
/// instruction, and in a bank of slots one more for breaking cycles.
pub fn allocate<M: Machine>(program: &mut Program<M>, liveness: &Liveness, registers: Counts) {
    let hints = Hints::new(program);
    let Program { blocks, values, .. } = program;
    let usable = |bank: File| registers[bank].saturating_sub(bank.is_slot().into());
    let mut allocator = Allocator {
        values,
        banks: File::ALL.map(|bank| Bank::new(usable(bank))),
        reg: vec![0; values.count()],
        home: vec![None; values.count()],
        deaths: Deaths::new(values),
        hints,
        registers,
        now: 0,
        position: 0,
        inserted: Vec::new(),
    };
    let mut exit_moves = Vec::with_capacity(blocks.len());
    for (index, block) in blocks.iter_mut().enumerate() {
        exit_moves.push(allocator.block(block, &liveness.live_in[index], &liveness.live_out[index]));
    }
    for (block, moves) in blocks.iter_mut().zip(exit_moves) {
        allocator.finish(block, moves);
    }
    program.registers = Some(registers);
}

struct Allocator<'a, M> {
    values: &'a Values,
    banks: [Bank; File::ALL.len()],
    /// Where each live value is now.
    reg: Vec<Reg>,
    /// Where each value is between blocks; for a phi, also where its sources go.
    home: Vec<Option<Reg>>,
    deaths: Deaths,
    hints: Hints,
    registers: Counts,
    /// The current instruction's position in the program, and in its block.
    now: u32,
    position: usize,
    /// Moves for the current block, each with the position that it precedes.
    inserted: Vec<(usize, Inst<M>)>,
}

impl<M: Machine> Allocator<'_, M> {
    /// Allocates a block, and gives the moves that take its live values home.
    fn block(&mut self, block: &mut Block<M>, live_in: &[Value], live_out: &[Value]) -> Vec<Move> {
        self.deaths.enter(block, live_out, self.values);
        self.banks.iter_mut().for_each(Bank::clear);
        for &value in live_in {
            self.put(value, self.home[value.index()].expect("a definition precedes its uses"));
        }
        let body = block.body();
        self.leaders(&mut block.insts[..body.start]);
        let start = self.now;
        for position in body.clone() {
            (self.position, self.now) = (position, start + position as u32);
            self.instruction(&mut block.insts[position]);
        }
        self.now = start + block.insts.len() as u32;
        let moves = self.exit(&mut block.insts[body.end..], live_out);
        insert_before(&mut block.insts, std::mem::take(&mut self.inserted));
        moves
    }

    /// Places the phis and preloads, which are all defined at once. Those that can have their wish go first.
    fn leaders(&mut self, leaders: &mut [Inst<M>]) {
        let values = self.values;
        for must in [false, true] {
            for result in
                leaders.iter_mut().flat_map(|inst| &mut inst.results).filter(|result| result.reg.is_none())
            {
                let bank = &self.banks[bank_of::<M>(result)];
                let wish = self.hints.wish(result, values, |window| bank.admits(window, |_| false));
                let anywhere = || self.choose(result, false, &[]).expect("the bank holds the demand");
                if let Some(reg) = wish.or_else(|| must.then(anywhere)) {
                    self.define(result, reg);
                }
            }
        }
        for (position, inst) in leaders.iter().enumerate() {
            self.position = position;
            self.release_dead(&inst.results);
        }
    }

    fn instruction(&mut self, inst: &mut Inst<M>) {
        for at in 0..inst.sources.len() {
            let source = &inst.sources[at];
            if source.needs_window() && !self.is_in_place(source) {
                self.repair(inst, bank_of::<M>(source), false);
            }
        }
        if inst.has_free_result()
            && let Some(reg) = self.choose(&inst.results[0], true, &[])
        {
            self.name_sources(inst, &[]);
            self.define(&mut inst.results[0], reg);
            return self.release_dead(&inst.results);
        }
        let mut cramped = SmallVec::<[usize; 2]>::new();
        let places = loop {
            match self.place_results(inst, &cramped) {
                Ok(places) => break places,
                Err(bank) => {
                    assert!(!cramped.contains(&bank), "the bank holds the demand");
                    self.repair(inst, bank, true);
                    cramped.push(bank);
                }
            }
        };
        self.name_sources(inst, &places);
        for (result, reg) in inst.results.iter_mut().zip(places).filter(|(result, _)| !result.is_empty()) {
            self.define(result, reg);
        }
        self.release_dead(&inst.results);
    }

    /// Gives the sources their registers, and frees those that die. `places` has the results' registers.
    #[inline(always)]
    fn name_sources(&mut self, inst: &mut Inst<M>, places: &[Reg]) {
        for source in inst.sources.iter_mut().filter(|source| !source.is_empty()) {
            *source = source.placed(self.reg[self.values.part(source, 0).index()]);
            // A tied source that lives on stays where it is, and the instruction gets a copy.
            if let Constraint::Tied(result) = source.constraint {
                let (from, to) = (source.reg(), places[usize::from(result)]);
                for (part, at) in self.values.parts(source).zip(0..).filter(|_| from != to) {
                    let copy = Move::new(part, to + at, from + at).inst(inst.location);
                    self.inserted.push((self.position, copy));
                }
                *source = source.placed(to);
            }
        }
        self.release_dead(&inst.sources);
    }

    /// Finds registers for the results without moving anything, or else names the bank that has no room.
    /// In the banks that have been `repaired`, the results take the windows that the repair cleared.
    fn place_results(&mut self, inst: &Inst<M>, repaired: &[usize]) -> Result<SmallVec<[Reg; 2]>, usize> {
        let mut places = SmallVec::from_elem(0, inst.results.len());
        let mut taken = SmallVec::<[(usize, Window); 2]>::new();
        // Tied results come first, since no other may take the registers that they inherit.
        for tied_round in [true, false] {
            for (at, result) in inst.results.iter().enumerate().filter(|(_, result)| !result.is_empty()) {
                let tied = inst.tied_source(at).map(|source| &inst.sources[source]);
                if tied.is_some() != tied_round {
                    continue;
                }
                let bank = bank_of::<M>(result);
                let (deaths, position) = (&self.deaths, self.position);
                let inherited =
                    tied.filter(|source| self.values.parts(source).all(|v| deaths.dies_at(v, position)));
                places[at] = if repaired.contains(&bank) {
                    self.hints.cleared(self.values.part(result, 0))
                } else if let Some(source) = inherited.filter(|_| result.constraint != Constraint::Early) {
                    self.reg[self.values.part(source, 0).index()]
                } else {
                    let early = result.constraint == Constraint::Early || tied.is_some();
                    let avoid: SmallVec<[Window; 2]> =
                        taken.iter().filter(|t| t.0 == bank).map(|t| t.1).collect();
                    self.choose(result, !early, &avoid).ok_or(bank)?
                };
                taken.push((bank, Window::of(result, places[at])));
            }
        }
        Ok(places)
    }

    /// The best place for a result among the registers that are free or, if it `replaces`, hold a dying source.
    fn choose(&mut self, result: &Operand, replaces: bool, avoid: &[Window]) -> Option<Reg> {
        let (bank, deaths, position) = (&mut self.banks[bank_of::<M>(result)], &self.deaths, self.position);
        let usable = |bank: &Bank, window: Window| {
            bank.admits(window, |value| replaces && deaths.dies_at(value, position))
                && !avoid.iter().any(|other| other.overlaps(window))
        };
        if let Some(reg) = self.hints.wish(result, self.values, |window| usable(bank, window)) {
            return Some(reg);
        }
        if matches!(result.constraint, Constraint::Fixed(_)) {
            return None;
        }
        // The first part of a vector to be defined claims room for all of it.
        if let Some((vector, offset)) = self.hints.unplaced_vector(self.values.part(result, 0))
            && offset % u32::from(result.align) == 0
        {
            let len = vector.len.max(offset + result.len() as u32);
            if let Some(start) = bank.find(len, vector.align.max(result.align.into()), self.now, true, usable)
            {
                return Some(start + offset);
            }
        }
        let (len, align) = (result.len() as u32, result.align.into());
        bank.find(len, align, self.now, true, usable)
            .or_else(|| bank.find(len, align, self.now, false, usable))
    }

    fn define(&mut self, result: &mut Operand, reg: Reg) {
        *result = result.placed(reg);
        for (value, reg) in self.values.parts(result).zip(reg..) {
            self.put(value, reg);
            self.hints.defined(value, reg, &mut self.banks[M::bank(value.file()) as usize]);
        }
    }

    /// Gives each new live value a home, and lists the moves that take the others back to theirs.
    fn exit(&mut self, trailers: &mut [Inst<M>], live_out: &[Value]) -> Vec<Move> {
        let branch = trailers.last().filter(|inst| matches!(inst.op, Op::Branch)).map(|inst| inst.sources[0]);
        let mut moves = Vec::new();
        self.banks.iter_mut().for_each(Bank::clear);
        let mut new = Vec::new();
        let mut go = |allocator: &mut Self, value: Value, to: Reg| {
            let from = allocator.reg[value.index()];
            if from != to {
                moves.push(Move::new(value, to, from));
            }
            allocator.home[value.index()] = Some(to);
            allocator.banks[M::bank(value.file()) as usize].put(to, value);
        };
        for &value in live_out {
            match self.home[value.index()] {
                Some(home) => go(self, value, home),
                None => new.push(value),
            }
        }
        let mut displaced = Vec::new();
        for value in new {
            let reg = self.reg[value.index()];
            if self.banks[M::bank(value.file()) as usize].occupant(reg).is_none() {
                go(self, value, reg);
            } else {
                displaced.push(value);
            }
        }
        for value in displaced {
            let reg = self.choose(&value.into(), false, &[]).expect("the bank holds the demand");
            go(self, value, reg);
        }
        if let Some(flag) = branch {
            trailers[trailers.len() - 1].sources[0] = self.place_branch_flag(flag, &mut moves);
        }
        for inst in trailers {
            if let (Op::PhiSrc(phi), Some(source)) = (&inst.op, inst.sources[0].as_value()) {
                inst.sources[0] = inst.sources[0].placed(self.reg[source.index()]);
                self.hints.supplied(*phi, self.reg[source.index()]);
            }
        }
        moves
    }

    /// The branch reads its flag after the moves. Any free place will do, and the present one is best.
    fn place_branch_flag(&mut self, flag: Operand, moves: &mut Vec<Move>) -> Operand {
        let (values, bank) = (self.values, &mut self.banks[bank_of::<M>(&flag)]);
        let holds_flag = |bank: &Bank, window: Window| {
            values
                .parts(&flag)
                .zip(window.regs())
                .all(|(part, reg)| bank.occupant(reg).is_none_or(|v| v == part))
        };
        let first = values.part(&flag, 0).index();
        let near = [self.home[first], Some(self.reg[first])].into_iter().flatten();
        let start = (near.chain(0..bank.len()).map(|start| Window::of(&flag, start)))
            .find(|&window| {
                window.start % u32::from(flag.align) == 0 && bank.contains(window) && holds_flag(bank, window)
            })
            .expect("the bank has room for the flag")
            .start;
        for (part, reg) in values.parts(&flag).zip(start..).filter(|&(_, reg)| bank.occupant(reg).is_none()) {
            moves.push(Move::new(part, reg, self.reg[part.index()]));
        }
        flag.placed(start)
    }

    /// Adds the block's phis to its exit moves, now that they all have registers, and emits the lot.
    fn finish(&mut self, block: &mut Block<M>, mut moves: Vec<Move>) {
        let end = block.body().end;
        for inst in &mut block.insts[end..] {
            let Op::PhiSrc(phi) = inst.op else { continue };
            let to = self.hints.first_reg(phi);
            moves.push(Move {
                to: Operand::from(inst.sources[0].as_value().unwrap_or(phi)).placed(to),
                from: inst.sources[0],
            });
            inst.sources[0] = inst.sources[0].placed(to);
        }
        let location = block.insts.last().map_or(Location::default(), |inst| inst.location);
        let code = sequence(moves, self.registers, location);
        block.insts.splice(end..end, code);
    }

    fn is_in_place(&self, source: &Operand) -> bool {
        let start = self.reg[self.values.part(source, 0).index()];
        Window::of(source, start).suits(source)
            && self.values.parts(source).zip(start..).all(|(part, reg)| self.reg[part.index()] == reg)
    }

    #[inline]
    fn put(&mut self, value: Value, reg: Reg) {
        self.reg[value.index()] = reg;
        self.banks[M::bank(value.file()) as usize].put(reg, value);
    }

    #[inline(always)]
    fn release_dead(&mut self, operands: &[Operand]) {
        let dead = self.values.all(operands).filter(|&value| self.deaths.dies_at(value, self.position));
        dead.for_each(|value| self.banks[M::bank(value.file()) as usize].release(self.reg[value.index()]));
    }
}

#[inline]
fn bank_of<M: Machine>(operand: &Operand) -> usize {
    M::bank(operand.file().expect("the operand names a value")) as usize
}
