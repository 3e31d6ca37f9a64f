//! The buffer that a kernel's `printf` calls fill, and the text that the host makes of it.
//!
//! The layout is that of Intel's OpenCL runtime, on every target. The buffer starts with the 32-bit offset
//! of its free space, which a call advances atomically. A record is the 64-bit address of the format, then
//! for each argument a 32-bit [`Tag`], a 32-bit count if it is a vector, and its elements. Elements are
//! packed, and then padded to at least four bytes for each. A call that does not fit writes [`END`].

mod directive;
mod numbered;

use crate::limits::PRINTED_BYTES;
use crate::{Buffer, Memory, MemoryError};
use directive::Directive;

/// The size of the buffer, which compiled kernels have built in.
pub const BUFFER_BYTES: u32 = 4 << 20;
/// The size of the offset, of a tag and of a count, and the least that an element takes.
pub const WORD_BYTES: u32 = 4;
/// In place of a format's address: no record follows.
pub const END: u32 = u32::MAX;
/// In place of a format's address, with a length in the low half: the format itself follows.
const INLINE_FORMAT: u64 = 1 << 63;
/// In place of the high half of a format's address, with a size in the low half: the address of a list of formats
/// follows, and then that many bytes as LLVM lays a call out for AMD's runtime. Intel's runtime has no such record.
pub const NUMBERED_RECORD: u32 = 1 << 30;
/// The longest string that is read, and the widest field.
const LONGEST_TEXT: usize = 16 << 10;

/// What the elements of an argument are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Integer,
    Float,
    /// The address of text that ends with a zero byte.
    String,
    Pointer,
}

/// The type of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    pub element: Element,
    /// The size of one element.
    pub bytes: u32,
    pub vector: bool,
}

impl Tag {
    /// Every type, in the order of its code, which starts at 1.
    const ALL: [(Element, u32, bool); 14] = [
        (Element::Integer, 1, false),
        (Element::Integer, 2, false),
        (Element::Integer, 4, false),
        (Element::Float, 4, false),
        (Element::String, 8, false),
        (Element::Integer, 8, false),
        (Element::Pointer, 8, false),
        (Element::Float, 8, false),
        (Element::Integer, 1, true),
        (Element::Integer, 2, true),
        (Element::Integer, 4, true),
        (Element::Integer, 8, true),
        (Element::Float, 4, true),
        (Element::Float, 8, true),
    ];

    /// The word that stands for this type, if the buffer can hold it.
    pub fn code(self) -> Option<u32> {
        let place = Self::ALL.iter().position(|&row| row == (self.element, self.bytes, self.vector))?;
        Some(place as u32 + 1)
    }

    fn from_code(code: u64) -> Option<Tag> {
        let &(element, bytes, vector) = Self::ALL.get(code.checked_sub(1)? as usize)?;
        Some(Tag { element, bytes, vector })
    }
}

/// Adds an empty buffer to `memory`. A kernel that prints receives its address.
pub fn allocate(memory: &mut Memory) -> Result<Buffer, MemoryError> {
    let buffer = memory.allocate("printf buffer", BUFFER_BYTES.into())?;
    buffer.write(buffer.address(), &WORD_BYTES.to_le_bytes()).expect("the buffer holds its own header");
    Ok(buffer)
}

/// All that was printed into `buffer`. The kernel's constants must still be in `memory`.
pub fn text(buffer: &Buffer, memory: &Memory) -> String {
    let mut header = [0; WORD_BYTES as usize];
    buffer.read(buffer.address(), &mut header).expect("the buffer holds its own header");
    let mut bytes = vec![0; u32::from_le_bytes(header).clamp(WORD_BYTES, BUFFER_BYTES) as usize];
    buffer.read(buffer.address(), &mut bytes).expect("the length was clamped to the buffer");
    let mut records = Records { rest: &bytes[header.len()..], memory, printed: Vec::new() };
    while records.print_next().is_some() {}
    let mut text = String::from_utf8_lossy(&records.printed).into_owned();
    if records.has_room().is_none() {
        text += &format!("\nprintf stops here: {PRINTED_BYTES}\n");
    }
    text
}

struct Records<'a> {
    rest: &'a [u8],
    memory: &'a Memory,
    printed: Vec<u8>,
}

