//! Turns the common arithmetic instructions into steps on whole registers.
//!
//! An instruction is taken 16 lanes at a time. Its sources are read where they lie if they are packed
//! and of the right size, and otherwise go through temporaries, as does a result that needs narrowing.
//! What is not handled here returns `None`, and is left to `alu`, which defines the results.

#[macro_use]
mod step;
mod float;
mod half;
mod integer;
#[cfg(test)]
mod tests;

pub use step::{Step, run};

use std::ops::Range;

use treepie_float::low_bits;
use treepie_xe_isa::{Inst, Opcode, Place, PredicateMode, Reg, Resources, Src, Type};

use super::first_lanes;
use super::registers::{Elements, FloatMode, SLOT, TEMPORARIES, TEMPORARY_COUNT, flag_offset};
use crate::host::Host;
use step::{Gate, Operand, Routine, WIDTH};

/// All that the steps of an instruction depend on, beside the instruction.
#[derive(Clone, Copy)]
pub struct Setting {
    pub mode: FloatMode,
    pub resources: Resources,
    pub host: Host,
}

/// Appends the steps of `inst`. If it has none here, returns `false` and leaves `steps` as it was.
pub fn lower(inst: &Inst, setting: Setting, steps: &mut Vec<Step>) -> bool {
    let before = steps.len();
    let lanes = u32::from(inst.exec_size).min(WIDTH as u32);
    let lowered = is_plain(inst, setting.resources)
        && (0..u32::from(inst.exec_size)).step_by(WIDTH).all(|first| {
            let mut half = Half { inst, setting, first, lanes, steps, temporaries: 0, latest: None };
            (if inst.src[0].ty.is_float() { half.lower_float() } else { half.lower_integer() }).is_some()
        });
    if !lowered {
        steps.truncate(before);
    }
    lowered
}

/// Whether the operands are direct and of one kind, and no step can read what an earlier one has written.
fn is_plain(inst: &Inst, resources: Resources) -> bool {
    let direct = |place| !matches!(place, Place::Indirect { .. }) && place.reg() != Some(Reg::Timestamp);
    let fits = |src: &Src| {
        direct(src.place) && !src.ty.is_packed_vector() && src.ty.is_float() == inst.src[0].ty.is_float()
    };
    let lane_by_lane = inst.predicate.is_none_or(|predicate| predicate.mode == PredicateMode::Lane);
    if inst.is_macro() || !lane_by_lane || !direct(inst.dst.place) || !inst.sources().iter().all(fits) {
        return false;
    }
    let (half, whole) = (WIDTH as u32, u32::from(inst.exec_size));
    let reads_first_half = |src: &Src| {
        let (written, read) =
            (span((&inst.dst).into(), 0..half, resources), span(src.into(), half..whole, resources));
        read.start < written.end && written.start < read.end
    };
    let names_flag = |place: Place| matches!(place.reg(), Some(Reg::Flag(_)));
    let flags_clash = names_flag(inst.dst.place) && (inst.writes_flag() || whole > half)
        || whole > half && inst.sources().iter().any(|src| names_flag(src.place));
    let implicit = inst.opcode.reads_accumulator() || inst.opcode.writes_accumulator();
    let accumulators_clash = implicit && (whole > half || matches!(inst.dst.place.reg(), Some(Reg::Acc(_))));
    !flags_clash && !accumulators_clash && (whole <= half || !inst.sources().iter().any(reads_first_half))
}

