//! Rules on sends: their payloads, their lengths, and what each memory message can ask for.

use super::Strictness::{Own, Vendor};
use super::rule::{Row, Site, rule};
use crate::message::{Access, AddressSize, DataSize, Message, Operation, Surface};
use crate::{Detail, Generation, Place, Reg, Send, Sfid};

/// A thread's last message comes from this many registers at the top of the file.
const END_OF_THREAD_REGISTERS: u32 = 16;
const MAX_DATA_REGISTERS: u32 = 8;

fn send(it: &Site) -> Send {
    let Detail::Send(send) = it.detail else { unreachable!("these rules are about sends") };
    send
}

pub fn message(it: &Site) -> Option<Message> {
    if let Detail::Send(send) = it.detail { Message::decode(send).ok() } else { None }
}

fn is_access(it: &Site, test: impl Fn(Access) -> bool) -> bool {
    matches!(message(it), Some(Message::Access(access)) if test(access))
}

fn first_register(place: Place) -> Option<u32> {
    place.grf_byte().map(|byte| byte / crate::GRF_BYTES)
}

pub const RULES: &[Row] = &[
    rule(
        Own,
        "unknown-message",
        "the message is a memory access, a fence, a barrier or the end of the thread",
        |it| message(it).is_none(),
    ),
    rule(
        Vendor,
        "payload-registers",
        "a payload or result is in general registers, or null when its length is 0, and there is a first \
         payload",
        |it| {
            let is_wrong = |place: Place, len: Option<u8>| match place.reg() {
                Some(Reg::Grf(_) | Reg::Scalar) => false,
                Some(Reg::Null) => len.is_some_and(|len| len != 0),
                _ => true,
            };
            let send = send(it);
            send.src0_len() == Some(0)
                || is_wrong(it.dst.place, send.dst_len())
                || is_wrong(it.src[0].place, send.src0_len())
                || is_wrong(it.src[1].place, Some(send.src1_len))
        },
    ),
    rule(Own, "payload-overlap", "the two payloads do not overlap", |it| {
        let (Some(first), Some(second)) = (first_register(it.src[0].place), first_register(it.src[1].place))
        else {
            return false;
        };
        first < second + u32::from(send(it).src1_len)
            && second < first + u32::from(send(it).src0_len().unwrap_or(1))
    }),
    rule(
        Vendor,
        "message-lengths",
        "the lengths are those of the addresses, data and result that the message has",
        has_wrong_lengths,
    ),
    rule(Vendor, "message-lanes", "a transposed or 2D block access has one lane", |it| {
        is_access(it, |access| (access.transposed || access.operation.is_block_2d()) && it.exec_size != 1)
    }),
    rule(
        Vendor,
        "message-shape",
        "blocks hold d32 or d64; lanes hold up to 8 of those or one widened byte or word; an atomic has \
         one value",
        |it| {
            is_access(it, |access| {
                let is_wide = matches!(access.data_size, DataSize::D32 | DataSize::D64);
                !match access.operation {
                    Operation::LoadBlock2d => access.data_size <= DataSize::D64,
                    Operation::StoreBlock2d => {
                        access.data_size <= DataSize::D64 && !access.transposed && !access.vnni
                    }
                    Operation::LoadQuad | Operation::StoreQuad => is_wide && access.vector != 0,
                    Operation::Load | Operation::Store if is_wide => access.transposed || access.vector <= 8,
                    operation => {
                        let is_widened = access.data_size == DataSize::D16U32
                            || access.data_size == DataSize::D8U32 && !operation.is_atomic();
                        (is_wide || is_widened) && access.vector == 1 && !access.transposed
                    }
                }
            })
        },
    ),
    rule(
        Vendor,
        "message-address",
        "shared memory is flat, and like a surface takes no 64-bit address; a 2D block is in flat global \
         memory",
        |it| {
            is_access(it, |access| {
                let (is_flat, is_wide) =
                    (access.surface == Surface::Flat, access.address_size == AddressSize::A64);
                if access.sfid == Sfid::Slm { !is_flat || is_wide } else { !is_flat && is_wide }
            })
        },
    ),
    rule(Vendor, "message-offset", "an immediate offset is a multiple of 4", |it| {
        is_access(it, |access| !access.operation.is_block_2d() && access.offset % 4 != 0)
    }),
    rule(
        Vendor,
        "shared-atomic",
        "shared memory has no atomic float addition, and on 64 bits only compare-and-swap",
        |it| {
            is_access(it, |access| {
                let is_lacking = match access.operation {
                    Operation::AtomicCas => false,
                    Operation::AtomicFAdd | Operation::AtomicFSub => true,
                    operation => operation.is_atomic() && access.data_size == DataSize::D64,
                };
                access.sfid == Sfid::Slm && is_lacking
            })
        },
    ),
    rule(Vendor, "message-size", "a load or store moves at most 8 registers, a 2D block aside", |it| {
        is_access(it, |access| {
            !access.operation.is_block_2d() && access.data_len(it.exec_size) > MAX_DATA_REGISTERS
        })
    }),
    rule(
        Vendor,
        "cache-policy",
        "the cache policy is one that the operation has, and the default for shared memory",
        |it| is_access(it, |access| access.cache_policy().is_none()),
    ),
    rule(
        Vendor,
        "end-of-thread",
        "the message that ends the thread has EOT, and an instruction with EOT has no result and no \
         predicate",
        |it| {
            if it.ends_thread() {
                !it.dst.place.is_null() || it.predicate.is_some()
            } else {
                message(it) == Some(Message::EndOfThread)
            }
        },
    ),
    rule(
        Own,
        "end-of-thread-payload",
        "before Xe3, the last message comes from the top 16 registers",
        |it| {
            let lowest = it.code.resources().grf_count - END_OF_THREAD_REGISTERS;
            it.ends_thread()
                && it.code.device.generation == Generation::Xe2
                && first_register(it.src[0].place).is_some_and(|first| first < lowest)
        },
    ),
    rule(Own, "scratch-size", "a kernel that uses scratch memory declares its size", |it| {
        it.code.kernel.scratch_size == 0
            && is_access(it, |access| matches!(access.surface, Surface::State(_)))
    }),
];

fn has_wrong_lengths(it: &Site) -> bool {
    let send = send(it);
    let [dst, src0, src1] =
        [send.dst_len().unwrap_or(0), send.src0_len().unwrap_or(0), send.src1_len].map(u32::from);
    match message(it) {
        // Xe3 can gather both payloads as one, from the registers that `s0` lists.
        _ if it.src[0].place.reg() == Some(Reg::Scalar) => false,
        Some(Message::Access(access)) if access.operation.is_block_2d() => src0 != 1,
        Some(Message::Access(access)) => {
            // Below 16 lanes, Intel's compiler still counts the registers of 16.
            ![it.exec_size, it.exec_size.max(16)].into_iter().any(|lanes| {
                let data = access.data_len(lanes);
                src0 == access.address_len(lanes)
                    && src1 == data * u32::from(access.operation.data_operands())
                    && (dst == 0 || dst == data && !access.operation.is_store())
            })
        }
        Some(Message::Fence(_)) => dst > 1 || src0 != 1 || src1 != 0,
        Some(Message::Barrier | Message::EndOfThread) => [dst, src0, src1] != [0, 1, 0],
        None => false,
    }
}