impl Records<'_> {
    /// Prints one record. Gives `None` at the end, and where a kernel has damaged the buffer.
    fn print_next(&mut self) -> Option<()> {
        let format = match self.integer(8)? {
            address if address == END.into() => return None,
            header if header >> 32 == NUMBERED_RECORD.into() => return self.print_numbered(header as u32),
            header if header & INLINE_FORMAT != 0 => {
                let padded =
                    self.rest.split_off(..(header as u32 as usize).next_multiple_of(WORD_BYTES as usize))?;
                padded.iter().copied().take_while(|&byte| byte != 0).collect()
            }
            address => self.string(address)?,
        };
        self.print_format(&format, Self::print_argument)
    }

    fn print_format(
        &mut self,
        mut format: &[u8],
        mut argument: impl FnMut(&mut Self, Directive) -> Option<()>,
    ) -> Option<()> {
        while let Some(&byte) = format.split_off_first() {
            match (byte, format.strip_prefix(b"%")) {
                (b'%', Some(rest)) => {
                    self.printed.push(byte);
                    format = rest;
                }
                (b'%', None) => argument(self, Directive::parse(&mut format))?,
                _ => self.printed.push(byte),
            }
            self.has_room()?;
        }
        Some(())
    }

    fn has_room(&self) -> Option<()> {
        PRINTED_BYTES.allows(self.printed.len()).then_some(())
    }

    fn print_argument(&mut self, directive: Directive) -> Option<()> {
        let tag = Tag::from_code(self.integer(WORD_BYTES)?)?;
        let count = if tag.vector { self.integer(WORD_BYTES)? } else { 1 };
        for index in 0..count {
            if index > 0 {
                self.printed.push(b',');
            }
            let bits = self.integer(tag.bytes)?;
            let field = match tag.element {
                _ if directive.takes_string() => {
                    directive.string(self.string(bits).as_deref().unwrap_or(b"(null)"))
                }
                Element::Float if tag.bytes == 4 => directive.float(f32::from_bits(bits as u32).into()),
                Element::Float => directive.float(f64::from_bits(bits)),
                _ => directive.integer(bits, tag.bytes),
            };
            self.printed.extend(field);
            self.has_room()?;
        }
        self.rest.split_off(..count as usize * WORD_BYTES.saturating_sub(tag.bytes) as usize).map(drop)
    }

    fn integer(&mut self, bytes: u32) -> Option<u64> {
        self.rest.split_off(..bytes as usize).map(little_endian)
    }

    fn string(&self, address: u64) -> Option<Vec<u8>> {
        self.text_before(0, address)
    }

    /// A zero byte always ends it.
    fn text_before(&self, end: u8, address: u64) -> Option<Vec<u8>> {
        let byte_at = |offset| {
            let mut byte = [0];
            self.memory.read(address.checked_add(offset)?, &mut byte).ok().map(|()| byte[0])
        };
        (0..LONGEST_TEXT as u64)
            .map(byte_at)
            .take_while(|&byte| byte != Some(0) && byte != Some(end))
            .collect()
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The conversion letter of each argument that a format takes, in order. It is 0 for a malformed one.
pub fn conversions(mut format: &[u8]) -> Vec<u8> {
    let mut letters = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        match (byte, format.strip_prefix(b"%")) {
            (b'%', Some(rest)) => format = rest,
            (b'%', None) => letters.push(Directive::parse(&mut format).conversion),
            _ => {}
        }
    }
    letters
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The record of `printf("a %v3hd %c %s %f%%\n", (short3)(1, -2, 3), 'x', "hi", 1.5f)`, laid out as
    /// the code that Intel's compiler makes for that call stores it.
    #[test]
    fn records_are_read_as_intels_compiler_writes_them() {
        let mut memory = Memory::new();
        let strings = memory.allocate_from("strings", b"a %v3hd %c %s %f%%\n\0hi\0").unwrap().address();
        let halves = |value: u64| vec![value as u32, (value >> 32) as u32];
        let record = [
            halves(strings),
            vec![10, 3, 0xfffe_0001, 3, 0],
            vec![3, 'x' as u32, 5],
            halves(strings + 20),
            vec![8],
            halves(1.5f64.to_bits()),
        ];
        let inline = vec![3, 1 << 31, u32::from_le_bytes(*b"%u\0\0"), 3, 7];
        let words = [vec![u32::MAX], record.concat(), inline, vec![END, 0], record.concat()].concat();
        let buffer = allocate(&mut memory).unwrap();
        assert_eq!(text(&buffer, &memory), "");
        buffer
            .write(buffer.address(), &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
            .unwrap();
        assert_eq!(text(&buffer, &memory), "a 1,-2,3 x hi 1.500000%\n7");
    }

    #[test]
    fn wide_fields_print_only_up_to_a_limit() {
        let (mut memory, count) = (Memory::new(), 100_000);
        let head =
            [u32::MAX, 8, 1 << 31, u32::from_le_bytes(*b"%999"), u32::from_le_bytes(*b"9d\0\0"), 11, count];
        let buffer = allocate(&mut memory).unwrap();
        buffer.write(buffer.address(), &head.map(u32::to_le_bytes).concat()).unwrap();
        let text = text(&buffer, &memory);
        assert!(text.ends_with(&format!("{PRINTED_BYTES}\n")) && text.len() as u64 / PRINTED_BYTES.most == 1);
    }

    #[test]
    fn a_format_lists_its_conversions() {
        assert_eq!(conversions(b"100%% %-5.2v4hlf, %s%#lx %"), b"fsx\0");
    }
}
