//! Makes random structured programs whose results are defined. Each work-item keeps to its own part of each memory.

use fastrand::Rng;
use treepie_ir::{
    Access, Address, AtomicOp, Attr, Bits, Builder, Class, Flags, Function, FunctionId, Global, GlobalId,
};
use treepie_ir::{Conversion, Format, Number, Rounding};
use treepie_ir::{
    Kernel, Label, LocalId, Module, Op, Order, Properties, Space, SystemValue, Type, Value, Variable, mask,
};
use treepie_launch::Signature;

/// The work-items that a kernel is for: full subgroups and a partial one, at every subgroup size.
pub const ITEMS: u32 = 69;
/// The bytes of the buffer for each work-item.
pub const ITEM_BYTES: u32 = 256;

const SHARED: GlobalId = GlobalId(0);
/// The bytes of the buffer, of shared memory and of a variable that random accesses fall in.
const REGION_BYTES: u32 = 64;
const INTEGERS: [Type; 6] = [Type::B8, Type::B16, Type::B32, Type::B32, Type::B32, Type::B64];

/// The seeds to try: `usual`, unless `TREEPIE_SEEDS=FIRST..END` chooses others.
pub fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(text) = std::env::var("TREEPIE_SEEDS") else { return usual };
    let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.expect("TREEPIE_SEEDS is FIRST..END")
}

/// A kernel `k` that takes a buffer of [`ITEM_BYTES`] for each of [`ITEMS`] work-items, and a 32-bit number.
pub fn generate(seed: u64) -> Module {
    let header = "kernel @k(%out: buffer, %n: b32) {}";
    let mut module = treepie_ir::text::parse(header).unwrap();
    let signature: Signature = module.kernels.remove(0).signature;
    module.functions.clear();
    let (size, data, pointers) = (ITEMS * REGION_BYTES, Vec::new(), Vec::new());
    module.add_global(Global { name: "tile".into(), space: Space::Shared, size, align: 16, data, pointers });
    let mut rng = Rng::with_seed(seed);
    for _ in 0..rng.u32(..3) {
        let callee = Generator::callee(&mut rng, module.functions.len() as u32);
        module.add_function(callee);
    }
    let function = Generator::kernel(&mut rng, module.functions.len() as u32);
    let function = module.add_function(function);
    module.kernels.push(Kernel { signature, function });
    module
}

struct Generator<'a> {
    b: Builder,
    rng: &'a mut Rng,
    /// The visible scalars.
    values: Vec<Value>,
    /// Pointers to regions, each with its space.
    regions: Vec<(Value, Space)>,
    /// The open scopes, each with the types of its results.
    scopes: Vec<(Label, Vec<Type>)>,
    callees: u32,
    /// The statements still to come.
    budget: u32,
    /// The counters of the open loops, each at most 3.
    counters: Vec<Value>,
}

impl<'a> Generator<'a> {
    fn new(b: Builder, rng: &'a mut Rng, callees: u32) -> Self {
        let (budget, results) = (rng.u32(1..50), b.results.clone());
        let scopes = vec![(Label::FUNCTION, results)];
        Self {
            b: b.verbatim(),
            rng,
            values: Vec::new(),
            regions: Vec::new(),
            scopes,
            callees,
            budget,
            counters: Vec::new(),
        }
    }

    /// A function of a number and a generic pointer.
    fn callee(rng: &'a mut Rng, callees: u32) -> Function {
        let b = Builder::new(format!("f{callees}"), &[Type::B32, Type::B64], &[Type::B32]);
        let parameters: Vec<Value> = b.parameters().collect();
        let mut this = Self::new(b, rng, callees);
        this.budget /= 3;
        this.values.push(parameters[0]);
        this.regions.push((parameters[1], Space::Generic));
        this.body();
        this.leave(0);
        this.b.finish()
    }

