//! Parses the statements of a function. Open scopes are a list, so nesting of any depth is safe.

use super::attr::{self, UNSTATED_ALIGN};
use super::declarations::Parser;
use super::lexer::{Parsed, ROUND, Token, Tokens};
use super::literal;
use super::symbols::Names;
use super::typing::Stated;
use crate::{Attr, Builder, Flags, FunctionId, Location, Op, SourcePlace, Swizzle, Type, Value, Variable};

/// `%name`, or `%name: TYPE`.
pub(super) struct Definition<'a> {
    pub name: Token<'a>,
    ty: Option<Type>,
}

impl<'a> Definition<'a> {
    pub fn parse(tokens: &mut Tokens<'a>) -> Parsed<Self> {
        let name = tokens.expect_named('%')?;
        if name.text.contains('.') {
            return Err(name.error("a value's name has no dot, which would start a swizzle"));
        }
        Ok(Self { name, ty: suffix(tokens)? })
    }

    pub fn stated_type(&self) -> Parsed<Type> {
        self.ty
            .ok_or_else(|| self.name.error(format!("state the type here, as in `{}: b32`", self.name.text)))
    }
}

fn suffix(tokens: &mut Tokens) -> Parsed<Option<Type>> {
    tokens.eat(":").then(|| tokens.take().ty()).transpose()
}

/// An operand as written. A constant becomes a value once its type is known.
struct Operand<'a> {
    token: Token<'a>,
    value: Option<Value>,
    /// After the swizzle.
    ty: Option<Type>,
    swizzle: Option<Swizzle>,
}

struct Scope<'a> {
    marker: Value,
    label: Option<Token<'a>>,
    results: Vec<Definition<'a>>,
    in_first_arm_of_if: bool,
}

pub(super) struct Body<'p, 'a> {
    parser: &'p mut Parser<'a>,
    pub builder: Builder,
    pub values: Names<'a, Value>,
    /// The scopes inside the function's own.
    open: Vec<Scope<'a>>,
    arm_ended: bool,
}

impl<'p, 'a> Body<'p, 'a> {
    pub fn new(parser: &'p mut Parser<'a>, builder: Builder) -> Self {
        (parser.declared.locals, parser.declared.variables) = Default::default();
        Self { parser, builder, values: Names::default(), open: Vec::new(), arm_ended: false }
    }

    /// Reads up to the closing brace, and adds the function to the module.
    pub fn parse(mut self) -> Parsed<FunctionId> {
        loop {
            let first = self.parser.tokens.peek();
            if self.parser.tokens.eat("}") {
                match self.open.pop() {
                    Some(scope) => self.close_arm(scope)?,
                    None => return Ok(self.parser.module.add_function(self.builder.finish())),
                }
            } else if first.text.is_empty() {
                return Err(first.unexpected("`}`"));
            } else if !self.parser.tokens.eat("\n") {
                if self.arm_ended {
                    return Err(first.unexpected("`}` after the jump that ends this arm"));
                }
                self.statement()?;
            }
        }
    }

    fn statement(&mut self) -> Parsed<()> {
        let Parser { tokens, declared, .. } = &mut *self.parser;
        let first = tokens.peek();
        if tokens.eat("local") {
            let name = tokens.expect_named('$')?;
            tokens.expect(":")?;
            declared.locals.define(name, self.builder.add_local(tokens.take().ty()?))?;
            return tokens.expect_line_end();
        }
        if tokens.eat("variable") {
            let (name, (size, align)) = (tokens.expect_named('&')?, tokens.size_and_align()?);
            declared.variables.define(name, self.builder.add_variable(Variable { size, align }))?;
            return tokens.expect_line_end();
        }
        let mut results = Vec::new();
        if first.text.starts_with('%') {
            results = tokens.list(Definition::parse)?;
            tokens.expect("=")?;
        }
        let word = tokens.take();
        let op = match (word.text, Op::from_name(word.text)) {
            ("yield" | "return", _) => Op::Break,
            (_, None | Some(Op::Entry | Op::Else | Op::End | Op::Phi | Op::Nop)) => {
                return Err(word.unexpected("an opcode"));
            }
            (_, Some(op)) => op,
        };
        if op.opens_scope() {
            return self.open_scope(first, op, results);
        }
        let wanted = usize::from(op.info().output.is_some());
        if op != Op::Call && results.len() != wanted {
            return Err(first.error(format!("`{}` has {} result", word.text, ["no", "one"][wanted])));
        }
        if op.ends_arm() { self.jump(word, op) } else { self.instruction(first, op, results) }?;
        self.parser.tokens.expect_line_end()
    }

