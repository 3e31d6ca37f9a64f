//! A test, whichever form it was written in.

use std::collections::BTreeMap;

use treepie::{Language, Specialization};

use super::check::Expectation;
use super::layout::Layout;

/// The error says what is wrong with the line that was being read.
pub type Parsed<T = ()> = Result<T, String>;

/// Buffers, shaders and pipelines refer to each other by index.
#[derive(Default)]
pub struct Script {
    pub buffers: Vec<Buffer>,
    pub shaders: Vec<Shader>,
    pub pipelines: Vec<Pipeline>,
    pub steps: Vec<Step>,
    /// The test asks for `robustBufferAccess`.
    pub robust: bool,
}

pub struct Buffer {
    pub name: String,
    pub layout: Layout,
    pub bytes: Vec<u8>,
}

pub struct Shader {
    pub name: String,
    pub language: Language,
    pub bytes: Vec<u8>,
    /// The file that it came from, if not the script.
    pub file: Option<String>,
}

#[derive(Clone, Default)]
pub struct Pipeline {
    pub name: String,
    pub shader: Option<usize>,
    /// `main` unless it is given.
    pub entry_point: Option<String>,
    pub specializations: Vec<(String, Specialization)>,
    pub subgroup_size: Option<SubgroupSize>,
    /// By set, binding and array element.
    pub bindings: BTreeMap<[u32; 3], Bound>,
    pub push_constants: Option<usize>,
    /// An OpenCL kernel's. A later one overrides an earlier.
    pub arguments: Vec<(ParameterName, Given)>,
    /// The words of `COMPILE_OPTIONS` and `SHADER_OPTIMIZATION`.
    pub flags: Vec<String>,
}

#[derive(Clone)]
pub enum ParameterName {
    Named(String),
    Numbered(usize),
}

#[derive(Clone)]
pub enum Given {
    Buffer(usize),
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy)]
pub enum SubgroupSize {
    Least,
    Most,
    Exactly(u32),
}

/// The part of a buffer that a descriptor shows.
#[derive(Clone, Copy)]
pub struct Bound {
    pub buffer: usize,
    pub offset: u32,
    /// To the buffer's end unless it is given.
    pub range: Option<u32>,
}

pub struct Step {
    pub line: usize,
    pub action: Action,
}

pub enum Action {
    Run {
        pipeline: usize,
        groups: [u32; 3],
    },
    Write {
        buffer: usize,
        offset: usize,
        bytes: Vec<u8>,
    },
    Copy {
        from: usize,
        to: usize,
    },
    Expect {
        buffer: usize,
        expectation: Expectation,
    },
    /// Equal bytes or, with a limit, a root mean square error within it.
    Compare {
        actual: usize,
        expected: usize,
        error_limit: Option<f64>,
    },
    Repeat {
        count: u32,
        steps: Vec<Step>,
    },
}

impl Shader {
    /// A shader whose text starts on the line after `line`, which its messages then count from.
    pub fn inline(name: &str, language: Language, text: &str, line: usize) -> Self {
        // The ES profile allows nothing before its version.
        let is_es = text.lines().any(|line| line.contains("#version") && line.contains(" es"));
        let text = if is_es { text.trim_start().into() } else { "\n".repeat(line) + text };
        Self { name: name.into(), language, bytes: text.into(), file: None }
    }
}

impl Script {
    /// Features need no more than this: a shader that uses one that we lack is refused by name.
    pub fn require(&mut self, feature: &str) {
        self.robust |= feature.contains("robustBufferAccess");
    }
}

/// The bytes that a list of hexadecimal numbers spells.
pub fn hexadecimal(text: &str) -> Parsed<Vec<u8>> {
    let byte = |word: &str| u8::from_str_radix(word.trim_start_matches("0x"), 16);
    let words = text.split([' ', '\t', '\n', ',']).filter(|word| !word.is_empty());
    words.map(|word| byte(word).map_err(|_| format!("`{word}` is not a hexadecimal byte"))).collect()
}
