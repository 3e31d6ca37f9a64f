//! WGSL's `unrestricted_pointer_parameters`. naga passes only whole variables of function and private memory.

use std::collections::HashMap;
use std::convert::Infallible;
use std::mem::take;

use naga::valid::ModuleInfo;
use naga::{
    AddressSpace, Arena, Block, Expression, Function, FunctionArgument, GlobalVariable, Handle,
    LocalVariable, MemoryDecorations, Module, Span, Statement, Type, TypeInner, UniqueArena,
};
use treepie_launch::limits;

type Checked<T> = Result<T, (String, Span)>;
/// For each parameter, the variable that takes its place.
type Variables = Vec<Option<Handle<GlobalVariable>>>;

/// Visits `body` and every block within it.
fn each_block<E>(body: &mut Block, mut visit: impl FnMut(&mut Block) -> Result<(), E>) -> Result<(), E> {
    let mut open = vec![body];
    while let Some(block) = open.pop() {
        visit(&mut *block)?;
        for statement in block.iter_mut() {
            match statement {
                Statement::Block(inner) => open.push(inner),
                Statement::If { accept, reject, .. } => open.extend([accept, reject]),
                Statement::Loop { body, continuing, .. } => open.extend([body, continuing]),
                Statement::Switch { cases, .. } => open.extend(cases.iter_mut().map(|case| &mut case.body)),
                _ => {}
            }
        }
    }
    Ok(())
}

/// Where a parameter points, if that is memory which other invocations see.
fn shared_space(types: &UniqueArena<Type>, parameter: &FunctionArgument) -> Option<AddressSpace> {
    let space = types[parameter.ty].inner.pointer_space();
    space.filter(|space| !matches!(space, AddressSpace::Function | AddressSpace::Private))
}

fn unbound<T>(all: Vec<T>, variables: &[Option<Handle<GlobalVariable>>]) -> Vec<T> {
    all.into_iter().zip(variables).filter(|(_, variable)| variable.is_none()).map(|(item, _)| item).collect()
}

/// Copies each function that points to buffers or work-group memory, for the variables that its callers give.
pub fn bind_variables(module: &mut Module) -> Checked<()> {
    let (types, globals) = (&module.types, &module.global_variables);
    let is_plain = |function: &Function| {
        function.arguments.iter().all(|parameter| shared_space(types, parameter).is_none())
    };
    if module.functions.iter().all(|(_, function)| is_plain(function)) {
        return Ok(());
    }
    let old = take(&mut module.functions);
    let mut binder = Binder { types, globals, old: &old, new: Arena::new(), made: HashMap::new(), copies: 0 };
    for (handle, function) in old.iter() {
        if is_plain(function) {
            binder.copy(handle, vec![None; function.arguments.len()])?;
        }
    }
    for entry in &mut module.entry_points {
        binder.redirect(&mut entry.function)?;
    }
    module.functions = binder.new;
    Ok(())
}

struct Binder<'a> {
    types: &'a UniqueArena<Type>,
    globals: &'a Arena<GlobalVariable>,
    old: &'a Arena<Function>,
    /// Callees come before their callers, as naga demands.
    new: Arena<Function>,
    made: HashMap<(Handle<Function>, Variables), Handle<Function>>,
    /// Their limit also bounds the recursion.
    copies: usize,
}

impl Binder<'_> {
    fn copy(&mut self, handle: Handle<Function>, variables: Variables) -> Checked<Handle<Function>> {
        if let Some(&made) = self.made.get(&(handle, variables.clone())) {
            return Ok(made);
        }
        let span = self.old.get_span(handle);
        if variables.iter().any(Option::is_some) {
            self.copies += 1;
            limits::WGSL_COPIES.check(self.copies).map_err(|why| (why.to_string(), span))?;
        }
        let mut function = self.old[handle].clone();
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::FunctionArgument(index) = *expression {
                let kept = variables[..index as usize].iter().filter(|variable| variable.is_none()).count();
                *expression = match variables[index as usize] {
                    Some(variable) => Expression::GlobalVariable(variable),
                    None => Expression::FunctionArgument(kept as u32),
                };
            }
        }
        function.arguments = unbound(take(&mut function.arguments), &variables);
        self.redirect(&mut function)?;
        let made = self.new.append(function, span);
        self.made.insert((handle, variables), made);
        Ok(made)
    }

    /// Makes a function call the copies.
    fn redirect(&mut self, caller: &mut Function) -> Checked<()> {
        let expressions = &mut caller.expressions;
        each_block(&mut caller.body, |block| -> Checked<()> {
            for statement in block.iter_mut() {
                if let Statement::Call { function, arguments, result } = statement {
                    let variables = self.variables(*function, arguments, expressions)?;
                    *arguments = unbound(take(arguments), &variables);
                    *function = self.copy(*function, variables)?;
                    if let Some(result) = *result {
                        expressions[result] = Expression::CallResult(*function);
                    }
                }
            }
            Ok(())
        })
    }

    fn variables(
        &self,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        expressions: &Arena<Expression>,
    ) -> Checked<Variables> {
        let parameters = &self.old[callee].arguments;
        if parameters.len() != arguments.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
            let why = format!("this function takes {wanted} arguments, and a call gives {given}");
            return Err((why, self.old.get_span(callee)));
        }
        let mut variables = Vec::new();
        for (parameter, &argument) in parameters.iter().zip(arguments) {
            variables.push(match (shared_space(self.types, parameter), &expressions[argument]) {
                (None, _) => None,
                (Some(space), &Expression::GlobalVariable(whole)) if self.globals[whole].space == space => {
                    Some(whole)
                }
                _ => {
                    let why = "a pointer to a buffer or to work-group memory can be passed only if it points to \
                               a whole variable, with the parameter's address space and access";
                    return Err((why.to_owned(), expressions.get_span(argument)));
                }
            });
        }
        Ok(variables)
    }
}

