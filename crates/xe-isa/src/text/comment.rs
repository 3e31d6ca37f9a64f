//! The comment after a send, which says in `iga64`'s words what its descriptors mean.

use crate::message::{Access, Message, Operation, Surface};
use crate::{Detail, Inst};

fn describe_access(access: Access) -> String {
    let Access {
        sfid, operation, address_size, data_size, vector, transposed, vnni, surface, offset, ..
    } = access;
    let mut shape = match vector {
        _ if operation.is_quad() => ".xyzw"
            .chars()
            .zip(0..)
            .filter(|&(_, at)| (vector << 1 | 1) >> at & 1 != 0)
            .map(|it| it.0)
            .collect(),
        1 if !transposed || operation.is_block_2d() => String::new(),
        _ => format!("x{vector}"),
    };
    shape.extend(transposed.then_some('t').into_iter().chain(vnni.then_some('v')));
    let surface = match surface {
        Surface::Flat if offset == 0 => String::new(),
        Surface::Flat => ".flat".into(),
        Surface::Bindless(dword) => format!(".bss[a0.{dword}]"),
        Surface::State(dword) => format!(".ss[a0.{dword}]"),
        Surface::Table(index) => format!(".bti[{index}]"),
    };
    let offset = match (operation, offset) {
        (_, 0) => String::new(),
        (Operation::LoadBlock2d | Operation::StoreBlock2d, _) => {
            let [x, y] = access.block_offset();
            format!("[A+({x},{y})]")
        }
        (_, ..0) => format!("[A-0x{:X}]", offset.unsigned_abs()),
        _ => format!("[A+0x{offset:X}]"),
    };
    format!(
        "{operation}.{sfid}.{data_size}{shape}.{address_size}{}{surface}{offset}",
        access.cache_policy().unwrap_or(".?")
    )
}

pub fn describe(message: Message) -> String {
    match message {
        Message::Access(access) => describe_access(access),
        Message::Fence(fence) => format!("fence.{}.{}.{}", fence.sfid, fence.action, fence.scope),
        Message::Barrier => "signal barrier".into(),
        Message::EndOfThread => "end of thread".into(),
    }
}

/// `None` for all but the messages that [`Message`] describes.
pub fn comment(inst: &Inst) -> Option<String> {
    let Detail::Send(send) = inst.detail else { return None };
    let meaning = describe(Message::decode(send).ok()?);
    Some(format!("wr:{}+{}, rd:{}; {meaning}", send.src0_len()?, send.src1_len, send.dst_len()?))
}
