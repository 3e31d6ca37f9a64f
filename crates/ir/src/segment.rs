//! Lays out a module's constant and global variables as two images, which all its kernels share.

use crate::{GlobalId, Module, Space};

/// Eight bytes at `offset` that the loader sets to the address of segment `target`, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub target: Space,
    pub addend: i64,
    /// The address is that of [text for the host](crate::Global::host_text).
    pub to_host_text: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Debug, Default)]
pub struct Segments {
    pub constant: Segment,
    pub global: Segment,
    offsets: Vec<u32>,
}

impl Segments {
    pub fn new(module: &Module) -> Self {
        let mut segments = Self::default();
        for global in &module.globals {
            let offset = segments.of(global.space).map_or(0, |Segment { bytes, .. }| {
                let offset = bytes.len().next_multiple_of(global.align.max(1) as usize);
                bytes.resize(offset, 0);
                bytes.extend(&global.data);
                bytes.resize(offset + global.size as usize, 0);
                offset as u32
            });
            segments.offsets.push(offset);
        }
        for (index, global) in module.globals.iter().enumerate() {
            for pointer in &global.pointers {
                let relocation = Relocation {
                    offset: segments.offsets[index] + pointer.offset,
                    target: module[pointer.target].space,
                    addend: pointer.addend.wrapping_add(segments.offset(pointer.target).into()),
                    to_host_text: module[pointer.target].is_host_text(),
                };
                if let Some(segment) = segments.of(global.space) {
                    segment.relocations.push(relocation);
                }
            }
        }
        segments
    }

    /// Where a constant or global variable starts in the segment of its space.
    pub fn offset(&self, global: GlobalId) -> u32 {
        self.offsets[global.index()]
    }

    fn of(&mut self, space: Space) -> Option<&mut Segment> {
        match space {
            Space::Constant => Some(&mut self.constant),
            Space::Global => Some(&mut self.global),
            Space::Shared | Space::Private | Space::Generic => None,
        }
    }
}
