//! Files as people save them give the same results as clean ones.

use std::fs;

use crate::{Folder, Outcome, PAIR};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// `comment` starts one in the text's language.
fn variants(text: &str, comment: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let indented = |width: usize| {
        let lines = text.lines().map(|line| {
            let tabs = (line.len() - line.trim_start_matches(' ').len()) / width;
            format!("{}{}\n", "\t".repeat(tabs), &line[tabs * width..])
        });
        String::from_iter(lines).into()
    };
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("UTF-8 with a mark", marked.clone().into()),
        ("UTF-16LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("tabs", text.replace(' ', "\t").into()),
        ("tabs two wide", indented(2)),
        ("tabs four wide", indented(4)),
        ("tabs eight wide", indented(8)),
        ("trailing blanks", text.replace('\n', " \t\n").into()),
        ("no last line end", text.trim_end().into()),
        ("a comment in UTF-8", format!("{text}\n{comment} gr\u{f6}\u{df}e \u{5927}\u{1f426}\n").into()),
        ("a comment in Latin-1", [text.as_bytes(), b"\n", comment.as_bytes(), b" gr\xf6\xdfe\n"].concat()),
    ]
}

/// `command` must print the same for every way to save and to name the text.
fn check(extension: &str, text: &str, comment: &str, command: &str) {
    let printed = |name: &str, bytes: &[u8]| {
        let folder = Folder::new().with(name, bytes);
        let said = Outcome::of(folder.command(command).arg(name), b"").ok();
        // Listings name their source, and the columns in it.
        String::from_iter(
            said.lines()
                .filter(|line| !line.contains("file "))
                .map(|line| line.split(" loc(").next().unwrap()),
        )
    };
    let name = format!("k.{extension}");
    let clean = printed(&name, text.as_bytes());
    for (how, bytes) in variants(text, comment) {
        assert_eq!(printed(&name, &bytes), clean, "{name} with {how}");
    }
    for name in [name.to_uppercase(), "k".into(), format!("my files/gr\u{f6}\u{df}e 1.{extension}")] {
        assert_eq!(printed(&name, text.as_bytes()), clean, "{name}");
    }
}

#[test]
fn sources_give_the_same_code() {
    check("tir", PAIR, ";", "disasm");
    let samples =
        [("tests/kernels/spirv/variable_pointers.spvasm", ";"), ("tests/kernels/llvm/control_flow.ll", ";")];
    let wgsl = cfg!(feature = "wgsl").then_some(("examples/collatz.wgsl", "//"));
    for (path, comment) in samples.into_iter().chain(wgsl) {
        let text = fs::read_to_string(format!("{ROOT}/{path}")).unwrap();
        check(path.rsplit('.').next().unwrap(), &text, comment, "disasm");
    }
}

#[test]
fn assembly_gives_the_same_result() {
    for target in ["bmg", "gfx900"] {
        let text = Folder::new().run(&format!("compile pair.tir -t {target} --emit asm")).ok();
        let run = "run -k add --global 2 --arg inout:u32[1,2] --arg u32:3";
        for (how, bytes) in variants(&text, "//") {
            for name in ["K.S", "k"] {
                let folder = Folder::new().with(name, &bytes);
                assert_eq!(folder.run(&format!("{run} {name}")).ok(), "4 5\n", "{target} with {how}");
            }
        }
    }
}

#[test]
fn amber_scripts_give_the_same_verdict() {
    let script = "#!amber\nBUFFER b DATA_TYPE int32 DATA 1 \\\n 2 END\nEXPECT b IDX 0 EQ 1 2\n";
    check("amber", script, "#", "test");
}

#[test]
fn a_npy_file_of_any_version_and_order_gives_the_same_values() {
    for (version, big, fortran) in (0..12).map(|case| (case / 4 + 1, case & 1 != 0, case & 2 != 0)) {
        let (mark, order) = (if big { '>' } else { '<' }, if fortran { "True" } else { "False" });
        let header = format!("{{'descr': '{mark}u4', 'fortran_order': {order}, 'shape': (2, 3), }}\n");
        let length = &(header.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
        let values: [u32; 6] = if fortran { [1, 4, 2, 5, 3, 6] } else { [1, 2, 3, 4, 5, 6] };
        let data = values.map(if big { u32::to_be_bytes } else { u32::to_le_bytes }).concat();
        let file = [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), &data].concat();
        let run = "run pair.tir -t ir -k add --global 6 --arg inout:X.NPY --arg u32:10";
        assert_eq!(Folder::new().with("X.NPY", file).run(run).ok(), "11 12 13 14 15 16\n", "{header}");
    }
}

#[test]
fn what_cannot_be_read_says_what_to_do() {
    let unmarked: Vec<u8> = PAIR.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = Folder::new()
        .with("x.npz", "PK\x03\x04")
        .with("k.bc", b"BC\xc0\xde")
        .with("both", "#version @compute")
        .with("wide.tir", b"\xff\xfe\0\0k\0\0\0")
        .with("k.tir", unmarked);
    folder.run("compile wide.tir").fails(1, "UTF-32; save it as UTF-8");
    for script in ["k.tir", "wide.tir"] {
        assert!(folder.run(&format!("test {script}")).stdout.contains("save it as UTF-8"));
    }
    folder.run("run pair.tir -t ir -k add --global 1 --arg in:x.npz --arg u32:1").fails(1, "numpy.save");
    folder.run("compile k.bc -x ll").fails(1, "llvm-dis");
    folder.run("compile both").fails(1, "it could be any of wgsl, glsl; name its language");
    folder
        .run("compile k.tir")
        .fails(1, "k.tir: it looks like UTF-16 with no byte-order mark; save it as UTF-8");
}
