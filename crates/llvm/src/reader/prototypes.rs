//! The types that the intrinsics take and give. The IR has only bits, so nothing later could tell a float from an integer.

use super::Reader;
use super::call::Call;
use super::intrinsic::is;
use crate::error::Result;
use crate::types::{Scalar, Shape, Ty};

/// A letter for the result and for each argument, and the intrinsics that go by them. A capital stands for one type
/// throughout, and all the capitals have equally many elements.
const PROTOTYPES: [(&str, &str); 26] = [
    ("FF", "sqrt sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 fabs canonicalize"),
    ("FF", "floor ceil trunc rint nearbyint round roundeven"),
    ("FFF", "pow atan2 copysign minnum maxnum minimum maximum minimumnum maximumnum"),
    ("FFFF", "fma fmuladd amdgcn.fmed3"),
    ("FF?", "powi ldexp amdgcn.ldexp"),
    ("?F", "frexp modf sincos"),
    ("IF", "fptosi.sat fptoui.sat lround llround lrint llrint convert.to.fp16 amdgcn.frexp.exp"),
    ("FI", "convert.from.fp16"),
    ("IFw", "is.fpclass amdgcn.class"),
    ("GFm", "fptrunc.round"),
    ("IFmmb", "convert.to.arbitrary.fp"),
    ("FIm", "convert.from.arbitrary.fp"),
    ("II", "ctpop bswap bitreverse"),
    ("IIb", "abs ctlz cttz"),
    ("III", "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat"),
    ("IIII", "fshl fshr"),
    ("JII", "scmp ucmp"),
    ("?II", "sadd.with.overflow ssub.with.overflow smul.with.overflow"),
    ("?II", "uadd.with.overflow usub.with.overflow umul.with.overflow"),
    ("FF", "amdgcn.rcp amdgcn.rsq amdgcn.sqrt amdgcn.exp2 amdgcn.log amdgcn.sin amdgcn.cos"),
    ("FF", "amdgcn.fract amdgcn.frexp.mant"),
    ("w", "amdgcn.workitem.id amdgcn.workgroup.id amdgcn.wavefrontsize"),
    ("www", "amdgcn.mbcnt amdgcn.ds.bpermute amdgcn.ds.swizzle"),
    ("wwww", "amdgcn.perm amdgcn.sad amdgcn.alignbyte"),
    ("IIww", "amdgcn.ubfe amdgcn.sbfe"),
    ("Ib", "amdgcn.ballot"),
];

/// `name` is what follows `llvm.`.
pub(super) fn prototype(name: &str) -> Option<&'static str> {
    PROTOTYPES
        .iter()
        .find(|(_, stems)| stems.split(' ').any(|stem| is(name, stem)))
        .map(|&(letters, _)| letters)
}

fn in_words(letter: char) -> &'static str {
    match letter {
        'F' | 'G' => "a float",
        'I' | 'J' => "an integer",
        'b' => "an `i1`",
        'w' => "an `i32`",
        'm' => "a metadata string",
        _ => "a value",
    }
}

impl Reader<'_> {
    pub(super) fn check_prototype(&self, letters: &str, call: &Call) -> Result<()> {
        let values = || letters.chars().filter(|&letter| letter != 'm');
        let types = || std::iter::once(call.result).chain(call.arguments.iter().map(|argument| argument.ty));
        let slots = || values().zip(types());
        let is_complete =
            values().count() == types().count() && letters.matches('m').count() == call.strings.len();
        if !(is_complete && slots().all(|(letter, ty)| self.suits(letter, ty))) {
            let words: Vec<&str> = letters.chars().map(in_words).collect();
            let taken = if words.len() > 1 { words[1..].join(", ") } else { "nothing".into() };
            return self.fail(format!("`{}` takes {taken}, and gives {}", call.name, words[0]));
        }
        let length = |ty: Ty| match self.types[ty].shape {
            Shape::Vector(count, _) | Shape::Wides(count, _) => Some(count),
            _ => None,
        };
        let capitals = || slots().filter(|(letter, _)| letter.is_ascii_uppercase());
        let agree = capitals().all(|(letter, ty)| {
            capitals().all(|(other, its)| if letter == other { ty == its } else { length(ty) == length(its) })
        });
        if agree {
            Ok(())
        } else {
            self.fail(format!("the types of this call of `{}` do not agree", call.name))
        }
    }

    fn suits(&self, letter: char, ty: Ty) -> bool {
        match letter {
            'F' | 'G' => matches!(self.types.element(ty), Some(Scalar::Float(_))),
            'I' | 'J' => matches!(self.types.element(ty), Some(Scalar::Int(_))) || self.is_wide(ty),
            'b' => self.types[ty].shape == Shape::Scalar(Scalar::Int(1)),
            'w' => self.types[ty].shape == Shape::Scalar(Scalar::Int(32)),
            _ => true,
        }
    }
}
