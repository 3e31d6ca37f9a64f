//! Binary operators, negation and comparisons.

use treepie_builtins::{Builtin, Precision};
use treepie_ir::{Builder, Conversion, Flags, Format, Op, Value};

use super::{Parts, Reader, Typed, bits};
use crate::cursor::Modifiers;
use crate::error::Result;
use crate::types::{Scalar, Ty};

/// Each operator's opcode, and whether it reads its operands as signed.
const INTEGER_OPERATORS: [(&str, Op, bool); 13] = [
    ("add", Op::Iadd, false),
    ("sub", Op::Isub, false),
    ("mul", Op::Imul, false),
    ("udiv", Op::Udiv, false),
    ("sdiv", Op::Idiv, true),
    ("urem", Op::Urem, false),
    ("srem", Op::Irem, true),
    ("shl", Op::Shl, false),
    ("lshr", Op::Ushr, false),
    ("ashr", Op::Ishr, true),
    ("and", Op::And, false),
    ("or", Op::Or, false),
    ("xor", Op::Xor, false),
];

pub(super) const FAST_MATH_FLAGS: [&str; 8] =
    ["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];

/// A float in a format that has arithmetic: `bfloat` is widened.
pub(super) fn widened(b: &mut Builder, format: Format, x: Value) -> Value {
    if format == Format::BF16 { b.convert(Conversion::new(format.into(), Format::F32.into()), x) } else { x }
}

pub(super) fn is_operator(opcode: &str) -> bool {
    INTEGER_OPERATORS.iter().any(|(name, ..)| *name == opcode)
        || matches!(opcode, "fneg" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "icmp" | "fcmp")
}

fn flags_of(operator: &str) -> &'static [&'static str] {
    match operator {
        "add" | "sub" | "mul" | "shl" => &["nsw", "nuw"],
        "udiv" | "sdiv" | "lshr" | "ashr" => &["exact"],
        "or" => &["disjoint"],
        "icmp" => &["samesign"],
        _ if operator.starts_with('f') => &FAST_MATH_FLAGS,
        _ => &[],
    }
}

impl<'a> Reader<'a> {
    pub(super) fn arithmetic(&mut self, opcode: &str) -> Result<Typed> {
        let is_integer = INTEGER_OPERATORS.iter().any(|(name, ..)| *name == opcode);
        let (modifiers, ty) = self.types.modified(&mut self.cursor)?;
        let predicate = modifiers.words().next_back().filter(|_| opcode.ends_with("cmp")).unwrap_or_default();
        modifiers.allow(&[flags_of(opcode), &[predicate]])?;
        let a = self.value(ty)?;
        self.set_float_flags(modifiers);
        if opcode == "fneg" {
            self.format(a.ty)?;
            return Ok(Typed { ty: a.ty, parts: self.each([&a.parts], |b, [x]| b.fneg(x))? });
        }
        self.cursor.expect(",")?;
        let b = self.value(a.ty)?;
        let parts = match opcode {
            _ if is_integer => return self.integer_binary(opcode, modifiers, &a, &b),
            "icmp" => self.integer_comparison(predicate, &a, &b)?,
            "fcmp" => self.float_comparison(predicate, &a, &b)?,
            _ => return self.float_binary(opcode, modifiers, &a, &b),
        };
        Ok(Typed { ty: self.types.shaped_like(a.ty, Scalar::Int(1)), parts })
    }

    pub(super) fn integer_binary(
        &mut self,
        opcode: &str,
        modifiers: Modifiers,
        a: &Typed,
        b: &Typed,
    ) -> Result<Typed> {
        let Some(&(_, op, signed)) = INTEGER_OPERATORS.iter().find(|(name, ..)| *name == opcode) else {
            return self.fail(format!("`{opcode}` is not a constant of this type"));
        };
        self.ensure(a.ty == b.ty, "the operands differ in type")?;
        if self.is_wide(a.ty) {
            return Ok(self.wide_binary(op, signed, a, b));
        }
        let width = self.int_width(a.ty)?;
        // An `or` of disjoint bits is how LLVM writes many an address's sum.
        let (op, mut flags) = if modifiers.has("disjoint") && width > 1 {
            (Op::Iadd, Flags::NO_WRAP)
        } else {
            (op, Flags::empty())
        };
        if op.is(treepie_ir::Properties::WRAPS) {
            flags |= if modifiers.has("nsw") { Flags::NO_SIGNED_WRAP } else { Flags::empty() };
            flags |= if modifiers.has("nuw") { Flags::NO_UNSIGNED_WRAP } else { Flags::empty() };
        }
        let flags = if Scalar::Int(width).ir().bits() == width && width > 1 { flags } else { Flags::empty() };
        let parts = self.each([&a.parts, &b.parts], |b, operands| {
            if matches!(op, Op::And | Op::Or | Op::Xor) {
                return b.alu(op, &operands);
            }
            let [x, y] = operands.map(|operand| bits::extended(b, operand, width, signed));
            let y = if matches!(op, Op::Shl | Op::Ushr | Op::Ishr) { b.low(y) } else { y };
            let result = b.flagged(op, flags, &[x, y]);
            bits::truncated(b, result, width)
        })?;
        Ok(Typed { ty: a.ty, parts })
    }

