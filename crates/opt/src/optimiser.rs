//! Takes a module's kernels through the pipeline.

use std::cell::Cell;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use treepie_ir::{Attr, Function, FunctionId, Kernel, Module};
use treepie_launch::Signature;

use crate::analysis::unit::Unit;
use crate::passes::inline::check_loop_depth;
use crate::pipeline::{Context, FINISH, LOWER, OPTIMISE, PASSES, STAGES, Step, TIDY};
use crate::{Error, Skipped, Target};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Runs the IR's validator after each pass.
    pub validate: bool,
    pub skipped: Skipped,
}

/// A kernel that is ready for instruction selection: see `docs/optimiser.md` for what it may hold.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub function: Function,
    /// The size of the kernel's shared variables, which start at address 0.
    pub shared_bytes: u32,
    /// The size of a work-item's private variables, which start at address 0.
    pub private_bytes: u32,
}

/// Optimises a module's kernels one by one, from any number of threads. Each callee is optimised only once.
pub struct Optimiser<'m> {
    module: &'m Module,
    pub(crate) options: Options,
    callees: Vec<OnceLock<Result<Unit, Error>>>,
    /// Each run of a pass, if a report wants them.
    times: Option<Mutex<Vec<(&'static str, Duration)>>>,
}

impl<'m> Optimiser<'m> {
    pub fn new(module: &'m Module, options: Options) -> Self {
        let callees = module.functions.iter().map(|_| OnceLock::new()).collect();
        Self { module, options, callees, times: None }
    }

    /// Chooses whether passes are timed.
    pub fn timed(self, is_on: bool) -> Self {
        Self { times: is_on.then(Mutex::default), ..self }
    }

    /// The passes that have run since the last call.
    pub fn take_times(&self) -> Vec<(&'static str, Duration)> {
        let times = self.times.as_ref().and_then(|times| times.lock().ok());
        times.map(|mut times| std::mem::take(&mut *times)).unwrap_or_default()
    }

    pub(crate) fn time<T>(&self, pass: &'static str, run: impl FnOnce() -> T) -> T {
        let start = self.times.as_ref().map(|times| (times, Instant::now()));
        let result = run();
        if let Some((Ok(mut times), start)) = start.map(|(times, start)| (times.lock(), start)) {
            times.push((pass, start.elapsed()));
        }
        result
    }

    /// The kernel's function with everything inlined and optimised.
    pub fn optimise(&self, kernel: &Kernel) -> Result<Function, Error> {
        self.prepare_callees(kernel.function)?;
        let context = self.context(Some(&kernel.signature), None);
        Ok(self.run(&context, kernel.function, &[OPTIMISE, FINISH, TIDY])?.function)
    }

    /// Optimises a kernel and lowers it.
    pub fn lower(&self, kernel: &Kernel, target: &Target) -> Result<Lowered, Error> {
        self.prepare_callees(kernel.function)?;
        let subgroup_size = target.subgroup_size.or(kernel.signature.required_subgroup_size);
        let target = Target { subgroup_size, ..*target };
        self.lower_in(&self.context(Some(&kernel.signature), Some(&target)), kernel.function)
    }

    /// Optimises a plain function and lowers it. Its variables keep `variable_address`, as they lie on a stack.
    pub fn lower_function(&self, function: FunctionId, target: &Target) -> Result<Lowered, Error> {
        self.prepare_callees(function)?;
        self.lower_in(&self.context(None, Some(target)), function)
    }

    fn lower_in(&self, context: &Context, id: FunctionId) -> Result<Lowered, Error> {
        // Sinking comes last, and also drops the dead code.
        let tidy = if self.options.skipped.has("sink") { TIDY } else { &[] };
        let function = self.run(context, id, &[OPTIMISE, FINISH, LOWER, tidy])?.function;
        let [shared_bytes, private_bytes] = context.reserved.get();
        Ok(Lowered { function, shared_bytes, private_bytes })
    }

    /// A function that has been [prepared](Self::prepare_callees).
    pub(crate) fn callee(&self, id: FunctionId) -> Result<&Unit, Error> {
        let optimised = || self.run(&self.context(None, None), id, &[OPTIMISE, TIDY]);
        self.callees[id.index()].get_or_init(optimised).as_ref().map_err(Error::clone)
    }

