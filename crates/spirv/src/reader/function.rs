//! Functions: parameters, blocks, phis, calls and source locations.

use spirv::{FunctionParameterAttribute as Attribute, Op};
use treepie_ir::{Builder, FunctionId, LocalId, Location, SourcePlace, Space, Type, Value};
use treepie_launch::limits;
use treepie_structure::Block;

use super::memory::Manner;
use super::values::Item;
use super::{Parts, Reader};
use crate::binary::{Id, Inst, string};
use crate::error::{Error, Result, bail, ensure, within};
use crate::survey::{Outline, is_terminator};
use crate::types::Ty;

/// How a block's code ended.
enum Ending {
    /// With the value that its branch or switch tests.
    Terminator(Option<Value>),
    /// At the call that the kernel's function goes on with, which has these arguments.
    TailCall(Vec<Item>),
}

/// The translator from LLVM joins a file's name to the folder that it was compiled in, often `.`.
fn file_name(text: Inst) -> String {
    string(text.operands).trim_start_matches("./").into()
}

impl<'a> Reader<'a> {
    pub(super) fn begin_function(&mut self, name: String, parameters: &[Type], results: &[Type]) {
        let b = self.new_builder(name, parameters, results);
        self.replace_builder(b);
    }

    pub(super) fn new_builder(&self, name: String, parameters: &[Type], results: &[Type]) -> Builder {
        let b = Builder::new(name, parameters, results).with_float_mode(self.floats.mode);
        if self.options.verbatim { b.verbatim() } else { b }
    }

    pub(super) fn finish_function(&mut self) -> FunctionId {
        let function = self.replace_builder(Builder::new("", &[], &[])).finish();
        self.module.add_function(function)
    }

    fn function_name(&self, id: Id) -> String {
        self.binary.name(id).unwrap_or_else(|| self.binary.describe(id))
    }

    /// Writes a function that others call.
    pub(super) fn callable(&mut self, outline: &Outline) -> Result<()> {
        let declared = |&at: &u32| {
            self.types.get(self.binary.inst(at)?.ty).map_err(|error| self.binary.locate(error, at))
        };
        let types = outline.parameters.iter().map(declared).collect::<Result<Vec<Ty>>>()?;
        let mut parameters = Vec::new();
        for &ty in &types {
            parameters.extend(self.types.leaves(ty)?);
            within(limits::SPIRV_SCALARS, parameters.len())?;
        }
        parameters.extend(self.interface.passed.iter().map(|_| Space::Private.address_type()));
        let results = self.types.leaves(self.types.get(outline.result)?)?;
        let name = self.binary.name(outline.id).unwrap_or_else(|| format!("function{}", outline.id));
        self.begin_function(name, &parameters, &results);
        let mut values = self.b.parameters();
        let argument = |&ty: &Ty| Item::Parts(values.by_ref().take(self.types[ty].leaves as usize).collect());
        let arguments = types.iter().map(argument).collect();
        for (variable, address) in self.interface.passed.clone().into_iter().zip(values) {
            let ty = self.types.get(self.binary.definition(variable).map_or(0, |inst| inst.ty))?;
            self.check_parts(ty, &[address])?;
            let pointer = self.unflatten(ty, &[address])?.aligned(self.pointee_alignment(ty)?);
            self.body.privates.insert(variable, pointer);
        }
        self.function_body(outline, arguments, None)?;
        let function = self.finish_function();
        self.built.functions.insert(outline.id, function);
        Ok(())
    }

    /// Writes a function's blocks. With `tail_call`, stops at the call at that offset and gives its arguments.
    pub(super) fn function_body(
        &mut self,
        outline: &Outline,
        arguments: Vec<Item>,
        tail_call: Option<u32>,
    ) -> Result<Vec<Item>> {
        self.blocks(outline, arguments, tail_call).map_err(|error: Error| {
            let place = self.module.place(self.b.location);
            error.with(|report| {
                report.function = Some(self.function_name(outline.id));
                report.source = place
                    .map(|place| (self.module.files[place.file as usize].clone(), place.line))
                    .or_else(|| self.first_line(outline.id));
            })
        })
    }

    fn blocks(
        &mut self,
        outline: &Outline,
        arguments: Vec<Item>,
        tail_call: Option<u32>,
    ) -> Result<Vec<Item>> {
        let start = self.body.end + 1;
        let spans = (0..outline.blocks.len() as Block).filter_map(|block| outline.plan.span(block));
        let end = start + spans.count() as u32 - 1;
        (self.clock, self.body.start, self.body.end, self.body.until) = (start, start, end, end);
        self.body.is_prologue = false;
        self.body.phis.clear();
        ensure!(
            arguments.len() == outline.parameters.len(),
            "the arguments do not match the function's parameters"
        );
        for (&at, argument) in outline.parameters.iter().zip(arguments) {
            self.parameter(self.binary.inst(at)?, argument).map_err(|error| self.binary.locate(error, at))?;
        }
        let (mut walk, mut chooser) = (outline.plan.walk(), None);
        while let Some((block, span)) =
            walk.next(&mut self.b, chooser).and_then(|block| Some((block, outline.plan.span(block)?)))
        {
            (self.clock, self.body.until) = (start + span.position, start + span.last_visible);
            self.b.location = Location::default();
            match self.block(outline, block, tail_call)? {
                Ending::Terminator(value) => chooser = value,
                Ending::TailCall(arguments) => return Ok(arguments),
            }
        }
        Ok(Vec::new())
    }

