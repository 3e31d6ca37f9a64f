//! A module's words, and an index of what stands outside its functions.

use spirv::{AddressingModel, Decoration, Op, SourceLanguage};
use treepie_launch::limits;

use crate::assembly::{self, Origins};
use crate::error::{Error, Result, bail, ensure, within};
use crate::grammar::{Grammar, Opcode, spelled};

pub(crate) type Id = u32;

pub(crate) const HEADER_WORDS: usize = 5;
pub(crate) const NEWEST_VERSION: u32 = 0x0001_0600;
/// As `OpSource` gives versions.
const OPENCL_C_2: u32 = 200_000;

#[derive(Clone, Copy)]
pub(crate) struct Inst<'a> {
    pub opcode: &'static Opcode,
    /// The offset of the first word, and of the next instruction's.
    pub at: u32,
    pub end: u32,
    /// The result's type and the result, or 0.
    pub ty: Id,
    pub id: Id,
    pub operands: &'a [u32],
}

impl<'a> Inst<'a> {
    pub fn op(&self) -> Op {
        self.opcode.op
    }

    /// A missing operand reads as 0, which is no id.
    pub fn arg(&self, index: usize) -> u32 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    pub fn args_from(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.op(), Op::Variable | Op::UntypedVariableKHR)
    }

    /// Of a variable.
    pub fn initialiser(&self) -> Option<Id> {
        self.operands.get(if self.op() == Op::Variable { 1 } else { 2 }).copied()
    }

    /// The operands that name a value, a block or a function.
    pub fn ids(self) -> impl Iterator<Item = Id> {
        self.operands.iter().enumerate().filter(move |&(at, _)| self.opcode.is_id(at)).map(|(_, &id)| id)
    }
}

/// The text at the start of `words`.
pub(crate) fn string(words: &[u32]) -> String {
    let bytes: Vec<u8> =
        words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A literal number of one or two words.
pub(crate) fn number(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |value, &word| value << 32 | u64::from(word))
}

pub(crate) struct EntryPoint {
    pub at: u32,
    pub model: u32,
    pub function: Id,
    pub name: String,
    /// The variables that it lists.
    pub interface: Vec<Id>,
}

/// A decoration or a name. Those of one id form a list.
#[derive(Clone, Copy, Default)]
struct Note {
    kind: u32,
    member: u32,
    /// The range of its operands' words.
    start: u32,
    end: u32,
    next: u32,
}

impl Note {
    const NAME: u32 = u32::MAX;
    const NO_MEMBER: u32 = u32::MAX;
}

#[derive(Default)]
pub(crate) struct Binary {
    words: Vec<u32>,
    /// Where the words came from, if from text.
    origins: Option<Origins>,
    /// The offset of each instruction, once a line has been asked for.
    starts: std::cell::OnceCell<Vec<u32>>,
    /// For each id that is defined outside a function, and each function, the offset of its instruction; else 0.
    definitions: Vec<u32>,
    first_notes: Vec<u32>,
    /// Entry 0 ends every list.
    notes: Vec<Note>,
    pub capabilities: Vec<u32>,
    pub entry_points: Vec<EntryPoint>,
    /// The offsets of the execution modes, of the strings, and of the types, variables and computed constants.
    pub modes: Vec<u32>,
    pub strings: Vec<u32>,
    pub declarations: Vec<u32>,
    /// The constant that gives every shader's work-group size.
    pub workgroup_size: Option<Id>,
    /// Pointers are addresses, as in OpenCL.
    pub physical: bool,
    /// The source is from before OpenCL C 2.0, which let the last work-groups be smaller.
    pub has_uniform_groups: bool,
}

