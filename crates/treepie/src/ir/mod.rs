//! Builds a kernel directly in the IR, with no source text and no front end.
//!
//! ```
//! # #[cfg(all(feature = "xe", feature = "emulator"))] {
//! use treepie::ir::{Builder, Type};
//!
//! let b = Builder::new("saxpy");
//! let (a, x, y) = (b.argument("a", Type::F32), b.input("x", Type::F32), b.buffer("y", Type::F32));
//! let i = b.global_id(0);
//! y.store(i, a * x.load(i) + y.load(i));
//! let program = treepie::compile(&b.finish()?, &treepie::Options::default())?;
//!
//! let mut y = [10f32, 20.0];
//! program.launch("saxpy", &[2]).value(3f32).input(&[1f32, 2.0]).buffer(&mut y).run()?;
//! assert_eq!(y, [13.0, 26.0]);
//! # }
//! # Ok::<(), treepie::Error>(())
//! ```
//!
//! Each call adds its instructions at the end of the kernel. Rust's own loops and conditions run while the
//! kernel is built, and so unroll and specialize it.
//!
//! No call fails by itself: [`Builder::finish`] returns the first mistake. That error, and any fault of the
//! running kernel, has the place in your Rust file.

mod control;
mod functions;
mod memory;
mod state;
mod types;
mod value;

use std::fmt;
use std::sync::{Mutex, PoisonError};

use treepie_builtins::group;
use treepie_ir::SystemValue;
use treepie_launch::ParameterKind;

use crate::{Result, Source};
pub use memory::{Array, Variable};
use state::State;
pub use types::{Combine, Rounding, Type};
pub use value::{Operand, Value};

/// One kernel under construction. See [the module](self) for an example.
pub struct Builder {
    state: Mutex<State>,
}

/// Declares the methods that read a fact about the launch.
macro_rules! system_values {
    ($($(#[$doc:meta])* $method:ident($($dimension:ident)?) = $value:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(&self $(, $dimension: u32)?) -> Value<'_> {
            self.value(&[], |state| Ok((state.b.system(SystemValue::$value, 0 $(| $dimension)?), Type::U32)))
        }
    )*};
}

impl Builder {
    /// Starts a kernel that has no parameters yet. They take the order in which they are declared.
    pub fn new(kernel: &str) -> Self {
        Self { state: Mutex::new(State::new(kernel)) }
    }

    /// Ends the kernel, and gives a source for [`compile`](crate::compile) or the first mistake.
    ///
    /// ```
    /// use treepie::ir::{Builder, Type};
    ///
    /// let b = Builder::new("mixed");
    /// let _ = b.argument("x", Type::F32) + b.global_id(0);
    /// let error = b.finish().unwrap_err();
    /// assert!(error.to_string().contains("expected f32, found u32"));
    /// assert_eq!(error.place().unwrap().line, Some(line!() - 3));
    /// ```
    pub fn finish(self) -> Result<Source<'static>> {
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner).finish()
    }

    /// Fixes the size of a work-group, which lets the compiler do better.
    #[track_caller]
    pub fn require_local_size(&self, size: [u32; 3]) {
        self.emit(&[], |state| {
            state.signature.required_local_size = Some(size);
            if size.contains(&0) { Err(format!("a work-group cannot be {size:?}")) } else { Ok(()) }
        });
    }

    /// Declares a parameter that a launch passes by value.
    #[track_caller]
    pub fn argument(&self, name: &str, ty: Type) -> Value<'_> {
        self.value(&[], |state| {
            let size = ty.stored_bytes()?;
            let index =
                state.declare(name, ty.opencl_name().into(), ParameterKind::Value { size, align: size });
            Ok((state.b.argument(ty.holder(), index, 0), ty))
        })
    }

    /// A literal as a value of this type. Most operands may be plain literals instead.
    #[track_caller]
    pub fn constant<'b>(&'b self, ty: Type, literal: impl Into<Operand<'b>>) -> Value<'b> {
        let literal = literal.into();
        self.value(&[literal], |state| Ok((state.resolve(literal, ty)?, ty)))
    }

    /// The work-item's position in the grid, along dimension 0, 1 or 2. This and the like are `u32`.
    #[track_caller]
    pub fn global_id(&self, dimension: u32) -> Value<'_> {
        self.value(&[], |State { b, .. }| {
            let (id, offset) =
                (group::global_id(b, dimension), b.system(SystemValue::GlobalOffset, dimension));
            Ok((b.iadd(id, offset), Type::U32))
        })
    }

    system_values! {
        /// The work-item's position in its group.
        local_id(dimension) = LocalId;
        /// The group's position among the groups.
        group_id(dimension) = GroupId;
        /// The work-items in the grid.
        global_size(dimension) = GlobalSize;
        /// The work-items in this group.
        local_size(dimension) = LocalSize;
        /// The work-item's position in its subgroup.
        lane() = Lane;
        /// The work-items in a full subgroup: [`Kernel::simd`](crate::Kernel::simd).
        subgroup_size() = SubgroupSize;
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}
