//! Parses what stands at the top level: files, globals, kernels and the headers of functions.

use treepie_launch::{Binding, Parameter, ParameterKind, Signature};

use super::attr::Declared;
use super::body::{Body, Definition};
use super::lexer::{Parsed, ROUND, SQUARE, Token, Tokens};
use super::symbols::name_of;
use super::{VERSION, literal};
use crate::{
    Builder, FloatMode, FunctionId, Global, GlobalId, Kernel, Module, Pointer, Rounding, Space, Type,
};

pub(super) struct Parser<'a> {
    pub tokens: Tokens<'a>,
    pub module: Module,
    pub declared: Declared<'a>,
    /// The index that the text's own file will have, if instructions are to be located in it.
    pub own_file: Option<u32>,
}

pub(super) fn parse(text: &str, file: Option<&str>) -> Parsed<Module> {
    let tokens = Tokens::new(text)?;
    let (declared, files) = look_ahead(tokens.rest())?;
    let mut parser = Parser { tokens, module: Module::default(), declared, own_file: file.map(|_| files) };
    loop {
        let first = parser.tokens.take();
        match first.text {
            "" => break,
            "\n" => continue,
            "treepie" => parser.version()?,
            "file" => parser.module.files.push(parser.tokens.take().string()?),
            "global" => parser.global()?,
            "function" => parser.function()?,
            "kernel" => parser.kernel()?,
            "export" => {
                parser.module.exports.push(parser.declared.functions.get(parser.tokens.expect_named('@')?)?)
            }
            _ => return Err(first.unexpected("`function`, `kernel`, `global` or `file`")),
        }
        parser.tokens.expect_line_end()?;
    }
    parser.module.files.extend(file.map(str::to_owned));
    Ok(parser.module)
}

/// Numbers the functions and globals, which may be used before they are defined, and counts the files.
fn look_ahead<'a>(tokens: &[Token<'a>]) -> Parsed<(Declared<'a>, u32)> {
    let (mut declared, mut files) = (Declared::default(), 0);
    for line in tokens.split(|token| token.text == "\n") {
        let [first, symbol, ..] = *line else { continue };
        match first.text {
            "file" => files += 1,
            "global" => declared.globals.define(symbol, GlobalId(declared.globals.count()))?,
            "function" | "kernel" if line.iter().any(|token| token.text == "{") => {
                declared.functions.define(symbol, FunctionId(declared.functions.count()))?;
            }
            _ => {}
        }
    }
    Ok((declared, files))
}

impl<'a> Parser<'a> {
    fn version(&mut self) -> Parsed<()> {
        let token = self.tokens.take();
        match token.integer()? {
            VERSION => Ok(()),
            other => {
                Err(token.error(format!("this is version {other} of the text form; {VERSION} is supported")))
            }
        }
    }

    fn global(&mut self) -> Parsed<()> {
        let tokens = &mut self.tokens;
        let name = name_of(tokens.expect_named('@')?)?;
        let space = tokens.one_of(Space::ALL, Space::name)?;
        let (size, align) = tokens.size_and_align()?;
        let data = if tokens.eat("data") { data(tokens)? } else { Vec::new() };
        let mut pointers = Vec::new();
        while tokens.eat("pointer") {
            tokens.expect("(")?;
            let offset = tokens.take().integer()?;
            tokens.expect(",")?;
            let target = self.declared.globals.get(tokens.expect_named('@')?)?;
            let addend = if tokens.eat(",") { tokens.take().integer()? } else { 0 };
            tokens.expect(")")?;
            pointers.push(Pointer { offset, target, addend });
        }
        self.module.add_global(Global { name, space, size, align, data, pointers });
        Ok(())
    }

    fn function(&mut self) -> Parsed<()> {
        let name = name_of(self.tokens.expect_named('@')?)?;
        let parameters = self.tokens.enclosed(ROUND, Definition::parse)?;
        let types: Vec<Type> = parameters.iter().map(Definition::stated_type).collect::<Parsed<_>>()?;
        let results = if self.tokens.eat("->") { self.tokens.list(|t| t.take().ty())? } else { Vec::new() };
        let mut body = self.open_body(Builder::new(name, &types, &results))?;
        for (parameter, value) in parameters.iter().zip(body.builder.parameters()) {
            body.values.define(parameter.name, value)?;
        }
        body.parse().map(drop)
    }

