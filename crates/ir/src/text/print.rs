//! Prints modules and functions. Nothing here trusts its input, since a validator's report prints too.

use std::fmt::{self, Display, Formatter, Write};

use treepie_launch::{Binding, Parameter, ParameterKind, Signature};

use super::lexer::{self, quoted};
use super::typing::Stated;
use super::{Symbols, VERSION, attr, literal};
use crate::{Attr, FloatMode, Function, FunctionId, Global, GlobalId, Module, Op, SourcePlace, Type, Value};

/// Deeper scopes are not indented further, so that the text stays linear in the function's size.
const DEEPEST_INDENT: usize = 40;
const DATA_PER_LINE: usize = 8;

fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let symbols = Symbols::new(self);
        writeln!(f, "treepie {VERSION}")?;
        for file in &self.files {
            writeln!(f, "file {}", quoted(file))?;
        }
        for (global, id) in self.globals.iter().zip(0..) {
            print_global(f, global, GlobalId(id), &symbols)?;
        }
        // A kernel is written together with its function, wherever reading that back keeps both in order.
        let mut kernels = self.kernels.iter().peekable();
        for (function, id) in self.functions.iter().zip((0..).map(FunctionId)) {
            let symbol = symbols.function(id);
            let printer = FunctionPrinter::new(function, Some(self), &symbols);
            let plain = function.results.is_empty() && printer.phis(Value::ENTRY).is_empty();
            match kernels.next_if(|k| plain && k.function == id && kernel_symbol(&k.signature) == symbol) {
                Some(kernel) => write!(f, "\n{}", kernel_header(&kernel.signature))?,
                None => write!(f, "\n{}", printer.header(&symbol))?,
            }
            printer.body(f)?;
        }
        for kernel in kernels {
            writeln!(f, "\n{} = {}", kernel_header(&kernel.signature), symbols.function(kernel.function))?;
        }
        for &function in &self.exports {
            writeln!(f, "\nexport {}", symbols.function(function))?;
        }
        Ok(())
    }
}

/// Outside its module, a function has no source locations, and names callees and globals by number.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let symbols = Symbols::default();
        let printer = FunctionPrinter::new(self, None, &symbols);
        f.write_str(&printer.header(&format!("@{}", lexer::name(&self.name))))?;
        printer.body(f)
    }
}

impl Function {
    /// The lines of its text, each with the instruction that it shows.
    pub fn listing(&self) -> Vec<(Value, String)> {
        let symbols = Symbols::default();
        let printer = FunctionPrinter::new(self, None, &symbols);
        let mut lines = vec![(Value::ENTRY, printer.header(&format!("@{}", lexer::name(&self.name))) + " {")];
        _ = printer.each_line(|inst, indent, line| {
            lines.push((inst, format!("{:indent$}{line}", "")));
            Ok(())
        });
        lines
    }
}

fn print_global(f: &mut Formatter<'_>, global: &Global, id: GlobalId, symbols: &Symbols) -> fmt::Result {
    let Global { space, size, align, data, pointers, .. } = global;
    write!(f, "global {} {} size={size} align={align}", symbols.global(id), space.name())?;
    let is_text = data.iter().rev().skip(1).all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    match data.as_chunks::<4>() {
        _ if data.is_empty() => {}
        (words, []) if !is_text => {
            let word = |word: &[u8; 4]| format!("{:#x}", u32::from_le_bytes(*word));
            let lines = Vec::from_iter(words.chunks(DATA_PER_LINE).map(|line| commas(line.iter().map(word))));
            write!(f, " data=b32[{}]", lines.join(",\n  "))?;
        }
        _ => write!(f, " data={}", quoted(data))?,
    }
    for pointer in pointers {
        write!(f, " pointer({}, {}, {})", pointer.offset, symbols.global(pointer.target), pointer.addend)?;
    }
    writeln!(f)
}

fn kernel_symbol(signature: &Signature) -> String {
    format!("@{}", lexer::name(&signature.name))
}

fn kernel_header(signature: &Signature) -> String {
    let lines = signature.parameters.iter().map(|parameter| format!("\n  {},", print_parameter(parameter)));
    let close = if signature.parameters.is_empty() { ")" } else { "\n)" };
    let local = signature.required_local_size.map(|size| format!(" local_size=[{}]", commas(size)));
    let subgroup = signature.required_subgroup_size.map(|size| format!(" subgroup_size={size}"));
    let items = signature.max_group_items.map(|items| format!(" max_group_items={items}"));
    let rest = String::from_iter(lines.chain([close.to_owned()]).chain(local).chain(subgroup).chain(items));
    format!("kernel {}({rest}", kernel_symbol(signature))
}

