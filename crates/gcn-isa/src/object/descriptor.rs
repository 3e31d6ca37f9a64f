//! The 64 bytes from which the hardware sets up a kernel's waves.

use crate::Chip;

macro_rules! settings {
    ($($name:ident $directive:literal $byte:literal $bit:literal $width:literal = $default:literal,)*) => {
        /// A part of the descriptor. Those that are called after a value ask for it in registers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Setting { $($name,)* }

        impl Setting {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The assembler's directive after `.amdhsa_`, empty if it has none. Then the byte that its
            /// word starts at, its first bit, its width and its default.
            const fn row(self) -> (&'static str, usize, u32, u32, u32) {
                match self { $(Self::$name => ($directive, $byte, $bit, $width, $default),)* }
            }
        }
    };
}

settings! {
    SharedBytes "group_segment_fixed_size" 0 0 32 = 0,
    PrivateBytes "private_segment_fixed_size" 4 0 32 = 0,
    ArgumentBytes "kernarg_size" 8 0 32 = 0,
    UserRegisters "user_sgpr_count" 52 1 5 = 0,
    ScratchDescriptor "user_sgpr_private_segment_buffer" 56 0 1 = 0,
    DispatchPacket "user_sgpr_dispatch_ptr" 56 1 1 = 0,
    Queue "user_sgpr_queue_ptr" 56 2 1 = 0,
    Arguments "user_sgpr_kernarg_segment_ptr" 56 3 1 = 0,
    DispatchId "user_sgpr_dispatch_id" 56 4 1 = 0,
    FlatScratch "user_sgpr_flat_scratch_init" 56 5 1 = 0,
    ScratchSize "user_sgpr_private_segment_size" 56 6 1 = 0,
    DynamicStack "uses_dynamic_stack" 56 11 1 = 0,
    ScratchOffset "system_sgpr_private_segment_wavefront_offset" 52 0 1 = 0,
    GroupIdX "system_sgpr_workgroup_id_x" 52 7 1 = 1,
    GroupIdY "system_sgpr_workgroup_id_y" 52 8 1 = 0,
    GroupIdZ "system_sgpr_workgroup_id_z" 52 9 1 = 0,
    GroupInfo "system_sgpr_workgroup_info" 52 10 1 = 0,
    LastLocalId "system_vgpr_workitem_id" 52 11 2 = 0,
    VectorBlocks "" 48 0 6 = 0,
    ScalarBlocks "" 48 6 4 = 0,
    Rounding32 "float_round_mode_32" 48 12 2 = 0,
    Rounding16And64 "float_round_mode_16_64" 48 14 2 = 0,
    Denormals32 "float_denorm_mode_32" 48 16 2 = 0,
    Denormals16And64 "float_denorm_mode_16_64" 48 18 2 = 3,
    ClampNanToZero "dx10_clamp" 48 21 1 = 1,
    Ieee "ieee_mode" 48 23 1 = 1,
    SaturateHalves "fp16_overflow" 48 26 1 = 0,
    TrapInvalid "exception_fp_ieee_invalid_op" 52 24 1 = 0,
    TrapDenormal "exception_fp_denorm_src" 52 25 1 = 0,
    TrapDivision "exception_fp_ieee_div_zero" 52 26 1 = 0,
    TrapOverflow "exception_fp_ieee_overflow" 52 27 1 = 0,
    TrapUnderflow "exception_fp_ieee_underflow" 52 28 1 = 0,
    TrapInexact "exception_fp_ieee_inexact" 52 29 1 = 0,
    TrapIntegerDivision "exception_int_div_zero" 52 30 1 = 0,
}

