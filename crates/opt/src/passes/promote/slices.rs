//! Decides which variables are promoted, and cuts them and the locals into scalar cells.
//!
//! A variable is promoted if its address is only ever added to and accessed. It is cut wherever a store starts or
//! ends, so a store replaces whole cells, and a load of another shape puts its value together from them.

use std::ops::Range;

use smallvec::SmallVec;
use treepie_ir::{Attr, LocalId, Op, Space, Type, Value, VariableId};

use crate::analysis::ranges::Ranges;
use crate::analysis::unit::Unit;

/// Registers would not hold a larger variable.
const MAX_BYTES: u32 = 2048;
/// The most offsets that an access with a computed index may choose from.
const MAX_CHOICES: usize = 64;
/// The selects that one such access is worth, and the further ones that each access at a constant offset pays for.
pub const SELECTS_PER_INDEXED: usize = 18;
const SELECTS_PER_DIRECT: usize = 3;

/// A pointer into a variable: `offset`, plus if `step` is not 0 an unknown multiple of that power of two,
/// up to `span`.
#[derive(Clone, Copy)]
pub struct Place {
    pub variable: VariableId,
    offset: i32,
    step: u32,
    span: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
    /// A write that may not happen.
    Update,
}

#[derive(Clone, Default)]
struct Usage {
    escapes: bool,
    is_read: bool,
    is_named: bool,
    /// An access needs the variable to be in memory, if it is ever read.
    needs_memory: bool,
    /// The selects that promotion would take, and how many it is worth.
    selects: usize,
    worth: usize,
}

pub struct Cells<'a> {
    unit: &'a Unit,
    /// For a pointer, where it points. For a load or store, where it starts.
    places: Vec<Option<Place>>,
    /// Each cell's offset in its variable, and type.
    cells: Vec<(u32, Type)>,
    first_of_local: Vec<usize>,
    /// The cells of each promoted variable, in order of offset.
    of_variable: Vec<Option<Range<usize>>>,
}

impl Place {
    fn plus(self, unit: &Unit, ranges: Option<&Ranges>, addend: Value) -> Self {
        if let Some(bytes) = unit.constant(addend) {
            return Self { offset: self.offset.wrapping_add(bytes as i32), ..self };
        }
        let (max, ones) =
            ranges.map_or((u64::MAX, 1), |ranges| (ranges.of(addend).max, ranges.of(addend).ones));
        let step = 1 << (self.step | ones as u32 | MAX_BYTES).trailing_zeros();
        Self { step, span: self.span.saturating_add(max as u32), ..self }
    }
}

impl<'a> Cells<'a> {
    /// `None` if there is nothing to promote. Computed indices are allowed only if their `ranges` are given.
    pub fn new(unit: &'a Unit, ranges: Option<&Ranges>) -> Option<Self> {
        let mut this = Self {
            unit,
            places: Vec::new(),
            cells: Vec::new(),
            first_of_local: Vec::new(),
            of_variable: Vec::new(),
        };
        for ty in &unit.locals {
            this.first_of_local.push(this.cells.len());
            this.cells.extend((0..ty.components()).map(|_| (0, ty.element())));
        }
        if !unit.variables.is_empty() {
            let usages = this.trace_pointers(ranges);
            this.cut_variables(&usages);
        }
        (!unit.locals.is_empty() || this.of_variable.iter().any(Option::is_some)).then_some(this)
    }

    pub fn count(&self) -> usize {
        self.cells.len()
    }

    pub fn ty(&self, cell: usize) -> Type {
        self.cells[cell].1
    }

    pub fn offset(&self, cell: usize) -> i64 {
        self.cells[cell].0.into()
    }

    pub fn of_local(&self, local: LocalId) -> Range<usize> {
        let first = self.first_of_local[local.index()];
        first..first + self.unit.locals[local.index()].components() as usize
    }

    pub fn is_promoted(&self, variable: VariableId) -> bool {
        self.of_variable[variable.index()].is_some()
    }

