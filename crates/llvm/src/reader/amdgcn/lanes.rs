//! The intrinsics that look across the lanes of a wave.

use smallvec::smallvec;
use treepie_ir::{Attr, Builder, Op, Properties, SystemValue, Type, Value};

use crate::error::Result;
use crate::reader::call::Call;
use crate::reader::intrinsic::is;
use crate::reader::{Parts, Reader, Typed, bits};

/// The predicates of `fcmp` and of `icmp`, in the order of LLVM's numbers for them.
const FLOAT_PREDICATES: &str = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
const INTEGER_PREDICATES: &str = "eq ne ugt uge ult ule sgt sge slt sle";
const FIRST_INTEGER_PREDICATE: u64 = 32;

const WAVE: u64 = 64;
const ROW: u64 = 16;
const QUAD: u64 = 4;

fn ballot(b: &mut Builder, condition: Value) -> Value {
    b.plain(Op::Ballot, Type::B64, Attr::None, &[condition])
}

fn has_bit(b: &mut Builder, bits: Value, position: Value) -> Value {
    let moved = b.ushr(bits, position);
    bits::truncated(b, moved, 1)
}

fn is_active(b: &mut Builder, lane: Value) -> Value {
    let always = b.bool(true);
    let active = ballot(b, always);
    has_bit(b, active, lane)
}

/// The lane at a position within the same group of `size` lanes.
fn within(b: &mut Builder, lane: Value, size: u64, position: Value) -> Value {
    let [start, position] =
        [(lane, !(size - 1)), (position, size - 1)].map(|(x, kept)| b.alu_imm(Op::And, x, kept));
    b.or(start, position)
}

/// Each lane of a quad has two bits of the pattern, which name another.
fn in_quad(b: &mut Builder, lane: Value, pattern: u64) -> Value {
    let (pattern, own) = (b.int(Type::B32, pattern), b.alu_imm(Op::And, lane, QUAD - 1));
    let place = b.iadd(own, own);
    let position = b.ushr(pattern, place);
    within(b, lane, QUAD, position)
}

/// The lane that a DPP control makes a lane read, and whether there is one.
fn dpp_source(b: &mut Builder, lane: Value, control: u64) -> Option<[Value; 2]> {
    let (count, always) = ((control % ROW) as i64, b.bool(true));
    let (size, distance, rotates) = match control {
        0..=0xff => return Some([in_quad(b, lane, control), always]),
        0x101..=0x10f => (ROW, count, false),
        0x111..=0x11f => (ROW, -count, false),
        0x121..=0x12f => (ROW, -count, true),
        0x130 | 0x134 => (WAVE, 1, count != 0),
        0x138 | 0x13c => (WAVE, -1, count != 8),
        0x140 | 0x141 => return Some([b.alu_imm(Op::Xor, lane, (ROW >> count) - 1), always]),
        // The last lane of the row, or of the half, before.
        0x142 | 0x143 => {
            let start = b.alu_imm(Op::And, lane, !((ROW << (count - 2)) - 1));
            return Some([b.alu_imm(Op::Isub, start, 1), b.alu_imm(Op::Ine, start, 0)]);
        }
        _ => return None,
    };
    let moved = b.alu_imm(Op::Iadd, lane, distance as u64);
    let source = within(b, lane, size, moved);
    Some([source, if rotates { always } else { b.ieq(source, moved) }])
}

fn swizzle_source(b: &mut Builder, lane: Value, pattern: u64) -> Option<Value> {
    const HALF: u64 = WAVE / 2;
    match pattern {
        0..0x8000 => {
            let steps = [(Op::And, 0), (Op::Or, 5), (Op::Xor, 10)];
            let position = steps.into_iter().fold(lane, |x, (op, at)| b.alu_imm(op, x, pattern >> at));
            Some(within(b, lane, HALF, position))
        }
        0x8000..0xc000 => Some(in_quad(b, lane, pattern)),
        _ => None,
    }
}

