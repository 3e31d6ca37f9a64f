//! The opcode table: encoding, spelling, operand layout and the modifiers that each opcode takes.

/// How an instruction's operands are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// No operands at all.
    Bare,
    Unary,
    Binary,
    Ternary,
    /// One or two sources, by its function.
    Math,
    Dpas,
    Send,
    Sync,
    /// A branch with a JIP, or with a register in its place.
    Jump,
    /// A branch with a JIP and a UIP.
    Fork,
    /// A jump that writes the return address to its destination.
    Call,
    /// A jump to the address in its source.
    Return,
}

const SATURATE: u8 = 1;
const CONDITION: u8 = 2;
const MODIFIERS: u8 = 4;
const BITWISE: u8 = 8;
const FLOAT: u8 = 16;
const INTEGER: u8 = 32;
const ANY: u8 = FLOAT | INTEGER;
const ARITHMETIC: u8 = SATURATE | CONDITION | MODIFIERS;
const LOGIC: u8 = CONDITION | MODIFIERS | BITWISE | INTEGER;

macro_rules! opcodes {
    ($($(#[$doc:meta])* $member:ident = $code:literal $text:literal, $format:ident, $traits:expr;)*) => {
        coded! {
            /// What an instruction does.
            Opcode { $($(#[$doc])* $member = $code $text,)* }
        }

        impl Opcode {
            #[inline]
            pub const fn format(self) -> Format {
                match self {
                    $(Self::$member => Format::$format,)*
                }
            }

            const fn has(self, wanted: u8) -> bool {
                let traits: u8 = match self {
                    $(Self::$member => $traits,)*
                };
                traits & wanted != 0
            }
        }
    };
}

opcodes! {
    /// All-zero bytes: the padding after a kernel.
    Illegal = 0x00 "illegal", Bare, 0;
    Sync = 0x01 "sync", Sync, 0;
    Jmpi = 0x20 "jmpi", Jump, 0;
    Brd = 0x21 "brd", Jump, 0;
    If = 0x22 "if", Fork, 0;
    Brc = 0x23 "brc", Fork, 0;
    Else = 0x24 "else", Fork, 0;
    Endif = 0x25 "endif", Jump, 0;
    While = 0x27 "while", Jump, 0;
    Break = 0x28 "break", Fork, 0;
    Cont = 0x29 "cont", Fork, 0;
    Halt = 0x2a "halt", Fork, 0;
    /// A call to an absolute address.
    Calla = 0x2b "calla", Call, 0;
    Call = 0x2c "call", Call, 0;
    Ret = 0x2d "ret", Return, 0;
    Goto = 0x2e "goto", Fork, 0;
    Join = 0x2f "join", Jump, 0;
    Send = 0x31 "send", Send, 0;
    Sendc = 0x32 "sendc", Send, 0;
    Math = 0x38 "math", Math, SATURATE | MODIFIERS | FLOAT;
    Add = 0x40 "add", Binary, ARITHMETIC | ANY;
    Mul = 0x41 "mul", Binary, ARITHMETIC | ANY;
    Avg = 0x42 "avg", Binary, ARITHMETIC | INTEGER;
    Frc = 0x43 "frc", Unary, CONDITION | MODIFIERS | FLOAT;
    Rndu = 0x44 "rndu", Unary, ARITHMETIC | FLOAT;
    Rndd = 0x45 "rndd", Unary, ARITHMETIC | FLOAT;
    Rnde = 0x46 "rnde", Unary, ARITHMETIC | FLOAT;
    Rndz = 0x47 "rndz", Unary, ARITHMETIC | FLOAT;
    /// `src0 * src1` plus the accumulator.
    Mac = 0x48 "mac", Binary, ARITHMETIC | ANY;
    /// The high half of a 32-bit product that a `mul` began in the accumulator.
    Mach = 0x49 "mach", Binary, MODIFIERS | INTEGER;
    Lzd = 0x4a "lzd", Unary, CONDITION | INTEGER;
    Fbh = 0x4b "fbh", Unary, INTEGER;
    Fbl = 0x4c "fbl", Unary, INTEGER;
    Cbit = 0x4d "cbit", Unary, INTEGER;
    /// Addition that leaves the carry in the accumulator.
    Addc = 0x4e "addc", Binary, CONDITION | INTEGER;
    /// Subtraction that leaves the borrow in the accumulator.
    Subb = 0x4f "subb", Binary, CONDITION | INTEGER;
    Add3 = 0x52 "add3", Ternary, ARITHMETIC | INTEGER;
    /// The low half of a 32-bit product that a `mul` began in the accumulator.
    Macl = 0x53 "macl", Binary, MODIFIERS | INTEGER;
    /// Narrowing with stochastic rounding.
    Srnd = 0x54 "srnd", Binary, FLOAT;
    Dp4a = 0x58 "dp4a", Ternary, SATURATE | CONDITION | INTEGER;
    Dpas = 0x59 "dpas", Dpas, ANY;
    /// `src0 + src1 * src2`.
    Mad = 0x5b "mad", Ternary, ARITHMETIC | ANY;
    /// `mad` with the extra precision that exact division and square root need.
    Madm = 0x5d "madm", Ternary, MODIFIERS | FLOAT;
    Nop = 0x60 "nop", Bare, 0;
    Mov = 0x61 "mov", Unary, ARITHMETIC | ANY;
    Sel = 0x62 "sel", Binary, ARITHMETIC | ANY;
    Movi = 0x63 "movi", Binary, SATURATE | MODIFIERS | ANY;
    Not = 0x64 "not", Unary, LOGIC;
    And = 0x65 "and", Binary, LOGIC;
    Or = 0x66 "or", Binary, LOGIC;
    Xor = 0x67 "xor", Binary, LOGIC;
    Shr = 0x68 "shr", Binary, ARITHMETIC | INTEGER;
    Shl = 0x69 "shl", Binary, ARITHMETIC | INTEGER;
    /// Any bitwise function of three sources.
    Bfn = 0x6b "bfn", Ternary, CONDITION | BITWISE | INTEGER;
    Asr = 0x6c "asr", Binary, ARITHMETIC | INTEGER;
    Ror = 0x6e "ror", Binary, CONDITION | INTEGER;
    Rol = 0x6f "rol", Binary, CONDITION | INTEGER;
    Cmp = 0x70 "cmp", Binary, CONDITION | MODIFIERS | ANY;
    Cmpn = 0x71 "cmpn", Binary, CONDITION | MODIFIERS | ANY;
    /// `src0` where `src2` meets the condition, else `src1`.
    Csel = 0x72 "csel", Ternary, ARITHMETIC | ANY;
    Bfrev = 0x77 "bfrev", Unary, INTEGER;
    Bfe = 0x78 "bfe", Ternary, INTEGER;
    Bfi1 = 0x79 "bfi1", Binary, INTEGER;
    Bfi2 = 0x7a "bfi2", Ternary, INTEGER;
}

impl Opcode {
    #[inline]
    pub const fn takes_saturate(self) -> bool {
        self.has(SATURATE)
    }

    #[inline]
    pub const fn takes_condition(self) -> bool {
        self.has(CONDITION)
    }

    /// Sources may be negated, and unless the opcode is bitwise, made absolute.
    #[inline]
    pub const fn takes_source_modifiers(self) -> bool {
        self.has(MODIFIERS)
    }

    /// Negating a source inverts its bits.
    #[inline]
    pub const fn is_bitwise(self) -> bool {
        self.has(BITWISE)
    }

    #[inline]
    pub const fn takes_floats(self) -> bool {
        self.has(FLOAT)
    }

    #[inline]
    pub const fn takes_integers(self) -> bool {
        self.has(INTEGER)
    }

    #[inline]
    pub const fn is_branch(self) -> bool {
        matches!(self.format(), Format::Jump | Format::Fork | Format::Call | Format::Return)
    }

    #[inline]
    pub const fn takes_predicate(self) -> bool {
        !matches!(
            self,
            Self::Illegal
                | Self::Nop
                | Self::Sync
                | Self::Else
                | Self::Endif
                | Self::Csel
                | Self::Srnd
                | Self::Dpas
        )
    }

    /// It is a branch that can have `.b`.
    #[inline]
    pub const fn takes_branch_control(self) -> bool {
        matches!(self, Self::If | Self::Else | Self::Goto)
    }

    /// It is a branch whose target can be in a register.
    #[inline]
    pub const fn takes_register_target(self) -> bool {
        matches!(self, Self::Jmpi | Self::Brd | Self::Brc | Self::Call | Self::Calla | Self::Ret)
    }

    /// It computes lane by lane on typed regions.
    #[inline]
    pub const fn is_alu(self) -> bool {
        matches!(self.format(), Format::Unary | Format::Binary | Format::Ternary | Format::Math)
    }

    /// It completes out of order, and so takes a token.
    #[inline]
    pub const fn is_out_of_order(self) -> bool {
        matches!(self.format(), Format::Send | Format::Dpas)
    }

    /// It reads the accumulator without naming it.
    #[inline]
    pub const fn reads_accumulator(self) -> bool {
        matches!(self, Self::Mac | Self::Mach | Self::Macl)
    }

    /// It writes the accumulator without naming it.
    #[inline]
    pub const fn writes_accumulator(self) -> bool {
        matches!(self, Self::Mach | Self::Addc | Self::Subb)
    }
}
