//! Links the command so that it starts quickly. Compiling a small kernel takes less time than a usual start does.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is =
        |key: &str, value: &str| var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|found| found == value);
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("OS", "linux") && is("ENV", "gnu") && !is_static {
        // At a fixed address, as C compilers are, the loader has no pointers in our tables to patch.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // The unwinder, so that the loader has one library less to find.
        println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");
    }
}
