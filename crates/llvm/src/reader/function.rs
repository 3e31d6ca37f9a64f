//! A function's header, blocks, phis and named values.
//!
//! The IR's scopes carry no results here. A phi arrives in locals, which each predecessor sets, and a value that
//! another block uses is kept in locals too. The optimiser makes SSA of them again.

use rustc_hash::{FxHashMap, FxHashSet};
use treepie_ir::{Function, LocalId, SourcePlace, Value};
use treepie_launch::limits;
use treepie_structure::{Block, Graph, Plan, Span};

use super::arithmetic::{FAST_MATH_FLAGS, is_operator};
use super::operand::{CASTS, starts_value};
use super::{Parts, Reader, Typed};
use crate::cursor::{Cursor, Modifiers};
use crate::error::{Error, Result};
use crate::flow::Flow;
use crate::lexer::{Kind, Token};
use crate::metadata::Metadata;
use crate::survey::FunctionText;
use crate::types::{Shape, Ty, starts_type};

const TERMINATORS: [&str; 4] = ["br", "switch", "ret", "unreachable"];
const CALLS: [&str; 4] = ["call", "tail", "musttail", "notail"];

type Parser<'a> = fn(&mut Reader<'a>) -> Result<Option<Typed>>;

pub(super) struct Header<'a> {
    pub result: (Modifiers<'a>, Ty),
    pub parameters: Vec<Parameter<'a>>,
    /// What follows the parameters.
    pub rest: Cursor<'a>,
}

pub(super) struct Parameter<'a> {
    pub ty: Ty,
    pub attributes: Modifiers<'a>,
    pub name: Option<&'a Token<'a>>,
}

struct Named {
    value: Typed,
    block: Block,
    last_visible: u32,
    first_local: Option<LocalId>,
}

#[derive(Default)]
pub(super) struct Body<'a> {
    named: FxHashMap<&'a str, Named>,
    /// The names that stand in more than one block.
    travels: FxHashSet<&'a str>,
    /// The first local of each phi, by where its type stands.
    phi_locals: FxHashMap<usize, LocalId>,
    flow: Flow,
    /// The block at hand.
    block: Block,
    span: Option<Span>,
    /// It has called `llvm.trap`.
    pub has_trapped: bool,
}

/// Where a function's blocks are, and how they are joined.
struct Outline {
    starts: Vec<usize>,
    plan: Plan,
    /// For each block, the phis that it supplies: where their types stand, and where its values do.
    supplies: Vec<Vec<(usize, usize)>>,
}

fn undefined_label(name: &Token) -> Error {
    name.error(format!("the label `%{}` is not defined", name.text))
}

