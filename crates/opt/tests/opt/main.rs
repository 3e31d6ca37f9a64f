//! The optimiser's tests: text files of passes, and random programs.

mod divergence;
mod files;
mod limits;
mod machines;
mod random;
mod run;
