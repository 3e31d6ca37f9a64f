//! Programs: their inputs, their builds and what can be asked about them.

use std::sync::{Arc, Mutex};

use opencl_sys::*;
use treepie::Specialization;

use crate::compiler::{self, Built, Compiler, Executable, Logged};
use crate::context::Context;
use crate::device::{self, DEVICE, Device};
use crate::ffi::{Host, In, Info, Notify, Out, Text};
use crate::il::{self, is_spirv};
use crate::object::{Handle, Kind, Object, Ref};
use crate::{Result, ensure, lock, settings};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

pub struct Program {
    pub context: Ref<Context>,
    input: Input,
    state: Mutex<State>,
}

enum Input {
    Source(String),
    SpirV(Vec<u8>),
    /// A binary, or the result of linking: the product is all there is.
    Product,
}

#[derive(Default)]
struct State {
    product: Product,
    /// Absent until a build has been tried.
    succeeded: Option<bool>,
    options: String,
    log: String,
    constants: Vec<(String, Specialization)>,
}

#[derive(Clone, Default)]
enum Product {
    #[default]
    None,
    /// LLVM bitcode, or the SPIR-V that the program was made from.
    Object(Vec<u8>),
    Library(Vec<u8>),
    /// Each kernel object shares it.
    Executable(Arc<Executable>),
}

impl Kind for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
}

impl Product {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::None => &[],
            Self::Object(bytes) | Self::Library(bytes) => bytes,
            Self::Executable(executable) => executable.program.binary(),
        }
    }
}

fn executable((program, log): Built) -> (Product, String) {
    (Product::Executable(Arc::new(program)), log)
}

/// Makes an object or a library ready to run.
fn finish(compiler: &Compiler, object: &[u8], state: &State) -> Logged<(Product, String)> {
    let built =
        if is_spirv(object) { compiler.spirv(object, &state.constants) } else { compiler.linked(object) };
    built.map(executable)
}

impl Program {
    pub fn executable(&self) -> Result<Arc<Executable>> {
        match &lock(&self.state).product {
            Product::Executable(program) => Ok(program.clone()),
            _ => Err(CL_INVALID_PROGRAM_EXECUTABLE),
        }
    }

    /// Source keeps it only when its build asked. Other inputs have whatever their maker left in.
    pub fn keeps_argument_info(&self) -> bool {
        !matches!(self.input, Input::Source(_)) || lock(&self.state).options.contains("-cl-kernel-arg-info")
    }

    /// Runs one build step, and records its options, product and log.
    fn step(
        &self,
        options: String,
        [bad_options, failure]: [cl_int; 2],
        make: impl FnOnce(&Compiler, &State) -> Logged<(Product, String)>,
    ) -> Result {
        let settings = settings::get()?;
        let mut state = lock(&self.state);
        let has_kernels = matches!(&state.product, Product::Executable(used) if Arc::strong_count(used) > 1);
        ensure(!has_kernels, CL_INVALID_OPERATION)?;
        let made = compiler::parse_options(&options).map_err(|log| (bad_options, log)).and_then(|flags| {
            make(&Compiler { settings, flags: &flags }, &state).map_err(|log| (failure, log))
        });
        state.options = options;
        state.succeeded = Some(made.is_ok());
        match made {
            Ok(made) => {
                (state.product, state.log) = made;
                Ok(())
            }
            Err((code, log)) => {
                state.log = log;
                if !matches!(self.input, Input::Product) {
                    state.product = Product::None;
                }
                Err(code)
            }
        }
    }
}

fn create(context: Handle<Context>, input: Input, product: Product) -> Result<Handle<Program>> {
    let state = Mutex::new(State { product, ..State::default() });
    Ok(Object::create(Program { context: context.get()?, input, state }))
}

pub fn create_with_source(
    context: Handle<Context>,
    count: u32,
    strings: In<Text>,
    lengths: In<usize>,
) -> Result<Handle<Program>> {
    context.check()?;
    let strings = strings.list(count).filter(|list| !list.is_empty()).ok_or(CL_INVALID_VALUE)?;
    let lengths = lengths.read(strings.len()).unwrap_or_else(|| vec![0; strings.len()]);
    let mut bytes = Vec::new();
    for (string, length) in strings.into_iter().zip(lengths) {
        let part = match length {
            0 => string.string().map(String::into_bytes),
            _ => string.read(length).map(bytemuck::cast_vec),
        };
        bytes.extend(part.ok_or(CL_INVALID_VALUE)?.into_iter().take_while(|&byte| byte != 0));
    }
    create(context, Input::Source(String::from_utf8_lossy(&bytes).into_owned()), Product::None)
}

