//! Instructions, code objects and checkers. The checks under `judges/` hold the same to LLVM's tools.

mod samples;

use treepie_gcn_isa::object::{Hidden, HiddenArgument, Setting};
use treepie_gcn_isa::{CodeObject, Instruction, assemble, check, disassemble};
use treepie_launch::{Binding, Parameter, ParameterKind};

const PROGRAM: &str = include_str!("program.s");

#[test]
fn every_form_survives_bytes_and_text() {
    for instruction in samples::samples(3) {
        let mut bytes = Vec::new();
        instruction.encode(&mut bytes).unwrap();
        assert_eq!(Instruction::decode(&bytes), Some((instruction, bytes.len())), "{instruction}");
        assert_eq!(instruction.to_string().parse(), Ok(instruction), "{instruction}");
    }
}

#[test]
fn instructions_have_the_bytes_that_llvm_gives_them() {
    let known: [(&str, &[u32]); 5] = [
        ("v_add_f32 v0, neg(1.0), -|0.5| div:2", &[0xd101_0200, 0x7801_e0f2]),
        ("v_add_u32 v0, sext(v1), 2", &[0x6801_04f9, 0x860e_1601]),
        ("v_rcp_f64 v[0:1], 3.0", &[0x7e00_4aff, 0x4008_0000]),
        ("global_load_dword v0, v1, s[2:3] offset:-4 glc slc", &[0xdc53_9ffc, 0x0002_0001]),
        ("s_load_dword s0, s[2:3], s4 offset:0x10 glc", &[0xc003_4001, 0x0800_0010]),
    ];
    for (text, words) in known {
        let mut bytes = Vec::new();
        text.parse::<Instruction>().unwrap().encode(&mut bytes).unwrap();
        assert_eq!(bytes, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), "{text}");
    }
}

#[test]
fn an_object_keeps_its_signature_and_references() {
    let mut object = assemble(PROGRAM).unwrap();
    let kernel = object.functions[1].kernel.as_mut().unwrap();
    let binding = Some(Binding { set: 1, binding: 2, element: 3 });
    let kinds = [
        ParameterKind::Buffer { constant: true, read_only: true, binding },
        ParameterKind::Value { size: 8, align: 2 },
        ParameterKind::Shared { align: 16 },
        ParameterKind::BufferSize { of: 0 },
    ];
    let parameter = |kind| Parameter { name: "y".into(), type_name: "it's: 1".into(), kind };
    kernel.signature.parameters = kinds.map(parameter).into();
    kernel.signature.required_local_size = Some([8, 2, 1]);
    kernel.signature.required_subgroup_size = Some(64);
    kernel.offsets = vec![0, 8, 16, 20];
    kernel.hidden.push(HiddenArgument { kind: Hidden::Remainder(1), offset: 44, size: 2 });
    kernel.descriptor.set(Setting::ArgumentBytes, 48);

    assert_eq!(assemble(&disassemble(&object)).unwrap().functions, object.functions);
    let read = CodeObject::read(&object.write()).unwrap();
    assert_eq!((&read.functions, &read.variables), (&object.functions, &object.variables));
    assert_eq!(check(&read), []);
}

#[test]
fn an_object_without_kernels_is_relocatable() {
    let mut object = assemble(PROGRAM).unwrap();
    object.functions.remove(0);
    object.functions[0].kernel = None;
    let read = CodeObject::read(&object.write()).unwrap();
    assert_eq!(read.undefined(), ["double"]);
    assert_eq!(read, object);
}

#[test]
fn damage_is_reported_and_never_a_panic() {
    let (file, mut rng) = (assemble(PROGRAM).unwrap().write(), fastrand::Rng::with_seed(1));
    let mut refused = 0;
    for _ in 0..1500 {
        let mut damaged = file.clone();
        damaged[rng.usize(..file.len())] = rng.u8(..);
        match CodeObject::read(&damaged) {
            Ok(object) => _ = (check(&object), disassemble(&object)),
            Err(_) => refused += 1,
        }
        let mut text = PROGRAM.as_bytes().to_vec();
        text[rng.usize(..PROGRAM.len())] = rng.u8(b' '..=b'~');
        refused +=
            usize::from(assemble(&String::from_utf8(text).unwrap()).map(|object| object.write()).is_err());
    }
    assert!(refused > 500);
}

/// Each case is a function's body, whose last line says what must be reported about it.
#[test]
fn the_checkers_object_to_each_broken_rule() {
    for case in include_str!("rules.s").split("\n\n") {
        let (body, expected) = case.rsplit_once("; ").unwrap();
        let report = match assemble(&format!("f: s_waitcnt 0\n{body}\ns_endpgm")) {
            Ok(object) => {
                check(&object).first().map_or("legal".into(), |violation| violation.message.clone())
            }
            Err(error) => error.to_string(),
        };
        assert!(report.contains(expected.trim()), "{case}\ngave: {report}");
    }
}
