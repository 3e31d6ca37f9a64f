//! Loads and stores of a rectangle of a matrix. Outside the matrix, loads give zero and stores do nothing.

use treepie_launch::{FaultKind, Space};
use treepie_xe_isa::message::Access;

use super::Transfer;
use crate::port::{Global, Port};
use crate::xe::registers::{GRF, Registers};
use crate::xe::thread::Thread;
use crate::xe::{Outcome, illegal};

const HEADER_BYTES: usize = 32;
const BASE_ALIGNMENT: u32 = 64;
/// The width of each of the two signed offsets in the descriptor.
const OFFSET_BITS: u32 = 10;

/// A matrix in memory, and some blocks side by side in it.
#[derive(Clone, Copy)]
pub(super) struct Rectangle {
    base: u64,
    matrix_bytes: i64,
    matrix_rows: i64,
    pitch: i64,
    left: i64,
    top: i64,
    width: usize,
    height: usize,
    blocks: usize,
}

impl Rectangle {
    pub(super) fn read(registers: &Registers, header: usize, access: Access) -> Self {
        let field = |dword: usize| registers.dword(header + 4 * dword);
        let base = registers.get(header, 8);
        let [matrix_bytes, matrix_rows, pitch] = [2, 3, 4].map(|dword| i64::from(field(dword)) + 1);
        let offset =
            |shift: u32| i64::from(access.offset << (32 - OFFSET_BITS - shift) >> (32 - OFFSET_BITS));
        let (left, top) = (
            i64::from(field(5).cast_signed()) + offset(0),
            i64::from(field(6).cast_signed()) + offset(OFFSET_BITS),
        );
        let [width, height, blocks, _] = field(7).to_le_bytes().map(|less_one| usize::from(less_one) + 1);
        Self { base, matrix_bytes, matrix_rows, pitch, left, top, width, height, blocks }
    }

    /// The row, the column and the address of each element of `size` bytes that lies inside the matrix.
    pub(super) fn elements(self, size: usize) -> impl Iterator<Item = (usize, usize, u64)> {
        let places = (0..self.height).flat_map(move |y| (0..self.blocks * self.width).map(move |x| (y, x)));
        places.filter_map(move |(y, x)| {
            let (row, byte) = (self.top + y as i64, (self.left + x as i64) * size as i64);
            let address = self.base.wrapping_add_signed(row.wrapping_mul(self.pitch).wrapping_add(byte));
            let inside = (0..self.matrix_rows).contains(&row) && (0..self.matrix_bytes).contains(&byte);
            inside.then_some((y, x, address))
        })
    }
}

impl Transfer {
    pub(super) fn move_block(&self, thread: &mut Thread, mut port: Global) -> Outcome {
        let (access, header) = (self.access, self.addresses.start);
        thread.demand_defined(header..header + HEADER_BYTES, 0, "an address")?;
        let rectangle = Rectangle::read(&thread.registers, header, access);
        let Rectangle { base, width, height, blocks, .. } = rectangle;
        FaultKind::check_alignment(Space::Global, self.direction(), base, BASE_ALIGNMENT)?;

        let size = access.data_size.memory_bytes() as usize;
        // In the registers, rows are padded to a power of two and blocks to whole registers.
        let (across, down) = if access.transposed { (height, width) } else { (width, height) };
        let packed = if access.vnni { (4 / size).max(1) } else { 1 };
        let row_elements = across.next_power_of_two();
        let block_bytes = (row_elements * down.next_multiple_of(packed) * size).next_multiple_of(GRF);
        let (loads, bytes) = match access.operation.is_load() {
            true => (true, self.result.clone()),
            false => (false, self.data.clone()),
        };
        // A length of 32 registers is written as 31.
        let room = if bytes.len() == 31 * GRF { 32 * GRF } else { bytes.len() };
        let total = blocks * block_bytes;
        if total > room || bytes.start + total > thread.resources.grf_count as usize * GRF {
            return illegal(format!(
                "a 2D block needs {} registers, and has {}",
                total / GRF,
                bytes.len() / GRF
            ));
        }
        if loads {
            thread.registers.0[bytes.start..][..total].fill(0);
            thread.set_defined(bytes.start..bytes.start + total, true);
        }
        for (y, x, address) in rectangle.elements(size) {
            let (i, j) = if access.transposed { (x % width, y) } else { (y, x % width) };
            let at = bytes.start
                + x / width * block_bytes
                + ((i / packed * row_elements + j) * packed + i % packed) * size;
            if loads {
                port.read(address, &mut thread.registers.0[at..at + size])?;
            } else {
                thread.demand_defined(at..at + size, 0, "a store")?;
                port.write(address, &thread.registers.0[at..at + size])?;
            }
        }
        Ok(())
    }
}
