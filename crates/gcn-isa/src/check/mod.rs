//! The machine's rules, checked on decoded bytes. The emulator applies the same ones to the path it takes.

mod legality;
mod registers;
mod scoreboard;
mod wait_states;

use std::fmt;

pub use legality::problem;
pub use registers::RegisterSet;
pub use scoreboard::{Scoreboard, Traffic};
pub use wait_states::{Exposure, LONGEST_WAIT, missing_wait_states};

use crate::object::Xnack;
use crate::{CodeObject, Flags, Function, Op, Placed, decode};

/// A place in the code that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub function: String,
    pub offset: usize,
    /// Empty if the rule is not about one instruction.
    pub instruction: String,
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.instruction[..] {
            "" => write!(f, "`{}`: {}", self.function, self.message),
            text => write!(f, "`{}` at {:#x}, `{text}`: {}", self.function, self.offset, self.message),
        }
    }
}

/// A function's instructions and the ways between them.
struct Flow {
    code: Vec<Placed>,
    /// The instruction that each branch goes to, if there is one at its target.
    targets: Vec<Option<usize>>,
    /// The branches that go to each instruction.
    sources: Vec<Vec<usize>>,
}

/// An instruction's index, and what is wrong with it.
type Finding = (usize, String);

/// Where the last instruction goes: a branch, or the `s_setpc_b64` that stands for one which would not reach.
pub fn target_of(code: &[Placed]) -> Option<i64> {
    match code {
        [.., counter, low, high, jump]
            if [counter, low, high, jump].map(|placed| placed.instruction.op) == FAR_JUMP =>
        {
            Some(low.offset as i64 + i64::from(low.instruction.literal()? as i32))
        }
        _ => code.last().and_then(|last| last.instruction.target(last.offset)),
    }
}

const FAR_JUMP: [Op; 4] = [Op::s_getpc_b64, Op::s_add_u32, Op::s_addc_u32, Op::s_setpc_b64];

impl Flow {
    fn new(code: Vec<Placed>) -> Self {
        let find = |target: i64| code.binary_search_by_key(&target, |placed| placed.offset as i64).ok();
        let targets: Vec<_> = (0..code.len()).map(|index| find(target_of(&code[..=index])?)).collect();
        let mut sources = vec![Vec::new(); code.len()];
        for (index, target) in targets.iter().enumerate() {
            target.iter().for_each(|&target| sources[target].push(index));
        }
        Self { code, targets, sources }
    }

    fn falls_through(&self, index: usize) -> bool {
        !self.code[index].instruction.op.has(Flags::ENDS_BLOCK)
    }

    fn predecessors(&self, index: usize) -> impl Iterator<Item = usize> {
        let above = index.checked_sub(1).filter(|&above| self.falls_through(above));
        self.sources[index].iter().copied().chain(above)
    }
}

/// Every violation of the legality and hazard rules, over all paths.
pub fn check(object: &CodeObject) -> Vec<Violation> {
    object.functions.iter().flat_map(|function| check_function(object, function)).collect()
}

fn check_function(object: &CodeObject, function: &Function) -> Vec<Violation> {
    let general = |message| Violation {
        function: function.name.clone(),
        offset: 0,
        instruction: String::new(),
        message,
    };
    // Another function lies outside this one, wherever the loader puts it.
    let mut code = function.code.clone();
    for relocation in &function.relocations {
        relocation.apply(&mut code, 0, if relocation.symbol == function.name { 0 } else { 1 << 30 });
    }
    let flow = match decode(&code) {
        Ok(code) => Flow::new(code),
        Err(error) => return vec![general(error.message)],
    };
    let mut findings = legality::check(object.chip, function.kernel.as_ref(), &flow);
    findings.extend(scoreboard::check(&flow, function.kernel.is_none()));
    findings.extend(wait_states::check(&flow));
    if object.xnack != Xnack::Off {
        findings.extend(wait_states::check_clauses(&flow));
    }
    findings.sort();
    let placed = findings.into_iter().map(|(index, message)| {
        let Placed { offset, instruction, .. } = flow.code[index];
        Violation { offset, instruction: instruction.to_string(), ..general(message) }
    });
    let about_kernel = function.kernel.iter().flat_map(|kernel| legality::check_kernel(object.chip, kernel));
    about_kernel.map(general).chain(placed).collect()
}
