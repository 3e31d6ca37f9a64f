//! Brings register demand within limits, in SSA, after Braun and Hack (2009).
//!
//! Within a block it evicts the value whose next use is furthest. A value that is ever reloaded is stored once, right
//! after its definition, and each reload is a new value. A value counts as in a register at a join only if it has
//! the same name on every edge, and what is in a register at a loop's header stays there for the whole loop.
//! So no phi is added, and no edge needs code.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treepie_ir::Location;

use crate::isolate::insert_before;
use crate::liveness::Deaths;
use crate::remove_dead_code;
use crate::{
    Cfg, Counts, Error, File, Inst, Liveness, Loop, Machine, Op, Operand, Pressure, Program, Value, Values,
};

/// Spills each bank that is over its limit, and gives the liveness and pressure afterwards.
/// A limit must be at least what one instruction's operands take.
pub fn spill<M: Machine>(
    program: &mut Program<M>,
    cfg: &Cfg,
    limits: Counts,
    mut liveness: Liveness,
    mut pressure: Pressure,
) -> Result<(Liveness, Pressure), Error> {
    for bank in File::ALL.into_iter().filter(|bank| !bank.is_slot()) {
        if pressure.peak[bank] > limits[bank] {
            Spiller::new(program, cfg, &liveness, &pressure, bank, limits[bank] as usize).run(program);
            remove_dead_code(program);
            liveness = Liveness::new(program, cfg)?;
            pressure = Pressure::new(program, &liveness);
        }
    }
    Ok((liveness, pressure))
}

/// What is known of each value that the program had before this bank was spilled.
#[derive(Clone, Default)]
struct Tracked {
    /// Positions in the whole program, rising.
    uses: SmallVec<[u32; 4]>,
    /// How many of them lie behind.
    passed: usize,
    /// What it is called while it is in a register.
    name: Option<Value>,
    /// Its copy in the spill file, once something needs that.
    slot: Option<Value>,
    /// It is this immediate, which is cheaper to make again than to store.
    immediate: Option<u64>,
    /// It must stay in its register up to the end of this block, a latch.
    pinned_until: Option<usize>,
    /// It is a phi that lives in the spill file.
    is_spilled_phi: bool,
}

impl Tracked {
    /// The position of the first use from `now` on. `now` never goes back.
    fn next_use(&mut self, now: u32) -> Option<u32> {
        self.passed += self.uses[self.passed..].iter().take_while(|&&at| at < now).count();
        self.uses.get(self.passed).copied()
    }
}

/// A value in a register, with a copy of what ranks it for eviction, so that choosing one reads a single array.
struct Resident {
    value: Value,
    /// Out of date once it lies behind.
    next_use: Option<u32>,
    is_immediate: bool,
}

struct Spiller<'a> {
    cfg: &'a Cfg,
    liveness: &'a Liveness,
    pressure: &'a Pressure,
    bank: File,
    limit: usize,
    /// The most registers that one instruction's operands take.
    working_room: usize,
    tracked: Vec<Tracked>,
    /// The position of each block's first instruction, and lastly the total.
    block_starts: Vec<u32>,
    /// The phis of this bank in each block, until their files are decided.
    undecided_phis: Vec<Vec<Value>>,
    /// The values in registers now.
    resident: Vec<Resident>,
    /// The current block's phis and preloads so far.
    leaders: Vec<Value>,
    /// The values in registers at the end of each block, with their names.
    exits: Vec<FxHashMap<Value, Value>>,
    /// The latch of each loop entered, and how many values it pinned.
    pins: Vec<(usize, usize)>,
    now: u32,
}

