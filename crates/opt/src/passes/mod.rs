//! The passes that know no machine. Each gives the new function, or `None` if it finds nothing to do.

pub mod flatten;
pub mod if_convert;
pub mod inline;
pub mod promote;
pub mod spaces;
pub mod specialise;
pub mod unroll;
