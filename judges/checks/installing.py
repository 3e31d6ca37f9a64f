"""Treepie installs from git and from its packaged crates, and is small.

Each way of installing builds everything anew, so `--quick` only packages and measures the command.
"""

# outside the root: it needs Cargo

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import judge
from judge import REPOSITORY, Failure

LIBRARY_BYTES, COMMAND_BYTES = 4_000_000, 15_000_000
BUILD_SECONDS = 7200
COLLATZ = REPOSITORY / "examples/collatz.wgsl"
LAUNCH = ["--global=4", "--arg=inout:u32[1,6,7,27]"]
MANIFEST = f"--manifest-path={REPOSITORY}/Cargo.toml"

args = judge.options(__doc__).parse_args()


def cargo(*words: str | Path) -> None:
    """Builds share one folder, so that other people's crates are compiled once."""
    target = os.environ.get("CARGO_TARGET_DIR", Path.cwd() / "target")
    judge.run("cargo", "-q", *words, env={"CARGO_TARGET_DIR": str(target)}, timeout=BUILD_SECONDS)


def measure(label: str, binary: Path, most: int) -> None:
    judge.run("strip", binary, "-o", "stripped")
    size = Path("stripped").stat().st_size
    print(f"{label}: {size / 1e6:.2f} MB stripped", flush=True)
    if size >= most:
        raise Failure(f"it has {size} bytes, and should have fewer than {most}")


def install(root: str, *source: str | Path) -> None:
    cargo("install", "--root", root, *source)
    command = Path(root, "bin/treepie").resolve()
    for target in "bmg", "gfx900":
        judge.run(command, "compile", COLLATZ, "-t", target, "-o", "k.bin", env={"PATH": ""})
        for program in COLLATZ, "k.bin":
            printed = judge.run(command, "run", program, "-t", target, *LAUNCH, env={"PATH": ""})
            if printed != "0 8 16 111\n":
                raise Failure(f"on {target} it printed {printed}")
    measure(f"the command from {root}", command, COMMAND_BYTES)


def package() -> dict[str, Path]:
    """Unpacks every crate, and gives its folder by its name."""
    packed = Path("packed").resolve()
    options = ["--workspace", "--locked", "--allow-dirty", f"--target-dir={packed}"]
    cargo("package", MANIFEST, *options, *["--no-verify"] * args.quick)
    folders = {}
    for crate in packed.glob("package/*.crate"):
        judge.run("tar", "-xf", crate)
        folders[crate.stem.rpartition("-")[0]] = Path(crate.stem).resolve()
    return folders


def from_crates() -> None:
    folders = package()
    command = folders.pop("treepie-cli")
    patches = [f'--config=patch.crates-io.{name}.path="{at}"' for name, at in folders.items()]
    install("crates", "--path", command, *patches)


def library(features: str, profile: str) -> None:
    only = ["-ptreepie-capi", "--no-default-features", f"--features={features}"]
    cargo("rustc", MANIFEST, "--locked", f"--profile={profile}", "--crate-type=cdylib", *only)
    target = Path(os.environ.get("CARGO_TARGET_DIR", "target"))
    built = target / profile / "libtreepie_capi.so"
    measure(f"the {profile} library with {features}", built, LIBRARY_BYTES)


cheap: dict[str, Callable[[], object]] = {
    "package": package,
    "command": partial(measure, "the command", judge.TREEPIE, COMMAND_BYTES),
}
# WGSL brings naga, and the SPIR-V reader too.
PROFILES = {"spirv": "release", "llvm": "release", "wgsl": "small"}
costly: dict[str, Callable[[], object]] = {
    **{
        f"library/{front},{back}": partial(library, f"{front},{back}", profile)
        for front, profile in PROFILES.items()
        for back in ("xe", "gcn")
    },
    "git": partial(install, "git", "--locked", "--git", REPOSITORY.as_uri(), "treepie-cli"),
    "crates": from_crates,
}
cases = cheap if args.quick else costly
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    judge.judge(judge.choose(cases, args, quick=len(cases)), lambda case: case(), jobs=1)
