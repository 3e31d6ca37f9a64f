//! Instructions in which the lanes of a subgroup work together.

use smallvec::smallvec;
use spirv::{BuiltIn, GroupOperation, Op::*, Scope};
use treepie_ir::{self as ir, Attr, Flags, Type, Value};

use super::pointer::Index;
use super::{Parts, Pointer, Reader};
use crate::binary::{Id, Inst};
use crate::error::{Result, bail, ensure};
use crate::types::Ty;

/// A ballot is 64 bits wide.
pub(super) const MAX_LANES: u32 = 64;
const QUAD: u64 = 4;

/// The ALU opcode that a reduction or scan combines with.
fn combiner(op: spirv::Op) -> Option<ir::Op> {
    Some(match op {
        GroupNonUniformIAdd | GroupIAdd => ir::Op::Iadd,
        GroupNonUniformFAdd | GroupFAdd => ir::Op::Fadd,
        GroupNonUniformIMul | GroupIMulKHR => ir::Op::Imul,
        GroupNonUniformFMul | GroupFMulKHR => ir::Op::Fmul,
        GroupNonUniformSMin | GroupSMin => ir::Op::Imin,
        GroupNonUniformUMin | GroupUMin => ir::Op::Umin,
        GroupNonUniformFMin | GroupFMin => ir::Op::Fmin,
        GroupNonUniformSMax | GroupSMax => ir::Op::Imax,
        GroupNonUniformUMax | GroupUMax => ir::Op::Umax,
        GroupNonUniformFMax | GroupFMax => ir::Op::Fmax,
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd | GroupBitwiseAndKHR | GroupLogicalAndKHR => {
            ir::Op::And
        }
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr | GroupBitwiseOrKHR | GroupLogicalOrKHR => {
            ir::Op::Or
        }
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor | GroupBitwiseXorKHR | GroupLogicalXorKHR => {
            ir::Op::Xor
        }
        _ => return None,
    })
}

fn collective_op(operation: u32) -> Result<ir::Op> {
    Ok(match GroupOperation::from_u32(operation) {
        Some(GroupOperation::Reduce | GroupOperation::ClusteredReduce) => ir::Op::Reduce,
        Some(GroupOperation::InclusiveScan) => ir::Op::InclusiveScan,
        Some(GroupOperation::ExclusiveScan) => ir::Op::ExclusiveScan,
        _ => bail!("group operation {operation} is not supported"),
    })
}

