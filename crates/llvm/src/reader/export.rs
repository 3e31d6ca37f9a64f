//! Exported functions, under LLVM's calling convention for `amdgcn`.
//!
//! A value travels in words: one for each scalar, two for one of 64 bits, and one for each pair of a vector's 16-bit
//! elements. The back end puts a function's first parameters in vector registers and the rest on the stack, and reads
//! `argument` from scalar registers.

use smallvec::smallvec;
use treepie_ir::{Access, Space, Type, Value};
use treepie_launch::limits;

use super::function::{Header, Parameter};
use super::{Parts, Reader, Typed, bits};
use crate::cursor::Modifiers;
use crate::error::Result;
use crate::survey::FunctionText;
use crate::types::{Scalar, Shape, Ty};

const ARGUMENT_REGISTERS: usize = 31;
/// A result of more words goes through a private pointer, which comes before the parameters.
const RESULT_REGISTERS: usize = 32;
const WORD_BYTES: u32 = 4;

/// Where a word arrives.
#[derive(Clone, Copy)]
enum Home {
    Vector(usize),
    Stack(usize),
    Scalar(u32, Type),
}

/// The words that have been given a home so far.
#[derive(Default)]
struct Homes {
    vectors: Vec<Type>,
    stack: Vec<Type>,
    scalars: u32,
}

impl Homes {
    fn next(&mut self, word: Type) -> Home {
        if self.vectors.len() == ARGUMENT_REGISTERS {
            return self.on_stack(word);
        }
        self.vectors.push(word);
        Home::Vector(self.vectors.len() - 1)
    }

    fn on_stack(&mut self, word: Type) -> Home {
        self.stack.push(word);
        Home::Stack(self.stack.len() - 1)
    }

    fn in_scalar(&mut self, word: Type) -> Home {
        self.scalars += 1;
        Home::Scalar(self.scalars - 1, word)
    }

    /// A `byval` argument goes on the stack even while there are registers, which then stay unused.
    fn parameters(mut self) -> Vec<Type> {
        if !self.stack.is_empty() {
            self.vectors.resize(ARGUMENT_REGISTERS, Type::B32);
        }
        [self.vectors, self.stack].concat()
    }
}

/// Scalars that fill whole words.
#[derive(Clone, Copy)]
enum Piece {
    Scalar(Scalar),
    /// A vector of this many 16-bit elements.
    Pairs(u32),
}

impl Piece {
    fn words(self, attributes: Modifiers) -> Vec<Type> {
        let least = if attributes.has("zeroext") || attributes.has("signext") { 32 } else { 8 };
        match self {
            Self::Pairs(count) => vec![Type::B32; count.div_ceil(2) as usize],
            Self::Scalar(scalar) if scalar.ir() == Type::B64 => vec![Type::B32; 2],
            Self::Scalar(scalar) => vec![Type::scalar(scalar.ir().bits().max(least))],
        }
    }
}

/// The bits of a scalar's IR value that mean something.
fn held_bits(scalar: Scalar) -> u32 {
    if let Scalar::Int(width) = scalar { width } else { scalar.ir().bits() }
}

impl<'a> Reader<'a> {
    pub(super) fn export(&mut self, text: FunctionText<'a>, header: &Header<'a>) -> Result<()> {
        let (attributes, result) = header.result;
        if let Some(convention) = attributes.words().find(|word| word.starts_with("amdgpu_")) {
            return self.fail(format!("the calling convention `{convention}` is not supported"));
        }
        let mut results = self.words(result, attributes)?;
        let mut homes = Homes::default();
        let result_home = (results.len() > RESULT_REGISTERS).then(|| homes.next(Type::B32));
        results.retain(|_| result_home.is_none());
        let placed = header.parameters.iter().map(|parameter| self.place_parameter(parameter, &mut homes));
        let placed = placed.collect::<Result<Vec<_>>>()?;
        self.begin(text.name.string(), &homes.parameters(), &results);
        self.locate_at(None);

        let mut arguments = Parts::new();
        for (parameter, homes) in header.parameters.iter().zip(placed) {
            let words: Parts = homes.into_iter().map(|home| self.arrived(home)).collect();
            arguments.extend(match self.copied(parameter)? {
                Some((_, align)) => smallvec![self.stored_words(&words, align, parameter.ty)?],
                None => self.unpacked(&words, parameter)?,
            });
        }
        let value = self.call_defined(text, &arguments, result)?;
        let words = match result_home.map(|home| self.arrived(home)) {
            Some(address) => {
                self.store(&value, address, Access::new(Space::Private, 1)).map(|()| Parts::new())?
            }
            None => self.packed(&value, attributes)?,
        };
        self.b.ret(&words);
        Ok(())
    }

