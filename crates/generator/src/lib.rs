//! Makes random kernels whose results are defined. Internal to Treepie: use the `treepie` crate.
//!
//! Each work-item keeps to its own part of each memory, but for exchanges between barriers and for atomics whose
//! order does not matter. No NaN's payload and no approximate result reaches an exact one.

mod arithmetic;
mod buffer;
mod control;
mod float;
mod function;
mod lanes;
mod memory;
mod pairs;
mod statement;
mod sums;
mod values;

use std::collections::BTreeSet;

use fastrand::Rng;
use treepie_ir::{FloatMode, Global, GlobalId, Kernel, Module, Rounding, Space};

use buffer::REGION_BYTES;
pub use buffer::{ITEM_WORDS, first_difference};
use function::Generator;

/// The kernel's second argument.
pub const NUMBER: u32 = 5;

const TILE: GlobalId = GlobalId(0);
const MAIL: GlobalId = GlobalId(1);
const TABLE: GlobalId = GlobalId(2);

/// Work-group sizes, each with a number of groups. Most end in a partial subgroup at every subgroup size.
const GRIDS: [([u32; 3], u32); 10] = [
    ([69, 1, 1], 1),
    ([69, 1, 1], 1),
    ([69, 1, 1], 1),
    ([23, 3, 1], 1),
    ([3, 1, 23], 1),
    ([7, 5, 1], 2),
    ([64, 1, 1], 1),
    ([32, 1, 1], 2),
    ([4, 4, 1], 3),
    ([8, 4, 3], 1),
];

/// The seeds to try: `usual`, unless `TREEPIE_SEEDS=FIRST..END` chooses others.
pub fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    std::env::var("TREEPIE_SEEDS")
        .map_or(usual, |text| parse_seeds(&text).expect("TREEPIE_SEEDS is FIRST..END"))
}

pub fn parse_seeds(text: &str) -> Option<std::ops::Range<u64>> {
    let (first, end) = text.split_once("..")?;
    Some(first.parse().ok()?..end.parse().ok()?)
}

/// All that decides a kernel. Whatever the fields are, the kernel's results are defined.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub seed: u64,
    pub local: [u32; 3],
    /// Along x.
    pub groups: u32,
    /// The subgroup size, if the kernel may multiply matrices, whose operands depend on it.
    pub matrix_lanes: Option<u32>,
    /// The steps to leave out, of [`Generated::steps`]. The others stay as they are.
    pub omitted: BTreeSet<u32>,
}

pub struct Generated {
    /// Its kernel `k` takes a buffer like [`Recipe::input`], and [`NUMBER`].
    pub module: Module,
    pub steps: u32,
    /// Whether [`Recipe::matrix_lanes`] matters.
    pub has_matrices: bool,
}

impl Recipe {
    pub fn new(seed: u64) -> Self {
        let (local, groups) = GRIDS[Rng::with_seed(!seed).usize(..GRIDS.len())];
        Self { seed, local, groups, matrix_lanes: None, omitted: BTreeSet::new() }
    }

    pub fn global(&self) -> [u64; 3] {
        [self.local[0] * self.groups, self.local[1], self.local[2]].map(u64::from)
    }

    fn group_items(&self) -> u32 {
        self.local.iter().product()
    }

    /// What the buffer holds at the start.
    pub fn input(&self) -> Vec<u32> {
        buffer::words(&mut Rng::with_seed(self.seed), self.group_items() * self.groups * ITEM_WORDS)
    }

    pub fn generate(&self) -> Generated {
        let mut module = treepie_ir::text::parse("kernel @k(%out: buffer, %n: b32) {}").unwrap();
        let mut signature = module.kernels.remove(0).signature;
        module.functions.clear();
        let mut rng = Rng::with_seed(self.seed);
        signature.required_local_size = (rng.u32(..3) == 0).then_some(self.local);

        let table =
            buffer::words(&mut rng, REGION_BYTES / 4).into_iter().flat_map(u32::to_le_bytes).collect();
        for (name, space, size, data) in [
            ("tile", Space::Shared, self.group_items() * REGION_BYTES, Vec::new()),
            ("mail", Space::Shared, self.group_items() * 8, Vec::new()),
            ("table", Space::Constant, REGION_BYTES, table),
        ] {
            module.add_global(Global {
                name: name.into(),
                space,
                size,
                align: 16,
                data,
                pointers: Vec::new(),
            });
        }

        let directed = [Rounding::TowardZero, Rounding::Up, Rounding::Down];
        let rounding = directed.get(rng.usize(..12)).copied().unwrap_or(Rounding::NearestEven);
        let mut generator = Generator::new(self, rng.fork(), FloatMode { rounding, ..FloatMode::default() });
        for _ in 0..rng.u32(..4).saturating_sub(1) {
            module.add_function(generator.callee());
        }
        let function = module.add_function(generator.kernel());
        module.kernels.push(Kernel { signature, function });
        Generated { module, steps: generator.steps, has_matrices: generator.has_matrices }
    }
}
