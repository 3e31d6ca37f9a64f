//! The `--arg` of `treepie run`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use treepie_float::Number;
use treepie_formats::data::{Array, Element};
use treepie_formats::npy;
use treepie_launch::limits::BUFFER_BYTES;

use crate::failure::{Failure, Result};
use crate::{input, output};

/// An argument whose buffer is a `Data` as written, or an `Array` once it is loaded.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument<D = Data> {
    Value(D),
    Buffer { data: D, address: Option<u64>, result: Destination },
    Local(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    List(Array),
    File(PathBuf),
    Zeros(Element, usize),
}

/// Where a buffer goes after the run.
#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Nowhere,
    Printed,
    File(PathBuf),
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let Some((kind, rest)) = text.split_once(':') else {
            let list =
                Array::from_list(text).ok_or("expected KIND:..., such as i32:5, in:x.npy or out:f32:16")?;
            return Ok(Self::Value(Data::List(list?)));
        };
        let (kind, address) = match kind.split_once('@') {
            Some((kind @ ("in" | "inout" | "out"), address)) => (kind, Some(parse_address(address)?)),
            _ => (kind, None),
        };
        let (written, result) = match rest.rsplit_once('=') {
            Some((_, "")) => (rest, Destination::Printed),
            Some((data, file)) if !Path::new(rest).is_file() => (data, Destination::File(file.into())),
            _ => (rest, Destination::Printed),
        };
        Ok(match kind {
            "in" => Self::Buffer { data: rest.parse()?, address, result: Destination::Nowhere },
            "inout" => Self::Buffer { data: written.parse()?, address, result },
            "out" => {
                let (element, count) =
                    written.split_once(':').ok_or("expected out:TYPE:COUNT, such as out:f32:16")?;
                let count = count.parse().map_err(|_| format!("`{count}` is not a count"))?;
                Self::Buffer { data: Data::Zeros(element.parse()?, count), address, result }
            }
            "local" => Self::Local(rest.parse().map_err(|_| format!("`{rest}` is not a number of bytes"))?),
            "bytes" => Self::Value(Data::File(rest.into())),
            _ => Self::Value(Data::List(fields(text)?)),
        })
    }
}

fn parse_address(text: &str) -> std::result::Result<u64, String> {
    let (element, mut bytes) = (Element(Number::Unsigned(64)), Vec::new());
    element.parse_into(text, &mut bytes).map(|()| element.bits(&bytes))
}

/// Numbers such as `u32:1,2,f32:0.5`, each at a multiple of its size. The widest type stands for all.
fn fields(text: &str) -> std::result::Result<Array, String> {
    let (mut element, mut widest, mut bytes) = (Element::BYTE, Element::BYTE, Vec::new());
    for mut field in text.split(',') {
        if let Some((name, value)) = field.split_once(':') {
            (element, field) = (name.trim().parse()?, value);
        }
        bytes.resize(bytes.len().next_multiple_of(element.size()), 0);
        element.parse_into(field, &mut bytes)?;
        widest = std::cmp::max_by_key(widest, element, |element| element.size());
    }
    Ok(Array::flat(widest, bytes))
}

impl FromStr for Data {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match Array::from_list(text).filter(|_| !Path::new(text).is_file()) {
            Some(list) => list.map(Self::List),
            None if text.is_empty() => Err("expected a file, or a list such as f32[1,2,3]".into()),
            None => Ok(Self::File(text.into())),
        }
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

impl Data {
    fn load(self) -> Result<Array> {
        match self {
            Self::List(array) => Ok(array),
            Self::Zeros(element, count) => {
                let (mut bytes, size) = (Vec::new(), count.saturating_mul(element.size()));
                BUFFER_BYTES
                    .check(size)
                    .map_err(|why| Failure::input(format!("{count} values of {element}: {why}")))?;
                let no_room =
                    |_| Failure::input(format!("there is no memory for {count} values of {element}"));
                bytes.try_reserve_exact(size).map_err(no_room)?;
                bytes.resize(size, 0);
                Ok(Array::flat(element, bytes))
            }
            Self::File(path) => match input::read_within(BUFFER_BYTES, &path)? {
                bytes if bytes.starts_with(npy::MAGIC) => {
                    npy::read(&bytes).map_err(|why| Failure::file(&path, why))
                }
                _ if has_extension(&path, "npz") => {
                    Err(Failure::file(&path, "a .npz file is an archive; save one array with numpy.save"))
                }
                _ if has_extension(&path, "npy") => {
                    Err(Failure::file(&path, "it does not start like a .npy file"))
                }
                bytes => Ok(Array::flat(Element::BYTE, bytes)),
            },
        }
    }
}

impl Argument {
    pub fn load(self) -> Result<Argument<Array>> {
        Ok(match self {
            Self::Value(data) => Argument::Value(data.load()?),
            Self::Buffer { data, address, result } => {
                Argument::Buffer { data: data.load()?, address, result }
            }
            Self::Local(bytes) => Argument::Local(bytes),
        })
    }
}

impl Argument<Array> {
    pub fn write_result(&self) -> Result {
        let Self::Buffer { data, result, .. } = self else { return Ok(()) };
        match result {
            Destination::Nowhere => Ok(()),
            Destination::Printed => output::print(format!("{data}\n")),
            Destination::File(path) if has_extension(path, "npy") => {
                output::write(Some(path), npy::write(data))
            }
            Destination::File(path) => output::write(Some(path), &data.bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_aligned_and_only_padding_is_added() {
        let bytes = |text, size| fields(text).unwrap().padded_for(size);
        assert_eq!(bytes("u8:1,u16:2,3,f32:1", 12), [1, 0, 2, 0, 3, 0, 0, 0, 0, 0, 0x80, 0x3f]);
        assert_eq!(bytes("u16:1,u8:2", 4), [1, 0, 2, 0]);
        assert_eq!(bytes("u8:1,2,3", 4), [1, 2, 3, 0]);
        assert_eq!(bytes("u8:1,2", 4), [1, 2]);
    }

    #[test]
    fn a_buffer_has_data_an_address_and_a_destination() {
        let (data, result) = (Data::Zeros(Element::BYTE, 3), Destination::File("y.npy".into()));
        assert_eq!(
            "out@0x1000:u8:3=y.npy".parse(),
            Ok(Argument::Buffer { data, address: Some(4096), result })
        );
    }
}
