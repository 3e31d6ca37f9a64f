//! Compiling, and what C can read of a program.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use treepie::{ParameterKind, Source};

use crate::error::guarded;
use crate::options::Request;
use crate::{Failure, Result, array, c_string, kind, text};

/// The header's `TREEPIE_NO_BINDING`.
const NO_BINDING: u32 = u32::MAX;

/// Where a function writes a result for its caller.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

pub struct Program {
    pub inner: treepie::Program,
    kernels: Vec<Kernel>,
    target: CString,
    warnings: CString,
    assembly: OnceLock<treepie::Result<CString>>,
}

/// `treepie_kernel`, followed by what it owns.
#[repr(C)]
struct Kernel {
    name: *const c_char,
    parameter_count: u32,
    required_local_size: [u32; 3],
    max_local_size: u32,
    simd: u32,
    instructions: u32,
    registers: u32,
    spill_bytes: u32,
    shared_bytes: u32,
    private_bytes: u32,
    code_bytes: u32,
    owned_name: CString,
    parameters: Vec<Parameter>,
}

/// `treepie_parameter`, followed by what it owns.
#[repr(C)]
struct Parameter {
    name: *const c_char,
    kind: u32,
    size: u32,
    set: u32,
    binding: u32,
    owned_name: CString,
}

impl Kernel {
    fn new(kernel: &treepie::Kernel) -> Self {
        let owned_name = c_string(&kernel.name);
        Self {
            name: owned_name.as_ptr(),
            parameter_count: kernel.parameters.len() as u32,
            required_local_size: kernel.required_local_size.unwrap_or_default(),
            max_local_size: kernel.max_local_size,
            simd: kernel.simd,
            instructions: kernel.instructions,
            registers: kernel.registers,
            spill_bytes: kernel.spill_bytes,
            shared_bytes: kernel.shared_bytes,
            private_bytes: kernel.private_bytes,
            code_bytes: kernel.code_bytes,
            owned_name,
            parameters: kernel.parameters.iter().map(Parameter::new).collect(),
        }
    }
}

impl Parameter {
    fn new(parameter: &treepie::Parameter) -> Self {
        let kind = match parameter.kind {
            ParameterKind::Buffer => kind::BUFFER,
            ParameterKind::Shared => kind::SHARED,
            ParameterKind::BufferSize(_) => kind::BUFFER_SIZE,
            _ => kind::VALUE,
        };
        let owned_name = c_string(&parameter.name);
        let (set, binding) = parameter.binding.map_or((NO_BINDING, NO_BINDING), |at| (at.set, at.binding));
        Self { name: owned_name.as_ptr(), kind, size: parameter.size, set, binding, owned_name }
    }
}

/// # Safety
/// `list` is null, or holds strings up to a null one.
unsafe fn request(mut list: *const *const c_char) -> Result<Request> {
    let mut request = Request::default();
    // SAFETY: the caller's promise; the loop ends at the null entry.
    unsafe {
        while !list.is_null() && !list.read().is_null() {
            request.set(text(list.read(), "an option")?)?;
            list = list.add(1);
        }
    }
    Ok(request)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn treepie_compile(
    name: *const c_char,
    source: *const u8,
    size: usize,
    options: *const *const c_char,
    program: Out<Option<Box<Program>>>,
) -> Option<Box<Failure>> {
    guarded(|| {
        let program = program.ok_or_else(|| Failure::null("the place for the program"))?.write(None);
        // SAFETY: the header asks for a string, `size` bytes and a list of strings.
        let (name, bytes, request) =
            unsafe { (text(name, "the name")?, array(source, size, "the source")?, request(options)?) };
        let source = match request.language {
            Some(language) => Source::new(name, language, bytes),
            None => Source::detect(name, bytes)?,
        };
        let inner = treepie::compile(&source, &request.options)?;
        let kernels = inner.kernels().iter().map(Kernel::new).collect();
        let [target, warnings] = [inner.target().name(), inner.warnings()].map(c_string);
        *program = Some(Box::new(Program { inner, kernels, target, warnings, assembly: OnceLock::new() }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn treepie_program_free(_: Option<Box<Program>>) {}

#[unsafe(no_mangle)]
extern "C" fn treepie_program_binary(program: Option<&Program>, size: Out<usize>) -> *const u8 {
    let binary = program.map(|program| program.inner.binary());
    if let Some(size) = size {
        size.write(binary.map_or(0, <[u8]>::len));
    }
    binary.map_or(ptr::null(), <[u8]>::as_ptr)
}

#[unsafe(no_mangle)]
extern "C" fn treepie_program_target(program: Option<&Program>) -> *const c_char {
    program.map_or(ptr::null(), |program| program.target.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn treepie_program_warnings(program: Option<&Program>) -> *const c_char {
    program.map_or(ptr::null(), |program| program.warnings.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn treepie_program_disassemble(
    program: Option<&Program>,
    text: Out<*const c_char>,
) -> Option<Box<Failure>> {
    guarded(|| {
        let text = text.ok_or_else(|| Failure::null("the place for the text"))?.write(ptr::null());
        let program = program.ok_or_else(|| Failure::null("the program"))?;
        let assembly =
            program.assembly.get_or_init(|| program.inner.disassemble().map(|text| c_string(&text)));
        *text = assembly.as_ref().map_err(Clone::clone)?.as_ptr();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn treepie_program_kernel(program: Option<&Program>, index: usize) -> Option<&Kernel> {
    program?.kernels.get(index)
}

#[unsafe(no_mangle)]
extern "C" fn treepie_program_parameter(
    program: Option<&Program>,
    kernel: usize,
    index: usize,
) -> Option<&Parameter> {
    program?.kernels.get(kernel)?.parameters.get(index)
}
