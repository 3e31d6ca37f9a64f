//! A program: kernels, the functions that they call, and the memory that they share.

use std::ops::{Index, IndexMut};

use treepie_launch::Signature;

use crate::{Function, Space, handle};

handle!(FunctionId);
handle!(GlobalId);

handle! {
    /// A place in the source. The default is unknown.
    Location
}

impl Location {
    const NUMBERED: u32 = 1 << 31;
    /// The file of a numbered location. Its line is its number.
    pub const NUMBERED_FILE: u32 = u32::MAX;

    /// A location that stands for a number, by which a report follows an instruction through a back end.
    pub fn numbered(number: u32) -> Self {
        Self(Self::NUMBERED | number)
    }

    pub fn number(self) -> Option<u32> {
        self.0.checked_sub(Self::NUMBERED)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourcePlace {
    /// An index into [`Module::files`].
    pub file: u32,
    pub line: u32,
    /// 0 when unknown.
    pub column: u32,
}

/// A variable that outlives a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub name: String,
    /// Global, constant or shared.
    pub space: Space,
    pub size: u32,
    pub align: u32,
    /// The first bytes; the rest are zero. Shared memory has none, and starts undefined.
    pub data: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

impl Global {
    const HOST_TEXT: &str = "treepie.host_text";

    /// A string of `printf`, with its final zero. A kernel takes its address from a pointer in another
    /// global, passes that on, and never reads it.
    pub fn host_text(data: Vec<u8>) -> Self {
        let (name, size) = (Self::HOST_TEXT.to_owned(), data.len() as u32);
        Self { name, space: Space::Constant, size, align: 1, data, pointers: Vec::new() }
    }

    /// Whether a container should keep this where the host's runtime reads it.
    pub fn is_host_text(&self) -> bool {
        self.name == Self::HOST_TEXT
    }
}

/// Eight bytes of a global's data that hold the address of another, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub offset: u32,
    pub target: GlobalId,
    pub addend: i64,
}

/// An entry point. Its function has no parameters and reads the kernel's with `argument`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub signature: Signature,
    pub function: FunctionId,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub kernels: Vec<Kernel>,
    /// The plain functions that other programs may call, on a target that has such calls.
    pub exports: Vec<FunctionId>,
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    pub files: Vec<String>,
    places: Vec<SourcePlace>,
}

impl Module {
    pub fn add_function(&mut self, function: Function) -> FunctionId {
        self.functions.push(function);
        FunctionId(self.functions.len() as u32 - 1)
    }

    pub fn add_global(&mut self, global: Global) -> GlobalId {
        self.globals.push(global);
        GlobalId(self.globals.len() as u32 - 1)
    }

    pub fn add_location(&mut self, place: SourcePlace) -> Location {
        if self.places.last() != Some(&place) {
            self.places.push(place);
        }
        Location(self.places.len() as u32)
    }

    pub fn place(&self, location: Location) -> Option<SourcePlace> {
        match location.number() {
            Some(line) => Some(SourcePlace { file: Location::NUMBERED_FILE, line, column: 0 }),
            None => self.places.get(location.index().checked_sub(1)?).copied(),
        }
    }
}

impl Index<FunctionId> for Module {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }
}

impl IndexMut<FunctionId> for Module {
    fn index_mut(&mut self, id: FunctionId) -> &mut Function {
        &mut self.functions[id.index()]
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;

    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }
}
