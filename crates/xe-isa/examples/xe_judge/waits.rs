//! Deletes single waits from working code, to see whether the hazard checker misses them.

use treepie_xe_isa::{Detail, Inst, Place, Strictness, SyncFunction, TokenMode, check_hazards, decode_all};

use crate::{Result, load};

const SEED: u64 = 1;

/// The instruction without each of its waits in turn: its distance, its token, or one token of its mask.
fn weakened(inst: Inst) -> Vec<(String, Inst)> {
    let mut variants = Vec::new();
    if let Some(distance) = inst.swsb.distance {
        variants.push((distance.to_string(), inst));
        variants[0].1.swsb.distance = None;
    }
    if let Some(token) = inst.swsb.token.filter(|token| token.mode != TokenMode::Take) {
        variants.push((token.to_string(), inst.with_swsb(treepie_xe_isa::Swsb { token: None, ..inst.swsb })));
    }
    if let (Detail::Sync(SyncFunction::AllRead | SyncFunction::AllWrite), Place::Immediate(mask)) =
        (inst.detail, inst.src[0].place)
    {
        for id in (0..32).filter(|id| mask >> id & 1 != 0) {
            let mut variant = inst;
            variant.src[0].place = Place::Immediate(mask & !(1 << id));
            variants.push((format!("${id}"), variant));
        }
    }
    variants
}

/// With `by_kernel`, every kernel is as likely to lose a wait as any other; without, every wait to be lost.
pub fn delete(count: usize, by_kernel: bool, files: &[&str]) -> Result<()> {
    let mut waits = Vec::new();
    for (number, file) in files.iter().enumerate() {
        for (kernel, code) in load(file)?.kernels.iter().map(|kernel| &kernel.code).enumerate() {
            for (index, (_, inst)) in decode_all(code)?.into_iter().enumerate() {
                waits.extend((0..weakened(inst).len()).map(|variant| (number, kernel, index, variant)));
            }
        }
    }
    let pools: Vec<_> =
        waits.chunk_by(|one, other| !by_kernel || (one.0, one.1) == (other.0, other.1)).collect();
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut choose = || random.choice(&pools).and_then(|pool| random.choice(*pool)).copied();
    let mut chosen: Vec<_> = (0..count).filter_map(|_| choose()).collect();
    chosen.sort_unstable();
    let mut noticed = 0;
    for group in chosen.chunk_by(|one, other| one.0 == other.0) {
        let file = files[group[0].0];
        let zebin = load(file)?;
        for &(_, kernel, index, variant) in group {
            let kernel = &zebin.kernels[kernel];
            let mut insts = decode_all(&kernel.code)?;
            let (offset, inst) = insts[index];
            let hazards =
                |insts: &[_], strictness| check_hazards(kernel, insts, zebin.device, strictness).len();
            let before = [Strictness::Vendor, Strictness::Own].map(|strictness| hazards(&insts, strictness));
            let (wait, without) = weakened(inst).swap_remove(variant);
            insts[index].1 = without;
            if hazards(&insts, Strictness::Vendor) > before[0] {
                noticed += 1;
            } else {
                let verdict =
                    if hazards(&insts, Strictness::Own) > before[1] { "only-strict" } else { "unnoticed" };
                println!("{verdict} {file} {} {offset:#x}: {wait} of {inst}", kernel.signature.name);
            }
        }
    }
    println!("noticed {noticed} of {} deleted, from {} waits", chosen.len(), waits.len());
    Ok(())
}
