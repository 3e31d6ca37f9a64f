//! The passes that know no machine. Each gives the new function, or `None` if it finds nothing to do.

pub mod assume;
pub mod bounds;
pub mod flatten;
pub mod forward;
pub mod if_convert;
pub mod induction;
pub mod inline;
pub mod motion;
pub mod offsets;
pub mod promote;
pub mod reassociate;
pub mod rematerialise;
pub mod rotate;
pub mod spaces;
pub mod specialise;
pub mod thread;
pub mod unroll;
