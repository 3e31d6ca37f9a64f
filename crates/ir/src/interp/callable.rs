//! Runs one function on plain numbers, outside any launch.

use treepie_launch::{Counters, FaultKind, Grid, Memory, Options, SharedMemory};

use super::code::Code;
use super::lanes::MOST_LANES;
use super::machine::{Context, Pause, Subgroup};
use super::program::Loaded;
use crate::{Function, FunctionId, Module};

/// A valid function that reads no kernel argument. Its operands and results are the zero-extended bits of each
/// component in turn.
pub struct Callable {
    code: Code,
    memory: Memory,
    /// The step limit and the disturbance apply.
    pub options: Options,
}

impl Callable {
    /// # Panics
    /// If the module's variables do not fit in memory.
    pub fn new(module: Module, function: FunctionId) -> Self {
        let mut memory = Memory::new();
        let (loaded, _) = Loaded::new(module, &mut memory).expect("the module's variables fit in memory");
        Self { code: loaded.code(function), memory, options: Options::default() }
    }

    /// A function that needs nothing from its module.
    pub fn alone(function: Function) -> Self {
        let mut module = Module::default();
        let id = module.add_function(function);
        Self::new(module, id)
    }

    pub fn call(&self, operands: &[u64]) -> Result<Vec<u64>, FaultKind> {
        self.run(operands, 1)
    }

    /// Calls the function on each row of operands, and gives the rows of results. It is much quicker than
    /// [`Self::call`] on each, since the rows run as the lanes of a subgroup.
    pub fn call_rows(&self, operands: &[u64]) -> Result<Vec<u64>, FaultKind> {
        self.run(operands, operands.len() / self.code.frames[0].parameters.len().max(1))
    }

    fn run(&self, operands: &[u64], rows: usize) -> Result<Vec<u64>, FaultKind> {
        let frame = &self.code.frames[0];
        assert_eq!(operands.len(), rows * frame.parameters.len(), "each parameter has an operand");
        let grid = Grid::new(&[MOST_LANES.into()], &[MOST_LANES]);
        let mut context = Context {
            code: &self.code,
            memory: &self.memory,
            arguments: &[],
            options: self.options,
            grid,
            group: grid.group(0),
            subgroup_size: MOST_LANES,
            printf_buffer: 0,
            shared: SharedMemory::new(self.code.shared_bytes, &self.options),
            counters: Counters::default(),
            owed: None,
        };
        let width = rows.clamp(1, MOST_LANES as usize);
        let mut subgroup = Subgroup::new(&self.code, width as u32);
        let mut operands = operands.iter();
        let mut results = Vec::with_capacity(rows * frame.results.len());
        for first in (0..rows).step_by(width) {
            let lanes = width.min(rows - first);
            subgroup.start(&context, 0, lanes as u32);
            for lane in 0..lanes {
                for (&slot, &bits) in frame.parameters.iter().zip(&mut operands) {
                    subgroup.registers.set(slot, lane, bits);
                }
            }
            context.counters = Counters::default();
            while subgroup.run(&mut context)? != Pause::Finished {}
            if let Some((fault, _)) = context.owed {
                return Err(fault);
            }
            for lane in 0..lanes {
                results.extend(frame.results.iter().map(|&slot| subgroup.registers.get(slot, lane)));
            }
        }
        Ok(results)
    }
}