    pub(super) fn integer_comparison(&mut self, predicate: &str, a: &Typed, b: &Typed) -> Result<Parts> {
        self.ensure(a.ty == b.ty, "the operands differ in type")?;
        let (op, swapped) = match predicate {
            "eq" => (Op::Ieq, false),
            "ne" => (Op::Ine, false),
            "slt" | "sgt" => (Op::Ilt, predicate == "sgt"),
            "sge" | "sle" => (Op::Ige, predicate == "sle"),
            "ult" | "ugt" => (Op::Ult, predicate == "ugt"),
            "uge" | "ule" => (Op::Uge, predicate == "ule"),
            _ => return self.fail(format!("`{predicate}` is not a predicate of `icmp`")),
        };
        let [a, b] = if swapped { [b, a] } else { [a, b] };
        let width = match self.types.element(a.ty) {
            Some(pointer @ Scalar::Pointer(..)) => pointer.ir().bits(),
            _ if self.is_wide(a.ty) => return Ok(self.wide_comparison(op, a, b)),
            _ => self.int_width(a.ty)?,
        };
        self.each([&a.parts, &b.parts], |b, operands| {
            let operands =
                operands.map(|operand| bits::extended(b, operand, width, predicate.starts_with('s')));
            b.alu(op, &operands)
        })
    }

    pub(super) fn float_comparison(&mut self, predicate: &str, a: &Typed, b: &Typed) -> Result<Parts> {
        type Test = fn(&mut Builder, Value, Value) -> Value;
        let ordered: [(&str, &str, Test); 8] = [
            ("oeq", "une", Builder::feq),
            ("olt", "uge", Builder::flt),
            ("oge", "ult", Builder::fge),
            ("ogt", "ule", |b, x, y| b.flt(y, x)),
            ("ole", "ugt", |b, x, y| b.fge(y, x)),
            ("one", "ueq", |b, x, y| {
                let [below, above] = [b.flt(x, y), b.flt(y, x)];
                b.or(below, above)
            }),
            ("ord", "uno", |b, x, y| {
                let [x, y] = [x, y].map(|operand| b.feq(operand, operand));
                b.and(x, y)
            }),
            ("false", "true", |b, _, _| b.bool(false)),
        ];
        let Some((_, opposite, test)) =
            ordered.into_iter().find(|(own, opposite, _)| [*own, *opposite].contains(&predicate))
        else {
            return self.fail(format!("`{predicate}` is not a predicate of `fcmp`"));
        };
        self.ensure(a.ty == b.ty, "the operands differ in type")?;
        let [a, b] = [self.reals(a)?, self.reals(b)?];
        self.each([&a, &b], |b, [x, y]| {
            let holds = test(b, x, y);
            if predicate == opposite { b.not(holds) } else { holds }
        })
    }

    fn float_binary(&mut self, opcode: &str, modifiers: Modifiers, a: &Typed, b: &Typed) -> Result<Typed> {
        if opcode == "frem" {
            let parts = self.builtin_on_each(Builtin::Fmod, Precision::Full, &[a.clone(), b.clone()])?;
            return self.narrowed(a.ty, parts);
        }
        if opcode == "fdiv" {
            self.set_division_flags(modifiers);
        }
        let [x, y] = [self.reals(a)?, self.reals(b)?];
        let parts = self.each([&x, &y], |b, [x, y]| match opcode {
            "fadd" => b.fadd(x, y),
            "fsub" => b.fsub(x, y),
            "fmul" => b.fmul(x, y),
            _ => b.fdiv(x, y),
        })?;
        self.narrowed(a.ty, parts)
    }

    pub(super) fn set_float_flags(&mut self, modifiers: Modifiers) {
        let waived = |word| match word {
            "nnan" => Flags::KEEP_NAN,
            "ninf" => Flags::KEEP_INFINITY,
            "nsz" => Flags::KEEP_SIGNED_ZERO,
            "contract" | "reassoc" => Flags::EXACT,
            "fast" => Flags::STRICT,
            _ => Flags::empty(),
        };
        self.b.float_flags =
            modifiers.words().map(waived).fold(Flags::STRICT, |flags, waived| flags - waived);
    }

    /// A division or square root is correctly rounded unless a flag or `!fpmath` allows less.
    pub(super) fn set_division_flags(&mut self, modifiers: Modifiers) {
        let is_relaxed = ["fast", "afn", "arcp"].iter().any(|word| modifiers.has(word))
            || !self.cursor.peek().starts_statement && self.cursor.attachment("fpmath").is_some();
        self.b.float_flags.set(Flags::EXACT, !is_relaxed);
    }

    /// A float's parts, [`widened`].
    pub(super) fn reals(&mut self, value: &Typed) -> Result<Parts> {
        let format = self.format(value.ty)?;
        self.each([&value.parts], |b, [x]| widened(b, format, x))
    }

    /// Undoes [`Self::reals`].
    pub(super) fn narrowed(&mut self, ty: Ty, parts: Parts) -> Result<Typed> {
        let is_widened = self.types.element(ty) == Some(Scalar::Float(Format::BF16));
        let narrow = Conversion::new(Format::F32.into(), Format::BF16.into());
        let parts =
            self.each(
                [&parts],
                |b, [x]| if is_widened && b.ty(x).bits() == 32 { b.convert(narrow, x) } else { x },
            )?;
        Ok(Typed { ty, parts })
    }
}
