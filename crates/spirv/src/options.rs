//! What a caller chooses about how a module is read.

#[derive(Clone, Debug)]
pub struct Options {
    /// Read only the entry point of this name.
    pub kernel: Option<String>,
    /// Values for specialisation constants, by their `SpecId`. An id that the module lacks is ignored.
    pub specialisation: Vec<(u32, Specialisation)>,
    /// An access outside a shader's buffer reads zero and writes nothing, and other indices stay in range.
    pub robust: bool,
    /// Every index of a shader is clamped to its array, in buffers too.
    pub clamp_indices: bool,
    /// Keep every instruction as it is read: nothing is folded, and vectors stay whole.
    pub verbatim: bool,
    /// The size that a shader gets if it can see its subgroup: the target's advertised one, or the user's choice.
    pub subgroup_size: u32,
    /// The length of each descriptor array that the shader declares without one, by (set, binding).
    pub descriptor_counts: Vec<((u32, u32), u32)>,
    /// Division and square root are correctly rounded at every width.
    pub exact_division: bool,
    /// The target has `matrix_mul_add`.
    pub matrix_unit: bool,
    /// Locate each instruction at its line of the assembly, or of a binary's [listing](crate::listing), under this name.
    pub own_lines: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            kernel: None,
            specialisation: Vec::new(),
            robust: false,
            clamp_indices: false,
            verbatim: false,
            subgroup_size: 32,
            descriptor_counts: Vec::new(),
            exact_division: false,
            matrix_unit: false,
            own_lines: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Specialisation {
    /// The constant's bits, zero-extended.
    Bits(u64),
    /// A number, `true` or `false`, read according to the constant's type.
    Text(String),
}
