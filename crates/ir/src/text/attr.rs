//! The text of attributes, which stand in round brackets after the opcode.

use super::Symbols;
use super::lexer::{Parsed, Tokens};
use super::symbols::Names;
use crate::{Access, AtomicOp, Attr, AttrKind, Fence, FunctionId, GlobalId, LocalId, MemoryScope, Op, Order};
use crate::{Properties, Space, SpaceSet, SystemValue, VariableId};

const FENCED_SPACES: [(Space, SpaceSet); 2] =
    [(Space::Global, SpaceSet::GLOBAL), (Space::Shared, SpaceSet::SHARED)];

/// The words of an attribute. A jump's scope has none here, since it is written as a label.
pub(super) fn print(attr: Attr, symbols: &Symbols) -> Vec<String> {
    let word = |name: &str| vec![name.to_owned()];
    let setting = |key: &str, value: u32| Vec::from_iter((value != 0).then(|| format!("{key}={value}")));
    match attr {
        Attr::None | Attr::Scope(_) => Vec::new(),
        Attr::Component(at) => vec![at.to_string()],
        Attr::Conversion(conversion) => vec![conversion.to_string()],
        Attr::Argument { index, offset } => [vec![index.to_string()], setting("offset", offset)].concat(),
        Attr::System(value, 0) if value.dimensions() == 1 => word(value.name()),
        Attr::System(value, dimension) => vec![value.name().to_owned(), dimension.to_string()],
        Attr::Global(global) => vec![symbols.global(global)],
        Attr::Function(function) => vec![symbols.function(function)],
        Attr::Variable(variable) => vec![format!("&{}", variable.0)],
        Attr::Local(local) => vec![format!("${}", local.0)],
        Attr::Space(space) => word(space.name()),
        Attr::Access(access) => print_access(access),
        Attr::Atomic(op, access) => [word(op.name()), print_access(access)].concat(),
        Attr::Reduction { op, cluster } => [word(op.name()), setting("cluster", cluster)].concat(),
        Attr::Factors(left, right) => vec![left.to_string(), right.to_string()],
        Attr::Fence(Fence { spaces, order, scope }) => {
            let named = FENCED_SPACES.into_iter().filter(|&(_, set)| spaces.contains(set));
            named
                .map(|(space, _)| space.name())
                .chain([order.name(), scope.name()])
                .map(str::to_owned)
                .collect()
        }
    }
}

fn print_access(access: Access) -> Vec<String> {
    let plain = Access::new(access.space, access.align.into());
    let words = [
        Some(access.space.name().to_owned()),
        Some(format!("align={}", access.align)),
        (access.displacement != 0).then(|| format!("displacement={}", access.displacement)),
        (access.alias != 0).then(|| format!("alias={}", access.alias)),
        (access.write_mask != plain.write_mask).then(|| format!("write_mask={:#x}", access.write_mask)),
        (access.order != plain.order).then(|| access.order.name().to_owned()),
        (access.scope != plain.scope).then(|| access.scope.name().to_owned()),
        access.volatile.then(|| "volatile".to_owned()),
        (access.invariant != plain.invariant)
            .then(|| if access.invariant { "invariant" } else { "mutable" }.into()),
    ];
    words.into_iter().flatten().collect()
}

/// The names that an attribute may mention.
#[derive(Default)]
pub(super) struct Declared<'a> {
    pub functions: Names<'a, FunctionId>,
    pub globals: Names<'a, GlobalId>,
    pub locals: Names<'a, LocalId>,
    pub variables: Names<'a, VariableId>,
}

/// An alignment that the text left out, until the accessed type is known.
pub(super) const UNSTATED_ALIGN: u16 = 0;

/// Reads an attribute with its brackets, if the kind has one.
pub(super) fn parse(kind: AttrKind, tokens: &mut Tokens, declared: &Declared) -> Parsed<Attr> {
    if matches!(kind, AttrKind::None | AttrKind::Scope) {
        return Ok(Attr::None);
    }
    tokens.expect("(")?;
    let attr = match kind {
        AttrKind::None | AttrKind::Scope => Attr::None,
        AttrKind::Component => Attr::Component(tokens.take().integer()?),
        AttrKind::Conversion => {
            let token = tokens.take();
            Attr::Conversion(token.text.parse().map_err(|error| token.error(error))?)
        }
        AttrKind::Argument => {
            Attr::Argument { index: tokens.take().integer()?, offset: tokens.setting("offset")?.unwrap_or(0) }
        }
        AttrKind::System => {
            let value = tokens.one_of(SystemValue::ALL, SystemValue::name)?;
            Attr::System(value, tokens.read(|text| text.parse().ok()).unwrap_or(0))
        }
        AttrKind::Global => Attr::Global(declared.globals.get(tokens.expect_named('@')?)?),
        AttrKind::Function => Attr::Function(declared.functions.get(tokens.expect_named('@')?)?),
        AttrKind::Variable => Attr::Variable(declared.variables.get(tokens.expect_named('&')?)?),
        AttrKind::Local => Attr::Local(declared.locals.get(tokens.expect_named('$')?)?),
        AttrKind::Space => Attr::Space(tokens.one_of(Space::ALL, Space::name)?),
        AttrKind::Access => Attr::Access(parse_access(tokens)?),
        AttrKind::Atomic => {
            Attr::Atomic(tokens.one_of(AtomicOp::ALL, AtomicOp::name)?, parse_access(tokens)?)
        }
        AttrKind::Reduction => {
            let associative =
                Vec::from_iter(Op::ALL.iter().copied().filter(|op| op.is(Properties::ASSOCIATIVE)));
            let op = tokens.one_of(&associative, Op::name)?;
            Attr::Reduction { op, cluster: tokens.setting("cluster")?.unwrap_or(0) }
        }
        AttrKind::Factors => {
            let [left, right] = [tokens.take(), tokens.take()]
                .map(|token| token.text.parse().map_err(|error| token.error(error)));
            Attr::Factors(left?, right?)
        }
        AttrKind::Fence => {
            let space =
                || tokens.read(|text| FENCED_SPACES.into_iter().find(|(space, _)| space.name() == text));
            let spaces = std::iter::from_fn(space).map(|(_, set)| set).collect();
            let order = tokens.one_of(Order::ALL, Order::name)?;
            Attr::Fence(Fence { spaces, order, scope: tokens.one_of(MemoryScope::ALL, MemoryScope::name)? })
        }
    };
    tokens.expect(")")?;
    Ok(attr)
}

fn parse_access(tokens: &mut Tokens) -> Parsed<Access> {
    let mut access =
        Access { align: UNSTATED_ALIGN, ..Access::new(tokens.one_of(Space::ALL, Space::name)?, 1) };
    while tokens.peek().text != ")" {
        let word = tokens.take();
        match (word.text, Order::from_name(word.text), MemoryScope::from_name(word.text)) {
            ("align", ..) => access.align = tokens.assigned()?,
            ("displacement", ..) => access.displacement = tokens.assigned()?,
            ("alias", ..) => access.alias = tokens.assigned()?,
            ("write_mask", ..) => access.write_mask = tokens.assigned()?,
            ("volatile", ..) => access.volatile = true,
            ("invariant" | "mutable", ..) => access.invariant = word.text == "invariant",
            (_, Some(order), _) => access.order = order,
            (.., Some(scope)) => access.scope = scope,
            _ => {
                let words = "align, displacement, alias, write_mask, volatile, invariant, mutable";
                return Err(word.unexpected(format!("{words}, an order or a scope")));
            }
        }
    }
    Ok(access)
}