impl Setting {
    /// The values that the runtime puts in the first scalar registers, in order, with their sizes.
    pub const USER: [(Self, u32); 7] = [
        (Self::ScratchDescriptor, 4),
        (Self::DispatchPacket, 2),
        (Self::Queue, 2),
        (Self::Arguments, 2),
        (Self::DispatchId, 2),
        (Self::FlatScratch, 2),
        (Self::ScratchSize, 1),
    ];
    /// The values that the hardware puts after those, one register each.
    pub const SYSTEM: [Self; 5] =
        [Self::GroupIdX, Self::GroupIdY, Self::GroupIdZ, Self::GroupInfo, Self::ScratchOffset];

    pub(crate) fn directive(self) -> Option<&'static str> {
        Some(self.row().0).filter(|name| !name.is_empty())
    }

    /// The largest value.
    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.row().3)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor([u32; Self::BYTES / 4]);

impl Default for Descriptor {
    fn default() -> Self {
        let mut descriptor = Self([0; _]);
        Setting::ALL.iter().for_each(|&setting| descriptor.set(setting, setting.row().4));
        descriptor
    }
}

impl Descriptor {
    /// The size and the alignment.
    pub const BYTES: usize = 64;
    /// Where the 64-bit distance from the descriptor to the code lies.
    pub(crate) const ENTRY_OFFSET: usize = 16;

    pub fn get(&self, setting: Setting) -> u32 {
        let (_, byte, bit, ..) = setting.row();
        self.0[byte / 4] >> bit & setting.mask()
    }

    pub fn set(&mut self, setting: Setting, value: u32) {
        let (_, byte, bit, ..) = setting.row();
        self.0[byte / 4] = self.0[byte / 4] & !(setting.mask() << bit) | (value & setting.mask()) << bit;
    }

    /// Asks for this many registers. The scalar ones include the named ones.
    pub fn set_registers(&mut self, chip: &Chip, scalar: u32, vector: u32) {
        self.set(Setting::ScalarBlocks, scalar.max(1).div_ceil(chip.scalar_block) - 1);
        self.set(Setting::VectorBlocks, vector.max(1).div_ceil(chip.vector_block) - 1);
    }

    /// The scalar and vector registers that each wave gets.
    pub fn registers(&self, chip: &Chip) -> (u32, u32) {
        let blocks = |setting| self.get(setting) + 1;
        (blocks(Setting::ScalarBlocks) * chip.scalar_block, blocks(Setting::VectorBlocks) * chip.vector_block)
    }

    /// The scalar registers that the chosen user values need.
    pub fn user_registers_needed(&self) -> u32 {
        Setting::USER.iter().map(|&(setting, size)| self.get(setting) * size).sum()
    }

    /// The first scalar register in which a wave finds this value, if it was asked for.
    pub fn register_of(&self, value: Setting) -> Option<u32> {
        let (start, earlier): (u32, u32) = match Setting::SYSTEM.iter().position(|&system| system == value) {
            Some(index) => (
                self.get(Setting::UserRegisters),
                Setting::SYSTEM[..index].iter().map(|&s| self.get(s)).sum(),
            ),
            None => {
                let earlier = Setting::USER.iter().take_while(|(user, _)| *user != value);
                (0, earlier.map(|&(user, size)| self.get(user) * size).sum())
            }
        };
        (self.get(value) != 0).then_some(start + earlier)
    }

    pub(crate) fn to_bytes(self, entry_distance: i64) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.0.iter().flat_map(|word| word.to_le_bytes()).collect();
        bytes[Self::ENTRY_OFFSET..][..8].copy_from_slice(&entry_distance.to_le_bytes());
        bytes
    }

    /// The descriptor and the distance to its code, unless a reserved bit is set.
    pub(crate) fn from_bytes(bytes: &[u8; Self::BYTES]) -> Option<(Self, i64)> {
        let raw = Self(std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index])));
        let mut descriptor = Self::default();
        Setting::ALL.iter().for_each(|&setting| descriptor.set(setting, raw.get(setting)));
        let distance = i64::from_le_bytes(*bytes[Self::ENTRY_OFFSET..].first_chunk()?);
        (descriptor.to_bytes(distance) == bytes).then_some((descriptor, distance))
    }
}
