//! Packs the shared library's relocations when it is built for size. It then needs glibc 2.36 to load.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let wanted = [("OPT_LEVEL", "z"), ("CARGO_CFG_TARGET_OS", "linux"), ("CARGO_CFG_TARGET_ENV", "gnu")];
    if wanted.iter().all(|(key, value)| var(key).is_ok_and(|found| found == *value)) {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,pack-relative-relocs");
    }
}
