//! The code of every machine in one form.

mod gcn;
mod gcn_meaning;
mod xe;
mod xe_meaning;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;
use treepie::Target;
use treepie::trace::Trace;
use treepie_launch::LineTable;

use crate::model::{Class, Place, Spill};
use crate::occupancy::Core;

/// One kernel, followed by the functions that it calls.
pub struct Code {
    pub figures: Figures,
    pub operations: Vec<Operation>,
    /// The registers that may hold something at the start.
    pub preloaded: Vec<Part>,
    pub core: Core,
    pub widths: &'static [u32],
    /// The bytes of a per-lane register.
    pub register_bytes: u32,
    pub scalar_registers: Option<u32>,
    /// The width that the kernel itself requires, and the one that the user asked for.
    pub required_simd: Option<u32>,
    pub asked_simd: Option<u32>,
    /// The bytes of a work-item's variables that are in memory, spills aside.
    pub variable_bytes: u32,
}

/// What the library says of a kernel.
#[derive(Default)]
pub struct Figures {
    pub name: String,
    pub simd: u32,
    pub registers: u32,
    pub instructions: u32,
    pub code_bytes: u32,
    pub spill_bytes: u32,
    pub shared_bytes: u32,
    pub private_bytes: u32,
    pub required_local_size: Option<[u32; 3]>,
    pub max_local_size: u32,
    pub compile_time: Duration,
    pub trace: Option<Arc<Trace>>,
}

pub struct Operation {
    /// `None` in the kernel's own code.
    pub function: Option<Rc<str>>,
    pub offset: u32,
    pub text: String,
    pub meaning: String,
    pub class: Class,
    pub place: Place,
    pub exit: Exit,
    /// It can send some lanes one way and some another.
    pub may_diverge: bool,
    /// It has one lane for each work-item of the subgroup.
    pub is_full_width: bool,
    /// As far as the binary alone tells.
    pub spill: Option<Spill>,
    pub reads: SmallVec<[Part; 6]>,
    pub writes: SmallVec<[Part; 4]>,
    /// The flag, and its state, without which even an active lane neither reads nor writes.
    pub guard: Option<(u8, bool)>,
}

/// Where a lane goes after an operation. Targets are positions among the operations.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Next,
    Always(usize),
    Either(usize),
    Call(usize),
    End,
}

impl Exit {
    pub fn target(self) -> Option<usize> {
        match self {
            Self::Always(target) | Self::Either(target) | Self::Call(target) => Some(target),
            Self::Next | Self::End => None,
        }
    }

    pub fn goes_on(self) -> bool {
        !matches!(self, Self::Always(_) | Self::End)
    }
}

/// Some sixteenths of a register: dwords on Xe2, and all or nothing on gfx900.
#[derive(Clone, Copy)]
pub struct Part {
    pub register: u16,
    pub sixteenths: u16,
}

impl Part {
    /// Scalar registers are numbered after the per-lane ones.
    pub const FIRST_SCALAR: u16 = 256;
    pub const REGISTERS: usize = 384;

    fn whole(register: u16) -> Self {
        Self { register, sixteenths: u16::MAX }
    }
}

impl From<&treepie::Kernel> for Figures {
    fn from(kernel: &treepie::Kernel) -> Self {
        Self {
            name: kernel.name.clone(),
            simd: kernel.simd,
            registers: kernel.registers,
            instructions: kernel.instructions,
            code_bytes: kernel.code_bytes,
            spill_bytes: kernel.spill_bytes,
            shared_bytes: kernel.shared_bytes,
            private_bytes: kernel.private_bytes,
            required_local_size: kernel.required_local_size,
            max_local_size: kernel.max_local_size,
            compile_time: kernel.compile_time,
            trace: kernel.trace.clone(),
        }
    }
}

/// With the name and text of the `assembly` that a program was made of, its lines are that text's.
pub fn decode(program: &treepie::Program, assembly: Option<(&str, &str)>) -> Result<Vec<Code>, String> {
    let codes = match program.target() {
        Target::Ir => return Err("the target ir has no machine code to report on".into()),
        Target::Gfx900 => gcn::decode(program, assembly)?,
        _ => xe::decode(program, assembly)?,
    };
    if codes.is_empty() { Err("there is no kernel in it".into()) } else { Ok(codes) }
}

/// Looks offsets up in a line table.
fn places(table: &LineTable) -> impl Fn(u32) -> Option<Place> {
    let files = Vec::from_iter(table.files.iter().map(|file| Rc::from(&**file)));
    move |offset| {
        let row = table.rows[..table.rows.partition_point(|row| row.offset <= offset)].last()?;
        Some(Place::new(files.get(row.file as usize)?, row.line))
    }
}

/// The line table of assembly, from the offset and line of each instruction.
fn own_lines(file: &str, rows: impl Iterator<Item = (u32, u32)>) -> LineTable {
    let mut table = LineTable { files: vec![file.into()], rows: Vec::new() };
    rows.for_each(|(offset, line)| table.note(offset, 0, line));
    table
}
