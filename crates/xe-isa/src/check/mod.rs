//! The legality checker and the hazard checker. Both judge decoded bytes, from any compiler.
//!
//! A legality rule is a row in one of the tables of the modules below. The hazard checker follows
//! every path through the code and finds the waits that are missing.

mod control;
mod flow;
mod footprint;
mod hazards;
mod messages;
mod regions;
mod rule;
mod types;
mod workarounds;

use std::fmt;

pub use footprint::dpas_bytes;
pub use rule::Rule;
use rule::{Code, Site};

use crate::{Device, Inst, Kernel, Zebin, decode_all};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strictness {
    /// The rules that both Intel's and Mesa's compilers keep.
    Vendor,
    /// Also the rules that one of them states and the other breaks. Our own code keeps them all.
    Own,
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kernel: String,
    /// The instruction and its offset in the code, unless the rule is about the whole kernel.
    pub at: Option<(u32, Inst)>,
    pub rule: &'static str,
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel {}", self.kernel)?;
        if let Some((offset, inst)) = &self.at {
            write!(f, ", offset {offset:#x}: `{inst}`")?;
        }
        write!(f, ": {} [{}]", self.message, self.rule)
    }
}

/// Every failure of both checkers, kernel by kernel and in the order of the code.
pub fn check(zebin: &Zebin, strictness: Strictness) -> Vec<Finding> {
    zebin.kernels.iter().flat_map(|kernel| check_kernel(kernel, zebin.device, strictness)).collect()
}

pub fn check_kernel(kernel: &Kernel, device: &Device, strictness: Strictness) -> Vec<Finding> {
    match decode_all(&kernel.code) {
        Ok(insts) => {
            let code = Code { kernel, device, insts: &insts, strictness };
            let mut findings = legality(&code);
            findings.extend(hazards::check(&code));
            findings.sort_by_key(|finding| finding.at.map(|(offset, _)| offset));
            findings
        }
        Err(error) => {
            let kernel = kernel.signature.name.clone();
            vec![Finding { kernel, at: None, rule: "encoding", message: error.to_string() }]
        }
    }
}

/// The hazard checker alone, on `insts` in place of the kernel's own code.
pub fn check_hazards(
    kernel: &Kernel,
    insts: &[(u32, Inst)],
    device: &Device,
    strictness: Strictness,
) -> Vec<Finding> {
    hazards::check(&Code { kernel, device, insts, strictness })
}

/// Tables of rules, each with the instructions that it is about.
type Tables = [(fn(&Inst) -> bool, &'static [rule::Row]); 7];
const TABLES: Tables = [
    (|_| true, control::RULES),
    (|inst| inst.opcode.is_alu(), types::RULES),
    (|inst| inst.opcode.is_alu(), regions::RULES),
    (|inst| inst.opcode == crate::Opcode::Dpas, types::DPAS_RULES),
    (|inst| inst.opcode.is_branch(), control::BRANCH_RULES),
    (|inst| matches!(inst.detail, crate::Detail::Send(_)), messages::RULES),
    (|_| true, workarounds::RULES),
];

/// Every rule of both checkers.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    let rows = TABLES.into_iter().flat_map(|(_, rows)| rows).map(|row| &row.rule);
    control::KERNEL_RULES.iter().map(|row| &row.rule).chain(rows).chain(hazards::RULES)
}

fn legality(code: &Code) -> Vec<Finding> {
    let broken =
        control::KERNEL_RULES.iter().filter(|row| code.is_bound_by(&row.rule) && (row.is_broken)(code));
    let mut findings: Vec<_> =
        broken.map(|row| code.finding(None, &row.rule, row.rule.says.into())).collect();
    for (index, (_, inst)) in code.insts.iter().enumerate() {
        let site = Site { code, index, inst };
        for row in TABLES.iter().filter(|(applies, _)| applies(inst)).flat_map(|(_, rows)| *rows) {
            if code.is_bound_by(&row.rule) && (row.is_broken)(&site) {
                findings.push(code.finding(Some(index), &row.rule, row.rule.says.into()));
            }
        }
    }
    findings
}
