//! Gets words into the places where an instruction can read them.
//!
//! A vector operation reads one scalar register or literal. A literal fits only the first source of a short
//! encoding, whose second source must be a vector register.

use smallvec::{SmallVec, smallvec};
use treepie_codegen::{File, Inst, Operand, Value};
use treepie_gcn_isa::{self as isa, Condition, Encoding, Field, Flags, Format, GFX900, Op, Type, part};

use super::{Made, Selector, Word, Words, ZERO};
use crate::Gcn;

/// One or two words, with the modifiers of a float.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    pub words: [Word; 2],
    pub negate: bool,
    pub abs: bool,
}

impl From<Word> for Source {
    fn from(word: Word) -> Self {
        Self { words: [word, ZERO], negate: false, abs: false }
    }
}

impl From<&[Word]> for Source {
    fn from(words: &[Word]) -> Self {
        Self { words: [words[0], words.get(1).copied().unwrap_or(ZERO)], negate: false, abs: false }
    }
}

impl From<Words> for Source {
    fn from(words: Words) -> Self {
        words[..].into()
    }
}

impl From<u32> for Source {
    fn from(bits: u32) -> Self {
        Word::Immediate(bits).into()
    }
}

impl Source {
    pub fn is_vector(&self) -> bool {
        self.words.iter().any(|word| word.is_vector())
    }

    /// The bits of a constant, with its modifiers applied.
    fn constant(&self, ty: Type) -> Option<u64> {
        let bits = u64::from(self.words[0].immediate()?) | u64::from(self.words[1].immediate()?) << 32;
        let width = if ty.is_16_bit() { 16 } else { 32 * ty.registers() };
        let sign_if = |applies: bool| u64::from(applies) << (width - 1);
        Some((bits & !sign_if(self.abs) ^ sign_if(self.negate)) & treepie_ir::mask(width))
    }

    /// Chips differ on what an inline float gives the upper half of a packed operand, so only zero counts there.
    fn inline(&self, ty: Type) -> Option<u64> {
        if ty == Type::F16x2 {
            return self.constant(ty).filter(|&bits| bits == 0);
        }
        self.constant(ty).filter(|&bits| {
            isa::Operand::constant(bits, ty).is_some_and(|inline| !inline.uses_constant_bus())
        })
    }

    /// Whether the constant bus has to carry it, as a word.
    pub fn uses_bus(&self) -> bool {
        !self.is_vector() && self.inline(Type::B32).is_none()
    }
}

pub fn alignment(file: File, len: usize) -> u8 {
    if file == File::Lane { 1 } else { len.min(4) as u8 }
}

/// The operation that gives the same with its first two sources exchanged.
fn exchanged(op: Gcn) -> Option<Gcn> {
    use Op::*;
    const REVERSED: [[Op; 2]; 5] = [
        [v_sub_f32, v_subrev_f32],
        [v_sub_f16, v_subrev_f16],
        [v_sub_u32, v_subrev_u32],
        [v_sub_co_u32, v_subrev_co_u32],
        [v_subb_co_u32, v_subbrev_co_u32],
    ];
    if op.op.has(Flags::CONDITIONAL) {
        return Some(op.with(
            Field::Condition,
            Condition::from_bits_truncate(op.modifiers.get(Field::Condition)).swapped().bits(),
        ));
    }
    let reversed = REVERSED
        .iter()
        .find(|[forward, _]| *forward == op.op)
        .map(|&[_, reversed]| Gcn { op: reversed, ..op });
    reversed.or(op.op.has(Flags::COMMUTES).then_some(op))
}

