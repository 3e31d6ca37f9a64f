//! Looks for the instructions that the files in `tests/kernels/code` ask for. See `docs/testing.md`.

use std::fs;

use treepie::{Options, Source};

#[test]
fn kernels_compile_to_the_code_that_they_name() {
    let mut checked = 0;
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/kernels/code")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let source = Source::detect(path.to_string_lossy(), text.as_bytes()).unwrap();
        for (key, wanted) in text.lines().filter_map(|line| line.strip_prefix("; ")?.split_once(": ")) {
            let Some((target, verb @ ("has" | "lacks"))) = key.split_once(' ') else { continue };
            let program = treepie::compile(&source, &Options::new(target.parse().unwrap())).unwrap();
            let code = program.disassemble().unwrap();
            let spaced = code.split_whitespace().collect::<Vec<_>>().join(" ");
            assert_eq!(spaced.contains(wanted), verb == "has", "{}: {key}: {wanted}\n{code}", path.display());
            checked += 1;
        }
    }
    assert!(checked > 0);
}
