//! The files that only the command reads: Amber's scripts, and `.npy`.

use treepie_formats::amber::lines::{self, Lines};
use treepie_formats::amber::room::Room;
use treepie_formats::amber::script::{Action, Script, Step};
use treepie_formats::amber::{amber_script, check, vk_script};
use treepie_formats::npy;
use treepie_launch::limits::{AMBER_BYTES, Limit};

/// Filling and comparing are linear, so the command's larger limit would only cost time.
const BYTES: Limit = Limit { most: 1 << 16, ..AMBER_BYTES };

pub fn amber(bytes: &[u8]) {
    if let Ok(array) = npy::read(bytes) {
        assert_eq!(npy::read(&npy::write(&array)).map(|again| again.bytes), Ok(array.bytes));
    }
    let text = lines::text(bytes);
    // Every file that a script names holds the same numbers.
    let file = |name: &str| Ok((name.into(), b"1 2 3 4\n".into()));
    let scripts = [
        amber_script::parse(&mut Lines::new(&text), &file, &Room::new(BYTES)),
        vk_script::parse(&mut Lines::new(&text), &Room::new(BYTES)),
    ];
    scripts.iter().flatten().for_each(|script| check_all(script, &script.steps));
}

fn check_all(script: &Script, steps: &[Step]) {
    let buffers = &script.buffers;
    for step in steps {
        match &step.action {
            Action::Repeat { steps, .. } => check_all(script, steps),
            Action::Expect { buffer, expectation } => _ = expectation.check(&buffers[*buffer]),
            &Action::Compare { actual, expected, error_limit } => {
                _ = check::compare(&buffers[actual], &buffers[expected], error_limit);
            }
            _ => {}
        }
    }
}
