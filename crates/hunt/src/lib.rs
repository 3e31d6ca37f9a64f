//! Holds machine code for random kernels to the interpreter. Internal to Treepie: see `docs/random.md`.

mod case;
mod reduce;
mod trial;

pub use case::{Case, Compare, Verdict};
pub use reduce::reduce;
use treepie_generator::Recipe;
pub use trial::Trial;

pub struct Failure {
    pub recipe: Recipe,
    pub trial: Trial,
    pub compare: Compare,
    pub verdict: Verdict,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "seed {}, {}: {}", self.recipe.seed, self.trial, self.verdict)
    }
}

/// Takes one seed's kernel through each of its [trials](Trial::draw).
pub fn check(seed: u64) -> Result<(), Box<Failure>> {
    let mut recipe = Recipe::new(seed);
    let generated = recipe.generate();
    let mut case = Case::of(&recipe, &generated.module.to_string());
    case.sees_subgroup = generated.module.functions.iter().any(|function| function.sees_subgroup());
    for trial in Trial::draw(seed) {
        if generated.has_matrices {
            recipe.matrix_lanes = trial.simd;
            case = Case::of(&recipe, &recipe.generate().module.to_string());
        }
        if let Err(verdict) = case.check(&trial) {
            return Err(Box::new(Failure { recipe, trial, compare: case.compare, verdict }));
        }
    }
    Ok(())
}
