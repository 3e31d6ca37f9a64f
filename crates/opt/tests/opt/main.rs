//! The optimiser's tests: text files of passes, and random programs.

mod generator;
mod machines;
mod random;
mod run;
