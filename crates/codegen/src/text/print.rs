use std::fmt::{self, Display, Formatter};
use std::mem::discriminant;

use super::{PHI_SOURCE, keywords};
use crate::{Constraint, File, Inst, Machine, Op, Operand, Program, Shape, Value};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.file().prefix(), self.index())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl<M: Machine> Display for Op<M> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Machine(op) => Display::fmt(op, f),
            Self::PhiSrc(phi) => write!(f, "{PHI_SOURCE}{phi}"),
            _ => {
                let found =
                    keywords::<M>().into_iter().find(|(_, op)| discriminant(op) == discriminant(self));
                f.write_str(found.ok_or(fmt::Error)?.0)
            }
        }
    }
}

impl<M: Machine> Program<M> {
    /// One instruction as text.
    pub fn show<'a>(&'a self, inst: &'a Inst<M>) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            self.write_operands(f, &inst.results)?;
            write!(f, "{}{}", if inst.results.is_empty() { "" } else { " = " }, inst.op)?;
            f.write_str(if inst.sources.is_empty() { "" } else { " " })?;
            self.write_operands(f, &inst.sources)
        })
    }

    fn write_operands(&self, f: &mut Formatter<'_>, operands: &[Operand]) -> fmt::Result {
        for (at, operand) in operands.iter().enumerate() {
            for (present, text) in [(at > 0, ", "), (operand.negate, "-"), (operand.abs, "+")] {
                f.write_str(if present { text } else { "" })?;
            }
            match operand.shape {
                Shape::Null => f.write_str("_")?,
                Shape::Immediate(bits) => write!(f, "{bits:#x}")?,
                Shape::Run { first, len: 1 } => write!(f, "{first}")?,
                Shape::Run { first, len } => write!(f, "{first}:{len}")?,
                Shape::Gather { .. } => {
                    let parts: Vec<String> =
                        self.values.parts(operand).map(|part| part.to_string()).collect();
                    write!(f, "({})", parts.join(" "))?;
                }
            }
            if operand.align > 1 {
                write!(f, "/{}", operand.align)?;
            }
            match operand.constraint {
                Constraint::Any => {}
                Constraint::Fixed(reg) => write!(f, "={reg}")?,
                Constraint::Tied(result) => write!(f, "^{result}")?,
                Constraint::Early => f.write_str("!")?,
            }
            if let Some(reg) = operand.reg {
                write!(f, "@{reg}")?;
            }
        }
        Ok(())
    }
}

impl<M: Machine> Display for Program<M> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "values {}", self.values.count())?;
        if let Some(lanes) = self.lanes {
            write!(f, " lanes {lanes}")?;
        }
        if let Some(registers) = self.registers {
            f.write_str(" registers")?;
            for bank in File::ALL.into_iter().filter(|&bank| registers[bank] > 0) {
                write!(f, " {}={}", bank.prefix(), registers[bank])?;
            }
        }
        for (index, block) in self.blocks.iter().enumerate() {
            write!(f, "\nblock {index}{}", if block.successors.is_empty() { "" } else { " ->" })?;
            block.successors.iter().try_for_each(|successor| write!(f, " {successor}"))?;
            f.write_str(if block.divergent { " divergent" } else { "" })?;
            block.insts.iter().try_for_each(|inst| write!(f, "\n  {}", self.show(inst)))?;
        }
        writeln!(f)
    }
}
