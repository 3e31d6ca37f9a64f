//! A decoded instruction: plain data that the encoder, printer, checkers and emulator all read.

use crate::{Dst, Format, Opcode, Place, Reg, Region, Src, Swsb, Type};

/// A 16-bit half of a flag register: `f0.0` is 0, `f0.1` is 1, and `f3.1` is 7.
///
/// Lane `n` of the thread, the channel offset included, has the `n`-th bit from the start of this half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flag(pub u8);

impl Flag {
    #[inline]
    pub const fn new(register: u8, half: u8) -> Self {
        Self(register * 2 + half)
    }

    #[inline]
    pub const fn register(self) -> u8 {
        self.0 / 2
    }

    #[inline]
    pub const fn half(self) -> u8 {
        self.0 % 2
    }
}

coded! {
    PredicateMode {
        /// Each lane follows its own bit.
        Lane = 1 "",
        /// All lanes run if any of their bits is set.
        Any = 2 ".any",
        /// All lanes run if all of their bits are set.
        All = 3 ".all",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    pub mode: PredicateMode,
    pub invert: bool,
}

coded! {
    Condition {
        Eq = 1 "eq",
        Ne = 2 "ne",
        Gt = 3 "gt",
        Ge = 4 "ge",
        Lt = 5 "lt",
        Le = 6 "le",
        Overflow = 8 "ov",
        Unordered = 9 "un",
    }
}

coded! {
    MathFunction {
        Inv = 1 "inv",
        Log = 2 "log",
        Exp = 3 "exp",
        Sqrt = 4 "sqt",
        Rsqrt = 5 "rsqt",
        Sin = 6 "sin",
        Cos = 7 "cos",
        /// Starts an exact `src0 / src1`. It always writes [`Inst::flag`]: set where the result is final.
        Invm = 14 "invm",
        /// Starts an exact square root, and writes [`Inst::flag`] likewise.
        Rsqrtm = 15 "rsqtm",
    }
}

coded! {
    /// `src[0]` is null, or the token mask or barrier id.
    SyncFunction {
        Nop = 0 "nop",
        AllRead = 2 "allrd",
        AllWrite = 3 "allwr",
        Flush = 12 "flush",
        Fence = 13 "fence",
        Barrier = 14 "bar",
        Host = 15 "host",
    }
}

coded! {
    /// The shared function that a message goes to.
    Sfid {
        Null = 0 "null",
        Sampler = 2 "smpl",
        Gateway = 3 "gtwy",
        RenderCache = 5 "rc",
        Urb = 6 "urb",
        ThreadDispatch = 7 "btd",
        RayTracing = 8 "rta",
        PixelInterpolator = 11 "pixi",
        /// Typed global memory: images.
        Tgm = 13 "tgm",
        /// Shared local memory.
        Slm = 14 "slm",
        /// Untyped global memory.
        Ugm = 15 "ugm",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Desc {
    Immediate(u32),
    /// The first dword of `a0`.
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExDesc {
    /// Only bits 31:11 can be set.
    Immediate(u32),
    /// Dword `dword` of `a0`, with the bits of an immediate ExDesc that the instruction still has room for.
    Address { dword: u8, immediate: u32 },
}

/// A message. Its result starts at `dst`, and its two payloads at `src[0]` and `src[1]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Send {
    pub sfid: Sfid,
    pub desc: Desc,
    pub ex_desc: ExDesc,
    /// The registers of the second payload.
    pub src1_len: u8,
    pub end_of_thread: bool,
}

impl Send {
    /// The registers of the result, unless the descriptor is in `a0`.
    #[inline]
    pub const fn dst_len(self) -> Option<u8> {
        match self.desc {
            Desc::Immediate(desc) => Some(crate::message::Lengths::of(desc).dst),
            Desc::Address => None,
        }
    }

    /// The registers of the first payload, unless the descriptor is in `a0`.
    #[inline]
    pub const fn src0_len(self) -> Option<u8> {
        match self.desc {
            Desc::Immediate(desc) => Some(crate::message::Lengths::of(desc).src0),
            Desc::Address => None,
        }
    }
}

/// Targets, in bytes from the start of the branch itself (`calla`: from the start of the code).
/// Where `src[0]` is not null, it holds the target instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Branch {
    pub jip: i32,
    pub uip: i32,
    /// `.b`, which a backward `goto` has.
    pub control: bool,
}

coded! {
    /// How many bits of a `dpas` source's `b` or `ub` type make an element.
    SubByte {
        Whole = 0 "",
        Four = 1 "4",
        Two = 2 "2",
    }
}

/// `dst = src0 + src2 * src1` on matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpas {
    pub depth: u8,
    /// The rows of the result, 1 to 8.
    pub repeat: u8,
    /// For `src[1]` and `src[2]`.
    pub sub_byte: [SubByte; 2],
}

/// The fields that only some opcodes have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    None,
    Math(MathFunction),
    Sync(SyncFunction),
    /// A truth table, in which the sources are 0xAA, 0xCC and 0xF0.
    Bfn(u8),
    Dpas(Dpas),
    Send(Send),
    Branch(Branch),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub opcode: Opcode,
    pub detail: Detail,
    /// The number of lanes: a power of two up to 32.
    pub exec_size: u8,
    /// The first lane of the thread that it works on: 0, 8, 16 or 24.
    pub channel_offset: u8,
    /// `(W)`: it runs on all its lanes, whether they are active or not.
    pub no_mask: bool,
    /// What the predicate reads and the condition writes.
    pub flag: Flag,
    pub predicate: Option<Predicate>,
    pub condition: Option<Condition>,
    pub saturate: bool,
    pub dst: Dst,
    /// Those past [`Inst::sources`] are [`Src::NONE`].
    pub src: [Src; 3],
    pub swsb: Swsb,
    /// No other thread runs between this instruction and the next.
    pub atomic: bool,
    pub breakpoint: bool,
    /// It takes 8 bytes, not 16.
    pub compacted: bool,
}

