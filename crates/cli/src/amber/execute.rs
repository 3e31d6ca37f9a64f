//! Carries out a script's steps.

use std::collections::BTreeMap;
use std::collections::hash_map::{Entry, HashMap};

use treepie::{Kernel, Options, Parameter, ParameterKind, Program, Source};

use super::check;
use super::script::{Action, Bound, Buffer, Pipeline, Script, Shader, Step, SubgroupSize};
use crate::dispatch::{self, Argument, Dispatch, Runner};
use crate::failure::{Failure, Result};

struct Session<'a> {
    file: &'a str,
    shaders: &'a [Shader],
    pipelines: &'a [Pipeline],
    options: Options,
    runner: &'a Runner,
    buffers: Vec<Buffer>,
    /// By pipeline, once it has run.
    programs: HashMap<usize, Program>,
}

pub fn execute(file: &str, script: Script, options: &Options, runner: &Runner) -> Result {
    let Script { buffers, shaders, pipelines, steps, robust } = script;
    if steps.is_empty() {
        return Err(Failure::input(format!("{file}: the script neither runs nor checks anything")));
    }
    let mut options = options.clone();
    options.robust = robust;
    let programs = HashMap::new();
    Session { file, shaders: &shaders, pipelines: &pipelines, options, runner, buffers, programs }
        .steps(&steps)
}

impl Session<'_> {
    fn steps(&mut self, steps: &[Step]) -> Result {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Step) -> Result {
        let file = self.file;
        let placed = |why: String| Failure::input(format!("{file}:{}: {why}", step.line));
        match &step.action {
            Action::Repeat { count, steps } => (0..*count).try_for_each(|_| self.steps(steps)),
            Action::Run { pipeline, groups } => self.run(*pipeline, *groups, placed),
            Action::Expect { buffer, expectation } => {
                expectation.check(&self.buffers[*buffer]).map_err(placed)
            }
            &Action::Compare { actual, expected, error_limit } => {
                check::compare(&self.buffers[actual], &self.buffers[expected], error_limit).map_err(placed)
            }
            &Action::Copy { from, to } => {
                self.buffers[to].bytes = self.buffers[from].bytes.clone();
                Ok(())
            }
            Action::Write { buffer, offset, bytes } => {
                let contents = &mut self.buffers[*buffer].bytes;
                contents.resize(contents.len().max(offset + bytes.len()), 0);
                contents[*offset..][..bytes.len()].copy_from_slice(bytes);
                Ok(())
            }
        }
    }

    fn run(&mut self, index: usize, groups: [u32; 3], placed: impl Fn(String) -> Failure) -> Result {
        let pipeline = &self.pipelines[index];
        let entry_point = pipeline.entry_point.as_deref().unwrap_or("main");
        let program = match self.programs.entry(index) {
            Entry::Occupied(compiled) => compiled.into_mut(),
            Entry::Vacant(slot) => {
                let shader = &self.shaders
                    [pipeline.shader.ok_or_else(|| placed("the pipeline has no shader".into()))?];
                let source =
                    Source::new(shader.file.as_deref().unwrap_or(self.file), shader.language, &shader.bytes);
                slot.insert(treepie::compile(&source, &pipeline.options(&self.options, entry_point))?)
            }
        };
        let kernel = program.kernel(entry_point)?;
        let local = kernel.required_local_size.unwrap_or([1; 3]);
        let global = [0, 1, 2].map(|axis| u64::from(groups[axis]) * u64::from(local[axis]));
        let arguments =
            kernel.parameters.iter().map(|parameter| pipeline.argument(kernel, parameter, &self.buffers));
        let arguments = arguments.collect();
        let buffers = self
            .buffers
            .iter_mut()
            .map(|buffer| dispatch::Buffer { bytes: &mut buffer.bytes, address: None });
        let (global, local) = (global.into(), local.into());
        self.runner
            .run(Dispatch { program, kernel, global, local, buffers: buffers.collect(), arguments })
            .map(drop)
    }
}

impl Pipeline {
    fn options(&self, common: &Options, entry_point: &str) -> Options {
        let mut options = common.clone();
        let widths = options.target.simd_widths();
        options.kernel = Some(entry_point.into());
        options.specializations.clone_from(&self.specializations);
        let arrays = self.bindings.keys().map(|&[set, binding, element]| ((set, binding), element + 1));
        // Elements come in order, so each array keeps the count of its last.
        options.descriptor_counts = BTreeMap::from_iter(arrays).into_iter().collect();
        options.simd = match self.subgroup_size {
            None => options.simd,
            Some(SubgroupSize::Least) => widths.first().copied(),
            Some(SubgroupSize::Most) => widths.last().copied(),
            Some(SubgroupSize::Exactly(size)) => Some(size),
        };
        options
    }

    fn bound(&self, parameter: &Parameter) -> Option<&Bound> {
        parameter.binding.and_then(|place| self.bindings.get(&[place.set, place.binding, place.element]))
    }

    /// A buffer that the script does not bind is null and empty, so only its use is a fault.
    fn argument(&self, kernel: &Kernel, parameter: &Parameter, buffers: &[Buffer]) -> Argument {
        match parameter.kind {
            ParameterKind::Buffer => self
                .bound(parameter)
                .map_or(Argument::Null, |bound| Argument::Buffer(bound.buffer, bound.offset)),
            ParameterKind::BufferSize(of) => {
                let rest =
                    |bound: &Bound| (buffers[bound.buffer].bytes.len() as u32).saturating_sub(bound.offset);
                let size =
                    self.bound(&kernel.parameters[of]).map_or(0, |bound| bound.range.unwrap_or(rest(bound)));
                Argument::Bytes(size.to_le_bytes().into())
            }
            _ => {
                let mut bytes =
                    self.push_constants.map_or(Vec::new(), |buffer| buffers[buffer].bytes.clone());
                bytes.resize(parameter.size as usize, 0);
                Argument::Bytes(bytes)
            }
        }
    }
}
