//! Runs the outside compilers that Treepie can use when they are on `PATH`.
//! Internal to Treepie: use the `treepie` crate.

#[cfg(target_os = "linux")]
mod descendants;
pub mod glsl;
mod glsl_headers;
pub mod opencl_c;
mod process;
pub mod vendor;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

pub use process::abandon;

/// One source file and the flags to compile it with.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Unit<'a> {
    /// Names the text in messages. Quoted includes are looked for beside it.
    pub name: &'a str,
    pub text: &'a str,
    /// One word each, such as `-DTILE=4`; no shell sees them.
    pub flags: &'a [OsString],
}

impl Unit<'_> {
    fn folder(&self) -> PathBuf {
        let parent = Path::new(self.name).parent();
        as_folder(parent.filter(|folder| folder.is_dir()).unwrap_or(Path::new(".")))
    }
}

/// The path in a form that no compiler takes for a flag (`-`), a file of flags (`@`) or its system root (`=`).
pub fn as_folder(path: &Path) -> PathBuf {
    let is_special = path.as_os_str().as_encoded_bytes().first().is_some_and(|first| b"-@=$".contains(first));
    if is_special { Path::new(".").join(path) } else { path.into() }
}

/// What a compiler made.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub bytes: Vec<u8>,
    /// Its warnings.
    pub log: String,
    /// The headers that it read.
    pub included: Vec<String>,
    /// The path of the temporary copy of the source that it read, which debug information names.
    pub copy: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Error {
    /// The compiler refused the source, in these words.
    Rejected(String),
    /// The compiler is missing, crashed or hung.
    Unusable(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Rejected(text) | Self::Unusable(text)) = self;
        f.write_str(text)
    }
}

impl std::error::Error for Error {}

pub type Result<T> = std::result::Result<T, Error>;
