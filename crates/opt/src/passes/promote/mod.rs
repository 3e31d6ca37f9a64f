//! Puts locals and private variables into SSA form.
//!
//! Each is cut into scalar *cells* ([`slices`]). A scope gets a phi for each cell that is written in it and may be
//! read afterwards ([`flow`]). A promoted variable stands at address 0, so its pointers fold to plain offsets.

mod flow;
mod slices;

use smallvec::SmallVec;
use treepie_ir::{Attr, Function, Op, Type, Value, Values};

use crate::analysis::ranges::Ranges;
use crate::analysis::unit::Unit;
use crate::bytes::{Part, assemble};
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;
use flow::{Flow, Written};
pub use slices::SELECTS_PER_INDEXED;
use slices::{Cells, Place};

/// Promotes what is only accessed at constant offsets.
pub fn run(unit: &Unit, _: &Context) -> Outcome {
    Ok(Cells::new(unit, None).map(|cells| promote(unit, &cells)))
}

/// Also promotes small arrays with computed indices, which become selects.
pub fn run_indexed(unit: &Unit, context: &Context) -> Outcome {
    let ranges = unit.has(Op::VariableAddress).then(|| Ranges::new(unit, context.sizes()));
    Ok(Cells::new(unit, ranges.as_ref()).map(|cells| promote(unit, &cells)))
}

struct OpenScope {
    marker: Value,
    /// The cells that have phis after the loop's marker, and after the scope's `end`.
    carried: Vec<usize>,
    results: Vec<usize>,
    /// For an `if`, what the cells that it writes held before it.
    before: Vec<Option<Value>>,
}

struct Promotion<'a> {
    r: Rewriter<'a>,
    cells: &'a Cells<'a>,
    flow: &'a Flow,
    /// What each cell holds now. `None` is undefined.
    current: Vec<Option<Value>>,
    /// For each cell, how many of the open loops carry it.
    carriers: Vec<u32>,
    open: Vec<OpenScope>,
}

fn promote(unit: &Unit, cells: &Cells) -> Function {
    let mut promotion = Promotion {
        r: Rewriter::new(unit),
        cells,
        flow: &Flow::new(unit, cells),
        current: vec![None; cells.count()],
        carriers: vec![0; cells.count()],
        open: Vec::new(),
    };
    while let Some(inst) = promotion.r.advance() {
        promotion.copy(inst);
    }
    promotion.r.finish()
}

