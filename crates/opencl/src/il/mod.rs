//! What the platform itself does with SPIR-V: it answers queries, and links.

mod declared;
mod link;

use spirv::{MAGIC_NUMBER, Op};

use crate::compiler::Logged;
pub use declared::{Declared, constant_size, declarations};
pub use link::link;

const HEADER_WORDS: usize = 5;

pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

struct Module {
    version: u32,
    /// Above every id.
    bound: u32,
    /// Each with the words after its first.
    instructions: Vec<(Op, Vec<u32>)>,
}

impl Module {
    fn read(bytes: &[u8]) -> Logged<Self> {
        let is_little = bytes.starts_with(&MAGIC_NUMBER.to_le_bytes());
        let word = if is_little { u32::from_le_bytes } else { u32::from_be_bytes };
        let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(word).collect();
        let header = words.split_first_chunk::<HEADER_WORDS>();
        let (&[_, version, _, bound, _], mut rest) = header.ok_or("a module ends inside its header")?;
        let mut instructions = Vec::new();
        while let Some(&first) = rest.first() {
            let (length, code) = ((first >> 16) as usize, first & 0xffff);
            let operands = rest.get(1..length).ok_or("a module has an instruction of a wrong length")?;
            let op = Op::from_u32(code).ok_or_else(|| format!("a module has the unknown opcode {code}"))?;
            instructions.push((op, operands.to_vec()));
            rest = &rest[length..];
        }
        Ok(Self { version, bound, instructions })
    }

    /// The operands of each instruction with this opcode.
    fn all(&self, wanted: Op) -> impl Iterator<Item = &[u32]> {
        self.instructions.iter().filter(move |(op, _)| *op == wanted).map(|(_, operands)| &operands[..])
    }
}

/// The text at the start of `words`.
fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
}
