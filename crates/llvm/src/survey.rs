//! Finds where a module's definitions are, without reading them.

use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::error::Result;
use crate::lexer::{Kind, Token};
use crate::types::{Dialect, Types};

/// The metadata that lists the formats of rewritten calls of `printf`.
pub const PRINTF_FORMATS: &str = "llvm.printf.fmts";

#[derive(Clone, Copy)]
pub struct FunctionText<'a> {
    pub name: &'a Token<'a>,
    /// After `define`.
    pub header: usize,
    /// After the opening brace.
    pub body: usize,
    pub is_kernel: bool,
    /// Other modules can call it.
    pub is_visible: bool,
    /// It stays visible in a linked object.
    pub is_public: bool,
}

#[derive(Default)]
pub struct Survey<'a> {
    /// In the order of the text.
    pub functions: Vec<FunctionText<'a>>,
    pub function_names: FxHashMap<&'a str, usize>,
    /// What follows each name's `=`.
    pub globals: FxHashMap<&'a str, usize>,
    pub metadata: FxHashMap<&'a str, usize>,
    /// What follows the number of each group of attributes.
    pub attributes: FxHashMap<&'a str, usize>,
    /// LLVM has rewritten `printf` for AMD's runtime.
    pub has_printf_records: bool,
}

impl<'a> Survey<'a> {
    pub fn new(tokens: &'a [Token<'a>]) -> Result<(Self, Types<'a>)> {
        // LLVM's own tests name no target, and mean the one on the command line.
        let (mut survey, mut types) = (Self::default(), Types::new(Dialect::Amdgcn));
        let mut cursor = Cursor::new(tokens);
        while cursor.peek().kind != Kind::End {
            let start = cursor;
            let first = cursor.next();
            match (first.kind, first.text) {
                (Kind::Word, "define") => survey.function(&mut cursor)?,
                (Kind::Word, "target") if cursor.eat("triple") => {
                    cursor.expect("=")?;
                    types.dialect = dialect(cursor.take(Kind::Text, "a triple")?)?;
                }
                (Kind::Word, "attributes") => {
                    let number = cursor.take(Kind::Hash, "the group's number")?;
                    survey.attributes.insert(number.text, cursor.at);
                }
                (Kind::Word, "target" | "declare" | "source_filename" | "uselistorder") => {}
                (Kind::Word, "module") => return Err(first.error("inline assembly is not supported")),
                (Kind::Word, comdat) if comdat.starts_with('$') => {}
                // An entry of a summary, as in `^0 = module: (…)`.
                (Kind::Punctuation, "^") => (0..3).for_each(|_| _ = cursor.next()),
                (Kind::Local | Kind::Global | Kind::Metadata, name) => {
                    cursor.expect("=")?;
                    let table = match first.kind {
                        Kind::Local => cursor.expect("type").map(|()| &mut types.definitions)?,
                        Kind::Global => &mut survey.globals,
                        _ => &mut survey.metadata,
                    };
                    if table.insert(name, cursor.at).is_some() {
                        return Err(first.error(format!("`{name}` is defined twice")));
                    }
                }
                _ => return Err(start.expected("a definition")),
            }
            cursor.skip_statement()?;
        }
        let points_at_arguments = |token: &Token| match token.kind {
            Kind::Global => matches!(token.text, "llvm.amdgcn.implicitarg.ptr" | "llvm.amdgcn.dispatch.ptr"),
            _ => token.is("byref"),
        };
        types.has_typed_pointers = tokens.iter().any(|token| token.is("*"));
        types.constants_are_generic = tokens.iter().any(points_at_arguments);
        survey.has_printf_records = survey.metadata.contains_key(PRINTF_FORMATS);
        Ok((survey, types))
    }

    fn function(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let header = cursor.at;
        let mut words = Vec::new();
        while !matches!(cursor.peek().kind, Kind::Global | Kind::End) {
            words.push(cursor.peek());
            cursor.skip()?;
        }
        let says = |any: &[&str]| words.iter().any(|token| any.iter().any(|word| token.is(word)));
        let is_kernel = says(&["amdgpu_kernel", "spir_kernel"]);
        let is_visible = !says(&["internal", "private", "available_externally"]);
        let name = cursor.take(Kind::Global, "the function's name")?;
        // Since clang 21, each OpenCL kernel's body is also a function, for other kernels to call.
        let is_kernel_body = name.text.starts_with("__clang_ocl_kern_imp_");
        let is_public = is_visible && !is_kernel_body && !says(&["hidden", "linkonce", "linkonce_odr"]);
        while !cursor.peek().is("{") && cursor.peek().kind != Kind::End {
            cursor.skip()?;
        }
        let body = cursor.at + 1;
        cursor.clone().expect("{")?;
        if self.function_names.insert(name.text, self.functions.len()).is_some() {
            return Err(name.error(format!("`{}` is defined twice", name.text)));
        }
        self.functions.push(FunctionText { name, header, body, is_kernel, is_visible, is_public });
        cursor.skip()
    }
}

fn dialect(triple: &Token) -> Result<Dialect> {
    match triple.text.split('-').next().unwrap_or_default() {
        // The newer name may carry the chip's version, as in `amdgpu9.00`.
        architecture if architecture == "amdgcn" || architecture.starts_with("amdgpu") => Ok(Dialect::Amdgcn),
        architecture if architecture == "spir64" || architecture.starts_with("spirv64") => Ok(Dialect::Spir),
        other => {
            Err(triple.error(format!("the target `{other}` is not supported: use amdgcn, spir64 or spirv64")))
        }
    }
}
