//! A few random kernels, and the reducer. `docs/random.md` has the long runs.

use treepie::Target;
use treepie_generator::{ITEM_WORDS, Recipe, seeds};
use treepie_hunt::{Failure, Trial, Verdict, reduce};

use crate::{Outcome, treepie};

#[test]
fn random_kernels_agree_on_every_target() {
    let failures =
        Vec::from_iter(seeds(0..30).filter_map(|seed| Some(treepie_hunt::check(seed).err()?.to_string())));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_failure_shrinks_to_a_test_that_runs() {
    let recipe = Recipe::new(3);
    let whole = recipe.generate().module.to_string();
    // A stand-in for a fault: the compiler is wrong whenever the first work-item's checksum is not zero.
    let compare = |_: &[u32], found: &[u32]| Some(ITEM_WORDS as usize - 2).filter(|&at| found[at] != 0);
    let verdict = Verdict::Wrong { word: 0, expected: 0, found: 0 };
    let text = reduce(&Failure { recipe, trial: Trial::plain(Target::Bmg), compare, verdict });

    let code = text.lines().filter(|line| !line.starts_with(';')).count();
    assert!(4 * code < whole.lines().count(), "{text}");
    let said = |key| Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix(key))).join(" ");
    assert_eq!(said("; run: "), "--global 1,1,1 --local 1,1,1");
    let command = format!("run - -x tir {} {}", said("; run: "), said("; and: "));
    assert_eq!(Outcome::of(&mut treepie(&command), text.as_bytes()).stdout.trim(), said("; expect: "));
}
