//! The optimiser's tests: text files of passes, and random programs.

mod files;
mod machines;
mod random;
mod run;
