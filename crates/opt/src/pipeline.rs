//! The order of the passes.

use std::cell::Cell;

use treepie_ir::{Function, FunctionId, Module, validate_function};
use treepie_launch::{ParameterKind, Signature};

use crate::analysis::ranges::Sizes;
use crate::analysis::unit::Unit;
use crate::lower::{atomics, fuse, layout, legalise, memory, pair_halves};
use crate::passes::{assume, bounds, flatten, forward, if_convert, induction, inline, motion, promote};
use crate::passes::{offsets, reassociate, rematerialise, rotate, spaces, specialise, thread, unroll};
use crate::rewriter::Rewriter;
use crate::{Error, Optimiser, Target};

/// A new function, or `None` if the pass found nothing to do.
pub type Outcome = Result<Option<Function>, Error>;

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    run: fn(&Unit, &Context) -> Outcome,
}

macro_rules! passes {
    ($($constant:ident $name:literal $run:path, $summary:literal;)*) => {
        $(const $constant: Pass = Pass { name: $name, summary: $summary, run: $run };)*
        pub const PASSES: &[Pass] = &[$($constant),*];
    };
}

passes! {
    SIMPLIFY "simplify" simplify, "Makes scalars, folds, applies the rules, numbers values and drops dead code";
    PROMOTE "promote" promote::run, "Puts locals and private variables into SSA form";
    PROMOTE_INDEXED "promote-indexed" promote::run_indexed, "Promotes small arrays with computed indices too";
    INLINE "inline" inline::run, "Replaces each call with its optimised callee";
    SPECIALISE "specialise" specialise::run, "Folds required sizes and loads from constant tables";
    SPACES "spaces" spaces::run, "Finds the spaces of generic pointers";
    THREAD "thread" thread::run, "Sends breaks straight to where their constants lead";
    FLATTEN "flatten" flatten::run, "Gives control flow its plainest shape";
    IF_CONVERT "if-convert" if_convert::run, "Turns short branches into selects";
    UNROLL "unroll" unroll::run, "Unrolls loops that run a known number of times";
    FORWARD "forward" forward::run, "Replaces loads of what is already at hand";
    OFFSETS "offsets" offsets::run, "Computes an index as an earlier one plus a constant";
    BOUNDS "bounds" bounds::run, "Folds and narrows integer arithmetic by its ranges";
    ROTATE "rotate" rotate::run, "Moves loops' tests to their bottom";
    ASSUME "assume" assume::run, "Folds tests that an earlier branch has decided";
    INDUCTION "induction" induction::run, "Gives arithmetic that follows a loop's counter a counter of its own";
    REASSOCIATE "reassociate" reassociate::run, "Groups the constants and loop invariants of a chain";
    SHARE "share" motion::share, "Computes once what neighbouring arms each compute";
    HOIST "hoist" motion::hoist, "Moves what a loop does not change out of it";
    REMATERIALISE "rematerialise" rematerialise::run, "Computes cheap values again instead of holding them through a loop";
    SINK "sink" motion::sink, "Moves instructions into the only arm that uses them";
    LAYOUT "layout" layout::run, "Places variables, and spells out generic pointers";
    ATOMICS "atomics" atomics::run, "Turns the atomics that the target lacks into loops";
    MEMORY "memory" memory::run, "Merges and splits accesses, and folds constants into displacements";
    FUSE "fuse" fuse::run, "Fuses multiplies and adds";
    EXPAND "expand" legalise::expand, "Expands conversions, division and square roots";
    LEGALISE "legalise" legalise::run, "Rewrites the operations that the target lacks, one step";
    PAIR_HALVES "pair-halves" pair_halves::run, "Carries two half-float sums through a loop in one word";
    COMPACT "compact" compact, "Drops dead code and changes nothing else";
}

