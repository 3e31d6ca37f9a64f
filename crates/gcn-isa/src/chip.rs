//! The sizes and limits of each chip.

/// The lanes in a wave.
pub const WAVE: usize = 64;

#[derive(Debug, PartialEq, Eq)]
pub struct Chip {
    pub name: &'static str,
    /// The low byte of the ELF header's flags.
    pub elf_machine: u32,
    /// The vector registers of one SIMD unit, which its waves share.
    pub vector_registers: u32,
    /// Registers are handed out in blocks of these sizes.
    pub vector_block: u32,
    pub scalar_block: u32,
    /// The scalar registers that `vcc`, `xnack_mask` and `flat_scratch` take from a wave's share.
    pub named_scalar_registers: u32,
    /// How many different scalar values one vector operation can read.
    pub constant_bus: usize,
    pub simds_per_group: u32,
    pub max_waves_per_simd: u32,
    pub max_group_items: u32,
    pub shared_bytes: u32,
    /// The most private memory of one work-item.
    pub private_bytes: u32,
}

pub static GFX900: Chip = Chip {
    name: "gfx900",
    elf_machine: 0x2c,
    vector_registers: 256,
    vector_block: 4,
    scalar_block: 8,
    named_scalar_registers: 6,
    constant_bus: 1,
    simds_per_group: 4,
    max_waves_per_simd: 10,
    max_group_items: 1024,
    shared_bytes: 64 << 10,
    private_bytes: 131_056,
};

impl Chip {
    pub const ALL: [&Self; 1] = [&GFX900];

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.into_iter().find(|chip| chip.name == name)
    }

    /// The most vector registers with which a work-group of `items` still fits on the machine.
    pub fn vector_registers_for(&self, items: u32) -> u32 {
        let waves_per_simd = items.div_ceil(WAVE as u32).div_ceil(self.simds_per_group).max(1);
        self.vector_registers / waves_per_simd / self.vector_block * self.vector_block
    }

    /// The largest work-group that fits with this many vector registers.
    pub fn group_items_for(&self, vector_registers: u32) -> u32 {
        let waves_per_simd =
            self.vector_registers / vector_registers.max(1).next_multiple_of(self.vector_block);
        (waves_per_simd * self.simds_per_group * WAVE as u32).min(self.max_group_items)
    }
}
