//! The software scoreboard: tells each instruction what it must wait for.
//!
//! Results of the in-order pipes are waited for by distance ([`pipes`]), and messages by token ([`tokens`]).
//! Distances do not cross a branch target, whose first instruction waits for every pipe. Tokens are followed over
//! all the thread's paths, and a loop is annotated again until its header has seen what the back edge brings.

mod footprint;
mod pipes;
mod tokens;

use rustc_hash::FxHashMap;
use treepie_xe_isa::{Detail, Distance, Inst, Opcode, Pipe, Reg, Swsb, SyncFunction, Token, TokenMode, Type};

use crate::emit::{Code, Item};
use crate::partition::Partition;
use footprint::Footprint;
use pipes::Pipes;
use tokens::Pending;

pub fn annotate(code: &mut Code, partition: &Partition) {
    let items = &mut code.items;
    let footprints: Vec<Footprint> = items.iter().map(Footprint::of).collect();
    let mut is_target = vec![false; items.len()];
    items.iter().flat_map(Item::targets).for_each(|target| is_target[target] = true);
    let token_waits = follow_tokens(items, &footprints, &is_target, partition.tokens);

    // Intel's compiler lets the float pipe drain before this one, to work round the hardware.
    let first_address_write = items.iter().position(|item| item.inst.dst.place.reg() == Some(Reg::Address));
    let mut pipes = Pipes::new(partition);
    let mut follows_mode_change = false;
    for (at, item) in items.iter_mut().enumerate() {
        let changes_mode = item.inst.dst.place.reg() == Some(Reg::Control);
        let drains = is_target[at] || changes_mode || follows_mode_change || first_address_write == Some(at);
        let distance = pipes.wait(&item.inst, &footprints[at], drains);
        follows_mode_change = changes_mode;
        place_waits(item, distance, token_waits[at]);
    }
}

/// The token that an instruction takes, and those whose holders must have read their sources, and written their results.
#[derive(Clone, Copy, Default)]
struct TokenWaits {
    own: Option<u8>,
    reads: u32,
    writes: u32,
}

fn follow_tokens(
    items: &[Item],
    footprints: &[Footprint],
    is_target: &[bool],
    tokens: u8,
) -> Vec<TokenWaits> {
    // What may be pending at the branch targets.
    let mut entries: FxHashMap<usize, Box<Pending>> = FxHashMap::default();
    let mut waits = vec![TokenWaits::default(); items.len()];
    let mut turns = (0..tokens).cycle();
    let mut pending = Pending::default();
    let mut at = 0;
    while let Some(item) = items.get(at) {
        let (footprint, waits) = (&footprints[at], &mut waits[at]);
        if is_target[at] {
            // Lanes arrive at a target by a jump too. A loop's header also keeps what came before the loop.
            let entry = entries.entry(at).or_default();
            entry.merge(&pending);
            pending.clone_from(entry);
        }
        // A message keeps the token that it gets when it is first seen.
        if item.inst.opcode.is_out_of_order() && waits.own.is_none() {
            // Taking the token of a message whose result it needs saves an instruction that only waits.
            let awaited = pending.writers_of(footprint);
            waits.own = if awaited == 0 { turns.next() } else { Some(awaited.trailing_zeros() as u8) };
        }
        (waits.reads, waits.writes) = pending.wait(footprint, waits.own);

        let mut next = at + 1;
        for target in item.targets() {
            if entries.entry(target).or_default().merge(&pending) && target <= at {
                next = target;
            }
        }
        if next <= at || item.inst.opcode == Opcode::Jmpi && item.inst.predicate.is_none() {
            pending = Pending::default();
        }
        at = next;
    }
    waits
}

/// Puts as much as fits on the instruction itself, and the rest before it.
fn place_waits(item: &mut Item, distance: Option<Distance>, TokenWaits { own, reads, writes }: TokenWaits) {
    let inst = &mut item.inst;
    let mut swsb = Swsb { distance, token: own.map(|id| Token { id, mode: TokenMode::Take }), ..Swsb::NONE };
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
