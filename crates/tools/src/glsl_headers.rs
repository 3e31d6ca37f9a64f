//! Copies of a shader's headers in plain UTF-8, since the GLSL compilers read no other form.
//!
//! GLSL names a header without macros, so a scan of the lines finds every one that may be read.

use std::fs;
use std::path::{Path, PathBuf};

use treepie_launch::limits::SOURCE_BYTES;
use treepie_launch::text::{check_encoding, decode};

use crate::Unit;

pub(crate) struct Header {
    pub path: PathBuf,
    real_path: PathBuf,
    /// It includes the copies of other headers, and names itself in messages.
    pub text: String,
    is_recoded: bool,
}

/// The name under which header number `index` must lie beside the shader.
pub(crate) fn copy_name(index: usize) -> String {
    format!("treepie-header-{index}.h")
}

/// The shader's text and its headers, unless the compiler can read them all as they are.
pub(crate) fn recoded(unit: Unit) -> Option<(String, Vec<Header>)> {
    let given = unit.flags.iter().filter_map(|flag| flag.to_str()?.strip_prefix("-I"));
    let folders = [unit.folder()].into_iter().chain(given.map(PathBuf::from)).collect();
    let mut search = Search { folders, headers: Vec::new() };
    let shader = search.redirect(unit.text, &unit.folder());
    let mut index = 0;
    while let Some(header) = search.headers.get_mut(index) {
        let (path, text) = (header.path.clone(), std::mem::take(&mut header.text));
        let name = path.to_string_lossy().replace(|letter: char| letter == '"' || letter.is_control(), "?");
        let text = search.redirect(&text, path.parent()?);
        search.headers[index].text = format!("#line 1 \"{name}\"\n{text}");
        index += 1;
    }
    search.headers.iter().any(|header| header.is_recoded).then_some((shader, search.headers))
}

struct Search {
    folders: Vec<PathBuf>,
    headers: Vec<Header>,
}

impl Search {
    /// `text` with each header that can be found replaced by its copy.
    fn redirect(&mut self, text: &str, beside: &Path) -> String {
        let redirected = |line: &str| {
            let copy = include(line).and_then(|(name, is_quoted, rest)| {
                let folders =
                    is_quoted.then_some(beside).into_iter().chain(self.folders.iter().map(|it| &**it));
                let path = folders.map(|folder| folder.join(name)).find(|path| path.is_file())?;
                Some(format!("#include \"{}\"{rest}", copy_name(self.index_of(path)?)))
            });
            copy.unwrap_or_else(|| line.into())
        };
        text.split_inclusive('\n').map(redirected).collect()
    }

    fn index_of(&mut self, path: PathBuf) -> Option<usize> {
        let real_path = fs::canonicalize(&path).ok()?;
        self.headers.iter().position(|header| header.real_path == real_path).or_else(|| {
            let bytes = SOURCE_BYTES.read_file(&path).ok().filter(|bytes| check_encoding(bytes).is_ok())?;
            let text = decode(&bytes).into_owned();
            self.headers.push(Header { path, real_path, is_recoded: text.as_bytes() != bytes, text });
            Some(self.headers.len() - 1)
        })
    }
}

/// The name in an `#include` line, whether it is in quotes, and what follows it.
fn include(line: &str) -> Option<(&str, bool, &str)> {
    let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.trim_start();
    let is_quoted = operand.starts_with('"');
    let (name, rest) = operand.strip_prefix(['"', '<'])?.split_once(if is_quoted { '"' } else { '>' })?;
    Some((name, is_quoted, rest))
}