    fn parameter(&mut self, inst: Inst, argument: Item) -> Result<()> {
        let ty = self.types.get(inst.ty)?;
        self.define_item(inst.id, ty, argument)?;
        if !self.has_attribute(inst.id, Attribute::ByVal) {
            return Ok(());
        }
        let (original, copy) = (self.pointer(inst.id)?, self.allocate(inst.id, ty)?);
        let size = self.b.u32(self.types[self.types.pointee(ty)?].size);
        self.copy_bytes(copy, Some(original), size, Manner { align: Some(copy.align), volatile: false })?;
        self.define_pointer(inst.id, copy)
    }

    fn block(&mut self, outline: &Outline, block: Block, tail_call: Option<u32>) -> Result<Ending> {
        let mut at = self.binary.inst(outline.blocks[block as usize])?.end;
        loop {
            let inst = self.binary.inst(at)?;
            if let Some(name) = &self.options.own_lines {
                self.module.files.resize_with(1, || name.clone());
                let place = SourcePlace { file: 0, line: self.binary.line(at), column: 0 };
                self.b.location = self.module.add_location(place);
            }
            let outcome = if is_terminator(inst.op()) {
                self.terminator(outline, block, inst).map(|chooser| Some(Ending::Terminator(chooser)))
            } else if Some(at) == tail_call {
                let arguments = inst.args_from(1).iter().map(|&id| Ok(self.item(id)?.1));
                arguments.collect::<Result<_>>().map(|arguments| Some(Ending::TailCall(arguments)))
            } else {
                self.instruction(inst).and_then(|()| self.check_function_size()).map(|()| None)
            };
            if let Some(ending) = outcome.map_err(|error| self.binary.locate(error, at))? {
                return Ok(ending);
            }
            at = inst.end;
        }
    }

    fn terminator(&mut self, outline: &Outline, block: Block, inst: Inst) -> Result<Option<Value>> {
        let first = outline.moves.partition_point(|step| step.from < block);
        for step in outline.moves[first..].iter().take_while(|step| step.from == block) {
            self.arrive(self.binary.inst(step.phi)?, step.value)
                .map_err(|error| self.binary.locate(error, step.phi))?;
        }
        match inst.op() {
            Op::Branch => {}
            Op::BranchConditional => return self.condition(inst.arg(0)).map(Some),
            Op::Switch => return self.integer(inst.arg(0)).map(Some),
            Op::Return | Op::ReturnValue => {
                let results = self.all_parts(inst.operands)?;
                let fits = results.iter().map(|&result| self.b.ty(result)).eq(self.b.results.iter().copied());
                ensure!(fits, "this is not what the function returns");
                self.b.ret(&results);
            }
            Op::Unreachable => self.b.unreachable(),
            _ => bail!("this instruction is not for compute"),
        }
        Ok(None)
    }

    /// The locals that a phi's operand arrives in.
    fn phi_locals(&mut self, phi: Inst, ty: Ty) -> Result<impl Iterator<Item = LocalId> + use<>> {
        let first = match self.body.phis.get(&phi.at) {
            Some(&first) => first,
            None => self.add_locals(ty)?,
        };
        self.body.phis.insert(phi.at, first);
        Ok((first.0..first.0 + self.types[ty].leaves).map(LocalId))
    }

    fn arrive(&mut self, phi: Inst, value: Id) -> Result<()> {
        let (ty, parts) = (self.types.get(phi.ty)?, self.parts(value)?);
        self.check_parts(ty, &parts)?;
        self.phi_locals(phi, ty)?.zip(parts).for_each(|(local, part)| self.b.set(local, part));
        Ok(())
    }

    pub(super) fn phi(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        Ok(self.phi_locals(inst, ty)?.map(|local| self.b.get(local)).collect())
    }

    pub(super) fn call(&mut self, inst: Inst) -> Result<Parts> {
        let Some(&callee) = self.built.functions.get(&inst.arg(0)) else {
            bail!("this function cannot be called here")
        };
        let mut arguments = self.all_parts(inst.args_from(1))?;
        arguments.extend(self.all_parts(&self.interface.passed.clone())?);
        let function = &self.module[callee];
        let fits = arguments
            .iter()
            .map(|&argument| self.b.ty(argument))
            .eq(function.parameters().map(|parameter| function.ty(parameter)));
        ensure!(fits, "the arguments do not match the function's parameters");
        Ok(self.b.call(callee, &arguments, &function.results))
    }

    /// Where a kernel stands. An entry point may be a wrapper without lines, around a function of the same name.
    pub(super) fn kernel_line(&self, entry: Id) -> Option<(String, u32)> {
        self.first_line(entry)
            .or_else(|| self.first_line(self.find_in(entry, |inst| inst.op() == Op::FunctionCall)?.arg(0)))
    }

    fn find_in(&self, function: Id, wanted: impl Fn(&Inst) -> bool) -> Option<Inst<'a>> {
        let binary = self.binary;
        let body = std::iter::successors(binary.definition(function), |inst| binary.inst(inst.end).ok());
        body.take_while(|inst| inst.op() != Op::FunctionEnd).find(wanted)
    }

    /// The first file and line that a function names.
    fn first_line(&self, function: Id) -> Option<(String, u32)> {
        let line = self.find_in(function, |inst| inst.op() == Op::Line && inst.arg(1) != 0)?;
        Some((file_name(self.binary.definition(line.arg(0))?), line.arg(1)))
    }

    /// Gives what follows a place in the file that the string `file` names.
    pub(super) fn set_line(&mut self, file: Id, line: u32, column: u32) {
        let Some(name) = self
            .binary
            .definition(file)
            .filter(|inst| inst.op() == Op::String && line != 0 && self.options.own_lines.is_none())
        else {
            self.b.location = Location::default();
            return;
        };
        let files = &mut self.module.files;
        let file = *self.files.entry(file).or_insert_with(|| {
            files.push(file_name(name));
            files.len() as u32 - 1
        });
        self.b.location = self.module.add_location(SourcePlace { file, line, column });
    }
}