    /// Where a load or store starts, if that is in a promoted variable.
    pub fn place_of(&self, inst: Value) -> Option<Place> {
        self.places.get(inst.index())?.filter(|place| self.is_promoted(place.variable))
    }

    /// The cells that hold any of `size` bytes at `offset`.
    pub fn covering(&self, variable: VariableId, offset: i64, size: u32) -> Range<usize> {
        let all = self.of_variable[variable.index()].clone().unwrap_or_default();
        let cells = &self.cells[all.clone()];
        let first = cells.partition_point(|&(start, ty)| i64::from(start + ty.bytes()) <= offset);
        let end = cells.partition_point(|&(start, _)| i64::from(start) < offset + i64::from(size));
        all.start + first..all.start + end
    }

    /// The evenly spaced offsets at which an access may start and stay inside its variable. The list is cut short
    /// once it is too long to choose from.
    pub fn offsets(&self, inst: Value, place: Place) -> SmallVec<[i64; 4]> {
        let variable = self.unit.variables[place.variable.index()];
        let element = self.unit.accessed_type(inst).element().bytes();
        let extent = self.unit.accessed_components(inst).last().map_or(0, |last| (last + 1) * element);
        let inside = 0..=i64::from(variable.size) - i64::from(extent);
        // A sum that may wrap may land anywhere.
        let reached = if place.span < 1 << 31 {
            i64::from(place.offset)..=i64::from(place.offset) + i64::from(place.span)
        } else {
            inside.clone()
        };
        let align = self.unit.access(inst).map_or(1, |access| variable.align.min(access.align.into()));
        let (phase, step) = match place.step {
            0 => {
                return SmallVec::from_iter(
                    Some(i64::from(place.offset)).filter(|offset| inside.contains(offset)),
                );
            }
            step if step < align => (0, align),
            step => (place.offset.into(), step),
        };
        let lowest = *reached.start().max(inside.start());
        let first = lowest + (phase - lowest).rem_euclid(step.into());
        (first..=*reached.end().min(inside.end())).step_by(step as usize).take(MAX_CHOICES + 1).collect()
    }

    pub fn for_each_touch(&self, inst: Value, mut visit: impl FnMut(usize, Touch)) {
        let op = self.unit[inst].op;
        if op.is_alu() {
            return;
        }
        let touch = if matches!(op, Op::Get | Op::Load) { Touch::Read } else { Touch::Write };
        match (op, self.unit.attr(inst), self.place_of(inst)) {
            (_, Attr::Local(local), _) => self.of_local(local).for_each(|cell| visit(cell, touch)),
            (Op::Load | Op::Store, _, Some(place)) => {
                let touch = if op == Op::Store && place.step != 0 { Touch::Update } else { touch };
                self.for_each_scalar(inst, place, |offset, size| {
                    self.covering(place.variable, offset, size).for_each(|cell| visit(cell, touch));
                });
            }
            _ => {}
        }
    }

    /// Visits the offset and size of each scalar that an access may touch.
    fn for_each_scalar(&self, inst: Value, place: Place, mut visit: impl FnMut(i64, u32)) {
        let size = self.unit.accessed_type(inst).element().bytes();
        for offset in self.offsets(inst, place) {
            self.unit.accessed_components(inst).for_each(|at| visit(offset + i64::from(at * size), size));
        }
    }

