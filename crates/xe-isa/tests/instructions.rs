//! Single instructions: bytes, text and message descriptors.

use treepie_xe_isa::message::{Access, DataSize, Message, Operation, Surface};
use treepie_xe_isa::*;

fn bytes_of(inst: &Inst) -> Vec<u8> {
    let mut bytes = Vec::new();
    emit(inst, &mut bytes).unwrap_or_else(|why| panic!("{inst}: {why}"));
    bytes
}

fn cases(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

#[test]
fn bytes_and_text_are_those_of_intels_assembler() {
    for line in cases(include_str!("encodings.txt")) {
        let (digits, text) = line.split_once(' ').unwrap();
        let bytes = &u128::from_str_radix(digits, 16).unwrap().to_le_bytes()[..digits.len() / 2];
        assert_eq!(decode(bytes).unwrap().to_string(), text);
        assert_eq!(bytes_of(&text.parse().unwrap()), bytes, "{text}");
    }
}

#[test]
fn wrong_assembly_is_an_error_with_its_place() {
    for line in cases(include_str!("errors.txt")) {
        let (source, expected) = line.split_once(" => ").unwrap();
        assert_eq!(assemble(&source.replace(" \\ ", "\n")).unwrap_err().to_string(), expected);
    }
}

#[test]
fn whatever_decodes_encodes_to_the_same_instruction() {
    let (mut random, mut decoded) = (fastrand::Rng::with_seed(1), 0);
    for &opcode in Opcode::ALL.iter().cycle().take(60_000) {
        let mut bytes = (random.u128(..) & random.u128(..)).to_le_bytes();
        bytes[0] = opcode.code();
        let Ok(inst) = decode(&bytes) else { continue };
        // A macro's packed region has one spelling.
        let Some(long) = encode(&inst).ok().filter(|_| opcode != Opcode::Madm) else { continue };
        assert_eq!(decode(&long.to_le_bytes()), Ok(Inst { compacted: false, ..inst }));
        if let Some(short) = compact(&inst) {
            assert_eq!(decode(&short.to_le_bytes()), Ok(Inst { compacted: true, ..inst }));
        }
        decoded += 1;
    }
    assert!(decoded > 5_000, "only {decoded} instructions decoded");
}

#[test]
fn halves_and_every_truth_table_survives_text() {
    let (dst, src) = (Dst::grf(2, 0, Type::UD), Src::grf(3, 0, Region::PACKED, Type::UD));
    let tables = (0..=u8::MAX).map(|table| Inst::bfn(table, 16, dst, [src; 3]));
    let moves = (0..1 << 16)
        .step_by(61)
        .map(|bits| Inst::alu(Opcode::Mov, 1, dst, &[Src::immediate(bits, Type::HF)]));
    for inst in tables.chain(moves) {
        assert_eq!(inst.to_string().parse(), Ok(inst));
    }
}

#[test]
fn a_three_source_instruction_takes_any_spelling_of_a_stride() {
    let sources = [Region::strided(2), Region::new(16, 16, 1), Region::new(8, 2, 4)]
        .map(|region| Src::grf(4, 0, region, Type::W));
    let inst = Inst::alu(Opcode::Add3, 16, Dst::grf(2, 0, Type::D), &sources);
    assert_eq!(
        decode(&bytes_of(&inst)).unwrap().to_string(),
        "add3 (16|M0) r2.0<1>:d r4.0<4;2>:w r4.0<1;0>:w r4.0<4>:w"
    );
    assert_eq!(inst.to_string(), decode(&bytes_of(&inst)).unwrap().to_string());
}

#[test]
fn descriptors_are_those_of_intels_compiler() {
    let global = |operation| Access::new(Sfid::Ugm, operation, DataSize::D32);
    let surface = |surface, offset| Access {
        surface,
        offset,
        address_size: message::AddressSize::A32,
        ..global(Operation::Load)
    };
    let block = |access| Access { transposed: true, vector: 16, cache: 9, ..access };
    let cases = [
        (global(Operation::Load), 32, 0x0820_0580, ExDesc::Immediate(0), 0),
        (
            Access { offset: -4, ..global(Operation::Store) },
            16,
            0x0400_0584,
            ExDesc::Immediate(0xffff_c000),
            1,
        ),
        (
            Access::new(Sfid::Slm, Operation::AtomicCas, DataSize::D64),
            32,
            0x0440_0712,
            ExDesc::Immediate(0),
            8,
        ),
        (block(surface(Surface::INDIRECT_DATA, 0x40)), 1, 0x6219_d500, ExDesc::Immediate(0xff04_0000), 0),
        (
            surface(Surface::State(2), -0xff40),
            32,
            0x4420_0500,
            ExDesc::Address { dword: 2, immediate: 0x8060_0000 },
            0,
        ),
    ];
    for (access, lanes, desc, ex_desc, src1_len) in cases {
        let send = access.to_send(lanes, true);
        assert_eq!((send.desc, send.ex_desc, send.src1_len), (Desc::Immediate(desc), ex_desc, src1_len));
        assert_eq!(Message::decode(send), Ok(Message::Access(access)));
    }
    for (message, desc) in [(Message::Barrier, 0x0200_0004), (Message::EndOfThread, 0x0200_0010)] {
        assert_eq!(message.to_send(1).desc, Desc::Immediate(desc));
        assert_eq!(Message::decode(message.to_send(1)), Ok(message));
    }
}
