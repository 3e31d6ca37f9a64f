//! Runs the cases in this folder's assembly files.
//!
//! A case starts at `// case: NAME` and takes the place of `CASE` in `frame.asm`. Its other comments are:
//!
//! - `out: VALUE...` what the first work-items leave in `r10`: integers, or floats with a point;
//! - `fault: TEXT` a part of the fault's message, instead;
//! - `grid: GLOBAL... / LOCAL...`, by default one group of 16;
//! - `waits: by hand` otherwise every instruction waits for all before it;
//! - `undefined: checked` or `unchecked`; otherwise the case must hold both ways;
//! - `cycles: N` the estimate, less that of the frame alone;
//! - `FIELD: N` for a field of a profile's `Cost`: its sum over all instructions, less the frame's.

use std::fs;
use std::path::Path;

use treepie_emu::{Kernel, Program};
use treepie_launch::{Argument, Cost, Counters, Grid, Launch, LaunchError, Memory, Options};
use treepie_xe_isa::{Inst, Opcode, Zebin, assemble};

const FRAME: &str = include_str!("frame.asm");
/// `data` holds the dwords 0 to 255, half of them on each side of 4 GiB.
const DATA: std::ops::Range<u64> = (1 << 32) - 512..(1 << 32) + 512;
const STEP_LIMIT: u64 = 20_000;

struct Case(String);

fn cases() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/xe");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let texts = paths
        .iter()
        .filter(|path| path.extension().unwrap() == "asm")
        .map(|path| fs::read_to_string(path).unwrap());
    texts
        .flat_map(|text| {
            text.split("// case:").skip(1).map(|case| Case(format!("// case:{case}"))).collect::<Vec<_>>()
        })
        .collect()
}

