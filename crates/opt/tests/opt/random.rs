//! Random programs through the whole pipeline. `TREEPIE_SEEDS=FIRST..END` chooses others.

use crate::generator::generate;
use crate::run::check_pipeline;

#[test]
fn random_programs_keep_their_results() {
    let seeds = std::env::var("TREEPIE_SEEDS").unwrap_or("0..60".into());
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let module = generate(seed);
        treepie_ir::validate(&module).unwrap_or_else(|failures| panic!("seed {seed}: {failures}\n{module}"));
        check_pipeline(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}\nfrom\n{module}"));
    }
}
