//! Where registers run out: what is live where the kernel spills, and why it is not wider.

use std::collections::BTreeMap;

use treepie::trace::File;

use super::{Evidence, counted, led_by, percent, ratio, rounded};
use crate::model::{Class, Finding, FindingKind, Live, Place, Spill};

/// The lines that a sentence names. The finding lists all.
const NAMED_LINES: usize = 3;
/// The registers that an Intel thread has at full occupancy.
const USUAL_REGISTERS: u32 = 128;
const WORD_BYTES: u32 = 4;

/// The instruction at which most is live, and which lines computed that.
struct Peak {
    instruction: usize,
    live: Vec<Live>,
}

impl Peak {
    /// The compiler knows the demand before it spilled. A binary shows only what stayed in registers.
    fn new(evidence: &Evidence) -> Option<Self> {
        let rows = evidence.rows;
        let fullest = |wanted: &dyn Fn(usize) -> bool| {
            (0..rows.len())
                .rev()
                .filter(|&index| wanted(index))
                .max_by_key(|&index| rows[index].live_registers)
        };
        let mut lines: BTreeMap<Place, f64> = BTreeMap::new();
        let instruction = match evidence.traced {
            Some((trace, ir)) => {
                for &(location, file) in &trace.back_end.live_at_peak {
                    let place = location.number().map(|inst| ir.computed_at(inst)).unwrap_or_default();
                    *lines.entry(place).or_default() += registers(evidence, file);
                }
                let row = trace.back_end.peak.number().map(|inst| ir.row(inst));
                fullest(&|index| row.is_some() && rows[index].ir == row).or_else(|| fullest(&|_| true))?
            }
            None => {
                let instruction = fullest(&|_| true)?;
                for (writer, registers) in evidence.pressure.writers(instruction) {
                    *lines.entry(rows[writer].place.clone()).or_default() += registers;
                }
                instruction
            }
        };
        let lines = lines.into_iter().filter(|&(_, registers)| registers > 0.0);
        let mut live = Vec::from_iter(lines.map(|(place, registers)| Live { place, registers }));
        live.sort_by(|a, b| b.registers.total_cmp(&a.registers));
        Some(Self { instruction, live })
    }

    /// For a finding at the instruction `from`.
    fn sentence(&self, evidence: &Evidence, from: usize) -> String {
        let (row, from) = (&evidence.rows[self.instruction], &evidence.rows[from].place);
        let at = row.place.seen_from(from).unwrap_or_else(|| format!("offset {:#x}", row.offset));
        let total: f64 = self.live.iter().map(|live| live.registers).sum();
        let named = self.live.iter().filter(|live| live.registers >= 1.0).filter_map(|live| {
            Some(format!("{} from {}", rounded(live.registers), live.place.seen_from(from)?))
        });
        let named = Vec::from_iter(named.take(NAMED_LINES));
        let among = if named.is_empty() { "" } else { ", among them " };
        format!("At {at}, live values fill {}{among}{}.", counted(total.ceil(), "register"), named.join(", "))
    }
}

/// The per-lane registers that a value takes.
fn registers(evidence: &Evidence, file: File) -> f64 {
    let code = evidence.code;
    let words = match file {
        File::Lane => code.figures.simd,
        File::Wide => 2 * code.figures.simd,
        File::Uniform if code.scalar_registers.is_none() => 1,
        _ => 0,
    };
    f64::from(words * WORD_BYTES) / f64::from(code.register_bytes)
}

pub fn spills(evidence: &Evidence) -> Option<Finding> {
    let (rows, figures) = (evidence.rows, &evidence.code.figures);
    // Scalars that go into the lanes of a vector register cost no memory.
    let mut spills = evidence.select(|row| row.spill.is_some());
    spills.retain(|&index| evidence.code.operations[index].class == Class::PrivateMemory);
    let stores =
        Vec::from_iter(spills.iter().copied().filter(|&index| rows[index].spill == Some(Spill::Store)));
    let (first, peak) = (evidence.busiest(&stores)?, Peak::new(evidence)?);
    let blocks = &evidence.flow.blocks;
    let is_in_loop =
        |&&index: &&usize| blocks[blocks.partition_point(|block| block.first <= index) - 1].loop_depth > 0;
    let in_loops = match spills.iter().filter(is_in_loop).count() {
        0 => String::new(),
        count => format!(", {count} of them in loops"),
    };
    let share = match evidence.total().executed_instructions {
        0 => String::new(),
        all => {
            let own = evidence.cost(spills.iter().copied()).executed_instructions;
            format!(" They are {} of what is executed.", percent(ratio(own, all)))
        }
    };
    let message = format!(
        "Registers run out, and {} bytes spill to memory, with {} and {}{in_loops}.{share} {}",
        figures.spill_bytes,
        counted(stores.len() as u32, "store"),
        counted((spills.len() - stores.len()) as u32, "reload"),
        peak.sentence(evidence, first),
    );
    let advice = "Keep fewer values alive at once: use each soon after computing it, unroll less, or take smaller tiles.";
    Some(Finding {
        live: peak.live,
        ..evidence.finding(FindingKind::Spill, led_by(first, spills), message, advice)
    })
}

/// Why the kernel has its width, with a finding if registers keep it narrow.
pub fn width(evidence: &Evidence) -> (String, Option<Finding>) {
    let (code, simd) = (evidence.code, evidence.code.figures.simd);
    let widest = code.widths.last().copied().unwrap_or(simd);
    let group_size =
        code.figures.required_local_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
    let plain = |reason: String| (reason, None);
    if code.widths.len() == 1 {
        return plain(format!("Every subgroup of this machine has {simd} lanes."));
    } else if simd >= widest {
        return plain("That is the widest that this machine has.".into());
    } else if code.asked_simd == Some(simd) {
        return plain(format!("The option --simd asks for {simd} lanes."));
    } else if code.required_simd == Some(simd) {
        return plain(format!("The kernel requires subgroups of {simd}."));
    } else if let Some(size) = group_size.filter(|&size| size <= simd) {
        return plain(format!("A work-group of {size} would leave the further lanes empty."));
    }
    let Some(peak) = Peak::new(evidence) else { return plain(String::new()) };
    let estimate = [evidence.rows[peak.instruction].live_registers * widest / simd.max(1), USUAL_REGISTERS];
    let [needed, available] =
        evidence.traced.and_then(|(trace, _)| trace.back_end.widest).unwrap_or(estimate);
    if needed <= available {
        let cause = match code.variable_bytes {
            0 => String::new(),
            bytes => format!(", with {bytes} bytes of private memory for each lane"),
        };
        return plain(format!(
            "Its compiler chose {simd} lanes{cause}, although the registers would hold more."
        ));
    }
    let reason =
        format!("At SIMD{widest} it would need about {needed} registers, and {available} are on offer.");
    let message = format!(
        "The kernel is only {simd} lanes wide. {reason} {}",
        peak.sentence(evidence, peak.instruction)
    );
    let advice = "Fewer values alive at this line would let each thread do twice the work-items.";
    let finding = evidence.finding(FindingKind::NarrowSimd, vec![peak.instruction], message, advice);
    (reason, Some(Finding { live: peak.live, ..finding }))
}
