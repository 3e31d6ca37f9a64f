//! An input, compiled or loaded so that a report can follow its code back to its lines.

use treepie::{Language, Options, Source};

use crate::describe::{Run, describe};
use crate::machine;
use crate::model::Program;
use crate::sources::Sources;

pub struct Subject {
    pub program: treepie::Program,
    file: String,
    language: Language,
    simd: Option<u32>,
    sources: Sources,
    /// Its debug information was set aside.
    has_own_lines: bool,
    /// The input, if it is machine assembly.
    assembly: Option<String>,
}

impl Subject {
    pub fn compile(source: &Source, options: &Options) -> treepie::Result<Self> {
        let mut options = options.clone();
        (options.trace, options.threads) = (true, 1);
        let mut program = treepie::compile(source, &options)?;
        let mut sources = Sources::new(source, &program);
        let language = source.language();

        // With no source file at hand, the input's own text is the next best thing.
        let traces = program.kernels().iter().filter_map(|kernel| kernel.trace.as_ref());
        let has_source = traces
            .flat_map(|trace| &trace.files)
            .any(|file| file != source.name() && sources.text(file).is_some());
        if !has_source && matches!(language, Language::SpirV | Language::SpirVAssembly | Language::LlvmIr) {
            options.own_lines = true;
            program = treepie::compile(source, &options)?;
            sources.add_listing(source);
        }
        let assembly = (language == Language::Assembly).then(|| source.text().into());
        Ok(Self {
            program,
            file: source.name().into(),
            language,
            simd: options.simd,
            sources,
            has_own_lines: options.own_lines,
            assembly,
        })
    }

    /// Tells a binary what it was compiled from, should its line table name that.
    pub fn with_source(mut self, source: &Source) -> Self {
        self.sources.add(source);
        self
    }

    /// The LLVM reader gives an instruction that has no debug location its line in the text. Among the lines of the
    /// real source, that would only confuse.
    fn is_source(&self, file: &str) -> bool {
        match self.language {
            Language::OpenClC => !file.ends_with(" as LLVM IR"),
            Language::LlvmIr => self.has_own_lines || file != self.file,
            _ => true,
        }
    }

    /// Says all about each kernel. The error is a message for the user.
    pub fn describe(&self, run: Option<&Run>) -> Result<Program, String> {
        let assembly = self.assembly.as_deref().map(|text| (&*self.file, text));
        let codes =
            machine::decode(&self.program, assembly).map_err(|why| format!("{}: {why}", self.file))?;
        let kernels = Vec::from_iter(codes.into_iter().map(|mut code| {
            code.asked_simd = self.simd.filter(|_| code.figures.trace.is_some());
            let run = run.filter(|run| run.kernel == code.figures.name);
            describe(code, run, |file| self.is_source(file))
        }));
        Ok(Program {
            file: self.file.clone(),
            language: self.language.to_string(),
            target: self.program.target().name(),
            sources: self.sources.used_by(&kernels),
            kernels,
        })
    }
}