    fn instruction(&mut self, first: Token, op: Op, results: Vec<Definition<'a>>) -> Parsed<()> {
        let mut attr = attr::parse(op.info().attr, &mut self.parser.tokens, &self.parser.declared)?;
        let flags = literal::parse_flags(&mut self.parser.tokens);
        let mut operands = self.operands()?;
        self.locate(first)?;
        if let (Attr::Local(local), [only]) = (attr, &mut operands[..]) {
            only.ty = only.ty.or(Some(self.builder.locals[local.index()]));
        }
        let types = Vec::from_iter(operands.iter().map(|operand| operand.ty));
        let stated =
            Stated { op, attr, result: results.first().and_then(|result| result.ty), operands: &types };
        let ty = match stated.result(op.output_type(attr, &self.builder, &self.parser.module.globals)) {
            Some(ty) => ty,
            None => results[0].stated_type()?,
        };
        let resolve = |(at, operand)| self.resolve(operand, stated.constant(at), stated.reads_float(at));
        let args: Vec<Value> = operands.iter().enumerate().map(resolve).collect::<Parsed<_>>()?;
        if let Attr::Access(access) | Attr::Atomic(_, access) = &mut attr
            && access.align == UNSTATED_ALIGN
        {
            let accessed = args.last().filter(|_| op == Op::Store).map_or(ty, |&arg| self.builder.ty(arg));
            access.align = accessed.element().bytes() as u16;
        }
        let inst = match self.swizzles(op, ty, &operands, &args)? {
            Some(swizzles) => self.builder.swizzled(op, flags, ty, attr, &args, swizzles),
            None => self.builder.append(op, flags, ty, attr, &args),
        };
        match &results[..] {
            [result] if op != Op::Call => self.values.define(result.name, inst),
            results => self.define_phis(results),
        }
    }

    /// The swizzles of an instruction that has any. A constant is repeated in every component.
    fn swizzles(
        &self,
        op: Op,
        ty: Type,
        operands: &[Operand],
        args: &[Value],
    ) -> Parsed<Option<[Swizzle; Op::MAX_ALU_INPUTS]>> {
        let mut all = None;
        for (at, (operand, &arg)) in operands.iter().zip(args).enumerate() {
            let repeated =
                op.is_alu() && ty.is_vector() && arg.is_constant() && !self.builder.ty(arg).is_vector();
            let swizzle = match operand.swizzle {
                Some(_) if !op.is_alu() => {
                    return Err(operand.token.error("only an ALU operand has a swizzle"));
                }
                Some(_) if operand.ty.map(Type::components) != Some(ty.components()) => {
                    return Err(operand
                        .token
                        .error(format!("the swizzle does not fit a result of type {ty}")));
                }
                Some(swizzle) => swizzle,
                None if repeated => Swizzle::new(&[0; Type::MAX_COMPONENTS as usize]),
                None => continue,
            };
            let slot = all.get_or_insert([Swizzle::IDENTITY; Op::MAX_ALU_INPUTS]).get_mut(at);
            *slot.ok_or_else(|| operand.token.error("too many operands"))? = swizzle;
        }
        Ok(all)
    }

