//! The memories that a subgroup reaches, and one lane's loads, stores and atomics.

use treepie_launch::{self as launch, FaultKind, Memory, SharedMemory};

use super::code::{Place, Slot, UNDEFINED};
use super::lanes::Registers;
use crate::{Op, Order, Space, Type, mask};

const WIDEST_ACCESS: usize = Type::vector(64, Type::MAX_COMPONENTS).bytes() as usize;

/// The space that a generic address points into, and its address there.
fn resolve(generic: u64) -> (Space, u64) {
    let tagged = |space: &Space| space.generic_tag() == Some((generic >> 32) as u32);
    Space::ALL
        .iter()
        .copied()
        .find(tagged)
        .map_or((Space::Global, generic), |space| (space, generic & mask(32)))
}

/// The result of `to_generic`, `from_generic` or `in_space`.
pub(super) fn convert_pointer(op: Op, space: Space, address: u64) -> u64 {
    match (op, space.generic_tag()) {
        (Op::InSpace, tag) => (resolve(address).0.generic_tag() == tag).into(),
        (_, None) => address,
        (Op::ToGeneric, _) if address == space.null() => Space::Generic.null(),
        (Op::ToGeneric, Some(tag)) => u64::from(tag) << 32 | address,
        _ if address == Space::Generic.null() => space.null(),
        _ => address & mask(32),
    }
}

/// Memory as one lane sees it.
pub(super) struct View<'a> {
    pub global: &'a Memory,
    pub shared: &'a mut SharedMemory,
    pub private: &'a mut [u8],
    pub registers: &'a mut Registers,
    pub subgroup: u32,
    pub lane: usize,
    /// Set by a load that ends a little past its buffer.
    pub overhang: Option<FaultKind>,
}

type Target = (launch::Space, u64);

impl Place {
    /// Where an access goes. The alignment that it claims is checked, since back ends rely on it.
    pub fn target(
        &self,
        registers: &Registers,
        lane: usize,
        kind: launch::Access,
    ) -> Result<Target, FaultKind> {
        let [base, offset] = [self.base, self.offset].map(|slot| registers.get(slot, lane));
        let sum = base.wrapping_add(offset).wrapping_add_signed(self.access.displacement.into());
        let (space, address) = match self.access.space {
            Space::Generic => resolve(sum),
            space => (space, sum & mask(space.address_type().bits())),
        };
        let space = match space {
            Space::Shared => launch::Space::Shared,
            Space::Private => launch::Space::Private,
            Space::Global | Space::Constant | Space::Generic => launch::Space::Global,
        };
        FaultKind::check_alignment(space, kind, address, self.access.align.into())?;
        Ok((space, address))
    }
}

impl View<'_> {
    pub fn load(&mut self, to: Slot, place: &Place) -> Result<(), FaultKind> {
        let (space, address) = place.target(self.registers, self.lane, launch::Access::Read)?;
        let size = place.ty.element().bytes() as usize;
        let bytes = &mut [0; WIDEST_ACCESS][..place.ty.bytes() as usize];
        match space {
            _ if place.access.order != Order::Plain && !self.is_read_only(space, address) => {
                for (at, part) in (address..).step_by(size).zip(bytes.chunks_mut(size)) {
                    part.copy_from_slice(&self.modify((space, at), size, &|old| old)?.to_le_bytes()[..size]);
                }
            }
            launch::Space::Shared => self.shared.read(self.subgroup, address as u32, bytes)?,
            launch::Space::Private => {
                bytes.copy_from_slice(self.private(launch::Access::Read, address, bytes.len())?)
            }
            _ => match self.global.read(address, bytes) {
                Err(fault) if fault.is_overhang() => {
                    self.overhang = Some(fault);
                    for (at, part) in (address..).step_by(size).zip(bytes.chunks_mut(size)) {
                        self.global.read(at, part).unwrap_or_else(|_| part.fill(UNDEFINED as u8));
                    }
                }
                outcome => outcome?,
            },
        }
        for (slot, part) in (to..).zip(bytes.chunks(size)) {
            self.registers.set(slot, self.lane, little_endian(part));
        }
        Ok(())
    }

    pub fn store(&mut self, from: Slot, place: &Place) -> Result<(), FaultKind> {
        let (space, start) = place.target(self.registers, self.lane, launch::Access::Write)?;
        let size = place.ty.element().bytes() as usize;
        let written = |&component: &usize| place.access.write_mask >> component & 1 != 0;
        for component in (0..place.ty.components() as usize).filter(written) {
            let address = start.wrapping_add((component * size) as u64);
            let value = self.registers.get(from + component, self.lane);
            let bytes = &value.to_le_bytes()[..size];
            match space {
                _ if place.access.order != Order::Plain => {
                    _ = self.modify((space, address), size, &|_| value)?
                }
                launch::Space::Shared => self.shared.write(self.subgroup, address as u32, bytes)?,
                launch::Space::Private => {
                    self.private(launch::Access::Write, address, size)?.copy_from_slice(bytes)
                }
                _ => self.global.write(address, bytes)?,
            }
        }
        Ok(())
    }

    pub fn atomic(&mut self, to: Slot, place: &Place, change: &dyn Fn(u64) -> u64) -> Result<(), FaultKind> {
        let target = place.target(self.registers, self.lane, launch::Access::Atomic)?;
        let old = self.modify(target, place.ty.bytes() as usize, change)?;
        self.registers.set(to, self.lane, old);
        Ok(())
    }

    fn modify(
        &mut self,
        (space, address): Target,
        size: usize,
        change: &dyn Fn(u64) -> u64,
    ) -> Result<u64, FaultKind> {
        match space {
            launch::Space::Shared => self.shared.update(self.subgroup, address as u32, size as u32, change),
            launch::Space::Private => {
                let bytes = self.private(launch::Access::Atomic, address, size)?;
                let old = little_endian(bytes);
                bytes.copy_from_slice(&change(old).to_le_bytes()[..size]);
                Ok(old)
            }
            _ => self.global.update(address, size as u32, change),
        }
    }

    /// Whether nothing can write here, so that an atomic load is a plain one.
    fn is_read_only(&self, space: launch::Space, address: u64) -> bool {
        space == launch::Space::Global && self.global.write(address, &[]).is_err()
    }

    fn private(&mut self, kind: launch::Access, address: u64, size: usize) -> Result<&mut [u8], FaultKind> {
        let capacity = self.private.len() as u64;
        let outside = || FaultKind::outside(launch::Space::Private, kind, address, size as u64, capacity);
        self.private.get_mut(address as usize..address as usize + size).ok_or_else(outside)
    }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