pub fn create_with_il(context: Handle<Context>, il: Host, length: usize) -> Result<Handle<Program>> {
    context.check()?;
    ensure(!il.is_null(), CL_INVALID_VALUE)?;
    let spirv = il.read(length);
    ensure(is_spirv(&spirv), CL_INVALID_VALUE)?;
    create(context, Input::SpirV(spirv), Product::None)
}

pub fn create_with_binary(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<Host>,
    statuses: Out<cl_int>,
) -> Result<Handle<Program>> {
    context.check()?;
    ensure(count > 0, CL_INVALID_VALUE)?;
    device::check_list(count, devices)?;
    ensure(count == 1, CL_INVALID_DEVICE)?;
    let (lengths, binaries) = lengths.read(1).zip(binaries.read(1)).ok_or(CL_INVALID_VALUE)?;
    let product = ensure(lengths[0] > 0 && !binaries[0].is_null(), CL_INVALID_VALUE).and_then(|()| {
        let bytes = binaries[0].read(lengths[0]);
        if bytes.starts_with(BITCODE_MAGIC) || is_spirv(&bytes) {
            return Ok(Product::Object(bytes));
        }
        let loaded = Compiler { settings: settings::get()?, flags: &[] }.binary(&bytes);
        loaded.map(|built| executable(built).0).or(Err(CL_INVALID_BINARY))
    });
    statuses.set(product.as_ref().err().copied().unwrap_or(CL_SUCCESS));
    create(context, Input::Product, product?)
}

pub fn specialize(program: Handle<Program>, id: u32, size: usize, value: Host) -> Result {
    let program = program.get()?;
    let Input::SpirV(spirv) = &program.input else { return Err(CL_INVALID_PROGRAM) };
    let wanted = il::constant_size(spirv, id).ok_or(CL_INVALID_SPEC_ID)?;
    ensure(!value.is_null() && size == wanted && size <= size_of::<u64>(), CL_INVALID_VALUE)?;
    let mut bits = [0; 8];
    bits[..size].copy_from_slice(&value.read(size));
    let constants = &mut lock(&program.state).constants;
    let id = id.to_string();
    constants.retain(|(other, _)| *other != id);
    constants.push((id, Specialization::Bits(u64::from_le_bytes(bits))));
    Ok(())
}

pub fn build(
    handle: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: Text,
    notify: Notify,
    data: Host,
) -> Result {
    let program = handle.get()?;
    device::check_list(count, devices)?;
    notify.check_optional(data)?;
    let codes = [CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE];
    let outcome = program.step(options.string().unwrap_or_default(), codes, |compiler, state| {
        match (&program.input, &state.product) {
            (Input::Source(text), _) => compiler.source(text).map(executable),
            (Input::SpirV(spirv), _) => finish(compiler, spirv, state),
            (Input::Product, Product::Executable(_)) => Ok((state.product.clone(), String::new())),
            (Input::Product, object) => finish(compiler, object.bytes(), state),
        }
    });
    notify.call(handle, data);
    outcome
}

pub fn compile(
    handle: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: Text,
    header_count: u32,
    headers: In<Handle<Program>>,
    header_names: In<Text>,
    notify: Notify,
    data: Host,
) -> Result {
    let program = handle.get()?;
    device::check_list(count, devices)?;
    notify.check_optional(data)?;
    let lists = header_names.list(header_count).zip(headers.list(header_count));
    let (names, headers) = lists.ok_or(CL_INVALID_VALUE)?;
    let named = |(name, header): (Text, Handle<Program>)| match &header.get()?.input {
        Input::Source(text) => Ok((name.string().ok_or(CL_INVALID_VALUE)?, text.clone())),
        _ => Err(CL_INVALID_OPERATION),
    };
    // Of two headers with one name the first counts, so it is written last.
    let headers = names.into_iter().zip(headers).rev().map(named).collect::<Result<Vec<_>>>()?;
    let options = options.string().unwrap_or_default();
    let codes = [CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE];
    let outcome = match &program.input {
        Input::Source(text) => program.step(options, codes, |compiler, _| {
            compiler.object(text, &headers).map(|object| (Product::Object(object.bytes), object.log))
        }),
        Input::SpirV(spirv) => {
            program.step(options, codes, |_, _| Ok((Product::Object(spirv.clone()), String::new())))
        }
        Input::Product => return Err(CL_INVALID_OPERATION),
    };
    notify.call(handle, data);
    outcome
}