    fn open_scope(&mut self, first: Token, op: Op, results: Vec<Definition<'a>>) -> Parsed<()> {
        let flags = literal::parse_flags(&mut self.parser.tokens);
        let label = self.parser.tokens.named('\'');
        let (mut carried, mut args) = (Vec::new(), Vec::new());
        if op == Op::If {
            let condition = Self::operand(&mut self.parser.tokens, &self.values, &self.builder)?;
            args.push(self.plain_value(&condition, Some(Type::BOOL))?);
        } else if op == Op::Loop && self.parser.tokens.peek().text == "(" {
            let pair = |tokens: &mut Tokens<'a>| {
                let definition = Definition::parse(tokens)?;
                tokens.expect("=")?;
                Ok((definition, Self::operand(tokens, &self.values, &self.builder)?))
            };
            for (definition, initial) in self.parser.tokens.enclosed(ROUND, pair)? {
                let initial = self.plain_value(&initial, definition.ty)?;
                carried
                    .push(Definition { ty: definition.ty.or(Some(self.builder.ty(initial))), ..definition });
                args.push(initial);
            }
        }
        self.locate(first)?;
        self.parser.tokens.expect("{")?;
        let marker = self.builder.append(op, flags, Type::VOID, Attr::None, &args);
        self.open.push(Scope { marker, label, results, in_first_arm_of_if: op == Op::If });
        self.define_phis(&carried)
    }

    fn jump(&mut self, word: Token, op: Op) -> Parsed<()> {
        let depth = match word.text {
            "return" => None,
            "break" => {
                let label = self.parser.tokens.expect_named('\'')?;
                let named = |scope: &Scope| scope.label.is_some_and(|own| own.text == label.text);
                let unknown = || label.error(format!("no scope around this has the label `{}`", label.text));
                Some(self.open.iter().rposition(named).ok_or_else(unknown)?)
            }
            _ => self.open.len().checked_sub(1),
        };
        let scope = depth.map_or(Value::ENTRY, |depth| self.open[depth].marker);
        let expected: Vec<Option<Type>> = match (op, depth) {
            (Op::Continue, _) if self.builder[scope].op != Op::Loop => {
                return Err(word.error("`continue` stands only at the end of a loop's own arm"));
            }
            (Op::Continue, _) => self.builder.phis(scope).map(|phi| Some(self.builder.ty(phi))).collect(),
            (_, Some(depth)) => self.open[depth].results.iter().map(|result| result.ty).collect(),
            (_, None) => self.builder.results.iter().copied().map(Some).collect(),
        };
        let operands = if op == Op::Unreachable { Vec::new() } else { self.operands()? };
        let resolve = |(at, operand)| self.plain_value(operand, expected.get(at).copied().flatten());
        let args: Vec<Value> = operands.iter().enumerate().map(resolve).collect::<Parsed<_>>()?;
        self.locate(word)?;
        if let (Op::Break, Some(depth)) = (op, depth) {
            for (result, &arg) in self.open[depth].results.iter_mut().zip(&args) {
                result.ty.get_or_insert(self.builder.ty(arg));
            }
        }
        // The builder must see the function's own arm end, or it would add a jump of its own.
        match (op, self.open.is_empty()) {
            (Op::Break, true) => self.builder.ret(&args),
            (_, true) => self.builder.unreachable(),
            (Op::Unreachable, false) => _ = self.marker(op, Attr::None, &[]),
            (_, false) => _ = self.marker(op, Attr::Scope(scope), &args),
        }
        self.arm_ended = true;
        Ok(())
    }

    /// Follows a `}`: starts the second arm of an `if`, or closes the scope.
    fn close_arm(&mut self, scope: Scope<'a>) -> Parsed<()> {
        self.builder.location = self.builder[scope.marker].location;
        let usual = if self.builder[scope.marker].op == Op::Loop { Op::Continue } else { Op::Break };
        if !std::mem::take(&mut self.arm_ended) {
            self.marker(usual, Attr::Scope(scope.marker), &[]);
        }
        if scope.in_first_arm_of_if {
            self.marker(Op::Else, Attr::None, &[]);
            if self.parser.tokens.eat("else") {
                self.open.push(Scope { in_first_arm_of_if: false, ..scope });
                return self.parser.tokens.expect("{");
            }
            self.marker(usual, Attr::Scope(scope.marker), &[]);
        }
        self.marker(Op::End, Attr::None, &[]);
        self.define_phis(&scope.results)
    }

    fn marker(&mut self, op: Op, attr: Attr, args: &[Value]) -> Value {
        self.builder.append(op, Flags::empty(), Type::VOID, attr, args)
    }

    fn define_phis(&mut self, definitions: &[Definition<'a>]) -> Parsed<()> {
        definitions.iter().try_for_each(|definition| {
            let phi =
                self.builder.append(Op::Phi, Flags::empty(), definition.stated_type()?, Attr::None, &[]);
            self.values.define(definition.name, phi)
        })
    }

    /// Reads `at LINE:COLUMN in FILE`, if it is there, and sets the builder's location.
    fn locate(&mut self, statement: Token) -> Parsed<()> {
        let Parser { tokens, module, own_file, .. } = &mut *self.parser;
        let place = if tokens.eat("at") {
            let line = tokens.take().integer()?;
            let mut after = |word| if tokens.eat(word) { tokens.take().integer() } else { Ok(0) };
            Some(SourcePlace { line, column: after(":")?, file: after("in")? })
        } else {
            own_file.map(|file| SourcePlace { file, line: statement.line, column: statement.column })
        };
        self.builder.location = place.map_or(Location::default(), |place| module.add_location(place));
        Ok(())
    }

    fn operands(&mut self) -> Parsed<Vec<Operand<'a>>> {
        let tokens = &mut self.parser.tokens;
        if tokens.at_line_end() || tokens.peek().text == "at" {
            return Ok(Vec::new());
        }
        tokens.list(|tokens| Self::operand(tokens, &self.values, &self.builder))
    }

    fn operand(tokens: &mut Tokens<'a>, values: &Names<'a, Value>, builder: &Builder) -> Parsed<Operand<'a>> {
        let token = tokens.take();
        if !token.text.starts_with('%') {
            let ty = suffix(tokens)?.or(token.text.parse::<bool>().ok().map(|_| Type::BOOL));
            return Ok(Operand { token, value: None, ty, swizzle: None });
        }
        let (text, swizzle) = token.text.split_once('.').map_or((token.text, None), |(a, b)| (a, Some(b)));
        let value = values.get(Token { text, ..token })?;
        let malformed =
            || token.error("a swizzle is 1 to 16 of `xyzw`, or `s` and as many hexadecimal digits");
        let components =
            swizzle.map(|text| literal::parse_swizzle(text).ok_or_else(malformed)).transpose()?;
        let whole = builder.ty(value);
        let ty = components.as_ref().map_or(whole, |all| Type::vector(whole.bits(), all.len() as u32));
        Ok(Operand {
            token,
            value: Some(value),
            ty: Some(ty),
            swizzle: components.as_deref().map(Swizzle::new),
        })
    }

    fn resolve(&mut self, operand: &Operand, implied: Type, float: bool) -> Parsed<Value> {
        match operand.value {
            Some(value) => Ok(value),
            None => {
                Ok(self.builder.pooled(literal::parse(operand.token, operand.ty.unwrap_or(implied), float)?))
            }
        }
    }

    /// An operand of control flow.
    fn plain_value(&mut self, operand: &Operand, expected: Option<Type>) -> Parsed<Value> {
        if operand.swizzle.is_some() {
            return Err(operand.token.error("only an ALU operand has a swizzle"));
        }
        self.resolve(operand, expected.unwrap_or(Type::B32), false)
    }
}
