//! The optimiser's tests: text files of passes, and random programs.

mod machines;
mod random;
mod run;
