//! Parses one instruction. As with `iga64`, subregisters of 0 and plain regions may be left out.

use super::cursor::{Cursor, Parsed, unsigned};
use super::print::{EX_BSO, hides_lanes};
use super::{bfn, float};
use crate::{
    Branch, Condition, Desc, Detail, Distance, Dpas, Dst, ExDesc, Flag, Format, GRF_BYTES, Inst,
    MathFunction, Opcode, Pipe, Place, Predicate, PredicateMode, Reg, Region, Send, Sfid, Src, SubByte,
    SyncFunction, Token, TokenMode, Type,
};

/// The labels that stand for a branch's JIP and UIP, each with its place in the text.
pub type Labels<'a> = [Option<(&'a str, Cursor<'a>)>; 2];

impl std::str::FromStr for Inst {
    type Err = crate::Error;

    /// One line, whose branch targets are distances.
    fn from_str(line: &str) -> Parsed<Self> {
        let (inst, labels) = instruction(&mut Cursor::new(line, 1))?;
        labels.iter().flatten().next().map_or(Ok(inst), |(_, at)| Err(at.expected("a distance")))
    }
}

pub fn instruction<'a>(at: &mut Cursor<'a>) -> Parsed<(Inst, Labels<'a>)> {
    let mut parser = Parser { at, inst: Inst::new(Opcode::Nop, 1), flag: None, labels: [None; 2] };
    parser.predicate()?;
    parser.operation()?;
    parser.lanes()?;
    parser.condition()?;
    match parser.inst.detail {
        Detail::Send(send) => parser.send_operands(send)?,
        Detail::Branch(branch) => parser.branch_operands(branch)?,
        Detail::Sync(_) => parser.sync_operand()?,
        _ => parser.operands()?,
    }
    parser.options()?;
    parser.at.expect_end()?;
    Ok((Inst { flag: parser.flag.unwrap_or_default(), ..parser.inst }, parser.labels))
}

fn register(word: &str) -> Option<Reg> {
    let (kind, digits) =
        word.split_at(word.find(|letter: char| letter.is_ascii_digit()).unwrap_or(word.len()));
    let number = if digits.is_empty() { None } else { Some(digits.parse::<u8>().ok()?) };
    Some(match (kind, number) {
        ("r", Some(number)) => Reg::Grf(number),
        ("null", None) => Reg::Null,
        ("a", Some(0)) => Reg::Address,
        ("acc", Some(number)) => Reg::Acc(number),
        ("mme", Some(number @ ..8)) => Reg::Acc(number + 8),
        ("f", Some(number)) => Reg::Flag(number),
        ("ce", None | Some(0)) => Reg::ChannelEnable,
        ("msg", Some(number)) => Reg::Message(number),
        ("s", Some(0)) => Reg::Scalar,
        ("sr", Some(number)) => Reg::State(number),
        ("cr", Some(0)) => Reg::Control,
        ("n", Some(0)) => Reg::Notification,
        ("ip", None) => Reg::Ip,
        ("tdr", Some(0)) => Reg::ThreadDependency,
        ("tm", Some(0)) => Reg::Timestamp,
        ("fc", Some(number)) => Reg::FlowControl(number),
        ("dbg", Some(0)) => Reg::Debug,
        _ => return None,
    })
}

/// A register operand before its type is known: a direct place's `byte` still counts elements.
struct Untyped<'a> {
    start: Cursor<'a>,
    place: Place,
    mme: Option<u8>,
}

impl Untyped<'_> {
    fn typed(&self, ty: Type) -> Parsed<Place> {
        let Place::Direct { reg, byte: element } = self.place else { return Ok(self.place) };
        match u32::from(element) * ty.bytes() {
            byte @ ..GRF_BYTES => Ok(Place::Direct { reg, byte: byte as u8 }),
            _ => Err(self.start.error(format_args!("a register has no element {element} of type {ty}"))),
        }
    }
}

