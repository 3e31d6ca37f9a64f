//! The software scoreboard: tells each instruction what it must wait for.
//!
//! Results of the in-order pipes are waited for by distance ([`pipes`]), and messages by token ([`tokens`]).
//! Distances do not cross a branch target, whose first instruction waits for every pipe. Tokens are followed over
//! all the thread's paths, and a loop is annotated again until its header has seen what the back edge brings.

mod footprint;
mod pipes;
mod tokens;

use treepie_xe_isa::{Detail, Distance, Inst, Opcode, Pipe, Reg, Swsb, SyncFunction, Token, TokenMode, Type};

use crate::emit::{Code, Item};
use crate::partition::Partition;
use footprint::Footprint;
use pipes::Pipes;
use tokens::Pending;

pub fn annotate(code: &mut Code, partition: &Partition) {
    let items = &mut code.items;
    // What may be pending at each branch target.
    let mut entries: Vec<Option<Box<Pending>>> = vec![None; items.len()];
    for &target in items.iter().flat_map(|item| item.targets.iter().flatten()) {
        entries[target] = Some(Box::default());
    }
    // A message keeps the token that it gets when it is first seen.
    let mut own_token = vec![None; items.len()];
    let mut turns = (0..partition.tokens).cycle();

    // Intel's compiler lets the float pipe drain before this one, to work round the hardware.
    let first_address_write = items.iter().position(|item| item.inst.dst.place.reg() == Some(Reg::Address));

    let mut pending = Pending::default();
    let mut pipes = Pipes::new(partition);
    let mut follows_mode_change = false;
    let mut at = 0;
    while let Some(item) = items.get_mut(at) {
        let is_target = entries[at].as_deref().map(|entry| pending.merge(entry)).is_some();
        let footprint = Footprint::of(item);
        let drains =
            is_target || footprint.changes_mode || follows_mode_change || first_address_write == Some(at);
        let distance = pipes.wait(&item.inst, &footprint, drains);
        follows_mode_change = footprint.changes_mode;
        if item.inst.opcode.is_out_of_order() && own_token[at].is_none() {
            // Taking the token of a message whose result it needs saves an instruction that only waits.
            let awaited = pending.writers_of(&footprint);
            own_token[at] = if awaited == 0 { turns.next() } else { Some(awaited.trailing_zeros() as u8) };
        }
        let (reads, writes) = pending.wait(&footprint, own_token[at]);
        place_waits(item, distance, own_token[at], reads, writes);

        let mut next = at + 1;
        for &target in item.targets.iter().flatten() {
            let grew = entries[target].as_mut().is_some_and(|entry| entry.merge(&pending));
            if grew && target <= at {
                next = target;
            }
        }
        if next <= at {
            // The way into the loop is among what its header has to expect.
            pending = Pending::default();
        } else if let Some(entry) = entries.get_mut(next).and_then(Option::as_mut) {
            if item.inst.opcode != Opcode::Jmpi || item.inst.predicate.is_some() {
                entry.merge(&pending);
            }
            pending = Pending::default();
        }
        at = next;
    }
}

/// Puts as much as fits on the instruction itself, and the rest before it. `reads` and `writes` are the tokens whose
/// holders must have read their sources, and written their results.
fn place_waits(item: &mut Item, distance: Option<Distance>, own_token: Option<u8>, reads: u32, writes: u32) {
    let inst = &mut item.inst;
    let mut swsb =
        Swsb { distance, token: own_token.map(|id| Token { id, mode: TokenMode::Take }), ..Swsb::NONE };
    (item.waits, item.waits_first) = ([None; 2], Swsb::NONE);
    // Beside its token, `dpas` has no room to name a pipe.
    if matches!(inst.detail, Detail::Dpas(_)) {
        item.waits_first.distance = swsb.distance.take();
    }
    let kinds =
        [(writes, TokenMode::Dst, SyncFunction::AllWrite), (reads, TokenMode::Src, SyncFunction::AllRead)];
    for (at, (mask, mode, function)) in kinds.into_iter().enumerate().filter(|(_, (mask, ..))| *mask != 0) {
        let token = Some(Token { id: mask.trailing_zeros() as u8, mode });
        if mask.is_power_of_two() && swsb.token.is_none() && encodable(Swsb { token, ..swsb }, inst).is_some()
        {
            swsb.token = token;
        } else if mask.is_power_of_two() && item.waits_first == Swsb::NONE {
            item.waits_first.token = token;
        } else {
            item.waits[at] = Some((function, mask));
        }
    }
    inst.swsb = encodable(swsb, inst).expect("any distance goes with taking a token");
}

/// `swsb`, or something that waits at least as long, in a form that the instruction has room for.
fn encodable(swsb: Swsb, inst: &Inst) -> Option<Swsb> {
    let Some(Distance { pipe, count }) = swsb.distance.filter(|_| swsb.token.is_some()) else {
        return Some(swsb);
    };
    // Vendors disagree on the pipe that qword sources imply.
    let implies =
        |ty: Type| ty.bytes() < 8 && pipe == if ty.is_float() { Pipe::Float } else { Pipe::Integer };
    let is_implied = inst.opcode.is_alu()
        && inst.opcode != Opcode::Math
        && inst.sources().iter().all(|src| implies(src.ty));
    let spellings = [Some(pipe), is_implied.then_some(Pipe::Inferred), Some(Pipe::All)];
    spellings
        .into_iter()
        .flatten()
        .map(|pipe| swsb.with_distance(pipe, count))
        .find(|swsb| swsb.fits(inst.opcode))
}