fn print_parameter(Parameter { name, type_name, kind }: &Parameter) -> String {
    let kind = match *kind {
        ParameterKind::Value { size, align } => format!("value size={size} align={align}"),
        ParameterKind::Shared { align } => format!("shared align={align}"),
        ParameterKind::BufferSize { of } => format!("buffer_size of={of}"),
        ParameterKind::Buffer { constant, read_only, binding } => {
            let binding = binding.map(|Binding { set, binding, element }| [set, binding, element]);
            let binding =
                binding.map(|numbers| format!(" binding=[{}]", commas(numbers))).unwrap_or_default();
            let constant = if constant { " constant" } else { "" };
            format!("buffer{constant}{}{binding}", if read_only { " read_only" } else { "" })
        }
    };
    let type_name = if type_name.is_empty() { String::new() } else { format!(" {}", quoted(type_name)) };
    format!("{}: {kind}{type_name}", lexer::name(name))
}

pub(crate) struct FunctionPrinter<'a> {
    function: &'a Function,
    module: Option<&'a Module>,
    symbols: &'a Symbols,
    /// Values are numbered in the order in which they are defined, and labels apart from them.
    numbers: Vec<u32>,
    /// For a first marker, its `end`.
    ends: Vec<Option<Value>>,
    /// For a scope, whether it needs a label; for a `break`, whether it needs to name it.
    labelled: Vec<bool>,
}

impl<'a> FunctionPrinter<'a> {
    pub fn new(function: &'a Function, module: Option<&'a Module>, symbols: &'a Symbols) -> Self {
        let mut ends = vec![None; function.inst_count()];
        let mut labelled = vec![false; function.inst_count()];
        let mut open = Vec::new();
        for inst in function.insts() {
            match (function[inst].op, function.target(inst)) {
                (op, _) if op.opens_scope() => open.push(inst),
                (Op::End, _) => open.pop().into_iter().for_each(|scope| ends[scope.index()] = Some(inst)),
                (Op::Break, Some(scope)) if scope != Value::ENTRY && open.last() != Some(&scope) => {
                    labelled[inst.index()] = true;
                    labelled.get_mut(scope.index()).into_iter().for_each(|needed| *needed = true);
                }
                _ => {}
            }
        }
        let (mut values, mut labels) = (0.., 0..);
        let number = |inst: Value| match function[inst] {
            made if made.ty != Type::VOID => values.next(),
            made if made.op.opens_scope() && labelled[inst.index()] => labels.next(),
            _ => None,
        };
        let numbers = function.insts().map(number).map(|number| number.unwrap_or(u32::MAX)).collect();
        Self { function, module, symbols, numbers, ends, labelled }
    }

    fn header(&self, symbol: &str) -> String {
        let results = &self.function.results;
        let arrow = if results.is_empty() { "" } else { " -> " };
        format!("function {symbol}({}){arrow}{}", self.definitions(self.phis(Value::ENTRY)), commas(results))
    }

    fn body(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        let FloatMode { flushed_sizes, rounding } = function.float_mode;
        if flushed_sizes != 0 {
            let sizes = Type::BIT_SIZES.into_iter().filter(|&bits| function.float_mode.flushes(bits));
            write!(f, " flush=[{}]", commas(sizes))?;
        }
        if rounding != FloatMode::default().rounding {
            write!(f, " rounding={rounding}")?;
        }
        writeln!(f, " {{")?;
        for (index, ty) in function.locals.iter().enumerate() {
            writeln!(f, "  local ${index}: {ty}")?;
        }
        for (index, variable) in function.variables.iter().enumerate() {
            writeln!(f, "  variable &{index} size={} align={}", variable.size, variable.align)?;
        }
        self.each_line(|_, indent, line| writeln!(f, "{:indent$}{line}", ""))
    }

    /// Visits each instruction that has a line of its own, with its indent and its text.
    fn each_line(&self, mut visit: impl FnMut(Value, usize, String) -> fmt::Result) -> fmt::Result {
        let function = self.function;
        let mut open = vec![Op::Entry];
        let mut takes_phis = true;
        let mut insts = function.insts().skip(1).filter(|&inst| function[inst].op != Op::Nop).peekable();
        while let Some(inst) = insts.next() {
            let op = function[inst].op;
            let innermost = open.last().copied();
            let depth = open.len().saturating_sub(usize::from(matches!(op, Op::Else | Op::End)));
            let implied = match op {
                Op::Phi => takes_phis,
                Op::Else => insts.peek().is_some_and(|&next| self.is_implied(next, innermost)),
                _ => self.is_implied(inst, innermost),
            };
            if !implied {
                visit(inst, 2 * depth.min(DEEPEST_INDENT), self.line(inst))?;
            }
            takes_phis = matches!(op, Op::Loop | Op::End | Op::Call) || takes_phis && op == Op::Phi;
            if op.opens_scope() {
                open.push(op);
            } else if op == Op::End {
                open.pop();
            }
        }
        Ok(())
    }

