//! Copies a value that one instruction wants in two registers, such as a part that stands twice in a vector.

use smallvec::SmallVec;

use crate::{Constraint, Inst, Machine, Operand, Program, Shape, Value};

pub fn isolate_vectors<M: Machine>(program: &mut Program<M>) {
    let Program { blocks, values, .. } = program;
    let is_placed =
        |source: &Operand| source.needs_window() || matches!(source.constraint, Constraint::Tied(_));
    let mut placed: Vec<Value> = Vec::new();
    for block in blocks {
        let mut copies = Vec::new();
        for (position, inst) in block.insts.iter_mut().enumerate() {
            placed.clear();
            // The same vector twice is in one place, also where parts of it had to be copied.
            let mut vectors: SmallVec<[(Operand, Shape); 4]> = SmallVec::new();
            for source in inst.sources.iter_mut().filter(|source| is_placed(source)) {
                let same = |(other, _): &&(Operand, Shape)| {
                    (other.align, other.constraint) == (source.align, Constraint::Any)
                        && source.constraint == Constraint::Any
                        && values.parts(other).eq(values.parts(source))
                };
                if let Some(&(_, isolated)) = vectors.iter().find(same) {
                    source.shape = isolated;
                    continue;
                }
                let (original, first, copies_before) = (*source, placed.len(), copies.len());
                for at in 0..source.len() {
                    let mut part = values.part(source, at);
                    if placed.contains(&part) {
                        let copy = values.add(part.file());
                        copies.push((position, Inst::copy(copy, part, inst.location)));
                        part = copy;
                    }
                    placed.push(part);
                }
                if copies.len() > copies_before {
                    source.shape = values.vector(&placed[first..]).shape;
                }
                vectors.push((original, source.shape));
            }
        }
        insert_before(&mut block.insts, copies);
    }
}

/// Inserts each new instruction before the old one at its position. Positions do not fall.
pub(crate) fn insert_before<M>(insts: &mut Vec<Inst<M>>, new: Vec<(usize, Inst<M>)>) {
    if new.is_empty() {
        return;
    }
    let old = std::mem::replace(insts, Vec::with_capacity(insts.len() + new.len()));
    let mut new = new.into_iter().peekable();
    for (position, inst) in old.into_iter().enumerate() {
        while let Some((_, early)) = new.next_if(|(before, _)| *before <= position) {
            insts.push(early);
        }
        insts.push(inst);
    }
    insts.extend(new.map(|(_, inst)| inst));
}
