//! The environment variables that set the platform up, read once.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use opencl_sys::CL_PLATFORM_NOT_FOUND_KHR;
use treepie::Target;

use crate::Result;

pub struct Settings {
    pub target: Target,
    /// Build with `ocloc` or clang instead of Treepie.
    pub vendor_compiler: bool,
    /// Where to keep the vendor compilers' binaries between processes.
    pub vendor_cache: Option<PathBuf>,
    pub validate: bool,
    pub simd: Option<u32>,
    pub register_limit: Option<u32>,
    pub step_limit: Option<u64>,
    pub allow_races: bool,
}

/// With a wrong setting there is no platform, and standard error says why.
pub fn get() -> Result<&'static Settings> {
    static SETTINGS: LazyLock<Option<Settings>> =
        LazyLock::new(|| read().inspect_err(|why| eprintln!("treepie: {why}")).ok());
    SETTINGS.as_ref().ok_or(CL_PLATFORM_NOT_FOUND_KHR)
}

fn read() -> std::result::Result<Settings, String> {
    let vendor_compiler = match variable::<String>("TREEPIE_COMPILER")?.as_deref() {
        None | Some("treepie") => false,
        Some("vendor") => true,
        Some(other) => return Err(format!("TREEPIE_COMPILER={other}: expected treepie or vendor")),
    };
    Ok(Settings {
        target: variable("TREEPIE_TARGET")?.unwrap_or_default(),
        vendor_compiler,
        vendor_cache: variable("TREEPIE_VENDOR_CACHE")?,
        validate: variable::<u8>("TREEPIE_VALIDATE")?.is_some_and(|level| level != 0),
        simd: variable("TREEPIE_SIMD")?,
        register_limit: variable("TREEPIE_MAX_REGISTERS")?,
        step_limit: variable("TREEPIE_MAX_STEPS")?,
        allow_races: variable::<u8>("TREEPIE_ALLOW_RACES")?.is_some_and(|level| level != 0),
    })
}

fn variable<T: std::str::FromStr<Err: std::fmt::Display>>(
    name: &str,
) -> std::result::Result<Option<T>, String> {
    let value = env::var(name).ok().filter(|value| !value.is_empty());
    value.map(|value| value.parse().map_err(|why| format!("{name}={value}: {why}"))).transpose()
}
