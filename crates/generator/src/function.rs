//! The generator's state, and the frame of a kernel and of a callee.

use fastrand::Rng;
use treepie_ir::{
    Access, Builder, FloatMode, Function, LocalId, Op, Space, SystemValue, Type, Value, Variable,
};

use crate::buffer::{CHECKSUM, ITEM_BYTES, REGION_BYTES};
use crate::control::Scope;
use crate::memory::Region;
use crate::statement::{self, Statement};
use crate::values::Known;
use crate::{Recipe, TILE};

/// The first local, which sums up the values that nothing else used.
pub const SUM: LocalId = LocalId(0);

/// What only a kernel knows.
#[derive(Clone, Copy)]
pub struct Item {
    /// The work-item's place in its group, x first.
    pub id: Value,
    /// The whole buffer, its group's part, and its own.
    pub buffer: Value,
    pub group_part: Value,
    pub part: Value,
}

pub struct Generator<'a> {
    pub recipe: &'a Recipe,
    pub rng: Rng,
    mode: FloatMode,
    /// The kinds of statement that this kernel has, each as often as it is likely.
    pub kinds: Vec<Statement>,
    pub steps: u32,
    pub has_matrices: bool,
    /// The results of each finished callee.
    pub callees: Vec<Vec<Type>>,

    pub b: Builder,
    pub item: Option<Item>,
    /// The visible scalars. The first differs between lanes, and the second does not.
    pub values: Vec<Known>,
    /// Whether only uniform values may be used.
    pub is_uniform: bool,
    /// What the open scopes were decided by, and the operands of that.
    pub conditions: Vec<Known>,
    pub regions: Vec<Region>,
    pub scopes: Vec<Scope>,
    /// For each open loop, a number from 0 to 3 that follows its trips.
    pub counters: Vec<Value>,
    /// The locals that statements may read and write are those after [`SUM`], up to here.
    pub locals: u32,
    /// The statements still to come.
    pub budget: u32,
}

impl<'a> Generator<'a> {
    pub fn new(recipe: &'a Recipe, mut rng: Rng, mode: FloatMode) -> Self {
        Self {
            recipe,
            kinds: statement::choose_kinds(&mut rng, mode.rounding),
            rng,
            mode,
            steps: 0,
            has_matrices: false,
            callees: Vec::new(),
            b: Builder::new("", &[], &[]),
            item: None,
            values: Vec::new(),
            is_uniform: false,
            conditions: Vec::new(),
            regions: Vec::new(),
            scopes: Vec::new(),
            counters: Vec::new(),
            locals: 0,
            budget: 0,
        }
    }

    fn begin(&mut self, b: Builder, most_statements: u32) {
        self.scopes = vec![Scope::function(b.results.clone())];
        self.b = b.verbatim().with_float_mode(self.mode);
        self.budget = self.rng.u32(1..most_statements);
    }

    fn finish(&mut self) -> Function {
        std::mem::replace(&mut self.b, Builder::new("", &[], &[])).finish()
    }

    /// A function of a number and a generic pointer. Its last result is its checksum.
    pub fn callee(&mut self) -> Function {
        let results = [self.some_types(), vec![Type::B32]].concat();
        self.begin(Builder::new(format!("f{}", self.callees.len()), &[Type::B32, Type::B64], &results), 10);
        let parameters: Vec<Value> = self.b.parameters().collect();
        self.values = vec![Known::given(parameters[0], false), Known::given(self.b.u32(3), true)];
        self.regions = vec![Region { start: parameters[1], space: Space::Generic, alias: 0 }];
        self.body();
        let values = [self.values_of(&results[..results.len() - 1]), vec![self.b.get(SUM)]].concat();
        self.b.ret(&values);
        self.callees.push(results);
        self.finish()
    }

