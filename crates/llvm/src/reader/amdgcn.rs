//! The `llvm.amdgcn` intrinsics, in terms that any target has.

use std::f64::consts::TAU;

use smallvec::smallvec;
use treepie_builtins::{Builtin, Precision};
use treepie_ir::{
    Access, Attr, Conversion, Fence, Format, MemoryScope, Op, Order, Rounding, Space, SpaceSet,
};
use treepie_ir::{SystemValue, Type, Value};

use super::call::Call;
use super::intrinsic::is;
use super::{Parts, Reader, bits};
use crate::error::Result;

/// Those that only steer LLVM's scheduling and waits.
const IGNORED: [&str; 7] =
    ["wave.barrier", "s.waitcnt", "sched.barrier", "sched.group.barrier", "s.setprio", "s.sleep", "s.nop"];

/// The system values in a block of memory: the offset of the first dimension, and the size of each.
type Fields = &'static [(SystemValue, u32, Type)];
const IMPLICIT_ARGUMENTS: Fields = &[
    (SystemValue::GroupCount, 0, Type::B32),
    (SystemValue::EnqueuedLocalSize, 12, Type::B16),
    (SystemValue::GlobalOffset, 40, Type::B64),
    (SystemValue::Dimensions, 64, Type::B16),
];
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
            _ if is(name, "class") => return self.float_class(call),
            _ if let Some(parts) = self.cross_lane(name, call)? => return Ok(parts),
            _ if let Some(value) = self.amdgcn_integer(name, call)? => value,
            _ => return self.amdgcn_float(name, call),
        };
        Ok(smallvec![value])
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

    fn cross_lane(&mut self, name: &str, call: &Call) -> Result<Option<Parts>> {
        let (value, lane) = match name {
            _ if is(name, "ballot") => {
                let (condition, width) = (self.scalars::<1>(call, Type::BOOL)?, self.int_width(call.result)?);
                let lanes = self.b.plain(Op::Ballot, Type::B64, Attr::None, &condition);
                return Ok(Some(smallvec![bits::truncated(&mut self.b, lanes, width)]));
            }
            _ if is(name, "readfirstlane") => (&self.arguments::<1>(call)?[0], None),
            _ if is(name, "readlane") => {
                let [value, lane] = self.arguments(call)?;
                (value, Some(self.word(lane)?))
            }
            "ds.bpermute" => {
                let [byte, value] = self.arguments(call)?;
                let (byte, size) = (self.word(byte)?, self.b.system(SystemValue::SubgroupSize, 0));
                let (lane, last) = (self.b.alu_imm(Op::Ushr, byte, 2), self.b.alu_imm(Op::Isub, size, 1));
                (value, Some(self.b.and(lane, last)))
            }
            _ => return Ok(None),
        };
        let read = self.each([&value.parts], |b, [x]| match lane {
            Some(lane) => b.plain(Op::Shuffle, b.ty(x), Attr::None, &[x, lane]),
            None => b.plain(Op::ReadFirst, b.ty(x), Attr::None, &[x]),
        });
        read.map(Some)
    }

    fn amdgcn_integer(&mut self, name: &str, call: &Call) -> Result<Option<Value>> {
        Ok(Some(match name.trim_end_matches(".i32") {
            half @ ("mbcnt.lo" | "mbcnt.hi") => {
                let ([lanes, addend], b) = (self.scalars(call, Type::B32)?, &mut self.b);
                let (lane, all) = (b.system(SystemValue::Lane, 0), b.u64(u64::MAX));
                let from_lane = b.shl(all, lane);
                let below = b.not(from_lane);
                let below = b.halves(below)[usize::from(half == "mbcnt.hi")];
                let counted = b.and(lanes, below);
                let count = b.popcount(counted);
                b.iadd(count, addend)
            }
            kind @ ("mul.u24" | "mul.i24") => {
                let (factors, b) = (self.scalars::<2>(call, Type::B32)?, &mut self.b);
                let factors = factors
                    .map(|factor| bits::truncated(b, factor, 24))
                    .map(|low| bits::extended(b, low, 24, kind == "mul.i24"));
                b.alu(Op::Imul, &factors)
            }
            kind @ ("ubfe" | "sbfe") => {
                let ([x, offset, width], b) = (self.scalars(call, Type::B32)?, &mut self.b);
                let down = if kind == "sbfe" { Op::Ishr } else { Op::Ushr };
                let (low, spare, width) =
                    (b.alu(down, &[x, offset]), b.ineg(width), b.alu_imm(Op::And, width, 31));
                let top = b.shl(low, spare);
                let (field, is_empty) = (b.alu(down, &[top, spare]), b.alu_imm(Op::Ieq, width, 0));
                b.select(is_empty, width, field)
            }
            "alignbyte" => {
                let ([high, low, bytes], b) = (self.scalars(call, Type::B32)?, &mut self.b);
                let (both, bytes) = (b.pack(low, high), b.alu_imm(Op::And, bytes, 3));
                let amount = b.alu_imm(Op::Shl, bytes, 3);
                let shifted = b.ushr(both, amount);
                b.low(shifted)
            }
            kind @ ("sdot4" | "udot4") => {
                let (operands, [.., clamp]) =
                    (self.scalars::<3>(call, Type::B32)?, self.arguments::<4>(call)?);
                let (dot, add) =
                    if kind == "sdot4" { (Op::Sdot4, Op::IaddSat) } else { (Op::Udot4, Op::UaddSat) };
                if self.b.constant(self.only(clamp)?) == Some(0) {
                    return Ok(Some(self.b.alu(dot, &operands)));
                }
                let zero = self.b.u32(0);
                let product = self.b.alu(dot, &[operands[0], operands[1], zero]);
                self.b.alu(add, &[product, operands[2]])
            }
            _ => return Ok(None),
        }))
    }

    fn amdgcn_float(&mut self, name: &str, call: &Call) -> Result<Parts> {
        let stem = name.split('.').next().unwrap_or_default();
        let native = match stem {
            "rcp" => Builtin::Recip,
            "rsq" => Builtin::Rsqrt,
            "sqrt" => Builtin::Sqrt,
            "exp2" => Builtin::Exp2,
            "log" => Builtin::Log2,
            "sin" => Builtin::Sin,
            "cos" => Builtin::Cos,
            "ldexp" => Builtin::Ldexp,
            "fract" | "frexp" => {
                let both = self.builtin(
                    if stem == "fract" { Builtin::Fract } else { Builtin::Frexp },
                    Precision::Full,
                    &call.arguments,
                )?;
                if !name.starts_with("frexp.exp") {
                    return Ok(smallvec![both[0]]);
                }
                let width = self.int_width(call.result)?;
                return Ok(smallvec![bits::truncated(&mut self.b, both[both.len() - 1], width)]);
            }
            "fmed3" => {
                let ty = Type::scalar(self.format(call.result)?.bits());
                let ([x, y, z], b) = (self.scalars(call, ty)?, &mut self.b);
                let (low, high) = (b.fmin(x, y), b.fmax(x, y));
                let capped = b.fmin(high, z);
                return Ok(smallvec![b.fmax(low, capped)]);
            }
            _ if name == "cvt.pkrtz" => {
                let narrow =
                    Conversion::new(Format::F32.into(), Format::F16.into()).rounded(Rounding::TowardZero);
                return Ok(self
                    .scalars::<2>(call, Type::B32)?
                    .into_iter()
                    .map(|x| self.b.convert(narrow, x))
                    .collect());
            }
            _ => return self.unsupported(call.name),
        };
        let mut arguments = call.arguments.clone();
        // The hardware takes angles in turns.
        if let (Builtin::Sin | Builtin::Cos, [turns]) = (native, &mut arguments[..]) {
            self.ensure(self.format(turns.ty)? != Format::BF16, "this needs a float of 16, 32 or 64 bits")?;
            turns.parts = self.each([&turns.parts], |b, [x]| {
                let turn = b.float(b.ty(x), TAU);
                b.fmul(x, turn)
            })?;
        }
        self.builtin(native, Precision::Fast, &arguments)
    }
}