/// Unlike other creations, a failed link still gives a program, which holds the log.
pub fn link(
    context: Handle<Context>,
    device_count: u32,
    devices: In<Handle<Device>>,
    options: Text,
    count: u32,
    inputs: In<Handle<Program>>,
    notify: Notify,
    data: Host,
    status: Out<cl_int>,
) -> Result<Handle<Program>> {
    let attempt = || {
        context.check()?;
        device::check_list(device_count, devices)?;
        notify.check_optional(data)?;
        link_checked(context, options.string().unwrap_or_default(), count, inputs)
    };
    let (handle, outcome) = attempt().inspect_err(|&code| status.set(code))?;
    status.set(outcome.err().unwrap_or(CL_SUCCESS));
    notify.call(handle, data);
    Ok(handle)
}

fn link_checked(
    context: Handle<Context>,
    options: String,
    count: u32,
    inputs: In<Handle<Program>>,
) -> Result<(Handle<Program>, Result)> {
    const LIBRARY: &str = "-create-library";
    let (mut objects, mut constants) = (Vec::new(), Vec::new());
    for input in inputs.list(count).filter(|list| !list.is_empty()).ok_or(CL_INVALID_VALUE)? {
        let input = input.get()?;
        let state = lock(&input.state);
        ensure(matches!(state.product, Product::Object(_) | Product::Library(_)), CL_INVALID_OPERATION)?;
        objects.push(state.product.bytes().to_vec());
        constants.extend(state.constants.clone());
    }
    let is_library = options.split_whitespace().any(|word| word == LIBRARY);
    let others = options.replace(LIBRARY, "");
    compiler::parse_options(&others).or(Err(CL_INVALID_LINKER_OPTIONS))?;

    let handle = create(context, Input::Product, Product::None)?;
    let program = handle.get()?;
    lock(&program.state).constants = constants;
    let codes = [CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE];
    let outcome = program.step(others, codes, |compiler, state| {
        let joined = compiler::link(objects)?;
        if is_library {
            Ok((Product::Library(joined), String::new()))
        } else {
            finish(compiler, &joined, state)
        }
    });
    lock(&program.state).options = options;
    Ok((handle, outcome))
}

pub fn info(
    program: Handle<Program>,
    name: cl_program_info,
    capacity: usize,
    value: Host,
    size: Out<usize>,
) -> Result {
    let program = program.get()?;
    let info = match (name, &program.input) {
        (CL_PROGRAM_REFERENCE_COUNT, _) => program.reference_count(),
        (CL_PROGRAM_CONTEXT, _) => Info::handle(program.context.handle()),
        (CL_PROGRAM_NUM_DEVICES, _) => Info::of(1u32),
        (CL_PROGRAM_DEVICES, _) => Info::handle(DEVICE.handle()),
        (CL_PROGRAM_SOURCE, Input::Source(text)) => Info::text(text),
        (CL_PROGRAM_SOURCE, _) => Info::text(""),
        (CL_PROGRAM_IL, Input::SpirV(spirv)) => Info::list(spirv),
        (CL_PROGRAM_IL, _) => Info::default(),
        (CL_PROGRAM_BINARY_SIZES, _) => Info::of(lock(&program.state).product.bytes().len()),
        // The value is the application's list of places to write to, and stays as it is.
        (CL_PROGRAM_BINARIES, _) if value.is_null() || capacity < size_of::<Host>() => Info::of(0usize),
        (CL_PROGRAM_BINARIES, _) => {
            let place = value.read_address();
            if !place.is_null() {
                place.write(lock(&program.state).product.bytes());
            }
            Info::of(place.address())
        }
        (CL_PROGRAM_NUM_KERNELS, _) => Info::of(program.executable()?.program.kernels().len()),
        (CL_PROGRAM_KERNEL_NAMES, _) => {
            let executable = program.executable()?;
            let names: Vec<_> =
                executable.program.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
            Info::text(&names.join(";"))
        }
        (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
            Info::flag(false)
        }
        _ => return Err(CL_INVALID_VALUE),
    };
    info.deliver(capacity, value, size)
}

pub fn build_info(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_program_build_info,
) -> Result<Info> {
    let program = program.get()?;
    device.check()?;
    let state = lock(&program.state);
    Ok(match name {
        CL_PROGRAM_BUILD_STATUS => Info::of(match state.succeeded {
            None => CL_BUILD_NONE,
            Some(true) => CL_BUILD_SUCCESS,
            Some(false) => CL_BUILD_ERROR,
        }),
        CL_PROGRAM_BUILD_OPTIONS => Info::text(&state.options),
        CL_PROGRAM_BUILD_LOG => Info::text(&state.log),
        CL_PROGRAM_BINARY_TYPE => Info::of(match state.product {
            Product::None => CL_PROGRAM_BINARY_TYPE_NONE,
            Product::Object(_) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Product::Library(_) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Product::Executable(_) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => Info::of(match &state.product {
            Product::Executable(executable) => executable.program.data_bytes() as usize,
            _ => 0,
        }),
        _ => return Err(CL_INVALID_VALUE),
    })
}
