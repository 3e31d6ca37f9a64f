//! A kernel's parameters: an OpenCL kernel's own, or a shader's buffers, push constants and buffer sizes.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, FunctionParameterAttribute as Attribute, StorageClass};
use treepie_ir::{GlobalId, Space, Type};
use treepie_launch::limits;
use treepie_launch::{Binding, Parameter, ParameterKind, Signature};

use super::pointer::{Facts, Root};
use super::values::Item;
use super::{Pointer, Reader};
use crate::binary::{Id, Inst, string};
use crate::error::{Result, bail, ensure, within};
use crate::survey::{Outline, Uses};
use crate::types::{Form, Kind, Qualifiers, Shape, Ty};

/// The alignment that a shader's buffers must be bound at, and the least that shared memory gets.
pub(super) const BUFFER_ALIGN: u32 = 16;

/// The alias class of every buffer that is not `restrict`. Each that is has its own, and so has each shared variable.
const UNRESTRICTED: u16 = 1;

fn parameter_class(index: usize) -> u16 {
    UNRESTRICTED + 1 + index as u16
}

pub(super) fn global_class(global: GlobalId) -> u16 {
    u16::try_from(usize::from(parameter_class(limits::PARAMETERS.most as usize)) + global.index())
        .unwrap_or(0)
}

/// The parameters that one buffer variable stands for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Buffers {
    pub first: u32,
    pub count: u32,
    /// The first of the parameters that hold their sizes.
    pub sizes: Option<u32>,
}

#[derive(Default)]
pub(super) struct Interface {
    pub signature: Signature,
    pub buffers: FxHashMap<Id, (Buffers, Facts)>,
    pub push_constants: Option<u32>,
    /// The private variables whose addresses every function takes after its own parameters.
    pub passed: Vec<Id>,
    /// The memory that all work-group blocks share.
    pub overlay: Option<GlobalId>,
    pub sees_subgroup: bool,
}

impl Interface {
    pub fn new(signature: Signature) -> Self {
        Self { signature, ..Self::default() }
    }

    fn add(&mut self, name: Option<String>, kind: ParameterKind) -> Result<u32> {
        let parameters = &mut self.signature.parameters;
        within(limits::PARAMETERS, parameters.len() + 1)?;
        within(limits::ARGUMENT_BYTES, kind.size())?;
        parameters.push(Parameter { name: name.unwrap_or_default(), type_name: String::new(), kind });
        Ok(parameters.len() as u32 - 1)
    }
}

/// One declaration of a binding. A shader may have several, with different types.
struct Declaration {
    id: Id,
    name: Option<String>,
    count: u32,
    qualifiers: Qualifiers,
    needs_size: bool,
}

