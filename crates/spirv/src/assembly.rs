//! Assembles the text form that Khronos's `spirv-as` reads.

use rspirv::dr::Operand;
use rspirv::grammar::{self, LogicalOperand, OperandKind as Kind, OperandQuantifier as Quantifier};
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::{HEADER_WORDS, Id, NEWEST_VERSION, string};
use crate::error::{Error, Result, bail, ensure};
use crate::grammar::{Grammar, Opcode, microscaling, valid_roundings};
use crate::literal;
use crate::types::Scalar;

/// What the text called each id, and the line of each instruction.
#[derive(Default)]
pub(crate) struct Origins {
    names: Vec<String>,
    /// Pairs of an offset and a line, in order.
    lines: Vec<(u32, u32)>,
}

impl Origins {
    pub fn name(&self, id: Id) -> Option<&str> {
        self.names.get(id.checked_sub(1)? as usize).map(String::as_str)
    }

    pub fn line(&self, word: u32) -> Option<u32> {
        self.lines[..self.lines.partition_point(|&(at, _)| at <= word)].last().map(|&(_, line)| line)
    }
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    line: u32,
    column: u32,
}

impl Token<'_> {
    fn blame(self, error: Error) -> Error {
        error.with(|report| (report.line, report.column) = (Some(self.line), Some(self.column)))
    }

    fn is_opcode(self) -> bool {
        self.text
            .strip_prefix("Op")
            .is_some_and(|name| name.starts_with(|first: char| first.is_ascii_uppercase()))
    }
}

fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    let (mut line, mut column) = (1, 1);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            ';' => rest.find('\n').unwrap_or(rest.len()),
            '"' => quoted_length(rest)
                .ok_or_else(|| Token { text, line, column }.blame(Error::new("this string has no end")))?,
            _ if first == '=' || first.is_whitespace() => first.len_utf8(),
            _ => rest
                .find(|next: char| next.is_whitespace() || next == ';' || next == '=')
                .unwrap_or(rest.len()),
        };
        let text;
        (text, rest) = rest.split_at(length);
        if first != ';' && !first.is_whitespace() {
            tokens.push(Token { text, line, column });
        }
        for passed in text.chars() {
            (line, column) = if passed == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
    }
    Ok(tokens)
}

/// The length of the string at the start of `text`, with its quotes.
fn quoted_length(text: &str) -> Option<usize> {
    let mut escaped = true;
    let closes = |byte: u8| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    text.bytes().position(closes).map(|last| last + 1)
}

pub(crate) fn assemble(text: &str) -> Result<(Vec<u32>, Origins)> {
    let tokens = tokens(text)?;
    let mut assembler = Assembler {
        tokens: &tokens,
        next: 0,
        words: vec![0; HEADER_WORDS],
        opcodes: Grammar::get().opcodes.iter().map(|opcode| (opcode.name, opcode)).collect(),
        ids: FxHashMap::default(),
        scalars: FxHashMap::default(),
        sets: FxHashMap::default(),
        origins: Origins::default(),
    };
    while assembler.next < tokens.len() {
        assembler.instruction().map_err(|error| tokens[assembler.next - 1].blame(error))?;
    }
    let header = [spirv::MAGIC_NUMBER, NEWEST_VERSION, 0, assembler.ids.len() as u32 + 1, 0];
    assembler.words[..HEADER_WORDS].copy_from_slice(&header);
    Ok((assembler.words, assembler.origins))
}

struct Assembler<'a> {
    tokens: &'a [Token<'a>],
    /// A fault is blamed on the token before this one.
    next: usize,
    words: Vec<u32>,
    opcodes: FxHashMap<&'static str, &'static Opcode>,
    ids: FxHashMap<&'a str, Id>,
    /// The scalar types, and the values that have one.
    scalars: FxHashMap<Id, Scalar>,
    /// The names of the imported instruction sets.
    sets: FxHashMap<Id, String>,
    origins: Origins,
}

