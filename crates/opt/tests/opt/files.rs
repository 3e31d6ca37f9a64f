//! Each file in `tests/passes` holds a line `; passes: A B`, a module, the line `; gives`, and what the passes make of
//! the module. Its first kernel must also compute the same before and after, and through the whole pipeline.
//! `TREEPIE_BLESS=1` rewrites the expected parts.

use std::fs;
use std::path::Path;

use treepie_generator::Recipe;
use treepie_ir::text::parse;
use treepie_opt::run_passes;

use crate::machines::RICH;
use crate::run::{VALIDATE, check_pipeline, results};

const SEPARATOR: &str = "; gives\n";
/// Enough of each memory for a test that lays its variables out.
const RESERVED_BYTES: u32 = 4096;

fn check(path: &Path) -> Result<(), String> {
    let text = fs::read_to_string(path).unwrap();
    let (input, expected) = text.split_once(SEPARATOR).ok_or("no `; gives` line")?;
    let passes =
        input.lines().find_map(|line| line.strip_prefix("; passes:")).ok_or("no `; passes:` line")?;
    let before = parse(input).map_err(|error| error.to_string())?;

    let mut after = before.clone();
    let found = match run_passes(&mut after, &Vec::from_iter(passes.split_whitespace()), &RICH, VALIDATE) {
        Ok(()) => {
            treepie_ir::validate(&before).map_err(|failures| failures.to_string())?;
            let recipe = Recipe { local: [69, 1, 1], groups: 1, ..Recipe::new(0) };
            if results(&before, &recipe, 0, 0)? != results(&after, &recipe, RESERVED_BYTES, RESERVED_BYTES)? {
                return Err(format!("the results differ:\n{after}"));
            }
            check_pipeline(&before, &recipe)?;
            after[after.kernels[0].function].to_string()
        }
        Err(error) => format!("error: {error}\n"),
    };
    if std::env::var_os("TREEPIE_BLESS").is_some() {
        fs::write(path, format!("{input}{SEPARATOR}{found}")).unwrap();
    } else if found != expected {
        return Err(format!("the passes give\n{found}"));
    }
    Ok(())
}

#[test]
fn passes_give_what_their_files_expect() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let failures: Vec<String> =
        paths.iter().filter_map(|path| Some(format!("{}: {}", path.display(), check(path).err()?))).collect();
    assert!(!paths.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}