impl Inst {
    /// The lanes of a thread.
    pub const MAX_LANES: u8 = 32;

    /// An instruction with no operands.
    #[inline]
    pub const fn new(opcode: Opcode, exec_size: u8) -> Self {
        Self {
            opcode,
            detail: Detail::None,
            exec_size,
            channel_offset: 0,
            no_mask: false,
            flag: Flag(0),
            predicate: None,
            condition: None,
            saturate: false,
            dst: Dst::NONE,
            src: [Src::NONE; 3],
            swsb: Swsb::NONE,
            atomic: false,
            breakpoint: false,
            compacted: false,
        }
    }

    /// An instruction with a destination and up to three sources.
    #[inline]
    pub fn alu(opcode: Opcode, exec_size: u8, dst: Dst, sources: &[Src]) -> Self {
        let mut inst = Self { dst, ..Self::new(opcode, exec_size) };
        inst.src[..sources.len()].copy_from_slice(sources);
        inst
    }

    pub fn math(function: MathFunction, exec_size: u8, dst: Dst, sources: &[Src]) -> Self {
        Self { detail: Detail::Math(function), ..Self::alu(Opcode::Math, exec_size, dst, sources) }
    }

    pub fn bfn(table: u8, exec_size: u8, dst: Dst, sources: [Src; 3]) -> Self {
        Self { detail: Detail::Bfn(table), ..Self::alu(Opcode::Bfn, exec_size, dst, &sources) }
    }

    /// `operand` is a token mask or a barrier id.
    pub fn sync(function: SyncFunction, operand: Option<u32>) -> Self {
        let source = operand.map_or(Src::NONE, |bits| Src::immediate(bits.into(), Type::UD));
        Self { detail: Detail::Sync(function), ..Self::alu(Opcode::Sync, 1, Dst::NONE, &[source]) }
    }

    /// A message, with the first registers of its result and payloads, or [`Reg::Null`].
    pub fn send(send: Send, exec_size: u8, dst: Reg, src0: Reg, src1: Reg) -> Self {
        let payloads =
            [src0, src1].map(|reg| Src::new(Place::Direct { reg, byte: 0 }, Region::SCALAR, Type::UB));
        let inst = Self::alu(Opcode::Send, exec_size, Dst::reg(dst, 0, Type::UB), &payloads);
        Self { detail: Detail::Send(send), ..inst }
    }

