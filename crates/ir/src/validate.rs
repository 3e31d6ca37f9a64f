//! Checks every rule of the IR, and lists every failure. It is safe on anything that a parser or a pass can make.
//!
//! This file has the rules of a module, `structure` those of control flow and visibility, and `instruction`
//! those of types and attributes. `docs/ir.md` lists them all.

mod instruction;
mod structure;

use std::fmt;

use rustc_hash::FxHashSet;
use treepie_launch::{ParameterKind, Signature};

use crate::text::{FunctionPrinter, Symbols};
use crate::{Attr, Function, Global, Kernel, Module, SourcePlace, Space, Value};

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The function, kernel or global, such as "function `main`".
    pub subject: String,
    /// The instruction as the text form prints it.
    pub instruction: Option<String>,
    /// The instruction's source location, as `file:line:column`.
    pub place: Option<String>,
    pub message: String,
}

/// Every rule that a module breaks: at least one. They print one to a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failures(pub Vec<Failure>);

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Failure { subject, instruction, place, message }) in self.0.iter().enumerate() {
            let separator = if index == 0 { "" } else { "\n" };
            let place = place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
            let instruction = instruction.as_ref().map(|text| format!(", `{text}`")).unwrap_or_default();
            write!(f, "{separator}{place}{subject}{instruction}: {message}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Failures {}

/// Checks a whole module.
pub fn validate(module: &Module) -> Result<(), Failures> {
    let mut failures = Vec::new();
    for global in &module.globals {
        failures.extend(describe(
            module,
            None,
            format!("global `{}`", global.name),
            check_global(module, global),
        ));
    }
    let mut names = FxHashSet::default();
    for kernel in &module.kernels {
        let mut report = check_kernel(module, kernel);
        report.require(names.insert(&kernel.signature.name), || "another kernel has the same name".into());
        let subject = format!("kernel `{}`", kernel.signature.name);
        failures.extend(describe(module, module.functions.get(kernel.function.index()), subject, report));
    }
    for export in &module.exports {
        let (function, mut report) = (module.functions.get(export.index()), Report::default());
        let is_unique = function.is_some_and(|function| names.insert(&function.name));
        report.require(is_unique, || "it is no function with a name of its own".into());
        failures.extend(describe(module, function, "an export".into(), report));
    }
    for (function, recurses) in module.functions.iter().zip(recursive(module)) {
        failures.extend(validate_function(module, function).err().into_iter().flat_map(|found| found.0));
        let mut report = Report::default();
        report.require(!recurses, || "its calls lead to recursion".into());
        failures.extend(describe(module, None, format!("function `{}`", function.name), report));
    }
    verdict(failures)
}

/// Checks one function, which need not be in `module` yet, against that module's globals and callees.
pub fn validate_function(module: &Module, function: &Function) -> Result<(), Failures> {
    let mut report = Report::default();
    structure::check(module, function, &mut report);
    verdict(describe(module, Some(function), format!("function `{}`", function.name), report))
}

fn verdict(failures: Vec<Failure>) -> Result<(), Failures> {
    if failures.is_empty() { Ok(()) } else { Err(Failures(failures)) }
}

/// The failures of one subject.
#[derive(Default)]
struct Report {
    /// The instruction being checked.
    at: Option<Value>,
    found: Vec<(Option<Value>, String)>,
}

impl Report {
    fn require(&mut self, holds: bool, message: impl FnOnce() -> String) -> bool {
        if !holds {
            self.found.push((self.at, message()));
        }
        holds
    }

    fn require_alignment(&mut self, align: u32) {
        self.require(align.is_power_of_two(), || format!("the alignment {align} is not a power of two"));
    }
}

fn describe(module: &Module, function: Option<&Function>, subject: String, report: Report) -> Vec<Failure> {
    if report.found.is_empty() {
        return Vec::new();
    }
    let symbols = Symbols::new(module);
    let printer = function.map(|function| FunctionPrinter::new(function, Some(module), &symbols));
    let place = |(function, inst): (&Function, Value)| {
        let SourcePlace { file, line, column } = module.place(function[inst].location)?;
        Some(format!("{}:{line}:{column}", module.files.get(file as usize)?))
    };
    let failure = |(at, message)| Failure {
        subject: subject.clone(),
        instruction: printer.as_ref().zip(at).map(|(printer, inst)| printer.instruction(inst)),
        place: function.zip(at).and_then(place),
        message,
    };
    report.found.into_iter().map(failure).collect()
}

fn check_global(module: &Module, global: &Global) -> Report {
    let Global { space, size, align, ref data, ref pointers, .. } = *global;
    let mut report = Report::default();
    let lasting = |space| matches!(space, Space::Global | Space::Constant);
    report.require(lasting(space) || space == Space::Shared, || format!("it cannot be {}", space.name()));
    report.require_alignment(align);
    report.require(data.len() <= size as usize, || format!("{} bytes of data exceed its size", data.len()));
    let empty = data.is_empty() && pointers.is_empty();
    report.require(space != Space::Shared || empty, || "shared memory has no initial data".into());
    for pointer in pointers {
        let end = u64::from(pointer.offset) + u64::from(Space::Global.address_type().bytes());
        report.require(end <= size.into(), || format!("the pointer at {} ends outside it", pointer.offset));
        let target = module.globals.get(pointer.target.index());
        report.require(target.is_some_and(|target| lasting(target.space)), || {
            format!("the pointer at {} is not to a global or constant variable", pointer.offset)
        });
    }
    report
}

fn check_kernel(module: &Module, Kernel { signature, function }: &Kernel) -> Report {
    let mut report = Report::default();
    for parameter in &signature.parameters {
        match parameter.kind {
            ParameterKind::Value { align, .. } | ParameterKind::Shared { align } => {
                report.require_alignment(align)
            }
            ParameterKind::BufferSize { of } => {
                let kind = signature.parameters.get(of as usize).map(|buffer| buffer.kind);
                let is_buffer = matches!(kind, Some(ParameterKind::Buffer { .. }));
                report.require(is_buffer, || format!("parameter {of} is not a buffer, so it has no size"));
            }
            ParameterKind::Buffer { .. } => {}
        }
    }
    let Some(function) = module.functions.get(function.index()).filter(|function| function.inst_count() > 0)
    else {
        report.require(false, || "its function does not exist".into());
        return report;
    };
    let plain = function.parameters().len() == 0 && function.results.is_empty();
    report.require(plain, || "its function must have no parameters and no results".into());
    for inst in function.insts() {
        if let Attr::Argument { index, offset } = function.attr(inst) {
            report.at = Some(inst);
            let end = u64::from(offset) + u64::from(function[inst].ty.bytes());
            report
                .require(has_bytes(signature, index, end), || "the kernel has no such argument bytes".into());
        }
    }
    report.at = None;
    report
}

fn has_bytes(signature: &Signature, index: u32, end: u64) -> bool {
    signature.parameters.get(index as usize).is_some_and(|parameter| end <= parameter.kind.size().into())
}

/// For each function, whether it remains when those that call nothing else are removed one by one.
fn recursive(module: &Module) -> impl Iterator<Item = bool> {
    let mut callers = vec![Vec::new(); module.functions.len()];
    let mut calls = vec![0u32; module.functions.len()];
    for (caller, function) in module.functions.iter().enumerate() {
        for inst in function.insts() {
            if let Attr::Function(callee) = function.attr(inst)
                && let Some(list) = callers.get_mut(callee.index())
            {
                list.push(caller);
                calls[caller] += 1;
            }
        }
    }
    let mut leaves = Vec::from_iter((0..calls.len()).filter(|&function| calls[function] == 0));
    while let Some(leaf) = leaves.pop() {
        for &caller in &callers[leaf] {
            calls[caller] -= 1;
            leaves.extend((calls[caller] == 0).then_some(caller));
        }
    }
    calls.into_iter().map(|remaining| remaining > 0)
}
