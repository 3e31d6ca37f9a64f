//! Writes a conversion's edge cases to a file, for an outside judge.
//!
//! Each is two little-endian `u64`s: the operand, then the result.

use std::error::Error;

use treepie_float::Conversion;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, name, path] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: conversion_table CONVERSION FILE".into());
    };
    let conversion: Conversion = name.parse()?;
    let words = conversion.edge_cases().into_iter().flat_map(|operand| [operand, conversion.apply(operand)]);
    Ok(std::fs::write(path, Vec::from_iter(words.flat_map(u64::to_le_bytes)))?)
}