impl<'a> Reader<'a> {
    pub(super) fn header(&mut self, text: FunctionText<'a>) -> Result<Header<'a>> {
        let mut cursor = self.cursor.moved(text.header);
        let result = self.types.modified(&mut cursor)?;
        cursor.take(Kind::Global, "the function's name")?;
        cursor.expect("(")?;
        let mut parameters = Vec::new();
        while cursor.continues(")", parameters.is_empty())? {
            let (ty, attributes) = (self.types.parse(&mut cursor)?, cursor.modifiers(starts_value)?);
            parameters.push(Parameter { ty, attributes, name: cursor.take(Kind::Local, "").ok() });
        }
        Ok(Header { result, parameters, rest: cursor })
    }

    pub(super) fn function(&mut self, text: FunctionText<'a>) -> Result<Function> {
        self.here = text.name;
        let header = self.header(text)?;
        let types = header
            .parameters
            .iter()
            .map(|parameter| self.part_types(parameter.ty))
            .collect::<Result<Vec<_>>>()?;
        self.begin(text.name.string(), &types.concat(), &self.part_types(header.result.1)?);
        let mut values = self.b.parameters();
        let mut number = 0;
        for (parameter, types) in header.parameters.iter().zip(types) {
            let mut value = Typed { ty: parameter.ty, parts: values.by_ref().take(types.len()).collect() };
            if let Some(mut pointee) = parameter.attributes.argument("byval") {
                let pointee = self.types.parse(&mut pointee)?;
                value = self.private_copy(&value, pointee, parameter.attributes.number("align")?)?;
            }
            let name = parameter.name.or_else(|| self.first_use(text, &number.to_string()));
            number += u32::from(parameter.name.is_none_or(|name| name.text.parse::<u32>().is_ok()));
            if let Some(name) = name {
                self.define(name, value)?;
            }
        }

        let outline = self.outline(text.body)?;
        let (mut walk, mut chooser) = (outline.plan.walk(), None);
        while let Some(block) = walk.next(&mut self.b, chooser) {
            (self.body.block, self.body.span, self.body.has_trapped) =
                (block, outline.plan.span(block), false);
            chooser = self.block(&outline, block as usize, header.result.1)?;
        }
        Ok(self.finish())
    }

    /// A parameter without a name goes by its number.
    fn first_use(&self, text: FunctionText<'a>, number: &str) -> Option<&'a Token<'a>> {
        let mut end = self.cursor.moved(text.body - 1);
        end.skip().ok()?;
        let mut tokens = (text.body..end.at).map(|at| end.moved(at).peek());
        tokens.find(|token| token.kind == Kind::Local && token.text == number)
    }

    fn outline(&mut self, body: usize) -> Result<Outline> {
        let mut cursor = self.cursor.moved(body);
        let mut labels: FxHashMap<&str, Block> = FxHashMap::default();
        let mut first_seen: FxHashMap<&str, usize> = FxHashMap::default();
        let (mut starts, mut terminators, mut phis) = (Vec::new(), Vec::new(), Vec::new());
        let mut takes_phis = true;
        while !cursor.peek().is("}") {
            let is_open = starts.len() > terminators.len();
            if cursor.peek().kind == Kind::Label && !is_open {
                let label = cursor.next();
                if labels.insert(label.text, starts.len() as Block).is_some() {
                    return Err(label.error(format!("the label `%{}` is defined twice", label.text)));
                }
            }
            starts.extend((!is_open).then_some(cursor.at));
            let start = cursor;
            let opcode = cursor.moved(cursor.at + if cursor.ahead(1).is("=") { 2 } else { 0 });
            if TERMINATORS.iter().any(|word| opcode.peek().is(word)) {
                terminators.push(opcode);
                takes_phis = true;
            } else if opcode.peek().is("phi") {
                if !takes_phis {
                    return Err(opcode
                        .peek()
                        .error("a `phi` must come before the block's other instructions"));
                }
                phis.push((starts.len() as Block - 1, opcode));
            } else if opcode.peek().kind == Kind::Label && is_open {
                return Err(opcode.expected("an instruction that ends the block"));
            } else if opcode.peek().kind != Kind::Hash {
                Self::parser(opcode)?;
                takes_phis = false;
            }
            cursor.next();
            cursor.skip_statement()?;
            for token in (start.at..cursor.at)
                .map(|at| cursor.moved(at).peek())
                .filter(|token| token.kind == Kind::Local)
            {
                if *first_seen.entry(token.text).or_insert(starts.len()) != starts.len()
                    || opcode.peek().is("phi")
                {
                    self.body.travels.insert(token.text);
                }
            }
        }
        if starts.is_empty() || starts.len() > terminators.len() {
            return Err(cursor.expected("an instruction that ends the block"));
        }

        let mut graph = Graph::new(starts.len());
        let mut successors = Vec::new();
        for (terminator, block) in terminators.into_iter().zip(0..) {
            successors.push(self.add_edges(&mut graph, block, terminator, &labels)?);
        }
        self.body.flow = Flow::new(&successors);
        let mut supplies = vec![Vec::new(); starts.len()];
        for (block, mut phi) in phis {
            let (opcode, mut sources) = (phi.next(), Vec::new());
            phi.modifiers(starts_type)?.allow(&[&FAST_MATH_FLAGS])?;
            let ty = phi.at;
            self.types.parse(&mut phi)?;
            loop {
                phi.clone().expect("[")?;
                let value = phi.at + 1;
                phi.skip()?;
                // The entry can go without a label, and then a phi calls it by a number.
                let name = phi.moved(phi.at - 2).peek();
                let entry = name.text.parse::<u32>().ok().map(|_| 0);
                let from = labels.get(name.text).copied().or(entry).ok_or_else(|| undefined_label(name))?;
                sources.push(from);
                supplies[from as usize].push((ty, value));
                if !(phi.eat(",") && phi.peek().is("[")) {
                    break;
                }
            }
            if !self.body.flow.are_predecessors(block, sources) {
                return Err(
                    opcode.error("a `phi` needs a value from each block that leads here, and from no other")
                );
            }
        }
        Ok(Outline { starts, plan: Plan::new(graph).map_err(|why| self.error(&why))?, supplies })
    }

    /// Gives the blocks that they lead to.
    fn add_edges(
        &mut self,
        graph: &mut Graph,
        block: Block,
        mut cursor: Cursor<'a>,
        labels: &FxHashMap<&str, Block>,
    ) -> Result<Vec<Block>> {
        let mut targets = Vec::new();
        let mut label = |cursor: &mut Cursor| {
            cursor.expect("label")?;
            let name = cursor.take(Kind::Local, "a label")?;
            match labels.get(name.text) {
                None => Err(undefined_label(name)),
                Some(0) => Err(name.error("no branch may lead to the first block")),
                Some(&target) => {
                    targets.push(target);
                    Ok(target)
                }
            }
        };
        let opcode = cursor.next();
        if !opcode.is("br") && !opcode.is("switch") {
            return Ok(targets);
        }
        if opcode.is("br") && cursor.peek().is("label") {
            graph.jump(block, label(&mut cursor)?);
            return cursor.end_instruction().map(|()| targets);
        }
        self.here = opcode;
        let ty = self.types.parse(&mut cursor)?;
        let width = self.int_width(ty)?;
        while !cursor.peek().is("label") && !cursor.peek().starts_statement {
            cursor.skip()?;
        }
        let first = label(&mut cursor)?;
        if opcode.is("br") {
            cursor.expect(",")?;
            graph.branch(block, first, label(&mut cursor)?);
            return cursor.end_instruction().map(|()| targets);
        }
        cursor.expect("[")?;
        let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
        while !cursor.eat("]") {
            let case = cursor.peek();
            if self.types.parse(&mut cursor)? != ty {
                return Err(case.error("this case has another type than its `switch`"));
            }
            let value = if cursor.eat("true") {
                1
            } else if cursor.eat("false") {
                0
            } else {
                cursor.number::<i128>()?
            };
            let value = value as u64 & treepie_ir::mask(width);
            if !seen.insert(value) {
                return Err(case.error("the `switch` has this case twice"));
            }
            cursor.expect(",")?;
            cases.push((value, label(&mut cursor)?));
        }
        graph.switch(block, first, cases);
        cursor.end_instruction().map(|()| targets)
    }

    /// Reads a block, and gives what its branch or switch tests.
    fn block(&mut self, outline: &Outline, block: usize, result: Ty) -> Result<Option<Value>> {
        self.cursor.at = outline.starts[block];
        loop {
            let name = self.cursor.ahead(1).is("=").then(|| [self.cursor.next(), self.cursor.next()][0]);
            let opcode = self.cursor;
            self.here = self.cursor.next();
            if self.here.kind == Kind::Hash {
                self.cursor.skip_statement()?;
                continue;
            }
            self.locate();
            if TERMINATORS.contains(&self.here.text) {
                let after = self.cursor.at;
                outline.supplies[block].iter().try_for_each(|&(ty, value)| self.supply(ty, value))?;
                self.cursor.at = after;
                return self.terminator(result);
            }
            let value = Self::parser(opcode)?(self)?;
            self.within(limits::READ_SIZE, self.b.inst_count())?;
            match (name, value) {
                (Some(name), Some(value)) if self.types[value.ty].shape != Shape::Void => {
                    self.define(name, value)?
                }
                (Some(_), _) => return self.fail("this instruction has no result"),
                (None, _) => {}
            }
            self.end_instruction()?;
        }
    }

    /// Steps over what may follow the operands: a call's attributes, an alignment, an address space and metadata.
    fn end_instruction(&mut self) -> Result<()> {
        // By now a call's place is that of its callee. A phi's operands are read where they come from.
        if self.here.kind == Kind::Global || self.here.is("phi") {
            return self.cursor.skip_statement();
        }
        self.cursor.end_instruction()
    }

    /// What reads the instruction whose opcode is at `cursor`, unless that ends a block.
    fn parser(cursor: Cursor) -> Result<Parser<'a>> {
        let opcode = cursor.peek();
        Ok(match opcode.text {
            _ if opcode.kind != Kind::Word => return Err(cursor.expected("an instruction")),
            "store" => |this| this.store_instruction().map(|()| None),
            "fence" => |this| this.fence_instruction().map(|()| None),
            "phi" => |this| this.phi().map(Some),
            "load" => |this| this.load_instruction().map(Some),
            "alloca" => |this| this.alloca().map(Some),
            "getelementptr" => |this| this.element_pointer().map(Some),
            "atomicrmw" => |this| this.read_modify_write().map(Some),
            "cmpxchg" => |this| this.compare_exchange().map(Some),
            "freeze" => |this| this.freeze().map(Some),
            "select" => |this| this.select().map(Some),
            "extractelement" => |this| this.vector_element(false).map(Some),
            "insertelement" => |this| this.vector_element(true).map(Some),
            "extractvalue" => |this| this.aggregate_member(false).map(Some),
            "insertvalue" => |this| this.aggregate_member(true).map(Some),
            "shufflevector" => |this| this.shuffle().map(Some),
            word if is_operator(word) => |this| this.arithmetic(this.here.text).map(Some),
            word if CALLS.contains(&word) => |this| this.call().map(Some),
            word if CASTS.contains(&word) => |this| this.cast(this.here.text).map(Some),
            word => return Err(opcode.error(format!("the instruction `{word}` is not supported"))),
        })
    }

