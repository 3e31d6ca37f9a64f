//! Each rule of both checkers, broken in the files of `rules/`.
//!
//! A comment `// ! RULE...` names every rule that its line breaks at our own strictness; `RULE?` binds
//! only there. On a `.kernel` line it names the rules about the whole kernel. No other line breaks any.
//! Kernels get 32 lanes, 128 registers and an end, unless they say otherwise.

use std::collections::BTreeSet;

use treepie_xe_isa::*;

const END: &str = "(W) send.gtwy (1) null r127 null:0 0x0 0x02000010 {EOT,A@1}";

/// The line and rule of each finding.
fn findings(source: &str, strictness: Strictness, hazards: bool) -> BTreeSet<(usize, String)> {
    let (mut numbered, mut is_open) = (String::new(), false);
    let mut kernel_lines = Vec::new();
    for (line, number) in source.lines().chain([".device bmg"]).zip(1..) {
        let starts_kernel = line.starts_with(".kernel");
        if is_open && (starts_kernel || number > source.lines().count()) {
            numbered += &format!(".line {{line: 0}}\n{END}\n");
        }
        if starts_kernel {
            is_open = !line.contains("runs-off-end") && !line.contains("ends itself");
            kernel_lines.push(number);
            numbered += &format!("{line}\n.file f\n.env {{simd_size: 32, grf_count: 128}}\n");
        } else if number <= source.lines().count() {
            numbered += &if kernel_lines.is_empty() {
                format!("{line}\n")
            } else {
                format!(".line {{line: {number}}}\n{line}\n")
            };
        }
    }
    let mut zebin = assemble(&numbered).unwrap_or_else(|error| {
        panic!(
            "{error}\n{}",
            numbered
                .lines()
                .nth(error.place.split(':').next().unwrap().parse::<usize>().unwrap() - 1)
                .unwrap()
        )
    });
    let mut found = BTreeSet::new();
    for (kernel, start) in zebin.kernels.iter_mut().zip(kernel_lines) {
        if kernel.signature.name == "unpadded" {
            kernel.code.truncate(kernel.code.len() - Kernel::PADDING);
        }
        let waits = check_hazards(kernel, &decode_all(&kernel.code).unwrap(), zebin.device, strictness);
        for finding in
            check_kernel(kernel, zebin.device, strictness).iter().filter(|it| hazards || !waits.contains(it))
        {
            let line = finding
                .at
                .map_or(start, |(offset, _)| kernel.lines.find(offset).map_or(0, |it| it.1 as usize));
            found.insert((line, finding.rule.to_owned()));
        }
    }
    found
}

fn expected(source: &str, strictness: Strictness) -> BTreeSet<(usize, String)> {
    let comments =
        source.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once("// ! ")?.1)));
    let names = comments.flat_map(|(number, names)| {
        names.split(' ').take_while(|&name| name != "//").map(move |name| (number, name))
    });
    let binding = names.filter(|(_, name)| strictness == Strictness::Own || !name.ends_with('?'));
    binding.map(|(number, name)| (number, name.trim_end_matches('?').to_owned())).collect()
}

#[test]
fn every_rule_is_broken_where_the_files_say_and_nowhere_else() {
    let mut untested: BTreeSet<_> = rules().map(|rule| rule.name).collect();
    let mut wrong = Vec::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rules")).unwrap() {
        let path = entry.unwrap().path();
        let (source, name) = (std::fs::read_to_string(&path).unwrap(), path.file_name().unwrap().display());
        for strictness in [Strictness::Vendor, Strictness::Own] {
            let (found, expected) = (
                findings(&source, strictness, name.to_string().ends_with("hazards.asm")),
                expected(&source, strictness),
            );
            wrong.extend(
                found
                    .difference(&expected)
                    .map(|(line, rule)| format!("{name}:{line}: {strictness:?} finds {rule}")),
            );
            wrong.extend(
                expected
                    .difference(&found)
                    .map(|(line, rule)| format!("{name}:{line}: {strictness:?} misses {rule}")),
            );
            untested.retain(|&name| found.iter().all(|(_, rule)| rule != name));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(untested, BTreeSet::new());
}

#[test]
fn a_finding_names_the_kernel_the_instruction_and_the_rule() {
    let source = format!(
        ".kernel k\n.env {{simd_size: 16, grf_count: 128}}\nmov (16) r2:f 1.0:f\nsel (16) r3:d r2:d 0:d\n{END}"
    );
    let findings: Vec<_> =
        check(&assemble(&source).unwrap(), Strictness::Vendor).iter().map(Finding::to_string).collect();
    let place = "kernel k, offset 0x10: `sel (16|M0) r3.0<1>:d r2.0<1;1,0>:d 0:d`";
    let hazard = "it reads r2, which `mov (16|M0) r2.0<1>:f 1.0:f` at 0x0 may still be writing: it needs F@1";
    assert_eq!(
        findings,
        [
            format!("{place}: sel has a predicate or a condition, not both [sel-choice]"),
            format!("{place}: {hazard} [missing-distance]")
        ]
    );
}

#[test]
fn the_manual_lists_every_rule() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/xe2-rules.md");
    let page = std::fs::read_to_string(path).unwrap();
    let row = |rule: &Rule| {
        format!(
            "| `{}` | {} | {} |\n",
            rule.name,
            if rule.binds == Strictness::Own { "ours" } else { "all" },
            rule.says
        )
    };
    let heading = &page[..page.find("|---|---|---|\n").unwrap()];
    let fresh = format!("{heading}|---|---|---|\n{}", rules().map(row).collect::<String>());
    if std::env::var_os("TREEPIE_BLESS").is_some() {
        std::fs::write(path, &fresh).unwrap();
    } else {
        assert!(page == fresh, "run this test with TREEPIE_BLESS=1 to refresh the page");
    }
}