/// From the first byte that `lanes` of an operand reach to the last.
fn span(elements: Elements, lanes: Range<u32>, resources: Resources) -> Range<usize> {
    let step = if elements.region.width == 1 { lanes.len() - 1 } else { 1 };
    let places =
        lanes.step_by(step).filter_map(|lane| elements.locate_direct(lane, resources).ok().flatten());
    let size = elements.ty.bytes() as usize;
    places.map(|at| at..at + size).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

/// Elements of `size` bytes. An operand's own may be smaller, and fill only the low bytes of each.
#[derive(Clone, Copy)]
struct Value {
    operand: Operand,
    size: u32,
}

/// A source as it lies in the registers: its elements start `shift` bits into those of `value`.
#[derive(Clone, Copy)]
struct Fetched {
    value: Value,
    shift: u32,
}

impl From<Value> for Fetched {
    fn from(value: Value) -> Self {
        Self { value, shift: 0 }
    }
}

/// For elements of `size` bytes from `at` on, `pitch` apart: where the larger elements that hold them start, and
/// how many bits before them. Aligned ones spare the host from joining the halves of two recent stores.
fn container(at: usize, size: u32, pitch: u32) -> (usize, u32) {
    let inside = if at.is_multiple_of(size as usize) { at % pitch as usize } else { 0 };
    (at - inside, 8 * inside as u32)
}

fn copy(size: u32) -> Routine {
    match size {
        1 => map!(|a: u8| a),
        2 => map!(|a: u16| a),
        _ => by_size!(size, T: u32 | u64, map!(|a: T| a)),
    }
}

/// A routine whose results are flags, with its sources.
type Comparison = (Routine, [Operand; 2]);

/// The lowering of up to 16 lanes of an instruction.
struct Half<'a> {
    inst: &'a Inst,
    setting: Setting,
    first: u32,
    lanes: u32,
    steps: &'a mut Vec<Step>,
    temporaries: usize,
    /// The result of the last step, if that step can as well write it to the destination.
    latest: Option<Operand>,
}

