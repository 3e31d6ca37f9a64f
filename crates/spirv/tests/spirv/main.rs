//! What the reader makes of text files, and of damaged modules. Programs that run are in `tests/kernels/spirv`.

mod cases;
mod damage;

use std::fs;
use std::path::{Path, PathBuf};

/// Each `.spvasm` file in a folder, with its text.
fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spvasm"));
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}