impl<'a> Assembler<'a> {
    fn take(&mut self) -> &'a str {
        self.next += 1;
        self.tokens[self.next - 1].text
    }

    fn is_at_result(&self) -> bool {
        self.tokens.get(self.next + 1).is_some_and(|token| token.text == "=")
    }

    fn has_operand(&self) -> bool {
        self.tokens.get(self.next).is_some_and(|token| !token.is_opcode() && !self.is_at_result())
    }

    fn operand_text(&mut self) -> Result<&'a str> {
        ensure!(self.has_operand(), "an operand is missing after this");
        Ok(self.take())
    }

    fn id(&mut self, text: &'a str) -> Result<Id> {
        let Some(name) = text.strip_prefix('%').filter(|name| !name.is_empty()) else {
            bail!("expected an id, found `{text}`")
        };
        let names = &mut self.origins.names;
        Ok(*self.ids.entry(name).or_insert_with(|| {
            names.push(name.into());
            names.len() as Id
        }))
    }

    fn opcode(&self, name: &str) -> Option<&'static Opcode> {
        // Instructions that joined the core kept their old names as aliases.
        let promoted =
            || ["KHR", "GOOGLE"].iter().find_map(|vendor| self.opcodes.get(name.strip_suffix(vendor)?));
        self.opcodes.get(name).or_else(promoted).copied()
    }

    fn instruction(&mut self) -> Result<()> {
        let start = self.words.len();
        self.origins.lines.push((start as u32, self.tokens[self.next].line));
        let mut result = None;
        if self.is_at_result() {
            let text = self.take();
            result = Some(self.id(text)?);
            self.take();
            ensure!(self.next < self.tokens.len(), "an instruction is missing after this");
        }
        let name = self.take();
        let Some(opcode) = name.strip_prefix("Op").and_then(|name| self.opcode(name)) else {
            bail!("expected an instruction, found `{name}`")
        };
        ensure!(
            result.is_some() == opcode.has_result,
            "{name} {} result",
            if opcode.has_result { "needs a" } else { "has no" }
        );
        self.words.push(opcode.code);
        if opcode.has_type {
            self.operand(Kind::IdResultType, start)?;
        }
        self.words.extend(result);
        self.operands(opcode.operands, start)?;
        if self.has_operand() {
            bail!("{name} takes no further operand, found `{}`", self.take());
        }
        let Ok(length) = u16::try_from(self.words.len() - start) else {
            bail!("the instruction is too long")
        };
        self.words[start] |= u32::from(length) << 16;
        let scalar = match (opcode.op, &self.words[start + 1..]) {
            (Op::TypeInt | Op::TypeFloat, [_, operands @ ..]) => Scalar::new(opcode.op, operands).ok(),
            (Op::ExtInstImport, [set, name @ ..]) => self.sets.insert(*set, string(name)).and(None),
            (_, [ty, ..]) if opcode.has_type => self.scalars.get(ty).copied(),
            _ => None,
        };
        self.scalars.extend(result.zip(scalar));
        Ok(())
    }

    /// `start` is the offset of the instruction's first word.
    fn operands(&mut self, operands: &[LogicalOperand], start: usize) -> Result<()> {
        for operand in operands {
            if operand.quantifier == Quantifier::One || self.has_operand() {
                self.operand(operand.kind, start)?;
            }
            while operand.quantifier == Quantifier::ZeroOrMore && self.has_operand() {
                self.operand(operand.kind, start)?;
            }
        }
        Ok(())
    }

    fn operand(&mut self, kind: Kind, start: usize) -> Result<()> {
        let pair = match kind {
            Kind::PairLiteralIntegerIdRef => Some([Kind::LiteralContextDependentNumber, Kind::IdRef]),
            Kind::PairIdRefLiteralInteger => Some([Kind::IdRef, Kind::LiteralInteger]),
            Kind::PairIdRefIdRef => Some([Kind::IdRef; 2]),
            _ => None,
        };
        if let Some(kinds) = pair {
            return kinds.into_iter().try_for_each(|kind| self.operand(kind, start));
        }
        let text = self.operand_text()?;
        if let Some(raw) = text.strip_prefix('!') {
            return self.number(raw, Scalar::Int(32));
        }
        match kind {
            Kind::IdResultType | Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => {
                self.id(text).map(|id| self.words.push(id))
            }
            Kind::LiteralInteger => self.number(text, Scalar::Int(32)),
            Kind::LiteralFloat => self.number(text, Scalar::Float(treepie_ir::Format::F32)),
            // The first operand is a constant's type, or a switch's selector.
            Kind::LiteralContextDependentNumber => match self.scalars.get(&self.words[start + 1]) {
                Some(&scalar) => self.number(text, scalar),
                None => bail!("this number has no integer or float type that is supported"),
            },
            Kind::LiteralString => self.string(text),
            Kind::LiteralExtInstInteger => self.extended(text, start),
            Kind::LiteralSpecConstantOpInteger => {
                let opcode = self.opcode(text).filter(|opcode| opcode.op != Op::SpecConstantOp);
                let Some(opcode) = opcode else { bail!("expected an operation, found `{text}`") };
                self.words.push(opcode.code);
                self.operands(opcode.operands, start)
            }
            _ => {
                let Some((word, parameters)) = enumerant(kind, text) else {
                    let valid = match kind {
                        Kind::FPEncoding => format!("; the floats are: {}", Scalar::valid_floats()),
                        Kind::FPRoundingMode => format!("; there are: {}", valid_roundings()),
                        _ => String::new(),
                    };
                    bail!("`{text}` is not a known {kind:?}{valid}")
                };
                self.words.push(word);
                self.operands(&parameters, start)
            }
        }
    }

    fn number(&mut self, text: &str, scalar: Scalar) -> Result<()> {
        let Some(mut bits) = literal::parse(text, scalar) else {
            bail!("`{text}` is not a number that fits here")
        };
        if matches!(scalar, Scalar::Int(_)) && text.starts_with('-') {
            bits = treepie_ir::sign_extend(bits, scalar.bits()) as u64;
        }
        self.words.extend(&[bits as u32, (bits >> 32) as u32][..scalar.bits().div_ceil(32) as usize]);
        Ok(())
    }

    fn string(&mut self, text: &str) -> Result<()> {
        ensure!(text.starts_with('"'), "expected a string, found `{text}`");
        let mut escaped = false;
        let kept = |&byte: &u8| {
            escaped = byte == b'\\' && !escaped;
            !escaped
        };
        let mut bytes: Vec<u8> = text[1..text.len() - 1].bytes().filter(kept).collect();
        bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
        self.words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        Ok(())
    }

    /// An instruction of the set whose id is the word before. Its operands are ids or plain words.
    fn extended(&mut self, text: &str, start: usize) -> Result<()> {
        let table = match self.sets.get(&self.words[self.words.len() - 1]).map(String::as_str) {
            Some("GLSL.std.450") => Some(&grammar::GLSL_STD_450_INSTRUCTION_TABLE),
            Some("OpenCL.std") => Some(&grammar::OPENCL_STD_100_INSTRUCTION_TABLE),
            Some("OpenCL.DebugInfo.100") => Some(&grammar::OPENCL_DEBUGINFO_100_INSTRUCTION_TABLE),
            Some("NonSemantic.Shader.DebugInfo.100") => {
                Some(&grammar::NONSEMANTIC_SHADER_DEBUGINFO_100_INSTRUCTION_TABLE)
            }
            Some("NonSemantic.DebugPrintf") => Some(&grammar::NONSEMANTIC_DEBUGPRINTF_INSTRUCTION_TABLE),
            _ => None,
        };
        let Some(row) = table.and_then(|table| table.iter().find(|row| row.opname == text)) else {
            ensure!(
                text.starts_with(|first: char| first.is_ascii_digit()),
                "this set has no instruction `{text}`"
            );
            return self.number(text, Scalar::Int(32));
        };
        self.words.push(row.opcode.into());
        if !matches!(row.opcode, grammar::ExtInstOp::OpenclDebuginfo100(_)) {
            return self.operands(row.operands, start);
        }
        // Nothing reads these operands, so their enumerants need no values.
        while self.has_operand() {
            let text = self.take();
            let word = if text.starts_with('%') { self.id(text)? } else { text.parse().unwrap_or(0) };
            self.words.push(word);
        }
        Ok(())
    }
}