pub enum Step {
    Once(Pass),
    /// Runs the passes in turn until none has anything to do, or for this many rounds.
    Repeat(&'static [Pass], usize),
}
use Step::{Once, Repeat};

const SETTLE: Step = Repeat(&[PROMOTE, SPACES, SPECIALISE, THREAD, FLATTEN, IF_CONVERT, UNROLL], 12);

/// What every function goes through, callees before their callers.
pub const OPTIMISE: &[Step] = &[Once(PROMOTE), Once(SPECIALISE), Once(INLINE), SETTLE];

/// What a kernel goes through next, when no more of its indices will become known.
pub const FINISH: &[Step] = &[
    Once(PROMOTE_INDEXED),
    Once(OFFSETS),
    Once(FORWARD),
    Once(BOUNDS),
    Once(ROTATE),
    Once(ASSUME),
    Repeat(&[FLATTEN, IF_CONVERT], 3),
];

pub const LOWER: &[Step] = &[
    Once(LAYOUT),
    Once(ATOMICS),
    Once(MEMORY),
    Once(INDUCTION),
    Once(REASSOCIATE),
    Once(FUSE),
    Once(EXPAND),
    Repeat(&[LEGALISE], 32),
    Once(PAIR_HALVES),
    Once(SHARE),
    Once(HOIST),
    Once(REMATERIALISE),
    Once(SINK),
];

pub const TIDY: &[Step] = &[Once(COMPACT)];

/// The stretches of the pipeline that can be run by name, each with what it does.
pub const STAGES: [(&str, &str, &[&[Step]]); 2] = [
    ("optimise", "Runs every pass that knows no machine", &[OPTIMISE, FINISH]),
    ("lower", "Runs every pass that fits an optimised kernel to the target", &[LOWER]),
];

/// What a pass knows besides its function.
pub struct Context<'a> {
    pub module: &'a Module,
    pub optimiser: &'a Optimiser<'a>,
    /// Known if the function is a kernel's.
    pub signature: Option<&'a Signature>,
    pub target: Option<&'a Target>,
    /// The bytes of shared and of private memory that layout has given out.
    pub reserved: Cell<[u32; 2]>,
}

impl Context<'_> {
    pub fn target(&self) -> &Target {
        self.target.expect("lowering has a target")
    }

    pub fn sizes(&self) -> Sizes {
        let required = self.signature.and_then(|signature| signature.required_subgroup_size);
        Sizes {
            local: self.signature.and_then(|signature| signature.required_local_size),
            subgroup: self.target.and_then(|target| target.subgroup_size).or(required),
        }
    }

    /// The target's [steps](Target::pressure_steps) for a function.
    pub fn pressure_steps(&self, unit: &Unit) -> &'static [u32] {
        let target = self.target();
        let seen = || unit.sees_subgroup().then_some(target.max_subgroup_size);
        (target.pressure_steps)(target.subgroup_size.or_else(seen))
    }

    /// Whether a kernel's parameter is a buffer that a shader binds.
    pub fn is_bound_buffer(&self, parameter: u32) -> bool {
        let parameter = self.signature.and_then(|signature| signature.parameters.get(parameter as usize));
        parameter
            .is_some_and(|parameter| matches!(parameter.kind, ParameterKind::Buffer { binding: Some(_), .. }))
    }

    pub fn callee(&self, id: FunctionId) -> Result<&Unit, Error> {
        self.optimiser.callee(id)
    }

    /// Runs one pass, and says whether it did anything.
    pub fn run_pass(&self, unit: &mut Unit, pass: &Pass) -> Result<bool, Error> {
        if self.optimiser.options.skipped.has(pass.name) {
            return Ok(false);
        }
        self.optimiser.time(pass.name, || self.apply(unit, pass))
    }

    fn apply(&self, unit: &mut Unit, pass: &Pass) -> Result<bool, Error> {
        let Some(function) = (pass.run)(unit, self)? else { return Ok(false) };
        if self.optimiser.options.validate
            && let Err(failures) = validate_function(self.module, &function)
        {
            return Err(Error::Invalid { pass: pass.name, report: format!("{failures}\n{function}") });
        }
        unit.replace(function);
        Ok(true)
    }

    pub fn run(&self, unit: &mut Unit, steps: &[Step]) -> Result<(), Error> {
        for step in steps {
            let (passes, rounds) = match step {
                Once(pass) => (std::slice::from_ref(pass), 1),
                Repeat(passes, rounds) => (*passes, *rounds),
            };
            let mut idle = 0;
            for pass in (0..rounds).flat_map(|_| passes) {
                idle = if self.run_pass(unit, pass)? { 0 } else { idle + 1 };
                if idle == passes.len() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Makes sure that a function is scalar, as every pass but promotion expects.
    pub fn make_scalar(&self, unit: &mut Unit) -> Result<(), Error> {
        let is_vector = |inst| {
            let op = unit[inst].op;
            unit.swizzles(inst).is_some()
                || unit[inst].ty.is_vector() && (op.is_alu() || op == treepie_ir::Op::Phi)
        };
        if unit.insts().any(is_vector) { self.run_pass(unit, &SIMPLIFY).map(drop) } else { Ok(()) }
    }
}

fn simplify(unit: &Unit, _: &Context) -> Outcome {
    Ok(Some(Rewriter::new(unit).replace(|_, _| None)))
}

fn compact(unit: &Unit, _: &Context) -> Outcome {
    Ok(unit.has_dead_code().then(|| Rewriter::verbatim(unit).replace(|_, _| None)))
}