struct Parser<'a, 'b> {
    at: &'b mut Cursor<'a>,
    inst: Inst,
    flag: Option<Flag>,
    labels: Labels<'a>,
}

impl<'a> Parser<'a, '_> {
    fn flag(&mut self) -> Parsed<()> {
        let start = *self.at;
        let number = self.at.word("a flag register", |word| match register(word)? {
            Reg::Flag(number @ ..4) => Some(number),
            _ => None,
        })?;
        self.at.expect(".")?;
        let flag =
            Flag::new(number, self.at.word("0 or 1", |word| word.parse().ok().filter(|&half| half < 2))?);
        match self.flag.replace(flag) {
            Some(earlier) if earlier != flag => {
                Err(start.error("the predicate and the condition must share a flag"))
            }
            _ => Ok(()),
        }
    }

    fn predicate(&mut self) -> Parsed<()> {
        if !self.at.eat("(") {
            return Ok(());
        }
        self.inst.no_mask = self.at.eat("W");
        if !self.inst.no_mask || self.at.eat("&") {
            let invert = self.at.eat("~");
            self.flag()?;
            let mode =
                [PredicateMode::Any, PredicateMode::All].into_iter().find(|mode| self.at.eat(mode.name()));
            self.inst.predicate = Some(Predicate { mode: mode.unwrap_or(PredicateMode::Lane), invert });
        }
        self.at.expect(")")
    }

    fn function<T>(&mut self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        self.at.expect(".")?;
        self.at.word(what, read)
    }

    fn operation(&mut self) -> Parsed<()> {
        let opcode = self.at.word("an opcode", Opcode::from_name)?;
        self.inst.opcode = opcode;
        self.inst.detail = match opcode.format() {
            Format::Math => Detail::Math(self.function("a math function", MathFunction::from_name)?),
            Format::Sync => Detail::Sync(self.function("a sync function", SyncFunction::from_name)?),
            Format::Dpas => Detail::Dpas(self.function("a depth and a row count, such as 8x8", |word| {
                let (depth, repeat) = word.split_once('x')?;
                Some(Dpas {
                    depth: depth.parse().ok()?,
                    repeat: repeat.parse().ok()?,
                    sub_byte: [SubByte::Whole; 2],
                })
            })?),
            Format::Send => Detail::Send(Send {
                sfid: self.function("a shared function", Sfid::from_name)?,
                desc: Desc::Address,
                ex_desc: ExDesc::Immediate(0),
                src1_len: 0,
                end_of_thread: false,
            }),
            _ if opcode == Opcode::Bfn && self.at.sees(".(") => {
                self.at.expect(".")?;
                Detail::Bfn(bfn::parse(self.at)?)
            }
            _ if opcode == Opcode::Bfn => {
                Detail::Bfn(self.function("a truth table", |word| unsigned(word)?.try_into().ok())?)
            }
            _ if opcode.is_branch() => {
                Detail::Branch(Branch { control: self.at.eat(".b"), ..Branch::default() })
            }
            _ => Detail::None,
        };
        // `iga64` supplies it too.
        self.inst.no_mask |= opcode == Opcode::Jmpi;
        Ok(())
    }

    fn lanes(&mut self) -> Parsed<()> {
        let mut ahead = *self.at;
        if hides_lanes(self.inst.opcode) && !(ahead.eat("(") && unsigned(ahead.peek_word()).is_some()) {
            return Ok(());
        }
        self.at.expect("(")?;
        self.inst.exec_size = self.at.integer("an execution size")?;
        if self.at.eat("|") {
            self.inst.channel_offset =
                self.at.word("a channel offset, such as M16", |word| word.strip_prefix('M')?.parse().ok())?;
        }
        self.at.expect(")")
    }

    fn condition(&mut self) -> Parsed<()> {
        let mut ahead = *self.at;
        if !ahead.eat("(") {
            return Ok(());
        }
        self.inst.condition = ahead.try_word(Condition::from_name);
        if self.inst.condition.is_some() || self.inst.writes_flag() && ahead.eat("eo") {
            *self.at = ahead;
            self.at.expect(")")?;
            self.flag()?;
        }
        Ok(())
    }

    fn untyped(&mut self) -> Parsed<Untyped<'a>> {
        let start = *self.at;
        if self.at.eat("r[") {
            self.at.expect("a0.")?;
            let address = self.at.integer("a word of a0")?;
            let has_offset = self.at.eat(",") || self.at.eat("+") || self.at.sees("-");
            let offset = if has_offset { self.at.integer("an offset")? } else { 0 };
            self.at.expect("]")?;
            return Ok(Untyped { start, place: Place::Indirect { address, offset }, mme: None });
        }
        let reg = self.at.word("a register", register)?;
        let (mut byte, mut mme) = (0, None);
        if self.inst.is_macro() {
            mme = self.function("nomme, or mme0 to mme7", |word| match word {
                "nomme" => Some(None),
                _ => word.strip_prefix("mme")?.parse().ok().map(Some),
            })?;
        } else if self.at.eat(".") {
            byte = self.at.integer("a subregister")?;
        }
        Ok(Untyped { start, place: Place::Direct { reg, byte }, mme })
    }

    fn element_type(&mut self) -> Parsed<Type> {
        self.at.expect(":")?;
        self.at.word("a type", Type::from_name)
    }

    fn operands(&mut self) -> Parsed<()> {
        if self.inst.has_dst() {
            self.inst.saturate = self.at.eat("(sat)");
            let operand = self.untyped()?;
            let mut stride = 1;
            if self.at.eat("<") {
                stride = self.at.integer("a stride")?;
                self.at.expect(">")?;
            }
            let ty = self.element_type()?;
            self.inst.dst = Dst { place: operand.typed(ty)?, ty, stride, mme: operand.mme };
        }
        for index in 0..self.inst.source_count() {
            self.inst.src[index] = self.source(index)?;
        }
        Ok(())
    }

    fn region(&mut self, index: usize) -> Parsed<Region> {
        let is_ternary = self.inst.opcode.format() == Format::Ternary;
        if !self.at.eat("<") {
            let is_scalar = self.inst.exec_size == 1 && self.inst.opcode != Opcode::Madm;
            return Ok(if is_scalar { Region::SCALAR } else { Region::PACKED });
        }
        let first = self.at.integer("a stride")?;
        let region = if is_ternary && index == 2 {
            Region::strided(first)
        } else if !is_ternary && self.at.eat(",") {
            Region::new(Region::ADDRESS_PER_ROW, first, self.at.integer("a stride")?)
        } else {
            self.at.expect(";")?;
            let second = self.at.integer("a number")?;
            if is_ternary && !Region::TERNARY_VERTICALS.contains(&first) {
                return Err(self
                    .at
                    .error("the vertical stride of a three-source instruction is 0, 1, 4 or 8"));
            } else if is_ternary {
                Region::ternary(first, second)
            } else {
                self.at.expect(",")?;
                Region::new(first, second, self.at.integer("a stride")?)
            }
        };
        self.at.expect(">")?;
        if region.width == 0 { Err(self.at.error("a region's width cannot be 0")) } else { Ok(region) }
    }

    fn source(&mut self, index: usize) -> Parsed<Src> {
        let mut ahead = *self.at;
        let negate = ahead.eat("-") || ahead.eat("~");
        let word = ahead.peek_word();
        if word.starts_with(|letter: char| letter.is_ascii_digit()) || ["inf", "qnan", "snan"].contains(&word)
        {
            return self.immediate();
        }
        *self.at = ahead;
        let abs = self.at.eat("(abs)");
        let mut operand = self.untyped()?;
        let region = self.region(index)?;
        let ty = match &mut self.inst.detail {
            Detail::Dpas(dpas) if index > 0 => {
                self.at.expect(":")?;
                let (ty, sub_byte) = self.at.word("a type", dpas_type)?;
                dpas.sub_byte[index - 1] = sub_byte;
                if let Place::Direct { byte: element, .. } = &mut operand.place {
                    if element.trailing_zeros() < sub_byte.code().into() {
                        return Err(operand.start.error("the operand starts inside a byte"));
                    }
                    *element >>= sub_byte.code();
                }
                ty
            }
            _ => self.element_type()?,
        };
        Ok(Src { place: operand.typed(ty)?, ty, region, negate, abs, mme: operand.mme })
    }

    fn immediate(&mut self) -> Parsed<Src> {
        let start = *self.at;
        let literal = start.rest().split([':', ' ', '\t']).next().unwrap_or_default();
        self.at.advance(literal.len());
        let ty = self.element_type()?;
        let bits = literal_bits(literal, ty)
            .ok_or_else(|| start.error(format_args!("`{literal}` is no value of type {ty}")))?;
        Ok(Src::immediate(bits, ty))
    }

    fn sync_operand(&mut self) -> Parsed<()> {
        if self.at.eat("(") {
            let mut mask = 0;
            while !self.at.eat(")") {
                self.at.expect("$")?;
                mask |= 1 << self.token_id()?;
                self.at.eat(",");
            }
            self.inst.src[0] = Src::immediate(mask, Type::UD);
        } else if !self.at.eat("null") && !self.at.at_end() && !self.at.sees("{") {
            let is_typed =
                self.at.rest().split_whitespace().next().is_some_and(|operand| operand.contains(':'));
            self.inst.src[0] = match () {
                _ if is_typed => self.source(0)?.with_region(Region::SCALAR),
                _ => Src::immediate(
                    self.at.integer::<u32>("null, a number or a list of tokens")?.into(),
                    Type::UD,
                ),
            };
        }
        Ok(())
    }

    fn token_id(&mut self) -> Parsed<u8> {
        self.at.word("a token, 0 to 31", |word| word.parse().ok().filter(|&id| id < 32))
    }

    fn branch_operands(&mut self, mut branch: Branch) -> Parsed<()> {
        let format = self.inst.opcode.format();
        if format == Format::Call {
            self.inst.dst = Dst::new(self.untyped()?.typed(Type::D)?, Type::D);
        }
        if register(self.at.peek_word()).is_some() {
            self.inst.src[0] = Src::new(self.untyped()?.typed(Type::D)?, Region::SCALAR, Type::D);
            return Ok(());
        }
        let count = if format == Format::Fork { 2 } else { 1 };
        for (distance, label) in
            [&mut branch.jip, &mut branch.uip].into_iter().zip(&mut self.labels).take(count)
        {
            let start = *self.at;
            match self.at.try_word(|word| is_label(word).then_some(word)) {
                Some(name) => *label = Some((name, start)),
                None => *distance = self.at.integer("a label or a distance")?,
            }
        }
        self.inst.detail = Detail::Branch(branch);
        Ok(())
    }

    fn send_operands(&mut self, mut send: Send) -> Parsed<()> {
        self.inst.dst = Dst::reg(self.at.word("a register", register)?, 0, Type::UB);
        if self.at.eat("r[s0.") {
            self.inst.src[0] = Src::scalar(Reg::Scalar, self.at.integer("a byte of s0")?, Type::UB);
            self.inst.src[1] = Src::scalar(Reg::Null, 0, Type::UB);
            self.at.expect("]")?;
        } else {
            for src in &mut self.inst.src[..2] {
                *src = Src::scalar(self.at.word("a register", register)?, 0, Type::UB);
            }
            if self.at.eat(":") {
                send.src1_len = self.at.integer("a length")?;
            }
        }
        let immediate = if self.at.sees("a0.") { 0 } else { self.at.integer("an ExDesc")? };
        send.ex_desc = ExDesc::Immediate(immediate);
        // A lone `a0.0` after an immediate ExDesc is the Desc.
        let mut ahead = *self.at;
        if ahead.eat(":") | ahead.eat("a0.") && ahead.peek_word().len() == 1 {
            let dword = ahead.integer("a dword of a0")?;
            if !ahead.at_end() && !ahead.sees("{") {
                send.ex_desc = ExDesc::Address { dword, immediate };
                *self.at = ahead;
            }
        }
        if !self.at.eat("a0.0") {
            send.desc = Desc::Immediate(self.at.integer("a Desc")?);
        }
        self.inst.detail = Detail::Send(send);
        Ok(())
    }

    fn options(&mut self) -> Parsed<()> {
        if !self.at.eat("{") {
            return Ok(());
        }
        while !self.at.eat("}") {
            self.option()?;
            self.at.eat(",");
        }
        Ok(())
    }

    fn option(&mut self) -> Parsed<()> {
        let start = *self.at;
        if self.at.eat("$") {
            let id = self.token_id()?;
            let mode = match () {
                _ if self.at.eat(".src") => TokenMode::Src,
                _ if self.at.eat(".dst") => TokenMode::Dst,
                _ => TokenMode::Take,
            };
            let earlier = self.inst.swsb.token.replace(Token { id, mode });
            return earlier.map_or(Ok(()), |_| Err(start.error("an instruction names only one token")));
        }
        let word = self.at.word("an option", Some)?;
        if let Some(pipe) = Pipe::from_name(word)
            && self.at.eat("@")
        {
            let earlier =
                self.inst.swsb.distance.replace(Distance { pipe, count: self.at.integer("a distance")? });
            return earlier.map_or(Ok(()), |_| Err(start.error("an instruction has only one distance")));
        }
        match (word, &mut self.inst.detail) {
            ("Atomic", _) => self.inst.atomic = true,
            ("Breakpoint", _) => self.inst.breakpoint = true,
            ("Compacted", _) => self.inst.compacted = true,
            ("Uncompacted", _) => self.inst.compacted = false,
            ("NoAccSBSet", _) => self.inst.swsb.untracked_accumulator = true,
            ("EOT", Detail::Send(send)) => send.end_of_thread = true,
            ("ExBSO", Detail::Send(Send { ex_desc: ExDesc::Address { immediate, .. }, .. })) => {
                *immediate |= EX_BSO
            }
            _ => return Err(start.expected("an option of this instruction")),
        }
        Ok(())
    }
}

