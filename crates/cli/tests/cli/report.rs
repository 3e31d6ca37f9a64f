//! `treepie report`: the findings on the kernels under `tests/reports`, the JSON, and what goes into a page.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::{Folder, Outcome, treepie};

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/reports");
const TARGETS: [&str; 2] = ["bmg", "gfx900"];
const LAUNCH: &str = "--global 64 --arg out:f32:4096 --arg out:f32:64";

fn kernel_text(name: &str) -> String {
    fs::read_to_string(Path::new(KERNELS).join(name)).unwrap()
}

fn folder_with(name: &str) -> Folder {
    Folder::new().with(name, kernel_text(name))
}

fn report(folder: &Folder, line: &str) -> Value {
    serde_json::from_str(&folder.run(&format!("report --json {line}")).ok()).unwrap()
}

fn kernel(folder: &Folder, line: &str) -> Value {
    report(folder, line)["programs"][0]["kernels"][0].take()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// Each `finds: KIND` stands on the line to be named. A kind that ends in `?` may be found too, on any line.
#[test]
fn a_flawed_kernel_has_its_line_named_and_its_mended_twin_nothing() {
    let names = fs::read_dir(KERNELS).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    // OpenCL C and GLSL need outside compilers, so a judge has those.
    for name in names.filter(|name| !name.ends_with(".cl") && !name.ends_with(".comp")) {
        let (folder, text) = (folder_with(&name), kernel_text(&name));
        let launch = text.lines().find_map(|line| line.split_once(" run: ")).map_or("", |(_, launch)| launch);
        let marked =
            text.lines().zip(1..).filter_map(|(line, at)| Some((line.split_once(" finds: ")?.1, at)));
        let (optional, expected): (BTreeSet<_>, BTreeSet<_>) = marked
            .flat_map(|(kinds, at)| kinds.split(' ').map(move |kind| (kind.to_owned(), at)))
            .partition(|(kind, _)| kind.ends_with('?'));
        assert!(!expected.is_empty(), "{name} expects nothing");
        for target in TARGETS {
            let findings = |which| {
                kernel(&folder, &format!("{name} -t {target} -k {which} {launch}"))["findings"].take()
            };
            let flawed = findings("flawed");
            let found =
                list(&flawed).iter().map(|it| (it["kind"].as_str().unwrap().to_owned(), number(&it["line"])));
            let found =
                found.filter(|(kind, _)| optional.iter().all(|(other, _)| *other != format!("{kind}?")));
            assert_eq!(BTreeSet::from_iter(found), expected, "{name} on {target}: {flawed:#}");
            assert_eq!(findings("mended"), json!([]), "{name} on {target}");
        }
    }
}

#[test]
fn a_spill_and_a_narrow_kernel_say_what_is_live() {
    let folder = folder_with("spill.wgsl");
    let spilling = kernel(&folder, "spill.wgsl -k flawed");
    let findings = list(&spilling["findings"]);
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding["kind"])), ["spill", "narrow_simd"]);
    for finding in findings {
        assert_eq!(finding["live"][0]["line"], 13);
        assert!((320.0..330.0).contains(&finding["live"][0]["registers"].as_f64().unwrap()), "{finding:#}");
    }
    let asked = kernel(&folder, "spill.wgsl -k mended --simd 16");
    assert_eq!((&asked["findings"], &asked["simd"]), (&json!([]), &json!(16)));
    assert!(asked["simd_reason"].as_str().unwrap().contains("--simd"));
}

#[test]
fn a_binary_alone_gives_the_same_code_pressure_and_spills_as_its_source() {
    let folder = folder_with("spill.wgsl");
    for target in TARGETS {
        folder.run(&format!("compile spill.wgsl -k flawed -t {target} -o spill.bin")).ok();
        let both = report(&folder, &format!("spill.wgsl -k flawed -t {target} --against spill.bin"));
        let [traced, loaded] = [0, 1].map(|side| &both["programs"][side]["kernels"][0]);
        for field in ["text", "live_registers"] {
            let column =
                |kernel: &Value| Vec::from_iter(list(&kernel["code"]).iter().map(|row| row[field].clone()));
            assert_eq!(column(traced), column(loaded), "{field} on {target}");
        }
        let (peak, registers) = (number(&loaded["peak_live_registers"]), number(&loaded["registers"]));
        assert!(peak <= registers && peak > registers * 3 / 4, "{peak} of {registers} on {target}");
        assert_eq!(
            (&loaded["findings"][0]["kind"], &loaded["findings"][0]["line"]),
            (&json!("spill"), &json!(13))
        );
        assert_eq!((&loaded["ir"], &loaded["compile_us"]), (&json!([]), &Value::Null));
        assert_eq!(both["programs"][1]["sources"][0]["text"], kernel_text("spill.wgsl"));
    }
}

