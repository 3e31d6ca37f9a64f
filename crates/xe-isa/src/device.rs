//! The devices, as rows of data.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Xe2,
    Xe3,
}

/// What a thread has, and how many threads share an execution unit, at one register count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    pub grf_count: u32,
    pub tokens: u8,
    pub accumulators: u8,
    pub threads: u8,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Device {
    pub name: &'static str,
    pub description: &'static str,
    pub generation: Generation,
    /// The product family, core family and IP version by which a zebin names the device.
    pub product: u32,
    pub core: u32,
    pub ip_version: u32,
    /// In rising order of registers.
    pub resources: &'static [Resources],
    pub max_slm_bytes: u32,
    /// For each thread.
    pub max_scratch_bytes: u32,
    pub max_argument_bytes: u32,
    pub max_group_size: u32,
}

const fn resources(grf_count: u32, tokens: u8, accumulators: u8, threads: u8) -> Resources {
    Resources { grf_count, tokens, accumulators, threads }
}

const fn ip_version(architecture: u32, release: u32, revision: u32) -> u32 {
    architecture << 22 | release << 14 | revision
}

impl Device {
    pub const BMG: Self = Self {
        name: "bmg",
        description: "Intel Arc B-series (Battlemage)",
        generation: Generation::Xe2,
        product: 0x4fa,
        core: 0xc09,
        ip_version: ip_version(20, 1, 0),
        resources: &[resources(128, 16, 4, 8), resources(256, 32, 8, 4)],
        max_slm_bytes: 128 << 10,
        max_scratch_bytes: 256 << 10,
        max_argument_bytes: 2048,
        max_group_size: 1024,
    };

    pub const LNL: Self = Self {
        name: "lnl",
        description: "Intel Core Ultra 200V (Lunar Lake)",
        product: 0x4fb,
        ip_version: ip_version(20, 4, 4),
        ..Self::BMG
    };

    pub const PTL: Self = Self {
        name: "ptl",
        description: "Intel Core Ultra series 3 (Panther Lake)",
        generation: Generation::Xe3,
        product: 0x514,
        core: 0x1e00,
        ip_version: ip_version(30, 0, 4),
        resources: &[
            resources(32, 32, 4, 10),
            resources(64, 32, 4, 10),
            resources(96, 32, 4, 10),
            resources(128, 32, 4, 8),
            resources(160, 32, 4, 6),
            resources(192, 32, 4, 5),
            resources(256, 32, 8, 4),
        ],
        ..Self::BMG
    };

    pub const ALL: &[Self] = &[Self::BMG, Self::LNL, Self::PTL];

    pub fn from_name(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|device| device.name == name)
    }

    /// `None` if a kernel cannot ask for `grf_count` registers.
    pub fn resources(&self, grf_count: u32) -> Option<Resources> {
        self.resources.iter().copied().find(|row| row.grf_count == grf_count)
    }
}