    /// A branch. `uip` is 0 for an opcode that has none. A backward `goto` gets its `.b`.
    pub fn branch(opcode: Opcode, exec_size: u8, jip: i32, uip: i32) -> Self {
        let control = opcode == Opcode::Goto && uip <= 0;
        Self { detail: Detail::Branch(Branch { jip, uip, control }), ..Self::new(opcode, exec_size) }
    }

    #[inline]
    pub const fn with_no_mask(self) -> Self {
        Self { no_mask: true, ..self }
    }

    #[inline]
    pub const fn with_channel_offset(self, channel_offset: u8) -> Self {
        Self { channel_offset, ..self }
    }

    /// Predicated lane by lane.
    #[inline]
    pub const fn with_predicate(self, flag: Flag, invert: bool) -> Self {
        Self { flag, predicate: Some(Predicate { mode: PredicateMode::Lane, invert }), ..self }
    }

    #[inline]
    pub const fn with_condition(self, condition: Condition, flag: Flag) -> Self {
        Self { flag, condition: Some(condition), ..self }
    }

    #[inline]
    pub const fn with_swsb(self, swsb: Swsb) -> Self {
        Self { swsb, ..self }
    }

    /// The bytes that it takes in the code.
    #[inline]
    pub const fn size(&self) -> u32 {
        if self.compacted { 8 } else { 16 }
    }

    #[inline]
    pub const fn source_count(&self) -> usize {
        match self.opcode.format() {
            Format::Bare => 0,
            Format::Math if matches!(self.detail, Detail::Math(MathFunction::Invm)) => 2,
            Format::Binary | Format::Send => 2,
            Format::Ternary | Format::Dpas => 3,
            _ => 1,
        }
    }

    #[inline]
    pub fn sources(&self) -> &[Src] {
        &self.src[..self.source_count()]
    }

    /// For a send that gathers its payload, which Xe3 adds, the byte of `s0` at which its list of registers starts.
    pub fn gather_start(&self) -> Option<u8> {
        match (self.detail, self.src[0].place) {
            (Detail::Send(_), Place::Direct { reg: Reg::Scalar, byte }) if self.src[1].place.is_null() => {
                Some(byte)
            }
            _ => None,
        }
    }

    #[inline]
    pub const fn has_dst(&self) -> bool {
        self.opcode.is_alu() || matches!(self.opcode.format(), Format::Dpas | Format::Send | Format::Call)
    }

    /// Where the JIP and then the UIP lead, for a branch at `offset` whose target is not in a register.
    pub fn targets(&self, offset: u32) -> impl Iterator<Item = i64> + use<> {
        let origin = if self.opcode == Opcode::Calla { 0 } else { i64::from(offset) };
        let (distances, count) = match self.detail {
            Detail::Branch(Branch { jip, uip, .. }) if self.src[0].place.is_null() => {
                ([jip, uip], if self.opcode.format() == Format::Fork { 2 } else { 1 })
            }
            _ => ([0; 2], 0),
        };
        distances.into_iter().take(count).map(move |distance| origin + i64::from(distance))
    }

    /// It is a step of exact division or square root, whose operands name `mme` registers and no regions.
    #[inline]
    pub const fn is_macro(&self) -> bool {
        matches!(self.opcode, Opcode::Madm)
            || matches!(self.detail, Detail::Math(MathFunction::Invm | MathFunction::Rsqrtm))
    }

    /// It writes the bits of its lanes in [`Inst::flag`].
    #[inline]
    pub const fn writes_flag(&self) -> bool {
        match self.opcode {
            Opcode::Sel | Opcode::Csel => false,
            Opcode::Math => self.is_macro(),
            _ => self.condition.is_some(),
        }
    }

    #[inline]
    pub const fn ends_thread(&self) -> bool {
        matches!(self.detail, Detail::Send(Send { end_of_thread: true, .. }))
    }
}
