//! Kernel objects: their arguments and what can be asked about them.

use std::sync::{Arc, Mutex};

use opencl_sys::*;
use treepie::ParameterKind;

use crate::buffer::Buffer;
use crate::compiler::Executable;
use crate::device::Device;
use crate::ffi::{Host, Info, Out, Text};
use crate::il::Declared;
use crate::object::{Handle, Kind, Object, Ref};
use crate::program::Program;
use crate::{Result, ensure, lock};

pub struct Kernel {
    pub program: Ref<Program>,
    pub executable: Arc<Executable>,
    index: usize,
    pub arguments: Mutex<Vec<Option<Argument>>>,
}

#[derive(Clone)]
pub enum Argument {
    Value(Vec<u8>),
    /// OpenCL does not let an argument keep its buffer alive.
    Buffer(Handle<Buffer>),
    /// Into shared virtual memory, or null.
    Pointer(Host),
    Local(u32),
}

impl Kind for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
}

impl Kernel {
    fn create(program: &Ref<Program>, executable: &Arc<Executable>, index: usize) -> Handle<Self> {
        let arguments = Mutex::new(vec![None; executable.program.kernels()[index].parameters.len()]);
        Object::create(Self { program: program.clone(), executable: executable.clone(), index, arguments })
    }

    pub fn description(&self) -> &treepie::Kernel {
        &self.executable.program.kernels()[self.index]
    }

    fn declared(&self) -> Option<&Declared> {
        self.executable.declared.get(&self.description().name)
    }

    fn attributes(&self) -> String {
        let required = self
            .description()
            .required_local_size
            .map(|[x, y, z]| format!("reqd_work_group_size({x},{y},{z})"));
        let others = self.declared().into_iter().flat_map(|declared| declared.attributes.clone());
        Vec::from_iter(required.into_iter().chain(others)).join(" ")
    }

    fn qualifiers(&self, index: u32) -> Result<cl_bitfield> {
        let parameter = self.parameter(index)?;
        let implied = if parameter.read_only { "const" } else { "" };
        let stated = self.declared().and_then(|declared| declared.qualifiers.get(index as usize));
        let bit = |word| match word {
            "const" => CL_KERNEL_ARG_TYPE_CONST,
            "restrict" => CL_KERNEL_ARG_TYPE_RESTRICT,
            "volatile" => CL_KERNEL_ARG_TYPE_VOLATILE,
            _ => CL_KERNEL_ARG_TYPE_NONE,
        };
        Ok(stated
            .map_or(implied, String::as_str)
            .split(' ')
            .fold(0, |all, word| all | cl_bitfield::from(bit(word))))
    }

    fn parameter(&self, index: u32) -> Result<&treepie::Parameter> {
        self.description().parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)
    }
}

pub fn create(program: Handle<Program>, name: Text) -> Result<Handle<Kernel>> {
    let program = program.get()?;
    let executable = program.executable()?;
    let name = name.string().ok_or(CL_INVALID_VALUE)?;
    let index = executable.program.kernels().iter().position(|kernel| kernel.name == name);
    Ok(Kernel::create(&program, &executable, index.ok_or(CL_INVALID_KERNEL_NAME)?))
}

pub fn create_all(
    program: Handle<Program>,
    capacity: u32,
    kernels: Out<Handle<Kernel>>,
    count: Out<u32>,
) -> Result {
    let program = program.get()?;
    let executable = program.executable()?;
    let total = executable.program.kernels().len();
    if !kernels.is_null() {
        ensure(capacity as usize >= total, CL_INVALID_VALUE)?;
        (0..total).for_each(|index| kernels.set_at(index, Kernel::create(&program, &executable, index)));
    }
    count.set(total as u32);
    Ok(())
}

pub fn duplicate(kernel: Handle<Kernel>) -> Result<Handle<Kernel>> {
    let kernel = kernel.get()?;
    let copy = Kernel::create(&kernel.program, &kernel.executable, kernel.index);
    lock(&copy.get()?.arguments).clone_from(&lock(&kernel.arguments));
    Ok(copy)
}

pub fn set_argument(kernel: Handle<Kernel>, index: u32, size: usize, value: Host) -> Result {
    let kernel = kernel.get()?;
    let parameter = kernel.parameter(index)?;
    let argument = match parameter.kind {
        ParameterKind::Shared => {
            ensure(value.is_null(), CL_INVALID_ARG_VALUE)?;
            ensure(size > 0, CL_INVALID_ARG_SIZE)?;
            Argument::Local(size.try_into().unwrap_or(u32::MAX))
        }
        ParameterKind::Buffer => {
            ensure(size == size_of::<cl_mem>(), CL_INVALID_ARG_SIZE)?;
            let buffer = if value.is_null() { value } else { value.read_address() };
            if buffer.is_null() {
                Argument::Pointer(buffer)
            } else {
                let buffer = Handle::at(buffer.address());
                buffer.check()?;
                Argument::Buffer(buffer)
            }
        }
        _ => {
            ensure(!value.is_null(), CL_INVALID_ARG_VALUE)?;
            ensure(size == parameter.size as usize, CL_INVALID_ARG_SIZE)?;
            // The device makes no samplers, so no value is one.
            ensure(parameter.type_name != "sampler_t", CL_INVALID_SAMPLER)?;
            Argument::Value(value.read(size))
        }
    };
    lock(&kernel.arguments)[index as usize] = Some(argument);
    Ok(())
}

