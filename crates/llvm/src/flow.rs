//! The ways between a function's blocks, as far as it takes to tell right text from wrong.

use treepie_structure::Block;

/// The rank of a block that nothing leads to.
const UNREACHED: u32 = u32::MAX;

#[derive(Default)]
pub struct Flow {
    /// In ascending order, each once.
    predecessors: Vec<Vec<Block>>,
    /// Each block's place in postorder, so a dominator ranks higher.
    ranks: Vec<u32>,
    /// Each block's immediate dominator.
    parents: Vec<Option<Block>>,
}

impl Flow {
    /// By the method of Cooper, Harvey and Kennedy.
    pub fn new(successors: &[Vec<Block>]) -> Self {
        let count = successors.len();
        let mut flow = Self {
            predecessors: vec![Vec::new(); count],
            ranks: vec![UNREACHED; count],
            parents: vec![None; count],
        };
        for (targets, block) in successors.iter().zip(0..) {
            targets.iter().for_each(|&target| flow.predecessors[target as usize].push(block));
        }
        flow.predecessors.iter_mut().for_each(Vec::dedup);
        let order = postorder(successors);
        order.iter().zip(0..).for_each(|(&block, rank)| flow.ranks[block] = rank);

        flow.parents[0] = Some(0);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in order.iter().rev().skip(1) {
                let known =
                    flow.predecessors[block].iter().filter(|&&from| flow.parents[from as usize].is_some());
                let parent = known.copied().reduce(|a, b| flow.common_dominator(a, b));
                has_changed |= std::mem::replace(&mut flow.parents[block], parent) != parent;
            }
        }
        flow
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let lower = if self.ranks[a as usize] < self.ranks[b as usize] { &mut a } else { &mut b };
            *lower = self.parents[*lower as usize].unwrap_or(0);
        }
        a
    }

    /// Both must be reachable.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.common_dominator(above, below) == above
    }

    pub fn are_predecessors(&self, block: Block, mut sources: Vec<Block>) -> bool {
        sources.sort_unstable();
        sources.dedup();
        sources == self.predecessors[block as usize]
    }
}

fn postorder(successors: &[Vec<Block>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut stack = vec![(0, successors[0].iter())];
    while let Some((block, rest)) = stack.last_mut() {
        match rest.map(|&next| next as usize).find(|&next| !std::mem::replace(&mut is_seen[next], true)) {
            Some(next) => stack.push((next, successors[next].iter())),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order
}
