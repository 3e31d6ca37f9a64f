//! Operations across the lanes of a wave.

use treepie_codegen::File;
use treepie_gcn_isa::Op::*;
use treepie_gcn_isa::WAVE;
use treepie_ir::{Op, Value};

use super::{Selector, Word, Words};
use crate::Gcn;
use crate::op::Kind;

impl Selector<'_> {
    pub(super) fn subgroup(&mut self, inst: Value) -> Option<Words> {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        let words = self.words(args[0]);
        if op == Op::Ballot {
            return Some(self.scalar_into(
                Gcn::new(Kind::WithExec, s_and_b64),
                File::Uniform,
                &[words.into()],
            ));
        }
        let lane = args.get(1).map(|&lane| self.word(lane));
        let moved = |&word: &Word| {
            let result = match lane {
                _ if !word.is_vector() || !self.divergence.is_divergent(args[0]) => word,
                None => Word::Register(self.in_file(word, File::Uniform, false)),
                Some(Word::Immediate(lane)) => {
                    self.vector_word(v_readlane_b32, &[word, Word::Immediate(lane % WAVE as u32)])
                }
                Some(lane) if !lane.is_vector() => self.vector_word(v_readlane_b32, &[word, lane]),
                Some(lane) => {
                    let (address, result) =
                        (self.binary_immediate(Op::Shl, lane, 2), self.add(File::Lane, 1));
                    let address = self.registers(&[address], File::Lane);
                    self.push(ds_bpermute_b32.into(), &[result], &[address, word.into()]);
                    self.words_of(result)[0]
                }
            };
            self.narrowed(result, self.width(word))
        };
        Some(words.iter().map(moved).collect())
    }
}
