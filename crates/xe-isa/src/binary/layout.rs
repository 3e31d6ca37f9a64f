//! Where each field lies in the 128 bits of an instruction, and the codes of its small values.

use crate::{Condition, Reg};

#[derive(Clone, Copy)]
pub struct Field {
    low: u32,
    width: u32,
}

pub const fn bits(high: u32, low: u32) -> Field {
    Field { low, width: high - low + 1 }
}

pub const fn bit(at: u32) -> Field {
    bits(at, at)
}

impl Field {
    #[inline(always)]
    pub const fn mask(self) -> u128 {
        ((1 << self.width) - 1) << self.low
    }

    #[inline(always)]
    pub const fn get(self, word: u128) -> u32 {
        ((word & self.mask()) >> self.low) as u32
    }

    #[inline(always)]
    pub const fn byte(self, word: u128) -> u8 {
        self.get(word) as u8
    }

    #[inline(always)]
    pub const fn is_set(self, word: u128) -> bool {
        word & self.mask() != 0
    }

    /// Drops the bits of `value` that do not fit.
    #[inline(always)]
    pub const fn put(self, value: u32) -> u128 {
        ((value as u128) << self.low) & self.mask()
    }

    #[inline(always)]
    pub const fn put_byte(self, value: u8) -> u128 {
        self.put(value as u32)
    }

    #[inline(always)]
    pub const fn put_flag(self, value: bool) -> u128 {
        self.put(value as u32)
    }
}

