//! Carries out a script's steps.

use std::collections::HashMap;

use treepie::{Language, Options, Program, Source};
use treepie_formats::amber::check;
use treepie_formats::amber::room::Room;
use treepie_formats::amber::script::{Action, Buffer, Pipeline, Script, Shader, Step};

use crate::dispatch::{self, Dispatch, Runner};
use crate::failure::{Failure, Result};

struct Session<'a> {
    file: &'a str,
    shaders: &'a [Shader],
    pipelines: &'a [Pipeline],
    options: Options,
    runner: &'a Runner,
    room: &'a Room,
    buffers: Vec<Buffer>,
    /// By pipeline, once it has run.
    programs: HashMap<usize, Program>,
}

pub fn execute(file: &str, script: Script, options: &Options, runner: &Runner, room: &Room) -> Result {
    let Script { buffers, shaders, pipelines, steps, robust } = script;
    if steps.is_empty() {
        return Err(Failure::input(format!("{file}: the script neither runs nor checks anything")));
    }
    let mut options = options.clone();
    options.robust = robust;
    let programs = HashMap::new();
    let mut session =
        Session { file, shaders: &shaders, pipelines: &pipelines, options, runner, room, buffers, programs };
    session.steps(&steps)?;
    // A shader that is attached must compile, even if it never runs.
    for (index, pipeline) in pipelines.iter().enumerate().rev() {
        if session.programs.keys().all(|&compiled| pipelines[compiled].shader != pipeline.shader) {
            session.compile(index)?;
        }
    }
    Ok(())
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
                let [new, old] = [from, to].map(|buffer| self.buffers[buffer].bytes.len());
                self.room.take(new.saturating_sub(old)).map_err(placed)?;
                self.buffers[to].bytes = self.buffers[from].bytes.clone();
                Ok(())
            }
            Action::Write { buffer, offset, bytes } => {
                self.buffers[*buffer].bytes[*offset..][..bytes.len()].copy_from_slice(bytes);
                Ok(())
            }
        }
    }

    fn compile(&mut self, index: usize) -> Result {
        let pipeline = &self.pipelines[index];
        if let Some(shader) = pipeline.shader.filter(|_| !self.programs.contains_key(&index)) {
            let Shader { file, language, bytes, .. } = &self.shaders[shader];
            let source = Source::new(file.as_deref().unwrap_or(self.file), *language, bytes);
            self.programs.insert(index, treepie::compile(&source, &pipeline.options(&self.options))?);
        }
        Ok(())
    }

    fn run(&mut self, index: usize, groups: [u32; 3], placed: impl Fn(String) -> Failure) -> Result {
        let pipeline = &self.pipelines[index];
        let shader = pipeline.shader.ok_or_else(|| placed("the pipeline has no shader".into()))?;
        self.compile(index)?;
        let program = &self.programs[&index];
        let kernel = program.kernel(pipeline.entry_point())?;
        let local = pipeline.local_size(kernel);
        let global = [0, 1, 2].map(|axis| u64::from(groups[axis]) * u64::from(local[axis]));
        let arguments = match self.shaders[shader].language {
            Language::OpenClC => pipeline.opencl_arguments(kernel).map_err(placed)?,
            _ => pipeline.shader_arguments(kernel, &self.buffers),
        };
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