impl Half<'_> {
    /// Adds a step that writes all lanes of a new temporary.
    fn emit(&mut self, routine: Routine, sources: &[Operand]) -> Option<Operand> {
        self.emit_lanes(routine, sources, sources.iter().all(|source| source.is_uniform()))
    }

    fn emit_lanes(&mut self, routine: Routine, sources: &[Operand], scalar: bool) -> Option<Operand> {
        let at = (self.temporaries < TEMPORARY_COUNT).then_some(TEMPORARIES + self.temporaries * SLOT)?;
        self.temporaries += 1;
        let scalar = scalar || self.lanes == 1;
        self.push(routine, scalar, sources, at, Gate::OPEN);
        let result = if scalar { Operand::scalar(at) } else { Operand::vector(at) };
        self.latest = (scalar == (self.lanes == 1)).then_some(result);
        Some(result)
    }

    fn push(&mut self, routine: Routine, scalar: bool, sources: &[Operand], dst: usize, gate: Gate) {
        let sources = std::array::from_fn(|index| sources.get(index).copied().unwrap_or(Operand::ZERO));
        self.steps.push(Step::new(routine, scalar, self.setting.host, sources, dst, gate));
        self.latest = None;
    }

    /// Where the flag of this half's first lane is.
    fn flag(&self) -> usize {
        flag_offset(self.inst) + self.first as usize / 8
    }

    fn gate(&self) -> Gate {
        let inst = self.inst;
        let masked = Gate {
            lanes: first_lanes(self.lanes) as u16,
            forced: if inst.no_mask { !0 } else { 0 },
            first_lane: inst.channel_offset + self.first as u8,
            ..Gate::OPEN
        };
        match inst.predicate.filter(|_| inst.opcode != Opcode::Sel) {
            Some(predicate) => {
                Gate { flag: self.flag() as u16, invert: if predicate.invert { !0 } else { 0 }, ..masked }
            }
            None => masked,
        }
    }

    /// The offset of this half's first element of an operand, provided that its last exists too.
    fn locate(&self, elements: Elements) -> Option<usize> {
        let locate = |lane| elements.locate_direct(lane, self.setting.resources).ok().flatten();
        locate(self.first + self.lanes - 1).and(locate(self.first))
    }

    /// The elements at `at` as they lie there, packed.
    fn packed(&self, at: usize) -> Operand {
        if self.lanes == 1 { Operand::scalar(at) } else { Operand::vector(at) }
    }

    /// The bytes from one element of the destination to the next.
    fn pitch(&self) -> u32 {
        self.inst.dst.ty.bytes() * if self.lanes == 1 { 1 } else { u32::from(self.inst.dst.stride) }
    }

    /// The bits of a source. A stride makes each element a part of a larger one.
    fn fetch(&mut self, src: &Src) -> Option<Fetched> {
        let size = src.ty.bytes();
        let operand =
            match (src.place, src.region.stride(self.lanes as u8).map(|stride| u32::from(stride) * size)) {
                (Place::Immediate(bits), _) => Operand::constant(bits),
                (place, _) if place.is_null() => Operand::ZERO,
                (_, Some(0)) => Operand::scalar(self.locate(src.into())?),
                (_, Some(pitch @ (1 | 2 | 4 | 8))) => {
                    let (at, shift) = container(self.locate(src.into())?, size, pitch);
                    return Some(Fetched {
                        value: Value { operand: Operand::vector(at), size: pitch },
                        shift,
                    });
                }
                _ => return self.gather(src, self.locate(src.into())?).map(Fetched::from),
            };
        Some(Value { operand, size }.into())
    }

    /// Any other region, if each lane's distance from the first element, at `at`, fits a byte.
    fn gather(&mut self, src: &Src, at: usize) -> Option<Value> {
        let mut distances = [0; WIDTH];
        for (lane, distance) in (self.first..self.first + self.lanes).zip(&mut distances) {
            let element = Elements::from(src).locate_direct(lane, self.setting.resources).ok()??;
            *distance = u8::try_from(element.checked_sub(at)?).ok()?;
        }
        let distances = u128::from_le_bytes(distances);
        let routine = routine!(|registers, current| {
            let [start, low, high] = current.sources.map(|source| source.bits);
            let distances = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
            let element = |lane: usize| registers.get(start as usize + usize::from(distances[lane]), 8);
            let elements: [u64; N] = std::array::from_fn(element);
            step::store(registers, current, elements);
        });
        let sources = [at as u64, distances as u64, (distances >> 64) as u64].map(Operand::constant);
        Some(Value { operand: self.emit_lanes(routine, &sources, false)?, size: 8 })
    }

    /// Elements of `size` bytes, from those of `ty`.
    fn resize(&mut self, from: impl Into<Fetched>, ty: Type, size: u32) -> Option<Operand> {
        let Fetched { value, shift } = from.into();
        let mask = low_bits(8 * ty.bytes());
        let sign = if ty.is_signed() { mask / 2 + 1 } else { 0 };
        if value.operand == Operand::constant(value.operand.bits) {
            return Some(Operand::constant((value.operand.bits & mask ^ sign).wrapping_sub(sign)));
        }
        if shift == 0 && ty.bytes() >= size && (value.size == size || value.operand.is_uniform()) {
            self.latest = self.latest.filter(|_| value.size == size);
            return Some(value.operand);
        }
        if (value.size, ty.bytes(), size) == (8, 4, 4) && shift.is_multiple_of(32) {
            let half = if shift == 0 { map!(|a: u64| a as u32) } else { map!(|a: u64| (a >> 32) as u32) };
            return self.emit(half, &[value.operand]);
        }
        macro_rules! from {
            ($from:ty) => {
                match size {
                    1 => from!($from, u8),
                    2 => from!($from, u16),
                    4 => from!($from, u32),
                    _ => from!($from, u64),
                }
            };
            ($from:ty, $to:ty) => {
                per_lane!(store, lane, current, |a: $from| {
                    let (mask, sign) = (current.sources[1].bits, current.sources[2].bits as $to);
                    let (shift, mask) = (mask.trailing_zeros(), (mask >> mask.trailing_zeros()) as $to);
                    (a.wrapping_shr(shift) as $to & mask ^ sign).wrapping_sub(sign)
                })
            };
        }
        let routine = match value.size {
            1 => from!(u8),
            2 => from!(u16),
            4 => from!(u32),
            _ => from!(u64),
        };
        self.emit(routine, &[value.operand, Operand::constant(mask << shift), Operand::constant(sign)])
    }

    /// `a` in the lanes whose bit is set in the word at `flags`, else `b`.
    fn select(&mut self, flags: usize, a: Operand, b: Operand, size: u32) -> Option<Operand> {
        let routine = by_size!(size, T: u32 | u64, routine!(|registers, current| {
            let [a, b, flags] = &current.sources;
            let (a, mut b) = (step::load::<T, N>(registers, a), step::load::<T, N>(registers, b));
            let [flags] = step::load(registers, flags);
            for (lane, picked) in step::spread(flags).into_iter().enumerate().take(N) {
                b[lane] ^= (a[lane] ^ b[lane]) & picked as T;
            }
            step::store(registers, current, b);
        }));
        self.emit_lanes(routine, &[a, b, Operand::scalar(flags)], false)
    }

    /// What a `sel` with a predicate gives.
    fn select_by_predicate(&mut self, a: Operand, b: Operand, size: u32) -> Option<Operand> {
        match self.inst.predicate {
            Some(predicate) if predicate.invert => self.select(self.flag(), b, a, size),
            Some(_) => self.select(self.flag(), a, b, size),
            None => Some(a),
        }
    }

    /// Writes the low bytes of each element of `value` to the destination.
    fn store(&mut self, value: Value) -> Option<()> {
        let (dst, pitch) = (&self.inst.dst, self.pitch());
        if dst.place.is_null() {
            return Some(());
        }
        let (at, size) = (self.locate(dst.into()).filter(|_| pitch <= 8)?, dst.ty.bytes());
        let resized =
            self.resize(value, Type::integer(value.size, false), if size == pitch { size } else { 4 })?;
        if size == pitch {
            self.store_packed(at, resized, size);
            return Some(());
        }
        macro_rules! merge {
            ($ty:ty) => {
                per_lane!(store, lane, current, |new: u32, old: $ty| {
                    let mask = current.sources[2].bits as $ty;
                    (new as $ty).wrapping_shl(mask.trailing_zeros()) & mask | old & !mask
                })
            };
        }
        let (at, shift) = container(at, size, pitch);
        let routine = match (pitch, size, shift) {
            (2, ..) => merge!(u16),
            (4, ..) => merge!(u32),
            (_, 4, 0) => map!(|new: u32, old: u64| old >> 32 << 32 | u64::from(new)),
            (_, 4, 32) => map!(|new: u32, old: u64| u64::from(new) << 32 | u64::from(old as u32)),
            _ => merge!(u64),
        };
        self.push(
            routine,
            false,
            &[resized, Operand::vector(at), Operand::constant(low_bits(8 * size) << shift)],
            at,
            self.gate(),
        );
        Some(())
    }

    /// Writes elements of `size` bytes at `at`.
    fn store_packed(&mut self, at: usize, operand: Operand, size: u32) {
        let gate = self.gate();
        // A condition is tested afterwards, and needs the result where it is.
        if self.latest == Some(operand) && !self.inst.writes_flag() {
            let step = self.steps.last_mut().expect("a step made the result");
            (step.dst, step.gate, self.latest) = (at as u16, gate, None);
        } else {
            self.push(copy(size), self.lanes == 1, &[operand], at, gate);
        }
    }

    /// A copy of `operand` that writing the destination cannot change.
    fn preserve(&mut self, operand: Operand, size: u32) -> Option<Operand> {
        if usize::from(operand.vector.max(operand.scalar)) >= TEMPORARIES || self.inst.dst.place.is_null() {
            return Some(operand);
        }
        self.emit(copy(size), &[operand])
    }

    fn store_flags(&mut self, (routine, sources): Comparison) {
        self.push(routine, self.lanes == 1, &sources, self.flag(), self.gate());
    }

    /// `a` in the lanes where a comparison holds, else `b`.
    fn select_by(
        &mut self,
        (routine, sources): Comparison,
        a: Operand,
        b: Operand,
        size: u32,
    ) -> Option<Operand> {
        let flags = self.emit_lanes(routine, &sources, false)?;
        self.select(flags.vector.max(flags.scalar).into(), a, b, size)
    }

    /// Finishes a `cmp`.
    fn store_comparison(&mut self, mut comparison: Comparison) -> Option<()> {
        if !self.inst.dst.place.is_null() {
            let size = self.inst.dst.ty.bytes().max(4);
            let operand = self.select_by(comparison, Operand::constant(u64::MAX), Operand::ZERO, size)?;
            self.store(Value { operand, size })?;
            comparison = (by_size!(size, T: u32 | u64, flags!(|a: T| a != 0)), [operand, Operand::ZERO]);
        }
        self.store_flags(comparison);
        Some(())
    }
}
