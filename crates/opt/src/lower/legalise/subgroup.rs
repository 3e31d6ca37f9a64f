//! Subgroup operations in terms of `ballot`, and of `shuffle` and `read_first` on 32 bits.

use treepie_ir::{Attr, Builder, Op, SystemValue, Type, Value, Values, mask};

use super::{halves, narrow};
use crate::Target;

pub fn rewrite(b: &mut Builder, target: &Target, op: Op, attr: Attr, args: &[Value]) -> Option<Value> {
    let Attr::Reduction { op: combine, cluster } = attr else { return Some(move_between_lanes(b, op, args)) };
    let (value, ty) = (args[0], b.ty(args[0]));
    let size = target.subgroup_size.unwrap_or(target.max_subgroup_size);
    let lanes = Lanes::new(b, size, if cluster == 0 { size } else { cluster.min(size) });
    if ty == Type::BOOL {
        return count_votes(b, &lanes, op, combine, value);
    }
    // The identity of a signed minimum or maximum would not survive narrowing.
    let narrows = op != Op::ExclusiveScan || !matches!(combine, Op::Imin | Op::Imax);
    if ty.bits() < 32 && !combine.is_float() && narrows && (target.native)(op, 32) {
        let wide = narrow::widen(b, combine, value);
        let result = b.plain(op, Type::B32, attr, &[wide]);
        return Some(b.resize_unsigned(result, ty.bits()));
    }
    let yes = b.bool(true);
    let active = lanes.vote(b, yes);
    let below = lanes.below(b, active, false);
    let previous = lanes.highest_or_own(b, below);
    let scanned = scan(b, &lanes, combine, value, previous);
    Some(match op {
        Op::InclusiveScan => scanned,
        Op::ExclusiveScan => {
            let (earlier, is_first) = (shuffle(b, scanned, previous), b.ieq(previous, lanes.own));
            let identity = b.int(ty, combine.identity(ty.bits())?);
            b.select(is_first, identity, earlier)
        }
        _ => {
            let last = highest(b, active);
            shuffle(b, scanned, last)
        }
    })
}

fn shuffle(b: &mut Builder, value: Value, lane: Value) -> Value {
    move_between_lanes(b, Op::Shuffle, &[value, lane])
}

fn move_between_lanes(b: &mut Builder, op: Op, args: &[Value]) -> Value {
    let moved = |b: &mut Builder, word: Value| {
        let args: Values = [word].into_iter().chain(args.get(1).copied()).collect();
        b.plain(op, Type::B32, Attr::None, &args)
    };
    let bits = b.ty(args[0]).bits();
    if bits == 64 {
        let [low, high] = halves(b, args[0]).map(|half| moved(b, half));
        return b.pack(low, high);
    }
    let word = if bits == 32 { args[0] } else { narrow::widen(b, Op::Mov, args[0]) };
    let word = moved(b, word);
    if bits == 1 { b.alu_imm(Op::Ine, word, 0) } else { b.resize_unsigned(word, bits) }
}

/// Sets of the lanes in this lane's cluster, as masks of 32 or 64 bits.
struct Lanes {
    own: Value,
    cluster: u32,
    cluster_mask: Value,
}

impl Lanes {
    fn new(b: &mut Builder, size: u32, cluster: u32) -> Self {
        let own = b.system(SystemValue::Lane, 0);
        let ty = Type::scalar(size.max(32));
        let first = b.alu_imm(Op::And, own, u64::from((size - 1) & !(cluster - 1)));
        let lowest_cluster = b.int(ty, if cluster == size { u64::MAX } else { mask(cluster) });
        Self { own, cluster, cluster_mask: b.shl(lowest_cluster, first) }
    }

    /// The active lanes where `condition` holds.
    fn vote(&self, b: &mut Builder, condition: Value) -> Value {
        let votes = b.plain(Op::Ballot, Type::B64, Attr::None, &[condition]);
        let votes = b.resize_unsigned(votes, b.ty(self.cluster_mask).bits());
        b.and(votes, self.cluster_mask)
    }

    fn below(&self, b: &mut Builder, set: Value, inclusive: bool) -> Value {
        let ones = b.int(b.ty(set), u64::MAX << u32::from(inclusive));
        let above = b.shl(ones, self.own);
        let below = b.not(above);
        b.and(set, below)
    }

    fn highest_or_own(&self, b: &mut Builder, set: Value) -> Value {
        let (is_empty, highest) = (b.alu_imm(Op::Ieq, set, 0), highest(b, set));
        b.select(is_empty, self.own, highest)
    }
}

fn highest(b: &mut Builder, set: Value) -> Value {
    let (top, zeros) = (b.u32(b.ty(set).bits() - 1), b.clz(set));
    b.isub(top, zeros)
}

fn count_votes(b: &mut Builder, lanes: &Lanes, op: Op, combine: Op, value: Value) -> Option<Value> {
    let counted = if combine == Op::And { b.not(value) } else { value };
    let votes = lanes.vote(b, counted);
    let votes = if op == Op::Reduce { votes } else { lanes.below(b, votes, op == Op::InclusiveScan) };
    Some(match combine {
        Op::And => b.alu_imm(Op::Ieq, votes, 0),
        Op::Or => b.alu_imm(Op::Ine, votes, 0),
        Op::Xor => {
            let count = b.popcount(votes);
            let parity = b.alu_imm(Op::And, count, 1);
            b.alu_imm(Op::Ine, parity, 0)
        }
        _ => return None,
    })
}

/// An inclusive scan that reads only active lanes. Each lane has combined the values after its `previous` one,
/// and doubles that stretch at each step. A lane that has reached the start points at itself.
fn scan(b: &mut Builder, lanes: &Lanes, combine: Op, mut value: Value, mut previous: Value) -> Value {
    for _ in 0..lanes.cluster.ilog2() {
        let (earlier, further) = (shuffle(b, value, previous), shuffle(b, previous, previous));
        let (is_done, combined) = (b.ieq(previous, lanes.own), b.alu(combine, &[earlier, value]));
        value = b.select(is_done, value, combined);
        let reaches_start = b.ieq(further, previous);
        previous = b.select(reaches_start, lanes.own, further);
    }
    value
}