impl Binary {
    /// Takes a binary module in either byte order, or assembly.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let mut binary = Self::default();
        if crate::is_binary(bytes) {
            let (words, rest) = bytes.as_chunks();
            ensure!(rest.is_empty(), "the module ends inside word {}", words.len());
            binary.words = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
            if binary.words[0] != spirv::MAGIC_NUMBER {
                binary.words.iter_mut().for_each(|word| *word = word.swap_bytes());
            }
        } else {
            let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
            let Some(text) = text else { bail!("this is neither binary SPIR-V nor SPIR-V assembly") };
            let (words, origins) = assembly::assemble(text)?;
            (binary.words, binary.origins) = (words, Some(origins));
        }
        binary.index()?;
        Ok(binary)
    }

    fn index(&mut self) -> Result<()> {
        let Some(&[_, version, _, bound, _]) = self.words.first_chunk::<HEADER_WORDS>() else {
            bail!("the module ends inside its header")
        };
        let [_, major, minor, _] = version.to_be_bytes();
        ensure!(major == 1 && version <= NEWEST_VERSION, "SPIR-V {major}.{minor} is not supported");
        within(limits::SPIRV_IDS, bound)?;
        within(limits::SOURCE_BYTES, size_of_val(&self.words[..]))?;
        self.definitions = vec![0; bound as usize];
        self.first_notes = vec![0; bound as usize];
        self.notes.push(Note::default());
        let words = std::mem::take(&mut self.words);
        let mut at = HEADER_WORDS as u32;
        let mut outcome = Ok(());
        while outcome.is_ok() && (at as usize) < words.len() {
            outcome =
                decode(&words, at, bound).and_then(|inst| self.record(&words, inst)).map(|next| at = next);
        }
        self.words = words;
        // An extension that we lack is a better explanation than the instruction which it brought.
        crate::capabilities::check(&self.capabilities)?;
        outcome.map_err(|error| self.locate(error, at))?;
        let is_library = self.declares(spirv::Capability::Linkage);
        ensure!(is_library || !self.entry_points.is_empty(), "the module has no entry point");
        Ok(())
    }

    /// Gives the offset of the next instruction outside a function.
    fn record(&mut self, words: &[u32], inst: Inst) -> Result<u32> {
        if inst.opcode.has_result {
            let earlier = std::mem::replace(&mut self.definitions[inst.id as usize], inst.at);
            ensure!(earlier == 0, "{} is defined twice", self.describe(inst.id));
        }
        let note = |kind, member, skipped: u32| Note {
            kind,
            member,
            start: inst.at + 1 + skipped,
            end: inst.end,
            next: 0,
        };
        match inst.op() {
            Op::Function => return end_of_function(words, inst.end),
            Op::Constant | Op::ConstantComposite => {}
            Op::Decorate | Op::DecorateId => {
                if inst.args_from(1) == [Decoration::BuiltIn as u32, spirv::BuiltIn::WorkgroupSize as u32] {
                    self.workgroup_size = Some(inst.arg(0));
                }
                self.add_note(inst.arg(0), note(inst.arg(1), Note::NO_MEMBER, 2))?;
            }
            Op::MemberDecorate => self.add_note(inst.arg(0), note(inst.arg(2), inst.arg(1), 3))?,
            Op::Name => self.add_note(inst.arg(0), note(Note::NAME, Note::NO_MEMBER, 1))?,
            Op::GroupDecorate | Op::GroupMemberDecorate => self.apply_group(inst)?,
            Op::Source => {
                self.has_uniform_groups =
                    inst.arg(0) == SourceLanguage::OpenCL_C as u32 && inst.arg(1) < OPENCL_C_2;
            }
            Op::Capability => self.capabilities.push(inst.arg(0)),
            Op::MemoryModel => match AddressingModel::from_u32(inst.arg(0)) {
                Some(AddressingModel::Physical64) => self.physical = true,
                Some(AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64) => {}
                _ => bail!(
                    "the addressing model {} is not supported",
                    spelled(inst.arg(0), AddressingModel::from_u32)
                ),
            },
            Op::EntryPoint => {
                let name = string(inst.args_from(2));
                let from_end_of_name =
                    inst.args_from(2).iter().skip_while(|word| !word.to_le_bytes().contains(&0));
                let interface = from_end_of_name.skip(1).copied().collect();
                self.entry_points.push(EntryPoint {
                    at: inst.at,
                    model: inst.arg(0),
                    function: inst.arg(1),
                    name,
                    interface,
                });
            }
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.push(inst.at),
            Op::String => self.strings.push(inst.at),
            Op::Variable | Op::UntypedVariableKHR | Op::SpecConstantOp => self.declarations.push(inst.at),
            _ if inst.opcode.name.starts_with("Type") => self.declarations.push(inst.at),
            _ => {}
        }
        Ok(inst.end)
    }

    fn add_note(&mut self, id: Id, note: Note) -> Result<()> {
        let Some(first) = self.first_notes.get_mut(id as usize) else {
            bail!("%{id} is beyond the header's bound")
        };
        within(limits::SPIRV_DECORATIONS, self.notes.len())?;
        let next = std::mem::replace(first, self.notes.len() as u32);
        self.notes.push(Note { next, ..note });
        Ok(())
    }

    fn apply_group(&mut self, inst: Inst) -> Result<()> {
        let group: Vec<Note> = self.notes_of(inst.arg(0)).filter(|note| note.kind != Note::NAME).collect();
        for target in inst.args_from(1).chunks(if inst.op() == Op::GroupDecorate { 1 } else { 2 }) {
            let member = target.get(1).copied().unwrap_or(Note::NO_MEMBER);
            group.iter().try_for_each(|&note| self.add_note(target[0], Note { member, ..note }))?;
        }
        Ok(())
    }

    pub fn declares(&self, capability: spirv::Capability) -> bool {
        self.capabilities.contains(&(capability as u32))
    }

    /// The size of a table that has an entry for each id.
    pub fn bound(&self) -> usize {
        self.definitions.len()
    }

    #[inline]
    pub fn inst(&self, at: u32) -> Result<Inst<'_>> {
        decode(&self.words, at, self.bound() as u32).map_err(|error| self.locate(error, at))
    }

    /// Every instruction, up to the first that is damaged.
    pub fn instructions(&self) -> impl Iterator<Item = Inst<'_>> {
        let at = |at: u32| ((at as usize) < self.words.len()).then(|| self.inst(at).ok()).flatten();
        std::iter::successors(at(HEADER_WORDS as u32), move |inst| at(inst.end))
    }

    /// The line of the instruction at an offset: in the assembly, or else in a listing of one instruction to a line.
    pub fn line(&self, at: u32) -> u32 {
        self.origins.as_ref().and_then(|origins| origins.line(at)).unwrap_or_else(|| {
            let starts = self.starts.get_or_init(|| self.instructions().map(|inst| inst.at).collect());
            starts.partition_point(|&start| start <= at) as u32
        })
    }

    /// Whether an id is a function, or defined outside any.
    pub fn is_global(&self, id: Id) -> bool {
        self.definitions.get(id as usize).is_some_and(|&at| at != 0)
    }

    /// The instruction that defines such an id.
    #[inline]
    pub fn definition(&self, id: Id) -> Option<Inst<'_>> {
        let at = *self.definitions.get(id as usize).filter(|&&at| at != 0)?;
        self.inst(at).ok()
    }

    fn notes_of(&self, id: Id) -> impl Iterator<Item = Note> {
        let at = |index: u32| (index != 0).then(|| self.notes[index as usize]);
        std::iter::successors(self.first_notes.get(id as usize).and_then(|&first| at(first)), move |note| {
            at(note.next)
        })
    }

    fn operands_of(&self, note: Note) -> &[u32] {
        self.words.get(note.start as usize..note.end as usize).unwrap_or_default()
    }

    /// The first operand, or 0, of each decoration of this kind.
    pub fn decorations(&self, id: Id, decoration: Decoration) -> impl Iterator<Item = u32> {
        let matching = self
            .notes_of(id)
            .filter(move |note| note.kind == decoration as u32 && note.member == Note::NO_MEMBER);
        matching.map(|note| self.operands_of(note).first().copied().unwrap_or(0))
    }

    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decorations(id, decoration).next()
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    /// The member, the kind and the first operand of each decoration of a struct's members.
    pub fn member_decorations(&self, id: Id) -> impl Iterator<Item = (usize, Decoration, u32)> {
        self.notes_of(id).filter(|note| note.member != Note::NO_MEMBER).filter_map(|note| {
            let operand = self.operands_of(note).first().copied().unwrap_or(0);
            Some((note.member as usize, Decoration::from_u32(note.kind)?, operand))
        })
    }

    /// Whether a function or variable is left for a linker to supply.
    pub fn is_imported(&self, id: Id) -> bool {
        let imports =
            |note: Note| self.operands_of(note).last() == Some(&(spirv::LinkageType::Import as u32));
        self.notes_of(id).any(|note| note.kind == Decoration::LinkageAttributes as u32 && imports(note))
    }

    /// The debug or linkage name.
    pub fn name(&self, id: Id) -> Option<String> {
        let names = self
            .notes_of(id)
            .filter(|note| [Note::NAME, Decoration::LinkageAttributes as u32].contains(&note.kind));
        names.map(|note| string(self.operands_of(note))).find(|name| !name.is_empty())
    }

    /// An id as a message shows it.
    #[cold]
    pub fn describe(&self, id: Id) -> String {
        match self.origins.as_ref().and_then(|origins| origins.name(id)) {
            Some(name) => format!("%{name}"),
            None => format!("%{id}"),
        }
    }

    /// Blames the instruction at an offset, unless the error already has a place.
    #[cold]
    pub fn locate(&self, error: Error, at: u32) -> Error {
        if error.report().word.is_some() {
            return error;
        }
        let opcode = self.words.get(at as usize).and_then(|word| Grammar::get().opcode(word & 0xffff));
        error.with(|report| {
            report.word = Some(at);
            report.line = self.origins.as_ref().and_then(|origins| origins.line(at));
            report.instruction = opcode.map(|opcode| format!("Op{}", opcode.name));
        })
    }
}

