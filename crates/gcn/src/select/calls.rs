//! The parameters and results of a plain function, as LLVM passes them: a word to each vector register from `v0`
//! on, and further parameters on the stack.

use treepie_codegen::{Constraint, File, Inst, Op as Shared, Operand};
use treepie_gcn_isa::Op::load_dword;
use treepie_ir::{Op, Type, Value};

use super::{Selector, Word, Words};
use crate::frame::{ARGUMENT_REGISTERS, RESULT_REGISTERS};
use crate::op::Kind;
use crate::{Error, Gcn};

impl Selector<'_> {
    pub(super) fn receive_parameters(&mut self) -> Result<(), Error> {
        let types = self.function.parameters().map(|parameter| self.function.ty(parameter));
        if types.chain(self.function.results.iter().copied()).any(Type::is_vector) {
            return Err(Error::Unsupported(
                "the parameters and results of a function must be scalars".into(),
            ));
        }
        let mut next = 0;
        for parameter in self.function.parameters() {
            let count = self.bits(parameter).div_ceil(32);
            let mut words: Words =
                (next..next + count).map(|position| self.parameter_word(position)).collect();
            if self.bits(parameter) == 1 {
                let bit = self.binary_immediate(Op::And, words[0], 1);
                words = self.is_not_zero(bit);
            }
            self.results[parameter.index()] = words;
            next += count;
        }
        Ok(())
    }

    fn parameter_word(&mut self, position: u32) -> Word {
        let Some(index) = position.checked_sub(ARGUMENT_REGISTERS) else {
            return self.preload(File::Lane, position, 1)[0];
        };
        let result = self.add(File::Lane, 1);
        self.push(Gcn::new(Kind::StackArgument, load_dword).with_immediate(4 * index as i32), &[result], &[]);
        self.words_of(result)[0]
    }

    pub(super) fn note_return(&mut self, values: &[Value]) {
        let mut words = Vec::new();
        for &value in values {
            let own = if self.bits(value) == 1 {
                Words::from_slice(&[self.zero_or_one(value)])
            } else {
                self.words(value)
            };
            words.extend(own.into_iter().map(|word| Word::Register(self.in_file(word, File::Lane))));
        }
        self.returns.push((self.program.blocks.len() - 1, words));
    }

    /// The results in their registers. If the last block is not the one that returns them, they arrive as phis.
    pub(super) fn gather_results(&mut self) -> Result<Vec<Operand>, Error> {
        let (returns, last) = (std::mem::take(&mut self.returns), self.program.blocks.len() - 1);
        let Some((block, words)) = returns.first() else { return Ok(Vec::new()) };
        if words.len() as u32 > RESULT_REGISTERS {
            return Err(Error::Unsupported(format!("a function returns at most {RESULT_REGISTERS} words")));
        }
        let mut results: Vec<Operand> = words.iter().map(|&word| word.into()).collect();
        for (at, result) in results.iter_mut().enumerate().filter(|_| *block != last) {
            let phi = self.program.values.add(File::Lane);
            for (block, words) in &returns {
                let source = Inst::new(Shared::PhiSrc(phi), &[], &[words[at].into()], self.location);
                self.program.blocks[*block].insts.push(source);
            }
            *result = phi.into();
            self.program.push(Inst::new(Shared::PhiDst, &[*result], &[], self.location));
        }
        Ok(results
            .into_iter()
            .zip(0..)
            .map(|(result, reg)| result.constrained(Constraint::Fixed(reg)))
            .collect())
    }
}