/// The word for an enumerant or a mask, and the operands that follow it.
fn enumerant(kind: Kind, text: &str) -> Option<(u32, Vec<LogicalOperand>)> {
    let text = &if kind == Kind::Dim { format!("Dim{text}") } else { text.into() };
    let named = |&(name, _): &(&str, u32)| name == text;
    let newer = match kind {
        Kind::FPEncoding => Scalar::FLOATS.into_iter().filter_map(|(_, encoding)| encoding).find(named),
        Kind::Capability => microscaling::CAPABILITIES.into_iter().find(named),
        _ => None,
    };
    if let Some((_, word)) = newer {
        return Some((word, Vec::new()));
    }
    macro_rules! parse {
        ($($value:ident)*; $($mask:ident)*) => {
            match kind {
                $(Kind::$value => {
                    let value: spirv::$value = text.parse().ok()?;
                    Some((value as u32, Operand::$value(value).additional_operands()))
                })*
                $(Kind::$mask => {
                    let bits = text.split('|').map(flag::<spirv::$mask>).collect::<Option<spirv::$mask>>()?;
                    Some((bits.bits(), bits.iter().flat_map(|bit| Operand::$mask(bit).additional_operands()).collect()))
                })*
                _ => None,
            }
        };
    }
    parse! {
        SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Dim SamplerAddressingMode
        SamplerFilterMode ImageFormat FPRoundingMode FPDenormMode FPOperationMode LinkageType AccessQualifier
        FunctionParameterAttribute Decoration BuiltIn Scope GroupOperation Capability PackedVectorFormat
        LoadCacheControl StoreCacheControl;
        ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemorySemantics MemoryAccess
        CooperativeMatrixOperands MatrixMultiplyAccumulateOperands
    }
}

/// The flag that assembly calls `NonPrivatePointerKHR` and Rust `NON_PRIVATE_POINTER`.
fn flag<F: bitflags::Flags + Copy>(name: &str) -> Option<F> {
    let plain = |name: &str| name.replace('_', "").to_ascii_lowercase().trim_end_matches("khr").to_owned();
    F::FLAGS.iter().find(|flag| plain(flag.name()) == plain(name)).map(|flag| *flag.value())
}
