//! LLVM's own intrinsics.

use smallvec::smallvec;
use treepie_builtins::{Builtin, Precision};
use treepie_ir::{Access, Builder, Conversion, Flags, Format, Op, Overflow, Rounding, Space, Value};

use super::call::Call;
use super::memory::Filling;
use super::prototypes::prototype;
use super::{Parts, Reader, Typed, bits};
use crate::error::Result;
use crate::types::Scalar;

/// Those that only inform the optimiser.
const IGNORED: [&str; 14] = [
    "lifetime",
    "dbg",
    "assume",
    "experimental.noalias",
    "invariant.end",
    "donothing",
    "sideeffect",
    "prefetch",
    "fake.use",
    "debugtrap",
    "var.annotation",
    "pseudoprobe",
    "codeview.annotation",
    "stackrestore",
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
            ("invariant", "start") | ("stacksave", _) => {
                Ok(self.part_types(call.result)?.into_iter().map(|ty| self.b.undefined(ty)).collect())
            }
            ("expect" | "launder" | "strip" | "annotation" | "threadlocal", _)
            | ("arithmetic", "fence")
            | ("ptr", "annotation")
            | ("ssa", "copy") => Ok(self.arguments::<1>(call)?[0].parts.clone()),
            ("canonicalize", _) => {
                let [value] = self.arguments(call)?;
                let quiet = 1 << (self.format(value.ty)?.mantissa_bits() - 1);
                let reals = self.reals(value)?;
                self.each([&value.parts, &reals], |b, [x, real]| {
                    let (is_nan, quieted) = (b.fne(real, real), b.alu_imm(Op::Or, x, quiet));
                    b.select(is_nan, quieted, x)
                })
            }
            ("trap" | "ubsantrap", _) => {
                // A store to null faults on every target.
                let (null, zero) = (self.b.u64(0), self.b.u32(0));
                let at = self.b.address(null);
                self.b.store(at, zero, Access { volatile: true, ..Access::new(Space::Global, 4) });
                self.body.has_trapped = true;
                Ok(Parts::new())
            }
            ("is", "constant") => Ok(smallvec![self.b.bool(false)]),
            ("objectsize", _) => {
                let ([_, least], width) = (self.arguments(call)?, self.int_width(call.result)?);
                let unknown = self.b.not(self.only(least)?);
                self.ensure(self.int_width(least.ty)? == 1, "the arguments do not match the function")?;
                Ok(smallvec![bits::resized(&mut self.b, unknown, 1, width, true)])
            }
            ("read_register" | "read_volatile_register", _) => self.read_register(call),
            ("masked", "load" | "store" | "gather" | "scatter") => self.masked_access(second, call),
            ("lround" | "llround" | "lrint" | "llrint", _) => {
                let rounding =
                    if first.ends_with("round") { Rounding::NearestAway } else { Rounding::NearestEven };
                let [value] = self.arguments(call)?;
                Ok(self
                    .convert(value, call.result, [true; 2], |conversion| conversion.rounded(rounding))?
                    .parts)
            }
            ("vector", "reverse") => Ok(self.arguments::<1>(call)?[0].parts.iter().rev().copied().collect()),
            ("vector", "extract" | "insert") => self.subvector(second == "insert", call),
            ("memcpy" | "memmove" | "memset", _) => self.bulk_memory(first, call).map(|()| Parts::new()),
            ("ptrmask", _) => {
                let [pointer, kept] = self.arguments(call)?;
                self.space(pointer.ty).and(self.int_width(kept.ty))?;
                self.each([&pointer.parts, &kept.parts], |b, [address, kept]| {
                    let kept = b.resize_signed(kept, b.ty(address).bits());
                    b.and(address, kept)
                })
            }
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
            _ if prototype(name).is_none() => self.unsupported(call.name),
            ("convert", _) => self.convert_format(second == "to", call),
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

    /// Loads or stores the elements that a mask names, one at a time.
    fn masked_access(&mut self, name: &str, call: &Call) -> Result<Parts> {
        // Before LLVM 22 the alignment is an argument, after the address.
        let (value, pointers, mask) = match (name, &call.arguments[..]) {
            ("load" | "gather", [pointers, .., mask, value]) => (value, pointers, mask),
            ("store" | "scatter", [value, pointers, .., mask]) => (value, pointers, mask),
            _ => return self.unsupported(call.name),
        };
        let (count, is_scattered) = (value.parts.len(), matches!(name, "gather" | "scatter"));
        let fits = self.int_width(mask.ty)? == 1
            && mask.parts.len() == count
            && pointers.parts.len() == if is_scattered { count } else { 1 };
        let scalar = self
            .types
            .element(value.ty)
            .filter(|&scalar| fits && self.types.width(scalar) == scalar.ir().bits().max(8));
        let Some(scalar) = scalar else { return self.fail("the arguments do not match the function") };
        let (ty, access) = (self.types.scalar(scalar), Access::new(self.space(pointers.ty)?, 1));
        let mut loaded = Parts::new();
        for (at, (&part, &is_on)) in value.parts.iter().zip(&mask.parts).enumerate() {
            let (address, access) = match is_scattered {
                true => (pointers.parts[at], access),
                false => (pointers.parts[0], access.displaced(at as i32 * self.types[ty].size as i32)),
            };
            let label = self.b.begin_if(is_on);
            let (results, otherwise) = match name {
                "load" | "gather" => (self.load(ty, address, access)?, smallvec![part]),
                _ => self
                    .store(&Typed { ty, parts: smallvec![part] }, address, access)
                    .map(|()| (Parts::new(), Parts::new()))?,
            };
            self.b.break_to(label, &results);
            self.b.begin_else();
            self.b.break_to(label, &otherwise);
            loaded.extend(self.b.end());
        }
        Ok(loaded)
    }

    fn subvector(&mut self, inserts: bool, call: &Call) -> Result<Parts> {
        let (mut parts, new, start) = match (inserts, &call.arguments[..]) {
            (true, [whole, new, start]) => (whole.parts.clone(), Some(&new.parts), start),
            (false, [whole, start]) => (whole.parts.clone(), None, start),
            _ => return self.unsupported(call.name),
        };
        let count = new.map_or(self.types[call.result].leaves as usize, |new| new.len());
        let piece = self
            .b
            .constant(self.only(start)?)
            .and_then(|start| parts.get_mut(start as usize..)?.get_mut(..count));
        let Some(piece) = piece else {
            return self.fail("the piece must lie at a constant place in the vector");
        };
        let Some(new) = new else { return Ok(Parts::from_slice(piece)) };
        piece.copy_from_slice(new);
        Ok(parts)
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
            "fminimum" | "fmaximum" => Op::from_name(name.trim_end_matches("imum")),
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
            let combine = if name.ends_with("imum") { extreme_or_nan } else { Builder::alu };
            let total = parts.into_iter().reduce(|a, b| combine(&mut self.b, op, &[a, b]));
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
                let [x, y] = [self.reals(x)?, self.reals(y)?];
                let op = if name == "minimum" { Op::Fmin } else { Op::Fmax };
                self.each([&x, &y], |b, operands| extreme_or_nan(b, op, &operands))?
            }
            // These only touch the sign, which `bfloat` has where `half` does.
            ("fabs", _) => return self.each([&call.arguments[0].parts], |b, [x]| b.fabs(x)),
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

    /// A value of one scalar.
    pub(super) fn scalar_value(&mut self, scalar: Scalar, value: Value) -> Typed {
        Typed { ty: self.types.scalar(scalar), parts: smallvec![value] }
    }
}

/// Unlike the IR's minimum and maximum, LLVM's `minimum` and `maximum` give NaN if either operand is.
pub(super) fn extreme_or_nan(b: &mut Builder, op: Op, operands: &[Value]) -> Value {
    operands.iter().fold(b.alu(op, operands), |so_far, &operand| {
        let is_nan = b.fne(operand, operand);
        b.select(is_nan, operand, so_far)
    })
}
