//! What an Xe2 instruction does, in one line.

use treepie_xe_isa::message::{Access, Message, Operation};
use treepie_xe_isa::{Condition, Detail, Inst, MathFunction, Opcode, PredicateMode, SyncFunction, Type};

use crate::model::Class;

pub fn meaning(inst: &Inst) -> String {
    let mut text = match inst.detail {
        Detail::Send(send) => match Message::decode(send) {
            Ok(Message::Access(access)) => memory(inst, access),
            Ok(Message::Fence(_)) => "Orders earlier accesses to memory before later ones".into(),
            Ok(Message::Barrier) => "Tells the work-group that this thread has reached the barrier".into(),
            Ok(Message::EndOfThread) => "Ends the thread".into(),
            Err(what) => format!("Sends a message to another unit: {what}"),
        },
        Detail::Sync(function) => wait(function).into(),
        Detail::Math(function) => format!("{} ({})", math(function), operands(inst)),
        _ if inst.opcode.is_alu() || inst.opcode == Opcode::Dpas => {
            format!("{} ({})", action(inst), operands(inst))
        }
        _ => action(inst),
    };
    if inst.saturate {
        text += ", clamped";
    }
    if inst.writes_flag() && !matches!(inst.opcode, Opcode::Cmp | Opcode::Cmpn) {
        text += ", and sets a flag by the result";
    }
    if let Some(predicate) = inst.predicate.filter(|_| inst.opcode != Opcode::Sel) {
        let state = if predicate.invert { "clear" } else { "set" };
        text += &match predicate.mode {
            PredicateMode::Lane if inst.exec_size == 1 => format!(", if {} is {state}", inst.flag),
            PredicateMode::Lane => format!(", where {} is {state}", inst.flag),
            PredicateMode::Any => format!(", if \"any lane of {}\" is {state}", inst.flag),
            PredicateMode::All => format!(", if \"all lanes of {}\" is {state}", inst.flag),
        };
    }
    text
}

fn type_name(ty: Type) -> String {
    match ty {
        Type::BF | Type::BF8 | Type::HF8 | Type::TF32 => ty.to_string(),
        _ if ty.is_float() => format!("f{}", 8 * ty.bytes()),
        _ => format!("{}{}", if ty.is_signed() { 'i' } else { 'u' }, 8 * ty.bytes()),
    }
}

fn lanes(inst: &Inst) -> String {
    let (first, count) = (inst.channel_offset, inst.exec_size);
    match first {
        _ if count == 1 => "once for the thread".into(),
        _ if inst.no_mask => format!("{count} lanes, active or not"),
        0 => format!("{count} lanes"),
        _ => format!("lanes {first} to {}", first + count - 1),
    }
}

fn operands(inst: &Inst) -> String {
    let source = inst.src[usize::from(inst.opcode == Opcode::Dpas)];
    let from = if source.is_immediate() && inst.opcode == Opcode::Mov { inst.dst.ty } else { source.ty };
    let is_same = from == inst.dst.ty
        || inst.dst.place.is_null()
        || from.bytes() == inst.dst.ty.bytes() && !from.is_float() && !inst.dst.ty.is_float();
    let result = if is_same { String::new() } else { format!(" to {}", type_name(inst.dst.ty)) };
    format!("{}{result}, {}", type_name(from), lanes(inst))
}

fn memory(inst: &Inst, access: Access) -> String {
    let space = match super::xe::class(inst) {
        Class::SharedMemory => "shared memory",
        Class::PrivateMemory => "the thread's scratch memory",
        _ => "global memory",
    };
    let bytes = access.components() * access.data_size.memory_bytes();
    let amount = match access.operation {
        operation if operation.is_block_2d() => "a two-dimensional block".into(),
        _ if access.transposed || inst.exec_size == 1 => format!("{bytes} bytes for the whole thread"),
        _ => format!("{bytes} bytes for each of {} lanes", inst.exec_size),
    };
    let change = match access.operation {
        operation if operation.is_store() => return format!("Stores {amount} to {space}"),
        operation if operation.is_load() && inst.dst.place.is_null() => {
            return format!("Prefetches {amount} from {space}");
        }
        operation if operation.is_load() => return format!("Loads {amount} from {space}"),
        Operation::AtomicLoad => "reads",
        Operation::AtomicStore => "exchanges",
        Operation::AtomicInc => "increments",
        Operation::AtomicDec => "decrements",
        Operation::AtomicAdd | Operation::AtomicFAdd => "adds to",
        Operation::AtomicSub | Operation::AtomicFSub => "subtracts from",
        Operation::AtomicSMin | Operation::AtomicUMin | Operation::AtomicFMin => "keeps the minimum in",
        Operation::AtomicSMax | Operation::AtomicUMax | Operation::AtomicFMax => "keeps the maximum in",
        Operation::AtomicCas | Operation::AtomicFCas => "compares and swaps",
        _ => "changes bits of",
    };
    format!("Atomically {change} {amount} in {space}")
}

