//! Operations across the lanes of a wave.

use treepie_codegen::{Effects, File, Operand};
use treepie_gcn_isa::Op::*;
use treepie_gcn_isa::WAVE;
use treepie_ir::{Attr, Op, Value};

use super::{Selector, Word, Words, float, integer};
use crate::Gcn;
use crate::op::{Kind, state};

impl Selector<'_> {
    pub(super) fn scan(&mut self, inst: Value) -> Option<Words> {
        let Attr::Reduction { op: combine, cluster } = self.function.attr(inst) else { return None };
        let kind = match self.function[inst].op {
            Op::Reduce => Kind::Reduce,
            Op::InclusiveScan => Kind::InclusiveScan,
            _ => Kind::ExclusiveScan,
        };
        let machine = if combine.is_float() {
            float::instructions(combine)?[1]
        } else {
            integer::instructions(combine)?.1
        };
        // An exclusive scan shows its neutral value. The others can use one that keeps a negative zero or a NaN.
        let neutral = match combine {
            Op::Fadd if kind != Kind::ExclusiveScan => (-0f32).to_bits().into(),
            Op::Fmin | Op::Fmax if kind != Kind::ExclusiveScan => f32::NAN.to_bits().into(),
            _ => combine.identity(32)?,
        };
        let cluster = if cluster == 0 { WAVE } else { WAVE.min(cluster as usize) };
        let value = self.registers(&self.words(self.function.args(inst)[0]), File::Lane);
        let result =
            self.add(if kind == Kind::Reduce && cluster == WAVE { File::Uniform } else { File::Lane }, 1);
        let op = Gcn::new(kind, machine)
            .with_immediate(cluster as i32)
            .with_effects(Effects { reads: state::SCC, writes: 0 });
        self.push(op, &[result], &[value, Operand::immediate(neutral)]);
        Some(self.words_of(result))
    }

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
                None => Word::Register(self.in_file(word, File::Uniform)),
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