impl Selector<'_> {
    /// A word in a register of `file`. One that goes from a vector to a scalar register must be uniform.
    pub(super) fn in_file(&mut self, word: Word, file: File) -> Value {
        self.beside(word, file, None)
    }

    /// A part of a vector gets a copy for each neighbour and position, so that vectors can stay in their places.
    fn beside(&mut self, word: Word, file: File, neighbour: Option<(Word, usize)>) -> Value {
        let copy = |this: &mut Self| {
            let result = this.add(file, 1);
            match word.is_vector() {
                true => this.push(Op::v_readfirstlane_b32.into(), &[result], &[word.into()]),
                false => this.program.push(Inst::copy(result, word, this.location)),
            }
            this.words_of(result)
        };
        let placed = match word {
            Word::Register(value) if value.file() == file => word,
            _ => self.cached(Made::Copy(word, file, neighbour), copy)[0],
        };
        let Word::Register(value) = placed else { unreachable!("a copy is in a register") };
        value
    }

    /// Words side by side in registers of `file`.
    pub(super) fn registers(&mut self, words: &[Word], file: File) -> Operand {
        if let &[only] = words {
            return self.in_file(only, file).into();
        }
        let neighbour = |at: usize| words.get(at ^ 1).map(|&other| (other, at));
        let parts: SmallVec<[Value; 4]> =
            (0..words.len()).map(|at| self.beside(words[at], file, neighbour(at))).collect();
        self.program.values.vector(&parts).aligned(alignment(file, words.len()))
    }

    /// Scalar registers in the file that the words are in already.
    fn scalar_registers(&mut self, words: &[Word]) -> Operand {
        let is_mask = matches!(words[0], Word::Register(value) if value.file() == File::Flag);
        self.registers(words, if is_mask { File::Flag } else { File::Uniform })
    }

    /// The sources of one scalar instruction, which holds one literal.
    pub(super) fn scalar_sources(&mut self, sources: &[Source], types: &[Type]) -> SmallVec<[Operand; 4]> {
        let mut literal = None;
        let place = |(source, &ty): (&Source, &Type)| match (source.inline(ty), source.constant(ty)) {
            (Some(bits), _) => Operand::immediate(bits),
            (_, Some(bits)) if ty.registers() == 1 && *literal.get_or_insert(bits) == bits => {
                Operand::immediate(bits)
            }
            _ => self.scalar_registers(&source.words[..ty.registers() as usize]),
        };
        sources.iter().zip(types).map(place).collect()
    }

    pub(super) fn scalar_into(&mut self, op: impl Into<Gcn>, file: File, sources: &[Source]) -> Words {
        let op = op.into();
        let sources = self.scalar_sources(sources, op.op.info().sources);
        let result = self.add(file, op.op.info().results[0].registers() as usize);
        self.push(op, &[result], &sources);
        self.words_of(result)
    }

    pub(super) fn scalar(&mut self, op: Op, sources: &[Word]) -> Word {
        let sources: SmallVec<[Source; 2]> = sources.iter().map(|&word| word.into()).collect();
        self.scalar_into(op, File::Uniform, &sources)[0]
    }

    pub(super) fn vector_word(&mut self, op: impl Into<Gcn>, sources: &[Word]) -> Word {
        let sources: SmallVec<[Source; 3]> = sources.iter().map(|&word| word.into()).collect();
        self.vector(op, &sources)[0]
    }

    /// Notes that `result` is `bits` bits of `whole` from `offset` on, if SDWA can select those.
    pub(super) fn note_part(&mut self, result: Word, whole: Word, offset: u32, bits: u32, signed: bool) {
        if whole.is_vector() && matches!(bits, 8 | 16) && offset.is_multiple_of(bits) {
            let first = if bits == 8 { part::BYTE_0 } else { part::WORD_0 };
            self.parts.insert(result, (whole, first + offset / bits, signed));
        }
    }

    /// Lets an operation take bytes and halves straight from the words that they are part of.
    fn with_parts(&self, mut op: Gcn, sources: &mut [Source]) -> Gcn {
        let info = op.op.info();
        let part_of = |source: &Source, ty: Type| {
            self.parts.get(&source.words[0]).copied().filter(|&(.., signed)| !signed || !ty.is_float())
        };
        let has_part = sources.iter().zip(info.sources).any(|(source, &ty)| part_of(source, ty).is_some());
        if has_part && op.op.has(Flags::SELECTS_HALVES) {
            for (at, (source, &ty)) in sources.iter_mut().zip(info.sources).enumerate() {
                if let Some(&(whole, part::WORD_1, _)) =
                    self.parts.get(&source.words[0]).filter(|_| ty.is_16_bit())
                {
                    (source.words[0], op) =
                        (whole, op.with(Field::OpSel, op.modifiers.get(Field::OpSel) | 1 << at));
                }
            }
        }
        // SDWA holds no literal, and its carries and masks can be nowhere but in `vcc`.
        let is_small = |(source, &ty): (&Source, &Type)| {
            ty != Type::Mask
                && (source.constant(ty).is_none() || source.inline(ty).is_some_and(|bits| bits <= 64))
        };
        if !has_part
            || !op.can_be_short()
            || info.results.len() > 1
            || op.op.has(Flags::SCALAR_RESULT)
            || !sources.iter().zip(info.sources).all(is_small)
            || !op.op.encodings().any(|encoding| encoding == Encoding::Sdwa)
        {
            return op;
        }
        op.encoding = Encoding::Sdwa;
        if info.format != Format::Vopc {
            op = op.with(Field::ResultPart, part::DWORD);
        }
        for (at, (source, field)) in
            sources.iter_mut().zip([Field::Source0Part, Field::Source1Part]).enumerate()
        {
            let (whole, part, signed) =
                part_of(source, info.sources[at]).unwrap_or((source.words[0], part::DWORD, false));
            op = op
                .with(field, part)
                .with(Field::SignExtend, op.modifiers.get(Field::SignExtend) | u32::from(signed) << at);
            source.words[0] = whole;
        }
        op
    }

    /// A vector operation. Gives the words of all its results.
    pub(super) fn vector(&mut self, op: impl Into<Gcn>, sources: &[Source]) -> Words {
        let (mut op, mut sources): (Gcn, SmallVec<[Source; 3]>) = (op.into(), sources.into());
        if let [first, second, ..] = &mut sources[..]
            && let Some(other) = exchanged(op)
                .filter(|_| first.is_vector() && !second.is_vector() && op.encoding == Encoding::Native)
        {
            std::mem::swap(first, second);
            op = other;
        }
        op = self.with_parts(op, &mut sources);
        let info = op.op.info();
        let modified = sources
            .iter()
            .any(|source| (source.negate || source.abs) && source.constant(Type::B64).is_none());
        // A carry would need `vcc` for the short encoding. A comparison gets it when it holds a literal.
        let takes_literal = op.can_be_short()
            && !modified
            && info.results.len() == 1
            && (info.format == Format::Vop1 || sources[1].is_vector());
        let mut on_bus: SmallVec<[([Word; 2], usize); 2]> = SmallVec::new();
        let mut operands: SmallVec<[Operand; 3]> = smallvec![Operand::NULL; sources.len()];
        // A mask can be nowhere but in scalar registers, so it gets the bus first.
        let masks_first = (0..sources.len()).filter(|&at| info.sources[at] == Type::Mask);
        for at in masks_first.chain((0..sources.len()).filter(|&at| info.sources[at] != Type::Mask)) {
            let (mut source, ty) = (sources[at], info.sources[at]);
            let constant = source.constant(ty);
            if let Some(bits) = constant {
                source = [bits as u32, (bits >> 32) as u32].map(Word::Immediate)[..].into();
            }
            let words = &source.words[..ty.registers() as usize];
            // A word and a pair that starts with it are two sources.
            let carried = (source.words, words.len());
            let has_bus = on_bus.contains(&carried) || on_bus.len() < GFX900.constant_bus;
            let operand = match source.inline(ty) {
                Some(bits) if ty != Type::Mask => Operand::immediate(bits),
                _ if source.is_vector() || !has_bus => self.registers(words, File::Lane),
                _ => {
                    on_bus.push(carried);
                    let fits = |&bits: &u64| {
                        !matches!(ty, Type::B64 | Type::I64 | Type::Mask)
                            && isa::Operand::constant(bits, ty).is_some()
                    };
                    match constant.filter(fits).filter(|_| at == 0 && takes_literal) {
                        Some(bits) => Operand::immediate(bits),
                        None => self.scalar_registers(words),
                    }
                }
            };
            (operands[at], sources[at]) = (operand, source);
            (operands[at].negate, operands[at].abs) = (source.negate, source.abs);
        }
        let file = |ty: Type| match ty {
            Type::Mask => File::Flag,
            _ if op.op.has(Flags::SCALAR_RESULT) => File::Uniform,
            _ => File::Lane,
        };
        let results: SmallVec<[Operand; 2]> =
            info.results.iter().map(|&ty| self.add(file(ty), ty.registers() as usize)).collect();
        self.push(op, &results, &operands);
        self.program.values.all(&results).map(Word::Register).collect()
    }
}
