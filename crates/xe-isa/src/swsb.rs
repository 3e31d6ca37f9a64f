//! The software scoreboard: what an instruction waits for, and the token that it takes.

use crate::{Format, Opcode};

coded! {
    /// The in-order pipe that a distance counts instructions of.
    Pipe {
        /// The pipe that the waiting instruction's source types imply.
        Inferred = 0 "",
        All = 1 "A",
        Float = 2 "F",
        Integer = 3 "I",
        Long = 4 "L",
        Math = 5 "M",
        /// Writes to `s0`, from Xe3 on.
        Scalar = 6 "S",
    }
}

/// A wait for the `count`-th most recent instruction of `pipe`, and so for all before it there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Distance {
    pub pipe: Pipe,
    /// 1 to [`Distance::MAX`].
    pub count: u8,
}

impl Distance {
    pub const MAX: u8 = 7;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TokenMode {
    /// `$t`: wait until the token is free, then hold it.
    Take,
    /// `$t.src`: wait until the holder has read its sources.
    Src,
    /// `$t.dst`: wait until the holder has finished.
    Dst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    pub id: u8,
    pub mode: TokenMode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Swsb {
    pub distance: Option<Distance>,
    pub token: Option<Token>,
    /// `NoAccSBSet`: the hardware does not track this write of an accumulator. It stands alone.
    pub untracked_accumulator: bool,
}

const TOKEN_MODES: [TokenMode; 3] = [TokenMode::Dst, TokenMode::Src, TokenMode::Take];
const FIRST_TOKEN_CODE: u16 = 0x80;
const UNTRACKED_ACCUMULATOR_CODE: u16 = 0xf0;
const TOKEN_COUNT: u8 = 32;

/// The only three pairs of a distance and a token that `opcode` can carry, in the order of their codes.
const fn pairs(opcode: Opcode) -> [(Pipe, TokenMode); 3] {
    use {Pipe::*, TokenMode::*};
    match opcode.format() {
        Format::Send => [(All, Take), (Float, Take), (Integer, Take)],
        Format::Dpas => [(Inferred, Take), (Inferred, Src), (Inferred, Dst)],
        _ => [(Inferred, Dst), (Inferred, Src), (All, Dst)],
    }
}

impl Swsb {
    pub const NONE: Self = Self { distance: None, token: None, untracked_accumulator: false };

    pub const fn with_distance(self, pipe: Pipe, count: u8) -> Self {
        Self { distance: Some(Distance { pipe, count }), ..self }
    }

    pub const fn with_token(self, id: u8, mode: TokenMode) -> Self {
        Self { token: Some(Token { id, mode }), ..self }
    }

    /// Whether one instruction of `opcode` can carry all of this. The rest goes on a `sync.nop` before it.
    pub fn fits(self, opcode: Opcode) -> bool {
        self.encode(opcode).is_some()
    }

    pub(crate) fn encode(self, opcode: Opcode) -> Option<u16> {
        if self.untracked_accumulator {
            return (self.distance.is_none() && self.token.is_none()).then_some(UNTRACKED_ACCUMULATOR_CODE);
        }
        if self.distance.is_some_and(|distance| !(1..=Distance::MAX).contains(&distance.count))
            || self.token.is_some_and(|token| token.id >= TOKEN_COUNT)
        {
            return None;
        }
        Some(match (self.distance, self.token) {
            (None, None) => 0,
            (Some(Distance { pipe, count }), None) => u16::from(pipe.code() << 3 | count),
            (None, Some(Token { id, mode })) => {
                let index = TOKEN_MODES.iter().position(|&known| known == mode)? as u16;
                FIRST_TOKEN_CODE | index << 5 | u16::from(id)
            }
            (Some(Distance { pipe, count }), Some(Token { id, mode })) => {
                let index = pairs(opcode).iter().position(|&pair| pair == (pipe, mode))? as u16;
                (index + 1) << 8 | u16::from(count << 5 | id)
            }
        })
    }

    pub(crate) fn decode(bits: u16, opcode: Opcode) -> Option<Self> {
        let (pair, low) = (usize::from(bits >> 8), bits as u8);
        let (high, id) = (low >> 5, low % TOKEN_COUNT);
        if pair != 0 {
            let (pipe, mode) = pairs(opcode)[pair - 1];
            return (high != 0).then_some(Self::NONE.with_distance(pipe, high).with_token(id, mode));
        }
        match bits {
            0 => Some(Self::NONE),
            UNTRACKED_ACCUMULATOR_CODE => Some(Self { untracked_accumulator: true, ..Self::NONE }),
            FIRST_TOKEN_CODE.. => Some(Self::NONE.with_token(id, *TOKEN_MODES.get(usize::from(high & 3))?)),
            _ => (low & 7 != 0).then_some(Self::NONE.with_distance(Pipe::from_code(low >> 3)?, low & 7)),
        }
    }
}
