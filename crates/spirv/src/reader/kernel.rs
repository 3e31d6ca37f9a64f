//! An entry point: its execution modes, and the order in which its functions are written.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use spirv::{ExecutionMode as Mode, ExecutionModel, Op};
use treepie_ir::{Flags, Kernel, Rounding};
use treepie_launch::Signature;

use super::floats::{FloatRules, fast_math_flags};
use super::interface::Interface;
use super::values::Item;
use super::{Reader, subgroup};
use crate::binary::{EntryPoint, Id, Inst};
use crate::error::{Result, bail, ensure};
use crate::grammar::spelled;
use crate::survey::Outline;

impl Reader<'_> {
    pub(super) fn kernel(&mut self, entry: &EntryPoint) -> Result<()> {
        let is_shader = match ExecutionModel::from_u32(entry.model) {
            Some(ExecutionModel::GLCompute) => true,
            Some(ExecutionModel::Kernel) => false,
            _ => bail!(
                "the {} stage is not supported; only compute is",
                spelled(entry.model, ExecutionModel::from_u32)
            ),
        };
        ensure!(
            is_shader != self.binary.physical,
            "the addressing model does not suit this kind of entry point"
        );
        let is_new = self.module.kernels.iter().all(|kernel| kernel.signature.name != entry.name);
        ensure!(is_new, "two entry points have this name");
        self.fill_globals()?;
        self.interface = Interface::new(Signature { name: entry.name.clone(), ..Signature::default() });
        let floats = self.execution_modes(entry.function, is_shader)?;
        // A shader's functions read its arguments, so no other kernel can use them.
        if std::mem::take(&mut self.built.sets_subgroup_size) || is_shader || floats != self.floats {
            self.built.functions.clear();
        }
        self.floats = floats;

        let reached = self.survey.reached(entry.function, &self.types)?;
        let (chain, called) = self.split_off_tail_calls(&reached)?;
        self.declare_variables(&reached, is_shader)?;
        let shared = if is_shader { self.shared_variables(entry, &reached) } else { Vec::new() };
        self.overlay_blocks(&shared);
        for outline in reached.iter().filter(|outline| called.contains(&outline.id)) {
            if !self.built.functions.contains_key(&outline.id) {
                self.callable(outline)?;
            }
        }

        self.begin_function(entry.name.clone(), &[], &[]);
        self.create_privates(&reached)?;
        self.zero_shared(&shared)?;
        let mut arguments = if is_shader { Vec::new() } else { self.kernel_arguments(&chain[0])? };
        for (index, outline) in chain.iter().enumerate() {
            let tail_call = outline.calls.last().copied().filter(|_| index + 1 < chain.len());
            arguments = self.function_body(outline, arguments, tail_call)?;
        }
        let function = self.finish_function();
        self.fill_globals()?;
        let mut signature = std::mem::take(&mut self.interface.signature);
        if is_shader && self.interface.sees_subgroup {
            signature.required_subgroup_size.get_or_insert(self.options.subgroup_size);
        }
        self.module.kernels.push(Kernel { signature, function });
        Ok(())
    }

    /// Front ends wrap a kernel's body in functions that only pass their parameters on. That chain is written as
    /// one function, which keeps what is known about the pointers. Gives it, and the functions that are called.
    fn split_off_tail_calls(&self, reached: &[Rc<Outline>]) -> Result<(Vec<Rc<Outline>>, FxHashSet<Id>)> {
        let (mut chain, mut called) = (Vec::new(), FxHashSet::default());
        let mut wanted = reached.last().map(|entry| entry.id);
        for outline in reached.iter().rev() {
            let mut callees = outline
                .calls
                .iter()
                .map(|&at| Ok(self.binary.inst(at)?.arg(0)))
                .collect::<Result<Vec<_>>>()?;
            if wanted == Some(outline.id) {
                chain.push(outline.clone());
                let returns_nothing = |&callee: &Id| {
                    let result = self
                        .binary
                        .definition(callee)
                        .and_then(|function| self.binary.definition(function.ty));
                    result.is_some_and(|ty| ty.op() == Op::TypeVoid)
                };
                wanted = callees.last().copied().filter(|_| outline.ends_in_call).filter(returns_nothing);
                if wanted.is_some() && !called.contains(&outline.id) {
                    callees.pop();
                }
            }
            called.extend(callees);
        }
        Ok((chain, called))
    }

    /// Fills in the signature's sizes, and gives the rules for floats.
    fn execution_modes(&mut self, function: Id, is_shader: bool) -> Result<FloatRules> {
        let mut floats = FloatRules::new(is_shader);
        let mut rounding = None;
        for &at in &self.binary.modes {
            let inst = self.binary.inst(at)?;
            if inst.arg(0) == function {
                self.execution_mode(inst, &mut floats, &mut rounding)
                    .map_err(|error| self.binary.locate(error, at))?;
            }
        }
        floats.mode.rounding = rounding.unwrap_or_default();
        if let Some(id) = self.binary.workgroup_size.filter(|_| is_shader)
            && let (_, Item::Parts(parts)) = self.item(id)?
        {
            let size: Option<Vec<u64>> = parts.iter().map(|&part| self.b.constant(part)).collect();
            self.require_local_size(&size.unwrap_or_default())?;
        }
        let size = self.interface.signature.required_local_size;
        ensure!(size.is_some() || !is_shader, "the shader gives no work-group size");
        let items = size.unwrap_or([1; 3]).into_iter().try_fold(1, u32::checked_mul);
        ensure!(
            items.is_some_and(|items| items > 0),
            "the work-group size {:?} is not possible",
            size.unwrap_or_default()
        );
        Ok(floats)
    }

    fn execution_mode(
        &mut self,
        inst: Inst,
        floats: &mut FloatRules,
        rounding: &mut Option<Rounding>,
    ) -> Result<()> {
        let (operands, first) = (inst.args_from(2), inst.arg(2));
        match Mode::from_u32(inst.arg(1)) {
            Some(Mode::LocalSize) => {
                self.require_local_size(&operands.iter().map(|&size| size.into()).collect::<Vec<_>>())?
            }
            Some(Mode::LocalSizeId) => {
                let size = operands.iter().map(|&id| self.literal(id)).collect::<Result<Vec<_>>>()?;
                self.require_local_size(&size)?;
            }
            Some(Mode::SubgroupSize) => {
                ensure!(
                    first.is_power_of_two() && first <= subgroup::MAX_LANES,
                    "subgroups of {first} lanes are not supported"
                );
                self.interface.signature.required_subgroup_size = Some(first);
            }
            Some(Mode::DenormFlushToZero) if matches!(first, 16 | 32 | 64) => {
                floats.mode.flushed_sizes |= first
            }
            Some(Mode::SignedZeroInfNanPreserve) => *floats.flags_mut(first) |= Flags::KEEP_SPECIALS,
            Some(Mode::FPFastMathDefault) => {
                let bits = self.types[self.types.get(first)?].size.saturating_mul(8);
                *floats.flags_mut(bits) = fast_math_flags(self.literal(inst.arg(3))? as u32);
            }
            // A width with no mode of its own may round either way.
            Some(mode @ (Mode::RoundingModeRTE | Mode::RoundingModeRTZ)) => {
                let asked =
                    if mode == Mode::RoundingModeRTE { Rounding::NearestEven } else { Rounding::TowardZero };
                ensure!(
                    *rounding.get_or_insert(asked) == asked,
                    "rounding modes that differ by width are not supported"
                );
            }
            // Hints, and what always holds.
            Some(
                Mode::LocalSizeHint
                | Mode::LocalSizeHintId
                | Mode::VecTypeHint
                | Mode::ContractionOff
                | Mode::DenormPreserve
                | Mode::SubgroupUniformControlFlowKHR
                | Mode::MaximallyReconvergesKHR
                | Mode::RequireFullQuadsKHR,
            ) => {}
            _ => bail!("the execution mode {} is not supported", spelled(inst.arg(1), Mode::from_u32)),
        }
        Ok(())
    }

    fn require_local_size(&mut self, size: &[u64]) -> Result<()> {
        let &[x, y, z] = size else { bail!("a work-group size must be three constants") };
        self.interface.signature.required_local_size =
            Some([x, y, z].map(|size| size.try_into().unwrap_or(0)));
        Ok(())
    }
}
