//! What the back ends share: compiling a module's kernels side by side.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use treepie_ir::Module;

use super::Failures;
use crate::{Error, Kernel, Options, Result};

/// That of a usual main thread, so that what compiles on one thread compiles on many.
const STACK_BYTES: usize = 8 << 20;

pub fn from_back_end(error: treepie_codegen::Error) -> Error {
    match error {
        treepie_codegen::Error::Unsupported(message) => Error::input(message),
        treepie_codegen::Error::Bug(message) => Error::new(crate::ErrorKind::Internal, message),
    }
}

/// Compiles each kernel, on as many threads as the options allow, and keeps the module's order.
pub fn compile_each<T: Send>(
    module: &Module,
    options: &Options,
    failures: &mut Failures,
    compile: impl Fn(&treepie_ir::Kernel) -> Result<(T, Kernel)> + Sync,
) -> Result<(Vec<T>, Vec<Kernel>)> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let claimed = indices.map_while(|index| Some((index, module.kernels.get(index)?)));
        Vec::from_iter(claimed.map(|(index, kernel)| {
            let start = Instant::now();
            let compiled = compile(kernel).map_err(|error| error.in_kernel(&kernel.signature.name));
            (
                index,
                compiled.map(|(code, figures)| (code, Kernel { compile_time: start.elapsed(), ..figures })),
            )
        }))
    };
    let mut results = thread::scope(|scope| {
        // A thread that cannot be started only makes the compilation slower.
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..thread_count(module, options)).filter_map(start).collect();
        let mut results = work();
        results.extend(
            helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))),
        );
        results
    });
    results.sort_by_key(|&(index, _)| index);
    let mut compiled = Vec::new();
    for (_, result) in results {
        match result {
            Ok(kernel) => compiled.push(kernel),
            Err(error) => failures.add(error)?,
        }
    }
    Ok(compiled.into_iter().unzip())
}

/// Counting the cores reads files, so a single kernel does not ask.
fn thread_count(module: &Module, options: &Options) -> usize {
    match (module.kernels.len(), options.threads) {
        (0 | 1, _) => 1,
        (kernels, 0) => kernels.min(thread::available_parallelism().map_or(1, usize::from)),
        (kernels, threads) => kernels.min(threads),
    }
}