    fn kernel(rng: &'a mut Rng, callees: u32) -> Function {
        let mut this = Self::new(Builder::new("k", &[], &[]), rng, callees);
        let b = &mut this.b;
        let (id, out, n) =
            (b.system(SystemValue::LocalId, 0), b.argument(Type::B64, 0, 0), b.argument(Type::B32, 1, 0));
        let [own, own_shared] = [ITEM_BYTES, REGION_BYTES].map(|bytes| b.alu_imm(Op::Imul, id, bytes.into()));
        let (own, tile) = (b.resize_unsigned(own, 64), b.global_address(SHARED, Space::Shared));
        this.regions = vec![(b.iadd(out, own), Space::Global), (b.iadd(tile, own_shared), Space::Shared)];
        this.values = vec![id, n];
        for _ in 0..this.rng.u32(..3) {
            let variable = this.b.add_variable(Variable { size: REGION_BYTES, align: 16 });
            this.regions.push((this.b.variable_address(variable), Space::Private));
        }
        let regions = this.regions.clone();
        regions[1..].iter().for_each(|&region| this.copy(regions[0], region, 0));
        this.body();
        (regions[1..].iter().zip(1..))
            .for_each(|(&region, at)| this.copy(region, regions[0], at * REGION_BYTES));
        this.b.finish()
    }

    fn copy(&mut self, from: (Value, Space), to: (Value, Space), displacement: u32) {
        let (source, sink) = (self.b.address(from.0), self.b.address(to.0));
        let bytes = self.b.load(Type::vector(32, REGION_BYTES / 4), source, Access::new(from.1, 16));
        self.b.store(sink, bytes, Access::new(to.1, 16).displaced(displacement as i32));
    }