fn wait(function: SyncFunction) -> &'static str {
    match function {
        SyncFunction::Nop => "Does nothing but the wait that its braces name, if any",
        SyncFunction::AllRead => "Waits until the chosen messages have read their sources",
        SyncFunction::AllWrite => "Waits until the chosen messages have delivered their results",
        SyncFunction::Flush => "Flushes the instruction pipeline",
        SyncFunction::Fence => "Waits for a fence to complete",
        SyncFunction::Barrier => "Waits until the whole work-group has reached the barrier",
        SyncFunction::Host => "Waits for the host",
    }
}

fn math(function: MathFunction) -> &'static str {
    match function {
        MathFunction::Inv => "Approximates 1 / x",
        MathFunction::Log => "Approximates the base-2 logarithm",
        MathFunction::Exp => "Approximates 2 to the power of x",
        MathFunction::Sqrt => "Approximates the square root",
        MathFunction::Rsqrt => "Approximates 1 over the square root",
        MathFunction::Sin => "Approximates the sine",
        MathFunction::Cos => "Approximates the cosine",
        MathFunction::Invm => "Starts an exact division",
        MathFunction::Rsqrtm => "Starts an exact square root",
    }
}

fn relation(condition: Option<Condition>) -> &'static str {
    match condition {
        Some(Condition::Eq) => "equal to",
        Some(Condition::Ne) => "not equal to",
        Some(Condition::Gt) => "greater than",
        Some(Condition::Ge) => "at least",
        Some(Condition::Lt) => "less than",
        Some(Condition::Le) => "at most",
        Some(Condition::Overflow | Condition::Unordered) | None => "not comparable with",
    }
}

fn action(inst: &Inst) -> String {
    use Opcode::*;
    let is_backward = matches!(inst.detail, Detail::Branch(branch) if branch.control);
    let fixed = match inst.opcode {
        Cmp | Cmpn => {
            return format!(
                "Sets {} where the first source is {} the second",
                inst.flag,
                relation(inst.condition)
            );
        }
        Csel => {
            return format!(
                "Takes the first source where the third is {} zero, else the second",
                relation(inst.condition)
            );
        }
        Sel => match inst.condition {
            Some(Condition::Lt | Condition::Le) => "Takes the minimum",
            Some(_) => "Takes the maximum",
            None => return format!("Picks one of two sources by {}", inst.flag),
        },
        Mov if inst.src[0].is_immediate() => "Sets a register to a constant",
        Mov if super::xe::class(inst) == Class::Convert => "Converts",
        Mov => "Copies",
        Movi => "Gathers elements of a register by index",
        Goto if is_backward => "Repeats the loop",
        Goto => "Sends lanes ahead to wait at the second label",
        Join => "Wakes the lanes that are parked here",
        Jmpi => "Jumps with the whole thread",
        Brd | Brc => "Branches",
        If => "Enters the first arm of an if",
        Else => "Switches to the lanes of the second arm",
        Endif => "Wakes the lanes of both arms",
        While => "Repeats the loop",
        Break => "Leaves the loop",
        Cont => "Skips to the loop's next trip",
        Halt => "Parks lanes until the end",
        Call | Calla => "Calls a function",
        Ret => "Returns from a function",
        Add => "Adds",
        Add3 => "Adds three numbers",
        Addc => "Adds, with the carry going to the accumulator",
        Subb => "Subtracts, with the borrow going to the accumulator",
        Mul => "Multiplies",
        Mad => "Multiplies the last two sources and adds the first",
        Madm => "Multiplies and adds, as a step of exact division or square root",
        Mac => "Multiplies and adds the accumulator",
        Mach => "Finishes a 32-bit product and gives its high half",
        Macl => "Finishes a 32-bit product and gives its low half",
        Avg => "Averages, rounding up",
        Dp4a => "Adds the dot product of four pairs of bytes",
        Dpas => "Multiplies two matrix tiles and adds a third, on the matrix unit",
        Frc => "Takes the fraction",
        Rndu => "Rounds up",
        Rndd => "Rounds down",
        Rnde => "Rounds to the nearest even",
        Rndz => "Rounds toward zero",
        Srnd => "Narrows with stochastic rounding",
        Lzd => "Counts the leading zero bits",
        Fbh => "Finds the first significant bit from the top",
        Fbl => "Finds the lowest set bit",
        Cbit => "Counts the set bits",
        Not => "Inverts the bits",
        And => "Bitwise and",
        Or => "Bitwise or",
        Xor => "Bitwise exclusive or",
        Bfn => "Computes the bitwise function of three sources that its name spells",
        Shl => "Shifts left",
        Shr => "Shifts right, filling with zeros",
        Asr => "Shifts right, keeping the sign",
        Rol => "Rotates left",
        Ror => "Rotates right",
        Bfrev => "Reverses the bits",
        Bfe => "Extracts a bit field",
        Bfi1 => "Makes the mask of a bit field",
        Bfi2 => "Inserts a bit field under a mask",
        Illegal => "Is no instruction",
        Nop | Sync | Send | Sendc | Math => "Does nothing",
    };
    fixed.into()
}
