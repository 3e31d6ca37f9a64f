"""Random kernels, with the validators, find at least 28 of 30 bugs planted one at a time.

A copy of the compiler is built once with all of them in it, each behind a switch.
`--quick` only checks that each still has its place in the source.
"""

# outside the root: it needs Cargo

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import judge
from judge import REPOSITORY

MOST_MISSED = 2
COPY = judge.CACHE / "planted_bugs"
# A running fuzzer adds and deletes these.
FUZZERS_FILES = shutil.ignore_patterns("corpus", "artifacts")
SWITCH = """
extern crate self as treepie_ir;

pub fn is_planted(name: &str) -> bool {
    static CHOSEN: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    CHOSEN.get_or_init(|| std::env::var("PLANTED").unwrap_or_default()) == name
}
"""

parser = judge.options(__doc__)
parser.add_argument("--seeds", default="0..4000", help="the kernels that a bug must outlast")
args = parser.parse_args()
areas = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
bugs = {f"{area}: {name}": bug for area, table in areas.items() for name, bug in table.items()}


def planted_sources() -> dict[Path, str]:
    """The files that change, by their path in the repository."""
    switchboard = Path("crates/ir/src/lib.rs")
    texts = {switchboard: (REPOSITORY / switchboard).read_text() + SWITCH}
    for name, bug in bugs.items():
        path = Path("crates", bug["file"])
        text = texts.get(path) or (REPOSITORY / path).read_text()
        before, right, after = bug["at"].replace("»", "«").split("«")
        if text.count(before + right + after) != 1:
            sys.exit(f"{name}: `{bug['at']}` does not stand once in {path}")
        either = f'(if treepie_ir::is_planted("{name}") {{ {bug["wrong"]} }} else {{ {right} }})'
        texts[path] = text.replace(before + right + after, before + either + after)
    return texts


def build(texts: dict[Path, str]) -> Path:
    for folder in ["crates", "examples", "fuzz"]:
        shutil.rmtree(COPY / folder, ignore_errors=True)
        shutil.copytree(REPOSITORY / folder, COPY / folder, ignore=FUZZERS_FILES)
    for file in ["Cargo.toml", "Cargo.lock"]:
        shutil.copy2(REPOSITORY / file, COPY / file)
    for path, text in texts.items():
        (COPY / path).write_text(text)
    command = ["cargo", "build", "-q", "--profile=checked", "-p", "treepie-hunt", "--example=hunt"]
    env = {"CARGO_TARGET_DIR": str(COPY / "target"), "RUSTFLAGS": "--cap-lints=allow"}
    judge.run(*command, f"--manifest-path={COPY}/Cargo.toml", env=env, timeout=3600)
    return COPY / "target/checked/examples/hunt"


def first_failure(hunt: Path, bug: str) -> str | None:
    env = {**os.environ, "PLANTED": bug, "HUNT_FAILURES": "1"}
    said = subprocess.run([hunt, args.seeds], env=env, capture_output=True, text=True).stdout
    return next((line[5:] for line in said.splitlines() if line.startswith("FAIL ")), None)


sources = planted_sources()
if args.quick:
    print(f"{len(bugs)} bugs have their places")
    sys.exit()
hunt = build(sources)
if failure := first_failure(hunt, ""):
    sys.exit(f"with no bug planted: {failure}")
chosen, missed = judge.choose(bugs, args, quick=1), 0
for bug in chosen:
    failure = first_failure(hunt, bug)
    missed += failure is None
    print(f"found  {bug}\n       {failure:.160}" if failure else f"MISSED {bug}", flush=True)
print(f"{len(chosen) - missed} found, {missed} missed")
sys.exit(missed > MOST_MISSED or not chosen)
