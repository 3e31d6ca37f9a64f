//! The text of constants, swizzles and flags.

use super::lexer::{Parsed, Token, Tokens};
use crate::{Constant, Flags, Format, Swizzle, Type, mask, sign_extend};

/// Integers from this size on are printed in hexadecimal.
const DECIMAL_LIMIT: u64 = 1 << 16;

/// A constant without its type. `float` says whether its reader takes it as one.
pub(super) fn print(Constant { ty, bits }: Constant, float: bool) -> String {
    let Some(bits) = bits else { return "undef".to_owned() };
    match Format::ieee(ty.bits()).filter(|_| float) {
        _ if ty == Type::BOOL => (bits != 0).to_string(),
        Some(format) if format.is_nan(bits) => format!("{bits:#x}"),
        Some(Format::F64) => format!("{:?}", f64::from_bits(bits)),
        Some(format) => format!("{:?}", format.to_f64(bits) as f32),
        None => match sign_extend(bits, ty.bits().clamp(1, 64)) {
            small if small.unsigned_abs() < DECIMAL_LIMIT.min(mask(ty.bits().clamp(1, 64)) / 4) => {
                small.to_string()
            }
            _ if bits < DECIMAL_LIMIT => bits.to_string(),
            _ => format!("{bits:#x}"),
        },
    }
}

/// The constant of type `ty` that a token spells. For a reader of floats, `1` is `1.0`; hexadecimal is always bits.
pub(super) fn parse(token: Token, ty: Type, float: bool) -> Parsed<Constant> {
    let text = token.text;
    let misfit = || token.error(format!("`{text}` is not a constant of type {ty}"));
    let bits = match (text.parse::<bool>(), token.integer::<i128>(), text.parse::<f64>()) {
        _ if text == "undef" => return Ok(Constant { ty, bits: None }),
        (Err(_), Err(_), Err(_)) => return Err(token.unexpected("a value or a constant")),
        _ if ty.is_vector() => return Err(token.error("a constant is a scalar; `vec` makes a vector")),
        (Ok(truth), ..) => (ty == Type::BOOL).then_some(u64::from(truth)),
        (_, Ok(integer), _) if !float || text.starts_with("0x") => {
            (-(1 << (ty.bits() - 1))..1 << ty.bits()).contains(&integer).then_some(integer as u64)
        }
        // Through `f64`, a long decimal would round twice.
        _ if ty == Type::B32 => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
        (.., value) => Format::ieee(ty.bits()).zip(value.ok()).map(|(format, value)| format.from_f64(value)),
    };
    Ok(Constant { ty, bits: Some(bits.ok_or_else(misfit)? & mask(ty.bits())) })
}

const COMPONENT_LETTERS: &str = "xyzw";

/// `xyzw` letters where they suffice, else `s` and a hexadecimal digit for each component.
pub(super) fn print_swizzle(swizzle: Swizzle, count: u32) -> String {
    let components = (0..count.min(Type::MAX_COMPONENTS)).map(|at| swizzle.get(at));
    let letters = components.clone().map(|from| COMPONENT_LETTERS.chars().nth(from as usize));
    let digits = components.filter_map(|from| char::from_digit(from, 16));
    letters.collect::<Option<String>>().unwrap_or_else(|| ['s'].into_iter().chain(digits).collect())
}

pub(super) fn parse_swizzle(text: &str) -> Option<Vec<u32>> {
    let components: Option<Vec<u32>> = match text.strip_prefix('s') {
        Some(digits) => digits.chars().map(|digit| digit.to_digit(16)).collect(),
        None => text.chars().map(|letter| Some(COMPONENT_LETTERS.find(letter)? as u32)).collect(),
    };
    components.filter(|components| (1..=Type::MAX_COMPONENTS as usize).contains(&components.len()))
}

/// The words for flags, with each group before its members.
const FLAG_WORDS: [(&str, Flags); 11] = [
    ("strict", Flags::STRICT),
    ("exact", Flags::EXACT),
    ("keep_specials", Flags::KEEP_SPECIALS),
    ("keep_nan", Flags::KEEP_NAN),
    ("keep_infinity", Flags::KEEP_INFINITY),
    ("keep_signed_zero", Flags::KEEP_SIGNED_ZERO),
    ("no_wrap", Flags::NO_WRAP),
    ("no_signed_wrap", Flags::NO_SIGNED_WRAP),
    ("no_unsigned_wrap", Flags::NO_UNSIGNED_WRAP),
    ("unroll", Flags::UNROLL),
    ("rolled", Flags::ROLLED),
];

/// The fewest words that name the flags.
pub(super) fn flag_words(mut flags: Flags) -> impl Iterator<Item = &'static str> {
    std::iter::from_fn(move || {
        let (word, named) = FLAG_WORDS.into_iter().find(|&(_, named)| flags.contains(named))?;
        flags -= named;
        Some(word)
    })
}

pub(super) fn parse_flags(tokens: &mut Tokens) -> Flags {
    let next = || tokens.read(|text| FLAG_WORDS.into_iter().find(|&(word, _)| word == text));
    std::iter::from_fn(next).map(|(_, flags)| flags).collect()
}
