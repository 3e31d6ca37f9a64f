//! Random programs through the whole pipeline. `TREEPIE_SEEDS=FIRST..END` chooses others.

use treepie_generator::{Recipe, seeds};

use crate::run::check_pipeline;

#[test]
fn random_programs_keep_their_results() {
    for seed in seeds(0..60) {
        let recipe = Recipe::new(seed);
        let module = recipe.generate().module;
        treepie_ir::validate(&module).unwrap_or_else(|failures| panic!("seed {seed}: {failures}\n{module}"));
        check_pipeline(&module, &recipe)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}\nfrom\n{module}"));
    }
}
