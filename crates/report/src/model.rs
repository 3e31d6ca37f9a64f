//! All that a report says. The names are those of the JSON, which `docs/report.md` explains: add to them, and never
//! rename or remove one.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::rc::Rc;

use serde::Serialize;

/// Rises only if a field changes its meaning.
pub const FORMAT: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    pub(crate) format: u32,
    pub(crate) version: &'static str,
    pub(crate) programs: Vec<Program>,
}

#[derive(Serialize)]
pub struct Program {
    pub(crate) file: String,
    pub(crate) language: String,
    pub(crate) target: &'static str,
    pub(crate) sources: Vec<SourceFile>,
    pub(crate) kernels: Vec<Kernel>,
}

#[derive(Serialize)]
pub struct SourceFile {
    pub file: Rc<str>,
    pub text: String,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: Option<Rc<str>>,
    pub line: Option<u32>,
}

#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    pub simd: u32,
    pub simd_reason: String,
    pub registers: u32,
    pub scalar_registers: Option<u32>,
    pub peak_live_registers: u32,
    pub instructions: u32,
    pub code_bytes: u32,
    pub spill_bytes: u32,
    pub shared_bytes: u32,
    pub private_bytes: u32,
    pub compile_us: Option<u64>,
    pub occupancy: Occupancy,
    pub mix: BTreeMap<Class, u32>,
    pub passes: Vec<Pass>,
    pub findings: Vec<Finding>,
    pub profile: Option<Profile>,
    pub blocks: Vec<Block>,
    pub ir: Vec<IrLine>,
    pub code: Vec<Instruction>,
}

#[derive(Serialize)]
pub struct Occupancy {
    pub subgroups: u32,
    pub max_subgroups: u32,
    pub group_size: u32,
    pub limited_by: Option<Limit>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Registers,
    ScalarRegisters,
    SharedMemory,
    GroupSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Float,
    Integer,
    Math,
    Matrix,
    Convert,
    Move,
    Scalar,
    GlobalMemory,
    SharedMemory,
    PrivateMemory,
    Spill,
    Branch,
    Wait,
}

#[derive(Serialize)]
pub struct Pass {
    pub name: &'static str,
    pub stage: Stage,
    pub runs: u32,
    pub us: f64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Optimizer,
    BackEnd,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    pub advice: &'static str,
    pub instructions: Vec<usize>,
    pub live: Vec<Live>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Spill,
    ScatteredAccess,
    BankConflict,
    DivergentLoop,
    DivergentBranch,
    PrivateMemory,
    NarrowSimd,
}

/// The part of the registers that holds one line's results.
#[derive(Clone, Serialize)]
pub struct Live {
    #[serde(flatten)]
    pub place: Place,
    pub registers: f64,
}

#[derive(Serialize)]
pub struct Profile {
    pub global_size: Vec<u64>,
    pub local_size: Vec<u32>,
    pub cost: Cost,
    pub lines: Vec<LineCost>,
}

#[derive(Serialize)]
pub struct LineCost {
    #[serde(flatten)]
    pub place: Place,
    pub cost: Cost,
}

macro_rules! cost {
    ($($name:ident),*) => {
        /// Sums over all subgroups.
        #[derive(Clone, Copy, Default, Serialize)]
        pub struct Cost {
            $(pub $name: u64,)*
        }

        impl Sum for Cost {
            fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
                costs.fold(Self::default(), |sum, cost| Self { $($name: sum.$name + cost.$name,)* })
            }
        }
    };
}

cost!(
    executed_instructions,
    estimated_cycles,
    lanes,
    idle_lanes,
    global_accesses,
    cache_lines,
    least_cache_lines,
    shared_accesses,
    bank_conflicts,
    private_accesses,
    splits
);

#[derive(Serialize)]
pub struct Block {
    pub first: usize,
    pub count: usize,
    pub successors: Vec<usize>,
    pub divergent: bool,
    pub loop_depth: u32,
}

#[derive(Serialize)]
pub struct IrLine {
    pub text: String,
    #[serde(flatten)]
    pub place: Place,
    pub divergent: bool,
}

#[derive(Serialize)]
pub struct Instruction {
    pub function: Option<Rc<str>>,
    pub offset: u32,
    pub text: String,
    pub meaning: String,
    pub class: Class,
    #[serde(flatten)]
    pub place: Place,
    pub ir: Option<usize>,
    pub live_registers: u32,
    pub live_scalar_registers: Option<u32>,
    pub spill: Option<Spill>,
    pub divergent: bool,
    pub cost: Option<Cost>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Spill {
    Store,
    Reload,
}

impl Place {
    pub fn new(file: &Rc<str>, line: u32) -> Self {
        if line == 0 { Self::default() } else { Self { file: Some(file.clone()), line: Some(line) } }
    }

    /// As "line 12" for one who reads about a place in the same file, and else as "common.h:12".
    pub fn seen_from(&self, other: &Self) -> Option<String> {
        let (file, line) = self.file.as_ref().zip(self.line)?;
        let name = file.rsplit('/').next().unwrap_or(file);
        Some(if self.file == other.file { format!("line {line}") } else { format!("{name}:{line}") })
    }
}

impl Block {
    pub fn range(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.count
    }
}

impl Instruction {
    /// Zeros, unless it ran.
    pub fn cost(&self) -> Cost {
        self.cost.unwrap_or_default()
    }
}
