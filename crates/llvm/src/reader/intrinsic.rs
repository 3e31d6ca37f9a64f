//! LLVM's own intrinsics.

use smallvec::smallvec;
use treepie_builtins::{Builtin, Precision};
use treepie_ir::{
    Access, Builder, Conversion, Flags, Format, Op, Overflow, Rounding, Space, Type, Value, mask,
};

use super::call::Call;
use super::memory::Filling;
use super::{Parts, Reader, Typed, bits};
use crate::error::Result;
use crate::types::Scalar;

/// Those that only inform the optimiser.
const IGNORED: [&str; 9] = [
    "lifetime",
    "dbg",
    "assume",
    "experimental.noalias",
    "invariant.end",
    "donothing",
    "sideeffect",
    "prefetch",
    "fake.use",
];

/// The builtins that LLVM has under another name.
const RENAMED: [(&str, &str); 8] = [
    ("minnum", "fmin"),
    ("maxnum", "fmax"),
    ("minimumnum", "fmin"),
    ("maximumnum", "fmax"),
    ("nearbyint", "rint"),
    ("roundeven", "rint"),
    ("powi", "pown"),
    ("fmuladd", "mad"),
];

const ROUNDINGS: [(&str, Rounding); 5] = [
    ("round.tonearest", Rounding::NearestEven),
    ("round.tonearestaway", Rounding::NearestAway),
    ("round.towardzero", Rounding::TowardZero),
    ("round.upward", Rounding::Up),
    ("round.downward", Rounding::Down),
];

