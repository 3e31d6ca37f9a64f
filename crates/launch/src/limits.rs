//! Every limit on what an input may ask for. `docs/limits.md` lists them, and a test holds it to this table.

use std::fmt;
use std::io::{self, Read};

/// The most that there may be of something. Its text is the refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub most: u64,
    /// What is counted.
    pub of: &'static str,
}

macro_rules! limits {
    ($($(#[$why:meta])* $name:ident = $most:expr, $of:literal;)*) => {
        $($(#[$why])* pub const $name: Limit = Limit { most: $most, of: $of };)*
        pub const ALL: &[Limit] = &[$($name),*];
    };
}

limits! {
    SOURCE_BYTES = 1 << 30, "bytes in a source or a binary";
    /// The specification's universal limit.
    SPIRV_IDS = 0x3f_ffff, "ids in a SPIR-V module";
    /// Decoration groups multiply them.
    SPIRV_DECORATIONS = 1 << 24, "decorations in a SPIR-V module";
    /// The specification's universal limit, which bounds every recursion over types.
    SPIRV_TYPE_DEPTH = 255, "levels in a SPIR-V type";
    /// Each level takes a few frames of the stack.
    DEPTH = 64, "levels in a constant or an LLVM type";
    /// Larger objects can still be indexed, copied and zeroed in memory.
    SPIRV_SCALARS = 1 << 16, "scalars in a SPIR-V value";
    LLVM_SCALARS = 1 << 12, "scalars in an LLVM value";
    LLVM_TYPE_BYTES = 1 << 28, "bytes in an LLVM type";
    MATRIX_TERMS = 1 << 16, "multiplications for a lane in a product of cooperative matrices";
    /// A few words could otherwise ask for a binary of any size.
    DATA_BYTES = 1 << 28, "bytes of constants and variables";
    PARAMETERS = 1 << 12, "parameters of a kernel";
    /// No device takes more, and each of them is copied.
    ARGUMENT_BYTES = 1 << 16, "bytes in an argument";
    /// A few dozen functions that each call the next twice would otherwise fill any memory.
    INSTRUCTIONS = 1 << 21, "instructions in a function that has calls";
    /// Large values and variables count as their scalars here.
    READ_SIZE = 1 << 24, "scalars and instructions in a function as it is read";
    /// SPIR-V's universal limit on all control flow. Time grows with the square of this depth.
    LOOP_DEPTH = 1023, "levels of loops";
    /// The time and memory of a back end follow this, which can grow with the square of a kernel's size.
    LIVE_VALUES = 1 << 23, "values that are live into a block, summed over a kernel's blocks";
    /// naga recurses once for each.
    WGSL_DEPTH = 1 << 12, "levels of operators, brackets and `else` in a WGSL statement";
    /// Each may be made from the one before, and naga recurses along such a chain.
    WGSL_DECLARATIONS = 1 << 18, "constants, types and functions in WGSL";
    /// Each call can need a copy of its own, and so can the calls within that.
    WGSL_COPIES = 512, "copies of WGSL functions that take pointers to buffers or work-group memory";
    YAML_DEPTH = 16, "levels in a binary's metadata";
    /// A record of a few bytes can print thousands.
    PRINTED_BYTES = 1 << 26, "bytes that a launch prints";
    /// As in NumPy.
    NPY_DIMENSIONS = 64, "dimensions in a .npy file";
    BUFFER_BYTES = 1 << 33, "bytes in a buffer of `treepie run`";
    AMBER_BYTES = 1 << 30, "bytes in the buffers of an Amber script";
    AMBER_FIELDS = 1 << 16, "numbers in the structs of an Amber script";
}

impl Limit {
    /// The error names the limit.
    #[inline]
    pub fn check(self, count: impl TryInto<u64>) -> Result<(), String> {
        if self.allows(count) { Ok(()) } else { Err(self.to_string()) }
    }

    #[inline]
    pub fn allows(self, count: impl TryInto<u64>) -> bool {
        count.try_into().is_ok_and(|count| count <= self.most)
    }

    /// Reads a whole file of at most this many bytes. A pipe or a device may never end.
    pub fn read(self, file: impl Read, size: u64) -> io::Result<Vec<u8>> {
        self.check(size).map_err(io::Error::other)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize)?;
        file.take(self.most + 1).read_to_end(&mut bytes)?;
        self.check(bytes.len()).map(|()| bytes).map_err(io::Error::other)
    }

    pub fn read_file(self, path: &std::path::Path) -> io::Result<Vec<u8>> {
        let file = std::fs::File::open(path)?;
        self.read(&file, file.metadata()?.len())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "this passes the limit of {} {}", self.most, self.of)
    }
}