impl Case {
    fn setting(&self, key: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn zebin(&self) -> Zebin {
        let mut body = String::new();
        for line in self.0.lines() {
            body += &format!("{line}\n");
            if self.setting("waits").is_none()
                && line.parse::<Inst>().is_ok_and(|inst| !inst.opcode.is_branch())
            {
                body += "sync.allwr null {A@1}\n";
            }
        }
        assemble(&FRAME.replace("CASE", &body)).unwrap_or_else(|error| panic!("{}{error}", self.0))
    }

    fn run(&self, zebin: &Zebin, options: Options) -> Result<(Vec<u32>, Counters), String> {
        self.run_by(zebin, options, |kernel, memory, launch| kernel.launch(memory, launch))
    }

    /// The sum of a profile, which must tell the same story as a plain launch.
    fn cost(&self, options: Options) -> Result<Cost, String> {
        let (values, counters) = self.run(&self.zebin(), options)?;
        let (profiled, profile) =
            self.run_by(&self.zebin(), options, |kernel, memory, launch| kernel.profile(memory, launch))?;
        let mut total = Cost::default();
        profile.instructions.iter().for_each(|row| total += row.cost);
        let same = (profiled, total.executions, total.cycles)
            == (values, counters.executed_instructions, counters.estimated_cycles);
        if same { Ok(total) } else { Err(format!("the profile has {total:?}, and the launch {counters:?}")) }
    }

    fn run_by<T>(
        &self,
        zebin: &Zebin,
        options: Options,
        run: impl Fn(&dyn Kernel, &Memory, &Launch) -> Result<T, LaunchError>,
    ) -> Result<(Vec<u32>, T), String> {
        let (global, local) = self.setting("grid").unwrap_or("16 / 16").split_once('/').unwrap();
        let sizes =
            |text: &str| text.split_whitespace().map(|size| size.parse().unwrap()).collect::<Vec<u32>>();
        let grid = Grid::new(&sizes(global).into_iter().map(u64::from).collect::<Vec<_>>(), &sizes(local));
        let mut memory = Memory::new();
        let out = memory.allocate("out", 4 * grid.global.iter().product::<u64>()).unwrap();
        let data = memory.allocate_at("data", DATA.start, DATA.end - DATA.start).unwrap();
        data.write(DATA.start, &(0..256u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>()).unwrap();
        let program = Program::load(&zebin.write(), &mut memory).map_err(|error| error.to_string())?;
        let arguments = vec![Argument::Buffer(out.address()), Argument::Buffer(DATA.start)];
        let outcome =
            run(program.kernels[0].as_ref(), &memory, &Launch { options, ..Launch::new(grid, arguments) });
        let values = out.to_vec().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
        outcome.map(|counters| (values, counters)).map_err(|error| error.to_string())
    }

    fn check(&self, check_undefined: bool) -> Result<(), String> {
        let options = Options { check_undefined, step_limit: STEP_LIMIT, ..Options::default() };
        let outcome = self.run(&self.zebin(), options);
        if let Some(wanted) = self.setting("fault") {
            return match outcome {
                Err(message) if message.contains(wanted) => Ok(()),
                other => Err(other.map_or_else(|message| message, |_| "no fault".into())),
            };
        }
        let (values, _) = outcome?;
        let wanted: Vec<_> =
            self.setting("out").expect("a case has an outcome").split_whitespace().map(value).collect();
        if !values.starts_with(&wanted) {
            return Err(format!("{:x?} instead of {wanted:x?}", &values[..wanted.len()]));
        }
        let (cost, frame) = (self.cost(options)?, Case(String::new()).cost(options)?);
        for ((name, spent), (_, besides)) in fields(cost).into_iter().zip(fields(frame)) {
            if self.setting(&name).is_some_and(|wanted| wanted != (spent - besides).to_string()) {
                return Err(format!("{name}: {}", spent - besides));
            }
        }
        Ok(())
    }
}

fn fields(cost: Cost) -> Vec<(String, u64)> {
    let text = format!("{cost:?}");
    let pairs = text.split(['{', ',', '}']).filter_map(|field| field.trim().split_once(": "));
    pairs.map(|(name, value)| (name.into(), value.parse().unwrap())).collect()
}

fn value(text: &str) -> u32 {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
        None if text.contains('.') => text.parse::<f32>().unwrap().to_bits(),
        None => text.parse::<i64>().unwrap() as u32,
    }
}

#[test]
fn cases_give_their_results_and_faults() {
    let mut failures = Vec::new();
    for case in cases() {
        for (check_undefined, name) in [(false, "unchecked"), (true, "checked")] {
            if case.setting("undefined").is_none_or(|wanted| wanted == name) {
                let problem = case.check(check_undefined).err();
                failures.extend(
                    problem.map(|problem| format!("{} ({name}): {problem}", case.setting("case").unwrap())),
                );
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_seed_disturbs_math_within_its_error() {
    let case =
        Case("mov (16|M0) r10.0<1>:f r3.0<1;1,0>:ud\nmath.sqt (16|M0) r10.0<1>:f r10.0<1;1,0>:f".into());
    let roots =
        |disturb_math| case.run(&case.zebin(), Options { disturb_math, ..Options::default() }).unwrap().0;
    let (exact, disturbed) = (roots(None), roots(Some(1)));
    assert_eq!(exact[2], std::f32::consts::SQRT_2.to_bits());
    assert_eq!(exact.iter().zip(&disturbed).map(|(a, b)| a.abs_diff(*b)).max(), Some(1));
    assert_eq!(disturbed, roots(Some(1)));
}

/// Damaged code may do anything to its own buffers, but must end, and without a panic.
#[test]
fn damaged_code_ends_in_a_result_or_a_fault() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let rounds = std::env::var("TREEPIE_TEST_CASES").map_or(20, |count| count.parse().unwrap());
    let (mut faults, mut runs) = (0, 0);
    for case in cases() {
        let intact = case.zebin();
        let instructions = treepie_xe_isa::decode_all(&intact.kernels[0].code).unwrap();
        let targets: Vec<_> = instructions.iter().filter(|(_, inst)| inst.opcode != Opcode::Sync).collect();
        for _ in 0..rounds {
            let mut zebin = intact.clone();
            let (offset, inst) = targets[rng.usize(..targets.len())];
            for _ in 0..rng.u8(1..5) {
                zebin.kernels[0].code[(offset + rng.u32(..inst.size())) as usize] ^= 1 << rng.u8(..8);
            }
            let options =
                Options { check_undefined: rng.bool(), step_limit: 500, threads: 1, ..Options::default() };
            faults += usize::from(case.run(&zebin, options).is_err());
            runs += 1;
        }
    }
    assert!(0 < faults && faults < runs, "{faults} of {runs} runs faulted");
}
