//! Fills `fuzz/corpus` from the repository's tests and examples, and from any folders given as arguments.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use treepie::{Language, Listing, Options, Source, Target};
use treepie_fuzz::machine_code::{GCN_FRAME, XE_FRAME};

const FUZZ: &str = env!("CARGO_MANIFEST_DIR");
/// A fuzzer learns little from a larger input, and slowly.
const MOST_BYTES: usize = 8 << 10;
const RANDOM_KERNELS: std::ops::Range<u64> = 0..100;

fn main() {
    let own = ["crates", "examples", "tests", "fuzz/seeds"].map(|name| Path::new(FUZZ).join("..").join(name));
    let mut pending: Vec<PathBuf> = own.into_iter().chain(std::env::args().skip(1).map(Into::into)).collect();
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => seed_from(&path),
        }
    }
    for seed in RANDOM_KERNELS {
        let text = treepie_generator::Recipe::new(seed).generate().module.to_string();
        source("ir", Language::Ir, &text);
    }
    let header = b"{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }";
    save("amber", [&b"\x93NUMPY\x01\0"[..], &(header.len() as u16).to_le_bytes(), header, &[1; 12]].concat());
}

fn save(target: &str, bytes: impl AsRef<[u8]>) {
    let (bytes, folder) = (bytes.as_ref(), Path::new(FUZZ).join("corpus").join(target));
    if bytes.len() <= MOST_BYTES {
        let name = BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{name:016x}")), bytes).unwrap();
    }
}

fn seed_from(path: &Path) {
    let bytes = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let text = String::from_utf8_lossy(&bytes);
    match &*path.extension().unwrap_or_default().to_string_lossy() {
        "amber" | "vkscript" => {
            save("amber", &bytes);
            let shaders = text
                .split("SPIRV-ASM")
                .skip(1)
                .filter_map(|rest| rest.split_once('\n')?.1.split_once("\nEND"));
            shaders.for_each(|(shader, _)| spirv(shader));
        }
        "mir" => text.split("\n\n").for_each(|case| save("ir", case)),
        "spv" if bytes.len() <= MOST_BYTES => save("spirv", &bytes),
        "spvasm" => spirv_cases(&text).iter().for_each(|case| spirv(case)),
        "ll" => source("llvm", Language::LlvmIr, &text),
        "tir" => source("ir", Language::Ir, &text),
        "wgsl" => products(Language::Wgsl, &text),
        "asm" if text.contains("// case:") => {
            // Each instruction waits for all before it, as in the emulator's own tests.
            let waiting = |case: &str| format!("//{}", case.replace('\n', "\nsync.allwr null {A@1}\n"));
            text.split("// case:").skip(1).for_each(|case| code(&XE_FRAME.replace("CASE", &waiting(case))));
        }
        "asm" => text.split("\n.kernel ").for_each(|kernel| assembly(&format!(".kernel {kernel}"))),
        "s" if !text.contains(".amdhsa_kernel") => {
            text.split("\n\n").for_each(|case| code(&GCN_FRAME.replace("CASE", case)));
        }
        _ => {}
    }
    if path.extension().is_some_and(|extension| extension == "asm" || extension == "s") {
        assembly(&text);
    }
}

/// The modules of a file: itself, or each case in its frame.
fn spirv_cases(text: &str) -> Vec<String> {
    let Some((frame, cases)) = text.split_once("\n; case ") else { return vec![text.into()] };
    let fill = |case: &str| {
        let lines = case.split_once('\n').unwrap_or_default().1;
        let (declarations, body) = lines.split_once("; body\n").unwrap_or(("", lines));
        frame.replace("; DECLARATIONS", declarations).replace("; BODY", body)
    };
    cases.split("\n; case ").map(fill).collect()
}

fn spirv(text: &str) {
    source("spirv_assembly", Language::SpirVAssembly, text);
    treepie_spirv::assemble(text).into_iter().for_each(|binary| save("spirv", binary));
}

/// Mutations of comments would find nothing.
fn source(target: &str, language: Language, text: &str) {
    let code: String = text.split_inclusive('\n').filter(|line| !line.starts_with(';')).collect();
    save(target, &code);
    products(language, &code);
}

/// What the compiler makes of a source seeds the targets further down.
fn products(language: Language, text: &str) {
    for target in [Target::Ir, Target::Bmg, Target::Gfx900].into_iter().filter(|_| text.len() <= MOST_BYTES) {
        let mut options = Options::new(target);
        options.listing = Some(Listing::MachineIr);
        let Ok(program) = treepie::compile(&Source::new("k", language, text), &options) else { continue };
        program.kernels().iter().flat_map(|kernel| &kernel.listing).for_each(|listing| save("ir", listing));
        if target == Target::Ir {
            save("ir", program.binary());
        } else {
            save("container", program.binary());
            code(&program.disassemble().unwrap());
        }
    }
}

fn assembly(text: &str) {
    save("assembly", text);
    let program = treepie::compile(&Source::new("k", Language::Assembly, text), &Options::default());
    program.into_iter().for_each(|program| save("container", program.binary()));
}

fn code(text: &str) {
    const SOME_CHECKS: u8 = 0b011;
    save("assembly", text);
    let xe = treepie_xe_isa::assemble(text).into_iter().flat_map(|zebin| zebin.kernels);
    let gcn = treepie_gcn_isa::assemble(text).into_iter().flat_map(|object| object.functions);
    for (machine, code) in xe.map(|kernel| (0, kernel.code)).chain(gcn.map(|function| (1, function.code))) {
        save("emulator", [&[machine, SOME_CHECKS], &code[..]].concat());
    }
}