impl<'a> Reader<'a> {
    /// The module-scope variables that these functions name, in the module's order.
    pub(super) fn variables_of(&self, outlines: &[Rc<Outline>]) -> Vec<Inst<'a>> {
        let globals = outlines.iter().flat_map(|outline| &outline.globals);
        let mut variables: Vec<Inst> =
            globals.filter_map(|&id| self.binary.definition(id)).filter(|inst| inst.is_variable()).collect();
        variables.sort_by_key(|inst| inst.at);
        variables.dedup_by_key(|inst| inst.at);
        variables
    }

    /// `reached` ends with the entry point.
    pub(super) fn declare_variables(&mut self, reached: &[Rc<Outline>], is_shader: bool) -> Result<()> {
        let is_private =
            |inst: &Inst| inst.arg(0) == StorageClass::Private as u32 && self.table_of(*inst).is_none();
        let passed = self.variables_of(&reached[..reached.len() - 1]).into_iter().filter(is_private);
        self.interface.passed = passed.map(|inst| inst.id).collect();
        ensure!(
            is_shader || self.interface.passed.is_empty(),
            "an OpenCL module cannot have `Private` variables"
        );
        if !is_shader {
            return Ok(());
        }
        let used: FxHashSet<Id> = self.variables_of(reached).iter().map(|inst| inst.id).collect();
        // A lone shader takes every buffer that it declares, so that its callers need not know which it uses.
        let takes_all = self.binary.entry_points.len() == 1;
        let all_sized = self.options.robust
            || self.options.clamp_indices
            || reached.iter().any(|outline| outline.measures_any_buffer);
        let (mut bindings, mut push_constants) = (BTreeMap::<_, Vec<Declaration>>::new(), None);
        for &at in &self.binary.declarations {
            let inst = self.binary.inst(at)?;
            let is_used = used.contains(&inst.id);
            if !inst.is_variable() || !(is_used || takes_all) {
                continue;
            }
            let declared = self.types.of_variable(inst).and_then(|ty| match self.types.pointer(ty)?.0 {
                Form::Buffer => {
                    let (binding, declaration) =
                        self.buffer_declaration(inst, self.types.pointee(ty)?, is_used && all_sized)?;
                    bindings.entry(binding).or_default().push(declaration);
                    Ok(())
                }
                Form::PushConstant => self.types.pointee(ty).map(|block| {
                    let size =
                        push_constants.as_ref().map_or(0, |&(_, size)| size).max(self.types[block].size);
                    push_constants = Some((self.variable_name(inst.id, block), size));
                }),
                _ => Ok(()),
            });
            if is_used {
                declared.map_err(|error| self.binary.locate(error, at))?;
            }
        }
        let firsts = bindings
            .iter()
            .map(|(&binding, declarations)| self.add_buffers(binding, declarations))
            .collect::<Result<Vec<_>>>()?;
        if let Some((name, size)) = push_constants {
            self.interface.push_constants = Some(self.interface.add(name, value_parameter(size, 1))?);
        }
        bindings.values().zip(firsts).try_for_each(|(declarations, buffers)| self.bind(declarations, buffers))
    }

    /// A block without an instance name goes by its type's.
    fn variable_name(&self, variable: Id, block: Ty) -> Option<String> {
        self.binary.name(variable).or_else(|| self.binary.name(self.types[block].id))
    }

    fn buffer_declaration(&self, inst: Inst, pointee: Ty, sized: bool) -> Result<((u32, u32), Declaration)> {
        let [set, binding] = [Decoration::DescriptorSet, Decoration::Binding]
            .map(|kind| self.binary.decoration(inst.id, kind).unwrap_or(0));
        let (block, count) = match self.types[pointee].kind {
            Kind::Sequence(array) if array.shape == Shape::RuntimeArray => {
                let given = self.options.descriptor_counts.iter().find(|(place, _)| *place == (set, binding));
                let Some(&(_, count)) = given else {
                    bail!("the descriptor array at set {set}, binding {binding} needs a length")
                };
                (array.element, count)
            }
            Kind::Sequence(array) => (array.element, array.count),
            _ => (pointee, 1),
        };
        ensure!(
            matches!(self.types[block].kind, Kind::Struct { .. }) && count > 0,
            "a buffer must be a block or an array of blocks"
        );
        let members = self.types.members(block).iter().map(|member| member.qualifiers);
        let mut qualifiers = Qualifiers::matching(|decoration| self.binary.has(inst.id, decoration));
        qualifiers |= members.reduce(|all, member| all & member).unwrap_or_default();
        if inst.arg(0) == StorageClass::Uniform as u32
            && !self.binary.has(self.types[block].id, Decoration::BufferBlock)
        {
            qualifiers |= Qualifiers::READ_ONLY;
        }
        let needs_size = sized || self.survey.usage(inst.id).uses.contains(Uses::MEASURED);
        Ok((
            (set, binding),
            Declaration {
                id: inst.id,
                name: self.variable_name(inst.id, block),
                count,
                qualifiers,
                needs_size,
            },
        ))
    }

    fn add_buffers(&mut self, (set, binding): (u32, u32), declarations: &[Declaration]) -> Result<Buffers> {
        let first = self.interface.signature.parameters.len() as u32;
        let count = declarations.iter().map(|declaration| declaration.count).max().unwrap_or(1);
        let read_only =
            declarations.iter().all(|declaration| declaration.qualifiers.contains(Qualifiers::READ_ONLY));
        for element in 0..count {
            let kind = ParameterKind::Buffer {
                constant: false,
                read_only,
                binding: Some(Binding { set, binding, element }),
            };
            self.interface.add(declarations[0].name.clone(), kind)?;
        }
        Ok(Buffers { first, count, sizes: None })
    }

    /// Adds the sizes of one binding if they are needed, and ties its variables to its parameters.
    fn bind(&mut self, declarations: &[Declaration], mut buffers: Buffers) -> Result<()> {
        if declarations.iter().any(|declaration| declaration.needs_size) {
            for of in buffers.first..buffers.first + buffers.count {
                buffers.sizes.get_or_insert(self.interface.add(None, ParameterKind::BufferSize { of })?);
            }
        }
        let all =
            declarations.iter().fold(Qualifiers::all(), |all, declaration| all & declaration.qualifiers);
        for &Declaration { id, qualifiers, .. } in declarations {
            let facts = Facts {
                alias: if all.contains(Qualifiers::RESTRICT) {
                    parameter_class(buffers.first as usize)
                } else {
                    UNRESTRICTED
                },
                invariant: all.contains(Qualifiers::READ_ONLY) && !self.binary.has(id, Decoration::Aliased),
                volatile: qualifiers.contains(Qualifiers::VOLATILE),
                ..Facts::default()
            };
            self.interface.buffers.insert(id, (buffers, facts));
        }
        Ok(())
    }

    pub(super) fn has_attribute(&self, parameter: Id, attribute: Attribute) -> bool {
        self.binary.decorations(parameter, Decoration::FuncParamAttr).any(|word| word == attribute as u32)
    }

    /// Declares an OpenCL kernel's parameters, and reads its arguments.
    pub(super) fn kernel_arguments(&mut self, entry: &Outline) -> Result<Vec<Item>> {
        let argument = |&at: &u32| {
            self.kernel_argument(self.binary.inst(at)?).map_err(|error| self.binary.locate(error, at))
        };
        let arguments = entry.parameters.iter().map(argument).collect::<Result<_>>()?;
        // The translator from LLVM can keep the types' names in a string: "kernel_arg_type.NAME.int*,float,".
        let prefix = format!("kernel_arg_type.{}.", self.interface.signature.name);
        for &at in &self.binary.strings {
            if let Some(names) = string(self.binary.inst(at)?.operands).strip_prefix(&prefix) {
                for (parameter, name) in self.interface.signature.parameters.iter_mut().zip(names.split(','))
                {
                    parameter.type_name = name.into();
                }
            }
        }
        Ok(arguments)
    }

    fn kernel_argument(&mut self, inst: Inst) -> Result<Item> {
        let (ty, name) = (self.types.get(inst.ty)?, self.binary.name(inst.id));
        let info = self.types[ty];
        let space = match info.kind {
            Kind::Pointer { form: Form::Address(space), .. } => space,
            _ => {
                let index = self.interface.add(name, value_parameter(info.size, info.align))?;
                let place = self.place(ty, Root::Argument(index), info.align);
                return Ok(Item::Parts(self.load(place, ty, None)?));
            }
        };
        let read_only = space == Space::Constant || self.has_attribute(inst.id, Attribute::NoWrite);
        let restricted = self.has_attribute(inst.id, Attribute::NoAlias);
        let align = |reader: &Self| {
            let stated = reader
                .binary
                .decoration(inst.id, Decoration::Alignment)
                .filter(|align| align.is_power_of_two());
            Ok(reader.pointee_alignment(ty)?.max(stated.unwrap_or(1).min(limits::ARGUMENT_BYTES.most as u32)))
        };
        let kind = match space {
            Space::Global | Space::Constant => {
                ParameterKind::Buffer { constant: space == Space::Constant, read_only, binding: None }
            }
            Space::Shared => ParameterKind::Shared { align: align(self)?.max(BUFFER_ALIGN) },
            Space::Private if self.has_attribute(inst.id, Attribute::ByVal) => {
                let align = align(self)?;
                let index = self
                    .interface
                    .add(name, value_parameter(self.types[self.types.pointee(ty)?].size, align))?;
                return Ok(Item::Pointer(self.place(ty, Root::Argument(index), align)));
            }
            _ => bail!("a kernel cannot take a {} pointer", space.name()),
        };
        let index = self.interface.add(name, kind)?;
        let base = self.b.argument(space.address_type(), index, 0);
        let alias =
            if restricted || space == Space::Shared { parameter_class(index as usize) } else { UNRESTRICTED };
        let facts =
            Facts { alias, invariant: restricted && read_only && space != Space::Shared, ..Facts::default() };
        Ok(Item::Pointer(Pointer { base, facts, ..self.place(ty, Root::Memory(space), 1) }))
    }
}

/// Aligned for the widest scalar that it could hold, since a packed struct is read in such pieces too.
fn value_parameter(size: u32, align: u32) -> ParameterKind {
    ParameterKind::Value { size, align: align.max(1 << size.clamp(1, Type::B64.bytes()).ilog2()) }
}