    fn trace_pointers(&mut self, ranges: Option<&Ranges>) -> Vec<Usage> {
        let unit = self.unit;
        let mut usages = vec![Usage::default(); unit.variables.len()];
        self.places = vec![None; unit.inst_count()];
        let mut is_pointer = vec![false; unit.inst_count()];
        for inst in unit.live_insts() {
            if !unit.args(inst).iter().any(|arg| is_pointer[arg.or_entry().index()])
                && unit[inst].op != Op::VariableAddress
            {
                continue;
            }
            is_pointer[inst.index()] = matches!(unit[inst].op, Op::VariableAddress | Op::Iadd);
            // A load has a place, but its result is no pointer.
            let pointer = |value: Value| {
                unit.op(value).filter(|&op| op != Op::Load).and_then(|_| self.places[value.index()])
            };
            let op = unit[inst].op;
            // The operand that carries the pointer, in a sum or an address.
            let mut followed = None;
            let is_plain = |access: treepie_ir::Access| access.is_plain() && access.space == Space::Private;
            if op == Op::Iadd || matches!(op, Op::Load | Op::Store) && unit.access(inst).is_some_and(is_plain)
            {
                followed = (0..2).find_map(|at| Some((at, pointer(unit.operand(inst, at))?)));
            }
            for (at, operand) in unit.operands(inst).enumerate() {
                if let Some(place) = pointer(operand) {
                    usages[place.variable.index()].escapes |=
                        followed.is_none_or(|(carrier, _)| carrier != at);
                }
            }
            if let Attr::Variable(variable) = unit.attr(inst) {
                usages[variable.index()].is_named = true;
                self.places[inst.index()] = Some(Place { variable, offset: 0, step: 0, span: 0 });
            }
            let Some((at, place)) = followed else { continue };
            let mut place = place.plus(unit, ranges, unit.operand(inst, 1 - at));
            if let Some(access) = unit.access(inst) {
                place.offset = place.offset.wrapping_add(access.displacement);
                let usage = &mut usages[place.variable.index()];
                usage.is_read |= op == Op::Load;
                usage.needs_memory |= place.step != 0 && ranges.is_none();
                if place.step == 0 {
                    usage.worth += SELECTS_PER_DIRECT;
                } else if !usage.needs_memory {
                    let (choices, components) =
                        (self.offsets(inst, place).len(), unit.accessed_components(inst).count());
                    usage.needs_memory = choices > MAX_CHOICES;
                    usage.selects += choices * components;
                    usage.worth += SELECTS_PER_INDEXED * components.min(2);
                }
            }
            self.places[inst.index()] = Some(place);
        }
        usages
    }

    fn cut_variables(&mut self, usages: &[Usage]) {
        const STORED: u8 = 1;
        const CUT_BEFORE: u8 = 2;
        let unit = self.unit;
        // For each promoted variable, a mark for each byte. One that is never read needs no cells.
        let mut marks: Vec<Option<Vec<u8>>> = (usages.iter().zip(&unit.variables))
            .map(|(usage, variable)| match usage {
                Usage { escapes: true, .. } | Usage { is_named: false, .. } => None,
                Usage { is_read: false, .. } => Some(Vec::new()),
                _ => (!usage.needs_memory && usage.selects <= usage.worth && variable.size <= MAX_BYTES)
                    .then(|| vec![0; variable.size as usize + 1]),
            })
            .collect();
        for inst in unit.with_op(Op::Store) {
            let Some(place) = self.places[inst.index()] else { continue };
            let Some(marks) = marks[place.variable.index()].as_mut().filter(|marks| !marks.is_empty()) else {
                continue;
            };
            self.for_each_scalar(inst, place, |offset, size| {
                let bytes = offset as usize..offset as usize + size as usize;
                marks[bytes.start] |= CUT_BEFORE;
                marks[bytes.end] |= CUT_BEFORE;
                marks[bytes].iter_mut().for_each(|mark| *mark |= STORED);
            });
        }
        for marks in marks {
            let first = self.cells.len();
            let (bytes, mut at) = (marks.as_deref().unwrap_or_default(), 0);
            while at < bytes.len() {
                let run = 1 + bytes[at + 1..].iter().take_while(|&&mark| mark == STORED).count();
                let size = 1 << run.ilog2();
                if bytes[at] & STORED != 0 {
                    self.cells.push((at as u32, Type::scalar(8 * size as u32)));
                }
                at += size;
            }
            self.of_variable.push(marks.map(|_| first..self.cells.len()));
        }
    }
}