#[test]
fn the_figures_agree_with_compile_and_run() {
    let folder = folder_with("scattered.wgsl");
    for target in TARGETS {
        let line = format!("scattered.wgsl -k flawed -t {target}");
        let stats = |command: String| -> Value {
            serde_json::from_str(folder.run(&command).ok().lines().last().unwrap()).unwrap()
        };
        let (compiled, ran) =
            (stats(format!("compile {line} --stats")), stats(format!("run {line} {LAUNCH} --stats")));
        let kernel = kernel(&folder, &format!("{line} {LAUNCH}"));
        for field in ["instructions", "code_bytes", "simd", "registers", "spill_bytes"] {
            assert_eq!(kernel[field], compiled[field], "{field} on {target}");
        }
        for field in ["executed_instructions", "estimated_cycles"] {
            assert_eq!(kernel["profile"]["cost"][field], ran[field], "{field} on {target}");
        }
        assert_eq!(
            kernel["mix"].as_object().unwrap().values().map(number).sum::<u64>(),
            kernel["instructions"]
        );
        assert!(
            ["inline", "allocation"]
                .iter()
                .all(|&name| list(&kernel["passes"]).iter().any(|pass| pass["name"] == name))
        );

        let load = &kernel["code"][number(&kernel["findings"][0]["instructions"][0]) as usize];
        let in_ir = &kernel["ir"][number(&load["ir"]) as usize];
        assert!(in_ir["text"].as_str().unwrap().contains("load") && in_ir["line"] == 11, "{in_ir}");
        assert!(load["meaning"].as_str().unwrap().starts_with("Loads"), "{load}");
    }
}

#[test]
fn a_divergent_loop_is_marked_in_the_graph_and_the_ir() {
    for target in TARGETS {
        let kernel = kernel(&folder_with("loop.wgsl"), &format!("loop.wgsl -k flawed -t {target}"));
        assert!(
            list(&kernel["blocks"])
                .iter()
                .any(|block| block["divergent"] == true && block["loop_depth"] == 1)
        );
        assert!(list(&kernel["ir"]).iter().any(|line| line["divergent"] == true && line["line"] == 9));
    }
}

#[test]
fn a_builtins_body_has_its_callers_line() {
    let text = "@group(0) @binding(0) var<storage, read_write> x: array<f32>;\n@compute @workgroup_size(64)\n\
                fn main(@builtin(global_invocation_id) id: vec3u) {\nlet a = x[id.x];\nlet b = atan2(a, 3);\n\
                let c = atan2(b, a);\nx[id.x] = c;\n}";
    let kernel = kernel(&Folder::new().with("k.wgsl", text), "k.wgsl");
    let floats = list(&kernel["code"]).iter().filter(|row| row["class"] == "float");
    assert_eq!(BTreeSet::from_iter(floats.map(|row| row["line"].as_u64())), [Some(5), Some(6)].into());
}

#[test]
fn assembly_is_its_own_source() {
    let folder = folder_with("scattered.wgsl");
    for (target, load) in TARGETS.into_iter().zip(["load.ugm", "_load_dword"]) {
        folder.run(&format!("compile scattered.wgsl -k flawed -t {target} --emit asm -o k.s")).ok();
        let text = String::from_utf8(folder.read("k.s")).unwrap();
        let kernel = kernel(&folder, &format!("k.s {LAUNCH}"));
        let line = |row: &Value| text.lines().nth(number(&row["line"]) as usize - 1).unwrap();
        for row in list(&kernel["code"]) {
            assert_eq!(line(row).split_whitespace().next(), row["text"].as_str().unwrap().split(' ').next());
        }
        assert!(line(&kernel["findings"][0]).contains(load), "{}", kernel["findings"]);
    }
}

#[test]
fn llvm_ir_has_the_lines_of_its_source_if_that_is_at_hand_and_else_its_own() {
    let text = kernel_text("scattered.ll").replace("align 4 ; finds", "align 4, !dbg !0 ;")
        + "!0 = !DILocation(line: 2, scope: !1)\n!1 = distinct !DISubprogram(file: !2)\n\
           !2 = !DIFile(filename: \"k.cl\")\n";
    let place = |folder: &Folder| {
        let found = &kernel(folder, "k.ll -k flawed --global 64 --arg out:f32:4096")["findings"][0];
        json!([found["file"], found["line"]])
    };
    let folder = Folder::new().with("k.ll", text);
    assert_eq!(place(&folder), json!(["k.ll", 10]));
    assert_eq!(place(&folder.with("k.cl", "one\ntwo\n")), json!(["k.cl", 2]));
}

