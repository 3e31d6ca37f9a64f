//! Which values are live at the ends of each block, each over the graph of its file.

use treepie_ir::limits::LIVE_VALUES;

use crate::{Block, Cfg, Error, Machine, Program, Value, Values};

/// Lists start this long, since growing them would cost more than filling them.
const USUALLY_LIVE: usize = 64;

pub struct Liveness {
    /// Without the block's own phis.
    pub live_in: Vec<Vec<Value>>,
    pub live_out: Vec<Vec<Value>>,
}

impl Liveness {
    /// Walks up from each use to the definition, so the work is the size of the answer. That size is limited,
    /// since the time and memory of every later pass follow it.
    pub fn new<M: Machine>(program: &Program<M>, cfg: &Cfg) -> Result<Self, Error> {
        let values = &program.values;
        let mut defined_in = vec![usize::MAX; values.count()];
        let mut seen_in = defined_in.clone();
        let mut far_uses = Vec::new();
        for (index, block) in program.blocks.iter().enumerate() {
            for inst in &block.insts {
                values.all(&inst.sources).for_each(|value| {
                    if std::mem::replace(&mut seen_in[value.index()], index) != index {
                        far_uses.push((value, index));
                    }
                });
                values
                    .all(&inst.results)
                    .for_each(|value| (defined_in[value.index()], seen_in[value.index()]) = (index, index));
            }
        }
        far_uses.sort_unstable();

        let lists = || program.blocks.iter().map(|_| Vec::with_capacity(USUALLY_LIVE)).collect::<Vec<_>>();
        let (mut live_in, mut live_out) = (lists(), lists());
        let (mut work, mut size) = (Vec::new(), 0_u64);
        for (value, used_in) in far_uses {
            work.push(used_in);
            while let Some(block) = work.pop() {
                if defined_in[value.index()] == block || live_in[block].last() == Some(&value) {
                    continue;
                }
                live_in[block].push(value);
                size += 1;
                for &predecessor in cfg.predecessors(value.file().graph(), block) {
                    if live_out[predecessor].last() != Some(&value) {
                        live_out[predecessor].push(value);
                        work.push(predecessor);
                    }
                }
            }
            LIVE_VALUES.check(size).map_err(Error::Unsupported)?;
        }
        Ok(Self { live_in, live_out })
    }
}

/// Where in the current block each value that it touches dies.
pub(crate) struct Deaths(Vec<usize>);

impl Deaths {
    pub fn new(values: &Values) -> Self {
        Self(vec![0; values.count()])
    }

    pub fn enter<M: Machine>(&mut self, block: &Block<M>, live_out: &[Value], values: &Values) {
        for (position, inst) in block.insts.iter().enumerate() {
            values.all(&inst.sources).for_each(|value| self.0[value.index()] = position);
            values.all(&inst.results).for_each(|value| self.0[value.index()] = position);
        }
        live_out.iter().for_each(|value| self.0[value.index()] = usize::MAX);
    }

    /// Whether a value that is live before the instruction at `position`, or defined by it, is dead after it.
    #[inline]
    pub fn dies_at(&self, value: Value, position: usize) -> bool {
        self.0[value.index()] == position
    }
}