    fn terminator(&mut self, result: Ty) -> Result<Option<Value>> {
        if self.here.is("unreachable") {
            self.cursor.end_instruction()?;
        }
        match self.here.text {
            // The optimiser may take away all that leads to `unreachable`, and a trap must stay.
            "unreachable" if self.body.has_trapped => {
                let parts: Parts =
                    self.part_types(result)?.into_iter().map(|ty| self.b.undefined(ty)).collect();
                self.b.ret(&parts);
            }
            "unreachable" => self.b.unreachable(),
            "ret" => {
                let ty = self.ty()?;
                self.ensure(ty == result, "this is not what the function returns")?;
                let parts =
                    if self.types[ty].shape == Shape::Void { Parts::new() } else { self.value(ty)?.parts };
                self.b.ret(&parts);
                self.end_instruction()?;
            }
            _ if self.cursor.peek().is("label") => {}
            opcode => {
                let tested = self.typed()?;
                self.cursor.expect(",")?;
                self.cursor.expect("label")?;
                let (width, value) = (self.int_width(tested.ty)?, self.only(&tested)?);
                self.ensure(opcode == "switch" || width == 1, "a branch needs an `i1`")?;
                return Ok(Some(if opcode == "br" {
                    value
                } else {
                    super::bits::extended(&mut self.b, value, width, false)
                }));
            }
        }
        Ok(None)
    }