#[test]
fn a_kernels_text_cannot_leave_the_pages_data() {
    let markup = "</script><script>alert(1)</script><!-- <img src=x> /*DATA*/ /*SCRIPTS*/";
    let page = |name: &str, comment: &str| {
        let folder = Folder::new().with(name, format!("// {comment}\n{}", kernel_text("loop.wgsl")));
        Outcome::of(folder.command("report").arg(name), b"").ok()
    };
    let (plain, marked_up) = (page("k.wgsl", ""), page("<b>\"'&.wgsl", markup));
    let split = |page: &str| {
        let (before, rest) = page.split_once(r#"type="application/json">"#).unwrap();
        let (data, after) = rest.split_once('<').unwrap();
        (format!("{before}{after}"), serde_json::from_str::<Value>(data).unwrap())
    };
    let (frame, data) = split(&marked_up);
    assert!(frame == split(&plain).0, "only the data may depend on the kernel");
    assert_eq!(data["programs"][0]["file"], "<b>\"'&.wgsl");
    assert!(data["programs"][0]["sources"][0]["text"].as_str().unwrap().contains(markup));
    assert!(!frame.contains("innerHTML") && frame.contains("default-src 'none'"));
}

#[test]
fn debug_information_brings_in_only_files_that_are_named_like_sources() {
    for (file, is_shown) in [("kernel.cl", true), ("notes.txt", false)] {
        let text =
            format!("file \"{file}\"\nkernel @k(%data: buffer) {{\n  store(global) %data, 0, 7 at 1\n}}");
        let folder = Folder::new().with("k.tir", text).with(file, "the other file's words");
        assert_eq!(folder.run("report k.tir").ok().contains("the other file's words"), is_shown, "{file}");
    }
}

#[test]
fn against_takes_a_target_and_reads_standard_input_once() {
    let text = kernel_text("loop.wgsl");
    let json = Outcome::of(&mut treepie("report - --against gfx900 --simd 16 --json"), text.as_bytes()).ok();
    let report: Value = serde_json::from_str(&json).unwrap();
    let sides =
        list(&report["programs"]).iter().map(|side| json!([side["target"], side["kernels"][1]["simd"]]));
    assert_eq!(Value::from_iter(sides), json!([["bmg", 16], ["gfx900", 64]]));
}

#[test]
fn a_failure_has_the_usual_message_and_leaves_no_page() {
    let folder = folder_with("scattered.wgsl").with("bad.wgsl", "@compute fn main( {");
    assert_eq!(
        folder.run("report bad.wgsl -o p.html").fails(1, "bad.wgsl:1").stderr,
        folder.run("compile bad.wgsl --stats").stderr
    );
    folder.run("report scattered.wgsl --against bad.wgsl -o p.html").fails(1, "bad.wgsl:1");
    folder.run(&format!("report scattered.wgsl {LAUNCH} -o p.html")).fails(1, "choose a kernel with -k");
    folder
        .run("report pair.tir -k add --global 8 --arg out:u32:1 --arg u32:1 -o p.html")
        .fails(1, "work-item");
    folder.run("report scattered.wgsl -t ir -o p.html").fails(2, "machine code");
    folder.run("report scattered.wgsl --arg u32:1 -o p.html").fails(2, "--global");
    assert!(!folder.path("p.html").exists());
}

/// Scripts rely on these names, so none may go, and the manual has each.
#[test]
fn every_field_of_the_json_is_documented_and_every_documented_field_exists() {
    fn keys(value: &Value, found: &mut BTreeSet<String>) {
        for (key, field) in value.as_object().into_iter().flatten() {
            found.insert(key.clone());
            keys(if key == "mix" { &Value::Null } else { field }, found);
        }
        value.as_array().into_iter().flatten().for_each(|item| keys(item, found));
    }
    let mut found = BTreeSet::new();
    keys(&report(&folder_with("scattered.wgsl"), &format!("scattered.wgsl -k flawed {LAUNCH}")), &mut found);
    let manual = include_str!("../../../../docs/report.md").split_once("\n## JSON").unwrap().1;
    let rows = manual
        .split("\n## ")
        .next()
        .unwrap()
        .lines()
        .filter_map(|row| row.strip_prefix("| `")?.split(" |").next());
    let documented = rows.flat_map(|names| names.split(", ")).map(|name| name.trim_matches('`').to_owned());
    assert_eq!(found, BTreeSet::from_iter(documented));
}