    fn body(&mut self) {
        // Many locals, all read at the end, make for high register pressure.
        let most_locals = self.pick(&[5, 5, 40]);
        for _ in 0..self.rng.u32(1..most_locals) {
            if most_locals > 5 {
                let made = self.arithmetic();
                self.values.push(made);
            }
            let ty = self.any_type();
            let (local, value) = (self.b.add_local(ty), self.value(ty));
            self.b.set(local, value);
        }
        while self.budget > 0 {
            self.statement();
        }
        for local in (0..self.b.locals.len() as u32).map(LocalId) {
            let value = self.b.get(local);
            self.observe(value);
        }
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn any_type(&mut self) -> Type {
        if self.rng.u32(..6) == 0 { Type::BOOL } else { self.pick(&INTEGERS) }
    }

    fn value(&mut self, ty: Type) -> Value {
        if self.rng.u32(..4) == 0 {
            let bit = self.rng.u32(..ty.bits());
            let choices = [0, 1, u64::MAX, 1 << bit, mask(bit + 1), bit.into(), self.rng.u64(..)];
            let bits = self.pick(&choices);
            return self.b.int(ty, bits);
        }
        let count = self.values.len();
        let recent = self.values[count - 1 - self.rng.usize(..count).min(self.rng.usize(..6))];
        let any = self.values[self.rng.usize(..count)];
        let value = self.pick(&[recent, recent, any]);
        match (self.b.ty(value), ty) {
            (from, _) if from == ty => value,
            (_, Type::BOOL) => {
                let bit = self.b.alu_imm(Op::And, value, 1 << self.rng.u32(..3));
                self.b.alu_imm(Op::Ine, bit, 0)
            }
            _ if self.rng.bool() => self.b.resize_signed(value, ty.bits()),
            _ => self.b.resize_unsigned(value, ty.bits()),
        }
    }

    fn values_of(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    /// Mixes a value into memory.
    fn observe(&mut self, value: Value) {
        let value = self.b.resize_unsigned(value, self.b.ty(value).bits().max(8));
        let (at, access) = self.place(self.b.ty(value), 0);
        let before = self.b.load(self.b.ty(value), at, access);
        let mixed = self.b.iadd(before, value);
        self.b.store(at, mixed, access);
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let local = LocalId(self.rng.u32(..self.b.locals.len() as u32));
        let made = match self.rng.u32(..24) {
            0..=6 => self.arithmetic(),
            7 => self.conversion(),
            8 | 9 => self.b.get(local),
            10..=12 => {
                let value = self.value(self.b.locals[local.index()]);
                return self.b.set(local, value);
            }
            13..=15 => return self.access(),
            16 => return self.observe(self.values[self.values.len() - 1]),
            17 => self.subgroup(),
            18 => return self.pointer(),
            19 if self.callees > 0 && self.counters.len() < 2 => {
                let arguments = [self.value(Type::B32), self.generic_pointer()];
                self.b.call(FunctionId(self.rng.u32(..self.callees)), &arguments, &[Type::B32])[0]
            }
            _ => return self.scope(),
        };
        self.values.push(made);
    }

    fn arithmetic(&mut self) -> Value {
        let op = loop {
            let op = self.pick(Op::ALL);
            let is_exact = !op.is(Properties::APPROXIMATE) && !matches!(op, Op::Fdiv | Op::Fsqrt | Op::Ldexp);
            if op.is_alu()
                && is_exact
                && !op.is(Properties::CONVERSION)
                && (!op.is_float() || self.rng.bool())
            {
                break self.pick(&[op, op, op, Op::Iadd, Op::And]);
            }
        };
        let common = match op.info().inputs[op.sizing_input()].1.class {
            Class::Any => self.any_type(),
            Class::Int => self.pick(&INTEGERS),
            Class::Float => self.pick(&INTEGERS[1..]),
        };
        let ty = |bits| if let Bits::Fixed(bits) = bits { Type::scalar(bits) } else { common };
        let mut args: Vec<Value> =
            op.info().inputs.iter().map(|(_, slot)| self.value(ty(slot.bits))).collect();
        if matches!(op, Op::Idiv | Op::Udiv | Op::Irem | Op::Urem) {
            let positive = self.b.alu_imm(Op::Ushr, args[1], 1);
            args[1] = self.b.alu_imm(Op::Umax, positive, 1);
        }
        let result = self.b.alu(op, &args);
        if op.is_float() && self.b.ty(result) != Type::BOOL { self.without_nan(result) } else { result }
    }

    fn conversion(&mut self) -> Value {
        let mut number = || match (self.pick(&INTEGERS).bits(), self.rng.u32(..4)) {
            (bits, 0) => Number::Signed(bits as u8),
            (bits, 1) => Number::Unsigned(bits as u8),
            (bits, _) => Number::Float(Format::ieee(bits).unwrap_or(Format::F32)),
        };
        let (from, to) = (number(), number());
        let usual = Conversion { saturate: !matches!(to, Number::Float(_)), ..Conversion::new(from, to) };
        let rounding = self.pick(&[usual.rounding, usual.rounding, Rounding::Up, Rounding::TowardZero]);
        let value = self.value(Type::scalar(from.bits()));
        let result = self.b.convert(Conversion { rounding, ..usual }, value);
        if matches!(to, Number::Float(_)) { self.without_nan(result) } else { result }
    }

    /// Which NaN comes out of an operation is not defined.
    fn without_nan(&mut self, float: Value) -> Value {
        let (is_nan, zero) = (self.b.fne(float, float), self.b.int(self.b.ty(float), 0));
        self.b.select(is_nan, zero, float)
    }

    fn subgroup(&mut self) -> Value {
        let op = self.pick(&[
            Op::Ballot,
            Op::ReadFirst,
            Op::Shuffle,
            Op::Reduce,
            Op::InclusiveScan,
            Op::ExclusiveScan,
        ]);
        let ty = if op == Op::Ballot { Type::BOOL } else { self.any_type() };
        let value = self.value(ty);
        match op {
            Op::Ballot => self.b.plain(op, Type::B64, Attr::None, &[value]),
            Op::ReadFirst => self.b.plain(op, ty, Attr::None, &[value]),
            Op::Shuffle => {
                let lane = self.b.system(SystemValue::Lane, 0);
                let last = self.b.plain(
                    Op::Reduce,
                    Type::B32,
                    Attr::Reduction { op: Op::Umax, cluster: 4 },
                    &[lane],
                );
                self.b.plain(op, ty, Attr::None, &[value, last])
            }
            _ => {
                let combiners = [Op::And, Op::Or, Op::Xor, Op::Iadd, Op::Imul, Op::Imin, Op::Umin, Op::Imax];
                let combine = self.pick(if ty == Type::BOOL { &combiners[..3] } else { &combiners });
                let cluster = if op == Op::Reduce { self.pick(&[0, 0, 2, 8]) } else { 0 };
                self.b.plain(op, ty, Attr::Reduction { op: combine, cluster }, &[value])
            }
        }
    }

    fn generic_pointer(&mut self) -> Value {
        match self.regions[self.rng.usize(..self.regions.len())] {
            (pointer, Space::Generic) => pointer,
            (pointer, space) => self.b.plain(Op::ToGeneric, Type::B64, Attr::Space(space), &[pointer]),
        }
    }

    fn pointer(&mut self) {
        let (first, second, condition) =
            (self.generic_pointer(), self.generic_pointer(), self.value(Type::BOOL));
        let chosen = match self.rng.u32(..3) {
            0 => self.b.select(condition, first, second),
            1 => self.b.if_else(condition, |_| [first], |_| [second])[0],
            _ => first,
        };
        let space = self.pick(&[Space::Global, Space::Shared, Space::Private]);
        self.values.push(self.b.plain(Op::InSpace, Type::BOOL, Attr::Space(space), &[chosen]));
        self.regions.push((chosen, Space::Generic));
    }

    /// Somewhere in a region for a value of `ty`, spelt in one of the ways that an address can be.
    fn place(&mut self, ty: Type, region: usize) -> (Address, Access) {
        let (mut base, space) = self.regions[region];
        let size = ty.element().bytes();
        let align = self.pick(&[size, size, size, size, 1, 16]);
        let index_mask = self.pick(&[0, 0, 1, 3, 7]).min(if align > 8 {
            1
        } else if align > 4 {
            3
        } else {
            7
        });
        let constant = self.rng.u32(..=(REGION_BYTES - ty.bytes()) / align - index_mask);
        let mut index = self.b.u32(constant);
        if index_mask != 0 {
            let varying = if self.rng.bool() { self.values[0] } else { self.value(Type::B32) };
            let flags = self.pick(&[Flags::empty(), Flags::NO_SIGNED_WRAP, Flags::NO_WRAP]);
            let masked = if index_mask == 7 {
                self.row(flags)
            } else {
                self.b.alu_imm(Op::And, varying, index_mask.into())
            };
            index = self.b.flagged(Op::Iadd, flags, &[masked, index]);
        }
        let (mut offset, mut access) = (self.b.u32(0), Access::new(space, align));
        match self.rng.u32(..4) {
            0 => offset = self.b.alu_imm(Op::Imul, index, align.into()),
            1 if index_mask == 0 => access.displacement = (constant * align) as i32,
            way => {
                let bits = space.address_type().bits();
                let wide = if way == 2 {
                    self.b.resize_signed(index, bits)
                } else {
                    self.b.resize_unsigned(index, bits)
                };
                let bytes = self.b.alu_imm(Op::Imul, wide, align.into());
                base = self.b.iadd(base, bytes);
            }
        }
        (Address { base, offset }, access)
    }

    /// An index below 8 that is a stride times a row, which may follow a loop's counter.
    fn row(&mut self, flags: Flags) -> Value {
        // A kernel's second value is its number, which is uniform.
        let stride = self.b.alu_imm(Op::And, self.values[usize::from(self.b.results.is_empty())], 1);
        let fixed = self.b.alu_imm(Op::And, self.values[0], 3);
        let (first, further) =
            (self.counters.last().copied().unwrap_or(fixed), self.b.u32(self.rng.u32(..4)));
        let row = self.b.flagged(Op::Iadd, flags, &[first, further]);
        self.b.flagged(Op::Imul, flags, &[row, stride])
    }

    fn access(&mut self) {
        let region = self.rng.usize(..self.regions.len());
        for _ in 0..self.rng.u32(1..4) {
            let ty = Type::vector(self.pick(&INTEGERS).bits(), self.pick(&[1, 1, 1, 2, 3, 4]));
            let (at, mut access) = self.place(ty, region);
            let components = self.values_of(&vec![ty.element(); ty.components() as usize]);
            let is_atomic =
                ty == Type::B32 && access.align >= 4 && matches!(access.space, Space::Global | Space::Shared);
            access.volatile = self.rng.u32(..30) == 0;
            if is_atomic && self.rng.u32(..4) == 0 {
                let access = Access { order: Order::Relaxed, ..access };
                self.values.push(self.b.atomic(AtomicOp::Add, at, components[0], access));
            } else if self.rng.bool() {
                let loaded = self.b.load(ty, at, access);
                self.values.extend(self.b.components(loaded));
            } else {
                let (value, some) = (self.b.vec(&components), self.rng.u16(1..1 << ty.components()));
                access.write_mask = self.pick(&[u16::MAX, some]);
                self.b.store(at, value, access);
            }
        }
    }

    fn leave(&mut self, depth: usize) {
        let (label, types) = self.scopes[depth].clone();
        let results = self.values_of(&types);
        self.b.break_to(label, &results);
    }

    /// Some statements, and what `end` adds while their values are visible.
    fn arm(&mut self, end: impl FnOnce(&mut Self)) {
        let visible = (self.values.len(), self.regions.len());
        for _ in 0..self.rng.u32(..5).min(self.budget) {
            self.statement();
        }
        end(self);
        self.values.truncate(visible.0);
        self.regions.truncate(visible.1);
    }

    /// Leaves the innermost scope, or sometimes another. A kernel has its results still to write, and does not return.
    fn leave_some(&mut self) {
        let innermost = self.scopes.len() - 1;
        let outer = self.rng.usize(usize::from(self.b.results.is_empty())..=innermost);
        let depth = self.pick(&[innermost, innermost, outer]);
        self.leave(depth);
    }

    fn scope(&mut self) {
        let types: Vec<Type> = (0..self.rng.u32(..3)).map(|_| self.any_type()).collect();
        match self.rng.u32(..6) {
            0 | 1 if self.counters.len() < 2 => self.counted_loop(types),
            2 => {
                self.scopes.push((self.b.begin_block(), types));
                self.arm(Self::leave_some);
            }
            _ => {
                let condition = self.value(Type::BOOL);
                self.scopes.push((self.b.begin_if(condition), types));
                self.arm(Self::leave_some);
                self.b.begin_else();
                self.arm(Self::leave_some);
            }
        }
        self.scopes.pop();
        let results = self.b.end();
        if self.b.is_reachable() {
            self.values.extend(results);
        }
    }

    fn counted_loop(&mut self, results: Vec<Type>) {
        let (bound, start) = (self.value(Type::B32), self.b.u32(self.rng.u32(..2)));
        let bound = self.b.alu_imm(Op::And, bound, 3);
        let types: Vec<Type> = (0..self.rng.u32(..3)).map(|_| self.any_type()).collect();
        let initial = [vec![start], self.values_of(&types)].concat();
        let (label, carried) = self.b.begin_loop(&initial);
        let visible = self.values.len();
        self.scopes.push((label, results));
        self.values.extend(carried.iter().rev());
        self.counters.push(carried[0]);
        let (depth, tests_first) = (self.scopes.len() - 1, self.rng.u32(..4) != 0);
        let compare = self.pick(&[Op::Uge, Op::Ige]);
        let test = |this: &mut Self| {
            let is_done = this.b.alu(compare, &[carried[0], bound]);
            this.b.begin_if(is_done);
            this.leave(depth);
            this.b.end();
        };
        if tests_first {
            test(self);
        }
        self.arm(|this| {
            if !tests_first {
                test(this);
            }
            let (one, flags) = (this.b.u32(1), this.pick(&[Flags::empty(), Flags::NO_WRAP]));
            let next =
                [vec![this.b.flagged(Op::Iadd, flags, &[carried[0], one])], this.values_of(&types)].concat();
            this.b.continue_loop(&next);
        });
        self.counters.pop();
        self.values.truncate(visible);
    }
}