#[inline]
fn decode(words: &[u32], at: u32, bound: u32) -> Result<Inst<'_>> {
    let Some(&first) = words.get(at as usize) else { bail!("the module ends too early") };
    let (length, code) = (first >> 16, first & 0xffff);
    ensure!(length != 0, "the instruction has a length of 0");
    let Some(rest) = words.get(at as usize + 1..(at + length) as usize) else {
        bail!("the module ends inside this instruction")
    };
    let Some(opcode) = Grammar::get().opcode(code) else { bail!("opcode {code} is not known") };
    let leading = usize::from(opcode.has_type) + usize::from(opcode.has_result);
    ensure!(rest.len() >= leading + opcode.required, "the instruction has too few operands");
    let ty = if opcode.has_type { rest[0] } else { 0 };
    let id = if opcode.has_result { rest[leading - 1] } else { 0 };
    ensure!(!opcode.has_result || (1..bound).contains(&id), "the result %{id} is outside the header's bound");
    Ok(Inst { opcode, at, end: at + length, ty, id, operands: &rest[leading..] })
}

/// Skips a function's body by its lengths alone.
fn end_of_function(words: &[u32], mut at: u32) -> Result<u32> {
    while let Some(&first) = words.get(at as usize) {
        ensure!(first >> 16 != 0, "the instruction at word {at} has a length of 0");
        at += first >> 16;
        if first & 0xffff == Op::FunctionEnd as u32 {
            return Ok(at);
        }
    }
    bail!("the module ends inside this function")
}