impl Reader<'_> {
    /// Whether an execution scope is the subgroup, and not the work-group.
    pub(super) fn is_subgroup(&mut self, scope: Id) -> Result<bool> {
        match Scope::from_u32(self.literal(scope)? as u32) {
            Some(Scope::Subgroup) => Ok(true),
            Some(Scope::Workgroup) => Ok(false),
            _ => bail!("only a subgroup or a work-group can work together"),
        }
    }

    /// Any group or subgroup instruction with a result. All that is left over is not supported.
    pub(super) fn collective(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        self.interface.sees_subgroup = true;
        let has_scope = inst
            .opcode
            .operands
            .first()
            .is_some_and(|first| first.kind == rspirv::grammar::OperandKind::IdScope);
        let by_subgroup = !has_scope || self.is_subgroup(inst.arg(0))?;
        let inst = Inst { operands: inst.args_from(has_scope.into()), ..inst };
        if let Some(op) = combiner(inst.op()) {
            return self.combine(inst, op, by_subgroup);
        }
        let value = match inst.op() {
            GroupBroadcast if !by_subgroup => return self.workgroup_broadcast(inst),
            GroupAll | GroupAny if !by_subgroup => {
                let (condition, op) = (
                    self.condition(inst.arg(0))?,
                    if inst.op() == GroupAll { ir::Op::And } else { ir::Op::Or },
                );
                self.workgroup_combine(ir::Op::Reduce, op, condition)
            }
            _ if !by_subgroup => bail!("this instruction is not supported for a whole work-group"),
            GroupNonUniformElect => {
                let lane = self.lane();
                let first = self.read_first(lane);
                self.b.ieq(lane, first)
            }
            GroupNonUniformAll | GroupAll | SubgroupAllKHR => {
                self.condition(inst.arg(0)).map(|condition| self.all(condition))?
            }
            GroupNonUniformAny | GroupAny | SubgroupAnyKHR => {
                let ballot = self.condition(inst.arg(0)).map(|condition| self.ballot(condition))?;
                self.b.alu_imm(ir::Op::Ine, ballot, 0)
            }
            GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => {
                let (condition, op) = (
                    self.condition(inst.arg(0))?,
                    if inst.op() == GroupNonUniformQuadAllKHR { ir::Op::And } else { ir::Op::Or },
                );
                self.across_lanes(ir::Op::Reduce, op, QUAD as u32, condition)
            }
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => self.all_equal(inst.arg(0))?,
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => {
                return Ok(self.parts(inst.arg(0))?.into_iter().map(|part| self.read_first(part)).collect());
            }
            GroupNonUniformBallot | SubgroupBallotKHR => {
                let ballot = self.condition(inst.arg(0)).map(|condition| self.ballot(condition))?;
                return Ok(self.ballot_words(ballot));
            }
            GroupNonUniformInverseBallot
            | GroupNonUniformBallotBitExtract
            | GroupNonUniformBallotBitCount
            | GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB => self.ballot_query(inst, ty)?,
            SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => return self.shuffle_pair(inst),
            SubgroupBlockReadINTEL => return self.block_read(inst, ty),
            _ => {
                let (lane, parts) = (self.source_lane(inst)?, self.parts(inst.arg(0))?);
                return Ok(parts.into_iter().map(|part| self.read_lane(part, lane)).collect());
            }
        };
        Ok(smallvec![value])
    }

    fn combine(&mut self, inst: Inst, op: ir::Op, by_subgroup: bool) -> Result<Parts> {
        let kind = collective_op(inst.arg(0))?;
        let cluster = if inst.arg(0) == GroupOperation::ClusteredReduce as u32 {
            self.cluster(inst.arg(2))?
        } else {
            0
        };
        let parts = if op.is_float() { self.reals(inst.arg(1))? } else { self.parts(inst.arg(1))? };
        let combined = |part| {
            self.check_alu(op, &[part, part])?;
            Ok(if by_subgroup {
                self.across_lanes(kind, op, cluster, part)
            } else {
                self.workgroup_combine(kind, op, part)
            })
        };
        parts.into_iter().map(combined).collect()
    }

    fn cluster(&mut self, size: Id) -> Result<u32> {
        let size = self.literal(size)?;
        ensure!(size.is_power_of_two(), "a cluster of {size} lanes is not possible");
        Ok(size.min(MAX_LANES.into()) as u32)
    }

    /// A reduction or scan. A cluster of 0 is the whole subgroup.
    pub(super) fn across_lanes(&mut self, kind: ir::Op, op: ir::Op, cluster: u32, value: Value) -> Value {
        let is_whole =
            cluster == MAX_LANES || (!self.binary.physical && cluster >= self.options.subgroup_size);
        match cluster {
            1 => value,
            _ => self.b.plain(
                kind,
                self.b.ty(value),
                Attr::Reduction { op, cluster: if is_whole { 0 } else { cluster } },
                &[value],
            ),
        }
    }

    fn ballot(&mut self, condition: Value) -> Value {
        self.b.plain(ir::Op::Ballot, Type::B64, Attr::None, &[condition])
    }

    fn all(&mut self, condition: Value) -> Value {
        let fails = self.b.not(condition);
        let failing = self.ballot(fails);
        self.b.alu_imm(ir::Op::Ieq, failing, 0)
    }

    fn all_equal(&mut self, id: Id) -> Result<Value> {
        let (ty, parts) = self.operand(id)?;
        let is_float = matches!(self.types[ty].scalar, Some(crate::types::Scalar::Float(_)));
        let (parts, op, flags) = if is_float {
            (self.reals(id)?, ir::Op::Feq, Flags::STRICT)
        } else {
            (parts, ir::Op::Ieq, Flags::empty())
        };
        let equal = parts.into_iter().fold(self.b.bool(true), |equal, part| {
            let first = self.read_first(part);
            let same = self.b.flagged(op, flags, &[part, first]);
            self.b.and(equal, same)
        });
        Ok(self.all(equal))
    }

    fn read_first(&mut self, value: Value) -> Value {
        self.b.plain(ir::Op::ReadFirst, self.b.ty(value), Attr::None, &[value])
    }

    pub(super) fn read_lane(&mut self, value: Value, lane: Value) -> Value {
        self.b.plain(ir::Op::Shuffle, self.b.ty(value), Attr::None, &[value, lane])
    }

    /// A mask of lanes as the four words that SPIR-V keeps it in.
    pub(super) fn ballot_words(&mut self, mask: Value) -> Parts {
        let ([low, high], zero) = (self.b.halves(mask), self.b.u32(0));
        smallvec![low, high, zero, zero]
    }

    fn ballot_query(&mut self, inst: Inst, ty: Ty) -> Result<Value> {
        let counts = inst.op() == GroupNonUniformBallotBitCount;
        let words = self.parts(inst.arg(counts.into()))?;
        let Some(&[low, high]) = words.first_chunk() else { bail!("a ballot has four words") };
        self.check_alu(ir::Op::Pack, &[low, high])?;
        let ballot = self.b.pack(low, high);
        if matches!(inst.op(), GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract) {
            let lane =
                if inst.op() == GroupNonUniformInverseBallot { self.lane() } else { self.word(inst.arg(1))? };
            let lowered = self.b.ushr(ballot, lane);
            let lowered = self.b.low(lowered);
            let bit = self.b.alu_imm(ir::Op::And, lowered, 1);
            return Ok(self.b.alu_imm(ir::Op::Ine, bit, 0));
        }
        let counted = match counts.then(|| collective_op(inst.arg(0))).transpose()? {
            Some(ir::Op::InclusiveScan) => self.lane_mask(BuiltIn::SubgroupLeMask),
            Some(ir::Op::ExclusiveScan) => self.lane_mask(BuiltIn::SubgroupLtMask),
            _ => self.all_lanes(),
        };
        let ballot = self.b.and(ballot, counted);
        let answer = match inst.op() {
            GroupNonUniformBallotBitCount => self.b.popcount(ballot),
            GroupNonUniformBallotFindLSB => self.b.ctz(ballot),
            _ => {
                let (last, above) = (self.b.u32(MAX_LANES - 1), self.b.clz(ballot));
                self.b.isub(last, above)
            }
        };
        Ok(self.b.resize_unsigned(answer, self.integer_bits(ty)?))
    }

    /// The lane that a shuffle of any kind reads from.
    fn source_lane(&mut self, inst: Inst) -> Result<Value> {
        let relation = match inst.op() {
            GroupNonUniformBroadcast
            | GroupBroadcast
            | GroupNonUniformShuffle
            | SubgroupReadInvocationKHR
            | SubgroupShuffleINTEL => {
                return self.word(inst.arg(1));
            }
            GroupNonUniformShuffleXor | SubgroupShuffleXorINTEL | GroupNonUniformQuadSwap => ir::Op::Xor,
            GroupNonUniformShuffleUp => ir::Op::Isub,
            GroupNonUniformShuffleDown | GroupNonUniformRotateKHR => ir::Op::Iadd,
            GroupNonUniformQuadBroadcast => ir::Op::Or,
            _ => bail!("this instruction is not supported"),
        };
        let (mut lane, mut operand) = (self.lane(), self.word(inst.arg(1))?);
        match inst.op() {
            // Directions 0, 1 and 2 flip the lowest bit, the next, and both.
            GroupNonUniformQuadSwap => operand = self.b.alu_imm(ir::Op::Iadd, operand, 1),
            GroupNonUniformQuadBroadcast => lane = self.b.alu_imm(ir::Op::And, lane, !(QUAD - 1)),
            _ => {}
        }
        let source = self.b.alu(relation, &[lane, operand]);
        if inst.op() != GroupNonUniformRotateKHR {
            return Ok(source);
        }
        let size = if inst.operands.len() > 2 {
            self.cluster(inst.arg(2)).map(|size| self.b.u32(size))?
        } else {
            self.subgroup_size()
        };
        let (within, above) = (self.b.alu_imm(ir::Op::Isub, size, 1), self.b.ineg(size));
        let (position, cluster) = (self.b.and(source, within), self.b.and(lane, above));
        Ok(self.b.or(cluster, position))
    }

    /// Intel's shuffles, which read from two values as if their subgroups stood side by side.
    fn shuffle_pair(&mut self, inst: Inst) -> Result<Parts> {
        let (lane, size, delta) = (self.lane(), self.subgroup_size(), self.word(inst.arg(2))?);
        let ahead = if inst.op() == SubgroupShuffleDownINTEL { delta } else { self.b.isub(size, delta) };
        let (source, within) = (self.b.iadd(lane, ahead), self.b.alu_imm(ir::Op::Isub, size, 1));
        let (in_first, source) = (self.b.ult(source, size), self.b.and(source, within));
        let mut read =
            |id| Ok(self.parts(id)?.into_iter().map(|part| self.read_lane(part, source)).collect::<Parts>());
        let (first, second) = (read(inst.arg(0))?, read(inst.arg(1))?);
        self.each(ir::Op::Select, Flags::empty(), &[smallvec![in_first; first.len()], first, second])
    }

    /// The place of one component of a block, in which each component's lanes lie side by side.
    fn block_place(&mut self, pointer: Id, component: u32, ty: Type) -> Result<(Pointer, ir::Access)> {
        ensure!(ty != Type::BOOL, "a block cannot hold booleans");
        let (mut pointer, lane, size) = (self.pointer(pointer)?, self.lane(), self.subgroup_size());
        let before = self.b.alu_imm(ir::Op::Imul, size, component.into());
        let index = self.b.iadd(before, lane);
        self.advance(&mut pointer, index, ty.bytes(), Index::InBounds)?;
        Ok((pointer, self.access_aligned(&pointer, ty.bytes(), false)))
    }

    fn block_read(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let leaves = self.types.leaves(ty)?;
        let read = |(leaf, component)| {
            let (pointer, access) = self.block_place(inst.arg(0), component, leaf)?;
            Ok(self.load_run(&pointer, leaf, access)?[0])
        };
        leaves.into_iter().zip(0..).map(read).collect()
    }

    pub(super) fn block_write(&mut self, inst: Inst) -> Result<()> {
        for (part, component) in self.parts(inst.arg(1))?.into_iter().zip(0..) {
            let (pointer, access) = self.block_place(inst.arg(0), component, self.b.ty(part))?;
            self.store_run(&pointer, &[part], access)?;
        }
        Ok(())
    }
}