impl Promotion<'_> {
    fn copy(&mut self, inst: Value) {
        let unit = self.r.from;
        let op = unit[inst].op;
        if op.has_effect() && op.is_control() {
            return self.copy_control(inst);
        }
        if op.is_alu() {
            return self.r.copy(inst);
        }
        let new = match (op, unit.attr(inst), self.cells.place_of(inst)) {
            (Op::Get, Attr::Local(local), _) => {
                let components: Values = self.cells.of_local(local).map(|cell| self.read(cell)).collect();
                self.r.b.vec(&components)
            }
            (Op::Set, Attr::Local(local), _) => {
                let value = self.r.arg(inst, 0);
                for (cell, component) in self.cells.of_local(local).zip(0..) {
                    self.current[cell] = Some(self.r.b.extract(value, component));
                }
                return;
            }
            (_, Attr::Variable(variable), _) if self.cells.is_promoted(variable) => self.r.b.u32(0),
            (Op::Load, _, Some(place)) => self.load(inst, place),
            (Op::Store, _, Some(place)) => return self.store(inst, place),
            _ => return self.r.copy(inst),
        };
        self.r.set(inst, new);
    }

    fn copy_control(&mut self, inst: Value) {
        let unit = self.r.from;
        match unit[inst].op {
            Op::Block | Op::If | Op::Loop => self.begin(inst),
            Op::Else => {
                let scope = self.open.last().expect("the `if` is open");
                for (written, &value) in self.flow.written(scope.marker).iter().zip(&scope.before) {
                    self.current[written.cell] = value;
                }
                self.r.copy(inst);
            }
            Op::End => {
                let scope = self.open.pop().expect("the scope is open");
                scope.carried.iter().for_each(|&cell| self.carriers[cell] -= 1);
                self.flow.written(scope.marker).iter().for_each(|written| self.current[written.cell] = None);
                self.pass(inst, &[], &scope.results);
            }
            op @ (Op::Break | Op::Continue) if unit.target(inst) != Some(Value::ENTRY) => {
                let open = std::mem::take(&mut self.open);
                let scope = &open[open.partition_point(|scope| Some(scope.marker) < unit.target(inst))];
                self.pass(inst, if op == Op::Break { &scope.results } else { &scope.carried }, &[]);
                self.open = open;
            }
            _ => self.r.copy(inst),
        }
    }

    fn begin(&mut self, marker: Value) {
        let (op, written) = (self.r.from[marker].op, self.flow.written(marker));
        let needed = |is_read: fn(&Written) -> bool| -> Vec<usize> {
            let cells = written.iter().filter(|written| is_read(written) || self.carriers[written.cell] > 0);
            cells.map(|written| written.cell).collect()
        };
        let results = needed(|written| written.read_after);
        let (mut carried, mut before) = (Vec::new(), Vec::new());
        if op == Op::Loop {
            carried = needed(|written| written.read_from_start);
            carried.iter().for_each(|&cell| self.carriers[cell] += 1);
            self.pass(marker, &carried, &carried);
        } else {
            before.extend(written.iter().filter(|_| op == Op::If).map(|written| self.current[written.cell]));
            self.r.copy(marker);
        }
        self.open.push(OpenScope { marker, carried, results, before });
    }

    /// Copies a loop, jump or `end` that takes the cells `given` as operands and has phis for the cells `taken`.
    fn pass(&mut self, inst: Value, given: &[usize], taken: &[usize]) {
        let mut operands = Values::with_capacity(given.len());
        given.iter().for_each(|&cell| operands.push(self.read(cell)));
        for (&cell, phi) in taken.iter().zip(self.r.copy_passing(inst, &operands)) {
            self.current[cell] = Some(phi);
        }
    }

    fn read(&mut self, cell: usize) -> Value {
        self.current[cell].unwrap_or_else(|| self.r.b.undefined(self.cells.ty(cell)))
    }

    fn read_bytes(&mut self, place: Place, offset: i64, ty: Type) -> Value {
        let cells = self.cells.covering(place.variable, offset, ty.bytes());
        let parts: SmallVec<[Part; 4]> =
            cells.map(|cell| Part { offset: self.cells.offset(cell), value: self.read(cell) }).collect();
        assemble(&mut self.r.b, &parts, offset, ty)
    }

    /// How far past its first possible offset an indexed access is.
    fn index(&mut self, inst: Value, first: i64) -> Value {
        let displacement = self.r.from.access(inst).map_or(0, |access| access.displacement);
        let (base, offset) = (self.r.arg(inst, 0), self.r.arg(inst, 1));
        let sum = self.r.b.iadd(base, offset);
        self.r.b.alu_imm(Op::Iadd, sum, (i64::from(displacement) - first) as u64)
    }

    fn load(&mut self, inst: Value, place: Place) -> Value {
        let ty = self.r.from.ty(inst);
        let offsets = self.cells.offsets(inst, place);
        let mut components = Values::new();
        for at in (0..ty.bytes()).step_by(ty.element().bytes() as usize).map(i64::from) {
            let mut choices: Values =
                offsets.iter().map(|offset| self.read_bytes(place, offset + at, ty.element())).collect();
            let mut bit = offsets.get(1).map_or(0, |second| second.abs_diff(offsets[0]));
            while choices.len() > 1 {
                let index = self.index(inst, offsets[0]);
                let b = &mut self.r.b;
                let tested = b.alu_imm(Op::And, index, bit);
                let is_odd = b.alu_imm(Op::Ine, tested, 0);
                choices =
                    choices.chunks(2).map(|pair| b.select(is_odd, pair[pair.len() - 1], pair[0])).collect();
                bit *= 2;
            }
            components.push(choices.first().copied().unwrap_or_else(|| self.r.b.undefined(ty.element())));
        }
        self.r.b.vec(&components)
    }

    fn store(&mut self, inst: Value, place: Place) {
        let value = self.r.arg(inst, 2);
        let size = self.r.b.ty(value).element().bytes();
        let offsets = self.cells.offsets(inst, place);
        for &offset in &offsets {
            let is_chosen = (offsets.len() > 1).then(|| {
                let index = self.index(inst, offsets[0]);
                self.r.b.alu_imm(Op::Ieq, index, offset.abs_diff(offsets[0]))
            });
            for component in self.r.from.accessed_components(inst) {
                let part = Part {
                    offset: offset + i64::from(component * size),
                    value: self.r.b.extract(value, component),
                };
                for cell in self.cells.covering(place.variable, part.offset, size) {
                    let mut new =
                        assemble(&mut self.r.b, &[part], self.cells.offset(cell), self.cells.ty(cell));
                    if let Some(is_chosen) = is_chosen {
                        let old = self.read(cell);
                        new = self.r.b.select(is_chosen, new, old);
                    }
                    self.current[cell] = Some(new);
                }
            }
        }
    }
}
