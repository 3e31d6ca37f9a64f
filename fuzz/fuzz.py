#!/usr/bin/env python3
"""Build the fuzz targets and run each until it finds something or has had its CPU time.

    fuzz/fuzz.py                      every target, for ten minutes each
    fuzz/fuzz.py TARGET...            only these
    fuzz/fuzz.py TARGET -- ARG...     pass arguments to libFuzzer, such as a file to run again

See docs/fuzzing.md.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGETS = sorted(path.stem for path in (HERE / "fuzz_targets").glob("*.rs"))
BUILD = HERE.parent / "target/fuzz"
# Instrumented code with its validators is about ten times slower than a release.
LIMITS = ["-timeout=50", "-rss_limit_mb=2048", "-max_len=8192"]
# The sources whose strings and SPIR-V opcodes are the words of a target's language.
WORDS = {
    "amber": ["formats/src/amber"],
    "assembly": ["xe-isa/src", "gcn-isa/src"],
    "container": ["xe-isa/src/zebin", "gcn-isa/src/object"],
    "ir": ["ir/src", "codegen/src/text"],
    "llvm": ["llvm/src"],
    "spirv_assembly": ["spirv/src"],
}


def build() -> None:
    """The release profile would spend longer on linking than on fuzzing."""
    env = {**os.environ, "CARGO_PROFILE_DEV_OPT_LEVEL": "1", "CARGO_PROFILE_DEV_LTO": "off"}
    command = "cargo fuzz build --dev --sanitizer none --features libfuzzer --codegen-units 64"
    subprocess.run([*command.split(), "--target-dir", BUILD], cwd=HERE.parent, env=env, check=True)


def seed() -> None:
    command = "cargo run --package treepie-fuzz --features checkout --example seed"
    subprocess.run(command.split(), cwd=HERE.parent, check=True)


def dictionary(target: str) -> list[str]:
    """The option that teaches libFuzzer the target's words, if it has any."""
    folders = [HERE.parent / "crates" / folder for folder in WORDS.get(target, [])]
    code = "".join(path.read_text() for folder in folders for path in folder.rglob("*.rs"))
    words = set(re.findall(r'"([\w.@]{2,40})"', code, re.ASCII))
    if target == "spirv_assembly":
        words |= {f"Op{name}" for name in re.findall(r"\bOp::(\w+)", code)}
    path = BUILD / f"{target}.dict"
    path.write_text("".join(f'"{word}"\n' for word in sorted(words)))
    return [f"-dict={path}"] if words else []


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def survives(target: str, seconds: int, arguments: list[str]) -> bool:
    findings = HERE / "artifacts" / target
    findings.mkdir(parents=True, exist_ok=True)
    program = next(BUILD.glob(f"*/debug/{target}"))
    replays = any(map(os.path.isfile, arguments))
    inputs = arguments if replays else [*arguments, f"{HERE}/corpus/{target}"]
    options = [
        *LIMITS,
        *dictionary(target),
        "-print_final_stats=1",
        f"-artifact_prefix={findings}/",
    ]
    used = 0.0
    with subprocess.Popen([program, *options, *inputs]) as fuzzer:
        while fuzzer.poll() is None:
            used = cpu_seconds(fuzzer.pid)
            if used >= seconds:
                # libFuzzer ends after the input at hand, so a hang is still reported.
                fuzzer.send_signal(signal.SIGUSR1)
            time.sleep(0.5)
    verdict = "FOUND SOMETHING" if fuzzer.returncode else "found nothing"
    print(f"== {target}: {verdict} in {used:.0f} s of CPU time", flush=True)
    return not fuzzer.returncode


def main() -> int:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="CPU time for each target")
    parser.add_argument("--no-build", action="store_true", help="run the targets as they are")
    parser.add_argument("targets", nargs="*")
    args = parser.parse_args(sys.argv[1:split])
    if unknown := [name for name in args.targets if name not in TARGETS]:
        parser.error(f"no target named {unknown[0]}; there are: {', '.join(TARGETS)}")
    if not args.no_build:
        build()
    if not (HERE / "corpus").exists():
        seed()
    arguments = sys.argv[split + 1 :]
    return not all([survives(name, args.seconds, arguments) for name in args.targets or TARGETS])


if __name__ == "__main__":
    sys.exit(main())
