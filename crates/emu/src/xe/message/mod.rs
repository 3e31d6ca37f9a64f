//! Messages to memory: loads, stores and atomics, for each lane or as blocks.

mod atomic;
mod block_2d;
mod gather;
mod lanes;
mod overhang;
mod port;
mod profile;

pub use gather::{gather_list, gathered_registers};
pub use port::{Memories, Scratch};

use std::ops::Range;

use treepie_launch::{Access as Direction, FaultKind};
use treepie_xe_isa::message::{Access, AddressSize, DataSize, Operation, Surface};
use treepie_xe_isa::{Inst, Resources, Send, Sfid};

use super::dispatch::SCRATCH_SURFACE;
use super::registers::{ADDRESS, GRF, Registers, whole_registers};
use super::thread::Thread;
use super::{LANES, Outcome, blame, each_lane, illegal, unmodelled};
use crate::port::Shared;
use gather::{GATHERED, gather};
use port::{Indirect, Port};

const NATIVE_LANES: u8 = 16;

/// A load, store or atomic whose lengths and registers have been checked.
pub struct Transfer {
    inst: Inst,
    /// The lanes that the payloads have room for. Intel's compiler never counts fewer than 16.
    room: u8,
    access: Access,
    target: Target,
    addresses: Range<usize>,
    /// The second payload.
    data: Range<usize>,
    result: Range<usize>,
}

#[derive(Clone, Copy)]
enum Target {
    Global,
    Shared,
    /// The dword of `a0` that must name the thread's scratch surface.
    Scratch(u8),
    Indirect,
}

impl Transfer {
    pub fn new(inst: &Inst, send: Send, access: Access, resources: Resources) -> Outcome<Self> {
        let registers =
            |place, count: Option<u8>| whole_registers(place, count.unwrap_or(0).into(), resources);
        let target = match (access.sfid, access.surface, access.address_size) {
            (Sfid::Slm, Surface::Flat, AddressSize::A32) => Target::Shared,
            (Sfid::Ugm, Surface::Flat, AddressSize::A64) => Target::Global,
            (Sfid::Ugm, Surface::State(dword), AddressSize::A32) => Target::Scratch(dword),
            (Sfid::Ugm, Surface::INDIRECT_DATA, AddressSize::A32) if access.operation.is_load() => {
                Target::Indirect
            }
            _ => return unmodelled("a message with this kind of surface and size of address"),
        };
        let room = inst.exec_size.max(NATIVE_LANES);
        let (addresses, data) = match gather_list(inst) {
            Some((_, length)) => {
                let split = GATHERED + length.min(access.address_len(room) as usize) * GRF;
                (GATHERED..split, split..GATHERED + length * GRF)
            }
            None => (
                registers(inst.src[0].place, send.src0_len())?,
                registers(inst.src[1].place, Some(send.src1_len))?,
            ),
        };
        let mut transfer = Self {
            room,
            inst: *inst,
            access,
            target,
            addresses,
            data,
            result: registers(inst.dst.place, send.dst_len())?,
        };
        if transfer.check_shape().is_err() {
            transfer.room = inst.exec_size;
        }
        transfer.check_shape().map(|()| transfer)
    }

    fn check_shape(&self) -> Outcome {
        let (access, lanes, operation) = (self.access, self.room, self.access.operation);
        let length = |what, bytes: &Range<usize>, needed: u32| match bytes.len() / GRF {
            given if given == needed as usize => Ok(()),
            given => illegal(format!("the message's {what} has {given} registers, and needs {needed}")),
        };
        length("address", &self.addresses, access.address_len(lanes))?;
        if operation.is_block_2d() {
            return if matches!(self.target, Target::Global) {
                Ok(())
            } else {
                illegal("a 2D block must be global")
            };
        }
        length("data", &self.data, access.data_len(lanes) * u32::from(operation.data_operands()))?;
        if !self.result.is_empty() {
            length("result", &self.result, if operation.is_store() { 0 } else { access.data_len(lanes) })?;
        }
        let whole_dwords = matches!(access.data_size, DataSize::D32 | DataSize::D64);
        if matches!(access.data_size, DataSize::D8 | DataSize::D16) {
            unmodelled("a message whose bytes or words are packed in registers")
        } else if access.transposed && (self.inst.exec_size != 1 || !whole_dwords || operation.is_atomic()) {
            illegal("a transposed message is a load or store of dwords or qwords, with one lane")
        } else if access.components() != 1 && (operation.is_atomic() || !whole_dwords) {
            illegal("a message for atomics, bytes or words has one component")
        } else {
            Ok(())
        }
    }

