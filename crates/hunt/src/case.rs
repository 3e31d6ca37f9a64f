//! A kernel with its launch, and what the interpreter makes of it.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use treepie::{Language, Options, Program, Source, Target};
use treepie_generator::{ITEM_WORDS, NUMBER, Recipe, first_difference};

use crate::Trial;

const MOST_STEPS: u64 = 500_000;

/// Finds the first wrong word, given those expected and those found.
pub type Compare = fn(&[u32], &[u32]) -> Option<usize>;

#[derive(Clone)]
pub struct Case {
    pub text: String,
    pub local: [u32; 3],
    pub global: [u64; 3],
    pub input: Vec<u32>,
    pub compare: Compare,
    /// Whether the results may depend on the subgroup size.
    pub sees_subgroup: bool,
    /// The interpreter's results so far, by subgroup size, which is 0 if it does not matter.
    expected: Vec<(u32, Vec<u32>)>,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    /// The interpreter itself objects, so the kernel proves nothing.
    Undefined(String),
    /// An error or a panic of the compiler.
    NotCompiled(String),
    Fault(String),
    Wrong {
        word: usize,
        expected: u32,
        found: u32,
    },
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let start = |text: &str| text.lines().take(3).map(str::trim).collect::<Vec<_>>().join(" ");
        match self {
            Self::Undefined(why) => write!(f, "the interpreter objects: {}", start(why)),
            Self::NotCompiled(why) | Self::Fault(why) => f.write_str(&start(why)),
            Self::Wrong { word, expected, found } => {
                let (item, byte) = (*word as u32 / ITEM_WORDS, *word as u32 % ITEM_WORDS * 4);
                write!(f, "word {word} (work-item {item}, byte {byte}) is {found:#x}, not {expected:#x}")
            }
        }
    }
}

impl Case {
    pub fn of(recipe: &Recipe, text: &str) -> Self {
        let (local, global, input) = (recipe.local, recipe.global(), recipe.input());
        Self {
            text: text.into(),
            local,
            global,
            input,
            compare: first_difference,
            sees_subgroup: true,
            expected: Vec::new(),
        }
    }

    /// A copy with something changed.
    pub fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut copy = Self { expected: Vec::new(), ..self.clone() };
        change(&mut copy);
        copy
    }

    pub fn check(&mut self, trial: &Trial) -> Result<(), Verdict> {
        let program = self.compile(&trial.options()).map_err(Verdict::NotCompiled)?;
        let compare = self.compare;
        let found = self.run(&program, false);
        let expected = self.expected(program.kernels()[0].simd).map_err(Verdict::Undefined)?;
        let found = found.map_err(Verdict::Fault)?;
        let wrong = |word: usize| Verdict::Wrong { word, expected: expected[word], found: found[word] };
        compare(expected, &found).map(wrong).map_or(Ok(()), Err)
    }

    /// The result of the kernel as it is written.
    pub fn expected(&mut self, subgroup_size: u32) -> Result<&[u32], String> {
        let is_known = |(size, _): &(u32, _)| *size == subgroup_size || *size == 0;
        if !self.expected.iter().any(is_known) {
            let mut options = Options::new(Target::Ir);
            (options.simd, options.optimize) = (Some(subgroup_size), false);
            let words = self.run(&self.compile(&options)?, true)?;
            self.expected.push((if self.sees_subgroup { subgroup_size } else { 0 }, words));
        }
        Ok(&self.expected.iter().find(|entry| is_known(entry)).unwrap().1)
    }

    fn compile(&self, options: &Options) -> Result<Program, String> {
        guarded(|| treepie::compile(&Source::new("random.tir", Language::Ir, &self.text), options))
    }

    fn run(&self, program: &Program, is_reference: bool) -> Result<Vec<u32>, String> {
        let mut words = self.input.clone();
        let launch = program.launch("k", &self.global).local(&self.local).threads(1).max_steps(MOST_STEPS);
        guarded(|| launch.check_undefined(is_reference).buffer(&mut words).value(NUMBER).run())?;
        Ok(words)
    }
}

fn guarded<T>(work: impl FnOnce() -> treepie::Result<T>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("a panic: {}", text.unwrap_or_default())
    })?;
    outcome.map_err(|error| error.to_string())
}