pub fn is_label(word: &str) -> bool {
    word.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_') && register(word).is_none()
}

fn dpas_type(word: &str) -> Option<(Type, SubByte)> {
    let narrow = |prefix, ty| {
        let sub_byte = SubByte::from_name(word.strip_prefix(prefix)?)?;
        (sub_byte != SubByte::Whole).then_some((ty, sub_byte))
    };
    Type::from_name(word).map(|ty| (ty, SubByte::Whole)).or(narrow("s", Type::B)).or(narrow("u", Type::UB))
}

/// Hexadecimal gives the bits, whatever the type.
fn literal_bits(literal: &str, ty: Type) -> Option<u64> {
    let (negative, digits) = literal.strip_prefix('-').map_or((false, literal), |digits| (true, digits));
    let mask = ty.immediate_mask();
    let Some(format) = float::format_of(ty) else {
        let (magnitude, limit) = (unsigned(digits)?, if negative { mask / 2 + 1 } else { mask });
        return (magnitude <= limit).then_some(if negative {
            magnitude.wrapping_neg() & mask
        } else {
            magnitude
        });
    };
    let quiet = float::quiet_bit(format);
    let magnitude = match digits.strip_suffix(')').and_then(|call| call.split_once('(')) {
        Some((kind, payload)) => {
            let payload = unsigned(payload).filter(|&payload| payload < quiet)?;
            match kind {
                "qnan" => format.exponent_mask() | quiet | payload,
                "snan" if payload != 0 => format.exponent_mask() | payload,
                _ => return None,
            }
        }
        None if digits.starts_with("0x") => unsigned(digits).filter(|&bits| bits <= mask)?,
        None => format.from_f64(digits.parse().ok()?),
    };
    Some(magnitude ^ if negative { format.sign_mask() } else { 0 })
}