impl<'a> Spiller<'a> {
    fn new<M: Machine>(
        program: &Program<M>,
        cfg: &'a Cfg,
        liveness: &'a Liveness,
        pressure: &'a Pressure,
        bank: File,
        limit: usize,
    ) -> Self {
        let values = &program.values;
        let in_bank = |value: &Value| M::bank(value.file()) == bank;
        let mut tracked = vec![Tracked::default(); values.count()];
        let (mut block_starts, mut undecided_phis) = (Vec::new(), Vec::new());
        let (mut position, mut working_room) = (0, 1);
        for block in &program.blocks {
            block_starts.push(position);
            let phis = block.insts.iter().filter(|inst| matches!(inst.op, Op::PhiDst));
            undecided_phis.push(phis.flat_map(|inst| values.all(&inst.results)).filter(in_bank).collect());
            for inst in &block.insts {
                values
                    .all(&inst.sources)
                    .filter(in_bank)
                    .for_each(|value| tracked[value.index()].uses.push(position));
                if let (Op::Copy, [result], [source]) = (&inst.op, &inst.results[..], &inst.sources[..]) {
                    tracked[values.part(result, 0).index()].immediate = source.as_immediate();
                }
                if !inst.op.leads() {
                    let operands = values.all(&inst.sources).chain(values.all(&inst.results));
                    working_room = working_room.max(operands.filter(in_bank).count());
                }
                position += 1;
            }
        }
        block_starts.push(position);
        Self {
            cfg,
            liveness,
            pressure,
            bank,
            limit,
            working_room,
            tracked,
            block_starts,
            undecided_phis,
            resident: Vec::new(),
            leaders: Vec::new(),
            exits: Vec::new(),
            pins: Vec::new(),
            now: 0,
        }
    }

    fn run<M: Machine>(mut self, program: &mut Program<M>) {
        let Program { blocks, values, .. } = program;
        let mut deaths = Deaths::new(values);
        for (index, block) in blocks.iter_mut().enumerate() {
            deaths.enter(block, &self.liveness.live_out[index], values);
            self.enter(index);
            let phi_sources = block.insts.iter().position(|inst| matches!(inst.op, Op::PhiSrc(_)));
            let tail = block.insts.split_off(phi_sources.unwrap_or(block.insts.len()));
            let mut out = Vec::with_capacity(block.insts.len() + tail.len());
            for (position, inst) in block.insts.drain(..).enumerate() {
                self.now = self.block_starts[index] + position as u32;
                self.instruction(inst, index, |value| deaths.dies_at(value, position), values, &mut out);
            }
            if let [successor] = block.successors[..] {
                self.now = self.block_starts[index + 1].saturating_sub(tail.len() as u32);
                self.edge(index, successor, tail, values, &mut out);
            }
            block.insts = out;
            self.exits
                .push(self.residents().filter_map(|v| Some((v, self.tracked[v.index()].name?))).collect());
        }
        for block in blocks {
            self.insert_stores(block, values);
        }
    }

    /// Starts a block with the values that every forward edge brings under one name.
    fn enter(&mut self, block: usize) {
        self.now = self.block_starts[block];
        self.leaders.clear();
        self.resident.drain(..).for_each(|resident| self.tracked[resident.value.index()].name = None);
        let predecessors = self.cfg.predecessors(self.bank.graph(), block);
        let Some((first, others)) =
            predecessors[..predecessors.partition_point(|&from| from < block)].split_first()
        else {
            return;
        };
        for &value in &self.liveness.live_in[block] {
            let name = self.exits[*first].get(&value);
            if let Some(&agreed) = name
                && others.iter().all(|&other| self.exits[other].get(&value) == name)
            {
                self.admit(value, agreed);
            }
        }
    }

    fn instruction<M: Machine>(
        &mut self,
        mut inst: Inst<M>,
        block: usize,
        dies: impl Fn(Value) -> bool,
        values: &mut Values,
        out: &mut Vec<Inst<M>>,
    ) {
        let bank = self.bank;
        let in_bank = |value: &Value| M::bank(value.file()) == bank;
        let sources: SmallVec<[Value; 8]> = values.all(&inst.sources).filter(in_bank).collect();
        let mut results: SmallVec<[Value; 8]> = values.all(&inst.results).filter(in_bank).collect();
        if let [phi] = results[..]
            && let Tracked { is_spilled_phi: true, slot: Some(slot), .. } = self.tracked[phi.index()]
        {
            inst.results[0] = slot.into();
            results.clear();
        }

        self.reload(&sources, block, inst.location, values, out);
        inst.sources.iter_mut().for_each(|source| self.rename::<M>(source, values));
        let apart = inst.results_stand_apart(bank);
        if apart {
            self.make_room(results.len(), &sources, block);
        }
        sources.iter().filter(|&&value| dies(value)).for_each(|&value| self.evict(value));
        // From here on, the next use of a source is the one after this.
        self.now += 1;
        // Phis and preloads arrive together, so none of them can make room for another.
        let mut leaders = if inst.op.leads() { std::mem::take(&mut self.leaders) } else { Vec::new() };
        self.make_room(results.len(), &leaders, block);
        if inst.op.leads() {
            leaders.extend(results.iter().copied());
            self.leaders = leaders;
        }
        for &value in results.iter().filter(|&&value| !dies(value)) {
            self.admit(value, value);
        }
        out.push(inst);
    }