    /// The size and alignment of what a `byval` parameter points at.
    fn copied(&mut self, parameter: &Parameter<'a>) -> Result<Option<(u32, u32)>> {
        let Some(mut pointee) = parameter.attributes.argument("byval") else { return Ok(None) };
        let ty = self.types.parse(&mut pointee)?;
        let align = parameter.attributes.number("align")?.unwrap_or(self.types[ty].align);
        self.check_alignment(align)?;
        self.within(limits::ARGUMENT_BYTES, self.types[ty].size)?;
        Ok(Some((self.types[ty].size, align.max(WORD_BYTES))))
    }

    fn place_parameter(&mut self, parameter: &Parameter<'a>, homes: &mut Homes) -> Result<Vec<Home>> {
        if let Some((size, align)) = self.copied(parameter)? {
            homes.stack.resize(homes.stack.len().next_multiple_of((align / WORD_BYTES) as usize), Type::B32);
            return Ok((0..size.div_ceil(WORD_BYTES).max(1)).map(|_| homes.on_stack(Type::B32)).collect());
        }
        let home = if parameter.attributes.has("inreg") { Homes::in_scalar } else { Homes::next };
        Ok(self
            .words(parameter.ty, parameter.attributes)?
            .into_iter()
            .map(|word| home(homes, word))
            .collect())
    }

    fn arrived(&mut self, home: Home) -> Value {
        let position = match home {
            Home::Scalar(index, ty) => return self.b.argument(ty, index, 0),
            Home::Vector(index) => index,
            Home::Stack(index) => ARGUMENT_REGISTERS + index,
        };
        self.b.parameters().nth(position).expect("each word has a parameter")
    }

    /// A pointer to a variable that holds the words.
    fn stored_words(&mut self, words: &[Value], align: u32, pointer: Ty) -> Result<Value> {
        let copy = self.variable(WORD_BYTES * words.len() as u32, align)?;
        let at = self.b.address(copy);
        for (&word, offset) in words.iter().zip((0..).step_by(WORD_BYTES as usize)) {
            self.b.store(at, word, Access::new(Space::Private, align).displaced(offset));
        }
        self.change_space(copy, Space::Private, self.space(pointer)?)
    }

    fn pieces(&self, ty: Ty) -> Result<Vec<Piece>> {
        let leaves = self.types.leaves(ty, self.here)?;
        Ok(match self.types[ty].shape {
            Shape::Vector(count @ 2.., scalar) if self.types.width(scalar) == 16 => vec![Piece::Pairs(count)],
            Shape::Scalar(_) | Shape::Vector(..) => leaves.into_iter().map(Piece::Scalar).collect(),
            _ => {
                let members = self.types.members(ty).into_iter().map(|member| self.pieces(member.ty));
                members.collect::<Result<Vec<_>>>()?.concat()
            }
        })
    }

    fn words(&self, ty: Ty, attributes: Modifiers) -> Result<Vec<Type>> {
        Ok(self.pieces(ty)?.into_iter().flat_map(|piece| piece.words(attributes)).collect())
    }

    fn unpacked(&mut self, mut words: &[Value], parameter: &Parameter<'a>) -> Result<Parts> {
        let mut parts = Parts::new();
        for piece in self.pieces(parameter.ty)? {
            let own;
            (own, words) = words.split_at(piece.words(parameter.attributes).len());
            let b = &mut self.b;
            match piece {
                Piece::Pairs(count) => parts.extend(bits::regrouped(b, own, 32, 16, count)),
                Piece::Scalar(scalar) => {
                    let number = if let &[low, high] = own { b.pack(low, high) } else { own[0] };
                    parts.push(bits::truncated(b, number, held_bits(scalar)));
                }
            }
        }
        Ok(parts)
    }

    fn packed(&mut self, value: &Typed, attributes: Modifiers) -> Result<Parts> {
        let (mut words, mut parts) = (Parts::new(), value.parts.iter().copied());
        for piece in self.pieces(value.ty)? {
            let (b, types) = (&mut self.b, piece.words(attributes));
            match piece {
                Piece::Pairs(count) => {
                    let own: Parts = parts.by_ref().take(count as usize).collect();
                    words.extend(bits::regrouped(b, &own, 16, 32, types.len() as u32));
                }
                Piece::Scalar(scalar) => {
                    let (own, size) =
                        (parts.next().expect("each scalar has a part"), types[0].bits() * types.len() as u32);
                    let number = bits::resized(b, own, held_bits(scalar), size, attributes.has("signext"));
                    if types.len() == 1 { words.push(number) } else { words.extend(b.halves(number)) }
                }
            }
        }
        Ok(words)
    }
}