    pub fn execute(&self, thread: &mut Thread, pc: u32, memories: Memories) -> Outcome {
        let lanes = thread.enabled_for(&self.inst, "the predicate of a message")?;
        // A load with no result is a prefetch, which never faults.
        if lanes == 0 || self.access.operation.is_load() && self.result.is_empty() {
            return Ok(());
        }
        if self.addresses.start == GATHERED {
            gather(&self.inst, thread)?;
        }
        match self.target {
            Target::Global if self.access.operation.is_block_2d() => self.move_block(thread, memories.global),
            Target::Global => {
                let mut port = memories.global;
                port.ahead = memories
                    .strides
                    .note(pc as usize / size_of::<u128>(), thread.registers.get(self.addresses.start, 8));
                self.through(&mut port, thread, lanes)
            }
            Target::Indirect => self.through(&mut Indirect(memories.indirect), thread, lanes),
            Target::Shared => {
                if self.access.operation.is_atomic() && std::mem::take(&mut thread.fenced) {
                    memories.shared.release(thread.number);
                }
                self.through(&mut Shared { memory: memories.shared, subgroup: thread.number }, thread, lanes)
            }
            Target::Scratch(dword) => {
                if thread.registers.dword(ADDRESS + 4 * usize::from(dword)) != SCRATCH_SURFACE >> 4 {
                    return unmodelled("a surface other than the thread's scratch memory");
                }
                let mut scratch = std::mem::take(&mut thread.scratch);
                let outcome = self.through(&mut scratch, thread, lanes);
                thread.scratch = scratch;
                outcome
            }
        }
    }

    fn through<P: Port>(&self, port: &mut P, thread: &mut Thread, lanes: u32) -> Outcome {
        let addresses = self.lane_addresses::<P>(&thread.registers);
        if thread.undefined.is_some() {
            self.check_defined(P::KEEPS_UNDEFINED, thread, lanes)?;
        }
        self.check_alignment::<P>(&addresses, lanes)?;
        if self.access.address_size == AddressSize::A32 && self.access.offset > 0 {
            self.check_sign(&thread.registers, lanes)?;
        }
        let registers = &mut thread.registers;
        let moved = match self.access.transposed {
            _ if self.access.operation.is_atomic() => self.update(port, registers, &addresses, lanes),
            true => self.move_run(port, registers, addresses[0]).map_err(Into::into),
            false => self.move_lanes(port, registers, &addresses, lanes),
        };
        match (moved, port.global()) {
            (Err(stop), Some(memory))
                if self.access.operation.is_load() && matches!(stop.kind, FaultKind::OutOfBounds { .. }) =>
            {
                return self.load_overhanging(memory, thread, &addresses, lanes);
            }
            (moved, _) => moved?,
        }
        if thread.undefined.is_some() {
            self.move_definedness(port, thread, &addresses, lanes);
        }
        Ok(())
    }

    #[inline]
    fn lane_addresses<P: Port>(&self, registers: &Registers) -> [u64; LANES] {
        let (at, offset) = (self.addresses.start, self.access.offset);
        if self.access.address_size == AddressSize::A64 {
            let (qwords, _) = registers.array::<{ 8 * LANES }>(at).as_chunks();
            std::array::from_fn(|lane| u64::from_le_bytes(qwords[lane]).wrapping_add_signed(offset.into()))
        } else {
            let (dwords, _) = registers.array::<{ 4 * LANES }>(at).as_chunks();
            std::array::from_fn(|lane| {
                (u32::from_le_bytes(dwords[lane]).wrapping_add_signed(offset) & P::ADDRESS_BITS).into()
            })
        }
    }

    /// Intel's compiler says that hardware checks the bounds of a 32-bit address before it adds the offset.
    fn check_sign(&self, registers: &Registers, lanes: u32) -> Outcome {
        let (dwords, _) = registers.array::<{ 4 * LANES }>(self.addresses.start).as_chunks();
        match each_lane(lanes).find(|&lane| i32::from_le_bytes(dwords[lane as usize]) < 0) {
            Some(lane) => Err(blame(
                lane,
                FaultKind::Illegal("an address is negative before its offset is added".into()),
            )),
            None => Ok(()),
        }
    }

    fn direction(&self) -> Direction {
        match self.access.operation {
            operation if operation.is_load() => Direction::Read,
            operation if operation.is_store() => Direction::Write,
            _ => Direction::Atomic,
        }
    }

