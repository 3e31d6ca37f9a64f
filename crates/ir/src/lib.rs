//! Treepie's SSA intermediate representation. Internal to Treepie: use the `treepie` crate.
//!
//! A [`Function`] is one flat list of instructions in program order, and a [`Value`] is the index of the
//! instruction that makes it, or of a constant. Control flow is structured by markers in that list:
//!
//! ```text
//! entry  phi…  ARM end                  the function; its phis are the parameters
//! block        ARM end  phi…
//! if c         ARM else ARM end  phi…
//! loop init…   phi…  ARM end  phi…      the first phis are carried round the loop
//! ```
//!
//! Each of these is a *scope*, named by its first marker. An arm ends in `break`, `continue` or `unreachable`.
//! `break` leaves any enclosing scope and hands its operands to the phis after that scope's `end`; leaving the
//! function's scope returns. `continue` stands only at the end of a loop's own arm, so a loop has one back edge.
//! Lanes that part inside a scope meet again at its `end`.
//!
//! A value is visible from its definition to the end of its arm, and leaves the arm only through a phi.
//! Dominance is therefore nesting, and every loop is closed.
//!
//! Passes do not edit a function. They copy it through a [`Builder`], which makes scalars, folds, applies the
//! rewrite rules, numbers values and drops dead arms as it goes: see [`Copier`].

mod attr;
mod builder;
mod copier;
mod function;
mod implied;
pub mod interp;
mod meaning;
mod module;
mod op;
mod rules;
mod scopes;
mod segment;
pub mod text;
mod types;
mod validate;

pub use attr::{
    Access, AtomicOp, Attr, AttrKind, Fence, MatrixTile, MemoryScope, Order, Space, SpaceSet, SystemValue,
};
pub use builder::{Address, Builder, Label, Values};
pub use copier::{Copier, rewrite};
pub use function::{Constant, Flags, FloatMode, Function, Inst, LocalId, Value, Variable, VariableId};
pub use meaning::Eval;
pub use module::{FunctionId, Global, GlobalId, Kernel, Location, Module, Pointer, SourcePlace};
pub use op::{Bits, Class, Op, OpInfo, Properties, Slot};
pub use scopes::Scopes;
pub use segment::{Relocation, Segment, Segments};
pub use treepie_float::{Conversion, Format, Number, Overflow, Rounding};
pub use treepie_launch::limits;
pub use types::{Swizzle, Type, mask, sign_extend};
pub use validate::{Failure, Failures, validate, validate_function};

/// Declares a typed 32-bit index into a dense table.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
use handle;

/// Declares an enum whose variants each have a word in the text form.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|item| item.name() == name)
            }
        }
    };
}
use keywords;