    /// Ends a one-way block: prepares a loop that it enters, and puts each phi's source in the phi's file.
    fn edge<M: Machine>(
        &mut self,
        block: usize,
        successor: usize,
        mut tail: Vec<Inst<M>>,
        values: &mut Values,
        out: &mut Vec<Inst<M>>,
    ) {
        let entered = self.cfg.loop_at(successor).filter(|_| successor > block);
        let location = tail.first().or(out.last()).map_or(Location::default(), |inst| inst.location);
        // What only the loops that are left here had pinned is free, unless the thread stays in them.
        let reached =
            self.cfg.successors(self.bank.graph(), block).iter().copied().min().unwrap_or(successor);
        let reached = reached.max(block);
        let pinned: usize = self.pins.iter().filter(|&&(latch, _)| latch >= successor).map(|pin| pin.1).sum();
        let phis_in_registers = self.decide_phis::<M>(successor, self.limit - pinned, values);

        let mut wanted: Vec<Value> = Vec::new();
        for inst in &mut tail {
            let Op::PhiSrc(phi) = inst.op else { continue };
            let source = inst.sources[0].as_value();
            match self.tracked[phi.index()] {
                Tracked { is_spilled_phi: true, slot: Some(slot), .. } => {
                    inst.op = Op::PhiSrc(slot);
                    inst.sources[0] =
                        source.map_or(inst.sources[0], |source| self.spilled::<M>(source, values));
                }
                _ if M::bank(phi.file()) == self.bank => wanted.extend(source),
                _ => {}
            }
        }
        if let Some(entered) = entered {
            let room = (self.limit - pinned).saturating_sub(phis_in_registers.max(self.working_room));
            wanted.extend(self.pin_invariants::<M>(entered, room, pinned));
        }
        self.reload(&wanted, reached, location, values, out);
        tail.iter_mut().for_each(|inst| self.rename::<M>(&mut inst.sources[0], values));
        out.append(&mut tail);
        if entered.is_some() {
            let unpinned = |value: &Value| self.tracked[value.index()].pinned_until < Some(successor);
            let loose: Vec<Value> = self.residents().filter(unpinned).collect();
            loose.into_iter().for_each(|value| self.evict(value));
        }
    }

    /// Leaves in registers the `room` phis of a block that are needed first, and says how many that are.
    fn decide_phis<M: Machine>(&mut self, block: usize, room: usize, values: &mut Values) -> usize {
        let mut phis = std::mem::take(&mut self.undecided_phis[block]);
        phis.sort_by_key(|phi| self.tracked[phi.index()].uses.first().copied());
        for &phi in phis.iter().skip(room) {
            self.spilled::<M>(phi, values);
            self.tracked[phi.index()].is_spilled_phi = true;
        }
        phis.len().min(room)
    }

    /// Chooses at most `room` more values to keep in registers throughout a loop, the most used first.
    fn pin_invariants<M: Machine>(&mut self, entered: Loop, room: usize, pinned: usize) -> Vec<Value> {
        let Loop { header, latch } = entered;
        let (start, end) = (self.block_starts[header], self.block_starts[latch + 1]);
        let uses_inside = |value: &Value| {
            let uses = &self.tracked[value.index()].uses;
            uses.partition_point(|&at| at < end) - uses.partition_point(|&at| at < start)
        };
        let mut invariants: Vec<Value> = self.liveness.live_in[header]
            .iter()
            .copied()
            .filter(|value| M::bank(value.file()) == self.bank)
            .collect();
        let peak =
            self.pressure.blocks[header..=latch].iter().map(|demand| demand[self.bank]).max().unwrap_or(0);
        let own_demand = peak as usize - invariants.len();
        // Unless they all fit, a register is left for reloading the others.
        let spare = self.limit.saturating_sub(own_demand + pinned + usize::from(peak as usize > self.limit));

        invariants.retain(|value| {
            let tracked = &self.tracked[value.index()];
            tracked.pinned_until < Some(latch) && (tracked.name.is_some() || uses_inside(value) > 0)
        });
        invariants.sort_by_cached_key(|value| std::cmp::Reverse(uses_inside(value)));
        invariants.truncate(room.min(spare));
        invariants.iter().for_each(|value| self.tracked[value.index()].pinned_until = Some(latch));
        self.pins.retain(|&(outer_latch, _)| outer_latch >= header);
        self.pins.push((latch, invariants.len()));
        invariants
    }