    fn context<'a>(&'a self, signature: Option<&'a Signature>, target: Option<&'a Target>) -> Context<'a> {
        Context { module: self.module, optimiser: self, signature, target, reserved: Cell::default() }
    }

    fn run(&self, context: &Context, id: FunctionId, stages: &[&[Step]]) -> Result<Unit, Error> {
        check_loop_depth(&self.module[id])?;
        let mut unit = Unit::new(self.module[id].clone());
        context.make_scalar(&mut unit)?;
        stages.iter().try_for_each(|steps| context.run(&mut unit, steps))?;
        Ok(unit)
    }

    /// Optimises all that `root` calls, each function after its own callees, so that nothing here recurses.
    fn prepare_callees(&self, root: FunctionId) -> Result<(), Error> {
        let mut is_running = vec![false; self.module.functions.len()];
        is_running[root.index()] = true;
        let mut stack = vec![(root, self.module[root].insts())];
        while let Some((caller, rest)) = stack.last_mut() {
            let function = &self.module[*caller];
            let unprepared = rest.find_map(|inst| match function.attr(inst) {
                Attr::Function(callee) if self.callees[callee.index()].get().is_none() => Some(callee),
                _ => None,
            });
            match unprepared {
                Some(callee) if std::mem::replace(&mut is_running[callee.index()], true) => {
                    let name = &self.module[callee].name;
                    return Err(Error::Unsupported(format!("`{name}` is recursive, which is not supported")));
                }
                Some(callee) => stack.push((callee, self.module[callee].insts())),
                None => {
                    if *caller != root {
                        self.callee(*caller)?;
                    }
                    stack.pop();
                }
            }
        }
        Ok(())
    }
}

/// Optimises every kernel and export, and drops the other functions.
pub fn optimise(module: &mut Module, options: Options) -> Result<(), Error> {
    let optimiser = Optimiser::new(module, options);
    let exports = module.exports.iter().map(|&function| {
        optimiser.prepare_callees(function)?;
        Ok(optimiser.callee(function)?.function.clone())
    });
    let kernels = module.kernels.iter().map(|kernel| optimiser.optimise(kernel));
    module.functions = kernels.chain(exports).collect::<Result<_, _>>()?;
    let roots = module.kernels.iter_mut().map(|kernel| &mut kernel.function).chain(&mut module.exports);
    for (root, index) in roots.zip(0..) {
        *root = FunctionId(index);
    }
    Ok(())
}

/// Optimises and lowers one kernel.
pub fn lower(module: &Module, kernel: &Kernel, target: &Target, options: Options) -> Result<Lowered, Error> {
    Optimiser::new(module, options).lower(kernel, target)
}

/// The names that [`run_passes`] knows, each with what it does.
pub fn pass_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    let stages = STAGES.iter().map(|&(name, summary, _)| (name, summary));
    PASSES.iter().map(|pass| (pass.name, pass.summary)).chain(stages)
}

/// Runs the named passes in order on every function, and then drops dead code. A name may also be that of a stage
/// of the pipeline, which only kernels go through.
pub fn run_passes(
    module: &mut Module,
    names: &[&str],
    target: &Target,
    options: Options,
) -> Result<(), Error> {
    if let Some(name) = names.iter().find(|&&name| pass_names().all(|(known, _)| known != name)) {
        return Err(Error::Unsupported(format!("there is no pass `{name}`")));
    }
    let optimiser = Optimiser::new(module, options);
    let rewritten = |id: FunctionId| {
        let kernel = module.kernels.iter().find(|kernel| kernel.function == id);
        let context = optimiser.context(kernel.map(|kernel| &kernel.signature), Some(target));
        if names.iter().any(|name| ["inline", "optimise"].contains(name)) {
            optimiser.prepare_callees(id)?;
        }
        let mut unit = optimiser.run(&context, id, &[])?;
        for &name in names {
            for pass in PASSES.iter().filter(|pass| pass.name == name) {
                context.run_pass(&mut unit, pass)?;
            }
            for (_, _, parts) in STAGES.iter().filter(|stage| stage.0 == name && kernel.is_some()) {
                parts.iter().try_for_each(|steps| context.run(&mut unit, steps))?;
            }
        }
        context.run(&mut unit, TIDY)?;
        Ok(unit.function)
    };
    module.functions =
        (0..module.functions.len() as u32).map(FunctionId).map(rewritten).collect::<Result<_, _>>()?;
    Ok(())
}
