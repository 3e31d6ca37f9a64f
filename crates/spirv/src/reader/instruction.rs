//! Sends each instruction to the code that translates it.

use smallvec::smallvec;
use spirv::Op::*;
use treepie_ir::{self as ir, Location};

use super::chain::is_access_chain;
use super::{Parts, Reader};
use crate::binary::Inst;
use crate::error::{Result, bail};
use crate::grammar::microscaling;
use crate::imports::Import;
use crate::types::Ty;

impl<'a> Reader<'a> {
    /// Translates anything in a block but its terminator.
    pub(super) fn instruction(&mut self, inst: Inst<'a>) -> Result<()> {
        if !inst.opcode.has_type {
            return self.statement(inst);
        }
        if matches!(inst.op(), ExtInst | ExtInstWithForwardRefsKHR) && self.debug_information(inst) {
            return Ok(());
        }
        let ty = self.types.get(inst.ty)?;
        let pointer = match inst.op() {
            Variable | UntypedVariableKHR => self.private_variable(inst)?,
            op if is_access_chain(op) => self.access_chain(inst, ty)?,
            GenericCastToPtrExplicit => self.checked_cast(inst, ty)?,
            ConvertUToPtr => {
                let integer = self.integer(inst.arg(0))?;
                self.pointer_from_integer(ty, integer)?
            }
            CopyObject | CopyLogical | ExpectKHR | PtrCastToGeneric | GenericCastToPtr => {
                let (_, item) = self.item(inst.arg(0))?;
                return self.define_item(inst.id, ty, item);
            }
            Bitcast => {
                let item = self.bitcast(inst, ty)?;
                return self.define_item(inst.id, ty, item);
            }
            _ => {
                let parts = self.expression(inst, ty)?;
                return self.define(inst.id, ty, &parts);
            }
        };
        self.define_pointer(inst.id, pointer)
    }

    /// An instruction without a result.
    fn statement(&mut self, inst: Inst) -> Result<()> {
        match inst.op() {
            Store => {
                let (pointer, manner) = (self.pointer(inst.arg(0))?, self.manner(&mut inst.args_from(2))?);
                self.store_id(pointer, inst.arg(1), manner)?;
            }
            Line => self.set_line(inst.arg(0), inst.arg(1), inst.arg(2)),
            NoLine => self.b.location = Location::default(),
            Nop | LoopMerge | SelectionMerge | LifetimeStart | LifetimeStop | LoopControlINTEL
            | AssumeTrueKHR | UntypedPrefetchKHR => {}
            CopyMemory | CopyMemorySized => self.copy_memory(inst)?,
            AtomicStore | AtomicFlagClear => self.atomic_store(inst)?,
            ControlBarrier => self.control_barrier(inst)?,
            MemoryBarrier => self.memory_barrier(inst)?,
            GroupWaitEvents => treepie_builtins::group::barrier(&mut self.b),
            SubgroupBlockWriteINTEL => self.block_write(inst)?,
            CooperativeMatrixStoreKHR => self.store_matrix(inst)?,
            _ => bail!("this instruction is not supported"),
        }
        Ok(())
    }