/// A value whose bits are spread about: each piece with the position of its lowest bit in the value.
pub struct Scattered(pub &'static [(Field, u32)]);

impl Scattered {
    #[inline(always)]
    pub const fn get(&self, word: u128) -> u32 {
        let (mut value, mut index) = (0, 0);
        while index < self.0.len() {
            value |= self.0[index].0.get(word) << self.0[index].1;
            index += 1;
        }
        value
    }

    #[inline(always)]
    pub const fn put(&self, value: u32) -> u128 {
        let (mut word, mut index) = (0, 0);
        while index < self.0.len() {
            word |= self.0[index].0.put(value >> self.0[index].1);
            index += 1;
        }
        word
    }

    #[inline(always)]
    pub const fn mask(&self) -> u128 {
        self.put(u32::MAX)
    }

    /// As `put`, unless that would lose a bit.
    #[inline(always)]
    pub const fn try_put(&self, value: u32) -> Option<u128> {
        let word = self.put(value);
        if self.get(word) == value { Some(word) } else { None }
    }
}

pub const OPCODE: Field = bits(6, 0);
pub const SWSB: Field = bits(17, 8);
pub const LOG_EXEC_SIZE: Field = bits(20, 18);
pub const FLAG: Field = bits(23, 21);
/// In eighths.
pub const CHANNEL_OFFSET: Field = bits(25, 24);
pub const PREDICATE: Field = bits(27, 26);
pub const INVERT: Field = bit(28);
pub const COMPACTED: Field = bit(29);
pub const BREAKPOINT: Field = bit(30);
pub const NO_MASK: Field = bit(31);
pub const ATOMIC: Field = bit(32);
pub const SATURATE: Field = bit(34);
/// Also a math or sync function, or a send's shared function.
pub const CONDITION: Field = bits(95, 92);
pub const IMMEDIATE: Field = bits(127, 96);
pub const IMMEDIATE_HIGH: Field = bits(95, 64);

/// The fields that say where an operand is.
pub struct PlaceFields {
    pub is_grf: Field,
    pub number: Field,
    pub byte: Scattered,
    /// Over `byte`, in a macro instruction.
    pub mme: Field,
}

/// The same fields, as an indirect operand uses them.
pub struct IndirectFields {
    pub is_indirect: Field,
    pub address: Field,
    pub offset: Scattered,
}

pub const INDIRECT_OFFSET_BITS: u32 = 11;
pub const NO_MME: u8 = 8;

pub struct DstFields {
    pub place: PlaceFields,
    pub indirect: IndirectFields,
    pub ty: Field,
    pub stride: Field,
}

pub const DST: DstFields = DstFields {
    place: PlaceFields {
        is_grf: bit(50),
        number: bits(63, 56),
        byte: Scattered(&[(bit(33), 0), (bits(55, 51), 1)]),
        mme: bits(54, 51),
    },
    indirect: IndirectFields {
        is_indirect: bit(35),
        address: bits(63, 60),
        offset: Scattered(&[(bit(33), 0), (bits(59, 50), 1)]),
    },
    ty: bits(39, 36),
    stride: bits(49, 48),
};

pub struct SrcFields {
    pub place: PlaceFields,
    pub indirect: IndirectFields,
    pub ty: Field,
    pub is_immediate: Field,
    pub abs: Field,
    pub negate: Field,
    pub vertical: Field,
    pub log_width: Field,
    pub horizontal: Field,
}

pub const SRC: [SrcFields; 2] = [
    SrcFields {
        place: PlaceFields {
            is_grf: bit(66),
            number: bits(79, 72),
            byte: Scattered(&[(bit(87), 0), (bits(71, 67), 1)]),
            mme: bits(70, 67),
        },
        indirect: IndirectFields {
            is_indirect: bit(80),
            address: bits(79, 76),
            offset: Scattered(&[(bit(87), 0), (bits(75, 66), 1)]),
        },
        ty: bits(43, 40),
        is_immediate: bit(46),
        abs: bit(44),
        negate: bit(45),
        vertical: bits(86, 84),
        log_width: bits(83, 81),
        horizontal: bits(65, 64),
    },
    SrcFields {
        place: PlaceFields {
            is_grf: bit(98),
            number: bits(111, 104),
            byte: Scattered(&[(bits(103, 99), 1)]),
            mme: bits(102, 99),
        },
        indirect: IndirectFields {
            is_indirect: bit(112),
            address: bits(111, 108),
            offset: Scattered(&[(bits(107, 98), 1)]),
        },
        ty: bits(91, 88),
        is_immediate: bit(47),
        abs: bit(120),
        negate: bit(121),
        vertical: bits(118, 116),
        log_width: bits(115, 113),
        horizontal: bits(97, 96),
    },
];

/// The vertical stride's code for [`crate::Region::ADDRESS_PER_ROW`].
pub const ADDRESS_PER_ROW: u8 = 7;

/// Three-source operands. Their types have three bits each, and share the fourth, which means float.
pub const TERNARY_FLOAT: Field = bit(39);
pub const TERNARY_DST: PlaceFields = PlaceFields { byte: Scattered(&[(bits(55, 51), 1)]), ..DST.place };
pub const TERNARY_DST_TYPE: Field = bits(38, 36);
pub const TERNARY_DST_STRIDE_2: Field = bit(48);

pub struct TernaryFields {
    pub place: PlaceFields,
    pub ty: Field,
    /// The bit that says so, and the value.
    pub immediate: Option<(Field, Field)>,
    pub abs: Field,
    pub negate: Field,
    pub vertical: Option<Scattered>,
    pub horizontal: Field,
}

pub const TERNARY_SRC: [TernaryFields; 3] = [
    TernaryFields {
        place: PlaceFields {
            is_grf: bit(66),
            number: bits(79, 72),
            byte: Scattered(&[(bits(71, 67), 1)]),
            mme: bits(70, 67),
        },
        ty: bits(42, 40),
        immediate: Some((bit(46), bits(79, 64))),
        abs: bit(44),
        negate: bit(45),
        vertical: Some(Scattered(&[(bit(35), 0), (bit(43), 1)])),
        horizontal: bits(65, 64),
    },
    TernaryFields {
        place: PlaceFields {
            is_grf: bit(98),
            number: bits(111, 104),
            byte: Scattered(&[(bits(103, 99), 1)]),
            mme: bits(102, 99),
        },
        ty: bits(90, 88),
        immediate: None,
        abs: bit(86),
        negate: bit(87),
        vertical: Some(Scattered(&[(bit(83), 0), (bit(91), 1)])),
        horizontal: bits(97, 96),
    },
    TernaryFields {
        place: PlaceFields {
            is_grf: bit(114),
            number: bits(127, 120),
            byte: Scattered(&[(bits(119, 115), 1)]),
            mme: bits(118, 115),
        },
        ty: bits(82, 80),
        immediate: Some((bit(47), bits(127, 112))),
        abs: bit(84),
        negate: bit(85),
        vertical: None,
        horizontal: bits(113, 112),
    },
];

pub const BFN_TABLE: Scattered = Scattered(&[(bits(87, 84), 0), (bits(95, 92), 4)]);
pub const BFN_CONDITION: Field = bits(45, 44);
pub const BFN_CONDITIONS: [Option<Condition>; 4] =
    [None, Some(Condition::Eq), Some(Condition::Gt), Some(Condition::Lt)];

/// Less one.
pub const DPAS_REPEAT: Field = bits(45, 43);
pub const DPAS_LOG_DEPTH: Field = bits(49, 48);
pub const DPAS_SUB_BYTE: [Field; 2] = [bits(87, 86), bits(85, 84)];

pub const BRANCH_CONTROL: Field = bit(33);
pub const JIP: Field = IMMEDIATE;
pub const UIP: Field = IMMEDIATE_HIGH;

pub const END_OF_THREAD: Field = bit(34);
pub const DESC_IN_ADDRESS: Field = bit(48);
pub const EX_DESC_IN_ADDRESS: Field = bit(49);
pub const EX_DESC_DWORD: Field = bits(42, 40);
pub const SRC1_LEN: Field = bits(103, 99);
/// In a gathering send that field says where in `s0` the list starts, in units of this many bytes.
pub const GATHER_UNIT: u8 = 2;
pub const DESC: Scattered = Scattered(&[
    (bits(91, 81), 0),
    (bits(121, 113), 11),
    (bits(55, 51), 20),
    (bits(71, 67), 25),
    (bits(123, 122), 30),
]);
pub const EX_DESC: Scattered =
    Scattered(&[(bits(47, 35), 11), (bits(65, 64), 24), (bits(97, 96), 26), (bits(127, 124), 28)]);

/// Strides of 0, 1, 2, 4 and on count up from code 0.
pub const fn stride_of(code: u8) -> u8 {
    (1 << code) >> 1
}

pub const fn stride_code(stride: u8, largest: u8) -> Option<u8> {
    match stride {
        0 => Some(0),
        _ if stride.is_power_of_two() && stride <= largest => Some(stride.ilog2() as u8 + 1),
        _ => None,
    }
}

/// The architecture registers, by the high half of their number.
pub const fn architecture_register(number: u8) -> Option<Reg> {
    let index = number & 0xf;
    Some(match (number >> 4, index) {
        (0x0, 0) => Reg::Null,
        (0x1, 0) => Reg::Address,
        (0x2, _) => Reg::Acc(index),
        (0x3, 0..4) => Reg::Flag(index),
        (0x4, 0) => Reg::ChannelEnable,
        (0x5, 0..2) => Reg::Message(index),
        (0x6, 0) => Reg::Scalar,
        (0x7, 0) => Reg::State(index),
        (0x8, 0) => Reg::Control,
        (0x9, 0) => Reg::Notification,
        (0xa, 0) => Reg::Ip,
        (0xb, 0) => Reg::ThreadDependency,
        (0xc, 0) => Reg::Timestamp,
        (0xd, 0..3) => Reg::FlowControl(index),
        (0xf, 0) => Reg::Debug,
        _ => return None,
    })
}

/// The inverse of [`architecture_register`].
pub fn architecture_number(reg: Reg) -> Option<u8> {
    let index = reg.number();
    (0..16).map(|kind| kind << 4 | index).find(|&number| architecture_register(number) == Some(reg))
}
