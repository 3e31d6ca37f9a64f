//! What `printf` writes on the device, the host prints.

use treepie_builtins::{Element, printf};
use treepie_ir::interp::Program;
use treepie_ir::{Builder, Global, Kernel, Module, Op, Space, Type, Value, validate};
use treepie_launch::printf::BUFFER_BYTES;
use treepie_launch::{Grid, Launch, Memory, Signature};

fn text(b: &mut Builder, module: &mut Module, text: &str) -> Value {
    let global =
        module.add_global(Global { name: "text".into(), ..Global::host_text(format!("{text}\0").into()) });
    b.global_address(global, Space::Constant)
}

fn printed(items: u64, build: impl FnOnce(&mut Builder, &mut Module)) -> String {
    let (mut b, mut module, mut memory) = (Builder::new("k", &[], &[]), Module::default(), Memory::new());
    build(&mut b, &mut module);
    let function = module.add_function(b.finish());
    module.kernels.push(Kernel { signature: Signature::default(), function });
    validate(&module).unwrap();
    let program = Program::load(module, &mut memory, 16).unwrap();
    let launch = Launch::new(Grid::new(&[items], &[items.min(64) as u32]), Vec::new());
    program.kernels[0].launch(&memory, &launch).unwrap();
    memory.take_printed()
}

#[test]
fn every_kind_of_argument_is_printed() {
    let found = printed(1, |b, module| {
        let format = text(b, module, "..%v3hhd %v2hx %v2lu %c %ld|%.1v2hf %g|%5s %p\n");
        let format = b.alu_imm(Op::Iadd, format, 2);
        let bytes = [1, 0xfe, 3].map(|bits| b.int(Type::B8, bits));
        let arguments = [
            (b.vec(&bytes), Element::Integer),
            (b.int(Type::vector(16, 2), 0xbeef), Element::Integer),
            (b.int(Type::vector(64, 2), 1 << 40), Element::Integer),
            (b.int(Type::B8, b'x'.into()), Element::Integer),
            (b.u64(u64::MAX), Element::Integer),
            (b.float(Type::vector(16, 2), 1.5), Element::Float),
            (b.float(Type::B64, 1e100), Element::Float),
            (text(b, module, "hi"), Element::Pointer),
            (b.u32(0x40), Element::Pointer),
            (b.u32(7), Element::Integer),
        ];
        let status = printf(b, module, format, &arguments);
        let format = text(b, module, "status %d%%\n");
        printf(b, module, format, &[(status, Element::Integer)]);
    });
    assert_eq!(
        found,
        "1,-2,3 beef,beef 1099511627776,1099511627776 x -1|1.5,1.5 1e+100|   hi 0x40\nstatus 0%\n"
    );
}

#[test]
fn a_full_buffer_keeps_whole_records() {
    let (vectors, record_bytes) = (20, 8 + 20 * (8 + 16 * 8));
    let found = printed(2048, |b, module| {
        let format = text(b, module, &("%.0v16ld".repeat(vectors) + "\n"));
        let zeros = (b.int(Type::vector(64, 16), 0), Element::Integer);
        printf(b, module, format, &vec![zeros; vectors]);
    });
    assert_eq!(found, (",".repeat(15 * vectors) + "\n").repeat((BUFFER_BYTES as usize - 4) / record_bytes));
}
