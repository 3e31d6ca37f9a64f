//! Finds the text of the files that line tables name.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use treepie::{Language, Source};

use crate::model::{Kernel, SourceFile};

/// Debug information can name any path, and a page gets passed around. So of the files that no compiler of ours has
/// read, only those that are named like a kernel's source go into one.
const SOURCE_EXTENSIONS: &str =
    "cl clh clcpp comp glsl hlsl slang wgsl ll tir spvasm c h cc cpp hpp hip cu cuh inc";
const MOST_BYTES: u64 = 64 << 20;

pub struct Sources {
    /// What need not be read again, or cannot be.
    texts: FxHashMap<String, String>,
    included: Vec<String>,
    /// Where the input is, since its source may have moved along with it.
    folder: PathBuf,
}

impl Sources {
    pub fn new(source: &Source, program: &treepie::Program) -> Self {
        let folder = Path::new(source.name()).parent().unwrap_or(Path::new("")).into();
        let mut sources =
            Self { texts: FxHashMap::default(), included: program.included_files().into(), folder };
        if matches!(source.language(), Language::SpirV | Language::SpirVAssembly) {
            sources.texts.extend(treepie_spirv::sources(source.bytes()).unwrap_or_default());
        }
        sources.add(source);
        sources
    }

    pub fn add(&mut self, source: &Source) {
        if !matches!(source.language(), Language::SpirV | Language::Binary) {
            self.texts.insert(source.name().into(), source.text().into());
        }
    }

    /// Lets a binary SPIR-V module stand as its own source.
    pub fn add_listing(&mut self, source: &Source) {
        if source.language() == Language::SpirV {
            self.texts
                .extend(treepie_spirv::listing(source.bytes()).map(|text| (source.name().into(), text)));
        }
    }

    pub fn text(&self, file: &str) -> Option<String> {
        let path = Path::new(file);
        let same_file =
            |name: &&String| *name == file || std::path::absolute(name).is_ok_and(|full| full == path);
        if let Some(name) = self.texts.keys().find(same_file) {
            return Some(self.texts[name].clone());
        }
        let is_source = |path: &Path| {
            let path = fs::canonicalize(path).unwrap_or_default();
            let is_its_extension =
                |known| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known));
            SOURCE_EXTENSIONS.split(' ').any(is_its_extension)
        };
        let was_included = self.included.iter().any(|name| Path::new(name) == path);
        let candidates = [path.into(), self.folder.join(path), self.folder.join(path.file_name()?)];
        let found = candidates.into_iter().find(|path| {
            (was_included || is_source(path))
                && fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MOST_BYTES)
        })?;
        Some(Source::new(file, Language::OpenClC, &fs::read(found).ok()?).text().into())
    }

    /// The files that some instruction comes from, as far as they can be found.
    pub fn used_by(&self, kernels: &[Kernel]) -> Vec<SourceFile> {
        let places = kernels.iter().flat_map(|kernel| {
            kernel.code.iter().map(|row| &row.place).chain(kernel.ir.iter().map(|row| &row.place))
        });
        let files = BTreeSet::from_iter(places.filter_map(|place| place.file.as_ref()));
        files
            .into_iter()
            .filter_map(|file| Some(SourceFile { file: file.clone(), text: self.text(file)? }))
            .collect()
    }
}
