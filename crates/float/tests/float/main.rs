//! Conversion and arithmetic against references that share no code with them.

mod apfloat;
mod known;
mod search;

/// An evenly spread share of some cases, which starts at a different one on each call.
fn share(cases: &[u64], count: usize, random: &mut fastrand::Rng) -> impl Iterator<Item = u64> {
    let stride = (cases.len() / count).max(1) | 1;
    cases.iter().copied().skip(random.usize(..stride)).step_by(stride)
}
