//! Rules on the types and modifiers that each opcode takes.

use super::Strictness::{Own, Vendor};
use super::footprint::dpas_bytes;
use super::rule::{Row, Site, rule};
use crate::Opcode::*;
use crate::Type::{self, *};
use crate::{Condition, Detail, Format, Place, Reg, Src, SubByte};

fn is_accumulator(place: Place) -> bool {
    matches!(place.reg(), Some(Reg::Acc(_)))
}

fn is_modified(src: &Src) -> bool {
    src.negate || src.abs
}

fn is_quad_integer(ty: Type) -> bool {
    matches!(ty, Q | UQ)
}

fn is_integer_multiply(it: &Site) -> bool {
    it.opcode == Mul && !it.src[0].ty.is_float()
}

/// Whether the instruction turns a value that passes one test into one that passes the other, or back.
fn converts(it: &Site, one: fn(Type) -> bool, other: fn(Type) -> bool) -> bool {
    one(it.dst.ty) && it.any_source(|src| other(src.ty))
        || other(it.dst.ty) && it.any_source(|src| one(src.ty))
}

/// The types that the result is computed from and stored as. A comparison's result is a mask.
fn computed_types<'a>(it: &'a Site) -> impl Iterator<Item = Type> + 'a {
    let dst = (!matches!(it.opcode, Cmp | Cmpn)).then_some(it.dst.ty);
    it.sources().iter().map(|src| if src.ty == VF { F } else { src.ty }).chain(dst)
}

