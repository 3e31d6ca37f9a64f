//! Each rule of the validator is broken once, and its message pinned.

use treepie_ir::text::parse_file;
use treepie_ir::{Attr, Builder, Flags, FunctionId, GlobalId, Module, Op, Type, Value, VariableId};
use treepie_ir::{validate, validate_function};

#[test]
fn every_failure_is_listed_with_its_line() {
    let text = include_str!("../text/invalid.tir");
    let failures = validate(&parse_file("invalid", text).unwrap()).unwrap_err();
    // A comment on a line of its own belongs to the statement above it.
    let mut expected = Vec::new();
    let mut statement = 0;
    for (line, number) in text.lines().zip(1..).skip(1) {
        let Some((code, message)) = line.split_once("; ") else { continue };
        statement = if code.trim().is_empty() { statement } else { number };
        expected.push((format!("invalid:{statement}:"), message));
    }
    for failure in &failures.0 {
        let placed = |line: &str| failure.place.as_ref().is_none_or(|place| place.starts_with(line));
        let found = expected.iter().position(|(line, message)| *message == failure.message && placed(line));
        expected.remove(found.unwrap_or_else(|| panic!("unexpected: {failure:?}")));
    }
    assert_eq!(expected, []);
    let line = "invalid:16:3: function `types`, `%5: b32 = iadd %0, %1`: operand 2 is b16 in place of b32";
    assert!(failures.to_string().lines().any(|found| found == line), "{failures}");
}

/// The first failure of a function made of instructions that no text can spell.
fn first_failure(insts: &[(Op, Type, Attr, &[Value])]) -> String {
    let mut b = Builder::new("raw", &[], &[]);
    for &(op, ty, attr, args) in insts {
        b.append(op, Flags::empty(), ty, attr, args);
    }
    let function = b.finish();
    assert!(function.to_string().starts_with("function @raw("));
    validate_function(&Module::default(), &function).unwrap_err().0.remove(0).message
}

#[test]
fn faults_that_only_a_pass_can_make_are_found() {
    let marker = |op| (op, Type::VOID, Attr::None, &[][..]);
    let jump = |op, scope| (op, Type::VOID, Attr::Scope(Value::at(scope)), &[][..]);
    let value = |op, attr| (op, Type::B32, attr, &[][..]);
    let (block, leave, end) = (marker(Op::Block), jump(Op::Break, 1), marker(Op::End));
    let cases: [(&[_], &str); 15] = [
        (&[marker(Op::Entry)], "a function is one scope, from its `entry` to its `end`"),
        (&[block], "a scope has no `end`"),
        (&[block, end], "the arm does not end in a jump"),
        (&[marker(Op::Unreachable)], "it follows the jump that ends its arm"),
        (&[block, leave, marker(Op::Else), leave, end], "an `if`, and nothing else, has two arms"),
        (&[block, leave, end, block, leave, end], "it leaves a scope that is not around it"),
        (&[block, jump(Op::Continue, 1), end], "`continue` stands only at the end of a loop's own arm"),
        (&[marker(Op::Nop), value(Op::Phi, Attr::None)], "a phi follows only entry, loop, end or call"),
        (&[(Op::Not, Type::B32, Attr::None, &[Value::at(99)])], "operand 1 is not a value"),
        (&[(Op::Phi, Type::scalar(24), Attr::None, &[])], "b24 is not the type of a value"),
        (&[value(Op::Block, Attr::None), leave, end], "this opcode has no result"),
        (&[value(Op::System, Attr::None)], "its attribute must be of the kind System"),
        (&[value(Op::GlobalAddress, Attr::Global(GlobalId(0)))], "the global does not exist"),
        (&[value(Op::VariableAddress, Attr::Variable(VariableId(0)))], "the variable does not exist"),
        (&[(Op::Call, Type::VOID, Attr::Function(FunctionId(0)), &[])], "the callee does not exist"),
    ];
    for (insts, message) in cases {
        assert_eq!(first_failure(insts), message);
    }
}
