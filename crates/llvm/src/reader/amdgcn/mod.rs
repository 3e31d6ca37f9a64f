//! The `llvm.amdgcn` intrinsics, in terms that any target has.

mod arithmetic;
mod lanes;

use smallvec::smallvec;
use treepie_ir::{Access, Attr, Fence, MemoryScope, Op, Order, Space, SpaceSet, SystemValue, Type, Value};

use super::call::Call;
use super::intrinsic::is;
use super::{Parts, Reader};
use crate::error::Result;

/// Those that only steer LLVM's scheduling and waits.
const IGNORED: [&str; 9] = [
    "iglp.opt",
    "s.dcache.inv",
    "wave.barrier",
    "s.waitcnt",
    "sched.barrier",
    "sched.group.barrier",
    "s.setprio",
    "s.sleep",
    "s.nop",
];

/// The atomics from before `atomicrmw` had them, each with its name there.
const ATOMICS: [(&str, &str); 6] = [
    ("atomic.inc", "uinc_wrap"),
    ("atomic.dec", "udec_wrap"),
    ("ds.fadd", "fadd"),
    ("ds.fmin", "fmin"),
    ("ds.fmax", "fmax"),
    ("global.atomic.fadd", "fadd"),
];

/// The system values in a block of memory: the offset of the first dimension, and the size of each.
type Fields = &'static [(SystemValue, u32, Type)];
const IMPLICIT_ARGUMENTS: Fields = &[
    (SystemValue::GroupCount, 0, Type::B32),
    (SystemValue::EnqueuedLocalSize, 12, Type::B16),
    (SystemValue::GlobalOffset, 40, Type::B64),
    (SystemValue::Dimensions, 64, Type::B16),
];
/// Before version 5 of the code object, which the module's flags give in hundredths.
const OLD_IMPLICIT_ARGUMENTS: Fields = &[(SystemValue::GlobalOffset, 0, Type::B64)];
const FIRST_NEW_VERSION: u32 = 500;
const REMAINDERS_OFFSET: u32 = 18;
const DISPATCH_PACKET: Fields = &[
    (SystemValue::Dimensions, 2, Type::B16),
    (SystemValue::EnqueuedLocalSize, 4, Type::B16),
    (SystemValue::GlobalSize, 12, Type::B32),
];
const BLOCK_BYTES: u32 = 256;

impl<'a> Reader<'a> {
    pub(super) fn amdgcn(&mut self, name: &str, call: &Call<'a>) -> Result<Parts> {
        let dimension = |stem| ["x", "y", "z"].iter().position(|axis| name.strip_prefix(stem) == Some(axis));
        let value = match name {
            _ if IGNORED.contains(&name) => return Ok(Parts::new()),
            _ if let Some(axis) = dimension("workitem.id.") => {
                self.b.system(SystemValue::LocalId, axis as u32)
            }
            _ if let Some(axis) = dimension("workgroup.id.") => {
                self.b.system(SystemValue::GroupId, axis as u32)
            }
            "wavefrontsize" => self.b.system(SystemValue::SubgroupSize, 0),
            "implicitarg.ptr" if self.is_for_old_runtime() => self.launch_block(OLD_IMPLICIT_ARGUMENTS)?,
            "implicitarg.ptr" => self.launch_block(IMPLICIT_ARGUMENTS)?,
            "dispatch.ptr" => self.launch_block(DISPATCH_PACKET)?,
            "s.barrier" => {
                // The fences around it say what is ordered. LLVM's also waits for shared memory on gfx900.
                let fence = Fence {
                    spaces: SpaceSet::SHARED,
                    order: Order::AcquireRelease,
                    scope: MemoryScope::Workgroup,
                };
                self.b.plain(Op::Barrier, Type::VOID, Attr::Fence(fence), &[]);
                return Ok(Parts::new());
            }
            "is.shared" | "is.private" => {
                let space = if name == "is.shared" { Space::Shared } else { Space::Private };
                let address = self.scalars::<1>(call, Type::B64)?;
                self.b.plain(Op::InSpace, Type::BOOL, Attr::Space(space), &address)
            }
            _ if let Some((_, update)) = ATOMICS.iter().find(|(stem, _)| is(name, stem)) => {
                let [pointer, value] = self.arguments(call)?;
                return Ok(self
                    .update(update, pointer, value, (Order::AcquireRelease, MemoryScope::Device))?
                    .parts);
            }
            _ if is(name, "class") => return self.float_class(call),
            _ if let Some(parts) = self.cross_lane(name, call)? => return Ok(parts),
            _ if let Some(value) = self.amdgcn_integer(name, call)? => value,
            _ => return self.amdgcn_float(name, call),
        };
        Ok(smallvec![value])
    }

    fn is_for_old_runtime(&self) -> bool {
        self.metadata().lists("llvm.module.flags").windows(2).any(|pair| {
            pair[0].text.ends_with("_code_object_version")
                && pair[1].text.parse().is_ok_and(|version: u32| version < FIRST_NEW_VERSION)
        })
    }

    /// A private copy of what the runtime would have put into memory.
    fn launch_block(&mut self, fields: Fields) -> Result<Value> {
        let block = self.variable(BLOCK_BYTES, 8)?;
        let b = &mut self.b;
        let (at, access) = (b.address(block), Access::new(Space::Private, 8));
        for &(value, offset, ty) in fields {
            for dimension in 0..value.dimensions() {
                let put = |b: &mut treepie_ir::Builder, offset: u32, ty: Type, number| {
                    let number = b.resize_unsigned(number, ty.bits());
                    b.store(at, number, access.displaced((offset + dimension * ty.bytes()) as i32));
                };
                if value != SystemValue::GroupCount {
                    let number = b.system(value, dimension);
                    put(b, offset, ty, number);
                    continue;
                }
                // Only whole groups count here. What is left over has a field of its own.
                let sizes = [SystemValue::GlobalSize, SystemValue::EnqueuedLocalSize]
                    .map(|size| b.system(size, dimension));
                let [whole, remainder] = [Op::Udiv, Op::Urem].map(|op| b.alu(op, &sizes));
                put(b, offset, ty, whole);
                put(b, REMAINDERS_OFFSET, Type::B16, remainder);
            }
        }
        self.change_space(block, Space::Private, Space::Generic)
    }
}