    /// The type that stands at `at`, and the locals of the phi that it belongs to.
    fn phi_locals(&mut self, at: usize) -> Result<(Ty, impl Iterator<Item = LocalId> + use<>)> {
        let ty = self.types.parse(&mut self.cursor.moved(at))?;
        let first = match self.body.phi_locals.get(&at) {
            Some(&first) => first,
            None => self.add_locals(ty)?,
        };
        self.body.phi_locals.insert(at, first);
        Ok((ty, (first.0..first.0 + self.types[ty].leaves as u32).map(LocalId)))
    }

    fn phi(&mut self) -> Result<Typed> {
        self.cursor.modifiers(starts_type)?;
        let (ty, locals) = self.phi_locals(self.cursor.at)?;
        Ok(Typed { ty, parts: locals.map(|local| self.b.get(local)).collect() })
    }

    fn supply(&mut self, ty: usize, value: usize) -> Result<()> {
        let (ty, locals) = self.phi_locals(ty)?;
        self.cursor.at = value;
        locals.zip(self.value(ty)?.parts).for_each(|(local, part)| self.b.set(local, part));
        Ok(())
    }

    fn add_locals(&mut self, ty: Ty) -> Result<LocalId> {
        let first = LocalId(self.b.locals.len() as u32);
        self.part_types(ty)?.into_iter().for_each(|part| _ = self.b.add_local(part));
        Ok(first)
    }