    /// Whether an instruction is the jump with which an arm ends if the text gives it none.
    fn is_implied(&self, inst: Value, innermost: Option<Op>) -> bool {
        let usual = if innermost == Some(Op::Loop) { Op::Continue } else { Op::Break };
        let returns_early = self.function.target(inst) == Some(Value::ENTRY) && innermost != Some(Op::Entry);
        self.function[inst].op == usual
            && self.function.args(inst).is_empty()
            && !(self.labelled[inst.index()] || returns_early)
    }

    fn line(&self, inst: Value) -> String {
        let (mut text, op) = (self.instruction(inst), self.function[inst].op);
        let place = self.module.and_then(|module| module.place(self.function[inst].location));
        if let Some(SourcePlace { file, line, column }) = place.filter(|_| !matches!(op, Op::Else | Op::End))
        {
            let file = if file == 0 { String::new() } else { format!(" in {file}") };
            _ = write!(text, " at {line}:{column}{file}");
        }
        if op.opens_scope() { text + " {" } else { text }
    }

    /// An instruction without its location and its arms.
    pub fn instruction(&self, inst: Value) -> String {
        let function = self.function;
        let (op, attr) = (function[inst].op, function.attr(inst));
        let results = match op {
            Op::Else => return "} else {".to_owned(),
            Op::End => return "}".to_owned(),
            Op::Call => self.phis(inst),
            _ if function[inst].ty != Type::VOID => vec![inst],
            _ => self.ends[inst.index()].map(|end| self.phis(end)).unwrap_or_default(),
        };
        let mut words = Vec::from_iter((!results.is_empty()).then(|| self.definitions(results) + " ="));
        let name = match (op, attr) {
            (Op::Break, Attr::Scope(Value::ENTRY)) => "return",
            (Op::Break, _) if !self.labelled[inst.index()] => "yield",
            _ => op.name(),
        };
        words.push(match attr::print(attr, self.symbols) {
            attr if attr.is_empty() => name.to_owned(),
            attr => format!("{name}({})", attr.join(" ")),
        });
        words.extend(literal::flag_words(function[inst].flags).map(str::to_owned));
        if self.labelled[inst.index()] {
            words.push(format!("'{}", self.number(function.target(inst).unwrap_or(inst))));
        }
        let operands = self.operands(inst);
        if op == Op::Loop && !operands.is_empty() {
            let phis = self.phis(inst).into_iter().map(|phi| self.definitions([phi]));
            let carried = phis.chain(std::iter::repeat("?".to_owned())).zip(operands);
            words.push(format!("({})", commas(carried.map(|(phi, initial)| format!("{phi} = {initial}")))));
        } else if !operands.is_empty() {
            words.push(commas(operands));
        }
        words.join(" ")
    }

    fn operands(&self, inst: Value) -> Vec<String> {
        let function = self.function;
        let (made, args) = (function[inst], function.args(inst));
        let types = Vec::from_iter(args.iter().map(|&arg| function.op(arg).map(|_| function[arg].ty)));
        let stated =
            Stated { op: made.op, attr: function.attr(inst), result: Some(made.ty), operands: &types };
        let operand = |(at, &arg): (usize, &Value)| {
            let swizzle = function.swizzles(inst).and_then(|swizzles| swizzles.get(at).copied());
            match (function.constants().get(arg.index()).filter(|_| arg.is_constant()), swizzle) {
                (Some(&constant), _) => {
                    let text = literal::print(constant, stated.reads_float(at));
                    let ty = if swizzle.is_some() { constant.ty.element() } else { constant.ty };
                    let evident = ty == stated.constant(at) || ty == Type::BOOL && constant.bits.is_some();
                    if evident { text } else { format!("{text}:{ty}") }
                }
                (None, Some(swizzle)) => {
                    format!("{}.{}", self.value(arg), literal::print_swizzle(swizzle, made.ty.components()))
                }
                (None, None) => self.value(arg),
            }
        };
        args.iter().enumerate().map(operand).collect()
    }

    fn phis(&self, marker: Value) -> Vec<Value> {
        self.function.op(marker).map(|_| self.function.phis(marker).collect()).unwrap_or_default()
    }

    fn definitions(&self, values: impl IntoIterator<Item = Value>) -> String {
        commas(values.into_iter().map(|value| format!("{}: {}", self.value(value), self.function[value].ty)))
    }

    fn value(&self, value: Value) -> String {
        format!("%{}", self.number(value))
    }

    fn number(&self, inst: Value) -> String {
        let number = self.function.op(inst).map(|_| self.numbers[inst.index()]);
        number.filter(|&number| number != u32::MAX).map_or("?".to_owned(), |number| number.to_string())
    }
}
