//! The state of one wave.

use treepie_float::{Format, Rounding};
use treepie_gcn_isa::object::{Descriptor, Setting};
use treepie_gcn_isa::{Operand, Status, Type, WAVE, register};

use super::load::Position;
use super::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use super::undefined::Undefined;
use super::{Row, Stop};
use crate::transitions::StateId;

/// What a wave finds in registers and scratch memory that it has not written: not zeros, as on hardware.
pub const LEFTOVER: u8 = 0xcd;
const LEFTOVER_WORD: u32 = u32::from_le_bytes([LEFTOVER; 4]);
/// A place after the scalar registers, which nothing writes.
pub const ALWAYS_ZERO: u8 = u8::MAX;

/// The mode register.
#[derive(Clone, Copy, Default)]
pub struct Mode(pub u32);

impl Mode {
    /// Each setting of the descriptor with its first bit in the register.
    const SETTINGS: [(Setting, u32); 7] = [
        (Setting::Rounding32, 0),
        (Setting::Rounding16And64, 2),
        (Setting::Denormals32, 4),
        (Setting::Denormals16And64, 6),
        (Setting::ClampNanToZero, 8),
        (Setting::Ieee, 9),
        (Setting::SaturateHalves, 23),
    ];
    /// Vector operands are indexed by `m0`.
    pub const INDEXING: u32 = 1 << 27;
    /// The bits that say how floats round and which denormals are kept, and their usual value.
    const FLOATS: (u32, u32) = (0xff | 1 << 23, 0xf0);

    pub fn get(self, setting: Setting) -> u32 {
        Self::SETTINGS
            .iter()
            .find(|(known, _)| *known == setting)
            .map_or(0, |(_, bit)| self.0 >> bit & setting.mask())
    }

    /// Whether floats round to nearest and keep their denormals.
    pub fn is_usual(self) -> bool {
        self.0 & Self::FLOATS.0 == Self::FLOATS.1
    }

    pub fn rounding(self, format: Format) -> Rounding {
        let setting = if format == Format::F32 { Setting::Rounding32 } else { Setting::Rounding16And64 };
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero]
            [self.get(setting) as usize]
    }

    /// Whether denormal operands are kept, and whether denormal results are.
    pub fn keeps_denormals(self, format: Format) -> (bool, bool) {
        let bits =
            self.get(if format == Format::F32 { Setting::Denormals32 } else { Setting::Denormals16And64 });
        (bits & 1 != 0, bits & 2 != 0)
    }
}

#[derive(Default)]
pub struct Wave {
    /// The position in its group.
    pub number: u32,
    /// The lanes that have a work-item.
    pub present: u64,
    pub position: Position,
    /// The step up to which its waits have been checked and its cycles counted.
    pub block_end: usize,
    pub scalars: Vec<u32>,
    pub vectors: Vec<Row>,
    pub scc: bool,
    pub mode: Mode,
    /// The private memory of each lane in turn.
    pub scratch: Vec<u8>,
    /// The address under which the hardware would keep it.
    pub scratch_address: u64,
    pub in_flight: StateId,
    /// The last wait left no shared-memory access under way, and none has followed.
    pub fenced: bool,
    pub undefined: Undefined,
    /// The fault of a load that has just run past the end of a buffer.
    pub overhang: Option<Stop>,
    pub cycles: u64,
}

impl Wave {
    pub fn new(vector_registers: u32, private_bytes: u32) -> Self {
        Self {
            scalars: vec![0; usize::from(ALWAYS_ZERO) + 1],
            vectors: vec![Row::ZERO; vector_registers as usize],
            scratch: vec![LEFTOVER; private_bytes as usize * WAVE],
            ..Self::default()
        }
    }

    pub fn restart(&mut self, number: u32, present: u64, function: usize, descriptor: &Descriptor) {
        (self.number, self.present, self.in_flight) = (number, present, StateId::default());
        self.go_to(Position { function, step: 0 });
        (self.scc, self.fenced, self.cycles) = (false, false, 0);
        self.mode = Mode(Mode::SETTINGS.iter().map(|&(setting, bit)| descriptor.get(setting) << bit).sum());
        self.scalars[..register::COUNT.into()].fill(LEFTOVER_WORD);
        self.vectors.fill(Row([LEFTOVER_WORD; WAVE]));
        self.undefined = Undefined::default();
        self.set_pair(register::EXEC, present);
    }

    #[inline]
    pub fn go_to(&mut self, position: Position) {
        (self.position, self.block_end) = (position, position.step);
    }

    #[inline]
    pub fn require_vectors(&self, count: u32) -> Result<(), Stop> {
        if count as usize > self.vectors.len() {
            return Err(Stop::illegal("it uses a vector register beyond those that the descriptor asks for"));
        }
        Ok(())
    }

    #[inline]
    pub fn pair(&self, first: u8) -> u64 {
        u64::from(self.scalars[usize::from(first)]) | u64::from(self.scalars[usize::from(first) + 1]) << 32
    }

    #[inline]
    pub fn set_pair(&mut self, first: u8, value: u64) {
        self.scalars[usize::from(first)..][..2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.pair(register::EXEC)
    }

    /// The value of an operand that is the same in all lanes. Zero if it is absent.
    #[inline(always)]
    pub fn scalar(&self, operand: Operand, ty: Type) -> u64 {
        match operand {
            Operand::Scalar(number) if ty.registers() == 1 => self.scalars[usize::from(number)].into(),
            Operand::Scalar(first) => self.pair(first),
            Operand::None => 0,
            _ => self.constant_or_status(operand, ty),
        }
    }

    #[inline(never)]
    fn constant_or_status(&self, operand: Operand, ty: Type) -> u64 {
        match operand {
            Operand::Status(status) => {
                let aperture = |top: u32, bottom: u32| u64::from(top) << 32 | u64::from(bottom);
                let value = match status {
                    Status::SharedBase => aperture(SHARED_APERTURE, 0),
                    Status::SharedLimit => aperture(SHARED_APERTURE, u32::MAX),
                    Status::PrivateBase => aperture(PRIVATE_APERTURE, 0),
                    Status::PrivateLimit => aperture(PRIVATE_APERTURE, u32::MAX),
                    Status::VccIsZero => (self.pair(register::VCC) == 0).into(),
                    Status::ExecIsZero => (self.exec() == 0).into(),
                    Status::Scc => self.scc.into(),
                };
                if ty.registers() == 1 { (value as u32).into() } else { value }
            }
            constant => constant.value(ty).unwrap_or(0),
        }
    }

    #[inline]
    pub fn set_scalar(&mut self, operand: Operand, ty: Type, value: u64) {
        match operand {
            Operand::Scalar(number) if ty.registers() == 1 => {
                self.scalars[usize::from(number)] = value as u32
            }
            Operand::Scalar(first) => self.set_pair(first, value),
            _ => {}
        }
    }

    /// One lane's value of a vector operand of one or two registers. Zero if it is absent.
    #[inline]
    pub fn lane(&self, operand: Operand, registers: u32, lane: usize) -> u64 {
        let Operand::Vector(first) = operand else { return 0 };
        let word = |index: usize| u64::from(self.vectors[usize::from(first) + index][lane]);
        if registers == 1 { word(0) } else { word(0) | word(1) << 32 }
    }
}
