//! The machines that Treepie compiles for, as rows of data.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A machine to compile for and to emulate.
///
/// ```
/// assert_eq!("gfx900".parse(), Ok(treepie::Target::Gfx900));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// Intel Battlemage (Xe2).
    #[default]
    Bmg,
    /// Intel Lunar Lake (Xe2).
    Lnl,
    /// Intel Panther Lake (Xe3).
    Ptl,
    /// AMD Vega (GCN 5).
    Gfx900,
    /// No machine: the reference interpreter runs the IR.
    Ir,
}

struct Row {
    name: &'static str,
    description: &'static str,
    simd_widths: &'static [u32],
    subgroup_size: u32,
    max_shared_bytes: u32,
}

const fn intel(name: &'static str, description: &'static str) -> Row {
    Row { name, description, simd_widths: &[16, 32], subgroup_size: 32, max_shared_bytes: 128 << 10 }
}

impl Target {
    /// Every target, whichever cargo features are on.
    pub const ALL: &[Self] = &[Self::Bmg, Self::Lnl, Self::Ptl, Self::Gfx900, Self::Ir];

    const fn row(self) -> Row {
        match self {
            Self::Bmg => intel("bmg", "Intel Arc B-series (Battlemage, Xe2)"),
            Self::Lnl => intel("lnl", "Intel Core Ultra 200V (Lunar Lake, Xe2)"),
            Self::Ptl => intel("ptl", "Intel Core Ultra series 3 (Panther Lake, Xe3)"),
            Self::Gfx900 => Row {
                name: "gfx900",
                description: "AMD Radeon RX Vega (GCN 5)",
                simd_widths: &[64],
                subgroup_size: 64,
                max_shared_bytes: 64 << 10,
            },
            Self::Ir => Row { simd_widths: &[8, 16, 32, 64], ..intel("ir", "the reference interpreter") },
        }
    }

    /// The word that selects this target, such as `bmg`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The hardware, in a few words.
    pub const fn description(self) -> &'static str {
        self.row().description
    }

    /// The values that [`Options::simd`](crate::Options::simd) may take, in rising order.
    pub const fn simd_widths(self) -> &'static [u32] {
        self.row().simd_widths
    }

    /// The subgroup size of a shader that can see it and asks for none.
    pub const fn subgroup_size(self) -> u32 {
        self.row().subgroup_size
    }

    /// The most work-items in a group. A kernel may allow fewer.
    pub const fn max_local_size(self) -> u32 {
        1024
    }

    /// The most shared memory in a group.
    pub const fn max_shared_bytes(self) -> u32 {
        self.row().max_shared_bytes
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|target| target.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|target| target.name()).collect();
            Error::request(format!("unknown target `{name}`; there are {}", names.join(", ")))
        })
    }
}
