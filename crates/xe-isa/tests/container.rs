//! Zebins through bytes and through text, whole and damaged.

use treepie_launch::{Binding, ParameterKind};
use treepie_xe_isa::zebin::{DataKind, Section};
use treepie_xe_isa::*;

const SAMPLE: &str = include_str!("sample.asm");

#[test]
fn directives_become_metadata() {
    let zebin = assemble(SAMPLE).unwrap();
    let kernel = zebin.kernel("scale").unwrap();
    let binding = Some(Binding { set: 1, binding: 2, element: 0 });
    assert_eq!(
        kernel.signature.parameters[0].kind,
        ParameterKind::Buffer { constant: false, read_only: false, binding }
    );
    assert_eq!(kernel.signature.parameters[3].kind, ParameterKind::BufferSize { of: 0 });
    assert_eq!((kernel.env.offset_to_skip_per_thread_data_load, kernel.argument_bytes()), (64, 64));
    assert_eq!((kernel.lines.find(48), kernel.lines.find(80)), (None, Some(("dir//scale.cl", 7))));
    assert_eq!(kernel.relocations[0].offset, 64 + 12);
    assert_eq!(zebin.symbol("table").unwrap().section, Section::Data(DataKind::Const));
    assert_eq!(check(&zebin, Strictness::Own), []);
}

#[test]
fn a_zebin_survives_bytes_and_text() {
    let mut zebin = assemble(SAMPLE).unwrap();
    assert_eq!(disassemble(&zebin).unwrap(), SAMPLE);
    for device in Device::ALL {
        zebin.device = device;
        assert!(Zebin::recognises(&zebin.write()));
        assert_eq!(Zebin::read(&zebin.write()).as_ref(), Ok(&zebin));
    }
}

#[test]
fn names_stay_data() {
    let mut zebin = assemble(SAMPLE).unwrap();
    for name in [
        "",
        "true",
        "1.5",
        "a: b",
        "- x\nkernels: []",
        "'\"\\",
        "%41",
        "#//",
        "ü\u{2028}\u{85}\0",
        "*a &b",
        " pad ",
        "\u{1f600}",
    ] {
        let kernel = &mut zebin.kernels[0];
        kernel.signature.name = name.into();
        (kernel.signature.parameters[0].name, kernel.signature.parameters[0].type_name) =
            (name.into(), name.into());
        kernel.lines.files[0] = name.into();
        assert_eq!(Zebin::read(&zebin.write()).as_ref(), Ok(&zebin));
        assert_eq!(assemble(&disassemble(&zebin).unwrap()).as_ref(), Ok(&zebin));
    }
}

#[test]
fn bits_that_text_cannot_show_travel_in_a_comment() {
    // Mesa's sync.nop lacks the destination stride that Intel's assembler gives it.
    let code = 0x8000_a101_u128.to_le_bytes();
    let text = disassemble_code(&code).unwrap();
    assert!(text.ends_with("{$1.src} // hidden bits: 0x1000000000000\n"), "{text}");
    assert_eq!(assemble_code(&text).unwrap(), code);
}

#[test]
fn a_foreign_or_damaged_file_is_an_error_with_its_place() {
    let bytes = assemble(SAMPLE).unwrap().write();
    let error = |from: &[u8], to: &[u8]| {
        let mut bytes = bytes.clone();
        let start = bytes.windows(from.len()).position(|window| window == from).unwrap();
        bytes[start..][..to.len()].copy_from_slice(to);
        Zebin::read(&bytes).unwrap_err().to_string()
    };
    assert_eq!(error(b"\x7fELF", b"\x7fELG"), "ELF header: this is not a 64-bit little-endian ELF file");
    assert_eq!(error(&[1, 0, 205, 0], &[1, 0, 224, 0]), "ELF header: machine 224 is not an Intel GPU");
    assert_eq!(error(b".text.scale", b".text.scald"), ".text.scale: the section is missing");
    assert_eq!(
        error(b"simd_size: 16", b"simd_size: xx"),
        ".ze_info: kernels: scale: execution_env: simd_size: `xx` is not a number"
    );
    assert_eq!(error(b"of: 0", b"of: 9"), "kernel scale, .ze_info: there is no parameter 9");

    let foreign = Box::leak(Box::new(Device { product: 0x4f6, core: 0xc07, ip_version: 0, ..Device::BMG }));
    let error = Zebin::read(&Zebin::new(foreign).write()).unwrap_err();
    assert_eq!(
        error.to_string(),
        ".note.intelgt.compat: the device (product 0x4f6, core 0xc07) is neither Xe2 nor Xe3"
    );
}

/// Every outcome but a panic is right, and both outcomes must occur.
#[test]
fn damage_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let (bytes, mut outcomes) = (assemble(SAMPLE).unwrap().write(), [0; 2]);
    for round in 0..1500 {
        let mut damaged = if round % 2 == 0 { bytes.clone() } else { SAMPLE.into() };
        for _ in 0..random.usize(1..3) {
            let (at, from) = (random.usize(..damaged.len()), random.usize(..damaged.len()));
            damaged[at] = if random.bool() { random.u8(..) } else { damaged[from] };
        }
        let result =
            if round % 2 == 0 { Zebin::read(&damaged) } else { assemble(&String::from_utf8_lossy(&damaged)) };
        outcomes[usize::from(result.is_ok())] += 1;
        // A damaged size can ask for very many zeros.
        if let Some(zebin) =
            result.ok().filter(|zebin| zebin.data.iter().all(|data| data.bytes.len() < 1 << 16))
        {
            drop((check(&zebin, Strictness::Own), disassemble(&zebin), zebin.write()));
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

#[test]
fn random_code_never_panics_a_checker() {
    let (mut random, mut zebin) = (fastrand::Rng::with_seed(1), assemble(SAMPLE).unwrap());
    for _ in 0..100 {
        zebin.kernels[0].code.clear();
        while zebin.kernels[0].code.len() < 1600 {
            let mut bytes =
                (random.u128(..) & if random.bool() { random.u128(..) } else { u128::MAX }).to_le_bytes();
            bytes[0] = random.choice(Opcode::ALL).unwrap().code();
            let Ok(mut inst) = decode(&bytes) else { continue };
            if let Detail::Branch(branch) = &mut inst.detail {
                (branch.jip, branch.uip) = (16 * random.i32(-9..9), 16 * random.i32(-9..9));
            }
            zebin.kernels[0].code.extend(encode(&inst).into_iter().flat_map(u128::to_le_bytes));
        }
        assert!(!check(&zebin, Strictness::Own).is_empty());
    }
}