pub const RULES: &[Row] = &[
    rule(Vendor, "saturate", "the opcode must take saturation", |it| {
        it.saturate && !it.opcode.takes_saturate()
    }),
    rule(Own, "rounding-type", "frc and the roundings to integers take only f", |it| {
        matches!(it.opcode, Frc | Rndd | Rnde | Rndu | Rndz) && computed_types(it).any(|ty| ty != F)
    }),
    rule(
        Vendor,
        "condition",
        "the opcode must take a condition, and a bitwise one neither ov nor un",
        |it| match it.condition {
            Some(Condition::Overflow | Condition::Unordered) if it.opcode.is_bitwise() => true,
            condition => condition.is_some() && !it.opcode.takes_condition(),
        },
    ),
    rule(
        Vendor,
        "source-modifier",
        "the opcode must take source modifiers, and a bitwise one neither (abs) nor any on an accumulator",
        |it| {
            it.any_source(|src| {
                is_modified(src) && !it.opcode.takes_source_modifiers()
                    || it.opcode.is_bitwise() && (src.abs || src.negate && is_accumulator(src.place))
            })
        },
    ),
    rule(Vendor, "needs-condition", "cmp, cmpn and csel have a condition", |it| {
        matches!(it.opcode, Cmp | Cmpn | Csel) && it.condition.is_none()
    }),
    rule(Vendor, "sel-choice", "sel has a predicate or a condition, not both", |it| {
        it.opcode == Sel && it.predicate.is_some() == it.condition.is_some()
    }),
    rule(Vendor, "null-source", "an instruction that has a result reads no null source", |it| {
        !matches!(it.opcode, Movi | Bfn)
            && (!it.dst.place.is_null() || it.writes_flag())
            && it.any_source(|src| src.place.is_null())
    }),
    rule(Vendor, "number-kind", "the opcode must take floats, or integers", |it| {
        it.any_type(|ty| !if ty.is_float() { it.opcode.takes_floats() } else { it.opcode.takes_integers() })
    }),
    rule(Vendor, "float-with-integer", "only mov mixes floats with integers", |it| {
        let is_float = it.src[0].ty.is_float();
        !matches!(it.opcode, Mov | Movi) && computed_types(it).any(|ty| ty.is_float() != is_float)
    }),
    rule(Vendor, "mixed-floats", "only mov and srnd mix float types, apart from bf with f", |it| {
        let widened = |ty| if ty == BF { F } else { ty };
        let mut floats = computed_types(it).filter(|ty| ty.is_float()).map(widened);
        !matches!(it.opcode, Mov | Srnd) && floats.next().is_some_and(|first| floats.any(|ty| ty != first))
    }),
    rule(Vendor, "no-conversion", "64-bit types convert neither to nor from bytes and 16-bit floats", |it| {
        converts(it, |ty| ty.bytes() == 8, |ty| ty.bytes() == 1 || matches!(ty, HF | BF))
    }),
    rule(
        Vendor,
        "narrow-floats",
        "bf8 and hf8 convert to and from hf, tf32 from f, and srnd makes hf of f or bf8 of hf",
        |it| match (it.opcode, it.dst.ty, it.src[0].ty) {
            (Srnd, HF, F) | (Srnd, BF8, HF) => it.src[1].ty != it.src[0].ty,
            (Srnd, ..) => true,
            (Mov, BF8 | HF8, HF) | (Mov, HF, BF8 | HF8) | (Mov, TF32, F) => false,
            _ => it.any_type(|ty| matches!(ty, BF8 | HF8 | TF32)),
        },
    ),
    rule(
        Vendor,
        "bfloat",
        "bf goes with f, on at most 16 lanes, in mov, add, mul, mac, mad, sel and cmp, and not as a \
         product's last factor",
        |it| {
            let last_factor = matches!(it.opcode, Mul | Mac | Mad).then(|| it.src[it.source_count() - 1].ty);
            it.has_type(BF)
                && (!it.has_type(F)
                    || it.exec_size > 16
                    || last_factor == Some(BF)
                    || !matches!(it.opcode, Mov | Add | Mul | Mac | Mad | Sel | Cmp))
        },
    ),
    rule(
        Vendor,
        "quad-integers",
        "64-bit integers are for mov, add, shifts and rotations, and for the result of mul",
        |it| match it.opcode {
            Mov | Add | Shl | Shr | Asr | Rol | Ror => false,
            Mul => it.any_source(|src| is_quad_integer(src.ty)),
            _ => it.any_type(is_quad_integer),
        },
    ),
    rule(Vendor, "byte-source", "only src0 can be a byte", |it| {
        it.sources()[1..].iter().any(|src| src.ty.bytes() == 1 && !src.place.is_null())
    }),
    rule(
        Vendor,
        "dword-multiply",
        "the second factor of an integer mul or mad is a word, unless the product has 64 bits",
        |it| match it.opcode {
            Mul => is_integer_multiply(it) && it.src[1].ty.bytes() > 2 && it.dst.ty.bytes() < 8,
            Mad => !it.dst.ty.is_float() && it.src[2].ty.bytes() > 2,
            _ => false,
        },
    ),
    rule(
        Vendor,
        "multiply-modifiers",
        "a mul of a dword takes no saturation, no condition and no modifier on its word; no integer mul \
         reads an accumulator",
        |it| {
            let has_modified_word = it.any_source(|src| src.ty.bytes() < 4 && is_modified(src));
            let is_decorated = it.saturate || it.condition.is_some() || has_modified_word;
            is_integer_multiply(it)
                && (it.src[0].ty.bytes() == 4 && is_decorated
                    || it.any_source(|src| is_accumulator(src.place)))
        },
    ),
    rule(Vendor, "operand-size", "the opcode must take operands of these sizes", |it| {
        let differs = it.any_source(|src| !src.is_immediate() && src.ty.bytes() != it.dst.ty.bytes());
        match it.opcode {
            Addc | Subb | Bfrev | Bfi2 | Bfe | Dp4a | Mach | Macl | Lzd => {
                it.dst.ty.bytes() != 4 || differs && it.opcode != Lzd
            }
            Fbh | Fbl | Bfi1 => it.dst.ty.bytes() != 4 || it.src[0].ty.bytes() != 4,
            Rol | Ror => !matches!(it.dst.ty, UQ | UD | UW) || it.src[0].ty != it.dst.ty,
            Add3 | Bfn => it.any_type(|ty| ty.bytes() == 1),
            Csel => differs || !matches!(it.dst.ty.bytes(), 2 | 4),
            _ => false,
        }
    }),
    rule(Own, "bfn-types", "bfn's sources are ud or uw", |it| {
        it.opcode == Bfn && it.any_source(|src| !matches!(src.ty, UD | UW))
    }),
    rule(Vendor, "bfi2-immediate", "bfi2 takes no immediate", |it| {
        it.opcode == Bfi2 && it.any_source(|src| src.is_immediate())
    }),
    rule(
        Vendor,
        "math-operands",
        "math works on directly named general registers of type f or hf, and its macros on df too",
        |it| {
            let is_known = matches!(it.dst.ty, F | HF) || it.dst.ty == DF && it.is_macro();
            it.opcode == Math
                && (!is_known
                    || it.dst.place.grf_byte().is_none()
                    || it.any_source(|src| !src.is_immediate() && src.place.grf_byte().is_none()))
        },
    ),
    rule(
        Vendor,
        "ternary-registers",
        "a three-source instruction names no architecture register but an accumulator, and in src2 only a \
         float one",
        |it| {
            let is_other =
                |place: Place| !matches!(place.reg(), None | Some(Reg::Grf(_) | Reg::Null | Reg::Acc(_)));
            it.opcode.format() == Format::Ternary
                && (is_other(it.dst.place)
                    || it.any_source(|src| is_other(src.place))
                    || is_accumulator(it.src[2].place) && !it.src[2].ty.is_float())
        },
    ),
    rule(
        Own,
        "wide-architecture-register",
        "an instruction with a float result or a 64-bit operand names no architecture register but an \
         accumulator",
        |it| {
            let is_other = |place: Place| {
                !matches!(place.reg(), None | Some(Reg::Grf(_) | Reg::Null | Reg::Acc(_) | Reg::Scalar))
            };
            (it.dst.ty.is_float() || it.any_type(|ty| ty.bytes() == 8))
                && (is_other(it.dst.place) || it.any_source(|src| is_other(src.place)))
        },
    ),
];