    /// The leaves of an instruction's result, which the caller holds to `ty`.
    fn expression(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        match inst.op() {
            Load => {
                let (pointer, manner) = (self.pointer(inst.arg(0))?, self.manner(&mut inst.args_from(1))?);
                self.load(pointer, ty, manner)
            }
            Phi => self.phi(inst, ty),
            FunctionCall => match Import::of(self.binary, inst.arg(0)) {
                Some(Import::Atomic(op)) => self.imported_atomic(op, inst, ty),
                Some(Import::MatrixProduct(factors)) => self.imported_product(factors, inst, ty),
                None => self.call(inst),
            },
            ExtInst => self.extended(inst, ty),
            Undef => self.undefined(ty),

            IAdd => self.wrapping(inst, ir::Op::Iadd),
            ISub => self.wrapping(inst, ir::Op::Isub),
            IMul => self.wrapping(inst, ir::Op::Imul),
            SNegate => self.wrapping(inst, ir::Op::Ineg),
            ShiftLeftLogical => self.wrapping(inst, ir::Op::Shl),
            ShiftRightLogical => self.integer_op(inst, ir::Op::Ushr),
            ShiftRightArithmetic => self.integer_op(inst, ir::Op::Ishr),
            UDiv => self.integer_op(inst, ir::Op::Udiv),
            SDiv => self.integer_op(inst, ir::Op::Idiv),
            UMod => self.integer_op(inst, ir::Op::Urem),
            SRem => self.integer_op(inst, ir::Op::Irem),
            BitwiseAnd | LogicalAnd => self.integer_op(inst, ir::Op::And),
            BitwiseOr | LogicalOr => self.integer_op(inst, ir::Op::Or),
            BitwiseXor => self.integer_op(inst, ir::Op::Xor),
            Not | LogicalNot => self.integer_op(inst, ir::Op::Not),
            BitReverse => self.integer_op(inst, ir::Op::BitReverse),
            IEqual | LogicalEqual => self.integer_op(inst, ir::Op::Ieq),
            INotEqual | LogicalNotEqual => self.integer_op(inst, ir::Op::Ine),
            SLessThan => self.integer_op(inst, ir::Op::Ilt),
            SGreaterThanEqual => self.integer_op(inst, ir::Op::Ige),
            ULessThan => self.integer_op(inst, ir::Op::Ult),
            UGreaterThanEqual => self.integer_op(inst, ir::Op::Uge),
            SGreaterThan => self.swapped(inst, ir::Op::Ilt),
            SLessThanEqual => self.swapped(inst, ir::Op::Ige),
            UGreaterThan => self.swapped(inst, ir::Op::Ult),
            ULessThanEqual => self.swapped(inst, ir::Op::Uge),
            SMod => self.signed_modulo(inst),
            BitCount => self.bit_count(inst, ty),
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract => self.bit_field(inst),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.extended_arithmetic(inst),
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.integer_dot(inst, ty),
            Any | All => self.any_or_all(inst),

            FAdd | FSub | FMul | FDiv | FNegate | FmaKHR | VectorTimesScalar | MatrixTimesScalar => {
                self.float_op(inst, ty)
            }
            Dot | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix | OuterProduct => {
                self.product(inst, ty)
            }
            FRem | FMod | IsNan | IsInf | IsFinite | IsNormal | SignBitSet => self.core_builtin(inst, ty),
            op if matches!(op, Ordered | Unordered | LessOrGreater)
                || (FOrdEqual..=FUnordGreaterThanEqual).contains(&op) =>
            {
                self.float_comparison(inst)
            }

            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert
            | SatConvertSToU | SatConvertUToS | ConvertFToBF16INTEL | ConvertBF16ToFINTEL => {
                self.conversion(inst, ty)
            }
            QuantizeToF16 => self.quantize(inst),
            Nop if inst.opcode.code == microscaling::OP_BITCAST_EXTRACT => self.bitcast_extract(inst, ty),

            CompositeConstruct => self.construct(inst, ty),
            CompositeConstructReplicateEXT => self.replicate(inst, ty),
            CompositeExtract => self.extract(inst),
            CompositeInsert => self.insert(inst),
            VectorShuffle => self.shuffle(inst),
            VectorExtractDynamic => self.extract_dynamic(inst),
            VectorInsertDynamic => self.insert_dynamic(inst),
            Transpose => self.transpose(inst),
            Select => self.select(inst),

            PtrEqual | PtrNotEqual | PtrDiff => self.compare_pointers(inst, ty),
            GenericPtrMemSemantics => self.pointer_semantics(inst),
            ArrayLength | UntypedArrayLengthKHR => self.array_length(inst, ty),
            ConvertPtrToU => {
                let pointer = self.pointer(inst.arg(0))?;
                let address = self.wide_address(pointer)?;
                Ok(smallvec![self.b.resize_unsigned(address, self.integer_bits(ty)?)])
            }
            SizeOf => {
                let pointer = self.pointer(inst.arg(0))?;
                Ok(smallvec![self.b.u32(self.types[self.types.pointee(pointer.ty)?].size)])
            }

            op if (AtomicLoad..=AtomicXor).contains(&op) => self.atomic(inst, ty),
            AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT | AtomicFlagTestAndSet => self.atomic(inst, ty),
            GroupAsyncCopy => self.async_copy(inst),

            CooperativeMatrixLoadKHR => self.load_matrix(inst, ty),
            CooperativeMatrixMulAddKHR => self.multiply_add(inst, ty),
            SubgroupMatrixMultiplyAccumulateINTEL => self.subgroup_product(inst, ty),
            CooperativeMatrixLengthKHR => {
                self.interface.sees_subgroup = true;
                Ok(smallvec![self.b.u32(self.types[self.types.get(inst.arg(0))?].leaves)])
            }
            _ => self.collective(inst, ty),
        }
    }
}