    /// Brings all of `wanted` into registers.
    fn reload<M: Machine>(
        &mut self,
        wanted: &[Value],
        block: usize,
        location: Location,
        values: &mut Values,
        out: &mut Vec<Inst<M>>,
    ) {
        for &value in wanted {
            if self.tracked[value.index()].name.is_none() {
                self.make_room(1, wanted, block);
                let name = values.add(value.file());
                out.push(Inst::copy(name, self.spilled::<M>(value, values), location));
                self.admit(value, name);
            }
        }
    }

    /// Where a value is found when it is not in a register.
    fn spilled<M: Machine>(&mut self, value: Value, values: &mut Values) -> Operand {
        let tracked = &mut self.tracked[value.index()];
        match tracked.immediate {
            Some(bits) => Operand::immediate(bits),
            None => (*tracked.slot.get_or_insert_with(|| values.add(M::spill_file(value.file())))).into(),
        }
    }

    /// Frees `count` registers, sparing `keep` and what the loops around `block` have pinned.
    fn make_room(&mut self, count: usize, keep: &[Value], block: usize) {
        while self.resident.len() + count > self.limit {
            let (now, mut furthest) = (self.now, None);
            for Resident { value, next_use, is_immediate } in &mut self.resident {
                if next_use.is_some_and(|at| at < now) {
                    *next_use = self.tracked[value.index()].next_use(now);
                }
                let distance = next_use.map_or(u32::MAX, |at| at - now);
                let rank = Some((if *is_immediate { distance.saturating_mul(8) } else { distance }, *value));
                if rank > furthest
                    && self.tracked[value.index()].pinned_until < Some(block)
                    && !keep.contains(value)
                {
                    furthest = rank;
                }
            }
            let (_, victim) = furthest.expect("the limit allows one instruction's operands");
            self.evict(victim);
        }
    }

    fn admit(&mut self, value: Value, name: Value) {
        let tracked = &mut self.tracked[value.index()];
        tracked.name = Some(name);
        self.resident.push(Resident {
            value,
            next_use: tracked.next_use(self.now),
            is_immediate: tracked.immediate.is_some(),
        });
    }

    fn residents(&self) -> impl Iterator<Item = Value> {
        self.resident.iter().map(|resident| resident.value)
    }

    fn evict(&mut self, value: Value) {
        if self.tracked[value.index()].name.take().is_some() {
            let at = self.residents().position(|other| other == value).expect("a named value is resident");
            self.resident.swap_remove(at);
        }
    }

    fn rename<M: Machine>(&self, source: &mut Operand, values: &mut Values) {
        if source.file().map(M::bank) == Some(self.bank) {
            let name = |value: Value| self.tracked[value.index()].name.expect("a source has been reloaded");
            let names: SmallVec<[Value; 8]> = values.parts(source).map(name).collect();
            source.shape = values.vector(&names).shape;
        }
    }

    fn insert_stores<M: Machine>(&self, block: &mut crate::Block<M>, values: &Values) {
        let first_place = block.body().start;
        let mut stores = Vec::new();
        for (position, inst) in block.insts.iter().enumerate() {
            for value in values.all(&inst.results) {
                if let Some(&Tracked { slot: Some(slot), .. }) = self.tracked.get(value.index()) {
                    stores.push((first_place.max(position + 1), Inst::copy(slot, value, inst.location)));
                }
            }
        }
        insert_before(&mut block.insts, stores);
    }
}