/// Whether `name` is `stem`, with or without suffixes for its types.
pub(super) fn is(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl<'a> Reader<'a> {
    pub(super) fn intrinsic(&mut self, name: &str, call: &Call<'a>) -> Result<Parts> {
        let mut words = name.split('.');
        let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        match (first, second) {
            _ if IGNORED.iter().any(|stem| is(name, stem)) => Ok(Parts::new()),
            ("invariant", "start") => {
                Ok(self.part_types(call.result)?.into_iter().map(|ty| self.b.undefined(ty)).collect())
            }
            ("expect" | "launder" | "strip" | "canonicalize", _) | ("arithmetic", "fence") => {
                Ok(self.arguments::<1>(call)?[0].parts.clone())
            }
            ("memcpy" | "memmove" | "memset", _) => self.bulk_memory(first, call).map(|()| Parts::new()),
            ("ptrmask", _) => {
                let [pointer, kept] = self.arguments(call)?;
                self.space(pointer.ty).and(self.int_width(kept.ty))?;
                self.each([&pointer.parts, &kept.parts], |b, [address, kept]| {
                    let kept = b.resize_signed(kept, b.ty(address).bits());
                    b.and(address, kept)
                })
            }
            ("convert", "to" | "from") => self.convert_format(second == "to", call),
            ("fptosi" | "fptoui", "sat") => {
                let [value] = self.arguments(call)?;
                Ok(self.convert(value, call.result, [first == "fptosi"; 2], Conversion::saturating)?.parts)
            }
            ("fptrunc", "round") => {
                let ([value], rounding) = (self.arguments(call)?, self.rounding(call, 0)?);
                Ok(self
                    .convert(value, call.result, [false; 2], |conversion| conversion.rounded(rounding))?
                    .parts)
            }
            ("is", "fpclass") => self.float_class(call),
            ("vector", "reduce") => self.reduce_vector(words.next().unwrap_or_default(), call),
            _ => match call.arguments.first().and_then(|argument| self.types.element(argument.ty)) {
                Some(Scalar::Int(width)) => self.integer_intrinsic(first, second, width, call),
                Some(Scalar::Float(_)) => self.float_intrinsic(first, call),
                _ => self.unsupported(call.name),
            },
        }
    }

    fn bulk_memory(&mut self, name: &str, call: &Call) -> Result<()> {
        let [to, source, size, volatile] = self.arguments(call)?;
        let volatile = self.b.constant(self.only(volatile)?) != Some(0);
        let place = |at: usize, pointer| {
            let (address, access) =
                self.place(pointer, call.attributes[at].number::<u32>("align")?.unwrap_or(1).min(1 << 15))?;
            Ok((address, Access { volatile, ..access }))
        };
        let to = place(0, to)?;
        self.ensure(
            to.1.space != Space::Constant && self.int_width(size.ty)? >= 8,
            "the arguments do not match the function",
        )?;
        let filling = match name {
            "memset" => self
                .ensure(self.int_width(source.ty)? == 8, "`memset` takes a byte")
                .and(self.only(source))
                .map(Filling::Byte)?,
            _ => Filling::From(place(1, source)?),
        };
        let size = self.only(size)?;
        match filling {
            Filling::From(from) if name == "memmove" => self.copy_overlapping(to, from, size)?,
            _ => self.copy(to, filling, size),
        }
        Ok(())
    }

    fn rounding(&self, call: &Call, at: usize) -> Result<Rounding> {
        let name = call.strings.get(at).map_or("", |token| token.text);
        ROUNDINGS.iter().find(|(known, _)| *known == name).map(|&(_, rounding)| rounding).ok_or_else(|| {
            let valid = ROUNDINGS.map(|(name, _)| name).join(", ");
            call.strings
                .get(at)
                .unwrap_or(&self.here)
                .error(format!("`{name}` is not a rounding mode: use one of {valid}"))
        })
    }

    /// `llvm.convert.to.arbitrary.fp` and `llvm.convert.from.arbitrary.fp`, and the older pair for halves.
    fn convert_format(&mut self, narrows: bool, call: &Call) -> Result<Parts> {
        let [value] = self.arguments(call)?;
        let (float, code) = if narrows { (value.ty, call.result) } else { (call.result, value.ty) };
        let (float, width) = (self.format(float)?, self.int_width(code)?);
        let is_half = call.name.contains(".fp16");
        let name = call.strings.first().map_or("", |token| token.text);
        let narrow = Format::ALL.iter().copied().filter(|format| format.is_narrow());
        let named =
            narrow.clone().find(|&format| format.llvm_name() == name).or(is_half.then_some(Format::F16));
        let Some(format) = named else {
            let valid: Vec<&str> = narrow.map(Format::llvm_name).collect();
            return Err(call
                .strings
                .first()
                .unwrap_or(&self.here)
                .error(format!("`{name}` is not a format: use one of {}", valid.join(", "))));
        };
        if width != format.bits() {
            return self.fail(format!("{name} is held in an i{}, not an i{width}", format.bits()));
        }
        let conversion = match (narrows, is_half) {
            (false, _) => Conversion::new(format.into(), float.into()),
            (true, true) => Conversion::new(float.into(), format.into()),
            (true, false) => {
                let saturate = self.arguments(call).and_then(|[_, saturate]| self.only(saturate))?;
                let saturate = self
                    .b
                    .constant(saturate)
                    .ok_or_else(|| self.error("whether to saturate must be a constant"))?
                    != 0;
                let rounded = Conversion::new(float.into(), format.into()).rounded(self.rounding(call, 1)?);
                Conversion { saturate, overflow: Overflow::Infinity, ..rounded }
            }
        };
        self.each([&value.parts], |b, [x]| if float == format { x } else { b.convert(conversion, x) })
    }

    /// `llvm.is.fpclass`. Read as integers, the classes of each sign are ranges of the magnitude.
    pub(super) fn float_class(&mut self, call: &Call) -> Result<Parts> {
        let [value, classes] = self.arguments(call)?;
        let (format, classes) = (self.format(value.ty)?, self.word(classes)?);
        let infinity = format.from_f64(f64::INFINITY);
        let least_normal = 1 << infinity.trailing_zeros();
        let (quiet, sign) = (infinity + least_normal / 2, 1 << (format.bits() - 1));
        // Where each class starts, with its bit for a positive and for a negative number.
        let ranges = [
            (0, 6, 5),
            (1, 7, 4),
            (least_normal, 8, 3),
            (infinity, 9, 2),
            (infinity + 1, 0, 0),
            (quiet, 1, 1),
        ];
        self.each([&value.parts], |b, [x]| {
            let (magnitude, is_negative) = (b.alu_imm(Op::And, x, sign - 1), b.alu_imm(Op::Uge, x, sign));
            ranges.into_iter().fold(b.bool(false), |so_far, (start, positive, negative)| {
                let [positive, negative] = [positive, negative].map(|bit| {
                    let asked = b.alu_imm(Op::And, classes, 1 << bit);
                    b.alu_imm(Op::Ine, asked, 0)
                });
                let (reaches, asked) =
                    (b.alu_imm(Op::Uge, magnitude, start), b.select(is_negative, negative, positive));
                b.select(reaches, asked, so_far)
            })
        })
    }

    fn reduce_vector(&mut self, name: &str, call: &Call) -> Result<Parts> {
        let Some(vector) = call.arguments.last() else { return self.unsupported(call.name) };
        let is_signed = name.starts_with('s');
        let op = match name {
            "add" | "mul" | "smin" | "smax" => Op::from_name(&format!("i{}", name.trim_start_matches('s'))),
            _ => Op::from_name(name).filter(|op| op.is(treepie_ir::Properties::ASSOCIATIVE)),
        };
        let Some(op) = op else { return self.unsupported(call.name) };
        let element = self.types.element(vector.ty);
        self.ensure(
            call.arguments.iter().all(|argument| self.types.element(argument.ty) == element),
            "the operands differ in type",
        )?;
        if op.is_float() {
            let parts = call
                .arguments
                .iter()
                .map(|argument| self.reals(argument))
                .collect::<Result<Vec<_>>>()?
                .concat();
            let total = parts.into_iter().reduce(|a, b| self.b.alu(op, &[a, b]));
            return Ok(self.narrowed(call.result, total.into_iter().collect())?.parts);
        }
        let width = self.int_width(vector.ty)?;
        let parts = self.each([&vector.parts], |b, [x]| bits::extended(b, x, width, is_signed))?;
        let total =
            parts.into_iter().reduce(|a, b| self.b.alu(op, &[a, b])).expect("a vector has an element");
        Ok(smallvec![bits::truncated(&mut self.b, total, width)])
    }

    fn float_intrinsic(&mut self, name: &str, call: &Call) -> Result<Parts> {
        let is_relaxed = call.modifiers.has("afn") || call.modifiers.has("fast");
        let precision = if is_relaxed { Precision::Fast } else { Precision::Full };
        let own = RENAMED.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours);
        let parts = match (name, Builtin::from_name(own)) {
            ("minimum" | "maximum", _) => {
                let [x, y] = self.arguments(call)?;
                self.ensure(x.ty == y.ty, "the operands differ in type")?;
                let [x, y] = [self.reals(x)?, self.reals(y)?];
                // Unlike the IR's, these give NaN if either operand is.
                self.each([&x, &y], |b, [x, y]| {
                    let extreme = b.alu(if name == "minimum" { Op::Fmin } else { Op::Fmax }, &[x, y]);
                    [x, y].into_iter().fold(extreme, |so_far, operand| {
                        let is_nan = b.fne(operand, operand);
                        b.select(is_nan, operand, so_far)
                    })
                })?
            }
            ("sqrt", _) => {
                self.set_division_flags(call.modifiers);
                let x = self.reals(&call.arguments[0])?;
                self.each([&x], |b, [x]| b.fsqrt(x))?
            }
            (_, Some(builtin)) => {
                self.b.float_flags -= if name == "fmuladd" { Flags::EXACT } else { Flags::empty() };
                self.builtin_on_each(builtin, precision, &call.arguments)?
            }
            _ => return self.unsupported(call.name),
        };
        Ok(self.narrowed(call.result, parts)?.parts)
    }

    fn integer_intrinsic(&mut self, name: &str, variant: &str, width: u32, call: &Call) -> Result<Parts> {
        let count = match (name, variant) {
            ("fshl" | "fshr", _) => 3,
            ("abs" | "ctpop" | "ctlz" | "cttz" | "bswap" | "bitreverse", _) => 1,
            _ => 2,
        };
        let operands =
            call.arguments.get(..count).filter(|all| all.iter().all(|operand| operand.ty == all[0].ty));
        let Some(operands) = operands else { return self.unsupported(call.name) };
        let operand = |at: usize| &operands[at.min(count - 1)].parts[..];
        let operands = [operand(0), operand(1), operand(2)];
        let is_signed = name.starts_with('s') || name == "abs";
        let named = |name: &str| Op::from_name(&name.replacen('s', "i", usize::from(name.starts_with('s'))));
        match (name, variant) {
            ("sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul", "with") => {
                let wrapped =
                    self.integer_binary(&name[1..], call.modifiers, &call.arguments[0], &call.arguments[1])?;
                let overflowed =
                    self.each(operands, |b, [x, y, _]| overflows(b, &name[1..], is_signed, [x, y], width))?;
                Ok([wrapped.parts, overflowed].concat().into())
            }
            ("sadd" | "uadd" | "ssub" | "usub", "sat") => {
                let op = named(&format!("{name}_sat")).expect("the IR has all four");
                self.each(operands, |b, [x, y, _]| {
                    let operands = [x, y].map(|operand| bits::at_top(b, operand, width));
                    let result = b.alu(op, &operands);
                    bits::from_top(b, result, width)
                })
            }
            ("smin" | "smax" | "umin" | "umax" | "abs", _) => {
                let op = if name == "abs" { Op::Iabs } else { named(name).expect("the IR has all four") };
                self.each(operands, |b, operands| {
                    let operands = operands.map(|operand| bits::extended(b, operand, width, is_signed));
                    let result = b.alu(op, &operands[..count]);
                    bits::truncated(b, result, width)
                })
            }
            ("scmp" | "ucmp", _) => {
                let (less, result_width) =
                    (if is_signed { Op::Ilt } else { Op::Ult }, self.int_width(call.result)?);
                self.each(operands, |b, [x, y, _]| {
                    let [x, y] = [x, y].map(|operand| bits::extended(b, operand, width, is_signed));
                    let [above, below] = [[y, x], [x, y]]
                        .map(|pair| b.alu(less, &pair))
                        .map(|holds| b.resize_unsigned(holds, 64));
                    let order = b.isub(above, below);
                    bits::truncated(b, order, result_width)
                })
            }
            ("ctpop" | "ctlz" | "cttz" | "bitreverse" | "bswap" | "fshl" | "fshr", _)
                if name != "bswap" || width.is_multiple_of(8) =>
            {
                self.each(operands, |b, operands| bit_operation(b, name, operands, width))
            }
            _ => self.unsupported(call.name),
        }
    }

    /// A value of one scalar.
    pub(super) fn scalar_value(&mut self, scalar: Scalar, value: Value) -> Typed {
        Typed { ty: self.types.scalar(scalar), parts: smallvec![value] }
    }
}

