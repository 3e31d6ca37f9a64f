"""piglit's OpenCL program tests, run by piglit's own tester on our platform."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from judge import PLATFORM, Failure

PIGLIT = Path("/usr/lib/x86_64-linux-gnu/piglit")
# Images and samplers, AMD inline assembly, and a test whose right result is a skip.
LEFT_OUT = re.compile(r"/(image-|sampler|amdgcn-callee-saved|call-clobbers|program-tester-check)")
COMPLAINT = re.compile(r"(?i)treepie|program\.(cl|bin)|error|panick|expecting|failed|^  (at|in)")
TIMEOUT = 300


def programs() -> dict[str, Path]:
    folders = [PIGLIT / "tests/cl/program/execute", PIGLIT / "generated_tests/cl"]
    found = (p for f in folders for p in f.rglob("*") if p.suffix in (".cl", ".program_test"))
    named = {f"{p.parent.name}/{p.stem}": p for p in sorted(found)}
    return {name: path for name, path in named.items() if not LEFT_OUT.search(name)}


def outcome(command: list[Path], settings: Mapping[str, str]) -> tuple[str, str]:
    """piglit's word for the result of one test program, and the start of what went wrong."""
    env = {**os.environ, "OCL_ICD_VENDORS": str(PLATFORM), "TREEPIE_VALIDATE": "1", **settings}
    try:
        done = subprocess.run(
            command, env=env, cwd=PIGLIT, capture_output=True, errors="replace", timeout=TIMEOUT
        )
    except subprocess.TimeoutExpired:
        return "timeout", ""
    results = re.findall(r'"result": "(\w+)"', done.stdout)
    lines = dict.fromkeys((done.stderr + done.stdout).splitlines())
    complaints = [line for line in lines if COMPLAINT.search(line)]
    return results[-1] if results else "crash", " | ".join(complaints[:4])[:600]


def run(command: list[Path], settings: Mapping[str, str], expected: str = "pass") -> None:
    """A skip is not a pass."""
    result, detail = outcome(command, settings)
    if result != expected:
        raise Failure(f"{result} {detail}")


def run_program(path: Path, settings: Mapping[str, str]) -> None:
    run([PIGLIT / "bin/cl-program-tester", path], settings)