    pub fn kernel(&mut self) -> Function {
        self.begin(Builder::new("k", &[], &[]), 36);
        let item = self.find_item();
        self.item = Some(item);
        self.values =
            vec![Known::given(item.id, false), Known::given(self.b.argument(Type::B32, 1, 0), true)];

        let own = Region { start: item.part, space: Space::Global, alias: 1 };
        self.regions = vec![own];
        if self.rng.bool() {
            let tile = self.b.global_address(TILE, Space::Shared);
            let offset = self.b.alu_imm(Op::Imul, item.id, REGION_BYTES.into());
            self.regions.push(Region { start: self.b.iadd(tile, offset), space: Space::Shared, alias: 2 });
        }
        for alias in 3..3 + self.pick(&[0, 0, 0, 1, 1, 2]) {
            let variable = self.b.add_variable(Variable { size: REGION_BYTES, align: 16 });
            self.regions.push(Region {
                start: self.b.variable_address(variable),
                space: Space::Private,
                alias,
            });
        }
        let others = self.regions[1..].to_vec();
        others.iter().for_each(|&region| self.copy(own, region, 0));
        self.body();
        for (&region, at) in others.iter().zip(1..) {
            self.step(|this| this.copy(region, own, at * REGION_BYTES));
        }
        let sum = self.b.get(SUM);
        self.store_in_part(CHECKSUM, sum);
        self.finish()
    }

    fn find_item(&mut self) -> Item {
        let (b, recipe) = (&mut self.b, self.recipe);
        let is_flat = recipe.local[0] == recipe.group_items();
        let mut id = b.system(SystemValue::LocalId, if is_flat { 0 } else { 2 });
        if !is_flat {
            for dimension in [1, 0] {
                let [size, at] =
                    [SystemValue::LocalSize, SystemValue::LocalId].map(|v| b.system(v, dimension));
                let rows = b.imul(id, size);
                id = b.iadd(rows, at);
            }
        }
        let buffer = b.argument(Type::B64, 0, 0);
        let mut group_part = buffer;
        if recipe.groups > 1 {
            let group = b.system(SystemValue::GroupId, 0);
            group_part = advance(b, buffer, group, recipe.group_items() * ITEM_BYTES);
        }
        Item { id, buffer, group_part, part: advance(b, group_part, id, ITEM_BYTES) }
    }

    fn copy(&mut self, from: Region, to: Region, displacement: u32) {
        let (source, sink) = (self.b.address(from.start), self.b.address(to.start));
        let bytes = self.b.load(Type::vector(32, REGION_BYTES / 4), source, Access::new(from.space, 16));
        self.b.store(sink, bytes, Access::new(to.space, 16).displaced(displacement as i32));
    }

    fn body(&mut self) {
        let (sum, zero) = (self.b.add_local(Type::B32), self.b.u32(0));
        self.b.set(sum, zero);
        self.step(Self::load_some);
        // What is made here is read at the end, which makes for high pressure on each kind of register.
        let most = self.pick(&[4, 4, 4, 12, 12, 40]);
        let (uniform_share, only_type) =
            (self.pick(&[0, 2, 10]), (self.rng.u32(..4) == 0).then(|| self.any_type()));
        for _ in 0..self.rng.u32(1..most) {
            let ty = only_type.unwrap_or_else(|| self.any_type());
            self.is_uniform = self.rng.u32(..10) < uniform_share;
            self.step(|this| {
                let made = this.expression(ty, 1);
                this.keep(made);
            });
            self.is_uniform = false;
            let (local, value) = (self.b.add_local(ty), self.values[self.values.len() - 1].value);
            self.b.set(local, value);
            self.values.last_mut().unwrap().is_used = true;
        }
        self.locals = self.b.locals.len() as u32;
        while self.budget > 0 {
            self.statement();
        }
        self.sum_up_unused(0);
        for local in (1..self.locals).map(LocalId) {
            self.step(|this| {
                let value = this.b.get(local);
                this.sum_up(value);
            });
        }
    }

    /// Something that a recipe can leave out. The values that it would have made visible are then constants.
    pub fn step(&mut self, make: impl FnOnce(&mut Self)) {
        let (number, visible, regions) = (self.steps, self.values.len(), self.regions.len());
        self.steps += 1;
        let before = self.recipe.omitted.contains(&number).then(|| self.b.clone());
        make(self);
        if let Some(before) = before {
            let made = std::mem::replace(&mut self.b, before);
            for known in &mut self.values[visible..] {
                known.value = self.b.int(made.ty(known.value), u64::from(number) * 0x9e37 + 1);
            }
            let own = self.regions[0];
            self.regions[regions..].fill(own);
        }
    }
}

/// A 64-bit address, `count` strides further on.
pub fn advance(b: &mut Builder, address: Value, count: Value, stride: u32) -> Value {
    let bytes = b.alu_imm(Op::Imul, count, stride.into());
    let bytes = b.resize_unsigned(bytes, 64);
    b.iadd(address, bytes)
}