/// Whether the true sum, difference or product differs from the wrapped one.
fn overflows(b: &mut Builder, name: &str, is_signed: bool, [x, y]: [Value; 2], width: u32) -> Value {
    let x = bits::at_top(b, x, width);
    if name == "mul" {
        let y = bits::extended(b, y, width, is_signed);
        let (low, high) = (b.imul(x, y), b.alu(if is_signed { Op::ImulHigh } else { Op::UmulHigh }, &[x, y]));
        let filling = if is_signed { b.alu_imm(Op::Ishr, low, u64::MAX) } else { b.int(b.ty(low), 0) };
        return b.ine(high, filling);
    }
    let y = bits::at_top(b, y, width);
    let (wrapping, saturating) = match (name, is_signed) {
        ("add", true) => (Op::Iadd, Op::IaddSat),
        ("add", false) => (Op::Iadd, Op::UaddSat),
        (_, true) => (Op::Isub, Op::IsubSat),
        (_, false) => (Op::Isub, Op::UsubSat),
    };
    let [wrapped, clamped] = [wrapping, saturating].map(|op| b.alu(op, &[x, y]));
    b.ine(wrapped, clamped)
}

fn bit_operation(b: &mut Builder, name: &str, operands: [Value; 3], width: u32) -> Value {
    let [x, y, amount] = operands.map(|operand| bits::extended(b, operand, width, false));
    let spare = b.ty(x).bits() - width;
    let result = match name {
        "ctpop" => b.popcount(x),
        "ctlz" => {
            let zeros = b.clz(x);
            b.alu_imm(Op::Isub, zeros, spare.into())
        }
        "cttz" => {
            let stopped = b.alu_imm(Op::Or, x, !mask(width));
            b.ctz(stopped)
        }
        "bitreverse" => {
            let reversed = b.bit_reverse(x);
            return bits::from_top(b, reversed, width);
        }
        "bswap" => {
            let mut bytes = bits::regrouped(b, &[x], width, 8, width / 8);
            bytes.reverse();
            return bits::regrouped(b, &bytes, 8, width, 1)[0];
        }
        _ => funnel_shift(b, name == "fshl", [x, y, amount], width),
    };
    bits::truncated(b, result, width)
}

/// Shifts `high` and `low`, side by side, and gives the half that they move into.
fn funnel_shift(b: &mut Builder, leftward: bool, [high, low, amount]: [Value; 3], width: u32) -> Value {
    let amount = b.alu_imm(Op::Urem, amount, width.into());
    let amount = b.low(amount);
    if high == low && width == b.ty(high).bits() {
        let amount = if leftward { amount } else { b.ineg(amount) };
        return b.rotl(high, amount);
    }
    // The other half shifts in two steps, since it may have to go by the whole width.
    let last = b.int(Type::B32, (width - 1).into());
    let rest = b.isub(last, amount);
    let (kept, kept_by, other, other_by) =
        if leftward { (high, Op::Shl, low, Op::Ushr) } else { (low, Op::Ushr, high, Op::Shl) };
    let once = b.alu_imm(other_by, other, 1);
    let [kept, other] = [b.alu(kept_by, &[kept, amount]), b.alu(other_by, &[once, rest])];
    b.or(kept, other)
}