/// A parameter that points to an invocation's own memory.
#[derive(Clone, Copy)]
struct Pointer {
    base: Handle<Type>,
    space: AddressSpace,
    is_used: bool,
}

fn pointers(module: &Module, info: &ModuleInfo, handle: Handle<Function>) -> Vec<Option<Pointer>> {
    let function = &module.functions[handle];
    let mut pointers = Vec::new();
    for (index, parameter) in function.arguments.iter().enumerate() {
        pointers.push(match module.types[parameter.ty].inner {
            TypeInner::Pointer { base, space } => {
                let is_used = function.expressions.iter().any(|(at, expression)| {
                    matches!(*expression, Expression::FunctionArgument(own) if own as usize == index)
                        && info[handle][at].ref_count > 0
                });
                Some(Pointer { base, space, is_used })
            }
            _ => None,
        });
    }
    pointers
}

/// Passes a part of a variable by copying it in and out, and says whether there was any.
///
/// A callee cannot tell, since WGSL forbids it to reach memory by two names if it writes through either.
pub fn copy_parts(module: &mut Module, info: &ModuleInfo) -> bool {
    let signatures: Vec<_> = {
        let module = &*module;
        module.functions.iter().map(|(handle, _)| pointers(module, info, handle)).collect()
    };
    if signatures.iter().flatten().all(Option::is_none) {
        return false;
    }
    let (globals, mut copied) = (&mut module.global_variables, false);
    let entries = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    for caller in module.functions.iter_mut().map(|(_, function)| function).chain(entries) {
        let (expressions, locals) = (&mut caller.expressions, &mut caller.local_variables);
        let Ok(()) = each_block(&mut caller.body, |block| -> Result<(), Infallible> {
            for (mut statement, span) in take(&mut *block).span_into_iter() {
                let mut back = Vec::new();
                if let Statement::Call { function, arguments, .. } = &mut statement {
                    for (argument, pointer) in arguments.iter_mut().zip(&signatures[function.index()]) {
                        let part = *argument;
                        let is_part = matches!(
                            expressions[part],
                            Expression::Access { .. } | Expression::AccessIndex { .. }
                        );
                        let Some(pointer) = pointer.filter(|_| is_part) else { continue };
                        *argument = expressions.append(temporary(pointer, locals, globals, span), span);
                        assign(block, expressions, *argument, part, span);
                        back.extend(pointer.is_used.then_some((part, *argument)));
                        copied = true;
                    }
                }
                block.push(statement, span);
                for (part, copy) in back {
                    assign(block, expressions, part, copy, span);
                }
            }
            Ok(())
        });
    }
    copied
}

/// A new variable that `pointer` can point to.
fn temporary(
    pointer: Pointer,
    locals: &mut Arena<LocalVariable>,
    globals: &mut Arena<GlobalVariable>,
    span: Span,
) -> Expression {
    let Pointer { base: ty, space, .. } = pointer;
    if space == AddressSpace::Function {
        return Expression::LocalVariable(locals.append(LocalVariable { name: None, ty, init: None }, span));
    }
    let memory_decorations = MemoryDecorations::empty();
    let variable = GlobalVariable { name: None, space, binding: None, ty, init: None, memory_decorations };
    Expression::GlobalVariable(globals.append(variable, span))
}

fn assign(
    block: &mut Block,
    expressions: &mut Arena<Expression>,
    to: Handle<Expression>,
    from: Handle<Expression>,
    span: Span,
) {
    let start = expressions.len();
    let value = expressions.append(Expression::Load { pointer: from }, span);
    block.push(Statement::Emit(expressions.range_from(start)), span);
    block.push(Statement::Store { pointer: to, value }, span);
}
