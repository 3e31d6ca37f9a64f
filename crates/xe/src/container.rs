//! Describes compiled kernels, and their module's data, as a zebin.

use treepie_codegen::{Op, Program};
use treepie_ir::{Segments, Space};
use treepie_launch::Signature;
use treepie_opt::Lowered;
use treepie_xe_isa::zebin::{Data, DataKind, ExecutionEnv, Relocation, RelocationKind, Section, Symbol};
use treepie_xe_isa::{Device, Kernel, Sfid, Zebin};

use crate::Xe;
use crate::emit::Assembled;
use crate::op::Kind;
use crate::partition::Partition;
use crate::payload::{INLINE_BYTES, Payload};

/// The runtime puts shared-memory arguments after the kernel's own shared memory.
const SHARED_ARGUMENTS_FOLLOW: u32 = 1;
const STRINGS: &str = "treepie.strings";

pub(crate) fn kernel(
    signature: &Signature,
    lowered: &Lowered,
    payload: Payload,
    partition: &Partition,
    program: &Program<Xe>,
    assembled: Assembled,
) -> Kernel {
    let has = |wanted: fn(Kind) -> bool| {
        program.insts().any(|inst| matches!(inst.op, Op::Machine(op) if wanted(op.kind)))
    };
    let env = ExecutionEnv {
        grf_count: partition.grf_count,
        simd_size: partition.lanes,
        inline_data_payload_size: INLINE_BYTES,
        offset_to_skip_per_thread_data_load: assembled.second_entry,
        barrier_count: has(|kind| kind == Kind::Barrier).into(),
        slm_size: lowered.shared_bytes,
        slm_alloc_mode: SHARED_ARGUMENTS_FOLLOW,
        spill_size: partition.spill_bytes(),
        private_size: partition.private_bytes,
        has_global_atomics: has(
            |kind| matches!(kind, Kind::Access(a) if a.sfid == Sfid::Ugm && a.operation.is_atomic()),
        ),
        has_dpas: has(|kind| matches!(kind, Kind::Dpas(_))),
        ..ExecutionEnv::default()
    };
    Kernel {
        signature: signature.clone(),
        code: assembled.bytes,
        env,
        payload: payload.arguments,
        local_id_dimensions: payload.local_id_dimensions,
        scratch_size: partition.scratch_bytes(),
        lines: assembled.lines,
        ..Kernel::default()
    }
}

/// A zebin of kernels that were compiled with `segments`.
pub fn pack(device: &'static Device, segments: &Segments, kernels: Vec<Kernel>) -> Zebin {
    let symbol = |space| if space == Space::Constant { "treepie.constants" } else { "treepie.globals" };
    let mut zebin = Zebin { kernels, ..Zebin::new(device) };
    let both = [
        (Space::Constant, DataKind::Const, &segments.constant),
        (Space::Global, DataKind::Global, &segments.global),
    ];
    // The runtime follows the addresses of `printf`'s strings on the host, and has a section for them there.
    let mut strings = Vec::new();
    for (space, kind, segment) in both {
        let relocation = |pointer: &treepie_ir::Relocation| {
            let (symbol, addend) = match segments.constant.bytes.get(pointer.addend as usize..) {
                Some(text) if pointer.to_host_text => {
                    let start = strings.len() as i64;
                    strings.extend(text.iter().take_while(|&&byte| byte != 0).chain(&[0]));
                    (STRINGS, start)
                }
                _ => (symbol(pointer.target), pointer.addend),
            };
            Relocation {
                offset: pointer.offset.into(),
                kind: RelocationKind::Address,
                symbol: symbol.into(),
                addend,
            }
        };
        let relocations = segment.relocations.iter().map(relocation).collect();
        add_data(&mut zebin, symbol(space), Data { kind, bytes: segment.bytes.clone(), relocations });
    }
    add_data(&mut zebin, STRINGS, Data { kind: DataKind::Strings, bytes: strings, relocations: Vec::new() });
    zebin
}

/// Adds a section and a symbol for its start, unless it is empty.
fn add_data(zebin: &mut Zebin, name: &str, data: Data) {
    if !data.bytes.is_empty() {
        let (section, size) = (Section::Data(data.kind), data.bytes.len() as u64);
        zebin.symbols.push(Symbol { name: name.into(), section, offset: 0, size, global: false });
        zebin.data.push(data);
    }
}