impl Reader<'_> {
    pub(super) fn cross_lane(&mut self, name: &str, call: &Call) -> Result<Option<Parts>> {
        let parts = match name {
            _ if is(name, "ballot") => self.lanes_where(self.scalars::<1>(call, Type::BOOL)?[0], call)?,
            _ if is(name, "icmp") || is(name, "fcmp") => self.compare_lanes(name.starts_with('f'), call)?,
            _ if is(name, "inverse.ballot") => {
                let [lanes] = self.arguments(call)?;
                let (width, lanes) = (self.int_width(lanes.ty)?, self.only(lanes)?);
                let (lanes, own) = (bits::resized(&mut self.b, lanes, width, 64, false), self.lane());
                smallvec![has_bit(&mut self.b, lanes, own)]
            }
            _ if is(name, "readfirstlane") => {
                let [value] = self.arguments(call)?;
                self.each([&value.parts], |b, [x]| b.plain(Op::ReadFirst, b.ty(x), Attr::None, &[x]))?
            }
            _ if is(name, "readlane") => {
                let [value, lane] = self.arguments(call)?;
                let lane = self.word(lane)?;
                self.shuffled(value, lane)?
            }
            _ if is(name, "writelane") => {
                let [value, lane, old] = self.arguments(call)?;
                let (lane, own) = (self.word(lane)?, self.lane());
                let is_named = self.b.ieq(lane, own);
                self.ensure(value.ty == old.ty, "the operands differ in type")?;
                self.each([&value.parts, &old.parts], |b, [new, old]| b.select(is_named, new, old))?
            }
            "ds.bpermute" => {
                let [byte, value] = self.arguments(call)?;
                let (byte, size) = (self.word(byte)?, self.b.system(SystemValue::SubgroupSize, 0));
                let (lane, last) = (self.b.alu_imm(Op::Ushr, byte, 2), self.b.alu_imm(Op::Isub, size, 1));
                let lane = self.b.and(lane, last);
                self.shuffled_or_zero(value, lane)?
            }
            "ds.swizzle" => {
                let [value, pattern] = self.arguments(call)?;
                let (pattern, own) = (self.immediate(pattern)?, self.lane());
                let lane = swizzle_source(&mut self.b, own, pattern);
                self.shuffled_or_zero(
                    value,
                    lane.ok_or_else(|| self.error("this swizzle is not supported"))?,
                )?
            }
            _ if is(name, "mov.dpp") || is(name, "update.dpp") => self.dpp(call)?,
            _ if let Some(rest) = name.strip_prefix("wave.reduce.") => {
                let ([value], stem) = (self.arguments(call)?, rest.split('.').next().unwrap_or_default());
                let op = Op::from_name(stem).or(Op::from_name(&format!("i{stem}")));
                let fits = |op: &Op| op.is(Properties::ASSOCIATIVE) && self.types[value.ty].size >= 4;
                let Some(op) = op.filter(fits) else { return self.unsupported(call.name) };
                self.each([&value.parts], |b, [x]| {
                    b.plain(Op::Reduce, b.ty(x), Attr::Reduction { op, cluster: 0 }, &[x])
                })?
            }
            _ => return Ok(None),
        };
        Ok(Some(parts))
    }

    /// `llvm.read_register`, of which only the mask of active lanes has a meaning here.
    pub(in crate::reader) fn read_register(&mut self, call: &Call) -> Result<Parts> {
        let always = self.b.bool(true);
        match call.strings.first().map_or("", |name| name.text) {
            "exec" | "exec_lo" => self.lanes_where(always, call),
            "exec_hi" => {
                let lanes = ballot(&mut self.b, always);
                Ok(smallvec![self.b.high(lanes)])
            }
            other => self.fail(format!("the register `{other}` cannot be read")),
        }
    }

    fn lane(&mut self) -> Value {
        self.b.system(SystemValue::Lane, 0)
    }

    fn immediate(&self, argument: &Typed) -> Result<u64> {
        self.b
            .constant(self.only(argument)?)
            .ok_or_else(|| self.error("a control argument must be a constant"))
    }

    fn lanes_where(&mut self, condition: Value, call: &Call) -> Result<Parts> {
        let (width, lanes) = (self.int_width(call.result)?, ballot(&mut self.b, condition));
        Ok(smallvec![bits::truncated(&mut self.b, lanes, width)])
    }

    fn compare_lanes(&mut self, is_float: bool, call: &Call) -> Result<Parts> {
        let [x, y, number] = self.arguments(call)?;
        let (names, first) =
            if is_float { (FLOAT_PREDICATES, 0) } else { (INTEGER_PREDICATES, FIRST_INTEGER_PREDICATE) };
        let predicate =
            names.split(' ').nth(self.immediate(number)?.wrapping_sub(first) as usize).unwrap_or("?");
        self.only(x)?;
        let holds = if is_float {
            self.float_comparison(predicate, x, y)?
        } else {
            self.integer_comparison(predicate, x, y)?
        };
        self.lanes_where(holds[0], call)
    }

    fn shuffled(&mut self, value: &Typed, lane: Value) -> Result<Parts> {
        self.each([&value.parts], |b, [x]| b.plain(Op::Shuffle, b.ty(x), Attr::None, &[x, lane]))
    }

    /// A lane that is not active gives zero.
    fn shuffled_or_zero(&mut self, value: &Typed, lane: Value) -> Result<Parts> {
        let (read, is_there) = (self.shuffled(value, lane)?, is_active(&mut self.b, lane));
        self.each([&read], |b, [x]| {
            let zero = b.int(b.ty(x), 0);
            b.select(is_there, x, zero)
        })
    }

    /// A lane keeps the old value if a mask leaves it out, or if it has no source and zeros are not asked for.
    fn dpp(&mut self, call: &Call) -> Result<Parts> {
        let (old, value, settings) = match &call.arguments[..] {
            [value, settings @ ..] if settings.len() == 4 => (value, value, settings),
            [old, value, settings @ ..] if settings.len() == 4 && old.ty == value.ty => {
                (old, value, settings)
            }
            _ => return self.fail("the arguments do not match the function"),
        };
        let [control, rows, banks, zeros] = [0, 1, 2, 3].map(|at| self.immediate(&settings[at]));
        let (own, rows, banks) = (self.lane(), rows?, banks?);
        let source = dpp_source(&mut self.b, own, control?);
        let [source, exists] = source.ok_or_else(|| self.error("gfx900 has no such DPP control"))?;
        let (read, b) = (self.shuffled(value, source)?, &mut self.b);
        let is_enabled = |lane: &u64| rows >> (lane / ROW) & banks >> (lane % ROW / QUAD) & 1 == 1;
        let (enabled, is_there) =
            (b.u64((0..WAVE).filter(is_enabled).map(|lane| 1 << lane).sum()), is_active(b, source));
        let (is_enabled, is_there, zeros) = (has_bit(b, enabled, own), b.and(exists, is_there), zeros? != 0);
        self.each([&read, &old.parts], |b, [read, old]| {
            let missing = if zeros { b.int(b.ty(old), 0) } else { old };
            let found = b.select(is_there, read, missing);
            b.select(is_enabled, found, old)
        })
    }
}
