//! Runs each file under `tests/kernels` and `examples` on every machine. See `docs/testing.md`.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

use treepie::Target;

use crate::{Outcome, treepie};

pub const TARGETS: &[&str] = &["bmg", "lnl", "ptl", "gfx900"];
/// Few enough to make most kernels spill.
const STARVED_REGISTERS: u32 = 32;
/// Only jobs whose command line has every word of this variable are run.
const FILTER: &str = "TREEPIE_KERNELS";

/// Runs that must all end the same way.
#[derive(Default)]
struct Case {
    runs: Vec<String>,
    expected: Vec<String>,
    error: Option<String>,
    tolerance: f64,
    /// Empty for all.
    targets: Vec<String>,
}

fn cases(text: &str) -> Vec<Case> {
    let (mut cases, mut file_targets) = (Vec::<Case>::new(), Vec::new());
    let comments = text.lines().filter_map(|line| line.strip_prefix("; ").or(line.strip_prefix("// ")));
    for (key, value) in comments.filter_map(|comment| comment.split_once(": ")) {
        if key == "run" && cases.last().is_none_or(|case| case.error.is_some() || !case.expected.is_empty()) {
            cases.push(Case { targets: file_targets.clone(), ..Case::default() });
        }
        let words = value.split_whitespace().map(String::from);
        match (key, cases.last_mut()) {
            ("run", Some(case)) => case.runs.push(value.into()),
            ("and", Some(case)) => *case.runs.last_mut().unwrap() += &format!(" {value}"),
            ("expect", Some(case)) => case.expected.extend(words),
            ("error", Some(case)) => case.error = Some(value.into()),
            ("tolerance", Some(case)) => case.tolerance = value.parse().unwrap(),
            ("targets", Some(case)) => case.targets.extend(words),
            ("targets", None) => file_targets.extend(words),
            ("and" | "expect" | "error" | "tolerance", None) => {
                panic!("`{key}: {value}` comes before any `run:`")
            }
            _ => {}
        }
    }
    cases
}

impl Case {
    /// The options for each way to run it.
    fn machines(&self) -> Vec<String> {
        let wanted = |name: &str| self.targets.is_empty() || self.targets.iter().any(|target| target == name);
        let mut machines = Vec::new();
        if wanted("ir") {
            machines.extend(["-t ir --no-optimize".into(), "-t ir".into()]);
        }
        for target in TARGETS.iter().filter(|target| wanted(target)) {
            for simd in target.parse::<Target>().unwrap().simd_widths() {
                let roomy = format!("-t {target} --simd {simd}");
                machines.extend([format!("{roomy} --max-registers {STARVED_REGISTERS}"), roomy]);
            }
        }
        machines
    }

    fn agrees(&self, expected: &str, actual: &str) -> bool {
        let near = |a: f64, b: f64| self.tolerance > 0.0 && (a - b).abs() <= self.tolerance * a.abs();
        expected == actual || matches!((expected.parse(), actual.parse()), (Ok(a), Ok(b)) if near(a, b))
    }

    fn check(&self, outcome: Outcome) -> Result<(), String> {
        let actual: Vec<&str> = outcome.stdout.split_whitespace().collect();
        match (&self.error, outcome.status) {
            (Some(error), Some(1)) if outcome.stderr.contains(error) && actual.is_empty() => Ok(()),
            (Some(error), _) => Err(format!("expected the error `{error}`, got {outcome:?}")),
            (None, Some(0)) if actual.len() != self.expected.len() => {
                Err(format!("expected {} values, got {}", self.expected.len(), outcome.stdout))
            }
            (None, Some(0)) => {
                match self.expected.iter().zip(&actual).position(|(a, b)| !self.agrees(a, b)) {
                    Some(at) => Err(format!("value {at} is {}, not {}", actual[at], self.expected[at])),
                    None => Ok(()),
                }
            }
            (None, _) => Err(outcome.stderr.lines().take(6).collect::<Vec<_>>().join("\n  ")),
        }
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn every_kernel_gives_its_results_on_every_machine() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let is_wgsl = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "wgsl");
    let mut paths = files(&root.join("tests/kernels"));
    paths.extend(files(&root.join("examples")).into_iter().filter(is_wgsl));
    paths.retain(|path| cfg!(feature = "wgsl") || !is_wgsl(path));
    let tests: Vec<_> = paths.iter().map(|path| (path, cases(&fs::read_to_string(path).unwrap()))).collect();

    let filter = env::var(FILTER).unwrap_or_default();
    let mut jobs = Vec::new();
    for (path, cases) in &tests {
        let name = path.strip_prefix(&root).unwrap().display();
        let has_end = |case: &Case| case.error.is_some() || !case.expected.is_empty();
        assert!(
            !cases.is_empty() && cases.iter().all(has_end),
            "{name} needs `run:`, then `expect:` or `error:`"
        );
        for case in cases {
            for (run, machine) in
                case.runs.iter().flat_map(|run| case.machines().into_iter().map(move |m| (run, m)))
            {
                // A run that limits the registers itself is not starved again.
                if !(run.contains("--max-registers") && machine.contains("--max-registers")) {
                    jobs.push((format!("run {name} {machine} --validate {run}"), case));
                }
            }
        }
    }
    jobs.retain(|(line, _)| filter.split_whitespace().all(|word| line.contains(word)));
    assert!(!jobs.is_empty(), "no job matches {FILTER}");

    let (total, jobs, failures) = (jobs.len(), Mutex::new(jobs), Mutex::new(Vec::new()));
    let next = || jobs.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((line, case)) = next() {
                    if let Err(why) = case.check(Outcome::of(treepie(&line).current_dir(&root), b"")) {
                        failures.lock().unwrap().push(format!("treepie {line}\n  {why}"));
                    }
                }
            });
        }
    });
    let mut failures = failures.into_inner().unwrap();
    failures.sort();
    assert!(failures.is_empty(), "{}\n\n{} of {total} runs failed", failures.join("\n"), failures.len());
}
