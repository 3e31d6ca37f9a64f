//! Gives shared and private variables their addresses, and spells out what is left of generic pointers.

use rustc_hash::FxHashMap;
use treepie_ir::{Access, Attr, Builder, Op, Space, SystemValue, Type, Value, Values};

use crate::Error;
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    let mut addresses: FxHashMap<Attr, u32> = FxHashMap::default();
    let (mut shared, mut private, mut has_generic) = (0, 0, false);
    for inst in unit.live_insts() {
        let attr = unit.attr(inst);
        has_generic |= matches!(attr, Attr::Space(_)) || is_generic_access(unit, inst);
        let (used, size, align) = match attr {
            Attr::Global(id) if context.module[id].space == Space::Shared => {
                (&mut shared, context.module[id].size, context.module[id].align)
            }
            Attr::Variable(id) if context.signature.is_some() => {
                (&mut private, unit.variables[id.index()].size, unit.variables[id.index()].align)
            }
            _ => continue,
        };
        if let std::collections::hash_map::Entry::Vacant(entry) = addresses.entry(attr) {
            let too_large =
                || Error::Unsupported(format!("the variables of `{}` take more than 4 GiB", unit.name));
            entry.insert(allocate(used, size, align).ok_or_else(too_large)?);
        }
    }
    context.reserved.set([shared, private]);
    let are_own = context.signature.is_some();
    let tags = Tags { are_own, has_private: private > 0 || !are_own };
    Ok((has_generic || !addresses.is_empty()).then(|| {
        Rewriter::lowering(unit).replace(|r, inst| match unit.attr(inst) {
            attr @ (Attr::Global(_) | Attr::Variable(_)) => addresses.get(&attr).map(|&at| r.b.u32(at)),
            Attr::Space(space) => {
                let address = r.arg(inst, 0);
                Some(match unit[inst].op {
                    Op::ToGeneric => to_generic(&mut r.b, tags, address, space),
                    Op::FromGeneric => from_generic(&mut r.b, address, space),
                    _ => in_space(&mut r.b, tags, address, space),
                })
            }
            _ => is_generic_access(unit, inst).then(|| branch_on_tag(r, tags, inst)),
        })
    }))
}

/// Variables of a word or more start on a word, so that their bytes can be accessed together.
fn allocate(used: &mut u32, size: u32, align: u32) -> Option<u32> {
    let start = used.checked_next_multiple_of(align.max(if size >= 4 { 4 } else { 1 }))?;
    *used = start.checked_add(size)?;
    Some(start)
}

fn is_generic_access(unit: &Unit, inst: Value) -> bool {
    unit.access(inst).is_some_and(|access| access.space == Space::Generic)
}

/// A kernel keeps its generic pointers to itself. A plain function shares them with another compiler's code.
#[derive(Clone, Copy)]
struct Tags {
    are_own: bool,
    /// Whether there is any private memory to point to.
    has_private: bool,
}

impl Tags {
    fn of(self, b: &mut Builder, space: Space) -> Option<Value> {
        let (own, asked) = (
            space.generic_tag()?,
            if space == Space::Shared { SystemValue::SharedTag } else { SystemValue::PrivateTag },
        );
        Some(if self.are_own { b.u32(own) } else { b.system(asked, 0) })
    }
}

fn to_generic(b: &mut Builder, tags: Tags, address: Value, space: Space) -> Value {
    let Some(tag) = tags.of(b, space) else { return address };
    let is_null = b.alu_imm(Op::Ieq, address, space.null());
    let zero = b.u32(0);
    let [low, high] = [address, tag].map(|half| b.select(is_null, zero, half));
    b.pack(low, high)
}

fn from_generic(b: &mut Builder, address: Value, space: Space) -> Value {
    if space.generic_tag().is_none() {
        return address;
    }
    let (low, high) = (b.low(address), b.high(address));
    let is_null = b.alu_imm(Op::Ieq, high, 0);
    let null = b.int(Type::B32, space.null());
    b.select(is_null, null, low)
}

fn in_space(b: &mut Builder, tags: Tags, address: Value, space: Space) -> Value {
    if let Some(tag) = tags.of(b, space) {
        let high = b.high(address);
        return b.ieq(high, tag);
    }
    let [shared, private] = [Space::Shared, Space::Private].map(|space| in_space(b, tags, address, space));
    let tagged = b.or(shared, private);
    b.not(tagged)
}

/// Makes the access once for each space, under a test of the pointer's tag.
fn branch_on_tag(r: &mut Rewriter, tags: Tags, inst: Value) -> Value {
    let (old, attr, args) = (r.from[inst], r.from.attr(inst), r.args(inst));
    let displacement = r.from.access(inst).map_or(0, |access| access.displacement);
    let b = &mut r.b;
    let offset = b.resize_unsigned(args[1], 64);
    let pointer = b.iadd(args[0], offset);
    let pointer = b.alu_imm(Op::Iadd, pointer, i64::from(displacement) as u64);
    let access_in = |b: &mut Builder, space: Space| -> Values {
        let moved = |access| Access { space, displacement: 0, ..access };
        let attr = match attr {
            Attr::Atomic(op, access) => Attr::Atomic(op, moved(access)),
            Attr::Access(access) => Attr::Access(moved(access)),
            other => other,
        };
        let mut args = args.clone();
        (args[0], args[1]) = (b.resize_unsigned(pointer, space.address_type().bits()), b.u32(0));
        let result = b.inst(old.op, old.flags, old.ty, attr, &args);
        (0..old.ty.components()).map(|at| b.extract(result, at)).collect()
    };
    let tagged: &[Space] = if tags.has_private { &[Space::Shared, Space::Private] } else { &[Space::Shared] };
    let mut labels = Vec::new();
    for &space in tagged {
        let is_there = in_space(b, tags, pointer, space);
        let label = b.begin_if(is_there);
        let results = access_in(b, space);
        b.break_to(label, &results);
        b.begin_else();
        labels.push(label);
    }
    let mut results = access_in(b, Space::Global);
    while let Some(label) = labels.pop() {
        b.break_to(label, &results);
        results = b.end();
    }
    if results.is_empty() { pointer } else { b.vec(&results) }
}
