//! A few random kernels, and the reducer. `docs/random.md` has the long runs.

use treepie_generator::seeds;

#[test]
fn random_kernels_agree_on_every_target() {
    let failures =
        Vec::from_iter(seeds(0..30).filter_map(|seed| Some(treepie_hunt::check(seed).err()?.to_string())));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
