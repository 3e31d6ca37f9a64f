//! The records of calls that LLVM has rewritten for AMD's runtime.
//!
//! A record is the number of its format and then the arguments, with no tags. A string is there itself. The formats
//! are those of `!llvm.printf.fmts`, one to a line: `NUMBER:COUNT:`, that many `BYTES:`, and the text.

use treepie_float::Format;

use super::directive::Directive;
use super::{Records, WORD_BYTES, little_endian};

/// What LLVM writes after a backslash, and the byte that it stands for.
const ESCAPES: [(&[u8], u8); 7] =
    [(b"72", b':'), (b"n", b'\n'), (b"r", b'\r'), (b"a", 0x07), (b"b", 0x08), (b"v", 0x0b), (b"f", 0x0c)];

/// Takes a number and its colon off the start of a format.
fn field(format: &mut &[u8]) -> Option<usize> {
    let digits = format.split_off(..=format.iter().position(|&byte| byte == b':')?)?;
    str::from_utf8(digits).ok()?.trim_end_matches(':').parse().ok()
}

fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        let escape = ESCAPES.into_iter().find(|(code, _)| byte == b'\\' && text.starts_with(code));
        let (code, byte) = escape.unwrap_or((&[], byte));
        plain.push(byte);
        text = &text[code.len()..];
    }
    plain
}

fn argument_text(directive: Directive, bytes: &[u8]) -> Option<Vec<u8>> {
    if directive.takes_string() {
        return Some(directive.string(bytes.split(|&byte| byte == 0).next()?));
    }
    // A vector of three is padded to four.
    let count = directive.count.max(1);
    let size = Some(bytes.len() / count.next_power_of_two()).filter(|size| (1..=8).contains(size))?;
    let float =
        [Format::F16, Format::F32, Format::F64].into_iter().find(|format| format.bits() as usize == 8 * size);
    let element = |bytes| match float.filter(|_| directive.takes_float()) {
        Some(format) => directive.float(format.to_f64(little_endian(bytes))),
        None => directive.integer(little_endian(bytes), size as u32),
    };
    Some(bytes.chunks(size).take(count).map(element).collect::<Vec<_>>().join(&b','))
}

impl Records<'_> {
    pub(super) fn print_numbered(&mut self, size: u32) -> Option<()> {
        let (mut address, mut record) = (self.integer(8)?, self.rest.split_off(..size as usize)?);
        let number = little_endian(record.split_off(..WORD_BYTES as usize)?) as usize;
        let (sizes, text) = loop {
            let entry = self.text_before(b'\n', address)?;
            let mut format = &entry[..];
            if field(&mut format)? == number {
                let sizes: Option<Vec<_>> = (0..field(&mut format)?).map(|_| field(&mut format)).collect();
                break (sizes?, unescaped(format));
            }
            address += entry.len() as u64 + 1;
        };
        let mut sizes = sizes.into_iter();
        self.print_format(&text, |this, directive| {
            // A conversion that has no argument prints nothing.
            if let Some(size) = sizes.next() {
                this.printed.extend(argument_text(directive, record.split_off(..size)?)?);
            }
            Some(())
        })
    }
}