    fn define(&mut self, name: &'a Token<'a>, value: Typed) -> Result<()> {
        let fits = self.part_types(value.ty)?.into_iter().eq(value.parts.iter().map(|&part| self.b.ty(part)));
        self.ensure(fits, "the result does not have this type")?;
        let travels = self.body.span.is_some() && self.body.travels.contains(name.text);
        let first_local = travels.then(|| self.add_locals(value.ty)).transpose()?;
        if let Some(first) = first_local {
            value.parts.iter().zip(first.0..).for_each(|(&part, local)| self.b.set(LocalId(local), part));
        }
        let last_visible = self.body.span.map_or(u32::MAX, |span| span.last_visible);
        match self
            .body
            .named
            .insert(name.text, Named { value, block: self.body.block, last_visible, first_local })
        {
            Some(_) => Err(name.error(format!("`%{}` is defined twice", name.text))),
            None => Ok(()),
        }
    }

    pub(super) fn named(&mut self, name: &Token) -> Result<Typed> {
        let Some(Named { value, block, last_visible, first_local }) = self.body.named.get(name.text) else {
            return Err(name.error(format!("`%{}` is not defined before this use", name.text)));
        };
        match first_local.filter(|_| self.body.span.is_some_and(|span| span.position > *last_visible)) {
            Some(_) if !self.body.flow.dominates(*block, self.body.block) => {
                Err(name.error(format!("`%{}` is not defined on every way to this use", name.text)))
            }
            Some(first) => {
                let parts = (first.0..).take(value.parts.len()).map(|local| self.b.get(LocalId(local)));
                Ok(Typed { ty: value.ty, parts: parts.collect() })
            }
            None => Ok(value.clone()),
        }
    }

    pub(super) fn metadata(&self) -> Metadata<'a> {
        Metadata { survey: self.survey, cursor: self.cursor }
    }

    /// Gives what follows the instruction's debug location, or else its own place in the text.
    fn locate(&mut self) {
        let debug = self
            .cursor
            .attachment("dbg")
            .filter(|_| !self.options.own_lines && !self.cursor.peek().starts_statement);
        self.locate_at(debug);
    }

    pub(super) fn locate_at(&mut self, debug: Option<&'a Token<'a>>) {
        let (file, line, column) = match debug.and_then(|location| self.metadata().place(location)) {
            Some((file, line, column)) => (Some(file), line, column),
            None => (None, self.here.line, self.here.column),
        };
        let files = &mut self.module.files;
        let file = *self.files.entry(file.map_or("", |file| file.text)).or_insert_with(|| {
            files.push(file.map_or_else(|| self.options.file.clone(), Token::string));
            files.len() as u32 - 1
        });
        self.b.location = self.module.add_location(SourcePlace { file, line, column });
    }
}