    fn kernel(&mut self) -> Parsed<()> {
        let tokens = &mut self.tokens;
        let name = name_of(tokens.expect_named('@')?)?;
        let (names, parameters): (Vec<_>, _) = tokens.enclosed(ROUND, parameter)?.into_iter().unzip();
        let required_local_size = tokens.eat("local_size").then(|| triple(tokens, 1)).transpose()?;
        let required_subgroup_size = tokens.setting("subgroup_size")?;
        let max_group_items = tokens.setting("max_group_items")?;
        let signature =
            Signature { name, parameters, required_local_size, max_group_items, required_subgroup_size };
        let function = if tokens.eat("=") {
            self.declared.functions.get(tokens.expect_named('@')?)?
        } else {
            let mut body = self.open_body(Builder::new(&signature.name, &[], &[]))?;
            for ((name, parameter), index) in names.into_iter().zip(&signature.parameters).zip(0..) {
                if name.text.starts_with('%') {
                    let bits = parameter.kind.size().saturating_mul(8);
                    if !Type::BIT_SIZES.contains(&bits) {
                        return Err(name.error("only a parameter of 1, 2, 4 or 8 bytes can be a value"));
                    }
                    body.values.define(name, body.builder.argument(Type::scalar(bits), index, 0))?;
                }
            }
            body.parse()?
        };
        self.module.kernels.push(Kernel { signature, function });
        Ok(())
    }

    /// Reads the float mode and the opening brace.
    fn open_body(&mut self, builder: Builder) -> Parsed<Body<'_, 'a>> {
        let tokens = &mut self.tokens;
        let mut mode = FloatMode::default();
        if tokens.eat("flush") {
            tokens.expect("=")?;
            let size =
                |tokens: &mut Tokens| tokens.one_of(&[(16, "16"), (32, "32"), (64, "64")], |size| size.1);
            mode.flushed_sizes = tokens.enclosed(SQUARE, size)?.into_iter().fold(0, |all, size| all | size.0);
        }
        if tokens.eat("rounding") {
            tokens.expect("=")?;
            mode.rounding = tokens.one_of(&Rounding::ALL, Rounding::name)?;
        }
        tokens.expect("{")?;
        Ok(Body::new(self, builder.verbatim().with_float_mode(mode)))
    }
}

/// `="bytes"`, or `=TYPE[constants]`.
fn data(tokens: &mut Tokens) -> Parsed<Vec<u8>> {
    tokens.expect("=")?;
    let first = tokens.take();
    if first.text.starts_with('"') {
        return first.bytes();
    }
    let ty = first.ty()?;
    let constants = tokens.enclosed(SQUARE, |tokens| literal::parse(tokens.take(), ty, false))?;
    let bytes = |bits: Option<u64>| bits.unwrap_or(0).to_le_bytes().into_iter().take(ty.bytes() as usize);
    Ok(constants.into_iter().flat_map(|constant| bytes(constant.bits)).collect())
}

/// `=[a, b, c]`, where those left out at the end are `default`.
fn triple(tokens: &mut Tokens, default: u32) -> Parsed<[u32; 3]> {
    tokens.expect("=")?;
    let start = tokens.peek();
    match tokens.enclosed(SQUARE, |tokens| tokens.take().integer())? {
        given if given.len() > 3 => Err(start.error("expected at most three numbers")),
        given => Ok(std::array::from_fn(|at| given.get(at).copied().unwrap_or(default))),
    }
}

fn parameter<'a>(tokens: &mut Tokens<'a>) -> Parsed<(Token<'a>, Parameter)> {
    let name = tokens.take();
    tokens.expect(":")?;
    let word = tokens.take();
    let kind = match word.text {
        "value" => tokens.size_and_align().map(|(size, align)| ParameterKind::Value { size, align })?,
        "shared" => ParameterKind::Shared { align: tokens.setting("align")?.unwrap_or(Type::B32.bytes()) },
        "buffer_size" => {
            tokens.expect("of")?;
            ParameterKind::BufferSize { of: tokens.assigned()? }
        }
        "buffer" => {
            let (constant, read_only) = (tokens.eat("constant"), tokens.eat("read_only"));
            let binding = tokens.eat("binding").then(|| triple(tokens, 0)).transpose()?;
            let binding = binding.map(|[set, binding, element]| Binding { set, binding, element });
            ParameterKind::Buffer { constant, read_only, binding }
        }
        _ => {
            let ty =
                word.ty().map_err(|_| word.unexpected("buffer, buffer_size, shared, value or a type"))?;
            ParameterKind::Value { size: ty.bytes(), align: ty.bytes().next_power_of_two() }
        }
    };
    let type_name = if tokens.peek().text.starts_with('"') { tokens.take().string()? } else { String::new() };
    Ok((name, Parameter { name: name_of(name)?, type_name, kind }))
}
