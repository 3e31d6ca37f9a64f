//! NumPy's `.npy` files, of any version, byte order and memory order.

use treepie_float::{Format, Number};
use treepie_launch::limits::NPY_DIMENSIONS;

use crate::data::{Array, Element};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// The data starts at a multiple of this.
const ALIGNMENT: usize = 64;
const DAMAGED: &str = "the .npy header is damaged";

/// The array in a file, little-endian and with the last dimension fastest.
pub fn read(file: &[u8]) -> Result<Array, String> {
    let (header, data) = split(file).ok_or(DAMAGED)?;
    let header = String::from_utf8_lossy(header).replace('"', "'");
    let field = |name: &str| Some(header.split_once(&format!("'{name}'"))?.1.split_once(':')?.1.trim_start());
    let between = |name, open: char, close: char| Some(field(name)?.strip_prefix(open)?.split_once(close)?.0);

    let unsupported =
        |what: &str| format!("the .npy type {what} is not supported; save plain numbers or raw bytes");
    field("descr").ok_or(DAMAGED)?;
    let descriptor = between("descr", '\'', '\'').ok_or_else(|| unsupported("with named fields"))?;
    let (element, parts) = element(descriptor).ok_or_else(|| unsupported(descriptor))?;
    let sizes =
        between("shape", '(', ')').ok_or(DAMAGED)?.split(',').map(|size| size.trim().trim_end_matches('L'));
    let shape: Result<Vec<usize>, _> = sizes.filter(|size| !size.is_empty()).map(str::parse).collect();
    let mut shape = shape.or(Err(DAMAGED))?;

    NPY_DIMENSIONS.check(shape.len() + parts - 1)?;
    let item_size = element.size() * parts;
    let size = shape.iter().try_fold(item_size, |size, &extent| size.checked_mul(extent)).ok_or(DAMAGED)?;
    let short = || format!("the .npy header promises {size} bytes, and {} follow", data.len());
    let data = data.get(..size).ok_or_else(short)?;
    let mut bytes = match field("fortran_order").ok_or(DAMAGED)?.starts_with("True") {
        true => from_first_fastest(data, &shape, item_size),
        false => data.to_vec(),
    };
    if descriptor.starts_with('>') {
        bytes.chunks_exact_mut(element.size()).for_each(<[u8]>::reverse);
    }
    shape.extend((parts > 1).then_some(parts));
    Ok(Array { element, shape, bytes })
}

/// The header's text, and what follows it.
fn split(file: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&[major, _minor], rest) = file.strip_prefix(MAGIC)?.split_first_chunk()?;
    let length = Element(Number::Unsigned(if major == 1 { 16 } else { 32 }));
    let (field, rest) = rest.split_at_checked(length.size())?;
    rest.split_at_checked(length.bits(field) as usize)
}

/// The element that a descriptor such as `<f4` names, and how many of them make one item.
fn element(descriptor: &str) -> Option<(Element, usize)> {
    let (kind, size) = descriptor.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1)?;
    let parts = if kind == "c" { 2 } else { 1 };
    let bits = size.parse::<u32>().ok()?.checked_mul(8)? / parts;
    let name = match kind {
        "f" | "c" => 'f',
        "i" => 'i',
        // Types that NumPy lacks, such as bfloat16, are saved as `V`.
        "u" | "b" | "V" => 'u',
        _ => return None,
    };
    // ml_dtypes saves one of its 8-bit floats as `f1`.
    let name = if bits == 8 && name == 'f' { 'u' } else { name };
    Some((format!("{name}{bits}").parse().ok()?, parts as usize))
}

fn from_first_fastest(data: &[u8], shape: &[usize], item_size: usize) -> Vec<u8> {
    let source = |mut index: usize| {
        shape.iter().rev().fold(0, |source, &extent| {
            let coordinate = index % extent;
            index /= extent;
            source * extent + coordinate
        })
    };
    (0..data.len() / item_size)
        .flat_map(|index| &data[source(index) * item_size..][..item_size])
        .copied()
        .collect()
}

/// A float format that NumPy lacks is saved as its bits.
pub fn write(array: &Array) -> Vec<u8> {
    let kind = match array.element.0 {
        Number::Float(format) if Format::ieee(format.bits()) == Some(format) => 'f',
        Number::Signed(_) => 'i',
        _ => 'u',
    };
    let shape: String = array.shape.iter().map(|extent| format!("{extent},")).collect();
    let header = format!(
        "{{'descr': '<{kind}{}', 'fortran_order': False, 'shape': ({shape}), }}",
        array.element.size()
    );
    let version = [1, 0];
    let before = MAGIC.len() + version.len() + size_of::<u16>();
    let length = (before + header.len() + 1).next_multiple_of(ALIGNMENT) - before;
    let header = format!("{header:width$}\n", width = length - 1);
    [MAGIC, &version, &(length as u16).to_le_bytes(), header.as_bytes(), &array.bytes].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version_2(header: &str, data: &[u8]) -> Vec<u8> {
        [MAGIC, &[2, 0], &(header.len() as u32).to_le_bytes(), header.as_bytes(), data].concat()
    }

    #[test]
    fn big_endian_fortran_order_is_made_plain() {
        let header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }";
        let array = read(&version_2(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6])).unwrap();
        assert_eq!((array.to_string().as_str(), &array.shape[..]), ("1 2 3 4 5 6", &[2, 3][..]));
    }

    #[test]
    fn what_is_written_reads_back() {
        let array = Array { shape: vec![2, 2], ..Array::from_list("f16[1,2,3,4]").unwrap().unwrap() };
        let file = write(&array);
        assert!((file.len() - array.bytes.len()).is_multiple_of(ALIGNMENT));
        assert_eq!(read(&file), Ok(array));
    }

    #[test]
    fn a_cut_file_is_refused_wherever_it_ends() {
        let file = write(&Array::flat(Element::BYTE, vec![1, 2, 3]));
        assert!((0..file.len()).all(|length| read(&file[..length]).is_err()));
    }

    #[test]
    fn objects_are_refused_by_name() {
        let file = version_2("{'descr': '|O', 'fortran_order': False, 'shape': (1,), }", &[0; 8]);
        assert!(read(&file).unwrap_err().contains("|O"));
    }
}
