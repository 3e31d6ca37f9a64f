//! `hunt FIRST..END [FOLDER]` checks the kernels of those seeds on every core. With a folder, each failure is
//! shrunk to a test in it. `HUNT_FAILURES` is how many failures end the run; 10 by default.

use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, panic, thread};

fn main() -> ExitCode {
    let Some(seeds) = env::args().nth(1).and_then(|text| treepie_generator::parse_seeds(&text)) else {
        eprintln!("usage: hunt FIRST..END [FOLDER]");
        return ExitCode::from(2);
    };
    let folder = env::args().nth(2);
    let most_failures = env::var("HUNT_FAILURES").map_or(10, |text| text.parse().expect("a number"));
    if folder.is_some() {
        // Shrinking repeats a panic hundreds of times.
        panic::set_hook(Box::new(|_| {}));
    }
    let (seeds, passed, failed) = (Mutex::new(seeds), AtomicUsize::new(0), AtomicUsize::new(0));
    let next = || seeds.lock().unwrap().next().filter(|_| failed.load(Relaxed) < most_failures);
    let work = || {
        while let Some(seed) = next() {
            let Err(failure) = treepie_hunt::check(seed) else {
                if passed.fetch_add(1, Relaxed) % 10_000 == 9_999 {
                    eprintln!("at seed {seed}");
                }
                continue;
            };
            failed.fetch_add(1, Relaxed);
            println!("FAIL {failure}");
            if let Some(folder) = &folder {
                fs::create_dir_all(folder).unwrap();
                fs::write(format!("{folder}/{seed}.tir"), treepie_hunt::reduce(&failure)).unwrap();
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let (passed, failed) = (passed.into_inner(), failed.into_inner());
    println!("{passed} passed, {failed} failed");
    ExitCode::from(u8::from(failed > 0))
}
