//! Amber's data types, and where their numbers lie in a buffer.

use std::fmt;
use std::rc::Rc;
use std::str::FromStr;

use treepie_float::{Conversion, Format, Number, Rounding};
use treepie_launch::limits::AMBER_BYTES;

use super::room::Room;
use super::script::Parsed;
use crate::data::Element;

/// The alignment of arrays, matrix columns and structs under std140.
const STD140_ALIGNMENT: usize = 16;

/// A number as a script writes it, or as a buffer holds it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Scalar {
    Integer(i128),
    Float(f64),
}

impl FromStr for Scalar {
    type Err = String;

    fn from_str(word: &str) -> Parsed<Self> {
        let integer =
            word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| i128::from_str_radix(digits, 16));
        // Negative zero is a float even without a point.
        let integer = integer.ok().filter(|&value| value != 0 || !word.starts_with('-')).map(Self::Integer);
        integer
            .or_else(|| word.parse().ok().map(Self::Float))
            .ok_or_else(|| format!("`{word}` is not a number"))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) if f64::from(value as f32) == value => write!(f, "{:?}", value as f32),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl Scalar {
    pub fn float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(a.wrapping_add(b)),
            _ => Self::Float(self.float() + other.float()),
        }
    }

    pub fn from_bits(element: Element, bits: u64) -> Self {
        match element.0 {
            Number::Float(format) => Self::Float(format.to_f64(bits)),
            _ => Self::Integer(element.integer(bits)),
        }
    }

    /// Converts as Amber does: integers wrap, and a half is cut from a float and never denormal.
    pub fn bits(self, element: Element) -> u64 {
        match (element.0, self) {
            (Number::Float(Format::F16), _) => {
                let cut =
                    Conversion::new(Number::Float(Format::F32), element.0).rounded(Rounding::TowardZero);
                treepie_float::flush_denormal(Format::F16, cut.apply(Format::F32.from_f64(self.float())))
            }
            (Number::Float(format), _) => format.from_f64(self.float()),
            (integer, Self::Integer(value)) => value as u64 & treepie_float::low_bits(integer.bits()),
            (_, Self::Float(value)) => Self::Integer(value as i128).bits(element),
        }
    }
}

/// One item of a buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// Each number's offset and type. There is at least one.
    pub fields: Rc<[(usize, Element)]>,
    /// From one item to the next.
    pub stride: usize,
    pub alignment: usize,
}

impl Layout {
    /// A scalar, vector or matrix. Under std140, `padded` is set for matrices and array elements.
    fn new(element: Element, [columns, rows]: [usize; 2], padded: bool) -> Self {
        let column = element.size() * if padded || rows == 3 { 4 } else { rows };
        let fields = (0..columns * rows).map(|at| (at / rows * column + at % rows * element.size(), element));
        Self { fields: fields.collect(), stride: columns * column, alignment: column }
    }

    pub fn bytes() -> Self {
        Self::new(Element::BYTE, [1, 1], false)
    }

    /// A type of AmberScript, such as `uint32`, `mat3x3<float>`, `vec2<int8>[]` or `R32G32_SFLOAT`.
    pub fn amber(name: &str, std140: bool) -> Option<Self> {
        let (name, is_array) = name.strip_suffix("[]").map_or((name, false), |name| (name, true));
        let (element, shape) = match name.strip_suffix('>').and_then(|name| name.split_once('<')) {
            Some((outer, inner)) => (scalar(inner)?, shape(outer)?),
            None => scalar(name).map(|element| (element, [1, 1])).or_else(|| image_format(name))?,
        };
        Some(Self::new(element, shape, std140 && (is_array || shape[0] > 1)))
    }

    /// A type of VkScript, which is GLSL's, such as `uint`, `int8_t`, `u16vec2` or `dmat4x2`.
    pub fn glsl(name: &str, std140: bool) -> Option<Self> {
        let (element, shape) = match name.find("vec").or(name.find("mat")).map(|at| name.split_at(at)) {
            Some(("", outer)) => (scalar("float")?, shape(outer)?),
            Some(("d", outer)) => (scalar("double")?, shape(outer)?),
            Some((prefix @ ("i" | "u"), outer)) => (format!("{prefix}32").parse().ok()?, shape(outer)?),
            Some((prefix, outer)) => (prefix.parse().ok()?, shape(outer)?),
            None if name.ends_with("int") => (scalar(&format!("{name}32"))?, [1, 1]),
            None => (scalar(name.trim_end_matches("_t"))?, [1, 1]),
        };
        Some(Self::new(element, shape, std140 && shape[0] > 1))
    }

    /// The same with other distances from item to item, and from column to column.
    pub fn strided(mut self, items: Option<usize>, columns: Option<usize>) -> Parsed<Self> {
        if items.or(columns).is_none() {
            return Ok(self);
        }
        let (old, new) = (self.alignment, columns.unwrap_or(self.alignment));
        self.fields = self.fields.iter().map(|&(at, element)| (at / old * new + at % old, element)).collect();
        self.stride = items.unwrap_or(self.stride.div_ceil(old) * new);
        let end =
            self.fields.iter().try_fold(0, |end, &(at, element)| (at >= end).then(|| at + element.size()));
        match end.is_none_or(|end| end > self.stride) {
            true => Err("the stride is too small for the type".into()),
            false => AMBER_BYTES.check(self.stride).map(|()| self),
        }
    }

