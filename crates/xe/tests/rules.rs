//! Each rule of the machine IR, broken on purpose.
//!
//! A file under `rules/` holds programs with blank lines between them. The `; error:` lines of a program are all that
//! the validator must say about it. Every program must also print as it was written.

use std::fs;

use treepie_codegen::{check_allocation, parse, validate};
use treepie_xe::Xe;

fn check(case: &str) -> Result<(), String> {
    let program = parse::<Xe>(case).map_err(|error| error.to_string())?;
    let written: Vec<&str> = case.lines().filter(|line| !line.starts_with(';')).collect();
    if program.to_string().lines().ne(written) {
        return Err(format!("it prints as\n{program}"));
    }
    let failures = validate(&program, "parsing").err().map_or(Vec::new(), |invalid| invalid.failures);
    let found: Vec<String> = failures.iter().map(|failure| format!("; error: {failure}")).collect();
    if case.lines().filter(|line| line.starts_with("; error:")).ne(&found) {
        return Err(format!("the validator says\n{}", found.join("\n")));
    }
    Ok(())
}

#[test]
fn each_broken_rule_is_named() {
    let mut wrong = Vec::new();
    let mut cases = 0;
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rules")).unwrap() {
        let path = entry.unwrap().path();
        for case in fs::read_to_string(&path).unwrap().split("\n\n") {
            cases += 1;
            wrong.extend(check(case).err().map(|why| format!("{}:\n{case}\n{why}\n", path.display())));
        }
    }
    assert!(cases > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_report_names_the_pass_lists_every_failure_and_prints_the_program() {
    let text = "values 3\nblock 0\n  l0 = add.d.d.d l1, l2\n";
    let report = validate(&parse::<Xe>(text).unwrap(), "selection").unwrap_err().to_string();
    let failure = |value| format!("  block 0: `l0 = add.d.d.d l1, l2`: {value} is never defined\n");
    assert_eq!(
        report,
        format!("invalid machine IR after selection:\n{}{}{text}", failure("l1"), failure("l2"))
    );
}

#[test]
fn wrong_text_is_refused_with_its_line() {
    for (line, message) in [
        ("l0 = frobnicate", "`frobnicate` is not an operation"),
        ("l0 = mov.d l1", "expected a type, not ``"),
        ("l0 = mov.d.d.loud l1", "`loud` is not a modifier"),
        ("q0 = undefined", "`q` is not a register file"),
        ("l0:0 = undefined", "`0` is not a number in range"),
        ("l0/3 = undefined", "the alignment 3 is not a power of two"),
        ("l0 = copy ()", "a vector has 1 to 255 parts"),
        ("values 99999999", &treepie_ir::limits::READ_SIZE.to_string()),
        ("block 2", "expected block 1"),
    ] {
        let error = parse::<Xe>(&format!("values 2\nblock 0\n  {line}")).unwrap_err();
        assert_eq!(error.to_string(), format!("line 3: {message}"));
    }
}

#[test]
fn two_results_cannot_share_a_register() {
    let text = "values 2 registers l=2\nblock 0\n  l0@1, l1@1 = lane_numbers\n";
    let failures = check_allocation(&parse::<Xe>(text).unwrap());
    let rules: Vec<&str> = failures.iter().map(|failure| failure.rule.as_str()).collect();
    assert_eq!(rules, ["two results share a register"]);
}
