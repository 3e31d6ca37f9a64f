//! Values and the register files that they live in.

use std::ops::{Index, IndexMut};

use crate::{Graph, Operand, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum File {
    /// One bit for each lane. Copies and logic write the bits of inactive lanes too.
    Flag,
    /// A flag that is the same in every lane.
    UniformFlag,
    /// 32 bits for the whole thread.
    Uniform,
    /// 32 bits for each lane.
    Lane,
    /// 64 bits for each lane, on a machine that keeps the two halves of a lane together.
    Wide,
    UniformSlot,
    LaneSlot,
    WideSlot,
}

impl File {
    /// Each file comes before the one that it spills to.
    pub const ALL: [Self; 8] = [
        Self::Flag,
        Self::UniformFlag,
        Self::Uniform,
        Self::Lane,
        Self::Wide,
        Self::UniformSlot,
        Self::LaneSlot,
        Self::WideSlot,
    ];

    /// What the names of its values start with.
    pub fn prefix(self) -> &'static str {
        ["f", "uf", "u", "l", "w", "us", "ls", "ws"][self as usize]
    }

    /// The graph over which its values are live.
    #[inline]
    pub fn graph(self) -> Graph {
        match self {
            Self::Lane | Self::Wide | Self::LaneSlot | Self::WideSlot => Graph::Logical,
            Self::Flag | Self::UniformFlag | Self::Uniform | Self::UniformSlot => Graph::Physical,
        }
    }

    #[inline]
    pub fn is_flag(self) -> bool {
        matches!(self, Self::Flag | Self::UniformFlag)
    }

    #[inline]
    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Uniform | Self::UniformFlag | Self::UniformSlot)
    }

    /// Whether it is memory for spilled values.
    #[inline]
    pub fn is_slot(self) -> bool {
        self >= Self::UniformSlot
    }
}

/// A number of registers for each bank. A bank is named by one of the files in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts([u32; File::ALL.len()]);

impl Counts {
    pub const UNLIMITED: Self = Self([u32::MAX / 2; File::ALL.len()]);

    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|bank| self.0[bank].max(other.0[bank])))
    }

    /// With `change` more in one bank. Changing a single lane in memory would stall the next read of the whole.
    #[inline(always)]
    pub fn plus(self, bank: File, change: i32) -> Self {
        Self(std::array::from_fn(|at| {
            self.0[at].wrapping_add_signed(if at == bank as usize { change } else { 0 })
        }))
    }

    #[inline]
    pub fn fits(self, limits: Self) -> bool {
        self.0.iter().zip(limits.0).all(|(&count, limit)| count <= limit)
    }
}

impl Index<File> for Counts {
    type Output = u32;

    #[inline]
    fn index(&self, bank: File) -> &u32 {
        &self.0[bank as usize]
    }
}

impl IndexMut<File> for Counts {
    #[inline]
    fn index_mut(&mut self, bank: File) -> &mut u32 {
        &mut self.0[bank as usize]
    }
}

/// The content of one register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    const FILE_BITS: u32 = File::ALL.len().ilog2();

    #[inline]
    pub fn new(index: usize, file: File) -> Self {
        Self((index as u32) << Self::FILE_BITS | file as u32)
    }

    #[inline]
    pub fn index(self) -> usize {
        (self.0 >> Self::FILE_BITS) as usize
    }

    #[inline]
    pub fn file(self) -> File {
        File::ALL[self.0 as usize % File::ALL.len()]
    }

    /// The value that many indices on, in the same file.
    #[inline]
    fn offset(self, by: usize) -> Self {
        Self(self.0 + ((by as u32) << Self::FILE_BITS))
    }
}

/// Hands out a program's values, and keeps the parts of its gathered vectors.
#[derive(Clone, Debug, Default)]
pub struct Values {
    pub(crate) count: usize,
    gathered: Vec<Value>,
}

impl Values {
    /// The size of a side table.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn add(&mut self, file: File) -> Value {
        self.count += 1;
        Value::new(self.count - 1, file)
    }

    /// A vector of new values.
    #[inline]
    pub fn add_run(&mut self, file: File, len: usize) -> Operand {
        let first = Value::new(self.count, file);
        self.count += len;
        Shape::Run { first, len: len as u8 }.into()
    }

    /// The vector of one or more values of one file.
    pub fn vector(&mut self, parts: &[Value]) -> Operand {
        if Self::is_run(parts) {
            Shape::Run { first: parts[0], len: parts.len() as u8 }
        } else {
            self.gather(parts)
        }
        .into()
    }

    pub(crate) fn is_run(parts: &[Value]) -> bool {
        parts.windows(2).all(|pair| pair[1] == pair[0].offset(1))
    }

    pub(crate) fn gather(&mut self, parts: &[Value]) -> Shape {
        let start = self.gathered.len() as u32;
        self.gathered.extend_from_slice(parts);
        Shape::Gather { file: parts[0].file(), start, len: parts.len() as u8 }
    }

    /// Part `at` of an operand that has so many.
    #[inline]
    pub fn part(&self, operand: &Operand, at: usize) -> Value {
        match operand.shape {
            Shape::Run { first, .. } => first.offset(at),
            Shape::Gather { start, .. } => self.gathered[start as usize + at],
            Shape::Null | Shape::Immediate(_) => panic!("the operand has no parts"),
        }
    }

    /// The values that an operand names, in order.
    #[inline]
    pub fn parts<'a>(&'a self, operand: &'a Operand) -> Parts<'a> {
        self.all(std::slice::from_ref(operand))
    }

    /// The values that several operands name.
    #[inline]
    pub fn all<'a>(&'a self, operands: &'a [Operand]) -> Parts<'a> {
        Parts { values: self, operands, at: 0 }
    }
}

/// Steps through the values of some operands. Every pass does this for every instruction, so scalars have a short way.
pub struct Parts<'a> {
    values: &'a Values,
    operands: &'a [Operand],
    /// The next part of the first operand.
    at: usize,
}

impl Iterator for Parts<'_> {
    type Item = Value;

    #[inline(always)]
    fn next(&mut self) -> Option<Value> {
        loop {
            let (operand, rest) = self.operands.split_first()?;
            if let Some(scalar) = operand.as_value() {
                self.operands = rest;
                return Some(scalar);
            }
            if self.at < operand.len() {
                self.at += 1;
                return Some(self.values.part(operand, self.at - 1));
            }
            (self.operands, self.at) = (rest, 0);
        }
    }

    /// What `for_each` and `sum` use. It keeps no state between values.
    #[inline(always)]
    fn fold<B, F: FnMut(B, Value) -> B>(mut self, mut total: B, mut add: F) -> B {
        for operand in self.operands {
            let skipped = std::mem::take(&mut self.at);
            match operand.as_value() {
                Some(scalar) => total = add(total, scalar),
                None => {
                    for at in skipped..operand.len() {
                        total = add(total, self.values.part(operand, at));
                    }
                }
            }
        }
        total
    }
}