    /// Members, each at a given offset or else at the next that suits it.
    pub fn structure(members: &[(Self, Option<usize>)], stride: Option<usize>, std140: bool) -> Parsed<Self> {
        let (mut fields, mut end) = (Vec::new(), 0usize);
        let mut alignment = if std140 { STD140_ALIGNMENT } else { 1 };
        for (member, offset) in members {
            let start = offset.unwrap_or(end.next_multiple_of(member.alignment));
            fields.extend(member.fields.iter().map(|&(at, element)| (start + at, element)));
            // A scalar may follow in the padding of a three-component vector.
            let is_triple = member.fields.len() == 3 && member.stride == member.alignment;
            let last = member.fields.iter().map(|&(at, element)| at + element.size()).max().unwrap_or(0);
            end = end.max(start + if is_triple { last.max(member.stride / 4 * 3) } else { member.stride });
            alignment = alignment.max(member.alignment);
        }
        let stride = stride.unwrap_or(end.next_multiple_of(alignment));
        if fields.is_empty() || stride < end {
            return Err("a struct needs members that fit in its stride".into());
        }
        AMBER_BYTES.check(stride)?;
        Ok(Self { fields: fields.into(), stride, alignment })
    }

    /// The offset and type of a buffer's `index`-th number.
    pub fn place(&self, index: usize) -> (usize, Element) {
        let (offset, element) = self.fields[index % self.fields.len()];
        (index / self.fields.len() * self.stride + offset, element)
    }

    /// The numbers of the whole items in `bytes`, as offsets and values.
    pub fn values<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = (usize, Scalar)> + 'a {
        let places = (0..bytes.len() / self.stride * self.fields.len()).map(|index| self.place(index));
        places.map(|(at, element)| (at, Scalar::from_bits(element, element.bits(&bytes[at..]))))
    }

    pub fn size_of(&self, items: usize) -> usize {
        items.saturating_mul(self.stride)
    }

    /// The bytes of `count` numbers, up to the end of the last item.
    pub fn encode(
        &self,
        count: usize,
        values: impl IntoIterator<Item = Scalar>,
        room: &Room,
    ) -> Parsed<Vec<u8>> {
        let mut bytes = vec![0; room.take(self.size_of(count.div_ceil(self.fields.len())))?];
        for (index, value) in values.into_iter().take(count).enumerate() {
            let (at, element) = self.place(index);
            bytes[at..][..element.size()]
                .copy_from_slice(&value.bits(element).to_le_bytes()[..element.size()]);
        }
        Ok(bytes)
    }
}

pub fn scalar(name: &str) -> Option<Element> {
    let short = match name {
        "float" => "f32".into(),
        "double" => "f64".into(),
        _ => name.replace("uint", "u").replace("int", "i").replace("float", "f"),
    };
    short.parse().ok()
}

/// The columns and rows of `vecN`, `matN` or `matCxR`.
fn shape(name: &str) -> Option<[usize; 2]> {
    let size = |digit: &str| digit.parse().ok().filter(|size| (2..=4).contains(size));
    if let Some(rows) = name.strip_prefix("vec") {
        return Some([1, size(rows)?]);
    }
    let sizes = name.strip_prefix("mat")?;
    let (columns, rows) = sizes.split_once('x').unwrap_or((sizes, sizes));
    Some([size(columns)?, size(rows)?])
}

/// A format whose channels are plain numbers of one size.
fn image_format(name: &str) -> Option<(Element, [usize; 2])> {
    let (channels, kind) = name.split_once('_')?;
    let sizes: Vec<&str> = channels.split(['R', 'G', 'B', 'A']).skip(1).collect();
    // Outside an image, a normalised or scaled channel is its integer.
    let letter = match kind {
        "SFLOAT" => 'f',
        "SINT" | "SNORM" | "SSCALED" => 'i',
        "UINT" | "UNORM" | "USCALED" | "SRGB" => 'u',
        _ => return None,
    };
    let element = format!("{letter}{}", sizes.first()?).parse().ok()?;
    sizes.iter().all(|size| *size == sizes[0]).then_some((element, [1, sizes.len()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(layout: Option<Layout>) -> (Vec<usize>, usize) {
        let layout = layout.unwrap();
        (layout.fields.iter().map(|field| field.0).collect(), layout.stride)
    }

    #[test]
    fn columns_are_padded_by_the_layout_rules() {
        assert_eq!(offsets(Layout::amber("mat2x2<float>", false)), (vec![0, 4, 8, 12], 16));
        assert_eq!(offsets(Layout::amber("mat2x2<float>", true)), (vec![0, 4, 16, 20], 32));
        assert_eq!(offsets(Layout::amber("uint32[]", true)), (vec![0], 16));
        assert_eq!(offsets(Layout::glsl("u16vec3", false)), (vec![0, 2, 4], 8));
        assert_eq!(offsets(Layout::amber("R8G8_UINT", false)), (vec![0, 1], 2));
    }

    #[test]
    fn a_member_may_state_its_strides() {
        let matrix = || Layout::amber("mat2x2<float>", false).unwrap();
        assert_eq!(offsets(matrix().strided(None, Some(32)).ok()), (vec![0, 4, 32, 36], 64));
        assert_eq!(offsets(matrix().strided(Some(48), None).ok()), (vec![0, 4, 8, 12], 48));
        assert!(matrix().strided(None, Some(4)).is_err());
    }

    #[test]
    fn a_scalar_fills_the_gap_after_three_components() {
        let members =
            ["vec3<float>", "float", "int8"].map(|name| (Layout::amber(name, false).unwrap(), None));
        assert_eq!(offsets(Layout::structure(&members, None, false).ok()), (vec![0, 4, 8, 12, 16], 32));
    }
}