pub const DPAS_RULES: &[Row] = &[
    rule(Vendor, "dpas-shape", "dpas has 16 lanes and a depth of 8", |it| {
        it.exec_size != 16 || !matches!(it.detail, Detail::Dpas(dpas) if dpas.depth == 8)
    }),
    rule(
        Vendor,
        "dpas-types",
        "dpas multiplies bytes into dwords, or two matrices of hf, bf or tf32 into f or their own 16-bit \
         type",
        |it| {
            let ([sum, b, a], dst) = (it.src.map(|src| src.ty), it.dst.ty);
            let is_whole = matches!(it.detail, Detail::Dpas(dpas) if dpas.sub_byte == [SubByte::Whole; 2]);
            !match (b, a) {
                (B | UB, B | UB) => dst.bytes() == 4 && sum.bytes() == 4,
                (HF, HF) | (BF, BF) | (TF32, TF32) => {
                    is_whole && [dst, sum].iter().all(|&ty| ty == F || ty == a && ty != TF32)
                }
                _ => false,
            }
        },
    ),
    rule(
        Vendor,
        "dpas-operands",
        "the operands of dpas are general registers that start on a whole row, src0 may be null, and src1 \
         starts a register",
        |it| {
            let Detail::Dpas(dpas) = it.detail else { return false };
            let [dst, sum, _, a] =
                dpas_bytes(it, dpas).map(|bytes| (bytes / u32::from(dpas.repeat)).min(crate::GRF_BYTES));
            let starts =
                |place: Place, align: u32| place.grf_byte().is_some_and(|byte| byte.is_multiple_of(align));
            !(starts(it.dst.place, dst)
                && (it.src[0].place.is_null() || starts(it.src[0].place, sum))
                && starts(it.src[1].place, crate::GRF_BYTES)
                && starts(it.src[2].place, a))
        },
    ),
    rule(Vendor, "has-dpas", "a kernel that uses dpas declares has_dpas", |it| !it.code.kernel.env.has_dpas),
];