    #[inline]
    fn check_alignment<P: Port>(&self, addresses: &[u64; LANES], lanes: u32) -> Outcome {
        let access = self.access;
        let alignment = access.data_size.memory_bytes();
        // Intel's compiler moves a single value for each lane at any address.
        if access.vector == 1 && !access.transposed && !access.operation.is_atomic() {
            return Ok(());
        }
        let all_bits = addresses[..self.inst.exec_size.into()].iter().fold(0, |bits, address| bits | address);
        if all_bits & u64::from(alignment - 1) == 0 {
            return Ok(());
        }
        each_lane(lanes).try_for_each(|lane| {
            FaultKind::check_alignment(P::SPACE, self.direction(), addresses[lane as usize], alignment)
                .map_err(|kind| blame(lane, kind))
        })
    }

    /// The registers that a load fills or a store empties.
    fn moved(&self) -> usize {
        if self.access.operation.is_load() { self.result.start } else { self.data.start }
    }

    /// The bytes from one component to the next in the registers.
    #[inline]
    fn component_pitch(&self) -> usize {
        match self.access.transposed {
            true => self.access.data_size.register_bytes() as usize,
            false => self.access.component_len(self.room) as usize * GRF,
        }
    }

    /// For each component, its offset from a lane's address and the offset of its first lane in the registers.
    #[inline]
    fn components(&self) -> impl Iterator<Item = (u64, usize)> {
        let (Access { operation, vector, data_size, .. }, pitch) = (self.access, self.component_pitch());
        let count = if operation.is_quad() { 4 } else { vector };
        let present = (0..count).filter(move |index| !operation.is_quad() || vector >> index & 1 != 0);
        present
            .enumerate()
            .map(move |(slot, index)| (u64::from(index) * u64::from(data_size.memory_bytes()), slot * pitch))
    }

    /// Moves all the data between consecutive addresses and consecutive bytes of registers.
    #[inline]
    fn move_run(
        &self,
        port: &mut impl Port,
        registers: &mut Registers,
        address: u64,
    ) -> Result<(), FaultKind> {
        let elements = self.access.components() * u32::from(self.inst.exec_size);
        let bytes =
            &mut registers.0[self.moved()..][..(elements * self.access.data_size.memory_bytes()) as usize];
        if self.access.operation.is_load() { port.read(address, bytes) } else { port.write(address, bytes) }
    }

    /// The element of `lane` in the component of the registers that starts at `component`.
    fn element(&self, component: usize, lane: u32) -> usize {
        component + (lane * self.access.data_size.register_bytes()) as usize
    }

    fn check_defined(&self, keeps_undefined: bool, thread: &Thread, lanes: u32) -> Outcome {
        let address_bytes = self.access.address_size.bytes() as usize;
        let size = self.access.data_size.memory_bytes() as usize;
        let operands = if keeps_undefined && self.access.operation.is_store() {
            0
        } else {
            self.access.operation.data_operands().into()
        };
        for lane in each_lane(lanes) {
            let at = self.addresses.start + lane as usize * address_bytes;
            thread.demand_defined(at..at + address_bytes, lane, "an address")?;
            for operand in 0..operands {
                for (_, component) in self.components() {
                    let at = self
                        .element(self.data.start + operand * self.data.len() / operands + component, lane);
                    thread.demand_defined(at..at + size, lane, "a store")?;
                }
            }
        }
        Ok(())
    }

    fn move_definedness(
        &self,
        port: &mut dyn port::Definedness,
        thread: &mut Thread,
        addresses: &[u64; LANES],
        lanes: u32,
    ) {
        let Some(undefined) = &mut thread.undefined else { return };
        let (size, pitch) =
            (self.access.data_size.memory_bytes() as usize, self.access.data_size.register_bytes());
        for lane in each_lane(lanes) {
            for (offset, component) in self.components() {
                let address = addresses[lane as usize].wrapping_add(offset);
                if !self.result.is_empty() {
                    let at = self.element(self.result.start + component, lane);
                    undefined.set(at, pitch, 0);
                    port.read_undefined(address, &mut undefined.0[at..at + size]);
                }
                if self.access.operation.is_store() || self.access.operation == Operation::AtomicStore {
                    port.write_undefined(
                        address,
                        &undefined.0[self.element(self.data.start + component, lane)..][..size],
                    );
                }
            }
        }
    }
}

/// Checks the payload at `at` of a barrier message in a group of `threads`.
pub fn check_barrier(thread: &Thread, at: usize, threads: u32) -> Outcome {
    let field = at + 8;
    thread.demand_defined(field..field + 4, 0, "a barrier")?;
    let [id, _, producers, consumers] = *thread.registers.array(field);
    if id != 0 {
        unmodelled("a named barrier")
    } else if [producers, consumers] != [threads as u8; 2] {
        illegal(format!("a barrier for {producers} and {consumers} threads in a group of {threads}"))
    } else {
        Ok(())
    }
}
