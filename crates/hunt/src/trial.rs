//! The ways in which one kernel is compiled.

use std::fmt;

use fastrand::Rng;
use treepie::{Options, Target};
use treepie_opt::Skipped;

#[derive(Clone, Debug)]
pub struct Trial {
    pub target: Target,
    pub simd: Option<u32>,
    pub max_registers: Option<u32>,
    pub skipped_passes: Vec<String>,
}

impl Trial {
    pub fn plain(target: Target) -> Self {
        Self { target, simd: None, max_registers: None, skipped_passes: Vec::new() }
    }

    /// Every target, both of Intel's widths, and each machine with all its registers and with few.
    /// One trial of each machine at least has every pass.
    pub fn draw(seed: u64) -> [Self; 5] {
        let mut rng = Rng::with_seed(seed.rotate_left(32));
        let mut intel = [Target::Bmg, Target::Lnl, Target::Ptl];
        rng.shuffle(&mut intel);
        let mut widths = [Some(16), Some(32), rng.choice([None, None, Some(16), Some(32)]).unwrap()];
        rng.shuffle(&mut widths);
        let starves_whole = rng.bool();
        [
            (intel[0], widths[0], starves_whole, false),
            (intel[1], widths[1], !starves_whole, true),
            (intel[2], widths[2], rng.bool(), rng.bool()),
            (Target::Gfx900, None, starves_whole, false),
            (Target::Gfx900, None, !starves_whole, true),
        ]
        .map(|(target, simd, is_starved, skips)| {
            let one_in = rng.choice([2, 4, 12]).unwrap();
            let skipped = Skipped::NAMES.iter().filter(|_| skips && rng.u32(..one_in) == 0);
            let skipped_passes = skipped.map(|name| name.to_string()).collect();
            Self { target, simd, max_registers: is_starved.then(|| rng.u32(8..48)), skipped_passes }
        })
    }

    pub fn options(&self) -> Options {
        let mut options = Options::new(self.target);
        (options.simd, options.max_registers, options.validate) = (self.simd, self.max_registers, true);
        options.skipped_passes = self.skipped_passes.clone();
        options
    }
}

/// As the command's options.
impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "-t {}", self.target)?;
        self.simd.iter().try_for_each(|simd| write!(f, " --simd {simd}"))?;
        self.max_registers.iter().try_for_each(|most| write!(f, " --max-registers {most}"))?;
        if !self.skipped_passes.is_empty() {
            write!(f, " --skip-passes {}", self.skipped_passes.join(","))?;
        }
        Ok(())
    }
}
