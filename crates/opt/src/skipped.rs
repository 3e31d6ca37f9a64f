//! The passes that correct code does not need. Random tests leave some out, so that the others meet new input.

/// A set of [`Skipped::NAMES`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Skipped(u32);

impl Skipped {
    pub const NONE: Self = Self(0);

    /// The optimiser's, then the back ends'.
    pub const NAMES: &[&str] = &[
        "promote-indexed",
        "specialise",
        "spaces",
        "thread",
        "flatten",
        "if-convert",
        "unroll",
        "forward",
        "offsets",
        "bounds",
        "rotate",
        "assume",
        "induction",
        "reassociate",
        "share",
        "hoist",
        "rematerialise",
        "sink",
        "fuse",
        "pair-halves",
        "pressure",
        "latency",
        "accumulators",
        "predicates",
        "pairs",
    ];

    /// Other names are ignored.
    pub fn of(names: &[String]) -> Self {
        Self(names.iter().fold(0, |set, name| set | Self::bit(name)))
    }

    pub fn has(self, name: &str) -> bool {
        self.0 != 0 && self.0 & Self::bit(name) != 0
    }

    fn bit(name: &str) -> u32 {
        Self::NAMES.iter().position(|&known| known == name).map_or(0, |at| 1 << at)
    }
}