pub fn set_pointer_argument(kernel: Handle<Kernel>, index: u32, pointer: Host) -> Result {
    let kernel = kernel.get()?;
    ensure(kernel.parameter(index)?.kind == ParameterKind::Buffer, CL_INVALID_ARG_VALUE)?;
    lock(&kernel.arguments)[index as usize] = Some(Argument::Pointer(pointer));
    Ok(())
}

/// Every launch can reach all of its context's shared virtual memory, so no list is kept.
pub fn set_execution_info(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: Host,
) -> Result {
    kernel.check()?;
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS if size == 0 => Ok(()),
        _ if value.is_null() => Err(CL_INVALID_VALUE),
        CL_KERNEL_EXEC_INFO_SVM_PTRS => ensure(size.is_multiple_of(size_of::<Host>()), CL_INVALID_VALUE),
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<cl_bool>() => {
            ensure(value.read(size) == CL_FALSE.to_ne_bytes(), CL_INVALID_OPERATION)
        }
        _ => Err(CL_INVALID_VALUE),
    }
}

pub fn info(kernel: Handle<Kernel>, name: cl_kernel_info) -> Result<Info> {
    let kernel = kernel.get()?;
    let description = kernel.description();
    Ok(match name {
        CL_KERNEL_FUNCTION_NAME => Info::text(&description.name),
        CL_KERNEL_NUM_ARGS => Info::of(description.parameters.len() as u32),
        CL_KERNEL_REFERENCE_COUNT => kernel.reference_count(),
        CL_KERNEL_CONTEXT => Info::handle(kernel.program.context.handle()),
        CL_KERNEL_PROGRAM => Info::handle(kernel.program.handle()),
        CL_KERNEL_ATTRIBUTES => Info::text(&kernel.attributes()),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub fn argument_info(kernel: Handle<Kernel>, index: u32, name: cl_kernel_arg_info) -> Result<Info> {
    let kernel = kernel.get()?;
    let parameter = kernel.parameter(index)?;
    ensure(kernel.program.keeps_argument_info(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
    let known =
        |text: &str| ensure(!text.is_empty(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE).map(|()| Info::text(text));
    Ok(match name {
        CL_KERNEL_ARG_NAME => known(&parameter.name)?,
        CL_KERNEL_ARG_TYPE_NAME => known(&parameter.type_name)?,
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::of(match parameter.kind {
            ParameterKind::Buffer if parameter.constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParameterKind::Buffer => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ParameterKind::Shared => CL_KERNEL_ARG_ADDRESS_LOCAL,
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::of(CL_KERNEL_ARG_ACCESS_NONE),
        CL_KERNEL_ARG_TYPE_QUALIFIER => Info::of(kernel.qualifiers(index)?),
        _ => return Err(CL_INVALID_VALUE),
    })
}

/// The kernel of a query whose device may be left out.
fn on_device(kernel: Handle<Kernel>, device: Handle<Device>) -> Result<Ref<Kernel>> {
    let kernel = kernel.get()?;
    if device != Handle::NULL {
        device.check()?;
    }
    Ok(kernel)
}

pub fn work_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_work_group_info,
) -> Result<Info> {
    let kernel = on_device(kernel, device)?;
    let description = kernel.description();
    Ok(match name {
        CL_KERNEL_WORK_GROUP_SIZE => Info::of(description.max_local_size as usize),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            Info::of(description.required_local_size.unwrap_or_default().map(|size| size as usize))
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::of(description.simd as usize),
        CL_KERNEL_PRIVATE_MEM_SIZE => Info::of(u64::from(description.private_bytes)),
        CL_KERNEL_LOCAL_MEM_SIZE => {
            let passed = |argument: &Option<Argument>| match argument {
                Some(Argument::Local(size)) => u64::from(*size),
                _ => 0,
            };
            Info::of(
                u64::from(description.shared_bytes) + lock(&kernel.arguments).iter().map(passed).sum::<u64>(),
            )
        }
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub fn subgroup_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: Host,
    capacity: usize,
    value: Host,
    size: Out<usize>,
) -> Result {
    const WORD: usize = size_of::<usize>();
    let kernel = on_device(kernel, device)?;
    let (simd, most) = (kernel.description().simd as usize, kernel.description().max_local_size as usize);
    let product = || {
        let valid = !input.is_null() && [WORD, 2 * WORD, 3 * WORD].contains(&input_size);
        ensure(valid, CL_INVALID_VALUE)?;
        let sizes: Vec<usize> = bytemuck::pod_collect_to_vec(&input.read(input_size));
        Ok::<_, cl_int>(sizes.into_iter().fold(1, usize::saturating_mul))
    };
    let info = match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => product().map(|_| Info::of(simd))?,
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Info::of(product()?.div_ceil(simd)),
        CL_KERNEL_MAX_NUM_SUB_GROUPS => Info::of(most.div_ceil(simd)),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Info::of(0usize),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let items = product()?.saturating_mul(simd);
            let sizes = if items <= most { [items, 1, 1] } else { [0; 3] };
            Info::list(&sizes[..if value.is_null() { 3 } else { (capacity / WORD).clamp(1, 3) }])
        }
        _ => return Err(CL_INVALID_VALUE),
    };
    info.deliver(capacity, value, size)
}
